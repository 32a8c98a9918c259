package a2a

import (
	"cmp"
	"encoding/json"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/parley-relay/parley/api"
	"github.com/parley-relay/parley/internal/format/wire"
)

// Sizes of a page of tasks.
const (
	usualPage = 50
	maxPage   = 100
)

// Params are the arguments of every operation. Each fills in its own.
type Params struct {
	Message    Message
	Routing    Routing
	References []string // the earlier tasks that the message follows up
	Blocking   *bool    // nil if a 0.3 client did not say

	TaskID        string
	HistoryLength int // AllHistory if there is no limit
	Query         TaskQuery

	Webhook   *Webhook
	WebhookID string
}

// AllHistory is the history length of a request that sets no limit.
const AllHistory = 1 << 30

// TaskQuery selects a page of tasks. A zero field selects all.
type TaskQuery struct {
	ContextID string
	State     State
	Since     time.Time
	PageSize  int
	PageToken string
	Artifacts bool
}

type inboundMessage struct {
	wireMessage
	References []string `json:"referenceTaskIds"`
}

// inboundParams holds the parameters of every operation in every dialect.
type inboundParams struct {
	Message       *inboundMessage `json:"message"`
	Metadata      json.RawMessage `json:"metadata"`
	Configuration struct {
		Blocking          *bool        `json:"blocking"`
		ReturnImmediately *bool        `json:"returnImmediately"`
		HistoryLength     *int         `json:"historyLength"`
		Webhook           *wireWebhook `json:"taskPushNotificationConfig"`
		EarlyWebhook      *wireWebhook `json:"pushNotificationConfig"`
	} `json:"configuration"`

	wireWebhook        // 1.0 sets one with its fields at the top; its id and taskId serve every operation
	ConfigID    string `json:"configId"`

	Config        *wireWebhook `json:"config"`
	EarlyWebhook  *wireWebhook `json:"pushNotificationConfig"`
	EarlyConfigID string       `json:"pushNotificationConfigId"`

	HistoryLength    *int      `json:"historyLength"`
	ContextID        string    `json:"contextId"`
	Status           string    `json:"status"`
	Since            time.Time `json:"statusTimestampAfter"`
	PageSize         *int      `json:"pageSize"`
	PageToken        string    `json:"pageToken"`
	IncludeArtifacts bool      `json:"includeArtifacts"`
}

func (in *Inbound) read(p inboundParams, header http.Header) error {
	in.Routing.From, in.Routing.Capability = header.Get(CallerHeader), header.Get(CapabilityHeader)
	usual := AllHistory
	if in.Op == OpList || in.Op == OpSend || in.Op == OpStream { // a sender has its own message
		usual = 0
	}
	in.HistoryLength = *cmp.Or(p.HistoryLength, p.Configuration.HistoryLength, &usual)
	if in.HistoryLength < 0 {
		return Errorf(CodeInvalidParams, "historyLength cannot be negative")
	}
	switch in.Op {
	case OpSend, OpStream:
		return in.readMessage(p)
	case OpList:
		return in.readQuery(p)
	case OpExtendedCard:
		return nil
	}
	return in.readTaskParams(p)
}

// readTaskParams serves the operations on a task that exists, and on its webhooks.
func (in *Inbound) readTaskParams(p inboundParams) error {
	if p.TaskID == "" { // before 1.0, id names the task even where a webhook is meant
		p.TaskID, p.ID = p.ID, ""
	}
	in.TaskID, in.WebhookID = p.TaskID, cmp.Or(p.ConfigID, p.EarlyConfigID, p.ID)
	if in.TaskID == "" {
		return Errorf(CodeInvalidParams, "the task's id is missing")
	}
	if in.Op == OpSetWebhook {
		in.Webhook = cmp.Or(p.EarlyWebhook, p.Config, &p.wireWebhook).decode(in.Dialect)
		in.Webhook.ID = cmp.Or(in.Webhook.ID, in.WebhookID)
	}
	return nil
}

func (in *Inbound) readMessage(p inboundParams) error {
	if err := checkMessage(p.Message, in.Dialect); err != nil {
		return err
	}
	in.Message, in.References = p.Message.decode(), p.Message.References
	in.TaskID, in.Blocking = in.Message.TaskID, p.Configuration.Blocking
	if hurry := p.Configuration.ReturnImmediately; hurry != nil || (in.Blocking == nil && in.Dialect == V10) {
		in.Blocking = new(!api.OrZero(hurry))
	}
	in.Webhook = cmp.Or(p.Configuration.Webhook, p.Configuration.EarlyWebhook).decode(in.Dialect)
	return in.readRouting(p.Metadata)
}

func isObject(metadata json.RawMessage) bool { return wire.IsNull(metadata) || metadata[0] == '{' }

func checkMessage(m *inboundMessage, d Dialect) error {
	switch {
	case m == nil:
		return Errorf(CodeInvalidParams, "message is missing")
	case len(m.Parts) == 0:
		return Errorf(CodeInvalidParams, "message.parts must hold at least one part")
	case d != Hybrid && m.MessageID == "":
		return Errorf(CodeInvalidParams, "message.messageId is missing; give each message a new one, and reuse it only to retry")
	case d != Hybrid && !slices.Contains([]string{"user", "agent"}, strings.TrimPrefix(strings.ToLower(m.Role), "role_")):
		return Errorf(CodeInvalidParams, `message.role must be "user" in 0.3, or "ROLE_USER" in 1.0`)
	}
	for i, p := range m.Parts {
		file := api.OrZero(p.File)
		hasFile := p.Raw != "" || p.URL != "" || file.Bytes != "" || file.URI != ""
		if (p.Text == nil && len(p.Data) == 0 && !hasFile) || !slices.Contains([]string{"", "text", "data", "file"}, p.Kind) {
			return Errorf(CodeInvalidParams, "message.parts[%d] must hold text, data or a file", i)
		}
		if !isObject(p.Metadata) {
			return Errorf(CodeInvalidParams, "message.parts[%d].metadata must be an object", i)
		}
	}
	return nil
}

func (in *Inbound) readQuery(p inboundParams) (err error) {
	in.Query = TaskQuery{
		ContextID: p.ContextID, Since: p.Since, PageSize: *cmp.Or(p.PageSize, new(usualPage)), PageToken: p.PageToken, Artifacts: p.IncludeArtifacts,
	}
	if in.Query.PageSize < 1 || in.Query.PageSize > maxPage {
		return Errorf(CodeInvalidParams, "pageSize must be from 1 to %d", maxPage)
	}
	if p.Status != "" && p.Status != "TASK_STATE_UNSPECIFIED" {
		in.Query.State, err = parseState(p.Status)
		if err != nil {
			return Errorf(CodeInvalidParams, "status %.40q is not the state of a task", p.Status)
		}
	}
	return nil
}
