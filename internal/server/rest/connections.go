package rest

func (a *API) mountConnections() {}
