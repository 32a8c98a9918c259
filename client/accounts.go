package client

import (
	"context"
	"net/http"

	"github.com/parley-relay/parley/api"
)

// SignUp creates a user. It needs no credential.
func (c *Client) SignUp(ctx context.Context, req api.SignupRequest) (api.Session, error) {
	return call[api.Session](ctx, c, post("/v1/auth/signup", req))
}

// LogIn exchanges a password for a token that lasts a day. It needs no credential.
func (c *Client) LogIn(ctx context.Context, req api.LoginRequest) (api.Session, error) {
	return call[api.Session](ctx, c, post("/v1/auth/login", req))
}

// LogOut revokes the client's credential.
func (c *Client) LogOut(ctx context.Context) error {
	_, err := c.exchange(ctx, post("/v1/auth/logout", nil), nil)
	return err
}

// Me says whom the credential stands for.
func (c *Client) Me(ctx context.Context) (api.Me, error) {
	return call[api.Me](ctx, c, get("/v1/me", nil))
}

// CreateKey mints an owner key.
func (c *Client) CreateKey(ctx context.Context, req api.KeyRequest) (api.NewKey, error) {
	return call[api.NewKey](ctx, c, post("/v1/api-keys", req))
}

// Keys lists the keys that the user minted.
func (c *Client) Keys(ctx context.Context, page api.Page) (api.List[api.Key], error) {
	return list[api.Key](ctx, c, get("/v1/api-keys", page))
}

// RevokeKey ends an owner key or an agent key.
func (c *Client) RevokeKey(ctx context.Context, id string) error {
	return c.remove(ctx, "/v1/api-keys/{}", id)
}

// Orgs lists the user's accounts.
func (c *Client) Orgs(ctx context.Context, page api.Page) (api.List[api.Org], error) {
	return list[api.Org](ctx, c, get("/v1/orgs", page))
}

// Org returns one of the user's accounts.
func (c *Client) Org(ctx context.Context, org string) (api.Org, error) {
	return call[api.Org](ctx, c, get("/v1/orgs/{}", nil, org))
}

// CreateOrg creates an organization.
func (c *Client) CreateOrg(ctx context.Context, req api.OrgRequest) (api.Org, error) {
	return call[api.Org](ctx, c, post("/v1/orgs", req))
}

// OrgSettings returns an account's defaults.
func (c *Client) OrgSettings(ctx context.Context, org string) (api.OrgSettings, error) {
	return call[api.OrgSettings](ctx, c, get("/v1/orgs/{}/settings", nil, org))
}

// SetOrgSettings changes an account's defaults.
func (c *Client) SetOrgSettings(ctx context.Context, org string, settings api.OrgSettings) (api.OrgSettings, error) {
	return call[api.OrgSettings](ctx, c, send(http.MethodPut, "/v1/orgs/{}/settings", settings, org))
}

// Members lists an account's members.
func (c *Client) Members(ctx context.Context, org string, page api.Page) (api.List[api.Member], error) {
	return list[api.Member](ctx, c, get("/v1/orgs/{}/members", page, org))
}

// SetRole changes the role of a member, who is named by id or email.
func (c *Client) SetRole(ctx context.Context, org, user string, role api.Role) (api.Member, error) {
	return call[api.Member](ctx, c, send(http.MethodPatch, "/v1/orgs/{}/members/{}", api.RoleRequest{Role: role}, org, user))
}

// RemoveMember takes a user out of an account.
func (c *Client) RemoveMember(ctx context.Context, org, user string) error {
	return c.remove(ctx, "/v1/orgs/{}/members/{}", org, user)
}

// InviteMember invites a user to an organization.
func (c *Client) InviteMember(ctx context.Context, org string, req api.InviteRequest) (api.Invite, error) {
	return call[api.Invite](ctx, c, post("/v1/orgs/{}/invites", req, org))
}

// AcceptInvite joins an organization.
func (c *Client) AcceptInvite(ctx context.Context, token string) (api.Org, error) {
	return call[api.Org](ctx, c, post("/v1/invites/{}/accept", nil, token))
}
