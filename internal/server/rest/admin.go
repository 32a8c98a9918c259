package rest

func (a *API) mountAdmin() {}
