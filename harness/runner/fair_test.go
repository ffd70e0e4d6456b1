package runner

import (
	"context"
	"errors"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"
)

func TestSlotsAreGrantedInProportionToWeights(t *testing.T) {
	for _, slotCount := range []int{1, 4, 8} {
		synctest.Test(t, func(t *testing.T) {
			semaphore := NewFairSemaphore(slotCount)
			var mu sync.Mutex
			var grantOrder strings.Builder
			var wakes sync.WaitGroup
			busySlotCount, peakSlotCount := 0, 0
			recordUsage := func(name string, delta int) {
				mu.Lock()
				defer mu.Unlock()
				grantOrder.WriteString(name)
				busySlotCount += delta
				peakSlotCount = max(peakSlotCount, busySlotCount)
			}
			requestSlots := func(name string, weight int) {
				share := semaphore.AddShare(weight)
				for range 400 {
					wakes.Go(func() {
						_ = share.WithSlot(t.Context(), func() error { recordUsage(name, 1); time.Sleep(time.Second); recordUsage("", -1); return nil })
					})
				}
			}
			// Let share "a" use all slots first, to check that this does not lower its later priority.
			requestSlots("a", 3)
			time.Sleep(10500 * time.Millisecond)
			requestSlots("b", 1)
			wakes.Wait()
			if contendedOrder := grantOrder.String()[11*slotCount:][:200]; peakSlotCount != slotCount || strings.Count(contendedOrder, "b") < 47 || strings.Count(contendedOrder, "b") > 53 {
				t.Errorf("with %d slots, %d were held at once, in the order %s", slotCount, peakSlotCount, contendedOrder)
			}
		})
	}
}

func TestCanceledWaitLeaksNoSlot(t *testing.T) {
	share := NewFairSemaphore(1).AddShare(1)
	canceledCtx, cancel := context.WithCancel(t.Context())
	cancel()
	noop := func() error { return nil }
	if err := share.WithSlot(t.Context(), func() error { return share.WithSlot(canceledCtx, noop) }); !errors.Is(err, context.Canceled) || share.semaphore.freeSlotCount != 1 {
		t.Errorf("got %v, with %d slots free", err, share.semaphore.freeSlotCount)
	}
}
