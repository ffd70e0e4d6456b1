package state

import (
	"cmp"
	"iter"
	"slices"

	"spiral/events"
)

// Ask is the current state of an ASK.
type Ask struct {
	OpenEvent EventRef
	By        string
	Gate      string
	Target    string
	Body      events.Ask
	// Author is the task whose wording Body uses: the lowest task ID among those that share the ASK.
	Author events.TaskID
	// WaiterCount is the number of tasks that depend on the ASK.
	WaiterCount int
	// Resolved is the answer or guess event. Its ID is zero if there is none.
	Resolved  EventRef
	Answer    string
	IsGuessed bool
	// IsWithdrawn is true if later work made the ASK obsolete.
	IsWithdrawn bool
}

// IsOpen reports whether the ASK is neither answered, guessed nor withdrawn.
func (a *Ask) IsOpen() bool { return a.Resolved.ID.IsZero() && !a.IsWithdrawn }

// IsAnswerable reports whether a person may answer the ASK. A guess can be overridden; an answer cannot.
func (a *Ask) IsAnswerable() bool { return a.IsOpen() || a.IsGuessed }

// IsKept reports whether an ASK other than a question was answered with events.Keep.
func (a *Ask) IsKept() bool { return a.Body.Kind != events.Question && a.Answer == events.Keep }

// CanReopen reports whether a person's answer to ask can be undone: any answer to a question and, since format 3, the refusal of
// a proposal.
func (s *State) CanReopen(ask *Ask) bool {
	isRefused := s.council.Format >= 3 && ask.Body.Kind == events.Consent && ask.IsKept()
	return !ask.IsGuessed && (ask.Body.Kind == events.Question || isRefused)
}

// IsAccepted reports whether a person consented to a pending proposal.
func (a *Ask) IsAccepted() bool {
	return a.Body.Kind == events.Consent && a.Answer == events.Accept && !a.IsGuessed
}

// GetAsk returns an ASK by its event's id.
func (s *State) GetAsk(id events.ID) (Ask, bool) { return asks.Get(s.view, encodeIDKey(id)) }

// FindAskByTopic returns the latest ASK on a topic.
func (s *State) FindAskByTopic(topic events.Key) (Ask, bool) {
	id, ok := topics.Get(s.view, string(topic[:]))
	if !ok {
		return Ask{}, false
	}
	return s.GetAsk(id)
}

// ListAsks yields every ASK.
func (s *State) ListAsks() iter.Seq[Ask] { return asks.ScanValues(s.view, "") }

// ListOpenAsks yields the ASKs that await an answer.
func (s *State) ListOpenAsks() iter.Seq[Ask] { return asks.ScanSet(s.view, openAsks) }

// ListGuessedAsks yields the ASKs that a guess resolved and no person has answered since.
func (s *State) ListGuessedAsks() iter.Seq[Ask] { return asks.ScanSet(s.view, guessedAsks) }

// ListWaitingTasks yields the tasks that depend on ask.
func (s *State) ListWaitingTasks(ask events.ID) iter.Seq[events.TaskID] {
	return waiters.ScanValues(s.view, encodeIDKey(ask))
}

func (f *reducer) openAsk(body *events.Ask) {
	if body.Kind == events.AssetApproval {
		f.withdrawAsks(events.AssetApproval)
	}
	asks.Put(f.view, encodeIDKey(f.ID), Ask{OpenEvent: f.ref, By: f.Actor.Name, Gate: f.Step.Gate, Target: f.Target, Body: *body})
	openAsks.Put(f.view, encodeIDKey(f.ID), true)
	topics.Put(f.view, string(body.Topic[:]), f.ID)
}

func (f *reducer) resolveAsk(text string) {
	ask, _ := f.GetAsk(f.Cause)
	isConfirmed := ask.IsGuessed && ask.Answer == text
	ask.Resolved, ask.Answer, ask.IsGuessed = f.ref, text, !f.ByPerson
	f.putResolvedAsk(f.Cause, ask)
	if ask.Body.Kind == events.OverBudget {
		f.raiseCap(ask.Body.Scope, text)
	}
	if ask.Body.Kind == events.AutonomyIncrease && text == events.Accept {
		f.raiseAutonomy(ask.Body.AutonomyChange)
	}
	if review := f.GetReview(); ask.Body.Kind == events.UnapprovedReview && text == events.Approve && len(review.Submissions) > 0 {
		f.applyApproval(review.LatestSubmission().Through, 0)
	}
	if ask.Body.Kind == events.AssetApproval && !isConfirmed {
		f.approveAssets(&ask.Body)
	}
	if ask.Body.Kind == events.Escalation {
		f.answerItems(text)
	}
	if ask.Body.Kind == events.Detached && f.ByPerson {
		f.resolveDetachedNote(ask.Body.Note, text)
	}
	if isConfirmed {
		return
	}
	for task := range f.ListWaitingTasks(f.Cause) {
		f.deliverAnswer(task, &ask)
	}
}

func (f *reducer) putResolvedAsk(id events.ID, ask Ask) {
	key := encodeIDKey(id)
	asks.Put(f.view, key, ask)
	openAsks.Delete(f.view, key)
	if ask.IsGuessed {
		guessedAsks.Put(f.view, key, true)
	} else {
		guessedAsks.Delete(f.view, key)
	}
}

// deliverAnswer applies the answer of a resolved ASK to task.
func (f *reducer) deliverAnswer(task events.TaskID, ask *Ask) {
	if _, exists := f.GetTask(task); !exists {
		return
	}
	if !ask.IsKept() {
		f.addReason(task, Reason{Kind: AnswerReason, Event: ask.Resolved, About: ask.OpenEvent.ID, UsesRound: ask.IsGuessed})
		return
	}
	if len(ask.Body.FailedChecks) > 0 {
		f.recheckOpenFlags(task, ask)
		return
	}
	f.closeTaskFlags(task)
	if ask.IsGuessed && ask.Body.Kind == events.Stalemate {
		f.freezeTarget(task)
	}
}

func (f *reducer) subscribeToAsk(task events.TaskID, id events.ID) {
	ask, _ := f.GetAsk(id)
	// Reopen an ASK that an earlier wake of the same batch withdrew.
	if ask.IsWithdrawn {
		openAsks.Put(f.view, encodeIDKey(id), true)
	}
	ask.WaiterCount, ask.Author, ask.IsWithdrawn = ask.WaiterCount+1, cmp.Or(ask.Author, task), false
	asks.Put(f.view, encodeIDKey(id), ask)
	waiters.Put(f.view, encodeIDKey(id)+string(task), task)
	if !ask.Resolved.ID.IsZero() {
		f.deliverAnswer(task, &ask)
	}
}

// updateGuesses stores the guesses of wake, and forgets each earlier guess that an answer contradicted before wake worked.
func (f *reducer) updateGuesses(task *Task, wake *events.Wake) {
	if wake.Outcome != events.Worked || len(task.Guesses)+len(wake.Guesses) == 0 {
		return
	}
	task.Guesses = append(slices.DeleteFunc(slices.Clone(task.Guesses), func(guess events.AssumedAnswer) bool {
		ask, _ := f.GetAsk(guess.Ask)
		return ask.Answer != "" && ask.Answer != guess.Text || slices.ContainsFunc(wake.Guesses, func(newGuess events.AssumedAnswer) bool { return newGuess.Ask == guess.Ask })
	}), wake.Guesses...)
}

// ConfirmsGuess reports whether the task's work already assumes the answer of ask, or ask is open again.
func (t *Task) ConfirmsGuess(ask *Ask) bool {
	return slices.ContainsFunc(t.Guesses, func(guess events.AssumedAnswer) bool {
		return guess.Ask == ask.OpenEvent.ID && (ask.Answer == guess.Text || ask.IsOpen())
	})
}

// rewordAsk merges a task's wording into a shared ASK, with the same result in any order: the lowest task ID supplies the text
// and the guess, and the ASK is blocking if any wording is blocking.
func (f *reducer) rewordAsk(task events.TaskID, wording events.AskWording) {
	asks.Update(f.view, encodeIDKey(wording.Ask), func(ask *Ask) {
		isBlocking, note := ask.Body.Blocking || wording.Body.Blocking, cmp.Or(ask.Body.Note, wording.Body.Note)
		if task < ask.Author {
			ask.Author, ask.Target, ask.Gate, ask.Body = task, wording.Target, f.Step.Gate, wording.Body
		}
		ask.Body.Blocking, ask.Body.Note = isBlocking, note
	})
}

// unsubscribeFromAsks removes task from the open stalemate and consent ASKs that its latest wake did not renew, and returns the ASKs that
// it still depends on. An ASK with no waiting tasks is withdrawn.
func (f *reducer) unsubscribeFromAsks(task events.TaskID, joinedAsks, renewedAsks []events.ID) []events.ID {
	return slices.DeleteFunc(slices.Clone(joinedAsks), func(id events.ID) bool {
		ask, _ := f.GetAsk(id)
		_, subscription := f.council.FindSubscription(task)
		isQuestionActive := ask.Body.Kind == events.Question && subscription != nil && !f.IsRetired(task)
		// A task that runs only checks asks again on each wake, so a question that it did not renew is obsolete.
		isQuestionActive = isQuestionActive && (subscription.Target != "" || subscription.AllowsCritic())
		if !ask.IsOpen() || isQuestionActive || slices.Contains(renewedAsks, id) {
			return false
		}
		waiters.Delete(f.view, encodeIDKey(id)+string(task))
		ask.WaiterCount--
		if ask.IsWithdrawn = ask.WaiterCount == 0; ask.IsWithdrawn {
			openAsks.Delete(f.view, encodeIDKey(id))
		}
		asks.Put(f.view, encodeIDKey(id), ask)
		return true
	})
}

func (f *reducer) withdrawAsks(kind events.AskKind) {
	for ask := range f.ListOpenAsks() {
		if ask.Body.Kind == kind {
			f.withdrawAsk(ask)
		}
	}
}

func (f *reducer) withdrawAsk(ask Ask) {
	ask.IsWithdrawn = true
	asks.Put(f.view, encodeIDKey(ask.OpenEvent.ID), ask)
	openAsks.Delete(f.view, encodeIDKey(ask.OpenEvent.ID))
}
