package screenplay

import (
	"strings"

	"spiral/events/fault"
)

// The limits on what Read accepts. MaxBytes applies to text, and MaxDocumentBytes to a PDF or Word file, which may hold images.
const (
	MaxBytes         = 16 << 20
	MaxDocumentBytes = 48 << 20
	MaxScenes        = 3000
)

// MaxPassageBytes limits the part of one paragraph or speech that is broken down, about 40 pages. A shot quotes its passage, and
// must fit in an artifact. The script keeps the whole text.
const MaxPassageBytes = 64 << 10

// A Draft is a whole screenplay as Fountain text. Each part has LF line ends,
// no empty line at either end, and one final newline.
type Draft struct {
	FrontMatter string   // the title page and other text before the first heading; may be empty
	Scenes      []string // the text of each scene, starting with its heading
	Format      Format   // the format that the draft was converted from, if any
}

// Read parses a screenplay in any Format, detecting the format from its content. name is used only in messages. Every error has a
// hint.
func Read(name string, data []byte) (Draft, Report, error) {
	c, err := convertFile(name, data)
	if err != nil {
		return Draft{}, Report{}, err
	}
	draft := splitScenes(c.text)
	switch n := len(draft.Scenes); {
	case n == 0:
		return Draft{}, Report{}, fault.New(fault.Failed, "%s has no scene heading", name).
			WithHint(`Start each scene with a line such as "INT. KITCHEN - DAY". In Fountain, a leading period makes any line a heading: ".KITCHEN".`)
	case n > MaxScenes:
		return Draft{}, Report{}, fault.New(fault.Failed, "%s has %d scenes, and the limit is %d", name, n, MaxScenes).WithHint("Split the screenplay into several projects.")
	}
	draft.Format = c.format
	return draft, buildReport(c, draft), nil
}

// splitScenes splits Fountain text at each heading.
func splitScenes(text string) Draft {
	lines := classifyDocument(normalizeText(text)).lines
	var parts []string
	start := 0
	for i, l := range lines {
		if l.kind == SceneHeading {
			parts = append(parts, joinSourceLines(lines[start:i]))
			start = i
		}
	}
	parts = append(parts, joinSourceLines(lines[start:]))
	return Draft{FrontMatter: parts[0], Scenes: parts[1:]}
}

// joinSourceLines joins the source of lines, with no leading empty lines and exactly one final newline.
func joinSourceLines(lines []line) string {
	var b strings.Builder
	for _, l := range lines {
		if !l.isBlank() || l.inSpeech {
			b.WriteString(l.source)
		}
		b.WriteByte('\n')
	}
	if text := strings.Trim(b.String(), "\n"); text != "" {
		return text + "\n"
	}
	return ""
}
