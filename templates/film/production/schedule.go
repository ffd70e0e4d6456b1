package production

import (
	"cmp"
	"slices"
	"strings"

	"spiral/events"
	"spiral/events/fault"
	"spiral/templates/film/artifact"
)

// Day is one shooting day.
type Day struct {
	// Label is a person's name for the day, such as a date. It may be empty.
	Label  string
	Scenes []*Scene
}

// PlanDays schedules scenes at no more than maxEighths a day; a longer scene has a day of its own. Day work precedes night work,
// and no day has both. Within each, the scenes of one location are consecutive, and share a day if they fit in one.
func PlanDays(scenes []*Scene, maxEighths int) (days []Day) {
	usedEighths := 0
	for _, group := range groupByLocation(scenes) {
		groupEighths := SumEighths(group)
		startsDay := len(days) == 0 || days[len(days)-1].Scenes[0].IsNight() != group[0].IsNight() || groupEighths <= maxEighths && usedEighths+groupEighths > maxEighths
		for _, scene := range group {
			if startsDay || usedEighths+scene.Eighths > maxEighths {
				days, usedEighths, startsDay = append(days, Day{}), 0, false
			}
			day := &days[len(days)-1]
			day.Scenes, usedEighths = append(day.Scenes, scene), usedEighths+scene.Eighths
		}
	}
	return days
}

// groupByLocation groups scenes by day or night and by location, in order of first appearance. "HOUSE - HALL" and "HOUSE / YARD"
// are two sets of one location, as are "HOUSE" and "HOUSE KITCHEN".
func groupByLocation(scenes []*Scene) (groups [][]*Scene) {
	isLocation := map[string]bool{}
	for _, scene := range scenes {
		isLocation[strings.Join(listLocationWords(scene), " ")] = true
	}
	for _, isNight := range []bool{false, true} {
		indexByLocation := map[string]int{}
		for _, scene := range scenes {
			if scene.IsNight() != isNight {
				continue
			}
			location := ""
			for _, word := range listLocationWords(scene) {
				if location = strings.TrimSpace(location + " " + word); isLocation[location] {
					break
				}
			}
			if _, isKnown := indexByLocation[location]; !isKnown {
				indexByLocation[location], groups = len(groups), append(groups, nil)
			}
			groups[indexByLocation[location]] = append(groups[indexByLocation[location]], scene)
		}
	}
	for _, group := range groups {
		slices.SortStableFunc(group, func(a, b *Scene) int {
			return cmp.Or(cmp.Compare(a.Setting, b.Setting), cmp.Compare(a.Location, b.Location))
		})
	}
	return groups
}

// listLocationWords returns the normalized words of the scene's location, without the set that follows a dash or a slash.
func listLocationWords(scene *Scene) []string {
	location, _, _ := strings.Cut(strings.ReplaceAll(scene.Location, " / ", " - "), " - ")
	return strings.Fields(artifact.NormalizeName(location))
}

// ParseSchedule parses a person's schedule, which has one shooting day a line: an optional label that ends with a colon, and the
// scenes' numbers or names. It also returns the scenes to shoot that text does not list. Omitted scenes are skipped.
func (f *Film) ParseSchedule(text string) (days []Day, unlistedScenes []*Scene, err error) {
	sceneByKey, lineNumberByScene := map[string]*Scene{}, map[*Scene]int{}
	for _, scene := range f.Scenes {
		sceneByKey[strings.ToUpper(scene.Name)] = scene
	}
	for _, scene := range f.Scenes {
		sceneByKey[scene.Number] = scene
	}
	for i, line := range strings.Split(text, "\n") {
		line, _, _ = strings.Cut(line, "#")
		labelEnd := strings.LastIndexByte(line, ':')
		day := Day{Label: strings.TrimSpace(line[:max(labelEnd, 0)])}
		for key := range strings.FieldsSeq(strings.ReplaceAll(line[labelEnd+1:], ",", " ")) {
			scene := sceneByKey[strings.ToUpper(key)]
			switch {
			case scene == nil:
				return nil, nil, fault.New(fault.Usage, "line %d of the schedule names %q, which is not a scene", i+1, events.TruncateLine(key, 60)).
					WithHint("Write one shooting day a line, such as `Mon 3 May: 7, 8A, 12`, with the numbers on the stripboard or the names in spine/order.txt.")
			case lineNumberByScene[scene] > 0:
				return nil, nil, fault.New(fault.Usage, "line %d of the schedule repeats scene %s from line %d", i+1, scene.Number, lineNumberByScene[scene]).
					WithHint("List each scene once.")
			case !scene.IsOmitted:
				day.Scenes, lineNumberByScene[scene] = append(day.Scenes, scene), i+1
			}
		}
		if len(day.Scenes) > 0 {
			days = append(days, day)
		}
	}
	return days, slices.DeleteFunc(f.ListScenesToShoot(), func(scene *Scene) bool { return lineNumberByScene[scene] > 0 }), nil
}

// Engagement is one part's row of a day out of days.
type Engagement struct {
	CastID int
	Name   string
	// Codes has an entry for each shooting day: SW (start), W (work), H (hold), WF (finish), SWF (the only day), or "".
	Codes []string
	// FirstDay and LastDay are 1-based.
	FirstDay, LastDay, WorkDayCount, HoldDayCount int
}

// CountPaidDays returns the number of work and hold days.
func (e Engagement) CountPaidDays() int { return e.WorkDayCount + e.HoldDayCount }

// ListEngagements returns the engagement of each part that works on one of days, by cast ID.
func (f *Film) ListEngagements(days []Day) (engagements []Engagement) {
	for i, name := range f.Cast {
		engagement := Engagement{CastID: i + 1, Name: name, Codes: make([]string, len(days))}
		for dayIndex, day := range days {
			if slices.ContainsFunc(day.Scenes, func(scene *Scene) bool { return slices.Contains(scene.Cast, name) }) {
				engagement.FirstDay, engagement.LastDay = cmp.Or(engagement.FirstDay, dayIndex+1), dayIndex+1
				engagement.Codes[dayIndex] = "W"
				engagement.WorkDayCount++
			}
		}
		if engagement.WorkDayCount == 0 {
			continue
		}
		engagedCodes := engagement.Codes[engagement.FirstDay-1 : engagement.LastDay]
		for j, code := range engagedCodes {
			engagedCodes[j] = cmp.Or(code, "H")
		}
		engagedCodes[0] = "S" + engagedCodes[0]
		engagedCodes[len(engagedCodes)-1] += "F"
		engagement.HoldDayCount = len(engagedCodes) - engagement.WorkDayCount
		engagements = append(engagements, engagement)
	}
	return engagements
}
