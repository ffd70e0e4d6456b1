package board

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"spiral/events"
	"spiral/events/config"
	"spiral/events/state"
)

// groupSize limits the files listed per directory on a page with several directories. overviewGroupSize is the overview's limit.
const groupSize, overviewGroupSize = 12, 6

// TileStatus is a tile's lock state and its counts of open FLAGs, ASKs and OFFERs.
type TileStatus struct {
	Locked, Due         bool
	Flags, Asks, Offers int
}

// StatusLabel returns the tile's most urgent status.
func (s TileStatus) StatusLabel() string {
	switch {
	case s.Asks > 0:
		return "asking"
	case s.Flags > 0:
		return "flagged"
	case s.Due:
		return "due"
	case s.Locked:
		return "locked"
	}
	return "draft"
}

// statusIndex holds the status of each path and of each subject.
type statusIndex struct{ byPath, bySubject map[string]TileStatus }

func (v *pageContext) buildStatusIndex() statusIndex {
	statuses := statusIndex{map[string]TileStatus{}, map[string]TileStatus{}}
	updateStatus := func(path, subject string, update func(*TileStatus)) {
		pathStatus, subjectStatus := statuses.byPath[path], statuses.bySubject[subject]
		update(&pathStatus)
		update(&subjectStatus)
		statuses.byPath[path], statuses.bySubject[subject] = pathStatus, subjectStatus
	}
	for flag := range v.State.ListOpenFlags() {
		updateStatus(flag.Target, v.viewer.SubjectForPath(flag.Target), func(s *TileStatus) { s.Flags++ })
	}
	for ask := range v.State.ListOpenAsks() {
		updateStatus(ask.Target, v.viewer.SubjectForPath(ask.Target), func(s *TileStatus) { s.Asks++ })
	}
	for offer := range v.State.ListOffers() {
		if offer.IsPending() {
			updateStatus(offer.Target, v.viewer.SubjectForPath(offer.Target), func(s *TileStatus) { s.Offers++ })
		}
	}
	for task := range v.State.ListDueTasks() {
		if _, subscription := v.State.Council().FindSubscription(task); subscription != nil {
			_, _, subject := task.Split()
			updateStatus(subscription.Target.Expand(subject), subject, func(s *TileStatus) { s.Due = true })
		}
	}
	return statuses
}

func (statuses statusIndex) applyToTiles(s *state.State, tiles []Tile) {
	for i := range tiles {
		tile := &tiles[i]
		if tile.TileStatus = statuses.byPath[tile.Path]; tile.Subject != "" {
			tile.TileStatus = statuses.bySubject[tile.Subject]
		}
		tile.Locked = s.IsFrozen(s.GetLock(tile.Path), 0)
	}
}

// listTileGroups groups the artifacts in directory by subdirectory, omitting those for which shouldSkip returns true.
func (v *pageContext) listTileGroups(directory string, maxTiles int, shouldSkip func(path string) bool) (groups []TileGroup) {
	indexBySubdirectory := map[string]int{}
	for lock := range v.State.ListLocks(directory) {
		if events.IsConfig(lock.Path) || v.State.Council().IsManagedReadme(lock.Path) || shouldSkip(lock.Path) {
			continue
		}
		subdirectory := directory + lock.Path[len(directory):][:strings.IndexByte(lock.Path[len(directory):], '/')+1]
		i, found := indexBySubdirectory[subdirectory]
		if !found {
			i, indexBySubdirectory[subdirectory] = len(groups), len(groups)
			groups = append(groups, TileGroup{Title: cmp.Or(v.targetLabel(subdirectory), "Files"), Directory: subdirectory})
		}
		if group := &groups[i]; len(group.Tiles) < maxTiles || subdirectory == directory && directory != "" {
			group.Tiles = append(group.Tiles, v.newFileTile(lock, subdirectory))
		} else {
			group.More++
		}
	}
	council, statuses := v.State.Council(), v.buildStatusIndex()
	for i := range groups {
		statuses.applyToTiles(v.State, groups[i].Tiles)
	}
	slices.SortStableFunc(groups, func(a, b TileGroup) int {
		return cmp.Compare(council.DepartmentIndex(council.FindWriterTask(a.Tiles[0].Path).Department()), council.DepartmentIndex(council.FindWriterTask(b.Tiles[0].Path).Department()))
	})
	return groups
}

// buildMainGroup returns the viewer's main group with the status of each tile set.
func (v *pageContext) buildMainGroup() (TileGroup, error) {
	group, err := v.viewer.MainGroup(v.Timeline)
	v.buildStatusIndex().applyToTiles(v.State, group.Tiles)
	return group, err
}

// CountByStatus counts the group's tiles by status.
func (g TileGroup) CountByStatus() (counts []LabelCount) {
	for _, label := range []string{"asking", "flagged", "due", "draft", "locked"} {
		count := LabelCount{Label: label}
		for i := range g.Tiles {
			if g.Tiles[i].StatusLabel() == label {
				count.Count++
			}
		}
		if count.Count > 0 {
			counts = append(counts, count)
		}
	}
	return counts
}

// LabelCount is the number of tiles or items with one status.
type LabelCount struct {
	Label string
	Count int
}

func (c LabelCount) String() string { return strconv.Itoa(c.Count) + " " + c.Label }

// listSubjectPatterns returns the council's patterns that capture a subject.
func listSubjectPatterns(s *state.State) (patterns []config.Pattern) {
	for _, task := range s.Council().ListSubscriptions() {
		patterns = append(append(patterns, task.Paths...), task.Target)
	}
	return slices.DeleteFunc(patterns, func(pattern config.Pattern) bool { return pattern.Capture() == "" })
}
