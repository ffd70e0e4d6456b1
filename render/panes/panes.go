// Package panes maintains a tmux window with one pane for each worker. The window is only a view, so a failure to open or close
// a pane is ignored.
package panes

import (
	"context"
	"fmt"
	"net/url"
	"os"
	"slices"
	"strings"
	"time"

	"spiral/events"
	"spiral/events/fault"
	"spiral/events/query"
	"spiral/gateway"
	"spiral/gateway/live"
	"spiral/render/terminal"
	"spiral/store/proc"
)

// updateInterval is the minimum interval between pane updates, so that no pane is opened for a very short task.
const updateInterval = 200 * time.Millisecond

// Window is the tmux window of one run.
type Window struct {
	// Session is the name of the new tmux session, or empty if the run is already inside tmux.
	Session string

	tmuxPath, id string
	command      []string
	paneByTask   map[events.TaskID]string
	updates      chan []events.TaskID
	closedSignal chan struct{}
}

// Open creates a window whose first pane runs command. A worker's pane runs command with the URL-escaped task id appended.
func Open(ctx context.Context, command []string) (*Window, error) {
	tmuxPath, err := proc.FindProgram("tmux")
	if err != nil {
		return nil, fault.New(fault.Failed, "--tmux requires the tmux executable: %w", err).WithHint("Install tmux, or omit --tmux.")
	}
	w := &Window{tmuxPath: tmuxPath, command: command, paneByTask: map[events.TaskID]string{}, updates: make(chan []events.TaskID, 1), closedSignal: make(chan struct{})}
	createArgs := []string{"new-window"}
	if os.Getenv("TMUX") == "" {
		w.Session = fmt.Sprint("spiral-", os.Getpid())
		createArgs = []string{"new-session", "-d", "-x", "240", "-y", "72", "-s", w.Session}
	}
	if w.id, err = w.runTmux(ctx, slices.Concat(createArgs, []string{"-n", "spiral", "-P", "-F", "#{window_id}"}, command)...); err != nil {
		return nil, fault.New(fault.Failed, "cannot open a tmux window: %w", err).WithHint("Check that tmux starts, or omit --tmux.")
	}
	go w.processUpdates(context.WithoutCancel(ctx))
	return w, nil
}

// ShowTasks sets the tasks that have panes. It never blocks, and must be called from one goroutine.
func (w *Window) ShowTasks(tasks []events.TaskID) {
	select {
	case <-w.updates:
	default:
	}
	w.updates <- tasks
}

// Close destroys the window.
func (w *Window) Close() {
	close(w.updates)
	<-w.closedSignal
}

func (w *Window) processUpdates(ctx context.Context) {
	defer close(w.closedSignal)
	for tasks := range w.updates {
		w.syncPanes(ctx, tasks)
		time.Sleep(updateInterval)
	}
	_, _ = w.runTmux(ctx, "kill-window", "-t", w.id)
}

func (w *Window) syncPanes(ctx context.Context, tasks []events.TaskID) {
	for task, pane := range w.paneByTask {
		if !slices.Contains(tasks, task) {
			_, _ = w.runTmux(ctx, "kill-pane", "-t", pane, ";", "select-layout", "-t", w.id, "tiled")
			delete(w.paneByTask, task)
		}
	}
	for _, task := range tasks {
		if w.paneByTask[task] != "" {
			continue
		}
		splitArgs := []string{"split-window", "-d", "-t", w.id, "-P", "-F", "#{pane_id}"}
		pane, err := w.runTmux(ctx, slices.Concat(splitArgs, w.command, []string{url.PathEscape(string(task)), ";", "select-layout", "-t", w.id, "tiled"})...)
		if err == nil {
			w.paneByTask[task] = pane
		}
	}
}

func (w *Window) runTmux(ctx context.Context, args ...string) (string, error) {
	out, err := proc.Run(ctx, proc.Command{Path: w.tmuxPath, Args: args})
	return strings.TrimSpace(string(out)), err
}

// maxPaneEvents and maxPaneOutputBytes limit the events and the streamed call output that a pane displays.
const maxPaneEvents, maxPaneOutputBytes = 8, 64 << 10

// DrawPane prints the recent events of task's target and the live output of its model. If task is unknown, it prints the project's status.
func DrawPane(out *terminal.Printer, g *gateway.Gateway, task events.TaskID) error {
	timeline := query.Timeline{State: g.State(), Log: g}
	_, subscription := timeline.State.Council().FindSubscription(task)
	if subscription == nil {
		status, err := timeline.GetStatus()
		if err == nil {
			out.PrintStatus(&status)
		}
		return err
	}
	_, _, subject := task.Split()
	target := subscription.ExpandTarget(subject)
	var recentHeadlines []string
	for event, err := range timeline.ListPathHistory(target) {
		if err != nil {
			return err
		}
		if recentHeadlines = append(recentHeadlines, event.Actor.Name+": "+event.Headline); len(recentHeadlines) == maxPaneEvents {
			break
		}
	}
	for _, line := range slices.Backward(recentHeadlines) {
		out.PrintLine(terminal.Faint, "%s", line)
	}
	for id, text := range live.NewStream(g).ReadOutputs(maxPaneOutputBytes) {
		if call, _ := timeline.State.GetReservation(id); call.Target == target && call.Account.Department == task.Department() {
			out.PrintLine(terminal.Plain, "%s", text)
		}
	}
	// Print the task id last, because a small pane displays only its last lines.
	out.PrintLine(terminal.Bold, "%s", task)
	return nil
}
