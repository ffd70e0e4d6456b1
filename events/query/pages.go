package query

import (
	"slices"

	"spiral/events"
)

// Review is the content of a review's description.
type Review struct {
	Digest
	Number  int     `json:"-"`
	Outline Outline `json:"-"`
	// NeedsApproval is true if the current gate closes only after an approval.
	NeedsApproval bool `json:"-"`
	// Changes holds all unapproved changes.
	Changes ChangeSet `json:"changes"`
	// LatestChanges holds the files that were last revised while the review was open. It is nil if there are none, or if Changes
	// lists the same revisions.
	LatestChanges *ChangeSet `json:"-"`
}

// maxOverviewImages is the number of sections that an Overview depicts.
const maxOverviewImages = 6

// Overview is the content of a project's README. It omits values that every event changes, so that an idle project's is constant.
type Overview struct {
	Outline     Outline
	Departments []string
	Gates       []GateStatus
	// Questions lists the open ASKs.
	Questions  []Item
	GuessCount int
	// WorkStates counts the work items in each state. It is empty in a project without work items.
	WorkStates []StateCount
	IsApproved bool
	Spent      LedgerLine
	// Images depicts sections at even intervals.
	Images []Image
}

// BuildOverview describes the project for a visitor. findImage may be nil.
func (t Timeline) BuildOverview(outliner Outliner, findImage ImageFinder) (overview Overview, err error) {
	status, err := t.GetStatus()
	if err != nil {
		return overview, err
	}
	overview = Overview{
		Departments: t.State.Council().Order, Gates: status.Gates, GuessCount: status.Guesses, IsApproved: t.State.IsApproved(), Spent: status.Ledger,
	}
	if status.Work != nil {
		overview.WorkStates = status.Work.States
	}
	if overview.Outline, err = outliner.BuildOutline(t); err != nil {
		return overview, err
	}
	sections := overview.Outline.Sections
	for i, imageCount := 0, min(len(sections), maxOverviewImages); i < imageCount; i++ {
		overview.Images = append(overview.Images, findImage.findImages(sections[i*len(sections)/imageCount].ImagePaths, 1)...)
	}
	overview.Questions, err = t.BuildCallSheet()
	overview.Questions = slices.DeleteFunc(overview.Questions, func(item Item) bool { return item.Kind != AskItem })
	return overview, err
}

// FindCommit returns the commit of the event id, or zero.
func (t Timeline) FindCommit(id events.ID) events.Hash {
	row, _ := t.State.GetEvent(id)
	return row.Commit
}
