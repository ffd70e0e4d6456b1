package cli

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"sync"

	"github.com/spf13/cobra"

	"spiral/events"
	"spiral/events/fault"
	"spiral/gateway"
	"spiral/harness/project"
	"spiral/render/board"
	"spiral/render/terminal"
	"spiral/store"
	"spiral/templates"
)

func (a *app) newBoardCommand() *cobra.Command {
	var address, exportDirectory string
	var shouldRevoke bool
	command := &cobra.Command{
		Use: "board", Short: "Start, view and control a project in a browser", Args: cobra.NoArgs,
		Long: "Serve the Production Board until interrupted. The first line of output is its URL, which contains an access token: anyone with that URL can read the project and act as you. " +
			"Outside a project, the Board starts one from a screenplay or a brief.",
		RunE: func(command *cobra.Command, _ []string) error {
			if command.Flags().Changed("export") {
				return a.exportBoard(command.Context(), exportDirectory)
			}
			return a.serveBoard(command.Context(), address, shouldRevoke)
		},
	}
	command.Flags().StringVar(&address, "addr", "127.0.0.1:0", "listen at `HOST:PORT`; port 0 selects the previous port, or else a free one")
	command.Flags().BoolVar(&shouldRevoke, "revoke", false, "do not let the pages of an earlier Board reconnect")
	command.Flags().StringVar(&exportDirectory, "export", "", "write a read-only copy of the pages into `DIR` instead of serving them")
	command.MarkFlagsMutuallyExclusive("addr", "export")
	command.MarkFlagsMutuallyExclusive("revoke", "export")
	return command
}

// serveBoard serves the selected timeline. Outside a project, it first serves the start page at the same URL.
func (a *app) serveBoard(ctx context.Context, address string, shouldRevoke bool) error {
	resumeFile, isProject, err := a.locateBoard(ctx)
	if err != nil {
		return err
	}
	if shouldRevoke {
		if err := resumeFile.Remove(); err != nil {
			return err
		}
	}
	listener, err := board.Listen(address, resumeFile)
	if err != nil {
		return err
	}
	defer listener.Close()
	// Save now in case the process is killed, and again at exit, from when the key's timeout is measured.
	a.saveResumeFile(resumeFile, listener)
	defer a.saveResumeFile(resumeFile, listener)
	if err := a.printBoardAddress(listener); err != nil {
		return err
	}
	var started board.StartResult
	if !isProject {
		if started, err = board.ServeStartPage(ctx, boardStarter{a}, listener); err != nil || ctx.Err() != nil {
			return err
		}
		a.env.Dir, a.timeline = started.Directory, ""
		if resumeFile, _, err = a.locateBoard(ctx); err != nil {
			return err
		}
		a.saveResumeFile(resumeFile, listener)
		defer a.saveResumeFile(resumeFile, listener)
	}
	return a.withProject(ctx, func(p *project.Project) error {
		return board.Serve(ctx, p.Gateway, a.newBoardHost(), listener, started)
	})
}

// locateBoard returns the resume file of the selected timeline or, if the directory is not in a project, of its start page.
func (a *app) locateBoard(ctx context.Context) (_ board.ResumeFile, isProject bool, _ error) {
	home, err := a.env.LocateHome()
	if err != nil {
		return "", false, err
	}
	directory, err := filepath.Abs(a.env.Dir)
	if err != nil {
		return "", false, err
	}
	timeline, hasTimelineFlag := "", a.timeline != ""
	err = a.withProject(ctx, func(p *project.Project) error {
		directory, timeline = p.Gateway.Repo.CommonDir, p.Gateway.Timeline
		return nil
	})
	if info, statErr := os.Stat(directory); errors.Is(err, store.ErrNoProject) && !hasTimelineFlag && statErr == nil && info.IsDir() {
		return board.LocateResumeFile(home, directory, ""), false, nil
	}
	return board.LocateResumeFile(home, directory, timeline), true, err
}

func (a *app) saveResumeFile(file board.ResumeFile, listener *board.Listener) {
	if err := file.Save(listener); err != nil {
		a.printProblem("open pages will not reconnect after a restart: "+err.Error(), "")
	}
}

func (a *app) printBoardAddress(listener *board.Listener) error {
	a.printJSON(struct {
		URL string `json:"url"`
	}{listener.URL()})
	_, _ = fmt.Fprintln(a.out.Out, listener.URL()) // the flush of stdout reports a write error
	a.printLine("Open that in a browser. Whoever has the address can act as you. Ctrl-C stops the Board, and any runner that it started.")
	if !listener.IsLoopback() {
		a.printProblem("other machines can reach the Board, and its traffic is not encrypted", "On an untrusted network, omit --addr and use an SSH tunnel.")
	}
	return a.stdout.Flush()
}

func (a *app) exportBoard(ctx context.Context, dir string) error {
	if dir == "" {
		return fault.New(fault.Usage, "--export needs a directory").WithHint("Run `spiral board --export DIR`.")
	}
	dir, err := filepath.Abs(a.env.ResolvePath(dir))
	if err != nil {
		return err
	}
	return a.withProject(ctx, func(p *project.Project) error {
		if err := p.CheckExportable(ctx); err != nil {
			return err
		}
		exportResult, err := board.ExportPages(ctx, p.Gateway, a.newBoardHost(), dir)
		// An export inside the project gets a .gitignore, so that `spiral commit` does not record it as an artifact.
		if relativePath, relErr := filepath.Rel(resolveSymlinks(p.Gateway.Repo.WorkTree), resolveSymlinks(dir)); err == nil && relErr == nil && filepath.IsLocal(relativePath) {
			err = os.WriteFile(filepath.Join(dir, ".gitignore"), []byte("*\n"), 0o644)
		}
		if err != nil {
			return err
		}
		a.printJSON(exportResult)
		if exportResult.MissingAssetCount > 0 && !a.isJSONOutput {
			a.printProblem("the copy omits "+events.FormatCount(exportResult.MissingAssetCount, "asset")+" that this clone lacks", "Run `spiral sync` where they were made, and export again.")
		}
		a.printLine("Wrote %s. They hold the whole project, prompts included, and need no token.", events.FormatCount(exportResult.PageCount, "page"))
		a.printLine("Next: open %s", filepath.Join(dir, "index.html"))
		return nil
	})
}

// boardHost connects the Board to the application layer and to the templates.
type boardHost struct {
	env       *project.Environment
	templates templates.Set
}

// newBoardHost returns a host whose projects print only warnings, and never prompt.
func (a *app) newBoardHost() boardHost {
	env := *a.env
	env.Reporter = project.WarningFunc(func(err error) {
		if !errors.Is(err, context.Canceled) {
			a.withOutputLock(func() { a.printLabelledProblem("board", err.Error(), terminal.DescribeNextStep(err)) })
		}
	})
	return boardHost{&env, a.registry.Templates}
}

func (h boardHost) AttachGateway(g *gateway.Gateway) board.Project {
	return project.Service{Project: h.env.AttachGateway(g)}
}

func (h boardHost) Viewer(name string) board.Viewer { return h.templates.FindViewer(name) }

func (h boardHost) RenderVideo(ctx context.Context, g *gateway.Gateway, file string) (board.PreviewVideo, error) {
	p := h.env.AttachGateway(g)
	template := h.templates.FindPlayable(p.Council().Template)
	if template == nil {
		return board.PreviewVideo{}, fault.New(fault.Failed, "no registered template has a player")
	}
	return template.Player.EncodePreview(ctx, &templates.Source{Project: p, Timeline: p.ViewLatestState(), IsPinned: true}, file)
}

// ExportSigned runs the template's first signed exporter that writes a single file.
func (h boardHost) ExportSigned(ctx context.Context, g *gateway.Gateway) (export board.SignedExport, err error) {
	exporters := h.templates.ListExporters(g.State().Council().Template)
	index := slices.IndexFunc(exporters, func(exporter templates.Exporter) bool {
		return exporter.IsSigned && filepath.Ext(exporter.DefaultName) != ""
	})
	if index < 0 {
		return export, fault.New(fault.Failed, "no registered template has a signed exporter")
	}
	var warningsMu sync.Mutex
	var warnings []string
	env := *h.env
	env.Reporter = project.WarningFunc(func(err error) {
		warningsMu.Lock()
		defer warningsMu.Unlock()
		warnings = append(warnings, "Warning: "+terminal.DescribeError(err))
	})
	p := env.AttachGateway(g)
	request := &templates.ExportRequest{Source: &templates.Source{Project: p, Timeline: p.ViewLatestState()}, DefaultName: exporters[index].DefaultName}
	if export.Directory, err = request.UseNewDirectory(exporters[index].Name); err != nil {
		return export, err
	}
	result, err := exporters[index].Export(ctx, request)
	if err != nil {
		_ = os.Remove(export.Directory) // fails, as intended, unless the directory is empty
		return export, err
	}
	export.Event, export.Remarks = request.State.Head().ID, append([]string{result.Summary}, warnings...)
	entries, err := os.ReadDir(export.Directory)
	for _, entry := range entries {
		if entry.Type().IsRegular() {
			export.FileNames = append(export.FileNames, entry.Name())
		}
	}
	return export, err
}
