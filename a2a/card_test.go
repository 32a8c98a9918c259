package a2a_test

import (
	"errors"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"github.com/parley-relay/parley/a2a"
	. "github.com/parley-relay/parley/internal/testing/relaytest"
	"github.com/parley-relay/parley/internal/testing/testenv"
)

func TestPublicCardsAreReadAsExpected(t *testing.T) {
	dir := testenv.Corpus(t, "cards")
	checked := 0
	for line := range strings.Lines(string(Must(os.ReadFile(filepath.Join(dir, "expected.tsv")))(t))) {
		want := strings.Split(strings.TrimSpace(line), "\t")
		if !strings.HasSuffix(want[0], ".json") {
			continue
		}
		checked++
		card, err := a2a.ParseCard(Must(os.ReadFile(filepath.Join(dir, want[0])))(t))
		if reason, _, _ := strings.Cut(want[6], ":"); want[1] == "refuse" && (err == nil || !strings.HasPrefix(err.Error(), reason)) {
			t.Errorf("%s: got %v, want %s", want[0], err, reason)
		} else if want[1] == "accept" {
			Equal(t, []string{want[0], "accept", card.Endpoint, string(card.Binding), string(card.Dialect), strconv.Itoa(len(card.Skills))}, want[:6])
		}
	}
	if checked == 0 {
		t.Error("expected.tsv lists no cards")
	}
}

var cards = map[string]a2a.Interface{
	"\ufeff" + `{"url":"https://a.test/","skills":7,"capabilities":[]}`: {Endpoint: "https://a.test/", Binding: a2a.JSONRPC, Dialect: a2a.V02},
	`{"protocolVersions":["0.3.1"],"url":"a.test:1","preferredTransport":"GRPC","additionalInterfaces":[{"url":"https://a.test","transport":"jsonrpc"}],
		"defaultInputModes":["text"],"capabilities":{"streaming":true}}`: {Endpoint: "https://a.test", Binding: a2a.JSONRPC, Dialect: a2a.V03, Streaming: true, TextOnly: true},
	`{"supportedInterfaces":[{"url":"https://a.test/old","protocolBinding":"REST","protocolVersion":"0.3"},{"url":"https://a.test","protocolBinding":"rest","tenant":"t"}],
		"defaultInputModes":["text/plain"],"skills":[{"inputModes":["application/json"]}]}`: {Endpoint: "https://a.test", Binding: a2a.HTTPJSON, Dialect: a2a.V10, Tenant: "t"},
	`{"supported_interfaces":[{"url":"https://a.test","protocol_version":"0.3"}],"capabilities":{"streaming":true}}`: {Endpoint: "https://a.test", Binding: a2a.JSONRPC, Dialect: a2a.Hybrid},
}

func TestCardChoosesTheFirstUsableInterface(t *testing.T) {
	for text, want := range cards {
		Equal(t, Must(a2a.ParseCard([]byte(text)))(t).Interface, want)
	}
	for text, want := range map[string]error{
		`[]`: a2a.ErrNotACard, `<html>`: a2a.ErrNotACard, `null`: a2a.ErrNoEndpoint,
		`{"url":"https://user:secret@a.test"}`:                 a2a.ErrBadURL,
		`{"url":"https://a.test","preferredTransport":"GRPC"}`: a2a.ErrUnsupportedBinding,
	} {
		if _, err := a2a.ParseCard([]byte(text)); !errors.Is(err, want) || strings.Contains(err.Error(), "secret") {
			t.Errorf("%s: got %v, want %v", text, err, want)
		}
	}
}

func FuzzParseCard(f *testing.F) {
	for text := range cards {
		f.Add([]byte(text))
	}
	f.Add([]byte(`{"url":"http://a","securitySchemes":{"a":{"http":{"scheme":"Bearer"}},"b":1},"capabilities":{"extensions":[{"required":true}]}}`))
	f.Fuzz(func(t *testing.T, data []byte) {
		card, err := a2a.ParseCard(data)
		if _, bad := a2a.ParseURL(card.Endpoint); err == nil && (bad != nil || (card.Binding != a2a.JSONRPC && card.Dialect != a2a.V10)) {
			t.Errorf("accepted %+v", card)
		}
	})
}
