package calls

import (
	"context"
	"errors"
	"io"
	"time"

	"spiral/events"
	"spiral/events/fault"
	"spiral/events/state"
	"spiral/gateway"
	"spiral/store/media"
	"spiral/store/retry"
)

// jobTimeout is the maximum total polling time for a job, even if the service still reports it as pending.
const jobTimeout = 2 * time.Hour

var pollPolicy = retry.Policy{InitialDelay: 100 * time.Millisecond, Multiplier: 1.5, MaxDelay: 10 * time.Second}

// JobPoller is a MediaModel whose jobs are asynchronous.
type JobPoller interface {
	// PollJob writes a job's asset to out, or returns ErrJobPending or ErrJobNotFound.
	PollJob(ctx context.Context, jobID string, out io.Writer) error
}

var (
	// ErrJobPending means that the service is still running a job.
	ErrJobPending = errors.New("the job is still pending")
	// ErrJobNotFound means that the service has no job with the given id.
	ErrJobNotFound = errors.New("the service has no job with that ID")
)

// runJob submits job and records its ID, unless job.ID is already set, and then polls for the result.
func (m *MediaCall) runJob(ctx context.Context, c *call, job *state.Job) (events.Asset, error) {
	if job.ID != "" {
		return m.pollJob(ctx, c.gateway, job.ID)
	}
	assets := c.gateway.Assets()
	asset, err := assets.Put(func(out io.Writer) (err error) {
		if job.ID, err = m.Model.SubmitJob(ctx, &m.Recipe, assets, out); err == nil && job.ID != "" {
			err = ErrJobPending
		}
		return err
	}, m.Validate)
	if !errors.Is(err, ErrJobPending) {
		return asset, err
	}
	if err := c.publishJobID(ctx, *job); err != nil {
		return asset, err
	}
	return m.pollJob(ctx, c.gateway, job.ID)
}

// pollJob polls for a job's result until polls have failed for m.PollTimeout, or jobTimeout has elapsed.
func (m *MediaCall) pollJob(ctx context.Context, g *gateway.Gateway, jobID string) (asset events.Asset, err error) {
	poller, ok := m.Model.(JobPoller)
	if !ok {
		return asset, ErrJobNotFound
	}
	startTime := time.Now()
	lastHeartbeat := startTime
	err = retry.Do(ctx, pollPolicy, func() (err error) {
		asset, err = g.Assets().Put(func(out io.Writer) error { return poller.PollJob(ctx, jobID, out) }, m.Validate)
		if err == nil || isRejected(err) || errors.Is(err, media.ErrUnusable) || errors.Is(err, ErrJobNotFound) {
			return err
		}
		isPending := errors.Is(err, ErrJobPending)
		if isPending {
			lastHeartbeat = time.Now()
			m.OnHeartbeat(jobID)
		}
		if !isPending && time.Since(lastHeartbeat) > m.PollTimeout || time.Since(startTime) > jobTimeout {
			return fault.New(fault.Failed, "no result from job %s of %s: %w", jobID, m.Recipe.Model, err).WithStep(fault.ResumeJob)
		}
		return retry.MarkTransient(err)
	})
	return asset, err
}

// RecordJobID records the service's id for an open reservation.
func (m *MediaCall) RecordJobID(ctx context.Context, g *gateway.Gateway, job state.Job) error {
	return recordJobID(ctx, g, m.EventTemplate, job)
}

// SettleUnknownJob settles a job of unknown outcome at its reserved cost.
func (m *MediaCall) SettleUnknownJob(ctx context.Context, g *gateway.Gateway, job state.Job) error {
	return g.Append(ctx, func(tx *gateway.Tx) error {
		reservation, _ := tx.State().GetReservation(job.Reservation)
		payload := &events.Settlement{Problem: "Its outcome is unknown, so it counts as spent.", Basis: events.Unknown}
		_, err := tx.Add(newSettlementDraft(m.EventTemplate, job.Reservation, reservation.Limit, payload))
		return err
	})
}
