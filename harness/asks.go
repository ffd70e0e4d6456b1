package harness

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"spiral/events"
	"spiral/events/bundle"
	"spiral/events/state"
	"spiral/gateway"
	"spiral/gateway/rules"
	"spiral/gateway/tools"
)

const maxStatementLength = 400

func (w *artifactWake) validateAsk(ask bundle.Ask) error {
	body := tools.NewAskPayload(ask)
	if violation := rules.CheckAsk(body); violation != nil {
		return errors.New(violation.Detail)
	}
	return w.checkEmit(body)
}

// openQuestion opens an ASK, or reuses an existing open or answered ASK with the same question.
func (r *recorder) openQuestion(answer *RoleResponse, ask bundle.Ask) {
	body := tools.NewAskPayload(ask)
	body.Done, body.Call = cmp.Or(r.proposal.Summary, answer.Summary), answer.Call
	body.Note = r.CurrentState.FindProjectNote(ask.UnmetNote)
	body.Next = fmt.Sprintf("With your answer, %s goes over its work again, and what depends on it follows.", r.Department.Name)
	event, isValid := r.NewEvent(answer.Actor, body), r.validateAsk(ask) == nil
	if existingAsk, exists := tools.FindExistingAsk(r.CurrentState, body); exists {
		if r.awaitQuestion(existingAsk.OpenEvent.ID, answer, body.Guess); isValid {
			r.addWording(&existingAsk, event.Target, body)
		}
	} else if isValid {
		r.awaitQuestion(r.Add(gateway.Draft{Event: event}), answer, body.Guess)
	}
}

// awaitQuestion makes the task depend on ask. A language model is told to work on its guess, so an equal answer needs no call.
// That does not hold for a critic, whose guess the proposal does not follow.
func (r *recorder) awaitQuestion(ask events.ID, answer *RoleResponse, guess string) {
	if r.awaitedAsks = append(r.awaitedAsks, ask); answer.isFromLanguageModel() && (answer.Actor.Role != events.Critic || r.Target == "") {
		r.guesses = append(r.guesses, events.AssumedAnswer{Ask: ask, Text: guess})
	}
}

// addWording records body as the wording of sharedAsk, which another task opened, if body may take precedence. An ASK that
// an earlier task of this batch opened has no author yet.
func (r *recorder) addWording(sharedAsk *state.Ask, target string, body *events.Ask) {
	isStricter := body.Blocking && !sharedAsk.Body.Blocking || !body.Note.IsZero() && sharedAsk.Body.Note.IsZero()
	if sharedAsk.IsOpen() && sharedAsk.Body.Kind == body.Kind && (sharedAsk.Author == "" || r.Task < sharedAsk.Author || isStricter) {
		r.wordings = append(r.wordings, events.AskWording{Ask: sharedAsk.OpenEvent.ID, Target: target, Body: *body})
	}
}

// awaitAsk keeps the task's FLAGs open until ask is answered.
func (r *recorder) awaitAsk(ask events.ID) {
	r.awaitedAsks, r.awaitsPerson = append(r.awaitedAsks, ask), true
}

// renewOpenAsks keeps the task's ASKs open after a wake that did no work.
func (r *recorder) renewOpenAsks() {
	for _, id := range r.TaskState.Asks {
		if ask, _ := r.CurrentState.GetAsk(id); ask.IsOpen() {
			r.awaitAsk(id)
		}
	}
}

// renewUnrelatedAsks keeps open the ASKs that a wake without a generator does not decide: after a recheck, those that are not about
// a check, and after a consent, those of them that precede the accepted ASK. It must follow the wake's revision.
func (r *recorder) renewUnrelatedAsks() {
	acceptedAsk, _ := r.CurrentState.GetAsk(r.consentAskID)
	for _, id := range r.TaskState.Asks {
		ask, _ := r.CurrentState.GetAsk(id)
		switch {
		case !ask.IsOpen() || len(ask.Body.FailedChecks) > 0 || slices.Contains(r.awaitedAsks, id):
		case ask.Body.Kind == events.Question:
			if r.isRecheck {
				r.awaitedAsks = append(r.awaitedAsks, id)
			}
		case (r.isRecheck || ask.OpenEvent.Position < acceptedAsk.OpenEvent.Position) && !r.isProposalObsolete(ask.Body.Proposal):
			r.awaitAsk(id)
		}
	}
}

// isProposalObsolete reports whether the proposal id exists, and each of its files has changed since it was made.
func (r *recorder) isProposalObsolete(id events.ID) bool {
	proposal, exists := r.CurrentState.GetProposal(id)
	return exists && !slices.ContainsFunc(proposal.PendingFiles, func(file events.PendingFile) bool { return r.CurrentState.GetLock(file.Path).Blob == file.Old })
}

func (r *recorder) askAsProducer(cause events.ID, target string, body *events.Ask) {
	body.Guess, body.Blocking = events.Keep, true
	event := r.NewEvent(gateway.ProducerActor(r.CurrentState.Council()), body)
	event.Cause, event.Target = cause, target
	r.awaitAsk(r.Add(gateway.Draft{Event: event}))
}

func (r *recorder) openConsent(topic events.Key, proposalID events.ID, proposal *events.Proposal, summary string) {
	// Find the first file that requires consent. A proposal with moves is atomic, so it may include unprotected files.
	firstPath := proposal.PendingFiles[max(slices.IndexFunc(proposal.PendingFiles, func(pendingFile events.PendingFile) bool { return r.findConsentReason(pendingFile.Path) != "" }), 0)].Path
	subject := firstPath
	if len(proposal.PendingFiles) > 1 {
		subject = fmt.Sprintf("%s and %d more", firstPath, len(proposal.PendingFiles)-1)
	}
	question := fmt.Sprintf("May %s change %s? It asks because %s.", r.Department.Name, subject, r.findConsentReason(firstPath))
	if !slices.ContainsFunc(proposal.PendingFiles, func(pendingFile events.PendingFile) bool { return !pendingFile.New.IsZero() }) {
		question = fmt.Sprintf("May %s delete %s? It asks because %s.", r.Department.Name, subject, r.findConsentReason(firstPath))
	}
	declineEffect := "leaves the file as it is"
	if lock := r.CurrentState.GetLock(firstPath); !lock.Exists() {
		if declineEffect = "leaves it absent"; r.CurrentState.LeavesRequirementUnmet(firstPath) {
			declineEffect += ", and the work cannot finish without it"
		}
		if r.CurrentState.GetProtection(lock, r.Cause.Origin) == state.PersonWritten {
			question = fmt.Sprintf("May %s restore %s? It asks because a person deleted it.", r.Department.Name, subject)
		}
	}
	r.askAsProducer(proposalID, firstPath, &events.Ask{
		Kind: events.Consent, Topic: topic, Proposal: proposalID, Options: []string{events.Accept, events.Keep},
		Question: question,
		Changes:  fmt.Sprintf("%q commits the proposed text, and %q %s.", events.Accept, events.Keep, declineEffect),
		Done:     summary,
		Next:     r.describeOtherAnswers("."),
	})
}

// describeOtherAnswers returns the sentence that explains the effect of a free-text answer, ending in suffix.
func (w *artifactWake) describeOtherAnswers(suffix string) string {
	if w.Subscription.Command != "" {
		return "A command takes no other instructions."
	}
	if w.ModelName(events.Generator) == Builtin {
		return "The builtin model takes no other instructions."
	}
	return "Any other answer goes to " + w.Department.Name + " as an instruction" + suffix
}

// openStalemate opens an ASK about an unresolved dispute. All tasks with the same subject share that ASK.
func (r *recorder) openStalemate() {
	subject := cmp.Or(r.Target, string(r.Task))
	question := fmt.Sprintf("%s was asked to revise %s and left it as it is. What should happen?", r.Department.Name, subject)
	if r.Outcome == events.Stalled {
		question = fmt.Sprintf("The council has not settled %s in %d rounds. What should happen?", subject, r.CurrentState.Council().RoundCap)
	}
	body := &events.Ask{
		Kind: events.Stalemate, Topic: events.NewKey(string(events.Stalemate), r.Subject), Question: cmp.Or(r.lostNoteQuestion, question),
		Options: r.listStalemateOptions(), Guess: events.Keep, Blocking: true, Note: r.findUnmetNote(),
		Changes: fmt.Sprintf("%q leaves the work as it is and closes its FLAGs.", events.Keep),
		Done:    strings.Join(r.listStatements(), "\n"),
		Next:    r.describeOtherAnswers(", with fresh rounds.") + " You can also edit the file and run `spiral commit`.",
	}
	if existingAsk, exists := r.CurrentState.FindAskByTopic(body.Topic); exists && existingAsk.IsOpen() {
		r.awaitAsk(existingAsk.OpenEvent.ID)
		r.addWording(&existingAsk, r.Target, body)
		return
	}
	r.askAsProducer(r.Cause.ID, r.Target, body)
}

// findUnmetNote returns the person's note behind one of the task's open FLAGs, which the answer "keep" would close, or zero.
func (r *recorder) findUnmetNote() events.ID {
	for _, flag := range r.CurrentState.ListTaskFlags(r.Task) {
		if flag.Open && flag.AssignedTask == r.Task {
			if note := r.CurrentState.FindNoteForFlag(&flag); !note.IsZero() {
				return note
			}
		}
	}
	return events.ID{}
}

// maxStalemateOptions is the maximum number of options of a stalemate ASK.
const maxStalemateOptions = 5

// listStalemateOptions returns events.Keep and, for a model that follows instructions, the positions in the dispute as
// instructions: the latest orders, the suggested changes, and the alternatives that the Director rejected.
func (r *recorder) listStalemateOptions() []string {
	options := []string{events.Keep}
	if r.ModelName(events.Generator) == Builtin || r.Subscription.Command != "" {
		return options
	}
	addOption := func(instruction string) {
		if instruction = events.TruncateLine(instruction, maxStatementLength); instruction != "" && !slices.Contains(options, instruction) && len(options) < maxStalemateOptions-1 {
			options = append(options, instruction)
		}
	}
	for _, flag := range slices.Backward(sortFlags(r.CurrentState.ListTaskFlags(r.Task))) {
		if flag.Open && flag.AssignedTask == r.Task {
			addOption(cmp.Or(flag.Ruling, flag.Body.Reason))
			addOption(flag.Body.Suggested)
			for _, alternative := range flag.Alternatives {
				addOption(alternative.Option)
			}
		}
	}
	return append(options, "Start again from the inputs, with a different approach.")
}

// listStatements returns the latest statement of each party to the dispute, and the latest ruling.
func (r *recorder) listStatements() (lines []string) {
	addLine := func(author, statement string) {
		if statement != "" {
			lines = append(lines, author+": "+events.TruncateLine(statement, maxStatementLength))
		}
	}
	var authors []string
	var ruling string
	for _, flag := range slices.Backward(sortFlags(r.CurrentState.ListTaskFlags(r.Task))) {
		if !slices.Contains(authors, flag.By) {
			authors = append(authors, flag.By)
			addLine(flag.By+" on "+flag.Target, flag.Body.Reason)
		}
		ruling = cmp.Or(ruling, flag.Ruling)
	}
	if r.UsesRound && len(authors) == 0 {
		for _, reason := range r.Reasons {
			writer := r.CurrentState.Council().FindWriterTask(reason.Path)
			if writerState, ok := r.CurrentState.GetTask(writer); ok && len(lines) < 3 {
				addLine(writer.Department()+" on "+reason.Path, writerState.Rationale)
			}
		}
	}
	addLine(r.Department.Name+" on its own work", cmp.Or(r.proposal.Summary, r.TaskState.Rationale))
	addLine("The last ruling", ruling)
	return lines
}
