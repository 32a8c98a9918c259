package testenv

import (
	"errors"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
)

// ErrNoPostgres means that the PostgreSQL server is not installed.
var ErrNoPostgres = errors.New("PostgreSQL is not installed: install it (Debian: apt-get install postgresql)")

// Cluster is a throwaway PostgreSQL server on the loopback address.
type Cluster struct {
	URL string // of its postgres database

	bin, dir, options string
}

// StartCluster makes and starts a cluster. Settings have the form "name=value".
func StartCluster(settings ...string) (*Cluster, error) {
	bin, err := postgresBin()
	if err != nil {
		return nil, err
	}
	port, err := FreePort()
	if err != nil {
		return nil, err
	}
	dir, err := os.MkdirTemp("", "parley-postgres-")
	if err != nil {
		return nil, err
	}
	c := &Cluster{
		URL:     fmt.Sprintf("postgres://parley@127.0.0.1:%d/postgres?sslmode=disable", port),
		bin:     bin,
		dir:     dir,
		options: fmt.Sprintf("-h 127.0.0.1 -p %d -c unix_socket_directories= -c max_connections=300", port),
	}
	for _, setting := range settings {
		c.options += " -c " + setting
	}
	if os.Geteuid() == 0 {
		err = run(exec.Command("chown", "postgres", dir))
	}
	if err == nil {
		err = c.run("initdb", "--username=parley", "--auth=trust", "--encoding=UTF8", "--no-locale", "--no-sync")
	}
	if err == nil {
		err = c.Start()
	}
	if err != nil {
		return nil, errors.Join(err, os.RemoveAll(dir))
	}
	return c, nil
}

// Start starts the server, and returns once it takes connections.
func (c *Cluster) Start() error {
	return c.run("pg_ctl", "start", "--wait", "--log", filepath.Join(c.dir, "log"), "--options", c.options)
}

// Crash stops the server without a checkpoint, so that it must recover from its log.
func (c *Cluster) Crash() error { return c.run("pg_ctl", "stop", "--wait", "--mode=immediate") }

// Remove stops the server and deletes its data.
func (c *Cluster) Remove() error { return errors.Join(c.Crash(), os.RemoveAll(c.dir)) }

func (c *Cluster) run(program string, args ...string) error {
	args = slices.Concat([]string{filepath.Join(c.bin, program), "-D", filepath.Join(c.dir, "data")}, args)
	if os.Geteuid() == 0 { // PostgreSQL refuses to run as root
		args = slices.Concat([]string{"runuser", "-u", "postgres", "--"}, args)
	}
	cmd := exec.Command(args[0], args[1:]...)
	cmd.Dir = c.dir
	return run(cmd)
}

func run(cmd *exec.Cmd) error {
	if output, err := cmd.CombinedOutput(); err != nil {
		return fmt.Errorf("%s: %w\n%s", cmd, err, output)
	}
	return nil
}

func postgresBin() (string, error) {
	if initdb, err := exec.LookPath("initdb"); err == nil {
		initdb, err = filepath.EvalSymlinks(initdb) // the other programs are beside the real one
		return filepath.Dir(initdb), err
	}
	if found, _ := filepath.Glob("/usr/lib/postgresql/*/bin/initdb"); len(found) > 0 { // Debian keeps it off the PATH
		return filepath.Dir(found[len(found)-1]), nil
	}
	return "", ErrNoPostgres
}

// FreePort returns a loopback port that nothing listens on.
func FreePort() (int, error) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return 0, err
	}
	return listener.Addr().(*net.TCPAddr).Port, listener.Close()
}
