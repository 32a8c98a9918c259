// Package rest owns the REST API. Package op declares its operations, and this one binds each
// to the function of the domain that does it.
package rest

import (
	"context"
	"reflect"
	"strings"

	"github.com/labstack/echo/v4"

	"github.com/parley-relay/parley/api"
	"github.com/parley-relay/parley/api/op"
	"github.com/parley-relay/parley/internal/domain/txn"
	"github.com/parley-relay/parley/internal/format/wire"
	"github.com/parley-relay/parley/internal/server/door"
)

// Route is an operation that is being served.
type Route struct {
	op.Spec
	In, Out reflect.Type

	// Call runs the operation for another door, on the JSON of its In. It is nil if the
	// operation needs its HTTP request.
	Call func(v *door.Visit, id string, in []byte) (any, error)

	// guard refuses an actor who may not act on the id in the path, before a large body is read.
	guard func(ctx context.Context, actor txn.Actor, id string) error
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
	a.mountDiscovery()
	a.mountNotices()
	a.mountGrants()
	a.mountAccessRequests()
	a.mountShares()
	a.mountInvocations()
	a.mountApprovals()
	a.mountAdmin()
	a.mountConnections()

	var carried []string
	for _, route := range a.Routes {
		if route.OnSocket {
			carried = append(carried, route.Method+" "+route.Path)
		}
	}
	socket.RouteNotFound("/*", func(echo.Context) error {
		return api.Errorf(api.NotFound, "a socket carries only %s", strings.Join(carried, ", ")).WithHint("send this request by HTTP")
	})
	return a
}

// ServeAt binds an operation to a function that takes the id in its path, and its request.
func (a *API) ServeAt[In, Out any](o op.Op[In, Out], fn func(context.Context, txn.Actor, string, In) (Out, error)) *Route {
	_, param, _ := strings.Cut(o.Path, ":")
	param, _, _ = strings.Cut(param, "/")
	route := a.Handle(o, func(v *door.Visit, in In) (Out, error) { return fn(v.Ctx, v.Actor, v.PathValue(param), in) })
	route.Call = func(v *door.Visit, id string, data []byte) (any, error) {
		var in In
		if err := wire.Unmarshal(data, &in); err != nil {
			return nil, errBadBody(err)
		}
		return fn(v.Ctx, v.Actor, id, in)
	}
	return route
}

// Serve is ServeAt for an operation with no id.
func (a *API) Serve[In, Out any](o op.Op[In, Out], fn func(context.Context, txn.Actor, In) (Out, error)) {
	a.ServeAt(o, func(ctx context.Context, actor txn.Actor, _ string, in In) (Out, error) {
		return fn(ctx, actor, in)
	})
}

// ServeID is ServeAt for a function that takes only the id.
func (a *API) ServeID[In, Out any](o op.Op[In, Out], fn func(context.Context, txn.Actor, string) (Out, error)) {
	a.ServeAt(o, func(ctx context.Context, actor txn.Actor, id string, _ In) (Out, error) {
		return fn(ctx, actor, id)
	})
}

// Remove is ServeID for an operation with no answer.
func (a *API) Remove(o op.Op[op.None, op.None], fn func(context.Context, txn.Actor, string) error) {
	a.ServeID(o, func(ctx context.Context, actor txn.Actor, id string) (op.None, error) {
		return op.None{}, fn(ctx, actor, id)
	})
}

// Handle binds an operation to a function that needs the HTTP request. Its result is sent
// as JSON, unless it has answered by itself.
func (a *API) Handle[In, Out any](o op.Op[In, Out], fn func(*door.Visit, In) (Out, error)) *Route {
	route := &Route{Spec: o.Spec, In: reflect.TypeFor[In](), Out: reflect.TypeFor[Out]()}
	if list, paged := any(new(Out)).(api.Paged); paged {
		items, _ := list.Parts()
		route.Out = reflect.TypeOf(items).Elem()
	}
	a.add(route, func(c echo.Context) error {
		v := a.Visit(c)
		var in In
		if err := a.read(v, route, &in); err != nil {
			return err
		}
		out, err := fn(v, in)
		if err != nil || c.Response().Committed {
			return err
		}
		return a.write(v, route, &out)
	})
	return route
}

func (a *API) add(route *Route, handler echo.HandlerFunc) {
	a.Routes = append(a.Routes, route)
	a.echo.Add(route.Method, route.Path, handler)
	if route.OnSocket {
		a.socket.Add(route.Method, route.Path, handler)
	}
}
