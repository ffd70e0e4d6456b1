package harness

import (
	"slices"

	"spiral/events"
	"spiral/events/bundle"
	"spiral/events/config"
	"spiral/events/state"
)

// selectPerformer sets isByCode if the wake needs no model: its task is performed by code, or code can follow the change of its
// inputs, or a ruling contained that change. In the last two cases the result must also pass the task's checks.
func (w *artifactWake) selectPerformer() error {
	if w.isByCode = w.Subscription.Command != ""; w.isByCode {
		return nil
	}
	isAllByCode, isContained := w.Assistant != nil && w.Subscription.Code == config.AllByCode, w.isExemptedByRuling()
	if !isAllByCode && (!isContained && !w.hasAssistant() || slices.ContainsFunc(w.Reasons, w.needsJudgment) || w.hasPendingDecision()) {
		return nil
	}
	if w.hasAssistant() {
		if err := w.readPreviousInputs(); err != nil {
			return err
		}
	}
	if isAllByCode {
		if w.codeAnswer, w.isByCode = w.Assistant.UpdateFiles(w.buildAssistantRequest()); w.isByCode {
			return nil
		}
	}
	model, err := w.resolveModel(events.Generator)
	if _, isLanguageModel := model.(bundle.LanguageModel); err != nil || isAllByCode || !isLanguageModel {
		w.isByCode = isAllByCode && !isLanguageModel
		return err
	}
	isSufficient := false
	if w.hasAssistant() {
		w.codeAnswer, isSufficient = w.Assistant.UpdateFiles(w.buildAssistantRequest())
	}
	if isSufficient || isContained {
		w.isByCode, err = w.passesChecks(&w.codeAnswer)
	}
	return err
}

func (w *artifactWake) hasAssistant() bool { return w.Assistant != nil && w.Subscription.Code != "" }

// needsJudgment reports whether reason is more than a change of input, the opening of a gate or a note that the task only lists.
func (w *artifactWake) needsJudgment(reason state.Reason) bool {
	isRoutine := reason.Kind <= state.CommandReason || reason.Kind == state.EventReason && w.Subscription.WakesOnNotes && !reason.IsRedo
	return !isRoutine && w.isStillRelevant(reason)
}

// hasPendingDecision reports whether the task has treatments to present, an open FLAG, or a proposal that awaits consent, which
// only a model can renew.
func (w *artifactWake) hasPendingDecision() bool {
	return len(w.request.Directions) > 0 || slices.ContainsFunc(w.disputes, func(flag state.Flag) bool { return w.mustAddress(&flag) }) ||
		slices.ContainsFunc(w.TaskState.Asks, func(id events.ID) bool {
			ask, _ := w.Snapshot.GetAsk(id)
			return ask.IsOpen() && ask.Body.Kind != events.Question
		})
}

// isContained reports whether every wake reason results from a ruling that named all the artifacts that a note affects.
func (w *artifactWake) isContained() bool {
	return w.TaskState.HasWorked && !slices.ContainsFunc(w.Reasons, func(reason state.Reason) bool { return !reason.IsContained })
}

// isExemptedByRuling reports whether the Director read the task's artifacts when it made such a ruling.
func (w *artifactWake) isExemptedByRuling() bool {
	if w.Target == "" || w.Subscription.WakesOnNotes || !w.isContained() {
		return false
	}
	council := w.Snapshot.Council()
	for department, task := range council.ListSubscriptions() {
		if task.IsRulingTask(department) {
			return slices.ContainsFunc(slices.Concat(task.Reads, council.Context.Paths), w.Subscription.Target.Overlaps)
		}
	}
	return false
}

func (w *artifactWake) passesChecks(answer *bundle.Answer) (bool, error) {
	reviewRequest, err := w.buildReviewRequest(w.request, answer)
	if err != nil {
		return false, err
	}
	verdicts, err := w.runChecks(reviewRequest)
	return !slices.ContainsFunc(verdicts, func(verdict RoleResponse) bool { return len(verdict.Findings) > 0 }), err
}

func (w *artifactWake) readPreviousInputs() error {
	w.previousInputs = []bundle.Part{}
	for _, reason := range w.Reasons {
		if reason.Kind == state.PathReason && w.TaskState.HasWorked {
			text, err := w.readSanitized(w.Snapshot.GetEvaluatedVersion(w.Task, reason.Path))
			if err != nil {
				return err
			}
			w.previousInputs = append(w.previousInputs, bundle.Part{Kind: bundle.Previous, Path: reason.Path, Text: text})
		}
	}
	return nil
}

func (w *artifactWake) buildAssistantRequest() *bundle.Request {
	request := new(*w.request)
	request.Parts = slices.Concat(request.Parts, w.previousInputs)
	return request
}

// usesCode reports whether code, and no model, answers for role.
func (w *artifactWake) usesCode(role events.Role) bool {
	return w.isByCode && (role == events.Generator || w.Subscription.Code == config.AllByCode)
}

func (w *artifactWake) answerByCode(role events.Role) error {
	response := RoleResponse{Answer: w.codeAnswer, Actor: w.newActor(role, Builtin), requestParts: w.request.Parts}
	if w.Subscription.Command != "" {
		response.Actor.Model = bundle.CommandModel
	}
	if role == events.Resolver {
		response.Answer, _ = w.Assistant.UpdateFiles(w.buildAssistantRequest())
	}
	if err := w.validateAnswer(role, w.request.Directions, &response.Answer); err != nil {
		return err
	}
	w.acceptResponse(role, response)
	return nil
}

// completeFiles has the template's code add the derived fields to a language model's response.
func (w *artifactWake) completeFiles(response *RoleResponse) {
	if w.hasAssistant() && response.isFromLanguageModel() {
		response.Files = slices.Clone(response.Files)
		w.Assistant.CompleteFiles(w.buildAssistantRequest(), &response.Answer)
	}
}

func (r *RoleResponse) isFromLanguageModel() bool {
	return slices.ContainsFunc(r.requestParts, func(part bundle.Part) bool { return part.Kind == bundle.Instructions })
}
