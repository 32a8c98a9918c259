package console

import (
	"fmt"
	"math"
	"slices"
	"strconv"

	"github.com/parley-relay/parley/api"
)

// chart places statistics on two plots. Positions are percentages of a plot, from its
// top left, so that it stretches to any width while its text does not.
type chart struct {
	api.Stats
	Columns                 []column
	Width                   float64 // of a bar
	CallMarks, LatencyMarks []mark
}

// mark is a labelled line across a plot.
type mark struct {
	Y     float64
	Label string
}

type column struct {
	api.Tally
	Span, Label  string // Label is set for the few that the axis names
	X, Middle    float64
	Slices       []slice
	Median, Tail float64
}

// slice is one outcome's part of a bar.
type slice struct {
	Tone      string
	Y, Height float64
}

func drawChart(stats api.Stats) chart {
	step := 100 / float64(len(stats.Buckets))
	c := chart{Stats: stats, Width: round(step * 0.7)}
	most := axisEnd(slices.MaxFunc(stats.Buckets, func(a, b api.Tally) int { return a.Calls - b.Calls }).Calls)
	height := func(calls int) float64 { return round(100 * float64(calls) / float64(most)) }
	marks, place := latencyAxis(stats.Buckets)
	c.CallMarks, c.LatencyMarks = []mark{{100, "0"}, {50, strconv.Itoa(most / 2)}, {0, strconv.Itoa(most)}}, marks
	layout := "15:04"
	if stats.Period == api.PerWeek || stats.Period == api.PerMonth {
		layout = "2 Jan"
	}
	for i, b := range stats.Buckets {
		col := column{
			Tally: b, Span: b.Start.Format("2 Jan 15:04 UTC"), X: round(step * (float64(i) + 0.15)), Middle: round(step * (float64(i) + 0.5)),
			Median: place(api.OrZero(b.MedianMS)), Tail: place(api.OrZero(b.P95MS)),
		}
		if every := len(stats.Buckets) / 4; i%every == every/2 {
			col.Label = b.Start.Format(layout)
		}
		stacked := 0
		for j, count := range []int{b.Succeeded, b.Failed, b.Open} {
			stacked += count
			if count > 0 {
				tone := []string{"succeeded", "failed", "open"}[j]
				col.Slices = append(col.Slices, slice{tone, round(100 - height(stacked)), height(count)})
			}
		}
		c.Columns = append(c.Columns, col)
	}
	return c
}

func round(x float64) float64 { return math.Round(x*100) / 100 }

// axisEnd returns a round number, no less than n, whose half is whole.
func axisEnd(n int) int {
	for scale := 1; ; scale *= 10 {
		for _, digit := range []int{2, 4, 6, 8, 10} {
			if digit*scale >= n {
				return digit * scale
			}
		}
	}
}

// The latency axis is logarithmic, since one call may take a millisecond and the next wait a day
// for its approval. It runs between two of these, in milliseconds.
var latencyMarks = []int64{1, 10, 100, 1000, 10_000, 60_000, 600_000, 3_600_000, 36_000_000, 360_000_000, 3_600_000_000}

// latencyAxis returns the marks that enclose the buckets' latencies, and where a latency lies among them.
func latencyAxis(buckets []api.Tally) (marks []mark, place func(ms int64) float64) {
	low, high := len(latencyMarks)-2, 1
	for _, b := range buckets {
		for b.MedianMS != nil && low > 0 && latencyMarks[low] > *b.MedianMS {
			low--
		}
		for b.P95MS != nil && high < len(latencyMarks)-1 && latencyMarks[high] < *b.P95MS {
			high++
		}
	}
	low = min(low, high-1)
	bottom, top := float64(latencyMarks[low]), float64(latencyMarks[high])
	place = func(ms int64) float64 {
		return round(100 * math.Log(top/max(float64(ms), bottom)) / math.Log(top/bottom))
	}
	for _, ms := range latencyMarks[low : high+1] {
		marks = append(marks, mark{place(ms), millis(ms)})
	}
	return marks, place
}

// FailureRate is the share of finished calls that failed, or "" if none has finished.
func (c chart) FailureRate() string {
	finished := c.Total.Succeeded + c.Total.Failed
	if finished == 0 {
		return ""
	}
	return fmt.Sprintf("%.3g%%", math.Round(1000*float64(c.Total.Failed)/float64(finished))/10)
}
