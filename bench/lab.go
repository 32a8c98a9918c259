package main

import (
	"context"
	"errors"
	"os"
	"os/exec"
	"slices"
	"strings"

	"github.com/jackc/pgx/v5"

	"github.com/parley-relay/parley/internal/testing/testenv"
)

// lab owns everything that a run starts.
type lab struct {
	ctx    context.Context // ends before anything is torn down
	cancel context.CancelFunc
	dir    string
	parley string // the binary

	cleanups []func() error
	shared   *relay // see pullRelay
	cluster  *testenv.Cluster
}

func (l *lab) cleanup(fn func() error) { l.cleanups = append(l.cleanups, fn) }

func (l *lab) close() (err error) {
	l.cancel()
	for _, cleanup := range slices.Backward(l.cleanups) {
		err = errors.Join(err, cleanup())
	}
	return err
}

// start runs a peer's process until the lab closes.
func (l *lab) start(cmd *exec.Cmd) error {
	if err := cmd.Start(); err != nil {
		return err
	}
	l.cleanup(func() error {
		err := cmd.Process.Signal(os.Kill)
		_ = cmd.Wait() // it ends by being killed
		return err
	})
	return nil
}

// database returns a new database on a PostgreSQL with its default, durable settings.
func (l *lab) database(name string) (url string, err error) {
	if l.cluster == nil {
		if l.cluster, err = testenv.StartCluster(); err != nil {
			return "", err
		}
		l.cleanup(l.cluster.Remove)
	}
	conn, err := pgx.Connect(l.ctx, l.cluster.URL)
	if err != nil {
		return "", err
	}
	_, err = conn.Exec(l.ctx, "CREATE DATABASE "+name)
	return strings.Replace(l.cluster.URL, "/postgres?", "/"+name+"?", 1), errors.Join(err, conn.Close(l.ctx))
}
