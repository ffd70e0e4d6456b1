//go:build unix

package onforge

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"spiral/events"
	"spiral/events/bundle"
	"spiral/events/fault"
	"spiral/events/routing"
	"spiral/events/work"
	"spiral/gateway/calls"
	"spiral/gateway/codebase"
	. "spiral/gateway/gatewaytest"
	"spiral/gateway/review"
	"spiral/harness"
	"spiral/harness/items"
	"spiral/harness/runner"
	"spiral/store/forge"
	"spiral/store/forge/forgetest"
	"spiral/store/git"
)

// fixture is a project whose code is on a simulated forge, and is also the project's model. The code's test fails if status.txt
// says "broken". alice and bob are on the roster.
type fixture struct {
	*Clone
	t    *testing.T
	host *forgetest.Host
	// codeDirectory is the project's clone of the code. peopleClone is where the tests commit as people.
	codeDirectory string
	peopleClone   git.Git

	// implementAnswers is the queue of the implement step. findings makes the next review fail.
	implementAnswers []bundle.Answer
	findings         []events.Finding
	// citedLine is the line of status.txt that each verdict cites.
	citedLine int
	// duringCall, if set, runs once inside the next model call.
	duringCall func()
	// beforeReplies, if set, runs after the steps of each run.
	beforeReplies func(*review.Manager)
	// calledSteps and requestText describe the model calls of the last run.
	calledSteps []string
	requestText string
}

func newFixture(t *testing.T, driver *forge.Driver, workSettings string) *fixture {
	files := CouncilFiles()
	files["spiral.toml"] += "[work]\nrepo = 'code'\nremote = 'origin'\nbase = 'main'\nfix_cycles = 1\n" + workSettings +
		"[work.verify]\ntest = ['! grep broken status.txt']\n[[routing.route]]\nname = 'only'\nfrom = 0.0\nsteps = ['implement', 'review', 'merge']\n"
	files["departments/writer/subscriptions.toml"] = ""
	for _, name := range append(routing.ListImplicitSteps(), routing.Escalate, routing.Implement, routing.Review, routing.Merge) {
		department := "writer"
		if name.IsDeterministic() {
			department = "editor"
		}
		files["departments/"+department+"/subscriptions.toml"] += fmt.Sprintf("\n[[task]]\nname = %q\nrouted = true", name)
	}
	f := &fixture{Clone: New(t, files).OpenClone(), t: t, citedLine: 1, host: forgetest.StartHost(t, driver), peopleClone: git.Git{Dir: t.TempDir()}}
	f.AddForgeUser("alice")
	f.AddForgeUser("bob")
	f.runPeopleGit("init", "-q", "-b", "main")
	f.commitAndPush("alice", "main", "status.txt", "old")
	f.cloneCode()
	return f
}

// cloneCode replaces the project's clone of the code with one that has only the base branch.
func (f *fixture) cloneCode() {
	f.codeDirectory = f.t.TempDir()
	f.runPeopleGit("clone", "-q", "--single-branch", "--branch", "main", f.host.GitURL, f.codeDirectory)
}

// runPeopleGit runs git with bob as the author, whoever pushes.
func (f *fixture) runPeopleGit(args ...string) string {
	f.t.Helper()
	output, err := f.peopleClone.Run(f.t.Context(), append([]string{"-c", "user.name=bob", "-c", "user.email=bob@example.com"}, args...)...)
	Must(f.t, err)
	return strings.TrimSpace(output)
}

func (f *fixture) checkOut(branch string) {
	f.runPeopleGit("fetch", "-q", f.host.BareDir, branch)
	f.runPeopleGit("checkout", "-q", "--detach", "FETCH_HEAD")
}

// commitAndPush commits a file on the checked-out commit, and force-pushes it to branch as login. It returns the commit.
func (f *fixture) commitAndPush(login, branch, path, text string) string {
	Must(f.t, os.WriteFile(filepath.Join(f.peopleClone.Dir, path), []byte(text+"\n"), 0o644))
	f.runPeopleGit("add", "-A")
	f.runPeopleGit("commit", "-qm", "Edit "+path)
	f.runPeopleGit("push", "-qf", f.host.FormatGitURL(login), "HEAD:refs/heads/"+branch)
	return f.runPeopleGit("rev-parse", "HEAD")
}

// pushFile adds a commit to branch as login, and returns it.
func (f *fixture) pushFile(login, branch, path, text string) string {
	f.checkOut(branch)
	return f.commitAndPush(login, branch, path, text)
}

func (*fixture) SupportsRole(events.Role) bool               { return true }
func (*fixture) EstimateMaxCost(*bundle.Request) events.Cost { return events.Cost{} }

func (f *fixture) Call(_ context.Context, request *bundle.Request) (string, events.Charge, error) {
	f.calledSteps = append(f.calledSteps, request.Task)
	for _, part := range request.Parts {
		f.requestText += part.Text
	}
	if action := f.duringCall; action != nil {
		f.duringCall = nil
		action()
	}
	answer := bundle.Answer{Summary: "Reviewed.", Verdict: events.Pass, Confidence: new(0.9), Unknowns: []string{}}
	switch {
	case request.Task == string(routing.Review):
		if answer.Evidence, answer.Findings, f.findings = []string{fmt.Sprint("status.txt:", f.citedLine)}, f.findings, nil; answer.Findings != nil {
			answer.Verdict = events.Fail
		}
	case len(f.implementAnswers) == 0:
		return "", events.Charge{}, fault.New(fault.Refused, "unexpected step %s", request.Task)
	default:
		answer, f.implementAnswers = f.implementAnswers[0], f.implementAnswers[1:]
	}
	text, err := json.Marshal(answer)
	return string(text), events.Charge{}, err
}

func (f *fixture) queueEdit(path, text string) {
	f.implementAnswers = append(f.implementAnswers, bundle.Answer{Summary: "Change " + path, Files: []events.File{{Path: path, Text: text + "\n"}}})
}

// requireRun polls, runs the due steps and posts the replies, as a new process would. It fails the test unless the model is called
// for exactly the steps in expectedSteps.
func (f *fixture) requireRun(expectedSteps string) {
	f.t.Helper()
	ctx, g := f.t.Context(), f.Gateway
	code, err := codebase.Open(ctx, f.codeDirectory, f.t.TempDir(), g.State().Council().Work, &g.Keys.Secrets)
	Must(f.t, err)
	defer code.Close()
	code.DisableSandbox() // the only command is the grep in the settings
	code.Forge, err = f.host.Address.Connect(f.host.Token)
	Must(f.t, err)
	code.DescribeItem = func(name string) (title, body string, _ error) { return name, "Report on " + name, nil }
	handler := &items.Handler{OpenCode: func(context.Context) (*codebase.Codebase, error) { return code, nil }, DescribeRemedy: func(fault.Remedy) string { return "" }}
	failTest, ignoreEvent := func(err error) { f.t.Error(err) }, func(events.Event) {}
	poller := &items.Poller{Handler: handler, OnError: failTest, Items: codebase.Poller{Gateway: g, OnEvent: ignoreEvent, Reviews: &review.Manager{
		Gateway: g, Formatter: PlainFormatter{}, OnEvent: ignoreEvent, OnSkipped: func(review.SkippedAction) {}, OnWarning: failTest,
	}}}
	f.calledSteps, f.requestText = nil, ""
	poller.Poll(ctx)
	result, err := runner.Run(ctx, &harness.Harness{
		Gateway: g, Executor: calls.NewExecutor(calls.NoRemote, calls.Options{}), Handlers: harness.Handlers{handler},
		ResolveModel: func(string) (bundle.Model, error) { return f, nil },
	}, runner.Options{OnProgress: func(runner.Update) {}})
	if f.beforeReplies != nil {
		f.beforeReplies(poller.Items.Reviews)
	}
	poller.PostReplies(ctx)
	if err != nil || len(result.Failures) > 0 || !slices.Equal(f.calledSteps, strings.Fields(expectedSteps)) {
		f.t.Fatalf("the run returned %v and %v after the steps %q, expected %q; items: %+v", result.Failures, err, f.calledSteps, expectedSteps, g.State().ListOpenItems())
	}
}

// requireIdleRun fails the test if a run calls the model, appends an event, or posts on the issue or pull request ref.
func (f *fixture) requireIdleRun(ref forge.IssueRef) {
	f.t.Helper()
	head, commentCount := f.Head(), len(f.listReplies(ref))
	if f.requireRun(""); f.Head() != head || len(f.listReplies(ref)) != commentCount {
		f.t.Fatalf("an idle run appended an event or posted a reply: %q", f.listReplies(ref))
	}
}

// requireItem returns the named item, and fails the test unless it is in expectedState.
func (f *fixture) requireItem(name string, expectedState work.State) work.Item {
	f.t.Helper()
	item, _ := f.Gateway.State().GetItem(name)
	if item.Next.State != expectedState {
		f.t.Fatalf("item %s has the decision %+v, expected the state %s", name, item.Next, expectedState)
	}
	return item
}

// requireEscalation fails the test unless the item "fix" is escalated with a reason that contains expectedText.
func (f *fixture) requireEscalation(expectedText string) {
	f.t.Helper()
	if reason := f.requireItem("fix", work.Escalated).Next.Reason; !strings.Contains(reason, expectedText) {
		f.t.Fatalf("reason = %q, expected it to contain %q", reason, expectedText)
	}
}

// submitItem adds the item "fix", and runs it until its pull request is open.
func (f *fixture) submitItem() forge.IssueRef {
	f.t.Helper()
	_, err := f.Person.AddItem(f.t.Context(), events.Item{Title: "Fix"})
	Must(f.t, err)
	f.queueEdit("status.txt", "fixed")
	f.requireRun("implement review")
	return forge.IssueRef{Number: f.host.ListPulls()[0].Number, IsPull: true}
}

// listReplies returns Spiral's comments on ref, with the location of each line comment.
func (f *fixture) listReplies(ref forge.IssueRef) (replies []string) {
	var comments []forge.Comment
	if ref.IsPull {
		comments = f.host.ListComments(ref.Number)
	} else {
		client, err := f.host.Address.Connect(f.host.Token)
		Must(f.t, err)
		issueComments, err := client.ListIssueComments(f.t.Context(), ref)
		Must(f.t, err)
		for _, comment := range issueComments {
			comments = append(comments, comment.Comment)
		}
	}
	for _, comment := range comments {
		if comment.Author == forgetest.Bot {
			replies = append(replies, fmt.Sprintf("%s:%d %s", comment.Path, comment.Line, comment.Body))
		}
	}
	return replies
}

// requireReplies fails the test unless Spiral has posted exactly one comment on ref for each of expectedFragments, in that order.
func (f *fixture) requireReplies(ref forge.IssueRef, expectedFragments ...string) {
	f.t.Helper()
	if replies := f.listReplies(ref); !slices.EqualFunc(replies, expectedFragments, strings.Contains) {
		f.t.Fatalf("replies:\n%s\nexpected: %q", strings.Join(replies, "\n====\n"), expectedFragments)
	}
}

// requireBranch fails the test unless the item's branch has each of commits in its history, and the given text in each file.
func (f *fixture) requireBranch(textByPath map[string]string, commits ...string) {
	f.t.Helper()
	for _, commit := range commits {
		f.host.RunGit("merge-base", "--is-ancestor", commit, "spiral/fix")
	}
	for path, expected := range textByPath {
		if text := f.host.RunGit("show", "spiral/fix:"+path); text != expected {
			f.t.Fatalf("%s on the branch is %q, expected %q", path, text, expected)
		}
	}
}

func (f *fixture) requireInRequests(text string) {
	f.t.Helper()
	if !strings.Contains(f.requestText, text) {
		f.t.Fatalf("no request contains %q:\n%s", text, f.requestText)
	}
}
