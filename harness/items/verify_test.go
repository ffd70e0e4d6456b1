//go:build unix

package items

import (
	"slices"
	"strings"
	"testing"

	"spiral/events/bundle"
	"spiral/events/work"
	"spiral/gateway/gatewaytest"
)

func TestFailingTestOfTheBaseIsExcusedButCannotBeRemoved(t *testing.T) {
	const suite = "echo 'ok - status'\necho 'not ok - network'\necho 1..2\nexit 1\n"
	for newSuite, expectedState := range map[string]work.State{suite: work.Landed, "echo 'ok - status'\necho 1..1\n": work.Escalated} {
		f := newItemFixture(t, map[string]string{"status.txt": "old\n", "run.sh": suite})
		f.gateway = openProjectWithSettings(t, "repo = 'code'\nbase = 'main'\n[work.verify]\ntest = ['sh run.sh']\nretries = 0\n")
		model := newLoopModel()
		model.answerTurn = func(*bundle.Request) bundle.Answer {
			answer := newEditAnswer("run.sh", strings.TrimSpace(newSuite))
			answer.Files, answer.Refactor = append(answer.Files, newEditAnswer("status.txt", "fixed").Files...), true
			return answer
		}
		item, err := f.runSteps(t.Context(), model)
		if gatewaytest.Must(t, err); item.Next.State != expectedState || item.FixCycles > 0 {
			t.Fatalf("decision = %+v after %d fix cycles, expected %s without any", item.Next, item.FixCycles, expectedState)
		}
		if !slices.ContainsFunc(model.requests[0].Parts, func(part bundle.Part) bool { return strings.Contains(part.Text, "- network\n") }) {
			t.Errorf("the request does not name the failing test: %+v", model.requests[0].Parts)
		}
		if summary := item.FindHeadChecks().Summary; expectedState == work.Landed && !strings.HasPrefix(summary, refactorNotice) {
			t.Errorf("summary = %q, expected the declaration of a refactor", summary)
		} else if expectedState == work.Escalated && item.Next.WaivableRequirement != work.TestsKept {
			t.Errorf("decision = %+v, expected a question about the existing tests", item.Next)
		}
	}
}
