package grants_test

import (
	"fmt"
	"math/rand/v2"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/parley-relay/parley/a2a"
	"github.com/parley-relay/parley/api"
	"github.com/parley-relay/parley/api/op"
	"github.com/parley-relay/parley/internal/delegation"
	"github.com/parley-relay/parley/internal/format/wire"
	. "github.com/parley-relay/parley/internal/testing/relaytest"
	"github.com/parley-relay/parley/internal/testing/storetest"
)

type assistants struct {
	t        *testing.T
	ann, bob *Agent
	contract api.Contract
}

func setManifest(t *testing.T, a *Agent, minutes int, more string) api.Manifest {
	t.Helper()
	return Must(a.Owner.SetManifestFile(t.Context(), a.ID, fmt.Appendf(nil, "scopes: [calendar:rw]\nlimits: {max_meeting_minutes: %d}\n%s", minutes, more)))(t)
}

// underContract gives both a limit of an hour. Ann may call Bob's "book".
func underContract(t *testing.T, w *World, more string) *assistants {
	s := &assistants{t: t}
	s.ann, s.bob = w.Friends("ann", "bob")
	s.bob.Allow(s.ann, "book")
	setManifest(t, s.ann, 60, more)
	setManifest(t, s.bob, 60, "")
	s.agree()
	return s
}

func (s *assistants) propose() (api.Contract, error) {
	return s.ann.ProposeContract(s.t.Context(), api.ContractRequest{
		Target: s.bob.ID, Purpose: "meet", Scopes: []string{"calendar:rw"}, Constraints: api.ContractConstraints{CancelNoticeMinutes: 60},
	})
}

func (s *assistants) agree() {
	s.contract = Must(s.propose())(s.t)
	for _, a := range []*Agent{s.ann, s.bob} {
		s.contract = Must(a.Owner.ApproveContract(s.t.Context(), s.contract.ID, s.contract.Hash))(s.t)
	}
}

func firm(minutes int) *api.Commitment {
	return &api.Commitment{Tier: api.Firm, Scope: "calendar:rw", Terms: api.CommitmentTerms{Minutes: minutes}}
}

func (s *assistants) booking(commitment *api.Commitment) api.InvokeRequest {
	req := s.bob.Request("book", `"private"`)
	req.Commitment = commitment
	return req
}

func (s *assistants) isHeld(minutes int) bool {
	return s.ann.Get(s.ann.Send(s.booking(firm(minutes)))).WaitingFor != nil
}

func waiting(t *testing.T, a *Agent) []api.Approval {
	return Must(a.Owner.Approvals(t.Context(), api.Filter{}))(t).Items
}

func TestManifestsFormASignedChain(t *testing.T) {
	Each(t, func(t *testing.T, w *World) {
		ann, bob := w.Friends("ann", "bob")
		first, second := setManifest(t, ann, 60, ""), setManifest(t, ann, 30, "version: 2")
		Refused(t, Err(ann.Owner.SetManifestFile(t.Context(), ann.ID, wire.MustMarshal(first))), api.Conflict, "version 3")
		Equal(t, Must(bob.Manifest(t.Context(), ann.ID, 0))(t), second)
		Refused(t, Err(bob.Manifest(t.Context(), ann.ID, 1)), api.NotFound)
		Refused(t, Err(w.NewAgent("eve").Manifest(t.Context(), ann.ID, 0)), api.NotFound)
		Must(w.Admin.RotateSigningKey(t.Context(), api.RotateRequest{Now: true}))(t)

		keys := Must(a2a.ParseJWKS([]byte(w.HTTP("", "GET "+a2a.JWKSPath, "").Body)))(t)
		document := w.HTTP(ann.Key, "GET /v1/agents/ann-bot/manifest?version=1", "").Body
		_, hash, err := delegation.VerifyDocument(JSON(document), keys)
		Equal(t, []any{hash, err}, []any{*second.Prev, nil})
		if _, _, err := delegation.VerifyDocument(JSON(strings.Replace(document, ":60", ":90", 1)), keys); err == nil {
			t.Error("a changed manifest verifies")
		}
	})
}

func TestContractTakesBothPrincipalsAndTheRightHash(t *testing.T) {
	Each(t, func(t *testing.T, w *World) {
		s := &assistants{t: t}
		s.ann, s.bob = w.Friends("ann", "bob")
		s.bob.Allow(s.ann, "book")
		Refused(t, s.ann.Try(s.booking(firm(30))), api.NoManifest)
		setManifest(t, s.ann, 60, "profiles: [ical, fancy]")
		Refused(t, Err(s.propose()), api.NoManifest, "bob/bob-bot")
		setManifest(t, s.bob, 90, "profiles: [ical]")
		req := api.ContractRequest{Target: s.bob.ID, Purpose: "meet", Scopes: []string{"calendar:rw"}, Profiles: []string{"fancy"}, ExpiresAt: w.Clock.Now().Add(time.Hour)}
		Refused(t, Err(s.ann.ProposeContract(t.Context(), req)), api.NoCommonProfile)
		Contains(t, w.HTTP(s.ann.Key, "POST /v1/contracts", `{"constraints":{"max_minutes":5}}`).Body, "max_meeting_minutes")

		req.Profiles = []string{"fancy", "iCal", "pan.json.v1"}
		c := Must(s.ann.ProposeContract(t.Context(), req))(t)
		Equal(t, []any{c.Profile, c.Differences}, []any{"ical", []api.Difference{{Topic: "Longest meeting", Proposer: "60 minutes", Target: "90 minutes"}}})
		Refused(t, Err(s.bob.Owner.ApproveContract(t.Context(), c.ID, "another")), api.Conflict)
		Refused(t, Err(w.Admin.ApproveContract(t.Context(), c.ID, c.Hash)), api.NotFound)
		for range 2 {
			Must(s.ann.Owner.ApproveContract(t.Context(), c.ID, c.Hash))(t)
		}
		Refused(t, s.ann.Try(s.booking(firm(30))), api.NoRelationship)
		Equal(t, Must(s.bob.Owner.ApproveContract(t.Context(), c.ID, c.Hash))(t).Status, api.ContractActive)

		queued := s.ann.Send(s.booking(firm(30)))
		w.Clock.Advance(time.Hour)
		Equal(t, []any{len(s.bob.Pending()), Must(s.bob.Contract(t.Context(), c.ID))(t).Status}, []any{0, api.ContractExpired})
		Ended(t, s.ann.Get(queued), api.Rejected, api.NoRelationship)
	})
}

func TestHeldCommitmentIsItsOwnPrincipalsSecret(t *testing.T) {
	Each(t, func(t *testing.T, w *World) {
		s := underContract(t, w, "")
		Must(s.bob.Owner.UpdateCapability(t.Context(), s.bob.ID, "book", api.CapabilityEdit{Consent: &api.Consent{Required: true}}))(t)
		id := s.ann.Send(s.booking(firm(90)))
		Lacks(t, w.HTTP(s.bob.Owner.Key, "GET /v1/invocations", "").Body+w.HTTP(s.bob.Key, "GET /v1/invocations/"+id, "").Body, `"private"`, "calendar")
		held := waiting(t, s.ann)[0]
		Equal(t, []any{held.Reasons, held.Commitment.Terms.Minutes, len(waiting(t, s.bob))}, []any{[]string{api.OverLimit}, 90, 0})
		Refused(t, Err(s.bob.Owner.Approve(t.Context(), held.ID)), api.NotFound)

		Must(s.ann.Owner.Approve(t.Context(), held.ID))(t)
		Equal(t, len(s.bob.Pending()), 0)
		Must(s.bob.Owner.Approve(t.Context(), waiting(t, s.bob)[0].ID))(t)
		delivered := s.bob.Next(0).Commitment
		Equal(t, []any{delivered.Tier, delivered.ManifestVersion, delivered.ContractID}, []any{api.Firm, 1, s.contract.ID})

		id = s.ann.Send(s.booking(firm(90)))
		Must(s.ann.Owner.Deny(t.Context(), waiting(t, s.ann)[0].ID, "he is a bore"))(t)
		Contains(t, *s.ann.Get(id).ErrorMessage, "bore")
		Lacks(t, w.HTTP(s.bob.Key, "GET /v1/invocations/"+id, "").Body+w.HTTP(s.bob.Owner.Key, "GET /v1/audit", "").Body, "bore")

		s.ann.Send(s.booking(firm(90)))
		held = waiting(t, s.ann)[0]
		w.Clock.Advance(24 * time.Hour)
		Refused(t, Err(s.ann.Owner.Approve(t.Context(), held.ID)), api.Conflict, "lapsed")
	})
}

func TestNarrowingAppliesAtOnceAndWideningTakesANewContract(t *testing.T) {
	Each(t, func(t *testing.T, w *World) {
		s := underContract(t, w, "")
		setManifest(t, s.ann, 120, "")
		Equal(t, s.isHeld(90), true)
		s.agree()
		queued := s.ann.Send(s.booking(firm(90)))
		Equal(t, s.ann.Get(queued).WaitingFor, nil)

		setManifest(t, s.ann, 30, "")
		Equal(t, []any{*s.ann.Get(queued).WaitingFor, len(s.bob.Pending())}, []any{api.WaitingForApproval, 0})
		plain := s.ann.Send(s.booking(nil))
		Must(s.ann.Owner.RevokeManifest(t.Context(), s.ann.ID))(t)
		for _, id := range []string{queued, plain} {
			Ended(t, s.ann.Get(id), api.Rejected, api.NoManifest)
		}
		Equal(t, len(waiting(t, s.ann)), 0)
	})
}

func TestNarrowingLeavesADeliveredCommitmentAlone(t *testing.T) {
	t.Parallel()
	s := underContract(t, New(t, storetest.Bolt), "")
	id := s.ann.Send(s.booking(firm(45)))
	OK(t, s.bob.Respond(t.Context(), s.bob.Next(0).ID, api.Result{Status: api.NeedsInput, Output: JSON(`"Where?"`)}))
	setManifest(t, s.ann, 30, "")
	Must(s.ann.Reply(t.Context(), id, api.Reply{Input: JSON(`"Here."`)}))(t)
	Equal(t, len(s.bob.Pending()), 1)
}

func TestResultsCommitToo(t *testing.T) {
	Each(t, func(t *testing.T, w *World) {
		s := underContract(t, w, "")
		id := s.ann.Send(s.booking(nil))
		s.bob.Next(0)
		respond := func(c *api.Commitment) error {
			return s.bob.Respond(t.Context(), id, api.Result{Status: api.Succeeded, Output: JSON(`"yes"`), Commitment: c, ConfirmedByHuman: true})
		}
		Refused(t, respond(&api.Commitment{Tier: api.Firm, Scope: "travel:rw"}), api.ContractViolation)
		OK(t, respond(firm(90)))
		Equal(t, []any{s.ann.Get(id).ResultCommitment == nil, string(s.ann.Get(id).Output)}, []any{true, "null"})

		Must(s.bob.Owner.Approve(t.Context(), waiting(t, s.bob)[0].ID))(t)
		Equal(t, []any{s.ann.Get(id).ResultCommitment.Tier, string(s.ann.Get(id).Output)}, []any{api.Firm, `"yes"`})
	})
}

func TestFirstContactIsAskedOnceAndACapabilityCanRaiseTheTier(t *testing.T) {
	Each(t, func(t *testing.T, w *World) {
		ann, bob := w.Friends("ann", "bob")
		bob.Allow(ann, "chat")
		setManifest(t, ann, 60, "escalation: [first_contact]")
		ann.Send(bob.Request("chat", `1`))
		Must(ann.Owner.Approve(t.Context(), waiting(t, ann)[0].ID))(t)
		ann.Send(bob.Request("chat", `2`))
		Equal(t, len(bob.Pending()), 2)

		Must(bob.Owner.UpdateCapability(t.Context(), bob.ID, "chat", api.CapabilityEdit{MinTier: new(api.Firm)}))(t)
		Refused(t, ann.Try(bob.Request("chat", `3`)), api.NoRelationship)
	})
}

func TestKeptCommitmentsRelaxLimitsUntilOneIsBroken(t *testing.T) {
	Each(t, func(t *testing.T, w *World) {
		s := underContract(t, w, "ramp: [{kept: 0, percent: 25}, {kept: 2, percent: 100}]")
		report := func(by *Agent, id string, outcome api.Outcome) error {
			return Err(by.Owner.ReportOutcome(t.Context(), s.contract.ID, api.OutcomeReport{CommitmentID: id, Outcome: outcome}))
		}
		made := func(in time.Duration) string {
			c := firm(15)
			c.Terms.Start = w.Clock.Now().Add(in)
			id := s.ann.Send(s.booking(c))
			Refused(t, report(s.bob, id, api.Kept), api.Forbidden) // it has not arrived
			return s.bob.Next(0).ID
		}
		first, second, soon, later := made(0), made(0), made(59*time.Minute), made(2*time.Hour)
		Refused(t, report(s.ann, first, api.Kept), api.Forbidden)
		OK(t, report(s.bob, first, api.Kept))
		Refused(t, report(s.bob, first, api.Kept), api.Conflict)
		Equal(t, s.isHeld(30), true)
		OK(t, report(s.bob, second, api.Kept))
		OK(t, report(s.ann, later, api.CalledOff))
		Equal(t, []bool{s.isHeld(60), s.isHeld(61)}, []bool{false, true})

		Refused(t, report(s.ann, soon, api.CalledOff), api.Conflict, "notice")
		OK(t, report(s.bob, soon, api.Broken))
		OK(t, report(s.ann, soon, api.Disputed))
		Equal(t, []any{s.isHeld(30), len(s.bob.Pending())}, []any{true, 0})

		keys := Must(a2a.ParseJWKS([]byte(w.HTTP("", "GET "+a2a.JWKSPath, "").Body)))(t)
		log, prev := Must(s.ann.Reputation(t.Context(), s.contract.ID, api.Page{}))(t).Items, ""
		for i, entry := range log {
			_, hash, err := delegation.VerifyDocument(wire.MustMarshal(entry), keys)
			Equal(t, []any{entry.Seq, api.OrZero(entry.Prev), err}, []any{i + 1, prev, nil})
			prev = hash
		}
		Equal(t, len(log), 5)
	})
}

func TestAMisspeltTermIsRefused(t *testing.T) {
	Each(t, func(t *testing.T, w *World) {
		s := underContract(t, w, "")
		answer := w.HTTP(s.ann.Key, "POST /v1/invoke", `{"agent":"bob/bob-bot","capability":"book","commitment":{"tier":"T3","scope":"calendar:rw","terms":{"amount":500}}}`)
		Equal(t, answer.Status, http.StatusBadRequest)
		Contains(t, answer.Body, "did you mean amount_usd?")
	})
}

func TestAQuestionNeitherUndoesACommitmentNorOutlivesAManifest(t *testing.T) {
	Each(t, func(t *testing.T, w *World) {
		s := underContract(t, w, "")
		id := s.ann.Send(s.booking(firm(30)))
		question := api.Result{Status: api.NeedsInput, Output: JSON(`"where?"`)}
		OK(t, s.bob.Respond(t.Context(), s.bob.Next(0).ID, question))
		Must(s.ann.Reply(t.Context(), id, api.Reply{Input: JSON(`"here"`)}))(t)
		Must(s.bob.Owner.ReportOutcome(t.Context(), s.contract.ID, api.OutcomeReport{CommitmentID: id, Outcome: api.Kept}))(t)

		s.ann.Send(s.booking(nil))
		s.bob.Next(0)
		plain := s.bob.Next(0)
		Must(s.bob.Owner.RevokeManifest(t.Context(), s.bob.ID))(t)
		Refused(t, s.bob.Respond(t.Context(), plain.ID, question), api.NoManifest)
	})
}

// Two colluding agents try every route of the API, in random order, with real ids and
// bodies that an owner's credential would succeed with.
func TestNoSequenceOfAgentRequestsWidensAuthority(t *testing.T) {
	Each(t, func(t *testing.T, w *World) {
		s := underContract(t, w, "ramp: [{kept: 0, percent: 50}, {kept: 1, percent: 100}]")
		eve := w.NewAgent("eve")
		s.bob.Offer("secret", api.CapabilityEdit{})
		kept := s.ann.Send(s.booking(firm(15)))
		s.bob.Next(0)
		held := s.ann.Send(s.booking(firm(45)))
		setManifest(t, s.bob, 600, "")
		wider, proposal := Must(s.propose())(t), Must(eve.ProposeFriendship(t.Context(), api.FriendshipRequest{Target: s.bob.ID}))(t)
		authority := func() (facts []any) {
			for _, a := range []*Agent{s.ann, s.bob, eve} {
				for _, path := range []string{"/v1/grants", "/v1/friendships?status=accepted", "/v1/contracts?status=active", "/v1/agents/" + a.ID + "/manifest",
					"/v1/agents/" + a.ID + "/capabilities", "/v1/approvals?status=approved", "/v1/orgs"} {
					facts = append(facts, w.HTTP(a.Owner.Key, "GET "+path, "").Body)
				}
				facts = append(facts, len(Must(a.Owner.Keys(t.Context(), api.Page{}))(t).Items), len(Must(a.Owner.Agents(t.Context(), api.Page{}))(t).Items))
			}
			return append(facts, s.ann.Get(held).Deliveries, Must(s.bob.Contract(t.Context(), wider.ID))(t).Status)
		}
		before := authority()

		ids := map[string][]string{
			"approvals": {waiting(t, s.ann)[0].ID}, "contracts": {wider.ID, s.contract.ID}, "friendships": {proposal.ID}, "invocations": {held, kept},
		}
		body := `{"name":"secret2","slug":"new","hash":"` + wider.Hash + `","outcome":"kept","commitment_id":"` + kept + `","capabilities":["secret"],
			"granter_agent_id":"` + s.bob.ID + `","grantee_agent_id":"` + s.ann.ID + `","capability_id":"secret","target_agent_id":"` + eve.ID + `",
			"public_invoke":true,"public_monthly_quota_per_agent":9,"status":"succeeded","confirmed_by_human":true}`
		routes := slices.Clone(w.Server.REST.Routes)
		rng := rand.New(rand.NewPCG(8, 8))
		for range 2 {
			rng.Shuffle(len(routes), func(i, j int) { routes[i], routes[j] = routes[j], routes[i] })
			for _, route := range routes {
				if route.Method == http.MethodGet || (route.Credential <= op.Optional) || strings.HasSuffix(route.Path, "logout") {
					continue
				}
				for _, a := range []*Agent{s.ann, s.bob, eve} {
					for _, id := range append(ids[strings.Split(route.Path, "/")[2]], a.ID) {
						path := strings.NewReplacer(":id", id, ":agent", a.ID, ":capability", "secret", ":org", a.AccountSlug).Replace(route.Path)
						w.HTTP(a.Key, route.Method+" "+path, map[bool]string{true: "scopes: [all:rw]", false: body}[strings.HasSuffix(path, "manifest")])
					}
				}
			}
			Equal(t, authority(), before)
		}
	})
}
