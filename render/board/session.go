package board

import (
	"context"
	"maps"
	"reflect"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"spiral/events"
	"spiral/events/fault"
	"spiral/events/query"
	"spiral/events/state"
	"spiral/gateway"
	"spiral/gateway/live"
	"spiral/gateway/rules"
	"spiral/store"
)

const (
	// pollInterval is the interval at which a session with subscribers polls the runner's status and output, which no ref
	// stores.
	pollInterval = 100 * time.Millisecond
	// A session sleeps delayPerPage per notified page, plus twice their render time, so that rendering never starves a run.
	delayPerPage   = 3 * time.Millisecond
	maxRenderDelay = time.Second
	minDelay       = 30 * time.Millisecond
	// maxOutputBytes limits how much of a call's streamed output is read.
	maxOutputBytes  = 256 << 10
	maxCachedStates = 8
)

// timelineSession is one open timeline and the pages that subscribe to it.
type timelineSession struct {
	*gateway.Gateway
	board      *Board
	jobs       jobSet
	stateCache *gateway.StateCache
	pastStates memoCache[events.Hash, *state.State]

	// draft is the last uploaded draft, and signedExport is the last finished export. Each may be nil.
	draft        atomic.Pointer[uploadedDraft]
	signedExport atomic.Pointer[SignedExport]
	// takesGuesses is the setting of the last runner that this session started.
	takesGuesses atomic.Bool

	mu sync.Mutex
	// watchedTimelines is the set of other timelines whose state a page of this session has displayed.
	watchedTimelines map[string]bool
	currentSnapshot  *snapshot
	outputByCall     map[events.ID]string
	// changeSignal is closed and replaced when currentSnapshot or outputByCall changes.
	changeSignal       chan struct{}
	subscriberCount    int
	subscriptionSignal chan struct{}
}

// snapshot is one state of a timeline, with a cache of the pages rendered from it.
type snapshot struct {
	state *state.State
	local localStatus
	// id is unique to the snapshot, and sorts by creation time.
	id    string
	pages memoCache[Address, []byte]
	// statuses caches the project status by commit for all pages. renderNanos is the pages' total render time in nanoseconds.
	statuses    memoCache[events.Hash, query.Status]
	renderNanos atomic.Int64
}

// localStatus is everything that pages display and that is not in the timeline's log. A change invalidates the cached pages.
type localStatus struct {
	Alive bool
	Run   live.RunStatus
	Jobs  jobStates
	// Timelines lists main and the forks. tipByTimeline has the newest commit of each watched timeline.
	Timelines     []string
	tipByTimeline map[string]events.Hash
	draft         *uploadedDraft
	signedExport  *SignedExport
}

func newSnapshotID() string { return strings.TrimPrefix(events.NewID().String(), "evt_") }

// openSession returns the session of timeline, opening it on first use. An empty name selects the default timeline.
func (b *Board) openSession(timeline string) (_ *timelineSession, err error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	g := b.defaultGateway
	if timeline == "" {
		timeline = g.Timeline
	}
	if r := b.sessions[timeline]; r != nil {
		return r, nil
	}
	if timeline != store.Main && !rules.IsForkName(timeline) {
		return nil, fault.New(fault.Usage, "timeline %q not found", timeline)
	}
	if timeline != g.Timeline {
		tracker := g.Tracker
		if g, err = gateway.Open(b.ctx, g.Repo, g.Keys, timeline); err != nil {
			return nil, err
		}
		g.Tracker = tracker
	}
	r := &timelineSession{Gateway: g, board: b, stateCache: g.NewStateCache(), watchedTimelines: map[string]bool{}, changeSignal: make(chan struct{}), subscriptionSignal: make(chan struct{}, 1)}
	b.sessions[timeline] = r
	b.goroutines.Go(func() { r.watchChanges(b.ctx) })
	return r, nil
}

func (r *timelineSession) project() Project { return r.board.host.AttachGateway(r.Gateway) }

// refreshSnapshot reads the current state, and notifies the subscribers if it has changed.
func (r *timelineSession) refreshSnapshot(ctx context.Context) (_ *snapshot, hasChanged bool, err error) {
	if err = r.Refresh(ctx); err != nil {
		r.board.stopIfIndexDamaged(r, err)
		return nil, false, err
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	stream := live.NewStream(r.Gateway)
	local, err := r.readLocalStatus(stream)
	if err != nil {
		return nil, false, err
	}
	newSnapshot := &snapshot{state: r.State(), local: local}
	var outputByCall map[events.ID]string
	if newSnapshot.local.Alive {
		outputByCall = stream.ReadOutputs(maxOutputBytes)
	}
	if hasChanged = r.currentSnapshot == nil || r.currentSnapshot.state.Head() != newSnapshot.state.Head() || !reflect.DeepEqual(r.currentSnapshot.local, local); hasChanged {
		newSnapshot.id, r.currentSnapshot = newSnapshotID(), newSnapshot
	}
	if hasChanged = hasChanged || !maps.Equal(outputByCall, r.outputByCall); hasChanged {
		close(r.changeSignal)
		r.outputByCall, r.changeSignal = outputByCall, make(chan struct{})
	}
	return r.currentSnapshot, hasChanged, nil
}

// readLocalStatus requires r.mu.
func (r *timelineSession) readLocalStatus(stream live.Stream) (local localStatus, err error) {
	local = localStatus{
		Alive: r.project().IsRunning(), Run: stream.ReadStatus(), Jobs: r.jobs.copyStates(),
		tipByTimeline: map[string]events.Hash{}, draft: r.draft.Load(), signedExport: r.signedExport.Load(),
	}
	for timeline := range r.watchedTimelines {
		if local.tipByTimeline[timeline], err = gateway.ReadTimelineTip(r.Repo, timeline); err != nil {
			return local, err
		}
	}
	local.Timelines, err = gateway.ListTimelines(r.Repo)
	return local, err
}

// openOtherTimeline returns the up-to-date session of timeline, for a page of r that displays its state. From then on, each
// change of timeline invalidates the pages of r.
func (r *timelineSession) openOtherTimeline(timeline string) (*timelineSession, error) {
	otherSession, err := r.board.openSession(timeline)
	if err != nil {
		return nil, err
	}
	r.mu.Lock()
	r.watchedTimelines[otherSession.Timeline] = true
	r.mu.Unlock()
	return otherSession, otherSession.Refresh(r.board.ctx)
}

// latestSnapshot returns the last published snapshot and outputs, and a channel that is closed on the next change.
func (r *timelineSession) latestSnapshot() (*snapshot, map[events.ID]string, <-chan struct{}) {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.currentSnapshot, r.outputByCall, r.changeSignal
}

// addSubscribers adds delta to the subscriber count and returns the new count.
func (r *timelineSession) addSubscribers(delta int) int {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.subscriberCount += delta; delta > 0 && len(r.subscriptionSignal) == 0 {
		r.subscriptionSignal <- struct{}{}
	}
	return r.subscriberCount
}

// watchChanges refreshes the snapshot until ctx is canceled. It is idle while there are no subscribers.
func (r *timelineSession) watchChanges(ctx context.Context) {
	refChanges, _ := r.Repo.WatchTimeline(ctx, r.Timeline) // If file notifications are unavailable, polling detects each change.
	for {
		refChanged, tick := refChanges, time.After(pollInterval)
		pageCount := r.addSubscribers(0)
		if pageCount == 0 {
			refChanged, tick = nil, nil
		}
		select {
		case <-ctx.Done():
			return
		case <-r.subscriptionSignal:
		case <-refChanged:
		case <-tick:
		}
		// Ignore a refresh error here, because the next page request reports it.
		if currentSnapshot, hasChanged, _ := r.refreshSnapshot(ctx); hasChanged {
			time.Sleep(minDelay + time.Duration(pageCount)*delayPerPage)
			time.Sleep(min(2*time.Duration(currentSnapshot.renderNanos.Swap(0)), maxRenderDelay))
		}
	}
}

// stateAfter returns the timeline's state just after event.
func (r *timelineSession) stateAfter(event state.EventRow) (*state.State, error) {
	return r.pastStates.getOrCompute(event.Commit, maxCachedStates, func() (*state.State, error) { return r.stateCache.StateAfter(r.board.ctx, event) })
}

// memoCache computes each value once, even for concurrent callers. It is cleared when it reaches its size limit.
type memoCache[Key comparable, Value any] struct {
	mu     sync.Mutex
	values map[Key]func() (Value, error)
}

func (m *memoCache[Key, Value]) getOrCompute(key Key, limit int, compute func() (Value, error)) (Value, error) {
	m.mu.Lock()
	getValue := m.values[key]
	if getValue == nil {
		if m.values == nil || len(m.values) >= limit {
			m.values = map[Key]func() (Value, error){}
		}
		getValue = sync.OnceValues(compute)
		m.values[key] = getValue
	}
	m.mu.Unlock()
	value, err := getValue()
	if err != nil {
		m.mu.Lock()
		defer m.mu.Unlock()
		delete(m.values, key)
	}
	return value, err
}
