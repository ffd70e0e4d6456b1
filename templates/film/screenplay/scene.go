// Package screenplay reads screenplays and divides them into one file a scene.
//
// [Read] converts a file in any [Format] to a [Draft]. [BuildFiles] converts a
// draft to a project's files, so that each scene keeps its file name from draft to
// draft. [ParseScene] parses one of those files into a [Scene].
//
// The reader follows Fountain 1.1, and departs from it where writers do:
//
//   - Spaces at the end of a line mean nothing, so "CUT TO: " is a transition.
//   - A heading in capitals needs no empty line after it, and no heading needs
//     one after a section, a synopsis, a transition, a note or another heading.
//   - Headings, cues and transitions may be emphasised.
//   - FADE IN:, FADE OUT. and CUT TO BLACK. are transitions without forcing.
//
// [ParseScene] reads stored files, so its rules must not change. [Read] instead rewrites what they would misread, such as a
// numbered heading. PDF, Word and typeset plain text are classified by one layout reader.
//
// The package does no I/O.
package screenplay

import "spiral/templates/film/sheet"

// A Scene is the parsed text of one scene, or of the front matter.
type Scene struct {
	Title    []sheet.Field // the title page's fields, set only for front matter; a value may span lines
	Heading  Heading       // the first heading, or zero if there is none
	Elements []Element
	Notes    []Note
}

// An Element is one typed piece of a scene. A scene's own heading is not among
// its elements, but any later heading in the same text is.
type Element struct {
	Kind Kind
	Text string // the text without markup, indentation, notes or boneyard; may span lines
	Line int    // 1-based start line in the parsed text
	Cue         // set on a Character and on every element of its speech
	// Marker is set on an Action or Centred element that is an act marker, a cast list or a shot.
	Marker Marker
}

// A Note is a [[remark]] that the writer left for readers of the source.
type Note struct {
	Text string
	Line int
}

// Kind is the type of an element.
type Kind string

// The Kind values.
const (
	SceneHeading  Kind = "heading"
	Action        Kind = "action"
	Character     Kind = "character"
	Parenthetical Kind = "parenthetical"
	Dialogue      Kind = "dialogue"
	Lyric         Kind = "lyric"
	Transition    Kind = "transition"
	Centred       Kind = "centred"
	Section       Kind = "section"
	Synopsis      Kind = "synopsis"
	PageBreak     Kind = "page-break"
)

// ParseScene parses Fountain text. It cannot fail, because unrecognized text is action.
func ParseScene(text string) Scene {
	doc := classifyDocument(normalizeText(text))
	scene := Scene{Title: doc.title, Notes: doc.notes}
	var cue Cue
	for _, l := range doc.lines {
		switch {
		case l.kind == "":
		case l.kind == SceneHeading && scene.Heading.Line == 0:
			scene.Heading = parseHeading(l.stripMarkers(), l.number)
		case l.kind == Character:
			cue = parseCue(l.stripMarkers())
			fallthrough
		default:
			scene.Elements = append(scene.Elements, l.toElement(cue))
		}
	}
	scene.Notes = dropMarkerNotes(scene.Notes, scene.Elements)
	return scene
}
