package identity

import (
	"cmp"
	"context"
	"crypto/ed25519"
	"encoding/base64"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/parley-relay/parley/api"
	"github.com/parley-relay/parley/internal/domain/txn"
	"github.com/parley-relay/parley/internal/format/signed"
	"github.com/parley-relay/parley/internal/proof/envelope"
	"github.com/parley-relay/parley/store"
)

const (
	usualDelegation   = 24 * time.Hour
	longestDelegation = 365 * 24 * time.Hour
	maxSubagents      = 1000 // of one identity, ended ones included
	maxTaskTypes      = 32
)

var (
	subagentDelegated = store.NewAction("subagent.delegate")
	subagentRevoked   = store.NewAction("subagent.revoke")
)

// Delegate registers a parent's signed record for a subagent. The same key may be renewed,
// but only by a newer record, so a subagent cannot extend itself with the one that it holds.
func (ids *Identities) Delegate(ctx context.Context, actor txn.Actor, agentRef string, req api.DelegationRequest) (api.Delegation, error) {
	did, err := checkDelegation(&req, ids.reg.Clock.Now())
	if err != nil {
		return api.Delegation{}, err
	}
	return ids.reg.Write(ctx, actor, store.Authority, func(e *txn.Editor) (none api.Delegation, _ error) {
		agent, id, err := own(e.Viewer, agentRef)
		if err != nil {
			return none, err
		}
		sub, known := store.SubagentsByKey.One(e, store.Pair(id.TokenID, did))
		switch {
		case !delegatedBy(id, id.TokenID, req):
			return none, api.Errorf(api.InvalidRequest, "the signature is not that of %s over tokenId:delegateId:unixTimestamp:publicKey", id.TokenID).
				WithHint("only the identity's own key can delegate, not a subagent's")
		case !sub.RevokedAt.IsZero():
			return none, api.Errorf(api.Conflict, "that subagent's key was revoked").WithHint("give it a new key")
		case known && req.SignedAt <= sub.SignedAt:
			return none, api.Errorf(api.Conflict, "that key is already delegated to").WithHint("to renew it, sign a record with a later time")
		case !known && len(store.SubagentsByToken.All(e, id.TokenID)) >= maxSubagents:
			return none, api.Errorf(api.Conflict, "%s has had %d subagents, which is the limit", id.TokenID, maxSubagents).
				WithHint("renew one of their keys, or replace the identity")
		}
		if err := e.Spend(txn.NewIdentities, 1); err != nil {
			return none, err
		}
		sub = store.Subagent{
			ID: cmp.Or(sub.ID, store.NewID()), TokenID: id.TokenID, DelegateID: req.DelegateID, DID: did, SignedAt: req.SignedAt,
			TaskTypes: req.TaskTypes, ExpiresAt: e.Now.Add(cmp.Or(time.Duration(req.ExpiresIn)*time.Second, usualDelegation)),
		}
		store.Subagents.Put(e.Tx, sub)
		note(e, subagentDelegated, agent, sub.ID, "let the subagent "+sub.DelegateID+" sign for it, with the key "+did)
		return showSubagent(sub, e.Now), nil
	})
}

func checkDelegation(req *api.DelegationRequest, now time.Time) (did string, err error) {
	if len(req.TaskTypes) == 0 {
		req.TaskTypes = []string{envelope.TaskRequest}
	}
	did, isKey := delegateDID(req.PublicKey)
	switch badName := envelope.CheckDelegateID(req.DelegateID); {
	case badName != nil:
		return "", api.Errorf(api.InvalidRequest, "%v", badName)
	case !isKey:
		return "", api.Errorf(api.InvalidRequest, "public_key must be an Ed25519 key of 32 bytes, in base64url")
	case req.SignedAt > now.Add(envelope.MaxAhead).Unix():
		return "", api.Errorf(api.InvalidRequest, "unix_timestamp is in the future").WithHint("give it in seconds, and check the clock")
	case req.ExpiresIn < 0 || req.ExpiresIn > int(longestDelegation/time.Second):
		return "", api.Errorf(api.InvalidRequest, "a delegation lasts from a second to 365 days")
	case len(req.TaskTypes) > maxTaskTypes || slices.ContainsFunc(req.TaskTypes, func(t string) bool { return t == "" || len(t) > envelope.MaxName }):
		return "", api.Errorf(api.InvalidRequest, "task_types holds at most %d names, of 1 to %d characters", maxTaskTypes, envelope.MaxName)
	}
	return did, nil
}

func delegateDID(base64URL string) (did string, isKey bool) {
	key, err := base64.RawURLEncoding.DecodeString(strings.TrimRight(base64URL, "="))
	if err != nil || len(key) != ed25519.PublicKeySize {
		return "", false
	}
	return signed.DID(key), true
}

// delegatedBy takes the token id as the record spells it.
func delegatedBy(id store.Identity, tokenID string, req api.DelegationRequest) bool {
	record := envelope.DelegationRecord(tokenID, req.DelegateID, req.SignedAt, req.PublicKey)
	return signed.Verify(publicKey(id), record, strings.TrimRight(req.Signature, "=")) == nil
}

func statusOf(sub store.Subagent, now time.Time) api.GrantStatus {
	return store.Grant{ExpiresAt: sub.ExpiresAt, RevokedAt: sub.RevokedAt}.Status(now)
}

func showSubagent(sub store.Subagent, now time.Time) api.Delegation {
	return api.Delegation{
		ID: sub.ID, TokenID: sub.TokenID, DelegateID: sub.DelegateID, DID: sub.DID, TaskTypes: sub.TaskTypes,
		Status: statusOf(sub, now), ExpiresAt: sub.ExpiresAt, RevokedAt: api.OrNil(sub.RevokedAt),
	}
}

// Delegations lists the subagents of an agent's identity, newest first.
func (ids *Identities) Delegations(ctx context.Context, actor txn.Actor, agentRef string, page api.Page) (api.List[api.Delegation], error) {
	return ids.reg.Read(ctx, actor, func(v *txn.Viewer) (api.List[api.Delegation], error) {
		_, id, err := own(v, agentRef)
		newestFirst := txn.Order[store.Subagent]{Key: func(s store.Subagent) string { return s.ID }, Desc: true}
		return txn.Paginate(store.SubagentsByToken.All(v, id.TokenID), newestFirst, page,
			func(s store.Subagent) api.Delegation { return showSubagent(s, v.Now) }), err
	})
}

// Revoke ends the delegation with an id, or all those with a delegate id, and returns them.
func (ids *Identities) Revoke(ctx context.Context, actor txn.Actor, agentRef, ref string) ([]api.Delegation, error) {
	return ids.reg.Write(ctx, actor, store.Authority, func(e *txn.Editor) (revoked []api.Delegation, _ error) {
		agent, id, err := own(e.Viewer, agentRef)
		if err != nil {
			return nil, err
		}
		for _, sub := range store.SubagentsByToken.All(e, id.TokenID) {
			if sub.ID != ref && !strings.EqualFold(sub.DelegateID, ref) {
				continue
			}
			if sub.RevokedAt.IsZero() {
				sub.RevokedAt = e.Now
				store.Subagents.Put(e.Tx, sub)
				note(e, subagentRevoked, agent, sub.ID, "revoked the subagent "+sub.DelegateID)
			}
			revoked = append(revoked, showSubagent(sub, e.Now))
		}
		if revoked == nil {
			return nil, api.Errorf(api.NotFound, "%s has no subagent %.128q", agent.Ref(), ref).WithStep(api.ListSubagents)
		}
		return revoked, nil
	})
}

// checkDelegated is the gate's step for a subagent's line.
func checkDelegated(v *txn.Viewer, line envelope.Line, taskType string) error {
	if line.DelegateID == "" {
		return nil
	}
	sub, found := store.SubagentsByKey.One(v, store.Pair(line.TokenID, signed.DID(line.DelegateKey)))
	switch status := statusOf(sub, v.Now); {
	case !found || !strings.EqualFold(sub.DelegateID, line.DelegateID):
		return fmt.Errorf("%s has not delegated to %q with that key", line.TokenID, line.DelegateID)
	case status != api.GrantStatusActive:
		return fmt.Errorf("the delegation to %q is %s", sub.DelegateID, status)
	case !slices.Contains(sub.TaskTypes, taskType):
		return fmt.Errorf("the delegation to %q does not cover tasks of type %q", sub.DelegateID, taskType)
	}
	return nil
}
