package harness

import (
	"context"
	"slices"

	"spiral/events"
	"spiral/events/bundle"
	"spiral/gateway"
	"spiral/gateway/tools"
)

// runTaskCommand sets codeAnswer to the files that the task's command writes, and to the deletion of those that it no longer writes.
func (w *artifactWake) runTaskCommand(ctx context.Context) error {
	workspace := w.newWorkspace()
	workspace.AddMatchingFiles(slices.Concat(w.Subscription.Paths, w.Subscription.Reads)...)
	// The command starts with an empty target, so that its result depends only on its inputs.
	for _, lock := range w.listOwnArtifacts() {
		workspace.ApplyWrites(gateway.Write{Path: lock.Path, Delete: true})
	}
	text, _, err := w.runCommand(ctx, workspace.NewTaskRun())
	if err != nil {
		return err
	}
	var result tools.TaskResult
	if err := events.DecodeJSON(text, &result); err != nil {
		return &TaskError{Task: w.Task, Cause: err}
	}
	w.codeAnswer = bundle.Answer{Summary: "Written by the task's command.", Files: result.Files}
	isWritten := make(map[string]bool, len(result.Files))
	for _, file := range result.Files {
		isWritten[file.Path] = true
	}
	for _, lock := range w.listOwnArtifacts() {
		if isAddedByPerson := lock.ByPerson && lock.Base.IsZero(); !isWritten[lock.Path] && !isAddedByPerson {
			w.codeAnswer.Delete = append(w.codeAnswer.Delete, lock.Path)
		}
	}
	return nil
}

// runCommand is runInvocation for the task's own command and checks.
func (w *artifactWake) runCommand(ctx context.Context, invocation *tools.Invocation) (result string, call events.ID, err error) {
	result, call, err = w.runInvocation(ctx, invocation)
	if !call.IsZero() && !slices.Contains(w.commandCallIDs, call) {
		w.commandCallIDs = append(w.commandCallIDs, call)
	}
	return result, call, err
}

// maxCommandFailures is the number of failed commands that ends a batch, so that a broken command is not run for every task.
const maxCommandFailures = 2

// runCommands calls run for each of wakes, and abandons a wake whose command fails. If that wake has called a model, the whole
// batch fails, so that the next run forms the same batch and reuses its answers.
func (b *wakeBatch) runCommands(ctx context.Context, wakes []*artifactWake, run func(*artifactWake, context.Context) error) error {
	for _, w := range wakes {
		err := run(w, ctx)
		if err == nil {
			continue
		}
		if b.commandFailureCount++; !IsTaskError(err) || len(w.CallIDs) > 0 || b.commandFailureCount == maxCommandFailures {
			return err
		}
		b.abandonWake(w, err)
	}
	return nil
}

// authorizeCommands returns an error unless this machine may run the task's commands, so that no model is paid for work that cannot
// be checked.
func (w *artifactWake) authorizeCommands(ctx context.Context) error {
	if w.Subscription.Command == "" && !w.hasCommandChecks() {
		return nil
	}
	if err := w.Host.AuthorizeTask(ctx, w.Snapshot, w.Department, w.Subscription); err != nil {
		return &TaskError{Task: w.Task, Cause: err}
	}
	return nil
}
