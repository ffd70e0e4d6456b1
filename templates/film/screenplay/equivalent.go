package screenplay

import (
	"fmt"
	"slices"
	"strings"

	"spiral/templates/film/sheet"
)

// typographyNormalizer removes the differences that arise when programs typeset the same text.
var typographyNormalizer = strings.NewReplacer("’", "'", "‘", "'", "“", `"`, "”", `"`, "…", "...", "—", "-", "–", "-", "--", "-", " ", "", "\n", "", "\t", "")

// isEquivalent reports whether newText, which was converted from format, has no change from oldText that format can express. For
// example, a PDF has no synopses, so their absence is not a change.
func isEquivalent(oldText, newText string, format Format) bool {
	if format == "" || format == Fountain {
		return false
	}
	oldScene, newScene := ParseScene(oldText), ParseScene(newText)
	if describePrintedText(oldScene) != describePrintedText(newScene) {
		return false
	}
	oldAsides, newAsides := listAsides(oldScene), listAsides(newScene)
	if format == FinalDraft {
		return slices.Equal(oldAsides, newAsides) && extractEmphasis(oldText, oldScene) == extractEmphasis(newText, newScene)
	}
	return !slices.ContainsFunc(newAsides, func(aside string) bool {
		_, isFound := slices.BinarySearch(oldAsides, aside)
		return !isFound
	})
}

// describePrintedText returns the text that scene prints, with a label wherever the speaker changes. It ignores line and paragraph
// breaks, alignment, CONT'D and the case of what is printed in capitals.
func describePrintedText(scene Scene) string {
	var b strings.Builder
	for _, field := range scene.Title {
		b.WriteString(strings.ToUpper(field.Value))
	}
	b.WriteString(strings.ToUpper(scene.Heading.Text) + "#" + scene.Heading.Number + "#")
	var cue Cue
	for _, e := range scene.Elements {
		if e.Kind == Section || e.Kind == Synopsis || e.Kind == PageBreak {
			continue
		}
		if e.Cue != cue {
			cue = e.Cue
			fmt.Fprintf(&b, "\x00%s\x00%s\x00%t\x00", strings.ToUpper(cue.Speaker), strings.ToUpper(cue.Extension), cue.IsDual)
		}
		if e.Kind == Transition {
			b.WriteString(strings.ToUpper(e.Text))
		} else if e.Kind != Character {
			b.WriteString(e.Text)
		}
	}
	return typographyNormalizer.Replace(b.String())
}

// listAsides returns the sorted texts of the notes, sections and synopses of scene.
func listAsides(scene Scene) []string {
	var asides []string
	for _, note := range scene.Notes {
		asides = append(asides, note.Text)
	}
	for _, e := range scene.Elements {
		if e.Kind == Section || e.Kind == Synopsis {
			asides = append(asides, sheet.CollapseSpaces(e.Text))
		}
	}
	slices.Sort(asides)
	return asides
}

// extractEmphasis returns the emphasized action and dialogue of scene, which was parsed from text, with its styles.
func extractEmphasis(text string, scene Scene) string {
	var b strings.Builder
	w := finalDraftWriter{lines: strings.Split(text, "\n")}
	for _, e := range scene.Elements {
		if e.Kind != Action && e.Kind != Dialogue {
			continue
		}
		for _, run := range w.buildRuns(e) {
			if run.Style != "" {
				b.WriteString(run.Style + run.Text)
			}
		}
	}
	return typographyNormalizer.Replace(b.String())
}
