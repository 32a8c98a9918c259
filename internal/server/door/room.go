package door

import (
	"errors"
	"fmt"
	"net/http"

	"github.com/labstack/echo/v4"

	"github.com/parley-relay/parley/internal/domain/room"
	"github.com/parley-relay/parley/internal/domain/txn"
)

// partyOf returns whose share of the room a request draws on. Strangers count as guests.
func (h *House) partyOf(v *Visit) room.Party {
	if v == nil {
		return room.Party{Guest: true}
	}
	if v.Actor == txn.Nobody {
		return room.Party{ID: v.Network(), Guest: true}
	}
	return room.Party{ID: v.Actor.UserID, Guest: h.Registry.IsGuest(v.Ctx, v.Actor)}
}

// Release gives back the room that the visit's body or payloads took. Call it once they are no longer needed.
func (v *Visit) Release() { room.From(v.Ctx).Release() }

// noRoom is the size of an answer that was dropped, to be made again when it fits.
type noRoom int

func (size noRoom) Error() string { return fmt.Sprintf("no room for an answer of %d bytes", int(size)) }

// Fit takes room for an answer that only a read went into, and that holds no payloads to
// have taken it already. If it fails, drop the answer and return the error to [WithRoom].
func (v *Visit) Fit(size int) error {
	x := exchangeOf(v)
	if size <= room.Free || x.madeAgain || x.ticket.Holds() || x.handover.pending() {
		return nil
	}
	if err := x.ticket.Work(v.Ctx); err != nil { // making the answer was work, to be paid for now
		return err
	}
	x.ticket.Release()
	if !x.ticket.TryReserve(size) {
		return noRoom(size)
	}
	return nil
}

// WithRoom runs answer, and runs it again once there is room if [Visit.Fit] found none.
func WithRoom(c echo.Context, answer func() error) error {
	err := answer()
	size, dropped := errors.AsType[noRoom](err)
	if !dropped {
		return err
	}
	x := exchangeOf(c)
	x.madeAgain = true
	if err := x.ticket.Reserve(c.Request().Context(), int(size)); err != nil {
		return err
	}
	return answer()
}

// countAnswer makes an answer that is about to be sent count against the room.
func countAnswer(c echo.Context, size int) error {
	x := exchangeOf(c)
	if x.visit != nil && c.Request().Method == http.MethodGet {
		if err := x.visit.Fit(size); err != nil {
			return err
		}
	}
	x.ticket.Cover(size)
	return nil
}
