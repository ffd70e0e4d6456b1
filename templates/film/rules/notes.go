package rules

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"spiral/events"
	"spiral/events/bundle"
	"spiral/templates/film/artifact"
	"spiral/templates/film/breakdown"
	"spiral/templates/film/checks"
	"spiral/templates/film/sheet"
)

// listNotes returns the free-text requests about path, oldest first: people's notes, and other models' FLAGs that the Director
// upheld.
func (w wake) listNotes(path string) []bundle.Dispute {
	return slices.DeleteFunc(slices.Clone(w.Disputes), func(d bundle.Dispute) bool {
		target := cmp.Or(d.Revise, d.Target)
		appliesToPath := target == path || strings.HasSuffix(target, "/") && strings.HasPrefix(path, target)
		return !appliesToPath || !isFreeTextRequest(d)
	})
}

// isFreeTextRequest reports whether d is a standing note, or an upheld FLAG that no check raised.
func isFreeTextRequest(d bundle.Dispute) bool {
	return !d.Detached && !d.IsWithdrawal && (d.ByPerson || d.Decision == events.Uphold && checks.ParseKind(d.Reason) == "")
}

func noteText(note bundle.Dispute) string {
	return sheet.CollapseSpaces(note.Reason + " " + note.Suggested)
}

// valueFromNotes returns the last non-zero value that parse finds in the notes on path, or fallback.
func valueFromNotes[T comparable](w wake, path string, parse func(string) T, fallback T) T {
	for _, note := range w.listNotes(path) {
		fallback = cmp.Or(parse(noteText(note)), fallback)
	}
	return fallback
}

// applyNotes adds every note to d as a Note field. A note of the form "Key: value" also sets that field.
func (w wake) applyNotes(d *draft) {
	for _, note := range w.listNotes(d.path) {
		field, ok := sheet.ParseField(sheet.CollapseSpaces(note.Reason))
		if !ok || field.Value == "" || computedFields.Has(sheet.SplitWords(field.Key)[0]) || d.Replace(field.Key, field.Value) {
			continue
		}
		if i := slices.IndexFunc(optionalFields, func(key string) bool { return strings.EqualFold(key, field.Key) }); i >= 0 {
			d.Add(optionalFields[i], field.Value)
		}
	}
	for _, note := range w.listNotes(d.path) {
		d.Add("Note", bundle.FormatNoteCopy(noteText(note), note.By))
	}
}

// optionalFields lists the fields that an artifact omits while they are empty, and that a note may add.
var optionalFields = []string{
	"Action", "Cast", "Composition", "Description", artifact.InPointField, "Key", "Lens", "Light", "Line", "Move", "Out", "Palette", "Sound", "Text", "Tone", "Weather",
}

// listUnusedNotes returns the disputes that isSelected accepts and that change nothing in a task's output except its Note fields.
func (w wake) listUnusedNotes(runTask func(wake) taskResult, filesWithNotes []events.File, isSelected func(bundle.Dispute) bool) (unusedNotes []string) {
	for i, note := range w.Disputes {
		if !isSelected(note) {
			continue
		}
		wakeWithoutNote := wake{new(*w.Request)}
		wakeWithoutNote.Disputes = slices.Delete(slices.Clone(w.Disputes), i, i+1)
		if slices.EqualFunc(filesWithNotes, wakeWithoutNote.buildAnswer(runTask(wakeWithoutNote)).Files, equalWithoutNotes) {
			unusedNotes = append(unusedNotes, strconv.Quote(sheet.TruncateText(note.Reason, breakdown.MaxBeatLength)))
		}
	}
	return unusedNotes
}

func equalWithoutNotes(a, b events.File) bool {
	stripNotes := func(text string) string {
		parsedSheet := sheet.Parse(text)
		parsedSheet.Fields = slices.DeleteFunc(parsedSheet.Fields, func(field sheet.Field) bool { return field.Key == "Note" })
		return parsedSheet.String()
	}
	return a == b || a.Path == b.Path && stripNotes(a.Text) == stripNotes(b.Text)
}

// computedFields contains the first word of each field that a note cannot overwrite, because a rule parses the note itself or
// derives the field.
var computedFields = sheet.NewWordSet("note ruling running allowed aspect duration")

// findUpheldRuling returns the text of the Director's latest ruling that upheld a FLAG with this reason.
func (w wake) findUpheldRuling(reason string) (string, bool) {
	for _, d := range slices.Backward(w.Disputes) {
		if d.Reason == reason && d.Decision == events.Uphold {
			return cmp.Or(d.Ruling, "Upheld."), true
		}
	}
	return "", false
}
