package credentials

import (
	"math"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/expr-lang/expr"
	"github.com/expr-lang/expr/vm"

	"spiral/events/lazy"
)

// filter is a rule's Expr program, which returns true for a false positive. It compiles on first use, and is nil for a rule
// without one.
type filter struct {
	compile func() (*vm.Program, error)
	// patternBySource caches the compiled regular expressions that the program uses.
	patternBySource sync.Map
}

// finding is a match, with the field names that the rule set's filter expressions use.
type finding struct {
	Secret    string `expr:"secret"`
	Match     string `expr:"match"`
	Text      string `expr:"fragment_raw"`
	Start     int    `expr:"match_start_idx"`
	End       int    `expr:"match_end_idx"`
	LineStart int    `expr:"match_line_start_idx"`
}

// filterEnvironment holds the variables and functions available to a filter.
type filterEnvironment struct {
	Finding finding `expr:"finding"`
	// Attributes.Path is left empty, because filters would exempt Markdown and test files, which a log also publishes.
	Attributes struct {
		Path string `expr:"path"`
	} `expr:"attributes"`

	Entropy       func(string) float64                 `expr:"entropy"`
	TokenRatio    func(string) float64                 `expr:"tokenRatio"`
	MatchesAny    func(string, []any) (bool, error)    `expr:"matchesAny"`
	ContainsAny   func(string, []any) bool             `expr:"containsAny"`
	FindMatch     func(string, string) (string, error) `expr:"findMatch"`
	SetConfidence func(string) string                  `expr:"setConfidence"`
}

func newFilter(source string) *filter {
	if strings.TrimSpace(source) == "" {
		return nil
	}
	return &filter{compile: sync.OnceValues(func() (*vm.Program, error) { return expr.Compile(source, expr.Env(filterEnvironment{}), expr.AsBool()) })}
}

// discardsFinding reports whether match is a false positive. It returns false if the filter fails to compile or run.
func (f *filter) discardsFinding(match finding) bool {
	if f == nil {
		return false
	}
	program, err := f.compile()
	if err != nil {
		return false
	}
	var confidence string
	result, err := expr.Run(program, filterEnvironment{
		Finding: match, Entropy: computeEntropy, TokenRatio: estimateTokenRatio, MatchesAny: f.matchesAny, ContainsAny: containsAny, FindMatch: f.findMatch,
		SetConfidence: func(level string) string { confidence = level; return level },
	})
	return err == nil && (result == true || confidence == lowConfidence)
}

// computeEntropy returns the Shannon entropy of text in bits per byte.
func computeEntropy(text string) (entropy float64) {
	var counts [256]float64
	for i := range len(text) {
		counts[text[i]]++
	}
	for _, count := range counts {
		if probability := count / float64(len(text)); count > 0 {
			entropy -= probability * math.Log2(probability)
		}
	}
	return entropy
}

var identifierPattern = lazy.Regexp(`^(?:[A-Za-z][a-z]{2,}[-_./]?)+\d{0,4}$|^(?:[A-Z]{2,}_)+[A-Z]+$`)

// estimateTokenRatio approximates a tokenizer's bytes per token, which filters use only to distinguish words from random text.
func estimateTokenRatio(text string) float64 {
	if identifierPattern().MatchString(text) {
		return math.Inf(1)
	}
	return 1
}

func (f *filter) compilePattern(source string) (*regexp.Regexp, error) {
	if cachedPattern, found := f.patternBySource.Load(source); found {
		return cachedPattern.(*regexp.Regexp), nil
	}
	pattern, err := regexp.Compile(source)
	if err == nil {
		f.patternBySource.Store(source, pattern)
	}
	return pattern, err
}

// matchesAny reports whether text matches any pattern in sources, which is []any because Expr list literals have that type.
func (f *filter) matchesAny(text string, sources []any) (bool, error) {
	for _, source := range sources {
		pattern, err := f.compilePattern(source.(string))
		if err != nil {
			return false, err
		}
		if pattern.MatchString(text) {
			return true, nil
		}
	}
	return false, nil
}

func containsAny(text string, terms []any) bool {
	text = strings.ToLower(text)
	return slices.ContainsFunc(terms, func(term any) bool { return strings.Contains(text, strings.ToLower(term.(string))) })
}

func (f *filter) findMatch(text, source string) (string, error) {
	pattern, err := f.compilePattern(source)
	if err != nil {
		return "", err
	}
	return pattern.FindString(text), nil
}
