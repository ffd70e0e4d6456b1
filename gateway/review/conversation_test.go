package review_test

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"testing"

	"spiral/events"
	"spiral/gateway"
	. "spiral/gateway/gatewaytest"
	"spiral/gateway/review"
	"spiral/store/credentials/credentialstest"
	"spiral/store/forge"
)

// requireReplies fails the test unless Spiral has replied exactly to the comments or commits with the expected IDs, in that order.
func requireReplies(t *testing.T, pull *Pull, expected ...string) {
	t.Helper()
	if !slices.Equal(pull.RepliedIDs, expected) {
		t.Fatalf("got replies to %q, expected %q; the comments are %+v", pull.RepliedIDs, expected, pull.Comments)
	}
}

// requireOneComment returns the body of Spiral's comment that contains text. It fails unless there is exactly one.
func requireOneComment(t *testing.T, pull *Pull, text string) string {
	t.Helper()
	matches := slices.DeleteFunc(slices.Clone(pull.Comments), func(c forge.Comment) bool { return c.Author != BotLogin || !strings.Contains(c.Body, text) })
	if len(matches) != 1 {
		t.Fatalf("got %d comments with %q, expected 1; the comments are %+v", len(matches), text, pull.Comments)
	}
	return matches[0].Body
}

// requireNotes polls twice. It fails the test if the second poll writes to the forge, or unless the standing notes are expected,
// each as "TARGET: TEXT", in any order.
func (f *fixture) requireNotes(expected ...string) {
	f.t.Helper()
	Must(f.t, f.newManager().PollReview(f.t.Context()))
	writeCount := f.forge.WriteCount
	if Must(f.t, f.newManager().PollReview(f.t.Context())); f.forge.WriteCount != writeCount {
		f.t.Fatalf("the second poll wrote to the forge; the comments are %+v", f.forge.Pulls[0].Comments)
	}
	var notes []string
	for _, note := range f.Gateway.State().ListNotes() {
		notes = append(notes, note.Target+": "+note.Body.Reason)
	}
	if slices.Sort(notes); !slices.Equal(notes, slices.Sorted(slices.Values(expected))) {
		f.t.Fatalf("got the notes %q, expected %q", notes, expected)
	}
}

func TestCommentsBecomeNotesAndAnswersOnce(t *testing.T) {
	f := newFixture(t, true)
	pull, askID := f.forge.Pulls[0], f.OpenAsk()
	pull.AddComment(forge.Comment{Author: "alice", Path: Story, Line: 3, Body: "> A quoted line.\n\nAdd the year."})
	pull.AddComment(forge.Comment{Author: "alice", Body: "/note " + Story + " Mention gulls."})
	answerCommentID := pull.AddComment(forge.Comment{Author: "alice", Body: "`/answer " + askID.Short() + " YES`"})
	f.runReview()
	f.runReview()

	var notes []events.Flag
	for _, event := range ListEvents[*events.Flag](t, f.Gateway) {
		if notes = append(notes, *event.Payload.(*events.Flag)); event.Actor != (events.Actor{Name: "alice", Via: "editor"}) || event.Target != Story {
			t.Errorf("got a note by %+v on %s, expected alice via editor and %s", event.Actor, event.Target, Story)
		}
	}
	expected := []events.Flag{{Severity: events.Revise, Reason: "Mention gulls."}, {Severity: events.Revise, Reason: "Add the year.", Quote: "It closes in May."}}
	if !slices.Equal(notes, expected) {
		t.Errorf("got the notes %+v, expected %+v", notes, expected)
	}
	if ask, _ := f.Gateway.State().GetAsk(askID); ask.Answer != "yes" {
		t.Errorf("the answer is %q, expected yes", ask.Answer)
	}
	// Expect a reply only to the answer, because a note receives a reply only after its FLAG is closed.
	requireReplies(t, pull, answerCommentID)
}

func TestRemarksChangeNothingAndShareOneStatusComment(t *testing.T) {
	f := newFixture(t, true)
	pull, previousHead := f.forge.Pulls[0], f.Head()
	for _, comment := range []forge.Comment{
		{Author: "alice", Path: Story, Line: 1, Body: "Love this one"},
		{Author: "alice", Path: Story, Line: 1, Body: "> Mention gulls."},
		{Author: BotLogin, Path: Story, Line: 1, Body: "Mention gulls.\n\n<!-- spiral:0 -->"},
		{Author: "alice", Path: Story, Line: 3, Body: "Cut this line."},
		{Author: "alice", Path: Story, Line: 3, Body: "Never mind"},
	} {
		pull.AddComment(comment)
	}
	f.requireNotes()
	token := credentialstest.GitHubToken(1)
	pull.AddComment(forge.Comment{Author: "alice", Body: "would a 135mm be too much? Not asking for a change"})
	pull.AddComment(forge.Comment{Author: "alice", Body: "FYI " + strings.Repeat("x ", 45) + token})
	if f.requireNotes(); f.Head() != previousHead {
		t.Errorf("an event was appended:\n%s", f.RunGit("log", "-1"))
	}
	requireReplies(t, pull)
	status := requireOneComment(t, pull, "changed nothing")
	for _, line := range []string{"“Love this one” reads as praise", "“Cut this line.” was taken back", "for a change” reads as talk"} {
		if !strings.Contains(status, line) || strings.Contains(status, token[:12]) {
			t.Errorf("the status comment lacks %q, or quotes a token:\n%s", line, status)
		}
	}
}

func TestRequestsInTheConversationAndInReviewsBecomeNotes(t *testing.T) {
	f := newFixture(t, true)
	pull := f.forge.Pulls[0]
	addReviewComment := func(id int64, verdict forge.Verdict, path, body string) string {
		return pull.AddComment(forge.Comment{Author: "alice", Path: path, Line: 1, Body: body, Review: forge.Review{ID: id, Verdict: verdict}})
	}
	addReviewComment(1, forge.ChangesRequested, "", "The ending is abrupt.")
	addReviewComment(2, forge.ChangesRequested, Story, "Too long.")
	addReviewComment(2, forge.ChangesRequested, "", "See my comments.")
	emptyReviewID, approvalID := addReviewComment(3, forge.ChangesRequested, "", ""), addReviewComment(4, forge.Approved, "", "LGTM")
	addReviewComment(5, forge.Approved, "", "")
	pull.AddComment(forge.Comment{Author: "alice", Body: "Can you make it warmer?"})
	notes := []string{": The ending is abrupt.", Story + ": Too long.", ": Can you make it warmer?"}
	f.requireNotes(notes...)
	f.requireDecisionCounts(0, 0)

	retractionID := pull.AddComment(forge.Comment{Author: "alice", Body: "Scratch that."})
	f.requireNotes(notes...)
	requireReplies(t, pull, emptyReviewID, approvalID, retractionID)
	requireOneComment(t, pull, "/withdraw ")
}

func TestUnclearCommentIsAskedAboutOnceAndFollowsTheAnswer(t *testing.T) {
	f := newFixture(t, true)
	pull := f.forge.Pulls[0]
	addLineComment := func(author string, line int, body string) string {
		return pull.AddComment(forge.Comment{Author: author, Path: Story, Line: line, Body: body})
	}
	firstID, secondID, thirdID := addLineComment("alice", 1, "Too long?"), addLineComment("alice", 2, "Hmm."), addLineComment("alice", 3, "Which year?")
	addLineComment("alice", 3, "Or which decade?")
	f.requireNotes()
	requireReplies(t, pull, firstID, secondID, thirdID)
	requireOneComment(t, pull, "“Or which decade?” is unclear")

	addLineComment("alice", 1, "No, make it longer.")
	refusalID := addLineComment("alice", 2, "no")
	addLineComment(BotLogin, 3, "yes") // Another person on the roster cannot answer for alice.
	f.requireNotes(Story + ": make it longer.")
	// After another person's comment, a plain yes may be meant for that person.
	ambiguousID := addLineComment("alice", 3, "Yes")
	addLineComment("alice", 3, "Yes")
	addLineComment("alice", 2, "yes")
	f.requireNotes(Story + ": make it longer.")
	requireReplies(t, pull, firstID, secondID, thirdID, refusalID, ambiguousID)

	command := regexp.MustCompile(`/yes \w+`).FindString(requireOneComment(t, pull, "unclear which question"))
	pull.AddComment(forge.Comment{Author: "stranger", Body: command})
	f.requireNotes(Story + ": make it longer.")
	pull.AddComment(forge.Comment{Author: "alice", Body: command + " It is 1987."})
	f.requireNotes(Story+": make it longer.", Story+": Which year?\n\nIt is 1987.")
}

func TestAnswerInTheConversationMustIdentifyItsQuestion(t *testing.T) {
	f := newFixture(t, true)
	pull := f.forge.Pulls[0]
	for _, body := range []string{"Too slow?", "Too cold?"} {
		pull.AddComment(forge.Comment{Author: "alice", Body: body})
	}
	f.requireNotes()
	quotedQuestion := "> " + strings.ReplaceAll(requireOneComment(t, pull, "Too cold?"), "\n", "\n> ")
	pull.AddComment(forge.Comment{Author: "alice", Body: "yes"})
	f.requireNotes()
	pull.AddComment(forge.Comment{Author: "alice", Body: quotedQuestion + "\n\nSí"})
	f.requireNotes(": Too cold?")

	// An answer counts even if the pull request is merged before the next poll.
	pull.AddComment(forge.Comment{Author: "alice", Body: "yes"})
	f.forge.MergePull("alice", pull, Squash)
	f.requireNotes(": Too cold?", ": Too slow?")
	f.requireDecisionCounts(1, 0)
}

func TestUnknownAccountsChangeNothingAndGetFewReplies(t *testing.T) {
	f := newFixture(t, true)
	pull, askID := f.forge.Pulls[0], f.OpenAsk()
	previousHead := f.Head()
	addComments := func(firstAccount int) {
		for n := firstAccount; n < firstAccount+30; n++ {
			pull.AddComment(forge.Comment{Author: fmt.Sprint("stranger", n), Path: Story, Line: 1, Body: "Mention poison."})
			pull.AddComment(forge.Comment{Author: fmt.Sprint("stranger", n), Body: "/answer " + askID.Short() + " poison"})
		}
	}
	addComments(0)
	f.requireNotes()
	requireReplies(t, pull, "1", "3", "5", "7", "9")
	if status := requireOneComment(t, pull, "changed nothing"); !strings.Contains(status, "stranger5") || strings.Contains(status, "poison") {
		t.Errorf("unexpected status comment:\n%s", status)
	}
	writeCount := f.forge.WriteCount
	addComments(30)
	if f.requireNotes(); f.Head() != previousHead || f.forge.WriteCount != writeCount {
		t.Errorf("further accounts caused an event, or %d writes", f.forge.WriteCount-writeCount)
	}

	f.AddForgeUser("stranger0")
	f.requireNotes(Story + ": Mention poison.")
}

func TestFailedReplyDoesNotStopLaterCommentsOrTheMerge(t *testing.T) {
	f := newFixture(t, true)
	pull := f.forge.Pulls[0]
	f.forge.ReplyErr = errors.New("the conversation is locked")
	pull.AddComment(forge.Comment{Author: "stranger", Body: "Hello."})
	pull.AddComment(forge.Comment{Author: "alice", Body: "Mention gulls."})
	f.forge.MergePull("alice", pull, Squash)
	f.requireNotes(": Mention gulls.")
	if f.requireDecisionCounts(1, 0); len(f.warnings) != 1 {
		t.Errorf("got the warnings %v, expected one", f.warnings)
	}
}

func TestInvalidCommentGetsOneReplyAndNoEvent(t *testing.T) {
	f := newFixture(t, true)
	pull, token, previousHead := f.forge.Pulls[0], credentialstest.GitHubToken(1), f.Head()
	var ids []string
	for _, body := range []string{"/answer NOSUCHID yes", "/note drafts/missing.md Shorter.", "/note", "Nice.\n/try 1234", "/yes", "/note " + Story + " Use " + token + "."} {
		ids = append(ids, pull.AddComment(forge.Comment{Author: "alice", Body: body}))
	}
	f.runReview()
	if f.runReview(); f.Head() != previousHead {
		t.Errorf("an event was appended:\n%s", f.RunGit("log", "-1"))
	}
	requireReplies(t, pull, ids...)
	if reply := pull.Comments[len(pull.Comments)-1].Body; strings.Contains(reply, token) {
		t.Errorf("the reply quotes the token: %s", reply)
	}
}

func TestNoteCommandWithoutAPathIsOnTheWholeProjectUntilWithdrawn(t *testing.T) {
	f := newFixture(t, true)
	pull := f.forge.Pulls[0]
	noteCommentID := pull.AddComment(forge.Comment{Author: "alice", Body: "/note drafts need\nmore gulls."})
	pull.AddComment(forge.Comment{Author: "alice", Path: Story, Line: 3, Body: "`/note Which year?`"})
	f.runReview()
	notes := f.Gateway.State().ListNotes()
	if len(notes) != 2 || notes[0].Target != "" || notes[0].Body.Reason != "drafts need\nmore gulls." || notes[1].Target != Story || notes[1].Body.Reason != "Which year?" {
		t.Fatalf("got the notes %+v, expected one on the whole project and one on the commented line", notes)
	}
	noteID := notes[0].RaiseEvent.ID
	requireReplies(t, pull)

	Must(t, f.Gateway.Append(t.Context(), func(tx *gateway.Tx) error {
		_, err := tx.Add(gateway.Draft{Cause: noteID, Actor: events.Actor{Name: "editor"}, Payload: &events.Ruling{Decision: events.Uphold, Reason: "No story has birds."}})
		return err
	}))
	f.runReview()
	requireReplies(t, pull, noteCommentID)
	if reply := pull.Comments[len(pull.Comments)-1].Body; !strings.Contains(reply, "No artifact was revised") || !strings.Contains(reply, "No story has birds.") {
		t.Errorf("unexpected reply %q", reply)
	}

	strangerCommentID := pull.AddComment(forge.Comment{Author: "stranger", Body: "/withdraw " + notes[1].RaiseEvent.ID.Short()})
	withdrawalCommentID := pull.AddComment(forge.Comment{Author: "alice", Body: "/withdraw " + noteID.Short()})
	f.runReview()
	requireReplies(t, pull, noteCommentID, strangerCommentID, withdrawalCommentID)
	digest, err := (&review.Manager{Gateway: f.Gateway}).DescribeUnapprovedWork(t.Context())
	if Must(t, err); len(digest.Notes) != 1 || digest.Notes[0].Target != Story {
		t.Errorf("the review lists the notes %+v, expected only the one on %s", digest.Notes, Story)
	}
	f.VerifyRepo()
}
