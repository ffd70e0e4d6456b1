package git

import (
	"context"
	"fmt"
	"slices"
)

// Version is git's major and minor number.
type Version [2]int

// MinVersion is the oldest supported git. MinDurableVersion is the oldest that can sync refs and loose objects.
var (
	MinVersion        = Version{2, 32}
	MinDurableVersion = Version{2, 36}
)

func (v Version) String() string { return fmt.Sprintf("%d.%d", v[0], v[1]) }

// Before reports whether v is older than another version.
func (v Version) Before(other Version) bool { return slices.Compare(v[:], other[:]) < 0 }

// ReadInstalledVersion returns the version of the git on PATH.
func ReadInstalledVersion(ctx context.Context) (v Version, err error) {
	text, err := Git{}.Run(ctx, "version")
	if err != nil {
		return v, err
	}
	if _, err := fmt.Sscanf(text, "git version %d.%d", &v[0], &v[1]); err != nil {
		return v, fmt.Errorf("cannot parse git version %.80q", text)
	}
	return v, nil
}
