package relay

import (
	"github.com/dustin/go-humanize"

	"github.com/parley-relay/parley/api"
	"github.com/parley-relay/parley/internal/domain/txn"
	"github.com/parley-relay/parley/internal/format/wire"
	"github.com/parley-relay/parley/store"
)

// The quota bounds the bytes that are stored each day. Each party pays for what it sends, on
// meters that nobody else needs: a user has one for all their calls, and one each for the
// progress and the results that they send to any one other user.

const (
	leastCharge = 256     // of a call, whose record takes room even if its input does not
	itemCharge  = 64      // of each event and each part, beside its content
	smallResult = 1 << 10 // always stored, so that any call can be ended

	// Calls stop at one quota of results. The second is for those that were open by then.
	resultQuotas = 2
	// Anyone can make guests, so those of one owner share so many quotas.
	guestQuotas = 10
)

// meter names one count of bytes.
type meter struct{ kind, user, peer string }

func (m meter) key() string { return m.kind + "/" + m.user + "/" + m.peer }

// allowance is the quota as it applies to the calls from one agent to another.
type allowance struct {
	*usage
	quota int64 // 0 if there is none
	clock store.Clock

	sent, progress, results meter
	guests                  meter // zero unless the caller is a guest
}

// allowanceOf charges what a caller sends to the acting user, so that a new account brings no new quota.
func (r *Relay) allowanceOf(v *txn.Viewer, caller, target store.Agent) allowance {
	a := allowance{usage: &r.usage, quota: r.config.Quota, clock: r.reg.Clock}
	if a.quota == 0 {
		return a
	}
	calling, serving := firstUser(v, caller), firstUser(v, target)
	a.sent = meter{kind: "sent", user: v.Actor.UserID}
	a.progress = meter{kind: "progress", user: serving, peer: calling}
	a.results = meter{kind: "results", user: serving, peer: calling}
	if store.Users.Ref(v, calling).Guest {
		a.guests = meter{kind: "guests", user: serving}
	}
	return a
}

// firstUser returns the user who stands for an agent's account: its earliest.
func firstUser(r store.Reader, agent store.Agent) string {
	member, _ := store.MembersByAccount.One(r, agent.AccountID)
	return member.UserID
}

// loaded reads the counts that this node does not have yet. It needs a view, not an update.
func (a allowance) loaded(v *txn.Viewer) allowance {
	for _, m := range [...]meter{a.sent, a.progress, a.results, a.guests} {
		if m != (meter{}) {
			a.load(v, m)
		}
	}
	return a
}

// count adds bytes to a meter, and reports whether it is then within so many quotas.
func (a allowance) count(m meter, bytes int, quotas int64) bool {
	if m == (meter{}) {
		return true
	}
	return (a.add(a.clock.Now(), m, bytes)-1)/quotas < a.quota
}

// charge counts bytes on a meter and, for a guest's call, on that of all the owner's guests.
func (a allowance) charge(m meter, bytes int, quotas int64) bool {
	a.count(a.guests, bytes, guestQuotas)
	return a.count(m, bytes, quotas)
}

// chargeCaller counts a call or a reply. If that is not stored, for whatever reason, call refundCaller.
func (a allowance) chargeCaller(bytes int) *api.Error {
	switch {
	case !a.charge(a.sent, bytes, 1):
		return a.exhausted("your calls have reached today's quota of %s")
	case !a.count(a.results, 0, 1):
		return a.exhausted("the results that this agent's owner has sent you have reached today's quota of %s")
	case !a.count(a.guests, 0, guestQuotas):
		return a.exhausted("the guests of this agent's owner have together used several times today's quota of %s")
	}
	return nil
}

func (a allowance) refundCaller(bytes int) { a.charge(a.sent, -bytes, 1) }

// chargeProgress counts events, or refuses them.
func (a allowance) chargeProgress(events []api.Event) *api.Error {
	bytes := sizeOfEvents(events)
	if bytes == 0 || a.charge(a.progress, bytes, 1) {
		return nil
	}
	a.charge(a.progress, -bytes, 1)
	return a.exhausted("the progress sent to this caller has reached today's quota of %s")
}

// chargeResult counts a result. Far past the quota, it returns a failure to store in its place.
func (a allowance) chargeResult(res result) result {
	bytes := len(res.output.body()) + len(res.reason) + len(res.cause) + sizeOfEvents(res.ending.Events)
	if a.charge(a.results, bytes, resultQuotas) || bytes <= smallResult {
		return res
	}
	a.charge(a.results, -bytes, resultQuotas)
	return failure(api.QuotaExhausted, "%s", a.exhausted("the call ran, but its result was not stored: results for this caller are far past today's quota of %s").Message)
}

// exhausted takes a message with a place for the quota.
func (a allowance) exhausted(message string) *api.Error {
	now := a.clock.Now()
	return api.Errorf(api.QuotaExhausted, message, humanize.IBytes(uint64(a.quota))).
		WithStep(api.AwaitQuota).RetryIn(now.Truncate(day).Add(day).Sub(now))
}

// sizeOfCall is all that accepting a request stores.
func sizeOfCall(req api.InvokeRequest, input content) int {
	size := len(input.body()) + len(req.ContextID) + len(req.Envelope)

	if req.Commitment != nil {
		size += len(wire.MustMarshal(req.Commitment))
	}
	return max(size, leastCharge)
}

func sizeOfEvents(events []api.Event) (size int) {
	for _, event := range events {
		size += itemCharge + len(event.Message) + sizeOfMessage(event.Original)
		if a := event.Artifact; a != nil {
			size += len(a.Name) + len(a.Description) + sizeOfMessage(&api.Message{ID: a.ID, Parts: a.Parts, Metadata: a.Metadata})
		}
	}
	return size
}

func sizeOfMessage(m *api.Message) int {
	if m == nil {
		return 0
	}
	size := len(m.ID) + len(m.Metadata)
	for _, a := range m.Artifacts {
		size += sizeOfEvents([]api.Event{{Artifact: &a}})
	}
	for _, part := range m.Parts {
		file := api.OrZero(part.File)
		size += itemCharge + len(part.Text) + len(part.Data) + len(part.MediaType) + len(part.Metadata)
		size += len(file.Name) + len(file.MediaType) + len(file.URL) + len(file.Bytes)
	}
	return size
}
