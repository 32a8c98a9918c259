package chaptercli

import (
	"cmp"
	"context"
	"crypto/ed25519"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/rogpeppe/go-internal/lockedfile"

	"github.com/parley-relay/parley/internal/chapter/member"
	"github.com/parley-relay/parley/internal/cli/kit"
	"github.com/parley-relay/parley/internal/format/wire"
	"github.com/parley-relay/parley/internal/proof/envelope"
	"github.com/parley-relay/parley/internal/proof/proofcli"
)

const (
	exitNoChapter     = 2
	discoveryCacheFor = 30 * time.Second
)

// chapterHome is one member's files: a key, the chapters that it has joined, and its ledger.
type chapterHome struct {
	dir, registry string
	key           ed25519.PrivateKey // nil until the first join
	joined        []membership
}

// membership pins what a chapter said when it was joined, so that it cannot later claim
// another's key or talk the client down to v0.2.
type membership struct {
	member.Chapter
	MemberID   string `json:"member_id"`
	MemberName string `json:"member_name"`
	Scheme     string `json:"scheme"`
}

type savedChapters struct {
	Chapters []membership `json:"chapters"`
}

type discoveryCache struct {
	Registry string           `json:"registry"`
	At       time.Time        `json:"at"`
	Chapters []member.Chapter `json:"chapters"`
}

func (h *chapterHome) path(name string) string { return filepath.Join(h.dir, name) }

func (h *chapterHome) ledger() member.Ledger { return member.Ledger(h.path("audit.jsonl")) }

func (h *chapterHome) load() (err error) {
	h.dir = cmp.Or(h.dir, os.Getenv("PARLEY_CHAPTER_HOME"))
	if h.dir == "" {
		h.dir, err = proofcli.BesideConfig("chapter")
		if err != nil {
			return err
		}
	}
	signer, err := proofcli.ReadKey(h.path("identity.json"))
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	var saved savedChapters
	if err := h.read("chapters.json", &saved); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return fmt.Errorf("read %s: %w; mend the file, or delete it and join again", h.path("chapters.json"), err)
	}
	h.key, h.joined = signer.Key, saved.Chapters
	return nil
}

func (h *chapterHome) read(name string, into any) error {
	data, err := os.ReadFile(h.path(name))
	if err != nil {
		return err
	}
	return wire.Unmarshal(wire.FileText(data), into)
}

// change runs an edit on the files as they are now, with other processes kept out.
func (h *chapterHome) change(edit func() error) error {
	if err := os.MkdirAll(h.dir, 0o700); err != nil {
		return err
	}
	lock, err := lockedfile.OpenFile(h.path(".lock"), os.O_RDWR|os.O_CREATE, 0o600)
	if err != nil {
		return err
	}
	defer lock.Close() //nolint:errcheck // nothing was written to it
	if err := h.load(); err != nil {
		return err
	}
	return edit()
}

func (h *chapterHome) checkKey(key ed25519.PrivateKey) error {
	if h.key != nil && !h.key.Equal(key) {
		return kit.BadArgument("%s holds another key, and one key serves every chapter; choose another folder", h.dir)
	}
	return nil
}

// checkRoom refuses a membership that cannot stand beside those that are saved.
func (h *chapterHome) checkRoom(m membership) error {
	for _, saved := range h.joined {
		switch {
		case saved.Endpoint != m.Endpoint && m.DID != "" && saved.DID == m.DID:
			return kit.BadArgument("%s claims the key of %s, which you have joined, and could replay your requests there; if the chapter has moved, edit %s",
				m.Endpoint, saved.Endpoint, h.path("chapters.json"))
		case saved.Endpoint == m.Endpoint && saved.MemberID != m.MemberID:
			return kit.BadArgument("%s is already in %s as %s; leave first, or keep a second member in another folder", h.dir, m.Slug, saved.MemberID)
		}
	}
	return nil
}

// adopt saves the key before any chapter hears of it.
func (h *chapterHome) adopt(key ed25519.PrivateKey) error {
	return h.change(func() error {
		if h.key != nil {
			return h.checkKey(key)
		}
		h.key = key
		return proofcli.SaveKey(h.path("identity.json"), envelope.Signer{Key: key})
	})
}

// replace forgets the membership at an endpoint, and saves the one given, if any.
func (h *chapterHome) replace(endpoint string, with ...membership) error {
	return h.change(func() error {
		h.joined = append(slices.DeleteFunc(h.joined, func(m membership) bool { return m.Endpoint == endpoint }), with...)
		return proofcli.SavePrivately(h.path("chapters.json"), savedChapters{h.joined})
	})
}

func (h *chapterHome) client(m membership) *member.Client {
	return &member.Client{Endpoint: m.Endpoint, AgentID: m.MemberID, Key: h.key, Scheme: m.Scheme, Audience: m.DID, Ledger: h.ledger()}
}

func (h *chapterHome) registryURL() string {
	return cmp.Or(h.registry, os.Getenv("PARLEY_CHAPTER_REGISTRY"))
}

func (h *chapterHome) discover(ctx context.Context) ([]member.Chapter, error) {
	registry, err := member.ParseEndpoint(h.registryURL())
	if err != nil {
		return nil, kit.BadArgument("--registry: %w", err)
	}
	var cache discoveryCache
	if h.read("chapter-cache.json", &cache) == nil && cache.Registry == registry && time.Since(cache.At).Abs() < discoveryCacheFor {
		return cache.Chapters, nil
	}
	found, err := member.Discover(ctx, registry)
	if err == nil {
		_ = proofcli.SavePrivately(h.path("chapter-cache.json"), discoveryCache{registry, time.Now(), found}) // it only saves time
	}
	return found, err
}

// resolveJoined is resolve for a chapter that must have been joined.
func (h *chapterHome) resolveJoined(ctx context.Context, name string) (membership, error) {
	m, err := h.resolve(ctx, name)
	if err == nil && (m.MemberID == "" || h.key == nil) {
		err = kit.Exitf(kit.ExitDenied, "you have not joined %s; run `parley chapter join %s`", m.Slug, m.Endpoint)
	}
	return m, err
}

// resolve finds a chapter by URL or slug: among those joined, and then at the URL or in the
// registry. MemberID is empty unless it has been joined.
func (h *chapterHome) resolve(ctx context.Context, name string) (m membership, err error) {
	name = strings.TrimRight(name, "/")
	known := slices.DeleteFunc(slices.Clone(h.joined), func(m membership) bool { return m.Endpoint != name && m.Slug != strings.ToLower(name) })
	switch {
	case len(known) == 1:
		return known[0], nil
	case len(known) > 1:
		return m, kit.BadArgument("%q could be %s or %s; give its URL", name, known[0].Endpoint, known[1].Endpoint)
	case strings.Contains(name, "://"):
		if _, err := member.ParseEndpoint(name); err != nil {
			return m, kit.BadArgument("%w", err)
		}
		m.Chapter, err = member.Probe(ctx, name)
		return m, err
	}
	var listed []member.Chapter
	hint := "give its URL, or a registry with --registry or PARLEY_CHAPTER_REGISTRY"
	if h.registryURL() != "" {
		listed, err = h.discover(ctx)
		if err != nil {
			return m, err
		}
		hint = "`parley chapter list` shows the registry's"
	}
	var available []string
	for _, c := range listed {
		if c.Slug == strings.ToLower(name) {
			return membership{Chapter: c}, nil
		}
		available = append(available, c.Slug)
	}
	return m, cmp.Or(kit.PrintJSON(map[string]any{"error": "chapter_not_found", "available": available}), kit.Exitf(exitNoChapter, "there is no chapter %.80q; %s", name, hint))
}
