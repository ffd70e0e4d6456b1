package project_test

import (
	"context"
	"errors"
	"testing"

	"spiral/events/fault"
	"spiral/gateway/actions"
	. "spiral/gateway/gatewaytest"
	"spiral/harness"
	"spiral/harness/models"
	"spiral/harness/project"
	"spiral/harness/project/projecttest"
	"spiral/harness/runner"
)

const repliesWithAsk = `[[reply]]
files = [{ path = "drafts/{subject}/story.md", text = "A story." }]
asks = [{ question = "Bylines?", changes = "The foot of each story.", options = ["yes", "no"], guess = "no", blocking = true }]`

func runToCompletion(t *testing.T, p *project.Project) {
	t.Helper()
	result, err := p.Run(t.Context(), project.RunOptions{})
	if Must(t, err); result.Outcome != project.Done {
		t.Fatalf("outcome = %q, expected %q", result.Outcome, project.Done)
	}
}

func TestRunClassifiesItsOutcome(t *testing.T) {
	for name, test := range map[string]struct {
		writerReplies  string
		options        project.RunOptions
		expected       project.Outcome
		expectedRemedy fault.Action
	}{
		"open question": {writerReplies: repliesWithAsk, expected: project.AwaitingAnswer},
		"guess taken":   {writerReplies: repliesWithAsk, options: project.RunOptions{TakeGuesses: true}, expected: project.Done},
		"until a gate":  {writerReplies: repliesWithAsk, options: project.RunOptions{TakeGuesses: true, Until: "draft"}, expected: project.GateClosed},
		"failed task":   {writerReplies: "# no reply", expected: project.Blocked, expectedRemedy: fault.FixDepartment},
	} {
		t.Run(name, func(t *testing.T) {
			p := projecttest.New(t, map[string]string{projecttest.WriterRepliesPath: test.writerReplies}).Open()
			result, err := p.Run(t.Context(), test.options)
			if result == nil || result.Outcome != test.expected {
				t.Fatalf("result = %+v and err = %v, expected outcome %q", result, err, test.expected)
			}
			if (err != nil) != (test.expectedRemedy != "") || err != nil && !fault.FindRemedy(err).Has(test.expectedRemedy) {
				t.Errorf("err = %v with remedy %v, expected remedy %q", err, fault.FindRemedy(err), test.expectedRemedy)
			}
		})
	}
}

func TestRunAppendsNothingIfAPreconditionFails(t *testing.T) {
	p := projecttest.New(t, nil).Open()
	headBefore := p.Gateway.State().Head()
	for name, options := range map[string]project.RunOptions{
		"unknown gate":           {Until: "missing"},
		"unknown path":           {OnlyPaths: []string{"pitches/missing.md"}},
		"shared without items":   {IsShared: true},
		"workers without remote": {Workers: new(project.WorkerRunOptions)},
		"failing OnStart":        {OnStart: func() error { return errors.New("no display") }},
	} {
		if result, err := p.Run(t.Context(), options); err == nil || result != nil || p.Gateway.State().Head() != headBefore {
			t.Errorf("%s: result = %v and err = %v, expected only an error and no new event", name, result, err)
		}
	}
}

func TestRunReportsProgressAndUpdatesTheCheckout(t *testing.T) {
	f := projecttest.New(t, nil)
	runToCompletion(t, f.Open())
	isWriterReported := false
	for _, progress := range projecttest.ListNotices[project.RunProgress](f.Reporter) {
		for _, event := range progress.Events {
			isWriterReported = isWriterReported || event.Actor.Name == "writer"
		}
	}
	if text, warnings := f.ReadFile(projecttest.DraftPath), f.Reporter.ListWarnings(); !isWriterReported || text != "A story." || len(warnings) > 0 {
		t.Errorf("writer's event reported = %t, draft = %q, warnings = %v", isWriterReported, text, warnings)
	}
}

func TestWatchContinuesAfterAnAnswer(t *testing.T) {
	f := projecttest.New(t, map[string]string{projecttest.WriterRepliesPath: repliesWithAsk})
	idleResults := make(chan *project.RunResult, 16)
	f.Reporter.OnNotice = func(notice project.Notice) {
		if result, ok := notice.(*project.RunResult); ok {
			idleResults <- result
		}
	}
	service := project.Service{Project: f.Open()}
	ctx, cancel := context.WithCancel(t.Context())
	var watchErr error
	go func() { watchErr = service.Watch(ctx, false, false); close(idleResults) }()
	defer func() {
		cancel()
		for range idleResults { // drain idleResults, which is closed when the watch ends
		}
	}()
	waitForOutcome := func(expected project.Outcome) *project.RunResult {
		for result := range idleResults {
			if result.Outcome == expected {
				return result
			}
		}
		t.Fatalf("the watch ended with %v before outcome %q", watchErr, expected)
		return nil
	}

	ask := waitForOutcome(project.AwaitingAnswer).Asks[0]
	if !service.IsRunning() {
		t.Error("IsRunning is false during a watch")
	}
	Must(t, service.Act(ctx, func(person *actions.Person) error {
		_, err := person.AnswerAsk(ctx, ask.ID, "no")
		return err
	}))
	waitForOutcome(project.Done)
}

func TestRunPushesToTheRemoteUnlessOffline(t *testing.T) {
	f := projecttest.New(t, nil)
	f.AddRemote()
	p := f.Open()
	countUnpushed := func() int64 {
		status, err := p.ReadCloneStatus(t.Context())
		Must(t, err)
		return status.UnpushedCount
	}
	_, err := p.Sync(t.Context(), project.SyncOptions{})
	Must(t, err)

	_, err = p.Run(t.Context(), project.RunOptions{Offline: true, Until: "draft"})
	Must(t, err)
	unpushedCount := countUnpushed()
	result, err := p.Sync(t.Context(), project.SyncOptions{})
	if Must(t, err); unpushedCount == 0 || result.PushedCount != unpushedCount {
		t.Errorf("an offline run left %d events unpushed, and Sync pushed %d", unpushedCount, result.PushedCount)
	}
	if runToCompletion(t, p); countUnpushed() != 0 {
		t.Errorf("a run left %d events unpushed", countUnpushed())
	}
}

func TestReplayReportsOnlyWhatASubstituteChanges(t *testing.T) {
	p := projecttest.New(t, nil).Open()
	runToCompletion(t, p)
	head := p.Gateway.State().Head()

	report, err := p.Replay(t.Context(), project.ReplayOptions{MaxWakes: -1})
	if Must(t, err); report.Wakes == 0 || len(report.Differences) > 0 {
		t.Errorf("an unchanged replay has %d wakes and %d differences", report.Wakes, len(report.Differences))
	}
	skillDir := t.TempDir()
	projecttest.WriteFiles(t, skillDir, map[string]string{
		"SKILL.md":     CouncilFiles()["departments/writer/SKILL.md"],
		"replies.toml": "[[reply]]\nfiles = [{ path = 'drafts/{subject}/story.md', text = 'Another story.' }]",
	})
	report, err = p.Replay(t.Context(), project.ReplayOptions{SkillDirByDepartment: map[string]string{"writer": skillDir}, MaxWakes: -1})
	if Must(t, err); len(report.Differences) == 0 || p.Gateway.State().Head() != head {
		t.Errorf("a replay with another skill has %d differences, and moved the head from %v to %v", len(report.Differences), head, p.Gateway.State().Head())
	}
	if _, err := p.Replay(t.Context(), project.ReplayOptions{Departments: []string{"missing"}}); fault.FindKind(err) != fault.Usage {
		t.Errorf("err = %v for an unknown department, expected a usage error", err)
	}
}

func TestWithHarnessSubstitutesTheModel(t *testing.T) {
	p := projecttest.New(t, nil).Open()
	model := models.Scripted{Files: func(path string) ([]byte, error) {
		if path == projecttest.WriterRepliesPath {
			return []byte("[[reply]]\nfiles = [{ path = 'drafts/{subject}/story.md', text = 'Substituted.' }]"), nil
		}
		return p.Gateway.ReadFile(path)
	}}
	Must(t, p.WithHarness(t.Context(), model, func(h *harness.Harness) error {
		_, err := runner.Run(t.Context(), h, runner.Options{OnProgress: func(runner.Update) {}})
		return err
	}))
	if draft, err := p.Gateway.ReadFile(projecttest.DraftPath); err != nil || string(draft) != "Substituted." {
		t.Errorf("draft = %q and err = %v, expected the substitute's text", draft, err)
	}
}
