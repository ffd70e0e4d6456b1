package main

import (
	"context"
	"fmt"
	"os"

	"spiral/templates/software/loadtest"
)

// maxReviewTokens is the target for each review of a 50-line diff.
const maxReviewTokens = 8000

// benchmarkReviews counts the tokens of each review of a small fix, and of a larger change with two parallel reviews.
func (b *bench) benchmarkReviews(ctx context.Context) error {
	if !isInstalled("bwrap") {
		b.addRow(row{label: "The reviews of a work item", skipReason: "install bubblewrap"})
		return nil
	}
	for _, options := range []loadtest.Options{{FunctionCount: 2, ReviewSteps: []string{"review"}}, {FunctionCount: 10, ReviewSteps: []string{"review", "security"}}} {
		if err := b.measureReviews(ctx, options); err != nil {
			return err
		}
	}
	return nil
}

func (b *bench) measureReviews(ctx context.Context, options loadtest.Options) (err error) {
	if options.Dir, err = os.MkdirTemp(b.tempDir, "reviews-"); err != nil {
		return err
	}
	owner := new(serverOwner)
	defer owner.runCleanups()
	firstRun, nextRun, err := loadtest.MeasureReviews(ctx, owner, options)
	if err != nil {
		return err
	}
	findMaxTokens := func(reviews []loadtest.Review) (tokens int64) {
		for _, review := range reviews {
			tokens = max(tokens, review.In+review.Out)
		}
		return tokens
	}
	label, firstTokens := fmt.Sprintf("A review of a %d-line diff", 5*options.FunctionCount), newCount(findMaxTokens(firstRun.Reviews))
	b.addRow(row{label: label + ": tokens", spiral: firstTokens, target: newCountTarget(maxReviewTokens)})
	b.addRow(row{label: label + ", after two lines change: tokens", spiral: newCount(findMaxTokens(nextRun.Reviews)), baseline: baseline{name: "the first review", result: firstTokens}})
	for _, review := range firstRun.Reviews[1:] {
		b.addRow(row{label: label + ", in parallel with another: share of input tokens cached", spiral: newFraction(review.Cached, review.In)})
	}
	return nil
}
