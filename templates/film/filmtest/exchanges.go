package filmtest

import (
	"slices"
	"strings"
	"sync"
	"testing"

	"spiral/gateway/providers/provider"
	"spiral/gateway/providers/providertest"
)

// FormatTaskName returns "DEPARTMENT ROLE TASK SUBJECT".
func FormatTaskName(task providertest.Task) string {
	return strings.TrimSpace(strings.Join([]string{task.Department, task.Role, task.Name, task.Subject}, " "))
}

// ParseTaskName returns the name of the first task of a request.
func ParseTaskName(request providertest.Request) string {
	tasks := providertest.ParseTasks(request.User)
	if len(tasks) == 0 {
		return ""
	}
	return FormatTaskName(tasks[0])
}

// Exchange is a request that a fake model answered.
type Exchange struct {
	providertest.Request
	// Name is the name of the request's first task.
	Name  string
	Usage provider.Usage
}

// ExchangeLog lists the requests that a fake model answered. It is safe for concurrent use.
type ExchangeLog struct {
	mu        sync.Mutex
	exchanges []Exchange
}

// AddExchange appends request to the log.
func (l *ExchangeLog) AddExchange(request providertest.Request, usage provider.Usage) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.exchanges = append(l.exchanges, Exchange{request, ParseTaskName(request), usage})
}

// ListExchanges returns the log, oldest first.
func (l *ExchangeLog) ListExchanges() []Exchange {
	l.mu.Lock()
	defer l.mu.Unlock()
	return slices.Clone(l.exchanges)
}

// CheckNothingServedTwice fails the test if two requests have the same user message.
func (l *ExchangeLog) CheckNothingServedTwice(t testing.TB) {
	t.Helper()
	isServed := map[string]bool{}
	for _, exchange := range l.ListExchanges() {
		if isServed[exchange.User] {
			t.Errorf("%s was requested twice", exchange.Name)
		}
		isServed[exchange.User] = true
	}
}
