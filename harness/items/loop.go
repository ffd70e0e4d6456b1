package items

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"spiral/events"
	"spiral/events/bundle"
	"spiral/events/routing"
	"spiral/gateway"
	"spiral/gateway/codebase"
)

// hasLoop reports whether the step called name has a work tree, and runs as a tool loop.
func hasLoop(name routing.Step) bool {
	return name.IsEdit() || name == routing.Research || name == routing.Adversary
}

// openSession returns the tools of the step.
func (s *step) openSession(ctx context.Context) *codebase.Session {
	options := codebase.SessionOptions{Base: s.item.Base, Start: s.item.Head(), CanResolve: s.name == routing.Implement && !s.HasExternalAgent(), ReadOther: s.readRecordedPart}
	if hasLoop(s.name) {
		options.Directory = s.code.LocateWorkspace(s.Gateway, s.item.Name, s.Department.Name)
		if s.Snapshot.Council().Format >= events.CommandRan.MinFormat() {
			options.Log = commandLog{s}
		}
	}
	if s.name == routing.Test {
		options.CheckPath = func(path string) string {
			if kindByPath, err := s.code.ClassifyFiles(ctx, s.item.Head(), []string{path}); err != nil {
				return "cannot be classified: " + err.Error()
			} else if kindByPath[path] != routing.TestFile {
				return "changes a file that is not a test, and this step changes only tests"
			}
			return ""
		}
	}
	return s.code.OpenSession(options)
}

// commandLog stores a step's commands as events.
type commandLog struct{ *step }

func (l commandLog) Scope() string {
	return fmt.Sprint(l.name, l.item.AttemptCount, l.item.SteeringCount, l.item.GetStepSpending(l.name).RunCount)
}

func (l commandLog) FindCommand(request events.Key) (*codebase.CommandRecord, error) {
	commit, found := l.Gateway.State().FindCommandRun(l.item.Name, request)
	if !found {
		return nil, nil
	}
	entry, err := l.Gateway.ReadFullEntry(commit)
	if err != nil {
		return nil, err
	}
	record := &codebase.CommandRecord{CommandRun: *entry.Payload.(*events.CommandRun)}
	if record.Output, err = l.Gateway.ReadRecordText(entry.Record, bundle.FormatRecordFileName(0)); err != nil || len(record.ChangedPaths) == 0 {
		return record, err
	}
	record.Patch, err = l.Gateway.ReadRecordText(entry.Record, bundle.FormatRecordFileName(1))
	return record, err
}

// CommandProgress reports a command of a model. Event is nil when the command starts, and Run then has only Step and Command.
type CommandProgress struct {
	Item  string
	Run   *events.CommandRun
	Event *events.Event
}

func (l commandLog) reportProgress(run *events.CommandRun, event *events.Event) {
	if l.onCommand != nil {
		l.onCommand(CommandProgress{Item: l.item.Name, Run: run, Event: event})
	}
}

func (l commandLog) BeginCommand(command string) {
	l.reportProgress(&events.CommandRun{Step: l.name, Command: l.Sanitize(command)}, nil)
}

func (l commandLog) RecordCommand(ctx context.Context, record *codebase.CommandRecord) error {
	record.Step = l.name
	draft := gateway.Draft{Event: l.NewEvent(l.RecorderActor(), &record.CommandRun), Record: []bundle.RecordFile{newTextRecord(record.Output)}}
	if record.Patch != "" {
		draft.Record = append(draft.Record, bundle.RecordFile{Name: bundle.FormatRecordFileName(1), Text: record.Patch})
	}
	// Ignore cancellation, so that a finished command is not run again.
	event := draft.Event
	err := l.Gateway.Append(context.WithoutCancel(ctx), func(tx *gateway.Tx) (err error) { event.ID, err = tx.Add(draft); return err })
	if err == nil {
		l.reportProgress(&record.CommandRun, &event)
	}
	return err
}

// These constants limit what a tool loop's request includes in advance. The model can read the rest, and every turn pays for
// each included byte.
const (
	maxPreloadedGuideBytes = 2 << 10
	maxPreloadedDiffBytes  = 12 << 10
	maxPreloadedEntries    = 60
)

// addRepositoryOverview adds the commands, the files, the guides and the change so far to the request of a tool loop.
func (b *requestBuilder) addRepositoryOverview(ctx context.Context) error {
	var overview strings.Builder
	if commands := slices.Concat(b.code.Settings.Verify.Build, b.code.Settings.Verify.Test); len(commands) > 0 {
		fmt.Fprintf(&overview, "Build and test commands: %s\n", strings.Join(commands, "; "))
	}
	guides, err := b.code.ReadGuides(ctx, b.item.Base, b.item.ListPaths())
	if err != nil {
		return err
	}
	remainingBytes := maxPreloadedGuideBytes
	for _, guide := range guides {
		if len(guide.Content) > remainingBytes {
			fmt.Fprintf(&overview, "A contributor guide: %s\n", guide.Path)
			continue
		}
		remainingBytes -= len(guide.Content)
		b.addPart(bundle.Input, guide.Path, string(guide.Content), nil)
	}
	files, err := b.code.ListFiles(ctx, b.item.Head())
	heading := "Files: "
	if len(files) > maxPreloadedEntries {
		heading = "Files, without tests and hidden files: "
		files = slices.DeleteFunc(files, func(path string) bool { return path[0] == '.' || routing.ClassifyPath(path) == routing.TestFile })
	}
	listing := codebase.FormatListing(files, "", maxPreloadedEntries)
	b.addPart(bundle.Code, "/", overview.String()+heading+strings.ReplaceAll(listing, "\n", " "), err)
	if b.change != nil {
		patch := string(b.change.Patch)
		// Keep a conflicting diff, which is not in the work tree.
		if len(patch) > maxPreloadedDiffBytes && b.item.HasChange() {
			patch = "The diff is too long to include. It changes: " + strings.Join(b.change.Paths, " ")
		}
		b.addPart(bundle.Change, b.item.Change.Name(), patch, nil)
	}
	return nil
}
