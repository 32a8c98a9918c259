// Package rest owns the REST API: ChakraMCP's routes, and Parley's additions to them.
package rest

import (
	"context"
	"fmt"
	"net/http"
	"reflect"
	"strings"

	"github.com/labstack/echo/v4"

	"github.com/parley-relay/parley/api"
	"github.com/parley-relay/parley/internal/server/door"
	"github.com/parley-relay/parley/internal/wire"
	"github.com/parley-relay/parley/registry"
)

// Route describes one operation of the API.
type Route struct {
	Method, Path, Summary string
	In, Out               reflect.Type // In is the query of a GET, and otherwise the body
	Status                int
	Open                  bool // it needs no credential

	query     reflect.Type // the parameters that go with a body, which the handler reads
	bodyLimit int64
	guard     guard
	handler   echo.HandlerFunc
}

// API is the REST door.
type API struct {
	*door.House
	Routes []*Route

	echo   *echo.Echo
	socket *echo.Echo // has only the routes that a socket carries
}

// Mount adds the REST API to a server's router, and part of it to that of its sockets.
func Mount(e, socket *echo.Echo, house *door.House) *API {
	a := &API{House: house, echo: e, socket: socket}
	a.mountOperations()
	a.mountUsers()
	a.mountOrgs()
	a.mountAgents()
	a.mountGrants()
	a.mountInvocations()
	a.mountApprovals()
	a.mountDelegation()
	a.mountSharing()
	a.mountAdmin()
	a.mountConnections()
	return a
}

// nothing is the type of an absent request or answer.
type nothing struct{}

// file is the type of a body that the domain parses, since it need not be JSON.
type file []byte

// handle adds a route, given as "METHOD /path". The handler's result is sent as JSON,
// unless the handler has answered by itself.
func handle[In, Out any](a *API, pattern, summary string, fn func(*door.Visit, In) (Out, error)) *Route {
	route := &Route{Summary: summary, In: reflect.TypeFor[In](), Out: reflect.TypeFor[Out](), Status: http.StatusOK, bodyLimit: door.UsualBody}
	route.query = reflect.TypeFor[nothing]()
	route.Method, route.Path, _ = strings.Cut(pattern, " ")
	a.Routes = append(a.Routes, route)
	route.handler = func(c echo.Context) error {
		v := a.Visit(c)
		var in In
		if err := route.read(v, &in); err != nil {
			return err
		}
		out, err := fn(v, in)
		switch {
		case err != nil || c.Response().Committed:
			return err
		case route.Status == http.StatusNoContent:
			return c.NoContent(route.Status)
		}
		return door.WriteJSON(c, route.Status, out)
	}
	a.echo.Add(route.Method, route.Path, route.handler)
	return route
}

// onSocket lets sockets carry the routes too, and no others.
func (a *API) onSocket(routes ...*Route) {
	var names []string
	for _, route := range routes {
		a.socket.Add(route.Method, route.Path, route.handler)
		names = append(names, route.Method+" "+route.Path)
	}
	a.socket.RouteNotFound("/*", func(echo.Context) error {
		return api.Errorf(api.NotFound, "a socket carries only %s", strings.Join(names, ", ")).WithHint("send this request by HTTP")
	})
}

// list adds a route that answers with an array, and names its next page in a Link header.
func list[In, T any](a *API, pattern, summary string, fn func(*door.Visit, In) (api.List[T], error)) {
	handle(a, pattern, summary, func(v *door.Visit, in In) ([]T, error) {
		page, err := fn(v, in)
		a.linkNext(v, page.Next)
		return page.Items, err
	})
}

func (a *API) linkNext(v *door.Visit, cursor string) {
	if cursor != "" {
		query := v.Request().URL.Query()
		query.Set("cursor", cursor)
		v.Response().Header().Set("Link", fmt.Sprintf(`<%s%s?%s>; rel="next"`, a.Registry.PublicURL, v.Request().URL.EscapedPath(), query.Encode()))
	}
}

// remove adds a route that has no answer but its status.
func remove(a *API, pattern, summary string, fn func(*door.Visit) error) {
	handle(a, pattern, summary, func(v *door.Visit, _ nothing) (nothing, error) { return nothing{}, fn(v) }).Status = http.StatusNoContent
}

func (r *Route) open() { r.Open, r.bodyLimit = true, door.SmallBody }

func (r *Route) withPayload() *Route {
	r.bodyLimit = door.PayloadBody
	return r
}

// guard refuses an actor who may not act on the call with an id.
type guard func(ctx context.Context, actor registry.Actor, id string) error

// withPayloadFor is withPayload for a route that acts on the call in its path.
func (r *Route) withPayloadFor(who guard) *Route {
	r.guard = who
	return r.withPayload()
}

func (r *Route) body(v *door.Visit) ([]byte, error) {
	if r.guard == nil {
		return v.Body(r.bodyLimit)
	}
	return v.GuardedBody(r.bodyLimit, func() error { return r.guard(v.Ctx, v.Actor, v.PathValue("id")) })
}

// withWait lets a route that takes a body also take ?wait.
func (r *Route) withWait() *Route {
	r.query = reflect.TypeFor[api.Wait]()
	return r
}

// read refuses any field or query parameter that the route does not have.
func (r *Route) read(v *door.Visit, in any) error {
	if !r.Open {
		if err := v.Authenticate(); err != nil {
			return err
		}
	}
	if r.Method == http.MethodGet {
		if r.Open && r.In == reflect.TypeFor[nothing]() { // probes, caches and mail programs add parameters of their own
			return nil
		}
		return v.Query(in)
	}
	if err := v.CheckQuery(r.query); err != nil {
		return err
	}
	body, err := r.body(v)
	if err != nil || len(body) == 0 {
		return err
	}
	if raw, isFile := in.(*file); isFile {
		*raw = body
	} else if r.bodyLimit == door.PayloadBody {
		err = wire.UnmarshalRequest(wire.FileText(body), in)
	} else {
		err = wire.UnmarshalExactly(wire.FileText(body), in)
	}
	if err != nil {
		return api.Errorf(api.InvalidRequest, "the request's body cannot be used: %.500v", err)
	}
	return nil
}
