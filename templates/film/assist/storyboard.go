package assist

import (
	"slices"
	"strings"

	"spiral/events"
	"spiral/events/bundle"
	"spiral/events/lazy"
	"spiral/templates/film/artifact"
	"spiral/templates/film/sheet"
	"spiral/templates/film/storyboard"
)

// listShownEntities writes the visible fields of each entity that a shot shows. The task "draw" has one subject for each file,
// so a change to any other field, or to another entity, redraws nothing.
func (j job) listShownEntities() bundle.Answer {
	inputs := j.ListFiles(bundle.Input)
	entities, isShown := artifact.ReadEntities(inputs), map[*artifact.Entity]bool{}
	for _, report := range artifact.ParseInFilmOrder(inputs, artifact.ReportPath) {
		for _, row := range report.Rows {
			for _, name := range sheet.SplitList(report.GetCell(row, "Shows")) {
				isShown[entities.Find(name)] = true
			}
		}
	}
	locations := sheet.Parse(j.readText(bundle.Input, artifact.LocationsPath))
	for _, row := range locations.Rows {
		isShown[entities.FindLocation(locations.GetCell(row, "Location"))] = true
	}
	var answer bundle.Answer
	writtenPaths := map[string]bool{}
	for _, entity := range entities.All {
		path := artifact.DrawingOrderPath.Expand(entity.DrawingSubject())
		if !isShown[entity] || writtenPaths[path] {
			continue
		}
		out := sheet.Sheet{Title: entity.Name}
		for _, key := range []string{"Description", "Appearance", "Wardrobe", "Introduced"} {
			out.Add(key, entity.GetAll(key)...)
		}
		answer.Files, writtenPaths[path] = append(answer.Files, events.File{Path: path, Text: out.String()}), true
	}
	for _, file := range j.ListFiles(bundle.Current) {
		if !writtenPaths[file.Path] {
			answer.Delete = append(answer.Delete, file.Path)
		}
	}
	answer.Summary = "Listed " + events.FormatIrregularCount(len(answer.Files), "entity", "entities") + " to draw."
	return answer
}

// prologPattern matches an XML declaration and a first comment, which the title replaces.
var prologPattern = lazy.Regexp(`^\s*(<\?xml[^>]*\?>\s*)?(<!--.*?-->\s*)?`)

// completeDrawing makes the entity's name the drawing's first line, by which the task "stage" finds it. If the resolver's drawing
// is still invalid, it removes the file from answer, so that no such file reaches the work tree.
func (j job) completeDrawing(answer *bundle.Answer) {
	name := strings.Join(sheet.SplitWords(sheet.Parse(j.readText(bundle.Input, artifact.DrawingOrderPath.Expand(j.Subject))).Title), " ")
	index := slices.IndexFunc(answer.Files, func(file events.File) bool { return file.Path == j.Target })
	if index < 0 {
		return
	}
	text := "<!-- " + strings.ToUpper(strings.ReplaceAll(name, "-", " ")) + " -->\n" + prologPattern().ReplaceAllString(answer.Files[index].Text, "")
	answer.Files[index].Text = strings.TrimSpace(text) + "\n"
	if _, err := storyboard.ParseDrawing(artifact.ReadDrawingKind(j.Target), answer.Files[index].Text); err != nil && len(j.Findings) > 0 {
		answer.Files, answer.Summary = slices.Delete(answer.Files, index, index+1), "The drawing was refused: "+err.Error()+"."
	}
}

// hasSameBlocking reports whether the scene is staged, and no changed shot differs in a field that a staging follows.
func (j job) hasSameBlocking() bool {
	listBlocking := func(text string) []string {
		return sheet.Parse(text).GetAll("Location", "Framing", "Cast", "Props", "Composition", "Action")
	}
	return j.hasChangedOnly(func(previous events.File) bool {
		return slices.Equal(listBlocking(previous.Text), listBlocking(j.readText(bundle.Input, previous.Path)))
	})
}

// updateStaging needs no model if the blocking is unchanged, or if the scene is omitted, in which case it deletes any staging.
func (j job) updateStaging() (answer bundle.Answer, isSufficient bool) {
	if _, isOmitted := j.FindPart(bundle.Input, artifact.OmittedPath.Expand(j.Subject)); !isOmitted {
		return answer, j.hasSameBlocking()
	}
	for _, file := range j.ListFiles(bundle.Current) {
		answer.Delete = append(answer.Delete, file.Path)
	}
	return answer, true
}

// summarizeDrawings replaces each drawing among the inputs with its size and its named parts.
func summarizeDrawings(parts []bundle.Part) {
	for i, part := range parts {
		if kind := artifact.ReadDrawingKind(part.Path); kind != "" && part.Kind == bundle.Input {
			title, _, _ := strings.Cut(part.Text, "\n")
			if drawing, err := storyboard.ParseDrawing(kind, part.Text); err == nil {
				parts[i].Text, parts[i].Blob = sheet.TruncateText(title, 80)+"\n"+drawing.Describe(), events.Hash{}
			}
		}
	}
}
