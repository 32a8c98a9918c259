// Package door owns what all of the relay's HTTP interfaces share: authentication, rate
// limits, bounded request bodies, time-outs, the request log and the error envelope.
// A door translates; it never decides.
package door

import (
	"context"
	"log/slog"
	"net/url"
	"strconv"
	"strings"
	"time"

	"github.com/labstack/echo/v4"
	"golang.org/x/time/rate"

	"github.com/parley-relay/parley/api"
	"github.com/parley-relay/parley/grants"
	"github.com/parley-relay/parley/internal/delegation"
	"github.com/parley-relay/parley/internal/domain/outbox"
	"github.com/parley-relay/parley/internal/domain/room"
	"github.com/parley-relay/parley/internal/domain/search"
	"github.com/parley-relay/parley/internal/domain/txn"
	"github.com/parley-relay/parley/internal/format/wire"
	"github.com/parley-relay/parley/registry"
	"github.com/parley-relay/parley/relay"
	"github.com/parley-relay/parley/relay/push"
)

// House is what every door opens on to.
type House struct {
	Registry   *registry.Registry
	Grants     *grants.Grants
	Relay      *relay.Relay
	Outbox     *outbox.Outbox
	Directory  *search.Directory
	Delegation *delegation.Delegation
	Pusher     *push.Pusher
	Room       *room.Room
	Log        *slog.Logger

	requests *limiter // nil if there is no rate limit
	guesses  *guessLimiter
	patience time.Duration
	sockets  sockets
	refusals *rate.Limiter  // paces their lines in the log
	outages  rate.Sometimes // keeps an outage from flooding the log
}

// NewHouse returns a House that allows each credential so many requests a second, or any
// number if that is 0. It drops a client that stalls for longer than its patience.
func NewHouse(reg *registry.Registry, g *grants.Grants, r *relay.Relay, rateLimit int, patience time.Duration, log *slog.Logger) *House {
	h := &House{
		Registry: reg, Grants: g, Relay: r, Room: room.New(reg.Clock), Log: log,
		guesses: newGuessLimiter(), patience: patience, refusals: rate.NewLimiter(10, 100),
	}
	h.sockets.life, h.sockets.cutOff = context.WithCancel(context.Background())
	h.outages.Interval = 10 * time.Second
	if rateLimit > 0 {
		h.requests = newLimiter(float64(rateLimit), rateLimit)
	}
	return h
}

// Visit is one request. Its context carries its ticket to the room, which is given back when its answer has gone out.
type Visit struct {
	echo.Context
	Ctx   context.Context
	Actor txn.Actor

	house *House
}

// Visit begins an anonymous visit.
func (h *House) Visit(c echo.Context) *Visit {
	x := exchangeOf(c)
	x.visit = &Visit{Context: c, Ctx: room.With(c.Request().Context(), x.ticket), house: h}
	return x.visit
}

// Authenticate sets the actor from the bearer credential, and applies its rate limit.
func (v *Visit) Authenticate() (err error) {
	scheme, secret, _ := strings.Cut(v.Request().Header.Get("Authorization"), " ")
	if !strings.EqualFold(scheme, "Bearer") {
		return api.Errorf(api.Unauthorized, "the request has no bearer credential").WithStep(api.SignIn)
	}
	v.Actor, err = v.house.Registry.AuthenticateAt(v.Ctx, strings.TrimSpace(secret), v.Request().URL.Path)
	if err != nil {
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

// WriteJSON sends an answer.
func WriteJSON(c echo.Context, status int, value any) error {
	body, err := wire.Marshal(value)
	if err != nil {
		return err
	}
	if err := countAnswer(c, len(body)); err != nil {
		return err
	}
	if item := carriedOf(c); item != nil {
		item.answer = body
		return c.NoContent(status)
	}
	c.Response().Header().Set("Content-Length", strconv.Itoa(len(body)))
	return c.Blob(status, echo.MIMEApplicationJSON, body)
}
