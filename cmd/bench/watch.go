package main

import (
	"bufio"
	"context"
	"errors"
	"strings"
	"time"

	"spiral/events"
	"spiral/harness/project"
	"spiral/store"
)

const (
	watchRoundCount = 15
	idleDuration    = 10 * time.Second
	watchTimeout    = 2 * time.Minute
	// indexSaveDelay is the delay in which `run --watch` saves its index, so that it is idle at the next commit.
	indexSaveDelay = 400 * time.Millisecond
	pollInterval   = 500 * time.Microsecond
	// idleMessage is the prefix of the line that `run --watch` prints when it becomes idle.
	idleMessage = "Watching for commits"
)

func waitUntilIdle(stdout *bufio.Scanner) error {
	for stdout.Scan() {
		if strings.HasPrefix(stdout.Text(), idleMessage) {
			time.Sleep(indexSaveDelay)
			return nil
		}
	}
	return errors.Join(errors.New("`run --watch` exited before it became idle"), stdout.Err())
}

// withWatch starts `run --watch` in dir with withProcess, and calls callback once the process is idle.
func (b *bench) withWatch(ctx context.Context, dir string, callback func(stdout *bufio.Scanner) error) (cpuTime time.Duration, _ error) {
	return withProcess(ctx, b.spiralCommand(dir, "run", "--watch"), func(stdout *bufio.Scanner) error {
		if err := waitUntilIdle(stdout); err != nil {
			return err
		}
		return callback(stdout)
	})
}

func (b *bench) benchmarkWatch(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, watchTimeout)
	defer cancel()
	source := b.text.cloneAt(0)
	dir, err := b.createProject(ctx, b.tempDir, newFanOutCouncil(source))
	if err != nil {
		return err
	}
	_, err = b.withWatch(ctx, dir, func(stdout *bufio.Scanner) error {
		return b.withProject(ctx, dir, func(p *project.Project) error {
			if err := b.measureWakeLatency(ctx, "an append by another process", p, stdout, func() error { return rewriteScene(ctx, p, 0, source) }); err != nil {
				return err
			}
			return b.measureWakeLatency(ctx, "a plain `git commit`", p, stdout, func() error { return commitWithGit(ctx, dir, source) })
		})
	})
	if err != nil {
		return err
	}
	return b.measureIdleCPU(ctx, dir)
}

func commitWithGit(ctx context.Context, dir string, source *textSource) error {
	if err := (fileSet{scenePath(scriptDir, 0): source.nextText(artifactBytes)}).writeTo(dir); err != nil {
		return err
	}
	return runCommands(ctx, gitCommand(dir, "-c", "user.name=bench", "-c", "user.email=bench@example.invalid", "-c", "maintenance.auto=false", "commit", "-qam", "Revised."))
}

func (b *bench) measureWakeLatency(ctx context.Context, trigger string, p *project.Project, stdout *bufio.Scanner, commit func() error) error {
	latencies := make([]time.Duration, watchRoundCount)
	for i := range latencies {
		base, err := p.Gateway.Repo.Refs.Read(store.LogRef(store.Main))
		if err != nil {
			return err
		}
		if err := commit(); err != nil {
			return err
		}
		start := time.Now()
		if err := waitForReservation(ctx, p, base); err != nil {
			return err
		}
		latencies[i] = time.Since(start)
		if err := waitUntilIdle(stdout); err != nil {
			return err
		}
	}
	b.addRow(row{label: "Wake latency after " + trigger, spiral: newDuration(findMedian(latencies)), target: target{limit: newDuration(50 * time.Millisecond)}})
	return nil
}

// waitForReservation polls the log until a reservation follows commit base. A reservation is the first effect of a wake that
// another process can observe.
func waitForReservation(ctx context.Context, p *project.Project, base events.Hash) error {
	for ; ctx.Err() == nil; time.Sleep(pollInterval) {
		tip, err := p.Gateway.Repo.Refs.Read(store.LogRef(store.Main))
		if err != nil {
			return err
		}
		reservations, err := listReservations(p, base, tip)
		if base = tip; err != nil || len(reservations) > 0 {
			return err
		}
	}
	return ctx.Err()
}

// measureIdleCPU measures the CPU time of `run --watch` over idleDuration, minus the CPU time of its startup.
func (b *bench) measureIdleCPU(ctx context.Context, dir string) error {
	startupTime, err := b.withWatch(ctx, dir, func(*bufio.Scanner) error { return nil })
	if err != nil {
		return err
	}
	totalTime, err := b.withWatch(ctx, dir, func(*bufio.Scanner) error {
		select {
		case <-time.After(idleDuration):
		case <-ctx.Done():
		}
		return ctx.Err()
	})
	if err == nil {
		b.addRow(row{label: "Idle `run --watch`, share of one core", spiral: newFraction(int64(max(0, totalTime-startupTime)), int64(idleDuration)), target: target{limit: newFraction(1, 200)}})
	}
	return err
}
