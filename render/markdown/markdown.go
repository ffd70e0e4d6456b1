// Package markdown formats query results as Markdown for a forge. Text from people and models passes through [EscapeText], so it
// cannot create a link, an image or HTML, mention a user, or close an issue.
package markdown

import (
	"fmt"
	"html"
	"strings"

	"spiral/events"
	"spiral/store/forge"
)

const guideReserveBytes = 2000

// wordJoiner is an invisible character that terminates a mention, a reference or a URL on every forge.
const wordJoiner = "\u2060"

var (
	markupEscaper = strings.NewReplacer(
		`\`, `\\`, "`", "\\`", "*", `\*`, "_", `\_`, "[", `\[`, "]", `\]`, "<", "&lt;", ">", "&gt;", "&", "&amp;", "|", `\|`, "~", `\~`, "$", `\$`,
	)
	referenceEscaper = strings.NewReplacer(
		"@", "@"+wordJoiner, "#", "#"+wordJoiner, "!", "!"+wordJoiner, "%", "%"+wordJoiner, "://", ":"+wordJoiner+"//", "www.", "www"+wordJoiner+".",
		"GH-", "GH"+wordJoiner+"-", "gh-", "gh"+wordJoiner+"-",
	)
	codeEscaper = strings.NewReplacer("`", "'", "|", "¦", "<!--", "<!-"+wordJoiner+"-")
)

// EscapeText escapes text and truncates it to one line of at most limit characters. The result must not be placed at the start
// of a line.
func EscapeText(text string, limit int) string {
	return markupEscaper.Replace(referenceEscaper.Replace(events.TruncateLine(text, limit)))
}

// FormatCode formats a path or a command as a code span.
func FormatCode(text string) string {
	return "`" + codeEscaper.Replace(events.TruncateLine(text, 200)) + "`"
}

// UnescapeText reverses EscapeText and removes bold markers, for display in a terminal.
func UnescapeText(text string) string {
	return html.UnescapeString(strings.NewReplacer(wordJoiner, "", `\\`, `\`, `\`, "", "**", "").Replace(text))
}

type pageBuilder struct {
	strings.Builder
	// links is zero for a page without links or images.
	links forge.Links
	// maxRows limits each table of sections.
	maxRows int
	// hasCaptionLinks is true if a row of such a table also links to its depicted artifacts.
	hasCaptionLinks bool
	// isTruncated is true if a line was omitted for lack of space.
	isTruncated bool
}

// writeLine appends a formatted line, unless the page would exceed the forge's size limit.
func (p *pageBuilder) writeLine(format string, args ...any) {
	if line := fmt.Sprintf(format+"\n", args...); p.Len()+len(line) < forge.MaxBodyLength-guideReserveBytes {
		p.WriteString(line)
	} else {
		p.isTruncated = true
	}
}

// writeParagraph appends text after exactly one blank line.
func (p *pageBuilder) writeParagraph(text string) {
	if !strings.HasSuffix(p.String(), "\n\n") {
		text = "\n" + text
	}
	p.writeLine("%s", text)
}

func (p *pageBuilder) writeHeading(title string) { p.writeLine("\n### %s\n", title) }

// writeTruncatedList writes the first limit items of list, followed by the count of the omitted items.
func writeTruncatedList[T any](p *pageBuilder, list []T, limit int, moreHint string, write func(*T)) {
	for i := range list[:min(len(list), limit)] {
		write(&list[i])
	}
	if len(list) > limit {
		p.writeLine("- and %d more: %s", len(list)-limit, moreHint)
	}
}
