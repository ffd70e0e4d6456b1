// Package credentials finds well-formed credentials in text, by the rule set of Betterleaks.
//
// Only that project's rule data is linked. Its scanner parses every regular expression when it is constructed, which
// takes 200 ms, and links an HTTP client for validating matches. This package compiles a rule when one of its
// keywords first occurs, and has no network code.
package credentials

import (
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"path"
	"slices"
	"strings"

	"spiral/events/lazy"
)

// Match is one credential in a text. It contains only offsets, so it is safe to print.
type Match struct {
	// Rule is the id of the rule that matched, such as "github-pat".
	Rule       string
	Start, End int
	// Fingerprint is the same wherever the same credential occurs.
	Fingerprint Fingerprint
}

// PrivateKeyRule is the Rule of a private key in PEM or PGP armor.
const PrivateKeyRule = "private-key"

// privateKeyPattern also matches a truncated key, unlike the rule set's own pattern, which requires the END line.
var privateKeyPattern = lazy.Regexp(`(?s)-----BEGIN [A-Z ]*PRIVATE KEY-----[A-Za-z0-9+/=\s\\]{64,}(-----END [A-Z ]*PRIVATE KEY-----)?`)

// FindMatches returns the credentials in text, in order and without overlaps. filePath, which may be empty, selects the rules
// that apply only to certain files.
func FindMatches(filePath, text string) (matches []Match) {
	if !hasLongWord(text) {
		return nil
	}
	if strings.Contains(text, "PRIVATE KEY-----") {
		for _, span := range privateKeyPattern().FindAllStringIndex(text, -1) {
			matches = append(matches, Match{PrivateKeyRule, span[0], span[1], NewFingerprint(blankEscapes(text[span[0]:span[1]]))})
		}
	}
	return mergeOverlaps(append(matches, loadRules().findMatches(filePath, text)...))
}

// mergeOverlaps keeps the first of several overlapping matches, and extends it over the others.
func mergeOverlaps(matches []Match) (mergedMatches []Match) {
	slices.SortStableFunc(matches, func(a, b Match) int { return cmp.Or(cmp.Compare(a.Start, b.Start), cmp.Compare(b.End, a.End)) })
	for _, match := range matches {
		if lastIndex := len(mergedMatches) - 1; lastIndex >= 0 && match.Start < mergedMatches[lastIndex].End {
			mergedMatches[lastIndex].End = max(mergedMatches[lastIndex].End, match.End)
		} else {
			mergedMatches = append(mergedMatches, match)
		}
	}
	return mergedMatches
}

// Fingerprint identifies a credential without revealing it: the first 64 bits of its SHA-256, in hexadecimal.
type Fingerprint string

const fingerprintBytes = 8

// NewFingerprint hashes value without its white space, so that line endings and indentation do not change the result.
func NewFingerprint(value string) Fingerprint {
	sum := sha256.Sum256([]byte(strings.Join(strings.Fields(value), "")))
	return Fingerprint(hex.EncodeToString(sum[:fingerprintBytes]))
}

// ParseFingerprint reports whether text has the form of a fingerprint.
func ParseFingerprint(text string) (Fingerprint, bool) {
	decoded, err := hex.DecodeString(text)
	return Fingerprint(strings.ToLower(text)), err == nil && len(decoded) == fingerprintBytes
}

var (
	credentialFileName = lazy.Regexp(`^(\.env(\..+)?|\.envrc|[._]netrc|\.git-credentials|\.pgpass|.+\.(p12|pfx|jks|keystore|kdbx))$`)
	exampleSuffixes    = []string{".example", ".sample", ".template", ".dist", ".defaults"}
)

// IsCredentialFile reports whether the base name of filePath is that of a file that stores credentials, such as .env.
func IsCredentialFile(filePath string) bool {
	name := strings.ToLower(path.Base(filePath))
	switch extension := path.Ext(name); extension {
	case ".md", ".txt", ".json", ".fountain":
		return false // fast path: skip the regular expression for the most common extensions
	default:
		return !slices.Contains(exampleSuffixes, extension) && credentialFileName().MatchString(name)
	}
}
