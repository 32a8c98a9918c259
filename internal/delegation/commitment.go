package delegation

import (
	"github.com/parley-relay/parley/api"
	"github.com/parley-relay/parley/grants"
	"github.com/parley-relay/parley/internal/delegation/manifest"
	"github.com/parley-relay/parley/internal/domain/txn"
	"github.com/parley-relay/parley/store"
)

// Ruling is the part of the decision on a call, or on its result, that concerns what it commits its sender to.
type Ruling struct {
	Commitment *api.Commitment // as checked; nil if the rules do not apply
	Holds      []manifest.Hold
	Denial     *api.Error
}

// Rule judges a message from one party of a call. A message with no commitment is T1,
// but the rules pass over an agent that has never had a manifest and commits to nothing.
func Rule(v *txn.Viewer, call grants.Call, committer store.Agent, given *api.Commitment) Ruling {
	var least api.Tier
	if committer.ID == call.Caller.ID {
		least = call.Capability.MinTier
	}
	latest, hasManifest := store.LatestManifests.One(v, committer.ID)
	if !hasManifest && given == nil && least == "" {
		return Ruling{}
	}
	c := manifest.Case{Commitment: api.OrZero(given)}
	c.Commitment.Tier = manifest.CheckedTier(c.Commitment, least)
	c.Commitment.ManifestVersion, c.Commitment.ContractID = latest.Document.Version, ""
	if latest.InForce(v.Now) {
		c.Mandates = []api.Mandate{latest.Document.Mandate}
	}
	contract, found := store.ActiveContracts.One(v, store.Between(call.Caller.ID, call.Target.ID))
	if found && contract.StatusAt(v, v.Now) == api.ContractActive && c.Mandates != nil {
		side := contract.Side(committer.ID)
		pinned, _ := store.ManifestsByHash.One(v, contract.Document.Parties[side].ManifestHash)
		c.Mandates, c.Contract = append(c.Mandates, pinned.Document.Mandate), &contract.Document
		c.Kept = store.TrackRecords.Ref(v, store.Pair(committer.ID, contract.Agent(1-side))).Kept
		c.Commitment.ContractID = contract.Document.ID
	} else {
		_, acquainted := store.Acquaintances.Get(v, acquaintance(call, committer.ID).Key())
		c.FirstContact = !acquainted
	}
	holds, denial := manifest.Judge(c)
	return Ruling{&c.Commitment, holds, denial}
}

func acquaintance(call grants.Call, committerID string) store.Acquaintance {
	return store.Acquaintance{Target: call.Target.ID, Caller: call.Caller.ID, Committer: committerID}
}

// Acquaint notes that an owner has approved a dealing of their agent with the call's other party.
func Acquaint(e *txn.Editor, call grants.Call, committerID string) {
	store.Acquaintances.Put(e.Tx, acquaintance(call, committerID))
}
