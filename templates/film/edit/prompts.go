package edit

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"spiral/events"
	"spiral/events/lazy"
	"spiral/templates/film/artifact"
	"spiral/templates/film/breakdown"
	"spiral/templates/film/continuity"
	"spiral/templates/film/screenplay"
	"spiral/templates/film/sheet"
)

// composePrompt describes a whole shot in prose, from the sheets of the entities in its frame and their state at that shot.
func (r *reader) composePrompt(shot sceneShot) string {
	if shot.Text != "" {
		return r.composeTitlePrompt(shot)
	}
	return joinSentences(
		joinClauses(shot.Framing, shot.Lens, shot.Move), addLabel("First frame", shot.Composition), addLabel("Action", shot.Action),
		r.describeContents(shot, nil, describeAspect(&shot.Shot, continuity.World, continuity.Weather)), r.readSheet(artifact.BiblePath).Get("Aspect ratio"),
	)
}

func (r *reader) composeTitlePrompt(shot sceneShot) string {
	return joinSentences(fmt.Sprintf("A title card that reads %q", shot.Text), r.describeStyle())
}

const noOverlaySentence = "No captions, borders or watermarks"

// maxPlacementWords is the number of words per person up to which a composition only places the cast in the frame.
const maxPlacementWords = 5

// composeStillPrompt describes the first frame of shot. It includes the action only if the composition does not describe the frame.
func (r *reader) composeStillPrompt(shot sceneShot, labelledNames []string) string {
	if shot.Text != "" {
		return r.composeTitlePrompt(shot)
	}
	action := ""
	if len(strings.Fields(shot.Composition)) <= maxPlacementWords*len(shot.Cast) {
		action = addLabel("It shows the first moment of this action", shot.Action)
	}
	return joinSentences(
		joinNonEmpty(": ", "One frame of a film", joinClauses(shot.Framing, shot.Lens)), shot.Composition, action,
		r.describeContents(shot, labelledNames, continuity.FindState(shot.States, continuity.World, continuity.Weather)), r.describePalette(), noOverlaySentence,
	)
}

// firstFrameLabel is the label of a shot's still among the references of its end frame.
const firstFrameLabel = "FIRST FRAME of this shot"

// composeEndFramePrompt describes the last frame of shot, relative to the reference with firstFrameLabel.
func (r *reader) composeEndFramePrompt(shot sceneShot, labelledNames []string) string {
	// Clear the composition, which describes the first frame, so that the description states who holds each prop.
	shot.States, shot.Composition = applyChanges(&shot.Shot), ""
	camera := "The camera and the framing are unchanged"
	if isTravellingMove(shot.Move) {
		camera = "The camera has completed this move: " + shot.Move
	}
	return joinSentences(
		"The last frame of the film shot that begins with the reference labelled FIRST FRAME", camera,
		addLabel("It shows the moment after this action", shot.Action),
		r.describeContents(shot, labelledNames, continuity.FindState(shot.States, continuity.World, continuity.Weather)), noOverlaySentence,
	)
}

// clipInputs states what a video model receives besides the prompt.
type clipInputs struct {
	hasFirstFrame, hasSpeech bool
	// seconds is the length of the clip that the model generates.
	seconds       int
	labelledNames []string
}

// composeClipPrompt describes the motion of shot. It describes the picture too, unless the model receives the first frame.
func (r *reader) composeClipPrompt(shot sceneShot, inputs clipInputs) string {
	weather := continuity.FindState(shot.States, continuity.World, continuity.Weather)
	sentences := []string{"One continuous shot of a film, without cuts"}
	if inputs.hasFirstFrame {
		sentences = append(append(sentences, "It starts on the given first frame"), r.identifyEntities(&shot.Shot, inputs.labelledNames)...)
		sentences = append(sentences, r.describeWeather(shot, weather))
	} else {
		sentences = append(sentences, joinClauses(shot.Framing, shot.Lens), addLabel("First frame", shot.Composition), r.describeContents(shot, inputs.labelledNames, weather))
	}
	sentences = append(sentences, addLabel("Camera", shot.Move), addLabel("Action", shot.Action), addLabel("By the end", strings.Join(describeChanges(&shot.Shot), "; ")))
	if shot.Duration > 0 && inputs.seconds > int(shot.Duration) {
		sentences = append(sentences, fmt.Sprintf("All of this takes the first %s, and then the shot holds", events.FormatCount(int(shot.Duration), "second")))
	}
	return joinSentences(append(sentences, r.describeSpeech(shot, inputs.hasSpeech), "No music, captions or subtitles")...)
}

// identifyEntities returns one sentence for each person and prop in shot, which lets a model find the entity in the first frame.
func (r *reader) identifyEntities(shot *artifact.Shot, labelledNames []string) (sentences []string) {
	for i, name := range slices.Concat(shot.Cast, shot.Props) {
		description := describeDesign(r.designs.Find(name))
		if i < len(shot.Cast) {
			description = r.describePerson(name)
		}
		sentences = append(sentences, addLabel(name, removeHexColours(shortenDescription(description))))
	}
	if len(labelledNames) > 0 {
		sentences = append(sentences, "Each looks as in the references labelled with its name")
	}
	return sentences
}

// listSpokenLines returns the lines of shot that have words outside their parentheticals.
func listSpokenLines(shot *artifact.Shot) []artifact.Line {
	return slices.DeleteFunc(slices.Clone(shot.Lines), func(line artifact.Line) bool {
		return len(sheet.SplitWords(breakdown.StripParentheticals(line.Text))) == 0
	})
}

// describeSpeech quotes the lines of shot with their voices if hasSpeech is set. Otherwise it only states who is seen speaking.
func (r *reader) describeSpeech(shot sceneShot, hasSpeech bool) string {
	var sentences []string
	for _, line := range listSpokenLines(&shot.Shot) {
		speaker, isVisible := cmp.Or(line.Speaker, "A narrator"), line.Voice == breakdown.OnScreen && slices.Contains(shot.Cast, line.Speaker)
		if !hasSpeech {
			if isVisible {
				sentences = append(sentences, speaker+" is seen speaking")
			}
			continue
		}
		if !isVisible {
			speaker += ", who is not in the frame,"
		}
		manner := joinNonEmpty("; ", addLabel("voice", r.readSheet(r.castSheetPath(line.Speaker)).Get("Voice")), addLabel("played", r.findDirection(shot.scene, line)))
		if manner != "" {
			manner = " (" + manner + ")"
		}
		sentences = append(sentences, speaker+" says"+manner+`: "`+breakdown.StripParentheticals(line.Text)+`"`)
	}
	if !hasSpeech {
		sentences = sheet.RemoveDuplicates(sentences)
	}
	return cmp.Or(joinSentences(sentences...), "Nobody in the frame speaks")
}

// describeContents describes the entities, the setting, the light and the style of shot.
func (r *reader) describeContents(shot sceneShot, labelledNames []string, weather string) string {
	return removeHexColours(joinSentences(append(r.describeEntities(&shot.Shot, labelledNames),
		joinClauses(map[screenplay.Setting]string{screenplay.Interior: "interior", screenplay.Exterior: "exterior"}[shot.Setting], strings.ToLower(shot.Time)),
		addLabel("Set dressing", r.readSheet(artifact.LightPath.Expand(shot.scene)).Get("Dressing")),
		r.describeWeather(shot, weather), addLabel("Light", cmp.Or(shot.Light, r.readSheet(artifact.LightPath.Expand(shot.scene)).Get("Light"))), r.describeStyle(),
	)...))
}

// describeWeather labels weather, or else the weather on the scene's lighting sheet. It omits dry weather that shot does not change.
func (r *reader) describeWeather(shot sceneShot, weather string) string {
	if weather == "dry" && continuity.FindState(shot.Changes, continuity.World, continuity.Weather) == "" {
		return ""
	}
	label := "Weather"
	if shot.Setting == screenplay.Interior {
		label = "Weather outside"
	}
	return addLabel(label, cmp.Or(weather, r.readSheet(artifact.LightPath.Expand(shot.scene)).Get("Weather")))
}

// describeStyle returns the bible's style, or else its tone.
func (r *reader) describeStyle() string {
	bible := r.readSheet(artifact.BiblePath)
	return removeHexColours(cmp.Or(bible.Get("Style"), addLabel("Tone", bible.Get("Tone"))))
}

// describePalette returns the bible's palette, or "" if the palette has only colour codes.
func (r *reader) describePalette() string {
	return addLabel("Palette", strings.Trim(removeHexColours(r.readSheet(artifact.BiblePath).Get("Palette")), ", "))
}

var hexColourPattern = lazy.Regexp(`,? ?(\(#[[:xdigit:]]{6}\)|#[[:xdigit:]]{6}\b)`)

// removeHexColours removes colour codes, which generators tend to draw as text.
func removeHexColours(text string) string { return hexColourPattern().ReplaceAllString(text, "") }

// composeReferencePrompt describes one view of an entity. Every view but the primary one is generated from the primary one.
func (r *reader) composeReferencePrompt(subject *entity, selectedView view) string {
	const backdrop = "Plain light grey backdrop, even neutral light"
	var sentences []string
	switch {
	case selectedView != subject.primaryView():
		pose := map[view]string{sideView: "in profile, facing left", backView: "from directly behind"}[selectedView]
		sentences = []string{"A reference image of " + subject.name + ", exactly as in the reference labelled " + subject.name + ", seen " + pose,
			"The same person, clothes and backdrop, alone, at full length, with arms at the sides"}
	case subject.kind == artifact.CastEntity:
		sentences = []string{"A reference image of one character, alone, at full length, facing the camera, with a neutral expression and both hands empty and visible",
			cmp.Or(addLabel(subject.name, r.describePerson(subject.name)), subject.name), backdrop}
	case subject.kind == artifact.PropEntity:
		sentences = []string{"A reference image of one object, alone and whole, in three-quarter view", cmp.Or(addLabel(subject.name, describeDesign(r.designs.Find(subject.name))), subject.name), backdrop}
	default:
		sentences = []string{"A reference image of one location, without people, in a wide view at eye level that shows its layout", cmp.Or(addLabel(subject.name, describeDesign(r.designs.FindLocation(subject.name))), subject.name),
			map[screenplay.Setting]string{screenplay.Interior: "interior", screenplay.Exterior: "exterior"}[breakdown.ReadSetting(r.readSheet(subject.path).Get("Setting"))], "Even neutral light"}
	}
	return removeHexColours(joinSentences(append(sentences, r.describeStyle(), noOverlaySentence)...))
}
