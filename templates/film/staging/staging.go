// Package staging reads a scene's staging: where each entity is in the first and the last frame of each shot.
//
// Positions are in centimetres of the set's drawing: x from its left edge, and heights above the floor.
package staging

import (
	"fmt"
	"slices"
	"strings"

	"spiral/templates/film/artifact"
	"spiral/templates/film/sheet"
)

// The dimensions of a set's drawing. People at depth zero stand at y = FloorY.
const SetWidth, SetHeight, FloorY = 800, 600, 470

// MaxPlacements limits the entities in one frame.
const MaxPlacements = 16

// Frame is the arrangement of a shot at one moment.
type Frame struct {
	// Placements are in painting order, within one depth.
	Placements []Placement
	// Subjects lists what the picture must contain. Each is an entity's name, and optionally one of its parts.
	Subjects []string
}

// FindPlacement returns the placement of the entity with the given name, or nil.
func (f *Frame) FindPlacement(name string) *Placement {
	key := artifact.NormalizeName(name)
	if i := slices.IndexFunc(f.Placements, func(p Placement) bool { return artifact.NormalizeName(p.Name) == key }); i >= 0 {
		return &f.Placements[i]
	}
	return nil
}

// SplitReference splits a text such as "DOUGH MIXER bowl" into a placement and its part. If reference does not start with the name
// of a placement, it is a part of the set, and the placement is nil.
func (f *Frame) SplitReference(reference string) (placement *Placement, part string) {
	if placement = f.FindPlacement(reference); placement != nil {
		return placement, ""
	}
	index := strings.LastIndex(reference, " ")
	return f.FindPlacement(reference[:max(index, 0)]), strings.ToLower(reference[index+1:])
}

// Shot is the staging of one shot.
type Shot struct {
	Start, End Frame
	// HasEnd is true if End differs from Start.
	HasEnd bool
}

// Section is the lines of one shot in a scene's file, without their bullets.
type Section struct {
	Number string
	Lines  []string
}

// SplitSections returns the sections of a scene's file. Each starts with a heading such as "## 03".
func SplitSections(text string) (sections []Section) {
	for line := range strings.Lines(text) {
		line = sheet.CollapseSpaces(line)
		if heading, isHeading := strings.CutPrefix(line, "## "); isHeading {
			sections = append(sections, Section{Number: strings.TrimPrefix(heading, "Shot ")})
		} else if len(sections) > 0 && strings.Contains(line, ":") {
			section := &sections[len(sections)-1]
			section.Lines = append(section.Lines, strings.TrimLeft(line, "-* "))
		}
	}
	return sections
}

// FindLines returns the lines of the section of the shot with the given number.
func FindLines(sections []Section, number string) []string {
	if i := slices.IndexFunc(sections, func(s Section) bool { return s.Number == number }); i >= 0 {
		return sections[i].Lines
	}
	return nil
}

// ParseShot parses the lines of a section. It skips each clause that is invalid, and describes it in problems.
func ParseShot(lines []string) (shot Shot, problems []string) {
	var endLines []string
	for _, line := range lines {
		if endLine, isEnd := strings.CutPrefix(line, "End "); isEnd {
			endLines = append(endLines, endLine)
		} else {
			problems = append(problems, shot.Start.applyLine(line)...)
		}
	}
	shot.End = Frame{slices.Clone(shot.Start.Placements), shot.Start.Subjects}
	for _, line := range endLines {
		problems = append(problems, shot.End.applyLine(line)...)
	}
	shot.HasEnd = !slices.Equal(shot.Start.Placements, shot.End.Placements) || !slices.Equal(shot.Start.Subjects, shot.End.Subjects)
	return shot, sheet.RemoveDuplicates(slices.Concat(problems, shot.Start.listBrokenReferences(), shot.End.listBrokenReferences()))
}

func (f *Frame) applyLine(line string) (problems []string) {
	name, clauses, _ := strings.Cut(line, ":")
	switch name = strings.TrimSpace(name); name {
	case "Frame":
		f.Subjects = sheet.SplitList(clauses)
		return nil
	case "Note", "Ruling":
		return nil
	}
	if f.FindPlacement(name) == nil {
		if len(f.Placements) == MaxPlacements {
			return []string{fmt.Sprintf("a shot may have at most %d entities", MaxPlacements)}
		}
		f.Placements = append(f.Placements, NewPlacement(strings.ToUpper(name)))
	}
	placement := f.FindPlacement(name)
	for clause := range strings.SplitSeq(clauses, ";") {
		if words := strings.Fields(clause); len(words) > 0 {
			if err := placement.applyClause(strings.ToLower(words[0]), words[1:]); err != nil {
				problems = append(problems, fmt.Sprintf("%.40s, %.60q: %v", name, strings.TrimSpace(clause), err))
			}
		}
	}
	return problems
}

func (f *Frame) listBrokenReferences() (problems []string) {
	for _, placement := range f.Placements {
		if placement.Attachment != Held && placement.Attachment != Worn {
			continue
		}
		if holder, part := f.SplitReference(placement.Anchor); holder == nil || !slices.Contains([]string{"left", "right", "face", "body"}, part) {
			problems = append(problems, fmt.Sprintf("%.40s, %.60q: expected a person who has a line in this shot, then left, right, face or body", placement.Name, placement.Anchor))
		}
	}
	return problems
}
