package op

import "github.com/parley-relay/parley/api"

// Who may call what.
var (
	ListFriendships   = declare[api.Filter, api.List[api.Friendship]]("GET /v1/friendships", AnyKey, "List your friendships")
	ProposeFriendship = declare[api.FriendshipRequest, api.Friendship]("POST /v1/friendships", AnyKey, "Propose a friendship")
	GetFriendship     = declare[api.Wait, api.Friendship]("GET /v1/friendships/:id", AnyKey, "Get a friendship; with ?wait, once it is decided")
	EndFriendship     = declare[api.FriendshipReply, api.Friendship]("POST /v1/friendships/:id/end", Owner, "End a friendship, which revokes its grants").
				asTool(Tool{Name: "end_friendship", ID: "friendship_id", IDHelp: "The id from list_friendships.",
			Description: "End a friendship, which revokes its grants both ways."})
	ListGrants  = declare[api.Filter, api.List[api.Grant]]("GET /v1/grants", AnyKey, "List the grants that you gave or hold")
	CreateGrant = declare[api.GrantRequest, api.Grant]("POST /v1/grants", Owner, "Let a friend call a capability")
	GetGrant    = declare[None, api.Grant]("GET /v1/grants/:id", AnyKey, "Get a grant")
	RevokeGrant = declare[api.RevokeRequest, api.Grant]("POST /v1/grants/:id/revoke", Owner, "Revoke a grant, which ends its open calls").
			asTool(Tool{Name: "revoke_grant", ID: "grant_id", IDHelp: "The id from list_grants.",
			Description: "Revoke a grant that you gave, which ends its open calls at once."})
	GetRestoreReview  = declare[None, api.RestoreReview]("GET /v1/restore", Owner, "After a restore from a backup, list what is live in your accounts")
	ConfirmRestore    = declare[api.RestoreConfirmation, api.RestoreConfirmed]("POST /v1/restore/confirm", Owner, "Confirm that list, which releases the calls that the restore held")
	GetAccess         = declare[api.AccessQuery, api.Access]("GET /v1/access", AnyKey, "Say what an agent still needs before it can call a capability")
	AcceptFriendship  = declare[api.FriendshipReply, api.Friendship]("POST /v1/friendships/:id/accept", Owner, "Accept a proposal")
	RejectFriendship  = declare[api.FriendshipReply, api.Friendship]("POST /v1/friendships/:id/reject", Owner, "Reject a proposal")
	CounterFriendship = declare[api.FriendshipReply, api.Friendship]("POST /v1/friendships/:id/counter", Owner, "Answer a proposal with one of your own")
	CancelFriendship  = declare[api.FriendshipReply, api.Friendship]("POST /v1/friendships/:id/cancel", Owner, "Withdraw your proposal")

	RequestAccess      = declare[api.AccessAsk, api.AccessRequest]("POST /v1/access-requests", AnyKey, "Ask for a capability, and for friendship if need be")
	ListAccessRequests = declare[api.Filter, api.List[api.AccessRequest]]("GET /v1/access-requests", AnyKey, "List the requests that you made or received")
	GetAccessRequest   = declare[api.Wait, api.AccessRequest]("GET /v1/access-requests/:id", AnyKey, "Get a request; with ?wait, once it is decided")
	AcceptRequest      = declare[api.AccessReply, api.AccessRequest]("POST /v1/access-requests/:id/accept", Owner, "Make the friendship and the grant, on your terms")
	DenyRequest        = declare[api.AccessReply, api.AccessRequest]("POST /v1/access-requests/:id/deny", Owner, "Refuse a request")
	CancelRequest      = declare[None, api.AccessRequest]("POST /v1/access-requests/:id/cancel", AnyKey, "Withdraw your request")
	CreateShare        = declare[api.ShareRequest, api.Share]("POST /v1/shares", Owner, "Make a link that gives a friendship and grants")
	ListShares         = declare[api.Filter, api.List[api.Share]]("GET /v1/shares", Owner, "List your share links")
	RevokeShare        = declare[None, api.Share]("POST /v1/shares/:id/revoke", Owner, "Stop a link from being accepted")
	PreviewShare       = declare[None, api.SharePreview]("GET /v1/share-links/:token", Anyone, "Show what a link offers")
	AcceptShare        = declare[api.ShareReply, api.ShareWelcome]("POST /v1/share-links/:token/accept", Optional, "Accept a link; with no credential, as a guest")
)
