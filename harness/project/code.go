package project

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"sync"

	"spiral/events"
	"spiral/events/config"
	"spiral/events/fault"
	"spiral/events/query"
	"spiral/gateway/codebase"
	"spiral/harness/items"
	"spiral/store/code/sandbox"
	"spiral/store/consent"
)

// OpenCode opens the code repository for reading, which requires no consent. The caller closes it.
func (p *Project) OpenCode(ctx context.Context) (*codebase.Codebase, error) {
	if err := query.RequireItems(p.Gateway.State()); err != nil {
		return nil, err
	}
	settings := p.Council().Work
	dir, err := p.env.LocateCode(p.Gateway.Repo.WorkTree, settings)
	if err != nil {
		return nil, err
	}
	cacheRoot, err := p.locateCodeCache()
	if err != nil {
		return nil, err
	}
	code, err := codebase.Open(ctx, dir, cacheRoot, settings, &p.Gateway.Keys.Secrets)
	if err != nil {
		return nil, fault.New(fault.Failed, "cannot open the code repository: %w", err).WithHint("Clone the code repository to that path, or set %s to the path of your clone.", RepoVariable)
	}
	code.DescribeItem = p.describeItem
	code.OnProgress = func(progress codebase.Progress) { p.env.notify(VerificationProgress{progress}) }
	return code, nil
}

// locateCodeCache returns the directory of the work trees, dependencies and build caches.
func (p *Project) locateCodeCache() (_ string, err error) {
	cacheDir := p.env.CacheDir
	if cacheDir == "" {
		if cacheDir, err = os.UserCacheDir(); err != nil {
			return "", fault.New(fault.Failed, "cannot locate the cache directory for work trees: %w", err).WithHint("Set XDG_CACHE_HOME to a directory.")
		}
	}
	return filepath.Join(cacheDir, "spiral"), nil
}

// pruneWorkspaces deletes the work trees of the items that have ended. Without a cache directory, there are none.
func (p *Project) pruneWorkspaces() {
	if cacheRoot, err := p.locateCodeCache(); err == nil && p.Council().Work != nil {
		p.env.warn(codebase.PruneWorkspaces(cacheRoot, p.Gateway))
	}
}

// CommandProgress reports that a model's command for a work item has started or ended.
type CommandProgress struct{ items.CommandProgress }

func (CommandProgress) isNotice() {}

func (p *Project) describeItem(name string) (title, body string, err error) {
	item, err := p.ViewLatestState().ReadItemDetail(name)
	if err != nil {
		return "", "", err
	}
	if p.env.DescribeItem == nil {
		return item.Title, item.Summary, nil
	}
	title, body = p.env.DescribeItem(item)
	return title, body, nil
}

// LocateCodeForge identifies the forge that hosts the code's remote. It returns nil if there is none.
func (p *Project) LocateCodeForge(ctx context.Context, code *codebase.Codebase) *ForgeAccess {
	if code.Settings.Remote == "" {
		return nil
	}
	remoteURL, _ := code.RemoteURL(ctx, code.Settings.Remote) // ignore the error: the next fetch reports a missing remote
	return p.LocateForge(remoteURL)
}

// listCodeGrants returns the consents required to work on the code on this machine. If the code cannot be sandboxed, sandboxErr
// is the cause, and the second grant permits running the code unconfined.
func (p *Project) listCodeGrants(ctx context.Context, code *codebase.Codebase) (grants []consent.Grant, sandboxErr error) {
	grants = append(grants, p.newCodeGrant(code.Dir, code.Settings))
	// Check a container sandbox only if grants[0] is given, because the check runs the container command.
	if len(code.Settings.Verify.Container) == 0 || p.consents().Has(grants[0]) {
		if sandboxErr = code.CheckSandbox(ctx); sandboxErr != nil {
			grants = append(grants, consent.Grant(fmt.Sprintf("run code that a model wrote for %q unconfined, with your files, keys and network", code.Dir)))
		}
	}
	return grants, sandboxErr
}

// OpenCodeForWork is OpenCode for changing and testing the code: it checks the consents, sets up the sandbox and connects to the forge.
func (p *Project) OpenCodeForWork(ctx context.Context) (*codebase.Codebase, error) {
	code, err := p.OpenCode(ctx)
	if err != nil {
		return nil, err
	}
	if err = p.authorizeCode(ctx, code); err == nil {
		// Only warn if the forge's API is unavailable, because the branch can still be pushed.
		var warning error
		code.Forge, warning, err = p.ConnectForge(p.LocateCodeForge(ctx, code))
		if code.Settings.Landing == config.PullRequest || codebase.NeedsPolling(p.Gateway.State()) {
			p.env.warn(warning)
		}
	}
	if err != nil {
		code.Close()
		return nil, err
	}
	return code, nil
}

func (p *Project) authorizeCode(ctx context.Context, code *codebase.Codebase) error {
	if len(code.Settings.Verify.Test) == 0 {
		return fault.New(fault.Failed, "[work.verify] has no `test` command, which is required to merge a change").
			WithHint("Add the code repository's test command to %s, for example test = [\"make test\"].", events.SettingsFile).WithStep(fault.Commit)
	}
	consents := p.consents()
	grants, sandboxErr := p.listCodeGrants(ctx, code)
	switch {
	case !consents.Has(grants[0]):
		return grants[0].NewMissingError()
	case sandboxErr == nil:
		return nil
	case !errors.Is(sandboxErr, sandbox.ErrNoConfinement):
		return sandboxErr
	case !consents.Has(grants[1]):
		return fault.New(fault.Refused, "%w", sandboxErr).WithRemedy(fault.FindRemedy(sandboxErr)).WithStep(fault.AllowUnconfined)
	}
	code.DisableSandbox()
	return nil
}

// requireCodeRemote returns an error if [work] names no remote, since a worker would land changes only in its own clone.
func (p *Project) requireCodeRemote() error {
	if settings := p.Council().Work; settings != nil && settings.Remote == "" {
		return fault.New(fault.Failed, "workers share the code repository through its remote, and `remote` is not set in [work]").
			WithHint("Push the code to a remote, and set `remote` in %s.", events.SettingsFile).WithStep(fault.Commit)
	}
	return nil
}

// codeCache calls OpenCodeForWork once for each version of the [work] settings.
type codeCache struct {
	project *Project
	// isWorker enables requireCodeRemote, which runs on every openCode call because the configuration may change.
	isWorker bool

	mu            sync.Mutex
	openCodebases []*codebase.Codebase
}

func (c *codeCache) openCode(ctx context.Context) (*codebase.Codebase, error) {
	if c.isWorker {
		if err := c.project.requireCodeRemote(); err != nil {
			return nil, err
		}
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	if lastIndex := len(c.openCodebases) - 1; lastIndex >= 0 && c.openCodebases[lastIndex].Settings == c.project.Council().Work {
		return c.openCodebases[lastIndex], nil
	}
	code, err := c.project.OpenCodeForWork(ctx)
	if err == nil {
		c.openCodebases = append(c.openCodebases, code)
	}
	return code, err
}

func (c *codeCache) Close() {
	for _, code := range c.openCodebases {
		code.Close()
	}
}

// RepoVariable is the environment variable that overrides `repo` under [work] on this machine.
const RepoVariable = "SPIRAL_REPO"

// LocateCode returns the absolute path of the code repository of the project in projectDir.
func (e *Environment) LocateCode(projectDir string, settings *config.Work) (string, error) {
	if dir := e.Getenv(RepoVariable); dir != "" {
		return filepath.Abs(dir)
	}
	if dir := filepath.FromSlash(settings.Repo); !filepath.IsAbs(dir) {
		return filepath.Abs(filepath.Join(projectDir, dir))
	}
	return settings.Repo, nil
}

// newCodeGrant returns the consent for the [work] settings that have effects outside the sandbox. Consent is required because a
// project's configuration is untrusted.
func (p *Project) newCodeGrant(dir string, settings *config.Work) consent.Grant {
	grant := fmt.Sprintf("work, as project %s, on the code in %q and its remote %q, fetching its dependencies with %q",
		p.Gateway.State().Head().Genesis, dir, settings.Remote, settings.Verify.Fetch)
	if len(settings.Verify.Resolve) > 0 {
		grant += fmt.Sprintf(", resolving the dependencies that a model chooses with %q", settings.Verify.Resolve)
	}
	if verifySettings := &settings.Verify; len(verifySettings.Container)+len(verifySettings.Mounts) > 0 {
		grant += fmt.Sprintf(", in the container %q, which may also read %q", verifySettings.Container, verifySettings.Mounts)
	}
	return consent.Grant(grant)
}
