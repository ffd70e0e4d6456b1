package cli

import (
	"cmp"
	"context"
	"io"
	"strings"

	"github.com/spf13/cobra"

	"spiral/events/config"
	"spiral/events/query"
	"spiral/gateway/actions"
	"spiral/harness/project"
	"spiral/store"
)

// withRepo opens the repository without reading its log, and resolves a.timeline.
func (a *app) withRepo(use func(*store.Repo) error) error {
	repo, timeline, err := project.Location{Dir: a.env.Dir, Timeline: a.timeline}.OpenRepo()
	if err != nil {
		return err
	}
	defer repo.Close()
	if a.timeline = timeline; timeline != cmp.Or(repo.ReadCheckedOutTimeline(), store.Main) {
		a.out.Timeline = strings.TrimPrefix(timeline, store.ForkPrefix)
	}
	return use(repo)
}

// selectLocation returns the location that -C and --timeline select. The caller opens it and reports any error.
func (a *app) selectLocation() project.Location {
	location := project.Location{Dir: a.env.Dir, Timeline: a.timeline}
	_ = a.withRepo(func(*store.Repo) error { return nil }) // sets a.out.Timeline, which suggested commands include
	return location
}

// withProject opens the timeline that -C and --timeline select, sets a.project and calls use. If a damaged index causes use to
// be called again, the unflushed output of the first attempt is discarded.
func (a *app) withProject(ctx context.Context, use func(*project.Project) error) error {
	return a.withRepo(func(repo *store.Repo) error {
		defer func(outerProject *project.Project) { a.project = outerProject }(a.project)
		isRetry := false
		return a.env.WithTimeline(ctx, repo, a.timeline, func(p *project.Project) error {
			if isRetry {
				a.stdout.Reset(a.streams.Out)
			}
			isRetry, a.project = true, p
			return use(p)
		})
	})
}

// bindQuery sets command.RunE to call use with a read-only timeline, and adds the --at flag.
func (a *app) bindQuery(command *cobra.Command, use func(context.Context, query.Timeline, []string) error) *cobra.Command {
	command.Flags().StringVar(&a.atEvent, "at", "", "read the project as it was just after `EVENT`")
	command.RunE = func(command *cobra.Command, args []string) error {
		ctx := command.Context()
		out := &resumableWriter{Writer: a.streams.Out}
		return a.withProject(ctx, func(p *project.Project) error {
			out.offset = 0
			a.stdout.Reset(out)
			timeline, err := p.ReadAt(ctx, a.atEvent)
			if err != nil {
				return err
			}
			return use(ctx, timeline, args)
		})
	}
	return command
}

// bindProject sets command.RunE to call use with the open project.
func (a *app) bindProject(command *cobra.Command, use func(context.Context, *project.Project, []string) error) *cobra.Command {
	command.RunE = func(command *cobra.Command, args []string) error {
		ctx := command.Context()
		return a.withProject(ctx, func(p *project.Project) error { return use(ctx, p, args) })
	}
	return command
}

func (a *app) withPerson(ctx context.Context, action func(*actions.Person) error) error {
	return a.withProject(ctx, func(p *project.Project) error { return p.AsPerson(ctx, action) })
}

// bindAction sets command.RunE to call action as the current person.
func (a *app) bindAction(command *cobra.Command, action func(context.Context, *actions.Person, []string) error) *cobra.Command {
	return a.bindProject(command, func(ctx context.Context, p *project.Project, args []string) error {
		return p.Act(ctx, func(person *actions.Person) error { return action(ctx, person, args) })
	})
}

// suggestRun prints the command that makes the council process a new event.
func (a *app) suggestRun() {
	switch p := a.project; {
	case p.IsRunning():
		a.printLine("The active runner will process it. Next: spiral status")
	case !p.HasProducerKey() && p.HasRemote():
		a.printLine("Next: spiral sync")
	case p.Council().Format < config.Format:
		a.printLine("Next: spiral upgrade")
	default:
		a.printLine("Next: spiral run")
	}
}

// resumableWriter lets a query restart without repeating the output that it has already written.
type resumableWriter struct {
	io.Writer
	// writtenBytes counts the bytes passed to Writer, and offset counts the bytes produced by the current attempt.
	writtenBytes, offset int
}

func (r *resumableWriter) Write(data []byte) (int, error) {
	skippedBytes := min(r.writtenBytes-r.offset, len(data))
	n, err := r.Writer.Write(data[skippedBytes:])
	r.writtenBytes, r.offset = r.writtenBytes+n, r.offset+skippedBytes+n
	return skippedBytes + n, err
}
