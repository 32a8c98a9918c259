package store

// GrantSecret is what the relay shows a gateway for the calls under one grant.
type GrantSecret struct {
	GrantID string `json:"grant_id"`
	Sealed  []byte `json:"sealed"`
	Origin  string `json:"origin"` // the only one that it goes to
}

// GrantSecrets is keyed by grant.
var GrantSecrets = authorityTable("grant_secrets", func(s GrantSecret) string { return s.GrantID })
