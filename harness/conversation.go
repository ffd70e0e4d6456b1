package harness

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"spiral/events"
	"spiral/events/bundle"
	"spiral/events/config"
	"spiral/events/state"
	"spiral/gateway/calls"
	"spiral/harness/prompt"
)

const (
	// maxRepairs is the maximum number of retries after invalid answers.
	maxRepairs = 2
	// verdictTokens and proposalTokens are the parts of the output limit for a critic's answer and for any other answer.
	verdictTokens, proposalTokens = 4_000, 16_000
)

// selectOutputLimit returns the output limit of a first attempt: the answer's tokens plus an allowance for reasoning. An empty
// effort is the provider's default, which is high.
func selectOutputLimit(role events.Role, effort config.Effort) int64 {
	tokens := cmp.Or(map[config.Effort]int64{config.LowEffort: 4_000, config.MediumEffort: 8_000}[effort], 16_000)
	if role == events.Critic {
		return tokens + verdictTokens
	}
	return tokens + proposalTokens
}

// RoleRequest holds the parameters of AskRole.
type RoleRequest struct {
	Role events.Role
	// Bundle is the request to send. Tool results are appended to it, so that later roles also receive them.
	Bundle *bundle.Request
	Job    prompt.Job
	Effort config.Effort
	// MaxReadTurns is the maximum number of tool-use turns before the final answer.
	MaxReadTurns int
	// EssentialPaths lists files that, like the task's subject and target, are never omitted to fit the context window.
	EssentialPaths []string
	// Tools maps each tool in Job.Tools to its implementation.
	Tools map[bundle.Tool]func(context.Context, bundle.ToolUse) (string, error)
	// RunTools makes the conversation a tool loop, in which MaxReadTurns and Tools are unused. Job.IsLoop must then be set.
	RunTools ToolRunner
	// AgentTools, if set, replaces RunTools for a model that is an agent program.
	AgentTools AgentTools
	// Validate rejects a final answer that cannot be recorded. The call is then retried with the error text in the request.
	Validate func(context.Context, *bundle.Answer) error
	// IsSuperseded, if set, is called with the current state before each call. If it returns true, the wake is aborted.
	IsSuperseded func(*state.State) bool
}

// RoleResponse is an answer with its actor and the call that produced it.
type RoleResponse struct {
	bundle.Answer
	Actor events.Actor
	Call  events.ID
	// requestParts are the parts of the request that was answered.
	requestParts []bundle.Part
	// hasOmissions is set if that request lacked any input.
	hasOmissions bool
}

// conversation is the sequence of calls that yields one RoleResponse.
type conversation struct {
	*WakeContext
	RoleRequest
	model bundle.Model
	// traits is nil if model is not a bundle.LanguageModel.
	traits          *bundle.Traits
	maxRequestBytes int
	maxOutputTokens int64
	rejections      []string
	readTurnCount   int
	loop            loopState
	response        RoleResponse
	// turns lists the tasks of a batch, and entries their parts of the latest answer. Both are nil for a single task.
	turns   []*turn
	entries []batchEntry
	// hasStrayEntry is set if the latest answer has an entry with an unknown or repeated task number.
	hasStrayEntry bool
}

// AskRole calls the role's model until it returns a valid final answer. It runs tool calls and retries invalid answers.
func (w *WakeContext) AskRole(ctx context.Context, request RoleRequest) (RoleResponse, error) {
	c, err := w.startConversation(request)
	if err == nil && c.isAgentSession() {
		err = c.AgentTools.RestoreFiles(ctx)
	}
	if err == nil {
		err = c.addToolDescriptions(ctx)
	}
	if err == nil {
		err = c.runConversation(ctx)
	}
	return c.response, err
}

// startConversation returns a conversation whose bundle is complete.
func (w *WakeContext) startConversation(request RoleRequest) (*conversation, error) {
	c, err := w.newConversation(request)
	if err == nil && c.traits != nil && !c.Job.IsStandalone {
		err = c.addGuide()
	}
	return c, err
}

func (w *WakeContext) newConversation(request RoleRequest) (c *conversation, err error) {
	c = &conversation{WakeContext: w, RoleRequest: request}
	c.response.Actor, c.Job.HasServers = w.newActor(c.Role, w.ModelName(c.Role)), w.hasServers(c.Role)
	c.model, err = w.resolveModel(c.Role)
	if languageModel, ok := c.model.(bundle.LanguageModel); ok && err == nil {
		c.traits = new(languageModel.Traits())
		// A tool loop lists its calls in the answer, because a provider's parallel tool calls have no order and end no step.
		c.Job.HasNativeTools = c.traits.HasNativeTools && (!c.isLoop() || w.HasExternalAgent()) || c.isAgentSession()
		c.setMaxOutputTokens(selectOutputLimit(c.Role, c.Effort))
	}
	return c, err
}

func (c *conversation) runConversation(ctx context.Context) (err error) {
	for isFinal := false; !isFinal && err == nil; {
		if err = c.callModel(ctx); err != nil {
			err = c.prepareRetry(ctx, err)
		} else if len(c.response.Calls) > 0 {
			isFinal, err = c.runTurn(ctx)
		} else if len(c.response.Reads) > 0 {
			err = c.runTools(ctx)
		} else {
			isFinal = true
		}
	}
	return err
}

func (c *conversation) setMaxOutputTokens(tokens int64) {
	c.maxOutputTokens, c.maxRequestBytes = divideWindow(c.traits, tokens)
}

// divideWindow divides a model's context window between an answer of up to outputTokens and the request.
func divideWindow(traits *bundle.Traits, outputTokens int64) (maxOutputTokens int64, maxRequestBytes int) {
	maxOutputTokens = min(outputTokens, traits.MaxOutputTokens, traits.WindowTokens/3)
	return maxOutputTokens, int(traits.WindowTokens-maxOutputTokens) * calls.BytesPerToken
}

// callModel makes one model call, or reuses the recorded answer to an identical request.
func (c *conversation) callModel(ctx context.Context) (err error) {
	c.response.Call = events.ID{}
	if c.IsSuperseded != nil && c.IsSuperseded(c.Gateway.State()) {
		return calls.ErrSuperseded
	}
	if err := c.resumeConversation(ctx); err != nil {
		return err
	}
	request, err := c.buildRequest()
	if err != nil {
		return err
	}
	c.response.requestParts, c.response.hasOmissions = request.Parts, hasOmissions(request)
	call := &calls.TextCall{EventTemplate: c.NewEvent(c.response.Actor, nil), Task: c.Task, Model: c.model, Request: request}
	call.Shares, call.ListDenials = c.listShares(), c.listDenials
	call.ValidateAnswer = func(text string) error { return c.parseAnswer(ctx, text) }
	if c.isAgentSession() {
		c.response.Call, err = c.callAgent(ctx, call)
	} else {
		c.response.Call, err = c.Executor.CallModel(ctx, c.Gateway, call)
	}
	if !c.response.Call.IsZero() {
		c.CallIDs = append(c.CallIDs, c.response.Call)
	}
	return err
}

func hasOmissions(request *bundle.Request) bool {
	return len(request.OmittedParts) > 0 || slices.ContainsFunc(request.Batch, func(task bundle.BatchTask) bool { return len(task.OmittedParts) > 0 })
}

func (c *conversation) buildRequest() (*bundle.Request, error) {
	request := *c.Bundle
	request.Role, request.Model, request.Rejected = c.Role, c.response.Actor.Model, c.rejections
	if c.traits != nil {
		c.addPrompt(&request)
	}
	if c.isLoop() {
		c.prepareLoopRequest(&request)
	}
	err := c.fitRequest(&request)
	request.ContinueFrom(c.loop.previousRecord, c.loop.previousParts)
	return &request, err
}

func (c *conversation) addPrompt(request *bundle.Request) {
	request.Endpoint, request.MaxOutput, request.Effort = c.traits.Endpoint, c.maxOutputTokens, c.Effort
	request.Parts = slices.Concat(
		[]bundle.Part{{Kind: bundle.Instructions, Text: c.Job.BuildInstructions()}}, request.Parts, []bundle.Part{{Kind: bundle.Schema, Text: c.Job.BuildSchema()}},
	)
	// Move the duties after the proposed files of every task.
	isDuty := func(part bundle.Part) bool { return part.Kind == bundle.Duty }
	duties := slices.DeleteFunc(slices.Clone(request.Parts), func(part bundle.Part) bool { return !isDuty(part) })
	request.Parts = append(slices.DeleteFunc(request.Parts, isDuty), duties...)
	if c.Job.HasNativeTools {
		request.Parts = append(request.Parts, bundle.Part{Kind: bundle.Tools, Text: c.Job.DeclareTools()})
	}
}

// fitRequest omits parts of request until it fits in the model's context window.
func (c *conversation) fitRequest(request *bundle.Request) error {
	if c.traits == nil {
		return nil
	}
	if c.turns != nil && request.Size() > c.maxRequestBytes {
		return errBatchUnusable
	}
	if err := prompt.TrimRequest(request, c.maxRequestBytes, c.isEssential); err != nil {
		return &TaskError{Task: c.Task, Cause: err}
	}
	return nil
}

// isEssential reports whether the part at path must stay in a request that exceeds the context window.
func (c *conversation) isEssential(path string) bool {
	isSubject := c.Subscription.IsSource(path, c.Subject)
	return isSubject || path == c.Target || slices.Contains(c.EssentialPaths, path)
}

// prepareRetry adjusts the conversation after a failed call and returns nil, or returns the error that ends the wake.
func (c *conversation) prepareRetry(ctx context.Context, err error) error {
	_, isRejected := errors.AsType[*calls.RejectedError](err)
	switch {
	case IsUnavailable(err):
		return &TaskError{Task: c.Task, Cause: err}
	case c.response.Call.IsZero() || ctx.Err() != nil:
		return err
	case c.turns != nil:
		return errBatchUnusable
	case len(c.rejections) == maxRepairs || !isRejected && !calls.IsTooLong(err):
		return c.newUnusableError(err)
	case calls.IsTooLong(err):
		c.reduceRequestLimit()
	case errors.Is(err, calls.ErrTruncated):
		c.raiseOutputLimit()
	}
	c.rejections = append(c.rejections, err.Error())
	return nil
}

func (c *conversation) newUnusableError(cause error) error {
	return &TaskError{Task: c.Task, Cause: fmt.Errorf("the %s (%s) gave no usable answer: %w", c.Role, c.response.Actor.Model, cause)}
}

func (c *conversation) raiseOutputLimit() { c.setMaxOutputTokens(c.maxOutputTokens * 5 / 2) }

func (c *conversation) reduceRequestLimit() {
	c.maxRequestBytes = min(c.maxRequestBytes, c.Bundle.Size()+c.maxRequestBytes/16) * 2 / 3
}
