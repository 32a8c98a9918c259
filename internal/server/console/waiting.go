package console

func (c *Console) mountWaiting() {
	c.Handle("GET /", func(p *Page) error { return p.show("waiting", "Waiting for you", nil) })
}
