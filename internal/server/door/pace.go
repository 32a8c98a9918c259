package door

import (
	"time"

	"github.com/parley-relay/parley/api"
)

// Pace applies the relay's rate limit to a credential, of whatever kind.
func (v *Visit) Pace(credentialID string) error {
	limit := v.house.requests
	if limit == nil || limit.of(credentialID).AllowN(v.house.Registry.Clock(), 1) {
		return nil
	}
	return api.Errorf(api.RateLimited, "the credential has passed the limit of %d requests a second", limit.burst).
		WithHint("slow down, or ask the relay's operator to raise --rate-limit").RetryIn(time.Second)
}
