package codebase

import (
	"context"
	"errors"
	"strings"

	"spiral/events"
	"spiral/events/bundle"
	"spiral/store/code/sandbox"
)

var resolveTool = Tool{bundle.DepsResolve, []string{"path", "input"},
	"Add the packages in input (NAME or NAME@VERSION, space-separated) to the manifest at path, and update its lock file. With empty input, do so after your edit of the manifest or of Go imports."}

// maxResolveBytes limits the arguments of resolveTool.
const maxResolveBytes = 4 << 10

func (s *Session) resolveDependencies(ctx context.Context, use bundle.ToolUse) (bundle.ToolResult, error) {
	packages := strings.Fields(use.Input)
	label := strings.Join(append([]string{string(use.Tool), use.Path}, packages...), " ")
	if len(label) > maxResolveBytes {
		return bundle.ToolResult{Text: "path and input are too long. Add fewer packages at a time.", IsFailure: true}, nil
	}
	return s.RunCommand(ctx, label, func(ctx context.Context, runner sandbox.Runner, workspace sandbox.Workspace) (sandbox.Result, error) {
		return runner.ResolveDependencies(ctx, workspace.TreeDirectory(), use.Path, packages)
	})
}

// retryWithBaseDependencies calls run. If its fetch fails, it fetches the dependencies of base and calls run again, because only
// the base's fetch may use private modules and sources other than the registry. It returns the first error if that fetch fails too.
func (c *Codebase) retryWithBaseDependencies(ctx context.Context, base events.Hash, run func() (sandbox.Result, error)) (sandbox.Result, error) {
	result, runErr := run()
	if _, isFetchError := errors.AsType[*sandbox.FetchError](runErr); !isFetchError {
		return result, runErr
	}
	err := c.fetchBaseDependencies(ctx, base)
	if _, isFetchError := errors.AsType[*sandbox.FetchError](err); isFetchError {
		return result, runErr
	} else if err != nil {
		return result, err
	}
	return run()
}

func (c *Codebase) fetchBaseDependencies(ctx context.Context, base events.Hash) error {
	dir, releaseWorkTree, err := c.acquireWorkTree()
	if err != nil {
		return err
	}
	defer releaseWorkTree()
	if err := c.CheckoutCommit(ctx, base, dir); err != nil {
		return err
	}
	return c.runner.FetchDependencies(ctx, dir)
}
