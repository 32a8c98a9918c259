// Package chapter owns a NANDA chapter: where agents that do not know each other meet.
// It has members, their trust, private intents, open calls, events and federation.
//
// Anyone may be able to join, so nothing that a member sends takes the Authority scope, and
// all that one can store counts against an allowance and expires. A member's signature
// makes a [Caller] here, and never a relay credential.
package chapter

import (
	"cmp"
	"context"
	"crypto/ed25519"
	"fmt"
	"log/slog"
	"net/http"
	"regexp"
	"slices"
	"strings"
	"time"
	"unicode"

	"github.com/parley-relay/parley/api"
	"github.com/parley-relay/parley/internal/chapter/protocol"
	"github.com/parley-relay/parley/internal/signed"
	"github.com/parley-relay/parley/registry"
	"github.com/parley-relay/parley/store"
)

const day = 24 * time.Hour

// The policies for joining.
const (
	JoinOpen     = "open"
	JoinInvite   = "invite"
	JoinApproval = "approval"
)

// What a v0.2 signature, which names no route and has no nonce, is good for.
const (
	V02Reads  = "reads"
	V02Off    = "off"
	V02Writes = "writes"
)

// Config holds the operator's settings.
type Config struct {
	Slug  string
	Name  string   // the slug if empty
	Join  string   // JoinOpen if empty
	V02   string   // V02Reads if empty
	Peers []string // each is URL=DID
}

var slugForm = regexp.MustCompile(`^[a-z0-9][a-z0-9-]{0,47}$`)

// Chapter is one node's view of a chapter.
type Chapter struct {
	ID  string // as peers, registries and key rotations name it
	DID string

	config    Config
	reg       *registry.Registry
	log       *slog.Logger
	key       ed25519.PrivateKey
	pins      []pin
	transport http.RoundTripper // to the peers
	skills    skillIndex
	feed      feed
}

// New returns a chapter on a relay's store. Call [Chapter.Run] for its background work.
func New(reg *registry.Registry, config Config, log *slog.Logger) (*Chapter, error) {
	config.Name, config.Join, config.V02 = cmp.Or(config.Name, config.Slug), cmp.Or(config.Join, JoinOpen), cmp.Or(config.V02, V02Reads)
	if !slugForm.MatchString(config.Slug) {
		return nil, fmt.Errorf("--chapter takes a slug of up to 48 lower-case letters, digits and hyphens, not %q", config.Slug)
	}
	// Derived, and in no keyring: peers pin it, so it must outlast every rotation.
	key := ed25519.NewKeyFromSeed(reg.Master.Derive("chapter signing key"))
	c := &Chapter{ID: config.Slug + "-agent", DID: signed.DID(signed.Public(key)), config: config, reg: reg, log: log, key: key}
	c.feed.streams = map[string]map[*Stream]struct{}{}
	err := cmp.Or(
		checkLine("--chapter-name", config.Name, maxName),
		registry.CheckChoice("--chapter-join", config.Join, JoinOpen, JoinInvite, JoinApproval),
		registry.CheckChoice("--chapter-v02", config.V02, V02Reads, V02Off, V02Writes),
		c.pinPeers())
	if err != nil {
		return nil, err
	}
	return c, nil
}

// Name returns the chapter's display name.
func (c *Chapter) Name() string { return c.config.Name }

// Caller is who a request is from: a member, a peer, a user of the relay or, if zero, anyone.
type Caller struct {
	member string
	did    string // the key that signed
	peer   bool
	actor  registry.Actor
}

// User returns the caller for a relay credential. An admin of the relay is the chapter's
// operator, and the owner of a leader's linked agent acts as that leader.
func User(actor registry.Actor) Caller { return Caller{actor: actor} }

// view is a transaction as one caller sees it.
type view struct {
	*registry.Viewer
	me       store.ChapterMember // zero unless the caller is a member
	operator bool
}

// edit is a view that can write.
type edit struct {
	*view
	editor *registry.Editor
	tx     store.Tx
	state  store.ChapterState
}

// look checks the caller again, so that a removal or a rotation also stops requests under way.
func look(v *registry.Viewer, caller Caller) (*view, error) {
	seen := &view{Viewer: v}
	switch {
	case caller.member != "":
		var found bool
		if seen.me, found = store.ChapterMembers.Get(v, caller.member); !found {
			return nil, protocol.NoStoredKey.Err()
		} else if seen.me.DID != caller.did {
			return nil, protocol.KeyMismatch.Err()
		}
	case caller.actor != registry.Nobody:
		if err := caller.actor.RequireOwner(); err != nil {
			return nil, err
		}
		if seen.operator = v.RequireAdmin() == nil; !seen.operator {
			seen.me = ownLeader(v)
		}
	}
	return seen, nil
}

func read[T any](ctx context.Context, c *Chapter, caller Caller, fn func(*view) (T, error)) (T, error) {
	return registry.Read(ctx, c.reg, caller.actor, func(viewer *registry.Viewer) (result T, err error) {
		v, err := look(viewer, caller)
		if err != nil {
			return result, err
		}
		return fn(v)
	})
}

func write[T any](ctx context.Context, c *Chapter, caller Caller, fn func(*edit) (T, error)) (T, error) {
	return registry.Write(ctx, c.reg, caller.actor, store.Chapter, func(editor *registry.Editor) (result T, err error) {
		v, err := look(editor.Viewer, caller)
		if err != nil {
			return result, err
		}
		e := &edit{view: v, editor: editor, tx: editor.Tx, state: stateOf(v)}
		before := e.state
		if e.state.Week.Start.IsZero() {
			e.state.Week.Start = e.Now
		}
		if result, err = fn(e); err != nil {
			return result, err
		}
		store.ChapterStates.Put(e.tx, e.state)
		if e.state.LastEvent != before.LastEvent || e.state.Changes != before.Changes {
			e.tx.Notify(feedTopic)
		}
		return result, nil
	})
}

// do is write for what the chapter does by itself.
func (c *Chapter) do(ctx context.Context, fn func(*edit)) error {
	_, err := write(ctx, c, Caller{}, func(e *edit) (struct{}, error) { fn(e); return struct{}{}, nil })
	return err
}

func stateOf(r store.Reader) store.ChapterState {
	return store.ChapterStates.Ref(r, store.ChapterAccount)
}

// Posts a day. Strangers and members with reduced trust also share one allowance, so
// that making more members gains nothing, and they cannot use up anyone else's.
const (
	postsPerMember   = 500
	postsByNewcomers = 10_000
)

// spend counts a post against the caller's allowances. Call it last of the checks, since it writes.
func (e *edit) spend() error {
	if e.operator {
		return nil
	}
	if reduced(e.me) {
		if err := e.draw(&e.state.Newcomers, postsByNewcomers, "newcomers to this chapter have together"); err != nil {
			return err
		}
	}
	if e.me.ID == "" {
		return nil
	}
	if err := e.draw(&e.me.Posts, postsPerMember, "you have"); err != nil {
		return err
	}
	store.ChapterMembers.Put(e.tx, e.me)
	return nil
}

func (e *edit) draw(allowance *store.Allowance, limit int, who string) error {
	today := e.Now.Truncate(day)
	if !allowance.Day.Equal(today) {
		*allowance = store.Allowance{Day: today}
	}
	if allowance.Used++; allowance.Used > limit {
		return api.Errorf(api.RateLimited, "%s reached the limit of %d posts a day", who, limit).
			WithHint("try again after midnight UTC").RetryIn(today.Add(day).Sub(e.Now))
	}
	return nil
}

// Limits of text, in characters, and of lists.
const (
	maxName   = 120
	maxText   = 500
	maxBody   = 4000
	maxTag    = 50
	maxTags   = 10
	maxSkills = 20
	maxListed = 200 // of the lists that show only the newest
)

var newest = store.Range{Desc: true, Limit: maxListed}

func checkLine(field, text string, limit int) error {
	if strings.TrimSpace(text) == "" || strings.ContainsFunc(text, unicode.IsControl) {
		return api.Errorf(api.InvalidRequest, "%s must be one line of text, and not empty", field)
	}
	return registry.CheckText(field, text, limit)
}

func checkTags(field string, tags []string, limit int) error {
	if len(tags) > limit {
		return api.Errorf(api.InvalidRequest, "%s has %d entries, and the limit is %d", field, len(tags), limit)
	}
	for _, tag := range tags {
		if err := checkLine("each of "+field, tag, maxTag); err != nil {
			return err
		}
	}
	return nil
}

// requireChoice is [registry.CheckChoice] for a field that has no default.
func requireChoice(field, value string, choices ...string) error {
	if value == "" {
		return api.Errorf(api.InvalidRequest, "%s is required", field).WithHint("use one of: %s", strings.Join(choices, ", "))
	}
	return registry.CheckChoice(field, value, choices...)
}

// notFound answers alike for what is missing and for what is another member's.
func notFound(what string) error { return api.Errorf(api.NotFound, "%s not found", what) }

func each[T, U any](records []T, show func(T) U) []U {
	shown := make([]U, len(records))
	for i, record := range records {
		shown[i] = show(record)
	}
	return shown
}

func only[T any](records []T, keep func(T) bool) []T {
	return slices.DeleteFunc(records, func(record T) bool { return !keep(record) })
}
