package items

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"spiral/events"
	"spiral/events/bundle"
	"spiral/events/routing"
	"spiral/events/work"
	"spiral/harness/prompt"
)

const questionInstructions = `- "question" is empty, unless the item has two readings that only its reporter can decide between. Then ask here, before any edit, and not in "unknowns": the work waits for a person.
`

const draftInstructions = `- A draft exists: the <change> was written without a design, and its risk turned out to call for one. Decide what the design should be, then compare. If the draft's approach is right, "verdict" is "pass", and "note" lists only what the reviews must check. Otherwise "verdict" is "fail", and "note" is the design from which the draft will be rewritten.
`

// maxQuotedDesignLength is the length at which a design is truncated in the ASK for its approval.
const maxQuotedDesignLength = 6000

// canAsk reports whether the step may ask the reporter. A department whose autonomy is to guess may not.
func (s *step) canAsk() bool {
	return s.item.CanAsk(s.name) && s.Snapshot.GetAutonomy(s.Department.Name, s.Snapshot.CurrentGateName()) != events.Guessing
}

// judgesDraft reports whether the step is a design that may send an existing change back.
func (s *step) judgesDraft() bool {
	return s.name == routing.Design && s.item.HasChange()
}

// extendDuty adds to duty what depends on the item's state.
func (s *step) extendDuty(duty prompt.Duty) prompt.Duty {
	if s.judgesDraft() {
		duty.Text, duty.Fields = duty.Text+draftInstructions, append(slices.Clip(duty.Fields), prompt.NewEnumField("verdict", events.Pass, events.Fail))
	}
	if s.canAsk() {
		duty.Text, duty.Fields = duty.Text+questionInstructions, append(slices.Clip(duty.Fields), prompt.NewStringField("question"))
	}
	return duty
}

// validateQuestion returns an error if the step cannot end with the question of answer.
func (s *step) validateQuestion(answer *bundle.Answer) error {
	switch {
	case !s.canAsk():
		return errors.New("this step cannot ask a question now; decide, and state the assumption in the summary")
	case len(answer.Question) > maxEntryBytes:
		return fmt.Errorf("a question may have %d bytes", maxEntryBytes)
	case len(listEdits(answer)) > 0:
		return errors.New("an answer has either a question or edits, not both")
	}
	return nil
}

// writeReplies writes people's answers to questions, and their requests to revise the design.
func writeReplies(text *strings.Builder, replies []work.Reply) {
	for _, reply := range replies {
		switch {
		case reply.Question == "":
			fmt.Fprintf(text, "\nOn the design, a person said: %s\n", reply.Text)
		case reply.Text == work.Proceed:
			fmt.Fprintf(text, "\nQuestion: %s\nAnswer: Decide it yourself, and state the assumption.\n", reply.Question)
		default:
			fmt.Fprintf(text, "\nQuestion: %s\nAnswer: %s\n", reply.Question, reply.Text)
		}
	}
}

// rewordForDialogue rewords an escalation's ask if it is a question to the reporter, or a request to approve the design.
func (s *step) rewordForDialogue(ask *events.Ask) error {
	switch {
	case s.item.Question != "":
		ask.Question, ask.Options, ask.Guess = fmt.Sprintf("About %q: %s", s.item.Title, s.item.Question), []string{work.Proceed, string(events.Cancel)}, work.Proceed
		ask.Changes = fmt.Sprintf("Answer in your own words. %q leaves the decision to the model, and %q ends the item.", work.Proceed, events.Cancel)
		ask.Next = "The work continues with your answer, and uses no fix cycle."
	case s.item.AwaitsDesignApproval():
		design := s.item.FindDesign()
		text, err := s.Timeline().ReadEvidenceText(design)
		if len(text) > maxQuotedDesignLength {
			text = strings.ToValidUTF8(text[:maxQuotedDesignLength], "") + "…"
		}
		ask.Question, ask.Done = fmt.Sprintf("Do you approve the design for %q?", s.item.Title), design.Summary+"\n\n"+strings.TrimSpace(text)
		ask.Options, ask.Guess = []string{events.Accept, string(events.Cancel)}, events.Accept
		ask.Changes = fmt.Sprintf("%q lets the work follow this design, and %q ends the item.", events.Accept, events.Cancel)
		ask.Next = fmt.Sprintf("Any other answer has the design revised. `spiral work show %s` has its whole text.", s.item.Name)
		return err
	}
	return nil
}
