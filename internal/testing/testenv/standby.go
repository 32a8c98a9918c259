package testenv

import (
	"os"
	"path/filepath"
)

// Follow replaces the server's data with a copy of another's, and starts it as that one's standby.
func (c *Cluster) Follow(primary *Cluster) error {
	_ = c.Crash() // it may have stopped already
	if err := os.RemoveAll(filepath.Join(c.dir, "data")); err != nil {
		return err
	}
	if err := c.run("pg_basebackup", "--dbname", primary.URL, "--write-recovery-conf", "--checkpoint=fast", "--no-sync"); err != nil {
		return err
	}
	return c.Start()
}

// Promote makes a standby a primary.
func (c *Cluster) Promote() error { return c.run("pg_ctl", "promote", "--wait") }

// StartAsStandby starts a stopped primary so that it only reads.
func (c *Cluster) StartAsStandby() error {
	if err := os.WriteFile(filepath.Join(c.dir, "data", "standby.signal"), nil, 0o644); err != nil { //nolint:gosec // the server runs as another user
		return err
	}
	return c.Start()
}
