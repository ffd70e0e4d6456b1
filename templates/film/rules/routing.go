package rules

import (
	"cmp"

	"spiral/events"
	"spiral/events/bundle"
	"spiral/templates/film/artifact"
	"spiral/templates/film/sheet"
)

// pathByNoteKey maps the first word of a note of the form "Key: value" to the artifact that has such a field.
var pathByNoteKey = map[string]string{
	"light": artifact.BiblePath, "key": artifact.BiblePath, "palette": artifact.BiblePath, "weather": artifact.BiblePath,
	"move": artifact.BiblePath, "framing": artifact.BiblePath, "lens": artifact.BiblePath, "lenses": artifact.BiblePath, "aspect": artifact.BiblePath,
	"tone": artifact.TermsPath, "title": artifact.TermsPath, "direction": artifact.TreatmentPath,
}

// routeProjectNote orders the revision of the artifact whose rules can apply a note on the whole film, if there is one.
func routeProjectNote(d bundle.Dispute) bundle.Ruling {
	var path string
	if field, isField := sheet.ParseField(sheet.CollapseSpaces(d.Reason)); isField {
		path = pathByNoteKey[cmp.Or(sheet.SplitWords(field.Key)...)]
	}
	switch {
	case path != "":
	case artifact.ReadLimit(d.Reason) > 0:
		path = artifact.TermsPath
	case artifact.FindAspectInText(d.Reason) > 0:
		path = artifact.BiblePath
	default:
		return bundle.Ruling{Decision: events.Uphold, Reason: "The builtin rules cannot tell what this note changes, so it only stands as a requirement. A language model can carry it out."}
	}
	return bundle.Ruling{Decision: events.Uphold, Reason: "The note sets a field of " + path + ".", Orders: []bundle.Order{{Path: path, Change: d.Reason}}}
}
