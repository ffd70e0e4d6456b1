package main

import (
	"context"
	"encoding/json"
	"slices"
	"sync/atomic"

	"spiral/events"
	"spiral/events/bundle"
)

const (
	artifactBytes = 2048
	remarkBytes   = 80
	bytesPerToken = 4
	// tokenPrice is the smallest nonzero price, so that the ledger is updated and no history reaches a budget cap.
	tokenPrice = events.Dollar / 1e9
)

// instantModel is a model with no latency, which returns new text for every request.
type instantModel struct {
	text *textSource
	// flagInterval is the number of critic calls per FLAG, and per finding. Zero disables FLAGs and findings.
	flagInterval               int64
	critiqueCount, rulingCount atomic.Int64
}

func (*instantModel) SupportsRole(events.Role) bool { return true }

func (*instantModel) EstimateMaxCost(request *bundle.Request) events.Cost {
	return computeCost(request, 4*artifactBytes)
}

func (m *instantModel) Call(_ context.Context, request *bundle.Request) (string, events.Charge, error) {
	text, err := json.Marshal(m.buildAnswer(request))
	return string(text), events.Charge{Cost: computeCost(request, len(text))}, err
}

func computeCost(request *bundle.Request, answerBytes int) events.Cost {
	cost := events.Cost{Out: int64(answerBytes / bytesPerToken)}
	for _, part := range request.Parts {
		cost.In += int64(len(part.Text) / bytesPerToken)
	}
	cost.USD = events.USD(cost.In+cost.Out) * tokenPrice
	return cost
}

func (m *instantModel) buildAnswer(request *bundle.Request) bundle.Answer {
	switch {
	case request.Role == events.Critic:
		return m.buildCritique(request)
	case request.Task == "rule":
		return m.buildRulings(request)
	}
	return bundle.Answer{Summary: m.text.nextText(remarkBytes), Files: []events.File{{Path: request.Target, Text: m.text.nextText(artifactBytes)}}}
}

func (m *instantModel) buildCritique(request *bundle.Request) (answer bundle.Answer) {
	// Raise no FLAG in a wake that handles a FLAG, so that every dispute terminates.
	if m.flagInterval == 0 || request.Department == "producer" || request.Department == "director" ||
		slices.ContainsFunc(request.Disputes, func(d bundle.Dispute) bool { return d.Due }) {
		return answer
	}
	switch m.critiqueCount.Add(1) % m.flagInterval {
	case 0:
		answer.Flags = []bundle.Flag{{Target: request.ListFiles(bundle.Input)[0].Path, Severity: events.Revise, Reason: m.text.nextText(remarkBytes)}}
	case m.flagInterval / 2:
		answer.Findings = []events.Finding{{Path: request.Target, Problem: m.text.nextText(remarkBytes)}}
	}
	return answer
}

// buildRulings upholds every second FLAG.
func (m *instantModel) buildRulings(request *bundle.Request) (answer bundle.Answer) {
	for _, dispute := range request.Disputes {
		ruling := bundle.Ruling{Dispute: dispute.Number, Decision: events.Overrule, Reason: m.text.nextText(remarkBytes)}
		if m.rulingCount.Add(1)%2 == 0 {
			ruling.Decision = events.Uphold
		}
		answer.Rulings = append(answer.Rulings, ruling)
	}
	return answer
}
