package client

import (
	"context"
	"errors"
	"time"

	"github.com/cenkalti/backoff/v7"

	"github.com/parley-relay/parley/api"
)

// longestRetry is the longest Retry-After that is waited out. A spent quota is not.
const longestRetry = time.Minute

// Retry repeats a request until the relay gives a lasting answer or ctx ends. It tells
// onError, if that is set, of each failure that it waits out. The request must be safe to repeat.
func Retry[T any](ctx context.Context, onError func(error), request func() (T, error)) (T, error) {
	pause := backoff.ExponentialBackOff{InitialInterval: 100 * time.Millisecond, RandomizationFactor: 0.5, Multiplier: 2, MaxInterval: 3 * time.Second}
	for {
		result, err := request()
		if err == nil || ctx.Err() != nil {
			return result, err
		}
		wait := pause.NextBackOff()
		if refusal, ok := errors.AsType[*api.Error](err); ok {
			wait = max(wait, time.Duration(refusal.RetryAfterSecs)*time.Second)
			if !refusal.Retryable || wait > longestRetry {
				return result, err
			}
		}
		if onError != nil {
			onError(err)
		}
		select {
		case <-time.After(wait):
		case <-ctx.Done():
			return result, errors.Join(ctx.Err(), err)
		}
	}
}
