package loadtest

import (
	"slices"
	"sync"
	"time"

	"spiral/gateway/providers/providertest"
)

// Latency is the simulated model's speed. The zero value answers at once.
type Latency struct {
	// FirstToken is the time before the response begins. The response then takes PerCall, and PerToken for each of its tokens.
	FirstToken, PerCall, PerToken time.Duration
}

// Call is one request that the provider answered.
type Call struct {
	// Tasks are the tasks of the request, and Message is its user message.
	Tasks   []providertest.Task
	Message string
	// InputTokens includes CachedTokens.
	InputTokens, CachedTokens, OutputTokens int64
	// Depth is the length of the longest chain of calls that ends with this one, in which each call starts after the previous one
	// has ended. PathTime is the largest total latency of such a chain.
	Depth    int
	PathTime time.Duration
	endTime  time.Time
}

// recorder answers requests with the synthetic model, and records them.
type recorder struct {
	mu      sync.Mutex
	latency Latency
	calls   []Call
}

func (r *recorder) selectScript(request providertest.Request) providertest.Script {
	startTime := time.Now()
	text := AnswerMessage(request.User)
	call := Call{
		Tasks: providertest.ParseTasks(request.User), Message: request.User, CachedTokens: request.Usage.CacheRead, OutputTokens: int64(len(text)/4 + 1),
		InputTokens: request.Usage.Input + request.Usage.CacheRead + request.Usage.CacheWrite,
	}
	for i := range call.Tasks {
		call.Tasks[i].Message = "" // release each task's copy of the message
	}
	r.mu.Lock()
	for _, earlierCall := range r.calls {
		if earlierCall.endTime.Before(startTime) {
			call.Depth, call.PathTime = max(call.Depth, earlierCall.Depth), max(call.PathTime, earlierCall.PathTime)
		}
	}
	firstTokenTime, writingTime := r.latency.FirstToken, r.latency.PerCall+time.Duration(call.OutputTokens)*r.latency.PerToken
	call.Depth, call.PathTime, call.endTime = call.Depth+1, call.PathTime+firstTokenTime+writingTime, startTime.Add(firstTokenTime+writingTime)
	r.calls = append(r.calls, call)
	r.mu.Unlock()
	time.Sleep(time.Until(startTime.Add(firstTokenTime)))
	return providertest.Script{Text: text, StreamDuration: time.Until(call.endTime)}
}

// reset sets the latency of later calls, and returns the calls since the previous reset.
func (r *recorder) reset(latency Latency) []Call {
	r.mu.Lock()
	defer r.mu.Unlock()
	calls := slices.Clip(r.calls)
	r.latency, r.calls = latency, nil
	return calls
}
