package plan

import (
	"fmt"
	"maps"

	"spiral/events"
	"spiral/events/state"
)

// pinNotedTasks pins the tasks of each note and withdrawal that exists only on main.
func (p *Promotion) pinNotedTasks() {
	for flag := range p.main.ListFlags() {
		if !flag.ByPerson && !flag.IsWithdrawal() || !p.isAfterForkPoint(flag.RaiseEvent.Position) {
			continue
		}
		p.attributedPositions = append(p.attributedPositions, flag.RaiseEvent.Position)
		if _, existsOnFork := p.fork.GetFlag(flag.RaiseEvent.ID); existsOnFork {
			continue
		}
		action := "left"
		if flag.IsWithdrawal() {
			action = "withdrew"
		}
		for _, request := range append(p.main.ListOrders(flag.RaiseEvent.ID), flag) {
			if !request.IsOrder() || !request.IsWithdrawn() {
				p.pinReasonByTask[request.AssignedTask] = fmt.Sprintf("%s %s the note %q on main", flag.By, action, events.TruncateLine(flag.Body.Reason, 80))
			}
		}
		// Adopting the fork's state of the ruling task would close the note without a ruling.
		if flag.AwaitsRuling() {
			p.keptTasks[p.main.FindProjectRulingTask()] = true
		}
	}
}

// isWithdrawnOn reports whether the note or order id is withdrawn on timeline.
func (p *Promotion) isWithdrawnOn(timeline *state.State, id events.ID) bool {
	flag, _ := timeline.GetFlag(id)
	return p.hasAnchors() && flag.IsWithdrawn()
}

// hasNewProjectNote reports whether timeline has a note on the whole project that otherTimeline lacks, or has withdrawn one that
// stands on otherTimeline.
func hasNewProjectNote(timeline, otherTimeline *state.State) bool {
	for _, note := range timeline.ListNotes() {
		if _, isShared := otherTimeline.GetFlag(note.RaiseEvent.ID); note.Target == "" && !isShared {
			return true
		}
	}
	for _, note := range otherTimeline.ListNotes() {
		if flag, _ := timeline.GetFlag(note.RaiseEvent.ID); note.Target == "" && flag.IsWithdrawn() {
			return true
		}
	}
	return false
}

// wakeTasksForNotes wakes each task whose work was done on one timeline without the other timeline's notes on the whole project.
// No ruling on such a note has seen that work.
func (p *Promotion) wakeTasksForNotes() {
	if !p.hasAnchors() {
		return
	}
	if hasNewProjectNote(p.main, p.fork) {
		for _, task := range p.Payload.Tasks {
			// Adopting a task removes its wake reasons, which may include the note.
			if !task.IsRemoved && p.needsNotes(p.fork, task.Task, p.main.IsDue(task.Task)) {
				p.Payload.WokenTasks = append(p.Payload.WokenTasks, task.Task)
			}
		}
	}
	if hasNewProjectNote(p.fork, p.main) {
		for id := range p.main.ListTasks() {
			if p.keptTasks[id] && p.needsNotes(p.main, id, false) {
				p.Payload.WokenTasks = append(p.Payload.WokenTasks, id)
			}
		}
	}
}

// needsNotes reports whether the task id subscribes to notes, or writes with a model and either isDue or has different output on
// timeline than in Base.
func (p *Promotion) needsNotes(timeline *state.State, id events.TaskID, isDue bool) bool {
	_, subscription := timeline.Council().FindSubscription(id)
	if subscription == nil {
		return false
	}
	target := p.getTaskTarget(id)
	isChanged := !maps.Equal(collectVersions(timeline, target), collectVersions(p.Base, target))
	return subscription.WakesOnNotes || target != "" && state.IsWrittenByModel(subscription) && (isDue || isChanged)
}
