package query

import (
	"slices"

	"spiral/events"
	"spiral/events/bundle"
)

// maxListedCommands is the number of an item's latest commands that its views read.
const maxListedCommands = 200

// ItemCommand is a command that a model ran for a work item.
type ItemCommand struct {
	ID events.ID `json:"id"`
	events.CommandRun
	commit events.Hash
}

// listItemCommands returns the latest commands of the item called name, oldest first.
func (t Timeline) listItemCommands(name string) ([]ItemCommand, error) {
	commands := []ItemCommand{}
	for commit := range t.State.ListCommandRuns(name) {
		entry, _, err := t.Log.ReadEntry(commit)
		if err != nil {
			return nil, err
		}
		if commands = append(commands, ItemCommand{ID: entry.ID, CommandRun: *entry.Payload.(*events.CommandRun), commit: commit}); len(commands) == maxListedCommands {
			break
		}
	}
	slices.Reverse(commands)
	return commands, t.State.Err()
}

// ReadCommandOutput returns the output that the model received from command.
func (t Timeline) ReadCommandOutput(command *ItemCommand) (string, error) {
	entry, err := t.readFullEntry(command.commit)
	if err != nil {
		return "", err
	}
	return t.Log.ReadRecordText(entry.Record, bundle.FormatRecordFileName(0))
}

// listDecisiveCommands returns, newest first, the commands of an item that changed files or were the last before another step's.
func (t Timeline) listDecisiveCommands(name string) (ids []events.ID, _ error) {
	commands, err := t.listItemCommands(name)
	for index, command := range slices.Backward(commands) {
		if len(command.ChangedPaths) > 0 && command.Step.IsEdit() || index == len(commands)-1 || commands[index+1].Step != command.Step {
			ids = append(ids, command.ID)
		}
	}
	return ids, err
}

// addCommandRecord sets the output and the patch of detail, if entry is a command.
func (t Timeline) addCommandRecord(detail *Detail, entry *events.Entry) (err error) {
	run, isCommand := entry.Payload.(*events.CommandRun)
	if !isCommand {
		return nil
	}
	if detail.Output, err = t.Log.ReadRecordText(entry.Record, bundle.FormatRecordFileName(0)); err != nil || len(run.ChangedPaths) == 0 {
		return err
	}
	detail.Patch, err = t.Log.ReadRecordText(entry.Record, bundle.FormatRecordFileName(1))
	return err
}
