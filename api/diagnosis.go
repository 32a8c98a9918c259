package api

// CheckStatus is how one check of a setup went.
type CheckStatus string

// The statuses of a check. Calls work despite a warning.
const (
	CheckOK      CheckStatus = "ok"
	CheckWarning CheckStatus = "warning"
	CheckFailed  CheckStatus = "failed"
)

// Finding is the result of one check, and what to do about it.
type Finding struct {
	Check  string      `json:"check"`
	Status CheckStatus `json:"status"`
	Detail string      `json:"detail"`
	Fix    string      `json:"fix,omitempty"`
}
