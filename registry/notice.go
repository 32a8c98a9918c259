package registry

import (
	"github.com/parley-relay/parley/api"
	"github.com/parley-relay/parley/store"
)

// Tell gives an agent, and where it needs a decision its owners, news of a resource.
// It may be called in any scope.
func (e *Editor) Tell(store.Agent, api.NoticeKind, string) {}

// Wake is called, in the agent's inbox scope, when a call is queued for a pull agent that has no worker waiting.
func (e *Editor) Wake(store.Agent) {}
