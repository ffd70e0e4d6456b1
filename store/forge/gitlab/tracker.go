package gitlab

import (
	"context"
	"slices"
	"strings"
	"time"

	sdk "gitlab.com/gitlab-org/api/client-go/v3"

	"spiral/store/forge"
)

// editNoteFragments identify the system notes that record an edit of the title or the description.
var editNoteFragments = []string{"changed the description", "changed title from", "marked the checklist item"}

func dereferenceTime(value *time.Time) time.Time {
	if value == nil {
		return time.Time{}
	}
	return *value
}

func (p *project) ListUpdatedIssues(ctx context.Context, since time.Time) (summaries []forge.IssueSummary, _ error) {
	issues, err := forge.CollectItems(newPageFunc(func(page sdk.ListOptions) ([]*sdk.Issue, *sdk.Response, error) {
		return p.api.Issues.ListProjectIssues(p.path, &sdk.ListProjectIssuesOptions{State: new("opened"), UpdatedAfter: &since, Confidential: new(false), ListOptions: page}, sdk.WithContext(ctx))
	}))
	if err != nil {
		return nil, err
	}
	for _, issue := range issues {
		summaries = append(summaries, forge.IssueSummary{Issue: *convertIssue(issue), Labels: issue.Labels, CreatedAt: dereferenceTime(issue.CreatedAt)})
	}
	requests, err := forge.CollectItems(newPageFunc(func(page sdk.ListOptions) ([]*sdk.BasicMergeRequest, *sdk.Response, error) {
		return p.api.MergeRequests.ListProjectMergeRequests(p.path, &sdk.ListProjectMergeRequestsOptions{State: new("opened"), UpdatedAfter: &since, ListOptions: page}, sdk.WithContext(ctx))
	}))
	for _, m := range requests {
		summaries = append(summaries, forge.IssueSummary{
			Number: m.IID, URL: m.WebURL, Title: m.Title, Body: m.Description, Author: userLogin(m.Author), IsPull: true, Labels: m.Labels, CreatedAt: dereferenceTime(m.CreatedAt),
		})
	}
	return summaries, err
}

// ListRecentComments reads the project's events, which can be filtered only by date, and stops at the first older comment.
func (p *project) ListRecentComments(ctx context.Context, since time.Time) (comments []forge.RecentComment, _ error) {
	for event, err := range forge.IterateItems(newPageFunc(func(page sdk.ListOptions) ([]*sdk.ProjectEvent, *sdk.Response, error) {
		options := sdk.ListProjectVisibleEventsOptions{Action: new(sdk.CommentedEventType), Sort: new("desc"), After: new(sdk.ISOTime(since.AddDate(0, 0, -2))), ListOptions: page}
		return p.api.Events.ListProjectVisibleEvents(p.path, &options, sdk.WithContext(ctx))
	})) {
		if err != nil || event.Note.CreatedAt != nil && event.Note.CreatedAt.Before(since) {
			return comments, err
		}
		comments = append(comments, forge.RecentComment{Number: event.Note.NoteableIID, Body: event.Note.Body})
	}
	return comments, nil
}

// listNotes returns the notes of ref, oldest first, including the system notes.
func (p *project) listNotes(ctx context.Context, ref forge.IssueRef) ([]*sdk.Note, error) {
	return forge.CollectItems(newPageFunc(func(page sdk.ListOptions) ([]*sdk.Note, *sdk.Response, error) {
		if ref.IsPull {
			return p.api.Notes.ListMergeRequestNotes(p.path, ref.Number, &sdk.ListMergeRequestNotesOptions{Sort: new("asc"), ListOptions: page}, sdk.WithContext(ctx))
		}
		return p.api.Notes.ListIssueNotes(p.path, ref.Number, &sdk.ListIssueNotesOptions{Sort: new("asc"), ListOptions: page}, sdk.WithContext(ctx))
	}))
}

func (p *project) ListIssueComments(ctx context.Context, ref forge.IssueRef) (comments []forge.TimestampedComment, _ error) {
	notes, err := p.listNotes(ctx, ref)
	for _, note := range notes {
		if !note.System && !note.Internal && note.Position == nil {
			comments = append(comments, convertNote(new(sdk.Discussion), note))
		}
	}
	return comments, err
}

func (p *project) CommentOnIssue(ctx context.Context, ref forge.IssueRef, body string) (err error) {
	if ref.IsPull {
		_, _, err = p.api.Notes.CreateMergeRequestNote(p.path, ref.Number, &sdk.CreateMergeRequestNoteOptions{Body: escapeQuickActions(body)}, sdk.WithContext(ctx))
	} else {
		_, _, err = p.api.Notes.CreateIssueNote(p.path, ref.Number, &sdk.CreateIssueNoteOptions{Body: escapeQuickActions(body)}, sdk.WithContext(ctx))
	}
	return forge.UnwrapError(err)
}

func (p *project) FetchIssueHistory(ctx context.Context, ref forge.IssueRef) (history forge.IssueHistory, _ error) {
	labelEvents, err := forge.CollectItems(newPageFunc(func(page sdk.ListOptions) ([]*sdk.LabelEvent, *sdk.Response, error) {
		options := &sdk.ListLabelEventsOptions{ListOptions: page}
		if ref.IsPull {
			return p.api.ResourceLabelEvents.ListMergeRequestsLabelEvents(p.path, ref.Number, options, sdk.WithContext(ctx))
		}
		return p.api.ResourceLabelEvents.ListIssueLabelEvents(p.path, ref.Number, options, sdk.WithContext(ctx))
	}))
	if err != nil {
		return history, err
	}
	for _, event := range labelEvents {
		if event.Action == "add" {
			history.Labelings = append(history.Labelings, forge.Labeling{Label: event.Label.Name, Login: event.User.Username, Time: dereferenceTime(event.CreatedAt)})
		}
	}
	notes, err := p.listNotes(ctx, ref)
	for _, note := range notes {
		if note.System && slices.ContainsFunc(editNoteFragments, func(fragment string) bool { return strings.Contains(note.Body, fragment) }) {
			history.RecordEdit(dereferenceTime(note.CreatedAt))
		}
	}
	return history, err
}
