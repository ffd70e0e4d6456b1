package reinit

import (
	"cmp"
	"crypto/sha256"
	"encoding/json"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"

	"spiral/events"
	"spiral/events/config"
	"spiral/events/fault"
	"spiral/gateway/actions"
	"spiral/store/credentials"
	"spiral/store/keys"
)

const (
	// MinTextLength is the minimum length in bytes of a text to remove. A shorter text would match IDs and hashes.
	MinTextLength = 8
	// minCopyLength is the minimum length in bytes of a detected credential whose copies are removed even if no pattern matches.
	minCopyLength = 12
	// fragmentLength is the minimum length in bytes of a removed token substring. Summaries and prompts truncate long tokens.
	fragmentLength = 16

	placeholder = keys.RedactedPrefix + "text)"
)

// scrubber removes credentials, named texts and named paths.
type scrubber struct {
	secrets *keys.Secrets
	paths   []string
	texts   []string
	// pattern matches any of texts, ignoring case. It is nil if texts is empty.
	pattern *regexp.Regexp
	// fragments holds each run of fragmentLength bytes of each token, in lower case.
	fragments map[string]bool
	// removedPaths and sizeByRemovedDigest identify the removed files and assets by path and by content. Both are inferred.
	removedPaths        map[string]bool
	sizeByRemovedDigest map[events.Digest]int64
}

// newScrubber returns a scrubber for removal that has not been compiled yet.
func newScrubber(secrets *keys.Secrets, removal Removal) (*scrubber, error) {
	s := &scrubber{secrets: secrets, paths: removal.Paths, fragments: map[string]bool{}, removedPaths: map[string]bool{}, sizeByRemovedDigest: map[events.Digest]int64{}}
	for i, text := range removal.Texts {
		if !isRemovableText(text) {
			return nil, fault.New(fault.Usage, "text %d to remove is not UTF-8 of at least %d bytes", i+1, MinTextLength).WithHint("Specify a longer text that includes the surrounding characters.")
		}
		s.addText(text)
	}
	return s, nil
}

func isRemovableText(text string) bool { return len(text) >= MinTextLength && utf8.ValidString(text) }

func isTokenByte(b byte) bool {
	return b|0x20 >= 'a' && b|0x20 <= 'z' || b >= '0' && b <= '9' || strings.IndexByte("_+=-", b) >= 0
}

// forEachToken calls visit with the offsets of each maximal run of at least fragmentLength token bytes in text.
func forEachToken(text string, visit func(start, end int)) {
	for start, end := 0, 0; end <= len(text); end++ {
		if end < len(text) && isTokenByte(text[end]) {
			continue
		}
		if end-start >= fragmentLength {
			visit(start, end)
		}
		start = end + 1
	}
}

func (s *scrubber) addText(text string) {
	if slices.Contains(s.texts, text) {
		return
	}
	quotedText, _ := json.Marshal(text) // cannot fail for a string
	s.texts = append(s.texts, text, string(quotedText[1:len(quotedText)-1]))
	forEachToken(text, func(start, end int) {
		for ; start+fragmentLength <= end; start++ {
			s.fragments[strings.ToLower(text[start:start+fragmentLength])] = true
		}
	})
}

// addCredentials adds the credentials in text. Private keys are removed only by their pattern, because they share long
// substrings with public keys.
func (s *scrubber) addCredentials(path, text string) {
	for _, finding := range s.secrets.Scan(path, text) {
		if finding.End-finding.Start >= minCopyLength && finding.Kind != keys.CredentialFile && finding.Kind != credentials.PrivateKeyRule {
			s.addText(strings.ToValidUTF8(text[finding.Start:finding.End], ""))
		}
	}
}

// compilePattern builds s.pattern. It must be called after the last addText.
func (s *scrubber) compilePattern() (err error) {
	if len(s.texts) == 0 {
		return nil
	}
	slices.SortFunc(s.texts, func(a, b string) int { return cmp.Or(cmp.Compare(len(b), len(a)), cmp.Compare(a, b)) })
	var alternatives []string
	for _, text := range slices.Compact(s.texts) {
		// Match any white space between words, because the text may have been line-wrapped.
		words := strings.Fields(regexp.QuoteMeta(text))
		alternatives = append(alternatives, strings.Join(words, `(?:\s|\\[nr])+`))
	}
	s.pattern, err = regexp.Compile("(?i)" + strings.Join(alternatives, "|"))
	return err
}

// scrubText returns text with a placeholder for everything that must be removed. path is the file that text comes from, or
// empty.
func (s *scrubber) scrubText(path, text string) string {
	if decodedText, isUTF16 := config.DecodeUTF16(text); isUTF16 {
		// Scrub the decoded text. If anything is redacted, the file is stored as UTF-8.
		if scrubbedText := s.scrubText(path, decodedText); scrubbedText != decodedText {
			return scrubbedText
		}
	}
	text = s.secrets.RedactFile(path, text)
	if s.pattern == nil {
		return text
	}
	// Skip existing placeholders, which may share words with a removed text.
	parts := strings.Split(text, placeholder)
	for i, part := range parts {
		parts[i] = s.removeFragments(s.pattern.ReplaceAllLiteralString(part, placeholder))
	}
	return strings.Join(parts, placeholder)
}

func (s *scrubber) removeFragments(text string) string {
	var output strings.Builder
	copiedLength := 0
	forEachToken(text, func(start, end int) {
		token := strings.ToLower(text[start:end])
		for offset := start; offset+fragmentLength <= end; offset++ {
			if !s.fragments[token[offset-start:][:fragmentLength]] {
				continue
			}
			if offset >= copiedLength {
				output.WriteString(text[copiedLength:offset] + placeholder)
			}
			copiedLength = offset + fragmentLength
		}
	})
	if copiedLength == 0 {
		return text
	}
	return output.String() + text[copiedLength:]
}

func (s *scrubber) scrubString(text string) string { return s.scrubText("", text) }

// hasMatch reports whether text contains anything that must be removed.
func (s *scrubber) hasMatch(text string) bool { return s.scrubString(text) != text }

// isNamedPath reports whether path, or the file that it copies in the template's snapshot, is a removed path or inside one.
func (s *scrubber) isNamedPath(path string) bool {
	path = actions.TrimSnapshotDirectory(path)
	return s.removedPaths[path] || slices.ContainsFunc(s.paths, func(removedPath string) bool { return isWithin(path, removedPath) })
}

// isWithin reports whether path is parent, or is in that directory.
func isWithin(path, parent string) bool { return strings.HasPrefix(path+"/", parent+"/") }

// isAssetWithin reports whether the asset name, or the path of the committed media file that it denotes, is within parent.
func isAssetWithin(name, parent string) bool {
	return isWithin(name, parent) || isWithin(name, actions.FileAssetPrefix+parent)
}

func (s *scrubber) isNamedAsset(name string) bool {
	return slices.ContainsFunc(s.paths, func(removedPath string) bool { return isAssetWithin(name, removedPath) })
}

// isRemovedPath reports whether path is named for removal, or contains a text to remove.
func (s *scrubber) isRemovedPath(path string) bool {
	return path != "" && (s.isNamedPath(strings.TrimSuffix(path, "/")) || s.hasMatch(path))
}

func (s *scrubber) isRemovedContent(text string) bool {
	_, isRemoved := s.sizeByRemovedDigest[sha256.Sum256([]byte(text))]
	return isRemoved
}

// scrubFile returns the scrubbed text of the file at path, and reports whether the whole file must be left out instead.
func (s *scrubber) scrubFile(path, text string) (scrubbedText string, isRemoved bool) {
	scrubbedText = s.scrubText(path, text)
	// Remove the whole file if a placeholder would corrupt binary content, or would replace all of a credential file.
	cannotRedact := scrubbedText != text && (!utf8.ValidString(scrubbedText) || scrubbedText == keys.RedactedPrefix+keys.CredentialFile+")")
	return scrubbedText, cannotRedact || s.isRemovedPath(path) || s.isRemovedContent(text)
}

// scrubValue scrubs, in place, each string of the value that pointer points to, and reports whether any string changed.
func scrubValue(s *scrubber, pointer any) (isRedacted bool, err error) {
	document, err := json.Marshal(pointer)
	if err != nil {
		return false, err
	}
	scrubbedDocument, err := events.MapJSONStrings(document, s.scrubString)
	if err != nil || slices.Equal(scrubbedDocument, document) {
		return false, err
	}
	return true, replaceValue(pointer, scrubbedDocument)
}

// replaceValue sets the value that pointer points to from a JSON document.
func replaceValue(pointer any, document []byte) error {
	// Zero the value first, because decoding into it would modify slices that it shares with the old state.
	reflect.ValueOf(pointer).Elem().SetZero()
	return events.DecodeJSON(string(document), pointer)
}
