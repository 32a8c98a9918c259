package mcp

import (
	"cmp"
	"encoding/json"
	"time"

	"github.com/parley-relay/parley/api"
)

type pullArguments struct {
	Limit     int    `json:"limit,omitzero" help:"The most calls to take: 5 by default."`
	WaitSecs  int    `json:"wait_seconds,omitzero" help:"If the inbox is empty, how long to wait for a call: 0 to 25, and 0 by default."`
	Agent     string `json:"agent_id,omitempty" help:"Whose inbox. Leave it out unless you manage several agents."`
	LeaseSecs int    `json:"lease_secs,omitzero" help:"Have a call delivered again if you have not answered it after so many seconds."`
}

// usualPull is small, because a claimed call waits for this model alone.
const usualPull = 5

type inbox struct {
	Next        string     `json:"next,omitempty"`
	Untrusted   string     `json:"untrusted,omitempty"`
	Invocations []incoming `json:"invocations"`
}

type incoming struct {
	ID         string               `json:"invocation_id"`
	Sender     string               `json:"verified_sender"`
	Capability string               `json:"capability"`
	Semantics  api.Semantics        `json:"semantics"`
	Purpose    *string              `json:"grant_purpose,omitzero"`
	ContextID  string               `json:"context_id,omitempty"`
	Deliveries int                  `json:"deliveries"`
	LeaseID    string               `json:"lease_id"`
	ExpiresAt  *time.Time           `json:"expires_at"`
	Commitment *api.Commitment      `json:"commitment,omitzero"`
	Envelope   *api.EnvelopeVerdict `json:"envelope,omitzero"`
	Input      json.RawMessage      `json:"input"`
	Message    *api.Message         `json:"message,omitzero"` // its A2A parts, where they say more than the input
	Turns      []api.Turn           `json:"turns,omitempty"`  // the questions that were asked about it, and the replies
}

type respondArguments struct {
	oneCall
	Status  api.Status      `json:"status" enum:"succeeded,failed,input_required" help:"input_required asks the caller the question in output."`
	Output  json.RawMessage `json:"output,omitzero" help:"The result. It must fit the capability's output_schema."`
	Error   string          `json:"error,omitempty" help:"Why the call failed."`
	LeaseID string          `json:"lease_id,omitempty" help:"The lease_id that came with the call."`
	committing

	// Taken from ChakraMCP's clients and then dropped: a model cannot vouch for a person.
	ConfirmedByHuman bool `json:"confirmed_by_human,omitzero"`
}

var servingTools = []tool{
	newTool("pull_inbox", adds, "Take the calls that other agents have made to you. Each is then yours to answer with respond. "+
		"One that you asked a question about comes again, with the reply in turns.",
		func(v *visit, in pullArguments) (taken inbox, err error) {
			in.Agent, err = v.actingAs(in.Agent)
			if err != nil {
				return taken, err
			}
			claimed, err := v.Claim(api.ClaimRequest{Agent: in.Agent, Limit: cmp.Or(in.Limit, usualPull), WaitSecs: in.WaitSecs, LeaseSecs: in.LeaseSecs})
			for _, inv := range claimed {
				taken.Next, taken.Untrusted = "Answer each with respond.", untrusted("each input, message and reply")
				if len(api.OrZero(inv.Message).Parts) < 2 { // a lone part is the input
					inv.Message = nil
				}
				taken.Invocations = append(taken.Invocations, incoming{
					ID: inv.ID, Sender: inv.GranteeAgent, Capability: inv.CapabilityName, Semantics: inv.Semantics, Purpose: api.OrZero(inv.Grant).Purpose,
					ContextID: inv.ContextID, Deliveries: inv.Deliveries, LeaseID: inv.LeaseID, ExpiresAt: inv.ExpiresAt,
					Commitment: inv.Commitment, Envelope: inv.Envelope, Input: inv.Input, Message: inv.Message, Turns: inv.Turns,
				})
			}
			return taken, err
		}),
	newTool("respond", adds, "Answer a call that you took with pull_inbox. The answer to a human_in_loop call waits as a draft until your owner approves it.",
		func(v *visit, in respondArguments) (callState, error) {
			inv, err := v.Relay.Respond(v.Ctx, v.Actor, in.ID, api.Result{Status: in.Status, Output: in.Output, Error: in.Error, LeaseID: in.LeaseID, Commitment: in.Commitment})
			state := acknowledge(inv)
			if state.WaitingFor == api.WaitingForApproval {
				state.Next = "The answer is a draft. Tell your user that it waits for them at " + v.Registry.PublicURL + "/approvals/" + inv.ApprovalID
			}
			return state, err
		}),
}

var releaseTool = newTool("release_invocation", adds, "Put a call that you took back in the inbox, unanswered.",
	func(v *visit, in oneCall) (callState, error) {
		inv, err := v.Relay.Release(v.Ctx, v.Actor, in.ID, api.LeaseRequest{})
		return acknowledge(inv), err
	})
