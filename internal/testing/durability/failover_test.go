package durability

import (
	"io"
	"net"
	"net/url"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/jackc/pgx/v5"

	"github.com/parley-relay/parley/internal/domain/auth"
	. "github.com/parley-relay/parley/internal/testing/relaytest"
	"github.com/parley-relay/parley/internal/testing/storetest"
	"github.com/parley-relay/parley/internal/testing/testenv"
	"github.com/parley-relay/parley/store"
	"github.com/parley-relay/parley/store/postgres"
)

func hostOf(t *testing.T, cluster *testenv.Cluster) string {
	return Must(url.Parse(cluster.URL))(t).Host
}

func queryText(t *testing.T, databaseURL, sql string) (text string) {
	conn := Must(pgx.Connect(t.Context(), databaseURL))(t)
	OK(t, conn.QueryRow(t.Context(), sql).Scan(&text))
	OK(t, conn.Close(t.Context()))
	return text
}

func TestNodeFindsTheNewPrimary(t *testing.T) {
	if testing.Short() {
		t.Skip("it starts PostgreSQL servers of its own")
	}
	type servers struct {
		old, next *testenv.Cluster
		link      *link // the node's way to the old one
	}
	for name, failOver := range map[string]func(*testing.T, servers){
		"the old one comes back as a standby": func(t *testing.T, s servers) {
			OK(t, s.old.Crash())
			OK(t, s.old.StartAsStandby())
			OK(t, s.next.Promote())
		},
		"the old one turns read-only and keeps its sessions": func(t *testing.T, s servers) {
			testenv.SQL(t, s.old.URL, "ALTER SYSTEM SET default_transaction_read_only = on")
			testenv.SQL(t, s.old.URL, "SELECT pg_reload_conf()")
			OK(t, s.next.Promote())
		},
		"the old one goes silent": func(t *testing.T, s servers) {
			s.link.silent.Store(true)
			OK(t, s.next.Promote())
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s := servers{old: testenv.OwnCluster(t), next: testenv.OwnCluster(t)}
			OK(t, s.next.Follow(s.old))
			s.link = newLink(t, hostOf(t, s.old))
			both := strings.Replace(s.old.URL, hostOf(t, s.old), s.link.Addr().String()+","+hostOf(t, s.next), 1)
			w := Open(t, storetest.Place{Engine: storetest.Postgres, Location: both + "&connect_timeout=2"}, auth.GenerateMasterKey())
			t.Cleanup(s.link.close)
			w.SignUpAdmin()
			ada, bob := w.Friends("ada", "bob")
			bob.Allow(ada, "work")
			before := ada.Send(bob.Request("work", `1`))
			Eventually(t, "the standby has the call", func() bool { return queryText(t, s.next.URL, "SELECT count(*)::text FROM invocations") == "1" })

			failOver(t, s)

			Eventually(t, "the node has connected to the new primary", func() bool {
				return queryText(t, s.next.URL, "SELECT count(*)::text FROM pg_stat_activity WHERE backend_type = 'client backend'") != "1"
			})
			Eventually(t, "a call is accepted", func() bool { return ada.Try(bob.Request("work", `2`)) == nil })
			OK(t, bob.Answer(bob.Next(0), `"done"`))
			Equal(t, string(ada.Await(before).Output), `"done"`)
			OK(t, ada.Ready(t.Context()))
		})
	}
}

// link carries connections to a server until it goes silent. Then it drops their bytes, as a dead host does.
type link struct {
	net.Listener
	silent atomic.Bool
	closed chan struct{}
}

func newLink(t *testing.T, server string) *link {
	l := &link{Listener: Must(new(net.ListenConfig).Listen(t.Context(), "tcp", "127.0.0.1:0"))(t), closed: make(chan struct{})}
	go func() {
		for {
			near, err := l.Accept()
			if err != nil {
				return
			}
			far, err := new(net.Dialer).DialContext(t.Context(), "tcp", server)
			if err != nil {
				_ = near.Close()
				continue
			}
			go l.carry(near, far)
			go l.carry(far, near)
		}
	}()
	return l
}

func (l *link) carry(to io.WriteCloser, from io.Reader) {
	defer to.Close()
	buffer := make([]byte, 32<<10)
	for {
		n, err := from.Read(buffer)
		if l.silent.Load() {
			<-l.closed
			return
		}
		if err != nil {
			return
		}
		_, _ = to.Write(buffer[:n]) // if that end has gone, the other direction closes this one
	}
}

func (l *link) close() {
	close(l.closed)
	_ = l.Close()
}

func TestCommitsWaitForTheStandbyWhateverTheServerSays(t *testing.T) {
	database := testenv.Database(t)
	OK(t, Must(postgres.Open(t.Context(), database))(t).Close())
	testenv.SQL(t, database, `
		CREATE TABLE seen (setting text);
		CREATE FUNCTION see() RETURNS trigger LANGUAGE plpgsql AS $$
			BEGIN DELETE FROM seen; INSERT INTO seen VALUES (current_setting('synchronous_commit')); RETURN NULL; END $$;
		CREATE TRIGGER see AFTER INSERT ON marks EXECUTE FUNCTION see()`)
	name := strings.TrimPrefix(Must(url.Parse(database))(t).Path, "/")
	for given, want := range map[string]string{"off": "on", "local": "on", "on": "on", "remote_write": "remote_write", "remote_apply": "remote_apply"} {
		testenv.SQL(t, database, "ALTER DATABASE "+name+" SET synchronous_commit = "+given)
		db := Must(postgres.Open(t.Context(), database))(t)
		OK(t, db.Update(t.Context(), store.Upkeep, func(tx store.Tx) error {
			store.Marks.Put(tx, store.Mark{Name: given})
			return nil
		}))
		OK(t, db.Close())
		Equal(t, queryText(t, database, "SELECT setting FROM seen"), want)
	}
}
