package runner

import (
	"cmp"
	"context"
	"slices"
	"sync"
)

// FairSemaphore distributes slots among the runs of several projects by weighted fair queuing. A free slot is granted to the
// share with the lowest heldSlotCount/weight; the lowest virtualTime breaks ties.
type FairSemaphore struct {
	mu              sync.Mutex
	freeSlotCount   int
	waitingRequests []*slotRequest
	// virtualTime is the virtual time of the last grant. An idle share resumes from this value, so it accumulates no credit.
	virtualTime float64
}

// Share is one project's weighted part of a FairSemaphore.
type Share struct {
	semaphore     *FairSemaphore
	weight        float64
	heldSlotCount int
	virtualTime   float64
}

type slotRequest struct {
	*Share
	grantSignal chan struct{}
}

// NewFairSemaphore returns a semaphore with slotCount slots.
func NewFairSemaphore(slotCount int) *FairSemaphore { return &FairSemaphore{freeSlotCount: slotCount} }

// AddShare adds a project with the given weight.
func (f *FairSemaphore) AddShare(weight int) *Share {
	return &Share{semaphore: f, weight: float64(weight)}
}

// WithSlot runs action while holding a slot. A nil Share runs it immediately.
func (s *Share) WithSlot(ctx context.Context, action func() error) error {
	if s == nil {
		return action()
	}
	f, request := s.semaphore, &slotRequest{s, make(chan struct{})}
	f.updateAndGrant(func() {
		s.virtualTime, f.waitingRequests = max(s.virtualTime, f.virtualTime), append(f.waitingRequests, request)
	})
	defer f.updateAndGrant(func() {
		if index := slices.Index(f.waitingRequests, request); index >= 0 {
			f.waitingRequests = slices.Delete(f.waitingRequests, index, index+1)
		} else {
			f.freeSlotCount, s.heldSlotCount = f.freeSlotCount+1, s.heldSlotCount-1
		}
	})
	select {
	case <-ctx.Done():
		return ctx.Err()
	case <-request.grantSignal:
		return action()
	}
}

// updateAndGrant calls update under the mutex, and then grants the free slots.
func (f *FairSemaphore) updateAndGrant(update func()) {
	f.mu.Lock()
	defer f.mu.Unlock()
	for update(); f.freeSlotCount > 0 && len(f.waitingRequests) > 0; f.freeSlotCount-- {
		nextRequest := slices.MinFunc(f.waitingRequests, func(a, b *slotRequest) int {
			return cmp.Or(cmp.Compare(float64(a.heldSlotCount)/a.weight, float64(b.heldSlotCount)/b.weight), cmp.Compare(a.virtualTime, b.virtualTime))
		})
		f.waitingRequests = slices.DeleteFunc(f.waitingRequests, func(waitingRequest *slotRequest) bool { return waitingRequest == nextRequest })
		f.virtualTime, nextRequest.virtualTime, nextRequest.heldSlotCount = nextRequest.virtualTime, nextRequest.virtualTime+1/nextRequest.weight, nextRequest.heldSlotCount+1
		close(nextRequest.grantSignal)
	}
}
