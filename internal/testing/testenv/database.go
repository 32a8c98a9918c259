package testenv

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"net/url"
	"os"
	"runtime/pprof"
	"strings"
	"sync"
	"testing"

	"github.com/jackc/pgx/v5"
)

var (
	cleanups []func() error // run by Main

	// sharedServer is the URL of the server that this process's tests share.
	sharedServer = sync.OnceValues(func() (string, error) {
		if given := os.Getenv("PARLEY_TEST_DATABASE_URL"); given != "" {
			return given, nil
		}
		// No test cuts the power, which is all that fsync guards against.
		cluster, err := StartCluster("fsync=off")
		if err != nil {
			return "", err
		}
		cleanups = append(cleanups, cluster.Remove)
		return cluster.URL, nil
	})
)

// Main runs the tests of a package, and then stops its database server. It fails them if
// they leave a goroutine that can never go on.
func Main(m interface{ Run() int }) int {
	code := m.Run()
	for _, cleanup := range append(cleanups, findLeaks) {
		if err := cleanup(); err != nil {
			fmt.Fprintln(os.Stderr, err)
			code = 1
		}
	}
	return code
}

// Database returns the URL of a new, empty database.
func Database(t testing.TB) string {
	t.Helper()
	server, err := sharedServer()
	if errors.Is(err, ErrNoPostgres) {
		Missing(t, "%v, or set PARLEY_TEST_DATABASE_URL", err)
	}
	if err != nil {
		t.Fatal(err)
	}
	address, err := url.Parse(server)
	if err != nil {
		t.Fatal(err)
	}
	name := "parley_test_" + strings.ToLower(rand.Text())
	SQL(t, server, "CREATE DATABASE "+name)
	t.Cleanup(func() { SQL(t, server, "DROP DATABASE "+name+" WITH (FORCE)") })
	address.Path = name
	return address.String()
}

// SQL runs statements on a connection of their own.
func SQL(t testing.TB, databaseURL, statements string) {
	t.Helper()
	ctx := context.Background() // cleanups run after the test's own has ended
	conn, err := pgx.Connect(ctx, databaseURL)
	if err == nil {
		_, err = conn.Exec(ctx, statements)
		err = errors.Join(err, conn.Close(ctx))
	}
	if err != nil {
		t.Fatal(err)
	}
}

// OwnCluster starts a server that the test may crash or fill.
func OwnCluster(t testing.TB) *Cluster {
	t.Helper()
	cluster, err := StartCluster()
	if errors.Is(err, ErrNoPostgres) {
		Missing(t, "%v", err)
	}
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		if err := cluster.Remove(); err != nil {
			t.Error(err)
		}
	})
	return cluster
}

func findLeaks() error {
	var stacks strings.Builder
	leaks := pprof.Lookup("goroutineleak")
	if err := leaks.WriteTo(&stacks, 1); err != nil || leaks.Count() == 0 {
		return err
	}
	return fmt.Errorf("goroutines have leaked: %s", &stacks)
}
