package markdown

import (
	"cmp"
	"fmt"
	"path"
	"slices"
	"strings"

	"spiral/events"
	"spiral/events/delta"
	"spiral/events/query"
)

// The display widths of images, in pixels.
const (
	pairImageWidth  = 320
	stripImageWidth = 180
	rowImageWidth   = 120
)

const maxAdditions = 16

func (p *pageBuilder) writeChangeSet(set *query.ChangeSet, sectionNoun string) {
	if project := set.Project; project.RevisionCount+len(project.Additions) > 0 {
		project.Title = "The whole project"
		p.writeSection(&project)
	}
	for i, sections := range [][]query.SectionChange{set.Revised, set.Extended} {
		if len(sections) > query.MaxDetailedSections {
			p.writeSectionTable(sections, sectionNoun, []string{"with revisions", "with new work"}[i])
			continue
		}
		for i := range sections {
			p.writeSection(&sections[i])
		}
	}
}

func (p *pageBuilder) writeSection(section *query.SectionChange) {
	p.writeHeading(p.formatFileLink(EscapeText(section.Title, shortTextLimit), section.Path) + map[delta.Kind]string{delta.Added: " (new)", delta.Deleted: " (removed)"}[section.Kind])
	if section.Kind == delta.Deleted {
		p.writeLine("%s deleted.", events.FormatCount(section.RevisionCount, "file"))
		return
	}
	for i := range section.Revisions {
		revision := &section.Revisions[i]
		cause := formatCause(&revision.Example)
		if revision.Event.Actor.IsPerson {
			cause = " By " + EscapeText(revision.Event.Actor.Name, shortTextLimit) + "."
		} else if i > 0 && revision.Origin.ID == section.Revisions[i-1].Origin.ID {
			cause = ""
		}
		p.writeLine("- %s: %s%s%s", p.formatRevisionLink(revision), formatSentence(revision.Description, longTextLimit), cause, p.formatEventRef(revision.Event.ID))
	}
	if omittedCount := section.RevisionCount - len(section.Revisions); omittedCount > 0 {
		p.writeLine("- and %s", events.FormatCount(omittedCount, "more file"))
	}
	p.writeImagePairs(section.Revisions)
	if len(section.Images) > 0 {
		p.writeParagraph(p.formatImageStrip(section.Images, stripImageWidth))
	}
	if len(section.Additions) > 0 {
		p.writeParagraph(strings.TrimSpace("Added: " + p.formatAdditions(section.Additions) + ". " + formatSentence(section.Caption, shortTextLimit)))
	}
}

func (p *pageBuilder) formatRevisionLink(revision *query.FileRevision) string {
	if revision.Kind == delta.Deleted {
		return p.formatLabel(revision.Label, revision.Path)
	}
	return p.formatFileLink(p.formatLabel(revision.Label, revision.Path), revision.Path)
}

// formatLabel returns label or, on a page without links, path, which the reader needs to find the file.
func (p *pageBuilder) formatLabel(label, path string) string {
	if p.links.IsZero() {
		return FormatCode(path)
	}
	return EscapeText(label, shortTextLimit)
}

func (p *pageBuilder) formatAdditions(additions []query.Addition) string {
	var phrases []string
	for _, addition := range additions[:min(len(additions), maxAdditions)] {
		phrase := p.formatFileLink(p.formatLabel(addition.Label, addition.Path), addition.Path)
		if addition.FileCount > 1 {
			phrase += fmt.Sprintf(" (%d)", addition.FileCount)
		}
		phrases = append(phrases, phrase)
	}
	if len(additions) > maxAdditions {
		phrases = append(phrases, fmt.Sprintf("and %d more", len(additions)-maxAdditions))
	}
	return strings.Join(phrases, ", ")
}

// hasChangedImage reports whether the versions of revision look different, or only one of them has an image.
func hasChangedImage(revision query.FileRevision) bool { return revision.OldImage != revision.NewImage }

func (p *pageBuilder) writeImagePairs(revisions []query.FileRevision) {
	if !slices.ContainsFunc(revisions, hasChangedImage) {
		return
	}
	p.writeLine("\n| | Before | After |\n|---|---|---|")
	for _, revision := range revisions {
		if hasChangedImage(revision) {
			p.writeLine("| %s | %s | %s |", EscapeText(revision.Label, shortTextLimit),
				cmp.Or(p.formatImage(revision.OldImage, pairImageWidth), "No image"), cmp.Or(p.formatImage(revision.NewImage, pairImageWidth), "No image"))
		}
	}
}

// writeSectionTable writes one row for each of sections. On a forge, the table is collapsed.
func (p *pageBuilder) writeSectionTable(sections []query.SectionChange, sectionNoun, qualifier string) {
	title := events.FormatCount(len(sections), sectionNoun) + " " + qualifier
	if p.writeHeading(title); p.links.IsZero() {
		writeTruncatedList(p, sections, p.maxRows, "`spiral log`", func(section *query.SectionChange) {
			p.writeLine("- **%s**: %s", EscapeText(section.Title, shortTextLimit), describeSectionRow(section))
		})
		return
	}
	const rowsPerGroup = 25
	listedSections := sections[:min(len(sections), p.maxRows)]
	for group := range slices.Chunk(listedSections, rowsPerGroup) {
		// Expand the first group, so that the page shows some of the work without a click.
		attribute := ""
		if group[0].Subject == sections[0].Subject {
			attribute = " open"
		}
		var imageTitles []string
		if slices.ContainsFunc(group, func(section query.SectionChange) bool { return slices.ContainsFunc(section.Revisions, hasChangedImage) }) {
			imageTitles = []string{"Before", "After"}
		} else if slices.ContainsFunc(group, func(section query.SectionChange) bool { return len(section.Images) > 0 }) {
			imageTitles = []string{" "}
		}
		p.writeLine("<details%s><summary>%s … %s</summary>\n", attribute, escapeHTML(group[0].Title), escapeHTML(group[len(group)-1].Title))
		p.writeRow(append(imageTitles, strings.ToUpper(sectionNoun[:1])+sectionNoun[1:], "Work"))
		p.writeRow(slices.Repeat([]string{"---"}, len(imageTitles)+2))
		for i := range group {
			section, caption := &group[i], describeSectionRow(&group[i])
			if p.hasCaptionLinks && len(section.ImagePaths) > 0 {
				caption = p.formatFileLink(caption, path.Dir(section.ImagePaths[0]))
			}
			p.writeRow(append(p.formatRowImages(section)[2-len(imageTitles):], p.formatFileLink(EscapeText(section.Title, shortTextLimit), section.Path), caption))
		}
		p.writeLine("\n</details>")
	}
	if omittedCount := len(sections) - len(listedSections); omittedCount > 0 {
		p.writeLine("\nThe commits have %s, from %s on.", events.FormatCount(omittedCount, "more "+sectionNoun), EscapeText(sections[len(listedSections)].Title, shortTextLimit))
	}
}

func (p *pageBuilder) writeRow(cells []string) { p.writeLine("|%s|", strings.Join(cells, "|")) }

func describeSectionRow(section *query.SectionChange) string {
	switch {
	case section.Kind == delta.Deleted:
		return "Removed"
	case section.RevisionCount == 0:
		return EscapeText(cmp.Or(section.Caption, "New files"), shortTextLimit)
	}
	text := formatSentence(section.Revisions[0].Label+": "+section.Revisions[0].Description, shortTextLimit)
	if section.RevisionCount > 1 {
		text += " " + events.FormatCount(section.RevisionCount-1, "more file") + " changed."
	}
	return text
}

// formatRowImages returns the two table cells for the old and the new image of section.
func (p *pageBuilder) formatRowImages(section *query.SectionChange) []string {
	var oldImage, newImage string
	if i := slices.IndexFunc(section.Revisions, hasChangedImage); i >= 0 {
		oldImage, newImage = section.Revisions[i].OldImage, section.Revisions[i].NewImage
	} else if len(section.Images) > 0 {
		newImage = section.Images[0].Name
	}
	return []string{cmp.Or(p.formatImage(oldImage, rowImageWidth), " "), cmp.Or(p.formatImage(newImage, rowImageWidth), " ")}
}
