package door

import (
	"slices"
	"strings"
	"time"

	"golang.org/x/time/rate"

	"github.com/parley-relay/parley/api"
	"github.com/parley-relay/parley/internal/domain/auth"
)

const (
	freeGuesses = 20
	guessEvery  = 10 * time.Second
)

type guessLimiter struct {
	*limiter
	queues
}

func newGuessLimiter() *guessLimiter {
	return &guessLimiter{newLimiter(1/guessEvery.Seconds(), freeGuesses), queues{byKey: map[string]*queue{}}}
}

// Guess runs an attempt at a password or a code. Wrong ones count against the client's
// address and against the subject, if there is one, such as an email.
//
// Each subject and each address makes one attempt at a time. So a burst cannot all pass
// before the first is found wrong, and a busy client takes turns with the others.
func Guess[T any](v *Visit, subject string, attempt func() (T, error)) (result T, err error) {
	limit := v.house.guesses
	keys := []string{v.Network()}
	if subject != "" {
		keys = slices.Insert(keys, 0, auth.Hash(strings.ToLower(strings.TrimSpace(subject))))
	}
	var buckets []*rate.Limiter
	for _, key := range keys {
		leave, err := limit.enter(v.Ctx, key)
		if err != nil {
			return result, err
		}
		defer leave() // each place is held until the attempt is over
		buckets = append(buckets, limit.of(key))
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
