package artifact

import (
	"path"
	"strings"

	"spiral/events/config"
)

// Path patterns of the storyboard's artifacts. {entity} is the result of [DrawingSubject].
const (
	DrawingOrderPath config.Pattern = "storyboard/entities/{entity}.md"
	DrawingPath      config.Pattern = "storyboard/drawings/{entity}.svg"
	StagingPath      config.Pattern = "storyboard/staging/{scene}.md"
)

var drawingPrefixByKind = map[EntityKind]string{CastEntity: "person-", PropEntity: "prop-", SetEntity: "set-"}

// DrawingSubject returns the subject of the task that draws the entity, such as "prop-ledger".
func (e *Entity) DrawingSubject() string {
	return drawingPrefixByKind[e.Kind] + FileStem(strings.TrimSuffix(path.Base(e.Path), ".md"))
}

// ReadDrawingKind returns the kind of the entity that the drawing at filePath shows, or "" if filePath is not a drawing.
func ReadDrawingKind(filePath string) EntityKind {
	subject, isDrawing := DrawingPath.Match(filePath)
	for kind, prefix := range drawingPrefixByKind {
		if isDrawing && strings.HasPrefix(subject, prefix) {
			return kind
		}
	}
	return ""
}
