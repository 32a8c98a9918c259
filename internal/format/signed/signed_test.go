package signed_test

import (
	"bytes"
	"crypto/ed25519"
	"encoding/hex"
	"encoding/json"
	"os"
	"path/filepath"
	"testing"

	"github.com/parley-relay/parley/internal/format/signed"
	. "github.com/parley-relay/parley/internal/testing/relaytest"
	"github.com/parley-relay/parley/internal/testing/testenv"
)

var key = ed25519.NewKeyFromSeed(bytes.Repeat([]byte{1}, ed25519.SeedSize))

func TestCanonicalFormMatchesTheRFCsVectors(t *testing.T) {
	dir := testenv.Corpus(t, "vectors/jcs")
	for _, file := range Must(os.ReadDir(filepath.Join(dir, "input")))(t) {
		input := Must(os.ReadFile(filepath.Join(dir, "input", file.Name())))(t)
		input = bytes.ReplaceAll(input, []byte("333333333.33333329"), []byte("333333333.3333333")) // the RFC rounds it; we refuse to
		got := Must(signed.Canonical(input))(t)
		Equal(t, string(got), string(Must(os.ReadFile(filepath.Join(dir, "output", file.Name())))(t)))
	}
}

func TestDIDsMatchTheChapterVectors(t *testing.T) {
	var vectors struct {
		Cases []struct{ Input, Expected map[string]string }
	}
	OK(t, json.Unmarshal(Must(os.ReadFile(filepath.Join(testenv.Corpus(t, "vectors/chapter"), "did-key-derivations.json")))(t), &vectors))
	Equal(t, len(vectors.Cases) > 0, true)
	for _, c := range vectors.Cases {
		public := ed25519.PublicKey(Must(hex.DecodeString(c.Input["pubkey32_hex"]))(t))
		Equal(t, signed.DID(public), c.Expected["did_key"])
		Equal(t, Must(signed.ParseDID(c.Expected["did_key"]))(t), public)
	}
}

func TestWhatTwoReadersCouldSeeDifferentlyIsNotSigned(t *testing.T) {
	for document, want := range map[string]string{
		`{"a":[9007199254740992]}`: `"/a/0" is too large`,
		`-9007199254740993`:        "too large",
		`9007199254740993.0`:       "too precise",
		`99.999999999999999999`:    "too precise",
		`1e999`:                    "too large",
		`{"a":1,"a":2}`:            "repeated",
		`"\ud800"`:                 "not valid JSON",
	} {
		if _, err := signed.Canonical([]byte(document)); err == nil {
			t.Errorf("%s was accepted", document)
		} else {
			Contains(t, err.Error(), want)
		}
	}
	Equal(t, string(Must(signed.Canonical([]byte(`{"b": 9007199254740991, "a": [1.10, "\u00e9"]}`)))(t)), `{"a":[1.1,"é"],"b":9007199254740991}`)
}

func TestSignatureIsGoodForOneDomainAndOneSpelling(t *testing.T) {
	message := Must(signed.Message("one", []byte(`{"sig":"x","b":1,"a":2}`), "sig"))(t)
	Equal(t, string(message), "one\n"+`{"a":2,"b":1}`)
	signature := signed.Sign(key, message)
	OK(t, signed.Verify(signed.Public(key), message, signature))
	for _, err := range []error{
		signed.Verify(signed.Public(key), append([]byte("two"), message[3:]...), signature),
		signed.Verify(signed.Public(key), message, signature+"\n"),
		signed.Verify(nil, message, signature),
	} {
		Equal(t, err != nil, true)
	}
}

func TestKeysReadBackFromEachForm(t *testing.T) {
	for _, text := range []string{signed.PEM(key), signed.NEARText(key) + "\r\n"} {
		Equal(t, Must(signed.ParsePrivateKey(text))(t), key)
		Equal(t, Err(signed.ParsePrivateKey(text[:len(text)-4])) != nil, true)
	}
	did := signed.DID(signed.Public(key))
	for _, bad := range []string{"", "did:key:z", did[:len(did)-1], did + "0", "did:web:example.com"} {
		Equal(t, Err(signed.ParseDID(bad)) != nil, true)
	}
}
