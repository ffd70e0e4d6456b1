package index_test

import (
	"errors"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"spiral/events"
	"spiral/events/table"
	"spiral/store/index"
)

var numbers = table.New[int]('n')

func requireNoError(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func requireRows(t *testing.T, view *table.View, expectedRows map[string]int) {
	t.Helper()
	for _, prefix := range []string{"", "1", "\xff"} {
		var got, expected []string
		for key, value := range numbers.Scan(view, prefix) {
			got = append(got, fmt.Sprint(key, "=", value))
		}
		for _, key := range slices.Sorted(maps.Keys(expectedRows)) {
			if strings.HasPrefix(key, prefix) {
				expected = append(expected, fmt.Sprint(key, "=", expectedRows[key]))
			}
		}
		if !slices.Equal(got, expected) {
			t.Fatalf("scan of %q:\n     got %q\nexpected %q", prefix, got, expected)
		}
	}
	for i := range 300 {
		expected, exists := expectedRows[makeKey(i)]
		if got, found := numbers.Get(view, makeKey(i)); got != expected || found != exists {
			t.Fatalf("row %q is %d (%v), expected %d (%v)", makeKey(i), got, found, expected, exists)
		}
	}
	requireNoError(t, view.Err())
}

func makeKey(i int) string { return strings.Repeat("\xff", i%7/5) + fmt.Sprint(i) }

// history pairs a view with the reference map that it must equal.
type history struct {
	view         *table.View
	base         index.Checkpoint
	position     int64
	expectedRows map[string]int
	// events is the set of events in this history.
	events map[events.ID]bool
}

func (h *history) applyRandomChanges(random *rand.Rand) {
	h.position++
	h.view.SetPosition(h.position)
	updatedRows, shouldRollBack := maps.Clone(h.expectedRows), random.IntN(5) == 0
	if h.view.RunAtomically(func() error {
		for range random.IntN(80) {
			if k := makeKey(random.IntN(300)); random.IntN(3) == 0 {
				numbers.Delete(h.view, k)
				delete(updatedRows, k)
			} else {
				updatedRows[k] = random.IntN(1000)
				numbers.Put(h.view, k, updatedRows[k])
			}
		}
		if shouldRollBack {
			return table.ErrCorrupt
		}
		return nil
	}) == nil {
		h.expectedRows = updatedRows
	}
}

// A view must always equal its reference map, and every checkpoint must keep its rows, even while diverged histories save
// alternately.
func TestViewsAndCheckpointsEqualAMap(t *testing.T) {
	x, err := index.Open(t.TempDir())
	requireNoError(t, err)
	lastHistory := runRandomHistories(t, x, &history{view: table.NewView(nil), expectedRows: map[string]int{}, events: map[events.ID]bool{}}, 2)

	fork, err := x.CreateChild(t.TempDir(), lastHistory.base)
	requireNoError(t, err)
	forkHistory := *lastHistory
	forkHistory.base, err = fork.FindCheckpoint(lastHistory.position, func(index.Checkpoint) bool { return true })
	requireNoError(t, err)
	forkHistory.view, forkHistory.events = table.NewView(fork.RowsAt(forkHistory.base)), maps.Clone(lastHistory.events)
	runRandomHistories(t, x, lastHistory, 3)
	runRandomHistories(t, fork, &forkHistory, 4)
	requireNoError(t, errors.Join(x.Close(), fork.Close()))
}

// runRandomHistories applies random changes to diverging histories, and returns one of them just after a save.
func runRandomHistories(t *testing.T, x *index.Index, initialHistory *history, seed uint64) (lastHistory *history) {
	random, histories := rand.New(rand.NewPCG(1, seed)), []*history{initialHistory}
	savedCheckpoints, rowsByEvent := map[index.Checkpoint]bool{}, map[events.ID]map[string]int{initialHistory.base.Event: initialHistory.expectedRows}
	for range 80 {
		h := histories[random.IntN(len(histories))]
		if random.IntN(12) == 0 {
			h = &history{h.view.Snapshot(), h.base, h.position, h.expectedRows, maps.Clone(h.events)}
			histories = append(histories, h)
		}
		h.applyRandomChanges(random)
		requireRows(t, h.view, h.expectedRows)
		if random.IntN(2) == 0 {
			checkpoint := index.Checkpoint{Position: h.position, Event: events.NewID()}
			h.events[checkpoint.Event], rowsByEvent[checkpoint.Event] = true, h.expectedRows
			savedCheckpoint, err := x.Save(h.view, h.base, checkpoint, func(c index.Checkpoint) bool { return h.events[c.Event] })
			requireNoError(t, err)
			if savedCheckpoints[savedCheckpoint] = true; savedCheckpoint.Position > 0 && !h.events[savedCheckpoint.Event] {
				t.Fatal("a save returned another history's checkpoint")
			}
			if savedCheckpoint.Event == checkpoint.Event && random.IntN(2) == 0 {
				h.view, h.base = table.NewView(x.RowsAt(savedCheckpoint)), savedCheckpoint
				lastHistory = &history{h.view.Snapshot(), h.base, h.position, h.expectedRows, maps.Clone(h.events)}
			}
		}
	}
	if len(histories) < 3 {
		t.Fatal("the seed must produce diverging histories")
	}
	for checkpoint := range savedCheckpoints {
		requireRows(t, table.NewView(x.RowsAt(checkpoint)), rowsByEvent[checkpoint.Event])
	}
	return lastHistory
}

func TestBloomFilterSeesRowsFromEveryWriter(t *testing.T) {
	dir := t.TempDir()
	x, err := index.Open(dir)
	requireNoError(t, err)
	otherIndex, err := index.Open(dir)
	requireNoError(t, err)
	var savedCheckpoint index.Checkpoint
	for round, writer := range []*index.Index{x, x, otherIndex, x} {
		view := table.NewView(writer.RowsAt(savedCheckpoint))
		view.SetPosition(int64(round + 1))
		for i := range 9000 >> (4 * min(round, 1)) {
			numbers.Put(view, fmt.Sprint(round, "/", i), i)
		}
		savedCheckpoint, err = writer.Save(view, savedCheckpoint, index.Checkpoint{Position: int64(round + 1)}, func(index.Checkpoint) bool { return true })
		requireNoError(t, err)
		for savedRound := range 5 {
			if _, found := numbers.Get(table.NewView(x.RowsAt(savedCheckpoint)), fmt.Sprint(savedRound, "/7")); found != (savedRound <= round) {
				t.Errorf("after save %d, lookup of a row of save %d returned found=%v", round, savedRound, found)
			}
		}
	}
	requireNoError(t, errors.Join(x.Close(), otherIndex.Close()))
}
