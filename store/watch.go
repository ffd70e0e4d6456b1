package store

import (
	"context"
	"fmt"
	"path/filepath"
	"slices"
	"time"

	"github.com/fsnotify/fsnotify"
)

// pollInterval is the fallback polling period for changes without file notifications, as on NFS or after git removes a ref
// directory.
const pollInterval = 5 * time.Second

// WatchTimeline returns a channel that is signaled whenever the ref or branch of timeline may have changed, until ctx is
// canceled.
func (r *Repo) WatchTimeline(ctx context.Context, timeline string) (<-chan struct{}, error) {
	watcher, err := fsnotify.NewWatcher()
	if err != nil {
		return nil, fmt.Errorf("watch for commits: %w", err)
	}
	files := []string{r.Refs.Path(LogRef(timeline)), r.Refs.Path(BranchRef(timeline))}
	watchDirs := func() {
		for _, file := range files {
			_ = watcher.Add(filepath.Dir(file)) // a missing directory is added at the next poll
		}
	}
	watchDirs()
	changeSignals := make(chan struct{}, 1)
	go func() {
		defer watcher.Close()
		ticker := time.NewTicker(pollInterval)
		defer ticker.Stop()
		for {
			select {
			case <-ctx.Done():
				return
			case <-ticker.C:
				watchDirs()
			case <-watcher.Errors: //nolint:errcheck // events were dropped, so look again
			case event := <-watcher.Events:
				if !slices.Contains(files, event.Name) {
					continue
				}
			}
			select {
			case changeSignals <- struct{}{}:
			default:
			}
		}
	}()
	return changeSignals, nil
}
