package cli_test

import (
	"strings"
	"testing"

	"spiral/events/query"
	"spiral/gateway/providers/providertest"
	"spiral/templates/film/filmtest"
)

func TestCostIsWithinTheEstimate(t *testing.T) {
	t.Parallel()
	film := initRecordedFilm(t, sonnet)
	film.requireContains(film.captureOutput(0, "run", "--dry-run"), "camera", "Estimate to finish", "assumes", "Nothing was called")
	if len(film.ListExchanges()) > 0 {
		t.Fatal("a dry run called the model")
	}
	film.requireContains(film.captureOutput(4, "run"), "Estimate to finish", "The cap is $5.00")
	film.answerTreatmentAsk()

	// Compute the bill at list price, because the estimate assumes no prompt caching discount.
	listPrice := rates{sonnetRates.input, sonnetRates.input, sonnetRates.output}
	billBefore, estimate := film.computeBill(listPrice), queryJSON[query.Forecast](film.shell, "run", "--dry-run")[0].Total
	if output := film.captureOutput(0, "run"); strings.Contains(output, "Estimate") {
		t.Errorf("a later run estimates again:\n%s", output)
	}
	billAfter := film.computeBill(listPrice)
	t.Logf("estimated %+v; billed %v before and %v after", estimate, billBefore, billAfter)
	if calls, cost := billAfter.Calls-billBefore.Calls, billAfter.USD-billBefore.USD; calls < estimate.Calls || cost < estimate.Low.USD || cost > estimate.High.USD {
		t.Errorf("%d calls for $%s are outside the estimate %+v", calls, cost, estimate)
	}
	film.requireContains(film.captureOutput(0, "run", "--dry-run"), "Finishing costs nothing")
}

func TestTrialCallsOnlyItsSceneAndIsNotRepeated(t *testing.T) {
	t.Parallel()
	film := initRecordedFilm(t, sonnet)
	film.requireContains(film.captureOutput(1, "run", "--only", "script/010-bakery.fountain"), "script/010-bakery.fountain")
	film.runIdeation()
	ideationCallCount := len(film.ListExchanges())
	film.requireContains(film.captureOutput(0, "run", "--only", "script/010-bakery.fountain"), "The trial of 010-bakery is done")
	film.requireContains(film.readFile("takes/010-bakery/02.md"), "IDA")
	// Camera must have had the scene's state, which a project-wide task of an unopened gate writes.
	film.requireContains(film.readFile("shots/010-bakery/02.md"), "Change: MITTEN holder: NOOR")
	for _, exchange := range film.ListExchanges()[ideationCallCount:] {
		for _, task := range providertest.ParseTasks(exchange.User) {
			if task.Subject != "010-bakery" {
				t.Errorf("the trial called %s", filmtest.FormatTaskName(task))
			}
		}
	}
	film.runToCompletion()
	film.CheckNothingServedTwice(t)
}
