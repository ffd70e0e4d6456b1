package checks

import (
	"fmt"
	"slices"
	"strings"

	"spiral/events"
	"spiral/events/bundle"
	"spiral/events/lazy"
	"spiral/templates/film/artifact"
	"spiral/templates/film/breakdown"
	"spiral/templates/film/screenplay"
	"spiral/templates/film/sheet"
)

// Misspelling is a cue that appears to be a typo for the name of a part with more speeches.
type Misspelling struct {
	Cue, Name string
	// Scenes lists the scenes that use the cue.
	Scenes []string
}

// Reason returns the reason text of the misspelling's FLAG.
func (s Misspelling) Reason() string {
	return TwoSpellings.formatReason(fmt.Sprintf("the cue %s looks like a slip for %s.", s.Cue, s.Name))
}

var misspellingReasonPattern = lazy.Regexp(`the cue (.+) looks like a slip for (.+)\.$`)

// ParseMisspelling extracts Cue and Name from the text that Reason returns.
func ParseMisspelling(reason string) (Misspelling, bool) {
	match := misspellingReasonPattern().FindStringSubmatch(reason)
	if match == nil {
		return Misspelling{}, false
	}
	return Misspelling{Cue: match[1], Name: match[2]}, true
}

// FindMisspellings returns the misspelt cues among parts, which must be sorted by descending speech count.
func FindMisspellings(parts []artifact.Part) []Misspelling {
	var misspellings []Misspelling
	misspeltNames := map[string]bool{}
	for _, part := range parts {
		// Skip an intentional name: one that the action introduces, or whose character talks with the similarly named character.
		if part.SpeechCount == 0 || part.Introduction != "" || part.IsDistinct {
			continue
		}
		i := slices.IndexFunc(parts, func(primaryPart artifact.Part) bool {
			return !misspeltNames[primaryPart.Name] && isDominantSpelling(primaryPart, part) && breakdown.AreSimilarNames(primaryPart.Name, part.Name)
		})
		if i >= 0 {
			misspeltNames[part.Name] = true
			misspellings = append(misspellings, Misspelling{part.Name, parts[i].Name, sheet.RemoveDuplicates(slices.Concat(part.SpeakingScenes, part.HeardScenes))})
		}
	}
	return misspellings
}

// isDominantSpelling reports whether primaryPart's name is established and rarePart has comparatively few speeches.
func isDominantSpelling(primaryPart, rarePart artifact.Part) bool {
	isEstablished := primaryPart.Introduction != "" && primaryPart.SpeechCount >= rarePart.SpeechCount || primaryPart.SpeechCount > rarePart.SpeechCount
	return isEstablished && (rarePart.SpeechCount <= 2 || rarePart.SpeechCount*4 <= primaryPart.SpeechCount)
}

func checkSpelling(request *bundle.Request) bundle.Answer {
	var flags []bundle.Flag
	sheetByName := indexCastSheets(listProposedFiles(request))
	for _, misspelling := range FindMisspellings(artifact.AggregateParts(artifact.ParseInFilmOrder(listCheckedFiles(request), artifact.CastSheetPath), nil)) {
		primaryPart := sheetByName[misspelling.Name]
		if slices.Contains(primaryPart.cues, misspelling.Cue) {
			continue
		}
		flags = append(flags, bundle.Flag{
			Target: screenplay.ScenePath(misspelling.Scenes[0]), Against: primaryPart.path, Severity: events.Revise, Reason: misspelling.Reason(),
			Suggested: fmt.Sprintf("Cast %s and %s as one part, or correct the cue.", misspelling.Cue, misspelling.Name),
		})
	}
	return bundle.Answer{Flags: flags}
}

type castSheet struct {
	path string
	cues []string
}

func indexCastSheets(files []events.File) map[string]castSheet {
	sheetByName := map[string]castSheet{}
	for _, file := range files {
		if _, isSpellings := artifact.SpellingsPath.Match(file.Path); !isSpellings {
			parsedSheet := sheet.Parse(strings.ToUpper(file.Text))
			sheetByName[parsedSheet.Title] = castSheet{file.Path, parsedSheet.GetList("Also cued as")}
		}
	}
	return sheetByName
}
