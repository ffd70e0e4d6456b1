package board

import (
	"strconv"

	"spiral/events"
)

// matrixColumnCount is the number of subjects on one page of a matrix.
const matrixColumnCount = 12

// Matrix is one page of a table of the state of entities, with a column for each subject.
type Matrix struct {
	// ColumnNoun is the display noun for a subject. ColumnCount is the number of subjects on all pages.
	ColumnNoun  string
	ColumnCount int
	Columns     []MatrixColumn
	RowGroups   []MatrixRowGroup
	// Conflicts and Criteria concern the subjects of all pages.
	Conflicts []Conflict
	Criteria  []Criterion
}

// MatrixColumn is the heading of one subject's column.
type MatrixColumn struct {
	Path, Title string
	// Number is the subject's position, from 1.
	Number      int
	HasConflict bool
}

// MatrixRowGroup is the entities of one kind.
type MatrixRowGroup struct {
	Title string
	Rows  []MatrixRow
}

// MatrixRow is one entity. Path is the artifact that describes it, or empty. Cells has one element for each column.
type MatrixRow struct {
	Title, Path string
	Cells       []MatrixCell
}

// MatrixCell is an entity's state in one subject.
type MatrixCell struct {
	// Presence is the passage at which the entity appears. Its Path is empty if the entity is absent.
	Presence Citation
	Values   []MatrixValue
}

// MatrixValue is the value of one property of an entity, with the passage that states it.
type MatrixValue struct {
	Property, Value string
	// IsChange is true if the value changes within the subject. IsInherited is true if an earlier subject states it.
	IsChange, IsInherited, HasConflict bool
	Source                             Citation
}

// Citation refers to a passage of an artifact. Line is the Line of the passage's [Block], or zero for the whole artifact.
type Citation struct {
	Path, Quote string
	Line        int
}

// Conflict is an open FLAG about two passages that disagree.
type Conflict struct {
	Event    events.ID
	Reason   string
	Passages [2]Citation
	// ColumnNumber is the Number of the column of the flagged passage, or zero.
	ColumnNumber int
}

// Criterion is a requirement with its verdict, which is empty if it has not been judged.
type Criterion struct {
	ID, Text, Verdict, Evidence string
	IsMet, IsFailed             bool
	Citations                   []Citation
}

type matrixView struct {
	Matrix
	Title string
	// Start is the number of the first column. PreviousStart and NextStart are those of the adjacent pages, or zero.
	Start, PreviousStart, NextStart int
}

func (m *matrixView) templateAndTitle() (string, string) { return "matrix", m.Title }

// End returns the number of the last column.
func (m *matrixView) End() int { return m.Start + len(m.Columns) - 1 }

// FindPageStart returns the number of the first column of the page that has the given column.
func (*matrixView) FindPageStart(columnNumber int) int {
	return max(columnNumber-1, 0)/matrixColumnCount*matrixColumnCount + 1
}

func (v *pageContext) buildMatrix() (_ pageView, err error) {
	page := &matrixView{Title: v.viewer.MatrixTitle()}
	if page.Title == "" {
		return &errorView{Heading: notFoundHeading, Message: "This project's template has no table of entities."}, nil
	}
	page.Start = page.FindPageStart(v.address.Start)
	if page.Matrix, err = v.viewer.BuildMatrix(v.Timeline, page.Start-1, matrixColumnCount); err == nil && page.Start > max(page.ColumnCount, 1) {
		page.Start = page.FindPageStart(page.ColumnCount)
		page.Matrix, err = v.viewer.BuildMatrix(v.Timeline, page.Start-1, matrixColumnCount)
	}
	if page.PreviousStart = max(page.Start-matrixColumnCount, 0); page.End() < page.ColumnCount {
		page.NextStart = page.End() + 1
	}
	return page, err
}

// buildCitationURL returns the URL of the Margins page of citation, with the fragment of its passage.
func (v *pageContext) buildCitationURL(citation Citation) string {
	url := v.links.pageURL(v.address.WithSurface(marginsSurface).WithPath(citation.Path))
	if citation.Line == 0 {
		return url
	}
	return url + "#line-" + strconv.Itoa(citation.Line)
}
