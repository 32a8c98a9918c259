package a2a

import (
	"context"

	"github.com/google/uuid"
)

// Probe asks for a task that does not exist, which runs nothing, in the card's dialect and
// then if need be in the other. It returns the dialect that the gateway understood, or ""
// if it knows the request in neither, and the gateway's answer.
func (g *Gateway) Probe(ctx context.Context) (Dialect, error) {
	var err error
	for _, other := range []bool{false, true} {
		to := g.speaking(other)
		err = g.exchange(ctx, to, request{op: OpGet, taskID: uuid.NewString()}, func(*wireEvent) (bool, error) { return false, nil })
		if !g.wrongDialect(err) {
			return to.Dialect, err
		}
	}
	return "", err
}
