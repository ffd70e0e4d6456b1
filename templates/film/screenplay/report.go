package screenplay

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"golang.org/x/text/unicode/norm"

	"spiral/events"
	"spiral/events/lazy"
)

// A Report describes how a file was read.
type Report struct {
	Format Format `json:"format"`
	// SceneCount excludes the omitted scenes.
	SceneCount        int `json:"scenes"`
	OmittedSceneCount int `json:"omitted_scenes"`
	// PageCount is 0 unless the file has a fixed pagination.
	PageCount int `json:"pages"`
	// Cast lists the speakers, those with the most speeches first.
	Cast []string `json:"cast"`
	// WordCount counts the file's words. Of those, FurnitureWordCount were left out as page numbers, headers and continuation
	// marks, and MissingWordCount for no known reason.
	WordCount          int `json:"words"`
	FurnitureWordCount int `json:"furniture_words"`
	MissingWordCount   int `json:"missing_words"`
	// Doubts describe what may have been misread.
	Doubts []string `json:"doubts"`
}

const (
	maxDoubts       = 200
	maxExcerptRunes = 60
)

func quoteExcerpt(text string) string {
	excerpt := fmt.Sprintf("%.*s", maxExcerptRunes, text)
	if len(excerpt) < len(text) {
		excerpt += "…"
	}
	return strconv.Quote(excerpt)
}

func buildReport(c conversion, draft Draft) Report {
	r := Report{Format: c.format, PageCount: c.pageCount, Cast: []string{}, Doubts: []string{}}
	r.accountForWords(c, draft.FormatFountain())
	r.Doubts = append(r.Doubts, c.doubts...)
	if count := strings.Count(c.text, "\ufffd"); count > 0 {
		r.Doubts = append(r.Doubts, fmt.Sprintf("the text has %s (U+FFFD)", events.FormatCount(count, "unreadable character")))
	}
	if count := strings.Count(c.text, "\x1b"); count > 0 {
		r.Doubts = append(r.Doubts, fmt.Sprintf("the text has %s (U+001B), and a heading or cue that contains one is not recognized", events.FormatCount(count, "control character")))
	}
	countBySpeaker := map[string]int{}
	var previous Heading
	for i, text := range append([]string{draft.FrontMatter}, draft.Scenes...) {
		scene, position := ParseScene(text), "before the first scene"
		if i > 0 {
			position = "scene " + cmp.Or(scene.Heading.Number, strconv.Itoa(i))
			r.addHeading(scene.Heading, previous)
		} else if slices.ContainsFunc(scene.Elements, func(e Element) bool { return e.Kind == Dialogue }) {
			r.Doubts = append(r.Doubts, "there is dialogue before the first scene heading; that text is kept, but has no breakdown or shots until it has a heading")
		}
		for j, e := range scene.Elements {
			if doubt := reviewElement(scene.Elements, j); doubt != "" {
				r.Doubts = append(r.Doubts, fmt.Sprintf("%s: %s %s", position, quoteExcerpt(e.Text), doubt))
			}
			if speaker := strings.ToUpper(e.Speaker); e.Kind == Character && speaker != "" {
				if countBySpeaker[speaker]++; countBySpeaker[speaker] == 1 {
					r.Cast = append(r.Cast, speaker)
				}
			}
		}
		previous = scene.Heading
	}
	slices.SortStableFunc(r.Cast, func(a, b string) int { return countBySpeaker[b] - countBySpeaker[a] })
	if extraCount := len(r.Doubts) - maxDoubts; extraCount > 0 {
		r.Doubts = append(r.Doubts[:maxDoubts], fmt.Sprintf("and %d more", extraCount))
	}
	return r
}

// addHeading counts a scene, and checks that its number follows that of the previous scene.
func (r *Report) addHeading(heading, previous Heading) {
	if heading.IsOmitted() {
		r.OmittedSceneCount++
	} else {
		r.SceneCount++
	}
	parseNumber := func(h Heading) int {
		number, _ := strconv.Atoi(strings.TrimFunc(h.Number, unicode.IsLetter)) // A number in another form is 0, and is not checked.
		return number
	}
	if number, previousNumber := parseNumber(heading), parseNumber(previous); previousNumber > 0 && number > previousNumber+1 && !previous.IsOmitted() {
		r.Doubts = append(r.Doubts, fmt.Sprintf("scene %s follows scene %s, so a heading may have been missed", heading.Number, previous.Number))
	}
}

var embeddedHeadingPattern = lazy.Regexp(`(?m)^[^\p{Ll}\n]{0,30}\b(INT|EXT)\.[^\p{Ll}\n]*$`)

// reviewElement returns the reason why elements[i] may be misread, or "".
func reviewElement(elements []Element, i int) string {
	e := elements[i]
	hasSpeech := i+1 < len(elements) && elements[i+1].Speaker != "" && elements[i+1].Kind != Character
	isBody := e.Kind == Action || e.Kind == Dialogue || e.Kind == Character
	switch {
	case len(e.Text) > MaxPassageBytes:
		return fmt.Sprintf("starts a paragraph of which only the first %d KiB is broken down; split it with empty lines", MaxPassageBytes>>10)
	case isBody && (strings.Contains(e.Text, "INT.") || strings.Contains(e.Text, "EXT.")) && embeddedHeadingPattern().MatchString(e.Text):
		return "looks like a scene heading, but was read as " + string(e.Kind) + "; in Fountain, a leading period makes it one"
	case e.Kind == Character && !hasSpeech:
		return "is a cue with no dialogue"
	case e.Kind == Action && isCueShaped(e.Text) && extensionPattern().MatchString(e.Text):
		return "looks like a cue, but was read as action"
	}
	return ""
}

// listWords returns the words of text in a form that does not depend on case, Unicode form or line wrapping.
func listWords(text string) []string {
	return splitWords(spaceIdeographs(strings.ToUpper(norm.NFC.String(normalizeSpaces(text)))))
}

// accountForWords checks that each word of the source is either in importedText or was deliberately left out.
func (r *Report) accountForWords(c conversion, importedText string) {
	importedCounts, removedCounts := map[string]int{}, map[string]int{}
	for l := range strings.Lines(importedText) {
		if c.format == FinalDraft { // Emphasis may start inside a word.
			l = stripEmphasis(l)
		}
		for _, word := range listWords(l) {
			importedCounts[word]++
		}
	}
	for _, word := range listWords(strings.Join(c.removedTexts, "\n")) {
		removedCounts[word]++
	}
	var missingWords []string
	for _, text := range c.sourceTexts {
		for _, word := range listWords(text) {
			switch r.WordCount++; {
			case importedCounts[word] > 0:
				importedCounts[word]--
			case removedCounts[word] > 0:
				removedCounts[word]--
				r.FurnitureWordCount++
			default:
				missingWords = append(missingWords, word)
			}
		}
	}
	if r.MissingWordCount = len(missingWords); r.MissingWordCount > 0 {
		r.Doubts = append(r.Doubts, fmt.Sprintf("%s could not be imported: %s", events.FormatCount(r.MissingWordCount, "word"), quoteExcerpt(strings.Join(missingWords, " "))))
	}
}
