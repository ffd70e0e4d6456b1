package items

import (
	"context"
	"slices"
	"sync"
	"time"

	"spiral/events/state"
	"spiral/gateway/codebase"
	"spiral/harness"
)

// These constants are the poll intervals of a watch. forgePollInterval is longer because a forge's API is rate-limited.
// localPollInterval applies to a code repository without a remote, and to the log, which decides the replies that are due.
const (
	forgePollInterval = time.Minute
	localPollInterval = 5 * time.Second
)

// Poller is the [harness.Poller] of work items. It is safe for concurrent use.
type Poller struct {
	*Handler
	// Items does the polling. Its Codebase is set from OpenCode before each use.
	Items codebase.Poller
	// OnError is called once with each distinct error.
	OnError func(error)

	mutex            sync.Mutex
	reportedMessages []string
}

// IsWaiting reports whether an action outside the log can open or advance an item.
func (*Poller) IsWaiting(s *state.State) bool { return codebase.NeedsPolling(s) }

// Poll records what has happened to the items outside the log, and posts the replies that are due.
func (p *Poller) Poll(ctx context.Context) { p.runWithCode(ctx, p.Items.PollItems) }

// PostReplies posts the replies that the work since the last poll has made due.
func (p *Poller) PostReplies(ctx context.Context) { p.runWithCode(ctx, p.Items.PostReplies) }

func (p *Poller) runWithCode(ctx context.Context, action func(context.Context) error) {
	p.mutex.Lock()
	defer p.mutex.Unlock()
	var err error
	if p.Items.Codebase, err = p.OpenCode(ctx); err == nil {
		err = action(ctx)
	}
	if err == nil {
		err = codebase.PruneWorkspaces(p.Items.CacheRoot, p.Items.Gateway)
	}
	if err != nil && ctx.Err() == nil && !slices.Contains(p.reportedMessages, err.Error()) {
		p.reportedMessages = append(p.reportedMessages, err.Error())
		p.OnError(err)
	}
}

// PollInBackground calls Poll and PostReplies periodically. stop waits for a call in progress.
func (p *Poller) PollInBackground(ctx context.Context) (stop func()) {
	if p.Items.Gateway.State().Council().Work.Remote == "" {
		return harness.RepeatInBackground(ctx, localPollInterval, p.Poll)
	}
	stopPolling, stopReplying := harness.RepeatInBackground(ctx, forgePollInterval, p.Poll), harness.RepeatInBackground(ctx, localPollInterval, p.PostReplies)
	return func() {
		stopPolling()
		stopReplying()
	}
}
