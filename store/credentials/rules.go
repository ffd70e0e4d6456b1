package credentials

import (
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/betterleaks/betterleaks/v2/config"

	"spiral/events/lazy"
)

const (
	// bytesBefore and bytesAfter are the numbers of bytes around each keyword in which its rule is evaluated.
	bytesBefore, bytesAfter = 512, 2048
	// armorBytes replaces bytesAfter for a key in PEM or PGP armor.
	armorBytes = 64 << 10
	// longWordDistance is the maximum distance in bytes from a keyword to a long word. Other keywords are ignored.
	longWordDistance = 320

	// codeTerminator ends most rules' patterns. proseTerminator replaces it, to also accept punctuation after a credential.
	codeTerminator  = `(?:\\?['"\x60]|[\s;)]|\\[nr]|$)`
	proseTerminator = `(?:[^\w+/=-]|$)`

	lowConfidence = "low"
)

// ruleSet holds the rules of medium and high confidence. Low-confidence rules are skipped, because they match any assignment to
// "key" or "password".
type ruleSet struct {
	ruleByID map[string]*rule
	keywords keywordIndex
	// filter discards placeholders, such as ${TOKEN}, for every rule.
	filter *filter
}

type rule struct {
	*config.Rule
	pattern, pathPattern func() *regexp.Regexp
	filter               *filter
}

// loadRules parses the embedded rule set. TestEveryRuleCompiles checks that neither it nor any rule's pattern panics.
var loadRules = sync.OnceValue(func() *ruleSet {
	source, err := config.Default()
	if err != nil {
		panic(err)
	}
	set := &ruleSet{ruleByID: map[string]*rule{}, filter: newFilter(source.FilterExpr)}
	set.keywords.keywordsByPrefix = map[uint16][]keyword{}
	for i := range source.Rules {
		currentRule := newRule(&source.Rules[i])
		set.ruleByID[currentRule.ID] = currentRule
		if currentRule.SkipReport || currentRule.Confidence == lowConfidence {
			continue
		}
		for _, text := range currentRule.Keywords {
			set.keywords.addKeyword(text, currentRule)
		}
	}
	return set
})

func newRule(source *config.Rule) *rule {
	return &rule{
		Rule: source, filter: newFilter(source.FilterExpr),
		pattern: sync.OnceValue(func() *regexp.Regexp {
			return regexp.MustCompile(acceptUnderscoreAsBoundary(strings.ReplaceAll(source.Regex, codeTerminator, proseTerminator)))
		}),
		pathPattern: sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(source.Path) }),
	}
}

// patternToken matches an escape, a character class or an anchor in the source of a regular expression.
var patternToken = lazy.Regexp(`\\.|\[\^?\]?(?:\\.|\[:\w+:\]|[^\]\\])*\]|[$^]`)

// acceptUnderscoreAsBoundary makes each word boundary and anchor in pattern also match "_". A regular expression treats "_" as a
// word character, but it delimits a credential in Fountain's _underline_ and after a prefix such as NAME_.
func acceptUnderscoreAsBoundary(pattern string) string {
	return patternToken().ReplaceAllStringFunc(pattern, func(token string) string {
		if slices.Contains([]string{`\b`, `\A`, `\z`, `^`, `$`}, token) {
			return `(?:` + token + `|_)`
		}
		return token
	})
}

// trimUnderscores removes leading and trailing underscores from value, so that a credential's fingerprint does not depend on its
// delimiters.
func trimUnderscores(text string, value span) span {
	start := value.end - len(strings.TrimLeft(text[value.start:value.end], "_"))
	return span{start, start + len(strings.TrimRight(text[start:value.end], "_"))}
}

// candidate is a rule with the ranges of a text that are near its keywords.
type candidate struct {
	rule    *rule
	windows []span
}

func (s *ruleSet) findCandidates(text string) (candidates []candidate) {
	for offset, matchedKeyword := range s.keywords.findAll(text) {
		if !hasLongWord(text[max(offset-longWordDistance, 0):min(offset+longWordDistance, len(text))]) {
			continue
		}
		window := expandSpan(text, offset, bytesBefore, bytesAfter)
		if matchedKeyword.rule.ID == PrivateKeyRule {
			window = expandSpan(text, offset, 0, armorBytes)
		}
		index := slices.IndexFunc(candidates, func(c candidate) bool { return c.rule == matchedKeyword.rule })
		if index < 0 {
			candidates = append(candidates, candidate{matchedKeyword.rule, []span{window}})
		} else if windows := candidates[index].windows; window.start <= windows[len(windows)-1].end {
			windows[len(windows)-1].end = window.end
		} else {
			candidates[index].windows = append(windows, window)
		}
	}
	return candidates
}

func (s *ruleSet) findMatches(filePath, text string) (matches []Match) {
	for _, currentCandidate := range s.findCandidates(text) {
		if currentCandidate.rule.Path != "" && !currentCandidate.rule.pathPattern().MatchString(filePath) {
			continue
		}
		for _, window := range currentCandidate.windows {
			for _, match := range s.matchWithComponents(currentCandidate.rule, blankEscapes(text[window.start:window.end])) {
				match.Start, match.End = match.Start+window.start, match.End+window.start
				matches = append(matches, match)
			}
		}
	}
	return matches
}

// blankEscapes replaces JSON's escapes of white space and quotes, and keeps every offset. The "n" of "\n" would
// otherwise join the credential that follows it.
var blankEscapes = strings.NewReplacer(`\n`, " \n", `\r`, " \r", `\t`, " \t", `\"`, `" `).Replace

// matchWithComponents returns the matches of r and of its component rules, such as the secret that follows an AWS key id.
func (s *ruleSet) matchWithComponents(r *rule, text string) []Match {
	matches := s.matchRule(r, text)
	if len(matches) == 0 {
		return nil
	}
	for _, component := range r.Components {
		componentRule := s.ruleByID[component.RuleID]
		if componentRule.Confidence == lowConfidence {
			continue
		}
		componentMatches := s.matchRule(componentRule, text)
		if len(componentMatches) == 0 && !component.Optional {
			return nil
		}
		matches = append(matches, componentMatches...)
	}
	return matches
}

func (s *ruleSet) matchRule(r *rule, text string) (matches []Match) {
	for _, groups := range r.pattern().FindAllStringSubmatchIndex(text, -1) {
		value := trimUnderscores(text, r.selectValueSpan(groups))
		ruleFinding := finding{
			Secret: text[value.start:value.end], Match: text[groups[0]:groups[1]], Text: text,
			Start: groups[0], End: groups[1], LineStart: strings.LastIndexByte(text[:groups[0]], '\n') + 1,
		}
		if ruleFinding.Secret != "" && !s.filter.discardsFinding(ruleFinding) && !r.filter.discardsFinding(ruleFinding) {
			matches = append(matches, Match{r.ID, value.start, value.end, NewFingerprint(ruleFinding.Secret)})
		}
	}
	return matches
}

// selectValueSpan selects the credential in a match: the rule's ValueGroup, else the first non-empty group, else the whole match.
func (r *rule) selectValueSpan(groups []int) span {
	if r.ValueGroup > 0 {
		return span{max(groups[2*r.ValueGroup], 0), max(groups[2*r.ValueGroup+1], 0)}
	}
	for i := 2; i < len(groups); i += 2 {
		if groups[i] < groups[i+1] {
			return span{groups[i], groups[i+1]}
		}
	}
	return span{groups[0], groups[1]}
}
