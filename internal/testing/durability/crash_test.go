package durability

import (
	"math/rand/v2"
	"syscall"
	"testing"
	"time"

	"github.com/parley-relay/parley/api"
	. "github.com/parley-relay/parley/internal/testing/relaytest"
	"github.com/parley-relay/parley/internal/testing/storetest"
	"github.com/parley-relay/parley/internal/testing/testenv"
)

func onEachEngine(t *testing.T, test func(*testing.T, *rig)) {
	t.Parallel()
	storetest.Each(t, func(t *testing.T, engine storetest.Engine) {
		t.Parallel()
		storage, nodes := storageFor(t, engine)
		test(t, newRig(t, storage, nodes))
	})
}

func TestKillLosesNothingThatWasAcknowledged(t *testing.T) {
	onEachEngine(t, func(_ *testing.T, r *rig) {
		l, rng := startLoad(r), rand.New(rand.NewPCG(*seed, 0))
		for range *kills {
			l.awaitProgress()
			time.Sleep(time.Duration(rng.IntN(200_000)) * time.Microsecond)
			victim := r.nodes[rng.IntN(len(r.nodes))]
			victim.kill()
			victim.start()
		}
		l.verify()
	})
}

func TestPostgresCrashLosesNothingThatWasAcknowledged(t *testing.T) {
	t.Parallel()
	cluster := testenv.OwnCluster(t)
	r := newRig(t, []string{"--database-url", cluster.URL}, 2)
	l := startLoad(r)
	for range 2 {
		l.awaitProgress()
		OK(t, cluster.Crash())
		checkUnavailable(t, r, Err(r.via(0).Invoke(t.Context(), r.request(r.target, `"never"`), 0)))
		OK(t, cluster.Start())
		Eventually(t, "the node is ready", r.ready)
	}
	l.awaitProgress()
	l.verify()
}

func TestDeadNodesPushIsTakenOver(t *testing.T) {
	t.Parallel()
	storage, nodes := storageFor(t, storetest.Postgres)
	r := newRig(t, storage, nodes)
	g := NewGateway(t, Card03Streams, func(c *RPC) {
		if c.Method == "tasks/get" {
			c.Reply(Completed(`"followed"`))
			return
		}
		c.Stream(Task("working"))
		c.Hold(nil)
	})
	pushed, _ := r.newTarget("gateway", api.AgentEdit{CardURL: &g.URL})
	id := Must(r.via(0).Invoke(t.Context(), r.request(pushed, `{}`), 0))(t).InvocationID
	Eventually(t, "the node has renewed its lease, and so noted the task", func() bool {
		inv := Must(r.via(1).Invocation(t.Context(), id, 0))(t)
		return inv.LeaseUntil.Sub(*inv.ClaimedAt) > 16*time.Second
	})
	r.nodes[0].kill()

	done := Must(r.via(1).Invocation(t.Context(), id, time.Minute))(t)
	Equal(t, []any{string(done.Output), Receive(t, g.Requests).Method, Receive(t, g.Requests).Method}, []any{`"followed"`, "message/stream", "tasks/get"})
}

func TestSIGTERMDrains(t *testing.T) {
	onEachEngine(t, func(t *testing.T, r *rig) {
		finish := make(chan struct{})
		g := NewGateway(t, Card03, func(c *RPC) {
			c.Hold(finish)
			c.Echo()
		})
		pushed, _ := r.newTarget("gateway", api.AgentEdit{CardURL: &g.URL})
		polled, waited, exited := make(chan error), make(chan api.InvokeAnswer), make(chan error)
		go func() { polled <- Err(r.via(0).Claim(t.Context(), api.ClaimRequest{Agent: r.target.ID, WaitSecs: 25})) }()
		go func() {
			answer, _ := r.via(0).Invoke(t.Context(), r.request(pushed, `{"n":1}`), api.MaxWait)
			waited <- answer
		}()
		Receive(t, g.Requests)
		Eventually(t, "the worker is waiting", func() bool { return Must(r.via(0).Agent(t.Context(), r.target.ID))(t).Online })
		go func() { exited <- r.nodes[0].Stop(syscall.SIGTERM) }()

		OK(t, Receive(t, polled))
		answer := Receive(t, waited)
		Equal(t, answer.Status, api.InProgress)
		close(finish)
		OK(t, Receive(t, exited))
		r.nodes[0].start()
		Equal(t, string(Must(r.via(0).Wait(t.Context(), answer.InvocationID))(t).Output), `{"n":1}`)
	})
}
