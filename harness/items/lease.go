package items

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"os"
	"slices"
	"sync"
	"time"

	"spiral/events"
	"spiral/events/routing"
	"spiral/events/state"
	"spiral/gateway"
	"spiral/harness"
	"spiral/store"
)

// errLeased means that another worker holds the step, or that the step is no longer due.
var errLeased = errors.New("the step is leased by another worker, or no longer due")

var readHostname = sync.OnceValue(func() string {
	name, _ := os.Hostname() // ignore the error: the clone's directory is a nearly unique key
	return name
})

func deriveMachineKey(repo *store.Repo) events.Key {
	return events.NewKey(readHostname(), repo.CommonDir)
}

func newLivenessLock(repo *store.Repo, worker events.Key) store.Lock {
	return repo.NewLock("worker-" + worker.String())
}

// isLeaseLive reports whether lease has not expired and, if its worker belongs to this clone, that worker is still running.
func isLeaseLive(repo *store.Repo, lease *events.Lease) bool {
	return time.Now().Before(lease.ExpiresAt) && (lease.Machine != deriveMachineKey(repo) || newLivenessLock(repo, lease.Worker).IsHeld())
}

// isLeased reports whether a live worker holds the lease on the step of task.
func isLeased(repo *store.Repo, s *state.State, task events.TaskID) bool {
	_, step, name := task.Split()
	itemName, _ := s.GetItem(name)
	lease, hasLease := itemName.FindLease(routing.Step(step))
	return hasLease && isLeaseLive(repo, &lease)
}

// worker holds the leases of one wake on one item.
type worker struct {
	key events.Key
	// isExclusive is set if the engine assigns a step to one worker at a time, so that any existing lease is stale.
	isExclusive bool

	gateway  *gateway.Gateway
	itemName string
	// baseEvent supplies the cause, actor, target and trace of the lease events.
	baseEvent events.Event
}

// withWorker calls action with a new worker. It renews the worker's leases while action runs, and then releases them.
func withWorker(ctx context.Context, g *gateway.Gateway, baseEvent events.Event, action func(*worker) error) error {
	w := &worker{key: events.NewKey(rand.Text()), gateway: g, baseEvent: baseEvent}
	w.itemName, _ = events.ParseItemName(baseEvent.Target)
	livenessLock := newLivenessLock(g.Repo, w.key)
	defer livenessLock.RemoveFile()
	return livenessLock.WithLock(func() error {
		stopRenewing := harness.RepeatInBackground(ctx, w.leaseDuration()/3, func(ctx context.Context) {
			// Ignore the error: after a failed renewal the lease expires, and another worker claims the step.
			_ = w.extendLeases(ctx, time.Now().Add(w.leaseDuration()))
		})
		err := action(w)
		stopRenewing()
		releaseErr := w.extendLeases(context.WithoutCancel(ctx), time.Time{})
		return cmp.Or(err, releaseErr)
	})
}

func (w *worker) leaseDuration() time.Duration { return w.gateway.State().Council().Work.Lease }

func (w *worker) listLeases(s *state.State) []events.Lease {
	itemName, _ := s.GetItem(w.itemName)
	return slices.DeleteFunc(slices.Clone(itemName.Leases), func(lease events.Lease) bool { return lease.Worker != w.key })
}

// holdsLease reports whether the worker holds a lease on any step of its item.
func (w *worker) holdsLease(s *state.State) bool { return len(w.listLeases(s)) > 0 }

func (w *worker) extendLeases(ctx context.Context, expiryTime time.Time) error {
	if !w.holdsLease(w.gateway.State()) {
		return nil
	}
	return w.gateway.Append(ctx, func(tx *gateway.Tx) error {
		for _, lease := range w.listLeases(tx.State()) {
			if err := w.addLease(tx, &events.Lease{StepRef: lease.StepRef, ExpiresAt: expiryTime}); err != nil {
				return err
			}
		}
		return nil
	})
}

// claimStep appends a lease on a step that is due and that no live worker holds, or returns errLeased.
func (w *worker) claimStep(tx *gateway.Tx, step routing.Step) error {
	itemName, _ := tx.State().GetItem(w.itemName)
	existingLease, found := itemName.FindLease(step)
	if !itemName.Next.HasStep(step) || found && !w.isExclusive && isLeaseLive(w.gateway.Repo, &existingLease) {
		return errLeased
	}
	if found {
		newLivenessLock(w.gateway.Repo, existingLease.Worker).RemoveFile()
	}
	return w.addLease(tx, &events.Lease{Step: step, Worker: w.key, ExpiresAt: time.Now().Add(w.leaseDuration()), ExpiredWorker: existingLease.Worker})
}

func (w *worker) addLease(tx *gateway.Tx, lease *events.Lease) error {
	event := w.baseEvent
	lease.Machine, lease.ExpiresAt, event.Payload = deriveMachineKey(w.gateway.Repo), lease.ExpiresAt.UTC().Truncate(time.Millisecond), lease
	_, err := tx.Add(gateway.Draft{Event: event})
	return err
}
