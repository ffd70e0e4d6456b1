package codebase

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"

	"spiral/events"
	"spiral/store/code/sandbox"
	"spiral/store/code/testreport"
	"spiral/store/disk"
)

// getHistoryPath returns the cache file for the test results of commit under the current settings. The file may be deleted at any
// time, which only costs another run.
func (c *Codebase) getHistoryPath(commit events.Hash, hasEndMarkers bool) string {
	r := &c.runner
	key := events.NewKey(fmt.Sprintf("%q %q %q %t %t", r.Commands, r.Container, r.Mounts, r.Unconfined, hasEndMarkers))
	return filepath.Join(r.CacheDir, "results", commit.String()+"-"+key.String()+".json")
}

// readHistory returns the results cached at path, or nil if they are missing or unreadable.
func readHistory(path string) *testreport.History {
	var history testreport.History
	if data, err := os.ReadFile(path); err != nil || json.Unmarshal(data, &history) != nil || history.RunCount == 0 {
		return nil
	}
	return &history
}

// writeHistory caches history at path, unless it has a problem, whose cause may be temporary.
func writeHistory(path string, history *testreport.History) error {
	if history.Problem != "" {
		return nil
	}
	data, err := json.Marshal(history)
	if err != nil {
		return err
	}
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return err
	}
	temporaryPath := path + "." + rand.Text()
	if err := os.WriteFile(temporaryPath, data, 0o600); err != nil {
		return err
	}
	return os.Rename(temporaryPath, path)
}

// loadBaseline sets v.baseline from the cache, and otherwise runs the base. Concurrent verifications share those runs.
func (v *verifier) loadBaseline(ctx context.Context) error {
	if err := os.MkdirAll(v.runner.CacheDir, 0o700); err != nil {
		return err
	}
	if v.baseline = readHistory(v.getHistoryPath(v.base, false)); v.baseline != nil {
		return nil
	}
	return disk.WithLock(ctx, filepath.Join(v.runner.CacheDir, "results.lock"), func() (err error) {
		if v.baseline = readHistory(v.getHistoryPath(v.base, false)); v.baseline == nil {
			_, err = v.recordBaseline(ctx)
		}
		return err
	})
}

// recordBaseline runs the base, and a second time if named tests fail. It returns the first run.
func (v *verifier) recordBaseline(ctx context.Context) (sandbox.Result, error) {
	v.baseline = new(testreport.History)
	result, err := v.runBase(ctx)
	if err != nil {
		return result, err
	}
	if v.baseline.AddRun(result.Report); !result.Passed && v.Settings.Verify.Retries > 0 {
		if _, err := v.extendBaseline(ctx); err != nil {
			return result, err
		}
	}
	return result, writeHistory(v.getHistoryPath(v.base, false), v.baseline)
}

// extendBaseline adds another run of the base, and reports whether it could. It discards a run with a problem, in which tests may
// be missing.
func (v *verifier) extendBaseline(ctx context.Context) (isExtended bool, err error) {
	if v.baseline.Problem != "" {
		return false, nil
	}
	result, err := v.runBase(ctx)
	if err != nil || result.Report.Problem != "" {
		return false, err
	}
	v.baseline.AddRun(result.Report)
	return true, writeHistory(v.getHistoryPath(v.base, false), v.baseline)
}

func (v *verifier) runBase(ctx context.Context) (sandbox.Result, error) {
	return v.runVariant(ctx, variant{description: "the base " + v.base.Short(), commit: v.base}, v.baseline.RunCount+1)
}
