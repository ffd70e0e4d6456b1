package project_test

import (
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"spiral/events"
	"spiral/events/fault"
	"spiral/events/query"
	"spiral/gateway/actions"
	"spiral/harness/project"
	"spiral/store/git"
)

// testMachine simulates one user's machine: an environment and the location of a clone. As the environment's Reporter, it fails
// the test on a warning and returns shouldConfirm for every confirmation.
type testMachine struct {
	*testing.T
	env           *project.Environment
	location      project.Location
	shouldConfirm bool
}

func (m *testMachine) Warn(err error)              { m.Errorf("unexpected warning: %v", err) }
func (m *testMachine) Notify(project.Notice)       {}
func (m *testMachine) IsInteractive() bool         { return false }
func (m *testMachine) Confirm(project.Notice) bool { return m.shouldConfirm }

// newTestMachine returns a machine whose working directory has a copy of the newsroom council, named "council".
func newTestMachine(t *testing.T) *testMachine {
	m := &testMachine{T: t, shouldConfirm: true}
	m.env = &project.Environment{Dir: t.TempDir(), Home: t.TempDir(), Reporter: m}
	m.location.Dir = m.env.ResolvePath("paper")
	m.requireNoError(os.CopyFS(m.env.ResolvePath("council"), os.DirFS("../../examples/newsroom")))
	return m
}

func newOwnerMachine(t *testing.T) *testMachine {
	m := newTestMachine(t)
	_, err := project.Create(t.Context(), m.env, project.CreateOptions{Dir: "paper", Template: "council", Owner: "ann"})
	m.requireNoError(err)
	return m
}

func (m *testMachine) requireNoError(err error) {
	m.Helper()
	if err != nil {
		m.Fatal(err)
	}
}

func (m *testMachine) writeFile(name, text string) {
	m.Helper()
	m.requireNoError(os.WriteFile(m.env.ResolvePath(name), []byte(text), 0o644))
}

func (m *testMachine) readFile(name string) string {
	m.Helper()
	data, err := os.ReadFile(m.env.ResolvePath(name))
	m.requireNoError(err)
	return string(data)
}

func (m *testMachine) runAction(action func(*project.Project, *actions.Person) error) error {
	return m.env.WithProject(m.Context(), m.location, func(p *project.Project) error {
		return p.Act(m.Context(), func(person *actions.Person) error { return action(p, person) })
	})
}

func (m *testMachine) commitFile(path, text string) {
	m.Helper()
	m.writeFile("paper/"+path, text)
	m.requireNoError(m.env.WithProject(m.Context(), m.location, func(p *project.Project) error {
		_, err := p.Commit(m.Context(), "Edited "+path, []string{"paper/" + path})
		return err
	}))
}

// publishProject publishes the project to a new bare repository, and returns the repository's path.
func (m *testMachine) publishProject() (string, error) {
	url := filepath.Join(m.TempDir(), "paper.git")
	_, err := git.Git{}.Run(m.Context(), "init", "--bare", "--initial-branch=main", url)
	m.requireNoError(err)
	return url, m.runAction(func(p *project.Project, person *actions.Person) error {
		_, err := p.Publish(m.Context(), person, url, project.PublishOptions{})
		return err
	})
}

func TestCreateLeavesNoFilesAfterInvalidOptions(t *testing.T) {
	t.Parallel()
	for name, test := range map[string]struct {
		options      project.CreateOptions
		expectedKind fault.Kind
	}{
		"unknown template":        {project.CreateOptions{Template: "absent"}, fault.Failed},
		"missing brief":           {project.CreateOptions{Template: "council", BriefFile: "absent.md"}, fault.Failed},
		"code without work items": {project.CreateOptions{Template: "council", CodeRepo: "."}, fault.Usage},
		"invalid fingerprint":     {project.CreateOptions{Template: "council", AllowedMatches: []string{"xyz"}}, fault.Usage},
		"API key in the brief":    {project.CreateOptions{Template: "council", BriefFile: "brief.md"}, fault.Refused},
	} {
		t.Run(name, func(t *testing.T) {
			m := newTestMachine(t)
			m.env.Variables = []string{"TEMPORAL_API_KEY=a-key-for-this-test-only"}
			m.writeFile("brief.md", "Use a-key-for-this-test-only.")
			test.options.Dir = "paper"
			if _, err := project.Create(t.Context(), m.env, test.options); err == nil || fault.FindKind(err) != test.expectedKind {
				t.Errorf("got error %v, expected one of kind %d", err, test.expectedKind)
			}
			if _, err := os.Stat(m.location.Dir); !errors.Is(err, os.ErrNotExist) {
				t.Errorf("%s was left behind", m.location.Dir)
			}
		})
	}
}

func TestPublishRequiresConfirmation(t *testing.T) {
	t.Parallel()
	owner := newOwnerMachine(t)
	owner.shouldConfirm = false
	url, err := owner.publishProject()
	if fault.FindKind(err) != fault.Refused {
		t.Errorf("got error %v, expected a refusal", err)
	}
	if refs, err := (git.Git{}).Run(t.Context(), "ls-remote", url); err != nil || refs != "" {
		t.Errorf("the remote has refs %q (error: %v), expected none", refs, err)
	}
}

func TestJoinNeedsAnOwnerUntilTheKeyIsOnTheRoster(t *testing.T) {
	t.Parallel()
	owner, member := newOwnerMachine(t), newTestMachine(t)
	url, err := owner.publishProject()
	owner.requireNoError(err)
	joinResult, err := project.Join(t.Context(), member.env, project.Location{}, project.JoinOptions{URL: url, Name: "bob"})
	member.requireNoError(err)
	if !joinResult.NeedsOwner || joinResult.Owner != "ann" || joinResult.Dir != member.location.Dir {
		t.Fatalf("got %+v, expected a clone in %s that needs the owner ann", joinResult, member.location.Dir)
	}
	owner.requireNoError(owner.runAction(func(p *project.Project, person *actions.Person) error {
		if _, err := p.AddKey(t.Context(), person, project.AddKeyOptions{Name: "bob", PublicKey: joinResult.PublicKey}); err != nil {
			return err
		}
		_, err := p.Sync(t.Context(), project.SyncOptions{})
		return err
	}))
	rejoinResult, err := project.Join(t.Context(), member.env, project.Location{}, project.JoinOptions{URL: url, Dir: "second"})
	member.requireNoError(err)
	if rejoinResult.NeedsOwner || rejoinResult.Name != "bob" || rejoinResult.PublicKey != joinResult.PublicKey {
		t.Errorf("got %+v, expected bob's key on the roster", rejoinResult)
	}
}

func TestReinitReplacesTheLogOnlyWhenConfirmed(t *testing.T) {
	t.Parallel()
	const secret = "the-source-is-margaret"
	m := newOwnerMachine(t)
	m.commitFile("pitches/ferry.md", "A tip: "+secret+"\n")
	for _, test := range []struct{ isDryRun, shouldConfirm, isReplaced bool }{{true, true, false}, {false, false, false}, {false, true, true}} {
		m.shouldConfirm = test.shouldConfirm
		report, err := project.Reinit(t.Context(), m.env, m.location, project.ReinitOptions{Texts: []string{secret}, DryRun: test.isDryRun})
		m.requireNoError(err)
		if !slices.Equal(report.Plan.RedactedFiles, []string{"pitches/ferry.md"}) {
			t.Errorf("%+v: the plan redacts %q", test, report.Plan.RedactedFiles)
		}
		if text := m.readFile("paper/pitches/ferry.md"); (report.MoveResult != nil) != test.isReplaced || strings.Contains(text, secret) == test.isReplaced {
			t.Errorf("%+v: got move %+v and text %q", test, report.MoveResult, text)
		}
	}
}

func TestUpgradeConflictIsResolvedByAPreference(t *testing.T) {
	t.Parallel()
	const path = "departments/checker/rubric.md"
	m := newOwnerMachine(t)
	m.commitFile(path, "The project's rubric.\n")
	m.writeFile("council/"+path, "The template's rubric.\n")
	runUpgrade := func(preferences ...string) error {
		sides, err := project.ParsePreferredSides(preferences)
		m.requireNoError(err)
		return m.runAction(func(p *project.Project, person *actions.Person) error {
			upgradePlan, err := p.PlanUpgrade(t.Context(), person, project.UpgradeOptions{Template: "council", PreferredSides: sides})
			if err != nil {
				return err
			}
			return p.RecordUpgrade(t.Context(), upgradePlan)
		})
	}
	err := runUpgrade()
	if conflictErr, found := errors.AsType[*project.UpgradeConflictError](err); !found || conflictErr.UnresolvedConflicts[0].Path != path {
		t.Fatalf("got error %v, expected a conflict in %s", err, path)
	}
	m.requireNoError(runUpgrade(path + "=template"))
	if text := m.readFile("paper/" + path); text != "The template's rubric.\n" {
		t.Errorf("%s has %q, expected the template's text", path, text)
	}
}

func TestDiagnoseReportsMissingKeysWithARemedy(t *testing.T) {
	t.Parallel()
	m := newOwnerMachine(t)
	listProblems := func() (problems []query.Diagnosis) {
		project.RunDiagnostics(t.Context(), m.env, m.location, func(diagnosis query.Diagnosis) {
			if diagnosis.Health == query.Problem {
				problems = append(problems, diagnosis)
			}
		})
		return problems
	}
	if problems := listProblems(); len(problems) > 0 {
		t.Errorf("a new project has problems: %+v", problems)
	}
	m.env.Home = t.TempDir()
	if problems := listProblems(); len(problems) != 1 || problems[0].Check != "keys" || !problems[0].Remedy.Has(fault.ImportKeys) {
		t.Errorf("got %+v, expected one problem whose remedy is to import the keys", problems)
	}
}

func TestHistoryFindsTheEventThatWroteALine(t *testing.T) {
	t.Parallel()
	m := newOwnerMachine(t)
	m.commitFile("pitches/ferry.md", m.readFile("paper/pitches/ferry.md")+"One more line.\n")
	m.requireNoError(m.env.WithProject(t.Context(), m.location, func(p *project.Project) error {
		history, head := project.History{Project: p, Timeline: p.ViewLatestState()}, p.Gateway.State().Head()
		for reference, expected := range map[string]events.Hash{
			"pitches/ferry.md": head.Commit, "paper/pitches/ferry.md": head.Commit, "pitches/ferry.md:1": head.Genesis, head.ID.Short(): head.Commit,
		} {
			if origin, err := history.FindEvent(reference); err != nil || origin.Event.Commit != expected {
				t.Errorf("FindEvent(%q) = %s, %v; expected %s", reference, origin.Event.Commit, err, expected)
			}
		}
		return nil
	}))
}
