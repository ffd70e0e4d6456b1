package state

import (
	"iter"

	"spiral/events"
	"spiral/events/table"
)

var (
	commandsByRequest = table.NewGrowing[events.Hash](';') // key: item name, request
	commandsByItem    = table.NewGrowing[events.Hash](':') // key: item name, position
)

// FindCommandRun returns the commit of the event that records the command with the given request key for item.
func (s *State) FindCommandRun(item string, request events.Key) (events.Hash, bool) {
	return commandsByRequest.Get(s.view, joinKey(item, request.String()))
}

// ListCommandRuns yields the commits of the events that record the commands of item, newest first.
func (s *State) ListCommandRuns(item string) iter.Seq[events.Hash] {
	return commandsByItem.ScanValues(s.view, joinKey(item, ""))
}

func (f *reducer) applyCommandRun(item string, run *events.CommandRun) {
	commandsByRequest.Put(f.view, joinKey(item, run.Request.String()), f.Commit)
	commandsByItem.Put(f.view, joinKey(item, encodeDescending(f.ref.Position)), f.Commit)
}
