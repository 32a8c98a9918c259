package door

import (
	"net/netip"
	"slices"
	"strings"
	"time"

	lru "github.com/hashicorp/golang-lru/v2"
	"golang.org/x/time/rate"

	"github.com/parley-relay/parley/api"
	"github.com/parley-relay/parley/internal/auth"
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

const (
	freeGuesses = 20
	guessEvery  = 10 * time.Second
)

type guessLimiter struct {
	*limiter
	trying chan struct{} // or a burst could all pass before the first is found wrong
}

func newGuessLimiter() *guessLimiter {
	return &guessLimiter{newLimiter(1/guessEvery.Seconds(), freeGuesses), make(chan struct{}, 4)}
}

// Guess runs an attempt at a password or a code. Wrong ones count against the client's
// address and against the subject, if there is one, such as an email.
func Guess[T any](v *Visit, subject string, attempt func() (T, error)) (result T, err error) {
	limit := v.house.guesses
	limit.trying <- struct{}{}
	defer func() { <-limit.trying }()

	buckets := []*rate.Limiter{limit.of(network(v.RealIP()))}
	if subject != "" {
		buckets = append(buckets, limit.of(auth.Hash(strings.ToLower(strings.TrimSpace(subject)))))
	}
	now := v.house.Registry.Clock()
	if slices.ContainsFunc(buckets, func(b *rate.Limiter) bool { return b.TokensAt(now) < 1 }) {
		return result, api.Errorf(api.RateLimited, "there have been too many wrong attempts").WithHint("wait, then try again").RetryIn(guessEvery)
	}
	result, err = attempt()
	if code := api.CodeOf(err); code == api.Unauthorized || code == api.SignupDisabled || code == api.NotFound {
		for _, bucket := range buckets {
			bucket.ReserveN(now, 1)
		}
	}
	return result, err
}

// network treats an IPv6 client's whole /64 as one address.
func network(address string) string {
	if ip, err := netip.ParseAddr(address); err == nil && ip.Unmap().Is6() {
		return netip.PrefixFrom(ip, 64).Masked().String()
	}
	return address
}
