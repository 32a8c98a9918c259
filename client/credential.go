package client

// Credential returns the key or token that the client sends, or "" if it sends none.
func (c *Client) Credential() string { return c.credential }
