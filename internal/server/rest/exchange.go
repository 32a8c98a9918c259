package rest

import (
	"fmt"
	"net/http"
	"reflect"

	"github.com/parley-relay/parley/api"
	"github.com/parley-relay/parley/api/op"
	"github.com/parley-relay/parley/internal/format/wire"
	"github.com/parley-relay/parley/internal/server/door"
)

// authorize refuses a request that lacks the credential that its operation declares.
func (a *API) authorize(v *door.Visit, credential op.Credential) error {
	if credential == op.Anyone || (credential == op.Optional && v.Request().Header.Get("Authorization") == "") {
		return nil
	}
	switch err := v.Authenticate(); {
	case err != nil:
		return err
	case credential == op.Owner:
		return v.Actor.RequireOwner()
	case credential == op.Admin:
		return a.Registry.RequireAdmin(v.Ctx, v.Actor)
	}
	return nil
}

// read refuses any field or query parameter that the route does not have.
func (a *API) read(v *door.Visit, r *Route, in any) error {
	if err := a.authorize(v, r.Credential); err != nil {
		return err
	}
	if r.Method == http.MethodGet {
		if r.Credential <= op.Optional && r.In == reflect.TypeFor[op.None]() { // probes, caches and mail programs add parameters of their own
			return nil
		}
		return v.Query(in)
	}
	if err := v.CheckQuery(r.bodyQuery()); err != nil {
		return err
	}
	body, err := r.body(v)
	if err != nil || len(body) == 0 {
		return err
	}
	if file, isFile := in.(*op.File); isFile {
		*file = body
	} else if r.Payload {
		err = wire.UnmarshalRequest(wire.FileText(body), in)
	} else {
		err = wire.UnmarshalExactly(wire.FileText(body), in)
	}
	if err != nil {
		return errBadBody(err)
	}
	return nil
}

func errBadBody(cause error) error {
	return api.Errorf(api.InvalidRequest, "the request's body cannot be used: %.500v", cause)
}

// bodyQuery returns the parameters that go with a body, which the handler reads.
func (r *Route) bodyQuery() reflect.Type {
	if r.Waits {
		return reflect.TypeFor[api.Wait]()
	}
	return reflect.TypeFor[op.None]()
}

func (r *Route) body(v *door.Visit) ([]byte, error) {
	switch {
	case r.guard != nil:
		return v.GuardedBody(door.PayloadBody, func() error { return r.guard(v.Ctx, v.Actor, v.PathValue("id")) })
	case r.Payload:
		return v.Body(door.PayloadBody)
	case r.Credential <= op.Optional:
		return v.Body(door.SmallBody)
	}
	return v.Body(door.UsualBody)
}

func (a *API) write(v *door.Visit, r *Route, out any) error {
	if r.Status == http.StatusNoContent {
		return v.NoContent(r.Status)
	}
	if list, paged := out.(api.Paged); paged {
		items, next := list.Parts()
		a.LinkNext(v, *next)
		out = items
	}
	return door.WriteJSON(v.Context, r.Status, out)
}

// LinkNext names a list's next page, if it has one, in a Link header.
func (a *API) LinkNext(v *door.Visit, cursor string) {
	if cursor != "" {
		query := v.Request().URL.Query()
		query.Set("cursor", cursor)
		v.Response().Header().Set("Link", fmt.Sprintf(`<%s%s?%s>; rel="next"`, a.Registry.PublicURL, v.Request().URL.EscapedPath(), query.Encode()))
	}
}
