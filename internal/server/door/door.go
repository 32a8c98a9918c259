// Package door owns what all of the relay's HTTP interfaces share: authentication, rate
// limits, bounded request bodies, time-outs, the request log and the error envelope.
// A door translates; it never decides.
package door

import (
	"context"
	"errors"
	"log/slog"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/labstack/echo/v4"
	"golang.org/x/time/rate"

	"github.com/parley-relay/parley/api"
	"github.com/parley-relay/parley/grants"
	"github.com/parley-relay/parley/internal/wire"
	"github.com/parley-relay/parley/registry"
	"github.com/parley-relay/parley/relay"
	"github.com/parley-relay/parley/store"
)

// House is what every door opens on to.
type House struct {
	Registry *registry.Registry
	Grants   *grants.Grants
	Relay    *relay.Relay
	Log      *slog.Logger

	requests *limiter // nil if there is no rate limit
	guesses  *guessLimiter
	room     *room
	patience time.Duration
	sockets  sync.WaitGroup
	refusals *rate.Limiter  // paces their lines in the log
	outages  rate.Sometimes // keeps an outage from flooding the log
}

// NewHouse returns a House that allows each credential so many requests a second, or any
// number if that is 0. It drops a client that stalls for longer than its patience.
func NewHouse(reg *registry.Registry, g *grants.Grants, r *relay.Relay, rateLimit int, patience time.Duration, log *slog.Logger) *House {
	h := &House{
		Registry: reg, Grants: g, Relay: r, Log: log,
		guesses: newGuessLimiter(), room: newRoom(), patience: patience, refusals: rate.NewLimiter(10, 100),
	}
	h.outages.Interval = 10 * time.Second
	if rateLimit > 0 {
		h.requests = newLimiter(float64(rateLimit), rateLimit)
	}
	return h
}

// Visit is one request. Call [Visit.Release] when its body is no longer needed.
type Visit struct {
	echo.Context
	Ctx   context.Context
	Actor registry.Actor

	house   *House
	release func() // gives back the room that its body took
}

// Visit begins an anonymous visit.
func (h *House) Visit(c echo.Context) *Visit {
	v := &Visit{Context: c, Ctx: c.Request().Context(), house: h}
	exchangeOf(c).visit = v
	return v
}

// Authenticate sets the actor from the bearer credential, and applies its rate limit.
func (v *Visit) Authenticate() (err error) {
	scheme, secret, _ := strings.Cut(v.Request().Header.Get("Authorization"), " ")
	if !strings.EqualFold(scheme, "Bearer") {
		return api.Errorf(api.Unauthorized, "the request has no bearer credential").WithHint("run `parley login`, or set PARLEY_API_KEY")
	}
	if v.Actor, err = v.house.Registry.AuthenticateAt(v.Ctx, strings.TrimSpace(secret), v.Request().URL.Path); err != nil {
		return err
	}
	return v.Pace(v.Actor.CredentialID)
}

// PathValue returns a path parameter. An agent's "account/slug" comes with its slash escaped.
func (v *Visit) PathValue(name string) string {
	value := v.Param(name)
	if unescaped, err := url.PathUnescape(value); err == nil && v.Request().URL.RawPath != "" {
		return unescaped
	}
	return value
}

// Query fills the fields of a struct that have a query tag.
func (v *Visit) Query(into any) error {
	if err := new(echo.DefaultBinder).BindQueryParams(v.Context, into); err != nil {
		return api.Errorf(api.InvalidRequest, "limit, wait and the like must be whole numbers: %.200v", errors.Unwrap(err))
	}
	return nil
}

// WriteJSON sends an answer.
func WriteJSON(c echo.Context, status int, value any) error {
	body, err := wire.Marshal(value)
	if err != nil {
		return err
	}
	if item := carriedOf(c); item != nil {
		item.answer = body
		return c.NoContent(status)
	}
	c.Response().Header().Set("Content-Length", strconv.Itoa(len(body)))
	return c.Blob(status, echo.MIMEApplicationJSON, body)
}

// Refusal returns what a caller may know of an error. Anything but a refusal is logged
// under the request's id, and only the id is shown.
func (h *House) Refusal(c echo.Context, err error) *api.Error {
	refusal := h.refusal(c, err)
	exchangeOf(c).code = refusal.Code
	return refusal
}

func (h *House) refusal(c echo.Context, err error) *api.Error {
	if refusal, ok := errors.AsType[*api.Error](err); ok {
		return refusal
	}
	switch {
	case errors.Is(err, echo.ErrNotFound):
		return api.Errorf(api.NotFound, "there is no such route")
	case errors.Is(err, echo.ErrMethodNotAllowed):
		return api.Errorf(api.MethodNotAllowed, "the route does not take %.10s", c.Request().Method)
	case errors.Is(err, store.ErrUnavailable), errors.Is(err, context.Canceled):
		if errors.Is(err, store.ErrUnavailable) {
			h.outages.Do(func() { h.Log.Error("the store is unavailable", "error", err) })
		}
		return api.Errorf(api.Unavailable, "the relay cannot reach or write its store, so nothing is acknowledged").
			WithHint("try again, with the same Idempotency-Key if this was a call").RetryIn(time.Second)
	}
	refusal := &api.Error{Code: api.Internal, Message: "the relay failed", Retryable: true, RequestID: exchangeOf(c).id()}
	h.logFailure(c, err)
	return refusal.WithHint("its log has the cause, under the request id %s", refusal.RequestID)
}

// SetRetryAfter says in the header when a refused request may be tried again, if the refusal does.
func SetRetryAfter(c echo.Context, refusal *api.Error) {
	if refusal != nil && refusal.RetryAfterSecs > 0 {
		c.Response().Header().Set("Retry-After", strconv.Itoa(refusal.RetryAfterSecs))
	}
}

// WriteError sends an error in the envelope. It is an [echo.HTTPErrorHandler].
func (h *House) WriteError(err error, c echo.Context) {
	if c.Response().Committed {
		return
	}
	refusal := h.Refusal(c, err)
	header := c.Response().Header()
	SetRetryAfter(c, refusal)
	status := refusal.Code.HTTPStatus()
	if status == http.StatusUnauthorized && header.Get("WWW-Authenticate") == "" {
		header.Set("WWW-Authenticate", "Bearer")
	}
	_ = WriteJSON(c, status, refusal.Envelope()) // the caller has gone
}
