package a2a

import (
	"cmp"
	"net/http"

	"github.com/parley-relay/parley/api"
	"github.com/parley-relay/parley/internal/format/wire"
)

// Webhook is where a caller wants news of a task. A2A calls it a push notification config.
type Webhook struct {
	ID          string  `json:"id"`
	URL         string  `json:"url"`
	Token       string  `json:"token,omitempty"`
	Scheme      string  `json:"scheme,omitempty"` // of the Authorization header
	Credentials string  `json:"credentials,omitempty"`
	Dialect     Dialect `json:"dialect"` // that the news is worded in
}

type wireWebhook struct {
	ID             string              `json:"id,omitempty"`
	TaskID         string              `json:"taskId,omitempty"`
	URL            string              `json:"url"`
	Token          string              `json:"token,omitempty"`
	Authentication *wireAuthentication `json:"authentication,omitzero"`
}

type wireAuthentication struct {
	Scheme      string   `json:"scheme,omitempty"`
	Schemes     []string `json:"schemes,omitempty"` // before 1.0
	Credentials string   `json:"credentials,omitempty"`
}

func (w *wireWebhook) decode(d Dialect) *Webhook {
	if w == nil {
		return nil
	}
	auth := api.OrZero(w.Authentication)
	return &Webhook{ID: w.ID, URL: w.URL, Token: w.Token, Scheme: cmp.Or(append(auth.Schemes, auth.Scheme)...), Credentials: auth.Credentials, Dialect: d}
}

// Notification returns the body and headers with which the webhook is told of an update.
// Before 1.0 that must be a whole task.
func (w Webhook) Notification(u Update) ([]byte, http.Header) {
	header := http.Header{"Content-Type": {"application/json"}}
	if w.Token != "" {
		header.Set("X-A2A-Notification-Token", w.Token)
	}
	if w.Credentials != "" {
		header.Set("Authorization", cmp.Or(w.Scheme, "Bearer")+" "+w.Credentials)
	}
	return wire.MustMarshal(u.encode(w.Dialect)), header
}

// OneWebhook returns the result of setting or getting a webhook. Its credentials are not shown.
func (in *Inbound) OneWebhook(w Webhook) any {
	encoded := wireWebhook{ID: w.ID, URL: w.URL, Token: w.Token}
	if in.Dialect == V10 {
		encoded.TaskID = in.TaskID
		if w.Scheme != "" {
			encoded.Authentication = &wireAuthentication{Scheme: w.Scheme}
		}
		return encoded
	}
	if w.Scheme != "" {
		encoded.Authentication = &wireAuthentication{Schemes: []string{w.Scheme}}
	}
	return map[string]any{"taskId": in.TaskID, "pushNotificationConfig": encoded}
}

// Webhooks returns the result of listing a task's webhooks.
func (in *Inbound) Webhooks(webhooks []Webhook) any {
	encoded := make([]any, len(webhooks))
	for i, w := range webhooks {
		encoded[i] = in.OneWebhook(w)
	}
	return wrapped(in.Dialect, "configs", encoded)
}
