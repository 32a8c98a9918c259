package main

import (
	"errors"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/parley-relay/parley/api"
	"github.com/parley-relay/parley/internal/testing/testenv"
)

const (
	profileFor  = 20 * time.Second
	profileFile = "cpu.pprof"
)

// profile saves the relay's CPU profile under the load that is compared with NATS.
func profile(l *lab) error {
	port, err := testenv.FreePort()
	if err != nil {
		return err
	}
	metrics := fmt.Sprint("127.0.0.1:", port)
	r, err := startRelay(l, api.AgentEdit{}, "--data", filepath.Join(l.dir, "profile"), "--metrics-listen", metrics)
	if err != nil {
		return err
	}
	var load errgroup.Group
	load.Go(func() error { return errorOf(r.overSockets(l).pull().round(l.ctx, profileFor)) })
	data, err := fetch(l.ctx, http.DefaultClient, fmt.Sprintf("http://%s/debug/pprof/profile?seconds=%.0f", metrics, profileFor.Seconds()))
	if err = errors.Join(err, load.Wait()); err != nil {
		return err
	}
	progress("run: go tool pprof -top -cum %s", profileFile)
	return os.WriteFile(profileFile, data, 0o600)
}
