package keys

import (
	"strings"

	"spiral/store/credentials"
)

// AllowlistFile lists a project's false positives, one per line: a fingerprint and an optional comment. It is a top-level dot
// file, so only an owner can change it in any log format.
const AllowlistFile = ".secrets-allowlist"

const allowlistHeader = "# Fingerprints of matches that are no secrets. `spiral secrets allow FINGERPRINT` adds one.\n"

// ParseAllowlist returns the Allowlist of an AllowlistFile's text.
func ParseAllowlist(text string) Allowlist {
	return func(fingerprint credentials.Fingerprint) bool {
		for line := range strings.Lines(text) {
			if fields := strings.Fields(line); len(fields) > 0 && strings.EqualFold(fields[0], string(fingerprint)) {
				return true
			}
		}
		return false
	}
}

// ExtendAllowlist returns an AllowlistFile's text with a line for each of the fingerprints that it lacks.
func ExtendAllowlist(text string, fingerprints []credentials.Fingerprint) string {
	for _, fingerprint := range fingerprints {
		if text == "" {
			text = allowlistHeader
		}
		if !ParseAllowlist(text)(fingerprint) {
			text = strings.TrimRight(text, "\r\n") + "\n" + string(fingerprint) + "\n"
		}
	}
	return text
}
