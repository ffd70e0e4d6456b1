package work

import (
	"slices"

	"spiral/events"
	"spiral/events/routing"
)

// MaxQuestions is the number of questions that the steps of one item may ask its reporter.
const MaxQuestions = 3

// ResearchConfidence is the confidence below which the unknowns of a passing verdict are researched.
const ResearchConfidence = 0.8

// Proceed is the answer that leaves a question to the step that asked it.
const Proceed = "proceed"

// Dialogue is an item's exchange with people before and during its implementation. It is empty in format 2.
type Dialogue struct {
	// Question is the question that awaits the reporter's answer, or empty.
	Question      string
	QuestionCount int
	// Replies lists people's answers to questions, and their requests to revise the design, oldest first.
	Replies []Reply
	Design  DesignState
}

// Reply is a person's answer to Question or, if Question is empty, a request to revise the design.
type Reply struct {
	Question string `json:"question,omitempty"`
	Text     string `json:"text"`
}

// DesignState is the state of an item's latest design.
type DesignState struct {
	// IsRevisionDue is true if a person has asked for another design.
	IsRevisionDue bool
	// IsUnapproved is true until a person approves the design, or an attempt follows it.
	IsUnapproved bool
	// RejectedVersion is the version of the change that the design sent back, or zero.
	RejectedVersion int
	// AttemptCount is the item's attempt count when the design was written.
	AttemptCount int
}

// FindDesign returns the item's design, or nil.
func (i *Item) FindDesign() *Evidence {
	if index := slices.IndexFunc(i.Notes, isDesign); index >= 0 {
		return &i.Notes[index]
	}
	return nil
}

func isDesign(note Evidence) bool { return note.Kind == events.DesignNote }

// CanAsk reports whether step may ask the reporter a question.
func (i *Item) CanAsk(step routing.Step) bool {
	return !i.IsFormat2 && (step == routing.Implement || step == routing.Design) && i.QuestionCount < MaxQuestions
}

// AwaitsDesignApproval reports whether the item waits for a person's decision on its design.
func (i *Item) AwaitsDesignApproval() bool { return i.Next.WaivableRequirement == DesignApproved }

// replaceDesign removes the earlier design, and resets the design's state for note.
func (i *Item) replaceDesign(note Evidence) {
	i.Notes, i.Design = deleteCopy(i.Notes, isDesign), DesignState{IsUnapproved: true, AttemptCount: i.AttemptCount}
	if !note.Passed {
		i.Design.RejectedVersion = i.Change.Version
	}
}

// applyReply applies steering as the reply to an open question or design. It reports whether that consumed the steering's text,
// which then starts no fix cycle. A comment on a line of code is never a reply.
func (i *Item) applyReply(steering *events.Steering) (isConsumed bool) {
	question, isReply := i.Question, steering.Text != "" && steering.Path == "" && steering.Action != events.Cancel
	switch i.Question = ""; {
	case question != "" && isReply:
		i.Replies = appendCopy(i.Replies, Reply{question, steering.Text})
	case question != "" && steering.Action != events.Cancel:
		i.Replies = appendCopy(i.Replies, Reply{question, Proceed})
	case i.AwaitsDesignApproval() && isReply:
		i.Replies, i.Design.IsRevisionDue = appendCopy(i.Replies, Reply{Text: steering.Text}), true
		return true
	}
	return question != "" && isReply
}

// decideDesign returns the step that the design requires before the change continues, if any. A draft whose own risk calls for a
// design is input to that design, which accepts the draft or sends it back.
func (r router) decideDesign() (decision Decision, isNeeded bool) {
	switch design := r.FindDesign(); {
	case design == nil && r.route.HasStep(routing.Design) || r.Design.IsRevisionDue:
		return newDecision(Designing, routing.Design), true
	case design == nil:
	case r.Design.IsUnapproved && r.limits.ApproveDesign:
		return newEscalation(DesignApproved, "you approve each design"), true
	case r.Design.RejectedVersion > 0 && r.Design.RejectedVersion == r.Change.Version && !r.isWaived(FollowsDesign):
		reason := "the design sends the draft back: " + design.Summary
		if r.AttemptCount == r.Design.AttemptCount {
			// The first attempt after the design is the one that it planned, so it uses no fix cycle.
			return Decision{State: Implementing, Steps: []routing.Step{routing.Implement}, Reason: reason}, true
		}
		return r.decideFix(routing.Implement, FollowsDesign, reason), true
	}
	return decision, false
}
