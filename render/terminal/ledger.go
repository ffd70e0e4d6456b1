package terminal

import (
	"cmp"
	"fmt"
	"strconv"
	"strings"
	"time"

	"spiral/events"
	"spiral/events/query"
)

// FormatMoney formats amount in dollars and cents. An amount below one cent is rounded up to a hundredth of a cent.
func FormatMoney(amount events.USD) string {
	const cent = events.Dollar / 100
	if amount < 0 {
		return "-" + FormatMoney(-amount)
	} else if 0 < amount && amount < cent {
		const step = cent / 100
		return "$" + ((amount + step - 1) / step * step).String()
	}
	cents := (amount + cent/2) / cent
	return fmt.Sprintf("$%d.%02d", cents/100, cents%100)
}

// FormatSpent formats the cost of line. Unpriced calls are marked, so that they do not appear to be free.
func FormatSpent(line query.LedgerLine) string {
	return markUnpriced(FormatMoney(line.Cost.USD), line.Cost.USD, line.Unpriced > 0)
}

// FormatCallsAndCost formats the call count and cost of line for use in a sentence.
func FormatCallsAndCost(line query.LedgerLine) string {
	switch {
	case line.Unpriced == 0 || line.Cost.USD > 0:
		return events.FormatCount(line.Calls, "call") + " and " + FormatSpent(line)
	case line.Unpriced < line.Calls:
		return fmt.Sprintf("%s, %d of them unpriced", events.FormatCount(line.Calls, "call"), line.Unpriced)
	}
	return events.FormatCount(line.Calls, "unpriced call")
}

// FormatRendersAndCost formats an estimate for paid renders for use in a sentence.
func FormatRendersAndCost(renders events.Subtotal) string {
	return events.FormatCount(renders.Calls, "paid render") + ", at " + FormatMoney(renders.USD) + " if none is rejected"
}

// FormatSavings returns a sentence on what caching and discounted tiers saved, or "" if neither changed the cost.
func FormatSavings(savings events.Savings) string {
	var clauses []string
	if cache := events.USD(savings.Cache); cache > 0 {
		clauses = append(clauses, "caching saved "+FormatMoney(cache))
	} else if cache < 0 {
		clauses = append(clauses, "cache writes cost "+FormatMoney(-cache)+" more than cache reads saved")
	}
	if savings.Tier > 0 {
		clauses = append(clauses, "flex and batch tiers saved "+FormatMoney(savings.Tier))
	}
	if clauses == nil {
		return ""
	}
	return "Against list prices, " + strings.Join(clauses, ", and ") + "."
}

func markUnpriced(text string, amount events.USD, isUnpriced bool) string {
	switch {
	case !isUnpriced:
		return text
	case amount == 0:
		return "unpriced"
	}
	return text + " + unpriced"
}

func formatInt(n int64) string { return strconv.FormatInt(n, 10) }

// PrintLedger prints a cost breakdown, its total, and the relevant caps.
func (p *Printer) PrintLedger(dimension query.Dimension, lines []query.LedgerLine, total query.LedgerLine, caps []query.Cap) {
	var rows [][]cell
	header := []string{string(dimension), "calls", "tokens in", "cached", "tokens out", "cost"}
	if !total.IsReported() {
		header = append(header, "reported", "estimated", "unknown")
	}
	addRow := func(line query.LedgerLine, style Style) {
		cells := newRow(style, cmp.Or(events.TruncateLine(line.Name, maxTextLength), "(none)"), formatInt(line.Calls),
			formatInt(line.Cost.In), formatInt(line.Cost.Cached), formatInt(line.Cost.Out), FormatSpent(line),
			FormatMoney(line.Reported), FormatMoney(line.Estimated.USD), FormatMoney(line.Unknown.USD))
		rows = append(rows, cells[:len(header)])
	}
	for _, line := range lines {
		addRow(line, Plain)
	}
	addRow(total, Bold)
	p.printTable(header, 1, rows)
	if summary := FormatSavings(total.Savings); summary != "" {
		p.PrintLine(Plain, "%s", summary)
	}
	p.explainUnreported(total)
	for _, limit := range caps {
		switch {
		case limit.Scope == events.UnpricedScope && limit.UsedAmount > 0:
			p.PrintLine(Faint, "Unpriced models have used %d of %s.", limit.UsedAmount, limit.Scope.FormatAmount(limit.Cap))
		case limit.Scope == events.ProjectScope || limit.Scope != events.UnpricedScope && 2*limit.UsedAmount > limit.Cap:
			p.PrintLine(Faint, "The %s has used %s of its cap of %s.", limit.Scope, FormatMoney(events.USD(limit.UsedAmount)), FormatMoney(events.USD(limit.Cap)))
		}
	}
}

func (p *Printer) explainUnreported(total query.LedgerLine) {
	if total.Estimated.Calls > 0 {
		p.PrintLine(Faint, "Estimated: %s without final usage, at the reported usage plus a bound on the rest.", events.FormatCount(total.Estimated.Calls, "call"))
	}
	if total.Unknown.Calls > 0 {
		p.PrintLine(Faint, "Unknown: %s in flight or cut short, at the amount reserved.", events.FormatCount(total.Unknown.Calls, "call"))
	}
	if !total.IsReported() {
		p.PrintLine(Faint, "`spiral ledger calls` lists those that have ended, and an owner corrects one with `spiral ledger correct CALL USD`.")
	}
	if total.Allocated > 0 {
		p.PrintLine(Faint, "The cost includes %s set aside for forks.", FormatMoney(total.Allocated))
	}
}

// PrintCalls prints one row per call, with the call id that `spiral ledger correct` accepts.
func (p *Printer) PrintCalls(calls []query.LedgerCall) {
	var rows [][]cell
	for _, call := range calls {
		rows = append(rows, []cell{
			{call.ID.Short(), Faint}, {call.Time.Local().Format(time.DateTime), Plain}, {events.TruncateLine(call.Department, maxTextLength), Plain},
			{events.TruncateLine(call.Model, maxTextLength), Plain}, {call.Basis, Plain}, {formatTasks(call.Tasks), Plain},
			{formatInt(call.Cost.In), Plain}, {formatInt(call.Cost.Out), Plain}, {markUnpriced(FormatMoney(call.Cost.USD), call.Cost.USD, call.Unpriced), Plain},
		})
	}
	p.printTable([]string{"call", "time", "department", "model", "basis", "tasks", "tokens in", "tokens out", "cost"}, 6, rows)
}

// formatTasks names the first tasks of a call without their department, and counts the rest.
func formatTasks(tasks []events.TaskID) string {
	const maxNamedTasks = 3
	var names []string
	for _, task := range tasks[:min(len(tasks), maxNamedTasks)] {
		names = append(names, events.TruncateLine(strings.TrimPrefix(string(task), task.Department()+"/"), maxTextLength))
	}
	if len(tasks) > maxNamedTasks {
		names = append(names, fmt.Sprintf("and %d more", len(tasks)-maxNamedTasks))
	}
	return strings.Join(names, ", ")
}

func formatCostRange(estimate query.CostEstimate) string {
	return markUnpriced(FormatMoney(estimate.Low.USD)+" to "+FormatMoney(estimate.High.USD), estimate.High.USD, estimate.Unpriced)
}

// PrintForecast prints the estimated cost of each department's remaining work, and of each kind of media.
func (p *Printer) PrintForecast(forecast *query.Forecast) {
	if forecast.Total.ExpectedCalls > 0 {
		p.printExpectedForecast(forecast)
	} else if forecast.Total.Calls > 0 {
		p.printDepartmentForecast(forecast)
	}
	if len(forecast.Media.Kinds) > 0 {
		p.printMediaForecast(&forecast.Media)
	}
	p.PrintForecastSummary(forecast)
}

func formatRange(low, high string) string {
	if low == high {
		return low
	}
	return low + " to " + high
}

func formatMediaCost(cost query.MediaCost) string {
	return formatRange(FormatMoney(cost.LowUSD), FormatMoney(cost.HighUSD))
}

func (p *Printer) printMediaForecast(forecast *query.MediaForecast) {
	var rows [][]cell
	addRow := func(cost query.MediaCost, style Style) {
		rows = append(rows, newRow(style, cost.Name, formatRange(formatInt(cost.Calls), formatInt(cost.MaxCalls)), formatMediaCost(cost)))
	}
	for _, cost := range forecast.Kinds {
		addRow(cost, Plain)
	}
	addRow(forecast.Total, Bold)
	p.printTable([]string{"media", "calls", "cost"}, 1, rows)
	p.PrintBlankLine()
}

// printMediaSummary prints the cost of the media, the duration that it assumes, and its sum with the cost of the departments.
func (p *Printer) printMediaSummary(forecast *query.Forecast) {
	media, total := &forecast.Media, forecast.Total
	if total.Calls == 0 {
		p.PrintLine(Bold, "Estimate for media: %s.", formatMediaCost(media.Total))
	} else {
		total.Low.USD, total.High.USD = total.Low.USD+media.Total.LowUSD, total.High.USD+media.Total.HighUSD
		p.PrintLine(Bold, "Media add %s, for %s in all.", formatMediaCost(media.Total), formatCostRange(total))
	}
	if media.MaxAssumedSeconds > 0 {
		p.PrintLine(Plain, "That assumes %d to %d seconds of work that is not planned yet. The run prints a closer estimate before it buys any.", media.AssumedSeconds, media.MaxAssumedSeconds)
	}
}

func (p *Printer) printDepartmentForecast(forecast *query.Forecast) {
	var rows [][]cell
	addRow := func(estimate query.CostEstimate, style Style) {
		rows = append(rows, newRow(style, estimate.Name, formatInt(estimate.Calls), formatInt(estimate.Low.In), formatInt(estimate.Low.Out), formatCostRange(estimate)))
	}
	for _, estimate := range forecast.Departments {
		addRow(estimate, Plain)
	}
	addRow(forecast.Total, Bold)
	p.printTable([]string{"department", "calls", "tokens in", "tokens out", "cost"}, 1, rows)
	p.PrintBlankLine()
}

// printExpectedForecast prints each expected figure, followed by its range.
func (p *Printer) printExpectedForecast(forecast *query.Forecast) {
	var rows [][]cell
	addRow := func(estimate query.CostEstimate, style Style) {
		sumTokens := func(cost events.Cost) string { return formatInt(cost.In + cost.Out) }
		rows = append(rows, newRow(style, estimate.Name, formatInt(estimate.ExpectedCalls), formatRange(formatInt(estimate.Calls), formatInt(estimate.MaxCalls)),
			sumTokens(estimate.Expected), formatRange(sumTokens(estimate.Low), sumTokens(estimate.High)), formatExpectedCost(estimate)))
	}
	for _, estimate := range forecast.Departments {
		addRow(estimate, Plain)
	}
	addRow(forecast.Total, Bold)
	p.printTable([]string{"department", "calls", "range", "tokens", "range", "cost"}, 1, rows)
	p.PrintBlankLine()
}

func formatExpectedCost(estimate query.CostEstimate) string {
	return markUnpriced(FormatMoney(estimate.Expected.USD), estimate.High.USD, estimate.Unpriced)
}

// PrintForecastSummary prints the forecast's total and the caps that apply.
func (p *Printer) PrintForecastSummary(forecast *query.Forecast) {
	total := forecast.Total
	if total.ExpectedCalls > 0 {
		summary := fmt.Sprintf("Estimate to finish: about %s and %s tokens", events.FormatCount(total.ExpectedCalls, "call"), formatInt(total.Expected.In+total.Expected.Out))
		if total.High.USD > 0 {
			summary += fmt.Sprintf(", for %s (range: %s)", FormatMoney(total.Expected.USD), formatCostRange(total))
		}
		p.PrintLine(Bold, "%s.", summary)
	} else if total.Calls > 0 {
		p.PrintLine(Bold, "Estimate to finish: %s or more, %s.", events.FormatCount(total.Calls, "call"), formatCostRange(total))
	}
	hint := "`spiral run --only PATH` tries a few scenes first."
	if total.ExpectedCalls > 0 {
		hint = "The oldest items are finished first."
	} else if forecast.AssumedSubjectCount > 0 {
		hint = "`spiral run --until GATE` stops early, for a closer estimate."
	}
	if forecast.AssumedSubjectCount > 0 && total.Calls > 0 {
		p.PrintLine(Plain, "Nothing is written yet, so that assumes %d to %d scenes or other subjects.", forecast.AssumedSubjectCount, forecast.MaxAssumedSubjectCount)
	}
	if len(forecast.Media.Kinds) > 0 {
		p.printMediaSummary(forecast)
	}
	for _, limit := range forecast.Caps {
		remainingBudget, requiredBudget := limit.Cap-limit.UsedAmount, int64(total.High.USD+forecast.Media.Total.HighUSD)
		switch {
		case limit.Scope == events.UnpricedScope && total.Unpriced:
			p.PrintLine(Plain, "Unpriced models are capped at %s, and a hosted one is not called until an owner allows it. For a cap in dollars, add a [[price]] to spiral.toml.", limit.Scope.FormatAmount(limit.Cap))
		case limit.Scope == events.ProjectScope && requiredBudget > remainingBudget:
			p.PrintLine(Yellow, "The cap is %s, so the run may stop and ask you to raise it. %s", FormatMoney(events.USD(limit.Cap)), hint)
		case limit.Scope == events.ProjectScope && requiredBudget > 0:
			p.PrintLine(Plain, "The cap is %s.", FormatMoney(events.USD(limit.Cap)))
		}
	}
}

// PrintRenders prints the render cost of each artifact.
func (p *Printer) PrintRenders(lines []query.RenderLine, total query.RenderLine) {
	var rows [][]cell
	addRow := func(line query.RenderLine, style Style) {
		rows = append(rows, newRow(style, events.TruncateLine(line.Name, maxTextLength), formatInt(line.Renders), formatInt(line.RegenerationCount),
			FormatMoney(line.USD), formatInt(line.Stale), FormatMoney(line.StaleUSD)))
	}
	for _, line := range lines {
		addRow(line, Plain)
	}
	addRow(total, Bold)
	p.printTable([]string{"shot", "renders", "regenerated", "cost", "after a lock changed", "their cost"}, 1, rows)
}

// PrintRenderSummary prints the total render cost, and the part caused by lock changes.
func (p *Printer) PrintRenderSummary(total query.RenderLine) {
	if total.Renders > 0 {
		p.PrintLine(Faint, "%s cost %s. Of those, %d were re-renders after an input changed, and cost %s; see --by shot.",
			events.FormatCount(total.Renders, "render"), FormatMoney(total.USD), total.Stale, FormatMoney(total.StaleUSD))
	}
}

// AssetRow is one asset in a list.
type AssetRow struct {
	Name, Status, Model, Remark string
	Pending                     bool
}

// PrintAssets prints the status of each asset.
func (p *Printer) PrintAssets(assets []AssetRow) {
	var rows [][]cell
	for _, asset := range assets {
		style := Plain
		if asset.Pending {
			style = Yellow
		}
		rows = append(rows, []cell{{asset.Name, Plain}, {asset.Status, style}, {events.TruncateLine(asset.Model, 40), Faint}, {events.TruncateLine(asset.Remark, maxTextLength), Faint}})
	}
	p.printTable([]string{"asset", "is", "by", ""}, 4, rows)
}
