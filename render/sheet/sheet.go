// Package sheet writes tables as CSV, for spreadsheets.
package sheet

import (
	"encoding/csv"
	"io"
	"math"
	"strconv"
	"strings"

	"spiral/events"
	"spiral/events/query"
)

// escapeCell stops a spreadsheet from interpreting cell as a formula.
func escapeCell(cell string) string {
	if cell = events.TruncateLine(cell, math.MaxInt); cell != "" && strings.ContainsRune("=+-@", rune(cell[0])) {
		return "'" + cell
	}
	return cell
}

func formatInt(n int64) string { return strconv.FormatInt(n, 10) }

// WriteLedger writes lines with exact amounts. There is no total row, so the columns can be summed.
func WriteLedger(w io.Writer, dimension query.Dimension, lines []query.LedgerLine) error {
	rows := [][]string{{
		string(dimension), "calls", "input_tokens", "cached_tokens", "output_tokens", "usd", "unpriced_calls", "unsettled_calls",
		"reported_usd", "estimated_calls", "estimated_usd", "unknown_calls", "unknown_usd", "allocated_usd", "cache_saved_usd", "tier_saved_usd",
	}}
	for _, line := range lines {
		rows = append(rows, []string{
			escapeCell(line.Name), formatInt(line.Calls), formatInt(line.Cost.In), formatInt(line.Cost.Cached), formatInt(line.Cost.Out),
			line.Cost.USD.String(), formatInt(line.Unpriced), formatInt(line.UnsettledCount), line.Reported.String(),
			formatInt(line.Estimated.Calls), line.Estimated.USD.String(), formatInt(line.Unknown.Calls), line.Unknown.USD.String(), line.Allocated.String(),
			events.USD(line.Savings.Cache).String(), line.Savings.Tier.String(),
		})
	}
	return csv.NewWriter(w).WriteAll(rows)
}

// WriteTable writes rows of untrusted text, escaping each cell in place.
func WriteTable(w io.Writer, rows [][]string) error {
	for _, row := range rows {
		for i := range row {
			row[i] = escapeCell(row[i])
		}
	}
	// Write a byte-order mark, because Excel otherwise does not decode the file as UTF-8.
	if _, err := io.WriteString(w, "\uFEFF"); err != nil {
		return err
	}
	return csv.NewWriter(w).WriteAll(rows)
}

// WriteRenders writes the render cost of each artifact.
func WriteRenders(w io.Writer, lines []query.RenderLine) error {
	rows := [][]string{{"shot", "renders", "regenerations", "usd", "after_lock_change", "after_lock_change_usd"}}
	for _, line := range lines {
		rows = append(rows, []string{escapeCell(line.Name), formatInt(line.Renders), formatInt(line.RegenerationCount), line.USD.String(), formatInt(line.Stale), line.StaleUSD.String()})
	}
	return csv.NewWriter(w).WriteAll(rows)
}
