package door

import (
	"net/netip"
	"time"

	lru "github.com/hashicorp/golang-lru/v2"
	"golang.org/x/time/rate"

	"github.com/parley-relay/parley/api"
)

// limiter keeps a token bucket for each key, on this node.
type limiter struct {
	perSecond rate.Limit
	burst     int
	buckets   *lru.Cache[string, *rate.Limiter]
}

func newLimiter(perSecond float64, burst int) *limiter {
	buckets, _ := lru.New[string, *rate.Limiter](100_000) // only a size below 1 is an error
	return &limiter{rate.Limit(perSecond), burst, buckets}
}

func (l *limiter) of(key string) *rate.Limiter {
	if bucket, found := l.buckets.Get(key); found {
		return bucket
	}
	bucket := rate.NewLimiter(l.perSecond, l.burst)
	if earlier, found, _ := l.buckets.PeekOrAdd(key, bucket); found {
		return earlier
	}
	return bucket
}

// network treats an IPv6 client's whole /64 as one address.
func network(address string) string {
	if ip, err := netip.ParseAddr(address); err == nil && ip.Unmap().Is6() {
		return netip.PrefixFrom(ip, 64).Masked().String()
	}
	return address
}

// Pace applies the relay's rate limit to a credential, of whatever kind.
func (v *Visit) Pace(credentialID string) error {
	limit := v.house.requests
	if limit == nil || limit.of(credentialID).AllowN(v.house.Registry.Clock(), 1) {
		return nil
	}
	return api.Errorf(api.RateLimited, "the credential has passed the limit of %d requests a second", limit.burst).
		WithHint("slow down, or ask the relay's operator to raise --rate-limit").RetryIn(time.Second)
}

// Throttle paces a kind of request that needs no credential, on this node.
type Throttle struct{ limiter *limiter }

// NewThrottle allows each key a burst, and then one request at each interval.
func NewThrottle(burst int, interval time.Duration) Throttle {
	return Throttle{newLimiter(1/interval.Seconds(), burst)}
}

// Allows reports whether the visit may go on, and counts it against the key if so.
func (t Throttle) Allows(v *Visit, key string) bool {
	return t.limiter.of(key).AllowN(v.house.Registry.Clock(), 1)
}

// Network is the client's address, as limits count it.
func (v *Visit) Network() string { return network(v.RealIP()) }
