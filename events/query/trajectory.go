package query

import (
	"iter"
	"slices"

	"spiral/events"
)

// Label is the human judgement of a model's answer.
type Label string

// The labels.
const (
	Accepted Label = "accept"
	Rejected Label = "reject"
	// Unjudged means that no person has acted on the answer. It does not imply acceptance.
	Unjudged Label = "none"
)

// Verdict is a person's judgement of one result of a call.
type Verdict struct {
	Label   Label       `json:"label"`
	By      string      `json:"by"`
	Event   events.ID   `json:"event"`
	Type    events.Type `json:"type"`
	Comment string      `json:"words,omitempty"`
	// JudgedEvent is the department's event that the verdict applies to.
	JudgedEvent events.ID `json:"on"`
}

// verdictIndex contains a timeline's events, oldest first and without their changes, and people's verdicts on them.
type verdictIndex struct {
	Timeline
	entries   []*events.Entry
	entryByID map[events.ID]*events.Entry
	// verdictsByEvent maps an event to its active verdicts.
	verdictsByEvent map[events.ID][]Verdict
	// judgedEventsByAction maps a person's event to the events that it judged.
	judgedEventsByAction map[events.ID][]events.ID
}

func (t Timeline) buildVerdictIndex() (*verdictIndex, error) {
	index := &verdictIndex{Timeline: t, entryByID: map[events.ID]*events.Entry{}, verdictsByEvent: map[events.ID][]Verdict{}, judgedEventsByAction: map[events.ID][]events.ID{}}
	for commit := t.State.Head().Commit; !commit.IsZero(); {
		entry, parent, err := t.Log.ReadEntry(commit)
		if err != nil {
			return nil, err
		}
		if wake, isWake := entry.Payload.(*events.Wake); isWake {
			wake.Seen, wake.Triggers = nil, nil // clear the largest fields to reduce memory use
			for i := range wake.Batch {
				wake.Batch[i].Seen, wake.Batch[i].Triggers = nil, nil
			}
		}
		if commit = parent; entry.Type() != events.BudgetReserved {
			index.entries, index.entryByID[entry.ID] = append(index.entries, entry), entry
		}
	}
	slices.Reverse(index.entries)
	for i, entry := range index.entries[1:] {
		if err := index.processEvent(entry, index.entries[i].ID); err != nil {
			return nil, err
		}
	}
	return index, t.State.Err()
}

// processEvent records the verdicts that action implies. previousID identifies the event before action.
func (index *verdictIndex) processEvent(action *events.Entry, previousID events.ID) error {
	if _, isApproval := action.Payload.(*events.Approval); isApproval {
		return index.applyApproval(action)
	}
	if !index.isPerson(action) {
		return nil
	}
	switch payload := action.Payload.(type) {
	case *events.Answer:
		ask, _ := index.State.GetAsk(action.Cause)
		if ask.Body.Kind == events.Consent {
			index.addVerdict(action, ask.Body.Proposal, ask.Body.IsAgreement(payload.Text))
		} else {
			index.addVerdict(action, action.Cause, ask.Body.IsAgreement(payload.Text))
		}
	case *events.OfferTrial, *events.Dismissal:
		delete(index.verdictsByEvent, action.Cause)
		index.addVerdict(action, action.Cause, action.Type() == events.OfferTried)
	case *events.Flag:
		return index.addVersionVerdict(action, action.Target, previousID, false)
	case *events.Resolution:
		index.removeVerdicts(payload.Flag)
	case *events.LockChange:
		if payload.Action == events.Revert {
			index.applyUndo(action)
		}
	case *events.Revision:
		for _, replacedVersion := range payload.ReplacedVersions {
			if err := index.addVersionVerdict(action, replacedVersion.Path, previousID, false); err != nil {
				return err
			}
		}
	}
	return nil
}

// addVerdict records the verdict of action on the event id. It ignores events by people and duplicate verdicts.
func (index *verdictIndex) addVerdict(action *events.Entry, id events.ID, isAccepted bool) {
	if judgedEntry := index.entryByID[id]; judgedEntry == nil || index.isPerson(judgedEntry) || slices.ContainsFunc(index.verdictsByEvent[id], func(v Verdict) bool { return v.Event == action.ID }) {
		return
	}
	verdict := Verdict{Label: Rejected, By: action.Actor.Name, Event: action.ID, Type: action.Type(), Comment: action.Payload.FormatDescription(), JudgedEvent: id}
	if isAccepted {
		verdict.Label = Accepted
	}
	index.verdictsByEvent[id], index.judgedEventsByAction[action.ID] = append(index.verdictsByEvent[id], verdict), append(index.judgedEventsByAction[action.ID], id)
}

// findAuthorEvent returns the event that originally wrote the content that path had at eventID, or nil. It skips undos, which
// only restore content.
func (index *verdictIndex) findAuthorEvent(path string, eventID events.ID) (*events.Entry, error) {
	limitEvent, _ := index.State.GetEvent(eventID)
	var restoredBlob *events.Hash
	for pathEvent := range index.State.ListPathEvents(path) {
		if pathEvent.Version == 0 || pathEvent.Position > limitEvent.Position || restoredBlob != nil && pathEvent.Blob != *restoredBlob {
			continue
		}
		entry, _, err := index.Log.ReadEntry(pathEvent.Commit)
		if err != nil || entry.Type() != events.LockChanged {
			return entry, err
		}
		restoredBlob = &pathEvent.Blob
	}
	return nil, nil
}

// addVersionVerdict records a verdict on the event that wrote the content that path had at eventID.
func (index *verdictIndex) addVersionVerdict(action *events.Entry, path string, eventID events.ID, isAccepted bool) error {
	author, err := index.findAuthorEvent(path, eventID)
	if author != nil && err == nil {
		index.addVerdict(action, author.ID, isAccepted)
	}
	return err
}

// applyApproval accepts the artifact versions at the approval's cause.
func (index *verdictIndex) applyApproval(approval *events.Entry) error {
	for lock := range index.State.ListLocks("") {
		if err := index.addVersionVerdict(approval, lock.Path, approval.Cause, true); err != nil {
			return err
		}
	}
	return nil
}

// applyUndo rejects a department's event, or retracts the verdicts of a person's event.
func (index *verdictIndex) applyUndo(action *events.Entry) {
	judgedIDs := index.judgedEventsByAction[action.Cause]
	if hadVerdicts := index.removeVerdicts(action.Cause); !hadVerdicts {
		for _, id := range judgedIDs {
			index.addVerdict(action, id, false)
		}
	}
	index.judgedEventsByAction[action.ID] = judgedIDs
	index.addVerdict(action, action.Cause, false)
}

// removeVerdicts deletes the verdicts of action, and reports whether it had any.
func (index *verdictIndex) removeVerdicts(action events.ID) (hadVerdicts bool) {
	for _, id := range index.judgedEventsByAction[action] {
		previousCount := len(index.verdictsByEvent[id])
		index.verdictsByEvent[id] = slices.DeleteFunc(index.verdictsByEvent[id], func(v Verdict) bool { return v.Event == action })
		hadVerdicts = hadVerdicts || len(index.verdictsByEvent[id]) < previousCount
	}
	return hadVerdicts
}

// Step is one task's part of a call, formatted as a training example.
type Step struct {
	Call       events.ID   `json:"call"`
	Department string      `json:"department"`
	Role       events.Role `json:"role"`
	Model      string      `json:"model"`
	Skill      string      `json:"skill"`
	Gate       string      `json:"gate"`
	Task       string      `json:"task"`
	Subject    string      `json:"subject,omitempty"`
	Bundle     string      `json:"bundle"`
	Output     string      `json:"output"`
	// BatchSize is the number of tasks of a batched call, and TaskNumber is this task's number in it. Cost is then the task's
	// share.
	BatchSize  int `json:"batch_size,omitempty"`
	TaskNumber int `json:"task_number,omitempty"`
	// Problem describes why the output was unusable.
	Problem string      `json:"problem,omitempty"`
	Cost    events.Cost `json:"cost"`
	// Label is Rejected if any entry of Verdicts is Rejected.
	Label    Label     `json:"label"`
	Verdicts []Verdict `json:"verdicts"`
}

// ListTrajectorySteps yields a step for each task of every settled call, oldest first, with people's verdicts on its results.
func (t Timeline) ListTrajectorySteps() iter.Seq2[Step, error] {
	return func(yield func(Step, error) bool) {
		index, err := t.buildVerdictIndex()
		if err != nil {
			yield(Step{}, err)
			return
		}
		verdictsByCall := index.groupVerdictsByCall()
		for _, entry := range index.entries {
			if entry.Type() != events.BudgetSpent {
				continue
			}
			call, err := t.ReadCall(entry.ID)
			if err != nil {
				yield(Step{}, err)
				return
			}
			for _, step := range index.buildSteps(entry, &call, verdictsByCall[entry.ID]) {
				if !yield(step, nil) {
					return
				}
			}
		}
	}
}

func (index *verdictIndex) groupVerdictsByCall() map[events.ID][]Verdict {
	verdictsByCall := map[events.ID][]Verdict{}
	for _, entry := range index.entries {
		if verdicts := index.verdictsByEvent[entry.ID]; len(verdicts) > 0 {
			if calls := listCallIDs(entry); len(calls) == 1 {
				verdictsByCall[calls[0]] = append(verdictsByCall[calls[0]], verdicts...)
			}
		}
	}
	return verdictsByCall
}

// buildSteps returns a step for each task of call. verdicts are the verdicts on the results of all of them.
func (index *verdictIndex) buildSteps(settlement *events.Entry, call *Call, verdicts []Verdict) []Step {
	actor := settlement.Actor
	wholeCall := Step{
		Call: settlement.ID, Department: actor.Name, Role: actor.Role, Model: actor.Model, Skill: actor.Skill, Gate: settlement.Gate,
		Task: call.Request.Task, Subject: call.Request.Subject, Bundle: call.Bundle, Output: call.Answer, Problem: call.Problem, Cost: call.Cost,
		Label: Unjudged, Verdicts: []Verdict{},
	}
	steps := []Step{wholeCall}
	if len(call.Tasks) > 0 {
		steps = slices.Repeat(steps, len(call.Tasks))
		for i, entry := range call.splitAnswer() {
			step, view := &steps[i], call.newTaskView(i, entry)
			step.Task, step.Subject, step.Bundle, step.Output = view.request.Task, view.request.Subject, view.Bundle, view.Answer
			step.BatchSize, step.TaskNumber, step.Cost = len(steps), view.Number, view.Cost
		}
	}
	for _, verdict := range verdicts {
		stepIndex := 0
		if len(call.Tasks) > 0 {
			stepIndex = slices.Index(call.Tasks, call.findTask(index.entryByID[verdict.JudgedEvent].Payload))
		}
		if stepIndex >= 0 {
			steps[stepIndex].addVerdict(verdict)
		}
	}
	return steps
}

func (s *Step) addVerdict(verdict Verdict) {
	if s.Verdicts = append(s.Verdicts, verdict); s.Label != Rejected {
		s.Label = verdict.Label
	}
}
