package door

import (
	"context"
	"net/http"
	"time"

	"github.com/labstack/echo/v4"

	"github.com/parley-relay/parley/api"
	"github.com/parley-relay/parley/internal/domain/room"
)

// carried is the [http.ResponseWriter] of a request that came on a socket. Its bodies are
// whole in memory, so they are handed over and not copied. Its headers are not sent.
type carried struct {
	request []byte
	refusal *api.Error // the socket's own, in place of the route's answer
	cancel  context.CancelFunc
	link    *room.Link // the socket's

	exchange *exchange // set once the router has it
	header   http.Header
	status   int
	answer   []byte
}

// carriedOf returns nil for a request that came by itself.
func carriedOf(c echo.Context) *carried {
	item, _ := exchangeOf(c).ResponseWriter.(*carried)
	return item
}

// end follows the attempt to write the answer.
func (c *carried) end(written bool) {
	c.cancel()
	if c.exchange != nil {
		c.exchange.end(written && c.status < http.StatusBadRequest)
	}
}

func (c *carried) Header() http.Header {
	if c.header == nil {
		c.header = http.Header{}
	}
	return c.header
}

func (c *carried) WriteHeader(status int) { c.status = status }

func (c *carried) Write(p []byte) (int, error) {
	c.answer = append(c.answer, p...)
	return len(p), nil
}

// SetWriteDeadline serves [http.ResponseController]. The socket paces its client itself.
func (*carried) SetWriteDeadline(time.Time) error { return nil }
