package chapter

import (
	"context"
	"fmt"
	"strconv"
	"strings"

	"github.com/parley-relay/parley/internal/chapter/protocol"
	"github.com/parley-relay/parley/internal/format/wire"
	"github.com/parley-relay/parley/store"
)

// onDashboard keeps a page that needs no signature cheap.
var onDashboard = store.Range{Desc: true, Limit: 50}

// Versions says what the chapter speaks.
func (c *Chapter) Versions() protocol.Versions {
	v := protocol.Versions{ChapterID: c.ID, Protocol: []string{protocol.V02, protocol.V03}, Preferred: protocol.V03, A2UI: []string{protocol.A2UI}}
	if c.config.V02 == V02Off {
		v.Protocol = []string{protocol.V03}
	}
	return v
}

// Health describes the chapter to anyone.
func (c *Chapter) Health(ctx context.Context) (protocol.Health, error) {
	return peek(ctx, c, func(r store.Reader) protocol.Health {
		return protocol.Health{
			Status: "ok", AgentID: c.ID, Slug: c.config.Slug, DisplayName: c.config.Name, DID: c.DID, Members: stateOf(r).Members, Federation: len(c.peers(r)),
		}
	})
}

// Federation lists the peers that have answered at some time.
func (c *Chapter) Federation(ctx context.Context) (protocol.Federation, error) {
	peers, err := peek(ctx, c, c.peers)
	f := protocol.Federation{Chapters: map[string]protocol.Peer{}, Total: len(peers)}
	f.Self.AgentID, f.Self.DID = c.ID, c.DID
	for _, p := range peers {
		f.Chapters[p.ChapterID] = protocol.Peer{Name: p.Name, Endpoint: p.url, Status: p.status(), Members: p.Members}
	}
	return f, err
}

func (p peer) status() string {
	if p.Online {
		return protocol.Online
	}
	return protocol.Offline
}

// Listing returns the chapter and its peers as a NEST registry would. Pages count from 1.
func (c *Chapter) Listing(ctx context.Context, page, limit int) (listing protocol.Listing, err error) {
	peers, err := peek(ctx, c, c.peers)
	all := []protocol.Listed{{ID: c.ID, Name: c.config.Name, Endpoint: c.reg.PublicURL, Description: "A NANDA chapter"}}
	for _, p := range peers {
		all = append(all, protocol.Listed{ID: p.ChapterID, Name: p.Name, Endpoint: p.url, Description: "A NANDA chapter, federated with " + c.config.Name})
	}
	if limit < 1 || limit > maxListed {
		limit = maxListed
	}
	earlierPages := min(max(page, 1)-1, len(all)) // bounded, so that the product cannot overflow
	rest := all[min(earlierPages*limit, len(all)):]
	listing.Agents, listing.Pagination.HasNext = rest[:min(limit, len(rest))], len(rest) > limit
	return listing, err
}

// Dashboard shows the chapter to anyone. Of intents it shows only how many there were.
func (c *Chapter) Dashboard(ctx context.Context) (protocol.Surface, error) {
	return read(ctx, c, Caller{}, func(v *view) (protocol.Surface, error) {
		var d dashboard
		state, peers := stateOf(v), c.peers(v)
		d.column(
			d.text("h1", c.config.Name),
			d.text("caption", "Joining: "+c.config.Join),
			d.add(protocol.Component{Row: &protocol.Group{Children: []string{d.metric("Members", state.Members), d.metric("Peers", len(peers))}}}),
			d.add(protocol.Component{Divider: &struct{}{}}),
			d.section("Members", each(store.ChapterMembers.Scan(v, onDashboard), func(m store.ChapterMember) string {
				return strings.TrimSuffix(fmt.Sprintf("%s (%s): %s", m.Name, m.AgentID, strings.Join(m.Skills, ", ")), ": ")
			})),
			d.section("Intents", []string{fmt.Sprintf("%d posted and %d matched this week. Their text is private.", state.Week.Published, state.Week.Matched)}),
			d.section("Federation peers", each(peers, func(p peer) string { return fmt.Sprintf("%s (%s): %s", p.Name, p.url, p.status()) })),
			d.section("Open calls", each(v.openCalls(onDashboard), func(call protocol.Call) string {
				return fmt.Sprintf("%s, from %s (%s)", call.Title, call.Author, call.ID)
			})))
		d.Update.Components[len(d.Update.Components)-1].ID, d.Begin.Root = "root", "root"
		d.Version, d.Update.ID = protocol.A2UI, "surface-dashboard"
		return d.Surface, nil
	})
}

// dashboard builds a surface. Each method adds a component, and returns its id.
type dashboard struct{ protocol.Surface }

func (d *dashboard) add(c protocol.Component) string {
	c.ID = "c" + strconv.Itoa(len(d.Update.Components))
	d.Update.Components = append(d.Update.Components, c)
	return c.ID
}

func (d *dashboard) column(children ...string) string {
	return d.add(protocol.Component{Column: &protocol.Group{Children: children}})
}

func (d *dashboard) text(hint, text string) string {
	return d.add(protocol.Component{Text: &protocol.Text{Text: text, UsageHint: hint}})
}

func (d *dashboard) metric(label string, value int) string {
	return d.add(protocol.Component{Metric: &protocol.Metric{Value: wire.MustMarshal(strconv.Itoa(value)), Label: label}})
}

func (d *dashboard) section(title string, items []string) string {
	content := protocol.Component{List: &protocol.List{Items: items}}
	if len(items) == 0 {
		content = protocol.Component{Text: &protocol.Text{Text: "None yet.", UsageHint: "caption"}}
	}
	return d.add(protocol.Component{Card: &protocol.Card{Child: d.column(d.text("h2", title), d.add(content))}})
}
