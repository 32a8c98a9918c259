package rest

func (a *API) mountProof() {}
