package harness_test

import (
	"context"
	"encoding/json"
	"slices"
	"testing"

	"spiral/events"
	"spiral/events/bundle"
	"spiral/events/query"
	"spiral/gateway"
	"spiral/gateway/calls"
	"spiral/gateway/gatewaytest"
	"spiral/gateway/rules"
	"spiral/harness"
)

const writeTask events.TaskID = "writer/draft/harbour"

const (
	pitchPath = "pitches/harbour.md"
	storyPath = "drafts/harbour/story.md"
)

// queuedModel returns its answers in order, and records the requests. For a nil answer it returns invalid JSON.
type queuedModel struct {
	answers  []*bundle.Answer
	requests []bundle.Request
	// beforeAnswer, if set, is called during each call.
	beforeAnswer func()
}

func (*queuedModel) SupportsRole(events.Role) bool               { return true }
func (*queuedModel) EstimateMaxCost(*bundle.Request) events.Cost { return events.Cost{} }

func (m *queuedModel) Call(_ context.Context, request *bundle.Request) (string, events.Charge, error) {
	if m.beforeAnswer != nil {
		m.beforeAnswer()
	}
	index := len(m.requests)
	m.requests = append(m.requests, *request)
	if index >= len(m.answers) || m.answers[index] == nil {
		return "Certainly!", events.Charge{}, nil
	}
	text, err := json.Marshal(m.answers[index])
	return string(text), events.Charge{}, err
}

func (m *queuedModel) listRoles() (roles []events.Role) {
	for _, request := range m.requests {
		roles = append(roles, request.Role)
	}
	return roles
}

type fixture struct {
	*harness.Harness
	t     *testing.T
	model *queuedModel
}

// newFixture returns a harness whose writer task is due. The entries in files replace or extend the council's files.
func newFixture(t *testing.T, files map[string]string, answers ...*bundle.Answer) fixture {
	g, model := gatewaytest.New(t, files).Open(), &queuedModel{answers: answers}
	gatewaytest.Must(t, g.Append(t.Context(), func(tx *gateway.Tx) error {
		_, err := tx.Add(gateway.Draft{Cause: tx.State().Head().ID, Actor: events.Actor{Name: "editor"}, Gate: "draft", Payload: &events.GateOpening{}})
		return err
	}))
	return fixture{&harness.Harness{
		Gateway: g, Executor: calls.NewExecutor(calls.NoRemote, calls.Options{}), ResolveModel: func(string) (bundle.Model, error) { return model, nil },
	}, t, model}
}

// runWriter runs one wake of the writer, and returns the types of the events that the recorder appended.
func (f fixture) runWriter() (types []events.Type) {
	f.t.Helper()
	recordedEvents, err := f.RunTask(f.t.Context(), writeTask, false)
	gatewaytest.Must(f.t, err)
	for _, event := range recordedEvents {
		types = append(types, event.Type())
	}
	return types
}

func (f fixture) writeAsPerson(path, text string) {
	_, err := gatewaytest.WriteArtifact(f.t, f.Gateway, gatewaytest.Owner, path, text)
	gatewaytest.Must(f.t, err)
}

func (f fixture) checkStory(expected string) {
	f.t.Helper()
	if text, err := f.Gateway.ReadFile(storyPath); err != nil || string(text) != expected {
		f.t.Errorf("story = %q with error %v, expected %q", text, err, expected)
	}
}

func (f fixture) listDeniedRules() (names []rules.Name) {
	for event, err := range (query.Timeline{State: f.Gateway.State(), Log: f.Gateway}).ListEvents() {
		gatewaytest.Must(f.t, err)
		if denial, isDenial := event.Payload.(*events.Denial); isDenial {
			names = append(names, rules.Name(denial.Rule))
		}
	}
	return names
}

func newFileAnswer(path, text string) *bundle.Answer {
	return &bundle.Answer{Summary: "Wrote it.", Files: []events.File{{Path: path, Text: text}}}
}

var (
	rubricFiles   = map[string]string{"departments/writer/rubric.md": "Is it short?\n"}
	findingAnswer = &bundle.Answer{Findings: []events.Finding{{Path: storyPath, Problem: "Too long."}}}
)

func TestResolverRunsOnceAndOnlyAfterAFinding(t *testing.T) {
	checkFiles := map[string]string{"departments/writer/subscriptions.toml": gatewaytest.CouncilFiles()["departments/writer/subscriptions.toml"] + "\nchecks = ['length']"}
	firstAnswer, secondAnswer := newFileAnswer(storyPath, "First."), newFileAnswer(storyPath, "Second.")
	commitEventTypes := []events.Type{events.ArtifactCommitted, events.WakeRecorded}
	revisionEventTypes := append([]events.Type{new(events.Proposal).Type()}, commitEventTypes...)
	for name, test := range map[string]struct {
		files          map[string]string
		answers        []*bundle.Answer
		roles          []events.Role
		recordedEvents []events.Type
		story          string
	}{
		"no rubric":        {nil, []*bundle.Answer{firstAnswer}, []events.Role{events.Generator}, commitEventTypes, "First."},
		"no finding":       {rubricFiles, []*bundle.Answer{firstAnswer, {}}, []events.Role{events.Generator, events.Critic}, commitEventTypes, "First."},
		"critic's finding": {rubricFiles, []*bundle.Answer{firstAnswer, findingAnswer, secondAnswer}, []events.Role{events.Generator, events.Critic, events.Resolver}, revisionEventTypes, "Second."},
		"check's finding":  {checkFiles, []*bundle.Answer{firstAnswer, secondAnswer}, []events.Role{events.Generator, events.Resolver}, revisionEventTypes, "Second."},
	} {
		t.Run(name, func(t *testing.T) {
			f := newFixture(t, test.files, test.answers...)
			f.Checks = map[string]bundle.Check{"length": func(*bundle.Request) bundle.Answer { return *findingAnswer }}
			if recordedEvents := f.runWriter(); !slices.Equal(recordedEvents, test.recordedEvents) || !slices.Equal(f.model.listRoles(), test.roles) {
				t.Fatalf("roles %v recorded %v, expected %v and %v", f.model.listRoles(), recordedEvents, test.roles, test.recordedEvents)
			}
			f.checkStory(test.story)
			for _, request := range f.model.requests {
				_, hasPitch := request.FindPart(bundle.Input, pitchPath)
				proposedPart, _ := request.FindPart(bundle.Proposed, storyPath)
				if !hasPitch || (proposedPart.Text == "First.") == (request.Role == events.Generator) || slices.Equal(request.Findings, findingAnswer.Findings) != (request.Role == events.Resolver) {
					t.Errorf("unexpected request for the %s: %+v", request.Role, request)
				}
			}
			if f.Gateway.State().IsDue(writeTask) {
				t.Error("the task is still due")
			}
		})
	}
}

func TestInvalidAnswerIsRequestedAgainWithItsReason(t *testing.T) {
	for name, test := range map[string]struct {
		answer      *bundle.Answer
		deniedRules []rules.Name
	}{
		"not JSON":                  {nil, nil},
		"outside the target":        {newFileAnswer("drafts/other/story.md", "Text."), []rules.Name{rules.OwnedPaths}},
		"binary file":               {newFileAnswer(storyPath, "\x00"), nil},
		"another department's file": {newFileAnswer("checks/harbour/verdict.md", "True."), []rules.Name{rules.OwnedPaths}},
		"configuration":             {newFileAnswer(events.SettingsFile, "format = 3"), []rules.Name{rules.OwnedPaths}},
		"instruction file":          {newFileAnswer("drafts/harbour/AGENTS.md", "Text."), []rules.Name{rules.SafePaths}},
		"ruling without the power":  {&bundle.Answer{Rulings: []bundle.Ruling{{Dispute: 1, Decision: events.Overrule, Reason: "No."}}}, []rules.Name{rules.Emits}},
	} {
		t.Run(name, func(t *testing.T) {
			f := newFixture(t, nil, test.answer, newFileAnswer(storyPath, "Repaired."))
			stateBefore := f.Gateway.State()
			f.runWriter()
			f.checkStory("Repaired.")
			if requests := f.model.requests; len(requests) != 2 || len(requests[0].Rejected) != 0 || len(requests[1].Rejected) != 1 {
				t.Errorf("requests = %+v, expected two, the second with one rejection", requests)
			}
			if deniedRules := f.listDeniedRules(); !slices.Equal(deniedRules, test.deniedRules) {
				t.Errorf("denials = %v, expected %v", deniedRules, test.deniedRules)
			}
			for lock := range f.Gateway.State().ListLocks("") {
				if lock.Path != storyPath && lock.Blob != stateBefore.GetLock(lock.Path).Blob {
					t.Errorf("the wake changed %s", lock.Path)
				}
			}
		})
	}
}

func TestWakeFailsAfterTwoRepairsAndRecordsNoResult(t *testing.T) {
	// Only the generator and the resolver may write, so each of the critic's answers is invalid.
	answer := newFileAnswer(storyPath, "First.")
	f := newFixture(t, rubricFiles, answer, answer, answer, answer, answer)
	recordedEvents, err := f.RunTask(t.Context(), writeTask, false)
	if roles := f.model.listRoles(); !harness.IsTaskError(err) || !slices.Equal(roles, []events.Role{events.Generator, events.Critic, events.Critic, events.Critic}) {
		t.Errorf("roles %v ended with %v, expected a TaskError after three critic calls", roles, err)
	}
	if s := f.Gateway.State(); len(recordedEvents) > 0 || s.GetLock(storyPath).Exists() || !s.IsDue(writeTask) {
		t.Errorf("recorded = %v, story = %+v, due = %t", recordedEvents, s.GetLock(storyPath), s.IsDue(writeTask))
	}
}

func TestChangeToAPersonsTextIsHeldForConsent(t *testing.T) {
	f := newFixture(t, nil, newFileAnswer(storyPath, "The writer's."))
	f.writeAsPerson(storyPath, "The person's.")
	f.runWriter()
	f.checkStory("The person's.")
	asks := slices.Collect(f.Gateway.State().ListOpenAsks())
	if len(asks) != 1 || asks[0].Body.Kind != events.Consent {
		t.Fatalf("open ASKs = %+v, expected one for consent", asks)
	}
	gatewaytest.Must(t, f.Gateway.Append(t.Context(), func(tx *gateway.Tx) error {
		_, err := tx.Add(gateway.Draft{Cause: asks[0].OpenEvent.ID, Actor: events.Actor{Name: gatewaytest.Owner}, Payload: &events.Answer{Text: events.Accept}})
		return err
	}))
	f.runWriter()
	f.checkStory("The writer's.")
	if count := len(f.model.requests); count != 1 {
		t.Errorf("call count = %d, expected no call to apply the accepted text", count)
	}
}

func TestWakeIsDiscardedIfAPersonWritesItsTargetMeanwhile(t *testing.T) {
	f := newFixture(t, nil, newFileAnswer(storyPath, "The writer's."))
	f.model.beforeAnswer = func() { f.writeAsPerson(storyPath, "The person's.") }
	if recordedEvents := f.runWriter(); len(recordedEvents) > 0 || !f.Gateway.State().IsDue(writeTask) {
		t.Errorf("recorded = %v, expected nothing, and the task to stay due", recordedEvents)
	}
	f.checkStory("The person's.")
}

func TestRevisionCycleStopsAtTheRoundCap(t *testing.T) {
	f := newFixture(t, map[string]string{events.SettingsFile: "round_cap = 2\n" + gatewaytest.CouncilFiles()[events.SettingsFile]})
	for _, text := range []string{"1", "2", "3", "4", "5"} {
		f.model.answers = append(f.model.answers, newFileAnswer(storyPath, text))
		if f.runWriter(); len(f.model.requests) < len(f.model.answers) {
			break
		}
		_, err := gatewaytest.WriteArtifact(t, f.Gateway, "checker", "checks/harbour/verdict.md", "Revise "+text)
		gatewaytest.Must(t, err)
	}
	asks := slices.Collect(f.Gateway.State().ListOpenAsks())
	if len(asks) != 1 || asks[0].Body.Kind != events.Stalemate || len(f.model.requests) != 3 {
		t.Errorf("after %d calls, open ASKs = %+v; expected a first draft, two rounds and a stalemate", len(f.model.requests), asks)
	}
}
