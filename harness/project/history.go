package project

import (
	"cmp"
	"context"
	"path"
	"path/filepath"
	"strconv"
	"strings"

	"spiral/events"
	"spiral/events/fault"
	"spiral/events/query"
	"spiral/events/work"
	"spiral/gateway/codebase"
)

// History finds the events that a user refers to by id, path, line or timecode.
type History struct {
	Project *Project
	// Timeline is the project's timeline, at its head or at any earlier event.
	Timeline query.Timeline
	// SeekTimecode returns the commit of the event that produced the content at timecode, or the zero hash if timecode is not a
	// valid timecode. It may be nil.
	SeekTimecode func(timeline query.Timeline, timecode string) (events.Hash, error)
}

// ListEvents returns the events that changed the file or directory name, or all events if name is empty or the project's root.
func (h History) ListEvents(name string) (query.Events, error) {
	if absolutePath, err := filepath.Abs(h.Project.env.ResolvePath(name)); name == "" || err == nil && absolutePath == h.Project.Gateway.Repo.WorkTree {
		return h.Timeline.ListEvents(), nil
	}
	path, err := h.Project.ResolveLogPath(h.Timeline, name)
	if err != nil {
		return nil, err
	}
	return h.Timeline.ListPathHistory(path), nil
}

// ListEffects returns the events caused by the event that FindEvent resolves from reference.
func (h History) ListEffects(reference string) (query.Events, error) {
	origin, err := h.FindEvent(reference)
	if err != nil {
		return nil, err
	}
	return origin.Timeline.ListEffects(origin.Event.ID), nil
}

// Explain returns the grounds of reference, which is a work item, a PATH:LINE in the code, or any form that FindEvent accepts.
func (h History) Explain(ctx context.Context, reference string, isExhaustive bool) (*query.Explanation, error) {
	item, err := h.findWorkItem(ctx, reference)
	if err != nil {
		return nil, err
	}
	if item != nil {
		return h.Timeline.Explain(query.Subject{Item: item.Name})
	}
	subject, err := h.resolveSubject(reference)
	if subject.IsExhaustive = isExhaustive; err != nil {
		return nil, err
	}
	return h.Timeline.Explain(subject)
}

// FindEvent returns the event that reference names. reference is an event ID or a commit, also of a promoted fork, a PATH or
// PATH:LINE (which selects the last write), an asset's name, or a timecode in the template's output.
func (h History) FindEvent(reference string) (query.Origin, error) {
	subject, err := h.resolveSubject(reference)
	if err != nil {
		return query.Origin{}, err
	}
	var commit events.Hash
	switch {
	case subject.Line != 0:
		commit, err = h.Timeline.BlameLine(subject.Path, subject.Line)
	case subject.Path != "":
		commit, err = h.Timeline.BlamePath(subject.Path)
	default:
		return h.Timeline.LocateEvent(subject.Event)
	}
	if err != nil {
		return query.Origin{}, err
	}
	return h.Timeline.LocateEvent(commit.String())
}

func (h History) resolveSubject(reference string) (query.Subject, error) {
	if path, found := h.Project.FindLogPath(h.Timeline, reference); found {
		return query.Subject{Path: path}, nil
	}
	if namedAsset := h.Timeline.State.GetNamedAsset(reference); !namedAsset.Commit.IsZero() {
		return query.Subject{Event: namedAsset.Commit.String()}, nil
	}
	if candidates := h.Timeline.State.ListCandidates(h.Timeline.State.GetLatestOrder(reference).Order); len(candidates) > 0 {
		lastCandidate := candidates[len(candidates)-1]
		return query.Subject{Event: cmp.Or(lastCandidate.Review.Commit, lastCandidate.Commit).String()}, nil
	}
	if h.SeekTimecode != nil {
		if commit, err := h.SeekTimecode(h.Timeline, reference); err != nil || !commit.IsZero() {
			return query.Subject{Event: commit.String()}, err
		}
	}
	if file, lineText, found := strings.CutLast(reference, ":"); found && file != "" {
		line, err := strconv.Atoi(lineText)
		if path, found := h.Project.FindLogPath(h.Timeline, file); found && err == nil {
			if line < 1 {
				return query.Subject{}, fault.New(fault.Failed, "%s has no line %d", path, line).WithHint("Lines count from 1.")
			}
			return query.Subject{Path: path, Line: line}, nil
		}
	}
	if strings.ContainsAny(reference, `/\.`) {
		_, err := h.Project.ResolveLogPath(h.Timeline, reference)
		if h.Timeline.State.Council().Work != nil {
			err = fault.New(fault.Failed, "%w", err).WithHint("For a file in the code repository, also specify a line: %s:LINE.", reference)
		}
		return query.Subject{}, err
	}
	return query.Subject{Event: reference}, nil
}

// findWorkItem returns the work item that reference names, or that wrote the code at PATH:LINE. It returns nil for any other reference.
func (h History) findWorkItem(ctx context.Context, reference string) (*work.Item, error) {
	if h.Timeline.State.Council().Work == nil {
		return nil, nil
	}
	if item, err := h.Timeline.FindItem(reference); err == nil && (item.Name == reference || strings.HasPrefix(reference, events.ItemsDir)) {
		return &item, nil
	}
	file, line := codebase.ParseLocation(reference)
	if _, isInLog := h.Project.FindLogPath(h.Timeline, file); isInLog || line == 0 {
		return nil, nil
	}
	code, err := h.Project.OpenCode(ctx)
	if err != nil {
		return nil, err
	}
	defer code.Close()
	if absolutePath, err := filepath.Abs(h.Project.env.ResolvePath(file)); err == nil {
		if relativePath, err := filepath.Rel(code.Dir, absolutePath); err == nil && filepath.IsLocal(relativePath) && !strings.HasPrefix(absolutePath, h.Project.Gateway.Repo.WorkTree+string(filepath.Separator)) {
			file = relativePath
		}
	}
	blame, err := code.BlameLine(ctx, "HEAD", path.Clean(filepath.ToSlash(file)), line)
	if err != nil {
		return nil, err
	}
	// Match by commit hash and patch ID before the commit message, because anyone can write the message.
	nameByCommit, _ := h.Timeline.State.FindItemByHash(blame.Commit.String())
	nameByPatch, _ := h.Timeline.State.FindItemByHash(blame.PatchID)
	for _, name := range append([]string{nameByCommit, nameByPatch}, blame.Items...) {
		if item, found := h.Timeline.State.GetItem(name); found {
			return &item, nil
		}
	}
	return nil, fault.New(fault.Failed, "no item wrote %s: it comes from commit %s, %q", reference, blame.Commit.Short(), events.TruncateLine(blame.Subject, 100)).
		WithHint("Line numbers refer to HEAD of %s. If an item has landed since, pull first.", code.Dir)
}
