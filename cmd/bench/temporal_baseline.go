package main

import (
	"context"
	"fmt"
	"log/slog"
	"time"

	"go.temporal.io/sdk/client"
	sdklog "go.temporal.io/sdk/log"
	"go.temporal.io/sdk/worker"
	"go.temporal.io/sdk/workflow"
	"golang.org/x/sync/errgroup"
)

const (
	baselineQueue = "baseline"
	// rolesPerWake is the number of roles: assembler, generator, critic, resolver and recorder.
	rolesPerWake = 5
)

func runEmptyActivity(context.Context) error { return nil }

// runBaselineWorkflow simulates one department. In each round it runs sceneCount concurrent wakes.
func runBaselineWorkflow(ctx workflow.Context, sceneCount, roundCount int) (err error) {
	ctx = workflow.WithActivityOptions(ctx, workflow.ActivityOptions{StartToCloseTimeout: time.Minute})
	for round := 0; round < roundCount && err == nil; round++ {
		wakes := workflow.NewWaitGroup(ctx)
		for range sceneCount {
			wakes.Go(ctx, func(ctx workflow.Context) {
				for range rolesPerWake {
					if activityErr := workflow.ExecuteActivity(ctx, runEmptyActivity).Get(ctx, nil); activityErr != nil {
						err = activityErr
					}
				}
			})
		}
		wakes.Wait(ctx)
	}
	return err
}

// measureEmptyActivities measures the wake rate of a design with one activity per role, and no model, git or signing.
func (b *bench) measureEmptyActivities(ctx context.Context, workload temporalWorkload) (activityBaseline baseline, err error) {
	if activityBaseline = b.newBaseline("five empty activities per wake"); activityBaseline.skipReason != "" {
		return activityBaseline, nil
	}
	err = b.withTemporal(ctx, func(address string) error {
		c, err := client.DialContext(ctx, client.Options{
			HostPort: address, Logger: sdklog.NewStructuredLogger(slog.New(slog.DiscardHandler)),
			ConnectionOptions: client.ConnectionOptions{GrpcCompression: new(client.GrpcCompressionNone)},
		})
		if err != nil {
			return err
		}
		defer c.Close()
		w := worker.New(c, baselineQueue, worker.Options{MaxConcurrentActivityTaskPollers: 8, MaxConcurrentWorkflowTaskPollers: 8})
		w.RegisterWorkflow(runBaselineWorkflow)
		w.RegisterActivity(runEmptyActivity)
		if err := w.Start(); err != nil {
			return err
		}
		defer w.Stop()
		if err := executeBaselineWorkflows(ctx, c, 1, 1); err != nil {
			return err
		}
		elapsed, err := timeFunc(func() error { return executeBaselineWorkflows(ctx, c, workload.sceneCount, workload.roundCount) })
		activityBaseline.result = newRate(int64(workload.sceneCount*workload.roundCount*len(departments)), elapsed)
		return err
	})
	return activityBaseline, err
}

func executeBaselineWorkflows(ctx context.Context, c client.Client, sceneCount, roundCount int) error {
	var group errgroup.Group
	for _, name := range departments {
		group.Go(func() error {
			run, err := c.ExecuteWorkflow(ctx, client.StartWorkflowOptions{ID: fmt.Sprint(name, "-", roundCount), TaskQueue: baselineQueue}, runBaselineWorkflow, sceneCount, roundCount)
			if err != nil {
				return err
			}
			return run.Get(ctx, nil)
		})
	}
	return group.Wait()
}
