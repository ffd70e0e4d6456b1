package actions

import (
	"context"
	"slices"
	"strings"

	"spiral/events"
	"spiral/events/config"
	"spiral/events/fault"
	"spiral/events/state"
	"spiral/gateway"
)

// StopDepartment tells the runner to cancel a department's calls and pause the department, or to resume it. isRunnerAlive is
// true if a runner process exists. The returned event is nil if nothing would change.
func (p *Person) StopDepartment(ctx context.Context, stop events.Stop, isRunnerAlive bool) (*events.Event, error) {
	return p.appendEvent(ctx, func(s *state.State) (draft gateway.Draft, err error) {
		if s.Council().FindDepartment(stop.Department) == nil {
			return draft, fault.New(fault.Failed, "department %q not found", stop.Department).WithHint("Choose from: %s.", strings.Join(s.Council().Order, ", "))
		}
		if _, hasActiveClaim := s.GetActiveClaim(); (isRunnerAlive || hasActiveClaim) && (!stop.Resume || s.GetStopPosition(stop.Department) > 0) {
			draft.Event = events.Event{Cause: s.Head().ID, Payload: &stop}
		}
		return draft, nil
	})
}

// SetAutonomy sets a department's autonomy level. The event is nil if the level is already set.
func (p *Person) SetAutonomy(ctx context.Context, change events.AutonomyChange) (*events.Event, error) {
	return p.appendEvent(ctx, func(s *state.State) (draft gateway.Draft, err error) {
		if err := s.Council().CheckAutonomy(change); err != nil {
			return draft, fault.New(fault.Failed, "%w", err).WithStep(fault.ListAutonomy)
		}
		if slices.ContainsFunc(s.Council().Gates, func(gate config.Gate) bool {
			return (change.Gate == "" || change.Gate == gate.Name) && s.GetAutonomy(change.Department, gate.Name) != change.Level
		}) {
			draft.Event = events.Event{Cause: s.GetLock(events.SettingsFile).LastWrite.ID, Payload: &change}
		}
		return draft, nil
	})
}

// CorrectCost replaces the cost that the ledger has for the event bookingID. The person must be an owner.
func (p *Person) CorrectCost(ctx context.Context, bookingID events.ID, correction events.Correction) (_ *events.Event, err error) {
	if correction.Reason != "" {
		if correction.Reason, err = validateText(correction.Reason, "a reason"); err != nil {
			return nil, err
		}
	}
	return p.appendEvent(ctx, func(*state.State) (gateway.Draft, error) {
		return gateway.Draft{Cause: bookingID, Payload: &correction}, nil
	})
}
