package storyboard

import (
	"slices"
	"strings"

	"spiral/templates/film/sheet"
	"spiral/templates/film/staging"
	"spiral/templates/film/svg"
)

// shotSize describes a framing.
type shotSize struct {
	words []string
	// minExtent is the smallest length of the frame's shorter side, in centimetres of the stage.
	minExtent float64
	// part is the part of each person that the frame contains, unless a staging names its subjects. It is empty for the whole person.
	part string
}

// handsPart frames the hands and the props.
const handsPart = "hands"

// shotSizes is searched in order for a framing's words. The last entry matches any framing.
var shotSizes = []shotSize{
	{[]string{"insert", "detail"}, 46, handsPart},
	{[]string{"extreme close", "ecu"}, 36, facePart},
	{[]string{"medium close", "mcu"}, 70, facePart},
	{[]string{"close", "cu"}, 48, facePart},
	{[]string{"shoulder", "ots"}, 75, facePart},
	{[]string{"extreme wide", "establishing", "aerial", "extreme long"}, 330, ""},
	{[]string{"medium wide", "medium long", "full", "cowboy", "group", "three"}, 150, ""},
	{[]string{"wide", "long", "master"}, 250, ""},
	{nil, 90, "body"},
}

func findShotSize(framing string) shotSize {
	normalizedFraming := " " + strings.Join(sheet.SplitWords(framing), " ") + " "
	return shotSizes[slices.IndexFunc(shotSizes, func(s shotSize) bool {
		return s.words == nil || slices.ContainsFunc(s.words, func(words string) bool { return strings.Contains(normalizedFraming, " "+words+" ") })
	})]
}

// measureSubjects returns the bounds of the frame's subjects, or else of all its entities, or else of the middle of the set.
func (s *stage) measureSubjects() (bounds svg.Box) {
	for _, subject := range s.frame.Subjects {
		bounds = bounds.Union(s.measureReference(subject))
	}
	if bounds.HasPoints {
		return bounds
	}
	for _, a := range s.actors {
		bounds = bounds.Union(s.measureReference(a.Name))
	}
	if bounds.HasPoints {
		return bounds
	}
	return bounds.Extend(svg.Pt(staging.SetWidth*.35, -280), svg.Pt(staging.SetWidth*.65, 0))
}

// setBounds are the bounds of a set's drawing on the stage.
var setBounds = svg.Box{}.Extend(svg.Point{}, svg.Pt(staging.SetWidth, staging.SetHeight)).Transform(setTransform)

// fitView returns the part of the stage that a frame of the given size in pixels shows. It contains subjects with a margin.
func fitView(subjects svg.Box, minExtent float64, frameSize svg.Point) svg.Box {
	const horizontalMargin, verticalMargin = 1.14, 1.28
	size := frameSize.Mul(max(minExtent/min(frameSize.X, frameSize.Y), subjects.Size().X*horizontalMargin/frameSize.X, subjects.Size().Y*verticalMargin/frameSize.Y))
	// Leave more of the spare height above a whole person, and below a face.
	shareAbove := .4
	if subjects.Max.Y > -20 {
		shareAbove = .66
	}
	origin := svg.Pt(subjects.Centre().X-size.X/2, subjects.Min.Y-(size.Y-subjects.Size().Y)*shareAbove)
	limits := setBounds.Union(subjects)
	origin = svg.Pt(clampValue(origin.X, limits.Min.X, limits.Max.X-size.X), clampValue(origin.Y, limits.Min.Y, limits.Max.Y-size.Y))
	return svg.Box{}.Extend(origin, origin.Add(size))
}

// buildCoverTransform returns the enlargement, about the middle of the floor line, that makes a set's drawing cover view.
func buildCoverTransform(view svg.Box) svg.Matrix {
	middleX := setBounds.Centre().X
	scale := max(1, (middleX-view.Min.X)/middleX, (view.Max.X-middleX)/middleX, view.Min.Y/setBounds.Min.Y, view.Max.Y/setBounds.Max.Y)
	return svg.Identity.Translate(-middleX, 0).Scale(scale, scale).Translate(middleX, 0)
}
