package relay

import (
	"context"

	"github.com/parley-relay/parley/api"
	"github.com/parley-relay/parley/registry"
	"github.com/parley-relay/parley/store"
)

// ApprovalsOf returns those of the actor's approvals that concern one call, oldest first
// and without their payloads.
func (r *Relay) ApprovalsOf(ctx context.Context, actor registry.Actor, invocationID string) ([]api.Approval, error) {
	return registry.Read(ctx, r.reg, actor, func(v *registry.Viewer) (shown []api.Approval, _ error) {
		for _, approval := range store.ApprovalsByInvocation.All(v, invocationID) {
			if _, err := findApproval(v, approval.ID); err == nil {
				shown = append(shown, showApproval(v, approval, 0))
			}
		}
		return shown, nil
	})
}
