package index_test

import (
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"spiral/events"
	"spiral/events/table"
	"spiral/store/index"
)

var texts = table.New[string]('t')

func acceptAnyCheckpoint(index.Checkpoint) bool { return true }

// readAllRows reads the rows of each checkpoint, by scan and by key.
func readAllRows(dir string) (results []string, err error) {
	x, err := index.OpenExisting(dir)
	if err != nil {
		return nil, err
	}
	defer func() { err = errors.Join(err, x.Close()) }()
	for _, position := range []int64{1, math.MaxInt64} {
		checkpoint, err := x.FindCheckpoint(position, acceptAnyCheckpoint)
		if err != nil {
			return nil, err
		}
		view := table.NewView(x.RowsAt(checkpoint))
		results = append(results, fmt.Sprint(checkpoint))
		for key, value := range texts.Scan(view, "") {
			results = append(results, key, value)
		}
		for i := 0; i < 120; i += 7 {
			value, found := texts.Get(view, makeKey(i))
			results = append(results, fmt.Sprint(value, found))
		}
		if err := view.Err(); err != nil {
			return nil, err
		}
	}
	return results, nil
}

// The test corrupts each page at random offsets and in its first bytes, which contain the row count and row pointers.
func TestBitFlipIsDetectedOrHarmless(t *testing.T) {
	dir := t.TempDir()
	x, err := index.Open(dir)
	requireNoError(t, err)
	var savedCheckpoint index.Checkpoint
	for round := range 2 {
		view := table.NewView(x.RowsAt(savedCheckpoint))
		view.SetPosition(int64(round + 1))
		for i := 0; i < 120; i += round + 1 {
			texts.Put(view, makeKey(i), strings.Repeat(fmt.Sprint(i, round), 10+i/119*1500))
		}
		savedCheckpoint, err = x.Save(view, savedCheckpoint, index.Checkpoint{Position: int64(round + 1), Event: events.NewID()}, acceptAnyCheckpoint)
		requireNoError(t, err)
	}
	requireNoError(t, x.Close())
	expected, err := readAllRows(dir)
	requireNoError(t, err)
	files, err := filepath.Glob(filepath.Join(dir, "*", "rows.db"))
	requireNoError(t, err)
	originalData, err := os.ReadFile(files[0])
	requireNoError(t, err)

	random, detectedCount := rand.New(rand.NewPCG(1, 2)), 0
	for page := 0; page < len(originalData); page += 4096 {
		for _, offset := range []int{0, 4, 9, 11, 16, 20, 4095, random.IntN(4096), 4000 + random.IntN(90), 3000 + random.IntN(1000)} {
			corruptedData := slices.Clone(originalData)
			corruptedData[page+offset] ^= 1 << random.IntN(8)
			requireNoError(t, os.WriteFile(files[0], corruptedData, 0o644))
			if got, err := readAllRows(dir); errors.Is(err, table.ErrCorrupt) {
				detectedCount++
			} else if err != nil || !slices.Equal(got, expected) {
				t.Errorf("after corrupting byte %d of page %d, the results differ: %v", offset, page/4096, err)
			}
		}
	}
	if detectedCount == 0 {
		t.Error("no corruption was detected, so the test did not affect the index")
	}
}
