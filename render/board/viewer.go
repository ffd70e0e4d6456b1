package board

import (
	"path"
	"strings"

	"spiral/events"
	"spiral/events/plan"
	"spiral/events/query"
	"spiral/events/state"
)

// Viewer customizes how the Board presents a template's artifacts. Its methods are called concurrently.
type Viewer interface {
	// Title returns the project's title, or "".
	Title(t query.Timeline) string
	// Label returns the display name of a file or directory.
	Label(t query.Timeline, path string) string
	// MainGroup returns the project's subjects in their natural order. If it has no tiles, the Board lists artifacts by
	// directory.
	MainGroup(t query.Timeline) (TileGroup, error)
	// SubjectForPath returns the subject of the main group's tile that path belongs to, or "".
	SubjectForPath(path string) string
	// FindRelated returns the artifacts to display next to path.
	FindRelated(t query.Timeline, path string) (RelatedArtifacts, error)
	// LayOutDocument lays out an artifact. It returns nil for Markdown and plain text, which the Board handles.
	LayOutDocument(path, text string) *Document
	// RenderUnit returns the display noun for an artifact from which assets are rendered, such as "shot".
	RenderUnit() string
	// IsPlayable reports whether a preview video can be rendered.
	IsPlayable(t query.Timeline) bool
	// MatrixTitle returns the title of the page that shows a [Matrix], or "" if the template has none.
	MatrixTitle() string
	// BuildMatrix returns the matrix with at most columnCount subjects, from the one at startIndex.
	BuildMatrix(t query.Timeline, startIndex, columnCount int) (Matrix, error)
}

// TileGroup is a titled row of tiles.
type TileGroup struct {
	Title string
	// Directory is the group's directory. More is the number of its tiles omitted from Tiles.
	Directory string
	More      int
	Tiles     []Tile
}

// Tile is a card that links to one artifact.
type Tile struct {
	Path, Subject          string
	Number, Title, Caption string
	Image                  events.Asset
	// Excerpt is the start of the artifact's text, displayed if there is no Image.
	Excerpt string
	// TileStatus is set by the Board.
	TileStatus
}

// RelatedArtifacts is what Margins displays next to an artifact.
type RelatedArtifacts struct {
	// Previous and Next are the paths of the adjacent artifacts.
	Previous, Next string
	// Siblings are the other artifacts of the same subject. Parts are the subject's components that have images.
	Siblings []Tile
	Parts    TileGroup
	// HasUnrendered is true if an image that costs nothing to render has not been rendered yet.
	HasUnrendered bool
}

// plainViewer is the Viewer of a council that has no template.
type plainViewer struct{}

func (plainViewer) Title(query.Timeline) string                 { return "" }
func (plainViewer) Label(_ query.Timeline, path string) string  { return PathLabel(path) }
func (plainViewer) MainGroup(query.Timeline) (TileGroup, error) { return TileGroup{}, nil }
func (plainViewer) SubjectForPath(string) string                { return "" }
func (plainViewer) LayOutDocument(string, string) *Document     { return nil }
func (plainViewer) RenderUnit() string                          { return "artifact" }
func (plainViewer) IsPlayable(query.Timeline) bool              { return false }
func (plainViewer) MatrixTitle() string                         { return "" }

func (plainViewer) BuildMatrix(query.Timeline, int, int) (Matrix, error) { return Matrix{}, nil }

// FindRelated returns the files for which the council's patterns capture the same subject as for file.
func (plainViewer) FindRelated(t query.Timeline, file string) (related RelatedArtifacts, _ error) {
	listedPaths := map[string]bool{}
	for _, subject := range plan.FindSubjectsForPath(t.State, file) {
		for _, pattern := range listSubjectPatterns(t.State) {
			for lock := range t.State.ListMatchingLocks(pattern, subject) {
				if !listedPaths[lock.Path] && len(listedPaths) < groupSize {
					listedPaths[lock.Path] = true
					related.Siblings = append(related.Siblings, Tile{Path: lock.Path, Title: PathLabel(path.Dir(lock.Path))})
				}
			}
		}
	}
	return related, nil
}

// PathLabel converts a path to a display name, such as "Drafts · Harbour seals".
func PathLabel(file string) string {
	parts := strings.Split(strings.Trim(strings.TrimSuffix(file, path.Ext(file)), "/"), "/")
	if lastIndex := len(parts) - 1; lastIndex > 0 && parts[lastIndex] == parts[lastIndex-1] {
		parts = parts[:lastIndex]
	}
	for i := range parts {
		parts[i] = capitalize(strings.NewReplacer("-", " ", "_", " ").Replace(parts[i]))
	}
	return strings.Join(parts, " · ")
}

// newFileTile returns the tile of a file. Its title omits the hash suffix of a ruling's file name.
func (v *pageContext) newFileTile(lock state.Lock, directory string) Tile {
	const hashLength = 8
	tile := Tile{Path: lock.Path, Title: PathLabel(strings.TrimPrefix(lock.Path, directory))}
	if i := len(tile.Title) - hashLength - 1; i > 0 && strings.TrimRight(tile.Title[i:], "0123456789abcdef") == " " && strings.ContainsAny(tile.Title[i:], "abcdef") {
		tile.Title = tile.Title[:i]
	}
	if text, err := v.Log.ReadText(lock.Blob); err == nil && isDisplayableText(text) {
		tile.Excerpt = firstTextLine(text)
	}
	return tile
}

// firstTextLine returns the first line of text that is not blank, a heading, a table row or a front matter delimiter.
func firstTextLine(text string) string {
	for line := range strings.Lines(text) {
		if trimmed := strings.Trim(line, "-*> \t\r\n"); trimmed != "" && trimmed[0] != '#' && trimmed[0] != '|' {
			return trimmed
		}
	}
	return ""
}
