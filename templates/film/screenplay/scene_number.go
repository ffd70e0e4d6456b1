package screenplay

import (
	"slices"
	"strings"

	"spiral/events/lazy"
	"spiral/templates/film/screenplay/typeset"
)

const sceneNumberSyntax = `[A-Z]{0,2}\d{1,4}(?:[.-]\d{1,3})?(?:-?[A-Z]{1,2}|[a-z]|pt\d?)?(?:-[A-Z])?`

var (
	leadingNumberPattern  = lazy.Regexp(`^(?:(?i:SCENE|SCÈNE|SCENA|SZENE|ESCENA|CENA|СЦЕНА|SC\.?|ESC\.?|S[EÉ]Q\.?) ?|S?# ?|第)?(` + sceneNumberSyntax + `)(?:[场場] ?|[.):、．] ?(?:[-–—] )?| [-–—] | |$)`)
	settingWordPattern    = lazy.Regexp(`\b(INT|EXT)\b`)
	trailingNumberPattern = lazy.Regexp(`(?:^| )\*?(` + sceneNumberSyntax + `)\.?$`)
)

// A numberedLine is a line without the scene number in its margins.
type numberedLine struct {
	number string
	spans  []typeset.Span
	// marginText is the text that was removed.
	marginText string
	// isRepeated is true if the number is in both margins. isDetached is true if it is a span of its own.
	isRepeated, isDetached bool
}

// cutSceneNumber removes what may be a scene number from the start of spans, its end, or both. ok is false if there is none.
func cutSceneNumber(spans []typeset.Span) (n numberedLine, ok bool) {
	if first, last := spans[0], spans[len(spans)-1]; len(first.Text) > maxLabelBytes || len(last.Text) > maxLabelBytes || len(spans) > maxLabelBytes {
		return n, false
	}
	n.spans = slices.Clone(spans)
	if first := &n.spans[0]; strings.ContainsAny(first.Text, "0123456789") {
		if m := leadingNumberPattern().FindStringSubmatch(first.Text); m != nil {
			n.number, n.marginText = m[1], m[0]
			first.Text, first.Start = first.Text[len(m[0]):], first.Start+typeset.MeasureText(m[0])
			n.isDetached = first.Text == ""
		}
	}
	if last := &n.spans[len(spans)-1]; strings.ContainsAny(last.Text, "0123456789") {
		m := trailingNumberPattern().FindStringSubmatch(last.Text)
		isInRightMargin := m != nil && n.number == "" && m[0] == last.Text && len(spans) > 1 && last.Start-spans[len(spans)-2].End >= minColumnGap
		if m != nil && (m[1] == n.number || isInRightMargin) {
			n.isRepeated, n.number, n.marginText = n.number != "", m[1], n.marginText+" "+m[0]
			last.Text, last.End = strings.TrimSuffix(last.Text, m[0]), last.End-len(m[0])
		}
	}
	n.spans = slices.DeleteFunc(n.spans, func(s typeset.Span) bool { return s.Text == "" })
	return n, n.number != "" && len(n.spans) > 0
}

// isHeading reports whether the line's text is certainly a scene heading.
func (n numberedLine) isHeading() bool {
	text := typeset.JoinSpans(n.spans)
	return hasSetting(text) && (!hasLowerCase(text) || !endsSentence(text) || n.isRepeated) || Heading{Text: text}.IsOmitted() ||
		isSlug(text) && settingWordPattern().MatchString(text) || strings.HasPrefix(n.marginText, "S#") || strings.ContainsAny(n.marginText, "场場")
}
