package screenplay

import (
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"spiral/events/lazy"
)

// Distances in columns.
const (
	// minCueIndent is the least indentation of an indented cue, relative to action.
	minCueIndent = 6
	// columnTolerance is the largest difference between columns that are considered aligned.
	columnTolerance = 2
	// maxDialogueWidth is the width above which a line is too long for dialogue in the standard format.
	maxDialogueWidth = 45
	// pageWidth is the width of action in the standard format.
	pageWidth = 60
)

// geometry holds the conventions of one document, as measured from its unambiguous lines.
type geometry struct {
	actionColumn, dialogueColumn, cueColumn int
	// actionWidth and dialogueWidth are the widths at which lines wrap.
	actionWidth, dialogueWidth int
	// isWrapped is false if each line is a whole paragraph.
	isWrapped bool
	// isDoubleSpaced is true if nearly every line had an empty line above it, which was discounted.
	isDoubleSpaced bool
	// isTight is true if action follows dialogue without an empty line. hasTightCues is true if cues do.
	isTight, hasTightCues bool
	// hasSpacedHeadings is true if headings, and only headings, have two empty lines above them.
	hasSpacedHeadings bool
	// hasCentredSpeeches is true if cues and dialogue are centred instead of indented.
	hasCentredSpeeches bool
	countBySpeaker     map[string]int
}

func (g geometry) hasCueColumn() bool { return g.cueColumn >= g.actionColumn+minCueIndent }

func (g geometry) hasDialogueColumn() bool { return g.dialogueColumn > g.actionColumn }

// measureGeometry measures lines, reduces the gaps of a double-spaced document, and marks centred speeches.
func measureGeometry(lines []layoutLine) geometry {
	g := geometry{countBySpeaker: map[string]int{}}
	if g.isDoubleSpaced = 10*countMatches(lines, func(l layoutLine) bool { return l.Gap > 0 || l.followsBreak }) > 9*len(lines); g.isDoubleSpaced {
		for i := range lines {
			lines[i].Gap = max(lines[i].Gap-1, 0)
		}
	}
	var longColumns, headingColumns, allColumns, widths []int
	for _, l := range lines {
		allColumns, widths = append(allColumns, l.column), append(widths, l.width)
		switch {
		case l.hasSetting:
			headingColumns = append(headingColumns, l.column)
		case l.width > maxDialogueWidth && len(l.Spans) == 1:
			longColumns = append(longColumns, l.column)
		}
	}
	g.actionWidth = computePercentile(widths, 98)
	g.isWrapped = g.actionWidth <= 3*pageWidth/2 && 20*countMatches(lines, func(l layoutLine) bool { return startsInLowerCase(l.text) }) >= len(lines)
	switch {
	case g.isWrapped && len(longColumns) > len(headingColumns):
		g.actionColumn = computePercentile(longColumns, 30)
	case len(headingColumns) > 0:
		g.actionColumn = computePercentile(headingColumns, 50)
	default:
		g.actionColumn = computePercentile(allColumns, 5)
	}
	g.measureSpeeches(lines)
	g.measureGaps(lines)
	return g
}

func (g *geometry) measureSpeeches(lines []layoutLine) {
	var cueIndexes []int
	for i := 0; i+1 < len(lines); i++ {
		if l, next := lines[i], lines[i+1]; l.sceneNumber == "" && isCueShaped(l.text) && !next.hasSetting && !isRepeatedCase(l, next) &&
			!startsInLowerCase(next.text) && !shotPrefixPattern().MatchString(l.text) && (next.Gap == 0 || l.column > next.column && next.column > g.actionColumn+columnTolerance) {
			cueIndexes = append(cueIndexes, i)
		}
	}
	// If many candidates are indented, the others are capitalized action.
	isUnindented := func(i int) bool { return lines[i].column < g.actionColumn+minCueIndent }
	if 3*countMatches(cueIndexes, isUnindented) <= 2*len(cueIndexes) {
		cueIndexes = slices.DeleteFunc(cueIndexes, isUnindented)
	}
	var cueColumns, dialogueColumns, dialogueWidths []int
	for _, i := range cueIndexes {
		g.countBySpeaker[parseSpeaker(lines[i].text)]++
		cueColumns = append(cueColumns, lines[i].column)
		if next := lines[i+1]; !strings.HasPrefix(next.text, "(") {
			dialogueColumns, dialogueWidths = append(dialogueColumns, next.column), append(dialogueWidths, next.width)
		} else if i+2 < len(lines) && strings.HasSuffix(next.text, ")") {
			dialogueColumns = append(dialogueColumns, lines[i+2].column)
		}
	}
	g.cueColumn, g.dialogueColumn = computePercentile(cueColumns, 50), computePercentile(dialogueColumns, 50)
	g.dialogueWidth = min(computePercentile(dialogueWidths, 97), computePercentile(dialogueWidths, 85)+minCueIndent)
	g.hasTightCues = 2*countMatches(cueIndexes, func(i int) bool { return lines[i].Gap == 0 }) > len(cueIndexes)
	g.markCentredSpeeches(lines, cueIndexes)
}

// minCentredSpeeches is the number of speeches from which a common centre is not a coincidence.
const minCentredSpeeches = 3

// markCentredSpeeches sets IsCentred on the lines that share the centre of the cues, if nearly all dialogue does.
func (g *geometry) markCentredSpeeches(lines []layoutLine, cueIndexes []int) {
	var centres []int
	for _, i := range cueIndexes {
		centres = append(centres, lines[i].column+lines[i].width/2)
	}
	centre := computePercentile(centres, 50)
	isCentred := func(i int) bool {
		offset := lines[i].column + lines[i].width/2 - centre
		return lines[i].IsCentred || max(offset, -offset) <= 1 && lines[i].column > g.actionColumn+columnTolerance
	}
	centredCount := countMatches(cueIndexes, func(i int) bool { return isCentred(i) && isCentred(i+1) })
	if g.hasCentredSpeeches = centredCount >= minCentredSpeeches && 10*centredCount >= 9*len(cueIndexes); g.hasCentredSpeeches {
		for i := range lines {
			lines[i].IsCentred = isCentred(i)
		}
	}
}

// isRepeatedCase reports whether two aligned lines look alike in case, so that nothing marks the first as a cue.
func isRepeatedCase(l, next layoutLine) bool {
	isCaselessSentence := !strings.ContainsFunc(next.text, unicode.IsUpper) && endsSentence(next.text)
	return isAligned(l.column, next.column) && !hasLowerCase(next.text) && !isCaselessSentence && !strings.HasPrefix(next.text, "(")
}

func (g *geometry) measureGaps(lines []layoutLine) {
	var headingGaps, actionGaps []int
	speechEndCount, cueCount, isInSpeech := 0, 0, false
	for _, l := range lines {
		switch isCue := isCueShaped(l.text) && g.countBySpeaker[parseSpeaker(l.text)] > 0; {
		case isCue:
			cueCount, isInSpeech = cueCount+1, true
		case l.followsBreak:
			isInSpeech = false
		case l.hasSetting:
			headingGaps, isInSpeech = append(headingGaps, l.Gap), false
		case l.Gap > 0 && hasLowerCase(l.text):
			if actionGaps = append(actionGaps, l.Gap); isInSpeech {
				speechEndCount++
			}
			isInSpeech = false
		}
	}
	g.isTight = g.hasTightCues || cueCount >= 20 && 10*speechEndCount < cueCount
	g.hasSpacedHeadings = computePercentile(headingGaps, 20) >= 2 && computePercentile(actionGaps, 95) < 2
}

// computePercentile sorts values and returns the given percentile, or 0 if there are none.
func computePercentile(values []int, percent int) int {
	if len(values) == 0 {
		return 0
	}
	slices.Sort(values)
	return values[len(values)*percent/100]
}

func isAligned(a, b int) bool { return max(a-b, b-a) <= columnTolerance }

const (
	maxNameRunes = 40
	maxNameWords = 6
)

var (
	// namePrefixPattern matches the lower-case letters that a capitalized name may have.
	namePrefixPattern   = lazy.Regexp(`\b(Ma?c|De|Di|La|Le)(\p{Lu})|\b(and|de|van|von|Mrs?|Ms|Dr|Jr)\b|\d(st|nd|rd|th)\b|'s\b|ß`)
	abbreviationPattern = lazy.Regexp(`(^|[ .])(\pL|JR|SR|DR|MRS?|SGT|LT|ASST)\.$`)
	shotPrefixPattern   = lazy.Regexp(`^((NEW|ANOTHER|REVERSE|WIDER?|HIGH|LOW|CLOSER?|EXTREME|TIGHT|MEDIUM|MED\.|LONG|FULL|AERIAL) (ANGLE|ON|SHOT|UP|CLOSE)|ANGLE|CLOSE-?UP|INSERT|INTERCUT|POV|BACK TO|ON|E?CU|PAN|MONTAGE|SERIES OF|SUPER|TITLE|FLASHBACK|LATER)\b`)
	transitionPattern   = lazy.Regexp(`^((\pL+ ){0,2}(CUT|DISSOLVE|FADE|CROSS-?FADE|WIPE|IRIS)S?( BACK)? (TO|IN|OUT|UP)\b[\pL ]{0,16}|(\pL+ )?(DISSOLVE|FADEOUT|BLACKOUT)|(SMASH|MATCH|JUMP|HARD|TIME) CUT)[.:…-]*$`)
)

// isSlug reports whether text is a short line of words without lower-case letters.
func isSlug(text string) bool {
	return len(text) <= maxLabelBytes && !hasLowerCase(text) && strings.ContainsFunc(text, unicode.IsLetter)
}

// isTransitionText is isTransition for text without forcing, and also accepts the common transitions that Fountain must force.
func isTransitionText(text string) bool {
	return isSlug(text) && (isTransition(text) || transitionPattern().MatchString(text))
}

// isNameShaped reports whether text, in any case, could be a name with extensions.
func isNameShaped(text string) bool {
	if len(text) > maxLabelBytes {
		return false
	}
	name, _, _ := strings.Cut(text, "(")
	if len(name) > 4*maxNameRunes || strings.ContainsAny(name, "!;)。！？、，") {
		return false
	}
	if strings.Count(name, " ") > 0 {
		name, _, _ = strings.Cut(bracketExtensions(text), "(")
	}
	name = strings.TrimRight(name, ": ")
	return utf8.RuneCountInString(name) <= maxNameRunes && strings.Count(name, " ") < maxNameWords && strings.ContainsFunc(name, unicode.IsLetter) &&
		!strings.HasSuffix(name, ",") && (!endsSentence(name) || abbreviationPattern().MatchString(name))
}

// isCueShaped reports whether text could be a cue: a name in capitals, or in a script without case.
func isCueShaped(text string) bool {
	if len(text) > maxLabelBytes {
		return false
	}
	name, _, _ := strings.Cut(text, "(")
	lowerCount := 0
	for _, r := range name {
		if unicode.IsLower(r) {
			lowerCount++
		}
	}
	if lowerCount > len("cont'd") || lowerCount > 0 && hasLowerCase(namePrefixPattern().ReplaceAllString(cutExtensions(text), "$2")) {
		return false
	}
	return isNameShaped(text) && !isTransitionText(text) && !hasSetting(text) && inferMarker(text) == ""
}

func cutExtensions(text string) string {
	name, _, _ := strings.Cut(bracketExtensions(text), "(")
	return name
}
