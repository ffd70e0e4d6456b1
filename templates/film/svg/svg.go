// Package svg parses a small subset of SVG, from an untrusted source, into polygons.
//
// The subset has flat shapes, groups, transforms and short text. It has no element or attribute that can refer to anything, so
// parsing opens no file or connection, and takes time in proportion to the input. Everything outside the subset is an error.
package svg

import (
	"encoding/xml"
	"errors"
	"fmt"
	"image/color"
	"io"
	"math"
	"slices"
	"strings"
)

// The limits of one drawing.
const (
	MaxBytes      = 32 << 10
	maxElements   = 600
	maxDepth      = 8
	maxPoints     = 40_000
	maxCoordinate = 10_000
	maxTextLength = 40
)

const namespace = "http://www.w3.org/2000/svg"

// Drawing is a parsed document.
type Drawing struct {
	// Shapes are in painting order, in the coordinates of the root element.
	Shapes Shapes
	// dataAttributes are the data-* attributes of the root element.
	dataAttributes []xml.Attr
}

// GetData returns the value of the root element's attribute data-name, or "".
func (d *Drawing) GetData(name string) string {
	return findAttribute(d.dataAttributes, "data-"+name)
}

// Path is a polyline.
type Path struct {
	Points   []Point
	IsClosed bool
}

// Shape is one painted element. A transparent colour is not painted.
type Shape struct {
	Paths        []Path
	Fill, Stroke color.NRGBA
	StrokeWidth  float64
	// IDs lists the id of each ancestor that has one, and then that of the element.
	IDs []string
	// Class is the class of the element, or else of its nearest ancestor that has one.
	Class string
}

// Shapes is a list of shapes in painting order.
type Shapes []Shape

// SelectPart returns the shapes of the element with the given id.
func (shapes Shapes) SelectPart(id string) (part Shapes) {
	for _, shape := range shapes {
		if slices.Contains(shape.IDs, id) {
			part = append(part, shape)
		}
	}
	return part
}

// ListParts returns the distinct ids of shapes, in document order.
func (shapes Shapes) ListParts() (ids []string) {
	for _, shape := range shapes {
		for _, id := range shape.IDs {
			if !slices.Contains(ids, id) {
				ids = append(ids, id)
			}
		}
	}
	return ids
}

// Bounds returns the bounds of the shapes' paths.
func (shapes Shapes) Bounds() (box Box) {
	for _, shape := range shapes {
		for _, path := range shape.Paths {
			box = box.Extend(path.Points...)
		}
	}
	return box
}

// parser holds the state of one Parse call.
type parser struct {
	Drawing
	// openElements are the ancestors of the next token, outermost first.
	openElements             []element
	elementCount, pointCount int
}

// element is an open element, with the style that its children inherit.
type element struct {
	xml.StartElement
	style
	text string
}

// Parse parses text. The error names the line and the rule that text violates.
func Parse(text string) (*Drawing, error) {
	if len(text) > MaxBytes {
		return nil, fmt.Errorf("the drawing has %d bytes, and the limit is %d; use fewer shapes", len(text), MaxBytes)
	}
	p, decoder := new(parser), xml.NewDecoder(strings.NewReader(strings.TrimPrefix(text, "\ufeff")))
	for {
		token, err := decoder.Token()
		if errors.Is(err, io.EOF) {
			break
		}
		if err != nil {
			return nil, fmt.Errorf("the drawing is not well-formed XML: %.200q", err.Error())
		}
		if err := p.handleToken(token); err != nil {
			line, _ := decoder.InputPos()
			return nil, fmt.Errorf("line %d: %w", line, err)
		}
	}
	if size := p.Shapes.Bounds().Size(); size.X < .01 || size.Y < .01 {
		return nil, errors.New("the drawing is empty; expected an <svg> element with at least one shape")
	}
	return &p.Drawing, nil
}

func (p *parser) handleToken(token xml.Token) error {
	switch token := token.(type) {
	case xml.StartElement:
		return p.openElement(token.Copy())
	case xml.EndElement:
		closedElement := p.openElements[len(p.openElements)-1]
		p.openElements = p.openElements[:len(p.openElements)-1]
		return p.addShape(&closedElement)
	case xml.CharData:
		if len(p.openElements) > 0 {
			p.openElements[len(p.openElements)-1].text += string(token)
		}
	case xml.Directive:
		return errors.New("a DOCTYPE or an entity declaration is not allowed; remove it")
	case xml.ProcInst:
		if token.Target != "xml" {
			return errors.New("a processing instruction is not allowed; remove it")
		}
	}
	return nil
}

func (p *parser) openElement(start xml.StartElement) error {
	name, isRoot := start.Name.Local, p.elementCount == 0
	geometryNames, isAllowed := geometryByElement[name]
	switch p.elementCount++; {
	case !isAllowed || start.Name.Space != "" && start.Name.Space != namespace:
		return fmt.Errorf("the element %.40q is not allowed; use only g, path, rect, circle, ellipse, line, polyline, polygon and text", name)
	case isRoot != (name == "svg") || !isRoot && len(p.openElements) == 0:
		return errors.New("expected exactly one <svg> element, around all others")
	case p.elementCount > maxElements:
		return fmt.Errorf("the drawing has more than %d elements; use fewer shapes", maxElements)
	case len(p.openElements) == maxDepth:
		return fmt.Errorf("elements are nested more than %d deep; use fewer groups", maxDepth)
	}
	child := element{StartElement: start, style: defaultStyle}
	if !isRoot {
		child.style = p.openElements[len(p.openElements)-1].style
	}
	for _, attribute := range start.Attr {
		switch key := attribute.Name.Local; {
		case attribute.Name.Space == "xmlns" || attribute.Name.Space == "" && key == "xmlns":
		case attribute.Name.Space != "":
			return newAttributeError(key)
		case isRoot && strings.HasPrefix(key, "data-"):
			p.dataAttributes = append(p.dataAttributes, attribute)
		case !slices.Contains(geometryNames, key):
			if err := child.setAttribute(key, strings.TrimSpace(attribute.Value)); err != nil {
				return fmt.Errorf("<%s>: %w", name, err)
			}
		}
	}
	p.openElements = append(p.openElements, child)
	return nil
}

func (p *parser) addShape(e *element) error {
	paths, err := e.buildPaths()
	if err != nil {
		return fmt.Errorf("<%s>: %w", e.Name.Local, err)
	}
	if len(paths) == 0 {
		return nil
	}
	isInRange := func(value float64) bool { return math.Abs(value) <= maxCoordinate } // false for NaN
	for i := range paths {
		paths[i].Points = e.transform.ApplyAll(paths[i].Points)
		if p.pointCount += len(paths[i].Points); p.pointCount > maxPoints {
			return fmt.Errorf("the drawing has more than %d points; use fewer curves", maxPoints)
		}
		if slices.ContainsFunc(paths[i].Points, func(point Point) bool { return !isInRange(point.X) || !isInRange(point.Y) }) {
			return fmt.Errorf("<%s> has a coordinate beyond ±%d after its transforms", e.Name.Local, maxCoordinate)
		}
	}
	shape := Shape{
		Paths: paths, Fill: scaleOpacity(e.fill, e.opacity*e.fillOpacity), Stroke: scaleOpacity(e.stroke, e.opacity*e.strokeOpacity),
		StrokeWidth: e.strokeWidth * e.transform.MeanScale(), IDs: e.ids, Class: e.class,
	}
	if !isInRange(shape.StrokeWidth) {
		return fmt.Errorf("<%s> has a stroke-width above %d after its transforms", e.Name.Local, maxCoordinate)
	}
	p.Shapes = append(p.Shapes, shape)
	return nil
}

func findAttribute(attributes []xml.Attr, name string) string {
	if i := slices.IndexFunc(attributes, func(a xml.Attr) bool { return a.Name.Local == name }); i >= 0 {
		return attributes[i].Value
	}
	return ""
}
