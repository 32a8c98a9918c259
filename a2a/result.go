package a2a

import (
	"cmp"
	"encoding/json"
	"fmt"

	"github.com/parley-relay/parley/api"
	"github.com/parley-relay/parley/internal/format/suggest"
	"github.com/parley-relay/parley/internal/format/wire"
)

// Result returns a task that is no longer running as the result of its call, or as its
// question. It takes the news that is left.
func (t *Task) Result() api.Result {
	result := api.Result{Ending: &api.Ending{State: string(t.State), Direct: t.Direct, Events: t.News()}}
	commitment, badCommitment := t.commitment()
	switch {
	case t.State.Asking():
		result.Status, result.Ending.Message = api.NeedsInput, cmp.Or(t.Message.Content(), new(api.Message))
	case t.State != Completed:
		result.Status, result.ErrorCode = api.Failed, api.UpstreamFailed
		result.Error = fmt.Sprintf("the gateway's task ended as %s: %s", t.State, cmp.Or(t.Reason(), "it gave no reason"))
	case badCommitment != nil:
		return invalidReply(fmt.Errorf("in metadata.parley, %w", badCommitment)).Result()
	default:
		result.Status, result.Ending.Message, result.Commitment = api.Succeeded, new(t.answer()), commitment
	}
	return result
}

// commitment finds metadata.parley.commitment on the task, its message or an artifact.
func (t *Task) commitment() (*api.Commitment, error) {
	places := []json.RawMessage{t.Metadata, api.OrZero(t.Message).Metadata}
	for _, artifact := range t.Artifacts {
		places = append(places, artifact.Metadata)
	}
	for _, metadata := range places {
		var parley struct {
			Commitment *api.Commitment `json:"commitment"`
		}
		if raw := wire.Member(metadata, "parley"); raw != nil {
			if err := checkCommitmentKey(raw); err != nil {
				return nil, err
			}
			if err := wire.Unmarshal(raw, &parley); err != nil || parley.Commitment != nil {
				return parley.Commitment, err
			}
		}
	}
	return nil, nil
}

// checkCommitmentKey refuses a misspelt "commitment", which would pass unjudged. Other keys
// are fine: the server may be a relay, or may repeat the metadata that it was sent.
func checkCommitmentKey(parley json.RawMessage) error {
	const key = "commitment"
	given, err := fieldsOf(parley)
	if err != nil {
		return err
	}
	for name := range given {
		if name != key && suggest.Misspelt(name, []string{key}) != "" {
			return fmt.Errorf("metadata.parley has %q; did you mean %s?", name, key)
		}
	}
	return nil
}

// Result returns the failure as the result of its call, for when that is not tried again.
func (f *Failure) Result() api.Result {
	result := api.Result{Status: api.Failed, ErrorCode: api.UpstreamFailed, Error: f.Reason}
	if f.Fate == Unknown {
		result.ErrorCode = api.OutcomeUnknown
		result.Error += ", so the call may or may not have run"
	}
	if f.Code == CodeContentType {
		result.Ending = &api.Ending{ErrorCode: f.Code}
	}
	return result
}
