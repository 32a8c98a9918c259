package api

// NoticeKind says what a notice is about.
type NoticeKind string

// The kinds of notice.
const (
	ApprovalWaiting    NoticeKind = "approval_waiting"
	FriendshipProposal NoticeKind = "friendship_proposed"
	InvocationExpired  NoticeKind = "invocation_expired"
)
