package rules

import (
	"fmt"
	"strings"

	"spiral/events"
	"spiral/events/bundle"
	"spiral/templates/film/artifact"
	"spiral/templates/film/breakdown"
	"spiral/templates/film/screenplay"
	"spiral/templates/film/sheet"
)

// leadElement is the dominant element of a scene or of the film.
type leadElement string

const (
	ledByStory leadElement = "story"
	ledByImage leadElement = "image"
	ledByMusic leadElement = "music"
)

// classifyLead classifies scene by word counts: music if more words are sung than spoken, story if over a quarter are spoken.
func classifyLead(scene *breakdown.Scene) leadElement {
	var spokenWordCount, sungWordCount, totalWordCount int
	for _, passage := range scene.Passages {
		wordCount := breakdown.CountWords(passage.Text)
		totalWordCount += wordCount
		if passage.IsSung {
			sungWordCount += wordCount
		} else if passage.Kind == breakdown.Speech {
			spokenWordCount += wordCount
		}
	}
	switch {
	case sungWordCount > spokenWordCount:
		return ledByMusic
	case spokenWordCount*4 > totalWordCount:
		return ledByStory
	}
	return ledByImage
}

// Every request has the outline, so the beats of a film with more than maxFullOutlineScenes scenes are cut to shortBeatLength.
const maxFullOutlineScenes, shortBeatLength = 100, 56

func writeOutline(w wake) taskResult {
	out := sheet.Sheet{Title: "Spine", Columns: []string{"Scene", "Beat"}}
	sceneCountByLead := map[leadElement]int{}
	oneLiners := artifact.ParseInFilmOrder(w.ListFiles(bundle.Input), artifact.OneLinerPath)
	var numbers []string
	for _, oneLiner := range oneLiners {
		numbers = append(numbers, oneLiner.Get(artifact.SceneNumberKey))
		sceneCountByLead[leadElement(strings.ToLower(oneLiner.Get("Led by")))]++
		beat := oneLiner.Get("Beat")
		if len(oneLiners) > maxFullOutlineScenes {
			beat = sheet.TruncateText(beat, shortBeatLength)
		}
		out.AddRow(oneLiner.Scene, beat)
	}
	if len(out.Rows) == 0 {
		return taskResult{summary: "There is no scene to outline."}
	}
	addNumberColumn(&out.Table, numbers)
	filmLead := chooseFilmLead(sceneCountByLead, len(out.Rows))
	out.Add("Led by", string(filmLead))
	out.Add("Because", fmt.Sprintf("of %s, talk carries %d, pictures %d and song %d",
		events.FormatCount(len(out.Rows), "scene"), sceneCountByLead[ledByStory], sceneCountByLead[ledByImage], sceneCountByLead[ledByMusic]))
	out.Add("Before the first scene", describeOpening(w.inputText(screenplay.FrontPath)))
	return taskResult{
		summary: fmt.Sprintf("Outlined %s in the writer's own words. The film is led by %s.", events.FormatCount(len(out.Rows), "scene"), filmLead),
		drafts:  []draft{{artifact.OutlinePath, out}},
	}
}

// chooseFilmLead returns the element that leads most scenes. Music needs only a quarter of them, as a musical has few sung
// scenes.
func chooseFilmLead(sceneCountByLead map[leadElement]int, sceneCount int) leadElement {
	switch {
	case sceneCountByLead[ledByMusic]*4 >= sceneCount:
		return ledByMusic
	case sceneCountByLead[ledByImage] > sceneCountByLead[ledByStory]:
		return ledByImage
	}
	return ledByStory
}
