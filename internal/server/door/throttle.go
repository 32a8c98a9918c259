package door

import "time"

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
