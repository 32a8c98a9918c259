package door

import (
	"slices"
	"strings"
	"time"

	"golang.org/x/time/rate"

	"github.com/parley-relay/parley/api"
	"github.com/parley-relay/parley/internal/auth"
)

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

	buckets := []*rate.Limiter{limit.of(v.Network())}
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
