package edit

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"spiral/events"
	"spiral/events/config"
	"spiral/events/lazy"
	"spiral/harness/assets"
	"spiral/templates/film/artifact"
	"spiral/templates/film/breakdown"
	"spiral/templates/film/continuity"
	"spiral/templates/film/language"
	"spiral/templates/film/screenplay"
	"spiral/templates/film/sheet"
)

func speechName(scene, number string, index int) string {
	return "sound/" + scene + "/" + number + "-line-" + strconv.Itoa(index+1)
}

// voiceSource states what provides the voices of a shot.
type voiceSource int

const (
	// speechTool is the department's speech model.
	speechTool voiceSource = iota
	// pendingClip is a clip that will speak the lines. The builtin voices are used until it exists.
	pendingClip
	speakingClip
	// ownFootage is a person's video with audio.
	ownFootage
)

// findVoiceSource returns the source of the voices of shot, whose picture orders are pictureOrders.
func (r *reader) findVoiceSource(shot sceneShot, pictureOrders []assets.Order) voiceSource {
	clip := r.GetNamedAsset(clipName(shot))
	if still := r.GetNamedAsset(shot.takeName()); clip.IsUsable() && clip.ByPerson && clip.Asset.HasAudio || still.IsUsable() && still.ByPerson && still.Asset.HasAudio {
		return ownFootage
	}
	index := slices.IndexFunc(pictureOrders, func(order assets.Order) bool { return order.Name == clipName(shot) })
	switch {
	case index < 0:
		return speechTool
	case clip.IsUsable() && clip.HasSpeech:
		return speakingClip
	case !clip.IsUsable() && pictureOrders[index].Recipe.Parameters.Speaker != "":
		return pendingClip
	}
	return speechTool
}

// listSpeechOrders returns an order for each line of shot that its picture does not speak.
func (r *reader) listSpeechOrders(shot *Shot, source voiceSource, filmLanguage string) (orders []assets.Order) {
	isBuiltin := source == pendingClip || r.Council().SelectMedia("sound", events.Speech).Model == config.BuiltinMedia
	for i, line := range shot.Spec.Lines {
		name, spokenText := speechName(shot.Scene, shot.Spec.Number, i), breakdown.StripParentheticals(line.Text)
		// Keep a paid voice under a person's footage, so that rejecting the footage costs nothing.
		if len(sheet.SplitWords(spokenText)) == 0 || source == speakingClip || source == ownFootage && !r.GetNamedAsset(name).IsPaid {
			continue
		}
		castSheetPath := r.castSheetPath(line.Speaker)
		order := assets.Order{
			Name: name, Department: "sound", Gate: production, Target: shot.Path, LockPaths: []string{shot.Path, castSheetPath},
			IsDeferred: true, IsFree: source == pendingClip, Recipe: events.Recipe{Tool: events.Speech, Prompt: spokenText},
		}
		parameters := &order.Recipe.Parameters
		parameters.Speaker, parameters.CharacterIndexes = cmp.Or(line.Speaker, "NARRATOR"), []int{r.styleIndexByName[strings.ToUpper(line.Speaker)]}
		parameters.SpeakerDescription = joinNonEmpty("; ", append(r.readSheet(castSheetPath).GetAll("Voice", "Appearance"), r.findIntroduction(line.Speaker))...)
		parameters.Language = language.Detect(spokenText, filmLanguage)
		// The voice id names a voice of the department's speech model, which may not be the builtin one.
		if !order.IsFree {
			parameters.Voice = r.readSheet(castSheetPath).Get("Voice id")
		}
		if !isBuiltin {
			parameters.Direction = r.findDirection(shot.Scene, line)
			order.LockPaths = append(order.LockPaths, artifact.PerformancePath.Expand(shot.Scene))
		}
		orders = append(orders, order)
	}
	return orders
}

var parentheticalPattern = lazy.Regexp(`\(([^()]+)\)`)

// findDirection returns how a line is played: its parentheticals, and then the speaker's note in the scene's performance sheet.
func (r *reader) findDirection(scene string, line artifact.Line) string {
	// A model's shot may omit the parentheticals of the script.
	speeches := r.listDirectedSpeeches(scene)
	if text := continuity.NewText(line.Text); !parentheticalPattern().MatchString(line.Text) {
		if i := slices.IndexFunc(speeches, func(speech artifact.Line) bool {
			return strings.EqualFold(speech.Speaker, line.Speaker) && continuity.NewText(breakdown.StripParentheticals(speech.Text)) == text
		}); i >= 0 {
			line = speeches[i]
		}
	}
	var parentheticals []string
	for _, match := range parentheticalPattern().FindAllStringSubmatch(line.Text, -1) {
		parentheticals = append(parentheticals, match[1])
	}
	playingNote, performanceSheet := "", r.readSheet(artifact.PerformancePath.Expand(scene))
	for _, row := range performanceSheet.Rows {
		if strings.EqualFold(performanceSheet.GetCell(row, "Cue"), line.Speaker) {
			playingNote = performanceSheet.GetCell(row, "Plays it")
		}
	}
	// The builtin model's note lists the speaker's parentheticals, each of which applies to only one line.
	noteClauses := slices.DeleteFunc(strings.Split(playingNote, "; "), func(clause string) bool {
		return slices.ContainsFunc(speeches, func(speech artifact.Line) bool {
			return strings.Contains(strings.ToLower(speech.Text), "("+strings.ToLower(clause)+")")
		})
	})
	return joinNonEmpty("; ", append([]string{strings.Join(parentheticals, ", ")}, noteClauses...)...)
}

// listDirectedSpeeches returns the speeches of a scene's script that have a parenthetical.
func (r *reader) listDirectedSpeeches(scene string) []artifact.Line {
	if speeches, isCached := r.speechesByScene[scene]; isCached {
		return speeches
	}
	var speeches []artifact.Line
	for _, element := range screenplay.ParseScene(r.readText(screenplay.ScenePath(scene))).Elements {
		if element.Kind == screenplay.Character {
			speeches = append(speeches, artifact.Line{Speaker: element.Speaker})
		} else if len(speeches) > 0 && (element.Kind == screenplay.Parenthetical || element.Kind == screenplay.Dialogue) {
			speeches[len(speeches)-1].Text += " " + element.Text
		}
	}
	r.speechesByScene[scene] = slices.DeleteFunc(speeches, func(speech artifact.Line) bool { return !parentheticalPattern().MatchString(speech.Text) })
	return r.speechesByScene[scene]
}

// maxLanguageSampleBytes limits the dialogue from which the film's language is detected.
const maxLanguageSampleBytes = 8000

// findLanguage returns the language that the title page states, or else that of the dialogue of shots.
func (r *reader) findLanguage(shots []Shot) string {
	titlePage := sheet.Sheet{Fields: screenplay.ParseScene(r.readText(screenplay.FrontPath)).Title}
	if tag := language.ParseName(titlePage.Get("Language")); tag != "" {
		return tag
	}
	var dialogue, action strings.Builder
	for i := 0; i < len(shots) && dialogue.Len() < maxLanguageSampleBytes; i++ {
		for _, line := range shots[i].Spec.Lines {
			dialogue.WriteString(breakdown.StripParentheticals(line.Text) + "\n")
		}
		if action.Len() < maxLanguageSampleBytes {
			action.WriteString(shots[i].Spec.Action + "\n")
		}
	}
	// The action decides if the dialogue is too short to.
	return cmp.Or(language.Detect(dialogue.String(), language.Detect(action.String(), "")), language.English)
}
