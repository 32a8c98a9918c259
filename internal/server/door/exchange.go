package door

import (
	"encoding/binary"
	"encoding/hex"
	"fmt"
	"log/slog"
	"math/rand/v2"
	"net/http"
	"regexp"
	"runtime/debug"
	"strings"
	"sync"
	"time"

	"github.com/labstack/echo/v4"

	"github.com/parley-relay/parley/api"
	"github.com/parley-relay/parley/internal/domain/room"
)

// exchange is one request: what the log will say of it, and what it holds until its answer has gone out.
type exchange struct {
	impatientWriter
	number uint64
	began  time.Time
	visit  *Visit // nil if no door began one
	code   api.Code

	ticket    *room.Ticket
	madeAgain bool // the answer, having been dropped for want of room
	handover  handover
}

// newExchange takes the place of the request's writer.
func (h *House) newExchange(c echo.Context) *exchange {
	resp := c.Response()
	x := &exchange{ResponseWriter: resp.Writer, patience: h.patience, link: h.Room.NewLink(), number: rand.Uint64(), began: time.Now()}
	x.handover.request = c.Request().Context()
	resp.Writer = x
	link := x.link
	if item := carriedOf(c); item != nil {
		item.exchange, link = x, item.link
	}
	x.ticket = h.Room.NewTicket(link, sync.OnceValue(func() room.Party { return h.partyOf(x.visit) }))
	return x
}

// end gives back what the request holds.
func (x *exchange) end(delivered bool) {
	x.ticket.Close()
	x.handover.end(delivered)
}

func (x *exchange) id() string {
	return hex.EncodeToString(binary.BigEndian.AppendUint64(nil, x.number))
}

func exchangeOf(c echo.Context) *exchange {
	if x, ok := c.Response().Writer.(*exchange); ok {
		return x
	}
	return new(exchange)
}

// Attend is the middleware of every route. It gives the request an id and its answer safe
// headers, bounds the wait for a slow client, turns a panic into an error, and logs the outcome.
func (h *House) Attend(next echo.HandlerFunc) echo.HandlerFunc {
	return func(c echo.Context) error {
		req, resp := c.Request(), c.Response()
		x := h.newExchange(c)
		onSocket, delivered := carriedOf(c) != nil, false
		if !onSocket { // a socket sends no headers, and ends the exchange when it has written the answer
			h.setHeaders(resp.Header(), req, x.id())
			defer func() { x.end(delivered) }()
		}
		if req.ContentLength != 0 { // net/http reads what a handler leaves, and would wait for it for ever
			x.readBy(x.began.Add(h.patience))
		}
		if err := h.survive(next, c); err != nil {
			c.Error(err)
		}
		x.ticket.Pause()
		if x.visit != nil && x.visit.Actor.UserID != "" {
			h.Room.Served(x.visit.Actor.UserID)
		}
		if !onSocket {
			delivered = x.finishAnswer(resp.Status)
		}
		h.logOutcome(c, x)
		return nil
	}
}

// setHeaders sets defaults, which a handler may replace.
func (h *House) setHeaders(header http.Header, req *http.Request, id string) {
	header.Set(echo.HeaderXRequestID, id)
	header.Set("Cache-Control", "no-store")
	header.Set("X-Content-Type-Options", "nosniff")
	if req.Header.Get("Authorization") != "" {
		return // the rest are for pages, and no browser loads a page with this header
	}
	header.Set("Content-Security-Policy", "default-src 'none'; frame-ancestors 'none'")
	header.Set("Referrer-Policy", "no-referrer")
	if strings.HasPrefix(h.Registry.PublicURL, "https:") {
		header.Set("Strict-Transport-Security", "max-age=31536000")
	}
}

func (h *House) survive(next echo.HandlerFunc, c echo.Context) (err error) {
	defer func() {
		switch cause := recover(); cause {
		case nil:
		case http.ErrAbortHandler:
			panic(cause)
		default:
			err = fmt.Errorf("panic: %.200v\n%s", cause, debug.Stack())
			if c.Response().Committed {
				h.logFailure(c, err)
				panic(http.ErrAbortHandler) // breaks the connection, so that no client takes the part for the whole
			}
		}
	}()
	if item := carriedOf(c); item != nil && item.refusal != nil {
		return item.refusal
	}
	return WithRoom(c, func() error { return next(c) })
}

func (h *House) logFailure(c echo.Context, err error) {
	h.Log.LogAttrs(c.Request().Context(), slog.LevelError, "request failed", append(describe(c), slog.Any("error", err))...)
}

// logOutcome logs every request at the debug level. Above it, it logs refusals, but never so
// many that a stranger could fill the disk.
func (h *House) logOutcome(c echo.Context, x *exchange) {
	ctx, status := c.Request().Context(), c.Response().Status
	level, message := slog.LevelDebug, "request answered"
	if ctx.Err() != nil && status == http.StatusServiceUnavailable { // as a worker does whenever it stops
		message = "client hung up"
	} else if x.code != "" || status >= http.StatusBadRequest {
		message = "request refused"
		if h.refusals.Allow() {
			level = slog.LevelInfo
		}
	}
	if !h.Log.Enabled(ctx, level) {
		return
	}
	attrs := append(describe(c), slog.Int("status", status), slog.Float64("duration_ms", float64(time.Since(x.began).Microseconds())/1000))
	if x.code != "" {
		attrs = append(attrs, slog.String("code", string(x.code)))
	}
	h.Log.LogAttrs(ctx, level, message, attrs...)
}

var traceID = regexp.MustCompile(`^[0-9a-f]{2}-([0-9a-f]{32})-[0-9a-f]{16}-[0-9a-f]{2}`)

// describe names a request by its route's pattern, since paths and queries can hold tokens.
func describe(c echo.Context) []slog.Attr {
	x, req := exchangeOf(c), c.Request()
	attrs := []slog.Attr{
		slog.String("request_id", x.id()), slog.String("route", fmt.Sprintf("%.10s %s", req.Method, c.Path())), slog.String("client", c.RealIP()),
	}
	add := func(key, value string) {
		if value != "" {
			attrs = append(attrs, slog.String(key, value))
		}
	}
	if x.visit != nil {
		add("user_id", x.visit.Actor.UserID)
		add("agent_id", x.visit.Actor.AgentID)
	}
	if match := traceID.FindStringSubmatch(req.Header.Get("Traceparent")); match != nil {
		add("trace_id", match[1])
	}
	return attrs
}
