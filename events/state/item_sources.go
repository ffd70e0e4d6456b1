package state

import (
	"time"

	"spiral/events/config"
	"spiral/events/table"
)

var (
	itemSources      = table.NewGrowing[string]('}') // key: URL
	triggerStartTime = table.New[int64]('?')         // single row, in Unix seconds
)

// FindItemBySource returns the name of the newest item that was made from the issue or pull request at url.
func (s *State) FindItemBySource(url string) (string, bool) { return itemSources.Get(s.view, url) }

// GetTriggerStartTime returns the time at which [work] got its current label and mention. Earlier ones on the forge open no item.
func (s *State) GetTriggerStartTime() time.Time {
	return time.Unix(triggerStartTime.GetOrZero(s.view, ""), 0)
}

func (f *reducer) applyTriggers(previousCouncil *config.Council) {
	if work := f.council.Work; work != nil && (previousCouncil == nil || previousCouncil.Work == nil || previousCouncil.Work.Triggers != work.Triggers) {
		triggerStartTime.Put(f.view, "", f.Time.Unix())
	}
}
