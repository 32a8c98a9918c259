package api

// SocketPath opens a WebSocket that carries many requests at once.
const SocketPath = "/v1/socket"

// Limits of a socket.
const (
	MaxSocketRequest = 64 << 10 // a larger one goes by HTTP
	MaxSocketMessage = 1 << 20  // from the client
	MaxUnanswered    = 4096     // unanswered at once
)

// SocketRequest is the line before a request's body. With Cancel, it gives up an earlier request.
type SocketRequest struct {
	ID     int64  `json:"id"`
	Cancel bool   `json:"cancel,omitzero"`
	Method string `json:"method,omitempty"`
	Path   string `json:"path,omitempty"` // with its query
	Headers
}

// Fits reports whether the request, with its body, is small enough for a socket.
func (r SocketRequest) Fits(body []byte) bool {
	return len(r.Method)+len(r.Path)+len(r.Authorization)+len(r.IdempotencyKey)+len(r.Traceparent)+len(r.Prefer)+len(body) <= MaxSocketRequest
}

// SocketAnswer is the line before an answer's body.
type SocketAnswer struct {
	ID     int64 `json:"id"`
	Status int   `json:"status"`
}

// Headers are the HTTP headers that a socket carries.
type Headers struct {
	Authorization  string `json:"authorization,omitempty"`
	IdempotencyKey string `json:"idempotency_key,omitempty"`
	Traceparent    string `json:"traceparent,omitempty"`
	Prefer         string `json:"prefer,omitempty"`
}

// HTTP returns those that are set, as an [net/http.Header] holds them.
func (h Headers) HTTP() map[string][]string {
	header := map[string][]string{}
	for _, field := range [...][2]string{
		{"Authorization", h.Authorization}, {IdempotencyKeyHeader, h.IdempotencyKey}, {"Traceparent", h.Traceparent}, {"Prefer", h.Prefer},
	} {
		if field[1] != "" {
			header[field[0]] = []string{field[1]}
		}
	}
	return header
}
