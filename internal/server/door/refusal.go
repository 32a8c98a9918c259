package door

import (
	"context"
	"errors"
	"net/http"
	"strconv"
	"time"

	"github.com/labstack/echo/v4"

	"github.com/parley-relay/parley/api"
	"github.com/parley-relay/parley/store"
)

// Refusal returns what a caller may know of an error. Anything but a refusal is logged
// under the request's id, and only the id is shown.
func (h *House) Refusal(c echo.Context, err error) *api.Error {
	refusal := h.refusal(c, err)
	exchangeOf(c).code = refusal.Code
	return refusal
}

func (h *House) refusal(c echo.Context, err error) *api.Error {
	if refusal, ok := errors.AsType[*api.Error](err); ok {
		return Worded(refusal, nil)
	}
	switch {
	case errors.Is(err, echo.ErrNotFound):
		return api.Errorf(api.NotFound, "there is no such route")
	case errors.Is(err, echo.ErrMethodNotAllowed):
		return api.Errorf(api.MethodNotAllowed, "the route does not take %.10s", c.Request().Method)
	case errors.Is(err, context.Canceled) && !errors.Is(err, store.ErrUnavailable):
		return api.Errorf(api.Unavailable, "the request was given up before it was answered").RetryIn(time.Second)
	case errors.Is(err, store.ErrUnavailable):
		h.outages.Do(func() { h.Log.Error("the store is unavailable", "error", err) })
		return api.Errorf(api.Unavailable, "the relay cannot reach or write its store, so nothing is acknowledged").
			WithHint("try again, with the same Idempotency-Key if this was a call").RetryIn(time.Second)
	}
	refusal := &api.Error{Code: api.Internal, Message: "the relay failed", Retryable: true, RequestID: exchangeOf(c).id()}
	h.logFailure(c, err)
	return refusal.WithHint("its log has the cause, under the request id %s", refusal.RequestID)
}

// SetRetryAfter says in the header when a refused request may be tried again, if the refusal does.
func SetRetryAfter(c echo.Context, refusal *api.Error) {
	if refusal != nil && refusal.RetryAfterSecs > 0 {
		c.Response().Header().Set("Retry-After", strconv.Itoa(refusal.RetryAfterSecs))
	}
}

// WriteError sends an error in the envelope. It is an [echo.HTTPErrorHandler].
func (h *House) WriteError(err error, c echo.Context) {
	if c.Response().Committed {
		return
	}
	refusal := h.Refusal(c, err)
	header := c.Response().Header()
	SetRetryAfter(c, refusal)
	status := refusal.Code.HTTPStatus()
	if status == http.StatusUnauthorized && header.Get("WWW-Authenticate") == "" {
		header.Set("WWW-Authenticate", "Bearer")
	}
	_ = WriteJSON(c, status, refusal.Envelope()) // the caller has gone
}
