package main

import (
	"context"
	"fmt"

	"spiral/harness/project"
)

// wakeRoundCount is the number of timed scene rewrites. Each rewrite wakes every department.
const wakeRoundCount = 200

// wakeResult holds the rate of wakes, and the growth per wake of .git/objects and of .git.
type wakeResult struct{ rate, objectSize, totalSize measurement }

func (b *bench) benchmarkSmallStateWakes(ctx context.Context) error {
	return b.compareWakes(ctx, "1 artifact", 1, target{minRatio: 2}, target{})
}

func (b *bench) benchmarkLargeStateWakes(ctx context.Context) error {
	return b.compareWakes(ctx, "200 artifacts", 200, target{minRatio: 10}, target{limit: newSize(10e3)})
}

func (b *bench) compareWakes(ctx context.Context, label string, artifactCount int, rateTarget, sizeTarget target) error {
	// Compute the scene count: each scene produces one source artifact and one artifact per department.
	result, err := b.measureWakes(ctx, max(1, artifactCount/(1+len(departments))))
	if err != nil {
		return err
	}
	b.addRow(row{label: "Object storage per wake, " + label, spiral: result.objectSize, target: sizeTarget})
	for _, channel := range langGraphChannels {
		rate, storage, err := b.measureLangGraph(ctx, channel, artifactCount)
		if err != nil {
			return err
		}
		b.addRow(row{label: "Wakes, " + label, spiral: result.rate, baseline: rate, target: rateTarget})
		b.addRow(row{label: "Storage per wake, " + label, spiral: result.totalSize, baseline: storage})
	}
	return nil
}

func (b *bench) measureWakes(ctx context.Context, sceneCount int) (result wakeResult, err error) {
	model := &instantModel{text: b.text.cloneAt(0)}
	dir, err := b.createProject(ctx, b.tempDir, newFanOutCouncil(model.text))
	if err != nil {
		return result, err
	}
	if err := b.withProject(ctx, dir, func(p *project.Project) error { return runRewrites(ctx, p, model, sceneCount, sceneCount) }); err != nil {
		return result, err
	}
	usageBefore, err := measureDiskUsage(dir)
	if err != nil {
		return result, err
	}
	wakeCount := int64(wakeRoundCount * len(departments))
	err = b.withProject(ctx, dir, func(p *project.Project) error {
		elapsed, err := timeFunc(func() error { return runRewrites(ctx, p, model, sceneCount, wakeRoundCount) })
		result.rate = newRate(wakeCount, elapsed)
		return err
	})
	if err != nil {
		return result, err
	}
	usageAfter, err := measureDiskUsage(dir)
	result.objectSize, result.totalSize = newSize((usageAfter.objectBytes-usageBefore.objectBytes)/wakeCount), newSize((usageAfter.totalBytes-usageBefore.totalBytes)/wakeCount)
	return result, err
}

// runRewrites rewrites one scene and runs the council, roundCount times.
func runRewrites(ctx context.Context, p *project.Project, model *instantModel, sceneCount, roundCount int) error {
	for round := range roundCount {
		if err := rewriteScene(ctx, p, round%sceneCount, model.text); err != nil {
			return err
		}
		wakeCount, err := runCouncil(ctx, p, model)
		if err != nil {
			return err
		}
		if wakeCount != len(departments) {
			return fmt.Errorf("a scene rewrite caused %d wakes with two calls, expected %d", wakeCount, len(departments))
		}
	}
	return nil
}
