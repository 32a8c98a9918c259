// Package registry owns who and what exists: users, accounts, credentials, agents and
// their capabilities, and who may see or manage each. It also reads the audit trail.
//
// Every operation in the domain runs through [Read] or [Write], which give it the
// acting credential and the time along with the transaction.
package registry

import (
	"context"
	"net/http"
	"time"

	lru "github.com/hashicorp/golang-lru/v2"

	"github.com/parley-relay/parley/api"
	"github.com/parley-relay/parley/internal/auth"
	"github.com/parley-relay/parley/internal/dial"
	"github.com/parley-relay/parley/store"
)

// Config is what a Registry needs.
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

// Registry is the directory of one relay.
type Registry struct {
	Config

	// Packages that build on the registry keep their own records in step through these.
	AgentDeleted      Hook[store.Agent]
	AgentStopped      Hook[store.Agent] // it can no longer serve: see [Viewer.MayServe]
	ModeChanged       Hook[store.Agent]
	CapabilityDeleted Hook[store.Capability]
	Unpublished       Hook[store.Agent] // one of its capabilities may have stopped being public

	CallNews      Hook[CallNews]
	CallForgotten Hook[string] // its webhooks are about to be deleted

	// Carriers send the posts that name them, in place of an account's transport. Set it before serving.
	Carriers map[string]http.RoundTripper

	sightings  sightings
	catalogue  catalogue
	transports *lru.Cache[string, http.RoundTripper] // by account
}

// New returns a Registry. Call [Registry.Run] for its background work.
func New(config Config) *Registry {
	transports, _ := lru.New[string, http.RoundTripper](4096) // only a size below 1 is an error
	return &Registry{Config: config, transports: transports, catalogue: catalogue{turn: make(chan struct{}, 1)}}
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

	registry *Registry
	guest    bool
	load     load
}

// Editor is a Viewer that can write.
type Editor struct {
	*Viewer
	Tx store.Tx

	scope store.Scope
}

// viewer checks the credential again, so that a revoke also stops requests under way.
func (reg *Registry) viewer(r store.Reader, actor Actor) (*Viewer, error) {
	v := &Viewer{Reader: r, Actor: actor, Now: reg.Clock.Now(), registry: reg}
	if actor == Nobody {
		return v, nil
	}
	user, err := v.userOf(credential(r, actor.CredentialID))
	v.guest = user.Guest
	return v, err
}

// As returns the same transaction as another actor sees it.
func (v *Viewer) As(actor Actor) (*Viewer, error) {
	other, err := v.registry.viewer(v.Reader, actor)
	other.Now = v.Now
	return other, err
}

// CallNews is an event of a call that has webhooks or, with none, that the call has stopped.
type CallNews struct {
	Call  store.Invocation
	Event *api.Event
}

// Hooks returns what else takes part in the transaction.
func (e *Editor) Hooks() *Registry { return e.registry }

// Master returns the key that seals the secrets in a record.
func (v *Viewer) Master() *auth.MasterKey { return v.registry.Master }

// Write runs fn in an update of the scope.
func Write[T any](ctx context.Context, reg *Registry, actor Actor, scope store.Scope, fn func(*Editor) (T, error)) (T, error) {
	return store.Write(ctx, reg.DB, scope, func(tx store.Tx) (result T, err error) {
		v, err := reg.viewer(tx, actor)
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
func Change[C, T any](ctx context.Context, reg *Registry, actor Actor, check func(*Viewer) (C, error), apply func(*Editor, C) (T, error)) (none T, _ error) {
	if _, err := Read(ctx, reg, actor, check); err != nil {
		return none, err
	}
	return Write(ctx, reg, actor, store.Authority, func(e *Editor) (T, error) {
		checked, err := check(e.Viewer)
		if err != nil {
			return none, err
		}
		return apply(e, checked)
	})
}

// Do is Write for a function with no result.
func Do(ctx context.Context, reg *Registry, actor Actor, scope store.Scope, fn func(*Editor) error) error {
	_, err := Write(ctx, reg, actor, scope, func(e *Editor) (struct{}, error) { return struct{}{}, fn(e) })
	return err
}

// Manage is Write in the Authority scope, for an owner credential only.
func Manage[T any](ctx context.Context, reg *Registry, actor Actor, fn func(*Editor) (T, error)) (result T, err error) {
	if err := actor.RequireOwner(); err != nil {
		return result, err
	}
	return Write(ctx, reg, actor, store.Authority, fn)
}

// Remove is Manage for a function with no result.
func Remove(ctx context.Context, reg *Registry, actor Actor, fn func(*Editor) error) error {
	_, err := Manage(ctx, reg, actor, func(e *Editor) (struct{}, error) { return struct{}{}, fn(e) })
	return err
}
