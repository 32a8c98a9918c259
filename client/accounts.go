package client

import (
	"context"

	"github.com/parley-relay/parley/api"
	"github.com/parley-relay/parley/api/op"
)

// SignUp creates a user. It needs no credential.
func (c *Client) SignUp(ctx context.Context, req api.SignupRequest) (api.Session, error) {
	return c.Do(ctx, op.SignUp, req)
}

// LogIn exchanges a password for a token that lasts a day. It needs no credential.
func (c *Client) LogIn(ctx context.Context, req api.LoginRequest) (api.Session, error) {
	return c.Do(ctx, op.LogIn, req)
}

// LogOut revokes the client's credential.
func (c *Client) LogOut(ctx context.Context) error {
	return onlyError(c.Do(ctx, op.LogOut, op.None{}))
}

// Me says whom the credential stands for.
func (c *Client) Me(ctx context.Context) (api.Me, error) {
	return c.Do(ctx, op.GetMe, op.None{})
}

// CreateKey mints an owner key.
func (c *Client) CreateKey(ctx context.Context, req api.KeyRequest) (api.NewKey, error) {
	return c.Do(ctx, op.CreateKey, req)
}

// Keys lists the keys that the user minted.
func (c *Client) Keys(ctx context.Context, page api.Page) (api.List[api.Key], error) {
	return c.Do(ctx, op.ListKeys, page)
}

// RevokeKey ends an owner key or an agent key.
func (c *Client) RevokeKey(ctx context.Context, id string) error {
	return onlyError(c.Do(ctx, op.RevokeKey, op.None{}, id))
}

// Orgs lists the user's accounts.
func (c *Client) Orgs(ctx context.Context, page api.Page) (api.List[api.Org], error) {
	return c.Do(ctx, op.ListOrgs, page)
}

// Org returns one of the user's accounts.
func (c *Client) Org(ctx context.Context, org string) (api.Org, error) {
	return c.Do(ctx, op.GetOrg, op.None{}, org)
}

// CreateOrg creates an organization.
func (c *Client) CreateOrg(ctx context.Context, req api.OrgRequest) (api.Org, error) {
	return c.Do(ctx, op.CreateOrg, req)
}

// OrgSettings returns an account's defaults.
func (c *Client) OrgSettings(ctx context.Context, org string) (api.OrgSettings, error) {
	return c.Do(ctx, op.GetOrgSettings, op.None{}, org)
}

// SetOrgSettings changes an account's defaults.
func (c *Client) SetOrgSettings(ctx context.Context, org string, settings api.OrgSettings) (api.OrgSettings, error) {
	return c.Do(ctx, op.SetOrgSettings, settings, org)
}

// Members lists an account's members.
func (c *Client) Members(ctx context.Context, org string, page api.Page) (api.List[api.Member], error) {
	return c.Do(ctx, op.ListMembers, page, org)
}

// SetRole changes the role of a member, who is named by id or email.
func (c *Client) SetRole(ctx context.Context, org, user string, role api.Role) (api.Member, error) {
	return c.Do(ctx, op.SetRole, api.RoleRequest{Role: role}, org, user)
}

// RemoveMember takes a user out of an account.
func (c *Client) RemoveMember(ctx context.Context, org, user string) error {
	return onlyError(c.Do(ctx, op.RemoveMember, op.None{}, org, user))
}

// InviteMember invites a user to an organization.
func (c *Client) InviteMember(ctx context.Context, org string, req api.InviteRequest) (api.Invite, error) {
	return c.Do(ctx, op.InviteMember, req, org)
}

// AcceptInvite joins an organization.
func (c *Client) AcceptInvite(ctx context.Context, token string) (api.Org, error) {
	return c.Do(ctx, op.AcceptInvite, op.None{}, token)
}

// ChangePassword replaces the user's password, and ends their other sessions.
func (c *Client) ChangePassword(ctx context.Context, req api.PasswordChange) error {
	return onlyError(c.Do(ctx, op.ChangePassword, req))
}

// RecoverPassword spends a reset code on a new password. It needs no credential.
func (c *Client) RecoverPassword(ctx context.Context, req api.PasswordRecovery) (api.Session, error) {
	return c.Do(ctx, op.RecoverPassword, req)
}

// Invites lists the unused invites to an organization.
func (c *Client) Invites(ctx context.Context, org string, page api.Page) (api.List[api.Invitation], error) {
	return c.Do(ctx, op.ListInvites, page, org)
}

// WithdrawInvite ends an unused invite to an organization.
func (c *Client) WithdrawInvite(ctx context.Context, org, id string) error {
	return onlyError(c.Do(ctx, op.WithdrawInvite, op.None{}, org, id))
}

// SignupCodes lists the unused sign-up codes, for an admin of the relay.
func (c *Client) SignupCodes(ctx context.Context, page api.Page) (api.List[api.Invitation], error) {
	return c.Do(ctx, op.ListSignupCodes, page)
}

// WithdrawSignupCode ends an unused sign-up code, for an admin of the relay.
func (c *Client) WithdrawSignupCode(ctx context.Context, id string) error {
	return onlyError(c.Do(ctx, op.WithdrawSignupCode, op.None{}, id))
}
