package calls

import (
	"context"
	"errors"

	"spiral/events"
	"spiral/gateway/providers/provider"
)

// A session is one call in which an agent program uses tools for many turns. These constants are its largest reservation.
const maxSessionInputTokens, maxSessionOutputTokens = 3_000_000, 100_000

// minSessionCalls is the smallest reservation of a session, as a multiple of the worst case of one call.
const minSessionCalls = 2

var errSessionLimit = errors.New("the session reached its limit of turns, time or budget; its edits are kept")

// ToolHandler runs one tool call of an agent program.
type ToolHandler func(ctx context.Context, call provider.ToolCall) (result string, isFailure bool)

// computeSessionLimit returns the largest reservation of a session.
func (m *TextModel) computeSessionLimit() events.Cost {
	return events.Cost{In: maxSessionInputTokens, Out: maxSessionOutputTokens, USD: m.Price.ComputeMaxCost(maxSessionInputTokens, maxSessionOutputTokens)}
}

// reduceSessionLimit returns three quarters of limit, or false if t is no session or that would be too little for one.
func (t *TextCall) reduceSessionLimit(limit events.Cost) (events.Cost, bool) {
	reduced := events.Cost{In: limit.In * 3 / 4, Out: limit.Out * 3 / 4, USD: limit.USD * 3 / 4}
	if t.StartSession == nil {
		return limit, false
	}
	oneCall := t.Model.EstimateMaxCost(t.Request)
	return reduced, reduced.In >= minSessionCalls*oneCall.In && reduced.USD >= oneCall.USD
}

type sessionKey struct{}

// withSession returns a context whose prompt starts a session that stays within limit.
func (m *TextModel) withSession(ctx context.Context, handler ToolHandler, limit events.Cost) context.Context {
	return context.WithValue(ctx, sessionKey{}, &provider.ToolSession{CallTool: handler, MaxCost: limit.USD, ComputeUsedShare: func(usage provider.Usage) float64 {
		cost := m.priceUsage(usage, "")
		if limit.USD > 0 {
			return float64(cost.USD) / float64(limit.USD)
		}
		return float64(cost.In+cost.Out) / float64(limit.In+limit.Out)
	}})
}

// getSession returns the session of withSession, or nil.
func getSession(ctx context.Context) *provider.ToolSession {
	session, _ := ctx.Value(sessionKey{}).(*provider.ToolSession)
	return session
}
