package project

import (
	"cmp"
	"context"

	"spiral/events"
	"spiral/events/fault"
	"spiral/events/plan"
	"spiral/events/query"
	"spiral/events/state"
	"spiral/gateway"
	"spiral/gateway/actions"
	"spiral/harness/runner"
	"spiral/store"
)

// ForkOptions configures Fork.
type ForkOptions struct {
	// Name is the fork's name, with or without "fork/", or a title from which ParseTimeline derives the name.
	Name string
	// BaseEventName names the event after which the fork starts. If it is empty, the newest event is used.
	BaseEventName string
	// Allowance is the amount of USD that the fork may spend. If it is empty, DefaultAllowance is used.
	Allowance string
}

// TimelineInfo describes a timeline. Fork sets BaseEventID, and ListTimelines sets Status.
type TimelineInfo struct {
	Name        string        `json:"name"`
	BaseEventID *events.ID    `json:"from,omitempty"`
	Allowance   events.USD    `json:"allowance"`
	Status      *query.Status `json:"status,omitempty"`
}

// Fork starts a new timeline, whose allowance is debited on main. Call it inside Act.
func (p *Project) Fork(ctx context.Context, person *actions.Person, options ForkOptions) (*TimelineInfo, error) {
	timeline, err := ParseTimeline(options.Name)
	if err != nil {
		return nil, err
	}
	title := options.Name
	if title == timeline || store.ForkPrefix+title == timeline {
		title = ""
	}
	baseEvent, err := p.ViewLatestState().ResolveEventName(cmp.Or(options.BaseEventName, p.Gateway.State().Head().ID.String()))
	if err != nil {
		return nil, err
	}
	allowance, err := p.DefaultAllowance(ctx)
	if err != nil {
		return nil, err
	}
	if options.Allowance != "" {
		usd, err := events.ProjectScope.ParseAmount(options.Allowance)
		if err != nil {
			return nil, fault.New(fault.Usage, "invalid allowance: %w", err).WithHint("Specify a number of US dollars.")
		}
		allowance.USD = events.USD(usd)
	}
	event, err := person.CreateFork(ctx, timeline, title, baseEvent, allowance)
	if err != nil {
		return nil, err
	}
	return &TimelineInfo{Name: timeline, BaseEventID: &event.Cause, Allowance: allowance.USD}, nil
}

// DefaultAllowance returns half of main's unspent budget. It is zero for a council without paid models, so that forking leaves main unchanged.
func (p *Project) DefaultAllowance(ctx context.Context) (allowance state.Usage, err error) {
	err = p.Gateway.WithTimeline(ctx, store.Main, func(mainGateway *gateway.Gateway) error {
		if p.env.NewOfflineCatalog().HasPaidModels(p.Council()) {
			computeHalfRemaining := func(scope events.Scope) int64 {
				mainAllowance := mainGateway.State().GetAllowance(scope)
				return max(mainAllowance.Cap-mainAllowance.UsedAmount, 0) / 2
			}
			const cent = events.Dollar / 100
			allowance = state.Usage{USD: events.USD(computeHalfRemaining(events.ProjectScope)) / cent * cent, Tokens: computeHalfRemaining(events.UnpricedScope)}
		}
		return nil
	})
	return allowance, err
}

// CloseFork ends the named fork's spending. isRefunded is set if its unspent allowance was returned to main, which requires an
// owner.
func (p *Project) CloseFork(ctx context.Context, person *actions.Person, name string) (isRefunded bool, err error) {
	err = p.withIdleFork(ctx, name, func(fork *gateway.Gateway) (err error) {
		isRefunded, err = person.CloseFork(ctx, fork)
		return err
	})
	return isRefunded, err
}

// Promote atomically merges the named fork into main. preference resolves conflicts. Call it inside Act.
func (p *Project) Promote(ctx context.Context, person *actions.Person, name string, preference plan.Preference) (result actions.PromotionResult, err error) {
	err = p.withIdleFork(ctx, name, func(fork *gateway.Gateway) (err error) {
		if unrecordedCommits := fork.UnrecordedCommits(); unrecordedCommits != nil {
			return unrecordedCommits.BuildError(fork.Timeline)
		}
		result, err = person.PromoteFork(ctx, fork, preference)
		return err
	})
	return result, err
}

// withIdleFork pulls this timeline and the named fork, and calls callback while holding the fork's runner lock.
func (p *Project) withIdleFork(ctx context.Context, name string, callback func(*gateway.Gateway) error) error {
	timeline, err := ParseForkName(name)
	if err != nil {
		return err
	}
	return p.Gateway.WithTimeline(ctx, timeline, func(fork *gateway.Gateway) error {
		if err := p.Pull(ctx); err != nil {
			return err
		}
		if err := p.env.AttachGateway(fork).Pull(ctx); err != nil {
			return err
		}
		return runner.WithExclusiveLock(ctx, fork, func() error {
			if err := fork.Refresh(ctx); err != nil {
				return err
			}
			return callback(fork)
		})
	})
}

// ListTimelines describes main and every fork. An invalid timeline is skipped with a warning.
func (p *Project) ListTimelines(ctx context.Context) (timelines []TimelineInfo, err error) {
	names, err := gateway.ListTimelines(p.Gateway.Repo)
	if err != nil {
		return nil, err
	}
	for _, name := range names {
		err := p.Gateway.WithTimeline(ctx, name, func(g *gateway.Gateway) error {
			status, err := p.env.AttachGateway(g).ViewLatestState().GetStatus()
			if err == nil {
				timelines = append(timelines, TimelineInfo{Name: name, Allowance: events.USD(g.State().GetAllowance(events.ProjectScope).Cap), Status: &status})
			}
			return err
		})
		if fault.FindKind(err) == fault.Refused {
			p.env.warn(err)
		} else if err != nil {
			return nil, err
		}
	}
	return timelines, nil
}
