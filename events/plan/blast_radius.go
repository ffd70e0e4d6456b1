package plan

import (
	"slices"
	"strings"

	"spiral/events"
	"spiral/events/config"
	"spiral/events/state"
)

// FindProtectedDependents returns a frozen artifact in the blast radius of changedPaths, and a paid asset that the change may
// make stale. Both are empty if the wake originates from a change that a person accepted.
func (w *Wake) FindProtectedDependents(s *state.State, changedPaths []string) (frozenPath, paidAssetName string) {
	if len(changedPaths) == 0 {
		return "", ""
	}
	// The owner has confirmed an upgrade's blast radius, so only a direct change to the source of a paid asset needs consent.
	var dependents []state.Lock
	if !s.IsUpgradePosition(w.Cause.Origin) {
		dependents = w.listDependents(s, changedPaths)
	}
	if index := slices.IndexFunc(dependents, func(lock state.Lock) bool { return s.IsFrozen(lock, w.Cause.Origin) }); index >= 0 {
		frozenPath = dependents[index].Path
	}
	if paidAssetName = findPaidAsset(s, changedPaths, dependents); frozenPath == "" && paidAssetName == "" {
		return "", ""
	}
	for ask := range s.ListAsks() {
		if ask.IsAccepted() && ask.Resolved.Position == w.Cause.Origin {
			return "", ""
		}
	}
	return frozenPath, paidAssetName
}

// listDependents returns the artifacts that are derived from the changed paths, directly or transitively. The traversal stops at
// a task that aggregates all subjects; otherwise each subject would reach every other. That task's own change is routed
// separately. The traversal skips a retired task, which only deletes or moves its files.
func (w *Wake) listDependents(s *state.State, changedPaths []string) (dependents []state.Lock) {
	visitedTasks := map[events.TaskID]bool{w.Task: true}
	var visitDependents func(path string, writerTask events.TaskID)
	visitDependents = func(path string, writerTask events.TaskID) {
		s.ForEachSubscriber(path, func(id events.TaskID, subscription *config.Subscription) {
			if visitedTasks[id] || subscription.Target == "" || s.IsRetired(id) || !s.Council().ShouldWake(id, writerTask.Department(), path) {
				return
			}
			visitedTasks[id] = true
			_, _, subject := id.Split()
			isAggregate := subject == "" && slices.ContainsFunc(subscription.Paths, func(p config.Pattern) bool {
				return (strings.Contains(string(p), "*") || strings.HasSuffix(string(p), "/")) && p.MatchesSubject(path, "")
			})
			for _, lock := range slices.Collect(s.ListMatchingLocks(subscription.Target, subject)) {
				if dependents = append(dependents, lock); !isAggregate {
					visitDependents(lock.Path, id)
				}
			}
		})
	}
	for _, path := range changedPaths {
		visitDependents(path, w.Task)
	}
	return dependents
}

func findPaidAsset(s *state.State, changedPaths []string, dependents []state.Lock) string {
	if len(s.Council().Media) == 0 {
		return "" // without a [[media]] model, no paid asset can be regenerated
	}
	affectedPaths := map[string]bool{}
	for _, path := range changedPaths {
		affectedPaths[path] = true
	}
	for _, lock := range dependents {
		affectedPaths[lock.Path] = true
	}
	for asset := range s.ListAssets("") {
		if asset.IsPaid && asset.IsUsable() && slices.ContainsFunc(asset.Locks, func(lock events.Lock) bool { return affectedPaths[lock.Path] }) {
			return asset.Name
		}
	}
	return ""
}

// ListTasksAwaitingConsent returns the tasks whose proposal awaits consent, if the council has routing. The scheduler must block
// their dependents, whose changes would otherwise be proposed and confirmed twice.
func ListTasksAwaitingConsent(s *state.State) (tasks []events.TaskID) {
	if s.Council().Routing == nil {
		return nil
	}
	for ask := range s.ListOpenAsks() {
		if proposal, isPending := s.GetProposal(ask.Body.Proposal); isPending && !s.IsDue(proposal.Task) {
			tasks = append(tasks, proposal.Task)
		}
	}
	return tasks
}
