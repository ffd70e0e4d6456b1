package svg

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strings"
	"sync"
	"unicode/utf8"

	"golang.org/x/image/font"
	"golang.org/x/image/font/gofont/gobold"
	"golang.org/x/image/font/sfnt"
	"golang.org/x/image/math/fixed"
)

// geometryByElement maps each allowed element to the names of its own attributes.
var geometryByElement = map[string][]string{
	"svg": {"viewBox", "width", "height", "version"}, "g": nil, "title": nil, "desc": nil,
	"path": {"d"}, "polygon": {"points"}, "polyline": {"points"}, "line": {"x1", "y1", "x2", "y2"}, "text": {"x", "y"},
	"rect": {"x", "y", "width", "height", "rx", "ry"}, "circle": {"cx", "cy", "r"}, "ellipse": {"cx", "cy", "rx", "ry"},
}

// buildPaths returns the outline of e, before its transform.
func (e *element) buildPaths() (_ []Path, err error) {
	name := e.Name.Local
	switch name {
	case "svg", "g", "title", "desc":
		return nil, nil
	case "path":
		return parsePathData(findAttribute(e.Attr, "d"))
	case "polygon", "polyline":
		coordinates, err := parseNumbers(findAttribute(e.Attr, "points"))
		return []Path{{NewPolyline(coordinates...), name == "polygon"}}, err
	}
	var values [6]float64 // in the order of geometryByElement
	for i, key := range geometryByElement[name] {
		if values[i], err = parseNumber(cmp.Or(findAttribute(e.Attr, key), "0")); err != nil {
			return nil, fmt.Errorf("%s: %w", key, err)
		}
	}
	switch name {
	case "line":
		return []Path{{Points: NewPolyline(values[:4]...)}}, nil
	case "text":
		return e.buildTextPaths(Point{values[0], values[1]})
	case "rect":
		return []Path{{NewRoundedRectangle(Point{values[0], values[1]}, Point{values[2], values[3]}, Point{cmp.Or(values[4], values[5]), cmp.Or(values[5], values[4])}), true}}, nil
	}
	return []Path{{NewEllipse(values[0], values[1], values[2], cmp.Or(values[3], values[2])), true}}, nil
}

// NewRoundedRectangle returns the outline of a rectangle whose corners are elliptical arcs.
func NewRoundedRectangle(origin, size, radius Point) (points []Point) {
	radius = Point{min(radius.X, size.X/2), min(radius.Y, size.Y/2)}
	low, high := origin.Add(radius), origin.Add(size).Sub(radius)
	for i, centre := range []Point{high, {low.X, high.Y}, low, {high.X, low.Y}} {
		points = append(points, NewArc(centre, radius.X, radius.Y, float64(i)*math.Pi/2, float64(i+1)*math.Pi/2, 8)...)
	}
	return slices.Compact(points)
}

var loadFont = sync.OnceValues(func() (*sfnt.Font, error) { return sfnt.Parse(gobold.TTF) })

// buildTextPaths returns the outlines of the glyphs of e's text, whose baseline passes through origin.
func (e *element) buildTextPaths(origin Point) ([]Path, error) {
	text := strings.Join(strings.Fields(e.text), " ")
	if utf8.RuneCountInString(text) > maxTextLength {
		return nil, fmt.Errorf("the text has more than %d characters", maxTextLength)
	}
	typeface, err := loadFont()
	if err != nil {
		return nil, err
	}
	const emSize fixed.Int26_6 = 64 << 6
	var builder pathBuilder
	var buffer sfnt.Buffer
	var width float64
	for _, character := range text {
		index, err := typeface.GlyphIndex(&buffer, character)
		if err != nil {
			return nil, err
		}
		segments, err := typeface.LoadGlyph(&buffer, index, emSize, nil)
		if err != nil {
			return nil, err
		}
		builder.addGlyph(segments, width)
		advance, err := typeface.GlyphAdvance(&buffer, index, emSize, font.HintingNone)
		if err != nil {
			return nil, err
		}
		width += float64(advance)
	}
	scale := e.fontSize / float64(emSize)
	placement := Identity.Translate(-width*map[string]float64{"middle": .5, "end": 1}[e.textAnchor], 0).Scale(scale, scale).Translate(origin.X, origin.Y)
	for i, path := range builder.paths {
		builder.paths[i] = Path{placement.ApplyAll(path.Points), true}
	}
	return builder.paths, nil
}

func (b *pathBuilder) addGlyph(segments sfnt.Segments, offsetX float64) {
	for _, segment := range segments {
		var points [3]Point
		for i, argument := range segment.Args {
			points[i] = Point{float64(argument.X) + offsetX, float64(argument.Y)}
		}
		switch segment.Op {
		case sfnt.SegmentOpMoveTo:
			b.moveTo(points[0])
		case sfnt.SegmentOpLineTo:
			b.addPoints(points[0])
		case sfnt.SegmentOpQuadTo:
			curve := NewCurve(b.position, points[0], points[1])
			b.addPoints(curve[len(curve)/4], curve[len(curve)/2], curve[len(curve)*3/4], points[1])
		case sfnt.SegmentOpCubeTo:
			b.addPoints(NewCurve(b.position, points[0], points[1], points[2])...)
		}
	}
}
