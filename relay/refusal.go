package relay

import (
	"bytes"
	"slices"
	"strings"
	"time"

	"github.com/parley-relay/parley/api"
	"github.com/parley-relay/parley/internal/domain/txn"
	"github.com/parley-relay/parley/store"
)

// Within a window, a refused call shares the record of the same call, and once there are
// enough records, that of any call refused for the same reason.
const (
	refusalWindow     = time.Minute
	refusalsPerWindow = 10
)

// refuse records a refused call, with only its input's size and hash.
func refuse(e *txn.Editor, inv store.Invocation, cause *api.Error) *api.Error {
	refusal := *cause
	log := store.RecentRefusals.Ref(e, store.Pair(inv.Target, inv.Caller))
	if e.Now.Sub(log.Since) >= refusalWindow {
		log = store.Refusals{Target: inv.Target, Caller: inv.Caller, Since: e.Now}
	}
	for _, earlier := range log.Recent {
		same := earlier.CapabilityID == inv.CapabilityID && bytes.Equal(earlier.InputSHA256, inv.Input.SHA256)
		if earlier.Code == refusal.Code && (same || len(log.Recent) >= refusalsPerWindow) {
			refusal.InvocationID = earlier.InvocationID
			return &refusal
		}
	}
	log.Recent = append(slices.Clip(log.Recent),
		store.Refusal{InvocationID: inv.ID, Code: refusal.Code, CapabilityID: inv.CapabilityID, InputSHA256: inv.Input.SHA256})
	store.RecentRefusals.Put(e.Tx, log)

	inv.EndedAt, inv.Deadline = e.Now, time.Time{}
	inv.Detail = store.Detail{ErrorCode: refusal.Code, ErrorMessage: refusal.Message, ParentID: inv.Detail.ParentID, Hops: inv.Detail.Hops}
	if refusal.Code == api.InvalidInput || refusal.Code == api.GrantConstraint {
		inv.Detail.ErrorMessage, _, _ = strings.Cut(refusal.Message, ":") // the rest can quote the input
	}
	moveRefuse.apply(e, &inv, "refused ("+string(refusal.Code)+")", inv.Input)
	e.Tx.AddInvocation(inv)
	refusal.InvocationID = inv.ID
	return &refusal
}
