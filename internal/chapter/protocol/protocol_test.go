package protocol_test

import (
	"crypto/ed25519"
	"encoding/hex"
	"encoding/json"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"
	"unicode"
	"unicode/utf8"

	"github.com/parley-relay/parley/internal/chapter/protocol"
	"github.com/parley-relay/parley/internal/format/signed"
	. "github.com/parley-relay/parley/internal/testing/relaytest"
	"github.com/parley-relay/parley/internal/testing/testenv"
)

type vector struct{ Input, Expected map[string]string }

type vectors struct {
	Key         map[string]string `json:"signing_key"`
	Cases       []vector
	Adversarial []vector `json:"adversarial_cases"`
}

func readVectors(t *testing.T, name string) (v vectors) {
	OK(t, json.Unmarshal(Must(os.ReadFile(filepath.Join(testenv.Corpus(t, "vectors/chapter"), name)))(t), &v))
	if len(v.Cases) == 0 {
		t.Fatalf("%s has no cases", name)
	}
	return v
}

func TestSignatureVectors(t *testing.T) {
	v02 := readVectors(t, "ed25519-canonical-strings.json")
	key := ed25519.NewKeyFromSeed(Must(hex.DecodeString(v02.Key["private_key32_hex"]))(t))
	Equal(t, signed.DID(signed.Public(key)), v02.Key["did_key"])
	for scheme, v := range map[string]vectors{protocol.SchemeV02: v02, protocol.SchemeV03: readVectors(t, "canonical-strings-v03.json")} {
		for _, c := range v.Cases {
			s := protocol.Signature{Signer: c.Input["agent_id"], Scheme: scheme, Timestamp: c.Input["timestamp"], Nonce: c.Input["nonce"]}
			message := s.Message(c.Input["method"], c.Input["url_path"], []byte(c.Input["body"]))
			Equal(t, string(message), c.Expected["canonical_string"])
			Equal(t, protocol.Sign(key, message), c.Expected["signature_b64"])
			Equal(t, protocol.Verify(signed.Public(key), message, c.Expected["signature_b64"]), true)
			Equal(t, protocol.Verify(signed.Public(key), append(message, ' '), c.Expected["signature_b64"]), false)
		}
	}
}

func TestDIDVectors(t *testing.T) {
	v := readVectors(t, "did-key-derivations.json")
	for _, c := range v.Cases {
		key := ed25519.PublicKey(Must(hex.DecodeString(c.Input["pubkey32_hex"]))(t))
		Equal(t, signed.DID(key), c.Expected["did_key"])
		Equal(t, Must(signed.ParseDID(c.Expected["did_key"]))(t), key)
	}
	for _, c := range v.Adversarial {
		Equal(t, signed.DID(Must(hex.DecodeString(c.Input["pubkey32_hex"]))(t)), c.Expected["conforming_did_key"])
		if _, err := signed.ParseDID(c.Expected["must_not_equal"]); err == nil {
			t.Errorf("%s was accepted", c.Expected["must_not_equal"])
		}
	}
}

func TestWhatIsSigned(t *testing.T) {
	req := Must(http.NewRequestWithContext(t.Context(), http.MethodGet, "https://boston.test/api/intents/pending/a%40b?q=%20+", nil))(t)
	Equal(t, protocol.Target(req.URL), "/api/intents/pending/a@b?q=%20+")
	s := protocol.Signature{Signer: "paris-agent", Timestamp: "1", Nonce: "n"}
	Equal(t, string(Must(s.PeerMessage("GET", "/api/members", nil))(t)), "1\nn\n"+`{"method":"GET","origin":"paris-agent","path":"/api/members"}`)
	Equal(t, string(Must(s.PeerMessage("POST", "/", []byte(`{"b": 1.0, "a": "é"}`)))(t)), "1\nn\n"+`{"a":"é","b":1}`)

	now := time.Unix(1000, 0)
	for text, ok := range map[string]bool{"700": true, "1300": true, "699": false, "1301": false, "9223372036854775807": false, "1e3": false} {
		Equal(t, protocol.CheckTimestamp(text, now) == nil, ok)
	}
}

const looped = `{"beginRendering":{"root":"r"},"surfaceUpdate":{"components":[
	{"id":"r","Column":{"children":["t","r","missing","m","c"]}},
	{"id":"t","Text":{"text":"Boston\n# \u001b[2J","usageHint":"h1"}},
	{"id":"m","Metric":{"value":3,"label":"Members"}},
	{"id":"c","Card":{"child":"l"}},
	{"id":"l","List":{"items":["![x](https://x.test)","<b>","1. one"]}}]}}`

func TestASurfacesTextStaysText(t *testing.T) {
	var s protocol.Surface
	OK(t, json.Unmarshal([]byte(looped), &s))
	Equal(t, s.Markdown(), "# Boston #  \\[2J\n\n**Members:** 3\n\n- !\\[x\\](https://x.test)\n- \\<b\\>\n- 1\\. one\n")
}

func FuzzSurface(f *testing.F) {
	f.Add([]byte(looped))
	f.Fuzz(func(t *testing.T, data []byte) {
		var s protocol.Surface
		_ = json.Unmarshal(data, &s) // what was read before an error must render too
		if text := s.Markdown(); strings.ContainsFunc(text, func(r rune) bool { return unicode.IsControl(r) && r != '\n' }) {
			t.Errorf("a control character in %q", text)
		}
	})
}

var (
	escaped   = regexp.MustCompile(`\\([[:punct:]])`)
	bareMarks = regexp.MustCompile("[\\\\`*_\\[\\]<>|~&\n]|^[#+=-]|^\\d+[.)]( |$)")
)

// Nothing in a line is markup, and a line of ordinary text reads as it did.
func FuzzPlainMarkdown(f *testing.F) {
	for _, seed := range []string{"![x](https://x.test)", `\<b>`, "# title\n- item", "1. one", "2027."} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		line := protocol.PlainMarkdown(text)
		if mark := bareMarks.FindString(escaped.ReplaceAllString(line, "x")); mark != "" {
			t.Errorf("%q is markup in %q", mark, line)
		}
		if utf8.ValidString(text) && !strings.ContainsFunc(text, func(r rune) bool { return !unicode.IsPrint(r) }) {
			Equal(t, escaped.ReplaceAllString(line, "$1"), strings.TrimSpace(text))
		}
	})
}
