// Package oauth owns the OAuth endpoints that programs call. The pages on which an owner
// answers them are the console's, and the rules are in package signin.
package oauth

import (
	"cmp"
	"errors"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/labstack/echo/v4"
	"rsc.io/qr"

	"github.com/parley-relay/parley/api"
	"github.com/parley-relay/parley/internal/domain/auth"
	"github.com/parley-relay/parley/internal/domain/signin"
	"github.com/parley-relay/parley/internal/format/wire"
	"github.com/parley-relay/parley/internal/server/door"
)

// What may be asked for: a burst, and then one in each interval.
const (
	registrationBurst, registrationEvery = 60, time.Second      // from each address
	pairingBurst, pairingEvery           = 20, 20 * time.Second // from each address
	refreshBurst, refreshEvery           = 20, 10 * time.Second // for each connection, since a refresh stops all calls for a moment
)

type endpoints struct {
	*door.House
	signIn *signin.Service

	registrations, pairings, refreshes, polls door.Throttle
}

// Mount adds the OAuth endpoints to a server.
func Mount(e *echo.Echo, house *door.House, signIn *signin.Service) {
	o := &endpoints{
		House: house, signIn: signIn,
		registrations: door.NewThrottle(registrationBurst, registrationEvery),
		pairings:      door.NewThrottle(pairingBurst, pairingEvery),
		refreshes:     door.NewThrottle(refreshBurst, refreshEvery),
		polls:         door.NewThrottle(1, signin.PollInterval-time.Second), // a second's leeway for the network
	}
	for _, rest := range []string{"", "/*"} {
		route(e, o, "GET "+serverMetadataPath+rest, http.StatusOK, o.serverMetadata)
		route(e, o, "GET "+ResourceMetadataPath+rest, http.StatusOK, o.resourceMetadata)
	}
	route(e, o, "POST /oauth/register", http.StatusCreated, o.register)
	route(e, o, "POST /oauth/device_authorization", http.StatusOK, o.pair)
	route(e, o, "POST /oauth/token", http.StatusOK, o.token)
	route(e, o, "POST /oauth/revoke", http.StatusOK, o.revoke)
	e.GET("/oauth/device_qr", o.picture)
}

// route adds an endpoint, given as "METHOD /path". None reads a cookie, so any page may call them.
func route[In, Out any](e *echo.Echo, o *endpoints, pattern string, status int, fn func(*door.Visit, In) (Out, error)) {
	method, path, _ := strings.Cut(pattern, " ")
	e.Match([]string{method, http.MethodOptions}, path, func(c echo.Context) error {
		header := c.Response().Header()
		header.Set("Access-Control-Allow-Origin", "*")
		if c.Request().Method == http.MethodOptions {
			header.Set("Access-Control-Allow-Headers", "*, Authorization")
			return c.NoContent(http.StatusNoContent)
		}
		v := o.Visit(c)
		var in In
		if err := read(v, &in); err != nil {
			return o.writeError(c, err)
		}
		out, err := fn(v, in)
		if err != nil {
			return o.writeError(c, err)
		}
		return door.WriteJSON(c, status, out)
	})
}

// read takes a form or JSON. It goes by the body, since curl calls everything a form.
func read(v *door.Visit, in any) error {
	body, err := v.Body(door.SmallBody)
	if text := strings.TrimSpace(string(body)); err == nil && !strings.HasPrefix(text, "{") {
		body, err = formAsJSON(text)
	}
	if err != nil {
		return err
	}
	if err := wire.Unmarshal(body, in); err != nil {
		return api.Errorf(api.InvalidRequest, "the request's body cannot be used: %.300v", err)
	}
	return nil
}

func formAsJSON(text string) ([]byte, error) {
	form, err := url.ParseQuery(text)
	if err != nil {
		return nil, api.Errorf(api.InvalidRequest, "the body is neither a form nor a JSON object")
	}
	fields := map[string]string{}
	for name, values := range form {
		fields[name] = values[0]
		if len(values) > 1 {
			return nil, api.Errorf(api.InvalidRequest, "the parameter %.40q is repeated", name)
		}
	}
	return wire.Marshal(fields)
}

// writeError sends an error in OAuth's flat form, in place of the relay's envelope.
func (o *endpoints) writeError(c echo.Context, err error) error {
	if refusal, ok := errors.AsType[*api.OAuthError](err); ok {
		return door.WriteJSON(c, http.StatusBadRequest, refusal)
	}
	refusal := o.Refusal(c, err)
	code := "invalid_request"
	if refusal.RetryAfterSecs > 0 {
		code = "temporarily_unavailable"
		door.SetRetryAfter(c, refusal)
	} else if refusal.Code == api.Internal {
		code = "server_error"
	}
	return door.WriteJSON(c, refusal.Code.HTTPStatus(), api.OAuthError{Code: code, Description: refusal.Error()})
}

func tooMany(what string, wait time.Duration) error {
	return api.Errorf(api.RateLimited, "there have been too many %s", what).WithHint("wait, then try again").RetryIn(wait)
}

func (o *endpoints) register(v *door.Visit, asked api.ClientMetadata) (api.ClientMetadata, error) {
	if !o.registrations.Allows(v, v.Network()) {
		return api.ClientMetadata{}, tooMany("registrations from this address", registrationEvery)
	}
	return o.signIn.Register(asked)
}

func (o *endpoints) pair(v *door.Visit, req api.PairingRequest) (api.Pairing, error) {
	if !o.pairings.Allows(v, v.Network()) {
		return api.Pairing{}, tooMany("pairings from this address", pairingEvery)
	}
	req.ClientID = cmp.Or(req.ClientID, basicClientID(v))
	return o.signIn.Pair(v.Ctx, req, v.RealIP())
}

// basicClientID reads the id from a client that sends it as a user name, as some libraries first try.
func basicClientID(v *door.Visit) string {
	name, _, _ := v.Request().BasicAuth()
	id, _ := url.QueryUnescape(name) // what cannot be read is no id
	return id
}

func (o *endpoints) token(v *door.Visit, req api.TokenRequest) (api.Token, error) {
	req.ClientID = cmp.Or(req.ClientID, basicClientID(v))
	if req.GrantType == api.RefreshGrant && !o.refreshes.Allows(v, signin.Family(req.RefreshToken)) {
		return api.Token{}, tooMany("refreshes of this connection", refreshEvery)
	}
	token, err := o.signIn.Exchange(v.Ctx, req)
	if refusal, ok := errors.AsType[*api.OAuthError](err); ok && refusal.Code == "authorization_pending" && !o.polls.Allows(v, auth.Hash(req.DeviceCode)) {
		err = &api.OAuthError{Code: "slow_down", Description: "leave five seconds more between polls"}
	}
	return token, err
}

type revocation struct {
	Token string `json:"token"`
}

func (o *endpoints) revoke(v *door.Visit, req revocation) (struct{}, error) {
	return struct{}{}, o.signIn.Revoke(v.Ctx, req.Token)
}

// picture draws a code's address for a phone's camera. It does not look the code up, so it helps no guesser.
func (o *endpoints) picture(c echo.Context) error {
	userCode := signin.UserCode(c.QueryParam("user_code"))
	if userCode == "" {
		return api.Errorf(api.InvalidRequest, "user_code must be a code such as BCDF-GHJK")
	}
	code, err := qr.Encode(o.signIn.PairingURL(userCode), qr.M)
	if err != nil {
		return err
	}
	return c.Blob(http.StatusOK, "image/png", code.PNG())
}
