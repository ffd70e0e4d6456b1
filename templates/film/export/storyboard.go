package export

import (
	"bytes"
	"cmp"
	_ "embed"
	"encoding/base64"
	"html/template"
	"io"
	"iter"

	"spiral/store/media"
	"spiral/templates/film/edit"
)

//go:embed storyboard.html
var storyboardTemplate string

type storyboardData struct {
	Title, Length, Event string
	Width, Height        int
	Panels               iter.Seq[panel]
}

type panel struct {
	*edit.Shot
	Number   int
	Timecode string
	// Opens is true for the first shot of a scene.
	Opens    bool
	Picture  template.URL
	Dialogue []string
}

// writeStoryboard writes a printable HTML page with embedded pictures.
func writeStoryboard(w io.Writer, _ string, cut *edit.Cut, assets media.Store) error {
	page, err := template.New("").Parse(storyboardTemplate)
	if err != nil {
		return err
	}
	var readErr error
	panels := func(yield func(panel) bool) {
		for i := 0; i < len(cut.Shots) && readErr == nil; i++ {
			shot := &cut.Shots[i]
			shotPanel := panel{Shot: shot, Number: i + 1, Timecode: FormatTimecode(shot.Start), Opens: i == 0 || cut.Shots[i-1].Scene != shot.Scene, Dialogue: listDialogue(shot)}
			if asset := shot.Picture.Asset; asset.Format.IsImage() {
				var data bytes.Buffer
				readErr = assets.CopyAsset(&data, asset)
				shotPanel.Picture = template.URL("data:" + asset.Format.MIME() + ";base64," + base64.StdEncoding.EncodeToString(data.Bytes()))
			}
			if !yield(shotPanel) {
				return
			}
		}
	}
	err = page.Execute(w, storyboardData{cmp.Or(cut.Title, "Storyboard"), FormatTimecode(cut.Length()), cut.Event.Short(), cut.Width, cut.Height, panels})
	return cmp.Or(err, readErr)
}
