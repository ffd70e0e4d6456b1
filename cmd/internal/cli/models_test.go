package cli_test

import (
	"encoding/csv"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"spiral/events"
	"spiral/gateway/providers/provider"
	"spiral/gateway/providers/providertest"
	"spiral/templates/film/filmtest"
)

// checkLedger requires that the ledger's CSV, grouped by groupBy, sums to the model's bill. It returns the names of the rows.
func (f recordedFilm) checkLedger(groupBy string, price rates) (names []string) {
	f.t.Helper()
	rows, err := csv.NewReader(strings.NewReader(f.runSpiral("ledger", "--by", groupBy, "--csv"))).ReadAll()
	f.requireNoError(err)
	var total bill
	for _, row := range rows[1:] {
		for i, sum := range []*int64{&total.Calls, &total.Input, &total.CachedInput, &total.Output} {
			count, err := strconv.ParseInt(row[i+1], 10, 64)
			f.requireNoError(err)
			*sum += count
		}
		usd, err := events.ParseUSD(row[5])
		f.requireNoError(err)
		total.USD += usd
		names = append(names, row[0])
	}
	expected := f.computeBill(price)
	if groupBy == "artifact" {
		// A batch's call is counted once for each of its targets.
		for _, exchange := range f.ListExchanges() {
			expected.Calls += int64(len(providertest.ParseTasks(exchange.User)) - 1)
		}
	}
	if total != expected {
		f.t.Errorf("by %s, the ledger has %+v, and the model billed %+v", groupBy, total, expected)
	}
	return names
}

func TestLogLedgerAndReportMatchTheModelCalls(t *testing.T) {
	t.Parallel()
	film := initRecordedFilm(t, localModel)
	film.runIdeation()
	film.runToCompletion()

	film.requireContains(film.runSpiral("log", "--why", "sound/010-bakery.md"), "director", "it has been on the floor since shot 01")
	for groupBy, row := range map[string]string{
		"department": "camera", "role": "resolver", "model": "local:writer", "gate": "preproduction", "round": "1", "artifact": "shots/030-last-bus/",
	} {
		if names := film.checkLedger(groupBy, localRates); !slices.Contains(names, row) {
			t.Errorf("by %s, the ledger's rows are %q, expected %q among them", groupBy, names, row)
		}
	}
	film.requireContains(film.runSpiral("report", "--json"),
		`{"department":"camera","generator":"local:writer","critic":"local:writer","reviewed":3,"disagreed":1}`,
		`{"department":"camera","generator":"local:writer","critic":"checks","reviewed":3,"disagreed":0}`, `"skill":"camera@v1","found_by":"critic"`)
	film.checkShownRequests("shots/010-bakery/01.md", "script/020-bus-stop.fountain", "sound/010-bakery.md")

	for name, expected := range map[string][]string{
		"camera resolver coverage 010-bakery":       {"The sack jumps between shots"},
		"camera generator coverage 030-last-bus":    {"change hands exactly once", "poppy-red wool", "WORLD | weather"},
		"characters generator playing 030-last-bus": {"Wistful, not spooky"},
	} {
		film.requireContains(film.recording.ListMessages(name)[0], expected...)
	}
}

// checkShownRequests requires that each request that `show` prints for paths equals one that the model received.
func (f recordedFilm) checkShownRequests(paths ...string) {
	type detail struct {
		Calls []struct{ Bundle string } `json:"calls"`
	}
	for _, path := range paths {
		calls := queryJSON[detail](f.shell, "show", path)[0].Calls
		if len(calls) == 0 {
			f.t.Errorf("%s shows no call", path)
		}
		for _, call := range calls {
			if !slices.ContainsFunc(f.ListExchanges(), func(e filmtest.Exchange) bool { return e.System+e.User == call.Bundle }) {
				f.t.Errorf("the model did not receive this request for %s:\n%s", path, call.Bundle)
			}
		}
	}
}

// With concurrency and batches disabled, the last scene's breakdown is still pending when the first scene's completes.
func TestWholeFilmTasksWaitForEverySceneThatStoryWrote(t *testing.T) {
	t.Parallel()
	film := initRecordedFilm(t, localModel)
	film.replaceInFile("departments/producer/subscriptions.toml", `name = "breakdown"`, "name = \"breakdown\"\nbatch_tokens = 0")
	film.disableConcurrency()
	film.runIdeation()
	film.requireContains(film.readFile("spine/outline.md"), "030-last-bus")
	for _, name := range []string{"characters generator cast", "look generator sets", "look generator bible"} {
		if messages := film.recording.ListMessages(name); len(messages) != 1 || !strings.Contains(messages[0], "030-last-bus") {
			t.Errorf("unexpected requests for %s:\n%s", name, strings.Join(messages, "\n"))
		}
	}
}

func TestCriticsUseAnotherProvider(t *testing.T) {
	t.Parallel()
	film := initRecordedFilm(t, sonnet)
	film.appendConfig(localPrice + "[[models]]\nrole = \"critic\"\nmodel = \"local:writer\"\n")
	film.runIdeation()
	for _, servedCall := range film.ListExchanges() {
		if strings.Contains(servedCall.Name, " critic ") != (servedCall.Model == "writer") {
			t.Errorf("%s was sent to model %s", servedCall.Name, servedCall.Model)
		}
	}
}

func TestRunReportsEachProviderFailure(t *testing.T) {
	t.Parallel()
	for name, test := range map[string]struct {
		err      *provider.Error
		script   providertest.Script
		expected []string
		// maxCalls limits the calls of the run. A brief has five tasks in four batches, and a batch of two can be split.
		maxCalls int
	}{
		"no quota":      {err: &provider.Error{Kind: provider.NoQuota, Unbilled: true}, expected: []string{"no quota", "Add credit"}, maxCalls: 4},
		"unknown model": {err: &provider.Error{Kind: provider.NoModel, Unbilled: true}, expected: []string{"no model", "spiral.toml"}, maxCalls: 4},
		"overload":      {err: &provider.Error{Kind: provider.Busy, Unbilled: true, RetryAfter: time.Millisecond}, expected: []string{"busy", "wait a while"}, maxCalls: 4 * 6},
		"bad request":   {err: &provider.Error{Kind: provider.Invalid, Unbilled: true, Message: "no schemas here"}, expected: []string{"no schemas here", "another model"}, maxCalls: 1 + 5},
		"not JSON":      {script: providertest.Script{Text: "Certainly!"}, expected: []string{"no usable answer", "another model"}, maxCalls: 1 + 5*3},
		"refusal":       {script: providertest.Script{Stop: provider.Refused}, expected: []string{"declined", "another model"}, maxCalls: 1 + 5*3},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			film := initRecordedFilm(t, sonnet)
			film.err, film.serve = test.err, func(providertest.Request) providertest.Script { return test.script }
			film.requireContains(film.captureOutput(1, "run"), test.expected...)
			if callCount, wakeCount := film.countEvents(events.BudgetReserved), film.countEvents(events.WakeRecorded); callCount > test.maxCalls || wakeCount > 0 {
				t.Errorf("the five tasks of a brief made %d calls and %d wakes", callCount, wakeCount)
			}
		})
	}
}

func TestATrivialChangeSkipsTheModelCritic(t *testing.T) {
	t.Parallel()
	film := newShell(t).initShortFilm(oneShotScript, "\n[[models]]\ndepartment = 'camera'\nrole = 'critic'\nmodel = 'scripted'\n")
	film.writeFile("departments/camera/replies.toml", "[[reply]]\nrole = 'critic'\nsummary = 'It holds.'\n")
	film.runSpiral("commit")
	for _, edit := range []struct {
		old, new            string
		expectedCriticCalls int
	}{{"ANA", "ANA", 1}, {"waits", "waves", 1}, {"waves", "waves at the last boat of the night until its lamps have sunk behind the breakwater", 2}} {
		if edit.old != edit.new {
			film.replaceInFile("script/pier.fountain", edit.old, edit.new)
			film.runSpiral("commit")
		}
		film.runSpiral("run", "--take-guesses")
		criticCallCount := strings.Count(film.runGit("log", "--format=%(trailers:key=Spiral-Type,key=Spiral-Actor,separator=%x20)"), "budget.spent Spiral-Actor: camera role=critic")
		if criticCallCount != edit.expectedCriticCalls || !strings.Contains(film.readFile("shots/pier/01.md"), edit.new) {
			t.Fatalf("after %q the critic was asked %d times, and the shot is:\n%s", edit.new, criticCallCount, film.readFile("shots/pier/01.md"))
		}
	}
}
