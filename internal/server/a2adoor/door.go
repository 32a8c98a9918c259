// Package a2adoor owns the A2A door: it makes every agent of the relay, pull or push, a
// standard A2A server with a card. Package a2a words the requests and the answers.
package a2adoor

import (
	"errors"
	"net/http"
	"strconv"
	"strings"

	"github.com/labstack/echo/v4"

	"github.com/parley-relay/parley/a2a"
	"github.com/parley-relay/parley/internal/server/door"
	"github.com/parley-relay/parley/registry"
)

// Door is the A2A door.
type Door struct{ *door.House }

// Mount adds the cards and the endpoints of all agents to a server.
func Mount(e *echo.Echo, house *door.House) {
	d := Door{house}
	house.Relay.OnNews(postNews)
	house.Relay.OnForget(cancelPosts)
	for _, base := range []string{"/agents/:account/:slug", "/agents/:account/:slug/capabilities/:capability"} {
		for _, path := range []string{a2a.CardPath, "/.well-known/agent.json"} {
			e.Match([]string{http.MethodGet, http.MethodHead}, base+path, d.serveCard)
		}
		e.POST(base+a2a.JSONRPCPath, d.serveJSONRPC)
		e.POST(base+a2a.JSONRPCPath+"/", d.serveJSONRPC)
		e.Any(base+a2a.HTTPJSONPath+"/*", d.serveHTTPJSON)
	}
	// Clients differ in what they append to a card's URL, so anything will do.
	e.Match([]string{http.MethodGet, http.MethodHead}, registry.GrantCardsPath+"*", d.serveGrantCard)
}

func addressOf(v *door.Visit) address {
	return address{agent: v.PathValue("account") + "/" + v.PathValue("slug"), capability: v.PathValue("capability")}
}

// exchange is one request to an endpoint.
type exchange struct {
	Door
	*door.Visit
	in     *a2a.Inbound
	at     address
	stream *door.Stream
}

func (d Door) serveJSONRPC(c echo.Context) error { return d.serve(c, a2a.ReadJSONRPC) }

func (d Door) serveHTTPJSON(c echo.Context) error {
	return d.serve(c, func(r *http.Request, body []byte) (*a2a.Inbound, error) {
		escaped := r.URL.EscapedPath()
		return a2a.ReadHTTPJSON(r, escaped[strings.LastIndex(escaped, a2a.HTTPJSONPath+"/")+len(a2a.HTTPJSONPath):], body)
	})
}

func (d Door) serve(c echo.Context, read func(*http.Request, []byte) (*a2a.Inbound, error)) error {
	v := d.Visit(c)
	refusal, at := v.Authenticate(), addressOf(v)
	limit := int64(door.PayloadBody)
	if refusal != nil { // enough to word the refusal in the request's own dialect
		limit = door.SmallBody
	}
	body, unread := v.GuardedBody(limit, func() error { return d.Grants.MayCall(v.Ctx, v.Actor, at.agent, at.capability) })
	in, malformed := read(c.Request(), body)
	x := &exchange{Door: d, Visit: v, in: in, at: at, stream: v.Events()}
	for _, err := range []error{refusal, unread, checkContentType(c.Request(), body), malformed} {
		if err != nil {
			return x.refuse(err)
		}
	}
	result, err := x.perform()
	switch {
	case err != nil:
		return x.refuse(err)
	case x.stream.Begun():
		return nil
	}
	return x.write(http.StatusOK, in.Answer(result))
}

// checkContentType lets curl's default pass.
func checkContentType(r *http.Request, body []byte) error {
	kind := strings.ToLower(r.Header.Get("Content-Type"))
	if len(body) == 0 || kind == "" || strings.Contains(kind, "json") || kind == echo.MIMEApplicationForm {
		return nil
	}
	return a2a.Errorf(a2a.CodeContentType, "the request's Content-Type must be application/json, not %.80q", kind)
}

func (x *exchange) write(status int, body []byte) error {
	header := x.Response().Header()
	header.Set("Content-Length", strconv.Itoa(len(body)))
	header.Set("X-Content-Type-Options", "nosniff")
	return x.Blob(status, echo.MIMEApplicationJSON, body)
}

// refuse answers with an error, which in a stream is the last event.
func (x *exchange) refuse(err error) error {
	if x.stream.Begun() && x.Ctx.Err() != nil {
		return err // the caller has gone, and its task goes on
	}
	e, known := errors.AsType[*a2a.Error](err)
	if !known {
		e = a2a.ErrorOf(x.Refusal(x.Context, err))
	}
	status, body := x.in.Refuse(e)
	if x.stream.Begun() {
		x.stream.Add(0, "", body)
		return x.stream.Flush()
	}
	door.SetRetryAfter(x, e.Refusal)
	if status == http.StatusUnauthorized {
		x.Response().Header().Set("WWW-Authenticate", "Bearer")
	}
	return x.write(status, body)
}
