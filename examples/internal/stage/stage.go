// Package stage gives the examples a real relay in a temporary folder, and owners on it.
package stage

import (
	"context"
	"crypto/rand"
	"errors"
	"log/slog"
	"net"
	"net/netip"
	"os"

	"github.com/parley-relay/parley/api"
	"github.com/parley-relay/parley/client"
	"github.com/parley-relay/parley/internal/server"
)

// Run serves a relay, as `parley serve --signup open --allow-net 127.0.0.0/8` would, for as long as story takes.
func Run(ctx context.Context, story func(relayURL string) error) (err error) {
	dir, err := os.MkdirTemp("", "parley-example-")
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, os.RemoveAll(dir)) }()
	storage := server.Storage{Dir: dir}
	db, err := storage.OpenStore(ctx)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, db.Close()) }()
	master, err := storage.OpenMasterKey(ctx, db)
	if err != nil {
		return err
	}
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return err
	}
	// The stories have refusals, which a relay logs as information.
	log := slog.New(slog.NewTextHandler(os.Stderr, &slog.HandlerOptions{Level: slog.LevelWarn}))
	config := server.Config{OpenSignup: true, AllowNets: []netip.Prefix{netip.MustParsePrefix("127.0.0.0/8")}, Log: log}
	node, err := server.New(ctx, config, listener, db, master)
	if err != nil {
		return err
	}
	serving, stop := context.WithCancel(ctx)
	stopped := make(chan error)
	go func() { stopped <- node.Run(serving) }()
	err = story(node.URL())
	stop()
	return errors.Join(err, <-stopped)
}

// Cast is an owner and their one agent.
type Cast struct {
	api.Agent
	Owner *client.Client // with the owner's login
	Self  *client.Client // with the agent's own key, which cannot accept, grant or approve
}

// Enter signs up an owner, and registers their agent.
func Enter(ctx context.Context, relayURL, owner string, req api.AgentRequest) (c Cast, err error) {
	session, err := client.New(relayURL, "").SignUp(ctx, api.SignupRequest{Email: owner + "@example.com", Name: owner, Password: rand.Text()})
	if err != nil {
		return c, err
	}
	c.Owner, req.Visibility = client.New(relayURL, session.Token), new(api.Network)
	c.Agent, err = c.Owner.CreateAgent(ctx, req)
	if err != nil {
		return c, err
	}
	key, err := c.Owner.CreateAgentKey(ctx, c.ID, api.KeyRequest{})
	c.Self = client.New(relayURL, key.Plaintext)
	return c, err
}

// Befriend has one agent propose a friendship, and the other's owner accept it.
func (c Cast) Befriend(ctx context.Context, other Cast) error {
	proposal, err := c.Self.ProposeFriendship(ctx, api.FriendshipRequest{Target: other.Ref()})
	if err == nil {
		_, err = other.Owner.MoveFriendship(ctx, proposal.ID, client.Accept, api.FriendshipReply{})
	}
	return err
}

// Offer adds a capability, and grants it to a friend.
func (c Cast) Offer(ctx context.Context, capability api.CapabilityRequest, to Cast) (api.Grant, error) {
	if _, err := c.Owner.AddCapability(ctx, c.ID, capability); err != nil {
		return api.Grant{}, err
	}
	return c.Owner.CreateGrant(ctx, api.GrantRequest{Granter: c.ID, Grantee: to.Ref(), Capability: capability.Name})
}
