package testreport

import (
	"cmp"
	"maps"
	"slices"
)

// Range is the lowest and the highest counts of a test over several runs.
type Range struct{ Min, Max Counts }

// History aggregates the runs of one commit.
type History struct {
	RunCount    int
	RangeByTest map[string]Range
	// Problem is the first problem of any run.
	Problem string
}

// AddRun adds the report of one run.
func (h *History) AddRun(report Report) {
	if h.RangeByTest == nil {
		h.RangeByTest = map[string]Range{}
	}
	for name, counts := range report.CountsByTest {
		if h.RunCount == 0 {
			h.RangeByTest[name] = Range{counts, counts}
		} else if _, isKnown := h.RangeByTest[name]; !isKnown {
			h.RangeByTest[name] = Range{}
		}
	}
	for name, r := range h.RangeByTest {
		counts := report.CountsByTest[name]
		h.RangeByTest[name] = Range{
			Min: Counts{min(r.Min.Executed, counts.Executed), min(r.Min.Failed, counts.Failed)},
			Max: Counts{max(r.Max.Executed, counts.Executed), max(r.Max.Failed, counts.Failed)},
		}
	}
	h.RunCount, h.Problem = h.RunCount+1, cmp.Or(h.Problem, report.Problem)
}

func (r Range) isFlaky() bool { return r.Min.Failed < r.Max.Failed }

func (h *History) listTests(include func(name string, r Range) bool) []string {
	return slices.DeleteFunc(slices.Sorted(maps.Keys(h.RangeByTest)), func(name string) bool { return !include(name, h.RangeByTest[name]) })
}

// ListFailing returns the tests that failed in every run.
func (h *History) ListFailing() []string {
	return h.listTests(func(_ string, r Range) bool { return r.Min.Failed > 0 })
}

// ListFlaky returns the tests that failed in some runs, but not in all.
func (h *History) ListFlaky() []string {
	return h.listTests(func(_ string, r Range) bool { return r.isFlaky() })
}

// InheritFlakiness marks the tests that are flaky on base as flaky in h, since a few runs cannot show that they no longer are.
func (h *History) InheritFlakiness(base *History) {
	for _, name := range base.ListFlaky() {
		if r, exists := h.RangeByTest[name]; exists {
			r.Max.Failed = max(r.Max.Failed, base.RangeByTest[name].Max.Failed)
			h.RangeByTest[name] = r
		}
	}
}

// Comparison lists the tests whose results differ between a base and a change, or that fail on both.
type Comparison struct {
	// Broken tests are in the base's suite and fail in every run of the change, but not in every run of the base.
	Broken []string
	// FailingAdditions are not in the base's suite, and fail in at least one run.
	FailingAdditions []string
	// Intermittent tests never fail on the base, and fail in some runs of the change.
	Intermittent []string
	// Missing tests are executed in every run of the base, and in no run of the change.
	Missing []string
	// Fixed tests fail in every run of the base, and pass in every run of the change.
	Fixed []string
	// Failing tests fail in every run of both. Flaky tests fail on the base, and do not always have the same result.
	Failing, Flaky []string
	// HasAdditions is true if the change executes a test that the base does not.
	HasAdditions bool
}

// CompareHistories compares the runs of a change with those of its base.
func CompareHistories(base, change *History) (c Comparison) {
	c.Missing = base.listTests(func(name string, r Range) bool { return change.RangeByTest[name].Max.Executed < r.Min.Executed })
	for _, name := range slices.Sorted(maps.Keys(change.RangeByTest)) {
		before, after := base.RangeByTest[name], change.RangeByTest[name]
		c.HasAdditions = c.HasAdditions || after.Max.Executed > before.Max.Executed
		switch {
		case before.Max.Executed == 0 && after.Max.Failed > 0:
			c.FailingAdditions = append(c.FailingAdditions, name)
		case after.Min.Failed > before.Min.Failed:
			c.Broken = append(c.Broken, name)
		case after.Max.Failed > before.Max.Failed:
			c.Intermittent = append(c.Intermittent, name)
		case before.isFlaky() || after.isFlaky():
			c.Flaky = append(c.Flaky, name)
		case after.Max.Failed > 0:
			c.Failing = append(c.Failing, name)
		case before.Min.Failed > 0 && after.Min.Executed >= before.Min.Executed:
			c.Fixed = append(c.Fixed, name)
		}
	}
	return c
}

// ListNewFailures returns the tests whose failure the base does not excuse.
func (c *Comparison) ListNewFailures() []string { return slices.Concat(c.Broken, c.FailingAdditions) }
