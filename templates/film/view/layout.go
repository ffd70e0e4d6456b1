package view

import (
	"cmp"
	"path"
	"slices"
	"strings"

	"spiral/render/board"
	"spiral/templates/film/edit"
	"spiral/templates/film/screenplay"
)

// LayOutDocument lays out Fountain text as a screenplay. It returns nil for other files.
func (Film) LayOutDocument(file, text string) *board.Document {
	if path.Ext(file) != ".fountain" && file != screenplay.FrontPath {
		return nil
	}
	scene := screenplay.ParseScene(text)
	var blocks []board.Block
	for _, field := range scene.Title {
		blocks = append(blocks, board.Block{Kind: "centred", Line: 1, Text: field.Value})
	}
	if heading := scene.Heading; heading.Line > 0 {
		blocks = append(blocks, board.Block{Kind: string(screenplay.SceneHeading), Line: heading.Line, Text: heading.Text})
	}
	for _, element := range scene.Elements {
		block := board.Block{Kind: string(element.Kind), Line: element.Line, Text: element.Text}
		if element.Kind == screenplay.Character && element.IsDual {
			block.Kind += " dual"
		}
		blocks = append(blocks, block)
	}
	for _, note := range scene.Notes {
		blocks = append(blocks, board.Block{Kind: "aside", Line: note.Line, Text: note.Text})
	}
	slices.SortStableFunc(blocks, func(a, b board.Block) int { return cmp.Compare(a.Line, b.Line) })
	return &board.Document{Style: "screenplay", Blocks: blocks}
}

// DescribeVideo returns the Board's metadata for cut, with a chapter for each scene.
func DescribeVideo(cut *edit.Cut) board.PreviewVideo {
	video := board.PreviewVideo{Length: cut.Length()}
	for i := range cut.Shots {
		shot := &cut.Shots[i]
		if video.Poster.IsZero() && shot.Picture.Asset.Format.IsImage() {
			video.Poster = shot.Picture.Asset
		}
		if i == 0 || cut.Shots[i-1].Scene != shot.Scene {
			title := cmp.Or(shot.Spec.Location, strings.ToUpper(board.PathLabel(shot.Scene)))
			video.Chapters = append(video.Chapters, board.Chapter{Start: shot.Start, Title: title, Path: screenplay.ScenePath(shot.Scene)})
		}
	}
	return video
}
