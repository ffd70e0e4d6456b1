package forgetest

import (
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"

	"spiral/events"
	"spiral/events/fault"
	"spiral/store/forge"
	"spiral/store/forge/gitea"
)

func TestForges(t *testing.T) {
	cases := map[string]func(*testing.T, *project){
		"open, edit and close": testOpenEditAndClose,
		"merge":                newMergeTest(Merge),
		"squash":               newMergeTest(Squash),
		"rebase":               newMergeTest(Rebase),
		"comments":             testListComments,
		"threads":              testReplyThreads,
		"pushers":              testFindPusher,
		"edit records":         testEditRecords,
		"issues":               testFetchIssue,
		"tracker":              testTracker,
		"checks":               testChecks,
		"errors":               testErrorMessages,
	}
	for _, driver := range Drivers {
		t.Run(driver.Kind, func(t *testing.T) {
			t.Parallel()
			// Starting host here also keeps one shared Gitea server running for all the subtests.
			host := StartHost(t, driver)
			resolvedAddress, _ := Drivers.FindAddress(host.GitURL, driver.Kind, "")
			assertEqual(t, "address matches", resolvedAddress == host.Address, true)
			assertEqual(t, "the detected driver matches", Drivers.DetectDriver(t.Context(), host.GitURL, "") == driver, true)
			assertEqual(t, "the token's account", must(must(host.Address.Connect(host.Token))(t).FetchAccount(t.Context()))(t), forge.Account{Login: Bot})
			assertEqual(t, "refs of a new repository", host.RunGit("for-each-ref"), "")
			host.AddReadme()
			assertEqual(t, "main's files", host.RunGit("ls-tree", "--name-only", "main"), "README.md")
			if driver == gitea.Driver {
				t.Run("manual merge", func(t *testing.T) {
					t.Parallel()
					testManualMerge(t, newProject(t, driver))
				})
			}
			for name, runCase := range cases {
				t.Run(name, func(t *testing.T) {
					t.Parallel()
					runCase(t, newProject(t, driver))
				})
			}
		})
	}
}

func testOpenEditAndClose(t *testing.T, p *project) {
	assertEqual(t, "before any pull request", p.findPull(), nil)
	firstPull := p.createPull()
	assertEqual(t, "head", firstPull.Head, p.resolveHead())
	assertEqual(t, "found", p.findPull(), firstPull)
	assertEqual(t, "the host's view", p.ListPulls(), []Pull{{*firstPull, branch, base}})
	assertEqual(t, "files", p.ListChangedFiles(firstPull.Number), []string{filePath})
	if _, err := p.forge.CreatePull(t.Context(), branch, base, "Again", ""); !errors.Is(err, forge.ErrRejected) {
		t.Errorf("a second pull request for the branch returned %v", err)
	}

	firstPull.Title, firstPull.Body = "Longer", "/close\nand\n/close\n"+strings.Repeat("é", forge.MaxBodyLength-20)
	requireNoError(t, p.forge.EditPull(t.Context(), firstPull, firstPull.Title, firstPull.Body))
	assertEqual(t, "edited", p.findPull(), firstPull)
	// Vary the padding, because a server's read buffer can end at any byte of a multi-byte character.
	for padding := range 12 {
		firstPull.Body = strings.Repeat("x", padding) + strings.Repeat("😀", 1100)
		requireNoError(t, p.forge.EditPull(t.Context(), firstPull, firstPull.Title, firstPull.Body))
		assertEqual(t, "edited with padding", p.findPull(), firstPull)
	}

	if g, ok := p.forgeDriver.(*giteaDriver); ok {
		g.mustCallRepoAPI(Bot, http.MethodPost, "/labels", object{"name": "later", "color": "#000000"}, nil)
		g.mustCallRepoAPI(Bot, http.MethodPost, "/issues/1/labels", object{"labels": []string{"later"}}, nil)
	}
	p.Close("bob", firstPull.Number)
	p.commitFile("later.txt", "after the close\n")
	p.runGitInClone("push", p.GitURL, branch, branch+":refs/heads/a", branch+":refs/heads/b", branch+":refs/heads/c")
	firstPull.State, firstPull.EndedBy = forge.Closed, "bob"
	assertEqual(t, "closed", p.findEndedPull(firstPull), firstPull)

	secondPull := p.createPull()
	for _, otherBranch := range []string{"a", "b", "c"} {
		must(p.forge.CreatePull(t.Context(), otherBranch, base, "Another branch", ""))(t)
	}
	must(p.forge.CreatePull(t.Context(), branch, "main", "Another base", ""))(t)
	p.OpenFromFork(branch, base)
	assertEqual(t, "newest pull request, after a page of others", p.findPull(), secondPull)
}

func newMergeTest(style MergeStyle) func(*testing.T, *project) {
	return func(t *testing.T, p *project) {
		pull := p.createPull()
		pull.Head = p.commitFile("second.txt", "more\n")
		p.runGitInClone("push", p.GitURL, branch)
		p.MergePull("alice", pull.Number, style)
		pull.State, pull.EndedBy, pull.MergeCommit = forge.Merged, "alice", forge.ParseHash(p.RunGit("rev-parse", base))
		assertEqual(t, "merged", p.findEndedPull(pull), pull)
		assertEqual(t, "the branch", p.RunGit("for-each-ref", "refs/heads/"+branch), "")
		assertEqual(t, "the merged tree", p.RunGit("rev-parse", base+"^{tree}"), p.runGitInClone("rev-parse", "HEAD^{tree}"))
		assertEqual(t, "commits", p.RunGit("rev-list", "--count", base), map[MergeStyle]string{Merge: "4", Squash: "2", Rebase: "3"}[style])
	}
}

func testListComments(t *testing.T, p *project) {
	pull := p.createPull()
	var aliceComments, expectedComments []string
	for n := range 4 {
		body := fmt.Sprint("remark ", n)
		p.AddComment("alice", pull.Number, "", 0, body)
		p.AddComment("bob", pull.Number, filePath, 10, body)
		p.SubmitReview("stranger", pull.Number, "", body)
		aliceComments = append(aliceComments, "alice :0 "+body)
		expectedComments = append(expectedComments, "alice :0 "+body, "bob "+filePath+":10 "+body, "stranger :0 "+body)
	}
	p.AddDraftComment("alice", pull.Number, filePath, 10, "not yet")
	comments := p.formatComments(pull)
	// Compare order only within one kind of comment, because forge timestamps have one-second resolution.
	assertEqual(t, "comments", slices.Sorted(slices.Values(comments)), slices.Sorted(slices.Values(expectedComments)))
	assertEqual(t, "order", slices.DeleteFunc(comments, func(s string) bool { return !strings.HasPrefix(s, "alice") }), aliceComments)

	requireNoError(t, p.forge.ReplyToComment(t.Context(), pull, &p.ListComments(pull.Number)[0], "/close"))
	assertEqual(t, "the reply", slices.Contains(p.formatComments(pull), "bot :0 /close"), true)
	allComments := p.ListComments(pull.Number)
	reply := allComments[slices.IndexFunc(allComments, func(c forge.Comment) bool { return c.Author == Bot })]
	requireNoError(t, p.forge.EditComment(t.Context(), pull, &reply, "edited\n/close"))
	assertEqual(t, "the edited reply", slices.Contains(p.formatComments(pull), "bot :0 edited\n/close"), true)
	assertEqual(t, "state", p.findPull().State, forge.Open)

	p.SubmitReview("stranger", pull.Number, forge.Approved, "")
	p.SubmitReview("bob", pull.Number, forge.ChangesRequested, "too long", forge.Note{Path: filePath, Line: 10, Body: "this line"})
	var reviewComments []string
	for _, comment := range p.ListComments(pull.Number) {
		if comment.Review.Verdict != "" {
			reviewComments = append(reviewComments, fmt.Sprint(comment.Author, " ", comment.Review.Verdict, ": ", comment.Body))
			requireNoError(t, p.forge.ReplyToComment(t.Context(), pull, &comment, "noted"))
		}
	}
	assertEqual(t, "comments with a verdict", slices.Sorted(slices.Values(reviewComments)),
		[]string{"bob changes requested: this line", "bob changes requested: too long", "stranger approved: "})

	if p.Address.Driver == gitea.Driver {
		p.AddDraftComment(Bot, pull.Number, filePath, 10, "the token owner's draft")
		requireNoError(t, p.forge.AddNotes(t.Context(), pull, []forge.Note{{Path: filePath, Line: 10, Body: "ruled"}}))
		requireNoError(t, p.forge.ReplyToComment(t.Context(), pull, &forge.Comment{Path: filePath, Thread: "10"}, "beside the draft"))
		comments = p.formatComments(pull)
		assertEqual(t, "the draft is published", strings.Contains(fmt.Sprint(comments), "owner's draft"), false)
		assertEqual(t, "the reply beside a draft", slices.Contains(comments, "bot :0 beside the draft"), true)
	}
}

func testReplyThreads(t *testing.T, p *project) {
	const renamedPath = "script/roof.txt"
	pull := p.createPull()
	p.runGitInClone("mv", filePath, renamedPath)
	p.runGitInClone("commit", "-m", "Rename")
	p.commitFile(renamedPath, "new\n"+strings.Replace(numberedLines(30), "line 10\n", "changed\n", 1))
	pull.Head = p.commitFile("shots.txt", numberedLines(4))
	p.runGitInClone("push", p.GitURL, branch)
	requireNoError(t, p.forge.AddNotes(t.Context(), pull, nil))
	requireNoError(t, p.forge.AddNotes(t.Context(), pull, []forge.Note{{Path: renamedPath, Line: 11, Body: "ruled"}, {Path: "shots.txt", Line: 1, Body: "flagged"}}))
	p.AddComment("alice", pull.Number, "shots.txt", 4, "cut this")
	originalComments := p.ListComments(pull.Number)
	for _, comment := range originalComments {
		assertEqual(t, "comment commit", comment.Commit, pull.Head)
	}

	p.CommitSuggestion("bob", pull.Number, "shots.txt", "all new\n")
	assertEqual(t, "comments after their lines were replaced", p.ListComments(pull.Number), originalComments)
	pull = p.findPull()
	requireNoError(t, p.forge.ReplyToComment(t.Context(), pull, &originalComments[2], "done"))
	requireNoError(t, p.forge.ReplyToComment(t.Context(), pull, &p.ListComments(pull.Number)[3], "and more"))
	assertEqual(t, "comments", p.formatComments(pull), []string{
		"bot " + renamedPath + ":11 ruled", "bot shots.txt:1 flagged", "alice shots.txt:4 cut this", "bot shots.txt:4 done", "bot shots.txt:4 and more",
	})
	assertEqual(t, "the reply's thread", p.ListComments(pull.Number)[4].Thread, originalComments[2].Thread)

	// A note outside the diff must be rejected, except by Gitea, which accepts a note on any line.
	if err := p.forge.AddNotes(t.Context(), pull, []forge.Note{{Path: renamedPath, Line: 25, Body: "far"}}); p.Address.Driver != gitea.Driver && !errors.Is(err, forge.ErrRejected) {
		t.Errorf("a note outside the diff returned %v", err)
	}
}

func testFindPusher(t *testing.T, p *project) {
	pull := p.createPull()
	expectedLoginByCommit := map[events.Hash]string{{1}: ""}
	expectedLoginByCommit[p.commitFile("a.txt", "a\n")], expectedLoginByCommit[p.commitFile("b.txt", "b\n")] = "stranger", "stranger"
	p.runGitInClone("push", strings.ReplaceAll(p.GitURL, Bot+":"+passwordForLogin(Bot), "stranger:"+passwordForLogin("stranger")), branch)
	for _, login := range []string{"bob", "alice", "bob"} {
		p.CommitSuggestion(login, pull.Number, filePath, fmt.Sprintln(len(expectedLoginByCommit)))
		expectedLoginByCommit[p.findPull().Head] = login
	}
	p.MergePull("alice", pull.Number, Squash)
	for commit, login := range expectedLoginByCommit {
		assertEqual(t, "the pusher of "+commit.Short(), must(p.forge.FindPusher(t.Context(), p.findPull(), commit))(t), login)
	}
}

func testFetchIssue(t *testing.T, p *project) {
	pull := p.createPull()
	for _, issue := range []forge.Issue{p.OpenIssue("stranger", "Retry on 503", "It fails.\n\n- [ ] thrice, é"), p.OpenIssue("bob", "No body", "")} {
		repository, number, _ := forge.ParseIssue(issue.URL)
		resolvedAddress, _ := Drivers.FindAddress(repository, p.Address.Driver.Kind, "")
		assertEqual(t, "the issue's repository matches", resolvedAddress == p.Address, true)
		assertEqual(t, "the issue", must(p.forge.FetchIssue(t.Context(), number))(t), &issue)
	}
	for _, number := range []int64{pull.Number, 99} {
		if _, err := p.forge.FetchIssue(t.Context(), number); !errors.Is(err, forge.ErrNotFound) || !strings.Contains(err.Error(), fmt.Sprint("issue ", number)) {
			t.Errorf("FetchIssue(%d) returned %v", number, err)
		}
	}
}

func testErrorMessages(t *testing.T, p *project) {
	missingAddress := p.Address
	missingAddress.Repository += "-missing"
	for _, c := range []struct {
		address            forge.Address
		token, cause, hint string
	}{
		{p.Address, "a-token-that-expired", "rejected the token", p.Address.ListTokenVariables()[0]},
		{p.Address, p.ReadToken, "denied the token permission", "Grant the token"},
		{missingAddress, p.Token, "not found", "Check the remote's URL"},
	} {
		_, err := must(c.address.Connect(c.token))(t).CreatePull(t.Context(), branch, base, "Review", "")
		hint := fault.FindRemedy(err).Hint
		if text := fmt.Sprint(err); !strings.Contains(text, c.cause) || !strings.Contains(hint, c.hint) || strings.Contains(text+hint, c.token) {
			t.Errorf("got %q and %q, expected %q and %q", text, hint, c.cause, c.hint)
		}
	}
	assertEqual(t, "pull requests", p.ListPulls(), nil)
}

// testManualMerge pushes a merge as stranger, with alice as its author. Gitea reports alice as the account that merged.
func testManualMerge(t *testing.T, p *project) {
	p.forgeDriver.(*giteaDriver).waitForPull(p.createPull().Number)
	// Edit the settings only after Gitea has processed the push: an edit writes every column, and can restore is_empty for ever.
	p.forgeDriver.(*giteaDriver).mustCallRepoAPI(Bot, http.MethodPatch, "", object{"has_pull_requests": true, "allow_manual_merge": true, "autodetect_manual_merge": true}, nil)
	p.runGitInClone("checkout", base)
	p.runGitInClone("merge", "--no-ff", "-m", "Merge", branch)
	p.runGitInClone("push", strings.ReplaceAll(p.GitURL, Bot+":"+passwordForLogin(Bot), "stranger:"+passwordForLogin("stranger")), base)
	requireNoError(t, forge.WaitUntil(t.Context(), "the merge", func() (bool, error) {
		p.forgeDriver.(*giteaDriver).waitForPull(1) // Reading a pull request starts its delayed check.
		return p.findPull().State == forge.Merged, nil
	}))
	assertEqual(t, "the account that merged", p.findPull().EndedBy, "stranger")
}
