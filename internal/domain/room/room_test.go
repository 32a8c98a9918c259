package room

import (
	"testing"
	"testing/synctest"
	"time"
)

func ticketOf(r *Room, link *Link, party Party) *Ticket {
	return r.NewTicket(link, func() Party { return party })
}

func TestASteadyClientKeepsOthersWaitingOnlySoLong(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := New(time.Now)
		link := r.NewLink()
		holder := ticketOf(r, link, Party{ID: "holder"})
		holder.Cover(3 * largest)
		go func() {
			defer holder.Close()
			for !link.WasCut() {
				link.Begin(func() {})
				time.Sleep(slowAfter * 3 / 4)
				link.End(stride)
			}
		}()
		time.Sleep(time.Minute) // in which nobody needs its room

		began := time.Now()
		waiter := ticketOf(r, r.NewLink(), Party{ID: "waiter"})
		defer waiter.Close()
		if err := waiter.Reserve(t.Context(), largest); err != nil {
			t.Fatal(err)
		}
		if waited := time.Since(began); waited < longWait || waited > longWait+slowAfter {
			t.Errorf("waited %s, want about %s", waited, longWait)
		}
	})
}

func TestOnlyTheBusyTakeTurns(t *testing.T) {
	const took = 500 * time.Millisecond
	user, guest := Party{ID: "user"}, Party{ID: "guest", Guest: true}
	for name, c := range map[string]struct {
		busy, next Party
		served     string
		size       int
		want       time.Duration
	}{
		"a busy guest":                {guest, guest, guest.ID, largest, restFactor * took},
		"a busy user in company":      {user, user, "other", largest, restFactor * took},
		"a busy user alone":           {user, user, user.ID, largest, 0},
		"another guest":               {guest, Party{ID: "other", Guest: true}, "other", largest, 0},
		"a busy guest's modest call":  {guest, guest, "other", Modest, 0},
		"a busy guest's small answer": {guest, guest, "other", Free, 0},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				r := New(time.Now)
				for _, p := range []*pool{r.modest, r.large} {
					p.cores = make(chan struct{}, 1)
				}
				work := func(party Party, size int) (waited time.Duration) {
					r.Served(c.served)
					began := time.Now()
					ticket := ticketOf(r, r.NewLink(), party)
					defer ticket.Close()
					if err := ticket.Reserve(t.Context(), size); err != nil {
						t.Fatal(err)
					}
					waited = time.Since(began)
					time.Sleep(took)
					return waited
				}
				work(c.busy, largest) // makes it busy
				work(c.busy, largest) // takes the turn
				if waited := work(c.next, c.size); waited != c.want {
					t.Errorf("waited %s, want %s", waited, c.want)
				}
			})
		})
	}
}
