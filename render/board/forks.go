package board

import (
	"context"
	"slices"
	"strings"

	"spiral/events"
	"spiral/events/fault"
	"spiral/events/plan"
	"spiral/events/query"
	"spiral/events/state"
	"spiral/gateway"
	"spiral/gateway/actions"
	"spiral/render/terminal"
	"spiral/store"
)

const (
	// maxTitledTimelines limits the timelines whose titles one page reads, because each read opens the timeline.
	maxTitledTimelines = 20
	maxCachedTitles    = 1024
	// maxConflictDiffs limits the diffs of all conflicts on one page.
	maxConflictDiffs = 24
)

// promotionView is what promoting a fork would do. At most one of IsPromoted, Refusal and Conflicts is set.
type promotionView struct {
	Fork string
	// ForkHead is the fork's newest event when the page was rendered.
	ForkHead   events.ID
	IsPromoted bool
	Refusal    pageError
	Conflicts  []conflictView
	// Allowance is the amount that main has debited for the fork. Unspent is the part that the fork may still spend.
	Allowance, Unspent events.USD
}

type conflictView struct {
	plan.Conflict
	// Field is the name of the form field that selects the side.
	Field, Label string
	// Diffs go from main to the fork.
	Diffs []fileDiff
	// KeepsDirectory is true for a file that one task writes together with other files.
	KeepsDirectory bool
}

// deriveConflictField hashes subject, because a browser rewrites the line breaks and quotes in a field's name.
func deriveConflictField(subject string) string {
	return "side-" + events.NewKey(subject).String()[:16]
}

func (v *pageContext) buildPromotionView(main, fork *timelineSession) (*promotionView, error) {
	mainState, forkState := main.State(), fork.State()
	view := &promotionView{Fork: fork.Timeline, ForkHead: forkState.Head().ID, Allowance: mainState.GetForkSpendingLimit(fork.Timeline).USD}
	view.Unspent = max(view.Allowance-actions.ComputeCommittedUsage(forkState).USD, 0)
	conflicts, isPromoted, err := (&actions.Person{Gateway: main.Gateway}).PreviewPromotion(v.session.board.ctx, fork.Gateway)
	if view.IsPromoted = isPromoted; fault.FindKind(err) == fault.Refused {
		view.Refusal = newPageError(err)
		return view, nil
	} else if err != nil || len(conflicts) == 0 {
		return view, err
	}
	var differingFiles []events.PendingFile
	for mainLock, forkLock := range state.DiffLocks(mainState, forkState) {
		differingFiles = append(differingFiles, events.PendingFile{Path: mainLock.Path, Old: mainLock.Blob, New: forkLock.Blob})
	}
	remainingDiffCount := maxConflictDiffs
	for _, conflict := range conflicts {
		entry := conflictView{Conflict: conflict, Field: deriveConflictField(conflict.Subject), Label: capitalize(conflict.Subject)}
		isDirectory := strings.HasSuffix(conflict.Subject, "/")
		files := slices.DeleteFunc(slices.Clone(differingFiles), func(file events.PendingFile) bool {
			return file.Path != conflict.Subject && (!isDirectory || !strings.HasPrefix(file.Path, conflict.Subject))
		})
		if len(files) > 0 {
			entry.Label, entry.KeepsDirectory = v.targetLabel(conflict.Subject), plan.IsWrittenWithSiblings(mainState, conflict.Subject)
		}
		if entry.Diffs, err = v.buildDiffs(files[:min(len(files), remainingDiffCount)]); err != nil {
			return nil, err
		}
		view.Conflicts, remainingDiffCount = append(view.Conflicts, entry), remainingDiffCount-len(entry.Diffs)
	}
	return view, nil
}

// formatTimelineName returns the title that a person gave to a fork, or else the timeline's name without its prefix.
func (v *pageContext) formatTimelineName(timeline string) string {
	name := strings.TrimPrefix(timeline, store.ForkPrefix)
	isDisplayed := timeline == v.session.Timeline || timeline == v.address.OtherTimeline
	if timeline == store.Main || !isDisplayed && len(v.snapshot.local.Timelines) > maxTitledTimelines {
		return name
	}
	title, err := v.session.board.titleByTimeline.getOrCompute(timeline, maxCachedTitles, func() (title string, err error) {
		err = v.session.WithTimeline(v.session.board.ctx, timeline, func(fork *gateway.Gateway) error {
			title, err = query.Timeline{State: fork.State(), Log: fork}.ReadForkTitle()
			return err
		})
		return title, err
	})
	return chooseString(err != nil || title == "", name, title)
}

func (v *pageContext) listOtherTimelines() []string {
	return slices.DeleteFunc(slices.Clone(v.snapshot.local.Timelines), func(timeline string) bool { return timeline == v.session.Timeline })
}

// formatDefaultAllowance returns the number of dollars that a new fork may spend, or "" if the council has no paid model.
func (v *pageContext) formatDefaultAllowance() (string, error) {
	if !v.session.project().HasPaidModels(v.State.Council()) {
		return "", nil
	}
	if v.session.Timeline != store.Main {
		if _, err := v.session.openOtherTimeline(store.Main); err != nil {
			return "", err
		}
	}
	allowance, err := v.session.project().DefaultAllowance(v.session.board.ctx)
	return strings.TrimPrefix(terminal.FormatMoney(allowance.USD), "$"), err
}

func (a *action) createFork(ctx context.Context) (actionResult, error) {
	timeline, allowance, err := a.project().StartFork(ctx, a.person, strings.TrimSpace(a.formText()), a.form.Get("event"), strings.TrimSpace(a.form.Get("allowance")))
	if err != nil {
		return actionResult{}, err
	}
	message := "You are on the new timeline. The other stays as it was."
	if allowance > 0 {
		message += " Main has set aside " + terminal.FormatMoney(allowance) + " for it."
	}
	return actionResult{Message: message, Next: &Address{Surface: overviewSurface, Timeline: timeline}}, nil
}

// openFormFork returns the up-to-date session of the fork in the form. The action must be on main.
func (a *action) openFormFork() (*timelineSession, error) {
	if fork := a.form.Get("fork"); a.Timeline == store.Main && strings.HasPrefix(fork, store.ForkPrefix) {
		return a.openOtherTimeline(fork)
	}
	return nil, fault.New(fault.Usage, "invalid form: expected timeline %s, and a fork in the fork field", store.Main)
}

func (a *action) promoteFork(ctx context.Context) (actionResult, error) {
	fork, err := a.openFormFork()
	if err != nil {
		return actionResult{}, err
	}
	conflicts, _, err := a.person.PreviewPromotion(ctx, fork.Gateway)
	if err != nil {
		return actionResult{}, err
	}
	if a.form.Get("head") != fork.State().Head().ID.String() {
		return actionResult{}, fault.New(fault.Refused, "the fork has changed since this page was loaded").WithHint("Nothing was promoted. Review the comparison again.")
	}
	preference := plan.Preference{SideBySubject: map[string]plan.Side{}, Default: a.formSide("prefer")}
	for _, conflict := range conflicts {
		if side := a.formSide(deriveConflictField(conflict.Subject)); side != "" {
			preference.SideBySubject[conflict.Subject] = side
		}
	}
	fork.jobs.cancelRunner()
	if _, err := a.project().Promote(ctx, a.person, fork.Timeline, preference); err != nil {
		return actionResult{}, err
	}
	return actionResult{Message: "Main now has the work of the fork.", Next: &Address{Surface: overviewSurface}}, nil
}

// formSide returns the side in field, or "" if the value is not a side.
func (a *action) formSide(field string) plan.Side {
	if side := plan.Side(a.form.Get(field)); side == plan.MainSide || side == plan.ForkSide {
		return side
	}
	return ""
}

func (a *action) closeFork(ctx context.Context) (actionResult, error) {
	fork, err := a.openFormFork()
	if err != nil {
		return actionResult{}, err
	}
	fork.jobs.cancelRunner()
	isRefunded, err := a.project().CloseFork(ctx, a.person, fork.Timeline)
	return actionResult{Message: "The fork pays for nothing more. Main " + chooseString(isRefunded, "has the rest of its allowance back.", "gets the rest back when an owner closes it.")}, err
}
