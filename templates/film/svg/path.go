package svg

import (
	"fmt"
	"math"
	"unicode"
)

// pathBuilder converts path commands to polylines.
type pathBuilder struct {
	paths    []Path
	position Point
	// reflectedControl is the implicit first control point of a following S or T command.
	reflectedControl Point
}

func (b *pathBuilder) moveTo(p Point) {
	b.paths, b.position, b.reflectedControl = append(b.paths, Path{Points: []Point{p}}), p, p
}

func (b *pathBuilder) addPoints(points ...Point) {
	if len(b.paths) == 0 || b.paths[len(b.paths)-1].IsClosed {
		b.moveTo(b.position)
	}
	path := &b.paths[len(b.paths)-1]
	path.Points, b.position = append(path.Points, points...), points[len(points)-1]
	b.reflectedControl = b.position
}

func (b *pathBuilder) addCurve(controlPoints ...Point) {
	b.addPoints(NewCurve(append([]Point{b.position}, controlPoints...)...)...)
	b.reflectedControl = b.position.Mul(2).Sub(controlPoints[len(controlPoints)-2])
}

var argumentCountByCommand = map[rune]int{'M': 2, 'L': 2, 'H': 1, 'V': 1, 'C': 6, 'S': 4, 'Q': 4, 'T': 2, 'A': 7, 'Z': 0}

func parsePathData(data string) (_ []Path, err error) {
	var b pathBuilder
	var command rune
	for s := (scanner{data}); s.hasMore(); {
		letter := rune(s.text[0])
		if _, isCommand := argumentCountByCommand[unicode.ToUpper(letter)]; isCommand {
			command, s.text = letter, s.text[1:]
		} else if argumentCountByCommand[unicode.ToUpper(command)] == 0 {
			return nil, fmt.Errorf("d: expected a path command at %.20q", s.text)
		}
		var arguments [7]float64
		for i := range argumentCountByCommand[unicode.ToUpper(command)] {
			read := s.readNumber
			if unicode.ToUpper(command) == 'A' && (i == 3 || i == 4) {
				read = s.readFlag
			}
			if arguments[i], err = read(); err != nil {
				return nil, fmt.Errorf("d: %w", err)
			}
		}
		// The coordinates that follow a move are lines.
		if b.applyCommand(command, arguments); unicode.ToUpper(command) == 'M' {
			command += 'L' - 'M'
		}
	}
	return b.paths, nil
}

func (b *pathBuilder) applyCommand(command rune, arguments [7]float64) {
	var origin Point
	if unicode.IsLower(command) {
		origin = b.position
	}
	getPoint := func(index int) Point { return origin.Add(Point{arguments[index], arguments[index+1]}) }
	switch unicode.ToUpper(command) {
	case 'M':
		b.moveTo(getPoint(0))
	case 'L':
		b.addPoints(getPoint(0))
	case 'H':
		b.addPoints(Point{origin.X + arguments[0], b.position.Y})
	case 'V':
		b.addPoints(Point{b.position.X, origin.Y + arguments[0]})
	case 'C':
		b.addCurve(getPoint(0), getPoint(2), getPoint(4))
	case 'S':
		b.addCurve(b.reflectedControl, getPoint(0), getPoint(2))
	case 'Q':
		b.addCurve(getPoint(0), getPoint(2))
	case 'T':
		b.addCurve(b.reflectedControl, getPoint(0))
	case 'A':
		b.addArc(Point{math.Abs(arguments[0]), math.Abs(arguments[1])}, arguments[2]*math.Pi/180, arguments[3] == 1, arguments[4] == 1, getPoint(5))
	case 'Z':
		if len(b.paths) > 0 {
			path := &b.paths[len(b.paths)-1]
			path.IsClosed, b.position, b.reflectedControl = true, path.Points[0], path.Points[0]
		}
	}
}

// addArc adds an elliptical arc. It finds the centre in the space where the ellipse is a circle of radius 1.
func (b *pathBuilder) addArc(radius Point, rotation float64, isLarge, isClockwise bool, end Point) {
	const epsilon = 1e-6
	if radius.X < epsilon || radius.Y < epsilon || end.Sub(b.position).Length() < epsilon {
		b.addPoints(end)
		return
	}
	toCircle := Identity.Rotate(-rotation).Scale(1/radius.X, 1/radius.Y)
	start := toCircle.Apply(b.position)
	halfChord := toCircle.Apply(end).Sub(start).Mul(.5)
	halfLength := halfChord.Length()
	circleRadius := max(halfLength, 1)
	centreOffset := math.Sqrt(max(1-halfLength*halfLength, 0)) / halfLength
	sweep := 2 * math.Asin(halfLength/circleRadius)
	if isLarge {
		sweep = 2*math.Pi - sweep
	}
	if isLarge == isClockwise {
		centreOffset = -centreOffset
	}
	if !isClockwise {
		sweep = -sweep
	}
	centre := start.Add(halfChord).Add(Point{-halfChord.Y, halfChord.X}.Mul(centreOffset))
	startAngle := start.Sub(centre).Angle()
	points := NewArc(centre, circleRadius, circleRadius, startAngle, startAngle+sweep, 2*curveStepCount)
	b.addPoints(append(Identity.Scale(radius.X, radius.Y).Rotate(rotation).ApplyAll(points[1:len(points)-1]), end)...)
}
