package board

import (
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"spiral/events/fault"
	"spiral/events/plan"
	"spiral/events/query"
)

// The dimensions of the wake graph, in pixels. wakeRowHeight must equal the height of a row in 9-council.css.
const (
	wakeRowHeight, wakeLaneWidth = 56, 14
	// A row's outgoing line is below its middle, and its incoming line is above.
	wakePortOffset, wakeStubLength = 9, 26
	wakeCornerRadius               = 6
)

// councilView draws the wake graph with one row for each node. A node's edges share one vertical lane, which branches into each
// row that the node wakes. No line passes through a row, however many tasks there are.
type councilView struct {
	Rows          []wakeRow
	Width, Height int
	Outdated      []query.OutdatedDepartment
}

func (*councilView) templateAndTitle() (string, string) { return "council", "Who wakes whom" }

type wakeRow struct {
	plan.WakeNode
	Description string
	// WokenBy and Wakes list the names of the adjacent nodes.
	WokenBy, Wakes string
	// LinePath draws the node's edges, and ArrowPath their heads and junctions. Both are empty if the node wakes nothing.
	LinePath, ArrowPath string

	// targetRows are the indexes of the rows that the node wakes. The lane spans the y coordinates from top to bottom.
	targetRows        []int
	lane, top, bottom int
}

func getInputY(row int) int  { return row*wakeRowHeight + wakeRowHeight/2 - wakePortOffset }
func getOutputY(row int) int { return row*wakeRowHeight + wakeRowHeight/2 + wakePortOffset }

func (v *pageContext) buildCouncilView() (pageView, error) {
	graph := plan.BuildWakeGraph(v.State.Council())
	page := &councilView{Height: len(graph.Nodes) * wakeRowHeight, Outdated: v.status.Outdated}
	for i, node := range graph.Nodes {
		row := wakeRow{WakeNode: node, Description: node.Describe(), top: getOutputY(i), bottom: getOutputY(i)}
		var sourceNames, targetNames []string
		for _, edge := range graph.Edges {
			if edge.To == node.ID {
				sourceNames = append(sourceNames, graph.Nodes[graph.FindNodeIndex(edge.From)].Name+chooseString(node.IsStep && len(edge.Via) > 0, " (routes: "+strings.Join(edge.Via, ", ")+")", ""))
			}
			if target := graph.FindNodeIndex(edge.To); edge.From == node.ID {
				row.targetRows, targetNames = append(row.targetRows, target), append(targetNames, graph.Nodes[target].Name)
				row.top, row.bottom = min(row.top, getInputY(target)), max(row.bottom, getInputY(target))
			}
		}
		row.WokenBy, row.Wakes = strings.Join(sourceNames, ", "), strings.Join(targetNames, ", ")
		page.Rows = append(page.Rows, row)
	}
	page.Width = assignLanes(page.Rows)*wakeLaneWidth + wakeStubLength
	for i := range page.Rows {
		page.Rows[i].drawEdges(i, page.Width)
	}
	return page, nil
}

// assignLanes gives each row with edges the lane nearest to the rows that is free over its span, shortest spans first.
func assignLanes(rows []wakeRow) (laneCount int) {
	var sources []*wakeRow
	for i := range rows {
		if len(rows[i].targetRows) > 0 {
			sources = append(sources, &rows[i])
		}
	}
	slices.SortStableFunc(sources, func(a, b *wakeRow) int { return (a.bottom - a.top) - (b.bottom - b.top) })
	for i, row := range sources {
		for slices.ContainsFunc(sources[:i], func(other *wakeRow) bool {
			return other.lane == row.lane && other.top <= row.bottom && row.top <= other.bottom
		}) {
			row.lane++
		}
		laneCount = max(laneCount, row.lane+1)
	}
	return laneCount
}

// drawEdges sets the paths of the row with the given index, in a drawing whose rows start at the x coordinate width.
func (r *wakeRow) drawEdges(index, width int) {
	laneX, outputY := width-wakeStubLength-r.lane*wakeLaneWidth, getOutputY(index)
	for _, target := range r.targetRows {
		inputY, radius := getInputY(target), wakeCornerRadius
		if inputY < outputY {
			radius = -radius
		}
		cornerX := laneX + wakeCornerRadius
		r.LinePath += fmt.Sprintf("M%d %dH%dQ%d %[2]d %[4]d %[5]dV%dQ%[4]d %[7]d %[3]d %[7]dH%d", width, outputY, cornerX, laneX, outputY+radius, inputY-radius, inputY, width-6)
		r.ArrowPath += fmt.Sprintf("M%d %dl-8 -4v8zM%d %[2]dm-2.5 0a2.5 2.5 0 1 0 5 0a2.5 2.5 0 1 0 -5 0", width, inputY, cornerX)
	}
}

type redoView struct {
	query.RedoPreview
	// Scope is a department or a path, or empty for all outdated work.
	Scope string
}

func (*redoView) templateAndTitle() (string, string) { return "redo", "Redo" }

func (v *pageContext) buildRedoView() (_ pageView, err error) {
	page := &redoView{RedoPreview: v.PreviewRedo(strings.Fields(v.address.Path)), Scope: v.address.Path}
	if v.isLive() {
		page.Cost, err = v.session.project().EstimateStale(page.Stale)
	}
	return page, err
}

func (a *action) requestRedo(ctx context.Context) (actionResult, error) {
	preview := a.queryTimeline().PreviewRedo(strings.Fields(a.form.Get("scope")))
	if preview.IsZero() || strconv.Itoa(len(preview.Stale.Wake)) != a.form.Get("tasks") {
		return actionResult{}, fault.New(fault.Refused, "the work to redo has changed since this page was loaded").WithHint("Reload the page to see the new cost.")
	}
	_, err := a.person.RequestRedo(ctx, preview.Stale.Wake)
	return actionResult{Message: "The council will redo " + preview.String() + ".", Next: &Address{Surface: overviewSurface}}, err
}
