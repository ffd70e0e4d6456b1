package rules

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"spiral/events/bundle"
	"spiral/events/lazy"
	"spiral/templates/film/artifact"
	"spiral/templates/film/sheet"
)

// The names of the framings, from widest to tightest.
const (
	extremeWide  = "extreme wide"
	wide         = "wide"
	group        = "group shot"
	twoShot      = "two-shot"
	medium       = "medium"
	overShoulder = "over-the-shoulder"
	mediumClose  = "medium close-up"
	closeUp      = "close-up"
	extremeClose = "extreme close-up"
	insert       = "insert"
	cutaway      = "cutaway"
	pointOfView  = "POV"
	titleCard    = "title card"
)

// focalLengthByFraming maps each framing to its spherical focal length, in millimetres on Super 35.
var focalLengthByFraming = map[string]int{
	extremeWide: 18, wide: 24, group: 27, twoShot: 32, medium: 35, pointOfView: 35, cutaway: 40,
	overShoulder: 50, mediumClose: 50, closeUp: 75, extremeClose: 100, insert: 100,
}

var anamorphicBySphericalLength = map[int]int{18: 32, 24: 40, 27: 40, 32: 50, 35: 50, 40: 60, 50: 75, 75: 100, 100: 135}

// shootingStyle is the set of lens and framing conventions for an aspect ratio.
type shootingStyle struct {
	lenses, framingRule string
	// openingFraming is the framing of a speaker's first line. replyFraming is the framing of later lines.
	openingFraming, replyFraming string
	isAnamorphic                 bool
	// isCentred is true for narrow frames, in which characters are staged in depth.
	isCentred bool
}

func styleForAspect(aspect artifact.Aspect) shootingStyle {
	switch {
	case aspect >= 220:
		return shootingStyle{"anamorphic primes", "use the width: talk opens in two-shots and goes on over the shoulder", twoShot, overShoulder, true, false}
	case aspect >= 150:
		return shootingStyle{"spherical primes", "talk opens over the shoulder and goes on in singles", overShoulder, mediumClose, false, false}
	}
	return shootingStyle{"spherical primes", "centred singles; two people share the frame in depth", medium, mediumClose, false, true}
}

func (s shootingStyle) defaultLens(framing string) string {
	switch focalLength := focalLengthByFraming[framing]; {
	case focalLength == 0:
		return ""
	case s.isAnamorphic:
		return fmt.Sprintf("%dmm anamorphic", anamorphicBySphericalLength[focalLength])
	default:
		return fmt.Sprintf("%dmm", focalLength)
	}
}

// findStyleOverride returns the value that a person set for key in the bible, by a note or an edit, or "". Text from the rules
// or a language model describes the film in general, and so is not applied to each shot.
func (w wake) findStyleOverride(key string) string {
	part, _ := w.FindPart(bundle.Input, artifact.BiblePath)
	bible := sheet.Parse(part.Text)
	setsKey := func(note string) bool {
		field, _ := sheet.ParseField(note)
		return strings.EqualFold(field.Key, key)
	}
	statedValue := bible.Get(key)
	isDefault := func(aspect artifact.Aspect) bool {
		return statedValue == styleForAspect(aspect).lenses || statedValue == styleForAspect(aspect).framingRule
	}
	if slices.ContainsFunc(bible.GetAll("Note"), setsKey) || part.ByPerson && !slices.ContainsFunc([]artifact.Aspect{artifact.Scope, artifact.Flat, artifact.Academy}, isDefault) {
		return statedValue
	}
	return ""
}

// chooseLens returns the lens for framing. statedValue is the bible's lens setting: a focal length, a lens type, or empty.
func (s shootingStyle) chooseLens(statedValue, framing string) string {
	standardLens := s.defaultLens(framing)
	if statedValue == "" || standardLens == "" {
		return standardLens
	}
	focalLength, _, _ := strings.Cut(standardLens, " ")
	return cmp.Or(parseLens(statedValue), focalLength+", "+statedValue)
}

// termPattern is a film term and a pattern that matches its spellings.
type termPattern struct {
	pattern lazy.Pattern
	term    string
}

func newTermPattern(pattern, term string) termPattern {
	return termPattern{lazy.Regexp(`(?i)\b(` + pattern + `)\b`), term}
}

// findTerm returns the first match in these lists, so a longer phrase must precede any phrase that it contains.
var (
	framingPhrases = []termPattern{
		newTermPattern(`extreme close[ -]?ups?|ecu`, extremeClose), newTermPattern(`medium close[ -]?ups?|mcu`, mediumClose),
		newTermPattern(`close[ -]?ups?|cu|close on`, closeUp), newTermPattern(`over[ -]the[ -]shoulder|ots`, overShoulder),
		newTermPattern(`(two|2)[ -]shot`, twoShot), newTermPattern(`extreme wide|extreme long shot`, extremeWide),
		newTermPattern(`wide|long shot|master`, wide), newTermPattern(`medium|mid[ -]shot`, medium),
		newTermPattern(`insert shot|an insert`, insert), newTermPattern(`pov|point of view`, pointOfView),
	}
	movePhrases = []termPattern{
		newTermPattern(`hand[ -]?held`, "handheld"), newTermPattern(`steadicam`, "Steadicam"), newTermPattern(`push in|dolly in`, "slow push in"),
		newTermPattern(`pull (out|back)|dolly out`, "pull back"), newTermPattern(`tracking`, "tracking"), newTermPattern(`crane`, "crane"),
		newTermPattern(`pan`, "pan"), newTermPattern(`static|locked[ -]off`, "static"),
	}
	lensPattern          = lazy.Regexp(`(?i)\b(\d{1,3}) ?mm\b`)
	negatedClausePattern = lazy.Regexp(`(?i)\b(not|no|never|don't|instead of|rather than|too|from|less)\b[^,.;:!]*?(\bto\b|\bbut\b|[,.;:!]|$)`)
)

// stripNegatedClauses removes the clauses that note rejects, as in "a close-up instead of this wide".
func stripNegatedClauses(note string) string {
	return negatedClausePattern().ReplaceAllString(strings.ReplaceAll(note, "’", "'"), " ")
}

func findTerm(phrases []termPattern, text string) string {
	for _, p := range phrases {
		if p.pattern().MatchString(text) {
			return p.term
		}
	}
	return ""
}

func parseFraming(note string) string { return findTerm(framingPhrases, stripNegatedClauses(note)) }
func parseMove(note string) string    { return findTerm(movePhrases, stripNegatedClauses(note)) }

func parseLens(note string) string {
	if match := lensPattern().FindStringSubmatch(stripNegatedClauses(note)); match != nil {
		return match[1] + "mm"
	}
	return ""
}

var durationRequestPattern = lazy.Regexp(`(?i)\b(hold|duration|length|make it|last|run)\b\D{0,20}(\d+(\.\d+)? ?(s|secs?|seconds?))\b`)

func parseDuration(note string) artifact.Seconds {
	if match := durationRequestPattern().FindStringSubmatch(stripNegatedClauses(note)); match != nil {
		return artifact.ReadSeconds(match[2])
	}
	return 0
}
