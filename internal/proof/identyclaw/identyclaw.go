// Package identyclaw owns the door that answers IdentyClaw's HTTP API for the identities
// that this relay holds, so that its clients work when they are given this base URL.
package identyclaw

import (
	"cmp"
	"encoding/hex"
	"net/http"
	"strings"
	"time"

	"github.com/labstack/echo/v4"

	"github.com/parley-relay/parley/api"
	"github.com/parley-relay/parley/internal/format/signed"
	"github.com/parley-relay/parley/internal/format/wire"
	"github.com/parley-relay/parley/internal/proof/envelope"
	"github.com/parley-relay/parley/internal/proof/identity"
	"github.com/parley-relay/parley/internal/server/door"
	"github.com/parley-relay/parley/store"
)

// object is an answer. Each gets a request id on its way out.
type object = map[string]any

type handler func(*door.Visit) (object, error)

type identyclaw struct {
	*door.House
	ids *identity.Identities
}

// Mount adds the API to a server.
func Mount(e *echo.Echo, house *door.House, ids *identity.Identities) {
	d := identyclaw{house, ids}
	for pattern, fn := range map[string]handler{
		"GET /api/login/timestamp":         d.loginTimestamp,
		"POST /api/login":                  d.logIn,
		"GET /api/agents":                  d.agents,
		"GET /api/me/identity":             d.signedIn(me),
		"GET /api/identity/token/:id/full": d.signedIn(peer),
		"GET /api/holanonce16ts":           d.signedIn(d.nonce),
		"POST /api/identity/verify":        d.signedIn(verifyLine),
		"POST /api/isauthorizedsigner":     d.signedIn(verifySigner),
	} {
		method, path, _ := strings.Cut(pattern, " ")
		e.Add(method, identity.Path+path, d.serve(fn))
	}
	e.RouteNotFound(identity.Path+"/*", d.serve(func(*door.Visit) (object, error) { return nil, echo.ErrNotFound }))
}

func (d identyclaw) serve(fn handler) echo.HandlerFunc {
	return func(c echo.Context) error {
		answer, err := fn(d.Visit(c))
		status, requestID := http.StatusOK, store.NewID()
		if err != nil {
			refusal := d.Refusal(c, err)
			door.SetRetryAfter(c, refusal)
			status, requestID = refusal.Code.HTTPStatus(), cmp.Or(refusal.RequestID, requestID)
			answer = object{"error": object{"code": strings.ToUpper(string(refusal.Code)), "message": refusal.Error()}, "timestamp": d.now()}
		}
		answer["requestId"] = requestID
		return door.WriteJSON(c, status, answer)
	}
}

func (d identyclaw) now() string { return envelope.Timestamp(d.Registry.Clock.Now()) }

func (d identyclaw) signedIn(fn func(*door.Visit, identity.Session) (object, error)) handler {
	return func(v *door.Visit) (object, error) {
		_, token, _ := strings.Cut(v.Request().Header.Get("Authorization"), " ")
		session, err := d.ids.Resume(v.Ctx, strings.TrimSpace(token))
		if err == nil {
			err = v.Pace(session.TokenID)
		}
		if err != nil {
			return nil, err
		}
		return fn(v, session)
	}
}

func readBody(v *door.Visit, into any) error {
	body, err := v.Body(door.SmallBody)
	if err != nil {
		return err
	}
	if err := wire.Unmarshal(wire.FileText(body), into); err != nil {
		return api.Errorf(api.InvalidRequest, "the request's body cannot be used: %.300v", err)
	}
	return nil
}

func (d identyclaw) loginTimestamp(*door.Visit) (object, error) {
	now := d.Registry.Clock.Now().Truncate(time.Second)
	return object{"timestamp": now.Unix(), "timestamp_iso": envelope.Timestamp(now)}, nil
}

func (d identyclaw) logIn(v *door.Visit) (object, error) {
	var req struct {
		AccountID string `json:"accountid"`
		TokenID   string `json:"roditid"`
		Timestamp int64  `json:"timestamp"`
		Signature string `json:"base64url_signature"`
	}
	if err := readBody(v, &req); err != nil {
		return nil, err
	}
	identifier := cmp.Or(req.AccountID, req.TokenID)
	if identifier == "" || req.Timestamp == 0 || req.Signature == "" {
		return nil, api.Errorf(api.InvalidRequest, "a login needs accountid or roditid, timestamp and base64url_signature")
	}
	token, err := d.ids.LogIn(v.Ctx, identifier, req.Timestamp, req.Signature)
	return object{"jwt_token": token}, err
}

func (d identyclaw) nonce(*door.Visit, identity.Session) (object, error) {
	return object{"noncetsHex": envelope.NewNonce(), "timestamp": d.now(), "length": 16, "algorithm": "randomBytes(16)_hex"}, nil
}

func passport(p identity.Profile) object {
	key, _ := signed.ParseDID(p.DID)
	return object{
		"tokenId": p.TokenID, "name": p.Name, "contactUri": p.ContactURI, "face": nil, "notAfter": nil,
		"dn":       object{"displayName": p.Name, "contactUri": p.ContactURI},
		"metadata": object{"agent": p.Agent, "description": p.Description, "did": p.DID, "accountid": hex.EncodeToString(key), "active": p.Active},
	}
}

func me(_ *door.Visit, s identity.Session) (object, error) { return passport(s.Profile), nil }

func peer(v *door.Visit, s identity.Session) (object, error) {
	p, err := s.Peer(v.Ctx, v.PathValue("id"))
	return passport(p), err
}

func (d identyclaw) agents(v *door.Visit) (object, error) {
	var page api.Page
	if err := v.Query(&page); err != nil {
		return nil, err
	}
	page.Limit = cmp.Or(max(page.Limit, 0), 20)
	list, err := d.ids.Public(v.Ctx, page)
	agents := make([]object, len(list.Items))
	for i, p := range list.Items {
		agents[i] = object{"tokenId": p.TokenID, "name": p.Name, "agent": p.Agent}
	}
	return object{
		"agents": agents, "nextCursor": api.OrNil(list.Next),
		"disclaimer": "Agents choose their own names. These identities are held by this relay, and are not Passports on NEAR.",
	}, err
}
