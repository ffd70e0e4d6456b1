package screenplay

import (
	"strings"

	"spiral/events/lazy"
	"spiral/templates/film/sheet"
)

// Setting is the interior or exterior prefix of a heading. It is empty if the heading has none.
type Setting string

// The Setting values. An establishing shot (EST) is Exterior.
const (
	Interior         Setting = "INT"
	Exterior         Setting = "EXT"
	InteriorExterior Setting = "INT/EXT"
)

// The words for a setting that Fountain does not define, as regular expressions.
const (
	interiorWords = `INT|INT[EÉ]RI(?:OR|EUR|ÖR)|INTERNO|INNEN|BINNEN|WNĘTRZE|İÇ|ИНТ|ІНТ|ИНТЕРЬЕР|ΕΣΩΤ|פנים|داخل[يی]|[内內]景|屋内|室[内內]|실내|내부`
	exteriorWords = `EXT|EXT[EÉ]RI(?:OR|EUR|ÖR)|EXTERNO|ESTERNO|AU(?:SS|ß|ẞ)EN|BUITEN|PLENER|DIŞ|НАТ|НАТУРА|[ЭЕ]КСТ|ΕΞΩΤ|חוץ|خارج[يی]|外景|屋外|室外|실외|외부`
	settingWords  = interiorWords + "|" + exteriorWords
)

var (
	settingPrefixPattern = lazy.Regexp(`^(?:((?:INT|EXT|I|E)\.? ?/ ?(?:INT|EXT|I|E))|(INT)|EXT|EST)(?:[. ]|$)`)
	// localizedPrefixPattern captures a combined setting, an interior, and the punctuation that follows the setting.
	localizedPrefixPattern = lazy.Regexp(`^(?:((?:` + settingWords + `)[.。]? ?[/-] ?(?:` + settingWords + `))|(` + interiorWords + `)|` + exteriorWords + `)(?:( ?[.。．:：,，/–—-])| )`)
	// infixPattern matches a setting between the location and the time, as in "KITCHEN. INT. DAY".
	infixPattern = lazy.Regexp(`^(.+?) ?[.,–—-] (?:((?:INT|EXT)\.? ?(?:/|AND) ?(?:INT|EXT))|(INT)|EXT)[. /–—-]+(.+)$`)
	// chineseSuffixPattern matches the time and the setting that end a Chinese heading, in either order.
	chineseSuffixPattern = lazy.Regexp(`[ ,，、/-]+(?:(日|夜|白天)[ ,，、/-]*([内內外])|([内內外])[ ,，、/-]*(日|夜|白天))景?$`)
)

// sceneSymbols start a Japanese heading.
const sceneSymbols = "○〇◯"

// cutSetting splits the upper-case text of a heading into its setting and the rest.
func cutSetting(text string) (Setting, string) {
	m := settingPrefixPattern().FindStringSubmatch(text)
	if m == nil {
		// Without punctuation or a time of day, the word may be part of a location, as in "INTERIOR DESIGN STUDIO".
		if m = localizedPrefixPattern().FindStringSubmatch(text); m != nil && m[3] == "" && !hasTime(text[len(m[0]):]) {
			m = nil
		}
	}
	switch {
	case m == nil:
		return cutSettingInfix(text)
	case m[1] != "":
		return InteriorExterior, text[len(m[0]):]
	case m[2] != "":
		return Interior, text[len(m[0]):]
	}
	return Exterior, text[len(m[0]):]
}

func cutSettingInfix(text string) (Setting, string) {
	if len(text) > maxLabelBytes || !strings.Contains(text, " INT") && !strings.Contains(text, " EXT") {
		return cutSettingSuffix(text)
	}
	m := infixPattern().FindStringSubmatch(text)
	if m == nil {
		return "", text
	}
	switch rest := m[1] + " - " + strings.ReplaceAll(m[4], ". ", " - "); {
	case !hasTime(rest):
		return "", text
	case m[2] != "":
		return InteriorExterior, rest
	case m[3] != "":
		return Interior, rest
	default:
		return Exterior, rest
	}
}

func cutSettingSuffix(text string) (Setting, string) {
	if len(text) > maxLabelBytes || !strings.ContainsFunc(text, isUnspacedScript) && !strings.ContainsAny(text, sceneSymbols) {
		return "", text
	}
	m := chineseSuffixPattern().FindStringSubmatch(text)
	if m == nil {
		return "", strings.TrimLeft(text, sceneSymbols)
	}
	rest := strings.TrimSuffix(text, m[0]) + " - " + m[1] + m[4]
	if m[2]+m[3] == "外" {
		return Exterior, rest
	}
	return Interior, rest
}

func hasTime(text string) bool {
	_, time := cutTime(strings.Trim(text, " ."))
	return time != ""
}

// hasSetting reports whether text is a scene heading in any supported language. Mixed-case text qualifies only if its setting is
// in upper case or it ends in a time of day.
func hasSetting(text string) bool {
	if len(text) > 2*maxLabelBytes {
		return false
	}
	upperText := strings.ToUpper(text)
	setting, rest := cutSetting(upperText)
	if rest == upperText || !strings.ContainsFunc(rest, isAlphanumeric) {
		return false
	}
	if setting == "" { // The text starts with one of sceneSymbols. Two of them stand for an undecided name.
		return len(upperText)-len(rest) == len("○") && !strings.HasSuffix(rest, "。") && !hasLowerCase(rest)
	}
	firstWord, _, _ := strings.Cut(text, " ")
	switch {
	case hasTime(rest):
		return !hasLowerCase(text) || strings.HasSuffix(upperText, rest) // A setting that is not a prefix must be in capitals.
	case hasHeadingPrefix(text) && !strings.HasPrefix(upperText, "EST"):
		return sheet.IsUpperCase(firstWord)
	}
	isAbbreviated := sheet.IsUpperCase(firstWord) && strings.HasSuffix(firstWord, ".") && !strings.HasPrefix(upperText, "EST")
	return (isAbbreviated || !hasLowerCase(text)) && !endsSentence(text)
}
