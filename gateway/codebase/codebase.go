// Package codebase is the council's only interface to a team's code repository: it reads files, measures and verifies changes,
// and delivers them. All its output can be reproduced from the log, so it works with any clone of the code.
package codebase

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"sync"
	"time"

	"spiral/events"
	"spiral/events/bundle"
	"spiral/events/config"
	"spiral/events/work"
	"spiral/gateway"
	"spiral/store/code"
	"spiral/store/code/changes"
	"spiral/store/code/sandbox"
	"spiral/store/forge"
	"spiral/store/keys"
)

// Codebase is the local clone of the code repository that a council configures.
type Codebase struct {
	*changes.Repository
	Dir string
	// CacheRoot is the parameter of Open.
	CacheRoot string
	Settings  *config.Work
	// Forge is nil if no forge is configured or its token is missing.
	Forge forge.Forge
	// DescribeItem returns the title and body of the pull request for item.
	DescribeItem func(item string) (title, body string, err error)
	// OnProgress, if set, is called when a run of the checks starts, and then every second, from any goroutine.
	OnProgress func(Progress)

	runner            sandbox.Runner
	workTreeDirectory string
	// secrets are redacted from each whole file before any part of it is passed to a model.
	secrets *keys.Secrets

	mu       sync.Mutex
	measurer *code.Repo
}

// Open opens the clone in dir. Work trees and dependencies are stored in a subdirectory of cacheRoot.
func Open(ctx context.Context, dir, cacheRoot string, settings *config.Work, secrets *keys.Secrets) (*Codebase, error) {
	repository, err := changes.Open(ctx, dir)
	if err != nil {
		return nil, err
	}
	measurer, err := code.Open(ctx, dir)
	if err != nil {
		repository.Close()
		return nil, err
	}
	measurer.SetClassification(code.Classification{Overrides: settings.Files, TestCommands: settings.Verify.Test})
	cacheDirectory, verifySettings := filepath.Join(cacheRoot, events.NewKey(dir).String()), &settings.Verify
	return &Codebase{Repository: repository, Dir: dir, CacheRoot: cacheRoot, Settings: settings, secrets: secrets, measurer: measurer, workTreeDirectory: filepath.Join(cacheDirectory, "trees"), runner: sandbox.Runner{
		Commands:  sandbox.Commands{Fetch: verifySettings.Fetch, Resolve: verifySettings.Resolve, Build: verifySettings.Build, Test: verifySettings.Test},
		Container: verifySettings.Container, Mounts: verifySettings.Mounts, Timeout: verifySettings.Timeout, CacheDir: filepath.Join(cacheDirectory, "cache"),
		Toolchains: new(sandbox.ToolchainCache),
	}}, nil
}

// Close releases the repository.
func (c *Codebase) Close() {
	c.measurer.Close()
	c.Repository.Close()
}

// FetchBaseTip returns the current commit of the base branch.
func (c *Codebase) FetchBaseTip(ctx context.Context) (events.Hash, error) {
	return c.ResolveBranch(ctx, c.Settings.Remote, c.Settings.Base)
}

// RestoreItemChange ensures that this clone has the base and the change of item. It returns the change, or nil if there is none.
func (c *Codebase) RestoreItemChange(ctx context.Context, g *gateway.Gateway, item *work.Item) (*changes.Change, error) {
	if item.Base.IsZero() {
		return nil, nil
	}
	if _, err := c.ReadFile(ctx, item.Base, ".gitignore"); err != nil && !errors.Is(err, fs.ErrNotExist) {
		if _, err := c.FetchBaseTip(ctx); err != nil {
			return nil, err
		}
	}
	if item.Change.Version == 0 {
		return nil, nil
	}
	change, err := ReadRecordedChange(g, item)
	if err != nil {
		return nil, err
	}
	if item.Branch.IsShared {
		if err := c.FetchParents(ctx, c.resolveItemRemote(ctx, item), formatItemRef(item), change); err != nil {
			return nil, err
		}
	}
	return change, c.RestoreChange(ctx, change)
}

// EncodeChange returns the record files that store change in an event.
func EncodeChange(change *changes.Change) []bundle.RecordFile {
	return []bundle.RecordFile{{Name: bundle.FormatRecordFileName(0), Text: string(change.Patch)}, {Name: bundle.FormatRecordFileName(1), Text: string(change.Object)}}
}

// ReadRecordedChange reads an item's change from the log.
func ReadRecordedChange(g *gateway.Gateway, item *work.Item) (*changes.Change, error) {
	patch, patchErr := g.ReadRecordText(item.Change.Record, bundle.FormatRecordFileName(0))
	object, objectErr := g.ReadRecordText(item.Change.Record, bundle.FormatRecordFileName(1))
	change := &changes.Change{Base: item.Change.Base, Head: item.Change.Head, Patch: []byte(patch), Object: []byte(object), Paths: item.ListPaths()}
	return change, cmp.Or(patchErr, objectErr)
}

const maxSummaryLength = 2000

// DraftCommit drafts a commit for item, signed by department. timestamp is the time of the causing event, so that the commit is
// reproducible.
func DraftCommit(g *gateway.Gateway, item *work.Item, department, summary string, timestamp time.Time) (changes.Draft, error) {
	signer, key, err := g.LoadDepartmentKey(department)
	message := fmt.Sprintf("%s\n\n%s\n\n%s\n", events.SanitizeLine(item.Title, work.MaxTitleLength), events.SanitizeLine(summary, maxSummaryLength), changes.FormatTrailer(item.Name))
	draft := changes.Draft{Base: item.Base, From: item.Head(), Message: message, Name: signer.Name, Email: signer.Principal(), CommitTime: timestamp, Signer: key}
	if item.Branch.IsShared {
		draft.Parent = item.Branch.Tip
	}
	return draft, err
}
