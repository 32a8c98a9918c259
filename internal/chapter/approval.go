package chapter

import (
	"cmp"
	"context"
	"time"

	"github.com/parley-relay/parley/api"
	"github.com/parley-relay/parley/internal/chapter/protocol"
	"github.com/parley-relay/parley/store"
)

const (
	petitionLife  = 72 * time.Hour
	admissionLife = 7 * day
	maxPetitions  = 20 // that one member may have waiting
	maxQueueShown = 500
)

// petition puts something in the leaders' queue, and returns the approval's id.
func (e *edit) petition(kind api.ApprovalKind, p store.Petition, life time.Duration) string {
	p.LapsesAt = e.Now.Add(life)
	approval := store.Approval{ID: store.NewID(), Kind: kind, Status: api.ApprovalPending, AccountID: store.ChapterAccount, CreatedAt: e.Now, Petition: &p}
	store.Approvals.Put(e.tx, approval)
	return approval.ID
}

// apply asks for admission. Asking again with the same key finds the same approval.
func (e *edit) apply(m store.ChapterMember) (string, error) {
	from := store.Pair(m.AgentID, m.DID)
	if waiting := only(store.PendingPetitions.All(e, from), e.waiting); len(waiting) > 0 {
		earlier := waiting[0]
		// As with a member, only a signed request replaces the profile.
		if was := earlier.Petition.Applicant; m.Proven && (m.Bound || !was.Bound) {
			earlier.Petition = &store.Petition{From: from, Applicant: &m, LapsesAt: earlier.Petition.LapsesAt}
			store.Approvals.Put(e.tx, earlier)
		}
		return earlier.ID, nil
	}
	if err := e.spend(); err != nil {
		return "", err
	}
	return e.petition(api.Admission, store.Petition{From: from, Applicant: &m}, admissionLife), nil
}

// mayPost is spend for what must wait for a leader if the caller's trust is reduced.
func (e *edit) mayPost() error {
	if reduced(e.me) && len(only(store.PendingPetitions.All(e, e.me.ID), e.waiting)) >= maxPetitions {
		return api.Errorf(api.RateLimited, "you have reached the limit of %d posts that wait for a leader", maxPetitions).
			WithHint("cancel one, or wait for a decision").RetryIn(time.Hour)
	}
	return e.spend()
}

func (v *view) waiting(a store.Approval) bool {
	return a.Status == api.ApprovalPending && !store.Passed(a.Petition.LapsesAt, v.Now)
}

// Approvals returns the oldest of what waits for a leader.
func (c *Chapter) Approvals(ctx context.Context, caller Caller) (protocol.Approvals, error) {
	return read(ctx, c, caller, func(v *view) (protocol.Approvals, error) {
		if err := v.requireLeader(); err != nil {
			return protocol.Approvals{}, err
		}
		pending := store.ApprovalsByStatus.Scan(v, store.Pair(store.ChapterAccount, string(api.ApprovalPending)), store.Range{Limit: maxQueueShown})
		shown := each(only(pending, v.waiting), v.showApproval)
		return protocol.Approvals{Approvals: shown, Total: len(shown)}, nil
	})
}

func (v *view) showApproval(a store.Approval) protocol.Approval {
	p := a.Petition
	shown := protocol.Approval{ID: a.ID, Kind: a.Kind, Status: a.Status, SubjectID: p.Subject, CreatedAt: a.CreatedAt, ExpiresAt: p.LapsesAt}
	shown.Member = showMember(v.petitioner(a))
	switch a.Kind {
	case api.HeldIntent:
		intent := store.Intents.Ref(v, p.Subject)
		shown.Text, shown.Tags = intent.Text, intent.Tags
	case api.HeldResponse:
		response := store.CallResponses.Ref(v, p.Subject)
		shown.Title, shown.Response, shown.Text = store.OpenCalls.Ref(v, response.Call).Title, response.Response, response.Message
	default:
		shown.Text, shown.Tags = shown.Member.Description, shown.Member.Skills
	}
	return shown
}

func (v *view) petitioner(a store.Approval) store.ChapterMember {
	if a.Petition.Applicant != nil {
		return *a.Petition.Applicant
	}
	return store.ChapterMembers.Ref(v, a.Petition.From)
}

// Decide approves or rejects an item of the queue, once.
func (c *Chapter) Decide(ctx context.Context, caller Caller, id string, approve bool) (protocol.Approval, error) {
	fits, err := read(ctx, c, caller, func(v *view) (fits fit, err error) {
		a, err := v.decidable(id)
		if err == nil && approve && a.Kind == api.HeldIntent {
			fits = c.skills.match(v, store.Intents.Ref(v, a.Petition.Subject))
		}
		return fits, err
	})
	if err != nil {
		return protocol.Approval{}, err
	}
	return write(ctx, c, caller, func(e *edit) (protocol.Approval, error) {
		a, err := e.decidable(id)
		if err == nil && approve {
			err = e.letThrough(a, fits)
		}
		if err != nil {
			return protocol.Approval{}, err
		}
		a.DecidedBy = cmp.Or(e.Actor.UserID, e.me.ID)
		if approve {
			a = e.settle(a, api.ApprovalApproved)
		} else {
			a = e.refuse(a, api.ApprovalDenied)
		}
		shown := e.showApproval(a)
		e.audit(petitionDecided, a.ID, string(a.Status)+" a held "+string(a.Kind))
		return shown, nil
	})
}

func (v *view) decidable(id string) (store.Approval, error) {
	if err := v.requireLeader(); err != nil {
		return store.Approval{}, err
	}
	a := store.Approvals.Ref(v, id)
	switch {
	case a.Petition == nil:
		return a, notFound("approval")
	case a.Status != api.ApprovalPending:
		return a, api.Errorf(api.Conflict, "the approval is already %s", a.Status)
	case !v.waiting(a):
		return a, api.Errorf(api.Conflict, "the approval has lapsed")
	case v.petitioner(a).DID == v.me.DID:
		return a, api.Errorf(api.Forbidden, "a leader cannot decide on its own request")
	}
	return a, nil
}

func (e *edit) letThrough(a store.Approval, fits fit) error {
	switch a.Kind {
	case api.HeldIntent:
		e.release(store.Intents.Ref(e, a.Petition.Subject), fits)
	case api.HeldResponse:
		e.record(store.CallResponses.Ref(e, a.Petition.Subject), true)
	default:
		if _, err := e.member(a.Petition.Applicant.AgentID); err == nil {
			return api.Errorf(api.Conflict, "another member has taken the id %s", a.Petition.Applicant.AgentID).WithHint("reject this request")
		}
		e.admit(*a.Petition.Applicant)
	}
	return nil
}

func (e *edit) settle(a store.Approval, status api.ApprovalStatus) store.Approval {
	a.Status, a.DecidedAt = status, e.Now
	store.Approvals.Put(e.tx, a)
	return a
}

// refuse settles an approval, and cancels what was waiting for it.
func (e *edit) refuse(a store.Approval, status api.ApprovalStatus) store.Approval {
	if intent, found := store.Intents.Get(e, a.Petition.Subject); found {
		intent.Status = protocol.Cancelled
		store.Intents.Put(e.tx, intent)
	} else if response, found := store.CallResponses.Get(e, a.Petition.Subject); found {
		response.Status = protocol.Cancelled
		store.CallResponses.Put(e.tx, response)
	}
	return e.settle(a, status)
}

// withdraw takes a member's intent or response out of the queue, if it is there.
func (e *edit) withdraw(member, subject string) {
	for _, a := range store.PendingPetitions.All(e, member) {
		if a.Petition.Subject == subject {
			e.refuse(a, api.ApprovalLapsed)
		}
	}
}
