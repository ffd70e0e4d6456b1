package board

import (
	"slices"

	"spiral/events"
	"spiral/events/query"
)

const (
	// The department statuses that are derived from the local runner's state instead of the log.
	statusWorking query.DepartmentStatus = "working"
	statusStopped query.DepartmentStatus = "stopped"
)

type summaryView struct {
	query.Status
	// Headline states the project's status. Detail states what blocks progress.
	Headline, Detail string
	MainGroup        TileGroup
	Items            []itemGroup
	Playable         bool
}

type overviewView struct {
	summaryView
	Groups []TileGroup
	// First is the first item of the call sheet, or nil.
	First *query.Item
	Feed  []feedRow
	// Earlier is the event at which the next page of the feed starts.
	Earlier events.ID
	// Started is the result of the start page. It is empty once the first gate has opened.
	Started StartResult
}

func (*overviewView) templateAndTitle() (string, string) { return "board", "Board" }

func (v *pageContext) buildSummary() (summary summaryView, err error) {
	summary = summaryView{Status: v.status, Playable: v.viewer.IsPlayable(v.Timeline)}
	if v.status.Work != nil {
		summary.Headline, summary.Detail = v.summarizeItems()
		summary.Items, err = v.listItemGroups()
		return summary, err
	}
	summary.Headline, summary.Detail = v.summarizeGate()
	summary.MainGroup, err = v.buildMainGroup()
	return summary, err
}

func (v *pageContext) summarizeGate() (headline, detail string) {
	status := &v.status
	convergence, gate := status.Convergence, capitalize(status.Gate)
	if status.Gates[len(status.Gates)-1].Stage == query.Closed {
		gate = "A revision"
	}
	switch {
	case status.Done:
		return "Every gate has closed", "Leave a note on anything, and the council takes it up again."
	case !v.State.GetGate(status.Gate).IsOpened() && status.Gate == status.Gates[0].Name:
		return "Ready to begin", "The council starts with " + gate + ", and asks you when it needs a decision."
	case convergence.Asks > 0:
		return gate + " is waiting for you", "The work goes on once you have answered " + events.FormatCount(convergence.Asks, "question") + "."
	case convergence.NeedsApproval && convergence.IsReadyForReview():
		return gate + " is waiting for approval", "Its review has to be approved before the gate can close."
	case convergence.DueTaskCount+convergence.Flags > 0 && v.isLive() && v.snapshot.local.Alive && v.snapshot.local.Run.Problem != "":
		return gate + " is held up", events.FormatCount(convergence.DueTaskCount, "task") + " cannot run."
	case convergence.DueTaskCount+convergence.Flags > 0:
		return gate + " is under way", events.FormatCount(convergence.DueTaskCount, "task") + " to do" + chooseString(convergence.Flags > 0, ", and "+events.FormatCount(convergence.Flags, "flag")+" to settle.", ".")
	case len(convergence.MissingPaths) > 0:
		detail = "It needs " + formatMissingPaths(convergence.MissingPaths) + "."
		if _, isDeclined := v.FindDeclinedRequirement(); isDeclined {
			detail += " The council’s version was declined. You can change that answer on the call sheet."
		}
		return gate + " cannot close yet", detail
	}
	return gate + " is nearly there", "The departments agree. What is left is rendering, and closing up."
}

func (v *pageContext) buildOverview() (_ pageView, err error) {
	page := new(overviewView)
	if page.summaryView, err = v.buildSummary(); err != nil {
		return nil, err
	}
	if len(page.MainGroup.Tiles) == 0 && page.Work == nil {
		page.Groups = v.listTileGroups("", overviewGroupSize, func(string) bool { return false })
	}
	sheet, err := v.BuildCallSheet()
	if err != nil {
		return nil, err
	} else if len(sheet) > 0 {
		page.First = &sheet[0]
	}
	if page.Feed, page.Earlier, err = v.buildFeed(); err != nil {
		return nil, err
	}
	if v.isLive() && !v.State.GetGate(v.status.Gates[0].Name).IsOpened() {
		page.Started = v.session.board.started
	}
	page.Departments = slices.Clone(page.Departments)
	for i := range page.Departments {
		department := &page.Departments[i]
		if v.isStopped(department.Name) {
			department.Status = statusStopped
		} else if slices.ContainsFunc(page.Feed, func(row feedRow) bool { return row.Working && row.Last.Actor.Name == department.Name }) {
			department.Status = statusWorking
		} else if department.Status == query.Current && v.hasPendingStep(department.Name) {
			department.Status = query.Due
		}
	}
	return page, nil
}

// isStopped reports whether department was stopped during the current run. A stop expires when the run ends.
func (v *pageContext) isStopped(department string) bool {
	return v.isLive() && v.snapshot.local.Alive && v.State.GetStopPosition(department) > v.snapshot.local.Run.StartPosition
}
