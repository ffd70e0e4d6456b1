package plan

import (
	"cmp"
	"slices"

	"spiral/events"
	"spiral/events/config"
	"spiral/events/state"
)

// Wake describes the inputs and cause of one wake of a due task.
type Wake struct {
	Task         events.TaskID
	Department   *config.Department
	Subscription *config.Subscription
	Subject      string
	// Target is the file or directory that the task writes, or empty.
	Target    string
	TaskState state.Task
	Reasons   []state.Reason
	// Inputs are the artifacts that match the subscription's paths, in pattern order.
	Inputs []state.Lock
	Cause  state.EventRef
	Gate   string
	Round  int
	// UsesRound is true if the council revisits the task without a person's action, which consumes a round.
	UsesRound bool
	// IsEarly is true if the task's gate has not opened.
	IsEarly bool
}

// NewWake returns the next wake of the task id, or nil if the task is not due. If ignoreGate is set, a task that has never run
// wakes even if its gate has not opened.
func NewWake(s *state.State, id events.TaskID, ignoreGate bool) *Wake {
	w := &Wake{Task: id, Reasons: s.ListReasons(id)}
	var exists bool
	if w.TaskState, exists = s.GetTask(id); !exists || len(w.Reasons) == 0 && (!ignoreGate || w.TaskState.HasWorked) {
		return nil
	}
	w.Department, w.Subscription = s.Council().FindSubscription(id)
	_, _, w.Subject = id.Split()
	w.Target = w.Subscription.ExpandTarget(w.Subject)
	w.Inputs = ListArtifacts(s, w.Subscription.Paths, w.Subject)
	w.Gate = cmp.Or(w.Subscription.Gate, s.CurrentGateName())
	if len(w.Reasons) == 0 {
		w.Reasons = []state.Reason{{Kind: state.GateReason, Event: s.GetLock(events.SettingsFile).LastWrite}}
	}
	w.IsEarly = !ignoreGate && IsEarly(s, id)
	w.Cause = w.selectCause(s)
	w.countRound()
	return w
}

// IsEarly reports whether the next wake of the task id only records its inputs, because its gate has not opened.
func IsEarly(s *state.State, id events.TaskID) bool {
	_, subscription := s.Council().FindSubscription(id)
	if subscription.Gate == "" || s.GetGate(subscription.Gate).IsOpened() {
		return false
	}
	task, _ := s.GetTask(id)
	return !task.HasWorked && !slices.ContainsFunc(s.ListReasons(id), func(r state.Reason) bool { return r.Kind >= state.AnswerReason })
}

// ListArtifacts returns the artifacts that match patterns for subject, in pattern order and without duplicates.
func ListArtifacts(s *state.State, patterns []config.Pattern, subject string) (artifacts []state.Lock) {
	for i, pattern := range patterns {
		for lock := range s.ListMatchingLocks(pattern, subject) {
			if !slices.ContainsFunc(patterns[:i], func(earlierPattern config.Pattern) bool { return earlierPattern.MatchesSubject(lock.Path, subject) }) {
				artifacts = append(artifacts, lock)
			}
		}
	}
	return artifacts
}

// HasOnlyInputsFromUpgrade reports whether a task that has worked is due only for inputs that an upgrade added to it.
func (w *Wake) HasOnlyInputsFromUpgrade(s *state.State) bool {
	return w.TaskState.HasWorked && !slices.ContainsFunc(w.Reasons, func(r state.Reason) bool {
		return r.Kind != state.PathReason || !s.IsUpgradePosition(r.Event.Origin) || !s.GetEvaluatedVersion(w.Task, r.Path).IsZero()
	})
}

// ExceedsRoundCap reports whether the wake would exceed the council's round cap.
func (w *Wake) ExceedsRoundCap(council *config.Council) bool {
	return w.UsesRound && w.Round > council.RoundCap
}

// selectCause returns the event that the wake is attributed to. A first run is attributed to the primary input, unless it
// results from an upgrade. Any other run is attributed to the reason with the newest origin, with ties broken by the highest kind.
func (w *Wake) selectCause(s *state.State) state.EventRef {
	rankPrimaryInput := func(r state.Reason) int {
		if r.Kind == state.PathReason && len(w.Subscription.Paths) > 0 && w.Subscription.Paths[0].MatchesSubject(r.Path, w.Subject) {
			return 1
		}
		return 0
	}
	bestReason := slices.MaxFunc(w.Reasons, func(a, b state.Reason) int {
		return cmp.Or(cmp.Compare(min(a.Kind, state.PathReason), min(b.Kind, state.PathReason)), cmp.Compare(a.Event.Origin, b.Event.Origin),
			cmp.Compare(a.Kind, b.Kind), cmp.Compare(rankPrimaryInput(a), rankPrimaryInput(b)), cmp.Compare(a.Event.Position, b.Event.Position))
	})
	if w.TaskState.HasWorked || bestReason.Kind > state.PathReason || len(w.Inputs) == 0 || s.IsUpgradePosition(bestReason.Event.Origin) {
		return bestReason.Event
	}
	newestWrite := w.Inputs[0].LastWrite
	for _, input := range w.Inputs {
		if w.Subscription.Paths[0].MatchesSubject(input.Path, w.Subject) && input.LastWrite.Position > newestWrite.Position {
			newestWrite = input.LastWrite
		}
	}
	return newestWrite
}

// countRound sets Round and UsesRound, which bound every loop. Work that follows the department order inherits the round of its
// causes. Work that revisits a task uses one of the task's rounds; a new task starts from the count of its causes.
func (w *Wake) countRound() {
	w.Round = w.Cause.Round
	for _, reason := range w.Reasons {
		w.Round, w.UsesRound = max(w.Round, reason.Event.Round), w.UsesRound || reason.UsesRound
	}
	if w.UsesRound {
		w.advanceRound()
	}
}

// TryUseRound makes the wake use one of the task's rounds, unless it already does. It reports false, and changes nothing, if that
// would exceed the round cap.
func (w *Wake) TryUseRound(council *config.Council) bool {
	if w.UsesRound {
		return true
	}
	counted := *w
	counted.UsesRound = true
	if counted.advanceRound(); counted.ExceedsRoundCap(council) {
		return false
	}
	*w = counted
	return true
}

func (w *Wake) advanceRound() {
	if w.TaskState.HasWorked {
		if w.Round = w.TaskState.RoundCount; w.Cause.Origin > w.TaskState.Origin {
			w.Round = 0
		}
	}
	w.Round++
}

// ListChangedInputs returns the current versions of the inputs that the task has not evaluated yet.
func (w *Wake) ListChangedInputs(s *state.State) (changedInputs []events.Lock) {
	listedPaths := make(map[string]bool, len(w.Reasons))
	for _, reason := range w.Reasons {
		if reason.Kind == state.PathReason {
			listedPaths[reason.Path] = true
			changedInputs = append(changedInputs, events.Lock{Path: reason.Path, Blob: s.GetLock(reason.Path).Blob})
		}
	}
	for _, input := range w.Inputs {
		if !listedPaths[input.Path] && s.GetEvaluatedVersion(w.Task, input.Path) != input.Blob {
			changedInputs = append(changedInputs, events.Lock{Path: input.Path, Blob: input.Blob})
		}
	}
	return changedInputs
}

// ListTriggers lists the events that woke the task.
func (w *Wake) ListTriggers() (triggers []events.ID) {
	for _, reason := range w.Reasons {
		if reason.Kind != state.PathReason {
			triggers = append(triggers, reason.Event.ID)
		}
	}
	return triggers
}
