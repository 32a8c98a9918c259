package grants

import (
	"cmp"
	"context"
	"fmt"
	"log/slog"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/parley-relay/parley/api"
	"github.com/parley-relay/parley/internal/domain/outbox"
	"github.com/parley-relay/parley/internal/domain/txn"
	"github.com/parley-relay/parley/store"
)

// Limits on the requests that one agent has pending.
const (
	maxAsks      = 100
	maxAsksOfOne = 10
)

var requestActions = map[api.RequestStatus]store.Action{
	api.RequestPending:   store.NewAction("access_request.create"),
	api.RequestAccepted:  store.NewAction("access_request.accept"),
	api.RequestDenied:    store.NewAction("access_request.deny"),
	api.RequestCancelled: store.NewAction("access_request.cancel"),
}

// RequestAccess asks an agent's owner for a capability, proposing friendship too if need
// be. An agent credential may do this. Asking again returns the request that is pending.
func (g *Grants) RequestAccess(ctx context.Context, actor txn.Actor, ask api.AccessAsk) (api.AccessRequest, error) {
	// Agents ask each time that they try, and a repeat should not cost an update of authority.
	repeat, err := g.reg.Read(ctx, actor, func(v *txn.Viewer) (api.AccessRequest, error) {
		r, err := draftRequest(v, ask)
		return showRequest(v, r), err
	})
	if repeat.ID != "" || err != nil {
		return repeat, err
	}
	return g.reg.Write(ctx, actor, store.Authority, func(e *txn.Editor) (api.AccessRequest, error) {
		r, err := draftRequest(e.Viewer, ask)
		if r.ID != "" || err != nil {
			return showRequest(e.Viewer, r), err
		}
		if err := e.SpendAsk(r.Requester); err != nil {
			return api.AccessRequest{}, err
		}
		if len(store.FriendshipsBetween(e, r.Requester, r.Target)) == 0 {
			message := cmp.Or(r.Reason, "I would like to call "+r.Capability+".")
			r.FriendshipID = initiate(e, store.Friendship{Proposer: r.Requester, Target: r.Target, Message: message}).ID
		}
		r.ID, r.Status, r.CreatedAt = store.NewID(), api.RequestPending, e.Now
		saveRequest(e, r)
		outbox.Tell(e, store.Agents.Ref(e, r.Target), api.AccessRequested, r.ID)
		return showRequest(e.Viewer, r), nil
	})
}

// draftRequest returns the same request if it is pending, and otherwise one with no id.
func draftRequest(v *txn.Viewer, ask api.AccessAsk) (r store.AccessRequest, err error) {
	if ask.Agent == "" {
		return r, api.Errorf(api.InvalidRequest, "agent is required").WithHint("name the agent to ask, as account/slug")
	}
	requester, err := v.OwnAgent(ask.From)
	if err != nil {
		return r, err
	}
	target, err := v.Peer(requester, ask.Agent)
	if err != nil {
		return r, err
	}
	r = store.AccessRequest{Requester: requester.ID, Target: target.ID, Capability: ask.Capability, Reason: strings.TrimSpace(ask.Reason)}
	capability, _ := txn.FindCapability(v, target, ask.Capability)
	if v.SeesCapability(target, capability) {
		r.Capability = capability.Name
	}
	pending := pendingBetween(v, requester.ID, target.ID)
	if i := slices.IndexFunc(pending, func(p store.AccessRequest) bool { return p.Capability == r.Capability }); i >= 0 {
		return pending[i], nil
	}
	switch grant, granted := v.ActiveGrant(capability.ID, requester.ID); {
	case requester.ID == target.ID:
		return r, api.Errorf(api.InvalidRequest, "an agent cannot ask itself for access")
	case !txn.IsCapabilityName(r.Capability):
		return r, api.Errorf(api.InvalidRequest, "%.80q is not the name of a capability", r.Capability).
			WithStep(api.ListCapabilities, target.Ref())
	case granted:
		return r, api.Errorf(api.Conflict, "that is already granted, by %s", grant.ID).WithHint("call it")
	case len(pending) >= maxAsksOfOne || len(store.PendingRequests(v, requester.ID)) >= maxAsks:
		return r, api.Errorf(api.Conflict, "an agent can have %d requests pending, and %d with any one agent", maxAsks, maxAsksOfOne).
			WithStep(api.CancelRequests)
	}
	return r, cmp.Or(txn.CheckText("reason", r.Reason, maxMessage), v.AffordAsk(requester.ID))
}

func pendingBetween(r store.Reader, requester, target string) []store.AccessRequest {
	return slices.DeleteFunc(store.PendingRequests(r, requester), func(p store.AccessRequest) bool { return p.Target != target })
}

func saveRequest(e *txn.Editor, r store.AccessRequest) {
	store.AccessRequests.Put(e.Tx, r)
	Audit(e, requestActions[r.Status], r.ID, r.Requester, r.Target, func(from, to string) string {
		return fmt.Sprintf("the request from %s for %s of %s is %s", from, r.Capability, to, r.Status)
	})
	e.Tx.Notify(requestTopic(r.ID))
}

func requestTopic(id string) store.Topic { return store.Topic("request/" + id) }

func closeRequest(e *txn.Editor, r store.AccessRequest, status api.RequestStatus) {
	r.Status, r.DecidedAt = status, e.Now
	saveRequest(e, r)
	switch requester := store.Agents.Ref(e, r.Requester); status {
	case api.RequestAccepted:
		outbox.Tell(e, requester, api.AccessGranted, r.ID)
	case api.RequestDenied:
		outbox.Tell(e, requester, api.AccessDenied, r.ID)
	}
}

// acceptAnsweredRequest accepts the request that a new grant answers, if there is one.
func acceptAnsweredRequest(e *txn.Editor, grant store.Grant) {
	for _, r := range pendingBetween(e, grant.Grantee, grant.Granter) {
		if r.Capability == grant.CapabilityID || r.Capability == store.Capabilities.Ref(e, grant.CapabilityID).Name {
			r.GrantID = grant.ID
			closeRequest(e, r, api.RequestAccepted)
		}
	}
}

// dropRequests closes the requests between two agents whose last friendship has just failed or ended.
func dropRequests(e *txn.Editor, f store.Friendship) {
	for _, r := range append(pendingBetween(e, f.Proposer, f.Target), pendingBetween(e, f.Target, f.Proposer)...) {
		status := api.RequestCancelled
		if f.Status == api.FriendshipRejected && f.Target == r.Target {
			status, r.Response = api.RequestDenied, f.Response
		}
		closeRequest(e, r, status)
	}
}

// AcceptRequest makes the friendship and the grant that a request asks for, on the reply's terms.
func (g *Grants) AcceptRequest(ctx context.Context, actor txn.Actor, id string, reply api.AccessReply) (api.AccessRequest, error) {
	if err := cmp.Or(actor.RequireOwner(), CheckTerms(&reply.Terms)); err != nil {
		return api.AccessRequest{}, err
	}
	err := g.vetConstraints(ctx, actor, &reply.Terms, func(v *txn.Viewer) ([]store.Capability, error) {
		r, err := answerable(v, id, api.RequestAccepted, reply.Message)
		if err != nil {
			return nil, err
		}
		return grantable(v, r.Target, r.Capability)
	})
	if err != nil {
		return api.AccessRequest{}, err
	}
	return g.answerRequest(ctx, actor, id, api.RequestAccepted, reply.Message, func(e *txn.Editor, r store.AccessRequest) error {
		requester, target := store.Agents.Ref(e, r.Requester), store.Agents.Ref(e, r.Target)
		store.AccessRequests.Put(e.Tx, r) // with the response, for the grant to settle
		Befriend(e, requester, target)
		_, err := Issue(e, target, requester, r.Capability, reply.Terms)
		return err
	})
}

// DenyRequest refuses a request, and the friendship too if that was proposed only for it.
func (g *Grants) DenyRequest(ctx context.Context, actor txn.Actor, id, message string) (api.AccessRequest, error) {
	if err := actor.RequireOwner(); err != nil {
		return api.AccessRequest{}, err
	}
	return g.answerRequest(ctx, actor, id, api.RequestDenied, message, func(e *txn.Editor, r store.AccessRequest) error {
		abandon(e, r, api.RequestDenied, api.FriendshipRejected)
		return nil
	})
}

// CancelRequest withdraws a request, and the friendship too if that was proposed only for it.
func (g *Grants) CancelRequest(ctx context.Context, actor txn.Actor, id string) (api.AccessRequest, error) {
	return g.answerRequest(ctx, actor, id, api.RequestCancelled, "", func(e *txn.Editor, r store.AccessRequest) error {
		abandon(e, r, api.RequestCancelled, api.FriendshipCancelled)
		return nil
	})
}

// abandon closes a request that gets no grant. Its proposal of friendship passes to another
// request that needs it, or else closes too.
func abandon(e *txn.Editor, r store.AccessRequest, status api.RequestStatus, friendshipStatus api.FriendshipStatus) {
	closeRequest(e, r, status)
	f := store.Friendships.Ref(e, r.FriendshipID)
	if f.Status != api.FriendshipProposed {
		return
	}
	if others := pendingBetween(e, r.Requester, r.Target); len(others) > 0 {
		others[0].FriendshipID = f.ID
		store.AccessRequests.Put(e.Tx, others[0])
		return
	}
	decide(e, f, friendshipStatus, r.Response)
}

func (g *Grants) answerRequest(
	ctx context.Context, actor txn.Actor, id string, status api.RequestStatus, response string, apply func(*txn.Editor, store.AccessRequest) error,
) (api.AccessRequest, error) {
	check := func(v *txn.Viewer) (store.AccessRequest, error) {
		return answerable(v, id, status, response)
	}
	return g.reg.Change(ctx, actor, check, func(e *txn.Editor, r store.AccessRequest) (api.AccessRequest, error) {
		r.Response = response
		err := apply(e, r)
		return showRequest(e.Viewer, store.AccessRequests.Ref(e, id)), err
	})
}

// answerable returns a pending request, if the actor may give it this status and response.
func answerable(v *txn.Viewer, id string, status api.RequestStatus, response string) (store.AccessRequest, error) {
	r, err := findRequest(v, id)
	err = cmp.Or(err, txn.CheckText("response_message", response, maxMessage))
	if err != nil {
		return r, err
	}
	side, sideName := r.Target, "target's owner"
	if status == api.RequestCancelled {
		side, sideName = r.Requester, "requester"
	}
	if !v.ActsAsID(side) {
		return r, api.Errorf(api.Forbidden, "a request can be %s only by its %s", status, sideName)
	}
	if !r.Pending() {
		return r, api.Errorf(api.Conflict, "the request is already %s", r.Status)
	}
	return r, nil
}

// AccessRequest returns one that the actor made or received, once it is decided or the wait is over.
func (g *Grants) AccessRequest(ctx context.Context, actor txn.Actor, id string, wait time.Duration) (shown api.AccessRequest, err error) {
	err = g.reg.Await(ctx, requestTopic(id), wait, func(bool) (done bool, err error) {
		shown, err = g.reg.Read(ctx, actor, func(v *txn.Viewer) (api.AccessRequest, error) {
			r, err := findRequest(v, id)
			return showRequest(v, r), err
		})
		return shown.Status != api.RequestPending, err
	})
	return shown, err
}

// AccessRequests lists the requests that the actor made or received, newest first.
func (g *Grants) AccessRequests(ctx context.Context, actor txn.Actor, filter api.Filter) (api.List[api.AccessRequest], error) {
	return List[store.AccessRequest, api.AccessRequest, api.RequestStatus]{
		Outbound: store.RequestsByRequester.Having(filter.Status), Inbound: store.RequestsByTarget.Having(filter.Status),
		ID:       func(r store.AccessRequest) string { return r.ID },
		Statuses: slices.Sorted(maps.Keys(requestActions)),
		Status:   func(_ *txn.Viewer, r store.AccessRequest) api.RequestStatus { return r.Status },
		Show:     showRequest,
	}.Read(ctx, g.reg, actor, filter)
}

func findRequest(v *txn.Viewer, id string) (store.AccessRequest, error) {
	r, found := store.AccessRequests.Get(v, id)
	if !found || (!v.ActsAsID(r.Requester) && !v.ActsAsID(r.Target)) {
		return store.AccessRequest{}, api.Errorf(api.NotFound, "you have no access request %.80q", id).WithStep(api.FindID, "requests")
	}
	return r, nil
}

func showRequest(v *txn.Viewer, r store.AccessRequest) api.AccessRequest {
	shown := api.AccessRequest{
		ID: r.ID, Status: r.Status, Requester: v.Summary(r.Requester), Target: v.Summary(r.Target), CapabilityName: r.Capability,
		Reason: r.Reason, ResponseMessage: api.OrNil(r.Response), FriendshipID: api.OrNil(r.FriendshipID), GrantID: api.OrNil(r.GrantID),
		CreatedAt: r.CreatedAt, DecidedAt: api.OrNil(r.DecidedAt), IRequested: v.ActsAsID(r.Requester), IReceived: v.ActsAsID(r.Target),
	}
	target := store.Agents.Ref(v, r.Target)
	if c, _ := txn.FindCapability(v, target, r.Capability); v.SeesCapability(target, c) {
		shown.CapabilityID, shown.CapabilityName = &c.ID, c.Name
	}
	return shown
}

// requestDays is how long an access request waits for an answer.
const requestDays = 30

// Run cancels the access requests that nobody answers, until ctx ends.
func (g *Grants) Run(ctx context.Context, log *slog.Logger) {
	txn.Every(ctx, time.Minute, log, "cancel unanswered requests", g.cancelUnanswered)
}

func (g *Grants) cancelUnanswered(ctx context.Context) error {
	const batch = 100 // calls wait for each update
	unanswered := func(v *txn.Viewer) []store.AccessRequest {
		return store.PendingRequestsByAge.Below(v, store.SortableTime(v.Now.AddDate(0, 0, -requestDays)), batch)
	}
	for {
		// Look first, since even an update that changes nothing would pause calls.
		due, err := g.reg.Read(ctx, txn.Nobody, func(v *txn.Viewer) (bool, error) { return len(unanswered(v)) > 0, ctx.Err() })
		if !due {
			return err
		}
		err = g.reg.Do(ctx, txn.Nobody, store.Authority, func(e *txn.Editor) error {
			for _, r := range unanswered(e.Viewer) {
				r = store.AccessRequests.Ref(e, r.ID) // the one before may have handed it a proposal
				r.Response = fmt.Sprintf("Nobody answered within %d days.", requestDays)
				abandon(e, r, api.RequestCancelled, api.FriendshipCancelled)
			}
			return nil
		})
		if err != nil {
			return err
		}
	}
}
