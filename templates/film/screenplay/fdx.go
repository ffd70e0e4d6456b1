package screenplay

import (
	"bytes"
	"encoding/xml"
	"errors"
	"io"
	"slices"
	"strconv"
	"strings"
	"unicode/utf16"

	"spiral/events/fault"
	"spiral/events/lazy"
	"spiral/templates/film/sheet"
)

type fdxDocument struct {
	XMLName xml.Name
	Script  []fdxParagraph `xml:"-"`
	Content struct {
		Blocks []fdxBlock `xml:",any"`
	}
	TitlePage []fdxParagraph `xml:"TitlePage>Content>Paragraph"`
	Notes     []fdxNote      `xml:"ScriptNotes>ScriptNote"`
}

// An fdxBlock is a child of <Content>: a paragraph, or a container of paragraphs such as <DualDialogue>.
type fdxBlock struct {
	XMLName xml.Name
	fdxParagraph
	Paragraphs []fdxParagraph `xml:"Paragraph"`
}

// listParagraphs returns the block as paragraphs of the script.
func (b fdxBlock) listParagraphs() []fdxParagraph {
	switch b.XMLName.Local {
	case "Paragraph":
		return append([]fdxParagraph{b.fdxParagraph}, b.Paragraphs...)
	case "DualDialogue":
		return []fdxParagraph{{Dual: b.Paragraphs}}
	case "OmittedScene":
		return []fdxParagraph{{Omitted: b.Paragraphs}}
	}
	return b.Paragraphs
}

type fdxParagraph struct {
	Type          string         `xml:",attr"`
	Number        string         `xml:",attr"`
	Alignment     string         `xml:",attr"`
	StartsNewPage string         `xml:",attr"`
	Runs          []fdxRun       `xml:"Text"`
	Card          fdxCard        `xml:"SceneProperties"`
	Notes         []fdxNote      `xml:"ScriptNote"`
	Dual          []fdxParagraph `xml:"DualDialogue>Paragraph"`
	Omitted       []fdxParagraph `xml:"OmittedScene>Paragraph"`
}

// An fdxRun is a span of text in one style, such as "Bold+Italic".
type fdxRun struct {
	Style string `xml:",attr,omitempty"`
	Text  string `xml:",chardata"`
}

// An fdxCard is a scene's index card.
type fdxCard struct {
	Title   string         `xml:",attr"`
	Summary []fdxParagraph `xml:"Summary>Paragraph"`
}

// The names of the script notes that hold a Fountain section or synopsis.
const (
	sectionNoteName  = "Fountain section"
	synopsisNoteName = "Fountain synopsis"
)

type fdxNote struct {
	Name       string         `xml:",attr"`
	Range      string         `xml:",attr"`
	Paragraphs []fdxParagraph `xml:"Paragraph"`
}

var xmlPrefixPattern = lazy.Regexp(`^\s*<(\?xml|!--|!DOCTYPE|FinalDraft)`)

func isXML(text string) bool { return xmlPrefixPattern().MatchString(text) }

// convertFinalDraft converts a Final Draft document to Fountain text.
func convertFinalDraft(name, text string) (conversion, error) {
	doc, err := decodeFinalDraft(text)
	if err != nil {
		return conversion{}, fault.New(fault.Failed, "%s is invalid XML (%w)", name, err).WithHint("Open the file in Final Draft and save it again.")
	}
	if root := doc.XMLName.Local; root != "FinalDraft" {
		return conversion{}, fault.New(fault.Failed, "%s has the XML root element <%s>, expected <FinalDraft>", name, root).WithHint(exportHint)
	}
	for _, block := range doc.Content.Blocks {
		doc.Script = append(doc.Script, block.listParagraphs()...)
	}
	doc.attachNotes()
	var w fountainWriter
	w.writeTitlePage(doc.TitlePage)
	for _, p := range doc.Script {
		w.writeParagraph(p, false)
	}
	w.flushAsides()
	return conversion{format: FinalDraft, text: w.out.String(), sourceTexts: listScriptTexts(text)}, nil
}

func newXMLDecoder(text string) *xml.Decoder {
	d := xml.NewDecoder(strings.NewReader(text))
	// Ignore the declared encoding, because text has already been converted to UTF-8.
	d.CharsetReader = func(_ string, r io.Reader) (io.Reader, error) { return r, nil }
	return d
}

// listScriptTexts returns all character data in the script, title page and notes of a valid document, whatever element holds it.
// It is independent of fdxDocument, so that it finds what the conversion misses.
func listScriptTexts(text string) []string {
	var texts, path []string
	var paragraph strings.Builder
	d := newXMLDecoder(text)
	for token, err := d.RawToken(); err == nil; token, err = d.RawToken() {
		name := "Text"
		switch token := token.(type) {
		case xml.StartElement:
			name = token.Name.Local
			path = append(path, name)
		case xml.EndElement:
			name, path = token.Name.Local, path[:max(len(path)-1, 0)]
		case xml.CharData:
			isInScript := len(path) > 2 && (path[1] == "Content" || path[1] == "ScriptNotes" || path[1] == "TitlePage" && path[2] == "Content")
			if isInScript && (path[len(path)-1] == "Text" || len(bytes.TrimSpace(token)) > 0) {
				paragraph.Write(token)
			}
		}
		if name != "Text" && paragraph.Len() > 0 {
			texts = append(texts, paragraph.String())
			paragraph.Reset()
		}
	}
	return texts
}

func decodeFinalDraft(text string) (fdxDocument, error) {
	d := newXMLDecoder(text)
	var doc fdxDocument
	if err := d.Decode(&doc); err != nil {
		return doc, err
	}
	if err := d.Decode(new(fdxDocument)); !errors.Is(err, io.EOF) {
		return doc, errors.New("unexpected data after the end of the document")
	}
	return doc, nil
}

// attachNotes moves each note that is listed after the script to the paragraph
// in which its range starts, or to the last one.
func (d *fdxDocument) attachNotes() {
	if len(d.Script) == 0 {
		return
	}
	endOffsets := make([]int, len(d.Script))
	endOffset := 0
	for i, p := range d.Script {
		endOffset += p.rangeLength()
		endOffsets[i] = endOffset
	}
	for _, note := range d.Notes {
		start, _, _ := strings.Cut(note.Range, ",")
		i := len(endOffsets) - 1
		if offset, err := strconv.Atoi(start); err == nil {
			i, _ = slices.BinarySearch(endOffsets[:i], offset+1)
		}
		d.Script[i].Notes = append(d.Script[i].Notes, note)
	}
}

// rangeLength returns the paragraph's length in note range units: UTF-16 code units, plus one for the paragraph end and two for
// a nested block.
func (p fdxParagraph) rangeLength() int {
	n := len(utf16.Encode([]rune(p.plainText()))) + 1
	if len(p.Dual)+len(p.Omitted) > 0 {
		n += 2
	}
	return n
}

func (p fdxParagraph) plainText() string {
	var b strings.Builder
	for _, run := range p.Runs {
		b.WriteString(run.displayText())
	}
	return b.String()
}

func (r fdxRun) displayText() string {
	if strings.Contains(r.Style, "AllCaps") {
		return normalizeSpaces(strings.ToUpper(r.Text))
	}
	return normalizeSpaces(r.Text)
}

// joinParagraphText joins the text of paragraphs, including dual dialogue, into one line.
func joinParagraphText(paragraphs []fdxParagraph) string {
	var parts []string
	for _, p := range paragraphs {
		parts = append(parts, p.plainText(), joinParagraphText(p.Dual))
	}
	return sheet.CollapseSpaces(strings.Join(parts, " "))
}
