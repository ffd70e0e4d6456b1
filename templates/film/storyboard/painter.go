package storyboard

import (
	"image"
	"image/color"

	"spiral/templates/film/svg"
)

// The classes of a drawing's shapes. A glowing shape ignores the light, and a sky shape has the colour of the sky.
const glowClass, skyClass = "glow", "sky"

var outlineColour, shadeColour = hexToRGBA(0x2b2029), withOpacity(hexToRGBA(0x2a1c4a), .2)

// painter paints the shapes of drawings under one light.
type painter struct {
	canvas
	// tint multiplies the colour of each shape.
	tint, skyColour color.RGBA
	// outlineWidth is in pixels.
	outlineWidth float64
	// shadeOffset is the width and the direction, in pixels, of the shade along a solid's edge. It is zero for no shade.
	shadeOffset image.Point
}

func (p painter) withTransform(transform svg.Matrix) painter {
	p.canvas = p.canvas.withTransform(transform)
	return p
}

// withClip returns a painter that paints only inside the fills of shapes, after transform.
func (p painter) withClip(shapes svg.Shapes, transform svg.Matrix) painter {
	p.clip = p.withTransform(transform).buildSilhouette(shapes)
	return p
}

func (p painter) applyLight(colour color.NRGBA, class string) color.NRGBA {
	switch class {
	case glowClass:
		return colour
	case skyClass:
		return color.NRGBA{p.skyColour.R, p.skyColour.G, p.skyColour.B, colour.A}
	}
	multiply := func(a, b uint8) uint8 { return uint8(int(a) * int(b) / 255) }
	return color.NRGBA{multiply(colour.R, p.tint.R), multiply(colour.G, p.tint.G), multiply(colour.B, p.tint.B), colour.A}
}

func (p painter) rasterizeFill(shape *svg.Shape) *image.Alpha {
	polygons := make([][]svg.Point, len(shape.Paths))
	for i, path := range shape.Paths {
		polygons[i] = p.transform.ApplyAll(path.Points)
	}
	return p.rasterizePolygons(polygons)
}

func (p painter) paintShapes(shapes svg.Shapes) {
	for _, shape := range shapes {
		if shape.Fill.A > 0 {
			p.fillMask(p.applyLight(shape.Fill, shape.Class), p.rasterizeFill(&shape))
		}
		if shape.Stroke.A > 0 && shape.StrokeWidth > 0 {
			p.fillPolygons(p.applyLight(shape.Stroke, shape.Class), p.buildStroke(shape.StrokeWidth*p.transform.MeanScale(), shape.Paths...)...)
		}
	}
}

// paintSolid paints shapes as one object, with an outline around their silhouette and a shade along one side.
func (p painter) paintSolid(shapes svg.Shapes) {
	var outline [][]svg.Point
	for _, shape := range shapes {
		if shape.Fill.A == 255 {
			outline = append(outline, p.buildStroke(2*p.outlineWidth, closePaths(shape.Paths)...)...)
		}
	}
	p.fillPolygons(outlineColour, outline...)
	if p.paintShapes(shapes); p.shadeOffset == (image.Point{}) {
		return
	}
	silhouette := p.buildSilhouette(shapes)
	shade := image.NewAlpha(silhouette.Rect)
	for i, coverage := range silhouette.Pix {
		// Skip a neighbour outside the canvas, whose coverage is unknown.
		if neighbour := silhouette.Rect.Min.Add(image.Pt(i%silhouette.Stride, i/silhouette.Stride)).Add(p.shadeOffset); coverage > 0 && neighbour.In(p.Rect) {
			shade.Pix[i] = coverage - min(coverage, silhouette.AlphaAt(neighbour.X, neighbour.Y).A)
		}
	}
	p.fillMask(shadeColour, shade)
}

// buildSilhouette returns the union of the opaque fills of shapes.
func (p painter) buildSilhouette(shapes svg.Shapes) *image.Alpha {
	silhouette := image.NewAlpha(p.toPixelBounds(shapes.Bounds().Transform(p.transform)))
	for _, shape := range shapes {
		if shape.Fill.A == 255 {
			mask := p.rasterizeFill(&shape)
			area := mask.Rect.Intersect(silhouette.Rect)
			for y := area.Min.Y; y < area.Max.Y; y++ {
				row := silhouette.Pix[silhouette.PixOffset(area.Min.X, y):]
				for x, coverage := range mask.Pix[mask.PixOffset(area.Min.X, y):][:area.Dx()] {
					row[x] = uint8(min(int(row[x])+int(coverage), 255))
				}
			}
		}
	}
	return silhouette
}

func closePaths(paths []svg.Path) (closedPaths []svg.Path) {
	for _, path := range paths {
		closedPaths = append(closedPaths, svg.Path{Points: path.Points, IsClosed: true})
	}
	return closedPaths
}

func newFill(colour color.RGBA, polygon []svg.Point) svg.Shape {
	return svg.Shape{Paths: []svg.Path{{Points: polygon, IsClosed: true}}, Fill: color.NRGBA(colour)}
}

func newStroke(colour color.RGBA, width float64, line []svg.Point) svg.Shape {
	return svg.Shape{Paths: []svg.Path{{Points: line}}, Stroke: color.NRGBA(colour), StrokeWidth: width}
}

// newLimb returns a segment with round ends, whose radius changes from startRadius to endRadius.
func newLimb(colour color.RGBA, start, end svg.Point, startRadius, endRadius float64) svg.Shape {
	return newFill(colour, newCapsule(start, end, startRadius, endRadius, 12))
}

// blurImage approximates a Gaussian blur of picture with two box blurs of the given radius.
func blurImage(picture *image.RGBA, radius int) {
	if radius < 1 {
		return
	}
	size, buffer := picture.Rect.Size(), image.NewRGBA(picture.Rect)
	for range 2 {
		for y := range size.Y {
			blurLine(buffer.Pix[y*picture.Stride:], picture.Pix[y*picture.Stride:], size.X, 4, radius)
		}
		for x := range size.X {
			blurLine(picture.Pix[x*4:], buffer.Pix[x*4:], size.Y, picture.Stride, radius)
		}
	}
}

// blurLine writes the moving average of the colour channels of pixelCount pixels, which are stride bytes apart.
func blurLine(destination, source []uint8, pixelCount, stride, radius int) {
	var sums [3]int
	reciprocal := 1<<16/(2*radius+1) + 1
	for i := -2 * radius; i < pixelCount; i++ {
		entering, leaving := min(max(i+radius, 0), pixelCount-1)*stride, max(i-radius, 0)*stride
		for channel := range sums {
			if sums[channel] += int(source[entering+channel]); i >= 0 {
				destination[i*stride+channel] = uint8(min(sums[channel]*reciprocal>>16, 255))
				sums[channel] -= int(source[leaving+channel])
			}
		}
	}
}
