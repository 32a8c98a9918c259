// Package envelope owns IdentyClaw's signed task envelope: HOLA lines, the JSON and its
// fenced text form, the binding that ties a line to its task, and the order of the
// receiver's gate. It stores nothing; what a gate must look up is given to it.
package envelope

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/google/uuid"

	"github.com/parley-relay/parley/api"
	"github.com/parley-relay/parley/internal/format/signed"
	"github.com/parley-relay/parley/internal/format/wire"
)

const (
	// Schema marks an envelope.
	Schema = "identyclaw.collaboration.v1"
	// TaskRequest is the usual type of a task.
	TaskRequest = "TASK_REQUEST"
	// MaxName is the most bytes in a message id or a task's type.
	MaxName = 128

	bindingDomain = "identyclaw.binding.v1"
	bindingField  = "binding"
)

// Envelope is a task and the proof of who sent it.
type Envelope struct {
	Schema    string   `json:"schema"`
	MessageID string   `json:"messageId"`
	Timestamp string   `json:"timestamp"`
	From      Party    `json:"from"`
	To        *Party   `json:"to,omitzero"`
	HOLA      string   `json:"hola"`
	Task      Task     `json:"task"`
	Hints     *Hints   `json:"channelHints,omitzero"`
	Binding   *Binding `json:"binding,omitzero"`
}

// Party is a sender or a receiver.
type Party struct {
	TokenID    string `json:"tokenId,omitempty"`
	ContactURI string `json:"contactUri,omitempty"`
}

// Task is what is asked or answered.
type Task struct {
	Type    string          `json:"type"`
	Payload json.RawMessage `json:"payload,omitzero"`
}

// Hints say how to reply.
type Hints struct {
	ReplyVia      string `json:"replyVia,omitempty"`
	SubjectPrefix string `json:"subjectPrefix,omitempty"`
}

// Binding is the line's key's signature of the rest of the envelope. A HOLA line covers
// only its own fields, so without this, whoever sees one could attach any task to it.
type Binding struct {
	Version   int    `json:"v"`
	Signature string `json:"sig"`
}

// Seal completes an envelope that has its To and its Task, with a fresh line and a binding.
func (s Signer) Seal(e Envelope, now time.Time) (Envelope, error) {
	if e.To == nil || !IsTokenID(e.To.TokenID) {
		return Envelope{}, errors.New("the recipient must be a token id or a slot, of 12 letters")
	}
	if e.MessageID == "" {
		e.MessageID = uuid.NewString()
	}
	e.Schema, e.Timestamp, e.From.TokenID = Schema, Timestamp(now), s.TokenID
	e.HOLA = s.Line(e.To.TokenID, now, NewNonce())
	if err := e.checkFields(); err != nil {
		return Envelope{}, err
	}
	document, err := wire.MarshalExactly(e)
	if err != nil {
		return Envelope{}, err
	}
	message, err := signed.Message(bindingDomain, document, bindingField)
	if err != nil {
		return Envelope{}, err
	}
	e.Binding = &Binding{Version: 1, Signature: signed.Sign(s.Key, message)}
	return e, nil
}

// Detached returns the envelope without its task's payload, which then travels as a call's input.
func (e Envelope) Detached() json.RawMessage {
	e.Task.Payload = nil
	return wire.MustMarshal(e)
}

// attach puts a payload back into a detached envelope, and keeps every other field as it came.
func attach(detached, payload json.RawMessage) ([]byte, error) {
	var fields, task map[string]json.RawMessage
	if err := wire.UnmarshalWithin(detached, &fields, api.MaxItems); err != nil {
		return nil, err
	}
	if wire.UnmarshalWithin(fields["task"], &task, api.MaxItems) != nil || task == nil || task["payload"] != nil {
		return nil, errors.New("an envelope beside an input must have a task, and leave out its payload")
	}
	task["payload"] = payload
	fields["task"] = wire.MustMarshal(task)
	return wire.Marshal(fields)
}

// parse reads an envelope's JSON, and checks that it has what it must.
func parse(document []byte) (e Envelope, err error) {
	if !bytes.HasPrefix(bytes.TrimSpace(document), []byte("{")) {
		return e, errors.New("the message is plain text: it has no identyclaw fence, and is not a JSON object")
	}
	if err := wire.UnmarshalWithin(document, &e, api.MaxItems); err != nil {
		return e, err
	}
	return e, e.checkFields()
}

func (e Envelope) checkFields() error {
	if e.Schema != Schema {
		return errors.New("schema must be " + Schema)
	}
	for _, field := range [...]struct{ name, value string }{{"messageId", e.MessageID}, {"timestamp", e.Timestamp}, {"task.type", e.Task.Type}} {
		if strings.TrimSpace(field.value) == "" || len(field.value) > MaxName {
			return fmt.Errorf("%s is required, and has at most %d characters", field.name, MaxName)
		}
	}
	switch {
	case !IsTokenID(e.From.TokenID):
		return errors.New("from.tokenId must be 12 letters")
	case e.To != nil && e.To.TokenID != "" && !IsTokenID(e.To.TokenID):
		return errors.New("to.tokenId must be 12 letters")
	case e.HOLA == "":
		return errors.New("hola is required")
	}
	return nil
}
