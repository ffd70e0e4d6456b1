package rules

import (
	"cmp"
	"fmt"
	"slices"

	"spiral/events"
	"spiral/events/bundle"
	"spiral/templates/film/artifact"
	"spiral/templates/film/breakdown"
	"spiral/templates/film/screenplay"
	"spiral/templates/film/sheet"
)

// NoTitle is the title in the terms of a film that has none.
const NoTitle = "Untitled"

func writeTerms(w wake) taskResult {
	brief, frontMatter := w.inputText(artifact.BriefPath), w.inputText(screenplay.FrontPath)
	var titlePage sheet.Sheet
	for _, field := range screenplay.ParseScene(frontMatter).Title {
		titlePage.Add(field.Key, field.Value)
	}
	out := sheet.Sheet{Title: "Terms"}
	out.Add("Title", cmp.Or(titlePage.Get("Title"), sheet.Parse(brief).Get("Title"), NoTitle))
	out.Add("Written by", titlePage.Get("Author", "Authors"))
	runningTime := "no limit"
	if limit := valueFromNotes(w, artifact.TermsPath, artifact.ReadLimit, artifact.ReadLimit(brief)); limit > 0 {
		runningTime = "at most " + limit.FormatClock()
	}
	out.Add("Running time", runningTime)
	if aspect := valueFromNotes(w, artifact.TermsPath, artifact.FindAspectInText, artifact.FindAspectInText(brief)); aspect > 0 {
		out.Add("Aspect ratio", aspect.String())
	}
	out.Add("Tone", sheet.Parse(brief).Get("Tone", "Mood", "Style"))
	if describeOpening(frontMatter) != "" {
		out.Add("Not scheduled", "the action before the first heading, in "+screenplay.FrontPath+". Give it a heading to have it shot.")
	}
	return taskResult{summary: "Set the terms. Running time: " + runningTime + ".", drafts: []draft{{artifact.TermsPath, out}}}
}

// describeOpening returns the beat of any action before the first heading, or "". A single passage there is treated as an
// epigraph.
func describeOpening(frontMatter string) string {
	scene := breakdown.ParseScene(frontMatter)
	passages := slices.DeleteFunc(slices.Clone(scene.Passages), func(p breakdown.Passage) bool {
		return p.Kind != breakdown.Action && p.Kind != breakdown.Speech
	})
	if len(passages) < 2 {
		return ""
	}
	return scene.SummarizeBeat()
}

func writeRoster(w wake) taskResult {
	_, scripts := screenplay.ListScenes(w.ListFiles(bundle.Input))
	if len(scripts) == 0 {
		return taskResult{summary: "There is no scene, and so no roster."}
	}
	out := breakdown.BuildRoster(scripts).ToSheet()
	return taskResult{summary: "Listed " + events.FormatCount(len(out.Rows), "name") + ".", drafts: []draft{{artifact.RosterPath, out}}}
}

func writeBreakdown(w wake) taskResult {
	scene := w.parseScene()
	heading := scene.Sluglines[0].Heading
	var oneLiner sheet.Sheet
	oneLiner.Add("Beat", scene.SummarizeBeat())
	oneLiner.Add("Led by", string(classifyLead(&scene)))
	return taskResult{
		summary: fmt.Sprintf("Broke down %s: %s pages, %s.", heading, breakdown.FormatEighths(scene.PageEighths), events.FormatIrregularCount(len(scene.Characters), "person", "people")),
		drafts: []draft{
			{artifact.CastSheetPath.Expand(w.Subject), artifact.BuildCastSheet(scene.Characters)},
			{artifact.OneLinerPath.Expand(w.Subject), oneLiner},
			{artifact.SetPath.Expand(w.Subject), sheet.Sheet{Title: heading}},
			{artifact.BreakdownPath.Expand(w.Subject), buildBreakdownSheet(&scene)},
		},
	}
}

func buildBreakdownSheet(scene *breakdown.Scene) sheet.Sheet {
	slugline := scene.Sluglines[0]
	out := sheet.Sheet{Title: slugline.Heading}
	out.Add("Setting", string(slugline.Setting))
	out.Add("Location", slugline.Location)
	out.Add("Time", slugline.Time)
	out.Add("Pages", breakdown.FormatEighths(scene.PageEighths))
	if scene.IsTruncated {
		out.Add("Incomplete", fmt.Sprintf("only the first %d KiB of a paragraph or speech is broken down", screenplay.MaxPassageBytes>>10))
	}
	out.AddList("Cast", listCharacterNames(scene, true))
	out.AddList("Voices", listCharacterNames(scene, false))
	for _, citation := range scene.Doubtful {
		out.Add("Doubtful", citation.Name+": "+citation.Excerpt())
	}
	var markedPhrases []string
	for _, sentence := range scene.ActionSentences() {
		markedPhrases = append(markedPhrases, listMarkedElements(scene, sentence)...)
	}
	out.AddList("Marked by the writer", sheet.RemoveDuplicates(markedPhrases))
	out.AddList("Weather", matchSceneKeywords(weatherRules, scene))
	out.Columns = []string{"Category", "Element", "Passage"}
	for _, element := range scene.FindElements() {
		out.AddRow(string(element.Category), element.Name, element.Excerpt())
	}
	return out
}

// listCharacterNames returns the names of the on-screen characters or, if isOnScreen is false, of those who are only heard.
func listCharacterNames(scene *breakdown.Scene, isOnScreen bool) []string {
	var names []string
	for _, character := range scene.Characters {
		if character.IsOnScreen == isOnScreen {
			names = append(names, character.Name)
		}
	}
	return names
}

// listMarkedElements returns the upper-case phrases in sentence that are not character names.
func listMarkedElements(scene *breakdown.Scene, sentence string) []string {
	return slices.DeleteFunc(breakdown.FindAllCapsPhrases(sentence), func(phrase string) bool {
		return slices.ContainsFunc(scene.Characters, func(p breakdown.Character) bool { return breakdown.MentionsName(phrase, p.Name) })
	})
}
