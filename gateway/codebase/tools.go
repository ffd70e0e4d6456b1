package codebase

import (
	"context"
	"fmt"
	"slices"

	"spiral/events/bundle"
	"spiral/store/code/changes"
)

// Tool describes one of the tools that [Session.UseTools] implements. Every interface that offers the tools uses these
// descriptions, which are part of a request's hash.
type Tool struct {
	Name bundle.Tool
	// Arguments lists the JSON names of the fields of bundle.ToolUse that the tool reads.
	Arguments   []string
	Description string
}

var (
	readTool   = Tool{bundle.RepoRead, []string{"path"}, "Read a file with line numbers, PATH:FIRST-LAST for a range, or list a directory."}
	searchTool = Tool{bundle.RepoSearch, []string{"input", "path"}, "Find the lines that match the regular expression in input. path is empty, a directory or a glob."}
	editTool   = Tool{bundle.RepoEdit, []string{"path", "old", "new"}, "Replace old, which must occur exactly once in the file, with new. If old is empty, new is the whole file."}
	runTool    = Tool{bundle.CIRun, []string{"input"}, "Run input in a new shell at the repository's root, with no network. It has git (HEAD is the base) and the dependencies' sources."}
)

// ListTools returns the tools of the session.
func (s *Session) ListTools() []Tool {
	switch {
	case s.Directory == "":
		return []Tool{readTool, searchTool}
	case s.Log == nil:
		return []Tool{readTool, searchTool, editTool}
	case s.CanResolve && len(s.code.runner.Resolve) > 0:
		return []Tool{readTool, searchTool, editTool, runTool, resolveTool}
	}
	return []Tool{readTool, searchTool, editTool, runTool}
}

// UseTools runs uses in order, and returns a result for each. Consecutive edits are applied together or not at all, and the
// uses after a failed edit are skipped. useOtherTool, if it is not nil, runs the tools that are not the session's. A mistake in
// a use is reported in its result; an error is a failure of this machine.
func (s *Session) UseTools(ctx context.Context, uses []bundle.ToolUse, useOtherTool func(context.Context, bundle.ToolUse) (string, error)) ([]bundle.ToolResult, error) {
	results := make([]bundle.ToolResult, len(uses))
	for index := 0; index < len(uses); index++ {
		use := uses[index]
		var err error
		switch isOffered := slices.ContainsFunc(s.ListTools(), func(tool Tool) bool { return tool.Name == use.Tool }); {
		case !isOffered && useOtherTool != nil:
			results[index].Text, err = useOtherTool(ctx, use)
		case !isOffered:
			results[index] = bundle.ToolResult{Text: fmt.Sprintf("This step has no tool %q.", use.Tool), IsFailure: true}
		case use.Tool == bundle.RepoRead:
			results[index].Text, err = s.readPath(ctx, use.Path)
		case use.Tool == bundle.RepoSearch:
			results[index].Text, err = s.code.SearchText(ctx, s.head, use.Input, use.Path)
		case use.Tool == bundle.CIRun:
			results[index], err = s.runShellCommand(ctx, use.Input)
		case use.Tool == bundle.DepsResolve:
			results[index], err = s.resolveDependencies(ctx, use)
		default:
			edits := listLeadingEdits(uses[index:])
			if err := s.useEdits(ctx, edits, results[index:]); err != nil || results[index].IsFailure {
				return results, err
			}
			index += len(edits) - 1
		}
		if err != nil {
			return nil, err
		}
	}
	return results, nil
}

func (s *Session) readPath(ctx context.Context, name string) (string, error) {
	if s.ReadOther != nil {
		if text, found, err := s.ReadOther(ctx, name); found || err != nil {
			return text, err
		}
	}
	return s.code.ReadPath(ctx, s.head, name, ReadOptions{MaxBytes: maxReadBytes, IsNumbered: true})
}

func listLeadingEdits(uses []bundle.ToolUse) (edits []changes.Edit) {
	for _, use := range uses {
		if use.Tool != bundle.RepoEdit {
			break
		}
		edits = append(edits, changes.Edit{Path: use.Path, Old: use.Old, New: use.New})
	}
	return edits
}

// useEdits applies edits and sets their results. If they fail, it sets all of results.
func (s *Session) useEdits(ctx context.Context, edits []changes.Edit, results []bundle.ToolResult) error {
	commit, refusal, err := s.PreviewEdits(ctx, edits)
	if err != nil {
		return err
	}
	if refusal == "" {
		s.head = commit
		for index := range edits {
			results[index].Text = "Edited."
		}
		return nil
	}
	for index := range results {
		results[index] = bundle.ToolResult{Text: "Skipped.", IsFailure: true}
	}
	results[0].Text = "No edit was applied:\n" + refusal
	return nil
}
