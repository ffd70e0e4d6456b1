package svg

import "math"

// Point is a position or a vector. Y increases downwards.
type Point struct{ X, Y float64 }

// Pt returns the point (x, y).
func Pt(x, y float64) Point { return Point{x, y} }

// Add returns p + q.
func (p Point) Add(q Point) Point { return Point{p.X + q.X, p.Y + q.Y} }

// Sub returns p - q.
func (p Point) Sub(q Point) Point { return Point{p.X - q.X, p.Y - q.Y} }

// Mul returns p scaled by factor.
func (p Point) Mul(factor float64) Point { return Point{p.X * factor, p.Y * factor} }

// Length returns the distance of p from the origin.
func (p Point) Length() float64 { return math.Hypot(p.X, p.Y) }

// Angle returns the direction of p in radians, clockwise from the positive x axis.
func (p Point) Angle() float64 { return math.Atan2(p.Y, p.X) }

// Matrix is an affine transform, in the order of SVG's matrix(a b c d e f).
type Matrix [6]float64

// Identity is the transform that changes nothing.
var Identity = Matrix{1, 0, 0, 1, 0, 0}

// Apply returns p transformed by m.
func (m Matrix) Apply(p Point) Point {
	return Point{m[0]*p.X + m[2]*p.Y + m[4], m[1]*p.X + m[3]*p.Y + m[5]}
}

// ApplyAll returns a transformed copy of points.
func (m Matrix) ApplyAll(points []Point) []Point {
	transformedPoints := make([]Point, len(points))
	for i, p := range points {
		transformedPoints[i] = m.Apply(p)
	}
	return transformedPoints
}

// Compose returns the transform that applies m and then next.
func (m Matrix) Compose(next Matrix) Matrix {
	origin := next.Apply(Point{m[4], m[5]})
	return Matrix{next[0]*m[0] + next[2]*m[1], next[1]*m[0] + next[3]*m[1], next[0]*m[2] + next[2]*m[3], next[1]*m[2] + next[3]*m[3], origin.X, origin.Y}
}

// Translate returns m followed by a translation.
func (m Matrix) Translate(x, y float64) Matrix { return m.Compose(Matrix{1, 0, 0, 1, x, y}) }

// Scale returns m followed by a scaling about the origin.
func (m Matrix) Scale(x, y float64) Matrix { return m.Compose(Matrix{x, 0, 0, y, 0, 0}) }

// Rotate returns m followed by a clockwise rotation about the origin.
func (m Matrix) Rotate(radians float64) Matrix {
	sin, cos := math.Sincos(radians)
	return m.Compose(Matrix{cos, sin, -sin, cos, 0, 0})
}

// Invert returns the inverse of m, which must not be singular.
func (m Matrix) Invert() Matrix {
	determinant := m[0]*m[3] - m[1]*m[2]
	return Identity.Translate(-m[4], -m[5]).Compose(Matrix{m[3] / determinant, -m[1] / determinant, -m[2] / determinant, m[0] / determinant, 0, 0})
}

// MeanScale returns the factor by which m scales a line's width.
func (m Matrix) MeanScale() float64 { return math.Sqrt(math.Abs(m[0]*m[3] - m[1]*m[2])) }

// Box is an axis-aligned rectangle. The zero Box contains no point.
type Box struct {
	Min, Max  Point
	HasPoints bool
}

// Extend returns the smallest box that contains b and points.
func (b Box) Extend(points ...Point) Box {
	for _, p := range points {
		if !b.HasPoints {
			b = Box{p, p, true}
		}
		b.Min, b.Max = Point{min(b.Min.X, p.X), min(b.Min.Y, p.Y)}, Point{max(b.Max.X, p.X), max(b.Max.Y, p.Y)}
	}
	return b
}

// Union returns the smallest box that contains b and other.
func (b Box) Union(other Box) Box {
	if !other.HasPoints {
		return b
	}
	return b.Extend(other.Min, other.Max)
}

// Transform returns the bounds of b's corners after m.
func (b Box) Transform(m Matrix) Box {
	if !b.HasPoints {
		return b
	}
	return Box{}.Extend(m.ApplyAll([]Point{b.Min, {b.Max.X, b.Min.Y}, b.Max, {b.Min.X, b.Max.Y}})...)
}

// Size returns the width and the height of b.
func (b Box) Size() Point { return b.Max.Sub(b.Min) }

// Centre returns the centre of b.
func (b Box) Centre() Point { return b.Min.Add(b.Max).Mul(.5) }

// NewArc returns stepCount+1 points of an elliptical arc. The angles are in radians.
func NewArc(centre Point, radiusX, radiusY, startAngle, endAngle float64, stepCount int) []Point {
	points := make([]Point, stepCount+1)
	for i := range points {
		sin, cos := math.Sincos(startAngle + (endAngle-startAngle)*float64(i)/float64(stepCount))
		points[i] = Point{centre.X + radiusX*cos, centre.Y + radiusY*sin}
	}
	return points
}

// NewEllipse returns the outline of an ellipse.
func NewEllipse(x, y, radiusX, radiusY float64) []Point {
	return NewArc(Point{x, y}, radiusX, radiusY, 0, 2*math.Pi, 48)
}

// NewPolyline returns the points whose x and y alternate in coordinates. It ignores an unpaired coordinate.
func NewPolyline(coordinates ...float64) (points []Point) {
	for i := 1; i < len(coordinates); i += 2 {
		points = append(points, Point{coordinates[i-1], coordinates[i]})
	}
	return points
}

// curveStepCount is the number of line segments that approximate one curve.
const curveStepCount = 14

// NewCurve returns the points of the Bézier curve with two to four control points, without the first.
func NewCurve(controlPoints ...Point) []Point {
	points := make([]Point, curveStepCount)
	for i := range points {
		var level [4]Point
		ratio := float64(i+1) / curveStepCount
		for count := copy(level[:], controlPoints); count > 1; count-- {
			for j := range count - 1 {
				level[j] = level[j].Add(level[j+1].Sub(level[j]).Mul(ratio))
			}
		}
		points[i] = level[0]
	}
	return points
}
