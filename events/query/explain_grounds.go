package query

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"spiral/events"
	"spiral/events/state"
)

// The factors by which a decision is less relevant than the content that it applies to. A decision that the revision responded
// to has the factor 1.
const (
	// standingFactor applies to an answer, a note or a ruling that was only in force, and to a promotion.
	standingFactor = 0.45
	// otherLineFactor applies to a note or a ruling that shares no word with the line, and so may be about another line.
	otherLineFactor = 0.7
	// projectNoteFactor applies to a standing note on the whole project.
	projectNoteFactor = 0.3
	// secondaryFactor ranks a guess below an answer, and an order below its note.
	secondaryFactor = 0.9
	// passageFactor ranks a passage that the council wrote below the decisions that produced it.
	passageFactor = 0.8
	// sourceFactor ranks a person's first version of an input below the later decisions about it.
	sourceFactor = 0.35
	// chainRelevance is the relevance of a decision that only the causal chain has.
	chainRelevance = 0.6
	// minDirectRelevance is the least relevance of a ground that the summary gives as a reason.
	minDirectRelevance = 0.5
)

// addGround keeps the most relevant ground of each event.
func (s *groundSearch) addGround(ground Ground) {
	if ground.relevance > s.groundByEvent[ground.Event].relevance {
		s.groundByEvent[ground.Event] = ground
	}
}

// addVisitGround adds a ground of the visit's content. A ground that shares words with the line is up to twice as relevant.
func (s *groundSearch) addVisitGround(visit *revisionVisit, ground Ground, factor float64) {
	text := ground.Question + " " + ground.Text
	overlap := max(measureOverlap(text, s.explanation.Line), measureOverlap(text, visit.searchNode.line.String()))
	if overlap == 0 && visit.searchNode.line != nil && ground.Ask.IsZero() {
		factor = min(factor, otherLineFactor)
	}
	ground.Route, ground.relevance = visit.route, visit.relevance*factor*(1+overlap)
	s.addGround(ground)
}

func (s *groundSearch) sortGrounds() []Ground {
	grounds := slices.AppendSeq([]Ground{}, maps.Values(s.groundByEvent))
	slices.SortFunc(grounds, func(a, b Ground) int {
		return cmp.Or(cmp.Compare(b.relevance, a.relevance), slices.Compare(b.Event[:], a.Event[:]))
	})
	return grounds
}

// newGround returns the ground for event, which is on the timeline t.
func (s *groundSearch) newGround(t Timeline, event *Event) Ground {
	ground := t.describeDecision(event)
	if !s.hasEvent(event.ID) {
		ground.Fork = t.State.Head().Fork
	}
	return ground
}

// readGround returns the ground for the event id, which is on t or on a fork that t has promoted. It returns false if a
// replaced log had the event.
func (s *groundSearch) readGround(t Timeline, id events.ID) (_ Ground, found bool, _ error) {
	if !t.hasEvent(id) {
		origin, err := t.LocateEvent(id.String())
		if err != nil {
			return Ground{}, false, t.State.Err()
		}
		return s.newGround(origin.Timeline, &origin.Event), true, nil
	}
	event, err := t.ReadEventByID(id)
	if err != nil {
		return Ground{}, false, err
	}
	return s.newGround(t, &event), true, nil
}

func (s *groundSearch) addTransferGrounds(visit *revisionVisit) {
	for _, transfer := range visit.Transfers {
		ground := s.newGround(transfer.Timeline, &transfer.Event)
		if ground.Route, ground.relevance = visit.route, visit.relevance; ground.Kind == PromotionGround {
			ground.relevance *= standingFactor * standingFactor
		}
		if ground.Kind == PromotionGround || ground.Kind == UndoGround {
			s.addGround(ground)
		}
	}
}

// addEditGround adds the person's event that wrote the visit's content.
func (s *groundSearch) addEditGround(visit *revisionVisit) {
	if visit.isLaterInput {
		return
	}
	ground := s.newGround(visit.Timeline, &visit.Event)
	ground.Route, ground.relevance = visit.route, visit.relevance
	if ground.Kind == EditGround || ground.Kind == ActionGround {
		ground.Kind, ground.Statement = EditGround, formatEdit(&visit.Event, visit.Origin.path, visit.version.Version)
	}
	if ground.Kind == EditGround && visit.searchNode.line != nil && len(visit.route) > 0 {
		passage := visit.route[len(visit.route)-1]
		ground.Statement = visit.Event.Actor.Name + " wrote " + quoteText(passage.Text) + " in " + passage.FormatLocation()
		if ground.relevance *= 1 + measureOverlap(passage.Text, s.explanation.Line); visit.version.Version == 1 {
			ground.Kind, ground.Text = PassageGround, passage.Text
		}
	} else if visit.previousPosition == 0 && visit.relevance < minDirectRelevance {
		ground.relevance *= sourceFactor
	}
	s.addGround(ground)
}

func (s *groundSearch) addPassageGround(visit *revisionVisit) {
	ground, passage := s.newGround(visit.Timeline, &visit.Event), visit.route[len(visit.route)-1]
	ground.Kind, ground.Text, ground.Statement = PassageGround, passage.Text, passage.FormatLocation()+" reads "+quoteText(passage.Text)
	ground.Route, ground.relevance = visit.route, visit.relevance*passageFactor
	s.addGround(ground)
}

// addAnswerGrounds adds the answers to the ASKs of the visit's task. They are read from the searched timeline, also for content
// from a fork, because a later answer there applies to that content too.
func (s *groundSearch) addAnswerGrounds(visit *revisionVisit) error {
	task, _ := s.State.GetTask(visit.task)
	for _, id := range task.Asks {
		ask, _ := s.State.GetAsk(id)
		origin, err := s.findAskResolution(&ask, visit.horizon)
		if err != nil {
			return err
		}
		row, _ := visit.Timeline.State.GetEvent(origin.Event.ID)
		isResolved := origin.Event.ID != id
		isResponse := isResolved && visit.previousPosition < row.Position && row.Position < visit.version.Position && !visit.isLaterInput
		isLater := ask.OpenEvent.Position > visit.horizon && origin.Event.Trace != visit.Event.Trace
		if isLater || ask.Body.Kind != events.Question && !isResponse {
			continue
		}
		ground, factor := s.newGround(origin.Timeline, &origin.Event), standingFactor
		if !isResolved {
			ground.describeAnswer(&ask, ask.Body.Guess, assumedAnswer)
		}
		if ground.Ask = id; isResponse {
			factor = 1
		}
		if ground.Kind == GuessGround || ask.Body.Kind == events.Consent {
			factor *= secondaryFactor
		}
		s.addVisitGround(visit, ground, factor)
	}
	return nil
}

// findAskResolution returns the answer or the guess that was in force at horizon, or else the ASK's own event.
func (t Timeline) findAskResolution(ask *state.Ask, horizon int64) (Origin, error) {
	if ask.Resolved.ID.IsZero() || ask.Resolved.Position > horizon {
		event, err := t.findEarlierResolution(ask, horizon)
		return Origin{Timeline: t, Event: event}, err
	}
	event, err := t.ReadEventByID(ask.Resolved.ID)
	if err != nil || event.Type != events.ForkPromoted {
		return Origin{Timeline: t, Event: event}, err
	}
	fork, err := t.openPromotedFork(event.Commit)
	if err != nil {
		return Origin{}, err
	}
	forkAsk, found := fork.State.GetAsk(ask.OpenEvent.ID)
	if !found {
		forkAsk, found = fork.State.FindAskByTopic(ask.Body.Topic)
	}
	if !found {
		return Origin{Timeline: t, Event: event}, fork.State.Err()
	}
	return fork.findAskResolution(&forkAsk, anyPosition)
}

func (t Timeline) findEarlierResolution(ask *state.Ask, horizon int64) (Event, error) {
	for _, commit := range slices.Backward(slices.Collect(t.State.ListEffects(ask.OpenEvent.ID))) {
		event, err := t.ReadEvent(commit)
		if err != nil {
			return event, err
		}
		if row, _ := t.State.GetEvent(event.ID); row.Position > horizon || event.Type != events.AskAnswered && event.Type != events.GuessTaken {
			continue
		}
		if isUndone, err := t.wasUndone(event.ID, horizon); err != nil || !isUndone {
			return event, err
		}
		break
	}
	return t.ReadEventByID(ask.OpenEvent.ID)
}

// wasUndone reports whether an undo of the event id is in force at horizon.
func (t Timeline) wasUndone(id events.ID, horizon int64) (bool, error) {
	for _, commit := range slices.Backward(slices.Collect(t.State.ListEffects(id))) {
		event, err := t.ReadEvent(commit)
		if err != nil {
			return false, err
		}
		if row, _ := t.State.GetEvent(event.ID); event.isUndo() && row.Position <= horizon {
			isRedone, err := t.wasUndone(event.ID, horizon)
			return !isRedone, err
		}
	}
	return false, nil
}

// addFlagGrounds adds the notes and rulings that the visit's revision responded to, or that were in force for its file.
func (s *groundSearch) addFlagGrounds(visit *revisionVisit) error {
	t := visit.Timeline
	for _, flag := range t.State.ListTaskFlags(visit.task) {
		if flag.AssignedTask != visit.task || t.findAssignmentPosition(&flag) > visit.version.Position {
			continue
		}
		isResponse, err := visit.respondsTo(&flag)
		switch {
		case err != nil:
		case isResponse:
			err = s.addFlagGround(visit, &flag, 1)
		case coversPath(flag.RevisePath, visit.Origin.path) && !flag.Anchor.IsDropped && !flag.Body.Origin.IsWithdrawal:
			err = s.addFlagGround(visit, &flag, standingFactor)
		}
		if err != nil {
			return err
		}
	}
	if _, subscription := t.State.Council().FindSubscription(visit.task); visit.Event.Actor.Model == codeModel && (subscription == nil || !subscription.WakesOnNotes) {
		return nil // the builtin model and code do not read the notes on the whole project
	}
	if _, isCached := s.notesByState[t.State]; !isCached {
		s.notesByState[t.State] = t.State.ListNotes()
	}
	for _, note := range s.notesByState[t.State] {
		if note.Target == "" && note.RaiseEvent.Position < visit.version.Position {
			if err := s.addFlagGround(visit, &note, projectNoteFactor); err != nil {
				return err
			}
		}
	}
	return nil
}

// coversPath reports whether target is path, or a directory that contains it.
func coversPath(target, path string) bool {
	return target == path || strings.HasSuffix(target, "/") && strings.HasPrefix(path, target)
}

// findAssignmentPosition returns the position from which flag applied to its task.
func (t Timeline) findAssignmentPosition(flag *state.Flag) int64 {
	if row, found := t.State.GetEvent(cmp.Or(flag.Ruled, flag.RaiseEvent.ID)); found {
		return row.Position
	}
	return flag.RaiseEvent.Position
}

// respondsTo reports whether flag caused the visit's revision, or the revision's wake resolved flag.
func (v *revisionVisit) respondsTo(flag *state.Flag) (bool, error) {
	if cause := v.Event.CausedBy; cause != nil && (*cause == flag.RaiseEvent.ID || *cause == flag.Ruled && flag.PromotionEvent.IsZero()) {
		return true, nil
	}
	if v.Timeline.findAssignmentPosition(flag) < v.previousPosition {
		return false, nil
	}
	resolution, found, err := v.Timeline.findFlagResolution(flag)
	return found && resolution.Trace == v.Event.Trace, err
}

// addFlagGround adds flag if it is a note, or else the ruling on it. For an order it also adds the FLAG that the order carries out.
func (s *groundSearch) addFlagGround(visit *revisionVisit, flag *state.Flag, factor float64) error {
	t, id := visit.Timeline, cmp.Or(flag.Ruled, flag.RaiseEvent.ID)
	if flag.ByPerson || flag.IsWithdrawal() || flag.IsOrder() {
		id = flag.RaiseEvent.ID
	} else if id == flag.PromotionEvent {
		origin, err := t.findAdoptedFlag(flag)
		if err != nil {
			return err
		}
		id = cmp.Or(origin.flag.Ruled, origin.flag.RaiseEvent.ID, id)
	}
	if sourceFlag, found := t.State.GetFlag(flag.Body.Origin.Flag); found && flag.IsOrder() {
		if err := s.addFlagGround(visit, &sourceFlag, factor); err != nil {
			return err
		}
		// An order usually repeats the words of the line, which must not rank it above its note.
		factor *= secondaryFactor / 2
	}
	ground, found, err := s.readGround(t, id)
	if found {
		s.addVisitGround(visit, ground, factor)
	}
	return err
}

// addChainGrounds adds the decisions in the causal chain that the search of the files did not find.
func (s *groundSearch) addChainGrounds() error {
	origin, relevance := &s.explanation.Origin, chainRelevance
	// The trigger of a file's first version says little about its content.
	if revision, isRevision := origin.Event.Payload.(*events.Revision); isRevision && len(revision.ReplacedVersions) == 0 || s.subject.Line > 0 {
		relevance *= standingFactor
	}
	for _, event := range s.explanation.Chain {
		if _, isListed := s.groundByEvent[event.ID]; isListed || !event.isDecision() {
			continue
		}
		ground, found, err := s.readGround(origin.Timeline, event.ID)
		if err != nil {
			return err
		}
		isSuperseded := !ground.Ask.IsZero() && slices.ContainsFunc(slices.Collect(maps.Values(s.groundByEvent)), func(other Ground) bool { return other.Question == ground.Question })
		if relevance *= 0.99; found && !isSuperseded { // the decay keeps the order of the chain
			ground.relevance = relevance
			s.addGround(ground)
		}
	}
	return nil
}

func (e *Event) isDecision() bool {
	return e.Actor.IsPerson && e.Type != events.ProjectCreated || e.Type == events.GuessTaken || e.Type == events.RulingIssued
}
