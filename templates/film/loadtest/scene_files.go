package loadtest

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"spiral/events"
	"spiral/events/bundle"
	"spiral/templates/film/artifact"
	"spiral/templates/film/breakdown"
	"spiral/templates/film/continuity"
	"spiral/templates/film/screenplay"
	"spiral/templates/film/sheet"
)

const (
	// maxRowCount is the number of rows in the record of a scene that has enough entities, not counting changes of costume.
	maxRowCount = 6
	// wordsPerShot is the number of words after which the next passage starts a new shot.
	wordsPerShot = 14
)

var costumePattern = regexp.MustCompile(`(\w+) puts on an? (\w+) (\w+)`)

// quoteStart returns the first words of text, in a form that fits a table cell.
func quoteStart(text string) string {
	words := strings.Fields(strings.ReplaceAll(text, "|", " "))
	return strings.Join(words[:min(len(words), 5)], " ")
}

func (j *job) parseScene() (scene breakdown.Scene, heading string) {
	scene = breakdown.ParseScene(j.readText(screenplay.ScenePath(j.Subject)))
	return scene, scene.Sluglines[0].Heading
}

func (j *job) writePlaying() bundle.Answer {
	scene, heading := j.parseScene()
	out := sheet.Sheet{Title: heading, Columns: []string{"Cue", "Presence", "Does", "Plays it"}}
	for _, character := range scene.Characters {
		out.AddRow(character.Name, map[bool]string{true: "seen", false: "only heard"}[character.IsOnScreen], "keeps both hands busy, and looks up late", "to make the other speak first")
	}
	return j.writeTarget("%s", out)
}

func (j *job) writeLight() bundle.Answer {
	_, heading := j.parseScene()
	return j.writeTarget("# %s\n- Light: one caged work lamp overhead and to the left, hard, little fill, 3200K\n- Palette: #0b1320, #2f4562, #e3b56b\n", heading)
}

func (j *job) writeRecord() bundle.Answer {
	scene, heading := j.parseScene()
	record, entities := continuity.Record{Strand: continuity.MainStrand, Gap: continuity.SameDay}, artifact.ReadEntities(j.listFiles())
	if scene.Sluglines[0].Period() == breakdown.Day {
		record.Gap = continuity.AnotherDay
	}
	record.Cast, record.HasCast = listOnScreenCast(&scene), true
	addFact := func(fact continuity.Fact) {
		isListed := slices.ContainsFunc(record.Facts, func(other continuity.Fact) bool {
			return other.Label() == fact.Label() && other.IsChange == fact.IsChange
		})
		if !isListed && continuity.NewText(fact.Passage) != "" && (len(record.Facts) < maxRowCount || fact.Span == continuity.ForFilm && fact.Aspect != continuity.Holder) {
			record.Facts = append(record.Facts, fact)
		}
	}
	addFact(continuity.Fact{Entity: continuity.World, Aspect: continuity.Weather, Value: "dry and still", Span: continuity.ForDay, Passage: quoteStart(heading)})
	addFact(continuity.Fact{Entity: continuity.World, Aspect: continuity.TimeOfDay, Value: cmp.Or(strings.ToLower(scene.Sluglines[0].Time), "day"), Span: continuity.ForScene, Passage: quoteStart(heading)})
	for i, sentence := range scene.ActionSentences() {
		if match := costumePattern.FindStringSubmatch(sentence); match != nil {
			addFact(continuity.Fact{Entity: strings.ToUpper(match[1]), Aspect: match[3], Value: match[2] + ", worn", IsChange: true, Span: continuity.ForFilm, Passage: match[0]})
		}
		for _, prop := range entities.ListMentionedProps(sentence) {
			addFact(continuity.Fact{Entity: prop, Aspect: continuity.Holder, Value: "nobody; on the table", IsChange: i > 1, Span: continuity.ForFilm, Passage: quoteStart(sentence)})
		}
		for _, name := range listNamedCast(&scene, sentence) {
			addFact(continuity.Fact{Entity: name, Aspect: "sleeves", Value: "pushed up and dusty", Span: continuity.ForDay, Passage: quoteStart(sentence)})
		}
	}
	return j.writeTarget("%s", record.ToSheet(heading))
}

func listNamedCast(scene *breakdown.Scene, text string) []string {
	return slices.DeleteFunc(listOnScreenCast(scene), func(name string) bool { return !breakdown.MentionsName(strings.ToUpper(text), name) })
}

func listOnScreenCast(scene *breakdown.Scene) (names []string) {
	for _, character := range scene.Characters {
		if character.IsOnScreen {
			names = append(names, character.Name)
		}
	}
	return names
}

func (j *job) writeCues() bundle.Answer {
	scene, heading := j.parseScene()
	out := sheet.Sheet{Title: heading, Columns: []string{"Kind", "Cue", "At"}}
	out.Add("Ambience", "room tone, a far-off road, a pipe that ticks as it cools")
	var speakers []string
	for i, passage := range scene.Passages {
		switch {
		case passage.Kind == breakdown.Speech && passage.Voice == breakdown.OnScreen:
			speakers = append(speakers, passage.Speakers...)
		case passage.Kind == breakdown.Speech:
			out.AddRow("voice", strings.Join(passage.Speakers, " and ")+", unseen, close and dry", quoteStart(passage.Text))
		case i%2 == 0:
			out.AddRow("effect", "cloth and a footstep on boards, near, in the room", quoteStart(passage.Text))
		}
	}
	out.AddList("Sync dialogue", sheet.RemoveDuplicates(speakers))
	return j.writeTarget("%s", out)
}

// writeShots writes the shots that are new, or whose action or lines differ from the current file's.
func (j *job) writeShots() (answer bundle.Answer) {
	scene, _ := j.parseScene()
	state := continuity.ReadSceneState(j.Subject, j.readText(artifact.StatePath.Expand(j.Subject)))
	var paths []string
	for start, end := 0, 0; start < len(scene.Passages) || len(paths) == 0; start = end {
		for wordCount := 0; end < len(scene.Passages) && wordCount < wordsPerShot; end++ {
			wordCount += len(strings.Fields(scene.Passages[end].Text))
		}
		number := fmt.Sprintf("%02d", len(paths)+1)
		shot, path := buildShot(&scene, scene.Passages[start:end], state.Props), artifact.ShotPath(j.Subject, number)
		shot.Title, paths = "Shot "+number, append(paths, path)
		if current := sheet.Parse(j.readText(path)); !slices.Equal(current.GetAll("Action", "Line"), shot.GetAll("Action", "Line")) {
			answer.Files = append(answer.Files, events.File{Path: path, Text: shot.String()})
		}
	}
	for _, file := range j.listOwnFiles() {
		if !slices.Contains(paths, file.Path) {
			answer.Delete = append(answer.Delete, file.Path)
		}
	}
	return answer
}

func buildShot(scene *breakdown.Scene, passages []breakdown.Passage, props []string) (shot sheet.Sheet) {
	var action string
	var cast, lines []string
	for _, passage := range passages {
		speaker := strings.Join(passage.Speakers, " AND ")
		switch {
		case passage.Kind != breakdown.Speech:
			action += " " + passage.Text
		case passage.Voice == breakdown.OnScreen:
			cast, lines = append(cast, passage.Speakers...), append(lines, speaker+": "+passage.Text)
		default:
			lines = append(lines, fmt.Sprintf("%s (%s): %s", speaker, passage.Voice, passage.Text))
		}
	}
	// Name each prop without its color, as Camera's skill requires.
	action = colorWordPattern.ReplaceAllString(action, "")
	cast = sheet.RemoveDuplicates(append(cast, listNamedCast(scene, action)...))
	// Frame one end of an intercut call, as the skill requires.
	if slices.ContainsFunc(passages, func(passage breakdown.Passage) bool { return passage.IsIntercut }) {
		cast = cast[:min(len(cast), 1)]
	}
	shot.Add("Framing", []string{"medium", "close-up", "two-shot"}[len(passages)%3])
	shot.AddList("Cast", cast)
	shot.AddList("Props", slices.DeleteFunc(slices.Clone(props), func(prop string) bool { return !breakdown.MentionsName(strings.ToUpper(action), prop) }))
	shot.Add("Composition", "the nearer figure left at the table, the door behind and to the right")
	shot.Add("Lens", "50mm")
	shot.Add("Move", "static")
	shot.Add("Duration", "6s")
	shot.Add("Action", cmp.Or(action, "The speaker holds the other's look, and then glances down at the table."))
	shot.Add("Line", lines...)
	return shot
}

var colorWordPattern = regexp.MustCompile(`\b` + colorPattern + ` `)
