package main

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"strings"

	"spiral/events"
	"spiral/events/bundle"
	"spiral/gateway"
	"spiral/harness"
	"spiral/harness/project"
	"spiral/harness/runner"
	"spiral/store"
)

const ownerName = "owner"

// createProject creates a project from the files of a council, in a new directory under parentDir.
func (s *sandbox) createProject(ctx context.Context, parentDir string, council fileSet) (dir string, err error) {
	templateDir := s.tempPath("template")
	defer func() { err = errors.Join(err, os.RemoveAll(templateDir)) }()
	if err := council.writeTo(templateDir); err != nil {
		return "", err
	}
	if dir, err = os.MkdirTemp(parentDir, "project-"); err != nil {
		return "", err
	}
	_, err = project.Create(ctx, s.env, project.CreateOptions{Dir: dir, Template: templateDir, Owner: ownerName})
	return dir, err
}

func (s *sandbox) withProject(ctx context.Context, dir string, callback func(*project.Project) error) error {
	return s.env.WithProject(ctx, project.Location{Dir: dir, Timeline: store.Main}, callback)
}

// appendRevision appends one event that writes file.
func appendRevision(ctx context.Context, p *project.Project, actor events.Actor, file events.File) error {
	return p.Gateway.Append(ctx, func(tx *gateway.Tx) error {
		s, revision := tx.State(), &events.Revision{Summary: "Revised."}
		event := events.Event{Cause: s.GetLock(events.SettingsFile).LastWrite.ID, Gate: s.CurrentGateName(), Actor: actor, Target: file.Path, Payload: revision}
		if lock := s.GetLock(file.Path); lock.Exists() {
			event.Cause, revision.ReplacedVersions = lock.LastWrite.ID, []events.Lock{{Path: file.Path, Blob: lock.Blob}}
		}
		_, err := tx.Add(gateway.Draft{Event: event, Writes: []gateway.Write{{Path: file.Path, Text: file.Text}}})
		return err
	})
}

// rewriteScene appends the owner's revision of a scene, with the next text of source.
func rewriteScene(ctx context.Context, p *project.Project, sceneIndex int, source *textSource) error {
	return appendRevision(ctx, p, events.Actor{Name: ownerName}, events.File{Path: scenePath(scriptDir, sceneIndex), Text: source.nextText(artifactBytes)})
}

// runCouncil runs p with model until p is idle. It counts the wakes that called both a
// generator and a critic. It bypasses Project.Run to exclude the precondition checks and the checkout update from timings.
func runCouncil(ctx context.Context, p *project.Project, model bundle.Model) (wakeCount int, err error) {
	countWakes := func(update runner.Update) {
		for i := range update.Events {
			for _, wake := range update.Events[i].ListWakes() {
				if len(wake.Calls) >= 2 {
					wakeCount++
				}
			}
		}
	}
	err = p.WithHarness(ctx, model, func(h *harness.Harness) error {
		result, err := runner.Run(ctx, h, runner.Options{TakeGuesses: true, OnProgress: countWakes})
		if len(result.Failures) > 0 {
			err = errors.Join(err, result.Failures[0])
		}
		return err
	})
	return wakeCount, err
}

// listReservations returns the reservations in the commit range base..tip, newest first.
func listReservations(p *project.Project, base, tip events.Hash) (reservations []*events.Reservation, err error) {
	for tip != base {
		entry, parent, err := p.Gateway.ReadEntry(tip)
		if err != nil {
			return nil, err
		}
		if reservation, ok := entry.Payload.(*events.Reservation); ok {
			reservations = append(reservations, reservation)
		}
		tip = parent
	}
	return reservations, nil
}

func countEvents(p *project.Project) int64 { return p.Gateway.State().Head().Position }

// diskUsage holds the total file sizes of .git/objects and of .git.
type diskUsage struct{ objectBytes, totalBytes int64 }

func measureDiskUsage(projectDir string) (sizes diskUsage, err error) {
	err = fs.WalkDir(os.DirFS(projectDir), ".git", func(path string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		info, err := entry.Info()
		if err != nil {
			return err
		}
		sizes.totalBytes += info.Size()
		if strings.HasPrefix(path, ".git/objects/") {
			sizes.objectBytes += info.Size()
		}
		return nil
	})
	return sizes, err
}
