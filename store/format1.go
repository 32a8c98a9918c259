package store

import "time"

// Format1 holds the fields that a call had in format 1 and has no longer. Its phase was then
// only a status, which these flags refined. Only package upgrade reads them.
type Format1 struct {
	Wait       string    `json:"waiting_for,omitempty"`
	Unreleased bool      `json:"unreleased,omitzero"`
	Refused    bool      `json:"refused,omitzero"`
	RetryAt    time.Time `json:"retry_at,omitzero"`
	TakenOver  bool      `json:"taken_over,omitzero"`
	Asking     int       `json:"asking,omitzero"`
	Spoken     bool      `json:"spoken,omitzero"` // event 0 holds the caller's message

	Ending struct {
		State      string `json:"state,omitempty"`
		Message    int    `json:"message,omitzero"` // the event that holds the agent's last words
		Whole      bool   `json:"whole,omitzero"`   // the events hold the result's parts
		Direct     bool   `json:"direct,omitzero"`
		ArtifactID string `json:"artifact,omitzero"` // of a result that is one data part
		ErrorCode  int    `json:"error_code,omitzero"`
	} `json:"ending,omitzero"`
}
