package board

import (
	"cmp"
	"slices"
	"strconv"

	"github.com/dustin/go-humanize"

	"spiral/events"
	"spiral/events/query"
	"spiral/render/terminal"
)

const maxBars = 12

type ledgerView struct {
	Total   query.LedgerLine
	Renders query.RenderLine
	// Savings is a sentence on what caching and discounted tiers saved, or empty.
	Savings string
	// Free is true if the total cost is zero. Bar lengths then represent call counts instead of cost.
	Free bool
	// Items is true for a project of work items, which has no renders.
	Items  bool
	Caps   []bar
	Charts []chart
}

func (*ledgerView) templateAndTitle() (string, string) { return "ledger", "Ledger" }

type chart struct {
	Title string
	Bars  []bar
	// More is the number of bars omitted from the chart.
	More int
}

// bar is one bar of a chart. Its lengths are percentages of the chart's width.
type bar struct {
	Name, ColorClass, Value, Detail string
	// Path is the artifact that the bar links to, if any.
	Path string
	// Part is the portion of Length caused by re-renders. Cap is the position of the budget cap marker, or zero if none.
	Length, Part, Cap float64
}

func (v *pageContext) buildLedger() (pageView, error) {
	renderLines, renderTotal, err := v.ListRenderCosts()
	page := &ledgerView{Total: v.SumLedger(), Renders: renderTotal}
	page.Free, page.Savings = page.Total.Cost.USD == 0, terminal.FormatSavings(page.Total.Savings)
	capByScope := map[events.Scope]int64{}
	limits := v.ListCaps()
	for _, limit := range limits {
		capByScope[limit.Scope] = limit.Cap
	}
	page.Caps = selectCapBars(limits)
	departments, departmentsErr := v.ListLedgerLines(query.ByDepartment)
	gates, gatesErr := v.ListLedgerLines(query.ByGate)
	rounds, roundsErr := v.ListLedgerLines(query.ByRound)
	gateIndex := v.State.Council().GateIndex
	slices.SortFunc(gates, func(a, b query.LedgerLine) int { return cmp.Compare(gateIndex(a.Name), gateIndex(b.Name)) })
	slices.SortFunc(rounds, func(a, b query.LedgerLine) int { return cmp.Or(len(a.Name)-len(b.Name), cmp.Compare(a.Name, b.Name)) })
	page.Charts = []chart{
		page.buildChart("By department", departments, func(name string) bar {
			return bar{Name: capitalize(name), ColorClass: v.colorClass(name), Cap: float64(capByScope[events.DepartmentScope(name)])}
		}),
		v.buildRenderChart(renderLines, renderTotal.USD == 0),
		page.buildChart("By gate", gates, func(name string) bar {
			return bar{Name: cmp.Or(capitalize(name), "Set aside"), Cap: float64(capByScope[events.GateScope(name)])}
		}),
		page.buildChart("By round", rounds, func(name string) bar { return bar{Name: chooseString(name == "0", "First pass", "Round "+name)} }),
	}
	if len(renderLines) == 0 && v.status.Work != nil {
		page.Charts = slices.Delete(page.Charts, 1, len(page.Charts))
		page.Charts[0].Title = "By capability"
		chart, itemsErr := v.buildItemChart(page)
		page.Charts, page.Items, err = append(page.Charts, chart), true, cmp.Or(err, itemsErr)
	}
	return page, cmp.Or(err, departmentsErr, gatesErr, roundsErr)
}

// selectCapBars returns bars for the project cap, which comes first, and for the other cap that is closest to being reached.
func selectCapBars(limits []query.Cap) (bars []bar) {
	for _, limit := range limits {
		if limit.Scope != events.UnpricedScope || limit.UsedAmount > 0 {
			bars = append(bars, newCapBar(limit))
		}
	}
	if len(bars) > 2 {
		bars = []bar{bars[0], slices.MaxFunc(bars[1:], func(a, b bar) int { return cmp.Compare(a.Length, b.Length) })}
	}
	return bars
}

func newCapBar(limit query.Cap) bar {
	formatAmount := func(n int64) string {
		return chooseString(limit.Scope == events.UnpricedScope, humanize.Comma(n)+" tokens", terminal.FormatMoney(events.USD(n)))
	}
	return bar{
		Name: capitalize(string(limit.Scope)), Value: formatAmount(limit.UsedAmount), Detail: "of " + formatAmount(limit.Cap),
		Length: min(100, 100*float64(limit.UsedAmount)/float64(max(limit.Cap, 1))),
	}
}

func (l *ledgerView) buildChart(title string, lines []query.LedgerLine, newBar func(name string) bar) chart {
	c := chart{Title: title}
	for _, line := range lines {
		lineBar := newBar(line.Name)
		lineBar.Length, lineBar.Value, lineBar.Detail = float64(line.Cost.USD), terminal.FormatSpent(line), events.FormatCount(line.Calls, "call")
		if lineBar.Cap > 0 && !l.Free {
			lineBar.Detail = "of " + terminal.FormatMoney(events.USD(lineBar.Cap))
		}
		if unreportedUSD := line.Estimated.USD + line.Unknown.USD; unreportedUSD > 0 {
			lineBar.Detail += ", " + terminal.FormatMoney(unreportedUSD) + " not reported"
		}
		if l.Free {
			lineBar.Length, lineBar.Cap, lineBar.Value, lineBar.Detail = float64(line.Calls), 0, lineBar.Detail, lineBar.Value
		}
		c.Bars = append(c.Bars, lineBar)
	}
	return c.scaleBars()
}

func (v *pageContext) buildRenderChart(lines []query.RenderLine, isFree bool) chart {
	c := chart{Title: "By " + v.viewer.RenderUnit()}
	if isFree {
		slices.SortStableFunc(lines, func(a, b query.RenderLine) int { return cmp.Compare(b.Renders, a.Renders) })
	}
	lines, c.More = limitList(v, lines, maxBars)
	for _, line := range lines {
		lineBar := bar{
			Name: v.targetLabel(line.Name), Path: line.Name, Length: float64(line.USD), Part: float64(line.StaleUSD),
			Value: terminal.FormatMoney(line.USD), Detail: events.FormatCount(line.Renders, "render"),
		}
		if isFree {
			lineBar.Length, lineBar.Part, lineBar.Value, lineBar.Detail = float64(line.Renders), float64(line.Stale), lineBar.Detail, lineBar.Value
		}
		if line.RegenerationCount > 0 {
			lineBar.Detail = strconv.FormatInt(line.RegenerationCount, 10) + " again"
		}
		c.Bars = append(c.Bars, lineBar)
	}
	return c.scaleBars()
}

func (v *pageContext) buildItemChart(page *ledgerView) (chart, error) {
	lines, err := v.ListLedgerLines(query.ByArtifact)
	displayedLines, omittedCount := limitList(v, lines, maxBars)
	c := page.buildChart("By item", displayedLines, func(name string) bar { return bar{Name: cmp.Or(v.targetLabel(name), "The project"), Path: name} })
	c.More = omittedCount
	return c, err
}

// scaleBars converts lengths to percentages. It removes a cap marker above maxCapRatio times the longest bar, for legibility.
func (c chart) scaleBars() chart {
	const maxCapRatio = 3
	maxBarLength := 1.0
	for _, b := range c.Bars {
		maxBarLength = max(maxBarLength, b.Length)
	}
	fullScaleLength := maxBarLength
	for i := range c.Bars {
		if c.Bars[i].Cap > maxCapRatio*maxBarLength {
			c.Bars[i].Cap = 0
		}
		fullScaleLength = max(fullScaleLength, c.Bars[i].Cap)
	}
	for i := range c.Bars {
		for _, length := range []*float64{&c.Bars[i].Length, &c.Bars[i].Part, &c.Bars[i].Cap} {
			*length *= 100 / fullScaleLength
		}
	}
	return c
}
