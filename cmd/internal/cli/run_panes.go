package cli

import (
	"context"
	"net/url"
	"os"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"spiral/events"
	"spiral/harness/project"
	"spiral/render/panes"
)

const (
	paneRedrawInterval = 300 * time.Millisecond
	// runnerStartTimeout is how long a new pane waits for the runner to start.
	runnerStartTimeout = 10 * time.Second
)

// openPanes opens a tmux window with a pane for each running task.
func (a *app) openPanes(ctx context.Context, p *project.Project) error {
	executable, err := os.Executable()
	if err != nil {
		return err
	}
	// Append "/.", because tmux parses a trailing semicolon in the directory name as a command separator.
	a.panes, err = panes.Open(ctx, []string{executable, "-C", p.Gateway.Repo.WorkTree + "/.", "--timeline", p.Gateway.Timeline, "pane"})
	if err == nil && a.panes.Session != "" {
		a.withOutputLock(func() { a.printLine("Watch the workers with: tmux attach -t %s", a.panes.Session) })
	}
	return err
}

func (a *app) closePanes() {
	if a.panes != nil {
		a.panes.Close()
		a.panes = nil
	}
}

func (a *app) newPaneCommand() *cobra.Command {
	return &cobra.Command{
		Use: "pane [TASK]", Short: "Draw a pane of `run --tmux`", Hidden: true, Args: cobra.MaximumNArgs(1),
		RunE: func(command *cobra.Command, args []string) error {
			task, err := url.PathUnescape(strings.Join(args, ""))
			if err != nil {
				return err
			}
			return a.withProject(command.Context(), func(p *project.Project) error { return a.redrawPane(command.Context(), p, events.TaskID(task)) })
		},
	}
}

// redrawPane redraws the pane of task periodically. It returns when the runner exits, so the window closes even after a kill.
func (a *app) redrawPane(ctx context.Context, p *project.Project, task events.TaskID) error {
	const clearScreen = "\x1b[H\x1b[2J"
	g, lastScreen := p.Gateway, ""
	for deadline := time.Now().Add(runnerStartTimeout); time.Now().Before(deadline) && ctx.Err() == nil; time.Sleep(paneRedrawInterval) {
		if p.IsRunning() {
			deadline = time.Now().Add(3 * paneRedrawInterval)
		}
		var screen strings.Builder
		if err := g.Refresh(ctx); err != nil {
			return err
		}
		if err := panes.DrawPane(a.newPrinter(&screen, a.streams.Out), g, task); err != nil {
			return err
		}
		if screen.String() != lastScreen {
			lastScreen = screen.String()
			_, _ = a.stdout.WriteString(clearScreen + strings.TrimSuffix(lastScreen, "\n"))
		}
		if err := a.stdout.Flush(); err != nil {
			return err
		}
	}
	return nil
}
