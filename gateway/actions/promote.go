package actions

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"spiral/events"
	"spiral/events/fault"
	"spiral/events/plan"
	"spiral/events/state"
	"spiral/gateway"
)

// maxListedConflicts is the maximum number of conflicts in one error message.
const maxListedConflicts = 12

// PromotionResult describes what a promotion merged into main.
type PromotionResult struct {
	// Event is nil if the fork's head was already promoted.
	Event     *events.Event
	Plan      *plan.Promotion
	Decisions PromotedDecisions
}

// PreviewPromotion returns the conflicts between fork and main, which is the person's timeline, or the error that prevents the
// promotion. isPromoted is true if main already has the fork's head. It appends nothing.
func (p *Person) PreviewPromotion(ctx context.Context, fork *gateway.Gateway) (conflicts []plan.Conflict, isPromoted bool, err error) {
	main, forkState := p.Gateway.State(), fork.State()
	if main.HasKey(derivePromotionKey(forkState)) {
		return nil, true, nil
	}
	ancestry, err := p.preparePromotion(ctx, fork, forkState)
	if err != nil {
		return nil, false, err
	}
	result, err := planPromotion(ancestry, main, forkState, plan.Preference{})
	return result.Plan.Conflicts, false, err
}

func derivePromotionKey(fork *state.State) events.Key {
	return events.NewKey("promotion", fork.Head().ID.String())
}

// preparePromotion checks that fork can be promoted at forkState, and returns its common history with main.
func (p *Person) preparePromotion(ctx context.Context, fork *gateway.Gateway, forkState *state.State) (ancestry plan.Ancestry, err error) {
	if err := checkForkConverged(p.Gateway.State(), forkState); err != nil {
		return ancestry, err
	}
	if ancestry, err = p.findAncestry(ctx, fork); err != nil {
		return ancestry, err
	}
	if err := requireSameUpgrade(ancestry.Base, p.Gateway.State(), forkState); err != nil {
		return ancestry, err
	}
	ancestry.Base, err = applySharedUpgradeToBase(ancestry.Base, p.Gateway, fork)
	return ancestry, err
}

func planPromotion(ancestry plan.Ancestry, main, fork *state.State, preference plan.Preference) (result PromotionResult, _ error) {
	result.Plan = plan.PlanPromotion(ancestry, main, fork, preference)
	result.Decisions = planDecisions(result.Plan, main, fork)
	return result, cmp.Or(ancestry.ForkPoint.Err(), ancestry.Base.Err(), fork.Err())
}

// PromoteFork atomically merges the result of fork into main, and refunds the fork's remaining allowance.
func (p *Person) PromoteFork(ctx context.Context, fork *gateway.Gateway, preference plan.Preference) (result PromotionResult, err error) {
	forkState := fork.State()
	if err := p.RequireOwner("promote a fork"); err != nil {
		return result, err
	}
	ancestry, err := p.preparePromotion(ctx, fork, forkState)
	if err != nil {
		return result, err
	}
	key := derivePromotionKey(forkState)
	err = p.Gateway.Append(ctx, func(tx *gateway.Tx) (err error) {
		if tx.State().HasKey(key) {
			return nil
		}
		if result, err = planPromotion(ancestry, tx.State(), forkState, preference); err != nil {
			return err
		}
		if err := requireResolvedConflicts(result.Plan, preference); err != nil {
			return err
		}
		if err := requireOwnerSignatures(&result, tx.State().Council().Roster, fork); err != nil {
			return err
		}
		result.Event, err = p.addPromotionEvents(tx, &result, forkState, key)
		return err
	})
	p.HasAppended = p.HasAppended || err == nil
	return result, err
}

func (p *Person) findAncestry(ctx context.Context, fork *gateway.Gateway) (ancestry plan.Ancestry, err error) {
	main := p.Gateway
	commonEvent, err := main.FindSharedEvent(ctx, fork.State().Head().Commit)
	if err != nil {
		return ancestry, err
	}
	if ancestry.ForkPoint, err = main.NewCursor().StateAfter(ctx, commonEvent); err != nil {
		return ancestry, err
	}
	ancestry.Base = ancestry.ForkPoint
	for promotion := range main.State().ListPromotions() {
		head, err := main.ReadMergedHead(promotion.Commit)
		if err != nil {
			return ancestry, err
		}
		position, err := fork.FindPosition(head)
		if position > 0 {
			ancestry.PreviousPromotions = append(ancestry.PreviousPromotions, promotion.Position)
		}
		if position > ancestry.Base.Head().Position {
			ancestry.Base, err = fork.NewCursor().StateAfter(ctx, head)
		}
		if err != nil {
			return ancestry, err
		}
	}
	return ancestry, nil
}

// checkForkConverged returns an error unless fork has converged and has reached at least the gate of main.
func checkForkConverged(main, fork *state.State) error {
	timeline, convergence := fork.Head().Fork, plan.ComputeConvergence(fork)
	mainGate, _ := main.FindCurrentGate()
	forkGate, _ := fork.FindCurrentGate()
	hasDispute := false
	for ask := range fork.ListOpenAsks() {
		hasDispute = hasDispute || ask.Body.Kind != events.Question
		if mainAsk, _ := main.GetAsk(ask.OpenEvent.ID); !mainAsk.Resolved.ID.IsZero() && hasEvent(fork, mainAsk.Resolved.ID) {
			return fault.New(fault.Refused, "%s has undone main's answer to %q, and has no other answer", timeline, events.TruncateLine(ask.Body.Question, 200)).
				WithStep(fault.AnswerOnFork, timeline, ask.OpenEvent.ID.Short())
		}
	}
	switch {
	case convergence.DueTaskCount+convergence.Flags > 0 || hasDispute:
		return fault.New(fault.Refused, "%s has no result yet: %s", timeline, convergence).WithStep(fault.FinishFork, timeline)
	case forkGate < mainGate:
		return fault.New(fault.Refused, "%s is at gate %s, and main is at a later gate", timeline, fork.CurrentGateName()).WithStep(fault.FinishFork, timeline)
	}
	return nil
}

func hasEvent(timeline *state.State, event events.ID) bool {
	_, found := timeline.GetEvent(event)
	return found
}

// requireResolvedConflicts returns an error if a conflict has no side, or if a choice of main's side has no effect. The latter
// happens when the fork's answer is chosen, because that invalidates the work that main did under its own answer.
func requireResolvedConflicts(promotion *plan.Promotion, preference plan.Preference) error {
	for _, subject := range slices.Sorted(maps.Keys(preference.SideBySubject)) {
		if preference.SideBySubject[subject] == plan.MainSide && !promotion.HasConflict(subject) {
			return fault.New(fault.Refused, "main's version of %s cannot be kept, because the fork's answer replaces the one that it follows", events.TruncateLine(subject, 200)).
				WithHint("Nothing was promoted. Choose the same side for it as for the question.")
		}
	}
	conflicts := slices.DeleteFunc(slices.Clone(promotion.Conflicts), func(conflict plan.Conflict) bool { return conflict.Side != "" })
	if len(conflicts) == 0 {
		return nil
	}
	var listing strings.Builder
	for _, conflict := range conflicts[:min(len(conflicts), maxListedConflicts)] {
		fmt.Fprintf(&listing, "\n  %s: %s", events.TruncateLine(conflict.Subject, 200), events.TruncateLine(conflict.Reason, 300))
	}
	if len(conflicts) > maxListedConflicts {
		fmt.Fprintf(&listing, "\n  and %d more", len(conflicts)-maxListedConflicts)
	}
	return fault.New(fault.Refused, "%s conflicts with changes that people made on main:%s", promotion.Payload.Timeline, &listing).
		WithStep(fault.ChooseSide)
}

func (p *Person) addPromotionEvents(tx *gateway.Tx, result *PromotionResult, fork *state.State, key events.Key) (*events.Event, error) {
	promotion := result.Plan
	// Give the events one trace ID, so that a sync reappends either all of them or none.
	s, traceID := tx.State(), events.NewKey(events.NewID().String()).String()
	settingsEventID := s.GetLock(events.SettingsFile).LastWrite.ID
	configDraft := gateway.Draft{Cause: settingsEventID, Trace: traceID, Payload: &events.Reconfiguration{Summary: "As on " + fork.Head().Fork + "."}}
	promotionDraft := gateway.Draft{Cause: promotion.Payload.ForkPoint, Key: key, Trace: traceID, Payload: &promotion.Payload, SecondParent: fork.Head().Commit}
	for _, file := range promotion.Files {
		write := gateway.Write{Path: file.Path, Blob: file.Blob, Mode: file.Mode, Delete: !file.Exists()}
		if events.IsConfig(file.Path) {
			configDraft.Writes = append(configDraft.Writes, write)
		} else {
			promotionDraft.Writes = append(promotionDraft.Writes, write)
		}
	}
	if err := p.addRosterWrite(&configDraft, s, result.Decisions.Roster); err != nil {
		return nil, err
	}
	if len(configDraft.Writes) > 0 {
		if _, err := p.addDraft(tx, configDraft); err != nil {
			return nil, err
		}
	}
	// Remove the tasks that the merged council does not define.
	promotion.Payload.Tasks = slices.DeleteFunc(promotion.Payload.Tasks, func(task events.AdoptedTask) bool { return !s.Council().DefinesTask(task.Task) })
	promotion.Payload.WokenTasks = slices.DeleteFunc(promotion.Payload.WokenTasks, func(id events.TaskID) bool { return !s.Council().DefinesTask(id) })
	// Open the fork's open ASKs on main with the same IDs, because an answer needs the ASK's event as its cause.
	producer, _ := p.Gateway.FindProducer()
	for _, ask := range promotion.Asks {
		ask.Body.Call = events.ID{}
		askEvent := events.Event{ID: ask.OpenEvent.ID, Cause: promotion.Payload.ForkPoint, Gate: ask.Gate, Actor: producer, Target: ask.Target, Trace: traceID, Payload: &ask.Body}
		// Generate a new ID if a superseded earlier promotion already used the ASK's ID.
		if hasEvent(s, askEvent.ID) {
			askEvent.ID = events.NewID()
			promotion.Payload.ReplaceAskID(ask.OpenEvent.ID, askEvent.ID)
		}
		if _, err := tx.Add(gateway.Draft{Event: askEvent}); err != nil {
			return nil, err
		}
	}
	if refund := draftFunding(s, fork.Head().Fork, ComputeCommittedUsage(fork)); refund.Payload != nil {
		refund.Trace = traceID
		if _, err := p.addDraft(tx, refund); err != nil {
			return nil, err
		}
	}
	promotionEvent, err := p.addDraft(tx, promotionDraft)
	if err != nil {
		return nil, err
	}
	if err := p.recordDecisions(tx, &result.Decisions, fork, promotionEvent); err != nil {
		return nil, err
	}
	return promotionEvent, p.copyForkAssets(tx, fork, promotionEvent)
}
