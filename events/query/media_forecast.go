package query

import "spiral/events"

// MediaForecast is the estimated cost of the remaining paid renders and of their verdicts.
type MediaForecast struct {
	Kinds []MediaCost `json:"kinds"`
	Total MediaCost   `json:"total"`
	// AssumedSeconds and MaxAssumedSeconds are the range of the duration that the forecast assumes for artifacts that are not
	// written yet. Both are zero if it assumes none.
	AssumedSeconds    int `json:"assumed_seconds,omitempty"`
	MaxAssumedSeconds int `json:"max_assumed_seconds,omitempty"`
}

// MediaCost is the cost range of one kind of call. Calls belongs to LowUSD, and MaxCalls to HighUSD.
type MediaCost struct {
	Name     string     `json:"name"`
	Calls    int64      `json:"calls"`
	MaxCalls int64      `json:"max_calls"`
	LowUSD   events.USD `json:"low_usd"`
	HighUSD  events.USD `json:"high_usd"`
}

// AddKind appends cost and adds it to the total, unless it has no calls.
func (f *MediaForecast) AddKind(cost MediaCost) {
	if cost.MaxCalls == 0 {
		return
	}
	total := f.Total
	f.Kinds = append(f.Kinds, cost)
	f.Total = MediaCost{"total", total.Calls + cost.Calls, total.MaxCalls + cost.MaxCalls, total.LowUSD + cost.LowUSD, total.HighUSD + cost.HighUSD}
}
