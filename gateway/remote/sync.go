package remote

import (
	"cmp"
	"context"
	"math/rand/v2"
	"time"

	"spiral/events"
	"spiral/events/fault"
	"spiral/events/state"
	"spiral/gateway"
	"spiral/store"
)

// maxPushAttempts limits the attempts to push when other clones push first.
const maxPushAttempts = 30

// Report describes the result of a pull or a sync.
type Report struct {
	ReceivedCount   int64 `json:"received"`
	PushedCount     int64 `json:"pushed"`
	ReappendedCount int   `json:"reappended"`
	// SupersededEvents lists the local events that were no longer valid after the remote's events.
	SupersededEvents []events.Event `json:"-"`
	// ForeignCommits holds the remote's commits that are not events, or is nil.
	ForeignCommits *gateway.UnrecordedCommits `json:"-"`
	// LostCount is the number of previously pushed events that the remote no longer has.
	LostCount int64 `json:"-"`
	// Refusal is the error of a pull or sync that the remote or a rule refused, or nil.
	Refusal error `json:"-"`
	// UnpushedAssetCount is the number of assets that were not uploaded, and AssetsError is the reason.
	UnpushedAssetCount int    `json:"assets_kept,omitempty"`
	AssetsError        string `json:"assets_error,omitempty"`
}

// PullEvents fetches and folds the remote's valid events. Report.CheckPushable tells whether a push is possible afterwards.
func (r *Remote) PullEvents(ctx context.Context) (report Report, err error) {
	err = r.withSyncLock(&report, func() error { return r.pullLocked(ctx, &report) })
	return report, err
}

// pullAndCheckPushable calls PullEvents, and returns an error unless a push is allowed afterwards.
func (r *Remote) pullAndCheckPushable(ctx context.Context) error {
	report, err := r.PullEvents(ctx)
	if err != nil {
		return err
	}
	return report.CheckPushable()
}

// ReceiveFetched is like PullEvents for commits that git has already fetched. It does not contact the remote.
func (r *Remote) ReceiveFetched(ctx context.Context) (report Report, err error) {
	err = r.withSyncLock(&report, func() error {
		if err := r.advancePushedRef(ctx); err != nil {
			return err
		}
		return r.receiveTip(ctx, &report)
	})
	return report, err
}

// SyncEvents pulls, and pushes the events that the remote lacks. If shouldRestore is set, it also pushes events that the remote
// has lost.
func (r *Remote) SyncEvents(ctx context.Context, shouldRestore bool) (report Report, err error) {
	err = r.withSyncLock(&report, func() error { return r.syncLocked(ctx, shouldRestore, &report) })
	return report, err
}

func (r *Remote) withSyncLock(report *Report, operation func() error) error {
	err := r.Gateway.Repo.NewLock("sync").WithLock(operation)
	if err != nil && fault.FindKind(err) == fault.Refused {
		report.Refusal = err
	}
	if r.OnSync != nil {
		r.OnSync(*report)
	}
	return err
}

// SyncIfUnpushed calls SyncEvents only if there are unpushed events.
func (r *Remote) SyncIfUnpushed(ctx context.Context) error {
	unpushedCount, err := r.CountUnpushed(ctx)
	if err == nil && unpushedCount > 0 {
		_, err = r.SyncEvents(ctx, false)
	}
	return err
}

// pushOptimistically is like SyncIfUnpushed, for a clone that pushes often. It fetches only after a push shows that the remote
// has moved.
func (r *Remote) pushOptimistically(ctx context.Context) error {
	if unpushedCount, err := r.CountUnpushed(ctx); err != nil || unpushedCount == 0 {
		return err
	}
	// Wait for the rate limiter before reading the head, so that this push includes the events appended meanwhile.
	if err := r.waitForPushLimit(ctx); err != nil {
		return err
	}
	var report Report
	return r.withSyncLock(&report, func() error {
		tip, tipErr := r.ReadTip(r.Gateway.Timeline)
		pushedCommit, pushedErr := r.findLastPushed(ctx)
		// Push without fetching only if there is no rate limit, because a rejected push would count against the limit.
		if cmp.Or(tipErr, pushedErr) == nil && tip == pushedCommit && !r.isRateLimited() && r.pushTimeline(ctx, tip, &report) == nil {
			return nil
		}
		return r.syncLocked(ctx, false, &report)
	})
}

func (r *Remote) syncLocked(ctx context.Context, shouldRestore bool, report *Report) error {
	var failedTip events.Hash
	var pushErr error
	for attempt := range maxPushAttempts {
		if err := r.pullLocked(ctx, report); err != nil {
			return err
		}
		tip, err := r.ReadTip(r.Gateway.Timeline)
		if pushErr != nil && tip == failedTip || err != nil {
			return cmp.Or(err, pushErr)
		}
		if err := report.CheckPushable(); err != nil && (!shouldRestore || report.ForeignCommits != nil) {
			return err
		}
		if failedTip, pushErr = tip, r.pushTimeline(ctx, tip, report); pushErr == nil {
			return nil
		}
		time.Sleep(rand.N(time.Duration(attempt+1) * 20 * time.Millisecond))
	}
	return pushErr
}

func (r *Remote) pullLocked(ctx context.Context, report *Report) error {
	g := r.Gateway
	if err := g.Refresh(ctx); err != nil {
		return err
	}
	// Advance PushedRef first, because a clone or a plain `git pull` may have fetched events that no sync recorded as pushed.
	if err := r.advancePushedRef(ctx); err != nil {
		return err
	}
	if err := r.FetchRefs(ctx); err != nil {
		return err
	}
	if err := r.receiveTip(ctx, report); err != nil {
		return err
	}
	if err := r.recordForgeEdits(ctx, report); err != nil {
		return err
	}
	spool, err := g.Repo.Refs.Read(fetchedSpoolRef)
	if err != nil {
		return err
	}
	return g.RecordDenials(ctx, spool)
}

func (r *Remote) receiveTip(ctx context.Context, report *Report) error {
	g := r.Gateway
	if err := r.checkNotReplaced(ctx); err != nil {
		return err
	}
	tip, tipErr := r.ReadTip(g.Timeline)
	pushedCommit, pushedErr := r.findLastPushed(ctx)
	if err := cmp.Or(tipErr, pushedErr); err != nil {
		return err
	}
	result, err := g.ReceiveRemote(ctx, tip, pushedCommit)
	r.receivedCount.Add(result.ReceivedCount)
	report.ReceivedCount, report.ReappendedCount = report.ReceivedCount+result.ReceivedCount, max(report.ReappendedCount, result.ReappendedCount)
	report.SupersededEvents = append(report.SupersededEvents, result.SupersededEvents...)
	report.ForeignCommits, report.LostCount = result.ForeignCommits, result.LostCount
	if err == nil && result.ForeignCommits != nil {
		err = r.clearAbsorbedForeign(ctx, tip, report)
	}
	if err != nil {
		return err
	}
	return r.advancePushedRef(ctx)
}

// recordForgeEdits calls RecordForgeEdits, unless the remote has lost events or has an unrelated history.
func (r *Remote) recordForgeEdits(ctx context.Context, report *Report) error {
	foreignCommits := report.ForeignCommits
	if r.RecordForgeEdits == nil || report.LostCount > 0 || foreignCommits != nil && foreignCommits.Base.IsZero() {
		return nil
	}
	previousChangePosition := r.Gateway.State().Head().LastChangePosition
	if err := r.RecordForgeEdits(ctx, foreignCommits); err != nil || foreignCommits == nil {
		return err
	}
	// Count a recorded edit as received, because it may make a call that waits for a claim unnecessary.
	if r.Gateway.State().Head().LastChangePosition != previousChangePosition {
		r.receivedCount.Add(1)
	}
	return r.clearAbsorbedForeign(ctx, foreignCommits.Tip(), report)
}

// clearAbsorbedForeign removes the foreign commits from report if this clone has already absorbed them.
func (r *Remote) clearAbsorbedForeign(ctx context.Context, tip events.Hash, report *Report) error {
	sharedCommit, err := r.Gateway.Repo.FindMergeBase(ctx, r.Gateway.State().Head().Commit, tip)
	if sharedCommit == tip {
		report.ForeignCommits, report.LostCount = nil, 0
	}
	return err
}

// findLastPushed returns the newest event of the timeline that the remote is known to have had.
func (r *Remote) findLastPushed(ctx context.Context) (events.Hash, error) {
	lastPushedCommit, err := r.Gateway.Repo.Refs.Read(store.PushedRef(r.Gateway.Timeline))
	if err != nil {
		return lastPushedCommit, err
	}
	return r.Gateway.FindSharedEvent(ctx, lastPushedCommit)
}

// advancePushedRef advances the ref of the last event known to be on the remote. It never moves the ref back.
func (r *Remote) advancePushedRef(ctx context.Context) error {
	g := r.Gateway
	tip, tipErr := r.ReadTip(g.Timeline)
	sharedCommit, sharedPosition, sharedErr := g.FindSharedPosition(ctx, tip)
	lastPushedCommit, lastPushedErr := r.findLastPushed(ctx)
	lastPushedPosition, positionErr := g.FindPosition(lastPushedCommit)
	if err := cmp.Or(tipErr, sharedErr, lastPushedErr, positionErr); err != nil {
		return err
	}
	if err := g.DisownRemoteCommits(ctx, tip); err != nil || sharedPosition <= lastPushedPosition {
		return err
	}
	return g.Repo.Refs.Set(store.PushedRef(g.Timeline), sharedCommit)
}

func (r *Remote) pushTimeline(ctx context.Context, tip events.Hash, report *Report) error {
	s := r.Gateway.State()
	head := s.Head()
	if err := r.Gateway.RefuseReset(ctx); err != nil {
		return err
	}
	if err := r.pushAssets(ctx, s, report); err != nil || head.Commit == tip {
		return err
	}
	_, sharedPosition, err := r.Gateway.FindSharedPosition(ctx, tip)
	if err != nil {
		return err
	}
	// Use --force-with-lease: if the remote was rolled back since the fetch, a plain push would hide the rollback.
	var leaseFlags []string
	if isAncestorEvent(s, r.Gateway, tip) {
		leaseFlags = []string{"--force-with-lease=" + r.remoteRef(r.Gateway.Timeline) + ":" + tip.String()}
	}
	if err := r.PushBranch(ctx, r.Gateway.Timeline, head.Commit, leaseFlags...); err != nil {
		return err
	}
	report.PushedCount, report.LostCount = head.Position-sharedPosition, 0
	return r.advancePushedRef(ctx)
}

// isAncestorEvent reports whether the head of s descends from event, so that pushing the head is a fast-forward.
func isAncestorEvent(s *state.State, g *gateway.Gateway, event events.Hash) bool {
	entry, _, err := g.ReadEntry(event)
	if err != nil {
		return false
	}
	row, _ := s.GetEvent(entry.ID)
	return row.Commit == event
}

// CountUnpushed returns the number of events that the remote is not known to have. It does not contact the remote.
func (r *Remote) CountUnpushed(ctx context.Context) (int64, error) {
	tip, tipErr := r.ReadTip(r.Gateway.Timeline)
	_, position, err := r.Gateway.FindSharedPosition(ctx, tip)
	return r.Gateway.State().Head().Position - position, cmp.Or(tipErr, err)
}

// CheckPushable returns the reason why no push is allowed, or nil.
func (r *Report) CheckPushable() error {
	switch {
	case r.ForeignCommits != nil && r.ForeignCommits.Base.IsZero() && !r.ForeignCommits.IsUnrelated():
		return fault.New(fault.Refused, "the remote contains another Spiral project").WithHint("Check the remote's URL with `git remote -v`.")
	case r.ForeignCommits != nil && r.LostCount > 0:
		return fault.New(fault.Refused, "the remote's history was rewritten, or merged by git, and %d of its events are no longer on the first-parent chain", r.LostCount).WithStep(fault.AbsorbOrReject)
	case r.ForeignCommits != nil:
		return fault.New(fault.Refused, "the remote has commits that are not events, starting at %w", r.ForeignCommits.Refusal).WithStep(fault.AbsorbOrReject)
	case r.LostCount > 0:
		return fault.New(fault.Refused, "the remote was rolled back, and has lost %d of its events", r.LostCount).
			WithStep(fault.RestoreRemote)
	}
	return nil
}

// FindLastPushedID returns the ID of the last event known to have reached the remote. It does not contact the remote.
func (r *Remote) FindLastPushedID(ctx context.Context) (events.ID, error) {
	pushedCommit, err := r.findLastPushed(ctx)
	if err != nil {
		return events.ID{}, err
	}
	entry, _, err := r.Gateway.ReadEntry(pushedCommit)
	if err != nil {
		return events.ID{}, err
	}
	return entry.ID, nil
}
