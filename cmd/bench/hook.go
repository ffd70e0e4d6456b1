package main

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"time"

	"spiral/events"
	"spiral/store"
)

const (
	pushEventCount = 10_000
	pushRoundCount = 5
)

// bareClone is a clone of a history whose branch is rewound, so that the last events can be pushed one at a time.
type bareClone struct {
	history history
	dir     string
	// commits are the branch's initial commit and its descendants, oldest first.
	commits   []string
	durations []time.Duration
}

func (b *bench) benchmarkHook(ctx context.Context) error {
	var clones []*bareClone
	err := b.forEachHistory(ctx, func(h history) error {
		clone, err := b.createBareClone(ctx, h)
		clones = append(clones, clone)
		return err
	})
	if err != nil {
		return err
	}
	var startupTimes []time.Duration
	for round := range readRoundCount {
		for _, clone := range clones {
			elapsed, err := b.simulatePush(ctx, clone.dir, clone.commits[round], clone.commits[round+1])
			if err != nil {
				return err
			}
			clone.durations = append(clone.durations, elapsed)
		}
		start := time.Now()
		if err := runCommands(ctx, command{b.spiralPath, "--version"}); err != nil {
			return err
		}
		startupTimes = append(startupTimes, time.Since(start))
	}
	addHookRow := func(clone *bareClone, baselineName string, baselineTimes []time.Duration, maxRatio float64) {
		b.addHistoryRow(clone.history, row{
			label: "Hook on a push of one event", spiral: newDuration(findMedian(clone.durations)),
			baseline: baseline{name: baselineName, result: newDuration(findMedian(baselineTimes))}, target: target{maxRatio: maxRatio},
		})
	}
	for _, clone := range clones {
		addHookRow(clone, "process start", startupTimes, 4)
	}
	if smallestClone, largestClone := clones[0], clones[len(clones)-1]; smallestClone != largestClone {
		addHookRow(largestClone, "at "+smallestClone.history.String(), smallestClone.durations, 1.5)
	}
	return nil
}

func (b *bench) createBareClone(ctx context.Context, h history) (*bareClone, error) {
	commits, err := readOutput(gitCommand(h.dir, "rev-list", "--reverse", "-n", fmt.Sprint(readRoundCount+1), store.Main).newProcess(ctx))
	if err != nil {
		return nil, err
	}
	clone := &bareClone{history: h, dir: b.tempPath(fmt.Sprint("server-", h.size)), commits: strings.Fields(commits)}
	if err := runCommands(ctx, command{"git", "clone", "-q", "--bare", h.dir, clone.dir}, gitCommand(clone.dir, "update-ref", "-d", store.BranchRef(store.Main))); err != nil {
		return nil, err
	}
	_, err = b.simulatePush(ctx, clone.dir, events.Hash{}.String(), clone.commits[0])
	return clone, err
}

// simulatePush times the hook on one push, and then updates the branch as git would.
func (b *bench) simulatePush(ctx context.Context, dir, oldCommit, newCommit string) (time.Duration, error) {
	elapsed, err := b.timeHook(ctx, dir, oldCommit, newCommit)
	if err != nil {
		return 0, err
	}
	return elapsed, runCommands(ctx, gitCommand(dir, "update-ref", store.BranchRef(store.Main), newCommit))
}

func (b *bench) timeHook(ctx context.Context, dir, oldCommit, newCommit string, extraEnv ...string) (time.Duration, error) {
	hook := b.spiralCommand(dir, "hooks", "pre-receive").newProcess(ctx)
	hook.Stdin, hook.Env = strings.NewReader(oldCommit+" "+newCommit+" "+store.BranchRef(store.Main)+"\n"), append(os.Environ(), extraEnv...)
	start := time.Now()
	err := runProcess(hook)
	return time.Since(start), err
}

// benchmarkPush times the hook of an empty repository on the pack that git builds from a history's first pushEventCount events.
func (b *bench) benchmarkPush(ctx context.Context) error {
	h, err := b.selectHistory(ctx, pushEventCount)
	if err != nil {
		return err
	}
	if h.size < pushEventCount {
		return fmt.Errorf("-sizes must include a size of at least %d", pushEventCount)
	}
	tip, err := readOutput(gitCommand(h.dir, "rev-parse", fmt.Sprint(store.Main, "~", h.eventCount-pushEventCount)).newProcess(ctx))
	if err != nil {
		return err
	}
	incomingDir := b.tempPath("incoming")
	if err := runCommands(ctx, command{"git", "init", "-q", "--bare", incomingDir}, gitCommand(h.dir, "push", "-q", incomingDir, tip+":"+store.BranchRef(store.Main))); err != nil {
		return err
	}
	durations := make([]time.Duration, pushRoundCount)
	for i := range durations {
		emptyDir := b.tempPath(fmt.Sprint("empty-", i))
		if err := runCommands(ctx, command{"git", "init", "-q", "--bare", emptyDir}); err != nil {
			return err
		}
		if durations[i], err = b.timeHook(ctx, emptyDir, events.Hash{}.String(), tip, "GIT_QUARANTINE_PATH="+filepath.Join(incomingDir, "objects")); err != nil {
			return err
		}
	}
	b.addRow(row{label: "Hook on a push of 10,000 events", spiral: newDuration(findMedian(durations)), target: target{limit: newDuration(2 * time.Second)}})
	return nil
}
