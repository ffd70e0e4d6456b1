package providertest

import (
	"crypto/sha256"
	"fmt"
	"hash"
	"slices"
	"sync"

	"spiral/gateway/providers/provider"
)

const (
	bytesPerToken = 4
	// anthropicLookback is the number of blocks before a breakpoint at which Anthropic also looks for an entry.
	anthropicLookback = 20
)

// Option configures StartServer.
type Option func(*server)

// WithCache simulates the provider's prompt cache for prefixes of at least minTokens, at 4 bytes a token. Entries are written at
// the request's breakpoints, never expire, and become readable when the response begins, which is after selectScript returns.
// The model, tools, schema and request-level effort are part of every prefix. Request.Usage reports the result.
func WithCache(minTokens int64) Option {
	return func(s *server) { s.cache = &promptCache{minTokens: minTokens, entries: map[cacheKey]bool{}} }
}

type cacheKey [sha256.Size]byte

type promptCache struct {
	minTokens int64
	mu        sync.Mutex
	entries   map[cacheKey]bool
}

// cachePrefix is a request up to the end of one block.
type cachePrefix struct {
	key          cacheKey
	tokenCount   int64
	isBreakpoint bool
}

func listPrefixes(request *Request) (prefixes []cachePrefix) {
	digest, byteCount := sha256.New(), len(request.Schema)+len(request.details.toolText)
	writeFields(digest, request.Model, request.details.toolText, string(request.Schema), request.details.prefixSettings)
	for _, block := range request.details.blocks {
		writeFields(digest, block.Text)
		byteCount += len(block.Text)
		prefixes = append(prefixes, cachePrefix{cacheKey(digest.Sum(nil)), int64(byteCount / bytesPerToken), block.isBreakpoint()})
	}
	return prefixes
}

func writeFields(digest hash.Hash, fields ...string) {
	for _, field := range fields {
		digest.Write(fmt.Appendf(nil, "%d:%s", len(field), field))
	}
}

// lookUp returns the input usage of request, and a function that makes the entries that it writes readable. lookback is the
// number of blocks before each breakpoint that are also searched.
func (c *promptCache) lookUp(request *Request, lookback int) (usage *provider.Usage, commitWrites func()) {
	prefixes := listPrefixes(request)
	if len(prefixes) == 0 {
		return nil, func() {}
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	var readTokens, cachedTokens int64
	var writtenKeys []cacheKey
	for i, prefix := range prefixes {
		if c.entries[prefix.key] && slices.ContainsFunc(prefixes[i:min(i+lookback+1, len(prefixes))], func(p cachePrefix) bool { return p.isBreakpoint }) {
			readTokens = prefix.tokenCount
		}
		if prefix.isBreakpoint && prefix.tokenCount >= c.minTokens {
			cachedTokens, writtenKeys = prefix.tokenCount, append(writtenKeys, prefix.key)
		}
	}
	return provider.NewUsage(prefixes[len(prefixes)-1].tokenCount, readTokens, cachedTokens-readTokens, 0), func() {
		c.mu.Lock()
		defer c.mu.Unlock()
		for _, key := range writtenKeys {
			c.entries[key] = true
		}
	}
}
