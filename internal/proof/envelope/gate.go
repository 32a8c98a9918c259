package envelope

import (
	"crypto/ed25519"
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/parley-relay/parley/api"
	"github.com/parley-relay/parley/internal/format/signed"
)

// How far a time may be from the receiver's.
const (
	MaxAge   = 300 * time.Second
	MaxAhead = 30 * time.Second
)

// maxDetached bounds an envelope without its payload, which is stored with each state of its call.
const maxDetached = 4 << 10

// CheckFresh refuses a time that is older than maxAge, or too far ahead.
func CheckFresh(what string, at, now time.Time, maxAge time.Duration) error {
	switch {
	case at.Before(now.Add(-maxAge)):
		return fmt.Errorf("%s is from %s, more than %g seconds ago; sign a new one", what, Timestamp(at), maxAge.Seconds())
	case at.After(now.Add(MaxAhead)):
		return fmt.Errorf("%s is from %s, which is in the future; check the sender's clock", what, Timestamp(at))
	}
	return nil
}

// Message is an envelope on its way through the gate. Nothing in it is trusted until it has passed.
type Message struct {
	Envelope
	Line Line

	document          []byte
	parseErr, lineErr error
	signedByKey       bool
	bindingErr        error
}

// FromText reads a message, fenced or bare. Its faults are for [Message.Judge] to report.
func FromText(text []byte) *Message { return read(unfence(text)) }

// FromDetached reads an envelope that came beside its task's payload.
func FromDetached(detached, payload json.RawMessage) *Message {
	if len(detached) > maxDetached {
		return read(nil, fmt.Errorf("an envelope beside an input has at most %d bytes", maxDetached))
	}
	return read(attach(detached, payload))
}

func read(document []byte, err error) *Message {
	m := &Message{document: document, parseErr: err}
	if err == nil {
		m.Envelope, m.parseErr = parse(document)
	}
	if m.parseErr == nil {
		m.Line, m.lineErr = ParseLine(m.HOLA)
	}
	return m
}

// CheckSignatures does the gate's slow work, so that [Message.Judge] can run in a
// transaction. It takes the key of the line's token id, or nil if there is none.
func (m *Message) CheckSignatures(tokenKey ed25519.PublicKey) {
	key := m.Line.Signer(tokenKey)
	m.signedByKey = m.Line.SignedBy(key)
	if !m.signedByKey || m.Binding == nil {
		return
	}
	message, err := signed.Message(bindingDomain, m.document, bindingField)
	switch {
	case m.Binding.Version != 1:
		m.bindingErr = fmt.Errorf("the binding has version %d, and only 1 is known", m.Binding.Version)
	case err != nil:
		m.bindingErr = err
	case signed.Verify(key, message, m.Binding.Signature) != nil:
		m.bindingErr = errors.New("the envelope was changed after it was signed")
	}
}

// Gate is one receiver, and what it knows of a message's sender.
type Gate struct {
	Now          time.Time
	TokenID      string // the receiver's
	Slot         string
	AllowUnbound bool

	// Each of these is nil if the receiver has nothing against the message on that count.
	Sender     error // the line's token id is unknown, or no longer active
	Replay     error // the line has been accepted before
	Delegation error // a subagent signed, and has no live delegation for this task
	Duplicate  error // the message id has been accepted before
}

// Judge runs the gate's steps in order, and stops at the first that fails.
func (m *Message) Judge(g Gate) api.EnvelopeVerdict {
	for _, step := range [...]struct {
		name  string
		check func(Gate) error
	}{
		{"parse", func(Gate) error { return m.parseErr }},
		{"freshness", m.checkFreshness},
		{"hola-shape", m.checkShape},
		{"verify", m.checkLine},
		{"identity-match", m.checkSender},
		{"delegation", func(g Gate) error { return g.Delegation }},
		{"recipient", m.checkRecipient},
		{"binding", m.checkBinding},
		{"duplicate", func(g Gate) error { return g.Duplicate }},
	} {
		if err := step.check(g); err != nil {
			return api.EnvelopeVerdict{Step: step.name, Reason: fmt.Sprintf("%.300v", err)}
		}
	}
	return api.EnvelopeVerdict{
		Trusted: true, PeerTokenID: m.Line.TokenID, DelegateID: m.Line.DelegateID,
		MessageID: m.MessageID, TaskType: m.Task.Type, PayloadBound: new(m.Binding != nil),
	}
}

// Result adds the task's payload to a verdict, if that is to trust it.
func (m *Message) Result(verdict api.EnvelopeVerdict) api.EnvelopeCheck {
	check := api.EnvelopeCheck{OK: verdict.Trusted, EnvelopeVerdict: verdict}
	if check.OK {
		check.TaskPayload = m.Task.Payload
		if check.TaskPayload == nil {
			check.TaskPayload = json.RawMessage("null")
		}
	}
	return check
}

func (m *Message) checkFreshness(g Gate) error {
	at, err := time.Parse(time.RFC3339, m.Timestamp)
	if err != nil {
		return errors.New("timestamp is not like 2030-01-31T09:00:00.000Z")
	}
	return CheckFresh("the envelope", at, g.Now, MaxAge)
}

func (m *Message) checkShape(Gate) error {
	if m.lineErr == nil && !m.Line.ChecksumValid {
		return errors.New("the line's checksum is wrong")
	}
	return errors.Join(m.lineErr, m.Line.KeyErr)
}

func (m *Message) checkLine(g Gate) error {
	switch stale := CheckFresh("the line", m.Line.Time, g.Now, MaxAge); {
	case g.Sender != nil:
		return g.Sender
	case stale != nil:
		return stale
	case !m.signedByKey:
		return fmt.Errorf("the line was not signed by the key of %s", m.Line.TokenID)
	}
	return g.Replay
}

func (m *Message) checkSender(Gate) error {
	if !strings.EqualFold(m.From.TokenID, m.Line.TokenID) {
		return fmt.Errorf("the envelope says it is from %s, but %s signed its line", strings.ToLower(m.From.TokenID), m.Line.TokenID)
	}
	return nil
}

func (m *Message) checkRecipient(g Gate) error {
	isReceiver := func(name string) bool { return strings.EqualFold(name, g.TokenID) || strings.EqualFold(name, g.Slot) }
	switch to := api.OrZero(m.To).TokenID; {
	case m.Line.Recipient == Anyone:
		return errors.New("a line to MUNDO is good for any receiver, so it carries no task; name the recipient")
	case g.TokenID == "":
		return errors.New("the receiver has no identity; its owner can run `parley identity create`")
	case !isReceiver(m.Line.Recipient):
		return fmt.Errorf("the line is for %s, and the receiver is %s", m.Line.Recipient, g.TokenID)
	case to != "" && !isReceiver(to):
		return fmt.Errorf("the line is for %s, but the envelope is to %s", m.Line.Recipient, to)
	}
	return nil
}

func (m *Message) checkBinding(g Gate) error {
	if m.Binding == nil && !g.AllowUnbound {
		return errors.New("the envelope has no binding and did not come from its signer, so anyone could have changed its task")
	}
	return m.bindingErr
}
