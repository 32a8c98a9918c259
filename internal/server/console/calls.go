package console

import (
	"cmp"
	"encoding/json"
	"errors"
	"net/http"

	"github.com/parley-relay/parley/api"
	"github.com/parley-relay/parley/internal/format/wire"
)

func (c *Console) mountCalls() {
	c.Handle("GET /calls", c.callsPage)
	c.Handle("GET /calls/:id", c.callPage)
	c.Handle("GET /calls/:id/input", c.download(func(inv api.Invocation) json.RawMessage { return inv.Input }))
	c.Handle("GET /calls/:id/output", c.download(func(inv api.Invocation) json.RawMessage { return inv.Output }))
	c.Handle("POST /calls/:id/reply", OrBack(c.callPage, c.reply))
	c.Handle("POST /calls/:id/cancel", OrBack(c.callPage, func(p *Page) error {
		inv, err := c.Relay.Cancel(p.Ctx, p.Actor, p.PathValue("id"))
		return p.after(err, "/calls/"+inv.ID, "")
	}))
}

func (c *Console) callsPage(p *Page) error {
	filter := api.Filter{Direction: api.Direction(p.QueryParam("direction")), Status: p.QueryParam("status"), Agent: p.QueryParam("agent_id"), Page: p.page(25)}
	calls, noCalls := c.Relay.History(p.Ctx, p.Actor, filter)
	agents, noAgents := c.ownAgents(p)
	if err := cmp.Or(noCalls, noAgents); err != nil {
		return err
	}
	data := struct {
		api.List[api.Invocation]
		Agents []api.Agent
		Chart  *chart
	}{List: calls, Agents: agents}
	if !p.refreshing() {
		stats, err := c.Relay.Stats(p.Ctx, p.Actor, api.StatsQuery{Period: api.Period(p.QueryParam("period")), Direction: filter.Direction, Agent: filter.Agent})
		if err != nil {
			return err
		}
		data.Chart = new(drawChart(stats))
	}
	return p.show("calls", "Calls", data)
}

func (c *Console) callPage(p *Page) error {
	inv, noCall := c.Relay.Invocation(p.Ctx, p.Actor, p.PathValue("id"), 0)
	approvals, noApprovals := c.Relay.ApprovalsOf(p.Ctx, p.Actor, inv.ID)
	events, noEvents := c.latestEvents(p, inv)
	if err := cmp.Or(noCall, noApprovals, noEvents); err != nil {
		return err
	}
	return p.show("call", cmp.Or(inv.CapabilityName, "A call"), struct {
		api.Invocation
		State     state
		Steps     []step
		Abridged  bool
		Decisions []api.Approval
	}{inv, stateOf(inv), timeline(inv, approvals, events), inv.Events > maxSteps, only(approvals, func(a api.Approval) bool { return a.Status == api.ApprovalPending })})
}

var errEnough = errors.New("one batch of events is enough")

func (c *Console) latestEvents(p *Page, inv api.Invocation) (events []api.Event, err error) {
	if inv.Events == 0 {
		return nil, nil
	}
	err = c.Relay.FollowEvents(p.Ctx, p.Actor, inv.ID, inv.Events-maxSteps, func(batch []api.Event) error {
		events = batch
		return errEnough
	})
	if errors.Is(err, errEnough) {
		return events, nil
	}
	return nil, err
}

func (c *Console) reply(p *Page) (err error) {
	reply := api.Reply{Input: wire.MustMarshal(p.Field("reply"))}
	reply.Turn, err = parseCount("the turn", p.Field("turn"))
	if err != nil {
		return err
	}
	if p.Form.Has("is_json") {
		reply.Input, err = parseJSON("the reply", p.Field("reply"))
		if err != nil {
			return err
		}
	}
	inv, err := c.Relay.Reply(p.Ctx, p.Actor, p.PathValue("id"), reply)
	return p.after(err, "/calls/"+inv.ID, "")
}

func (c *Console) download(part func(api.Invocation) json.RawMessage) Handler {
	return func(p *Page) error {
		inv, err := c.Relay.Invocation(p.Ctx, p.Actor, p.PathValue("id"), 0)
		if err != nil || part(inv) == nil {
			return cmp.Or[error](err, api.Errorf(api.NotFound, "the call has no such payload"))
		}
		p.Response().Header().Set("Content-Disposition", `attachment; filename="`+inv.ID+`.json"`)
		return p.Blob(http.StatusOK, "application/json", part(inv))
	}
}
