package provider

import (
	"context"

	"spiral/events"
)

// ToolSession lets an agent program call a prompt's Tools itself, for many turns, before it answers.
type ToolSession struct {
	// CallTool runs one call. It is not called concurrently, nor after SendPrompt returns.
	CallTool func(ctx context.Context, call ToolCall) (result string, isFailure bool)
	// MaxCost is the money that is reserved for the session. It is zero for a model without a price.
	MaxCost events.USD
	// ComputeUsedShare returns the fraction of the session's reservation that usage takes.
	ComputeUsedShare func(usage Usage) float64
}
