package harness

import (
	"cmp"
	"slices"

	"spiral/events"
	"spiral/events/bundle"
	"spiral/events/config"
	"spiral/events/plan"
	"spiral/events/state"
)

// maxSampledBatches is the number of batches of one group whose requests are built. The others are assumed to be alike.
const maxSampledBatches = 24

// Bound selects the end of an estimate's range that a workload belongs to.
type Bound int

// The Bound values.
const (
	BothBounds Bound = iota
	LowBound
	HighBound
	// ExpectedBound is the most likely case. It is not part of BothBounds.
	ExpectedBound
)

// Workload is a number of similar calls.
type Workload struct {
	Department, Model string
	Bound             Bound
	Effort            config.Effort
	// IsComplete is true if the counts already include reasoning and revisions, and CachedTokens holds for every bound.
	IsComplete bool
	CallCount  int64
	// InputTokens and OutputTokens are the token counts of one call. CachedTokens is the part of InputTokens that other calls share.
	InputTokens, CachedTokens, OutputTokens int64
}

// Estimate is the remaining work, computed from the log.
type Estimate struct {
	Workloads []Workload
	// AssumedSubjectCount and MaxAssumedSubjectCount are the subject counts that the two bounds assume if no subject exists yet.
	// They are otherwise zero.
	AssumedSubjectCount, MaxAssumedSubjectCount int
}

func (e *Estimate) add(other Estimate) {
	e.Workloads = append(e.Workloads, other.Workloads...)
	e.AssumedSubjectCount, e.MaxAssumedSubjectCount = max(e.AssumedSubjectCount, other.AssumedSubjectCount), max(e.MaxAssumedSubjectCount, other.MaxAssumedSubjectCount)
}

// Estimate predicts the calls needed to finish the project. It calls no model and appends no event.
func (h *Harness) Estimate() (Estimate, error) {
	s := h.Gateway.State()
	return h.estimateIncluded(s, func(id events.TaskID) bool {
		taskState, _ := s.GetTask(id)
		return !taskState.HasWorked || s.IsDue(id)
	})
}

// EstimateTasks predicts the calls of one wake of each of tasks.
func (h *Harness) EstimateTasks(tasks []events.TaskID) (Estimate, error) {
	isListed := map[events.TaskID]bool{}
	for _, task := range tasks {
		isListed[task] = true
	}
	return h.estimateIncluded(h.Gateway.State(), func(id events.TaskID) bool { return isListed[id] })
}

func (h *Harness) estimateIncluded(s *state.State, isIncluded func(events.TaskID) bool) (totalEstimate Estimate, _ error) {
	for _, kind := range s.Council().ListTaskKinds() {
		handler, err := h.Handlers.Find(kind)
		if err != nil {
			return totalEstimate, err
		}
		estimate, err := handler.EstimateCalls(h, s, isIncluded)
		if err != nil {
			return totalEstimate, err
		}
		totalEstimate.add(estimate)
	}
	return totalEstimate, s.Err()
}

// estimator computes one bound. It visits the tasks in the order of a run, and builds their real requests, with placeholders for
// the files that earlier tasks have yet to write.
type estimator struct {
	*Harness
	Estimate
	*placeholderSet
	snapshot   *state.State
	isIncluded func(events.TaskID) bool
	// changeByTask holds the tasks that earlier tasks of the estimate wake.
	changeByTask map[events.TaskID]*expectedChange
	// hasProjectNote is set if the Director has yet to route a note on the whole project.
	hasProjectNote bool
}

func (artifactHandler) EstimateCalls(h *Harness, s *state.State, isIncluded func(events.TaskID) bool) (estimate Estimate, _ error) {
	groups := plan.NewPlanner(s.Council()).ListSubscriptionGroups()
	slices.SortStableFunc(groups, func(a, b []config.OrderedTask) int {
		return cmp.Compare(max(s.Council().GateIndex(a[0].Gate), 0), max(s.Council().GateIndex(b[0].Gate), 0))
	})
	for _, assumed := range []assumptions{lowAssumptions, highAssumptions} {
		e := &estimator{Harness: h, placeholderSet: newPlaceholderSet(assumed), snapshot: s, isIncluded: isIncluded, changeByTask: map[events.TaskID]*expectedChange{}}
		for _, group := range groups {
			if err := e.addGroup(group); err != nil {
				return estimate, err
			}
		}
		estimate.add(e.Estimate)
	}
	return estimate, nil
}

// addGroup adds the calls of subscriptions whose tasks may share calls, and then the placeholders of the files that they write.
func (e *estimator) addGroup(group []config.OrderedTask) error {
	var wakingTasks, modelTasks []events.TaskID
	cache := &contextCache{listPlaceholders: e.listPlaceholders}
	for _, subscription := range group {
		for _, task := range e.listTasks(subscription) {
			isWaking, callsModel, err := e.predictWake(task, cache)
			if err != nil {
				return err
			}
			if isWaking {
				wakingTasks = append(wakingTasks, task)
			}
			if callsModel {
				modelTasks = append(modelTasks, task)
			}
		}
	}
	batches, err := (&Batcher{Gateway: e.Gateway}).SplitGroup(e.snapshot, modelTasks, func(events.TaskID) bool { return false })
	if err != nil {
		return err
	}
	step := (len(batches) + maxSampledBatches - 1) / maxSampledBatches
	for i := 0; i < len(batches); i += step {
		if err := e.addBatch(batches[i], cache, int64(min(step, len(batches)-i))); err != nil {
			return err
		}
	}
	var newFiles []subjectFile
	for _, task := range wakingTasks {
		files, err := e.predictOutputs(e.newWake(task, cache))
		if newFiles = append(newFiles, files...); err != nil {
			return err
		}
	}
	e.addPlaceholders(newFiles)
	return nil
}

// PlanWake returns the next wake of task in s for an estimate. The task need not be due or even exist yet.
func (h *Harness) PlanWake(s *state.State, task events.TaskID) *WakeContext {
	wake := plan.NewWake(s, task, true)
	if wake == nil {
		wake = &plan.Wake{Task: task}
		wake.TaskState, _ = s.GetTask(task)
		wake.Department, wake.Subscription = s.Council().FindSubscription(task)
		_, _, wake.Subject = task.Split()
		wake.Target, wake.Gate = wake.Subscription.ExpandTarget(wake.Subject), wake.Subscription.Gate
	}
	return &WakeContext{Harness: h, Wake: wake, Snapshot: s}
}

// MeasureRequest returns the estimated input tokens of the first call that AskRole would make.
func (w *WakeContext) MeasureRequest(request RoleRequest) (int64, error) {
	c, err := w.startConversation(request)
	if err != nil {
		return 0, err
	}
	firstRequest, err := c.buildRequest()
	if err != nil && !IsTaskError(err) { // a request that cannot fit fails only its own task, and only in a run
		return 0, err
	}
	return int64(firstRequest.Size() / proseBytesPerToken), nil
}

func (e *estimator) newWake(task events.TaskID, cache *contextCache) *artifactWake {
	return &artifactWake{WakeContext: e.PlanWake(e.snapshot, task), cache: cache}
}

// addBatch adds the generator's and the critic's call for tasks, each callCount times.
func (e *estimator) addBatch(tasks []events.TaskID, cache *contextCache, callCount int64) error {
	var generatorTurns, criticTurns []*turn
	var outputBytes int
	for _, task := range tasks {
		w := e.newWake(task, cache)
		proposal, err := e.assembleWithPlaceholders(w)
		if err != nil {
			return err
		}
		if w.Target != "" {
			t, err := w.newTurn(events.Generator)
			if err != nil {
				return err
			}
			generatorTurns, outputBytes = append(generatorTurns, t), outputBytes+entryBytes
			for _, file := range proposal.Files {
				outputBytes += len(file.Text)
			}
		}
		t, err := e.newCriticTurn(w, &proposal)
		if err != nil {
			return err
		}
		if t != nil {
			criticTurns = append(criticTurns, t)
		}
	}
	if err := e.addCall(generatorTurns, callCount, outputBytes); err != nil {
		return err
	}
	return e.addCall(criticTurns, callCount, len(criticTurns)*entryBytes)
}

// newCriticTurn returns nil if no model reviews proposal. The low bound assumes that routing skips the review of a revision.
func (e *estimator) newCriticTurn(w *artifactWake, proposal *bundle.Answer) (*turn, error) {
	hasCritic, err := w.hasCritic()
	if err != nil || !hasCritic || e.bound == LowBound && w.TaskState.HasWorked && e.snapshot.Council().RoutesRevisions() {
		return nil, err
	}
	if w.request, err = w.buildReviewRequest(w.request, proposal); err != nil {
		return nil, err
	}
	return w.newTurn(events.Critic)
}

// addCall adds the call that answers turns or, as a run does, one for each half if the request exceeds the context window.
func (e *estimator) addCall(turns []*turn, callCount int64, outputBytes int) error {
	if len(turns) == 0 || turns[0].traits == nil {
		return nil
	}
	c := turns[0].conversation
	if len(turns) > 1 {
		c = mergeConversations(turns)
	}
	request, err := c.buildRequest()
	if err != nil && len(turns) > 1 {
		if err := e.addCall(turns[:len(turns)/2], callCount, outputBytes/2); err != nil {
			return err
		}
		return e.addCall(turns[len(turns)/2:], callCount, outputBytes/2)
	} else if err != nil && !IsTaskError(err) { // a request that cannot fit fails only its own task, and only in a run
		return err
	}
	prompt, requestBytes := request.BuildPrompt(), request.Size()
	uncachedBytes := len(prompt.Tail)
	if c.Role == events.Generator || c.Target == "" {
		uncachedBytes += len(prompt.Shared) + len(prompt.Inputs)
	}
	e.Workloads = append(e.Workloads, Workload{
		Department: c.Department.Name, Model: request.Model, Bound: e.bound, Effort: c.Effort, CallCount: callCount,
		InputTokens: int64(requestBytes / proseBytesPerToken), CachedTokens: int64((requestBytes - uncachedBytes) / proseBytesPerToken), OutputTokens: int64(outputBytes / proseBytesPerToken),
	})
	return nil
}

// assembleWithPlaceholders sets the request of w, and returns the files that w is assumed to write.
func (e *estimator) assembleWithPlaceholders(w *artifactWake) (proposal bundle.Answer, err error) {
	if w.request, err = w.assembleRequest(); err != nil {
		return proposal, err
	}
	for _, pattern := range slices.Concat(w.Subscription.Paths, w.Subscription.Reads) {
		w.request.Parts = append(w.request.Parts, e.listPlaceholders(pattern, w.Subject)...)
	}
	// Assume that a subject mentions one unwritten file of each pattern.
	for _, pattern := range w.Subscription.Mentions {
		w.request.Parts = append(w.request.Parts, selectMatches(e.partsBySubject[w.Subject], pattern, w.Subject)...)
	}
	if w.TaskState.HasWorked {
		if e.bound == HighBound {
			proposal.Files = listRevisedFiles(w.request)
		}
		return proposal, nil
	}
	files, err := e.listNewFiles(w)
	for _, file := range files {
		proposal.Files = append(proposal.Files, file.File)
	}
	return proposal, err
}
