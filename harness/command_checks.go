package harness

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"spiral/events"
	"spiral/events/bundle"
	"spiral/events/state"
	"spiral/gateway"
)

const (
	// maxCheckRepairs is the number of times that the resolver of one wake may revise a proposal that fails a command check.
	maxCheckRepairs = 2
	// maxCheckFindings limits the findings that one check gives a resolver, and the files that it flags.
	maxCheckFindings = 50
)

// checkFailure is the result of a task's command checks, if any of them rejects its files.
type checkFailure struct {
	checkNames []string
	// findings has an empty path for a finding that names no file.
	findings []events.Finding
	// key identifies the task, the failed checks and the files that they received.
	key events.Key
	// call is the settlement of the first failed check.
	call events.ID
}

// askTopic returns the topic of the ASK of the given kind about f.
func (f *checkFailure) askTopic(kind events.AskKind) events.Key {
	return events.NewKey("check", string(kind), f.key.String())
}

// isWaived reports whether a person has accepted the files of f despite the failure.
func (f *checkFailure) isWaived(s *state.State) bool {
	consent, _ := s.FindAskByTopic(f.askTopic(events.Consent))
	stalemate, _ := s.FindAskByTopic(f.askTopic(events.Stalemate))
	return consent.IsAccepted() || stalemate.IsKept()
}

func (w *artifactWake) hasCommandChecks() bool {
	return len(w.Snapshot.Council().ListCommandChecks(w.Subscription)) > 0
}

// runCommandChecks runs the task's command checks on its files with writes applied. It returns nil if they pass, if a person has
// waived their failure, or if the task has no file.
func (w *artifactWake) runCommandChecks(ctx context.Context, writes []gateway.Write) (*checkFailure, error) {
	failure, identity := new(checkFailure), []string{string(w.Task)}
	for _, check := range w.Snapshot.Council().ListCommandChecks(w.Subscription) {
		workspace := w.newWorkspace()
		workspace.AddMatchingFiles(w.Subscription.ListCheckedPatterns()...)
		if workspace.ApplyWrites(writes...); workspace.IsEmpty() {
			return nil, nil
		}
		workspace.AddMatchingFiles(check.Inputs...)
		workspace.ApplyWrites(writes...) // the check's inputs may include the target
		invocation := workspace.NewCheckRun(check)
		result, call, err := w.runCommand(ctx, invocation)
		if err != nil {
			return nil, err
		}
		findings := workspace.ParseFindings(result)
		if len(findings) == 0 {
			continue
		}
		// List the findings about the task's target first, so that maxCheckFindings omits those about other files.
		isElsewhere := func(finding events.Finding) bool { return w.Target == "" || !w.isInTarget(finding.Path) }
		ownFindings := slices.DeleteFunc(slices.Clone(findings), isElsewhere)
		findings = append(ownFindings, slices.DeleteFunc(findings, func(finding events.Finding) bool { return !isElsewhere(finding) })...)
		for _, finding := range findings[:min(len(findings), maxCheckFindings)] {
			failure.findings = append(failure.findings, events.Finding{Path: finding.Path, Problem: fmt.Sprintf("check %s: %s", check.Name, finding.Problem)})
		}
		failure.checkNames, failure.call, identity = append(failure.checkNames, check.Name), cmp.Or(failure.call, call), append(identity, invocation.Request.FormatText())
	}
	if failure.key = events.NewKey(identity...); len(failure.findings) == 0 || failure.isWaived(w.Snapshot) {
		return nil, nil
	}
	return failure, nil
}

func (w *artifactWake) hasFileByPerson() bool {
	return slices.ContainsFunc(w.listOwnArtifacts(), func(lock state.Lock) bool { return lock.ByPerson })
}

// checkProposedFiles runs the command checks on the proposal, and sets proposalFailure if a finding concerns the council's own
// text in the target. A finding about a person's text or another task's file is left to checkRecordedFiles, so that no model changes it.
func (w *artifactWake) checkProposedFiles(ctx context.Context) (err error) {
	if w.proposalFailure, err = w.runCommandChecks(ctx, w.writes); w.proposalFailure == nil {
		return err
	}
	changes := listChanges(w.Snapshot, w.writes)
	var findings []events.Finding
	for _, finding := range w.proposalFailure.findings {
		isOwnText := w.isInTarget(finding.Path) && (!w.Snapshot.GetLock(finding.Path).ByPerson || slices.ContainsFunc(changes, func(c change) bool { return c.Path == finding.Path }))
		if isOwnText || finding.Path == "" && (len(changes) > 0 || !w.hasFileByPerson()) {
			findings = append(findings, events.Finding{Path: cmp.Or(finding.Path, w.Target), Problem: finding.Problem})
		}
	}
	if w.proposalFailure.findings = findings; len(findings) == 0 {
		w.proposalFailure = nil
	}
	return nil
}

// needsRepair reports whether the resolver must revise the proposal for a failed command check.
func (w *artifactWake) needsRepair() bool {
	return w.proposalFailure != nil && w.Subscription.Command == "" && w.tryUseRecheckRound()
}

// tryUseRecheckRound reports whether the resolver may run. In a recheck it uses a round, because its revision can cause another
// task's recheck.
func (w *artifactWake) tryUseRecheckRound() bool {
	return !w.isRecheck || w.TryUseRound(w.Snapshot.Council())
}

// repairProposals checks the resolver's proposals of wakes, and has the resolver revise those that fail, up to maxCheckRepairs.
func (b *wakeBatch) repairProposals(ctx context.Context, wakes []*artifactWake) error {
	for repairCount := 1; ; repairCount++ {
		wakes = slices.DeleteFunc(slices.Clone(wakes), func(w *artifactWake) bool { return w.isAbandoned })
		if err := b.runCommands(ctx, wakes, (*artifactWake).checkProposedFiles); err != nil || repairCount == maxCheckRepairs {
			return err
		}
		wakes = slices.DeleteFunc(wakes, func(w *artifactWake) bool { return w.isAbandoned || w.isResolverReplayed || !w.needsRepair() })
		for _, w := range wakes {
			request := new(*w.request)
			request.Parts = slices.DeleteFunc(slices.Clone(request.Parts), func(part bundle.Part) bool { return part.Kind == bundle.Proposed || part.Kind == bundle.Rubric })
			var err error
			if w.request, err = w.buildReviewRequest(request, &w.proposal.Answer); err != nil {
				return err
			}
			w.request.Findings, w.request.Raised = w.proposalFailure.findings, w.listFlagsAndAsks()
		}
		if err := b.requestAnswers(ctx, events.Resolver, wakes); err != nil {
			return err
		}
	}
}

// isProposalHeld reports whether the wake's changes must not be committed, because they fail a command check.
func (w *artifactWake) isProposalHeld() bool {
	return w.proposalFailure != nil && len(listChanges(w.Snapshot, w.writes)) > 0
}

// checkRecordedFiles runs the command checks on the files as they will be after the wake, and sets filesFailure. Those files differ
// from the proposal if a change awaits consent.
func (w *artifactWake) checkRecordedFiles(ctx context.Context) (err error) {
	var committedWrites []gateway.Write
	if !w.isProposalHeld() {
		committedWrites = slices.DeleteFunc(slices.Clone(w.writes), func(write gateway.Write) bool { return w.needsConsent(w.Snapshot, write.Path) })
	}
	if w.filesFailure, err = w.runCommandChecks(ctx, committedWrites); w.filesFailure != nil && w.Target == "" {
		w.flagFindings(w.filesFailure)
	}
	return err
}

// flagFindings adds a FLAG for each file with findings that a model wrote. Other files can be corrected only by a person.
func (w *artifactWake) flagFindings(failure *checkFailure) {
	response := RoleResponse{Actor: w.newActor(events.Critic, bundle.CheckModel), Call: failure.call}
	for _, finding := range failure.findings {
		_, writer := w.Snapshot.Council().FindSubscription(w.Snapshot.Council().FindWriterTask(finding.Path))
		if finding.Path == "" || writer == nil || writer.Command != "" || w.Snapshot.GetLock(finding.Path).ByPerson {
			continue
		}
		if index := slices.IndexFunc(response.Flags, func(flag bundle.Flag) bool { return flag.Target == finding.Path }); index >= 0 {
			response.Flags[index].Reason += "; " + finding.Problem
		} else {
			response.Flags = append(response.Flags, bundle.Flag{Target: finding.Path, Severity: events.Revise, Reason: finding.Problem})
		}
	}
	w.responses = append(w.responses, response)
}

// selectRecheck reports whether only a change to the checks or to their files woke the task. The generator and the critic are then
// skipped, and a proposal that a check holds is checked again.
func (w *artifactWake) selectRecheck() (bool, error) {
	needsWork := func(reason state.Reason) bool { return reason.Kind != state.CommandReason && w.isStillRelevant(reason) }
	hasCommandReason := slices.ContainsFunc(w.Reasons, func(reason state.Reason) bool { return reason.Kind == state.CommandReason })
	if !hasCommandReason || !w.TaskState.HasWorked || w.Subscription.Command != "" || slices.ContainsFunc(w.Reasons, needsWork) {
		return false, nil
	}
	w.isRecheck, w.isByCode, w.request.Directions = true, true, nil
	proposal := w.findHeldProposal()
	w.codeAnswer, w.hasHeldProposal = bundle.Answer{Summary: proposal.Summary}, len(proposal.PendingFiles) > 0
	for _, file := range proposal.PendingFiles {
		if file.New.IsZero() {
			w.codeAnswer.Delete = append(w.codeAnswer.Delete, file.Path)
			continue
		}
		text, err := w.Gateway.ReadText(file.New)
		if err != nil {
			return false, err
		}
		w.codeAnswer.Files = append(w.codeAnswer.Files, events.File{Path: file.Path, Text: text})
	}
	return true, nil
}

// findHeldProposal returns the task's proposal that a check holds, unless one of its files has changed since. Otherwise it
// returns the zero value.
func (w *artifactWake) findHeldProposal() state.Proposal {
	for _, id := range w.TaskState.Asks {
		ask, _ := w.Snapshot.GetAsk(id)
		proposal, _ := w.Snapshot.GetProposal(ask.Body.Proposal)
		isStale := slices.ContainsFunc(proposal.PendingFiles, func(file events.PendingFile) bool { return w.Snapshot.GetLock(file.Path).Blob != file.Old })
		if ask.IsOpen() && ask.Body.Kind == events.Consent && len(ask.Body.FailedChecks) > 0 && !isStale {
			return proposal
		}
	}
	return state.Proposal{}
}

// newCheckAsk returns the ASK about failure, without its question and options.
func (r *recorder) newCheckAsk(kind events.AskKind, failure *checkFailure) *events.Ask {
	const maxListedFindings = 10
	var lines []string
	for _, finding := range failure.findings[:min(len(failure.findings), maxListedFindings)] {
		lines = append(lines, strings.TrimPrefix(finding.Path+": "+finding.Problem, ": "))
	}
	if omittedCount := len(failure.findings) - len(lines); omittedCount > 0 {
		lines = append(lines, fmt.Sprintf("(and %d more)", omittedCount))
	}
	next := "You can also correct the files or the check, and run `spiral commit`. This ASK is withdrawn once the check passes."
	if r.Target != "" {
		next = r.describeOtherAnswers(".") + " " + next
	}
	return &events.Ask{Kind: kind, Topic: failure.askTopic(kind), FailedChecks: failure.checkNames, Done: strings.Join(lines, "\n"), Next: next, Call: failure.call}
}

func (f *checkFailure) describeChecks() string {
	if len(f.checkNames) == 1 {
		return "the check " + f.checkNames[0]
	}
	return "the checks " + strings.Join(f.checkNames, " and ")
}

// holdProposal records changes, which fail a check, as a proposal that only a person can accept.
func (r *recorder) holdProposal(changes []change) {
	body := r.newCheckAsk(events.Consent, r.proposalFailure)
	// A person who discarded the proposal for its failure did not decline what its FLAGs request, so they stay unaddressed.
	if existingAsk, _ := r.CurrentState.FindAskByTopic(body.Topic); existingAsk.IsKept() || r.reuseConsentAsk(body.Topic) {
		return
	}
	body.Proposal, body.Options = r.Add(r.newProposalDraft(changes, r.moves)), []string{events.Accept, events.Keep}
	body.Question = fmt.Sprintf("What %s proposes for %s fails %s.%s Should it be committed anyway?",
		r.Department.Name, r.Target, r.proposalFailure.describeChecks(), r.describeProtectedChanges(changes))
	body.Changes = fmt.Sprintf("%q commits the proposal despite the check, and %q discards it.", events.Accept, events.Keep)
	if r.filesFailure != nil {
		body.Changes += " The committed files also fail a check, which a separate ASK decides."
	}
	r.askAsProducer(body.Proposal, changes[0].Path, body)
}

// describeProtectedChanges returns one sentence, with a leading space, for each reason why some of changes require consent. Each
// sentence names all the paths that have its reason.
func (r *recorder) describeProtectedChanges(changes []change) string {
	pathsByReason := map[string][]string{}
	for _, change := range changes {
		if reason := r.findConsentReason(change.Path); reason != "" {
			pathsByReason[reason] = append(pathsByReason[reason], change.Path)
		}
	}
	var description strings.Builder
	for _, reason := range slices.Sorted(maps.Keys(pathsByReason)) {
		fmt.Fprintf(&description, " It also needs your consent to change %s, because %s.", strings.Join(pathsByReason[reason], ", "), reason)
	}
	return description.String()
}

// askAboutFailedFiles opens or renews the ASK that keeps the gate open while the task's files fail a check.
func (r *recorder) askAboutFailedFiles() {
	body := r.newCheckAsk(events.Stalemate, r.filesFailure)
	if existingAsk, exists := r.CurrentState.FindAskByTopic(body.Topic); exists && existingAsk.IsOpen() {
		r.awaitAsk(existingAsk.OpenEvent.ID)
		return
	}
	target := cmp.Or(r.filesFailure.findings[0].Path, r.Target)
	body.Question = fmt.Sprintf("%s fails %s. What should happen?", cmp.Or(target, "The input of "+string(r.Task)), r.filesFailure.describeChecks())
	body.Options, body.Changes = []string{events.Keep}, fmt.Sprintf("%q accepts the files as they are, despite the check.", events.Keep)
	r.askAsProducer(r.Cause.ID, target, body)
}
