package codebase

import (
	"cmp"
	"context"
	"slices"
	"time"

	"spiral/events"
	"spiral/events/config"
	"spiral/events/work"
	"spiral/gateway/review"
	"spiral/store/forge"
)

const (
	// maxTriggerAge is how far back the first poll of a process reads updated issues.
	maxTriggerAge = 30 * 24 * time.Hour
	// triggerOverlap is the time that successive polls both read, because the forge's clock differs from this machine's.
	triggerOverlap = 5 * time.Minute
)

// pollSources opens the items that labels and mentions ask for, and handles the conversations of the items' issues.
func (p *Poller) pollSources(ctx context.Context) error {
	if !p.hasConversations() {
		return nil
	}
	issueByItem, err := p.pollTriggers(ctx)
	items := slices.DeleteFunc(p.Gateway.State().ListOpenItems(), func(item work.Item) bool {
		return !review.IsFromIssue(&item) || p.getHints(&item).isSourceRead && item.Ask.IsZero() && issueByItem[item.Name] == nil
	})
	for name := range issueByItem {
		if item, _ := p.Gateway.State().GetItem(name); item.EndState != "" {
			items = append(items, item)
		}
	}
	for _, item := range items {
		relayErr := p.Reviews.RelaySourceComments(ctx, &review.Source{ItemName: item.Name, Issue: issueByItem[item.Name]})
		p.getHints(&item).isSourceRead, err = relayErr == nil, cmp.Or(err, relayErr)
	}
	return err
}

func (p *Poller) pollTriggers(ctx context.Context) (map[string]*forge.IssueSummary, error) {
	s, startTime := p.Gateway.State(), time.Now()
	if s.Council().Work.Triggers == (config.Triggers{}) {
		return nil, nil
	}
	// Start again after a change of the council, which may have added a person to the roster.
	if p.cursorCouncil != s.Council() {
		p.cursorCouncil, p.triggerCursor = s.Council(), startTime.Add(-min(time.Since(s.GetTriggerStartTime())+triggerOverlap, maxTriggerAge))
	}
	issueByItem, err := p.Reviews.OpenTriggeredItems(ctx, p.triggerCursor)
	if err == nil {
		p.triggerCursor = startTime.Add(-triggerOverlap)
	}
	return issueByItem, err
}

// pollReviewOnlyItem records what has happened to a person's pull request, and posts its review if that is complete.
func (p *Poller) pollReviewOnlyItem(ctx context.Context, item *work.Item, _ events.Hash) error {
	if !p.hasConversations() {
		return nil
	}
	pull, err := p.Forge.FetchPull(ctx, item.Pull.Number)
	switch {
	case err != nil:
		return err
	case pull.State == forge.Merged:
		return p.recordReport(ctx, item, &events.Landing{Commit: cmp.Or(pull.MergeCommit, pull.Head)})
	case pull.State == forge.Closed:
		return p.recordClosedPull(ctx, item, pull)
	}
	if err := p.pollBranch(ctx, item); err != nil {
		return err
	}
	source, err := p.describePullSource(item, pull)
	if err != nil {
		return err
	}
	return p.Reviews.RelaySourceComments(ctx, source)
}

// recordClosedPull cancels item as the person who closed pull. If that account is not on the roster, it escalates the item.
func (p *Poller) recordClosedPull(ctx context.Context, item *work.Item, pull *forge.PullDetails) error {
	person := review.NewRelayedPerson(p.Gateway, pull.EndedBy, events.NewKey("closed", item.LatestEvent.String()))
	if person == nil {
		return p.recordObservation(ctx, item, newBlocker("its pull request was closed without a merge"))
	}
	event, err := person.SteerItem(ctx, item.Name, &events.Steering{Action: events.Cancel})
	if err == nil {
		p.OnEvent(*event)
	}
	return err
}

func (p *Poller) describePullSource(item *work.Item, pull *forge.PullDetails) (source *review.Source, err error) {
	if source = (&review.Source{ItemName: item.Name, PullHead: pull.Head}); item.Next.State == work.Submitted {
		source.ReportedEvent = item.LatestEvent
		_, source.Report, err = p.DescribeItem(item.Name)
	}
	return source, err
}

func (p *Poller) postSourceReplies(ctx context.Context, item *work.Item) error {
	if review.IsFromIssue(item) {
		return p.Reviews.PostSourceReplies(ctx, &review.Source{ItemName: item.Name})
	} else if !item.IsReviewOnly() {
		return nil
	}
	pull, err := p.Forge.FetchPull(ctx, item.Pull.Number)
	if err != nil || pull.State != forge.Open {
		return err
	}
	source, err := p.describePullSource(item, pull)
	if err != nil {
		return err
	}
	return p.Reviews.PostSourceReplies(ctx, source)
}
