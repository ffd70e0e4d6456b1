package foley

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"spiral/events"
	"spiral/gateway/calls"
	"spiral/harness/assets"
	"spiral/store/media"
	"spiral/store/proc"
	"spiral/templates/film/artifact"
)

const espeak = "espeak-ng"

// SpeechSynthesiser converts lines to speech with espeak-ng.
type SpeechSynthesiser struct{}

// Capabilities returns the zero value.
func (SpeechSynthesiser) Capabilities() calls.Capabilities { return calls.Capabilities{} }

// AdaptRecipe assigns the speaker a distinct voice, formatted as an espeak-ng voice name and a pitch.
func (SpeechSynthesiser) AdaptRecipe(recipe *events.Recipe) {
	parameters, styleIndex := recipe.Parameters, 0
	if len(parameters.CharacterIndexes) > 0 {
		styleIndex = parameters.CharacterIndexes[0]
	}
	variants := "m3 f2 m1 m7 f4 m2 m6 f3 m4 f1 m5"
	if description := parameters.Speaker + " " + parameters.SpeakerDescription; artifact.DescribesWoman(description) {
		variants = "f2 f4 f3 f1 f5"
	} else if artifact.DescribesMan(description) {
		variants = "m3 m1 m7 m2 m6 m4 m5"
	}
	accents, variantNames := listAccents(parameters.Language), strings.Fields(variants)
	voice := fmt.Sprintf("%s+%s %d", accents[styleIndex%len(accents)], variantNames[styleIndex%len(variantNames)], 30+styleIndex*5%13*3)
	recipe.Parameters = events.Parameters{Speaker: parameters.Speaker, Voice: cmp.Or(parameters.Voice, voice)}
}

// espeakLanguages lists the primary language subtags that are the name of an espeak-ng voice.
const espeakLanguages = `af am ar az be bg bn bs ca cs cy da de el eo es et eu fa fi fr ga gd gu he hi hr ht hu hy id is it ja ka kk kn ko ku ky la lt lv
	mi mk ml mr ms mt my nb ne nl or pa pl pt ro ru si sk sl sq sr sv sw ta te th tr tt uk ur uz vi yue`

// listAccents returns the espeak-ng voices for a BCP 47 tag. It returns the English ones if espeak-ng lacks the language.
func listAccents(tag string) []string {
	switch base, _, _ := strings.Cut(tag, "-"); {
	case base == "zh":
		// The voice cmn reads the pinyin of each character as English.
		return []string{"cmn-latn-pinyin"}
	case base == "no":
		return []string{"nb"}
	case tag == "pt-BR" || tag == "es-419":
		return []string{strings.ToLower(tag)}
	case slices.Contains(strings.Fields(espeakLanguages), base):
		return []string{base}
	}
	return []string{"en-us", "en-gb", "en-gb-x-rp"}
}

// spellInKana replaces the kanji of text, which espeak-ng cannot read in Japanese. It uses their readings if MeCab is installed
// with the IPA dictionary, and a hum for each remaining one.
func spellInKana(ctx context.Context, text string) string {
	// Field 8 of the IPA dictionary is the pronunciation in katakana. Other dictionaries fail, or yield no katakana.
	output, err := proc.Run(ctx, proc.Command{Path: "mecab", Args: []string{"-F", "%f[8] ", "-U", "%m ", "-E", " "}, Stdin: []byte(text)})
	if reading := string(output); err == nil && utf8.ValidString(reading) && strings.ContainsFunc(reading, func(r rune) bool { return unicode.Is(unicode.Katakana, r) }) {
		// Rejoin a small tsu with the consonant that it doubles.
		text = strings.ReplaceAll(reading, "ッ ", "ッ")
	}
	return strings.Map(func(r rune) rune {
		if unicode.Is(unicode.Han, r) {
			return 'む'
		}
		return r
	}, text)
}

// ComputePrice returns zero.
func (SpeechSynthesiser) ComputePrice(*events.Recipe) events.USD { return 0 }

// CheckAvailable returns an error if espeak-ng is not installed.
func (SpeechSynthesiser) CheckAvailable() error {
	if _, err := proc.FindProgram(espeak); err != nil {
		return &assets.UnavailableError{Program: espeak, Purpose: "table read"}
	}
	return nil
}

// SubmitJob writes a WAV file.
func (SpeechSynthesiser) SubmitJob(ctx context.Context, recipe *events.Recipe, _ media.Store, out io.Writer) (string, error) {
	voice, pitch, hasPitch := strings.Cut(recipe.Parameters.Voice, " ")
	// The voice name comes from project files. Strip path separators, so that espeak-ng cannot load it as a file.
	args := []string{"--stdout", "--stdin", "-b", "1", "-z", "-s", "165", "-v", strings.NewReplacer("/", "", `\`, "").Replace(voice)}
	if hasPitch {
		args = append(args, "-p", pitch)
	}
	text := recipe.Prompt
	if accent, _, _ := strings.Cut(voice, "+"); accent == "ja" {
		text = spellInKana(ctx, text)
	}
	wav, err := proc.Run(ctx, proc.Command{Path: espeak, Args: args, Stdin: []byte(strings.ReplaceAll(text, "[[", "["))})
	if err == nil {
		_, err = out.Write(wav)
	}
	return "", err
}
