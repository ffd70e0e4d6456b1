package plan

import (
	"fmt"
	"slices"

	"spiral/events"
	"spiral/events/state"
)

func (p *Promotion) mergeAnswers() {
	overriddenAsks := map[events.ID]bool{}
	for forkAsk := range p.fork.ListAsks() {
		if !forkAsk.Body.Kind.IsGuessable() || forkAsk.IsWithdrawn {
			continue
		}
		mainAsk, found := p.findMatchingAsk(&forkAsk)
		if !found {
			if forkAsk.Body.Kind != events.Question {
				continue
			}
			mainAsk, p.Asks = state.Ask{OpenEvent: forkAsk.OpenEvent}, append(p.Asks, forkAsk)
		}
		if p.mainAskIDByForkID[forkAsk.OpenEvent.ID] = mainAsk.OpenEvent.ID; !p.shouldAdoptAnswer(&mainAsk, &forkAsk) {
			continue
		}
		overriddenAsks[mainAsk.OpenEvent.ID] = true
		if mainAsk.Answer != forkAsk.Answer || mainAsk.IsGuessed && !forkAsk.IsGuessed {
			p.Payload.Answers = append(p.Payload.Answers, events.AdoptedAnswer{Ask: mainAsk.OpenEvent.ID, Text: forkAsk.Answer, IsGuessed: forkAsk.IsGuessed})
		}
	}
	p.classifyAnswers(overriddenAsks)
}

// findMatchingAsk returns main's counterpart of forkAsk. Questions match by ID or topic, and other kinds only by ID.
func (p *Promotion) findMatchingAsk(forkAsk *state.Ask) (state.Ask, bool) {
	if mainAsk, found := p.main.GetAsk(forkAsk.OpenEvent.ID); found || forkAsk.Body.Kind != events.Question {
		return mainAsk, found
	}
	return p.main.FindAskByTopic(forkAsk.Body.Topic)
}

// classifyAnswers marks the tasks that depend on people's answers on main as invalidated or pinned.
func (p *Promotion) classifyAnswers(overriddenAsks map[events.ID]bool) {
	for mainAsk := range p.main.ListAsks() {
		if !p.isAfterForkPoint(mainAsk.Resolved.Position) || mainAsk.IsGuessed {
			continue
		}
		// Never mark a promotion's position as overridden, because a promotion resolves many ASKs and imports other work too.
		if position := mainAsk.Resolved.Position; overriddenAsks[mainAsk.OpenEvent.ID] && !slices.Contains(p.attributedPositions, position) {
			p.overriddenPositions[position] = true
		} else {
			p.attributedPositions = append(p.attributedPositions, position)
		}
		for task := range p.main.ListWaitingTasks(mainAsk.OpenEvent.ID) {
			if overriddenAsks[mainAsk.OpenEvent.ID] {
				p.invalidatedTasks[task] = true
			} else if p.isOnlyOnMain(mainAsk.Resolved) {
				p.pinReasonByTask[task] = fmt.Sprintf("main has the answer %q to %q", events.TruncateLine(mainAsk.Answer, 60), events.TruncateLine(mainAsk.Body.Question, 80))
			}
		}
	}
}

func (p *Promotion) shouldAdoptAnswer(mainAsk, forkAsk *state.Ask) bool {
	switch {
	case forkAsk.Resolved.Position <= p.Base.Head().Position || forkAsk.Resolved.ID == mainAsk.Resolved.ID:
		return false
	case p.isOnlyOnMain(mainAsk.Resolved) && !mainAsk.IsGuessed && forkAsk.IsGuessed && mainAsk.Answer != forkAsk.Answer:
		return p.AddConflict(mainAsk.Body.Question, "a person answered %q on main, and the fork only guessed %q", mainAsk.Answer, forkAsk.Answer)
	}
	return true
}
