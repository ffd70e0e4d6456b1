package main

import (
	"math"
	"runtime"
	"runtime/debug"
	"slices"
	"strconv"
	"time"

	"github.com/dustin/go-humanize"

	"spiral/events"
)

type unit int

const (
	unitNone unit = iota
	unitPerSecond
	unitSeconds
	unitBytes
	unitFraction
	unitCount
	unitDollars
)

// measurement is a value with its unit. The zero value means that nothing was measured.
type measurement struct {
	value float64
	unit  unit
}

func newRate(count int64, elapsed time.Duration) measurement {
	return measurement{float64(count) / elapsed.Seconds(), unitPerSecond}
}

func newDuration(d time.Duration) measurement { return measurement{d.Seconds(), unitSeconds} }

func newSize(bytes int64) measurement { return measurement{float64(bytes), unitBytes} }

func newCount(count int64) measurement { return measurement{float64(count), unitCount} }

func newCost(cost events.USD) measurement {
	return measurement{float64(cost) / float64(events.Dollar), unitDollars}
}

func newFraction(n, total int64) measurement {
	return measurement{float64(n) / float64(total), unitFraction}
}

func (m measurement) String() string {
	switch {
	case m.unit == unitPerSecond:
		return formatNumber(m.value) + "/s"
	case m.unit == unitSeconds && m.value < 1:
		return formatNumber(m.value*1e3) + " ms"
	case m.unit == unitSeconds:
		return formatNumber(m.value) + " s"
	case m.unit == unitBytes && m.value < 1e6:
		return formatNumber(m.value/1e3) + " KB"
	case m.unit == unitBytes:
		return formatNumber(m.value/1e6) + " MB"
	case m.unit == unitDollars:
		return "$" + formatNumber(m.value)
	case m.unit == unitCount:
		return formatNumber(m.value)
	case m.unit == unitFraction:
		return formatNumber(m.value*100) + "%"
	}
	return ""
}

// formatNumber rounds value to three significant digits, or to an integer if it is at least 100.
func formatNumber(value float64) string {
	if math.Abs(value) >= 100 {
		return humanize.Comma(int64(math.Round(value)))
	}
	return strconv.FormatFloat(value, 'g', 3, 64)
}

func findMedian(durations []time.Duration) time.Duration {
	return slices.Sorted(slices.Values(durations))[len(durations)/2]
}

// timeFunc returns the wall time of f, which runs with the garbage collector settings of the spiral command.
func timeFunc(f func() error) (time.Duration, error) {
	defer debug.SetGCPercent(debug.SetGCPercent(400))
	defer debug.SetMemoryLimit(debug.SetMemoryLimit(128<<20 + sourceTextBytes))
	runtime.GC()
	start := time.Now()
	err := f()
	return time.Since(start), err
}
