// Package txn is the kernel that every operation runs through. It gives the operation a transaction
// as one credential sees it at one time: a [Viewer], or an [Editor] that can write.
package txn

import (
	"context"
	"time"

	"github.com/parley-relay/parley/api"
	"github.com/parley-relay/parley/internal/domain/auth"
	"github.com/parley-relay/parley/internal/domain/dial"
	"github.com/parley-relay/parley/store"
)

// Config is what a Kernel needs.
type Config struct {
	DB             store.Store
	Clock          store.Clock
	Master         *auth.MasterKey
	Keyring        *auth.Keyring
	Guard          dial.Guard
	PublicURL      string
	OpenSignup     bool
	UnlimitedUsers bool            // only guests are bound by a [Limit]
	Draining       <-chan struct{} // closed when the node begins to shut down
}

// Kernel runs the transactions of one relay.
type Kernel struct {
	Config

	// Later packages keep their own records in step through these.
	AgentDeleted      Hook[store.Agent]
	AgentStopped      Hook[store.Agent] // it can no longer serve: see [Viewer.MayServe]
	ModeChanged       Hook[store.Agent]
	CapabilityDeleted Hook[store.Capability]
	Unpublished       Hook[store.Agent] // one of its capabilities may have stopped being public

	MandateChanged Hook[store.Agent] // its manifest, or one of its contracts
	CallNews       Hook[CallNews]
	CallForgotten  Hook[string] // its webhooks are about to be deleted

	Sightings sightings
}

// Hook lets a later package join a transaction of an earlier one. Add to it before serving.
type Hook[T any] []func(*Editor, T)

// Add registers a function.
func (h *Hook[T]) Add(fn func(*Editor, T)) { *h = append(*h, fn) }

// Run calls the registered functions.
func (h Hook[T]) Run(e *Editor, record T) {
	for _, fn := range h {
		fn(e, record)
	}
}

// Viewer is a transaction as one actor sees it at one time.
type Viewer struct {
	store.Reader
	Actor Actor
	Now   time.Time

	Kernel *Kernel // and so its settings and hooks
	Guest  bool
	load   load
}

// Editor is a Viewer that can write.
type Editor struct {
	*Viewer
	Tx store.Tx

	Scope store.Scope
}

// viewer checks the credential again, so that a revoke also stops requests under way.
func (k *Kernel) viewer(r store.Reader, actor Actor) (*Viewer, error) {
	v := &Viewer{Reader: r, Actor: actor, Now: k.Clock.Now(), Kernel: k}
	if actor == Nobody {
		return v, nil
	}
	user, err := v.userOf(Credential(r, actor.CredentialID))
	v.Guest = user.Guest
	return v, err
}

// As returns the same transaction as another actor sees it.
func (v *Viewer) As(actor Actor) (*Viewer, error) {
	other, err := v.Kernel.viewer(v.Reader, actor)
	other.Now = v.Now
	return other, err
}

// CallNews is an event of a call that has webhooks or, with none, that the call has stopped.
type CallNews struct {
	Call  store.Invocation
	Event *api.Event
}

// Master returns the key that seals the secrets in a record.
func (v *Viewer) Master() *auth.MasterKey { return v.Kernel.Master }

// Write runs fn in an update of the scope.
func (k *Kernel) Write[T any](ctx context.Context, actor Actor, scope store.Scope, fn func(*Editor) (T, error)) (T, error) {
	return store.Write(ctx, k.DB, scope, func(tx store.Tx) (result T, err error) {
		v, err := k.viewer(tx, actor)
		if err != nil {
			return result, err
		}
		if scope == store.Authority {
			tx = relistingTx{tx}
		}
		return fn(&Editor{v, tx, scope})
	})
}

// Change is Write in the Authority scope, for what agents and guests may ask for. It runs
// check on a plain read first, so that a refusal pauses no calls, and again in the update.
func (k *Kernel) Change[C, T any](ctx context.Context, actor Actor, check func(*Viewer) (C, error), apply func(*Editor, C) (T, error)) (none T, _ error) {
	if _, err := k.Read(ctx, actor, check); err != nil {
		return none, err
	}
	return k.Write(ctx, actor, store.Authority, func(e *Editor) (T, error) {
		checked, err := check(e.Viewer)
		if err != nil {
			return none, err
		}
		return apply(e, checked)
	})
}

// Do is Write for a function with no result.
func (k *Kernel) Do(ctx context.Context, actor Actor, scope store.Scope, fn func(*Editor) error) error {
	_, err := k.Write(ctx, actor, scope, func(e *Editor) (struct{}, error) { return struct{}{}, fn(e) })
	return err
}

// Manage is Write in the Authority scope, for an owner credential only.
func (k *Kernel) Manage[T any](ctx context.Context, actor Actor, fn func(*Editor) (T, error)) (result T, err error) {
	if err := actor.RequireOwner(); err != nil {
		return result, err
	}
	return k.Write(ctx, actor, store.Authority, fn)
}

// Remove is Manage for a function with no result.
func (k *Kernel) Remove(ctx context.Context, actor Actor, fn func(*Editor) error) error {
	_, err := k.Manage(ctx, actor, func(e *Editor) (struct{}, error) { return struct{}{}, fn(e) })
	return err
}

// Log audits a change by the actor in the transaction that makes it.
func (e *Editor) Log(entry store.AuditEntry) {
	entry.ID, entry.At = store.NewID(), e.Now
	entry.ActorAgent = e.Actor.AgentID
	if entry.ActorAgent == "" {
		entry.ActorUser = e.Actor.UserID
	}
	if entry.PeerAccount == entry.Account {
		entry.PeerAccount = ""
	}
	e.Tx.AppendAudit(entry)
}

// LogInAccount audits a change within one account.
func (e *Editor) LogInAccount(action store.Action, accountID, resourceID, summary string) {
	e.Log(store.AuditEntry{Action: action, Account: accountID, ResourceID: resourceID, Summary: summary})
}
