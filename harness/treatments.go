package harness

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"spiral/events"
	"spiral/events/bundle"
	"spiral/gateway"
)

const maxPitchBytes = 1000

// validateTreatments requires either no treatments, or one for each direction with no two similar pitches.
func validateTreatments(role events.Role, directions []string, treatments []events.Treatment) error {
	if len(treatments) == 0 {
		return nil
	}
	if role == events.Critic || len(directions) == 0 {
		return errors.New("this request asks for no treatments")
	}
	for i, treatment := range treatments {
		previousTreatments := treatments[:i]
		switch {
		case len(treatments) != len(directions) || !slices.Contains(directions, treatment.Direction) ||
			slices.ContainsFunc(previousTreatments, func(t events.Treatment) bool { return t.Direction == treatment.Direction }):
			return fmt.Errorf("give exactly one treatment for each of: %s", strings.Join(directions, ", "))
		case strings.TrimSpace(treatment.Pitch) == "" || len(treatment.Pitch) > maxPitchBytes:
			return fmt.Errorf("a pitch has from 1 to %d bytes", maxPitchBytes)
		case slices.ContainsFunc(previousTreatments, func(t events.Treatment) bool { return areSimilar(t.Pitch, treatment.Pitch) }):
			return fmt.Errorf("the %s treatment is too like another; they must be visibly different", treatment.Direction)
		}
	}
	return nil
}

// areSimilar reports whether the Jaccard index of the words of a and b exceeds 2/3.
func areSimilar(a, b string) bool {
	countDistinctWords := func(text string) int {
		return len(slices.Compact(slices.Sorted(strings.FieldsSeq(strings.ToLower(text)))))
	}
	unionSize := countDistinctWords(a + " " + b)
	return 3*(countDistinctWords(a)+countDistinctWords(b)-unionSize) > 2*unionSize
}

// presentTreatments opens the ASK to select a treatment. The ASK is blocking until the first selection if a language model wrote
// the treatments, since redoing the dependent work would cost calls.
func (r *recorder) presentTreatments() {
	answer := &r.proposal
	if len(answer.Treatments) == 0 {
		answer = &r.criticizedResponse
	}
	if len(answer.Treatments) == 0 {
		return
	}
	treatmentAsks := r.ListTreatmentAsks(r.Snapshot)
	body := &events.Ask{
		Kind: events.Question, Question: bundle.TreatmentQuestion, Treatments: answer.Treatments, Guess: answer.Treatments[0].Direction,
		Changes: r.Target + ", and all the work that follows it.", Done: r.proposal.Summary, Call: answer.Call,
		Topic: events.NewKey("treatments", string(r.Task), strconv.Itoa(len(treatmentAsks))),
		Next:  fmt.Sprintf("%q has %s present three more. %s", events.OtherTreatments, r.Department.Name, r.describeOtherAnswers(".")),
	}
	for _, treatment := range answer.Treatments {
		body.Options = append(body.Options, treatment.Direction)
	}
	body.Options = append(body.Options, events.OtherTreatments)
	body.Blocking = answer.isFromLanguageModel() && (len(treatmentAsks) == 0 || treatmentAsks[len(treatmentAsks)-1].Answer == events.OtherTreatments)
	if existingAsk, exists := r.CurrentState.FindAskByTopic(body.Topic); exists && existingAsk.IsOpen() {
		r.awaitQuestion(existingAsk.OpenEvent.ID, answer, body.Guess)
	} else {
		r.awaitQuestion(r.Add(gateway.Draft{Event: r.NewEvent(answer.Actor, body)}), answer, body.Guess)
	}
}
