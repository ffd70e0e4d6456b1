//go:build unix

package items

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
	"spiral/events/plan"
	"spiral/events/routing"
	"spiral/events/work"
	"spiral/gateway"
	"spiral/gateway/calls"
	"spiral/gateway/codebase"
	"spiral/gateway/gatewaytest"
	"spiral/harness"
	"spiral/harness/runner"
	"spiral/store/git"
	"spiral/store/keys"
)

// stepModel returns the queued answers of each step in order, and repeats the last answer.
type stepModel struct {
	answersByStep map[routing.Step][]bundle.Answer
	// calledSteps lists the step of each call. A retry after a rejected answer has the suffix "!".
	calledSteps []string
}

func (*stepModel) SupportsRole(events.Role) bool               { return true }
func (*stepModel) EstimateMaxCost(*bundle.Request) events.Cost { return events.Cost{} }

func (m *stepModel) Call(_ context.Context, request *bundle.Request) (string, events.Charge, error) {
	m.calledSteps = append(m.calledSteps, request.Task+strings.Repeat("!", min(1, len(request.Rejected))))
	queue := m.answersByStep[routing.Step(request.Task)]
	if len(queue) == 0 {
		return "", events.Charge{}, fault.New(fault.Refused, "unexpected step %s", request.Task).WithStep(fault.AllowPrograms)
	}
	m.answersByStep[routing.Step(request.Task)] = queue[min(1, len(queue)-1):]
	text, err := json.Marshal(queue[0])
	return string(text), events.Charge{}, err
}

// itemFixture is a project with one item, and a code repository whose test fails if status.txt says "broken".
type itemFixture struct {
	t              *testing.T
	gateway        *gateway.Gateway
	repository     git.Git
	cacheDirectory string
	isConfined     bool
}

// newItemFixture adds verifySettings to the [work.verify] table.
func newItemFixture(t *testing.T, textByPath map[string]string, verifySettings ...string) *itemFixture {
	f := &itemFixture{t: t, repository: git.Git{Dir: t.TempDir()}, cacheDirectory: t.TempDir()}
	if !slices.ContainsFunc(verifySettings, func(setting string) bool { return strings.HasPrefix(setting, "test =") }) {
		verifySettings = append(verifySettings, "test = ['! grep broken status.txt']")
	}
	f.gateway = openProjectWithSettings(t, "repo = 'code'\nbase = 'main'\nfix_cycles = 1\n[work.verify]\n"+strings.Join(verifySettings, "\n")+"\n")
	for path, text := range textByPath {
		gatewaytest.Must(t, os.WriteFile(filepath.Join(f.repository.Dir, path), []byte(text), 0o644))
	}
	f.runGit("init", "-q", "-b", "main")
	f.runGit("add", "-A")
	f.runGit("commit", "-qm", "Start")
	return f
}

func (f *itemFixture) runGit(args ...string) string {
	output, err := f.repository.Run(f.t.Context(), append([]string{"-c", "user.name=Test", "-c", "user.email=test@example.com"}, args...)...)
	gatewaytest.Must(f.t, err)
	return strings.TrimSpace(output)
}

// runSteps runs the item's steps until none is due or ctx is canceled.
func (f *itemFixture) runSteps(ctx context.Context, model bundle.Model) (work.Item, error) {
	g := f.gateway
	code, err := codebase.Open(ctx, f.repository.Dir, f.cacheDirectory, g.State().Council().Work, &g.Keys.Secrets)
	gatewaytest.Must(f.t, err)
	defer code.Close()
	if !f.isConfined {
		code.DisableSandbox() // the tests' own commands are harmless
	} else if err := code.CheckSandbox(ctx); err != nil && os.Getenv("CI") == "" {
		f.t.Skip(err)
	}
	report, err := runner.Run(ctx, &harness.Harness{
		Gateway: g, Executor: calls.NewExecutor(calls.NoRemote, calls.Options{}), ResolveModel: func(string) (bundle.Model, error) { return model, nil },
		Handlers: harness.Handlers{&Handler{OpenCode: func(context.Context) (*codebase.Codebase, error) { return code, nil }, DescribeRemedy: describeRemedy}},
		// A run that is limited to the item's name must still end once the item has.
	}, runner.Options{RunScope: runner.RunScope{Only: plan.Trial{Subjects: []string{"fix"}}}, OnProgress: func(runner.Update) {}})
	f.t.Logf("failures: %v", report.Failures)
	item, _ := g.State().GetItem("fix")
	return item, err
}

// runItem runs one item on a repository whose status.txt has baseStatus. It returns the item, and the text of status.txt on the
// base branch.
func runItem(t *testing.T, baseStatus string, model *stepModel) (work.Item, string) {
	f := newItemFixture(t, map[string]string{"status.txt": baseStatus + "\n"})
	item, err := f.runSteps(t.Context(), model)
	gatewaytest.Must(t, err)
	return item, f.runGit("show", "main:status.txt")
}

func newEditAnswer(path, text string) bundle.Answer {
	return bundle.Answer{Summary: "Change " + path, Files: []events.File{{Path: path, Text: text + "\n"}}}
}

func newVerdictAnswer(verdict events.VerdictResult, evidence string) bundle.Answer {
	answer := bundle.Answer{Summary: "Reviewed.", Verdict: verdict, Evidence: []string{evidence}, Confidence: new(0.9), Unknowns: []string{}}
	if verdict == events.Fail {
		answer.Findings = []events.Finding{{Path: "status.txt", Problem: "Incomplete."}}
	}
	return answer
}

func TestOnlyAVerifiedAndReviewedChangeLands(t *testing.T) {
	fixedAnswer, brokenAnswer := newEditAnswer("status.txt", "fixed"), newEditAnswer("status.txt", "broken")
	passAnswer, failAnswer := newVerdictAnswer(events.Pass, "status.txt:1"), newVerdictAnswer(events.Fail, "status.txt:1")
	passWithEdit := passAnswer
	passWithEdit.Files = brokenAnswer.Files
	for name, test := range map[string]struct {
		baseText                        string
		implementAnswers, reviewAnswers []bundle.Answer
		expectedCalls, status           string
		expectedState                   work.State
	}{
		"failed checks, then a fix": {"old", []bundle.Answer{brokenAnswer, fixedAnswer}, []bundle.Answer{passAnswer}, "implement implement review", "fixed", work.Landed},
		"failed review, then a fix": {"old", []bundle.Answer{newEditAnswer("status.txt", "partial"), fixedAnswer}, []bundle.Answer{failAnswer, passAnswer}, "implement review implement review", "fixed", work.Landed},
		"fix cycles exhausted":      {"old", []bundle.Answer{brokenAnswer, newEditAnswer("status.txt", "still broken")}, nil, "implement implement", "old", work.Escalated},
		"broken base":               {"broken", nil, nil, "", "broken", work.Escalated},
		"invalid edits": {
			"old", []bundle.Answer{newEditAnswer(".env", "A=1"), newEditAnswer("status.txt", keys.RedactedPrefix+"KEY)"), fixedAnswer}, []bundle.Answer{passAnswer},
			"implement implement! implement! review", "fixed", work.Landed,
		},
		"invalid verdicts": {
			"old", []bundle.Answer{fixedAnswer}, []bundle.Answer{newVerdictAnswer(events.Pass, "status.txt:99"), passWithEdit, passAnswer},
			"implement review review! review!", "fixed", work.Landed,
		},
	} {
		t.Run(name, func(t *testing.T) {
			model := &stepModel{answersByStep: map[routing.Step][]bundle.Answer{routing.Implement: test.implementAnswers, routing.Review: test.reviewAnswers}}
			item, status := runItem(t, test.baseText, model)
			if !slices.Equal(model.calledSteps, strings.Fields(test.expectedCalls)) || item.Next.State != test.expectedState || status != test.status {
				t.Errorf("calls = %q, decision = %+v, status.txt = %q; expected %q, %s, %q", model.calledSteps, item.Next, status, test.expectedCalls, test.expectedState, test.status)
			}
			if len(item.Leases) > 0 {
				t.Errorf("leases = %+v, expected none after the run", item.Leases)
			}
		})
	}
}

func describeRemedy(remedy fault.Remedy) string { return fmt.Sprint(remedy.Steps) }

func TestEscalationRecordsTheRemedyOfAFailure(t *testing.T) {
	item, _ := runItem(t, "old", new(stepModel))
	if item.Next.State != work.Escalated || !strings.Contains(item.Next.Reason, string(fault.AllowPrograms)) {
		t.Errorf("decision = %+v, expected an escalation that names the remedy", item.Next)
	}
}
