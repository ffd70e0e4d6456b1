package checkout

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"spiral/events"
	"spiral/events/fault"
	"spiral/store"
	"spiral/store/disk"
	"spiral/store/git"
	"spiral/store/objects"
)

// checkoutMarker is written before git locks the index, so that a lock left by a crash can be distinguished from a lock held by
// the user.
type checkoutMarker struct {
	Timeline string
	Move
}

func (c Checkout) markerPath() string { return filepath.Join(c.Repo.GitDir, "spiral-checkout") }

type gitCommand struct {
	args  []string
	stdin string
}

// runWithMarker writes the marker, runs commands, and removes the marker if they all succeed.
func (c Checkout) runWithMarker(ctx context.Context, move Move, commands ...gitCommand) error {
	text, err := json.Marshal(checkoutMarker{c.Timeline, move})
	if err == nil {
		err = os.WriteFile(c.markerPath(), text, 0o644)
	}
	for i := 0; i < len(commands) && err == nil; i++ {
		_, err = c.Repo.Git().RunWithInput(ctx, commands[i].stdin, commands[i].args...)
	}
	if err != nil {
		return err
	}
	return os.Remove(c.markerPath())
}

// RunExclusively acquires the checkout lock, rolls back any interrupted checkout, and calls operation.
func (c Checkout) RunExclusively(ctx context.Context, operation func() error) error {
	return c.Repo.NewLock("checkout").WithLock(func() error {
		if err := c.recoverInterrupted(context.WithoutCancel(ctx)); err != nil {
			return fault.New(fault.Failed, "cannot roll back an interrupted checkout: %s", events.TruncateLine(err.Error(), 300)).WithHint(disk.WriteFailureHint)
		}
		return operation()
	})
}

func (c Checkout) recoverInterrupted(ctx context.Context) error {
	text, err := os.ReadFile(c.markerPath())
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	marker := checkoutMarker{Timeline: c.Timeline}
	if json.Unmarshal(text, &marker) != nil {
		return os.Remove(c.markerPath()) // the crash occurred before git started
	}
	move := marker.Move
	c.Timeline = marker.Timeline
	branch := store.BranchRef(c.Timeline)
	for _, lockedPath := range []string{filepath.Join(c.Repo.GitDir, "index"), filepath.Join(c.Repo.GitDir, "HEAD"), c.Repo.Refs.Path(branch)} {
		if err := git.WaitForLockRelease(lockedPath + ".lock"); err != nil {
			return err
		}
	}
	tip, err := c.Repo.Refs.Read(branch)
	if err == nil && tip == move.From && c.Repo.WorkTree != "" && c.DescribeBusyState() == "" {
		err = c.rollBackMove(ctx, move)
	}
	if err != nil {
		return err
	}
	return os.Remove(c.markerPath())
}

// rollBackMove restores the files that git had removed, written or partially written. Files with any other content are the
// user's and are kept.
func (c Checkout) rollBackMove(ctx context.Context, move Move) error {
	changes, err := objects.DiffTrees(c.Repo.Objects, move.FromTree, move.ToTree)
	if err != nil {
		return err
	}
	var entries, pathsToRestore strings.Builder
	for _, change := range changes {
		fmt.Fprintf(&entries, "%o %s\t%s\x00", change.OldMode, change.Old, change.Path)
		isRemoved, err := c.removeIfWrittenByCheckout(change)
		if err != nil {
			return err
		}
		if isRemoved && !change.Old.IsZero() {
			pathsToRestore.WriteString(change.Path + "\x00")
		}
	}
	runner := c.Repo.Git()
	if _, err := runner.RunWithInput(ctx, entries.String(), "update-index", "-z", "--index-info"); err != nil {
		return err
	}
	_, err = runner.RunWithInput(ctx, pathsToRestore.String(), "checkout-index", "-u", "-z", "--stdin")
	return err
}

func (c Checkout) removeIfWrittenByCheckout(change events.Change) (bool, error) {
	workTreeContent, err := os.ReadFile(c.AbsolutePath(change.Path))
	if err != nil || change.New.IsZero() {
		return errors.Is(err, fs.ErrNotExist), nil
	}
	targetContent, err := c.Repo.Objects.Read(change.New, objects.BlobType)
	if err != nil || !bytes.HasPrefix(targetContent, workTreeContent) {
		return false, err
	}
	return true, os.Remove(c.AbsolutePath(change.Path))
}
