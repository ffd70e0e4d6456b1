package main

import (
	"context"
	"fmt"
	"os"
	"path/filepath"

	"spiral/events"
	"spiral/harness/project"
	"spiral/templates/film/screenplay"
)

const (
	featureScreenplay = "screenplays/big-fish.fountain"
	// newSpeaker is dialogue by a new character, which changes the cast and so invalidates more artifacts than other dialogue.
	newSpeaker = "\nSTRANGER\nIs this seat taken?\n"
)

// filmRun is the resource usage and the model requests of one `spiral run`.
type filmRun struct {
	usage
	callCount int64
	head      events.Hash
}

// skipWithoutCorpus reports whether SPIRAL_CORPUS is unset, and if so adds a skipped row with label.
func (b *bench) skipWithoutCorpus(label string) bool {
	if b.corpusDir == "" {
		b.addRow(row{label: label, skipReason: "set SPIRAL_CORPUS to a directory with " + featureScreenplay})
	}
	return b.corpusDir == ""
}

// initFilm runs `spiral init` in dir, with a screenplay of the corpus.
func (b *bench) initFilm(ctx context.Context, dir, corpusFile string) error {
	return runCommands(ctx, command{b.spiralPath, "init", dir, "--script", filepath.Join(b.corpusDir, corpusFile)})
}

func (b *bench) benchmarkFilm(ctx context.Context) error {
	if b.skipWithoutCorpus("Full run") {
		return nil
	}
	dir := b.tempPath("film")
	if err := b.initFilm(ctx, dir, featureScreenplay); err != nil {
		return err
	}
	fullRun, err := b.measureFilmRun(ctx, dir, events.Hash{})
	if err != nil {
		return err
	}
	scenes, err := listScenes(dir)
	if err != nil {
		return err
	}
	if err := b.addSpeaker(ctx, dir, scenes[len(scenes)/2]); err != nil {
		return err
	}
	incrementalRun, err := b.measureFilmRun(ctx, dir, fullRun.head)
	if err != nil {
		return err
	}
	b.addRow(row{label: fmt.Sprintf("Full run, %d scenes, %d calls", len(scenes), fullRun.callCount), spiral: newDuration(fullRun.WallTime), peakMemory: fullRun.PeakMemory})
	b.addRow(row{label: fmt.Sprintf("Run after editing one scene, %d calls", incrementalRun.callCount), spiral: newDuration(incrementalRun.WallTime), peakMemory: incrementalRun.PeakMemory})
	return nil
}

// listScenes returns the names of the scenes of the film in dir, in screenplay order.
func listScenes(dir string) ([]string, error) {
	order, err := os.ReadFile(filepath.Join(dir, screenplay.OrderPath))
	return screenplay.ParseOrder(string(order)), err
}

func (b *bench) addSpeaker(ctx context.Context, dir, scene string) error {
	path := filepath.Join(dir, screenplay.ScenePath(scene))
	text, err := os.ReadFile(path)
	if err != nil {
		return err
	}
	if err := os.WriteFile(path, append(text, newSpeaker...), 0o600); err != nil {
		return err
	}
	return runCommands(ctx, b.spiralCommand(dir, "commit"))
}

// measureFilmRun runs the film to completion, and counts the model requests recorded after commit base.
func (b *bench) measureFilmRun(ctx context.Context, dir string, base events.Hash) (run filmRun, err error) {
	if run.usage, err = measureCommand(ctx, 1, b.spiralCommand(dir, "run", "--take-guesses")); err != nil {
		return run, err
	}
	err = b.withProject(ctx, dir, func(p *project.Project) error {
		run.head = p.Gateway.State().Head().Commit
		reservations, err := listReservations(p, base, run.head)
		run.callCount = int64(len(reservations))
		return err
	})
	return run, err
}
