package codebase

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"sync"
	"time"

	"spiral/events"
	"spiral/store/code/sandbox"
	"spiral/store/code/testreport"
)

// Progress describes a run of the build and test commands.
type Progress struct {
	// Subject names the code that is tested.
	Subject  string
	Commands []string
	// Elapsed is a whole number of seconds.
	Elapsed time.Duration
}

// verifier runs the checks on the variants of one change, and compares them with its base.
type verifier struct {
	*Codebase
	item     string
	base     events.Hash
	baseline *testreport.History
}

// variant is a version of the code to test.
type variant struct {
	description string
	commit      events.Hash
	// editFiles, if set, edits the checkout of commit.
	editFiles func(*os.Root) error
	// repeatsNewTests is true if a test that is new, or that newly passes, must pass in every one of the repeated runs.
	repeatsNewTests bool
}

// comparedRuns is the runs of a variant, compared with those of the base.
type comparedRuns struct {
	testreport.Comparison
	history testreport.History
	// result is the last run that failed, or else the last run.
	result sandbox.Result
}

// describeFailure describes the failures that the base does not excuse, or returns "".
func (r *comparedRuns) describeFailure() string {
	var failures []string
	if r.history.Problem != "" {
		failures = append(failures, r.history.Problem)
	}
	if names := r.ListNewFailures(); len(names) > 0 {
		isFlaky := slices.ContainsFunc(r.history.ListFlaky(), func(name string) bool { return slices.Contains(r.FailingAdditions, name) })
		label := map[bool]string{false: "newly failing: ", true: "new and flaky: "}[isFlaky]
		failures = append(failures, label+formatNames(names))
	}
	return strings.Join(failures, "; ")
}

// probeFactor multiplies the retries that are spent to decide whether a test is flaky on the base.
const probeFactor = 3

// runAndCompare runs target until its failures are explained or its retries are used up.
func (v *verifier) runAndCompare(ctx context.Context, target variant) (*comparedRuns, error) {
	runs := new(comparedRuns)
	for probeCount := 0; ; runs.Comparison = testreport.CompareHistories(v.baseline, &runs.history) {
		switch {
		case runs.history.RunCount == 0 || v.needsAnotherRun(runs, target):
			result, err := v.runVariant(ctx, target, runs.history.RunCount+1)
			if err != nil {
				return nil, err
			}
			if runs.history.AddRun(result.Report); !result.Passed || runs.history.RunCount == 1 {
				runs.result = result
			}
		case v.needsAnotherBaseRun(runs, probeCount):
			if isExtended, err := v.extendBaseline(ctx); err != nil || !isExtended {
				return runs, err
			}
			probeCount++
		default:
			return runs, nil
		}
	}
}

func (v *verifier) needsAnotherRun(runs *comparedRuns, target variant) bool {
	retryCount, retries, flakyTests := runs.history.RunCount-1, v.Settings.Verify.Retries, v.baseline.ListFlaky()
	switch {
	case runs.history.Problem != "" || len(runs.FailingAdditions) > 0:
		return false
	case slices.ContainsFunc(runs.Broken, func(name string) bool { return !slices.Contains(flakyTests, name) }):
		return retryCount < retries
	case len(runs.Broken) > 0:
		return retryCount < probeFactor*retries
	}
	return target.repeatsNewTests && (runs.HasAdditions || len(runs.Fixed) > 0) && retryCount < retries
}

// needsAnotherBaseRun reports whether a difference from the base may be due to the base's own nondeterminism.
func (v *verifier) needsAnotherBaseRun(runs *comparedRuns, probeCount int) bool {
	switch retries := v.Settings.Verify.Retries; {
	case runs.history.Problem != "" || len(runs.FailingAdditions) > 0:
		return false
	case len(runs.Broken) > 0:
		// A flaky test can fail in every retry. The base's runs are cached, so this cost is paid once for each base.
		return v.baseline.RunCount <= 2*retries
	case len(runs.Intermittent) > 0:
		return probeCount < probeFactor*retries
	default:
		// A test can be missing because its name contains a random value.
		return len(runs.Missing)+len(runs.Fixed) > 0 && v.baseline.RunCount <= retries
	}
}

// runVariant builds and tests target once, in a separate work tree. Only a run on the unedited base writes to the shared build
// cache.
func (v *verifier) runVariant(ctx context.Context, target variant, runNumber int) (sandbox.Result, error) {
	defer v.startProgress(target, runNumber)()
	dir, releaseWorkTree, err := v.acquireWorkTree()
	if err != nil {
		return sandbox.Result{}, err
	}
	defer releaseWorkTree()
	runChecks := func() (sandbox.Result, error) {
		if err := v.checkoutVariant(ctx, target, dir); err != nil {
			return sandbox.Result{}, err
		} else if target.commit == v.base && target.editFiles == nil {
			return v.runner.VerifyTrusted(ctx, dir)
		}
		return v.runner.Verify(ctx, dir)
	}
	result, err := runChecks()
	if _, fetchFailure := errors.AsType[*sandbox.FetchError](err); fetchFailure && target.commit != v.base {
		// Check that base's dependencies can be fetched. If they cannot, return the error, because a model cannot fix it.
		if err := v.CheckoutCommit(ctx, v.base, dir); err != nil {
			return sandbox.Result{}, err
		}
		if err := v.runner.FetchDependencies(ctx, dir); err != nil {
			return sandbox.Result{}, err
		}
		result, err = runChecks()
	}
	if fetchFailure, ok := errors.AsType[*sandbox.FetchError](err); ok {
		result, err = fetchFailure.Result, nil
		if result.Report.Problem = fmt.Sprintf("`%s` exits with %d", result.Command, result.Exit); result.Exit < 0 {
			result.Report.Problem = fmt.Sprintf("`%s` was stopped at its limit of time or output", result.Command)
		}
	}
	return result, err
}

func (v *verifier) checkoutVariant(ctx context.Context, target variant, dir string) error {
	if err := v.CheckoutCommit(ctx, target.commit, dir); err != nil || target.editFiles == nil {
		return err
	}
	root, err := os.OpenRoot(dir)
	if err != nil {
		return err
	}
	defer root.Close()
	return target.editFiles(root)
}

// startProgress reports the run of target now and every second, until stop is called.
func (v *verifier) startProgress(target variant, runNumber int) (stop func()) {
	if v.OnProgress == nil {
		return func() {}
	}
	progress := Progress{Subject: v.item + ", " + target.description, Commands: slices.Concat(v.runner.Build, v.runner.Test)}
	if runNumber > 1 {
		progress.Subject += fmt.Sprintf(" (run %d)", runNumber)
	}
	v.OnProgress(progress)
	ticker, done := time.NewTicker(time.Second), make(chan struct{})
	var group sync.WaitGroup
	group.Go(func() {
		for {
			select {
			case <-done:
				return
			case <-ticker.C:
				progress.Elapsed += time.Second
				v.OnProgress(progress)
			}
		}
	})
	return func() {
		ticker.Stop()
		close(done)
		group.Wait()
	}
}
