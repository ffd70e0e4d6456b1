package project

import (
	"cmp"
	"context"

	"spiral/events"
	"spiral/events/fault"
	"spiral/events/state"
	"spiral/gateway"
	"spiral/gateway/actions"
	"spiral/gateway/calls"
	"spiral/gateway/remote"
	"spiral/gateway/review"
	"spiral/harness/runner"
	"spiral/store"
)

// newRemoteSession returns a run's session with lease.Remote. It sets lease.CheckFunding, so that every claim checks a fork's
// funding, since another clone may close the fork during the run.
func (p *Project) newRemoteSession(lease *remote.Lease, reviews *review.Manager, onError func(error)) *runner.RemoteSession {
	remoteSession := &runner.RemoteSession{
		Remote: lease.Remote, Lease: lease, Reviews: reviews, OnError: onError,
		OnSubmitted: func(submission review.SubmitResult) { p.env.notify(ReviewSubmitted{submission}) },
	}
	lease.OnRetry = remoteSession.ReportError
	lease.CheckFunding = func(ctx context.Context) error { return p.checkFunding(ctx, true) }
	return remoteSession
}

// selectLease returns the lease that authorizes a run's paid calls. remoteSession is nil if the run uses no remote.
func selectLease(remoteSession *runner.RemoteSession) calls.Lease {
	if remoteSession == nil {
		return calls.NoRemote
	}
	return remoteSession.Lease
}

// openRunReviews is OpenReviews for a run. It returns nil if this machine does not submit the timeline's reviews.
func (p *Project) openRunReviews(origin *remote.Remote) (reviews *review.Manager, warning, err error) {
	if !p.HasProducerKey() || p.Gateway.Timeline != store.Main || p.env.ReviewFormatter == nil {
		return nil, nil, nil
	}
	return p.OpenReviews(origin)
}

// openRemoteSession starts a local run's session with the remote, and pulls. It returns nil if the run uses no remote.
func (p *Project) openRemoteSession(ctx context.Context, options *RunOptions) (*runner.RemoteSession, error) {
	origin := p.findRemote()
	if options.Offline || origin == nil {
		return nil, nil
	}
	lease, err := remote.NewLease(origin)
	if err != nil {
		return nil, err
	}
	// Disable RetryForever if options.share is set, because a retrying wake would keep a slot that other projects share.
	lease.RetryForever = options.Watch && options.share == nil
	if person, err := p.IdentifyPerson(); err == nil {
		lease.PersonName = person.Name
	}
	reviews, warning, err := p.openRunReviews(origin)
	if err != nil {
		return nil, err
	}
	remoteSession := p.newRemoteSession(lease, reviews, p.env.warn)
	if p.Gateway.State().GetReview().Open {
		remoteSession.ReportError(warning)
	}
	err = remoteSession.Open(ctx, options.TakeOver)
	// Disable prompts, because git now runs in the background and must not block.
	origin.IsInteractive = false
	return remoteSession, err
}

// finishRun closes remoteSession, if any, and updates the checkout, even if runErr is set. It returns the first error.
func (p *Project) finishRun(ctx context.Context, remoteSession *runner.RemoteSession, runErr error) error {
	var closeErr error
	if remoteSession != nil {
		var unpushedCount int64
		if unpushedCount, closeErr = remoteSession.Close(ctx); unpushedCount > 0 {
			p.env.warn(fault.New(fault.Failed, "the remote lacks %s of this clone", events.FormatCount(unpushedCount, "event")).WithStep(fault.PushLater))
		}
	}
	checkoutErr := p.UpdateCheckout(ctx)
	return cmp.Or(runErr, closeErr, checkoutErr)
}

// checkFunding verifies that main has debited the allowance of a fork. If usesRemote is set, it first syncs main.
func (p *Project) checkFunding(ctx context.Context, usesRemote bool) error {
	g := p.Gateway
	if g.State().GetFork().Allowance == (state.Usage{}) {
		return nil
	}
	return g.WithTimeline(ctx, store.Main, func(mainGateway *gateway.Gateway) error {
		if usesRemote {
			if _, err := p.env.AttachGateway(mainGateway).findRemote().SyncEvents(ctx, false); err != nil {
				return err
			}
		}
		return actions.RequireFunding(mainGateway.State(), g.State())
	})
}
