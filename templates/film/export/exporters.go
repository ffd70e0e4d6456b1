package export

import (
	"context"
	"io"
	"os"
	"path/filepath"
	"slices"

	"spiral/events"
	"spiral/events/fault"
	"spiral/harness/assets"
	"spiral/render/sheet"
	"spiral/store/media"
	"spiral/templates"
	"spiral/templates/film/edit"
	"spiral/templates/film/screenplay"
)

// ListExporters returns the film's export formats.
func ListExporters() []templates.Exporter {
	return append([]templates.Exporter{
		{
			Name: "cut", DefaultName: "cut.mp4", Short: "Export the cut as an MP4, with voices and subtitles", IsSigned: true, Export: exportVideo,
			Long:    "Export the cut as an MP4. Missing assets that the builtin tools can render are rendered and recorded first. No paid call is made.",
			Options: []templates.Option{{Name: cleanOption, Usage: "do not burn subtitles into the picture; they remain as a separate track"}},
		},
		{Name: "stills", DefaultName: "stills", Short: "Export each shot's picture as a file, in the order of the cut", IsSigned: true, Export: exportStills},
		{Name: "timeline", DefaultName: "cut.otio", Short: "Export the cut as OpenTimelineIO, with its assets in an adjacent directory", Export: encodeCutWith(writeTimelineAndAssets)},
		{Name: "subtitles", DefaultName: "cut.srt", Short: "Export the cut's subtitles as SubRip", Export: encodeCutWith(writeSubtitles)},
		{Name: "shots", DefaultName: "shots.csv", Short: "Export the shot list as CSV", Export: exportShotList},
		{Name: "plan", DefaultName: "plan.txt", Short: "Export the script and the shots as plain text, with a prompt for each shot", Export: exportPlan},
		{Name: "storyboard", DefaultName: "storyboard.html", Short: "Export the storyboard as one printable HTML page", Export: encodeCutWith(writeStoryboard)},
		{Name: "fountain", DefaultName: "screenplay.fountain", Short: "Export the screenplay as Fountain", Export: encodeDraftWith(encodeFountain)},
		{Name: "fdx", DefaultName: "screenplay.fdx", Short: "Export the screenplay for Final Draft", Export: encodeDraftWith(screenplay.Draft.EncodeFinalDraft)},
	}, listOfficeExporters()...)
}

type exportFunc = func(context.Context, *templates.ExportRequest) (*templates.ExportResult, error)

// encodeCutWith returns an exportFunc that prepares the cut and passes it to write, with the output's final path as file.
func encodeCutWith(write func(writer io.Writer, file string, cut *edit.Cut, store media.Store) error) exportFunc {
	return func(ctx context.Context, request *templates.ExportRequest) (*templates.ExportResult, error) {
		cut, err := prepareCut(ctx, request.Source)
		if err != nil {
			return nil, err
		}
		return request.WriteFile(func(writer io.Writer, file string) error {
			return write(writer, file, cut, request.Project.Gateway.Assets())
		})
	}
}

func writeTimelineAndAssets(writer io.Writer, file string, cut *edit.Cut, store media.Store) error {
	for _, take := range cut.ListTakes() {
		path := filepath.Join(filepath.Dir(file), filepath.FromSlash(MediaFilePath(take)))
		if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
			return err
		}
		if err := store.SaveToFile(path, take.Asset); err != nil {
			return err
		}
	}
	return WriteTimeline(writer, cut)
}

func writeSubtitles(writer io.Writer, _ string, cut *edit.Cut, _ media.Store) error {
	return edit.WriteSRT(writer, cut.ListSubtitles())
}

func exportPlan(_ context.Context, request *templates.ExportRequest) (*templates.ExportResult, error) {
	cut, _, err := readCut(request.Source)
	if err != nil {
		return nil, err
	}
	text, err := edit.FormatPlan(request.Artifacts(), cut)
	if err != nil {
		return nil, err
	}
	return request.WriteFile(func(writer io.Writer, _ string) error {
		_, err := io.WriteString(writer, text)
		return err
	})
}

func exportShotList(_ context.Context, request *templates.ExportRequest) (*templates.ExportResult, error) {
	cut, _, err := readCut(request.Source)
	if err != nil {
		return nil, err
	}
	return request.WriteFile(func(writer io.Writer, _ string) error { return sheet.WriteTable(writer, BuildShotList(cut)) })
}

func encodeFountain(draft screenplay.Draft) ([]byte, error) {
	return []byte(draft.FormatFountain()), nil
}

func encodeDraftWith(encode func(screenplay.Draft) ([]byte, error)) exportFunc {
	return func(_ context.Context, request *templates.ExportRequest) (*templates.ExportResult, error) {
		draft, err := assembleDraft(request.Artifacts())
		if err != nil {
			return nil, err
		}
		return request.WriteFile(func(writer io.Writer, _ string) error {
			data, err := encode(draft)
			if err == nil {
				_, err = writer.Write(data)
			}
			return err
		})
	}
}

// readCut assembles the cut from the assets that exist, and also returns the status of every ordered asset.
func readCut(source *templates.Source) (*edit.Cut, []assets.Item, error) {
	items, err := source.ListAssetItems()
	if err != nil {
		return nil, nil, err
	}
	cut, err := edit.AssembleCut(source.Artifacts(), items)
	return cut, items, err
}

// prepareCut renders the builtin tools' assets, assembles the cut and fetches its assets to this machine.
func prepareCut(ctx context.Context, source *templates.Source) (*edit.Cut, error) {
	if err := source.RenderBuiltinAssets(ctx); err != nil {
		return nil, err
	}
	cut, items, err := readCut(source)
	if err != nil {
		return nil, err
	}
	if !slices.ContainsFunc(cut.Shots, func(shot edit.Shot) bool { return !shot.Picture.Asset.IsZero() }) {
		return nil, fault.New(fault.Failed, "no shot of the cut has a picture yet").
			WithHint("Unit needs `tools = [\"image\"]` in its allowlist.toml.").WithStep(fault.RenderAssets)
	}
	if missingItems := slices.DeleteFunc(items, func(item assets.Item) bool { return !item.NeedsRender() || item.IsUnavailable() }); len(missingItems) > 0 {
		source.Project.Warn(fault.New(fault.Failed, "the cut omits %s, such as %s (%s)", events.FormatCount(len(missingItems), "asset"), missingItems[0].Name, missingItems[0].Status).
			WithStep(fault.RenderAssets))
	}
	storyboardProblems, err := edit.ListStoryboardProblems(source.Artifacts())
	if err != nil {
		return nil, err
	}
	for _, problem := range storyboardProblems {
		source.Project.Warn(problem)
	}
	var requiredAssets []events.Asset
	for _, take := range cut.ListTakes() {
		requiredAssets = append(requiredAssets, take.Asset)
	}
	return cut, source.Project.FetchAssets(ctx, requiredAssets)
}

// assembleDraft concatenates a project's scenes in film order.
func assembleDraft(project assets.Project) (draft screenplay.Draft, err error) {
	files, err := readFiles(project, "script/", screenplay.OrderPath)
	if err != nil {
		return draft, err
	}
	if i := slices.IndexFunc(files, func(file events.File) bool { return file.Path == screenplay.FrontPath }); i >= 0 {
		draft.FrontMatter = files[i].Text
	}
	if _, draft.Scenes = screenplay.ListScenes(files); len(draft.Scenes) == 0 {
		return draft, newNoScreenplayError()
	}
	return draft, nil
}
