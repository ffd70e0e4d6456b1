package cli

import (
	"cmp"
	"context"
	"fmt"
	"path/filepath"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"spiral/events"
	"spiral/events/fault"
	"spiral/events/query"
	"spiral/gateway/actions"
	"spiral/harness/project"
	"spiral/render/terminal"
	"spiral/templates"
)

func (a *app) newMediaCommand() *cobra.Command {
	command := &cobra.Command{
		Use: "media [PREFIX]", Short: "List the image, audio and video assets, and which are missing or stale", Args: cobra.MaximumNArgs(1),
		Example: "  spiral media takes/stern/\n  spiral media add rooftop.mp4 takes/stern/04\n  spiral media reject takes/stern/04 'the horizon is crooked'",
	}
	command.AddCommand(a.newMediaRenderCommand(), a.newMediaAddCommand(), a.newMediaRejectCommand(), a.newMediaSaveCommand(), a.newMediaCandidatesCommand(), a.newMediaPickCommand())
	return a.bindQuery(command, func(_ context.Context, timeline query.Timeline, args []string) error {
		assets, err := a.project.ListAssets(timeline, strings.Join(args, ""))
		if err != nil {
			return err
		}
		a.printJSON(assets...)
		var rows []terminal.AssetRow
		pendingCount := 0
		for _, asset := range assets {
			row := terminal.AssetRow{Name: asset.Name, Status: string(asset.Status), Model: asset.Creator, Remark: a.describeAsset(&asset)}
			if row.Pending = asset.Status.NeedsRender(); row.Pending {
				pendingCount++
			}
			rows = append(rows, row)
		}
		if len(rows) > 0 {
			a.out.PrintAssets(rows)
		}
		a.printLine("%s, %d still to make. Next: spiral run for those that cost money, then spiral export cut", events.FormatCount(len(rows), "asset"), pendingCount)
		return nil
	})
}

func (a *app) describeAsset(asset *project.AssetInfo) string {
	switch {
	case !asset.LastHeartbeat.IsZero() && asset.Status.NeedsRender():
		return fmt.Sprintf("its job last reported %s ago", a.env.Now().Sub(asset.LastHeartbeat).Round(time.Second))
	case len(asset.ChangedPaths) > 0:
		return strings.Join(asset.ChangedPaths, ", ") + " changed"
	case asset.IsUnsent:
		return "no model receives it"
	}
	var remarks []string
	if asset.IsAwaitingApproval {
		remarks = append(remarks, "not approved yet")
	} else if !asset.Manifest.IsZero() {
		remarks = append(remarks, asset.Manifest.Short())
	}
	if asset.CandidateCount > 1 || asset.CandidateCount > 0 && asset.Status.NeedsRender() {
		remarks = append(remarks, events.FormatCount(asset.CandidateCount, "candidate"))
	}
	if asset.Review != nil && !asset.Status.NeedsRender() {
		remarks = append(remarks, asset.Review.Describe())
	}
	return strings.Join(remarks, ", ")
}

func (a *app) newMediaRenderCommand() *cobra.Command {
	command := &cobra.Command{Use: "render", Short: "Render every missing or stale asset of the builtin tools, as an export does", Args: cobra.NoArgs}
	return a.bindProject(command, func(ctx context.Context, p *project.Project, _ []string) error {
		if !p.HasProducerKey() {
			return fault.New(fault.Failed, "the departments' keys are not on this machine").WithHint("Run the command on the machine that runs the council, and then run `spiral sync` in this clone.")
		}
		renderedEvents, renderErr := p.RenderBuiltinAssets(ctx)
		if renderErr == nil {
			a.printLine("Made %s. Next: spiral export cut", events.FormatCount(len(renderedEvents), "asset"))
		}
		// Print the events even if renderErr is set, since some assets may have been rendered before the failure.
		printErr := a.printEventsJSON(p, renderedEvents...)
		return cmp.Or(renderErr, printErr)
	})
}

func (a *app) newMediaSaveCommand() *cobra.Command {
	var outputPath string
	command := &cobra.Command{Use: "save NAME", Short: "Write one asset to a file, or each asset under a NAME that ends with a slash", Args: cobra.ExactArgs(1)}
	command.Flags().StringVar(&outputPath, "out", "", "write to `PATH` instead of the project's "+templates.ExportsDirectory+"/")
	return a.bindQuery(command, func(ctx context.Context, timeline query.Timeline, args []string) error {
		isPrefix, savedPath := strings.HasSuffix(args[0], "/"), ""
		for namedAsset := range timeline.State.ListAssets(args[0]) {
			if namedAsset.Name != args[0] && (!isPrefix || namedAsset.IsRejected) {
				continue
			}
			filePath, fileName := outputPath, strings.ReplaceAll(namedAsset.Name, "/", "-")+"."+string(namedAsset.Asset.Format)
			if isPrefix && outputPath != "" {
				filePath = filepath.Join(outputPath, fileName)
			}
			var err error
			if savedPath, err = a.saveAsset(ctx, timeline, namedAsset.Asset, filePath, fileName); err != nil {
				return err
			}
		}
		if savedPath == "" {
			return fault.New(fault.Failed, "asset %q has not been rendered", args[0]).WithHint("Run `spiral media` to list the assets, or `spiral media render` to render the free assets.")
		}
		if isPrefix {
			savedPath = filepath.Dir(savedPath)
		}
		a.printExport(&templates.ExportResult{Path: savedPath})
		return nil
	})
}

// saveAsset writes asset to outputPath or, if that is empty, to defaultName in the exports directory. It returns the file's path.
func (a *app) saveAsset(ctx context.Context, timeline query.Timeline, asset events.Asset, outputPath, defaultName string) (string, error) {
	request, err := a.newExportRequest(timeline, outputPath, defaultName)
	if err != nil {
		return "", err
	}
	file, err := request.PreparePath()
	if err != nil {
		return "", err
	}
	if err = a.project.FetchAssets(ctx, []events.Asset{asset}); err != nil {
		return "", err
	}
	return file, a.project.Gateway.Assets().SaveToFile(file, asset)
}

func (a *app) newMediaAddCommand() *cobra.Command {
	var options project.AddAssetOptions
	command := &cobra.Command{
		Use: "add FILE NAME", Short: "Replace an asset with your own image, audio or video file, or add the file as a reference", Args: cobra.ExactArgs(2),
		Example: "  spiral media add rooftop.mp4 takes/stern/04\n  spiral media add marit.jpg characters/cast/marit.md --reference",
	}
	command.Flags().BoolVar(&options.IsReference, "reference", false, "NAME is an artifact, and the file is a reference for the assets rendered from it")
	command.Flags().StringVar(&options.SourceName, "from", "", "the `NAME` of the asset that the file was derived from")
	return a.bindAction(command, func(ctx context.Context, person *actions.Person, args []string) error {
		options.File, options.Name = args[0], args[1]
		name, event, err := a.project.AddAsset(ctx, person, options)
		if err != nil {
			return err
		}
		return a.printActionResult(event, "Stored %s as %s", filepath.Base(options.File), name)
	})
}

func (a *app) newMediaRejectCommand() *cobra.Command {
	command := &cobra.Command{
		Use: "reject NAME REASON", Short: "Render an asset again, or remove your own file", Args: cobra.ExactArgs(2),
		Long: "Render an asset again. The reason is added to the prompt of an image or a sound. Rejecting your own file restores the council's asset.",
	}
	return a.bindAction(command, func(ctx context.Context, person *actions.Person, args []string) error {
		event, err := person.RejectAsset(ctx, args[0], args[1])
		if err != nil {
			return err
		}
		return a.printActionResult(event, "Rejected %s", args[0])
	})
}
