package chapter

import (
	"context"
	"fmt"

	"github.com/dustin/go-humanize/english"

	"github.com/parley-relay/parley/internal/chapter/protocol"
	"github.com/parley-relay/parley/store"
)

const (
	week          = 7 * day
	namedInDigest = 20
)

// digest publishes the week that has ended, if one has. The first week begins with the first update.
func (c *Chapter) digest(ctx context.Context) error {
	state, err := peek(ctx, c, stateOf)
	if err != nil || c.reg.Clock.Now().Sub(state.Week.Start) < week {
		return err
	}
	return c.do(ctx, func(e *edit) {
		w := e.state.Week
		if e.Now.Sub(w.Start) < week {
			return
		}
		d := protocol.Digest{
			WindowStart: w.Start, WindowEnd: e.Now, Joined: w.Joined, Published: w.Published, Matched: w.Matched, FederationChanges: w.PeerChanges,
			NewMembers: only(each(w.NewMembers, e.party), func(p protocol.Party) bool { return p.AgentID != "" }),
			Headline: fmt.Sprintf("This week in %s: %s, %s, %d matched", c.config.Name,
				english.Plural(w.Joined, "new member", ""), english.Plural(w.Published, "intent", ""), w.Matched),
		}
		d.Summary = "## " + protocol.PlainMarkdown(d.Headline) + "\n"
		for _, line := range append(each(d.NewMembers, func(p protocol.Party) string { return p.Name + " joined" }), w.PeerChanges...) {
			d.Summary += "\n- " + protocol.PlainMarkdown(line)
		}
		e.publish(protocol.WeeklyDigest, d)
		e.state.Week = store.ChapterWeek{Start: e.Now}
	})
}
