package runner_test

import (
	"slices"
	"strings"
	"testing"

	"spiral/events"
	"spiral/events/bundle"
	"spiral/events/state"
	. "spiral/gateway/gatewaytest"
	"spiral/gateway/providers/provider"
	"spiral/harness/runner"
)

// runUntilAsk runs without taking guesses, and returns the only open ASK.
func (c *fixture) runUntilAsk() state.Ask {
	c.t.Helper()
	result, err := c.runWithOptions(c.t.Context(), runner.Options{})
	Must(c.t, err)
	asks := slices.Collect(c.gateway.State().ListOpenAsks())
	if len(asks) != 1 || len(result.Failures) > 0 {
		c.t.Fatalf("the run ended with the ASKs %+v and the failures %v, expected one ASK", asks, result.Failures)
	}
	c.calls = nil
	return asks[0]
}

func (c *fixture) answerAsk(id events.ID, text string) {
	c.t.Helper()
	_, err := c.newOwner().AnswerAsk(c.t.Context(), id, text)
	Must(c.t, err)
}

// askAboutColor returns a model in which role of each writer task asks one question. Subject c guesses blue, and the others red.
func askAboutColor(role string) func(modelCall) (provider.Reply, error) {
	return func(call modelCall) (provider.Reply, error) {
		var answer bundle.Answer
		color := map[bool]string{false: "red", true: "blue"}[call.subject == "c"]
		if questions := call.task.Case.Questions; len(questions) > 0 {
			color = questions[0].Answer
		} else if call.department == "writer" && call.role == role {
			answer.Asks = []bundle.Ask{{Question: "Which color?", Changes: "All.", Options: []string{"red", "blue"}, Guess: color, Blocking: true}}
		}
		if call.department == "writer" && call.role == "generator" {
			answer.Files = []events.File{{Path: call.target + "story.md", Text: color}}
		}
		return encodeReply(answer)
	}
}

func TestAnswerCallsOnlyForTasksThatGuessedDifferently(t *testing.T) {
	for answer, subjects := range map[string]string{"red": "c", "blue": "a,b,harbour", "green": "a,b,c,harbour"} {
		c := newFixture(t, buildBatchFiles("", ""), askAboutColor("generator"))
		c.answerAsk(c.runUntilAsk().OpenEvent.ID, answer)
		c.requireDone(c.runToCompletion())
		c.requireCalls("writer", "writer generator "+subjects)
		c.requireText("drafts/a/story.md", answer)
		c.requireText("drafts/c/story.md", answer)
	}
}

func TestTakenGuessMakesNoCallUntilItIsOverridden(t *testing.T) {
	for answer, expected := range map[string][]string{"red": nil, "blue": {"writer generator a,harbour"}} {
		c := newFixture(t, buildFiles("", "a"), askAboutColor("generator"))
		ask := c.runUntilAsk()
		c.requireDone(c.runToCompletion())
		c.requireCalls("")
		c.answerAsk(ask.OpenEvent.ID, answer)
		c.requireDone(c.runToCompletion())
		c.requireCalls("writer", expected...)
		c.requireText("drafts/a/story.md", answer)
	}
}

func TestConfirmingACriticsGuessCallsTheGenerator(t *testing.T) {
	c := newFixture(t, map[string]string{"departments/writer/rubric.md": "Is it short?\n"}, askAboutColor("critic"))
	c.answerAsk(c.runUntilAsk().OpenEvent.ID, "red")
	c.requireDone(c.runToCompletion())
	c.requireCalls("writer generator", "writer generator harbour")
}

func TestSharedAskInOneBatchHasTheWordingOfTheFirstTaskByName(t *testing.T) {
	files := buildBatchFiles("[context]\nsubject_order = 'order.txt'", "")
	files["order.txt"] = "c\nb\na\n"
	ask := newFixture(t, files, askAboutColor("generator")).runUntilAsk()
	if ask.Author != "writer/draft/a" || ask.Body.Guess != "red" || ask.WaiterCount != 4 {
		t.Errorf("the ASK is %+v, expected the guess of writer/draft/a and four waiting tasks", ask)
	}
}

func TestTasksOfOneBatchShareTheStalemateOfTheirSubject(t *testing.T) {
	files := buildFiles("")
	files["departments/writer/allowlist.toml"] = "writes = ['drafts/', 'titles/']"
	files[writerTasksPath] = CouncilFiles()[writerTasksPath] + "\n[[task]]\nname = 'title'\npaths = ['pitches/{story}.md']\ntarget = 'titles/{story}/'"
	c := newFinishedFixture(t, files, nil, replyValid)
	for _, path := range []string{"titles/harbour/story.md", "drafts/harbour/story.md"} {
		_, err := c.newOwner().AddNote(t.Context(), path, "", "Shorter.")
		Must(t, err)
	}
	ask := c.runUntilAsk()
	if ask.WaiterCount != 2 || !strings.Contains(ask.Body.Question, "drafts/harbour/") {
		t.Errorf("the ASK is %+v, expected two waiting tasks", ask)
	}
	c.answerAsk(ask.OpenEvent.ID, events.Keep)
	c.requireDone(c.runToCompletion())
	c.requireCalls("")
}
