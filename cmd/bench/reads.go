package main

import (
	"context"
	"strings"
)

const (
	readRoundCount = 31
	// whyTargetSize is the event count of the smallest history to which the `log --why` target applies.
	whyTargetSize = 100_000
)

func (b *bench) benchmarkVerify(ctx context.Context) error {
	return b.forEachHistory(ctx, func(h history) error {
		usage, err := measureCommand(ctx, 1, b.spiralCommand(h.dir, "verify"))
		if err != nil {
			return err
		}
		gitBaseline, err := b.measureGitVerify(ctx, h.dir)
		if err == nil {
			b.addHistoryRow(h, row{label: "`verify`", spiral: newRate(h.eventCount, usage.WallTime), peakMemory: usage.PeakMemory, baseline: gitBaseline, target: target{minRatio: 200}})
		}
		return err
	})
}

func (b *bench) benchmarkRebuild(ctx context.Context) error {
	return b.forEachHistory(ctx, func(h history) error {
		usage, err := measureCommand(ctx, 1, b.spiralCommand(h.dir, "rebuild"))
		if err == nil {
			b.addHistoryRow(h, row{label: "`rebuild`", spiral: newDuration(usage.WallTime), peakMemory: usage.PeakMemory})
		}
		return err
	})
}

func (b *bench) benchmarkWhy(ctx context.Context) error {
	return b.forEachHistory(ctx, func(h history) error {
		usage, err := measureCommand(ctx, readRoundCount, b.spiralCommand(h.dir, "log", "--why", h.middleEvent))
		if err != nil {
			return err
		}
		r := row{label: "`log --why`, ten hops", spiral: newDuration(usage.WallTime), peakMemory: usage.PeakMemory, isSpeedup: true}
		if h.size >= whyTargetSize {
			r.target.minRatio = 30
		}
		if r.baseline, err = b.measureGitLog(ctx, h.dir); err == nil {
			b.addHistoryRow(h, r)
		}
		return err
	})
}

func (b *bench) benchmarkReads(ctx context.Context) error {
	histories, err := b.loadHistories(ctx)
	if err != nil {
		return err
	}
	for _, line := range []string{"status", "log -n 20", "show", "ledger"} {
		if err := b.measureRead(ctx, histories, line); err != nil {
			return err
		}
	}
	return nil
}

// measureRead times the subcommand in line on each history, and compares the largest history with the smallest.
func (b *bench) measureRead(ctx context.Context, histories []history, line string) error {
	var commands []command
	for _, h := range histories {
		args := strings.Fields(line)
		if line == "show" {
			args = append(args, h.middleEvent)
		}
		commands = append(commands, b.spiralCommand(h.dir, args...))
	}
	usages, err := measureCommands(ctx, readRoundCount, append(commands, command{b.spiralPath, "--version"})...)
	if err != nil {
		return err
	}
	label, startupBaseline := "`"+line+"`", baseline{name: "process start", result: newDuration(usages[len(histories)].WallTime)}
	for i, h := range histories {
		b.addHistoryRow(h, row{label: label, spiral: newDuration(usages[i].WallTime), peakMemory: usages[i].PeakMemory, baseline: startupBaseline, target: target{maxRatio: 4}})
	}
	if lastIndex := len(histories) - 1; lastIndex > 0 {
		smallestBaseline := baseline{name: "at " + histories[0].String(), result: newDuration(usages[0].WallTime)}
		b.addHistoryRow(histories[lastIndex], row{label: label, spiral: newDuration(usages[lastIndex].WallTime), baseline: smallestBaseline, target: target{maxRatio: 1.5}})
	}
	return nil
}
