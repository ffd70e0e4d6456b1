package main

import (
	"context"
	"errors"
	"slices"
	"strconv"
	"time"

	"spiral/store"
	"spiral/store/git"
)

const (
	forkRoundCount = 11
	// maxReplaySize is the event count of the largest history on which `replay` is measured.
	maxReplaySize = 100_000
)

func (b *bench) benchmarkForks(ctx context.Context) error {
	return b.forEachHistory(ctx, func(h history) (err error) {
		defer func() { err = errors.Join(err, deleteForks(ctx, h.dir)) }()
		if err := b.measureForks(ctx, h); err != nil || h.size > maxReplaySize {
			return err
		}
		usage, err := measureCommand(ctx, 1, b.spiralCommand(h.dir, "replay", "camera"))
		if err == nil {
			b.addHistoryRow(h, row{label: "`replay` of one unchanged department", spiral: newDuration(usage.WallTime), peakMemory: usage.PeakMemory})
		}
		return err
	})
}

func (b *bench) measureForks(ctx context.Context, h history) error {
	var commands []command
	for i := range forkRoundCount {
		suffix := strconv.Itoa(i)
		commands = append(commands, command{b.spiralPath, "--version"}, b.spiralCommand(h.dir, "fork", "head-"+suffix),
			b.spiralCommand(h.dir, "fork", "past-"+suffix, "--at", h.middleEvent), b.spiralCommand(h.dir, "compare", "main", "past-"+suffix))
	}
	usages, err := measureCommands(ctx, 1, commands...)
	if err != nil {
		return err
	}
	// buildRow returns the median duration and peak memory, over all rounds, of the command at index.
	buildRow := func(index int, label string) row {
		r := row{label: label}
		var durations []time.Duration
		for round := range slices.Chunk(usages, len(commands)/forkRoundCount) {
			durations, r.peakMemory = append(durations, round[index].WallTime), max(r.peakMemory, round[index].PeakMemory)
		}
		r.spiral = newDuration(findMedian(durations))
		return r
	}
	startupRow := buildRow(0, "process start")
	for i, label := range []string{"`fork`", "`fork --at` the middle event", "First `compare` of that fork with main"} {
		r := buildRow(i+1, label)
		r.baseline = baseline{name: startupRow.label, result: startupRow.spiral}
		if i == 0 {
			r.target.maxRatio = 4
		}
		b.addHistoryRow(h, r)
	}
	return nil
}

// deleteForks removes the refs of all forks, so that the history in dir can be reused.
func deleteForks(ctx context.Context, dir string) error {
	repo := git.Git{Dir: dir}
	deletions, err := repo.Run(ctx, "for-each-ref", "--format=delete %(refname)", store.BranchRef(store.ForkPrefix), store.LogRef(store.ForkPrefix))
	if err == nil {
		_, err = repo.RunWithInput(ctx, deletions, "update-ref", "--stdin")
	}
	return err
}
