package registry

import (
	"context"
	"encoding/base64"
	"time"

	"github.com/parley-relay/parley/api"
	"github.com/parley-relay/parley/internal/domain/auth"
	"github.com/parley-relay/parley/internal/domain/txn"
	"github.com/parley-relay/parley/store"
)

const (
	// AnswerLife is how long the answer to a form can be read again.
	AnswerLife = 24 * time.Hour

	// actionLimit bounds a form's action. One that is unfinished after this has lost its node.
	actionLimit = time.Minute
)

// Submission names one sending of a form.
type Submission struct {
	ID     string
	Secret string // encrypts the answer, and is never stored
}

func (s Submission) topic() store.Topic { return store.Topic("submission/" + s.ID) }

// Once runs a form's action at most once across all nodes, and returns its answer. A repeat
// waits for the first sending and gets the same answer. If the action is refused, nothing
// is remembered, so that the form can be tried again.
func (reg *Registry) Once(ctx context.Context, s Submission, action func(context.Context) ([]byte, error)) ([]byte, error) {
	// A browser drops its first request when the second tap comes, which must not cut the action short.
	detached, cancel := context.WithTimeout(context.WithoutCancel(ctx), actionLimit)
	defer cancel()

	var record store.Submission
	var first bool
	err := reg.Await(ctx, s.topic(), actionLimit, func(bool) (done bool, err error) {
		record, first, err = reg.beginSubmission(detached, s.ID)
		return first || record.Finished || reg.Clock.Now().Sub(record.SentAt) > actionLimit, err
	})
	if err != nil {
		return nil, err
	}
	if !first {
		return reg.openAnswer(s, record)
	}

	answer, failure := action(detached)
	// If this is not saved, the record stays unfinished and still stops a repeat.
	_ = reg.finishSubmission(context.WithoutCancel(ctx), s, record, answer, failure)
	return answer, failure
}

// beginSubmission returns the record of a sending, and whether it has just made it.
func (reg *Registry) beginSubmission(ctx context.Context, id string) (record store.Submission, first bool, err error) {
	err = reg.Do(ctx, txn.Nobody, store.Forms, func(e *txn.Editor) error {
		var found bool
		record, found = store.Submissions.Get(e, id)
		first = !found
		if first {
			record = store.Submission{ID: id, SentAt: e.Now, PruneAt: e.Now.Add(AnswerLife)}
			store.Submissions.Put(e.Tx, record)
		}
		return nil
	})
	return record, first, err
}

// finishSubmission forgets a refusal, which changed nothing. Any other failure may have
// been committed, so its record stays.
func (reg *Registry) finishSubmission(ctx context.Context, s Submission, record store.Submission, answer []byte, failure error) error {
	record.Finished = true
	if failure == nil {
		record.Sealed = reg.answerKey(s).Seal(answer, s.ID)
	}
	return reg.Do(ctx, txn.Nobody, store.Forms, func(e *txn.Editor) error {
		if api.CodeOf(failure) != "" {
			store.Submissions.Delete(e.Tx, s.ID)
		} else {
			store.Submissions.Put(e.Tx, record)
		}
		e.Tx.Notify(s.topic())
		return nil
	})
}

// Answer returns what [Registry.Once] returned for a sending.
func (reg *Registry) Answer(ctx context.Context, s Submission) ([]byte, error) {
	return reg.Read(ctx, txn.Nobody, func(v *txn.Viewer) ([]byte, error) {
		return reg.openAnswer(s, store.Submissions.Ref(v, s.ID))
	})
}

func (reg *Registry) openAnswer(s Submission, record store.Submission) ([]byte, error) {
	answer, err := reg.answerKey(s).Open(record.Sealed, s.ID)
	if err != nil || store.Passed(record.SentAt.Add(AnswerLife), reg.Clock.Now()) {
		return nil, api.Errorf(api.Conflict, "this form was sent before, so nothing was done now").
			WithHint("check whether it took effect before you send a new one")
	}
	return answer, nil
}

// answerKey needs the sender's secret, so a copy of the store and the master key cannot open an answer.
func (reg *Registry) answerKey(s Submission) *auth.MasterKey {
	root := reg.Master.Derive("answer to a form for " + s.Secret)
	key, _ := auth.ParseMasterKey(base64.StdEncoding.EncodeToString(root)) // only another length is an error
	return key
}

// pruneSubmissions erases old answers. The bare record stays for as long as a session can
// last, since a page of that session could still send the form again.
func (reg *Registry) pruneSubmissions(ctx context.Context) error {
	const batch = 500
	for {
		due, err := reg.Read(ctx, txn.Nobody, func(v *txn.Viewer) ([]store.Submission, error) {
			return store.SubmissionsByPrune.Below(v, store.SortableTime(v.Now), batch), nil
		})
		if err != nil || len(due) == 0 {
			return err
		}
		err = reg.Do(ctx, txn.Nobody, store.Forms, func(e *txn.Editor) error {
			for _, record := range due {
				record.Sealed = nil
				record.PruneAt = record.SentAt.Add(ConsoleSessionLife)
				if store.Passed(record.PruneAt, e.Now) {
					store.Submissions.Delete(e.Tx, record.ID)
				} else {
					store.Submissions.Put(e.Tx, record)
				}
			}
			return nil
		})
		if err != nil {
			return err
		}
	}
}
