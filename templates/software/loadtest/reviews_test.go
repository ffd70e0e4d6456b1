package loadtest

import (
	"os"
	"os/exec"
	"strings"
	"testing"

	"spiral/gateway/gatewaytest"
)

func TestReviewsStayWithinTheirTokenTargets(t *testing.T) {
	if _, err := exec.LookPath("bwrap"); err != nil && os.Getenv("CI") == "" {
		t.Skip("to run this test, install bwrap")
	}
	gatewaytest.CleanEnvironment(t)
	firstRun, nextRun, err := MeasureReviews(t.Context(), t, Options{Dir: t.TempDir(), FunctionCount: 10, ReviewSteps: []string{"review", "security"}})
	gatewaytest.Must(t, err)
	firstReviews, nextReviews := firstRun.Reviews, nextRun.Reviews
	if len(firstReviews) != 2 || len(nextReviews) != 2 {
		t.Fatalf("%d and %d reviews, expected 2 of each version", len(firstReviews), len(nextReviews))
	}
	for _, review := range firstReviews {
		if tokens := review.In + review.Out; tokens > 8000 || strings.Count(review.Prompt, "func (l *Ledger) Withdraw") != 10 || !strings.Contains(review.Prompt, "## Coding style") {
			t.Errorf("a review took %d tokens, expected at most 8000 with 10 signatures and the style guide:\n%s", tokens, review.Prompt)
		}
	}
	for _, run := range []Run{firstRun, nextRun} {
		if tokens := run.Reviews[0].In + run.Reviews[1].In; tokens < run.Estimate.Low.In || tokens > run.Estimate.High.In {
			t.Errorf("the reviews read %d tokens, outside the estimate %+v", tokens, run.Estimate)
		}
	}
	if second := firstReviews[1]; second.Cached < second.In*3/4 {
		t.Errorf("the second review read %d of %d tokens from the cache, expected three quarters", second.Cached, second.In)
	}
	for _, review := range nextReviews {
		if strings.Count(review.Prompt, " +\t") != 2 || strings.Count(review.Prompt, "<verdict path=") != 1 {
			t.Errorf("expected two added lines and the reviewer's own verdict:\n%s", review.Prompt)
		}
	}
}
