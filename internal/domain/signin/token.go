package signin

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/base64"
	"regexp"
	"strings"
	"time"

	"github.com/parley-relay/parley/api"
	"github.com/parley-relay/parley/internal/domain/auth"
	"github.com/parley-relay/parley/internal/domain/txn"
	"github.com/parley-relay/parley/registry"
	"github.com/parley-relay/parley/store"
)

// Lives of credentials. Only an application's is refreshed: the CLI and a paired machine keep one secret.
const (
	day         = 24 * time.Hour
	AccessLife  = day
	RefreshLife = 90 * day // from its last use
	LoginLife   = 90 * day
	PairedLife  = 3650 * day
)

const refreshPrefix = "pr_"

var (
	secretReused = store.NewAction("connection.reuse")
	verifierForm = regexp.MustCompile(`^[A-Za-z0-9._~-]{43,128}$`)
)

// verdict is what a token request has earned. If stolen is set, its secret was used
// before, so two parties hold it and the connection of that id must end.
type verdict struct {
	issue  func(*txn.Editor) api.Token
	stolen string
}

// Exchange answers a token request. A refusal is an [*api.OAuthError].
func (s *Service) Exchange(ctx context.Context, req api.TokenRequest) (api.Token, error) {
	var judge func(*txn.Viewer, api.TokenRequest) (verdict, error)
	switch req.GrantType {
	case api.CodeGrant:
		judge = s.judgeCode
	case api.DeviceGrant:
		judge = s.judgeDevice
	case api.RefreshGrant:
		judge = s.judgeRefresh
	case "":
		return api.Token{}, refuse("invalid_request", "grant_type is missing")
	default:
		return api.Token{}, refuse("unsupported_grant_type", "grant_type can be %s, %s or %s", api.CodeGrant, api.RefreshGrant, api.DeviceGrant)
	}
	if _, err := s.reg.Read(ctx, txn.Nobody, func(v *txn.Viewer) (verdict, error) { return judge(v, req) }); err != nil {
		return api.Token{}, err
	}
	token, err := s.reg.Write(ctx, txn.Nobody, store.Authority, func(e *txn.Editor) (api.Token, error) {
		earned, err := judge(e.Viewer, req)
		if err != nil {
			return api.Token{}, err
		}
		if earned.stolen == "" {
			return earned.issue(e), nil
		}
		e.Log(store.AuditEntry{
			Action: secretReused, Account: store.Connections.Ref(e, earned.stolen).AccountID, ResourceID: earned.stolen,
			Summary: "a code or a refresh token was used twice, so its connection was ended",
		})
		registry.Disconnect(e, earned.stolen)
		return api.Token{}, nil // the refusal must wait until this has committed
	})
	if err == nil && token.AccessToken == "" {
		err = invalidGrant("that was used before, so the connection has been ended")
	}
	return token, err
}

func invalidGrant(reason string) error { return refuse("invalid_grant", "%s; sign in again", reason) }

func (s *Service) judgeCode(v *txn.Viewer, req api.TokenRequest) (verdict, error) {
	signIn, found := store.SignIns.Get(v, auth.Hash(req.Code))
	challenge := sha256.Sum256([]byte(req.CodeVerifier))
	switch {
	case req.Code == "" || req.CodeVerifier == "" || req.ClientID == "":
		return verdict{}, refuse("invalid_request", "code, code_verifier and client_id are required")
	case !found || signIn.Challenge == "" || signIn.ClientHash != auth.Hash(req.ClientID):
		return verdict{}, invalidGrant("the code is not one that this client was given")
	case !verifierForm.MatchString(req.CodeVerifier) || base64.RawURLEncoding.EncodeToString(challenge[:]) != signIn.Challenge:
		return verdict{}, invalidGrant("the code_verifier does not match the code_challenge")
	case req.RedirectURI != "" && req.RedirectURI != signIn.RedirectURI: // OAuth 2.1 lets a client leave it out
		return verdict{}, invalidGrant("the redirect_uri is not the one that the code was sent to")
	case signIn.CredentialID != "" && registry.Connected(v, store.Connections.Ref(v, signIn.CredentialID)):
		return verdict{stolen: signIn.CredentialID}, nil
	case signIn.CredentialID != "":
		return verdict{}, invalidGrant("the code was used before")
	case store.Passed(signIn.ExpiresAt, v.Now):
		return verdict{}, invalidGrant("the code has expired")
	}
	return s.judgeApproval(v, req, signIn, store.OAuthToken)
}

func (s *Service) judgeDevice(v *txn.Viewer, req api.TokenRequest) (verdict, error) {
	signIn, found := store.SignIns.Get(v, auth.Hash(req.DeviceCode))
	otherClient := req.ClientID != "" && signIn.ClientHash != "" && signIn.ClientHash != auth.Hash(req.ClientID)
	switch {
	case req.DeviceCode == "":
		return verdict{}, refuse("invalid_request", "device_code is required")
	case !found || signIn.UserCodeHash == "" || signIn.CredentialID != "" || otherClient:
		return verdict{}, invalidGrant("the device code is unknown, or was used before")
	case signIn.Denied:
		return verdict{}, refuse("access_denied", "the owner turned this device away")
	case store.Passed(signIn.ExpiresAt, v.Now):
		return verdict{}, refuse("expired_token", "the code expired before the device was paired")
	case signIn.DecidedBy == "":
		return verdict{}, refuse("authorization_pending", "no owner has answered yet")
	}
	return s.judgeApproval(v, req, signIn, store.PairedDevice)
}

// judgeApproval checks that whoever approved a sign-in still could.
func (s *Service) judgeApproval(v *txn.Viewer, req api.TokenRequest, signIn store.SignIn, kind store.CredentialKind) (verdict, error) {
	approver, err := registry.AsHolder(v, signIn.DecidedBy)
	agent := store.Agents.Ref(v, signIn.AgentID)
	if err != nil || (!signIn.AsUser && (!agent.Live() || !approver.ActsAs(agent))) {
		return verdict{}, invalidGrant("the owner who approved it has signed out, or no longer has the agent")
	}
	if err := approver.Afford(txn.NewKeys, 1); err != nil {
		return verdict{}, refuse("access_denied", "%v", err)
	}
	return verdict{issue: func(e *txn.Editor) api.Token {
		return connect(&txn.Editor{Viewer: approver, Tx: e.Tx}, signIn, agent, kind)
	}}, s.checkResource(req.Resource, signIn.Endpoint)
}

func (s *Service) checkResource(resource, approved string) error {
	endpoint, err := s.Endpoint(resource)
	if err == nil && resource != "" && endpoint != approved {
		return refuse("invalid_target", "the resource is not the one that the owner approved")
	}
	return err
}

func connect(e *txn.Editor, signIn store.SignIn, agent store.Agent, kind store.CredentialKind) api.Token {
	c := store.Credential{Kind: kind, Name: signIn.ClientName, AccountID: agent.AccountID}
	if !signIn.Manage {
		c.AgentID = agent.ID
	}
	connection := store.Connection{AgentID: agent.ID, ClientHash: signIn.ClientHash, Origin: signIn.Origin, Endpoint: signIn.Endpoint}
	var refreshToken string
	switch {
	case kind == store.OAuthToken && signIn.ClientHash != auth.Hash(api.CLIClientID):
		refreshToken = rotate(e.Now, auth.NewSecret(refreshPrefix), &c, &connection)
	case signIn.Manage:
		c.ExpiresAt = e.Now.Add(LoginLife)
	default:
		c.ExpiresAt = e.Now.Add(PairedLife)
	}
	secret := registry.Connect(e, c, &connection)
	signIn.CredentialID = connection.CredentialID
	store.SignIns.Put(e.Tx, signIn)
	return showToken(e.Viewer, c, connection, secret, refreshToken)
}

// rotate makes a connection's next refresh token. All of them begin with the same secret,
// their family, so any earlier one can be recognized without having been kept.
func rotate(now time.Time, family string, c *store.Credential, connection *store.Connection) string {
	token := auth.NewSecret(family + ".")
	connection.FamilyHash, connection.RefreshHash = auth.Hash(family), auth.Hash(token)
	c.ExpiresAt, connection.RefreshUntil = now.Add(AccessLife), now.Add(RefreshLife)
	return token
}

func familyOf(refreshToken string) string {
	family, _, _ := strings.Cut(refreshToken, ".")
	return family
}

// Family returns a name that is the same for all the refresh tokens of one connection, and is no secret.
func Family(refreshToken string) string { return auth.Hash(familyOf(refreshToken)) }

func (s *Service) judgeRefresh(v *txn.Viewer, req api.TokenRequest) (verdict, error) {
	connection, _ := store.ConnectionsByFamily.One(v, Family(req.RefreshToken))
	switch {
	case req.RefreshToken == "":
		return verdict{}, refuse("invalid_request", "refresh_token is required")
	case !registry.Connected(v, connection):
		return verdict{}, invalidGrant("the refresh token is unknown, expired or revoked")
	case !store.Users.Ref(v, store.Credentials.Ref(v, connection.CredentialID).UserID).SuspendedAt.IsZero():
		return verdict{}, refuse("invalid_grant", "the user who approved it is suspended")
	case req.ClientID != "" && connection.ClientHash != auth.Hash(req.ClientID):
		return verdict{}, invalidGrant("the refresh token is another client's")
	case connection.RefreshHash != auth.Hash(req.RefreshToken):
		return verdict{stolen: connection.CredentialID}, nil
	}
	return verdict{issue: func(e *txn.Editor) api.Token {
		c := store.Credentials.Ref(e, connection.CredentialID)
		refreshToken := rotate(e.Now, familyOf(req.RefreshToken), &c, &connection)
		return showToken(e.Viewer, c, connection, registry.Reissue(e, c, connection), refreshToken)
	}}, s.checkResource(req.Resource, connection.Endpoint)
}

func showToken(v *txn.Viewer, c store.Credential, connection store.Connection, secret, refreshToken string) api.Token {
	agent := store.Agents.Ref(v, connection.AgentID)
	token := api.Token{
		AccessToken: secret, TokenType: "Bearer", ExpiresIn: int(c.ExpiresAt.Sub(v.Now).Seconds()), RefreshToken: refreshToken,
		Scope: api.RelayScope, AgentID: agent.ID, AgentSlug: agent.Slug, AccountSlug: agent.AccountSlug,
	}
	if registry.ReachOf(c) == api.UserReach {
		token.Scope = api.OwnerScope
	}
	return token
}

// Revoke ends the connection that an access token or a refresh token belongs to (RFC 7009).
// Any other token is no error, so that the answer tells a guesser nothing.
func (s *Service) Revoke(ctx context.Context, token string) error {
	if token == "" {
		return refuse("invalid_request", "token is required")
	}
	id, err := s.reg.Read(ctx, txn.Nobody, func(v *txn.Viewer) (string, error) {
		byAccess, _ := store.ConnectionsByAccess.One(v, auth.Hash(token))
		byFamily, _ := store.ConnectionsByFamily.One(v, Family(token))
		if connection := cmp.Or(byAccess, byFamily); registry.Connected(v, connection) {
			return connection.CredentialID, nil
		}
		return "", nil
	})
	if id == "" {
		return err
	}
	return s.reg.Do(ctx, txn.Nobody, store.Authority, func(e *txn.Editor) error {
		registry.SignOut(e, id)
		return nil
	})
}
