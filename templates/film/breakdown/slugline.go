package breakdown

import (
	"cmp"
	"strings"

	"spiral/templates/film/screenplay"
	"spiral/templates/film/sheet"
)

// Period is a time of day, for lighting. It is empty for relative times such as "LATER".
type Period string

// The Period values.
const (
	Day   Period = "DAY"
	Night Period = "NIGHT"
	Dawn  Period = "DAWN"
	Dusk  Period = "DUSK"
)

// Slugline is the location and time of a passage.
type Slugline struct {
	Heading  string
	Setting  screenplay.Setting
	Location string
	// Time is the time of day as written in the heading.
	Time string
}

// ParseSlugline parses a scene heading.
func ParseSlugline(heading string) Slugline {
	return newSlugline(screenplay.ParseScene("." + strings.TrimLeft(heading, ". ") + "\n").Heading)
}

func newSlugline(heading screenplay.Heading) Slugline {
	return Slugline{
		Heading:  cmp.Or(sheet.CollapseSpaces(heading.Text), "NO HEADING"),
		Setting:  heading.Setting,
		Location: heading.Location,
		Time:     heading.Time,
	}
}

var (
	interiorWords = sheet.NewWordSet("int interior inside indoor indoors")
	exteriorWords = sheet.NewWordSet("ext exterior outside outdoor outdoors")
)

// ReadSetting returns the setting that text names, or "".
func ReadSetting(text string) screenplay.Setting {
	switch isInterior, isExterior := interiorWords.OccursIn(text), exteriorWords.OccursIn(text); {
	case isInterior && isExterior:
		return screenplay.InteriorExterior
	case isInterior:
		return screenplay.Interior
	case isExterior:
		return screenplay.Exterior
	}
	return ""
}

var periodWords = []struct {
	period Period
	words  sheet.WordSet
}{
	{Dawn, sheet.NewWordSet("dawn sunrise daybreak aube")},
	{Dusk, sheet.NewWordSet("dusk sunset twilight nightfall magic golden evening soir sera abend вечер 夕方")},
	{Night, sheet.NewWordSet("night midnight nighttime nuit noche noite notte nacht ночь 夜 밤")},
	{Day, sheet.NewWordSet("day daytime morning afternoon noon midday jour matin día dia mañana tarde giorno tag morgen день утро 日 昼 朝 白天 낮")},
}

// ReadPeriods returns the periods that text names, such as two for "DAY TO NIGHT".
func ReadPeriods(text string) []Period {
	var periods []Period
	for _, word := range sheet.SplitWords(text) {
		for _, candidate := range periodWords {
			if candidate.words.Has(word) {
				periods = append(periods, candidate.period)
			}
		}
	}
	return periods
}

// Period returns the first period that Time names.
func (p Slugline) Period() Period { return cmp.Or(ReadPeriods(p.Time)...) }
