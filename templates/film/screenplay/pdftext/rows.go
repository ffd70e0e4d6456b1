package pdftext

import (
	"cmp"
	"maps"
	"math"
	"slices"
	"strings"
	"unicode"

	"github.com/giraffesyo/pdf"
	"golang.org/x/text/unicode/bidi"

	"spiral/templates/film/screenplay/typeset"
)

// Distances as fractions of the font size.
const (
	baselineTolerance = 0.4
	minWordGap        = 0.15
	minSpanGap        = 1.0
	// minCellGap separates spans in a row whose words are separated by space glyphs, as adjacent table cells are not.
	minCellGap  = 0.3
	columnWidth = 0.6
	// maxSizeRatio is the largest ratio of a glyph's size to that of a full page's text. Larger glyphs are a watermark.
	maxSizeRatio = 2.5
)

// fullPageGlyphs is the number of glyphs from which a page is not a title page.
const fullPageGlyphs = 300

// A row is the text on one baseline. Its positions are in points.
type row struct {
	y, size  float64
	spans    []rowSpan
	comments []string
}

type rowSpan struct {
	start, end float64
	text       string
}

// groupRows returns the rows of page from top to bottom. hasSkewedText is true if it left out a watermark.
func groupRows(page pdf.Page) (rows []row, hasSkewedText bool) {
	glyphs, direction, hasSkewedText := selectBodyGlyphs(page)
	slices.SortStableFunc(glyphs, func(a, b pdf.Glyph) int { return cmp.Compare(b.Y, a.Y) })
	for len(glyphs) > 0 {
		end := 1
		for end < len(glyphs) && glyphs[0].Y-glyphs[end].Y <= baselineTolerance*max(glyphs[0].Size, glyphs[end].Size) {
			end++
		}
		if r := buildRow(glyphs[:end]); r.spans != nil {
			rows = append(rows, r)
		}
		glyphs = glyphs[end:]
	}
	for _, annotation := range page.Annotations {
		if annotation.Contents != "" && annotation.Subtype != "Link" && annotation.Subtype != "Popup" && len(rows) > 0 {
			y := rotatePoint(annotation.Rect.MinX, annotation.Rect.MinY, direction).Y
			index, _ := slices.BinarySearchFunc(rows, y, func(r row, y float64) int { return cmp.Compare(y, r.y) })
			index = max(index-1, 0)
			rows[index].comments = append(rows[index].comments, annotation.Contents)
		}
	}
	return rows, hasSkewedText
}

// selectBodyGlyphs returns the glyphs that run in the page's most common direction, rotated so that they run from left to right.
func selectBodyGlyphs(page pdf.Page) (glyphs []pdf.Glyph, direction pdf.Point, hasSkewedText bool) {
	countByQuadrant, countBySize := map[int]int{}, map[int]int{}
	for _, g := range page.Glyphs {
		countByQuadrant[int(math.Round(math.Atan2(g.Direction.Y, g.Direction.X)/(math.Pi/2)))&3]++
		countBySize[int(math.Round(g.Size))]++
	}
	direction = []pdf.Point{{X: 1}, {Y: 1}, {X: -1}, {Y: -1}}[findMode(countByQuadrant)]
	maxSize := math.Inf(1)
	if len(page.Glyphs) >= fullPageGlyphs {
		maxSize = maxSizeRatio * float64(max(findMode(countBySize), 1))
	}
	glyphs = make([]pdf.Glyph, 0, len(page.Glyphs))
	for _, g := range page.Glyphs {
		position := rotatePoint(g.X, g.Y, direction)
		isAligned := rotatePoint(g.Direction.X, g.Direction.Y, direction).X > 0.99 || g.Direction == pdf.Point{}
		// The comparison is also false for NaN.
		if isFinite := math.Abs(g.X)+math.Abs(g.Y)+math.Abs(g.Advance) < 1e6; !isFinite || !isAligned || g.Size > maxSize {
			hasSkewedText = true
			continue
		}
		g.X, g.Y, g.Advance, g.Size = position.X, position.Y, math.Abs(g.Advance), max(g.Size, 1)
		glyphs = append(glyphs, g)
	}
	return glyphs, direction, hasSkewedText
}

func rotatePoint(x, y float64, direction pdf.Point) pdf.Point {
	return pdf.Point{X: x*direction.X + y*direction.Y, Y: y*direction.X - x*direction.Y}
}

// findMode returns the smallest key with the highest count, or 0.
func findMode(countByKey map[int]int) int {
	mode, modeCount := 0, 0
	for _, key := range slices.Sorted(maps.Keys(countByKey)) {
		if countByKey[key] > modeCount {
			mode, modeCount = key, countByKey[key]
		}
	}
	return mode
}

// buildRow joins the glyphs of one baseline into spans. It reorders glyphs.
func buildRow(glyphs []pdf.Glyph) row {
	slices.SortStableFunc(glyphs, func(a, b pdf.Glyph) int { return cmp.Compare(a.X, b.X) })
	var r row
	var parts []string
	var previous pdf.Glyph
	flushSpan := func() {
		if len(parts) > 0 {
			r.spans[len(r.spans)-1].text, parts = joinInLogicalOrder(parts), parts[:0]
		}
	}
	hasSpace, paintsSpaces := false, slices.ContainsFunc(glyphs, func(g pdf.Glyph) bool { return g.Text == " " })
	for _, g := range glyphs {
		gap := g.X - previous.X - previous.Advance
		switch {
		case strings.TrimFunc(g.Text, isBlankRune) == "":
			hasSpace = true
			continue
		case r.spans != nil && g.Text == previous.Text && g.X-previous.X < 0.3*g.Advance:
			continue // The glyph is painted twice to imitate bold type.
		case r.spans == nil || gap >= minSpanGap*g.Size || paintsSpaces && !hasSpace && gap >= minCellGap*g.Size:
			flushSpan()
			r.spans = append(r.spans, rowSpan{start: g.X})
		case gap >= minWordGap*g.Size || hasSpace:
			parts = append(parts, " ")
		}
		parts, previous, hasSpace = append(parts, g.Text), g, false
		r.y, r.size, r.spans[len(r.spans)-1].end = g.Y, g.Size, g.X+g.Advance
	}
	flushSpan()
	return r
}

func isBlankRune(r rune) bool { return unicode.IsSpace(r) || unicode.IsControl(r) }

func classifyDirection(text string) bidi.Class {
	properties, _ := bidi.LookupString(text)
	switch class := properties.Class(); class {
	case bidi.R, bidi.AL:
		return bidi.R
	case bidi.L, bidi.EN, bidi.AN:
		return bidi.L
	}
	return bidi.ON
}

// joinInLogicalOrder joins glyph texts that are in left-to-right visual order. If any is in a right-to-left script, it reverses
// them, except within numbers and left-to-right words.
func joinInLogicalOrder(parts []string) string {
	if !slices.ContainsFunc(parts, func(part string) bool { return classifyDirection(part) == bidi.R }) {
		return strings.Join(parts, "")
	}
	slices.Reverse(parts)
	for start := 0; start < len(parts); start++ {
		if classifyDirection(parts[start]) != bidi.L {
			continue
		}
		last := start
		for i := start; i < len(parts) && classifyDirection(parts[i]) != bidi.R; i++ {
			if classifyDirection(parts[i]) == bidi.L {
				last = i
			}
		}
		slices.Reverse(parts[start : last+1])
		start = last
	}
	return strings.Join(parts, "")
}

// measureGrid returns the width of a column and the distance between adjacent lines, in points.
func measureGrid(pages [][]row) (columnPoints, linePoints float64) {
	countBySize, countByDistance, rowCount := map[int]int{}, map[int]int{}, 0
	for _, rows := range pages {
		for i, r := range rows {
			countBySize[int(math.Round(r.size))]++
			if rowCount++; i > 0 {
				countByDistance[int(math.Round(rows[i-1].y-r.y))]++
			}
		}
	}
	size := float64(max(findMode(countBySize), 1))
	// The line distance is the smallest common one, which may be less common than the distance between paragraphs.
	for _, distance := range slices.Sorted(maps.Keys(countByDistance)) {
		if points := float64(distance); points >= 0.8*size && points < 1.9*size && 20*countByDistance[distance] >= rowCount {
			return columnWidth * size, points
		}
	}
	return columnWidth * size, size
}

func buildLines(pages [][]row) []typeset.Line {
	columnPoints, linePoints := measureGrid(pages)
	var lines []typeset.Line
	for pageIndex, rows := range pages {
		for i, r := range rows {
			line := typeset.Line{Page: pageIndex + 1, Gap: 1, Comments: r.comments}
			if i > 0 {
				line.Gap = max(int((rows[i-1].y-r.y)/linePoints-0.4), 0)
			}
			for _, span := range r.spans {
				line.Spans = append(line.Spans, typeset.Span{Start: int(math.Round(span.start / columnPoints)), End: int(math.Round(span.end / columnPoints)), Text: span.text})
			}
			lines = append(lines, line)
		}
	}
	return lines
}
