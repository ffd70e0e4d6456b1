package intake

import (
	"cmp"
	"context"
	"fmt"

	"spiral/events"
	"spiral/events/config"
	"spiral/gateway"
	"spiral/gateway/actions"
	"spiral/gateway/review"
	"spiral/store/forge"
)

// decideGroup records the changes of group as the edit of the person who made them, appends the decision, and replies on the
// forge if any change was not applied. It skips the merge of a review.
func (in *Intake) decideGroup(ctx context.Context, branch string, group commitGroup) error {
	decision := &events.ForeignDecision{Commits: group.commits, Branch: branch, Pusher: in.sanitizeLogin(group.push.Login)}
	merge, err := in.forge.FindMerge(ctx, cmp.Or(group.push.After, decision.Tip()))
	if err != nil || merge != nil && branch == review.ApprovedBranch && review.IsReviewBranch(merge.Branch) {
		return err
	}
	if merge != nil {
		decision.PullNumber, decision.PullAuthor = merge.Number, in.sanitizeLogin(merge.Author)
	}
	result, err := in.relayEdit(ctx, decision, merge)
	if err != nil {
		return err
	}
	decision.HeldFiles, decision.AwaitsOwner = result.ListReportedFiles(), result.HasHeldConfiguration
	event := events.Event{Key: events.NewKey("foreign decision", decision.Tip().String()), Payload: decision}
	err = in.Gateway.Append(ctx, func(tx *gateway.Tx) (err error) {
		s := tx.State()
		row, _ := s.GetForeignCommit(decision.Tip())
		event.Actor, event.Gate, event.Cause = gateway.ProducerActor(s.Council()), s.CurrentGateName(), cmp.Or(row.Event.ID, s.Head().ID)
		// Make the edit the cause, so that a sync that supersedes the edit supersedes the decision, and the commits are decided again.
		if len(result.Events) > 0 {
			event.Cause = result.Events[len(result.Events)-1].ID
		}
		event.ID, err = tx.Add(gateway.Draft{Event: event})
		return err
	})
	if err != nil {
		return err
	}
	in.OnDecision(event, result.Events)
	in.postReply(ctx, decision, len(result.AppliedPaths))
	return nil
}

func (in *Intake) sanitizeLogin(login string) string {
	return events.TruncateLine(in.Gateway.Keys.Secrets.Redact(login), 100)
}

// relayEdit sets decision.Person and records that person's edit, if the pusher is on the roster. The person is the author of
// merge if that account is on the roster too, and otherwise the pusher. merge is nil for a direct push.
func (in *Intake) relayEdit(ctx context.Context, decision *events.ForeignDecision, merge *forge.Merge) (actions.ExternalResult, error) {
	g := in.Gateway
	roster := g.State().Council().Roster
	pusher := roster.FindByLogin(decision.Pusher)
	if pusher == nil {
		return actions.ExternalResult{}, nil
	}
	externalEdit, err := actions.ReadExternalEdit(g, decision)
	if err != nil {
		return actions.ExternalResult{}, err
	}
	author := cmp.Or(roster.FindByLogin(decision.PullAuthor), pusher)
	if merge != nil {
		title := events.TruncateLine(g.Keys.Secrets.Redact(merge.Title), 120)
		externalEdit.Summary = fmt.Sprintf("%s (pull request %d by %s, merged by %s)", title, merge.Number, decision.PullAuthor, decision.Pusher)
	}
	if author.Role == config.Owner || pusher.Role == config.Owner {
		externalEdit.Scope = actions.SkillScope
	}
	if author.Role != config.Owner {
		externalEdit.MergedBy = pusher.Name
	}
	person := review.NewRelayedPerson(g, author.Login, events.NewKey("foreign edit", decision.Tip().String()))
	person.CheckCouncil, person.TextOnlyPrefixes, decision.Person = in.CheckCouncil, in.TextOnlyPrefixes, author.Name
	return person.RecordExternalEdit(ctx, externalEdit)
}
