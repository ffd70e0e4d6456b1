package forge

import (
	"bytes"
	"cmp"
	"context"
	"net/http"
	"strconv"
	"sync"
	"time"

	"spiral/events/fault"
	"spiral/store/retry"
)

const (
	// maxRateLimitWait is the longest delay for which a rate-limited request waits. A longer delay is returned as an error.
	maxRateLimitWait = 2 * time.Minute
	// defaultRateLimitWait is the delay that GitHub recommends for a secondary rate limit that specifies no reset time.
	defaultRateLimitWait = time.Minute
)

// rateLimiter delays all requests until notBefore, and delays writes while a quota is full.
type rateLimiter struct {
	quotas []Quota

	mutex      sync.Mutex
	notBefore  time.Time
	writeTimes []time.Time
}

func (l *rateLimiter) waitUntilAllowed(ctx context.Context, host string, isWrite bool) error {
	for {
		delay := l.tryAcquire(isWrite)
		if delay <= 0 {
			return nil
		}
		if delay > maxRateLimitWait {
			return newRateLimitError(host, delay)
		}
		if err := retry.Sleep(ctx, delay); err != nil {
			return err
		}
	}
}

// tryAcquire returns zero and records the request if it may be sent now. Otherwise it returns the time to wait.
func (l *rateLimiter) tryAcquire(isWrite bool) time.Duration {
	l.mutex.Lock()
	defer l.mutex.Unlock()
	delay := max(time.Until(l.notBefore), 0)
	if !isWrite {
		return delay
	}
	historySize := 0
	for _, quota := range l.quotas {
		historySize = quota.Writes
		if oldestIndex := len(l.writeTimes) - quota.Writes; oldestIndex >= 0 {
			delay = max(delay, time.Until(l.writeTimes[oldestIndex].Add(quota.Period)))
		}
	}
	if delay == 0 {
		l.writeTimes = append(l.writeTimes, time.Now())
		l.writeTimes = l.writeTimes[max(len(l.writeTimes)-historySize, 0):]
	}
	return delay
}

func (l *rateLimiter) delayRequests(delay time.Duration) {
	l.mutex.Lock()
	defer l.mutex.Unlock()
	if resumeTime := time.Now().Add(delay); resumeTime.After(l.notBefore) {
		l.notBefore = resumeTime
	}
}

// observeHeaders delays later requests if a successful response reports an exhausted limit. It removes X-RateLimit-Reset, which
// would make go-github fail the next request locally, however short the wait.
func (l *rateLimiter) observeHeaders(header http.Header) {
	if isExhausted(header) {
		l.delayRequests(parseRetryDelay(header))
	}
	header.Del("X-RateLimit-Reset")
}

// readLimitHeader returns the named rate limit header, in GitHub's or GitLab's spelling.
func readLimitHeader(header http.Header, name string) string {
	return cmp.Or(header.Get("X-RateLimit-"+name), header.Get("RateLimit-"+name))
}

func isExhausted(header http.Header) bool { return readLimitHeader(header, "Remaining") == "0" }

func isRateLimit(response *http.Response, body []byte) bool {
	if response.StatusCode != http.StatusForbidden {
		return response.StatusCode == http.StatusTooManyRequests
	}
	return isExhausted(response.Header) || response.Header.Get("Retry-After") != "" || bytes.Contains(body, []byte("secondary rate limit"))
}

// parseRetryDelay returns the delay that header requests, relative to its Date field because the local clock may be wrong.
func parseRetryDelay(header http.Header) time.Duration {
	if delay, found := retry.ParseRetryAfter(header); found {
		return delay
	}
	if resetUnixSeconds, err := strconv.ParseInt(readLimitHeader(header, "Reset"), 10, 64); err == nil && isExhausted(header) {
		return time.Unix(resetUnixSeconds, 0).Sub(retry.ParseServerTime(header))
	}
	return defaultRateLimitWait
}

// backoffDelay returns 0, 1, 3, 7... seconds for successive attempts.
func backoffDelay(attempt int) time.Duration { return time.Second<<attempt - time.Second }

func newRateLimitError(host string, delay time.Duration) error {
	minutes := (delay + time.Minute - 1) / time.Minute
	return fault.New(fault.Failed, "%s: %w", host, ErrRateLimited).WithHint("Try again in %d min.", max(minutes, 1))
}
