package rules

import (
	"cmp"
	"slices"
	"strings"

	"spiral/templates/film/artifact"
	"spiral/templates/film/breakdown"
	"spiral/templates/film/screenplay"
	"spiral/templates/film/sheet"
)

// lightingScheme is the lighting for a time of day. palette is ordered from shadow to highlight.
type lightingScheme struct{ interiorLight, exteriorLight, palette string }

var schemeByPeriod = map[breakdown.Period]lightingScheme{
	breakdown.Day:   {"window daylight from one side, soft fill, 5600K", "sun behind the subject, bounced fill, 5600K", "#3b4a54, #b9a98c, #f4efe2"},
	breakdown.Night: {"low key from practical lamps, dark windows, 3200K", "cool backlight, deep shadow, little fill, 4300K", "#0b1320, #2f4562, #e3b56b"},
	breakdown.Dawn:  {"first blue light at the windows, lamps off, 7000K", "cold skylight with a low warm rim, 7000K", "#2b3350, #8f9bb8, #f3cdb0"},
	breakdown.Dusk:  {"last sun at the windows, lamps coming on, 3800K", "low amber sun, long shadows, 3500K", "#2e2238, #b5603c, #f6c37a"},
	"":              {"as the scene before", "as the scene before", "#2b2b2b, #8a8a8a, #e8e8e8"},
}

func defaultLight(slugline breakdown.Slugline) string {
	switch s := schemeByPeriod[slugline.Period()]; {
	case slugline.Setting == screenplay.Interior:
		return s.interiorLight
	case slugline.Setting == screenplay.InteriorExterior && s.interiorLight != s.exteriorLight:
		return "outside, " + s.exteriorLight + "; inside, " + s.interiorLight
	default:
		return s.exteriorLight
	}
}

// keywordRule maps keywords in the action to the condition that they imply.
type keywordRule struct {
	words       sheet.WordSet
	implication string
}

func newKeywordRule(words, implication string) keywordRule {
	return keywordRule{sheet.NewWordSet(words), implication}
}

var (
	weatherRules = []keywordRule{
		newKeywordRule("rain raining rains downpour drizzle pluie lluvia", "rain"),
		newKeywordRule("thunderstorm thunder lightning orage tormenta gewitter", "storm"),
		newKeywordRule("snow snowing blizzard neige nieve schnee", "snow"),
		newKeywordRule("fog mist brouillard niebla nebel", "fog"),
	}
	lightSourceRules = []keywordRule{
		newKeywordRule("candle candles candlelight bougie kerze", "candles"),
		newKeywordRule("campfire firelight fireplace flames bonfire", "fire"),
		newKeywordRule("lamp lamps lantern lanterns lampe lámpara", "lamps"),
		newKeywordRule("flashlight flashlights torch", "a hand torch"),
		newKeywordRule("headlights headlamps", "headlights"),
		newKeywordRule("moonlight moonlit", "the moon"),
		newKeywordRule("spotlight spotlights", "a spotlight"),
		newKeywordRule("neon fluorescent", "tubes"),
		newKeywordRule("television tv", "a screen"),
	}
)

// negationWords exclude a sentence from keyword matching, as in "The rain has stopped."
var negationWords = sheet.NewWordSet("no not without stopped")

func matchSceneKeywords(rules []keywordRule, scene *breakdown.Scene) []string {
	return matchKeywords(rules, scene.Sluglines[0].Location+" "+strings.Join(slices.DeleteFunc(scene.ActionSentences(), negationWords.OccursIn), " "))
}

func matchKeywords(rules []keywordRule, text string) []string {
	var implications []string
	words := sheet.SplitWords(text)
	for _, s := range rules {
		if slices.ContainsFunc(words, s.words.Has) {
			implications = append(implications, s.implication)
		}
	}
	return implications
}

// sceneLight returns the light of a scene's first slugline.
func sceneLight(scene *breakdown.Scene, bible sheet.Sheet) string {
	slugline := scene.Sluglines[0]
	keyLight := defaultLight(slugline)
	switch practicals := matchSceneKeywords(lightSourceRules, scene); {
	case len(scene.ActionSentences()) == 0 && slices.ContainsFunc(scene.Passages, isTitle) && slugline.Setting == "":
		return "none: titles only"
	case slugline.Period() == breakdown.Day && slugline.Setting == screenplay.Exterior && len(matchSceneKeywords(weatherRules, scene)) > 0:
		keyLight = "overcast top light, no hard shadow, 6500K"
	case slugline.Period() != breakdown.Day && len(practicals) > 0:
		keyLight += "; keyed by " + sheet.JoinWithAnd(practicals)
	}
	return applyBibleLight(keyLight, bible)
}

// applyBibleLight returns light, or the bible's Light field if it is not motivatedLight, followed by the bible's Key field.
func applyBibleLight(light string, bible sheet.Sheet) string {
	if statedLight := bible.Get("Light"); statedLight != "" && statedLight != motivatedLight {
		light = statedLight
	}
	if keyStyle := bible.Get("Key"); keyStyle != "" {
		light += "; " + keyStyle
	}
	return light
}

func writeLight(w wake) taskResult {
	scene := w.parseScene()
	slugline := scene.Sluglines[0]
	bible := sheet.Parse(w.inputText(artifact.BiblePath))
	keyLight, weatherConditions := sceneLight(&scene, bible), matchSceneKeywords(weatherRules, &scene)
	if statedWeather := bible.Get("Weather"); statedWeather != "" {
		weatherConditions = []string{statedWeather}
	}
	out := sheet.Sheet{Title: slugline.Heading}
	out.Add("Light", keyLight)
	out.AddList("Weather", weatherConditions)
	out.Add("Palette", cmp.Or(bible.Get("Palette"), schemeByPeriod[slugline.Period()].palette))
	return taskResult{summary: "Lit " + slugline.Heading + ": " + keyLight + ".", drafts: []draft{{artifact.LightPath.Expand(w.Subject), out}}, offers: w.offerOneSource(&scene)}
}

func isTitle(p breakdown.Passage) bool { return p.Kind == breakdown.Title }
