package edit

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"spiral/harness/assets"
	"spiral/templates/film/artifact"
	"spiral/templates/film/screenplay"
	"spiral/templates/film/sheet"
)

// FormatPlan returns the film's plan as plain text: the look, the entities, and each scene of cut with its script and its shots.
// Each shot has a prompt that describes its picture without any other text.
func FormatPlan(project assets.Project, cut *Cut) (string, error) {
	r := newReader(project)
	var out strings.Builder
	fmt.Fprintf(&out, "%s\n\nLOOK\n", strings.ToUpper(cut.Title))
	for _, field := range omitFields(r.readSheet(artifact.BiblePath), "Chosen", "Note") {
		fmt.Fprintf(&out, "%s: %s\n", field.Key, field.Value)
	}
	r.writeEntities(&out)
	for i := range cut.Shots {
		shot := &cut.Shots[i]
		if i == 0 || shot.Scene != cut.Shots[i-1].Scene {
			fmt.Fprintf(&out, "\nSCENE %s\n\n%s\n", shot.Scene, strings.TrimSpace(r.readText(screenplay.ScenePath(shot.Scene))))
		}
		fmt.Fprintf(&out, "\nShot %s, %s to %s\nPrompt: %s\n", shot.Spec.Number, formatOffset(shot.Start), formatOffset(shot.Start+shot.Length), r.composePrompt(sceneShot{shot.Spec, shot.Scene, shot.Path}))
		for _, line := range shot.Spec.Lines {
			fmt.Fprintf(&out, "Dialogue: %s\n", line)
		}
		if sounds := sheet.Parse(r.readText(TakeName(shot.Scene, shot.Spec.Number) + ".md")).GetAll("Sound"); len(sounds) > 0 {
			for i, sound := range sounds {
				sounds[i] = strings.TrimPrefix(sound, "effect, ")
			}
			fmt.Fprintf(&out, "Sound: %s\n", joinSentences(sounds...))
		}
	}
	return out.String(), r.err
}

func formatOffset(offset time.Duration) string {
	return artifact.Seconds(offset.Round(time.Second) / time.Second).FormatClock()
}

func (r *reader) writeEntities(out *strings.Builder) {
	var castEntries []string
	for _, name := range slices.Sorted(maps.Keys(r.castPathByName)) {
		castEntries = append(castEntries, joinNonEmpty(": ", name, joinSentences(r.describePerson(name), addLabel("Voice", r.readSheet(r.castSheetPath(name)).Get("Voice")))))
	}
	entriesByKind := map[artifact.EntityKind][]string{}
	for _, design := range r.designs.All {
		entriesByKind[design.Kind] = append(entriesByKind[design.Kind], joinNonEmpty(": ", design.Name, joinSentences(design.Get("Description"))))
	}
	writeSection(out, "CAST", castEntries)
	writeSection(out, "PROPS", entriesByKind[artifact.PropEntity])
	writeSection(out, "SETS", entriesByKind[artifact.SetEntity])
}

// writeSection writes title and one line for each of entries, or nothing if there are none.
func writeSection(out *strings.Builder, title string, entries []string) {
	if len(entries) > 0 {
		fmt.Fprintf(out, "\n%s\n%s\n", title, strings.Join(entries, "\n"))
	}
}
