// Command two-assistants shows two people's assistants settling things between them,
// with the relay holding each to what its owner has delegated.
package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"strings"
	"time"

	"github.com/parley-relay/parley/api"
	"github.com/parley-relay/parley/examples/internal/stage"
)

const (
	annsManifest = `
scopes: [calendar:rw, email:read_draft, commit_financial:never]
limits:
  max_meeting_minutes: 60
  quiet_hours: {tz: Europe/Oslo, start: "21:00", end: "07:00"}
escalation: [family, legal, money]
`
	bobsManifest = `{"scopes": ["calendar:rw"], "limits": {"max_meeting_minutes": 120}}`
)

func main() {
	if err := run(context.Background()); err != nil {
		fmt.Fprintln(os.Stderr, "two-assistants:", err)
		os.Exit(1)
	}
}

type story struct {
	ann, bob stage.Cast
	contract api.Contract
}

func run(ctx context.Context) error {
	return stage.Run(ctx, func(relayURL string) error {
		s := new(story)
		return stage.Tell(ctx,
			stage.Step{Title: "Ann and Bob each give their assistant a manifest", Run: func(ctx context.Context) error { return s.meet(ctx, relayURL) }},
			stage.Step{Title: "The assistants propose a contract, and both people approve it", Run: s.agree},
			stage.Step{Title: "A meeting of 30 minutes goes through", Run: s.commit(meeting(10, 30))},
			stage.Step{Title: "One of 90 minutes waits for Ann", Run: s.commit(meeting(10, 90))},
			stage.Step{Title: "So does one in her quiet hours", Run: s.commit(meeting(22, 30))},
			stage.Step{Title: "A payment is denied", Run: s.commit(api.Commitment{Tier: api.Tentative, Terms: api.CommitmentTerms{Amount: new(api.USD(25_00))}})},
			stage.Step{Title: "Ending the contract stops a commitment that is still queued", Run: s.end})
	})
}

func meeting(hourInOslo, minutes int) api.Commitment {
	start := time.Date(2031, time.January, 14, hourInOslo, 0, 0, 0, time.FixedZone("CET", 3600))
	return api.Commitment{Tier: api.Firm, Scope: "calendar:rw", Terms: api.CommitmentTerms{Start: start, Minutes: minutes}}
}

func (s *story) meet(ctx context.Context, relayURL string) (err error) {
	for _, person := range []struct {
		cast           *stage.Cast
		name, manifest string
	}{{&s.ann, "ann", annsManifest}, {&s.bob, "bob", bobsManifest}} {
		*person.cast, err = stage.Enter(ctx, relayURL, person.name, api.AgentRequest{Slug: "assistant"})
		if err != nil {
			return err
		}
		signed, err := person.cast.Owner.SetManifestFile(ctx, "assistant", []byte(person.manifest))
		if err != nil {
			return err
		}
		stage.Show("%s, version %d: %s", person.cast.Ref(), signed.Version, strings.Join(signed.Scopes, ", "))
	}
	if err := s.ann.Befriend(ctx, s.bob); err != nil {
		return err
	}
	_, err = s.bob.Offer(ctx, api.CapabilityRequest{Name: "arrange"}, s.ann)
	return err
}

func (s *story) agree(ctx context.Context) (err error) {
	s.contract, err = s.ann.Self.ProposeContract(ctx, api.ContractRequest{Target: s.bob.Ref(), Purpose: "Find times to meet", Scopes: []string{"calendar:rw"}})
	if err != nil {
		return err
	}
	for _, d := range s.contract.Differences {
		stage.Show("%s: Ann's says %q, and Bob's %q", d.Topic, d.Proposer, d.Target)
	}
	for _, person := range []stage.Cast{s.ann, s.bob} {
		s.contract, err = person.Owner.ApproveContract(ctx, s.contract.ID, s.contract.Hash)
		if err != nil {
			return err
		}
	}
	stage.Show("the contract is %s", s.contract.Status)
	return nil
}

func (s *story) send(ctx context.Context, commitment api.Commitment) (api.InvokeAnswer, error) {
	return s.ann.Self.Invoke(ctx, api.InvokeRequest{Agent: s.bob.Ref(), Capability: "arrange", Input: json.RawMessage(`{}`), Commitment: &commitment}, 0)
}

// commit has Ann's assistant make a commitment, and shows where it gets to.
func (s *story) commit(commitment api.Commitment) func(context.Context) error {
	return func(ctx context.Context) error {
		answer, err := s.send(ctx, commitment)
		if denial, denied := errors.AsType[*api.Error](err); denied {
			stage.Show("%s: %s", denial.Code, denial.Message)
		} else if err != nil {
			return err
		}
		if answer.WaitingFor != nil {
			waiting, err := s.ann.Owner.Approvals(ctx, api.Filter{})
			if err != nil {
				return err
			}
			stage.Show("Ann is asked: %s", strings.Join(waiting.Items[0].Explanations, " "))
		}
		return s.showInbox(ctx)
	}
}

func (s *story) showInbox(ctx context.Context) error {
	calls, err := s.bob.Self.Claim(ctx, api.ClaimRequest{})
	for _, call := range calls {
		stage.Show("Bob's assistant receives: %s", call.Commitment.Describe())
	}
	if len(calls) == 0 {
		stage.Show("Bob's assistant receives nothing")
	}
	return err
}

func (s *story) end(ctx context.Context) error {
	queued, err := s.send(ctx, meeting(14, 45))
	if err != nil {
		return err
	}
	if _, err := s.bob.Owner.EndContract(ctx, s.contract.ID); err != nil {
		return err
	}
	call, err := s.ann.Self.Invocation(ctx, queued.InvocationID, 0)
	if err != nil {
		return err
	}
	stage.Show("the call is %s, with %s", call.Status, api.OrZero(call.ErrorCode))
	return s.showInbox(ctx)
}
