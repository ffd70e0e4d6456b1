package forgetest

import (
	"slices"
	"strings"
	"testing"
	"time"

	"spiral/store/forge"
)

func testTracker(t *testing.T, p *project) {
	since, pull := time.Now().Add(-time.Second), p.createPull()
	var issue forge.Issue
	for range 3 { // with the pull request, this is more than one page
		issue = p.OpenIssue("stranger", "Broken", "It fails.")
	}
	issueRef, pullRef := forge.IssueRef{Number: issue.Number}, forge.IssueRef{Number: pull.Number, IsPull: true}
	for _, ref := range []forge.IssueRef{issueRef, pullRef} {
		p.AddLabel("alice", ref.Number, "spiral")
		p.AddComment("bob", ref.Number, "", 0, "@bot look")
		requireNoError(t, p.forge.CommentOnIssue(t.Context(), ref, "Seen."))
		comments := must(p.forge.ListIssueComments(t.Context(), ref))(t)
		if len(comments) != 2 || comments[0].Author != "bob" || comments[0].CreatedAt.Before(since) || comments[1].Body != "Seen." {
			t.Errorf("comments of %+v = %+v, expected those of bob and the bot", ref, comments)
		}
		labelings := must(p.forge.FetchIssueHistory(t.Context(), ref))(t).Labelings
		if len(labelings) != 1 || labelings[0].Login != "alice" || labelings[0].Label != "spiral" || labelings[0].Time.Before(since) {
			t.Errorf("labelings of %+v = %+v, expected one by alice", ref, labelings)
		}
		summaries := must(p.forge.ListUpdatedIssues(t.Context(), since))(t)
		if i := slices.IndexFunc(summaries, func(s forge.IssueSummary) bool { return s.Ref() == ref }); len(summaries) != 4 || i < 0 || !slices.Equal(summaries[i].Labels, []string{"spiral"}) {
			t.Errorf("updated issues = %+v, expected four, with a label on %+v", summaries, ref)
		}
		recentComments := must(p.forge.ListRecentComments(t.Context(), since))(t)
		assertEqual(t, "the mention is recent", slices.Contains(recentComments, forge.RecentComment{Number: ref.Number, Body: "@bot look"}), true)
	}
	assertEqual(t, "issues updated in the future", len(must(p.forge.ListUpdatedIssues(t.Context(), time.Now().Add(time.Hour)))(t)), 0)
	assertEqual(t, "details", *must(p.forge.FetchPull(t.Context(), pull.Number))(t), forge.PullDetails{PullRequest: *pull, Author: Bot, Base: base, Branch: branch})

	WaitForNextSecond()
	editTime := time.Now().Truncate(time.Second)
	assertEqual(t, "edited before the edit", must(p.forge.FetchIssueHistory(t.Context(), issueRef))(t).EditedAt.Before(editTime), true)
	p.EditIssue("stranger", issue.Number, "Something else.")
	assertEqual(t, "edited before the edit, afterwards", must(p.forge.FetchIssueHistory(t.Context(), issueRef))(t).EditedAt.Before(editTime), false)
}

func testChecks(t *testing.T, p *project) {
	head := p.createPull().Head
	assertEqual(t, "checks of a new commit", len(must(p.forge.ListChecks(t.Context(), head))(t)), 0)
	p.SetCheck(head, "lint", forge.CheckPassed, "")
	expectedStateByName := map[string]forge.CheckState{"lint": forge.CheckFailed, "build": forge.CheckPassed, "unit": forge.CheckPending, "docs": forge.CheckPassed}
	for name, state := range expectedStateByName {
		p.SetCheck(head, name, state, "output of "+name)
	}
	checks := must(p.forge.ListChecks(t.Context(), head))(t)
	assertEqual(t, "check count", len(checks), len(expectedStateByName))
	for _, check := range checks {
		if assertEqual(t, check.Name, check.State, expectedStateByName[check.Name]); check.State == forge.CheckFailed {
			output := check.Description + must(p.forge.FetchCheckOutput(t.Context(), &check))(t)
			assertEqual(t, "the output is reported", strings.Contains(output, "output of lint"), true)
		}
	}
}
