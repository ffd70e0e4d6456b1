package main

import (
	"context"
	"errors"
	"fmt"
	"log"
	"os"
	"path/filepath"
	"slices"
	"time"

	"spiral/harness/project"
	"spiral/templates/film/loadtest"
)

const (
	// clockScale is the factor by which the gate benchmark speeds up a model that takes 2 s and writes 80 tokens a second.
	clockScale = 10
	timedGate  = "preproduction"
	// editedSceneIndex and costumeSceneIndex are scenes of the feature screenplay.
	editedSceneIndex, costumeSceneIndex = 95, 39
)

var (
	scaledLatency = loadtest.Latency{FirstToken: 2 * time.Second / clockScale, PerToken: time.Second / 80 / clockScale}
	// overlapLatency makes the calls that start together overlap, so that only the others count as in a row.
	overlapLatency = loadtest.Latency{PerCall: time.Second}
)

// serverOwner implements providertest.Owner.
type serverOwner struct{ cleanups []func() }

func (*serverOwner) Helper()                           {}
func (o *serverOwner) Cleanup(cleanup func())          { o.cleanups = append(o.cleanups, cleanup) }
func (*serverOwner) Logf(format string, args ...any)   { log.Printf(format, args...) }
func (*serverOwner) Fatalf(format string, args ...any) { log.Fatalf(format, args...) }

func (o *serverOwner) runCleanups() {
	for _, cleanup := range slices.Backward(o.cleanups) {
		cleanup()
	}
}

// withModelFilm calls callback with a new film whose model is the synthetic one.
func (b *bench) withModelFilm(ctx context.Context, options loadtest.Options, callback func(*loadtest.Project) error) (err error) {
	if options.Dir, err = os.MkdirTemp(b.tempDir, "model-"); err != nil {
		return err
	}
	options.Templates, options.Template = b.env.Templates, "film"
	owner := new(serverOwner)
	defer owner.runCleanups()
	p, err := loadtest.Open(ctx, owner, options)
	if err != nil {
		return err
	}
	return callback(p)
}

func (b *bench) selectFeature() loadtest.Options {
	return loadtest.Options{ScriptFile: filepath.Join(b.corpusDir, featureScreenplay)}
}

// modelTargets holds the limits of one run. A zero limit omits the target, and for serialCallCount the row.
type modelTargets struct{ callCount, serialCallCount, inputTokens int64 }

func newCountTarget(limit int64) target {
	if limit == 0 {
		return target{}
	}
	return target{limit: newCount(limit)}
}

// measureModelRun runs p, and adds rows for its calls, its tokens and the estimate of its cost.
func (b *bench) measureModelRun(ctx context.Context, p *loadtest.Project, label string, targets modelTargets) (loadtest.Usage, error) {
	estimate, err := p.Estimate(false)
	if err != nil {
		return loadtest.Usage{}, err
	}
	var latency loadtest.Latency
	if targets.serialCallCount > 0 {
		latency = overlapLatency
	}
	usage, err := p.MeasureRun(ctx, project.RunOptions{}, latency)
	if err != nil {
		return usage, err
	}
	b.addRow(row{label: label + ": calls", spiral: newCount(int64(len(usage.Calls))), target: newCountTarget(targets.callCount)})
	if targets.serialCallCount > 0 {
		b.addRow(row{label: label + ": calls in a row", spiral: newCount(int64(usage.SerialCallCount)), target: newCountTarget(targets.serialCallCount)})
	}
	b.addRow(row{label: label + ": input tokens", spiral: newCount(usage.In), target: newCountTarget(targets.inputTokens)})
	b.addRow(row{label: label + ": storyboard calls", spiral: newCount(int64(len(usage.StoryboardCalls)))})
	b.addRow(row{label: label + ": cost", spiral: newCost(usage.USD), baseline: baseline{name: "`--dry-run`, low", result: newCost(estimate.Total.Low.USD)}, target: target{minRatio: 1}})
	b.addRow(row{label: label + ": cost", spiral: newCost(usage.USD), baseline: baseline{name: "`--dry-run`, high", result: newCost(estimate.Total.High.USD)}, target: target{maxRatio: 1}})
	return usage, nil
}

func (b *bench) benchmarkModelRun(ctx context.Context) error {
	err := b.withModelFilm(ctx, loadtest.Options{Brief: loadtest.ShortBrief}, func(p *loadtest.Project) error { return b.measureShortFilm(ctx, p) })
	if b.skipWithoutCorpus("190 scenes with a synthetic model") {
		return err
	}
	return errors.Join(err, b.withModelFilm(ctx, b.selectFeature(), func(p *loadtest.Project) error { return b.measureFeatureFilm(ctx, p) }))
}

func (b *bench) measureShortFilm(ctx context.Context, p *loadtest.Project) error {
	firstRun, err := b.measureModelRun(ctx, p, "Three scenes from a brief", modelTargets{12, 8, 60_000})
	if err != nil {
		return err
	}
	if _, err := p.ConfirmGuesses(ctx); err != nil {
		return err
	}
	confirmedRun, err := p.MeasureRun(ctx, project.RunOptions{}, loadtest.Latency{})
	if err != nil {
		return err
	}
	repeatedRun, err := p.ForkAndReplay(ctx)
	if err != nil {
		return err
	}
	b.addRow(row{label: "Confirming a guess: calls", spiral: newCount(int64(len(confirmedRun.Calls))), target: target{limit: newCount(0)}})
	b.addRow(row{label: "A fork and a replay with nothing changed: calls", spiral: newCount(int64(len(repeatedRun.Calls))), target: target{limit: newCount(0)}})
	if err := p.AddNote(ctx, "", loadtest.ProjectNote); err != nil {
		return err
	}
	if _, err := b.measureModelRun(ctx, p, "A note on the whole of that film", modelTargets{callCount: 6, serialCallCount: 4}); err != nil {
		return err
	}
	return b.withModelFilm(ctx, loadtest.Options{Brief: loadtest.ShortBrief}, func(p *loadtest.Project) error {
		economyRun, err := p.MeasureRun(ctx, project.RunOptions{IsEconomy: true, Unattended: true}, loadtest.Latency{})
		if err == nil {
			b.addRow(row{label: "Three scenes with `--economy`: cost", spiral: newCost(economyRun.USD), baseline: baseline{name: "list price", result: newCost(economyRun.ListPrice)}, target: target{maxRatio: 0.5}})
			b.addRow(row{label: "Three scenes with `--economy`: cost", spiral: newCost(economyRun.USD), baseline: baseline{name: "standard tier, with its cache", result: newCost(firstRun.USD)}})
		}
		return err
	})
}

func (b *bench) measureFeatureFilm(ctx context.Context, p *loadtest.Project) error {
	firstRun, err := b.measureModelRun(ctx, p, "190 scenes", modelTargets{callCount: 125, inputTokens: 1_000_000})
	if err != nil {
		return err
	}
	commitCount, bookkeepingCount, err := p.CountCommits()
	if err != nil {
		return err
	}
	b.addRow(row{label: "190 scenes: share of input tokens not cached", spiral: newFraction(firstRun.In-firstRun.Cached, firstRun.In), target: target{limit: newFraction(1, 2)}})
	b.addRow(row{label: "190 scenes: commits", spiral: newCount(commitCount), target: newCountTarget(2500)})
	b.addRow(row{label: "190 scenes: bookkeeping commits", spiral: newCount(bookkeepingCount), target: newCountTarget(700)})
	if err := p.AppendToScene(ctx, editedSceneIndex, loadtest.ActionEdit); err != nil {
		return err
	}
	if _, err := b.measureModelRun(ctx, p, "One scene's action edited", modelTargets{callCount: 8, inputTokens: 60_000}); err != nil {
		return err
	}
	if err := p.AppendToScene(ctx, costumeSceneIndex, fmt.Sprintf(loadtest.CostumeEdit, "Edward")); err != nil {
		return err
	}
	changedShots, err := p.ListChangedShots(func() error {
		_, err := b.measureModelRun(ctx, p, "A costume change in scene 40", modelTargets{})
		return err
	})
	if err == nil {
		shotCount := len(slices.Collect(p.Gateway.State().ListLocks("shots/")))
		b.addRow(row{label: "A costume change in scene 40: shots changed", spiral: newCount(int64(len(changedShots))), baseline: baseline{name: "all shots", result: newCount(int64(shotCount))}})
	}
	return err
}

func (b *bench) benchmarkGateTime(ctx context.Context) error {
	err := b.compareGateTimes(ctx, "three scenes", loadtest.Options{Brief: loadtest.ShortBrief})
	if b.skipWithoutCorpus("Preproduction gate, 190 scenes") {
		return err
	}
	return errors.Join(err, b.compareGateTimes(ctx, "190 scenes", b.selectFeature()))
}

func (b *bench) compareGateTimes(ctx context.Context, sizeLabel string, options loadtest.Options) error {
	wallTime, criticalPath, err := b.measureGateTime(ctx, options, true)
	if err != nil {
		return err
	}
	label := "Preproduction gate, " + sizeLabel
	b.addRow(row{label: label, spiral: newDuration(wallTime), baseline: baseline{name: "critical path", result: newDuration(criticalPath)}, target: target{maxRatio: 1.1}})
	unbatchedTime, _, err := b.measureGateTime(ctx, options, false)
	if err == nil {
		b.addRow(row{label: label, spiral: newDuration(wallTime), baseline: baseline{name: "`batch_tokens = 0`", result: newDuration(unbatchedTime)}, target: target{maxRatio: 1}})
	}
	return err
}

// measureGateTime times timedGate, and converts the model's share of that time to the unscaled clock. The rest is Spiral's own
// time, which was not scaled.
func (b *bench) measureGateTime(ctx context.Context, options loadtest.Options, usesBatches bool) (wallTime, criticalPath time.Duration, err error) {
	err = b.withModelFilm(ctx, options, func(p *loadtest.Project) error {
		if !usesBatches {
			if err := p.DisableBatches(ctx); err != nil {
				return err
			}
		}
		if _, err := p.MeasureRun(ctx, project.RunOptions{Until: "ideation"}, loadtest.Latency{}); err != nil {
			return err
		}
		usage, err := p.MeasureRun(ctx, project.RunOptions{Until: timedGate}, scaledLatency)
		criticalPath = clockScale * usage.CriticalPath
		wallTime = criticalPath + usage.WallTime - usage.CriticalPath
		return err
	})
	return wallTime, criticalPath, err
}
