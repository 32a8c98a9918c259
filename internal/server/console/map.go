package console

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/parley-relay/parley/api"
)

// maxTies keeps the map readable. Choosing one agent shows more of its own.
const maxTies = 80

// tie is one line of the map, between an agent of the reader's and a peer.
type tie struct {
	Own, Peer    api.AgentSummary
	Kind         string // given, held, friends or proposed
	Label, Terms string
}

func (c *Console) mapPage(p *Page) error {
	focus := p.QueryParam("agent_id")
	newest := func(status string) api.Filter {
		return api.Filter{Agent: focus, Status: status, Limit: maxTies}
	}
	all, noAgents := c.ownAgents(p)
	grants, noGrants := c.Grants.List(p.Ctx, p.Actor, newest(string(api.GrantStatusActive)))
	friends, noFriends := c.Grants.Friendships(p.Ctx, p.Actor, newest(string(api.FriendshipAccepted)))
	proposed, noProposed := c.Grants.Friendships(p.Ctx, p.Actor, newest(string(api.FriendshipProposed)))
	if err := cmp.Or(noAgents, noGrants, noFriends, noProposed); err != nil {
		return err
	}
	var friendships []api.Friendship
	if grants.Next == "" { // or one could be drawn as having no grant when it has
		friendships = slices.Concat(friends.Items, proposed.Items)
	}
	own := only(all, func(a api.Agent) bool { return focus == "" || a.ID == focus })
	slices.Reverse(own) // oldest first, so that a new agent moves nothing
	ties := tiesOf(own, friendships, grants.Items)
	drawn := ties[:min(len(ties), maxTies)]
	return p.show("map", "Map", struct {
		Agents   []api.Agent
		Drawings []drawing
		More     bool
	}{all, []drawing{wide.draw(own, drawn), narrow.draw(own, drawn)}, len(ties) > maxTies || cmp.Or(grants.Next, friends.Next, proposed.Next) != ""})
}

// tiesOf returns a tie for each grant, and for each friendship that has none. A peer's ties
// are together, and peers come in the order of the agents that they are tied to.
func tiesOf(own []api.Agent, friendships []api.Friendship, grants []api.Grant) (ties []tie) {
	rank := map[string]int{}
	for i, agent := range own {
		rank[agent.ID] = i + 1
	}
	tied := map[[2]string]bool{}
	add := func(t tie) {
		ties, tied[[2]string{t.Own.ID, t.Peer.ID}], tied[[2]string{t.Peer.ID, t.Own.ID}] = append(ties, t), true, true
	}
	for _, g := range grants {
		t := tie{g.Granter, g.Grantee, "given", g.CapabilityName, briefTerms(g)}
		if rank[t.Own.ID] == 0 {
			t.Own, t.Peer, t.Kind = t.Peer, t.Own, "held"
		}
		add(t)
	}
	for _, f := range friendships {
		t := tie{Own: f.Proposer, Peer: f.Target, Kind: "friends", Label: "friends, no grant"}
		if rank[t.Own.ID] == 0 {
			t.Own, t.Peer = t.Peer, t.Own
		}
		if f.Status == api.FriendshipProposed {
			t.Kind, t.Label = "proposed", "proposed"
		}
		if !tied[[2]string{t.Own.ID, t.Peer.ID}] {
			add(t)
		}
	}
	sum, count := map[string]float64{}, map[string]float64{}
	for _, t := range ties {
		sum[t.Peer.ID] += float64(rank[t.Own.ID])
		count[t.Peer.ID]++
	}
	slices.SortStableFunc(ties, func(a, b tie) int {
		return cmp.Or(
			cmp.Compare(sum[a.Peer.ID]/count[a.Peer.ID], sum[b.Peer.ID]/count[b.Peer.ID]),
			cmp.Compare(a.Peer.ID, b.Peer.ID), cmp.Compare(rank[a.Own.ID], rank[b.Own.ID]), cmp.Compare(a.Kind, b.Kind))
	})
	return ties
}

// sheet is the measure of a drawing. The reader's agents are on the left and their peers on
// the right. Each tie bends to a row of its own and then runs straight, under its label,
// so labels never collide.
type sheet struct {
	Name                string
	Width, Box          int
	bend                int // the width of the curved part of a line
	boxChars, lineChars int
}

var (
	wide   = sheet{Name: "wide", Width: 920, Box: 220, bend: 200, boxChars: 21, lineChars: 36}
	narrow = sheet{Name: "narrow", Width: 350, Box: 98, bend: 40, boxChars: 11, lineChars: 17}
)

const (
	rowHeight = 44
	boxHeight = 56
	boxGap    = 18
	portGap   = 12
)

type drawing struct {
	sheet
	Height int
	Boxes  []box
	Lines  []line
}

// OuterWidth leaves room for the boxes' borders.
func (d drawing) OuterWidth() int { return d.Width + 4 }

// OuterHeight leaves room for the boxes' borders.
func (d drawing) OuterHeight() int { return d.Height + 4 }

type box struct {
	Agent         api.AgentSummary
	X, Y, Height  int
	Middle        int
	Name, Address string
	Own, Online   bool
}

type line struct {
	tie
	Path, Arrow    string
	X, Y           int // of the label
	Caption, Small string
}

func (s sheet) box(agent api.AgentSummary, x, y, height int) box {
	return box{
		Agent: agent, X: x, Y: y, Height: height, Middle: y + height/2,
		Name: shorten(agent.DisplayName, s.boxChars), Address: shorten(agent.Ref(), s.boxChars+3),
	}
}

func (s sheet) draw(own []api.Agent, ties []tie) drawing {
	d := drawing{sheet: s}
	rows, linesOf := make([]int, len(ties)), map[string][]int{}
	for first := 0; first < len(ties); {
		end := first
		for ; end < len(ties) && ties[end].Peer.ID == ties[first].Peer.ID; end++ {
			rows[end] = d.Height + boxHeight/2 + (end-first)*rowHeight
			linesOf[ties[end].Own.ID] = append(linesOf[ties[end].Own.ID], end)
		}
		height := boxHeight + (end-first-1)*rowHeight
		d.Boxes = append(d.Boxes, s.box(ties[first].Peer, s.Width-s.Box, d.Height, height))
		d.Height, first = d.Height+height+boxGap, end
	}
	free := 0
	for _, agent := range own {
		lines := linesOf[agent.ID]
		b := s.box(agent.AgentSummary, 0, free, max(boxHeight, (len(lines)+1)*portGap))
		if len(lines) > 0 { // level with the middle of its rows, if there is room
			b = s.box(agent.AgentSummary, 0, max(free, (rows[lines[0]]+rows[lines[len(lines)-1]]-b.Height)/2), b.Height)
		}
		b.Own, b.Online, free = true, agent.Online, b.Y+b.Height+boxGap
		d.Boxes = append(d.Boxes, b)
		for port, i := range lines {
			d.Lines = append(d.Lines, s.line(ties[i], b.Middle+(2*port+1-len(lines))*portGap/2, rows[i]))
		}
	}
	d.Height = max(d.Height, free) - boxGap
	return d
}

// line runs from a port of the reader's agent to a row. Its arrow points at the agent that is called.
func (s sheet) line(t tie, port, row int) line {
	const head = 9
	left, straight, right := s.Box, s.Box+s.bend, s.Width-s.Box
	middle := (left + head + straight) / 2
	l := line{
		tie: t, X: (straight + right - head) / 2, Y: row, Caption: shorten(t.Label, s.lineChars), Small: shorten(t.Terms, s.lineChars+5),
		Path: fmt.Sprintf("M%d %dh%dC%d %d %d %d %d %dH%d", left+2, port, head-2, middle, port, middle, row, straight, row, right-2),
	}
	switch t.Kind {
	case "given":
		l.Arrow = fmt.Sprintf("M%d %dl%d -4.5v9z", left, port, head)
	case "held":
		l.Arrow = fmt.Sprintf("M%d %dl%d -4.5v9z", right, row, -head)
	}
	return l
}
