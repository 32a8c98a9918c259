package rest

func (a *API) mountSharing() {
	a.mountNotices()
}
