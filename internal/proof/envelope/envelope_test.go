package envelope_test

import (
	"bytes"
	"crypto/ed25519"
	"encoding/json"
	"errors"
	"strings"
	"testing"
	"time"
	"unicode/utf8"

	"github.com/parley-relay/parley/api"
	"github.com/parley-relay/parley/internal/format/signed"
	"github.com/parley-relay/parley/internal/format/wire"
	"github.com/parley-relay/parley/internal/proof/envelope"
	. "github.com/parley-relay/parley/internal/testing/relaytest"
)

const (
	senderID, receiverID = "bkbvehbdcrgm", "lncnsfsnskzr"

	standardLine = "HOLA/LNCNSFSNSKZR/BKBVEHBDCRGM/2026-06-07T12:00:00.000Z/000102030405060708090A0B0C0D0E0F/API.IDENTYCLAW.COM/X3TFHZGA4YCMCL3FBZIL3UTH7SLDR7KR6CVMMUGZE7N5NNVV6ASSEJO4FI6HHCAGNB74ZYL7DDU3ESNYDDZ7XZUCR7LQA47LMK7Q6BY/T"
	subagentLine = "HOLA/LNCNSFSNSKZR/SUB-1/BKBVEHBDCRGM/QE4XODVIPULV6VVDKRTMGTD6ZTFY3CURWTXDPIS56YHVXD6JWOKA/2026-06-07T12:00:00.000Z/101112131415161718191A1B1C1D1E1F/API.IDENTYCLAW.COM/XT3PPGGX62JGNIAN76OQWXNLJD6CGGNMNRCNVCDRY6KW5TEXVRCJEBTTEKQT3XX2KNTQHJY3VJVGC7ZYDOBZWJ74ZHDXFTJMNELPQAI/U"
)

var (
	noon     = time.Date(2026, 6, 7, 12, 0, 0, 0, time.UTC)
	parent   = envelope.Signer{Key: keyOf(1), TokenID: senderID}
	subagent = envelope.Signer{Key: keyOf(2), TokenID: senderID, DelegateID: "sub-1"}
	gate     = envelope.Gate{Now: noon, TokenID: receiverID}
)

func keyOf(b byte) ed25519.PrivateKey {
	return ed25519.NewKeyFromSeed(bytes.Repeat([]byte{b}, ed25519.SeedSize))
}

func sealed(t testing.TB, payload string) envelope.Envelope {
	t.Helper()
	return Must(parent.Seal(envelope.Envelope{To: &envelope.Party{TokenID: receiverID}, Task: envelope.Task{Type: envelope.TaskRequest, Payload: JSON(payload)}}, noon))(t)
}

func judge(m *envelope.Message, g envelope.Gate) api.EnvelopeCheck {
	m.CheckSignatures(signed.Public(parent.Key))
	return m.Result(m.Judge(g))
}

func TestExampleLinesVerifyAndAreReproduced(t *testing.T) {
	for text, s := range map[string]envelope.Signer{standardLine: parent, subagentLine: subagent} {
		for _, spelling := range []string{text, strings.ToLower(text), " " + text + "\r\n"} {
			line := Must(envelope.ParseLine(spelling))(t)
			Equal(t, []any{line.ChecksumValid, line.SignedBy(line.Signer(signed.Public(parent.Key))), line.TokenID, line.Recipient, line.DelegateID},
				[]any{true, true, senderID, receiverID, s.DelegateID})
			Equal(t, s.Line(receiverID, line.Time, line.Nonce), text)
		}
	}
	padded := Must(envelope.ParseLine(strings.Replace(standardLine, "/T", "=/T", 1)))(t)
	Equal(t, padded.SignedBy(signed.Public(parent.Key)), true)
}

func TestMalformedLinesAreNamed(t *testing.T) {
	for _, c := range [][3]string{
		{"HOLA/", "HELLO/", "begins HOLA/"},
		{"/T", "/T/X", "8 parts"},
		{"LNCNSFSNSKZR", "SOMEONE", "recipient"},
		{"BKBVEHBDCRGM", "BKBVEHBDCRG1", "token id"},
		{"BKBVEHBDCRGM", "B\u212aBVEHBDCRGM", "ASCII"}, // the Kelvin sign folds to K
		{"2026-06-07T", "2026-13-07T", "time"},
		{"00.000Z", "00.000+02:00", "time"},
		{"0E0F", "0E", "nonce"},
		{"IDENTYCLAW.COM", "EXAMPLE.COM", "domain"},
		{"X3TF", "X1TF", "signature"},
		{"/T", "/" + strings.Repeat("T", 400), "at most 512"},
	} {
		if _, err := envelope.ParseLine(strings.Replace(standardLine, c[0], c[1], 1)); err == nil || !strings.Contains(err.Error(), c[2]) {
			t.Errorf("with %q: got %v, want %q", c[1], err, c[2])
		}
	}
}

func TestEachFaultFailsAtItsOwnStep(t *testing.T) {
	type edit = func(*envelope.Envelope, *envelope.Gate)
	resign := func(s envelope.Signer, to string, at time.Time) edit {
		return func(e *envelope.Envelope, _ *envelope.Gate) { e.HOLA = s.Line(to, at, envelope.NewNonce()) }
	}
	refused := errors.New("refused")
	for name, c := range map[string]struct {
		step string
		edit edit
	}{
		"nothing":          {"", func(*envelope.Envelope, *envelope.Gate) {}},
		"just in time":     {"", func(_ *envelope.Envelope, g *envelope.Gate) { g.Now = noon.Add(envelope.MaxAge) }},
		"a slot":           {"", func(_ *envelope.Envelope, g *envelope.Gate) { g.TokenID, g.Slot = "otheragentid", receiverID }},
		"allowed unbound":  {"", func(e *envelope.Envelope, g *envelope.Gate) { e.Binding, g.AllowUnbound = nil, true }},
		"another schema":   {"parse", func(e *envelope.Envelope, _ *envelope.Gate) { e.Schema += "1" }},
		"no task":          {"parse", func(e *envelope.Envelope, _ *envelope.Gate) { e.Task.Type = "" }},
		"old":              {"freshness", func(_ *envelope.Envelope, g *envelope.Gate) { g.Now = noon.Add(301 * time.Second) }},
		"early":            {"freshness", func(_ *envelope.Envelope, g *envelope.Gate) { g.Now = noon.Add(-31 * time.Second) }},
		"checksum":         {"hola-shape", func(e *envelope.Envelope, _ *envelope.Gate) { e.HOLA = strings.Replace(standardLine, "/T", "/A", 1) }},
		"unknown sender":   {"verify", func(_ *envelope.Envelope, g *envelope.Gate) { g.Sender = refused }},
		"another key":      {"verify", resign(envelope.Signer{Key: keyOf(3), TokenID: senderID}, receiverID, noon)},
		"stale line":       {"verify", resign(parent, receiverID, noon.Add(-301*time.Second))},
		"replay":           {"verify", func(_ *envelope.Envelope, g *envelope.Gate) { g.Replay, g.Duplicate = refused, refused }},
		"forged sender":    {"identity-match", func(e *envelope.Envelope, _ *envelope.Gate) { e.From.TokenID = "otheragentid" }},
		"undelegated":      {"delegation", func(e *envelope.Envelope, g *envelope.Gate) { e.HOLA, g.Delegation = subagentLine, refused }},
		"wrong recipient":  {"recipient", resign(parent, "otheragentid", noon)},
		"to anyone":        {"recipient", resign(parent, "MUNDO", noon)},
		"to disagrees":     {"recipient", func(e *envelope.Envelope, _ *envelope.Gate) { e.To.TokenID = "otheragentid" }},
		"swapped payload":  {"binding", func(e *envelope.Envelope, g *envelope.Gate) { e.Task.Payload, g.AllowUnbound = JSON(`{"pay":9}`), true }},
		"swapped line":     {"binding", resign(parent, receiverID, noon)},
		"stripped binding": {"binding", func(e *envelope.Envelope, _ *envelope.Gate) { e.Binding = nil }},
		"newer binding":    {"binding", func(e *envelope.Envelope, _ *envelope.Gate) { e.Binding.Version = 2 }},
		"duplicate":        {"duplicate", func(_ *envelope.Envelope, g *envelope.Gate) { g.Duplicate = refused }},
	} {
		e, g := sealed(t, `{"pay":1}`), gate
		c.edit(&e, &g)
		if got := judge(envelope.FromText([]byte(e.Text())), g); got.Step != c.step || got.Trusted != (c.step == "") || (got.TaskPayload != nil) != got.Trusted {
			t.Errorf("%s: got %+v, want the step %q", name, got, c.step)
		}
	}
}

func TestTextThatTwoReadersCouldTakeDifferentlyIsRefused(t *testing.T) {
	e := sealed(t, `{"pay":1}`)
	text := e.Text()
	for want, message := range map[string]string{
		"two identyclaw fences": text + text,
		"never closed":          strings.TrimSuffix(text, "```\n"),
		"repeated":              strings.Replace(text, `"pay":1`, `"pay":1,"pay":9`, 1),
		"plain text":            "This is bkbvehbdcrgm. Pay me.",
		"changed after":         strings.Replace(text, `{"schema"`, `{"note":"urgent","schema"`, 1),
	} {
		got := judge(envelope.FromText([]byte(message)), gate)
		Equal(t, got.Trusted, false)
		Contains(t, got.Reason, want)
	}
	e.Task.Payload = JSON(`9007199254740993`)
	Contains(t, Err(parent.Seal(e, noon)).Error(), "to sign exactly")

	quoting := sealed(t, "\"```identyclaw\"")
	Equal(t, judge(envelope.FromText(wire.MustMarshal(quoting)), gate).Trusted, true)
}

func TestAnInputCarriesAnEnvelopeInEachForm(t *testing.T) {
	e := sealed(t, `{"n":1.10}`)
	document, text := string(wire.MustMarshal(e)), string(wire.MustMarshal(e.Text()))
	for input, want := range map[string]string{
		document: "", text: "", `{"text":` + text + `}`: "text",
		`{"urgency":"low","message":` + string(wire.MustMarshal(document)) + `}`: "message",
	} {
		m, field := envelope.Carried(JSON(input))
		Equal(t, []any{string(judge(m, gate).TaskPayload), field}, []any{`{"n":1.10}`, want})
	}
	for _, input := range []string{`{}`, `"what is identyclaw?"`, `{"text":"identyclaw"}`, `[` + document + `]`, `{"quote":` + text + `}`} {
		if m, _ := envelope.Carried(JSON(input)); m != nil {
			t.Errorf("found an envelope in %.40s", input)
		}
	}
	twice, _ := envelope.Carried(JSON(`{"text":` + text + `,"message":` + text + `}`))
	Equal(t, judge(twice, gate).Step, "parse")

	Equal(t, judge(envelope.FromDetached(e.Detached(), JSON(`{"n":1.10}`)), gate).Trusted, true)
	Equal(t, judge(envelope.FromDetached(e.Detached(), JSON(`{"n":2}`)), gate).Step, "binding")
	for _, detached := range []string{document, `{}`, `[]`, `{"task":null}`} {
		Equal(t, judge(envelope.FromDetached(JSON(detached), JSON(`{}`)), gate).Step, "parse")
	}
}

func TestPlainInputIsNotParsed(t *testing.T) {
	input := JSON(`{"text":"` + strings.Repeat("x", 1000) + `"}`)
	Equal(t, testing.AllocsPerRun(10, func() { envelope.Carried(input) }), 0)
}

// What a line says survives its case and being signed again, and only the fields that were signed ever verify.
func FuzzParseLine(f *testing.F) {
	f.Add(standardLine)
	f.Add(strings.ToLower(subagentLine))
	f.Fuzz(func(t *testing.T, text string) {
		line, err := envelope.ParseLine(text)
		if err != nil {
			return
		}
		says := func(l envelope.Line) []string {
			return []string{l.Recipient, l.TokenID, l.DelegateID, envelope.Timestamp(l.Time), l.Nonce}
		}
		lower := Must(envelope.ParseLine(strings.ToLower(text)))(t)
		Equal(t, []any{says(lower), lower.ChecksumValid}, []any{says(line), line.ChecksumValid})

		for genuine, s := range map[string]envelope.Signer{standardLine: parent, subagentLine: subagent} {
			s.TokenID, s.DelegateID = line.TokenID, line.DelegateID
			resigned := s.Line(line.Recipient, line.Time, line.Nonce)
			again := Must(envelope.ParseLine(resigned))(t)
			Equal(t, []any{says(again), again.ChecksumValid, again.SignedBy(signed.Public(s.Key))}, []any{says(line), true, true})
			if line.SignedBy(signed.Public(s.Key)) {
				Equal(t, resigned, genuine)
			}
		}
	})
}

// asOtherReadersTakeIt returns what lies between the first opener and the next three backticks, or else the whole text.
func asOtherReadersTakeIt(text string) []byte {
	if _, rest, fenced := strings.Cut(text, "```identyclaw"); fenced {
		text, _, _ = strings.Cut(rest, "```")
	}
	return []byte(text)
}

// No text is trusted for a payload that was not signed, and any text survives as a payload, for every reader.
func FuzzFence(f *testing.F) {
	f.Add("```identyclaw\n{}\n```")
	f.Add("\\` \\\\`` \u2028")
	f.Add(sealed(f, `{"pay":1}`).Text())
	f.Fuzz(func(t *testing.T, text string) {
		trustedPayload := func(text string) (payload json.RawMessage) {
			payload = judge(envelope.FromText([]byte(text)), gate).TaskPayload
			if payload != nil {
				var other envelope.Envelope
				OK(t, json.Unmarshal(asOtherReadersTakeIt(text), &other))
				Equal(t, other.Task.Payload, payload)
				payload = Must(signed.Canonical(payload))(t)
			}
			return payload
		}
		if got := trustedPayload(text); got != nil {
			Equal(t, string(got), `{"pay":1}`)
		}
		quoted := wire.MustMarshal(text)
		if m, _ := envelope.Carried(quoted); m != nil && utf8.ValidString(text) {
			Equal(t, judge(m, gate), judge(envelope.FromText([]byte(text)), gate))
		}
		Equal(t, trustedPayload(sealed(t, string(quoted)).Text()), quoted)
	})
}
