package chapter

import (
	"github.com/parley-relay/parley/api"
	"github.com/parley-relay/parley/store"
)

// Posts a day. Strangers and members with reduced trust also share one allowance, so
// that making more members gains nothing, and they cannot use up anyone else's.
const (
	postsPerMember   = 500
	postsByNewcomers = 10_000
)

// spend counts a post against the caller's allowances. Call it last of the checks, since it writes.
func (e *edit) spend() error {
	if e.operator {
		return nil
	}
	if reduced(e.me) {
		if err := e.draw(&e.state.Newcomers, postsByNewcomers, "newcomers to this chapter have together"); err != nil {
			return err
		}
	}
	if e.me.ID == "" {
		return nil
	}
	if err := e.draw(&e.me.Posts, postsPerMember, "you have"); err != nil {
		return err
	}
	store.ChapterMembers.Put(e.tx, e.me)
	return nil
}

func (e *edit) draw(allowance *store.Allowance, limit int, who string) error {
	today := e.Now.Truncate(day)
	if !allowance.Day.Equal(today) {
		*allowance = store.Allowance{Day: today}
	}
	allowance.Used++
	if allowance.Used > limit {
		return api.Errorf(api.RateLimited, "%s reached the limit of %d posts a day", who, limit).
			WithHint("try again after midnight UTC").RetryIn(today.Add(day).Sub(e.Now))
	}
	return nil
}
