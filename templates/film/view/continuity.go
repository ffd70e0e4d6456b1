package view

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"spiral/events/query"
	"spiral/render/board"
	"spiral/templates/film/artifact"
	"spiral/templates/film/continuity"
	"spiral/templates/film/screenplay"
)

// maxCitationCount limits the scenes and shots that are linked for one verdict.
const maxCitationCount = 24

// MatrixTitle returns "Continuity".
func (Film) MatrixTitle() string { return "Continuity" }

// matrixBuilder builds one page of the continuity table from the files in continuity/state/.
type matrixBuilder struct {
	artifactReader
	board.Matrix
	blocksByPath map[string][]board.Block
}

// BuildMatrix returns the state of each entity in up to sceneCount scenes from startIndex, with the film's open contradictions and
// its requirements.
func (Film) BuildMatrix(t query.Timeline, startIndex, sceneCount int) (board.Matrix, error) {
	b := &matrixBuilder{Timeline: t, blocksByPath: map[string][]board.Block{}}
	scenes := b.listScenes()
	b.ColumnNoun, b.ColumnCount = "scene", len(scenes)
	b.addConflicts(scenes)
	b.addCriteria()
	var states []continuity.SceneState
	for i := startIndex; i < len(scenes) && len(states) < sceneCount; i++ {
		path := screenplay.ScenePath(scenes[i])
		b.Columns = append(b.Columns, board.MatrixColumn{
			Path: path, Title: sceneDisplayName(scenes[i], b.readHeading(scenes[i]).Text), Number: i + 1,
			HasConflict: b.hasConflict(func(passage board.Citation) bool { return passage.Path == path }),
		})
		states = append(states, continuity.ReadSceneState(scenes[i], b.readText(artifact.StatePath.Expand(scenes[i]))))
	}
	b.addRowGroup("Cast", artifact.CastEntity, states, func(s *continuity.SceneState) []string { return s.Cast })
	b.addRowGroup("Props", artifact.PropEntity, states, func(s *continuity.SceneState) []string { return s.Props })
	b.addRowGroup("Sets", artifact.SetEntity, states, func(s *continuity.SceneState) []string { return []string{s.Set} })
	b.addRowGroup("World", "", states, func(s *continuity.SceneState) []string {
		if slices.ContainsFunc(slices.Concat(s.Start, s.Changes), func(fact continuity.Fact) bool { return fact.Entity == continuity.World }) {
			return []string{continuity.World}
		}
		return nil
	})
	return b.Matrix, b.err
}

// addRowGroup adds a row for each entity that listEntities returns for any of states, with the most frequent first.
func (b *matrixBuilder) addRowGroup(title string, kind artifact.EntityKind, states []continuity.SceneState, listEntities func(*continuity.SceneState) []string) {
	cellsByEntity, sceneCountByEntity := map[string][]board.MatrixCell{}, map[string]int{}
	for i := range states {
		for _, entity := range listEntities(&states[i]) {
			if cellsByEntity[entity] == nil {
				cellsByEntity[entity] = make([]board.MatrixCell, len(states))
			}
			cellsByEntity[entity][i] = b.buildCell(entity, &states[i])
			sceneCountByEntity[entity]++
		}
	}
	delete(cellsByEntity, "") // a scene without a state file has no set
	group := board.MatrixRowGroup{Title: title}
	compareEntities := func(x, y string) int {
		return cmp.Or(cmp.Compare(sceneCountByEntity[y], sceneCountByEntity[x]), cmp.Compare(x, y))
	}
	for _, entity := range slices.SortedFunc(maps.Keys(cellsByEntity), compareEntities) {
		row := board.MatrixRow{Title: entity, Cells: cellsByEntity[entity]}
		if path := string(kind) + artifact.FileStem(entity) + ".md"; kind == "" {
			row.Title = "Weather and time"
		} else if b.State.GetLock(path).Exists() {
			row.Path = path
		}
		group.Rows = append(group.Rows, row)
	}
	if len(group.Rows) > 0 {
		b.RowGroups = append(b.RowGroups, group)
	}
}

func (b *matrixBuilder) buildCell(entity string, state *continuity.SceneState) board.MatrixCell {
	cell := board.MatrixCell{Presence: b.citePassage(screenplay.ScenePath(state.Scene), entity)}
	if cell.Presence.Line == 0 { // the scene has another name for the entity
		cell.Presence = b.citePassage(cell.Presence.Path, state.Heading)
	}
	for _, fact := range slices.Concat(state.Start, state.Changes) {
		if fact.Entity != entity {
			continue
		}
		source := b.citePassage(screenplay.ScenePath(cmp.Or(fact.Scene, state.Scene)), fact.Passage)
		cell.Values = append(cell.Values, board.MatrixValue{
			Property: fact.Aspect, Value: fact.Value, IsChange: fact.IsChange, IsInherited: source.Path != cell.Presence.Path, Source: source,
			HasConflict: source.Path == cell.Presence.Path && b.hasConflict(func(passage board.Citation) bool {
				return passage.Path == source.Path && (continuity.NewText(passage.Quote).Contains(source.Quote) || continuity.NewText(source.Quote).Contains(passage.Quote))
			}),
		})
	}
	return cell
}

func (b *matrixBuilder) hasConflict(isMatch func(board.Citation) bool) bool {
	return slices.ContainsFunc(b.Conflicts, func(conflict board.Conflict) bool { return slices.ContainsFunc(conflict.Passages[:], isMatch) })
}

// citePassage locates the block of the scene at path in which quote begins. It prefers a match of whole words. Line is zero if path
// is not a scene or does not contain quote.
func (b *matrixBuilder) citePassage(path, quote string) board.Citation {
	blocks, isCached := b.blocksByPath[path]
	if _, isScene := screenplay.SceneName(path); isScene && !isCached {
		blocks = Film{}.LayOutDocument(path, b.readText(path)).Blocks
		for i := range blocks {
			blocks[i].Text = " " + string(continuity.NewText(blocks[i].Text))
		}
		blocks = slices.DeleteFunc(blocks, func(block board.Block) bool { return block.Text == " " })
		b.blocksByPath[path] = blocks
	}
	var sceneWords strings.Builder
	for _, block := range blocks {
		sceneWords.WriteString(block.Text)
	}
	citation, words := board.Citation{Path: path, Quote: quote}, string(continuity.NewText(quote))
	offset := strings.Index(sceneWords.String()+" ", " "+words+" ")
	if offset < 0 {
		offset = strings.Index(sceneWords.String(), words)
	}
	for i := 0; offset >= 0 && i < len(blocks); i++ {
		citation.Line, offset = blocks[i].Line, offset-len(blocks[i].Text)
	}
	return citation
}

// addConflicts adds each open FLAG that quotes two passages, in the film order of the flagged scene.
func (b *matrixBuilder) addConflicts(scenes []string) {
	for flag := range b.State.ListOpenFlags() {
		if flag.AgainstPath != "" && flag.Body.AgainstQuote != "" && flag.Body.Origin.Flag.IsZero() {
			b.Conflicts = append(b.Conflicts, board.Conflict{
				Event: flag.RaiseEvent.ID, Reason: flag.Body.Reason, ColumnNumber: slices.Index(scenes, Film{}.SubjectForPath(flag.Target)) + 1,
				Passages: [2]board.Citation{b.citePassage(flag.AgainstPath, flag.Body.AgainstQuote), b.citePassage(flag.Target, flag.Body.Quote)},
			})
		}
	}
	slices.SortStableFunc(b.Conflicts, func(x, y board.Conflict) int { return cmp.Compare(x.ColumnNumber, y.ColumnNumber) })
}

func (b *matrixBuilder) addCriteria() {
	for _, verdict := range artifact.ReadVerdicts(b.readText(artifact.VerdictsPath), artifact.ReadRequirements(b.readText(artifact.RequirementsPath))) {
		criterion := board.Criterion{
			ID: verdict.ID, Text: verdict.Text, Verdict: string(verdict.Result), Evidence: verdict.Evidence,
			IsMet: verdict.Result == artifact.Met, IsFailed: verdict.Result == artifact.Unmet || verdict.Result == artifact.Impossible,
		}
		for _, citation := range verdict.Citations[:min(len(verdict.Citations), maxCitationCount)] {
			path := screenplay.ScenePath(citation)
			if scene, number, isShot := strings.Cut(citation, "/"); isShot {
				path = artifact.ShotPath(scene, number)
			}
			if b.State.GetLock(path).Exists() {
				criterion.Citations = append(criterion.Citations, board.Citation{Path: path})
			}
		}
		b.Criteria = append(b.Criteria, criterion)
	}
}
