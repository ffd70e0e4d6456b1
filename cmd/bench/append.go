package main

import (
	"context"
	"fmt"

	"golang.org/x/sync/errgroup"

	"spiral/events"
	"spiral/harness/project"
)

const noteBytes = 512

// appendWorkload divides texts among concurrent writers. Each writer has its own file, and waits for every write.
type appendWorkload struct {
	writerCount int
	texts       []string
}

func notePath(writer int) string { return fmt.Sprintf("story/notes/%02d.md", writer) }

func (w appendWorkload) measureRate(write func(writer int, file events.File) error) (measurement, error) {
	var group errgroup.Group
	elapsed, err := timeFunc(func() error {
		for writer := range w.writerCount {
			group.Go(func() (err error) {
				for i := writer; i < len(w.texts) && err == nil; i += w.writerCount {
					err = write(writer, events.File{Path: notePath(writer), Text: w.texts[i]})
				}
				return err
			})
		}
		return group.Wait()
	})
	return newRate(int64(len(w.texts)), elapsed), err
}

func (b *bench) benchmarkAppend(ctx context.Context) error {
	const label = "Append, one writer"
	workload := appendWorkload{writerCount: 1, texts: b.text.cloneAt(0).nextTexts(3000, noteBytes)}
	rate, err := b.measureAppends(ctx, workload)
	if err != nil {
		return err
	}
	gitBaseline, err := b.measureGitCommits(ctx, appendWorkload{writerCount: 1, texts: workload.texts[:gitSampleSize]})
	if err != nil {
		return err
	}
	b.addRow(row{label: label, spiral: rate, baseline: gitBaseline, target: target{minRatio: 10}})
	postgresBaseline, err := b.measurePostgres(ctx, workload)
	if err == nil {
		b.addRow(row{label: label, spiral: rate, baseline: postgresBaseline})
	}
	return err
}

func (b *bench) benchmarkConcurrentAppend(ctx context.Context) error {
	workload := appendWorkload{writerCount: 64, texts: b.text.cloneAt(0).nextTexts(64*200, noteBytes)}
	rate, err := b.measureAppends(ctx, workload)
	if err != nil {
		return err
	}
	postgresBaseline, err := b.measurePostgres(ctx, workload)
	if err == nil {
		b.addRow(row{label: "Append, 64 writers", spiral: rate, baseline: postgresBaseline, target: target{minRatio: 1}})
	}
	return err
}

// measureAppends measures the append rate of a department, to which more rules apply than to a person.
func (b *bench) measureAppends(ctx context.Context, workload appendWorkload) (rate measurement, err error) {
	dir, err := b.createProject(ctx, b.tempDir, newFanOutCouncil(b.text.cloneAt(int64(len(workload.texts))*noteBytes)))
	if err != nil {
		return rate, err
	}
	actor := events.Actor{Name: "story", Role: events.Recorder}
	err = b.withProject(ctx, dir, func(p *project.Project) (err error) {
		rate, err = workload.measureRate(func(_ int, file events.File) error { return appendRevision(ctx, p, actor, file) })
		return err
	})
	return rate, err
}
