package store

import "time"

// Forms is the scope of the record of which forms were sent. No call waits for it.
const Forms Scope = "forms"

// Submission records that a form was sent, so that sending it again does nothing more.
type Submission struct {
	ID       string    `json:"id"`
	SentAt   time.Time `json:"sent_at"`
	Finished bool      `json:"finished,omitzero"`
	// Sealed is the answer. Opening it takes a secret that only the sender has.
	Sealed []byte `json:"sealed,omitzero"`
	// PruneAt is when the answer is erased or, if there is none, the whole record.
	PruneAt time.Time `json:"prune_at"`
}

// Submissions and their index.
var (
	Submissions        = scopedTable("submissions", func(s Submission) string { return s.ID }, func(Submission) Scope { return Forms })
	SubmissionsByPrune = Submissions.byTime("prune_at", func(s Submission) time.Time { return s.PruneAt })
)
