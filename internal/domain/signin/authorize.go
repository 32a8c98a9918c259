package signin

import (
	"cmp"
	"context"
	"net/url"
	"regexp"

	"github.com/parley-relay/parley/api"
	"github.com/parley-relay/parley/internal/domain/auth"
	"github.com/parley-relay/parley/internal/domain/txn"
	"github.com/parley-relay/parley/store"
)

const (
	codePrefix = "pa_"
	maxState   = 4096
)

var challengeForm = regexp.MustCompile(`^[A-Za-z0-9_-]{43}$`)

// Request is an authorization request from a known client, with a redirect that it registered.
type Request struct {
	Ask

	query    url.Values
	redirect *url.URL
	issuer   string
}

// Review checks the query of an authorization request. It may fetch the client's metadata,
// so call it only for a signed-in owner. With an error it still returns the request if the
// client can safely be told; if it returns nil, nothing may be sent to the redirect.
func (s *Service) Review(ctx context.Context, query url.Values) (*Request, error) {
	for name, values := range query {
		if len(values) > 1 {
			return nil, refuse("invalid_request", "the parameter %.40q is repeated", name)
		}
	}
	c, err := s.findClient(ctx, query.Get("client_id"))
	if err != nil {
		return nil, err
	}
	redirect, err := c.redirect(query.Get("redirect_uri"))
	if err != nil {
		return nil, err
	}
	if len(query.Get("state")) > maxState {
		return nil, refuse("invalid_request", "state is longer than the limit of %d bytes", maxState)
	}
	r := &Request{query: query, redirect: redirect, issuer: s.reg.PublicURL}
	r.Ask = Ask{ClientName: c.name, Publisher: c.publisher, Origin: destination(redirect), AsUser: asksAsUser(query.Get("scope"))}
	switch {
	case query.Get("response_type") != "code":
		err = refuse("unsupported_response_type", "response_type must be code")
	case query.Get("code_challenge_method") != "S256" || !challengeForm.MatchString(query.Get("code_challenge")):
		err = refuse("invalid_request", "PKCE is required: send a code_challenge, with code_challenge_method S256")
	default:
		r.Endpoint, err = s.Endpoint(query.Get("resource"))
	}
	return r, err
}

// Approve records an owner's consent, and returns the URL that takes the code to the client.
func (s *Service) Approve(ctx context.Context, actor txn.Actor, r *Request, choice api.SignInChoice) (string, error) {
	code := auth.NewSecret(codePrefix)
	signIn := store.SignIn{
		Hash: auth.Hash(code), ClientHash: auth.Hash(r.query.Get("client_id")), ClientName: r.ClientName,
		Origin: r.Origin, Endpoint: r.Endpoint, AsUser: r.AsUser, ExpiresAt: s.reg.Clock.Now().Add(codeLife),
		RedirectURI: cmp.Or(r.query.Get("redirect_uri"), r.redirect.String()), Challenge: r.query.Get("code_challenge"),
	}
	if _, err := s.applyChoice(ctx, actor, &signIn, choice); err != nil {
		return "", err
	}
	return r.answer(url.Values{"code": {code}}), s.reg.Do(ctx, actor, store.SigningIn, func(e *txn.Editor) error {
		store.SignIns.Put(e.Tx, signIn)
		return nil
	})
}

// Deny returns the URL that tells the client that the owner said no.
func (r *Request) Deny() string {
	return r.Refuse(refuse("access_denied", "the owner did not allow it"))
}

// Refuse returns the URL that takes a refusal to the client.
func (r *Request) Refuse(refusal *api.OAuthError) string {
	return r.answer(url.Values{"error": {refusal.Code}, "error_description": {refusal.Description}})
}

// answer names the issuer (RFC 9207), so that a client of several relays cannot mix them up.
func (r *Request) answer(values url.Values) string {
	values.Set("iss", r.issuer)
	if r.query.Has("state") {
		values.Set("state", r.query.Get("state"))
	}
	u := *r.redirect
	if u.RawQuery != "" {
		u.RawQuery += "&"
	}
	u.RawQuery += values.Encode()
	return u.String()
}
