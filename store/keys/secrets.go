package keys

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"sync"

	"spiral/events/config"
	"spiral/events/fault"
	"spiral/store/credentials"
)

const (
	// minSecretLength is the minimum length of a secret in bytes. It excludes placeholder keys such as "ollama" or "not-needed".
	minSecretLength = 11
	// RedactedPrefix is the prefix of the placeholder that Redact substitutes for a secret.
	RedactedPrefix = "(withheld: "
)

// Secrets detects values that must not reach the log, a model or a remote: the credentials that this process holds, and any text
// in a known credential format. The zero value is ready for use.
type Secrets struct {
	mu          sync.RWMutex
	knownValues []secret
	allowlists  []*Allowlist
}

type secret struct{ name, value string }

// Allowlist reports whether an owner has marked a match as a false positive. It is called only for matches.
type Allowlist func(credentials.Fingerprint) bool

// Finding describes one secret in a text without containing its value.
type Finding struct {
	// Kind is a variable's name, a rule's id, or CredentialFile.
	Kind string `json:"kind"`
	// Line counts from 1, and is 0 for a whole file.
	Line int `json:"line,omitempty"`
	// Fingerprint is empty for the value of a variable, which cannot be allowlisted.
	Fingerprint credentials.Fingerprint `json:"fingerprint,omitempty"`
	// Start and End are the secret's byte offsets in the text. Both are 0 if the secret was found by decoding UTF-16.
	Start int `json:"-"`
	End   int `json:"-"`
}

// CredentialFile is the Kind of a file whose name indicates that it stores credentials.
const CredentialFile = "credential-file"

// Description returns a noun phrase for the kind of secret, for use in messages.
func (f Finding) Description() string {
	switch {
	case f.Fingerprint == "":
		return "the value of " + f.Kind
	case f.Kind == credentials.PrivateKeyRule:
		return "a private key"
	case f.Kind == CredentialFile:
		return "credentials, judging by its name"
	}
	return "a credential of type " + f.Kind
}

// Add registers value as a secret from the variable name.
func (s *Secrets) Add(name, value string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if knownSecret := (secret{name, strings.TrimSpace(value)}); len(knownSecret.value) >= minSecretLength && !slices.Contains(s.knownValues, knownSecret) {
		s.knownValues = append(s.knownValues, knownSecret)
	}
}

// AddAllowlist exempts the matches that allowlist accepts, until remove is called.
func (s *Secrets) AddAllowlist(allowlist Allowlist) (remove func()) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.allowlists = append(s.allowlists, &allowlist)
	return func() {
		s.mu.Lock()
		defer s.mu.Unlock()
		s.allowlists = slices.DeleteFunc(slices.Clone(s.allowlists), func(other *Allowlist) bool { return other == &allowlist })
	}
}

// Scan returns the secrets in text, sorted by offset. path is the file that contains text, or empty. A text with a UTF-16
// byte-order mark is scanned both raw and decoded.
func (s *Secrets) Scan(path, text string) []Finding {
	findings := s.scanBytes(path, text)
	if decodedText, isUTF16 := config.DecodeUTF16(text); isUTF16 {
		for _, finding := range s.scanBytes(path, decodedText) {
			if finding.Start, finding.End = 0, 0; finding.Kind != CredentialFile {
				findings = append(findings, finding)
			}
		}
	}
	return findings
}

func (s *Secrets) scanBytes(path, text string) (findings []Finding) {
	s.mu.RLock()
	knownValues, allowlists := s.knownValues, s.allowlists
	s.mu.RUnlock()
	isAllowed := func(fingerprint credentials.Fingerprint) bool {
		return slices.ContainsFunc(allowlists, func(allowlist *Allowlist) bool { return (*allowlist)(fingerprint) })
	}
	for _, knownSecret := range knownValues {
		findings = append(findings, knownSecret.findAll(text)...)
	}
	for _, match := range findPatternMatches(path, text) {
		if !strings.HasPrefix(text[match.Start:], RedactedPrefix) && !isAllowed(match.Fingerprint) {
			findings = append(findings, Finding{Kind: match.Rule, Fingerprint: match.Fingerprint, Start: match.Start, End: match.End})
		}
	}
	slices.SortStableFunc(findings, func(a, b Finding) int { return cmp.Compare(a.Start, b.Start) })
	findings = numberLines(text, findings)
	if path != "" && strings.TrimSpace(text) != "" && credentials.IsCredentialFile(path) && !isAllowed(credentials.NewFingerprint(text)) {
		findings = slices.Insert(findings, 0, Finding{Kind: CredentialFile, Fingerprint: credentials.NewFingerprint(text), End: len(text)})
	}
	return findings
}

func (s secret) findAll(text string) (findings []Finding) {
	for offset := 0; ; {
		index := strings.Index(text[offset:], s.value)
		if index < 0 {
			return findings
		}
		offset += index + len(s.value)
		findings = append(findings, Finding{Kind: s.name, Start: offset - len(s.value), End: offset})
	}
}

// numberLines sets the Line of sorted findings, and merges those that overlap.
func numberLines(text string, findings []Finding) (numberedFindings []Finding) {
	line, offset := 1, 0
	for _, finding := range findings {
		if lastIndex := len(numberedFindings) - 1; lastIndex >= 0 && finding.Start < numberedFindings[lastIndex].End {
			numberedFindings[lastIndex].End = max(numberedFindings[lastIndex].End, finding.End)
			continue
		}
		line, offset = line+strings.Count(text[offset:finding.Start], "\n"), finding.Start
		finding.Line = line
		numberedFindings = append(numberedFindings, finding)
	}
	return numberedFindings
}

// DescribeFirstSecret describes the first secret in text, or returns "".
func (s *Secrets) DescribeFirstSecret(text string) string {
	if findings := s.Scan("", text); len(findings) > 0 {
		return findings[0].Description()
	}
	return ""
}

// Redact returns text with a placeholder for each secret. Line numbers are preserved.
func (s *Secrets) Redact(text string) string { return s.RedactFile("", text) }

// RedactFile is like Redact for the content of the file at path. A credential file is redacted entirely. UTF-16 text that
// contains a secret is returned as UTF-8.
func (s *Secrets) RedactFile(path, text string) string {
	text = s.redactBytes(path, text)
	if decodedText, isUTF16 := config.DecodeUTF16(text); isUTF16 {
		if redactedText := s.redactBytes(path, decodedText); redactedText != decodedText {
			return redactedText
		}
	}
	return text
}

func (s *Secrets) redactBytes(path, text string) string {
	// A replacement can move a keyword close to another value, so scan the result again.
	const maxPasses = 4
	for range maxPasses {
		findings := s.scanBytes(path, text)
		if len(findings) == 0 {
			break
		}
		if findings[0].Kind == CredentialFile {
			return RedactedPrefix + CredentialFile + ")"
		}
		var redactedText strings.Builder
		offset := 0
		for _, finding := range findings {
			redactedText.WriteString(text[offset:finding.Start] + RedactedPrefix + finding.Kind + ")")
			redactedText.WriteString(strings.Repeat("\n", strings.Count(text[finding.Start:finding.End], "\n")))
			offset = finding.End
		}
		text = redactedText.String() + text[offset:]
	}
	return text
}

// SecretError reports a text that was refused because it contains secrets.
type SecretError struct {
	// Source is the path of the file, or a phrase such as "the text of flag.raised".
	Source   string
	Findings []Finding
}

func (e *SecretError) Error() string {
	firstFinding := e.Findings[0]
	message := e.Source + " holds " + firstFinding.Description()
	if firstFinding.Line > 0 {
		message += fmt.Sprintf(" on line %d", firstFinding.Line)
	}
	if otherCount := len(e.Findings) - 1; otherCount > 0 {
		message += fmt.Sprintf(", and %d more", otherCount)
	}
	return message
}

// ListAllowSteps returns the step of the given action for the first finding's fingerprint, or none if the finding cannot be allowed.
func (e *SecretError) ListAllowSteps(action fault.Action) []fault.Step {
	if e.Findings[0].Fingerprint == "" {
		return nil
	}
	return []fault.Step{{Action: action, Arguments: []string{string(e.Findings[0].Fingerprint)}}}
}

// CheckText returns an error that wraps a *SecretError if text contains a secret. source is the file's path or a description of
// the text.
func (s *Secrets) CheckText(source, text string) error {
	findings := s.Scan(source, text)
	if len(findings) == 0 {
		return nil
	}
	cause := &SecretError{Source: s.Redact(source), Findings: findings}
	return fault.New(fault.Refused, "%w", cause).WithHint("Nothing was recorded. Remove the secret and try again.").WithSteps(cause.ListAllowSteps(fault.AllowMatch)...)
}
