package storyboard

import (
	"image"
	"image/color"
	"image/draw"
	"math"
	"slices"

	"golang.org/x/image/vector"

	"spiral/templates/film/svg"
)

// canvas draws anti-aliased shapes through a transform.
type canvas struct {
	*image.RGBA
	// transform maps drawing coordinates to pixels.
	transform     svg.Matrix
	width, height float64
	// unit is the layout unit in pixels: about a hundredth of a wide frame's height, with a minimum that keeps text legible.
	unit float64
	// clip, if set, limits the polygons that are filled.
	clip       *image.Alpha
	rasterizer *vector.Rasterizer
}

func newCanvas(width, height int) canvas {
	return canvas{
		RGBA: image.NewRGBA(image.Rect(0, 0, width, height)), transform: svg.Identity,
		width: float64(width), height: float64(height), unit: computeUnit(width, height), rasterizer: new(vector.Rasterizer),
	}
}

// withTransform returns a canvas that applies transform before c's own.
func (c canvas) withTransform(transform svg.Matrix) canvas {
	c.transform = transform.Compose(c.transform)
	return c
}

// toPixelBounds returns the pixels of the canvas that box touches. box is in pixels.
func (c canvas) toPixelBounds(box svg.Box) image.Rectangle {
	return image.Rect(
		int(clampValue(box.Min.X, 0, c.width)), int(clampValue(box.Min.Y, 0, c.height)), int(clampValue(box.Max.X+1, 0, c.width)), int(clampValue(box.Max.Y+1, 0, c.height)),
	)
}

// rasterizePolygons returns the coverage of polygons, which are in pixels, within their bounds and the clip.
func (c canvas) rasterizePolygons(polygons [][]svg.Point) *image.Alpha {
	var box svg.Box
	for _, polygon := range polygons {
		box = box.Extend(polygon...)
	}
	mask := image.NewAlpha(c.toPixelBounds(box))
	if mask.Rect.Empty() {
		return mask
	}
	origin, size := svg.Pt(float64(mask.Rect.Min.X), float64(mask.Rect.Min.Y)), mask.Rect.Size()
	c.rasterizer.Reset(size.X, size.Y)
	for _, polygon := range polygons {
		for i, p := range c.clipPolygon(polygon) {
			if p = p.Sub(origin); i == 0 {
				c.rasterizer.MoveTo(float32(p.X), float32(p.Y))
			} else {
				c.rasterizer.LineTo(float32(p.X), float32(p.Y))
			}
		}
		c.rasterizer.ClosePath()
	}
	c.rasterizer.DrawOp = draw.Src
	c.rasterizer.Draw(&image.Alpha{Pix: mask.Pix, Stride: mask.Stride, Rect: image.Rectangle{Max: size}}, image.Rectangle{Max: size}, image.Opaque, image.Point{})
	if c.clip != nil {
		for i := range mask.Pix {
			mask.Pix[i] = uint8(int(mask.Pix[i]) * int(c.clip.AlphaAt(mask.Rect.Min.X+i%size.X, mask.Rect.Min.Y+i/size.X).A) / 255)
		}
	}
	return mask
}

// clipPolygon returns the part of polygon inside the canvas. The rasterizer's time otherwise grows with the coordinates.
func (c canvas) clipPolygon(polygon []svg.Point) []svg.Point {
	for _, edge := range [][3]float64{{1, 0, 0}, {0, 1, 0}, {-1, 0, c.width}, {0, -1, c.height}} {
		measureInset := func(p svg.Point) float64 { return edge[0]*p.X + edge[1]*p.Y + edge[2] }
		if !slices.ContainsFunc(polygon, func(p svg.Point) bool { return measureInset(p) < 0 }) {
			continue
		}
		var clippedPolygon []svg.Point
		for i, start := range polygon {
			end := polygon[(i+1)%len(polygon)]
			startInset, endInset := measureInset(start), measureInset(end)
			if startInset >= 0 {
				clippedPolygon = append(clippedPolygon, start)
			}
			if startInset < 0 != (endInset < 0) {
				clippedPolygon = append(clippedPolygon, start.Add(end.Sub(start).Mul(startInset/(startInset-endInset))))
			}
		}
		polygon = clippedPolygon
	}
	return polygon
}

func (c canvas) fillMask(colour color.Color, mask *image.Alpha) {
	draw.DrawMask(c.RGBA, mask.Rect, image.NewUniform(colour), image.Point{}, mask, mask.Rect.Min, draw.Over)
}

// fillPolygons fills polygons given in pixels.
func (c canvas) fillPolygons(colour color.Color, polygons ...[]svg.Point) {
	c.fillMask(colour, c.rasterizePolygons(polygons))
}

func (c canvas) fillShape(colour color.Color, shape []svg.Point) {
	c.fillPolygons(colour, c.transform.ApplyAll(shape))
}

// strokeLine draws a polyline with round joins. width is in pixels.
func (c canvas) strokeLine(colour color.Color, width float64, line []svg.Point) {
	c.fillPolygons(colour, c.buildStroke(width, svg.Path{Points: line})...)
}

// buildStroke returns the polygons, in pixels, of a stroke along paths. width is in pixels.
func (c canvas) buildStroke(width float64, paths ...svg.Path) (polygons [][]svg.Point) {
	for _, path := range paths {
		points := c.transform.ApplyAll(path.Points)
		if path.IsClosed && len(points) > 0 {
			points = append(points, points[0])
		}
		for i := 1; i < len(points); i++ {
			polygons = append(polygons, newCapsule(points[i-1], points[i], width/2, width/2, 2+int(min(width/3, 14))))
		}
	}
	return polygons
}

// fillAndOutline fills shape and strokes its outline.
func (c canvas) fillAndOutline(colour, ink color.Color, width float64, shape []svg.Point) {
	c.fillShape(colour, shape)
	c.fillPolygons(ink, c.buildStroke(width, svg.Path{Points: shape, IsClosed: true})...)
}

// fillRect fills an axis-aligned rectangle, without anti-aliasing.
func (c canvas) fillRect(colour color.Color, x0, y0, x1, y1 float64) {
	a, b := c.transform.Apply(svg.Pt(x0, y0)), c.transform.Apply(svg.Pt(x1, y1))
	draw.Draw(c.RGBA, image.Rect(int(a.X), int(a.Y), int(b.X), int(b.Y)), image.NewUniform(colour), image.Point{}, draw.Over)
}

// fillGradient fills the frame's width from y0 to y1 with a vertical gradient from topColour to bottomColour.
func (c canvas) fillGradient(topColour, bottomColour color.RGBA, y0, y1 float64) {
	startY, endY := c.transform.Apply(svg.Pt(0, y0)).Y, c.transform.Apply(svg.Pt(0, y1)).Y
	for y := max(int(startY), 0); y < min(int(endY), c.Rect.Max.Y); y++ {
		draw.Draw(c.RGBA, image.Rect(0, y, c.Rect.Max.X, y+1), image.NewUniform(blendColours(topColour, bottomColour, (float64(y)-startY)/(endY-startY))), image.Point{}, draw.Src)
	}
}

// newCapsule returns the outline of a segment with round ends. Each end has stepCount edges.
func newCapsule(start, end svg.Point, startRadius, endRadius float64, stepCount int) []svg.Point {
	angle := end.Sub(start).Angle() + math.Pi/2
	return append(svg.NewArc(start, startRadius, startRadius, angle, angle+math.Pi, stepCount), svg.NewArc(end, endRadius, endRadius, angle+math.Pi, angle+2*math.Pi, stepCount)...)
}

func newRectangle(x0, y0, x1, y1 float64) []svg.Point {
	return svg.NewPolyline(x0, y0, x1, y0, x1, y1, x0, y1)
}

// roundCorners smooths a polygon with three rounds of Chaikin's corner cutting.
func roundCorners(shape []svg.Point) []svg.Point {
	for range 3 {
		var cutShape []svg.Point
		for i, a := range shape {
			b := shape[(i+1)%len(shape)]
			cutShape = append(cutShape, a.Mul(.75).Add(b.Mul(.25)), a.Mul(.25).Add(b.Mul(.75)))
		}
		shape = cutShape
	}
	return shape
}

func clampValue(value, low, high float64) float64 { return min(max(value, low), high) }

func toRadians(degrees float64) float64 { return degrees * math.Pi / 180 }

func hexToRGBA(hex uint32) color.RGBA {
	return color.RGBA{uint8(hex >> 16), uint8(hex >> 8), uint8(hex), 255}
}

func blendColours(a, b color.RGBA, ratio float64) color.RGBA {
	interpolate := func(a, b uint8) uint8 { return uint8(float64(a) + (float64(b)-float64(a))*clampValue(ratio, 0, 1)) }
	return color.RGBA{interpolate(a.R, b.R), interpolate(a.G, b.G), interpolate(a.B, b.B), 255}
}

func withOpacity(colour color.RGBA, opacity float64) color.NRGBA {
	return color.NRGBA{colour.R, colour.G, colour.B, uint8(255 * opacity)}
}

var inkColour, paperColour, white = hexToRGBA(0x1c1b20), hexToRGBA(0xf1e9dc), hexToRGBA(0xffffff)
