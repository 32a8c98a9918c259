// Package durability tests the relay's promises on the real binary: under kill -9, a
// database that goes away, and a disk that fills or fails.
package durability

import (
	"flag"
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"testing"

	"github.com/parley-relay/parley/api"
	"github.com/parley-relay/parley/client"
	"github.com/parley-relay/parley/internal/domain/auth"
	. "github.com/parley-relay/parley/internal/testing/relaytest"
	"github.com/parley-relay/parley/internal/testing/storetest"
	"github.com/parley-relay/parley/internal/testing/testenv"
)

var (
	kills = flag.Int("kills", 10, "how many times the crash test kills a node")
	seed  = flag.Uint64("seed", 1, "the seed of the moments of the kills, and of the histories")
)

func TestMain(m *testing.M) { os.Exit(testenv.Main(m)) }

// rig is a relay of real processes, with an owner who has two agents that are friends.
type rig struct {
	t              *testing.T
	nodes          []*node
	token          string
	caller, target api.Agent
}

type node struct {
	*testenv.Process
	start func()
}

// storageFor returns the flags of an empty store, and how many nodes can share it.
func storageFor(t *testing.T, engine storetest.Engine) (flags []string, nodes int) {
	if engine == storetest.Postgres {
		return []string{"--database-url", testenv.Database(t)}, 2
	}
	return []string{"--data", t.TempDir()}, 1
}

func newRig(t *testing.T, storage []string, nodes int) *rig {
	if testing.Short() {
		t.Skip("it runs the real binary, which the race detector does not see into")
	}
	r, masterKey := &rig{t: t}, auth.GenerateMasterKey()
	for range nodes {
		n, listen := new(node), fmt.Sprint("127.0.0.1:", Must(testenv.FreePort())(t))
		n.start = func() {
			cmd := exec.Command(testenv.Parley(t), append([]string{"serve", "--listen", listen, "--allow-net", "127.0.0.0/8", "--rate-limit", "0"}, storage...)...)
			cmd.Env = []string{"PARLEY_MASTER_KEY=" + masterKey}
			n.Process = Must(testenv.Serve(cmd, t.Output()))(t)
		}
		n.start()
		t.Cleanup(n.kill)
		r.nodes = append(r.nodes, n)
	}
	r.token = Must(r.via(0).SignUp(t.Context(), api.SignupRequest{Email: "ada@example.com", Name: "Ada", Password: Password, Code: r.nodes[0].SetupCode}))(t).Token
	Must(r.via(0).SetOrgSettings(t.Context(), "ada", api.OrgSettings{AutoFriendship: new(true)}))(t)
	r.caller = Must(r.via(0).CreateAgent(t.Context(), api.AgentRequest{Slug: "caller"}))(t)
	r.target, _ = r.newTarget("target", api.AgentEdit{})
	return r
}

func (n *node) kill() { _ = n.Stop(os.Kill) } // its exit status says only that

// via returns the owner's client of one of the nodes.
func (r *rig) via(i int) *client.Client { return client.New(r.nodes[i%len(r.nodes)].URL, r.token) }

func (r *rig) viaEither(i int, overSocket bool) *client.Client {
	if !overSocket {
		return r.via(i)
	}
	socket := client.NewSocket(r.via(i).URL())
	r.t.Cleanup(socket.Close)
	return socket.Client(r.token)
}

// newTarget registers an agent that lets the caller call "work".
func (r *rig) newTarget(slug string, edit api.AgentEdit) (api.Agent, api.Grant) {
	t, owner := r.t, r.via(0)
	agent := Must(owner.CreateAgent(t.Context(), api.AgentRequest{Slug: slug, AgentEdit: edit}))(t)
	Must(owner.AddCapability(t.Context(), agent.ID, api.CapabilityRequest{Name: "work"}))(t)
	Must(owner.ProposeFriendship(t.Context(), api.FriendshipRequest{Proposer: r.caller.ID, Target: agent.ID}))(t)
	return agent, Must(owner.CreateGrant(t.Context(), r.grantFrom(agent)))(t)
}

func (r *rig) grantFrom(agent api.Agent) api.GrantRequest {
	return api.GrantRequest{Granter: agent.ID, Grantee: r.caller.ID, Capability: "work"}
}

func (r *rig) request(to api.Agent, input string) api.InvokeRequest {
	return api.InvokeRequest{From: r.caller.ID, Agent: to.ID, Capability: "work", Input: JSON(input)}
}

func (r *rig) ready() bool {
	resp, err := http.Get(r.nodes[0].URL + "/readyz")
	OK(r.t, err)
	defer resp.Body.Close()
	return resp.StatusCode == http.StatusOK
}

// history returns every call that the caller has made.
func (r *rig) history() (all []api.Invocation) {
	for filter := (api.Filter{Agent: r.caller.ID}); ; {
		page := Must(r.via(0).Invocations(r.t.Context(), filter))(r.t)
		all = append(all, page.Items...)
		filter.Cursor = page.Next
		if page.Next == "" {
			return all
		}
	}
}
