package state

import (
	"reflect"
	"slices"
	"strings"

	"spiral/events"
	"spiral/events/config"
)

// notifyCommandChecks wakes each task with a command check that receives lock, unless the event is that task's own revision.
func (f *reducer) notifyCommandChecks(lock Lock) {
	if len(f.council.Checks) == 0 || events.IsConfig(lock.Path) {
		return
	}
	var writer events.TaskID
	if revision, isRevision := f.Payload.(*events.Revision); isRevision {
		writer = revision.Task
	}
	for department, subscription := range f.council.ListSubscriptions() {
		if len(f.council.ListCommandChecks(subscription)) == 0 {
			continue
		}
		for _, pattern := range append(f.council.ListCheckInputs(subscription), subscription.Target) {
			for _, id := range f.listMatchingTasks(department.Name, subscription, pattern, lock.Path) {
				if id != writer {
					// A command task runs its command again, which can form a cycle. Any other task uses a round only for a repair.
					f.addCommandReason(id, subscription.Command != "" && (lock.IsEventTriggered || f.council.IsBackEdge(id, lock.Writer, lock.Path)))
				}
			}
		}
	}
}

// listMatchingTasks returns the existing tasks of subscription for whose subject pattern matches path.
func (s *State) listMatchingTasks(department string, subscription *config.Subscription, pattern config.Pattern, path string) []events.TaskID {
	subject, isMatch := pattern.BindPath(path, subscription.Capture(), config.AnyValue)
	if pattern == "" || !isMatch {
		return nil
	}
	if pattern.Capture() != subscription.Capture() {
		return s.listExistingTasks(department, subscription, subject)
	}
	id := events.NewTaskID(department, subscription.Name, subject)
	if _, exists := s.GetTask(id); exists {
		return []events.TaskID{id}
	}
	return nil
}

// notifyChangedCommands wakes the tasks whose command, command checks or scripts differ from those of previousCouncil.
func (f *reducer) notifyChangedCommands(previousCouncil *config.Council) {
	for department, subscription := range f.council.ListSubscriptions() {
		checks := f.council.ListCommandChecks(subscription)
		isChanged := slices.ContainsFunc(checks, func(check *config.Check) bool { return f.changesScripts(check.Command) }) || f.changesScripts(subscription.Command)
		if previousCouncil != nil {
			_, previous := previousCouncil.FindSubscription(events.NewTaskID(department.Name, subscription.Name, ""))
			isChanged = previous != nil && (isChanged || previous.ShellCommand != subscription.ShellCommand || !reflect.DeepEqual(checks, previousCouncil.ListCommandChecks(previous)))
		}
		if !isChanged {
			continue
		}
		for id := range f.ListTaskInstances(department.Name, subscription.Name) {
			f.addCommandReason(id, false)
		}
	}
}

// changesScripts reports whether the event changes a file in a scripts directory that commandLine names.
func (f *reducer) changesScripts(commandLine string) bool {
	return commandLine != "" && slices.ContainsFunc(config.ListScriptDirectories(commandLine), func(directory string) bool {
		return slices.ContainsFunc(f.Changes, func(change events.Change) bool { return strings.HasPrefix(change.Path, directory) })
	})
}

// addCommandReason never replaces another kind of reason of the same event, since every wake runs the task's commands.
func (f *reducer) addCommandReason(id events.TaskID, usesRound bool) {
	if reason, exists := reasons.Get(f.view, eventReasonKey(id, f.ID)); !exists || reason.Kind == CommandReason && usesRound {
		f.addReason(id, Reason{Kind: CommandReason, Event: f.ref, UsesRound: usesRound})
	}
}

// recheckOpenFlags applies events.Keep to an ASK about a failed check. That answer closes no FLAG. If it discards a proposal while
// task has an open FLAG, it wakes task, which then opens a stalemate ASK about that FLAG.
func (f *reducer) recheckOpenFlags(task events.TaskID, ask *Ask) {
	if ask.Body.Kind == events.Consent && slices.ContainsFunc(f.ListTaskFlags(task), func(flag Flag) bool { return flag.Open && flag.AssignedTask == task }) {
		f.addReason(task, Reason{Kind: CommandReason, Event: ask.Resolved})
	}
}
