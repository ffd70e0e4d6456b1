package main

import (
	"fmt"
	"io"
	"log"
	"runtime"
	"slices"
	"strings"
)

// row is one line of the result table.
type row struct {
	label  string
	spiral measurement
	// peakMemory is a command's maximum RSS in bytes, or 0 if it is unknown.
	peakMemory int64
	baseline   baseline
	// isSpeedup inverts the ratio of two durations, so that higher is better.
	isSpeedup bool
	target    target
	// skipReason names the missing prerequisite of a benchmark that did not run.
	skipReason string
}

// baseline is the measurement that Spiral's is compared with.
type baseline struct {
	name   string
	result measurement
	// skipReason names the missing prerequisite of a baseline that was not measured.
	skipReason string
}

// newBaseline returns an unmeasured baseline. Its skipReason is set if baselines are disabled or a required program is missing.
func (b *bench) newBaseline(name string, requiredPrograms ...string) baseline {
	if !b.includeBaselines {
		return baseline{name: name, skipReason: "run without -peers=false"}
	}
	for _, program := range requiredPrograms {
		if !isInstalled(program) {
			return baseline{name: name, skipReason: "install " + program}
		}
	}
	return baseline{name: name}
}

func (b baseline) String() string {
	switch {
	case b.skipReason != "":
		return b.name + " skipped: " + b.skipReason
	case b.name != "":
		return b.name + ": " + b.result.String()
	}
	return ""
}

// target is a bound on a row's ratio or measurement. The zero value means that the row has no target.
type target struct {
	minRatio, maxRatio float64
	limit              measurement
}

func (t target) String() string {
	switch {
	case t.minRatio > 0:
		return fmt.Sprintf("at least %gx", t.minRatio)
	case t.maxRatio > 0:
		return fmt.Sprintf("under %gx", t.maxRatio)
	case t.limit.unit == unitCount:
		return "at most " + t.limit.String()
	case t.limit.unit != unitNone:
		return "under " + t.limit.String()
	}
	return ""
}

func (r *row) computeRatio() (ratio float64, hasBaseline bool) {
	hasBaseline = r.baseline.result.unit != unitNone
	if r.isSpeedup {
		return r.baseline.result.value / r.spiral.value, hasBaseline
	}
	return r.spiral.value / r.baseline.result.value, hasBaseline
}

func (r *row) formatResult() string {
	ratio, hasBaseline := r.computeRatio()
	var isMet bool
	switch t := r.target; {
	case r.skipReason != "":
		return "skipped: " + r.skipReason
	case t == target{}:
		return ""
	case t.limit.unit != unitNone:
		isMet = r.spiral.value < t.limit.value || t.limit.unit == unitCount && r.spiral.value == t.limit.value
	case !hasBaseline:
		return "skipped"
	case t.minRatio > 0:
		isMet = ratio >= t.minRatio
	default:
		isMet = ratio < t.maxRatio
	}
	if isMet {
		return "met"
	}
	return "**missed**"
}

func (r *row) String() string {
	var ratio, memory string
	if value, hasBaseline := r.computeRatio(); hasBaseline {
		ratio = formatNumber(value) + "x"
	}
	if r.peakMemory > 0 {
		memory = newSize(r.peakMemory).String()
	}
	cells := []string{r.label, r.spiral.String(), memory, r.baseline.String(), ratio, r.target.String(), r.formatResult()}
	return "| " + strings.Join(cells, " | ") + " |"
}

// addRow appends r to the table, and logs it to show progress.
func (b *bench) addRow(r row) {
	log.Print(&r)
	b.rows = append(b.rows, r)
}

// addHistoryRow adds the row of a command that ran on h, with the size of h in its label, and updates peakMemoryRow.
func (b *bench) addHistoryRow(h history, r row) {
	r.label += ", " + h.String()
	b.addRow(r)
	if h.size == slices.Max(b.historySizes) && r.peakMemory > b.peakMemoryRow.peakMemory {
		b.peakMemoryRow = r
	}
}

func (b *bench) printTable(out io.Writer) error {
	if len(b.rows) == 0 {
		return nil
	}
	lines := []string{
		fmt.Sprintf("\n%s/%s, %d cores, %s.\n", runtime.GOOS, runtime.GOARCH, runtime.NumCPU(), runtime.Version()),
		"| Benchmark | Spiral | Peak memory | Baseline | Ratio | Target | Result |",
		"|---|--:|--:|---|--:|---|---|",
	}
	for _, r := range b.rows {
		lines = append(lines, r.String())
	}
	_, err := fmt.Fprintln(out, strings.Join(lines, "\n"))
	return err
}
