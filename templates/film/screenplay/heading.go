package screenplay

import (
	"slices"
	"strings"

	"spiral/events/lazy"
	"spiral/templates/film/sheet"
)

// A Heading is a parsed scene heading. Location and Time are upper-cased, as they print, so that they compare equal across
// scenes.
type Heading struct {
	Text     string // the heading as written, without emphasis or scene number
	Setting  Setting
	Location string // such as "HOUSE - KITCHEN"
	Time     string // such as "NIGHT" or "MOMENTS LATER"; empty if not recognised
	Number   string // the scene number, such as "12A"
	Line     int    // 1-based line number
}

var omittedPattern = lazy.Regexp(`(?i)^\(?(SCENES? [\d\pL ,&–-]+ )?(OMITTED|OMIT|DELETED)\)?\.?$|^(SCENES? )?\d[\d\pL ,&–-]* OMITTED\.?$|^OMITTED ?[-–(:]| [-–] OMITTED$|\(OMITTED\)$`)

// IsOmitted reports whether the heading is a shooting script's placeholder for a scene that was cut.
func (h Heading) IsOmitted() bool {
	return len(h.Text) <= maxLabelBytes && omittedPattern().MatchString(h.Text)
}

var (
	// headingPrefixPattern matches Fountain's heading prefixes. They exclude EXT/INT, which needs a leading period.
	headingPrefixPattern = lazy.Regexp(`(?i)^(INT\.?/EXT|I\.?/E|INT|EXT|EST)[. \t]`)
	sceneNumberPattern   = lazy.Regexp(`\s*#([\pL\pN.-]+)#$`)
	dashPattern          = lazy.Regexp(` -+ ?|-+ |--+| ?[–—] ?`)
	bracketedPattern     = lazy.Regexp(`\([^()]*\)|\[[^\[\]]*\]`)
)

func hasHeadingPrefix(text string) bool {
	return headingPrefixPattern().MatchString(stripEmphasis(text))
}

// isHeading reports whether line i is a heading, given that one may start there.
func isHeading(lines []line, i int) bool {
	text := lines[i].text
	if rest, isForced := strings.CutPrefix(text, "."); isForced {
		return rest != "" && !strings.ContainsAny(rest[:1], ". \t")
	}
	prefix := headingPrefixPattern().FindString(stripEmphasis(text))
	return prefix != "" && (sheet.IsUpperCase(prefix) || endsParagraph(lines, i))
}

func parseHeading(text string, lineNumber int) Heading {
	h := Heading{Text: text, Line: lineNumber}
	if m := sceneNumberPattern().FindStringSubmatch(text); m != nil {
		h.Text, h.Number = strings.TrimSuffix(text, m[0]), m[1]
	}
	var rest string
	h.Setting, rest = cutSetting(strings.ToUpper(sheet.CollapseSpaces(h.Text)))
	h.Location, h.Time = cutTime(strings.Trim(rest, " .-–—"))
	return h
}

// cutTime splits a heading at the first dash-separated part that is a time of day or, if there is none, at a last word that is a
// time of day. It drops bracketed text, and anything after the time.
func cutTime(text string) (location, time string) {
	parts := dashPattern().Split(sheet.CollapseSpaces(bracketedPattern().ReplaceAllString(text, " ")), -1)
	parts = slices.DeleteFunc(parts, func(p string) bool { return p == "" })
	if len(parts) == 0 {
		return text, ""
	}
	for i := 1; i < len(parts); i++ {
		if firstPart, _, _ := strings.Cut(parts[i], "/"); isTime(firstPart) {
			return strings.Join(parts[:i], " - "), strings.Trim(firstPart, " .")
		}
	}
	location = strings.Join(parts, " - ")
	if i := strings.LastIndexAny(location, " ,.-"); i > 0 && len(parts) == 1 && isTime(location[i+1:]) {
		return strings.TrimRight(location[:i], " ,."), location[i+1:]
	}
	return location, ""
}

var (
	timeWords = splitWords(`day night morning afternoon evening dawn dusk noon midday midnight sunrise sunset
		daybreak twilight nightfall daytime nighttime hour continuous later same
		jour nuit matin soir aube día dia noche noite mañana tarde giorno notte sera
		tag nacht morgen abend день ночь утро вечер 日 夜 昼 朝 夕方 白天 낮 밤`)
	timeQualifiers = splitWords(`the a an that next another following early late mid pre present to time
		magic golden blue few moment moments seconds minutes hours days weeks months years much
		one two three four five ten`)
)

// isTime reports whether text is a time of day, such as "EARLY MORNING" but not "DAY ROOM".
func isTime(text string) bool {
	hasTimeWord := false
	for _, w := range splitWords(text) {
		if slices.Contains(timeWords, w) {
			hasTimeWord = true
		} else if !slices.Contains(timeQualifiers, w) && strings.Trim(w, "0123456789") != "" {
			return false
		}
	}
	return hasTimeWord
}
