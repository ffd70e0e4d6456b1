package main

import (
	"context"
	"errors"
	"fmt"
	"time"

	"spiral/harness/temporal/temporaltest"
)

const (
	temporalSkipReason = "install the Temporal CLI on PATH"

	scalingProjectCount, scalingDepartmentCount = 20, 2
	// scalingConcurrency is the wake limit per worker. It lets three workers, Temporal and the remotes run on two cores.
	scalingConcurrency = 1
)

var (
	parallelWorkload = temporalWorkload{sceneCount: 25, roundCount: 2}
	serialWorkload   = temporalWorkload{sceneCount: 1, roundCount: 8}
	scalingWorkload  = temporalWorkload{sceneCount: 2, roundCount: 1, modelLatency: 200 * time.Millisecond}
)

// benchmarkTemporalWakes runs one project whose remote has the hook. Each wake makes two paid calls.
func (b *bench) benchmarkTemporalWakes(ctx context.Context) (err error) {
	const label = "Temporal wakes"
	if !isInstalled(temporaltest.Program) {
		b.addRow(row{label: label, skipReason: temporalSkipReason})
		return nil
	}
	baselineByWorkload := map[temporalWorkload]baseline{}
	for _, workload := range []temporalWorkload{parallelWorkload, serialWorkload} {
		if baselineByWorkload[workload], err = b.measureEmptyActivities(ctx, workload); err != nil {
			return err
		}
	}
	return b.withCluster(ctx, 1, len(departments), parallelWorkload.sceneCount*len(departments), func(c *cluster) error {
		for _, variant := range []struct {
			label       string
			workerCount int
			workload    temporalWorkload
		}{
			{"one scene at a time, one worker", 1, serialWorkload},
			{"25 scenes at once, one worker", 1, parallelWorkload},
			{"25 scenes at once, three workers", 3, parallelWorkload},
		} {
			rate, err := c.measureWakeRate(ctx, variant.workerCount, variant.workload)
			if err != nil {
				return err
			}
			b.addRow(row{label: label + ", " + variant.label, spiral: rate, baseline: baselineByWorkload[variant.workload], target: target{minRatio: 2}})
		}
		return nil
	})
}

// benchmarkTemporalScaling compares three workers with one. Each has the same concurrency limit, which is the bottleneck of a single worker.
func (b *bench) benchmarkTemporalScaling(ctx context.Context) error {
	label := fmt.Sprintf("Temporal wakes, %d projects, three workers", scalingProjectCount)
	if !isInstalled(temporaltest.Program) {
		b.addRow(row{label: label, skipReason: temporalSkipReason})
		return nil
	}
	return b.withCluster(ctx, scalingProjectCount, scalingDepartmentCount, scalingConcurrency, func(c *cluster) error {
		baselineRate, err := c.measureWakeRate(ctx, 1, scalingWorkload)
		if err != nil {
			return err
		}
		rate, err := c.measureWakeRate(ctx, 3, scalingWorkload)
		if err == nil {
			b.addRow(row{label: label, spiral: rate, baseline: baseline{name: "one worker", result: baselineRate}, target: target{minRatio: 2.5}})
		}
		return err
	})
}

// withTemporal starts a Temporal server with an empty database, calls callback with its address, and kills the server.
func (b *bench) withTemporal(ctx context.Context, callback func(address string) error) error {
	server, err := temporaltest.New(b.tempDir)
	if err != nil {
		return err
	}
	defer server.Kill()
	if err := server.Start(ctx); err != nil {
		return err
	}
	return errors.Join(callback(server.Address), ctx.Err())
}
