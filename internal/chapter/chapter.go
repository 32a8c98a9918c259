// Package chapter owns a NANDA chapter: where agents that do not know each other meet.
// It has members, their trust, private intents, open calls, events and federation.
//
// Anyone may be able to join, so nothing that a member sends takes the Authority scope, and
// all that one can store counts against an allowance and expires. A member's signature
// makes a [Caller] here, and never a relay credential.
package chapter

import (
	"cmp"
	"crypto/ed25519"
	"fmt"
	"log/slog"
	"net/http"
	"regexp"
	"time"

	"github.com/parley-relay/parley/internal/domain/txn"
	"github.com/parley-relay/parley/internal/format/signed"
	"github.com/parley-relay/parley/registry"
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
		txn.CheckChoice("--chapter-join", config.Join, JoinOpen, JoinInvite, JoinApproval),
		txn.CheckChoice("--chapter-v02", config.V02, V02Reads, V02Off, V02Writes),
		c.pinPeers())
	if err != nil {
		return nil, err
	}
	return c, nil
}

// Name returns the chapter's display name.
func (c *Chapter) Name() string { return c.config.Name }
