package console

import "github.com/parley-relay/parley/api"

func (c *Console) directoryPage(p *Page) error {
	found, err := c.Directory.Discover(p.Ctx, p.Actor, api.DiscoveryQuery{Text: p.QueryParam("q"), Tags: p.QueryParam("tags"), Page: p.page(24)})
	if err != nil {
		return err
	}
	return p.show("directory", "Directory", found)
}
