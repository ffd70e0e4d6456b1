package gateway

import (
	"context"
	"fmt"
	"strconv"
	"strings"

	"spiral/events"
	"spiral/store/objects"
)

// DiffForeignCommits lists the files that differ between two commits. base may be zero. Unlike DiffCommits, it accepts trees that
// the log refuses, so that the caller can refuse each file separately.
func (g *Gateway) DiffForeignCommits(ctx context.Context, base, tip events.Hash) (changes []events.Change, _ error) {
	if base.IsZero() {
		base = objects.Object{Type: objects.TreeType}.Hash()
	}
	listing, err := g.Repo.Git().Run(ctx, "diff-tree", "-r", "-z", "--raw", "--no-renames", base.String(), tip.String())
	if err != nil {
		return nil, err
	}
	// Each change is ":OLD_MODE NEW_MODE OLD_BLOB NEW_BLOB STATUS", followed by its path.
	for fields := strings.Split(listing, "\x00"); len(fields) > 1; fields = fields[2:] {
		change := events.Change{Path: fields[1]}
		values := strings.Fields(strings.TrimPrefix(fields[0], ":"))
		if len(values) != 5 {
			return nil, fmt.Errorf("invalid output of git diff-tree: %q", fields[0])
		}
		if change.OldMode, change.Old, err = parseTreeEntry(values[0], values[2]); err != nil {
			return nil, err
		}
		if change.NewMode, change.New, err = parseTreeEntry(values[1], values[3]); err != nil {
			return nil, err
		}
		changes = append(changes, change)
	}
	return changes, nil
}

func parseTreeEntry(octalMode, hexadecimalHash string) (_ events.Mode, hash events.Hash, _ error) {
	mode, err := strconv.ParseUint(octalMode, 8, 32)
	if err == nil && mode != 0 {
		err = hash.UnmarshalText([]byte(hexadecimalHash))
	}
	return events.Mode(mode), hash, err
}

// dropDuplicateIntake reports whether entry merges, records or decides foreign commits that another clone handled first. Such an
// event is dropped instead of superseded, because nothing that it contains is lost.
func (r *reappender) dropDuplicateIntake(entry *events.Entry) bool {
	isRelayedEdit := entry.Actor.Via != "" && len(entry.Changes) > 0
	if !isRelayedEdit && entry.Type() != events.ForeignMerged && entry.Type() != events.ForeignDecided || entry.Key.IsZero() || !r.state.HasKey(entry.Key) {
		return false
	}
	r.causeByDroppedID[entry.ID], r.supersededIDs[entry.ID] = entry.Cause, isRelayedEdit
	if cause, isDropped := r.causeByDroppedID[entry.Cause]; isDropped {
		r.causeByDroppedID[entry.ID] = cause
	}
	return true
}
