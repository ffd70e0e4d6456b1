package program

import (
	"errors"
	"strings"
	"sync"

	"spiral/gateway/providers/provider"
)

const (
	// maxToolCalls is the number of calls after which a session's tools are refused, and maxRefusedCalls is the number of
	// refusals after which its program is killed.
	maxToolCalls, maxRefusedCalls = 300, 10
	// refusalShare is the fraction of the reservation at which the tools are refused. The rest pays for the final answer.
	refusalShare = 0.8
	// bytesPerToken is low, so that an estimate does not undercount.
	bytesPerToken = 3
)

var errSessionLimit = errors.New("the session reached its limit")

// usageMeter tracks the usage of a running session, and stops the session at its limits. It uses the program's own counts if the
// program streams them, and otherwise estimates them from the bytes that the model has received and sent.
type usageMeter struct {
	session *provider.ToolSession
	// parseUsage returns the id and the usage of the model response that a line of output reports, or nil. It may be nil itself.
	parseUsage  func(line []byte) (responseID string, usage *provider.Usage)
	stopSession func(cause error)

	mu                        sync.Mutex
	callCount, refusedCount   int
	estimate                  provider.Usage
	cachedTokens, addedTokens int64
	usageByResponse           map[string]provider.Usage
	partialLine               strings.Builder
}

// admitCall counts the model response that made call, and reports whether call may run.
func (m *usageMeter) admitCall(call provider.ToolCall) bool {
	m.mu.Lock()
	defer m.mu.Unlock()
	outputTokens := int64(len(call.Arguments) / bytesPerToken)
	m.estimate.CacheRead, m.estimate.CacheWrite, m.estimate.Output = m.estimate.CacheRead+m.cachedTokens, m.estimate.CacheWrite+m.addedTokens, m.estimate.Output+outputTokens
	m.cachedTokens, m.addedTokens = m.cachedTokens+m.addedTokens, outputTokens
	m.callCount++
	isAdmitted := m.callCount <= maxToolCalls && m.session.ComputeUsedShare(m.sumUsage()) < refusalShare
	if !isAdmitted {
		m.refusedCount++
	}
	m.enforceLimits()
	return isAdmitted
}

// addResult counts text as input of the next model response.
func (m *usageMeter) addResult(text string) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.addedTokens += int64(len(text) / bytesPerToken)
}

// readOutput processes a chunk of the program's standard output.
func (m *usageMeter) readOutput(chunk string) {
	m.mu.Lock()
	defer m.mu.Unlock()
	for piece := range strings.Lines(chunk) {
		if m.partialLine.WriteString(piece); !strings.HasSuffix(piece, "\n") {
			return
		}
		if m.parseUsage != nil {
			if responseID, usage := m.parseUsage([]byte(m.partialLine.String())); usage != nil {
				m.usageByResponse[responseID] = *usage
				m.enforceLimits()
			}
		}
		m.partialLine.Reset()
	}
}

func (m *usageMeter) enforceLimits() {
	if m.refusedCount > maxRefusedCalls || m.session.ComputeUsedShare(m.sumUsage()) >= 1 {
		m.stopSession(errSessionLimit)
	}
}

func (m *usageMeter) sumUsage() (total provider.Usage) {
	if len(m.usageByResponse) == 0 {
		return m.estimate
	}
	for _, usage := range m.usageByResponse {
		total.Input, total.CacheRead = total.Input+usage.Input, total.CacheRead+usage.CacheRead
		total.CacheWrite, total.Output = total.CacheWrite+usage.CacheWrite, total.Output+usage.Output
	}
	// A streamed response reports its output tokens before they are complete.
	total.Output = max(total.Output, m.estimate.Output)
	return total
}

// getUsage returns the usage so far, or nil if the program has reported nothing and called no tool.
func (m *usageMeter) getUsage() *provider.Usage {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.callCount+len(m.usageByResponse) == 0 {
		return nil
	}
	return new(m.sumUsage())
}
