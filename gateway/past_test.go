package gateway_test

import (
	"fmt"
	"testing"

	"spiral/events"
	. "spiral/gateway/gatewaytest"
)

func TestStateCacheReturnsStatesInAnyOrder(t *testing.T) {
	p := New(t, nil)
	writer := p.Open()
	var ids []events.ID
	for i := range 600 {
		id, err := WriteArtifact(t, writer, "writer", "drafts/a.md", fmt.Sprint("Take ", i))
		Must(t, err)
		ids = append(ids, id)
	}
	// The index of a fresh clone has no checkpoint among these events.
	clone := *p
	clone.Dir = t.TempDir()
	p.RunGit("clone", "-q", "--mirror", ".", clone.Dir+"/.git")
	g := clone.Open()
	cache := g.NewStateCache()
	for _, i := range []int{598, 300, 599, 0, 254, 255, 256, 520, 511, 300} {
		row, _ := g.State().GetEvent(ids[i])
		pastState, err := cache.StateAfter(t.Context(), row)
		Must(t, err)
		text, err := g.ReadText(pastState.GetLock("drafts/a.md").Blob)
		if _, hasNextEvent := pastState.GetEvent(ids[min(i+1, 599)]); err != nil || text != fmt.Sprint("Take ", i) || pastState.Head().ID != ids[i] || hasNextEvent && i < 599 {
			t.Errorf("after write %d the text is %q (%v), and the next event is known: %t", i, text, err, hasNextEvent)
		}
	}
}
