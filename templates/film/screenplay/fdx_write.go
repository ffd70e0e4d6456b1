package screenplay

import (
	"cmp"
	"encoding/xml"
	"slices"
	"strings"
)

// FormatFountain returns the whole draft as one Fountain text.
func (d Draft) FormatFountain() string {
	parts := slices.DeleteFunc(append([]string{d.FrontMatter}, d.Scenes...), func(part string) bool { return strings.TrimSpace(part) == "" })
	for i := range parts {
		parts[i] = strings.TrimRight(parts[i], "\n") + "\n"
	}
	return strings.Join(parts, "\n")
}

type outputDocument struct {
	XMLName      xml.Name          `xml:"FinalDraft"`
	DocumentType string            `xml:",attr"`
	Template     string            `xml:",attr"`
	Version      int               `xml:",attr"`
	Script       []outputParagraph `xml:"Content>Paragraph"`
	TitlePage    []outputParagraph `xml:"TitlePage>Content>Paragraph"`
}

type outputParagraph struct {
	Type          string               `xml:",attr,omitempty"`
	Number        string               `xml:",attr,omitempty"`
	Alignment     string               `xml:",attr,omitempty"`
	StartsNewPage string               `xml:",attr,omitempty"`
	Summary       *outputParagraphList `xml:"SceneProperties>Summary"`
	Notes         []outputNote         `xml:"ScriptNote"`
	Runs          []fdxRun             `xml:"Text"`
	DualDialogue  *outputParagraphList `xml:"DualDialogue"`
}

type outputParagraphList struct {
	Paragraphs []outputParagraph `xml:"Paragraph"`
}

type outputNote struct {
	Name string `xml:",attr,omitempty"`
	outputParagraphList
}

func newPlainParagraph(text string) outputParagraph {
	return outputParagraph{Runs: []fdxRun{{Text: text}}}
}

// EncodeFinalDraft returns the draft as a Final Draft document. A synopsis under a heading becomes the scene's summary. Notes,
// sections and other synopses become script notes of the preceding paragraph. The boneyard is omitted.
func (d Draft) EncodeFinalDraft() ([]byte, error) {
	text := d.FormatFountain()
	script := ParseScene(text)
	w := finalDraftWriter{lines: strings.Split(text, "\n"), notes: script.Notes}
	if script.Heading.Line > 0 {
		index, _ := slices.BinarySearchFunc(script.Elements, script.Heading.Line, func(e Element, line int) int { return cmp.Compare(e.Line, line) })
		script.Elements = slices.Insert(script.Elements, index, Element{Kind: SceneHeading, Line: script.Heading.Line})
	}
	for _, element := range script.Elements {
		w.writeElement(element)
	}
	w.attachNotesBeforeLine(len(w.lines) + 1)
	document := outputDocument{DocumentType: "Script", Template: "No", Version: 1, Script: w.script}
	for _, field := range script.Title {
		for line := range strings.SplitSeq(field.Value, "\n") {
			paragraph := newPlainParagraph(line)
			if slices.Contains([]string{"title", "credit", "author", "authors", "source"}, strings.ToLower(field.Key)) {
				paragraph.Alignment = "Center"
			}
			document.TitlePage = append(document.TitlePage, paragraph)
		}
		document.TitlePage = append(document.TitlePage, newPlainParagraph(""))
	}
	encodedXML, err := xml.MarshalIndent(document, "", "  ")
	return slices.Concat([]byte(xml.Header), encodedXML, []byte("\n")), err
}

type finalDraftWriter struct {
	lines         []string
	notes         []Note
	script        []outputParagraph
	startsNewPage bool
	// speechStart is the index in script of the latest speech. isDual is true if that speech forms a dual dialogue with the
	// previous speech.
	speechStart int
	isDual      bool
}

// getLastParagraph returns the latest paragraph. If there is none, it adds an empty one.
func (w *finalDraftWriter) getLastParagraph() *outputParagraph {
	if len(w.script) == 0 {
		w.script = append(w.script, outputParagraph{Type: "Action"})
	}
	paragraph := &w.script[len(w.script)-1]
	if dual := paragraph.DualDialogue; dual != nil {
		return &dual.Paragraphs[len(dual.Paragraphs)-1]
	}
	return paragraph
}

func (w *finalDraftWriter) attachNote(name, text string) {
	paragraph := w.getLastParagraph()
	paragraph.Notes = append(paragraph.Notes, outputNote{name, outputParagraphList{[]outputParagraph{newPlainParagraph(text)}}})
}

func (w *finalDraftWriter) attachSynopsis(text string) {
	if paragraph := w.getLastParagraph(); paragraph.Type == "Scene Heading" && paragraph.Summary == nil && paragraph.Notes == nil {
		paragraph.Summary = &outputParagraphList{[]outputParagraph{newPlainParagraph(text)}}
		return
	}
	w.attachNote(synopsisNoteName, text)
}

func (w *finalDraftWriter) attachNotesBeforeLine(line int) {
	for ; len(w.notes) > 0 && w.notes[0].Line < line; w.notes = w.notes[1:] {
		w.attachNote("", w.notes[0].Text)
	}
}

func (w *finalDraftWriter) appendParagraph(paragraph outputParagraph) {
	if w.startsNewPage {
		paragraph.StartsNewPage, w.startsNewPage = "Yes", false
	}
	target := &w.script
	if w.isDual {
		target = &w.script[len(w.script)-1].DualDialogue.Paragraphs
	}
	*target = append(*target, paragraph)
}

func (w *finalDraftWriter) writeElement(e Element) {
	w.attachNotesBeforeLine(e.Line)
	paragraph := outputParagraph{Type: cmp.Or(string(e.Marker), "Action"), Runs: w.buildRuns(e)}
	inSpeech := e.Speaker != "" && e.Kind != Character
	w.isDual = w.isDual && inSpeech
	switch e.Kind {
	case Section:
		source := strings.TrimSpace(w.lines[e.Line-1])
		w.attachNote(sectionNoteName, strings.Repeat("#", max(len(source)-len(strings.TrimLeft(source, "#")), 1))+" "+e.Text)
		return
	case Synopsis:
		w.attachSynopsis(e.Text)
		return
	case PageBreak:
		w.startsNewPage = true
		return
	case SceneHeading:
		heading := ParseScene(w.lines[e.Line-1] + "\n\n").Heading
		paragraph = newPlainParagraph(cmp.Or(heading.Text, e.Text))
		paragraph.Type, paragraph.Number = "Scene Heading", heading.Number
	case Character:
		w.startSpeech(e.IsDual)
		paragraph.Type = "Character"
	case Parenthetical:
		paragraph = newPlainParagraph("(" + strings.Trim(e.Text, "()") + ")")
		paragraph.Type = "Parenthetical"
	case Transition:
		paragraph.Type = "Transition"
	case Centred:
		paragraph.Alignment = "Center"
	default:
		if inSpeech {
			paragraph.Type = "Dialogue"
		}
	}
	w.appendParagraph(paragraph)
}

func (w *finalDraftWriter) startSpeech(isDual bool) {
	previousSpeech := w.script[w.speechStart:]
	isSpeech := func(p outputParagraph) bool {
		return p.Type == "Character" || p.Type == "Parenthetical" || p.Type == "Dialogue"
	}
	if w.isDual = isDual && len(previousSpeech) > 0 && !slices.ContainsFunc(previousSpeech, func(p outputParagraph) bool { return !isSpeech(p) }); w.isDual {
		w.script = append(w.script[:w.speechStart:w.speechStart], outputParagraph{DualDialogue: &outputParagraphList{slices.Clone(previousSpeech)}})
	}
	w.speechStart = len(w.script)
}

// buildRuns splits an element's text into runs with the emphasis of the source.
func (w *finalDraftWriter) buildRuns(e Element) (runs []fdxRun) {
	var runText strings.Builder
	addRun := func(style, text string) {
		if len(runs) == 0 || runs[len(runs)-1].Style != style {
			runs = append(runs, fdxRun{Style: style})
			runText.Reset()
		}
		runText.WriteString(text)
		runs[len(runs)-1].Text = runText.String()
	}
	for i, words := range strings.Split(e.Text, "\n") {
		if i > 0 {
			addRun("", "\n")
		}
		source := w.lines[min(e.Line-1+i, len(w.lines)-1)]
		styles, index := computeStyles(source), strings.Index(stripEmphasis(source), words)
		if index < 0 {
			addRun("", words)
			continue
		}
		for start, end := 0, 1; end <= len(words); end++ {
			if end == len(words) || styles[index+end] != styles[index+start] {
				addRun(styles[index+start], words[start:end])
				start = end
			}
		}
	}
	return runs
}

// computeStyles returns the Final Draft style of each byte of a line's plain text.
func computeStyles(line string) (styles []string) {
	isMarkup, activeStyles := findMarkupBytes(line), map[string]bool{}
	for i := 0; i < len(line); i++ {
		switch {
		case !isMarkup[i]:
			styles = append(styles, strings.Join(slices.DeleteFunc([]string{"Bold", "Italic", "Underline"}, func(style string) bool { return !activeStyles[style] }), "+"))
		case line[i] == '_':
			activeStyles["Underline"] = !activeStyles["Underline"]
		case strings.HasPrefix(line[i:], "**") && isMarkup[i+1]:
			activeStyles["Bold"] = !activeStyles["Bold"]
			i++
		case line[i] == '*':
			activeStyles["Italic"] = !activeStyles["Italic"]
		}
	}
	return styles
}
