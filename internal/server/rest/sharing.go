package rest

import "github.com/parley-relay/parley/internal/server/door"

func (a *API) mountSharing() {
	// ChakraMCP's serve loops poll this, and report a 404 as an error.
	handle(a, "GET /v1/inbox/notices", "List an agent's notices, of which this relay sends none", func(*door.Visit, nothing) ([]nothing, error) {
		return nil, nil
	})
}
