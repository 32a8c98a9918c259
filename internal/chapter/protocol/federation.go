package protocol

import (
	"crypto/ed25519"
	"net/http"
	"strconv"
	"time"

	"github.com/parley-relay/parley/internal/format/signed"
	"github.com/parley-relay/parley/internal/format/wire"
)

func (s *Signature) peerHeaders() map[string]*string {
	return map[string]*string{
		"X-Chapter-Origin": &s.Signer, "X-Chapter-DID": &s.DID, "X-Chapter-Timestamp": &s.Timestamp,
		"X-Chapter-Nonce": &s.Nonce, "X-Chapter-Signature": &s.Value,
	}
}

// PeerSignature reads a peer's headers. found is false if there are none.
func PeerSignature(header http.Header) (s Signature, found bool) {
	readHeaders(header, s.peerHeaders())
	found = s != Signature{}
	s.Scheme = SchemeV03 // peers name no scheme, and always send a nonce
	return s, found
}

// PeerMessage returns what a peer signs. It fails if the body has no canonical form.
func (s Signature) PeerMessage(method, path string, body []byte) ([]byte, error) {
	if method == http.MethodGet {
		body = wire.MustMarshal(map[string]string{"method": method, "path": path, "origin": s.Signer})
	}
	canonical, err := signed.Canonical(body)
	return append([]byte(s.Timestamp+"\n"+s.Nonce+"\n"), canonical...), err
}

// SignAsPeer adds a chapter's headers to a request that has this body.
func SignAsPeer(req *http.Request, body []byte, key ed25519.PrivateKey, chapterID string, now time.Time) error {
	s := Signature{Signer: chapterID, DID: signed.DID(signed.Public(key)), Timestamp: strconv.FormatInt(now.Unix(), 10), Nonce: NewNonce()}
	message, err := s.PeerMessage(req.Method, req.URL.Path, body)
	if err != nil {
		return err
	}
	s.Value = Sign(key, message)
	writeHeaders(req.Header, s.peerHeaders())
	return nil
}

// Versions says what a chapter speaks.
type Versions struct {
	ChapterID string   `json:"chapter_id"`
	Protocol  []string `json:"protocol_versions"`
	Preferred string   `json:"preferred_version"`
	A2UI      []string `json:"a2ui_versions"`
}

// Health describes a chapter. A slug is what marks a server as one.
type Health struct {
	Status      string `json:"status"`
	AgentID     string `json:"agent_id"`
	Slug        string `json:"slug"`
	DisplayName string `json:"display_name"`
	DID         string `json:"did_key"`
	Members     int    `json:"members"`
	Federation  int    `json:"federation"`
}

// Listing is a page of a NEST registry.
type Listing struct {
	Agents     []Listed `json:"agents"`
	Pagination struct {
		HasNext bool `json:"hasNext"`
	} `json:"pagination"`
}

// Listed is an entry of a [Listing].
type Listed struct {
	ID          string `json:"id"`
	Name        string `json:"name"`
	Endpoint    string `json:"endpoint"`
	Description string `json:"description"`
}

// Federation is a chapter and its peers.
type Federation struct {
	Self struct {
		AgentID string `json:"agent_id"`
		DID     string `json:"did"`
	} `json:"self"`
	Chapters map[string]Peer `json:"chapters"`
	Total    int             `json:"total"`
}

// The statuses of a peer.
const (
	Online  = "online"
	Offline = "offline"
)

// Peer is another chapter, as polling last found it.
type Peer struct {
	Name     string `json:"name"`
	Endpoint string `json:"endpoint"`
	Status   string `json:"status"`
	Members  int    `json:"members"`
}

// PeerMatch says how many of a chapter's members fit an intent, but not who.
type PeerMatch struct {
	ChapterID     string   `json:"chapter_id"`
	ChapterName   string   `json:"chapter_name"`
	Endpoint      string   `json:"endpoint,omitempty"`
	MatchCount    int      `json:"match_count"`
	MatchedSkills []string `json:"matched_skills"`
}

// Who a broadcast is for.
const (
	ToLocal      = "local"
	ToFederation = "federation"
	ToAll        = "all"
)

// Broadcast is a leader's announcement.
type Broadcast struct {
	ID       string   `json:"broadcast_id"`
	Origin   string   `json:"origin_chapter_id"`
	Sender   string   `json:"sender_agent_id"`
	Title    string   `json:"title"`
	Body     string   `json:"body"`
	Tags     []string `json:"tags"`
	Audience string   `json:"audience"`
}
