package changes

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"

	"spiral/events/fault"
)

const (
	workerDirVariable = "CHANGES_TEST_WORKER_DIR"
	itemCount         = 12
)

// landAllItems is a stateless worker that lands each item whose file the branch lacks.
func landAllItems(dir string) {
	ctx := context.Background()
	repository := must(Open(ctx, dir))
	for {
		tip := must(repository.ResolveBranch(ctx, "", "main"))
		nextItem := fmt.Sprint(len(must(repository.ListFiles(ctx, tip))))
		if nextItem == fmt.Sprint(itemCount+1) {
			return
		}
		change := must(repository.CreateChange(ctx, Draft{Base: tip, Edits: []Edit{{Path: nextItem, New: nextItem}}, Message: nextItem, Name: "A", CommitTime: time.Now(), Signer: testKey}))
		panicOnError(repository.CheckoutCommit(ctx, change.Head, filepath.Join(dir, ".git", "checkout")))
		// Tolerate fault.Refused, because the git process of a killed worker may still be moving the branch.
		err := repository.FastForward(ctx, "", "main", change)
		if kind := fault.FindKind(err); kind != fault.Refused {
			panicOnError(err)
		}
	}
}

func TestKilledWorkersLandEachChangeOnce(t *testing.T) {
	repo, expected := newTestRepo(t, files{"0": "0"}), files{}
	ctx, cancel := context.WithTimeout(t.Context(), 2*time.Minute)
	defer cancel()
	var workers errgroup.Group
	for range 3 {
		workers.Go(func() error {
			for lifetime := 30 * time.Millisecond; ctx.Err() == nil; lifetime += 10 * time.Millisecond {
				worker := exec.Command(must(os.Executable()))
				worker.Env = append(os.Environ(), workerDirVariable+"="+repo.dir)
				var stderr strings.Builder
				worker.Stderr = &stderr
				panicOnError(worker.Start())
				killTimer := time.AfterFunc(rand.N(lifetime), func() { _ = worker.Process.Kill() })
				err := worker.Wait()
				if killTimer.Stop(); err == nil {
					return nil
				} else if stderr.Len() > 0 {
					return errors.New(stderr.String())
				}
			}
			return ctx.Err()
		})
	}
	panicOnError(workers.Wait())
	for i := range itemCount + 1 {
		expected[fmt.Sprint(i)] = fmt.Sprint(i)
	}
	assertEqual(t, "files", readDiskFiles(repo.dir), expected)
	assertEqual(t, "commits", repo.runGit("rev-list", "--count", "main"), fmt.Sprint(itemCount+1))
	assertEqual(t, "status", repo.runGit("status", "--short"), "")
	repo.runGit("fsck", "--strict")
	panicOnError(repo.CheckoutCommit(t.Context(), repo.resolveRevision("main"), filepath.Join(repo.dir, ".git", "checkout")))
	assertEqual(t, "the checkout", readDiskFiles(filepath.Join(repo.dir, ".git", "checkout")), expected)
}
