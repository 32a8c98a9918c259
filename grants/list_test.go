package grants_test

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/parley-relay/parley/api"
	"github.com/parley-relay/parley/client"
	"github.com/parley-relay/parley/grants"
	. "github.com/parley-relay/parley/internal/testing/relaytest"
	"github.com/parley-relay/parley/internal/testing/storetest"
	"github.com/parley-relay/parley/registry"
	"github.com/parley-relay/parley/store"
)

// meter counts the records that lists read from a store.
type meter struct {
	store.Store
	read int
}

type meteredReader struct {
	store.Reader
	meter *meter
}

func (m *meter) View(ctx context.Context, fn func(store.Reader) error) error {
	return m.Store.View(ctx, func(r store.Reader) error { return fn(meteredReader{r, m}) })
}

func (r meteredReader) Records(q store.Query) []any {
	records := r.Reader.Records(q)
	r.meter.read += len(records)
	return records
}

func sizeOf[T any](list api.List[T], err error) (int, error) { return len(list.Items), err }

func TestAPageReadsNoMoreAsItsListGrows(t *testing.T) {
	t.Parallel()
	w, ctx := New(t, storetest.Bolt), t.Context()
	ada, bob := w.Friends("ada", "bob")
	grant, crowd := bob.Allow(ada, "work"), w.NewOwner("crowd")
	ask(t, w.NewAgent("eve"), bob, "work")

	db, config := &meter{Store: w.DB}, w.Server.Registry.Config
	config.DB = db
	reg := registry.New(config)
	g, owner, crowdOwner := grants.New(reg), Must(reg.Authenticate(ctx, bob.Owner.Key))(t), Must(reg.Authenticate(ctx, crowd.Key))(t)
	grow := func(count int) {
		OK(t, w.DB.Update(ctx, store.Authority, func(tx store.Tx) error {
			for range count {
				id := store.NewID()
				store.Agents.Put(tx, store.Agent{ID: id, AccountID: crowd.Account.AccountID, AccountSlug: "crowd", Slug: id, Visibility: api.InOrg})
				store.Friendships.Put(tx, store.Friendship{ID: id, Proposer: id, Target: bob.ID, Status: api.FriendshipAccepted})
				store.Grants.Put(tx, store.Grant{ID: id, Granter: bob.ID, Grantee: id, CapabilityID: grant.CapabilityID, RevokedAt: w.Clock.Now()})
				store.AccessRequests.Put(tx, store.AccessRequest{ID: id, Requester: id, Target: bob.ID, Status: api.RequestDenied})
				store.Shares.Put(tx, store.Share{ID: id, Hash: id, AgentID: bob.ID})
				store.Credentials.Put(tx, store.Credential{ID: id, Hash: id, Kind: store.APIKey, UserID: owner.UserID})
				store.Members.Put(tx, store.Member{AccountID: bob.AccountID, UserID: id})
			}
			return nil
		}))
	}
	page := api.Page{Limit: 5}
	all, with := api.Filter{Page: page}, func(status string) api.Filter { return api.Filter{Status: status, Page: page} }
	lists := map[string]func() (int, error){
		"grants":           func() (int, error) { return sizeOf(g.List(ctx, owner, all)) },
		"active grants":    func() (int, error) { return sizeOf(g.List(ctx, owner, with("active"))) },
		"friendships":      func() (int, error) { return sizeOf(g.Friendships(ctx, owner, all)) },
		"proposals":        func() (int, error) { return sizeOf(g.Friendships(ctx, owner, with("proposed"))) },
		"requests":         func() (int, error) { return sizeOf(g.AccessRequests(ctx, owner, all)) },
		"pending requests": func() (int, error) { return sizeOf(g.AccessRequests(ctx, owner, with("pending"))) },
		"shares":           func() (int, error) { return sizeOf(g.Shares(ctx, owner, all)) },
		"keys":             func() (int, error) { return sizeOf(reg.Keys(ctx, owner, "", page)) },
		"members":          func() (int, error) { return sizeOf(reg.Members(ctx, owner, "", page)) },
		"agents":           func() (int, error) { return sizeOf(reg.Agents(ctx, crowdOwner, page)) },
		"network":          func() (int, error) { return sizeOf(reg.Network(ctx, crowdOwner, page)) },
	}
	costs := func() map[string]int {
		read := map[string]int{}
		for name, list := range lists {
			db.read = 0
			if Must(list())(t) == 0 {
				t.Errorf("the page of %s is empty", name)
			}
			read[name] = db.read
		}
		return read
	}
	grow(10)
	few := costs()
	grow(100)
	Equal(t, costs(), few)
}

func TestPagesJoinBothSidesAndPassOverOtherStatuses(t *testing.T) {
	Each(t, func(t *testing.T, w *World) {
		ada, bob := w.Friends("ada", "bob")
		want := map[string][]string{}
		for i, status := range strings.Fields("active active expired expired expired expired revoked active expired expired") {
			granter, grantee, terms := ada, bob, api.Terms{}
			if i == 1 || i >= 8 {
				granter, grantee = bob, ada
			}
			if status == "expired" {
				terms.ExpiresAt = w.Clock.Now().Add(time.Hour)
			}
			id := granter.AllowOn(grantee, fmt.Sprint("c", i), terms).ID
			if status == "revoked" {
				Must(granter.Owner.RevokeGrant(t.Context(), id, ""))(t)
			}
			want[status], want[""] = slices.Insert(want[status], 0, id), slices.Insert(want[""], 0, id)
		}
		w.Clock.Advance(time.Hour)
		got := map[string][]string{}
		for status := range want {
			for filter := (api.Filter{Status: status, Limit: 1}); ; {
				page := Must(ada.Grants(t.Context(), filter))(t)
				got[status] = append(got[status], page.Items[0].ID)
				filter.Cursor = page.Next
				if page.Next == "" {
					break
				}
			}
		}
		Equal(t, got, want)
	})
}

func TestTheWholeListOfFriendshipsHasTheLatestToChangeFirst(t *testing.T) {
	t.Parallel()
	w, ctx := New(t, storetest.Bolt), t.Context()
	ada := w.NewAgent("ada")
	older, newer := ada.Befriend(w.NewAgent("bob")), ada.Befriend(w.NewAgent("eve"))
	Must(ada.Owner.MoveFriendship(ctx, older.ID, client.End, api.FriendshipReply{}))(t)
	first := func(page api.Page) string { return Must(ada.Friendships(ctx, api.Filter{Page: page}))(t).Items[0].ID }
	Equal(t, []string{first(api.Page{}), first(api.Page{Limit: 1})}, []string{older.ID, newer.ID})
}
