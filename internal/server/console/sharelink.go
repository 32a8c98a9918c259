package console

import (
	"github.com/parley-relay/parley/api"
	"github.com/parley-relay/parley/internal/server/door"
)

// mountShareLinks adds the page that a link's holder sees. Chat apps open links to preview
// them, so only the POST uses one up.
func (c *Console) mountShareLinks() {
	c.HandleOpen("GET /share/:token", c.shareLinkPage)
	c.HandleOpen("POST /share/:token", OrBack(c.shareLinkPage, func(p *Page) error {
		reply := api.ShareReply{Name: p.Field("name"), Agent: p.Field("agent")}
		welcome, err := door.Guess(p.Visit, "", func() (api.ShareWelcome, error) {
			return c.Grants.AcceptShare(p.Ctx, p.Actor, p.PathValue("token"), reply)
		})
		if err != nil {
			return err
		}
		return p.show("welcome", "You have access", welcome)
	}))
}

func (c *Console) shareLinkPage(p *Page) error {
	token := p.PathValue("token")
	preview, err := door.Guess(p.Visit, "", func() (api.SharePreview, error) { return c.Grants.PreviewShare(p.Ctx, token) })
	var own []api.Agent
	if err == nil && p.Me != nil {
		own, err = c.ownAgents(p)
	}
	if err != nil {
		return err
	}
	return p.show("share", "An invitation to call "+preview.Agent.DisplayName, struct {
		api.SharePreview
		Path string
		Own  []api.Agent
	}{preview, "/share/" + token, own})
}
