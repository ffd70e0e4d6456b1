package review_test

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"spiral/events"
	"spiral/events/fault"
	"spiral/events/query"
	"spiral/events/state"
	"spiral/gateway"
	. "spiral/gateway/gatewaytest"
	"spiral/gateway/review"
	"spiral/store"
	"spiral/store/forge"
	"spiral/store/media"
)

// updateReadme runs UpdateReadme with a new Manager, and reports whether it recorded an event.
func (f *fixture) updateReadme() bool {
	f.t.Helper()
	head := f.Head()
	Must(f.t, (&review.Manager{Gateway: f.Gateway, Remote: f.Remote, Formatter: PlainFormatter{}}).UpdateReadme(f.t.Context()))
	f.UpdateCheckout()
	return f.Head() != head
}

func (f *fixture) readReadme() string {
	f.t.Helper()
	text, err := f.Gateway.ReadText(f.Gateway.State().GetLock(events.ReadmeFile).Blob)
	Must(f.t, err)
	return text
}

func TestReadmeStaysCurrentAndKeepsAPersonsText(t *testing.T) {
	f := newFixture(t, true)
	readmePath := filepath.Join(f.Gateway.Repo.WorkTree, events.ReadmeFile)
	Must(t, os.WriteFile(readmePath, []byte("Our paper.\n"), 0o644))
	if f.updateReadme() {
		t.Fatal("the README was updated despite an uncommitted edit")
	}
	f.CommitEdits(events.ReadmeFile)
	if !f.updateReadme() || f.updateReadme() || !strings.HasPrefix(f.readReadme(), "Our paper.\n\n<!--") || !strings.Contains(f.readReadme(), "Approved: false") {
		t.Fatalf("expected exactly one update, which appends to the person's text:\n%s", f.readReadme())
	}
	f.CommitFile(events.ReadmeFile, strings.Replace(f.readReadme(), "Approved: false\n", "Approved: false\nWritten inside.\n", 1)+"Written below.\n")
	f.runReview()
	if changedPaths := f.forge.ListChangedFiles(f.forge.Pulls[0]); strings.Contains(changedPaths, events.ReadmeFile) {
		t.Errorf("the pull request changes %q", changedPaths)
	}
	f.AppendDraft(gateway.Draft{Cause: f.Gateway.State().Head().ID, Actor: events.Actor{Name: Owner}, Payload: &events.Approval{}})
	if !f.updateReadme() || f.updateReadme() || !f.Gateway.State().IsApproved() {
		t.Fatal("expected exactly one update, which leaves the work approved")
	}
	text := f.readReadme()
	if !strings.HasPrefix(text, "Our paper.\n\nWritten inside.\n\n<!--") || !strings.HasSuffix(text, "-->\nWritten below.\n") || strings.Count(text, "Approved:") != 1 || !strings.Contains(text, "Approved: true") {
		t.Errorf("the README is:\n%s", text)
	}
	f.forge.CommitSuggestion("stranger", f.forge.Pulls[0], events.ReadmeFile, text)
	RequireFault(t, f.checkMergeable(), fault.Refused)

	f.CommitFile(events.ReadmeFile, "Only ours.\n")
	if f.updateReadme() {
		t.Errorf("the README was updated after its markers were removed:\n%s", f.readReadme())
	}
	f.VerifyRepo()
}

func TestReadmeUpdateMayChangeNoOtherFile(t *testing.T) {
	f := NewClone(t, nil)
	for _, writes := range [][]gateway.Write{{{Path: Story}}, {{Path: events.ReadmeFile}, {Path: ".gitattributes"}}, {{Path: events.ReadmeFile, Mode: events.ExecutableFile}}} {
		RequireFault(t, f.Gateway.Append(t.Context(), func(tx *gateway.Tx) error {
			_, err := tx.Add(gateway.Draft{Cause: tx.State().Head().ID, Actor: gateway.ProducerActor(tx.State().Council()), Payload: &events.ReadmeUpdate{}, Writes: writes})
			return err
		}), fault.Refused)
	}
}

// pageRecorder keeps the last review that it formatted.
type pageRecorder struct {
	PlainFormatter
	page *query.Review
}

func (r pageRecorder) FormatBody(page *query.Review, _ forge.Links) string {
	*r.page = *page
	return ""
}

func TestRevisionHasPublishedImagesOfBothVersions(t *testing.T) {
	f := newFixture(t, true)
	var warnings []error
	submitReview := func() (page query.Review) {
		manager := &review.Manager{
			Gateway: f.Gateway, Remote: f.Remote, Forge: f.forge, Formatter: pageRecorder{page: &page}, OnWarning: func(err error) { warnings = append(warnings, err) },
			Links: forge.Address{Driver: &forge.Driver{WebRoutes: forge.WebRoutes{Image: "%s"}}, API: "https://forge.invalid"}.NewLinks(),
			ListThumbnails: func(s *state.State) (map[string]media.Thumbnail, error) {
				text, err := f.Gateway.ReadText(s.GetLock(Story).Blob)
				return map[string]media.Thumbnail{Story: {Key: events.NewKey(text), Encode: func(context.Context) ([]byte, error) { return []byte(text), nil }}}, err
			},
		}
		_, err := manager.SubmitReview(t.Context())
		Must(t, err)
		return page
	}
	f.WriteAsDepartment(Story, "- Length: 50mm\n")
	f.runReview()
	f.WriteAsDepartment(Story, "- Length: 85mm\n")
	revision := submitReview().LatestChanges.Project.Revisions[0]
	readImage := func(name string) string { return f.server.RunGit("show", store.PreviewBranch+":"+name) }
	if revision.Description != "50mm to 85mm" || readImage(revision.OldImage) != "- Length: 50mm" || readImage(revision.NewImage) != "- Length: 85mm" {
		t.Errorf("got the revision %+v", revision)
	}
	refs := f.server.RunGit("for-each-ref")
	if submitReview().LatestChanges.Project.Revisions[0].OldImage != revision.OldImage || f.server.RunGit("for-each-ref") != refs || len(warnings) > 0 {
		t.Errorf("a repeated submission changed an image or a branch, or warned: %v", warnings)
	}

	f.server.RunGit("config", "receive.hideRefs", store.BranchRef(store.PreviewBranch)) // the server refuses to update a hidden ref
	f.WriteAsDepartment(Story, "- Length: 24mm\n")
	if revision = submitReview().LatestChanges.Project.Revisions[0]; revision.OldImage+revision.NewImage != "" || len(warnings) != 1 {
		t.Errorf("after a refused push, got the revision %+v and the warnings %v", revision, warnings)
	}
}

func TestLargeUpdateIsCommittedInDiffsThatAForgeShows(t *testing.T) {
	f := newFixture(t, true)
	previousTip := f.server.RunGit("rev-parse", review.BranchName(1))
	draft := gateway.Draft{Cause: f.Gateway.State().Head().ID, Actor: events.Actor{Name: Owner}, Target: "clippings/", Payload: &events.Revision{Summary: "Added clippings."}}
	for i := range forge.MaxDiffFiles + 1 {
		draft.Writes = append(draft.Writes, gateway.Write{Path: fmt.Sprintf("clippings/%d.md", i), Text: "A clipping.\n"})
	}
	f.AppendDraft(draft)
	f.runReview()
	log := f.server.RunGit("log", "--format=", "--shortstat", previousTip+".."+review.BranchName(1))
	if strings.Count(log, "changed") != 2 || !strings.Contains(log, "300 files changed") {
		t.Errorf("the update's commits are:\n%s", log)
	}
	Must(t, f.checkMergeable())
}
