package rest

import (
	"github.com/parley-relay/parley/api"
	"github.com/parley-relay/parley/internal/server/door"
)

// MountDiagnosis adds the relay's part of `parley doctor`.
func (a *API) MountDiagnosis() {
	handle(a, "POST /v1/agents/:agent/diagnose", "Check that calls can reach an agent, without making one", func(v *door.Visit, _ nothing) ([]api.Finding, error) {
		return a.Relay.Diagnose(v.Ctx, v.Actor, v.PathValue("agent"))
	})
}
