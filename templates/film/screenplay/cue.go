package screenplay

import (
	"slices"
	"strings"

	"spiral/events/lazy"
	"spiral/templates/film/sheet"
)

// A Cue is a character cue: the speaker's name and its modifiers.
type Cue struct {
	Speaker   string // the name as written, with apostrophes and spaces normalized
	Extension string // such as "V.O." or "O.S., on the radio"; never CONT'D
	IsDual    bool   // true if marked with ^: simultaneous with the previous speech
}

// IsVoiceOver reports whether the cue is marked as voice-over.
func (c Cue) IsVoiceOver() bool { return c.hasExtension("vo", "v0", "voiceover") }

// IsOffScreen reports whether the speaker is in the scene but not seen.
func (c Cue) IsOffScreen() bool { return c.hasExtension("os", "oc", "off", "offscreen", "offcamera") }

func (c Cue) hasExtension(spellings ...string) bool {
	return slices.ContainsFunc(strings.FieldsFunc(c.Extension, isExtensionDelimiter), func(part string) bool {
		return slices.Contains(spellings, strings.Join(splitWords(part), ""))
	})
}

func isExtensionDelimiter(r rune) bool { return strings.ContainsRune("(),;", r) }

var (
	cuePattern           = lazy.Regexp(`^([^(]+)(\(.*\))?\s*\^?$`)
	continuedPattern     = lazy.Regexp(`(?i)\bcont('?d|inued|inuing)?\b\.?`)
	apostropheNormalizer = strings.NewReplacer("’", "'", "‘", "'", "ʼ", "'")
)

// isCue reports whether text has the form of an unforced cue. Writing systems without capitals need the @ prefix.
func isCue(text string) bool {
	text = stripEmphasis(text)
	name, _, _ := strings.Cut(text, "(")
	return sheet.IsUpperCase(name) && cuePattern().MatchString(text)
}

func parseCue(text string) Cue {
	text, isDual := strings.CutSuffix(apostropheNormalizer.Replace(text), "^")
	name, extensions, _ := strings.Cut(text, "(")
	cue := Cue{Speaker: sheet.CollapseSpaces(name), IsDual: isDual}
	var parts []string
	for part := range strings.FieldsFuncSeq(continuedPattern().ReplaceAllString(extensions, ""), isExtensionDelimiter) {
		if part = strings.Trim(sheet.CollapseSpaces(part), " /-"); part != "" {
			parts = append(parts, part)
		}
	}
	cue.Extension = strings.Join(parts, ", ")
	return cue
}

var bareExtensionPattern = lazy.Regexp(`^([^(]*?[^(\s,/–-])[\s,/–-]+((?:(?:[VO]\. ?[OSC]\.?|V/O|O/[SC]|VO|OS|(?i:CONT['’]?D\.?|CONT\.|CONTINUED))(?:[\s,/]+|$))+)$`)

// bracketExtensions puts parentheses around the extensions that follow a cue's name without them, as in "ANA V.O.".
func bracketExtensions(text string) string {
	if len(text) > maxLabelBytes {
		return text
	}
	name, suffix := text, ""
	if index := strings.IndexAny(text, "(^"); index > 0 {
		name, suffix = text[:index], " "+text[index:]
	}
	m := bareExtensionPattern().FindStringSubmatch(strings.TrimSpace(name))
	if m == nil {
		return text
	}
	return m[1] + " (" + m[2] + ")" + suffix
}

// parseSpeaker returns the upper-case name in a cue whose extensions may lack parentheses.
func parseSpeaker(text string) string {
	name, _, _ := strings.Cut(bracketExtensions(text), "(")
	return strings.ToUpper(sheet.CollapseSpaces(apostropheNormalizer.Replace(strings.TrimRight(name, ":^ "))))
}
