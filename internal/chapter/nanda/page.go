package nanda

import (
	"cmp"
	"context"
	"embed"
	"strings"

	"github.com/parley-relay/parley/internal/chapter"
	"github.com/parley-relay/parley/internal/chapter/protocol"
	"github.com/parley-relay/parley/internal/server/console"
)

//go:embed chapter.html
var files embed.FS

const pagePath = "/chapter"

type leadersPage struct {
	DID       string
	Approvals []protocol.Approval
	Members   []chapter.Standing
	Invite    protocol.Invite // just made
}

func (n *nanda) mountPage() error {
	pages, err := console.New(n.echo, n.House)
	if err != nil {
		return err
	}
	c, template := n.chapter, pages.Template(files, "chapter.html")
	render := func(p *console.Page, invite protocol.Invite) error {
		queue, noQueue := c.Approvals(p.Ctx, chapter.User(p.Actor))
		members, noMembers := c.Standings(p.Ctx, chapter.User(p.Actor), strings.TrimSpace(p.QueryParam("member")))
		if err := cmp.Or(noQueue, noMembers); err != nil {
			return err
		}
		return p.Render(template, c.Name(), leadersPage{c.DID, queue.Approvals, members, invite})
	}
	show := func(p *console.Page) error { return render(p, protocol.Invite{}) }
	pages.Handle("GET "+pagePath, show)
	pages.Handle("POST "+pagePath+"/invites", func(p *console.Page) error {
		invite, err := c.Invite(p.Ctx, chapter.User(p.Actor), protocol.InviteRequest{})
		if err != nil {
			return err
		}
		return render(p, invite)
	})

	form := func(path, done string, action func(p *console.Page, caller chapter.Caller, id string) error) {
		pages.Handle("POST "+pagePath+path, console.OrBack(show, func(p *console.Page) error {
			if err := action(p, chapter.User(p.Actor), p.PathValue("id")); err != nil {
				return err
			}
			return p.Done(pagePath, done)
		}))
	}
	decide := func(path, done string, approve bool) {
		form(path, done, func(p *console.Page, caller chapter.Caller, id string) error {
			_, err := c.Decide(p.Ctx, caller, id, approve)
			return err
		})
	}
	change := func(path, done string, method func(context.Context, chapter.Caller, string, protocol.StandingChange) (protocol.Trust, error)) {
		form(path, done, func(p *console.Page, caller chapter.Caller, id string) error {
			_, err := method(p.Ctx, caller, id, protocol.StandingChange{Role: p.Field("role")})
			return err
		})
	}
	decide("/approvals/:id/approve", "Approved.", true)
	decide("/approvals/:id/reject", "Rejected.", false)
	change("/members/:id/promote", "The member has full trust now.", c.Promote)
	change("/members/:id/demote", "The member's trust is reduced.", c.Demote)
	change("/members/:id/role", "The role is changed.", c.SetRole)
	form("/members/:id/remove", "The member is removed.", func(p *console.Page, caller chapter.Caller, id string) error {
		_, err := c.Remove(p.Ctx, caller, id, "")
		return err
	})
	return nil
}
