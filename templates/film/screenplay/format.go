package screenplay

import (
	"bytes"
	"maps"
	"slices"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
	"golang.org/x/text/unicode/norm"

	"spiral/events/fault"
	"spiral/templates/film/screenplay/pdftext"
	"spiral/templates/film/screenplay/typeset"
	"spiral/templates/film/screenplay/wordtext"
)

// Format is the format in which a screenplay was read.
type Format string

// The Format values. PlainText is a screenplay that is laid out like a printed page.
const (
	Fountain   Format = "Fountain"
	FinalDraft Format = "Final Draft"
	PDF        Format = "PDF"
	Word       Format = "Word"
	PlainText  Format = "plain text"
)

// A conversion is a file's text as Fountain, with what is needed to check that nothing was lost.
type conversion struct {
	format Format
	text   string
	// sourceTexts is all the text of the file. removedTexts is the part that was deliberately left out.
	sourceTexts, removedTexts []string
	pageCount                 int
	doubts                    []string
}

const exportHint = "Export the screenplay as PDF, Word (.docx), Final Draft (.fdx) or Fountain."

// IsDocument reports whether data is a PDF or an archive, whose content may be much larger than data.
func IsDocument(data []byte) bool { return pdftext.IsPDF(data) || wordtext.IsArchive(data) }

// convertFile detects the format of data, and converts it to Fountain.
func convertFile(name string, data []byte) (conversion, error) {
	switch {
	case pdftext.IsPDF(data):
		return convertDocument(name, data, PDF, pdftext.Read)
	case wordtext.IsArchive(data):
		return convertDocument(name, data, Word, wordtext.Read)
	}
	text, err := decodeText(name, data)
	if err != nil {
		return conversion{}, err
	}
	if isXML(text) {
		return convertFinalDraft(name, text)
	}
	return convertText(text), nil
}

func convertDocument(name string, data []byte, format Format, read func(string, []byte) (typeset.Document, error)) (conversion, error) {
	if len(data) > MaxDocumentBytes {
		return conversion{}, newSizeError(name, MaxDocumentBytes)
	}
	document, err := read(name, data)
	if err != nil {
		return conversion{}, err
	}
	for _, l := range document.Lines {
		for i, span := range l.Spans {
			l.Spans[i].Text = cleanSpanText(span.Text)
		}
	}
	c := analyzeLayout(document, format).convertDocument(document)
	if len(c.text) > MaxBytes {
		return conversion{}, newSizeError("the text of "+name, MaxBytes)
	}
	return c, nil
}

// typographyReplacer expands ligatures and removes soft hyphens, which would hide words from every search.
var typographyReplacer = strings.NewReplacer("ﬀ", "ff", "ﬁ", "fi", "ﬂ", "fl", "ﬃ", "ffi", "ﬄ", "ffl", "\u00ad", "", "\x00", "\ufffd")

func cleanSpanText(text string) string {
	if stem, isHyphenated := strings.CutSuffix(text, "\u00ad"); isHyphenated { // A soft hyphen at the end of a line is printed.
		text = stem + "-"
	}
	return typographyReplacer.Replace(normalizeSpaces(strings.ToValidUTF8(text, "\ufffd")))
}

func (y *layout) convertDocument(document typeset.Document) conversion {
	c := conversion{format: y.format, text: y.formatFountain(), pageCount: document.PageCount}
	c.removedTexts, c.doubts = y.removedTexts, append(document.Warnings, y.listDoubts()...)
	for _, l := range document.Lines {
		c.sourceTexts = append(append(c.sourceTexts, typeset.JoinSpans(l.Spans)), l.Comments...)
	}
	return c
}

// convertText reads text as Fountain, unless its layout shows that Fountain's rules would misread it.
func convertText(text string) conversion {
	pages := strings.Split(text, "\f")
	for i, page := range pages {
		pages[i] = cleanSpanText(page)
	}
	fountain := classifyDocument(normalizeText(text))
	repairedText, marginTexts := repairFountain(fountain.lines)
	if document, err := typeset.ParseText(norm.NFC.String(strings.Join(pages, "\f"))); err == nil {
		if y := analyzeLayout(document, PlainText); y.contradictsDocument(fountain, repairedText) {
			return y.convertDocument(document)
		}
	}
	return conversion{format: Fountain, text: repairedText, sourceTexts: []string{text}, removedTexts: marginTexts}
}

// contradictsDocument reports whether the evidence that document is a typeset page outweighs the evidence that it is Fountain.
// repairedText is its text after repairFountain.
func (y *layout) contradictsDocument(document document, repairedText string) bool {
	markupCount := len(document.notes) + len(document.title) + countMatches(document.lines, line.hasMarkup)
	fountainLines := classifyDocument(repairedText).lines
	fountainCueCount := countMatches(fountainLines, func(l line) bool { return l.kind == Character })
	cueCount := countMatches(y.lines, func(l layoutLine) bool { return l.kind == Character })
	conflictCount := y.artifactCount + max(cueCount-fountainCueCount, 0)
	switch {
	case y.hasCueColumn():
		conflictCount += y.countConflicts(document.lines)
	case y.isDoubleSpaced && (fountainCueCount > 0 || countMatches(slices.Collect(maps.Values(y.countBySpeaker)), func(count int) bool { return count > 1 }) < 2):
		// Without recurring speakers, these are paragraphs of action, some of them in capitals.
		conflictCount = y.artifactCount
		fallthrough
	default:
		if 20*conflictCount <= cueCount || conflictCount < 2 || cueCount == 0 {
			return false
		}
	}
	return conflictCount > markupCount
}

// countConflicts returns the number of lines that are in a speech by either their layout or Fountain's rules, but not by both,
// or that continue a parenthetical, which Fountain limits to one line.
func (y *layout) countConflicts(fountainLines []line) int {
	isInSpeech := map[int]bool{}
	for _, l := range fountainLines {
		isInSpeech[l.number] = l.inSpeech
	}
	return countMatches(y.lines, func(l layoutLine) bool {
		return l.isInSpeech() != isInSpeech[l.Number] || l.kind == Parenthetical && l.isContinuation
	})
}

func newSizeError(name string, limit int) error {
	return fault.New(fault.Failed, "%s is larger than the limit of %d MiB", name, limit>>20).WithHint("Remove embedded images, or split the screenplay into several projects.")
}

func decodeText(name string, data []byte) (string, error) {
	if format := detectUnsupportedFormat(data); format != "" {
		return "", fault.New(fault.Failed, "%s is %s", name, format).WithHint(exportHint)
	}
	if len(data) > MaxBytes {
		return "", newSizeError(name, MaxBytes)
	}
	text, _, err := transform.Bytes(unicode.BOMOverride(transform.Nop), data)
	switch {
	case bytes.IndexByte(text, 0) >= 0:
		return "", fault.New(fault.Failed, "%s is binary, or text in an encoding other than UTF-8 or UTF-16 with a byte-order mark", name).WithHint("Save the file as UTF-8. " + exportHint)
	case err != nil || !utf8.Valid(text):
		return "", fault.New(fault.Failed, "%s is not UTF-8, nor UTF-16 with a byte-order mark", name).WithHint("Save the file again as UTF-8.")
	case len(bytes.TrimSpace(text)) == 0:
		return "", fault.New(fault.Failed, "%s is empty", name).WithHint("Check that the screenplay was saved.")
	}
	return string(text), nil
}

func detectUnsupportedFormat(data []byte) string {
	switch hasMagic := func(magic string) bool { return bytes.HasPrefix(data, []byte(magic)) }; {
	case hasMagic("\xd0\xcf\x11\xe0"):
		return "an encrypted Word document, or an Office file in the format before 2007"
	case hasMagic(`{\rtf`):
		return "a rich text (RTF) document"
	}
	return ""
}
