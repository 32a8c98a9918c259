package manifest

import (
	"errors"
	"fmt"
	"sync"
	"time"
	_ "time/tzdata" // a container may have no zone files

	"github.com/parley-relay/parley/api"
)

// window is [api.Hours], parsed into minutes of the day.
type window struct {
	zone       *time.Location
	start, end int
}

var zones sync.Map // name → *time.Location, which is slow to load

func parseHours(h api.Hours) (w window, err error) {
	zone, loaded := zones.Load(h.Zone)
	if !loaded {
		zone, err = time.LoadLocation(h.Zone)
		if err != nil || h.Zone == "" || h.Zone == "Local" {
			return w, fmt.Errorf("tz must be a time zone such as Europe/Oslo, not %.60q", h.Zone)
		}
		zones.Store(h.Zone, zone)
	}
	start, badStart := time.Parse("15:04", h.Start)
	end, badEnd := time.Parse("15:04", h.End)
	if badStart != nil || badEnd != nil || start.Equal(end) {
		return w, errors.New(`start and end must be two different times of day, such as "21:00" and "07:00"`)
	}
	return window{zone.(*time.Location), minuteOfDay(start), minuteOfDay(end)}, nil
}

func minuteOfDay(t time.Time) int { return t.Hour()*60 + t.Minute() }

func (w window) contains(t time.Time) bool {
	minute := minuteOfDay(t.In(w.zone))
	if w.start < w.end {
		return w.start <= minute && minute < w.end
	}
	return w.start <= minute || minute < w.end
}

// touches reports whether any part of a meeting is inside the hours or, if inside is false,
// outside them. It reads the wall clock at each minute, which is right on the days that
// clocks change, when a time of day can be missing or come twice.
func touches(h api.Hours, meeting api.CommitmentTerms, inside bool) bool {
	if meeting.Start.IsZero() {
		return false
	}
	w, err := parseHours(h)
	if err != nil {
		return true // a zone that this build no longer knows cannot clear anything
	}
	end := meeting.Start.Add(time.Duration(max(meeting.Minutes, 1)) * time.Minute)
	for t := meeting.Start.Truncate(time.Minute); t.Before(end); t = t.Add(time.Minute) {
		if w.contains(t) == inside {
			return true
		}
	}
	return false
}

// QuietUntil returns when a mandate's quiet hours end, or now if it is not in them.
func QuietUntil(m api.Mandate, now time.Time) time.Time {
	if w, err := parseHours(api.OrZero(m.Limits.QuietHours)); err == nil {
		for w.contains(now) {
			now = now.Truncate(time.Minute).Add(time.Minute)
		}
	}
	return now
}

func describeHours(h api.Hours) string {
	return fmt.Sprintf("from %s to %s in %s", h.Start, h.End, h.Zone)
}
