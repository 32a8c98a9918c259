package api

// MaxParts bounds the parts in all the events of one call.
const MaxParts = 2 * MaxEvents

// Parts returns how many parts the event holds.
func (e Event) Parts() int { return len(OrZero(e.Artifact).Parts) + len(OrZero(e.Original).Parts) }
