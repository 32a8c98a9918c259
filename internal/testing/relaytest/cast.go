package relaytest

import (
	"io"
	"net/http"
	"strings"

	"github.com/parley-relay/parley/api"
	"github.com/parley-relay/parley/client"
)

// Password is every test user's.
const Password = "correct horse"

// Owner is a signed-in user, with a key that does not expire.
type Owner struct {
	*client.Client
	Key     string
	Email   string
	Account api.Membership

	w *World
}

// NewOwner signs up name@example.com, whose account is then called name.
func (w *World) NewOwner(name string) *Owner {
	w.T.Helper()
	return w.signUp(name, Must(w.Admin.InviteUser(w.T.Context(), api.SignupCodeRequest{}))(w.T).Code)
}

func (w *World) signUp(name, code string) *Owner {
	t := w.T
	t.Helper()
	email := name + "@example.com"
	session := Must(client.New(w.URL, "").SignUp(t.Context(), api.SignupRequest{Email: email, Password: Password, Name: name, Code: code}))(t)
	key := Must(client.New(w.URL, session.Token).CreateKey(t.Context(), api.KeyRequest{Name: "test"}))(t).Plaintext
	return &Owner{Client: client.New(w.URL, key), Key: key, Email: email, Account: session.Memberships[0], w: w}
}

// Agent is a registered agent. Its client has its own agent key.
type Agent struct {
	*client.Client
	api.AgentSummary
	Key   string
	Owner *Owner

	w *World
}

// NewAgent registers an agent that the whole network can find, unless the edit says otherwise.
func (o *Owner) NewAgent(slug string, edit api.AgentEdit) *Agent {
	t := o.w.T
	t.Helper()
	if edit.Visibility == nil {
		edit.Visibility = new(api.Network)
	}
	agent := Must(o.CreateAgent(t.Context(), api.AgentRequest{Slug: slug, AgentEdit: edit}))(t)
	key := Must(o.CreateAgentKey(t.Context(), agent.ID, api.KeyRequest{}))(t).Plaintext
	return &Agent{Client: client.New(o.w.URL, key), AgentSummary: agent.AgentSummary, Key: key, Owner: o, w: o.w}
}

// NewAgent makes an owner and their pull agent, name/name-bot.
func (w *World) NewAgent(name string) *Agent {
	w.T.Helper()
	return w.NewOwner(name).NewAgent(name+"-bot", api.AgentEdit{})
}

// Friends makes two owners whose pull agents are friends.
func (w *World) Friends(first, second string) (*Agent, *Agent) {
	w.T.Helper()
	a, b := w.NewAgent(first), w.NewAgent(second)
	a.Befriend(b)
	return a, b
}

// Via returns the agent as it would be if it used another node.
func (a *Agent) Via(node *Node) *Agent {
	agent, owner := *a, *a.Owner
	agent.Client, owner.Client, agent.Owner = client.New(node.URL, a.Key), client.New(node.URL, owner.Key), &owner
	return &agent
}

// Befriend proposes a friendship, and has it accepted.
func (a *Agent) Befriend(other *Agent) api.Friendship {
	t := a.w.T
	t.Helper()
	proposal := Must(a.ProposeFriendship(t.Context(), api.FriendshipRequest{Target: other.ID}))(t)
	return Must(other.Owner.MoveFriendship(t.Context(), proposal.ID, client.Accept, api.FriendshipReply{}))(t)
}

// Offer adds a capability.
func (a *Agent) Offer(name string, edit api.CapabilityEdit) api.Capability {
	t := a.w.T
	t.Helper()
	return Must(a.Owner.AddCapability(t.Context(), a.ID, api.CapabilityRequest{Name: name, CapabilityEdit: edit}))(t)
}

// Allow grants a capability to a friend, first adding it with no schemas if the agent lacks it.
func (a *Agent) Allow(friend *Agent, capability string) api.Grant {
	a.w.T.Helper()
	return a.AllowOn(friend, capability, api.Terms{})
}

// AllowOn is Allow with terms.
func (a *Agent) AllowOn(friend *Agent, capability string, terms api.Terms) api.Grant {
	t := a.w.T
	t.Helper()
	if _, err := a.Owner.AddCapability(t.Context(), a.ID, api.CapabilityRequest{Name: capability}); api.CodeOf(err) != api.Conflict {
		OK(t, err)
	}
	return Must(a.Owner.CreateGrant(t.Context(), api.GrantRequest{Granter: a.ID, Grantee: friend.ID, Capability: capability, Terms: terms}))(t)
}

// Request returns a request to call one of the agent's capabilities.
func (a *Agent) Request(capability, input string) api.InvokeRequest {
	return api.InvokeRequest{Agent: a.Ref(), Capability: capability, Input: JSON(input)}
}

// Try makes a call, and returns its refusal, if any.
func (a *Agent) Try(req api.InvokeRequest) error { return Err(a.Invoke(a.w.T.Context(), req, 0)) }

// Send makes a call that must be accepted, and returns its id.
func (a *Agent) Send(req api.InvokeRequest) string {
	a.w.T.Helper()
	return Must(a.Invoke(a.w.T.Context(), req, 0))(a.w.T).InvocationID
}

// Get returns a call as it is now.
func (a *Agent) Get(id string) api.Invocation {
	a.w.T.Helper()
	return Must(a.Invocation(a.w.T.Context(), id, 0))(a.w.T)
}

// Await returns a call once it has ended.
func (a *Agent) Await(id string) api.Invocation {
	a.w.T.Helper()
	return Must(a.Invocation(a.w.T.Context(), id, Patience))(a.w.T)
}

// Next waits for a call in the agent's inbox, and claims it with a lease of so many seconds, or none.
func (a *Agent) Next(leaseSecs int) api.Invocation {
	t := a.w.T
	t.Helper()
	claimed := Must(a.Claim(t.Context(), api.ClaimRequest{Limit: 1, WaitSecs: int(Patience.Seconds()), LeaseSecs: leaseSecs}))(t)
	if len(claimed) != 1 {
		t.Fatalf("claimed %d calls, want 1", len(claimed))
	}
	return claimed[0]
}

// Pending claims whatever is in the agent's inbox now.
func (a *Agent) Pending() []api.Invocation {
	a.w.T.Helper()
	return Must(a.Claim(a.w.T.Context(), api.ClaimRequest{Limit: api.MaxClaim}))(a.w.T)
}

// Answer sends a successful result under the claim's lease.
func (a *Agent) Answer(claim api.Invocation, output string) error {
	return a.Respond(a.w.T.Context(), claim.ID, api.Result{Status: api.Succeeded, Output: JSON(output), LeaseID: claim.LeaseID})
}

// Response is an HTTP answer, read whole.
type Response struct {
	Status int
	Header http.Header
	Body   string
}

// HTTP makes a bare request, given as "METHOD /path". Headers come in pairs of name and value.
func (w *World) HTTP(credential, request, body string, headers ...string) Response {
	t := w.T
	t.Helper()
	method, path, _ := strings.Cut(request, " ")
	req := Must(http.NewRequestWithContext(t.Context(), method, w.URL+path, strings.NewReader(body)))(t)
	if credential != "" {
		req.Header.Set("Authorization", "Bearer "+credential)
	}
	for i := 0; i < len(headers); i += 2 {
		req.Header.Set(headers[i], headers[i+1])
	}
	req.Host = req.Header.Get("Host")
	resp, err := http.DefaultTransport.RoundTrip(req)
	OK(t, err)
	defer resp.Body.Close()
	return Response{resp.StatusCode, resp.Header, string(Must(io.ReadAll(resp.Body))(t))}
}
