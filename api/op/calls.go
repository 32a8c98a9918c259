package op

import (
	"net/http"

	"github.com/parley-relay/parley/api"
)

// Calls and their approvals.
var (
	Invoke           = declare[api.InvokeRequest, api.InvokeAnswer]("POST /v1/invoke", AnyKey, "Make a call; with ?wait, also wait for its result").payload().waits().onSocket().answers(http.StatusAccepted)
	ListInvocations  = declare[api.Filter, api.List[api.Invocation]]("GET /v1/invocations", AnyKey, "List the calls that your agents made or received")
	GetInvocation    = declare[api.Wait, api.Invocation]("GET /v1/invocations/:id", AnyKey, "Get a call; with ?wait, once it has ended or needs input").onSocket()
	CancelInvocation = declare[None, api.Invocation]("POST /v1/invocations/:id/cancel", AnyKey, "Cancel a call that you made")
	Reply            = declare[api.Reply, api.Invocation]("POST /v1/invocations/:id/reply", AnyKey, "Answer the question of a call that you made; with ?wait, also wait for its result").payload().waits()
	Getstream        = declare[api.Resumption, api.Event]("GET /v1/invocations/:id/events", AnyKey, "Follow a call until it ends, as server-sent events; resume with Last-Event-ID")
	Claim            = declare[api.ClaimRequest, []api.Invocation]("GET /v1/inbox", AnyKey, "Claim calls; with ?wait, wait for one").onSocket()
	Respond          = declare[api.Result, api.Invocation]("POST /v1/invocations/:id/result", AnyKey, "End a claimed call with its result, or ask its caller a question").payload().onSocket()
	Report           = declare[api.Progress, api.Invocation]("POST /v1/invocations/:id/events", AnyKey, "Report progress on a claimed call").payload()
	Heartbeat        = declare[api.LeaseRequest, api.Invocation]("POST /v1/invocations/:id/heartbeat", AnyKey, "Renew the lease of a claim").onSocket()
	Release          = declare[api.LeaseRequest, api.Invocation]("POST /v1/invocations/:id/release", AnyKey, "Give back a claim that was not worked on")
	Socket           = declare[None, None]("GET /v1/socket", AnyKey, "Open a WebSocket that carries many calls, claims and results at once").answers(http.StatusSwitchingProtocols)

	ListApprovals = declare[api.StatusFilter, api.List[api.Approval]]("GET /v1/approvals", Owner, "List the held calls and draft results that wait for you")
	GetApproval   = declare[None, api.Approval]("GET /v1/approvals/:id", Owner, "Get an approval")
	Approve       = declare[api.Decision, api.Approval]("POST /v1/approvals/:id/approve", Owner, "Let a held call or a draft result through")
	Deny          = declare[api.Decision, api.Approval]("POST /v1/approvals/:id/deny", Owner, "Refuse a held call or a draft result, which ends the call")
)
