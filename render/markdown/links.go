package markdown

import (
	"fmt"
	"html"
	"strings"

	"spiral/events"
	"spiral/events/query"
	"spiral/store"
)

// formatLink returns escapedText as a link to url, or unchanged if url is empty.
func formatLink(escapedText, url string) string {
	if url == "" {
		return escapedText
	}
	return "[" + escapedText + "](" + url + ")"
}

// formatFileLink links escapedText to path on the main branch, which outlives a review's branch. path may be empty.
func (p *pageBuilder) formatFileLink(escapedText, path string) string {
	if path == "" {
		return escapedText
	}
	return formatLink(escapedText, p.links.ToFile(store.Main, path))
}

// formatTarget formats the target of an event.
func (p *pageBuilder) formatTarget(path string) string {
	if path == "" {
		return "The whole project"
	}
	return p.formatFileLink(FormatCode(path), path)
}

// formatEventRef formats id as the reference that `spiral show` and `spiral log --why` accept, linked to the event's commit.
func (p *pageBuilder) formatEventRef(id events.ID) string {
	if id.IsZero() {
		return ""
	}
	return " (" + formatLink(id.Short(), p.links.ToEvent(id)) + ")"
}

// formatImage returns the published image name at width pixels, or "" if name is empty.
func (p *pageBuilder) formatImage(name string, width int) string {
	if name == "" {
		return ""
	}
	return fmt.Sprintf(`<img src="%s" width="%d">`, p.links.ToImage(store.PreviewBranch, name), width)
}

// formatImageStrip returns images on one line, each linked to the artifact that it depicts.
func (p *pageBuilder) formatImageStrip(images []query.Image, width int) string {
	var elements []string
	for _, image := range images {
		elements = append(elements, p.formatFileLink(p.formatImage(image.Name, width), image.Path))
	}
	return strings.Join(elements, " ")
}

// escapeHTML is EscapeText for the content of an HTML block, in which a forge does not parse Markdown.
func escapeHTML(text string) string {
	return html.EscapeString(referenceEscaper.Replace(events.TruncateLine(text, shortTextLimit)))
}
