package loadtest

import (
	"cmp"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"spiral/events"
	"spiral/events/bundle"
	"spiral/templates/film/artifact"
	"spiral/templates/film/breakdown"
	"spiral/templates/film/screenplay"
	"spiral/templates/film/sheet"
)

// writerByTask maps the name of each of the film's model tasks to the function that writes its files.
var writerByTask = map[string]func(*job) bundle.Answer{
	"terms": (*job).writeTerms, "requirements": (*job).writeRequirements, "treatment": (*job).writeTreatment, "write": (*job).writeScript,
	"bible": (*job).writeBible, "cast": (*job).writeCast, "sets": (*job).writeSets, "props": (*job).writeProps, "review": (*job).writeVerdicts,
	"playing": (*job).writePlaying, "light": (*job).writeLight, "changes": (*job).writeRecord, "cues": (*job).writeCues, "coverage": (*job).writeShots,
	"draw": (*job).writeDrawing, "stage": (*job).writeStaging,
}

const maxPropCount = 30

var (
	secondsPattern    = regexp.MustCompile(`(\d+)-second`)
	sceneCountPattern = regexp.MustCompile(`(\d+|three) scenes`)
	aspectPattern     = regexp.MustCompile(`9:16|16:9`)
	leadPattern       = regexp.MustCompile(`([A-Z][a-z]+), an? `)
	objectPattern     = regexp.MustCompile(`\bred (\w+)`)
	nounPattern       = regexp.MustCompile(`\b(?:[Aa]n?|[Tt]he) (?:` + colorPattern + ` )?([a-z]{4,})\b`)
)

// findGroup returns the last group of the first match of pattern in text, or fallback.
func findGroup(pattern *regexp.Regexp, text, fallback string) string {
	if match := pattern.FindStringSubmatch(text); match != nil {
		return match[len(match)-1]
	}
	return fallback
}

func (j *job) writeTarget(format string, args ...any) bundle.Answer {
	return bundle.Answer{Files: []events.File{{Path: j.Target, Text: fmt.Sprintf(format, args...)}}}
}

func (j *job) writeTerms() bundle.Answer {
	brief := j.readText(artifact.BriefPath)
	return j.writeTarget("# Terms\n- Title: The Night Shift\n- Running time: %s\n- Aspect ratio: %s\n- Tone: wistful and patient\n",
		cmp.Or(strings.Replace(secondsPattern.FindString(brief), "-second", " seconds", 1), "no limit"), findGroup(aspectPattern, brief, "16:9"))
}

func (j *job) writeRequirements() bundle.Answer {
	out := sheet.Sheet{Title: "Requirements", Columns: []string{"Id", "Requirement", "Source"}}
	for _, sentence := range breakdown.SplitSentences(sheet.CollapseSpaces(j.readText(artifact.BriefPath))) {
		for clause := range strings.SplitSeq(sentence, " and ") {
			out.AddRow(fmt.Sprint("R", len(out.Rows)+1), "The film keeps to this: "+clause, quoteStart(clause))
		}
	}
	return j.writeTarget("%s", out)
}

var pitches = []string{
	"We follow one night's work from the find to the return. The frame stays with the finder, and we learn last who was watching her.",
	"Rain on glass sets a rhythm, and memories surface between each task. Music carries us towards dawn, where a stranger waits.",
	"Three long takes, almost motionless, hold an empty town. Whatever matters happens at their edges, quietly, without explanation.",
}

func (j *job) writeTreatment() (answer bundle.Answer) {
	if len(j.listOwnFiles()) == 0 {
		answer = j.writeTarget(`# Treatment
- Direction: %s
- Idea: someone who works while the town sleeps finds a thing that is not hers, and carries it until she meets its owner
- Turn: the owner has been watching her through the window every night, and left it there on purpose
- Ending: the thing changes hands without a word, and she goes back to her work in the first light
- Move: still frames that wait for her, and one slow push at the turn
- Key: only the lamps that the place has, and the dawn
`, append(j.Case.Directions, "classical")[0])
	}
	for i, direction := range j.Case.Directions {
		answer.Treatments = append(answer.Treatments, events.Treatment{Direction: direction, Pitch: pitches[i%len(pitches)]})
	}
	return answer
}

// writeScript writes the number of scenes that the brief asks for, or one for every 30 seconds. Each has 20 words for every 7
// seconds.
func (j *job) writeScript() (answer bundle.Answer) {
	if len(j.listOwnFiles()) > 0 {
		return answer
	}
	brief := j.readText(artifact.BriefPath)
	seconds, _ := strconv.Atoi(findGroup(secondsPattern, brief, "180")) // the patterns match only numbers, and "three"
	sceneCount, _ := strconv.Atoi(strings.Replace(findGroup(sceneCountPattern, brief, strconv.Itoa(seconds/30+1)), "three", "3", 1))
	lead, object := findGroup(leadPattern, brief, "Ana"), findGroup(objectPattern, brief, "key")
	answer.Files = []events.File{{Path: screenplay.FrontPath, Text: "Title: The Night Shift\n"}}
	for i := range sceneCount {
		location, partner := []string{"BAKERY", "BACK ALLEY", "BUS STOP", "MARKET", "STAIRWELL"}[i%5], []string{"Idris", "Mina", "Osman"}[i%3]
		text := fmt.Sprintf("INT. %s - NIGHT\n\n= %s looks for the owner, and asks %s. (%ds)\n\n%s, flour to the elbows, lifts a red %s into the light of the lamp. %s waits by the door.\n",
			location, lead, partner, seconds/sceneCount, strings.ToUpper(lead), object, strings.ToUpper(partner))
		for beat := range max(seconds/sceneCount/7-1, 1) {
			text += fmt.Sprintf("\n%s turns the %s over %d times, and lays it on the tray.\n\n%s\nSomebody has one cold hand tonight.\n", lead, object, i+beat+2, strings.ToUpper([]string{lead, partner}[beat%2]))
		}
		answer.Files = append(answer.Files, events.File{Path: screenplay.ScenePath(fmt.Sprintf("%02d0-%s", i+1, artifact.FileStem(location))), Text: text})
	}
	return answer
}

func (j *job) writeBible() bundle.Answer {
	aspect := cmp.Or(findGroup(aspectPattern, j.readText(artifact.TermsPath), ""), "2.39:1")
	answer := j.writeTarget(`# Look bible
- Aspect ratio: %s
- Style: naturalistic live action, 35mm film, fine grain, soft contrast
- Lenses: spherical primes, wide open at night
- Framing: one figure low in the frame, with room above for the light
- Light: every key comes from a source that the scene has
- Palette: slate and flour white, with sodium amber
`, aspect)
	if aspect == "2.39:1" && len(j.Case.Questions) == 0 {
		answer.Asks = []bundle.Ask{{Question: "What aspect ratio is the film?", Changes: "Every frame.", Options: []string{aspect, "1.85:1", "16:9", "4:3"}, Guess: aspect, Blocking: true}}
	}
	return answer
}

func (j *job) parseScenes() (scenes []breakdown.Scene) {
	for _, name := range artifact.ListInFilmOrder(j.request.ListFiles(bundle.Input), artifact.ScriptPath) {
		scenes = append(scenes, breakdown.ParseScene(j.readText(screenplay.ScenePath(name))))
	}
	return scenes
}

// writeSheets writes a sheet for each name that has none, if this is the task's first wake or canAdd is true.
func (j *job) writeSheets(fieldsByName map[string]string, canAdd bool) (answer bundle.Answer) {
	if !canAdd && (len(j.listOwnFiles()) > 0 || slices.Contains(j.Case.OmittedParts, j.Target)) {
		return answer
	}
	for _, name := range slices.Sorted(maps.Keys(fieldsByName)) {
		path := j.Target + artifact.FileStem(name) + ".md"
		if j.readText(path) == "" && !slices.ContainsFunc(answer.Files, func(file events.File) bool { return file.Path == path }) {
			answer.Files = append(answer.Files, events.File{Path: path, Text: "# " + name + "\n" + fieldsByName[name]})
		}
	}
	return answer
}

func (j *job) writeCast() bundle.Answer {
	fieldsByName := map[string]string{}
	for _, scene := range j.parseScenes() {
		for _, character := range scene.Characters {
			fieldsByName[character.Name] = "- Part: supporting\n- Appearance: a wiry figure of 35, cropped dark hair, pale eyes, long jaw, a nick through the left eyebrow\n" +
				"- Wardrobe: faded canvas work jacket, oatmeal roll-neck, charcoal trousers, salt-stained boots\n- Voice: low, quick, flat when lying\n"
		}
	}
	return j.writeSheets(fieldsByName, true)
}

func (j *job) writeSets() bundle.Answer {
	fieldsByName := map[string]string{}
	for _, scene := range j.parseScenes() {
		fieldsByName[cmp.Or(scene.Sluglines[0].Location, "NOWHERE")] = "- Description: a narrow brick room, cream paint peeling above a tiled skirting; a steel table left under one caged lamp; " +
			"plank shelves along the right wall; a glazed door at the back, with a worn stone step\n"
	}
	return j.writeSheets(fieldsByName, true)
}

// writeProps writes a sheet for each of the most frequent nouns of the action.
func (j *job) writeProps() bundle.Answer {
	scenes, countByNoun, colorByNoun := j.parseScenes(), map[string]int{}, map[string]string{}
	for _, scene := range scenes {
		for _, match := range nounPattern.FindAllStringSubmatch(strings.Join(scene.ActionSentences(), " "), -1) {
			countByNoun[match[2]]++
			colorByNoun[match[2]] = cmp.Or(colorByNoun[match[2]], match[1])
		}
	}
	nouns := slices.SortedFunc(maps.Keys(countByNoun), func(a, b string) int { return cmp.Or(cmp.Compare(countByNoun[b], countByNoun[a]), cmp.Compare(a, b)) })
	fieldsByName := map[string]string{}
	for _, noun := range nouns[:min(len(nouns), len(scenes), maxPropCount)] {
		fieldsByName[strings.ToUpper(noun)] = fmt.Sprintf("- Description: a %s %s the size of a hand, worn smooth at the edges, with one mended seam and a maker's mark\n", cmp.Or(colorByNoun[noun], "plain"), noun)
	}
	return j.writeSheets(fieldsByName, false)
}

func (j *job) writeVerdicts() bundle.Answer {
	out := sheet.Sheet{Columns: []string{"Id", "Verdict", "Where", "Evidence"}}
	for _, requirement := range artifact.ReadRequirements(j.readText(artifact.RequirementsPath)) {
		out.AddRow(requirement.ID, string(artifact.Met), artifact.WholeFilm, "Each scene's shots show it, and no shot contradicts it.")
	}
	return j.writeTarget("%s\n", out)
}
