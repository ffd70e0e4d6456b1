package calls

import (
	"context"
	"maps"
	"slices"
	"sync"
	"time"

	"spiral/events"
	"spiral/events/bundle"
	"spiral/gateway/providers/provider"
)

// typicalBytesPerToken converts the size of a prefix to tokens, for comparison with Features.MinCachedTokens.
const typicalBytesPerToken = 4

// prefix is the text of a prompt up to the end of the system prompt or of one part.
type prefix struct {
	key events.Key
	// partIndex is the index of the prefix's last part, or -1 for the system prompt.
	partIndex int
	// isCacheable is false if the prefix is shorter than the provider's minimum.
	isCacheable bool
	// isShared is true if the requests of other wakes can have the same prefix.
	isShared bool
	// isRepeated is true if a later request of the same wake is expected to have the same prefix.
	isRepeated bool
}

// addParts sets prompt.System and prompt.Parts, without cache breakpoints, and returns the prefixes from shortest to longest.
// images has the data of each of the request's images.
func addParts(prompt *provider.Prompt, request *bundle.Request, images [][]byte, features provider.Features) []prefix {
	sections := request.BuildPrompt()
	prompt.System = sections.System
	tools, effort := request.FindPartText(bundle.Tools), ""
	if features.IsCachePerEffort {
		effort = string(prompt.Effort)
	}
	key, byteCount := events.NewKey(effort, tools, string(prompt.Schema), prompt.System), len(tools)+len(prompt.Schema)+len(prompt.System)
	isCacheable := func() bool {
		return features.MinCachedTokens > 0 && int64(byteCount/typicalBytesPerToken) >= features.MinCachedTokens
	}
	prefixes := []prefix{{key: key, partIndex: -1, isCacheable: isCacheable(), isShared: true}}
	addPart := func(text string, isShared, isRepeated bool) {
		if text != "" {
			key, byteCount = events.NewKey(key.String(), text), byteCount+len(text)
			prefixes = append(prefixes, prefix{key: key, partIndex: len(prompt.Parts), isCacheable: isCacheable(), isShared: isShared, isRepeated: isRepeated})
			prompt.Parts = append(prompt.Parts, provider.Part{Text: text})
		}
	}
	addPart(sections.Common, true, false)
	addPart(sections.Shared, true, false)
	canReadAgain := sections.Reads != "" && (request.RemainingReads == nil || *request.RemainingReads > 0)
	isRepeated := request.HasFollowUp || canReadAgain
	addPart(sections.Inputs, false, isRepeated)
	// Send each tool result as its own part, so that the end of one turn's results is a part boundary in the next turn.
	for _, read := range sections.SplitReads() {
		addPart(read, false, isRepeated)
	}
	for i, image := range sections.Images {
		prompt.Parts = append(prompt.Parts, provider.Part{Text: image.Caption, Image: images[i]})
	}
	prompt.Parts = append(prompt.Parts, provider.Part{Text: sections.Tail})
	return prefixes
}

// setBreakpoints sets a cache breakpoint at the end of each prefix.
func setBreakpoints(prompt *provider.Prompt, prefixes []prefix) {
	for _, p := range prefixes {
		if p.partIndex >= 0 {
			prompt.Parts[p.partIndex].IsCacheBreakpoint = true
		} else {
			prompt.IsSystemCacheBreakpoint = true
		}
	}
}

// promptCache tracks the prefixes that one model's provider has cached for this process. The zero value is ready for use.
type promptCache struct {
	mu          sync.Mutex
	expiryByKey map[events.Key]time.Time
	// pendingByKey has a channel for each prefix that a leading call is writing. It is closed when that call's response begins,
	// or when the call fails.
	pendingByKey map[events.Key]chan struct{}
}

func (c *promptCache) isWarm(p prefix) bool { return time.Now().Before(c.expiryByKey[p.key]) }

// selectBreakpoints returns at most provider.MaxCacheBreakpoints prefixes: the shared ones, the longest one that the same wake
// repeats, and the longest warm one. A provider reads an entry only at a breakpoint, and charges no write for a warm prefix.
func (c *promptCache) selectBreakpoints(prefixes []prefix) (breakpoints []prefix) {
	hasRepeated, hasWarm := false, false
	for _, p := range slices.Backward(prefixes) {
		isWarm := c.isWarm(p)
		if len(breakpoints) < provider.MaxCacheBreakpoints && (p.isShared || p.isRepeated && !hasRepeated || isWarm && !hasWarm) {
			breakpoints = append(breakpoints, p)
			hasRepeated, hasWarm = hasRepeated || p.isRepeated, hasWarm || isWarm
		}
	}
	return breakpoints
}

// cacheWrite is one call's use of the cache.
type cacheWrite struct {
	breakpoints []prefix
	// done is the channel in pendingByKey of the prefixes that this call leads.
	done chan struct{}
	once sync.Once
}

// beginWrite waits up to timeout while a leading call writes a prefix of the prompt. The caller then leads each prefix that is
// still cold, and must call endWrite.
func (c *promptCache) beginWrite(ctx context.Context, prefixes []prefix, timeout time.Duration) (*cacheWrite, error) {
	timer := time.NewTimer(timeout)
	defer timer.Stop()
	for canWait := true; ; {
		write, leaderDone := c.tryBeginWrite(prefixes, canWait)
		if write != nil {
			return write, nil
		}
		select {
		case <-leaderDone:
		case <-timer.C:
			canWait = false
		case <-ctx.Done():
			return nil, ctx.Err()
		}
	}
}

// tryBeginWrite returns either a write, or the channel of a leading call to wait for.
func (c *promptCache) tryBeginWrite(prefixes []prefix, canWait bool) (_ *cacheWrite, leaderDone <-chan struct{}) {
	c.mu.Lock()
	defer c.mu.Unlock()
	write := &cacheWrite{breakpoints: c.selectBreakpoints(prefixes), done: make(chan struct{})}
	var coldKeys []events.Key
	for _, p := range write.breakpoints {
		if !p.isCacheable || c.isWarm(p) {
			break
		}
		if done, isPending := c.pendingByKey[p.key]; !isPending {
			coldKeys = append(coldKeys, p.key)
		} else if canWait {
			return nil, done
		}
	}
	if c.pendingByKey == nil {
		c.pendingByKey, c.expiryByKey = map[events.Key]chan struct{}{}, map[events.Key]time.Time{}
	}
	for _, key := range coldKeys {
		c.pendingByKey[key] = write.done
	}
	return write, nil
}

// endWrite releases the calls that wait for write, and marks its prefixes as warm for ttl, which is zero after a failure. Only
// the first call for a write has an effect.
func (c *promptCache) endWrite(write *cacheWrite, ttl time.Duration) {
	write.once.Do(func() {
		c.mu.Lock()
		defer c.mu.Unlock()
		now := time.Now()
		maps.DeleteFunc(c.expiryByKey, func(_ events.Key, expiry time.Time) bool { return expiry.Before(now) })
		for _, p := range write.breakpoints {
			if ttl > 0 && p.isCacheable {
				c.expiryByKey[p.key] = now.Add(ttl)
			}
			if c.pendingByKey[p.key] == write.done {
				delete(c.pendingByKey, p.key)
			}
		}
		close(write.done)
	})
}
