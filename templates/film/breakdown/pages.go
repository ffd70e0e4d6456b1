package breakdown

import (
	"fmt"
	"strings"
	"unicode/utf8"

	"spiral/templates/film/screenplay"
)

// The standard layout of a US Letter page in 12-point Courier, in lines and columns.
const (
	linesPerPage       = 55
	actionWidth        = 61
	dialogueWidth      = 35
	parentheticalWidth = 25
	dualDialogueWidth  = 28
	// headingSpace is the number of blank lines before a scene heading.
	headingSpace = 2
	// minSplitLines is the least number of a paragraph's lines on each side of a page break.
	minSplitLines = 2
)

// block is a heading, a paragraph or a speech on the page.
type block struct {
	// spaceBefore is the number of blank lines before the block, except at the top of a page.
	spaceBefore, lineCount int
	kind                   screenplay.Kind
}

// layOutScene returns the printed blocks of scene. Dual dialogue is one block.
func layOutScene(scene screenplay.Scene) (blocks []block) {
	if scene.Heading.Line > 0 {
		blocks = append(blocks, block{headingSpace, countWrappedLines(scene.Heading.Text, actionWidth), screenplay.SceneHeading})
	}
	// columnLineCount is the length of the speech so far.
	columnLineCount := 0
	for _, element := range scene.Elements {
		lastIndex := len(blocks) - 1
		followsSpeech := lastIndex >= 0 && blocks[lastIndex].kind == screenplay.Character
		switch {
		case element.Kind == screenplay.Section || element.Kind == screenplay.Synopsis:
		case element.Kind == screenplay.PageBreak:
			blocks = append(blocks, block{kind: element.Kind})
		case element.Kind == screenplay.Character:
			if columnLineCount = 1; !element.IsDual || !followsSpeech {
				blocks = append(blocks, block{1, 1, element.Kind})
			}
		case element.Speaker != "" && followsSpeech:
			columnLineCount += countWrappedLines(element.Text, chooseSpeechWidth(element))
			blocks[lastIndex].lineCount = max(blocks[lastIndex].lineCount, columnLineCount)
		default:
			blocks = append(blocks, block{1, countWrappedLines(element.Text, actionWidth), element.Kind})
		}
	}
	return blocks
}

func chooseSpeechWidth(element screenplay.Element) int {
	switch {
	case element.Kind == screenplay.Parenthetical:
		return parentheticalWidth
	case element.IsDual:
		return dualDialogueWidth
	}
	return dialogueWidth
}

// countWrappedLines returns the number of lines of text, wrapped at spaces to width columns.
func countWrappedLines(text string, width int) (lineCount int) {
	for line := range strings.SplitSeq(text, "\n") {
		lineCount++
		column := 0
		for field := range strings.SplitSeq(line, " ") {
			length := utf8.RuneCountInString(field)
			if column > 0 && length > 0 && column+length > width {
				lineCount, column = lineCount+1, 0
			}
			overflowCount := max(length-1, 0) / width
			lineCount, column = lineCount+overflowCount, column+length-overflowCount*width+1
		}
	}
	return lineCount
}

// countEighths returns the printed length of scene in eighths of a page, which is at least 1. It excludes the lines that page
// breaks leave empty, so that it does not change when another scene does.
func countEighths(scene screenplay.Scene) int {
	lineCount := 0
	for _, b := range layOutScene(scene) {
		lineCount += b.spaceBefore + b.lineCount
	}
	// Round up from a quarter of an eighth, since a schedule must not fall short.
	return max(1, (lineCount*8+linesPerPage*3/4)/linesPerPage)
}

// Paginate lays out scripts in order. It returns the 1-based page on which each starts, and the number of pages.
func Paginate(scripts []string) (startPages []int, pageCount int) {
	p := paginator{page: 1}
	for _, script := range scripts {
		blocks := layOutScene(screenplay.ParseScene(script))
		startPage := p.page
		for i, b := range blocks {
			if p.addBlock(b); i == 0 {
				startPage = p.page
			}
		}
		startPages = append(startPages, startPage)
	}
	return startPages, p.page
}

// paginator is a position in the printed script.
type paginator struct{ page, usedLineCount int }

func (p *paginator) addBlock(b block) {
	if p.usedLineCount > 0 {
		p.usedLineCount += b.spaceBefore
	}
	freeLineCount := linesPerPage - p.usedLineCount
	switch {
	case b.kind == screenplay.PageBreak && p.usedLineCount > 0:
		p.page, p.usedLineCount = p.page+1, 0
	case b.kind == screenplay.SceneHeading && freeLineCount < b.lineCount+1+minSplitLines:
		// Keep a heading with the start of its scene.
		p.page, p.usedLineCount = p.page+1, b.lineCount
	case b.lineCount <= freeLineCount:
		p.usedLineCount += b.lineCount
	default:
		p.splitBlock(b, freeLineCount)
	}
}

// splitBlock continues b on the next page, or moves it there if too few lines would be on either side. A split speech repeats its cue.
func (p *paginator) splitBlock(b block, freeLineCount int) {
	cueLineCount := 0
	if b.kind == screenplay.Character {
		cueLineCount = 1
	}
	remainingLineCount := b.lineCount
	if keptLineCount := min(freeLineCount, b.lineCount-minSplitLines); keptLineCount >= minSplitLines+cueLineCount {
		remainingLineCount += cueLineCount - keptLineCount
	}
	fullPageCount := (remainingLineCount - 1) / linesPerPage
	p.page, p.usedLineCount = p.page+1+fullPageCount, remainingLineCount-fullPageCount*linesPerPage
}

// FormatEighths returns a length in a schedule's notation, such as "1 3/8".
func FormatEighths(eighths int) string {
	switch wholePages, remainingEighths := eighths/8, eighths%8; {
	case remainingEighths == 0:
		return fmt.Sprint(wholePages)
	case wholePages == 0:
		return fmt.Sprintf("%d/8", remainingEighths)
	default:
		return fmt.Sprintf("%d %d/8", wholePages, remainingEighths)
	}
}
