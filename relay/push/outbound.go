package push

import (
	"cmp"
	"context"
	"net/http"

	"golang.org/x/sync/errgroup"

	"github.com/parley-relay/parley/a2a"
	"github.com/parley-relay/parley/internal/domain/auth"
	"github.com/parley-relay/parley/internal/domain/txn"
	"github.com/parley-relay/parley/registry"
	"github.com/parley-relay/parley/relay"
	"github.com/parley-relay/parley/store"
)

// outbound is all that it takes to speak to a gateway about one call.
type outbound struct {
	inv            store.Invocation
	target, caller store.Agent
	capability     store.Capability
	secret         store.GrantSecret
	key            a2a.SigningKey // for the first request, which so needs no further read
	keyErr         error
}

func (p *Pusher) outbound(v *txn.Viewer, inv store.Invocation) outbound {
	o := outbound{
		inv: inv, target: store.Agents.Ref(v, inv.Target), caller: store.Agents.Ref(v, inv.Caller),
		capability: store.Capabilities.Ref(v, inv.CapabilityID), secret: store.GrantSecrets.Ref(v, inv.GrantID),
	}
	o.key, o.keyErr = p.reg.Keyring.Signer(v, auth.SignsCalls, v.Now)
	return o
}

// gateway returns a client that signs each of its requests for this call.
// Nothing from the caller's own request goes with them, but for its trace.
func (p *Pusher) gateway(o outbound) *a2a.Gateway {
	to := registry.InterfaceOf(o.target.Gateway)
	claims := a2a.Claims{
		Issuer: p.reg.PublicURL, Target: o.target.ID, Caller: o.caller.ID,
		TargetAccountID: o.target.AccountID, CallerAccountID: o.caller.AccountID,
		CapabilityID: o.capability.ID, Capability: o.capability.Name, GrantID: o.inv.GrantID, InvocationID: o.inv.ID,
	}
	key, keyErr, first := o.key, o.keyErr, true
	authorize := func(header http.Header, body []byte) error {
		if !first { // a task can outlast a rotation
			key, keyErr = p.reg.Read(p.saving, txn.Nobody, func(v *txn.Viewer) (a2a.SigningKey, error) {
				return p.reg.Keyring.Signer(v, auth.SignsCalls, v.Now)
			})
		}
		first = false
		name, secret, err := p.reg.CallAuth(o.target, o.secret)
		err = cmp.Or(keyErr, err)
		if err != nil {
			return err
		}
		token, err := key.Mint(claims, body)
		if o.inv.Detail.Traceparent != "" {
			header.Set("Traceparent", o.inv.Detail.Traceparent)
		}
		if name != "" {
			header.Set(name, secret)
		}
		if name == "Authorization" {
			header.Set(a2a.TokenHeader, token)
		} else {
			header.Set("Authorization", "Bearer "+token)
		}
		return err
	}
	return &a2a.Gateway{
		Interface: to, Transport: p.reg.Egress.Transport(o.target.AccountID), Authorize: authorize,
		Habits: p.habitsOf(o.target.ID, to), Followed: o.inv.Detail.Followed,
	}
}

// Gateway returns a client with which a push agent's gateway can be probed, as the agent itself.
func (p *Pusher) Gateway(v *txn.Viewer, agent store.Agent) *a2a.Gateway {
	return p.gateway(p.outbound(v, store.Invocation{Target: agent.ID, Caller: agent.ID}))
}

const recallsAtOnce = 256

// recall sends the cancels. Each is sent at most once, since an agent is free to ignore it anyway.
func (p *Pusher) recall(ctx context.Context) {
	var cancels errgroup.Group
	cancels.SetLimit(recallsAtOnce)
	p.onEach(ctx, relay.RecallTopic, nil, func() {
		recalls, _ := store.Read(ctx, p.reg.DB, func(reader store.Reader) ([]store.Recall, error) {
			return store.Recalls.Scan(reader, store.Range{Limit: recallsAtOnce}), nil
		})
		for _, recall := range recalls {
			o, err := p.reg.Write(ctx, txn.Nobody, store.Inbox(recall.Target), func(e *txn.Editor) (outbound, error) {
				if _, untaken := store.Recalls.Get(e, recall.InvocationID); !untaken {
					return outbound{}, nil
				}
				store.Recalls.Delete(e.Tx, recall.InvocationID)
				e.Tx.Notify(relay.RecallTopic) // there may be more than one batch
				inv, _ := e.Invocation(recall.InvocationID)
				return p.outbound(e.Viewer, inv), nil
			})
			if err == nil && o.target.Gateway != nil {
				cancels.Go(func() error {
					if err := p.gateway(o).Cancel(ctx, o.inv.Detail.TaskID); err != nil {
						p.log.Info("a gateway did not cancel its task", "invocation", o.inv.ID, "agent", o.target.Ref())
					}
					return nil
				})
			}
		}
	})
	_ = cancels.Wait() // none returns an error
}
