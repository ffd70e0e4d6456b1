package storyboard

import (
	"cmp"
	"math"
	"slices"
	"strings"

	"spiral/events/lazy"
	"spiral/templates/film/continuity"
	"spiral/templates/film/sheet"
	"spiral/templates/film/staging"
)

// maxFigures and maxProps limit the entities of a derived layout to the number of labels that fit.
const maxFigures, maxProps = 7, 4

// tableHeight is the height in centimetres of a small prop that nobody holds.
const tableHeight = 85

var (
	// nonPositionPattern matches the uses of "left" and "right" that are not a side of the frame.
	nonPositionPattern = lazy.Regexp(`\b(HER|HIS|THEIR|S|FACING|LOOKING|TOWARDS?|OFF) (LEFT|RIGHT)\b|\b(LEFT|RIGHT) (HAND|ARM|PALM|SLEEVE|EYE|TO RIGHT)\b`)
	sidePattern        = lazy.Regexp(`\b(LEFT|RIGHT|CENTRE|CENTER)\b`)
	handsPattern       = lazy.Regexp(`\b(HANDS?|FINGERS?|PALM)\b`)
	posePatterns       = []struct {
		pose  staging.Pose
		words sheet.WordSet
	}{
		{"crouch", sheet.NewWordSet("crouched crouching crouches")}, {"kneel", sheet.NewWordSet("kneeling kneels")},
		{"sit", sheet.NewWordSet("sitting seated sits")}, {"lie", sheet.NewWordSet("lying asleep")},
	}
)

// findClause returns the part of composition from name to the next semicolon or the next of otherNames. Both are in capitals.
func findClause(composition, name string, otherNames []string) string {
	prefix, clause, _ := strings.Cut(composition, name)
	for _, separator := range append([]string{";"}, otherNames...) {
		clause, _, _ = strings.Cut(clause, separator)
	}
	// Include a participle before the name, as in "the crouching ANA".
	if words := strings.Fields(prefix); clause != "" && len(words) > 0 && strings.HasSuffix(words[len(words)-1], "ING") {
		return words[len(words)-1] + clause
	}
	return clause
}

// findSide returns -1 if clause puts its subject at the left of the frame, 1 for the right, and otherwise 0.
func findSide(clause string) int {
	return map[string]int{"LEFT": -1, "RIGHT": 1}[sidePattern().FindString(nonPositionPattern().ReplaceAllString(clause, ""))]
}

// deriveFrame lays out a shot that has no staging, from its framing, its composition and its states.
func (s *shot) deriveFrame() (frame staging.Frame) {
	composition, size := strings.ToUpper(s.Composition), findShotSize(s.Framing)
	cast, props := s.Cast[:min(len(s.Cast), maxFigures)], s.Props[:min(len(s.Props), maxProps)]
	if size.part == facePart && size.minExtent < 40 && handsPattern().MatchString(composition) {
		size.part = handsPart
	}
	getClause := func(name string) string {
		return findClause(composition, strings.ToUpper(name), slices.Concat(cast, props))
	}
	// Order the people by their sides, and then by their first mentions.
	names := slices.SortedStableFunc(slices.Values(cast), func(a, b string) int {
		return cmp.Or(findSide(getClause(a))-findSide(getClause(b)), cmp.Compare(uint(strings.Index(composition, a)), uint(strings.Index(composition, b))))
	})
	const spacing = 72
	for i, name := range names {
		placement, offset := staging.NewPlacement(name), float64(i)-float64(len(names)-1)/2
		side := cmp.Or(cmp.Compare(offset, 0), findSide(getClause(name)))
		placement.X, placement.Facing = placement.X+offset*spacing, map[int]staging.Facing{-1: staging.Right, 0: staging.Front, 1: staging.Left}[side]
		s.describePosture(&placement, getClause(name))
		if len(cast) > 1 && name == cast[1] && slices.Contains(size.words, "shoulder") {
			placement.Facing, placement.Depth, placement.X = staging.Away, -110, placement.X-float64(side)*8
		}
		if size.part == handsPart {
			// Put the hands at one height, beside the centre, so that one tight frame contains them.
			direction := float64(cmp.Or(side, 1))
			placement.X, placement.Facing = placement.X+direction*14, map[float64]staging.Facing{-1: staging.Right, 1: staging.Left}[direction]
			*selectFreeHand(&placement) = staging.Hand{X: placement.X - direction*36, Height: tableHeight, Grip: "open"}
		}
		frame.Placements = append(frame.Placements, placement)
	}
	for _, name := range props {
		frame.Placements = append(frame.Placements, s.placeProp(&frame, name, findSide(getClause(name))))
	}
	frame.Subjects = s.listSubjects(&frame, size.part)
	return frame
}

func (s *shot) describePosture(placement *staging.Placement, clause string) {
	for _, candidate := range posePatterns {
		if candidate.words.OccursIn(clause) {
			placement.Pose = candidate.pose
		}
	}
	if strings.Contains(clause, "FROM BEHIND") {
		placement.Facing = staging.Away
	}
	if slices.Contains(s.fields.GetAll("Speaking"), placement.Name) {
		placement.Mood, *selectFreeHand(placement) = "talk", staging.Hand{Gesture: "chest", Grip: "open"}
	}
}

// selectFreeHand returns the hand that is nearer to the camera.
func selectFreeHand(placement *staging.Placement) *staging.Hand {
	if placement.Facing == staging.Left {
		return &placement.LeftHand
	}
	return &placement.RightHand
}

// guessHolder returns the last person whom the action names before the last word of prop, or "".
func (s *shot) guessHolder(prop string) (holder string) {
	precedingText, _, isNamed := strings.Cut(strings.ToUpper(s.Action), " "+prop[strings.LastIndex(prop, " ")+1:])
	lastIndex := -1
	for _, name := range s.Cast {
		if index := strings.LastIndex(precedingText, name); isNamed && index > lastIndex {
			holder, lastIndex = name, index
		}
	}
	return holder
}

// placeProp puts a prop in the hand of its holder, or else beside the people, on the given side of the frame if that is not 0.
func (s *shot) placeProp(frame *staging.Frame, name string, side int) staging.Placement {
	prop, isSmall := staging.NewPlacement(name), s.getDrawing(name).height <= maxHandheldSize
	holder := frame.FindPlacement(cmp.Or(continuity.FindState(s.States, name, continuity.Holder), s.guessHolder(name)))
	if holder != nil && isSmall && !slices.ContainsFunc(frame.Placements, func(other staging.Placement) bool { return strings.HasPrefix(other.Anchor, holder.Name+" ") }) {
		hand := selectFreeHand(holder)
		if prop.Attachment, prop.Anchor = staging.Held, holder.Name+" right"; hand == &holder.LeftHand {
			prop.Anchor = holder.Name + " left"
		}
		if hand.Grip = "fist"; hand.Gesture == "side" {
			hand.Gesture = "offer"
		}
		return prop
	}
	// Count the free props before this one, so that no two coincide.
	var index float64
	for _, other := range frame.Placements {
		if other.Anchor == "" && !slices.Contains(s.Cast, other.Name) {
			index++
		}
	}
	direction := float64(cmp.Or(side, -1))
	if holder != nil && !isSmall {
		prop.X, prop.Depth = holder.X+math.Copysign(50, holder.X-staging.SetWidth/2), 10
	} else if isSmall {
		prop.X, prop.Height = prop.X+direction*(float64(len(s.Cast)%2)*42+index*8), tableHeight+index*22
	} else {
		prop.X, prop.Depth = prop.X+direction*(float64(len(s.Cast))*36+25+index*30), 20+s.getDrawing(name).height/2
	}
	return prop
}

// listSubjects returns the given part of each person, and the props that such a framing can contain.
func (s *shot) listSubjects(frame *staging.Frame, part string) (subjects []string) {
	for i := range frame.Placements {
		placement := &frame.Placements[i]
		switch isPerson := slices.Contains(s.Cast, placement.Name); {
		case isPerson && part == handsPart && selectFreeHand(placement) == &placement.LeftHand:
			subjects = append(subjects, placement.Name+" left")
		case isPerson && part == handsPart:
			subjects = append(subjects, placement.Name+" right")
		case isPerson:
			subjects = append(subjects, strings.TrimSpace(placement.Name+" "+part))
		case len(s.Cast) == 0 || s.getDrawing(placement.Name).height <= map[string]float64{handsPart: maxHandheldSize, facePart: maxHandheldSize, "body": 100, "": 100}[part]:
			subjects = append(subjects, placement.Name)
		}
	}
	return subjects
}

// computeViewShift returns the fraction of its width by which the view moves, so that a lone person is on the composition's side.
func (s *shot) computeViewShift() float64 {
	if len(s.Cast) != 1 || len(s.Props) > 0 || findShotSize(s.Framing).part == handsPart {
		return 0
	}
	return -.15 * float64(findSide(findClause(strings.ToUpper(s.Composition), s.Cast[0], nil)))
}
