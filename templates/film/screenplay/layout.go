package screenplay

import (
	"fmt"
	"slices"
	"strings"

	"spiral/templates/film/screenplay/typeset"
)

// minColumnGap is the number of empty columns that separates text from a margin mark, or two columns of dialogue.
const minColumnGap = 3

// A layoutLine is a line of a typeset screenplay.
type layoutLine struct {
	typeset.Line
	text          string
	column, width int
	sceneNumber   string
	hasSetting    bool
	// followsBreak is true for the first line of a page, whose Gap is unknown. followsMore is true after a (MORE).
	followsBreak, followsMore bool

	kind   Kind
	marker Marker
	isDual bool
	// isContinuation is true if the line belongs to the previous line's element.
	isContinuation bool
	// doubt says why the line's kind is uncertain.
	doubt string
}

func (l *layoutLine) setSpans(spans []typeset.Span) {
	l.Spans, l.text = spans, typeset.JoinSpans(spans)
	l.hasSetting = hasSetting(l.text)
	l.column, l.width = spans[0].Start, spans[len(spans)-1].End-spans[0].Start
}

func (l *layoutLine) isInSpeech() bool {
	return l.kind == Character || l.kind == Parenthetical || l.kind == Dialogue
}

func (l *layoutLine) isOpenParenthetical() bool {
	return l.kind == Parenthetical && !strings.Contains(l.text, ")")
}

// A layout reads a screenplay from the positions and styles of its lines. It serves PDF, Word and plain text.
type layout struct {
	titleLines, lines []layoutLine
	geometry
	// removedTexts holds the page furniture: page numbers, headers, continuation marks and the margins' scene numbers.
	removedTexts []string
	format       Format
	// artifactCount is the number of lines that have page furniture, a revision mark or two columns.
	artifactCount int
	// headerLines has one example of each running header or footer that was removed.
	headerLines []layoutLine
}

func analyzeLayout(document typeset.Document, format Format) *layout {
	y := &layout{format: format, lines: make([]layoutLine, 0, len(document.Lines))}
	for i, source := range document.Lines {
		l := layoutLine{Line: source, followsBreak: i == 0 || source.Page != document.Lines[i-1].Page}
		l.setSpans(source.Spans)
		y.lines = append(y.lines, l)
	}
	y.removeFurniture()
	y.cutTitlePage()
	y.geometry = measureGeometry(y.lines)
	y.splitColumns()
	for i := range y.lines {
		y.classifyLine(i)
	}
	return y
}

// maxTitleLines is the number of lines above which a first page is not a title page.
const maxTitleLines = 30

// cutTitlePage moves the lines of the title page to titleLines. It ends at the first page break or, in a document whose title has
// no page of its own, after the centred lines that include a credit.
func (y *layout) cutTitlePage() {
	end := slices.IndexFunc(y.lines, func(l layoutLine) bool {
		return l.Page != y.lines[0].Page || l.hasSetting || l.sceneNumber != "" || isTransitionText(l.text) || lookUpStyle(l.Style).kind == SceneHeading
	})
	if end <= 0 {
		return
	}
	isCredit := func(l layoutLine) bool {
		return creditPattern().MatchString(l.text) || bylinePattern().MatchString(l.text)
	}
	if hasOwnPage := y.lines[end].Page != y.lines[0].Page; !hasOwnPage || end > maxTitleLines {
		margin := y.lines[end].column
		end = slices.IndexFunc(y.lines[:end+1], func(l layoutLine) bool { return l.column < margin+minCueIndent })
		if end < 0 || end > maxTitleLines || !slices.ContainsFunc(y.lines[:end], isCredit) {
			return
		}
	}
	y.titleLines, y.lines = y.lines[:end], y.lines[end:]
}

// listDoubts describes the lines whose reading is uncertain.
func (y *layout) listDoubts() []string {
	var doubts []string
	addDoubt := func(l layoutLine, doubt string) {
		position := fmt.Sprintf("line %d", l.Number)
		switch y.format {
		case PDF:
			position = fmt.Sprintf("page %d", l.Page)
		case Word:
			position = fmt.Sprintf("paragraph %d", l.Number)
		}
		doubts = append(doubts, fmt.Sprintf("%s: %s %s", position, quoteExcerpt(l.text), doubt))
	}
	for _, l := range y.headerLines {
		addDoubt(l, "and lines like it were left out as page headers or footers")
	}
	for _, l := range y.lines {
		if l.doubt != "" {
			addDoubt(l, l.doubt)
		}
	}
	if slugs := y.listUnmarkedSlugs(); len(slugs) > 0 {
		addDoubt(slugs[0], fmt.Sprintf("may be a heading without INT. or EXT., but was read as action (such lines: %d)", len(slugs)))
	}
	if y.isTight && !y.hasDialogueColumn() && len(y.countBySpeaker) > 0 {
		doubts = append(doubts, "neither indentation nor empty lines separate dialogue from action, so the end of each speech was inferred from line lengths")
	}
	return doubts
}

// listUnmarkedSlugs returns the paragraphs of action that are laid out like headings, unless styles, spacing or scene numbers show
// which lines are headings.
func (y *layout) listUnmarkedSlugs() (slugs []layoutLine) {
	for i, l := range y.lines {
		if l.kind == SceneHeading && (l.sceneNumber != "" || lookUpStyle(l.Style).kind != "" || y.hasSpacedHeadings && y.format != PlainText) {
			return nil
		}
		if l.kind == Action && l.doubt == "" && y.getLine(i+1).Gap > 0 && y.isStandaloneSlug(&l) {
			slugs = append(slugs, l)
		}
	}
	return slugs
}

// A style is the element that a word processor's paragraph style denotes.
type style struct {
	kind   Kind
	marker Marker
}

var styleByName = map[string]style{
	"scene heading": {kind: SceneHeading}, "scene header": {kind: SceneHeading}, "slugline": {kind: SceneHeading},
	"slug line": {kind: SceneHeading}, "slug": {kind: SceneHeading}, "action": {kind: Action}, "description": {kind: Action},
	"scene description": {kind: Action}, "character": {kind: Character}, "character name": {kind: Character},
	"character cue": {kind: Character}, "dialogue": {kind: Dialogue}, "dialog": {kind: Dialogue}, "parenthetical": {kind: Parenthetical},
	"parenthesis": {kind: Parenthetical}, "transition": {kind: Transition}, "shot": {Action, Shot}, "cast list": {Action, CastList},
	"new act": {Centred, ActStart}, "end of act": {Centred, ActEnd},
}

func lookUpStyle(name string) style {
	if name == "" || len(name) > maxLabelBytes {
		return style{}
	}
	words := splitWords(name)
	if len(words) > 1 && (words[0] == "screenplay" || words[0] == "script") {
		words = words[1:]
	}
	return styleByName[strings.Join(words, " ")]
}
