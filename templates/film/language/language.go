// Package language identifies the language of a screenplay's text, as a BCP 47 tag.
package language

import (
	"slices"
	"strings"
	"sync"
	"unicode"

	"golang.org/x/text/language"

	"spiral/templates/film/sheet"
)

// English is the tag of a Latin text that matches no other language.
const English = "en"

// profile describes one language.
type profile struct {
	tag string
	// names lists the language's English name and its own.
	names  string
	script *unicode.RangeTable
	// words lists frequent words, and letters the letters that few other languages of the script have.
	words, letters string
}

// profiles lists the default language of each script before the script's other languages.
var profiles = []profile{
	{English, "english", unicode.Latin, "the and you that is it of to in what this with have not are was my your he she we they don't i'm it's for on me no do so a i as will here his her", ""},
	{"es", "spanish español espanol castellano", unicode.Latin, "el la los las que de y en un una es no por qué con para se lo me te mi su pero está estoy yo tú sí aquí muy del al nada hay a gracias", "ñ¿¡"},
	{"fr", "french français francais", unicode.Latin, "le la les et est un une des du de que qui ne pas je tu il elle nous vous dans pour avec sur ce c'est j'ai mais oui on en suis moi au à merci", "œêûîè"},
	{"de", "german deutsch", unicode.Latin, "der die das und ist ich du nicht ein eine zu den dem mit sie er es wir was auf für aber ja nein hier bin hast habe mir mich noch wie in so danke", "ßäü"},
	{"it", "italian italiano", unicode.Latin, "il la che di e è non un una per con sono ho hai mi ti lo gli ma questo cosa qui sì io tu della nel perché in a grazie", "òì"},
	{"pt", "portuguese português portugues", unicode.Latin, "o a os as que de e é não um uma para com eu você ele ela do da no na em mas está isso aqui sim meu por se obrigado", "ãõ"},
	{"nl", "dutch nederlands", unicode.Latin, "de het een en is ik je niet dat van op te zijn met wat hij ze we maar voor hier heb ben naar nee ja in", ""},
	{"sv", "swedish svenska", unicode.Latin, "och att det är jag du inte en ett på som han hon vi har med för vad till här nej ja i", "å"},
	{"pl", "polish polski", unicode.Latin, "nie to się na jest że co w z i do jak ale tak mnie ja ty tu czy już", "łąężśćń"},
	{"tr", "turkish türkçe", unicode.Latin, "bir ve bu ne için ben sen değil çok var yok mi ama evet hayır gibi daha de da", "ğış"},
	{"id", "indonesian", unicode.Latin, "yang dan di itu ini tidak aku saya kamu dengan untuk apa ke dari ada akan sudah", ""},
	{"vi", "vietnamese", unicode.Latin, "không và là của tôi có anh em một này được", "ơưđạảếệộ"},
	{"ru", "russian русский", unicode.Cyrillic, "и что это он она как ты вы мы нет был меня здесь", "ыэё"},
	{"uk", "ukrainian українська", unicode.Cyrillic, "і що це він вона як ти ви ми ні був мене", "іїєґ"},
	{"ar", "arabic العربية عربي", unicode.Arabic, "في على هذا أنا أن لا هل إلى", "ةيكى"},
	{"fa", "persian farsi فارسی", unicode.Arabic, "که را این است به از در", "پچژگکی"},
	{"zh", "chinese mandarin 中文 汉语 漢語 普通话", unicode.Han, "", ""},
	{"ja", "japanese 日本語", unicode.Hiragana, "", ""},
	{"ko", "korean 한국어", unicode.Hangul, "", ""},
	{"el", "greek ελληνικά", unicode.Greek, "", ""},
	{"he", "hebrew עברית", unicode.Hebrew, "", ""},
	{"hi", "hindi हिन्दी हिंदी", unicode.Devanagari, "", ""},
	{"bn", "bengali বাংলা", unicode.Bengali, "", ""},
	{"ta", "tamil தமிழ்", unicode.Tamil, "", ""},
	{"th", "thai ไทย", unicode.Thai, "", ""},
}

var loadWordSets = sync.OnceValue(func() (wordSets []sheet.WordSet) {
	for _, candidate := range profiles {
		wordSet := sheet.WordSet{}
		for _, word := range splitWords(candidate.words) {
			wordSet[word] = true
		}
		wordSets = append(wordSets, wordSet)
	}
	return wordSets
})

// splitWords returns the lower-case words of text, each with its apostrophes.
func splitWords(text string) []string {
	return strings.FieldsFunc(strings.ReplaceAll(strings.ToLower(text), "’", "'"), func(r rune) bool { return r != '\'' && !unicode.In(r, unicode.Letter, unicode.Mark) })
}

// ParseName returns the tag for a language's name or tag, such as "Japanese", "日本語" or "pt-BR". It returns "" for other text.
func ParseName(text string) string {
	for _, word := range splitWords(text) {
		if i := slices.IndexFunc(profiles, func(candidate profile) bool { return slices.Contains(strings.Fields(candidate.names), word) }); i >= 0 {
			return profiles[i].tag
		}
	}
	if tag, err := language.Parse(strings.TrimSpace(text)); err == nil && !tag.IsRoot() {
		return tag.String()
	}
	return ""
}

// FormatISO3 returns the three-letter ISO 639 code for tag.
func FormatISO3(tag string) string {
	base, _ := language.Make(tag).Base()
	return base.ISO3()
}

// minLead is the number of matches by which another language must exceed the expected one.
const minLead = 3

// Detect returns the language of text. It returns expectedTag, which may be empty, unless text is in another script or has clearly
// more words of another language.
func Detect(text, expectedTag string) string {
	script := findScript(text)
	if script == nil {
		return expectedTag
	}
	words, expectedBase := splitWords(text), strings.Split(expectedTag, "-")[0]
	bestTag, bestScore, isExpectedListed := "", -1, false
	for i, candidate := range profiles {
		isExpected := candidate.tag == expectedBase
		isExpectedListed = isExpectedListed || isExpected
		if candidate.script != script {
			continue
		}
		// Double the scores, so that the expected language wins only while its rival's lead is below minLead.
		tag, score := candidate.tag, 2*countMatches(text, words, i)
		if isExpected {
			tag, score = expectedTag, score+2*minLead-1
		}
		if score > bestScore {
			bestTag, bestScore = tag, score
		}
	}
	// Keep a stated language that has no profile, and Japanese that is written without kana.
	if expectedTag != "" && !isExpectedListed && usesScript(expectedTag, script) || expectedBase == "ja" && script == unicode.Han {
		return expectedTag
	}
	return bestTag
}

// usesScript reports whether the usual script of the language tag is script.
func usesScript(tag string, script *unicode.RangeTable) bool {
	code, _ := language.Make(tag).Script()
	return map[string]*unicode.RangeTable{
		"Latn": unicode.Latin, "Cyrl": unicode.Cyrillic, "Arab": unicode.Arabic, "Deva": unicode.Devanagari, "Hans": unicode.Han, "Hant": unicode.Han,
		"Beng": unicode.Bengali, "Hebr": unicode.Hebrew,
	}[code.String()] == script
}

// countMatches counts the frequent words and the distinctive letters of profiles[index] in text.
func countMatches(text string, words []string, index int) (matchCount int) {
	for _, word := range words {
		if loadWordSets()[index][word] {
			matchCount++
		}
	}
	for _, letter := range profiles[index].letters {
		matchCount += strings.Count(text, string(letter))
	}
	return matchCount
}

// ideographWeight is the number of Latin letters that one character of a Chinese or Japanese text counts as.
const ideographWeight = 3

// findScript returns the script of most letters of text, or nil. It returns unicode.Hiragana for Chinese characters with kana.
func findScript(text string) (script *unicode.RangeTable) {
	countByScript, hasKana := map[*unicode.RangeTable]int{}, false
	for _, r := range text {
		switch {
		case !unicode.IsLetter(r):
		case unicode.Is(unicode.Latin, r):
			countByScript[unicode.Latin]++
		case unicode.In(r, unicode.Han, unicode.Hiragana, unicode.Katakana):
			countByScript[unicode.Han], hasKana = countByScript[unicode.Han]+ideographWeight, hasKana || !unicode.Is(unicode.Han, r)
		default:
			if i := slices.IndexFunc(profiles, func(candidate profile) bool { return unicode.Is(candidate.script, r) }); i >= 0 {
				countByScript[profiles[i].script]++
			}
		}
	}
	for _, candidate := range profiles {
		if countByScript[candidate.script] > countByScript[script] {
			script = candidate.script
		}
	}
	if script == unicode.Han && hasKana {
		return unicode.Hiragana
	}
	return script
}
