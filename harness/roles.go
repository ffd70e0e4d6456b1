package harness

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"spiral/events"
	"spiral/events/bundle"
	"spiral/events/config"
	"spiral/gateway"
	"spiral/harness/prompt"
)

// maxReadTurns is the maximum number of tool-use turns for each role of an artifact task.
const maxReadTurns = 3

// runRoles runs the generator, the critic and the resolver, each once for all the wakes that need it.
func (b *wakeBatch) runRoles(ctx context.Context) error {
	if err := b.runCommands(ctx, b.selectWakes(func(w *artifactWake) bool { return w.Subscription.Command != "" }), (*artifactWake).runTaskCommand); err != nil {
		return err
	}
	hasTarget := func(w *artifactWake) bool { return w.Target != "" }
	if err := b.requestAnswers(ctx, events.Generator, b.selectWakes(hasTarget)); err != nil {
		return err
	}
	if err := b.runCommands(ctx, b.selectWakes(hasTarget), (*artifactWake).checkProposedFiles); err != nil {
		return err
	}
	var criticizedWakes []*artifactWake
	for _, w := range b.selectWakes(nil) {
		needsCritic, err := w.checkProposal()
		if err != nil {
			return err
		}
		if needsCritic {
			w.request.Raised, criticizedWakes = w.listFlagsAndAsks(), append(criticizedWakes, w)
		}
	}
	if err := b.requestAnswers(ctx, events.Critic, criticizedWakes); err != nil {
		return err
	}
	faultyWakes := b.selectWakes(func(w *artifactWake) bool {
		return len(w.findings) > 0 && w.Target != "" && w.Subscription.Command == ""
	})
	for _, w := range faultyWakes {
		w.criticizedResponse, w.request.Findings, w.request.Raised = w.proposal, w.findings, w.listFlagsAndAsks()
	}
	if err := b.requestAnswers(ctx, events.Resolver, faultyWakes); err != nil {
		return err
	}
	if err := b.repairProposals(ctx, faultyWakes); err != nil {
		return err
	}
	for _, w := range faultyWakes {
		if err := w.routeProposal(); err != nil {
			return err
		}
	}
	return nil
}

// checkProposal routes the generator's proposal and runs the deterministic checks. It reports whether a model must review it.
func (w *artifactWake) checkProposal() (needsCritic bool, err error) {
	if w.request, err = w.buildReviewRequest(w.request, &w.proposal.Answer); err != nil {
		return false, err
	}
	if err = w.routeProposal(); err != nil {
		return false, err
	}
	if w.passages != nil {
		w.findings = w.passages.checkNotes(w.request)
	}
	if w.needsRepair() {
		w.findings = append(w.findings, w.proposalFailure.findings...)
	}
	verdicts, err := w.runChecks(w.request)
	if err != nil {
		return false, err
	}
	for _, verdict := range verdicts {
		w.responses, w.findings = append(w.responses, verdict), append(w.findings, verdict.Findings...)
	}
	if len(w.findings) > 0 && w.Target != "" && !w.tryUseRecheckRound() {
		w.findings = nil
	}
	if w.isByCode || w.skipsCritic() {
		return false, nil
	}
	return w.hasCritic()
}

func (w *artifactWake) runChecks(reviewRequest *bundle.Request) (verdicts []RoleResponse, err error) {
	for _, name := range w.Subscription.Checks {
		if w.Snapshot.Council().FindCheck(name) != nil {
			continue
		}
		check := w.Checks[name]
		if check == nil {
			return nil, &TaskError{Task: w.Task, Cause: fmt.Errorf("check %q is not registered", name)}
		}
		verdicts = append(verdicts, RoleResponse{Answer: check(reviewRequest), Actor: w.newActor(events.Critic, Builtin)})
	}
	return verdicts, nil
}

// hasCritic reports whether the task's configuration has a model review its work.
func (w *artifactWake) hasCritic() (bool, error) {
	if !w.Subscription.AllowsCritic() {
		return false, nil
	}
	model, err := w.resolveModel(events.Critic)
	if err != nil {
		return false, err
	}
	// A task without a target needs no rubric, because the critic is then the only role.
	_, canReview := model.(bundle.LanguageModel)
	if script, isScript := model.(interface{ HasCriticReply(department string) bool }); isScript {
		canReview = script.HasCriticReply(w.Department.Name)
	}
	hasRubric := w.Snapshot.GetLock(w.Department.FilePath(config.RubricFile)).Exists()
	return hasRubric && model.SupportsRole(events.Critic) || canReview && w.Target == "", nil
}

// newTurn prepares the request to the model of role.
func (w *artifactWake) newTurn(role events.Role) (*turn, error) {
	var disputedPaths []string
	for i := range w.disputes {
		if flag := &w.disputes[i]; w.mustAddress(flag) {
			disputedPaths = append(disputedPaths, flag.Target, flag.RevisePath)
		}
	}
	request := new(*w.request)
	c, err := w.newConversation(RoleRequest{
		Role: role, Bundle: request, MaxReadTurns: maxReadTurns, EssentialPaths: disputedPaths, Effort: w.selectEffort(role),
		Job: prompt.Job{Duty: prompt.NewArtifactDuty(), HasEntries: w.ModelName(role) != ExternalModel, HasScripts: len(w.Department.Scripts) > 0},
		Validate: func(_ context.Context, answer *bundle.Answer) error {
			return w.validateAnswer(role, request.Directions, answer)
		},
	})
	if err == nil && c.traits != nil {
		// Use the largest output limit of any role, so that all roles select the same inputs and share a cached prefix.
		_, maxRequestBytes := divideWindow(c.traits, selectOutputLimit(events.Generator, config.HighEffort))
		err = w.addModelParts(request, role, maxRequestBytes)
	}
	return &turn{conversation: c, wake: w}, err
}

// selectEffort returns the effort of role. The resolver needs less, because the critic has named each fault.
func (w *artifactWake) selectEffort(role events.Role) config.Effort {
	if role == events.Resolver {
		return config.LowEffort
	}
	return cmp.Or(w.Subscription.Effort, config.MediumEffort)
}

// acceptResponse stores the response of role. That of a generator or a resolver becomes the proposal.
func (w *artifactWake) acceptResponse(role events.Role, response RoleResponse) {
	if role == events.Critic {
		w.findings = append(w.findings, response.Findings...)
	} else {
		w.completeFiles(&response)
		w.proposal, w.writes = response, listWrites(&response.Answer)
	}
	w.responses = append(w.responses, response)
}

// listFlagsAndAsks lists the wake's FLAGs and ASKs so far, so that a later role does not duplicate them.
func (w *artifactWake) listFlagsAndAsks() (descriptions []string) {
	for i := range w.responses {
		for _, flag := range w.responses[i].Flags {
			descriptions = append(descriptions, "flag "+flag.Target+": "+flag.Reason)
		}
		for _, ask := range w.responses[i].Asks {
			descriptions = append(descriptions, "ask: "+ask.Question)
		}
	}
	return descriptions
}

func listWrites(answer *bundle.Answer) (writes []gateway.Write) {
	for _, file := range answer.Files {
		writes = append(writes, gateway.Write{Path: file.Path, Text: file.Text})
	}
	for _, path := range answer.Delete {
		writes = append(writes, gateway.Write{Path: path, Delete: true})
	}
	return writes
}

// buildReviewRequest returns a copy of the generator's request with the rubric and the files of proposal.
func (w *artifactWake) buildReviewRequest(generatorRequest *bundle.Request, proposal *bundle.Answer) (*bundle.Request, error) {
	reviewRequest := new(*generatorRequest)
	reviewRequest.Role, reviewRequest.Parts, reviewRequest.Deleted = events.Critic, slices.Clone(generatorRequest.Parts), proposal.Delete
	if rubric := w.Snapshot.GetLock(w.Department.FilePath(config.RubricFile)); rubric.Exists() {
		part, err := w.readPart(bundle.Rubric, rubric)
		if err != nil {
			return nil, err
		}
		reviewRequest.Parts = slices.Insert(reviewRequest.Parts, 1, part)
	}
	files := slices.Clone(proposal.Files)
	for _, ruling := range proposal.Rulings {
		files = append(files, w.buildRulingFile(ruling))
	}
	for _, file := range files {
		reviewRequest.Parts = append(reviewRequest.Parts, bundle.Part{Kind: bundle.Proposed, Path: file.Path, Text: file.Text})
	}
	return reviewRequest, nil
}
