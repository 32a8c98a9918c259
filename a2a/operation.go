package a2a

import "net/http"

// Operation is one thing to ask of an agent, under its names in each dialect.
type Operation struct {
	early, current string // JSON-RPC methods before and from 1.0
	verb, path     string // HTTP+JSON
}

// The operations.
var (
	OpSend          = &Operation{"message/send", "SendMessage", http.MethodPost, "/message:send"}
	OpStream        = &Operation{"message/stream", "SendStreamingMessage", http.MethodPost, "/message:stream"}
	OpGet           = &Operation{"tasks/get", "GetTask", http.MethodGet, "/tasks/{id}"}
	OpList          = &Operation{"tasks/list", "ListTasks", http.MethodGet, "/tasks"}
	OpCancel        = &Operation{"tasks/cancel", "CancelTask", http.MethodPost, "/tasks/{id}:cancel"}
	OpSubscribe     = &Operation{"tasks/resubscribe", "SubscribeToTask", http.MethodPost, "/tasks/{id}:subscribe"}
	OpSetWebhook    = &Operation{"tasks/pushNotificationConfig/set", "CreateTaskPushNotificationConfig", http.MethodPost, "/tasks/{id}/pushNotificationConfigs"}
	OpListWebhooks  = &Operation{"tasks/pushNotificationConfig/list", "ListTaskPushNotificationConfigs", http.MethodGet, "/tasks/{id}/pushNotificationConfigs"}
	OpGetWebhook    = &Operation{"tasks/pushNotificationConfig/get", "GetTaskPushNotificationConfig", http.MethodGet, "/tasks/{id}/pushNotificationConfigs/{webhook}"}
	OpDeleteWebhook = &Operation{"tasks/pushNotificationConfig/delete", "DeleteTaskPushNotificationConfig", http.MethodDelete, "/tasks/{id}/pushNotificationConfigs/{webhook}"}
	OpExtendedCard  = &Operation{"agent/getAuthenticatedExtendedCard", "GetExtendedAgentCard", http.MethodGet, "/extendedAgentCard"}
)

var operations = []*Operation{
	OpSend, OpStream, OpGet, OpList, OpCancel, OpSubscribe, OpSetWebhook, OpListWebhooks, OpGetWebhook, OpDeleteWebhook, OpExtendedCard,
}

func (op *Operation) method(d Dialect) string {
	if d == V10 || (d == Hybrid && op == OpSend) {
		return op.current
	}
	return op.early
}
