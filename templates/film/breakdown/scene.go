// Package breakdown analyzes one scene: its location and time, its visible and off-screen characters, its passages in order, and
// its duration.
//
// A breakdown depends on no other scene's text. It needs only the film's [Roster] to find silent characters. Headings, cues and capitals are
// recognized in any language. Heuristics that depend on word meaning are mostly English.
package breakdown

import (
	"cmp"
	"slices"
	"strings"

	"spiral/templates/film/screenplay"
	"spiral/templates/film/sheet"
)

// Kind is the type of a passage.
type Kind int

// The Kind values.
const (
	Action Kind = iota
	Speech
	Title
	Transition
)

// Voice is the source of a speech, as marked in its cue.
type Voice string

// The Voice values.
const (
	OnScreen  Voice = ""
	OffScreen Voice = "O.S."
	VoiceOver Voice = "V.O."
)

// Passage is a paragraph of action, a whole speech, a title or a transition.
type Passage struct {
	Kind     Kind
	Text     string
	Slugline Slugline
	// Speakers lists the names in the cue. A cue such as "ANN AND BO" has several.
	Speakers []string
	Voice    Voice
	// Directions are the speech's parentheticals, without brackets.
	Directions []string
	// IsDual is true for a speech that is spoken simultaneously with the previous speech.
	IsDual bool
	IsSung bool
	// IsIntercut is true for a passage that alternates between the two ends of a call.
	IsIntercut bool
	// extension is the extension of the cue. isRelayed is true if Voice was inferred from a device.
	extension string
	isRelayed bool
}

// Scene is the breakdown of one scene file.
type Scene struct {
	// Number is the shooting script's scene number, such as "8A", or empty.
	Number string
	// IsOmitted is true for the placeholder of a scene that was cut. It has no passages.
	IsOmitted bool
	// IsTruncated is true if a passage was cut at screenplay.MaxPassageBytes.
	IsTruncated bool
	// Sluglines has one entry for each heading, and at least one.
	Sluglines []Slugline
	Passages  []Passage
	// Characters lists the speakers in order of their first line, then the silent characters.
	Characters []Character
	// Doubtful lists the names in the action that lack evidence of a person on screen. It has no on-screen character.
	Doubtful []Citation
	// ImpliedCast lists the doubtful names that are a common noun for a part of the roster, as in "the girl".
	ImpliedCast []Citation
	// References lists the pronouns and groups that the scene does not resolve. Doubtful also has them.
	References []Reference
	Synopsis   string
	// PageEighths is the scene's length in eighths of a page.
	PageEighths int
	// EndsWithIntercut is true if the last paragraph announces that the next scene is intercut with this one.
	EndsWithIntercut bool
	// listedCast has the names in the scene's cast lists.
	listedCast []string
	// localRoster has the names of Characters.
	localRoster Roster
}

// Citation is a name, with the sentence of the script that it comes from.
type Citation struct{ Name, Passage string }

// ParseScene returns the breakdown of a scene's Fountain text, without a roster.
func ParseScene(text string) Scene {
	scene := parsePassages(text)
	scene.assignCast(&Roster{})
	return scene
}

// parsePassages returns a scene without its characters.
func parsePassages(text string) Scene {
	parsedScene := screenplay.ParseScene(text)
	scene := Scene{Sluglines: []Slugline{newSlugline(parsedScene.Heading)}, Number: parsedScene.Heading.Number, IsOmitted: parsedScene.Heading.IsOmitted()}
	if scene.IsOmitted {
		return scene
	}
	scene.PageEighths = countEighths(parsedScene)
	parsedScene.Elements = scene.removeMarkers(parsedScene.Elements)
	for i, element := range parsedScene.Elements {
		element.Text = scene.truncatePassage(element.Text)
		if previousElement := parsedScene.Elements[max(i-1, 0)]; element.Kind == screenplay.Centred && previousElement.Kind == element.Kind && previousElement.Line+1 == element.Line {
			scene.Passages[len(scene.Passages)-1].Text += " / " + sheet.CollapseSpaces(element.Text)
		} else {
			scene.addElement(element)
		}
	}
	for i := range scene.Passages { // A speech may have many elements.
		scene.Passages[i].Text = scene.truncatePassage(scene.Passages[i].Text)
	}
	scene.Passages = slices.DeleteFunc(scene.Passages, func(p Passage) bool { return p.Text == "" && p.Kind != Speech })
	scene.markIntercut()
	return scene
}

// truncatePassage returns at most screenplay.MaxPassageBytes of text, and sets IsTruncated if text is longer.
func (s *Scene) truncatePassage(text string) string {
	if len(text) <= screenplay.MaxPassageBytes {
		return text
	}
	s.IsTruncated = true
	return strings.ToValidUTF8(text[:screenplay.MaxPassageBytes-len("…")], "") + "…"
}

// removeMarkers returns elements without act markers and cast lists, and records the names in the cast lists.
func (s *Scene) removeMarkers(elements []screenplay.Element) []screenplay.Element {
	return slices.DeleteFunc(elements, func(element screenplay.Element) bool {
		if element.Marker == screenplay.CastList {
			for _, item := range sheet.SplitList(strings.Trim(element.Text, "() ")) {
				s.listedCast = append(s.listedCast, SplitCueNames(StripParentheticals(item))...)
			}
		}
		return element.Marker == screenplay.CastList || element.Marker.IsAct()
	})
}

func (s *Scene) addElement(element screenplay.Element) {
	passage := Passage{Text: sheet.CollapseSpaces(element.Text), Slugline: s.Sluglines[len(s.Sluglines)-1]}
	switch element.Kind {
	case screenplay.SceneHeading:
		s.Sluglines = append(s.Sluglines, ParseSlugline(element.Text))
		return
	case screenplay.Synopsis:
		s.Synopsis = cmp.Or(s.Synopsis, passage.Text)
		return
	case screenplay.Section, screenplay.PageBreak:
		return
	case screenplay.Dialogue, screenplay.Parenthetical, screenplay.Lyric:
		if lastIndex := len(s.Passages) - 1; element.Speaker != "" && lastIndex >= 0 && s.Passages[lastIndex].Kind == Speech {
			s.Passages[lastIndex].appendElement(element)
			return
		}
		passage.IsSung = element.Kind == screenplay.Lyric
	case screenplay.Character:
		if directionCuePattern().MatchString(element.Speaker) {
			break
		}
		passage.Kind, passage.Text, passage.extension = Speech, "", element.Extension
		passage.Speakers, passage.Voice, passage.IsDual = SplitCueNames(element.Speaker), classifyVoice(element.Cue), element.IsDual
	case screenplay.Centred:
		passage.Kind = Title
	case screenplay.Transition:
		passage.Kind = Transition
	case screenplay.Action:
	}
	s.Passages = append(s.Passages, passage)
}

var singingWords = sheet.NewWordSet("singing sings sung")

func (p *Passage) appendElement(element screenplay.Element) {
	if element.Kind == screenplay.Parenthetical {
		p.Directions = append(p.Directions, strings.Trim(sheet.CollapseSpaces(element.Text), "() "))
		p.IsSung = p.IsSung || singingWords.OccursIn(element.Text)
		return
	}
	if len(p.Text) <= screenplay.MaxPassageBytes {
		p.Text = strings.TrimSpace(p.Text + " " + sheet.CollapseSpaces(element.Text))
	}
	p.IsSung = p.IsSung || element.Kind == screenplay.Lyric
}

// ActionSentences returns the sentences of the scene's action, in order.
func (s *Scene) ActionSentences() []string {
	var sentences []string
	for _, passage := range s.Passages {
		if passage.Kind == Action {
			sentences = append(sentences, SplitSentences(passage.Text)...)
		}
	}
	return sentences
}

// FindDualDialogue returns the index in Passages of each speech that is spoken simultaneously with the previous speech.
func (s *Scene) FindDualDialogue() []int {
	var indexes []int
	for i, passage := range s.Passages {
		if passage.IsDual && i > 0 && s.Passages[i-1].Kind == Speech {
			indexes = append(indexes, i)
		}
	}
	return indexes
}
