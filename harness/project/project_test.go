package project_test

import (
	"errors"
	"testing"

	"spiral/events/plan"
	"spiral/events/table"
	"spiral/gateway/actions"
	. "spiral/gateway/gatewaytest"
	"spiral/harness/project"
	"spiral/harness/project/projecttest"
	"spiral/store/keys"
)

func addNote(t *testing.T, text string) func(*actions.Person) error {
	return func(person *actions.Person) error {
		_, err := person.AddNote(t.Context(), projecttest.DraftPath, "", text)
		return err
	}
}

func TestDamagedIndexRestartsTheOperationButNotItsAction(t *testing.T) {
	f := projecttest.New(t, nil)
	location := project.Location{Dir: f.Dir}
	Must(t, f.Env.WithProject(t.Context(), location, func(p *project.Project) error { runToCompletion(t, p); return nil }))
	var appendedCounts []int64
	Must(t, f.Env.WithProject(t.Context(), location, func(p *project.Project) error {
		positionBefore := p.Gateway.State().Head().Position
		Must(t, p.Act(t.Context(), addNote(t, "Shorter.")))
		if appendedCounts = append(appendedCounts, p.Gateway.State().Head().Position-positionBefore); len(appendedCounts) == 1 {
			return table.ErrCorrupt
		}
		return nil
	}))
	if len(appendedCounts) != 2 || appendedCounts[0] != 1 || appendedCounts[1] != 0 {
		t.Errorf("events appended by each attempt = %v, expected [1 0]", appendedCounts)
	}
}

func TestActRecordsPlainCommitsFirst(t *testing.T) {
	f := projecttest.New(t, nil)
	projecttest.WriteFiles(t, f.Dir, map[string]string{projecttest.PitchPath: "The harbour stays open.\n"})
	f.RunGit("commit", "--quiet", "--all", "--message=Correct the pitch")
	p := f.Open()
	Must(t, p.Act(t.Context(), func(*actions.Person) error {
		pitch, err := p.Gateway.ReadFile(projecttest.PitchPath)
		if string(pitch) != "The harbour stays open.\n" {
			t.Errorf("the action read the pitch %q", pitch)
		}
		return err
	}))
	if notices := projecttest.ListNotices[project.CommitsRecorded](f.Reporter); len(notices) != 1 || len(notices[0].Events) != 1 {
		t.Errorf("notices = %+v, expected one with one event", notices)
	}
}

func TestInjectedCredentialIsNeverRecorded(t *testing.T) {
	const value = "value-of-an-injected-variable"
	f := projecttest.New(t, nil)
	f.Env.Variables = []string{"TEMPORAL_API_KEY=" + value}
	p := f.Open()
	runToCompletion(t, p)
	err := p.Act(t.Context(), addNote(t, "Use "+value))
	if _, isSecret := errors.AsType[*keys.SecretError](err); !isSecret {
		t.Errorf("err = %v, expected a SecretError", err)
	}
}

func TestReadAtReturnsTheStateAfterAnEvent(t *testing.T) {
	p := projecttest.New(t, nil).Open()
	initialEventID := p.Gateway.State().Head().ID.String()
	runToCompletion(t, p)
	pastTimeline, err := p.ReadAt(t.Context(), initialEventID)
	if Must(t, err); pastTimeline.State.GetLock(projecttest.DraftPath).Exists() || !p.ViewLatestState().State.GetLock(projecttest.DraftPath).Exists() {
		t.Errorf("%s must exist now, and not at %s", projecttest.DraftPath, initialEventID)
	}
}

func TestPromoteBringsAForksArtifactsToMain(t *testing.T) {
	f := projecttest.New(t, nil)
	mainProject := f.Open()
	Must(t, mainProject.Act(t.Context(), func(person *actions.Person) error {
		_, err := mainProject.Fork(t.Context(), person, project.ForkOptions{Name: "trial"})
		return err
	}))
	if runToCompletion(t, f.OpenTimeline("trial")); mainProject.ViewLatestState().State.GetLock(projecttest.DraftPath).Exists() {
		t.Fatal("running the fork wrote a draft on main")
	}
	Must(t, mainProject.Act(t.Context(), func(person *actions.Person) error {
		_, err := mainProject.Promote(t.Context(), person, "trial", plan.Preference{})
		return err
	}))
	if text := f.ReadFile(projecttest.DraftPath); text != "A story." {
		t.Errorf("main's draft = %q", text)
	}
}
