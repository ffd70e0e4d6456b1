package artifact

import (
	"fmt"

	"spiral/events/lazy"
	"spiral/templates/film/sheet"
)

// Aspect is the frame's width divided by its height, in hundredths.
type Aspect int

// Common Aspect values.
const (
	Scope      Aspect = 239
	Flat       Aspect = 185
	Television Aspect = 178
	Academy    Aspect = 133
	Vertical   Aspect = 56
)

func (a Aspect) String() string {
	switch a {
	case Television:
		return "16:9"
	case Academy:
		return "4:3"
	case Vertical:
		return "9:16"
	}
	return fmt.Sprintf("%d.%02d:1", a/100, a%100)
}

// exactRatioByAspect has the width and the height of the common ratios that hundredths only approximate.
var exactRatioByAspect = map[Aspect][2]int{
	Television: {16, 9}, 177: {16, 9}, Vertical: {9, 16}, Academy: {4, 3}, 75: {3, 4}, 150: {3, 2}, 67: {2, 3}, 233: {7, 3}, 43: {3, 7},
}

// ComputeFrameSize returns the dimensions of the largest frame whose longer side is at most longSide. Both are even, as encoders
// require. A common ratio is exact, and any other is rounded to the nearest even number of pixels.
func (a Aspect) ComputeFrameSize(longSide int) (width, height int) {
	if ratio, isCommon := exactRatioByAspect[a]; isCommon {
		scale := longSide / max(ratio[0], ratio[1]) / 2 * 2
		return ratio[0] * scale, ratio[1] * scale
	}
	if a < 100 {
		return (longSide*int(a) + 100) / 200 * 2, longSide
	}
	return longSide, (longSide*100/int(a) + 1) / 2 * 2
}

var (
	ratioPattern = lazy.Regexp(`(\d+(?:[.,]\d+)?) ?(?:[:x×/]|by|to) ?(\d+(?:[.,]\d+)?)|\b(\d[.,]\d\d?)\b`)
	// explicitRatioPattern matches only ratios that cannot be a running time or a date.
	explicitRatioPattern = lazy.Regexp(`\b(\d\.\d\d? ?: ?1|16:9|9:16|4:3)\b`)
	ratioNames           = []struct {
		aspect Aspect
		words  sheet.WordSet
	}{
		{Scope, sheet.NewWordSet("scope cinemascope anamorphic panavision ultrawide widest")},
		{Vertical, sheet.NewWordSet("vertical portrait phone phones tiktok reels")},
		{100, sheet.NewWordSet("square")},
		{143, sheet.NewWordSet("imax")},
		{137, sheet.NewWordSet("academy")},
		{Television, sheet.NewWordSet("tv television hd hdtv youtube streaming")},
		{Flat, sheet.NewWordSet("flat widescreen")},
	}
)

// ReadAspect returns the ratio that text specifies in digits or by name, or zero.
func ReadAspect(text string) Aspect {
	for _, match := range ratioPattern().FindAllStringSubmatch(sheet.CollapseSpaces(text), -1) {
		ratio := parseNumber(match[3])
		if height := parseNumber(match[2]); height > 0 {
			ratio = parseNumber(match[1]) / height
		}
		// Invert a ratio in the European notation, where 1:2.39 means 2.39:1.
		if match[1] == "1" && ratio > 0 && ratio < 1 && len(match[2]) > 2 {
			ratio = 1 / ratio
		}
		if ratio >= 0.4 && ratio <= 4 {
			return Aspect(ratio*100 + 0.5)
		}
	}
	for _, name := range ratioNames {
		if name.words.OccursIn(text) {
			return name.aspect
		}
	}
	return 0
}

// FindAspectInText returns the ratio stated explicitly in a longer text, or zero.
func FindAspectInText(text string) Aspect {
	return ReadAspect(sheet.Parse(text).Get("Aspect ratio", "Aspect") + " " + explicitRatioPattern().FindString(sheet.CollapseSpaces(text)))
}
