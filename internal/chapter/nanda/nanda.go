// Package nanda owns the chapter's door: the routes of the NANDA Chapter Protocol, and
// the console's page for leaders.
package nanda

import (
	"cmp"
	"errors"
	"net/http"
	"strings"
	"time"

	"github.com/labstack/echo/v4"

	"github.com/parley-relay/parley/api"
	"github.com/parley-relay/parley/internal/chapter"
	"github.com/parley-relay/parley/internal/chapter/protocol"
	"github.com/parley-relay/parley/internal/format/wire"
	"github.com/parley-relay/parley/internal/server/door"
)

// access says who may use a route.
type access int

const (
	member   access = 1 << iota
	peer            // a pinned chapter
	operator        // with X-Admin-Token
	anyone
	privileged // no v0.2 signature
	costly     // a read that is paced as writes are

	leader = member | operator | privileged
)

type nanda struct {
	*door.House
	chapter *chapter.Chapter
	echo    *echo.Echo

	paced                   bool
	addresses, joins        door.Throttle // by network
	requests, costlyByActor door.Throttle // by signer
}

// Mount adds a chapter's routes and its page to a server. Unless paced, requests may come at any rate.
func Mount(e *echo.Echo, house *door.House, c *chapter.Chapter, paced bool) error {
	n := &nanda{
		House: house, chapter: c, echo: e, paced: paced,
		addresses: door.NewThrottle(3000, 10*time.Millisecond), joins: door.NewThrottle(100, 10*time.Second),
		requests: door.NewThrottle(300, 100*time.Millisecond), costlyByActor: door.NewThrottle(60, time.Second),
	}
	n.mountPublic()
	n.mountMembers()
	n.mountIntents()
	n.mountEvents()
	return n.mountPage()
}

// visit is one request, once it is known who sent it.
type visit struct {
	*door.Visit
	request chapter.Request
	caller  chapter.Caller
	exact   bool // the route gives or takes standing, so its body has no unknown field
}

// handle adds a route, given as "METHOD /path". A handler that answers by itself returns nil.
func (n *nanda) handle(pattern string, who access, handler func(*visit) (any, error)) {
	method, path, _ := strings.Cut(pattern, " ")
	n.echo.Add(method, path, func(c echo.Context) error {
		v := &visit{Visit: n.Visit(c), exact: who == leader || who == operator}
		var answer any
		err := n.admit(v, who)
		if err == nil {
			answer, err = handler(v)
		}
		switch {
		case c.Response().Committed:
			return nil
		case err != nil:
			return n.refuse(c, err)
		}
		return door.WriteJSON(c, http.StatusOK, answer)
	})
}

func (n *nanda) admit(v *visit, who access) (err error) {
	if err := n.pace(v, n.addresses, v.Network(), "requests from your address"); err != nil {
		return err
	}
	req := v.Request()
	v.request = chapter.Request{Method: req.Method, URL: req.URL, Header: req.Header, Privileged: who&privileged != 0, Pace: func(signer string) error {
		if req.Method != http.MethodGet || who&costly != 0 {
			return n.pace(v, n.costlyByActor, signer, "posts and large reads")
		}
		return n.pace(v, n.requests, signer, "requests")
	}}
	v.request.Body, err = v.Body(door.SmallBody)
	if err != nil {
		return err
	}
	token := req.Header.Get("X-Admin-Token")
	switch _, fromPeer := protocol.PeerSignature(req.Header); {
	case who&operator != 0 && (token != "" || who&member == 0):
		v.caller, err = n.operator(v, token)
	case who&peer != 0 && (fromPeer || who&member == 0):
		v.caller, err = n.chapter.AuthenticatePeer(v.Ctx, v.request)
	case who&member != 0 && (who&anyone == 0 || protocol.MemberSignature(req.Header).Value != ""):
		v.caller, err = n.chapter.Authenticate(v.Ctx, v.request)
	}
	return err
}

func (n *nanda) operator(v *visit, token string) (chapter.Caller, error) {
	if token == "" {
		return chapter.Caller{}, api.Errorf(api.Unauthorized, "the request has no X-Admin-Token").WithHint("send an API key of one of the relay's admins")
	}
	actor, err := n.Registry.AuthenticateAt(v.Ctx, token, v.Request().URL.Path)
	if err != nil {
		return chapter.Caller{}, err
	}
	return chapter.User(actor), cmp.Or(actor.RequireOwner(), n.Registry.RequireAdmin(v.Ctx, actor))
}

func (n *nanda) pace(v *visit, throttle door.Throttle, key, what string) error {
	if n.paced && !throttle.Allows(v.Visit, key) {
		return api.Errorf(api.RateLimited, "rate_limited").WithHint("too many %s; wait, then try again", what).RetryIn(10 * time.Second)
	}
	return nil
}

// refuse answers in the protocol's shape, which is not the relay's envelope.
func (n *nanda) refuse(c echo.Context, err error) error {
	refusal := n.Refusal(c, err)
	body := protocol.Refusal{Error: refusal.Message, Detail: cmp.Or(refusal.Hint, refusal.Message)}
	if mismatch, ok := errors.AsType[chapter.OriginMismatch](err); ok {
		body.ExistingOrigin = mismatch.Existing
	}
	door.SetRetryAfter(c, refusal)
	return door.WriteJSON(c, refusal.Code.HTTPStatus(), body)
}

// decode reads the body. An empty one is the zero value.
func decode[T any](v *visit) (body T, _ error) {
	if len(v.request.Body) == 0 {
		return body, nil
	}
	unmarshal := wire.Unmarshal // the protocol has members' and peers' other fields ignored
	if v.exact {
		unmarshal = wire.UnmarshalExactly
	}
	if err := unmarshal(v.request.Body, &body); err != nil {
		return body, api.Errorf(api.InvalidRequest, "the body cannot be read: %v", err)
	}
	return body, nil
}
