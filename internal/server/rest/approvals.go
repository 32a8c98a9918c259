package rest

func (a *API) mountApprovals() {}
