package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"log"
	"os"
	"path/filepath"
	"runtime/debug"
	"slices"
	"strconv"
	"time"

	"github.com/dustin/go-humanize"
	"golang.org/x/sync/errgroup"

	"spiral/events/query"
	"spiral/harness/project"
)

const (
	minHistorySize = 500
	// historySceneCount is the maximum number of files per directory. Once every scene exists, the history grows by rewrites.
	historySceneCount = 190
	// eventsPerScene slightly exceeds the number of events that one scene causes, so that a history ends close to its nominal size.
	eventsPerScene      = 80
	historyFlagInterval = 30
	chainLength         = 10
)

// history is a generated project.
type history struct {
	dir string
	// size is the nominal number of events, and eventCount the actual number, which is at least size.
	size, eventCount int64
	// middleEvent is the short ID of an artifact's event in the middle of the history, chainLength hops from its root cause.
	middleEvent string
}

func (h history) String() string { return humanize.Comma(h.size) + " events" }

// loadHistories returns a history for each of historySizes, smallest first. It generates those that do not exist.
func (b *bench) loadHistories(ctx context.Context) (histories []history, err error) {
	var previousDir string
	for _, size := range b.historySizes {
		h := history{dir: filepath.Join(b.historyDir, strconv.FormatInt(size, 10)), size: size}
		if _, err = os.Stat(h.dir); errors.Is(err, fs.ErrNotExist) {
			err = b.generateHistory(ctx, h, previousDir)
		}
		if err != nil {
			return nil, err
		}
		err = b.withProject(ctx, h.dir, func(p *project.Project) (err error) {
			h.eventCount = countEvents(p)
			h.middleEvent, err = findMiddleEvent(p.ViewLatestState())
			return err
		})
		if err != nil {
			return nil, err
		}
		histories, previousDir = append(histories, h), h.dir
	}
	return histories, nil
}

func (b *bench) forEachHistory(ctx context.Context, callback func(history) error) error {
	histories, err := b.loadHistories(ctx)
	for i := 0; i < len(histories) && err == nil; i++ {
		err = callback(histories[i])
	}
	return err
}

// selectHistory returns the smallest history with a size of at least minSize, or else the largest.
func (b *bench) selectHistory(ctx context.Context, minSize int64) (history, error) {
	histories, err := b.loadHistories(ctx)
	if err != nil {
		return history{}, err
	}
	if i := slices.IndexFunc(histories, func(h history) bool { return h.size >= minSize }); i >= 0 {
		return histories[i], nil
	}
	return histories[len(histories)-1], nil
}

// generateHistory extends a copy of the project in baseDir, or a new project if baseDir is empty.
// It renames the result to h.dir last, so that an incomplete history is never reused.
func (b *bench) generateHistory(ctx context.Context, h history, baseDir string) (err error) {
	defer debug.SetGCPercent(debug.SetGCPercent(400))
	log.Printf("Generating %s.", h)
	start := time.Now()
	dir, err := b.prepareHistoryDir(ctx, baseDir)
	defer func() { err = errors.Join(err, os.RemoveAll(dir)) }()
	if err != nil {
		return err
	}
	if err := b.withProject(ctx, dir, func(p *project.Project) error { return b.extendHistory(ctx, p, h.size) }); err != nil {
		return err
	}
	sizes, err := measureDiskUsage(dir)
	if err != nil {
		return err
	}
	log.Printf("Generated in %s. .git has %s, of which %s is objects.", newDuration(time.Since(start)), newSize(sizes.totalBytes), newSize(sizes.objectBytes))
	return os.Rename(dir, h.dir)
}

func (b *bench) prepareHistoryDir(ctx context.Context, baseDir string) (string, error) {
	if err := os.MkdirAll(b.historyDir, 0o750); err != nil {
		return "", err
	}
	if baseDir == "" {
		return b.createProject(ctx, b.historyDir, newChainCouncil(b.text))
	}
	dir, err := os.MkdirTemp(b.historyDir, "project-")
	if err != nil {
		return "", err
	}
	return dir, os.CopyFS(dir, os.DirFS(baseDir))
}

func (b *bench) extendHistory(ctx context.Context, p *project.Project, size int64) error {
	model := &instantModel{text: b.text.cloneAt(countEvents(p) * artifactBytes), flagInterval: historyFlagInterval}
	for countEvents(p) < size {
		var rewrites errgroup.Group
		for _, scene := range listLeastRevisedScenes(p, 1+(size-countEvents(p))/eventsPerScene) {
			rewrites.Go(func() error { return rewriteScene(ctx, p, scene, model.text) })
		}
		if err := rewrites.Wait(); err != nil {
			return err
		}
		if _, err := runCouncil(ctx, p, model); err != nil {
			return err
		}
	}
	checkoutErr, err := p.Gateway.UpdateCheckout(ctx)
	if checkoutErr != nil {
		return fmt.Errorf("cannot update the checkout: %w", checkoutErr)
	}
	return err
}

// listLeastRevisedScenes returns the indexes of up to count scenes with the fewest versions.
func listLeastRevisedScenes(p *project.Project, count int64) []int {
	scenes := make([]int, historySceneCount)
	for i := range scenes {
		scenes[i] = i
	}
	getVersion := func(scene int) int { return p.Gateway.State().GetLock(scenePath(scriptDir, scene)).Version }
	slices.SortStableFunc(scenes, func(a, b int) int { return cmp.Compare(getVersion(a), getVersion(b)) })
	return scenes[:min(count, historySceneCount)]
}

func findMiddleEvent(timeline query.Timeline) (shortID string, _ error) {
	for scene := range historySceneCount {
		versions := slices.Collect(timeline.State.ListPathEvents(scenePath(reportDir, scene)))
		if len(versions) == 0 {
			break
		}
		var chain []query.Event
		for event, err := range timeline.ListCauses(versions[len(versions)/2].Commit) {
			if err != nil {
				return "", err
			}
			chain = append(chain, event)
		}
		if len(chain) == chainLength+1 {
			return chain[0].ID.Short(), nil
		}
	}
	return "", fmt.Errorf("no event in the history is %d hops from its root cause", chainLength)
}
