package gateway_test

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"golang.org/x/sync/errgroup"

	"spiral/events"
	"spiral/gateway"
	. "spiral/gateway/gatewaytest"
	"spiral/store/disk"
	"spiral/store/git"
	"spiral/store/objects"
)

var errInjected = errors.New("injected failure")

func checkEventsExist(t *testing.T, g *gateway.Gateway, acknowledgedIDs []events.ID) {
	t.Helper()
	Must(t, g.Refresh(t.Context()))
	for _, id := range acknowledgedIDs {
		if _, found := g.State().GetEvent(id); !found {
			t.Fatalf("the acknowledged event %s is lost", id)
		}
	}
}

// Each mode determines the result of the file operation numbered failingOperation and of later operations.
func TestFailureAtEveryFileOperation(t *testing.T) {
	for name, mode := range map[string]func(n, failingOperation int32, operate func() error) error{
		"fails once": func(n, failingOperation int32, operate func() error) error {
			if n == failingOperation {
				return errInjected
			}
			return operate()
		},
		"succeeds but reports failure": func(n, failingOperation int32, operate func() error) error {
			if err := operate(); err != nil || n != failingOperation {
				return err
			}
			return errInjected
		},
		"fails permanently": func(n, failingOperation int32, operate func() error) error {
			if n >= failingOperation {
				return errInjected
			}
			return operate()
		},
	} {
		t.Run(name, func(t *testing.T) {
			p := New(t, nil)
			healthyGateway := p.Open()
			var acknowledgedIDs []events.ID
			failureCount := 0
			for failingOperation, isFailureReached := int32(1), true; isFailureReached; failingOperation++ {
				var count atomic.Int32
				g := p.OpenWithDisk(disk.Disk{Interceptor: func(_, _ string, operate func() error) error { return mode(count.Add(1), failingOperation, operate) }})
				for i := range 2 {
					if id, err := WriteArtifact(t, g, "writer", "drafts/a.md", fmt.Sprintln(failingOperation, i)); err == nil {
						acknowledgedIDs = append(acknowledgedIDs, id)
					} else {
						failureCount++
					}
				}
				isFailureReached = count.Load() >= failingOperation
				backdateLocks(t, p)
				id, err := WriteArtifact(t, healthyGateway, "writer", "drafts/b.md", fmt.Sprintln(failingOperation))
				Must(t, err)
				acknowledgedIDs = append(acknowledgedIDs, id)
			}
			checkEventsExist(t, p.Open(), acknowledgedIDs)
			if p.VerifyRepo(); failureCount < 20 {
				t.Errorf("only %d appends failed, expected at least 20 injected failures", failureCount)
			}
		})
	}
}

// backdateLocks makes a leftover ref lock look stale, so that the next append does not wait for git to release it.
func backdateLocks(t *testing.T, p *Project) {
	lock := filepath.Join(p.Dir, ".git", "refs", "spiral", "main.lock")
	if info, err := os.Stat(lock); err == nil {
		Must(t, os.Chtimes(lock, info.ModTime(), info.ModTime().AddDate(0, 0, -1)))
	}
}

func TestObjectsAreDurableBeforeTheRefMoves(t *testing.T) {
	var mu sync.Mutex
	var operations []string
	g := New(t, nil).OpenWithDisk(disk.Disk{Interceptor: func(operation, path string, operate func() error) error {
		err := operate()
		mu.Lock()
		defer mu.Unlock()
		name := filepath.Base(path)
		if strings.HasPrefix(name, "pack-") {
			name = filepath.Ext(name)
		}
		operations = append(operations, operation+" "+name)
		return err
	}})
	_, err := WriteArtifact(t, g, "writer", "drafts/a.md", "a\n")
	Must(t, err)
	for _, order := range [][]string{
		{"sync .pack", "rename .idx", "sync pack", "rename main", "sync spiral"},
		{"sync .keep", "rename .idx"},
		{"create .keep", "create .pack"},
		{"sync main.lock", "rename main"},
	} {
		indexes := make([]int, len(order))
		for i, step := range order {
			indexes[i] = slices.Index(operations, step)
		}
		if indexes[0] < 0 || !slices.IsSorted(indexes) {
			t.Errorf("expected the order %q in %q", order, operations)
		}
	}
}

func TestConcurrentAppendsDuringGitMaintenance(t *testing.T) {
	const writerCount, eventsPerWriter = 10, 30
	p := New(t, nil)
	gateways := []*gateway.Gateway{p.Open(), p.Open(), p.Open()}
	ids := make([]events.ID, writerCount*eventsPerWriter)
	var group errgroup.Group
	for w := range writerCount {
		group.Go(func() (err error) {
			for i := 0; i < eventsPerWriter && err == nil; i++ {
				// Use large, distinct texts, so that packs fill and are merged during the test.
				var text strings.Builder
				for range 600 {
					text.WriteString(events.NewID().String())
				}
				ids[w*eventsPerWriter+i], err = WriteArtifact(t, gateways[w%len(gateways)], "writer", fmt.Sprintf("drafts/%d/a.md", w), text.String())
			}
			return err
		})
	}
	writersDone := make(chan error, 1)
	go func() { writersDone <- group.Wait() }()
	maintenanceCommands := [][]string{{"gc", "-q"}, {"maintenance", "run", "--task=loose-objects", "--task=incremental-repack"}, {"pack-refs", "--all"}}
	for i := 0; len(writersDone) == 0; i++ {
		// Ignore the error: git may fail when a pack is removed concurrently. Only the appends must succeed.
		_, _ = git.Git{Dir: p.Dir}.Run(t.Context(), maintenanceCommands[i%len(maintenanceCommands)]...)
	}
	Must(t, <-writersDone)
	for _, g := range gateways {
		checkEventsExist(t, g, ids)
	}
	p.RunGit("gc", "-q")
	if count := p.VerifyRepo(); count != 1+writerCount*eventsPerWriter {
		t.Errorf("the log has %d events, expected %d", count, 1+writerCount*eventsPerWriter)
	}
}

func TestAnOpenGatewayReadsAfterGitRepacksEverything(t *testing.T) {
	p := New(t, nil)
	g := p.Open()
	for i := range 60 {
		_, err := WriteArtifact(t, g, "writer", fmt.Sprintf("drafts/%d.md", i%20), strings.Repeat("The tide comes in. ", 50+i))
		Must(t, err)
	}
	reader := p.Open()
	for _, settings := range []string{"repack.useDeltaBaseOffset=true", "repack.useDeltaBaseOffset=false"} {
		p.RunGit("-c", settings, "repack", "-adfq")
		packs, err := filepath.Glob(filepath.Join(p.Dir, ".git", "objects", "pack", "pack-*"))
		Must(t, err)
		for _, pack := range packs {
			Must(t, os.Rename(pack, filepath.Join(filepath.Dir(pack), "loose-"+filepath.Base(pack)[5:])))
		}
		for i := range 20 {
			blob := reader.State().GetLock(fmt.Sprintf("drafts/%d.md", i)).Blob
			if text, err := reader.ReadText(blob); err != nil || objects.BlobHash(text) != blob {
				t.Fatalf("with %s, draft %d cannot be read: %v", settings, i, err)
			}
		}
		p.VerifyRepo()
	}
}

func TestPackCountIsBounded(t *testing.T) {
	p := New(t, nil)
	for i := range 40 {
		g, err := gateway.Open(t.Context(), p.OpenRepo(disk.Disk{}), p.Keys, "main")
		Must(t, err)
		_, err = WriteArtifact(t, g, "writer", "drafts/a.md", fmt.Sprintln(i))
		Must(t, errors.Join(err, g.Close()))
	}
	packs, err := filepath.Glob(filepath.Join(p.Dir, ".git", "objects", "pack", "*.pack"))
	Must(t, err)
	if count := p.VerifyRepo(); count != 41 || len(packs) > objects.PacksPerMerge {
		t.Errorf("%d events are in %d packs", count, len(packs))
	}
}

func TestFailedAppendChangesNothing(t *testing.T) {
	p := New(t, nil)
	g := p.Open()
	before := g.State().Head()
	err := g.Append(t.Context(), func(tx *gateway.Tx) error {
		_, err := tx.Add(gateway.Draft{
			Cause: before.ID, Actor: events.Actor{Name: "writer"}, Payload: &events.Revision{},
			Writes: []gateway.Write{{Path: "drafts/a.md", Text: "text\n"}},
		})
		return errors.Join(err, errInjected)
	})
	if !errors.Is(err, errInjected) || g.State().Head() != before {
		t.Fatalf("Append returned %v and moved the head to %+v", err, g.State().Head())
	}
	_, err = WriteArtifact(t, g, "writer", "drafts/b.md", "b\n")
	Must(t, err)
	if g.State().GetLock("drafts/a.md").Version != 0 || g.State().IsDue("checker/check/a") || p.VerifyRepo() != 2 {
		t.Error("the failed append reached the state or the log")
	}
}

// `git repack` lists the packs to delete as it starts, and reads the refs only afterwards.
func TestRepackDuringAppendLosesNoEvents(t *testing.T) {
	p := New(t, nil)
	repackCount := 0
	g := p.OpenWithDisk(disk.Disk{Interceptor: func(operation, path string, operate func() error) error {
		if operation == "rename" && strings.HasSuffix(path, ".idx") {
			repackCount++
			p.RunGit("repack", "-q", "-A", "-d")
		}
		return operate()
	}})
	_, err := WriteArtifact(t, g, "writer", "drafts/a.md", "text\n")
	Must(t, err)
	if count := p.VerifyRepo(); count != 2 || repackCount != 1 {
		t.Errorf("the log has %d events after %d repacks", count, repackCount)
	}
}
