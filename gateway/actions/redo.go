package actions

import (
	"context"
	"slices"

	"spiral/events"
	"spiral/gateway"
)

// RequestRedo makes tasks due. It appends one event for each change of a skill, with that change as its cause.
func (p *Person) RequestRedo(ctx context.Context, tasks []events.TaskID) (requests []events.Event, _ error) {
	err := p.Gateway.Append(ctx, func(tx *gateway.Tx) error {
		requests = nil
		for remainingTasks := tasks; len(remainingTasks) > 0; {
			cause := tx.State().FindInstructionChange(remainingTasks[0])
			hasCause := func(id events.TaskID) bool { return tx.State().FindInstructionChange(id) == cause }
			redo := &events.Redo{Tasks: slices.DeleteFunc(slices.Clone(remainingTasks), func(id events.TaskID) bool { return !hasCause(id) })}
			request, err := p.addDraft(tx, gateway.Draft{Cause: cause, Payload: redo})
			if err != nil {
				return err
			}
			requests, remainingTasks = append(requests, *request), slices.DeleteFunc(slices.Clone(remainingTasks), hasCause)
		}
		return nil
	})
	if err != nil {
		return nil, err
	}
	p.HasAppended = p.HasAppended || len(requests) > 0
	return requests, nil
}
