package codebase

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	"spiral/events"
	"spiral/events/config"
	"spiral/events/state"
	"spiral/events/work"
	"spiral/gateway"
	"spiral/gateway/review"
	"spiral/store"
	"spiral/store/forge"
)

// checkPollInterval is how often the checks of a commit are read, once none is pending and it has been polled for that long.
const checkPollInterval = 10 * time.Minute

// Poller records what people and CI have done with work items outside the log, and posts the replies that are due. It keeps only
// hints between polls, which save requests. It is not safe for concurrent use.
type Poller struct {
	*Codebase
	Gateway *gateway.Gateway
	// OnEvent is called for each recorded event.
	OnEvent func(events.Event)
	// Reviews handles the comments, with the Forge of the Codebase. If it is nil, none is read or posted.
	Reviews *review.Manager

	hintsByItem map[string]*itemHints
	// triggerCursor is the time from which the next poll reads updated issues, if the council is still cursorCouncil.
	triggerCursor time.Time
	cursorCouncil *config.Council
}

type itemHints struct {
	// repliedEvent is the item's latest event when its replies were last posted.
	repliedEvent events.ID
	// isSourceRead is true once the conversation of the item's issue has been read.
	isSourceRead bool
	// checkedCommit was first polled for checks at firstCheckTime, and is not polled again before nextCheckTime.
	checkedCommit                 events.Hash
	firstCheckTime, nextCheckTime time.Time
}

func (p *Poller) getHints(item *work.Item) *itemHints {
	if p.hintsByItem == nil {
		p.hintsByItem = map[string]*itemHints{}
	}
	if p.hintsByItem[item.Name] == nil {
		p.hintsByItem[item.Name] = new(itemHints)
	}
	return p.hintsByItem[item.Name]
}

func hasBranch(item work.Item) bool { return item.Delivery.Branch != "" || item.IsReviewOnly() }

// NeedsPolling reports whether an action outside the log can open or advance an item.
func NeedsPolling(s *state.State) bool {
	return s.Council().Work.Triggers != config.Triggers{} ||
		slices.ContainsFunc(s.ListOpenItems(), func(item work.Item) bool { return hasBranch(item) || review.IsFromIssue(&item) })
}

// preparePoll reports whether this clone may poll, and connects Reviews to the forge.
func (p *Poller) preparePoll() bool {
	if p.Reviews != nil {
		p.Reviews.Forge = p.Forge
	}
	_, hasKey := p.Gateway.FindProducer()
	return hasKey && p.Gateway.Timeline == store.Main
}

func (p *Poller) hasConversations() bool { return p.Forge != nil && p.Reviews != nil }

// PollItems records new items, answers, commits, comments, failed checks, merges and base branch changes. It continues after an
// error, and returns the first one.
func (p *Poller) PollItems(ctx context.Context) error {
	if !p.preparePoll() {
		return nil
	}
	if err := p.Gateway.Refresh(ctx); err != nil {
		return err
	}
	sourceErr := p.pollSources(ctx)
	items := slices.DeleteFunc(p.Gateway.State().ListOpenItems(), func(item work.Item) bool { return !hasBranch(item) })
	if len(items) == 0 {
		return sourceErr
	}
	tip, err := p.FetchBaseTip(ctx)
	if err != nil {
		return err
	}
	for i := range items {
		pollItem := p.pollDeliveredItem
		if items[i].IsReviewOnly() {
			pollItem = p.pollReviewOnlyItem
		}
		pollErr := pollItem(ctx, &items[i], tip)
		err = cmp.Or(err, pollErr)
	}
	return cmp.Or(sourceErr, err)
}

// PostReplies posts the replies of the items that have come to wait for a person since their last poll. It records nothing.
func (p *Poller) PostReplies(ctx context.Context) (err error) {
	if !p.preparePoll() || !p.hasConversations() {
		return nil
	}
	s := p.Gateway.State()
	for _, item := range slices.AppendSeq(slices.Collect(s.ListItemsInState(work.Submitted)), s.ListItemsInState(work.Escalated)) {
		if hints := p.getHints(&item); hints.repliedEvent != item.LatestEvent && len(item.Next.Steps) == 0 {
			hints.repliedEvent = item.LatestEvent
			sourceErr := p.postSourceReplies(ctx, &item)
			pullErr := p.postPullReplies(ctx, &item)
			err = cmp.Or(err, sourceErr, pullErr)
		}
	}
	return err
}

func (p *Poller) postPullReplies(ctx context.Context, item *work.Item) error {
	if item.Delivery.Branch == "" {
		return nil
	}
	pull, err := p.Forge.FindPull(ctx, item.Delivery.Branch, p.Settings.Base)
	if pull == nil {
		return err
	}
	return p.Reviews.PostItemReplies(ctx, pull, item.Name)
}

func (p *Poller) pollDeliveredItem(ctx context.Context, item *work.Item, tip events.Hash) error {
	pull, hasEnded, err := p.pollEnd(ctx, item, tip)
	if hasEnded || err != nil {
		return err
	}
	if err := p.pollBranch(ctx, item); err != nil {
		return err
	}
	var checkErr error
	if pull != nil {
		// A token without access to the checks must not stop the comments.
		if checkErr = p.pollChecks(ctx, item); p.Reviews != nil {
			if err := p.Reviews.RelayItemComments(ctx, pull, item.Name); err != nil {
				return err
			}
		}
	}
	if tip != item.Base && item.Next.State == work.Submitted {
		err = p.recordReport(ctx, item, &events.Evidence{Kind: events.BaseMoved, Commit: tip, Summary: fmt.Sprintf("%s is now at %s.", p.Settings.Base, tip.Short())})
	}
	return cmp.Or(err, checkErr)
}

// pollEnd records the merge or the closing of a delivered item. Otherwise it returns the open pull request, if there is one.
func (p *Poller) pollEnd(ctx context.Context, item *work.Item, tip events.Hash) (pull *forge.PullRequest, hasEnded bool, _ error) {
	change, err := ReadRecordedChange(p.Gateway, item)
	if err != nil {
		return nil, false, err
	}
	report, err := p.DetectMerge(ctx, tip, change, item)
	if err == nil && report == nil && p.Forge != nil {
		pull, err = p.Forge.FindPull(ctx, item.Delivery.Branch, p.Settings.Base)
	}
	switch isSubmitted := item.Next.State == work.Submitted; {
	case err != nil:
		return nil, false, err
	case report != nil:
	case pull == nil && p.Forge != nil && isSubmitted:
		// A run without a forge token pushed the branch. Record BaseMoved, so that the item is delivered again.
		return nil, true, p.recordReport(ctx, item, &events.Evidence{Kind: events.BaseMoved, Commit: item.Base, Summary: "It has no pull request yet."})
	case pull == nil || pull.State == forge.Open:
		return pull, false, nil
	case pull.State == forge.Merged:
		report = &events.Landing{Commit: cmp.Or(pull.MergeCommit, pull.Head)}
	case isSubmitted:
		report = newBlocker("its pull request was closed without a merge").Report
	default:
		return nil, true, nil
	}
	var replyErr error
	// Reply first, because a landed item is not polled again.
	if p.hasConversations() && len(item.Requests) > 0 && item.Blocker == "" {
		replyErr = p.postPullReplies(ctx, item)
	}
	err = p.recordReport(ctx, item, report)
	return nil, true, cmp.Or(err, replyErr)
}

// pollBranch records people's commits. It leaves them to the next step if one is running, so that its result is not discarded.
func (p *Poller) pollBranch(ctx context.Context, item *work.Item) error {
	if len(item.Leases) > 0 || item.Base.IsZero() {
		return nil
	}
	observation, err := p.InspectBranch(ctx, p.Gateway, item)
	if err != nil {
		return err
	}
	return p.recordObservation(ctx, item, observation)
}

func (p *Poller) pollChecks(ctx context.Context, item *work.Item) error {
	hints := p.getHints(item)
	if hints.checkedCommit != item.Change.Head {
		hints.checkedCommit, hints.firstCheckTime, hints.nextCheckTime = item.Change.Head, time.Now(), time.Time{}
	}
	if item.Next.State != work.Submitted || item.FindCIFailure() != nil || slices.Contains(item.Change.WaivedRequirements, work.PassingCI) ||
		slices.Contains(p.Settings.IgnoreChecks, "*") || time.Now().Before(hints.nextCheckTime) {
		return nil
	}
	observation, isPending, err := p.inspectChecks(ctx, item)
	if err != nil {
		return err
	}
	if observation.Report == nil && !isPending && time.Since(hints.firstCheckTime) > checkPollInterval {
		hints.nextCheckTime = time.Now().Add(checkPollInterval)
	}
	return p.recordObservation(ctx, item, observation)
}

func (p *Poller) recordReport(ctx context.Context, item *work.Item, report events.Report) error {
	return p.recordObservation(ctx, item, Observation{Report: report})
}

// recordObservation appends observation, unless item has changed since it was read. It then updates item.
func (p *Poller) recordObservation(ctx context.Context, item *work.Item, observation Observation) error {
	event, err := AppendObservation(ctx, p.Gateway, item, observation)
	if event != nil {
		*item, _ = p.Gateway.State().GetItem(item.Name)
		p.OnEvent(*event)
	}
	return err
}
