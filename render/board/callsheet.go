package board

import (
	"cmp"
	"slices"

	"spiral/events"
	"spiral/events/query"
	"spiral/events/state"
)

const maxAnsweredAsks = 6

type callSheetView struct {
	Asks, Offers, Guesses []callView
	// Answered lists the most recently answered ASKs, newest first. OmittedAnswerCount counts the others.
	Answered           []answeredAsk
	OmittedAnswerCount int
	Gates              []query.GateStatus
	AutonomyControls   []autonomyControl
	Alive              bool
	// Notes lists the standing notes, newest first.
	Notes []query.Note
}

func (*callSheetView) templateAndTitle() (string, string) { return "calls", "Call sheet" }

type answeredAsk struct {
	state.Ask
	Undoable bool
}

type callView struct {
	query.Item
	Choices []choice
	// Preview is an OFFER's sample asset. Diffs are the changes that a consent ASK proposes.
	Preview events.Asset
	Diffs   []fileDiff
	// CandidateSets has the rejected or pending candidates that an ASK about a render concerns.
	CandidateSets []query.CandidateSet
}

// choice is an option and its keyboard shortcut.
type choice struct {
	Text, Pitch string
	Key         int
	// Recommended marks the highlighted option, which the A key selects.
	Recommended bool
}

// autonomyControl is the slider for one department's autonomy level.
type autonomyControl struct {
	Department string
	Level      events.Autonomy
	// Mixed is true if the department's level differs between gates.
	Mixed, Stopped bool
}

// Name returns the display name of the level.
func (d autonomyControl) Name() string { return levelName(d.Level) }

func (v *pageContext) buildCallSheet() (pageView, error) {
	page := &callSheetView{Gates: v.status.Gates, AutonomyControls: v.listAutonomyControls(), Alive: v.snapshot.local.Alive}
	sheet, err := v.BuildCallSheet()
	if err != nil {
		return nil, err
	}
	if page.Notes, err = v.ListNotes(); err != nil {
		return nil, err
	}
	slices.Reverse(page.Notes)
	callsByKind := map[query.ItemKind]*[]callView{query.AskItem: &page.Asks, query.OfferItem: &page.Offers, query.GuessItem: &page.Guesses}
	for _, item := range sheet {
		call, err := v.buildCallView(item)
		if err != nil {
			return nil, err
		}
		*callsByKind[item.Kind] = append(*callsByKind[item.Kind], call)
	}
	for ask := range v.State.ListAsks() {
		if !ask.IsAnswerable() && !ask.IsWithdrawn {
			page.Answered = append(page.Answered, answeredAsk{ask, v.State.CanReopen(&ask)})
		}
	}
	slices.SortFunc(page.Answered, func(a, b answeredAsk) int { return cmp.Compare(b.Resolved.Position, a.Resolved.Position) })
	page.Answered, page.OmittedAnswerCount = limitList(v, page.Answered, maxAnsweredAsks)
	return page, nil
}

func (v *pageContext) buildCallView(item query.Item) (call callView, err error) {
	call = callView{Item: item, Preview: v.State.GetNamedAsset(item.Asset).Asset}
	call.Next = removeCommands(item.Next)
	options := item.Options
	if item.Guess != "" && !slices.Contains(options, item.Guess) {
		options = append(slices.Clone(options), item.Guess)
	}
	for i, option := range options {
		optionChoice := choice{Text: option, Key: i + 1, Recommended: option == item.Recommended}
		if i < len(item.Treatments) {
			optionChoice.Pitch = item.Treatments[i].Pitch
		}
		call.Choices = append(call.Choices, optionChoice)
	}
	if item.About == events.FailedRender {
		call.CandidateSets, err = v.ListCandidateSets(item.Target)
		call.CandidateSets = slices.DeleteFunc(call.CandidateSets, query.CandidateSet.HasResult)
	}
	if ask, _ := v.State.GetAsk(item.ID); item.About == events.Consent {
		proposal, _ := v.State.GetProposal(ask.Body.Proposal)
		call.Diffs, err = v.buildDiffs(proposal.PendingFiles)
	}
	return call, err
}

// listAutonomyControls returns each department's level at the selected gate, or at the current gate if none is selected.
func (v *pageContext) listAutonomyControls() (controls []autonomyControl) {
	levels := v.ListAutonomyLevels()
	for _, name := range v.State.Council().Order {
		control := autonomyControl{Department: name, Level: v.State.GetAutonomy(name, cmp.Or(v.address.Gate, v.status.Gate)), Stopped: v.isStopped(name)}
		control.Mixed = v.address.Gate == "" && slices.ContainsFunc(levels, func(l events.AutonomyChange) bool { return l.Department == name && l.Level != control.Level })
		controls = append(controls, control)
	}
	return controls
}

func (v *pageContext) canAddProjectNote() bool { return v.isLive() && v.State.HasProjectNotes() }
