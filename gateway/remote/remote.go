// Package remote synchronizes a timeline with its git remote. The remote is untrusted: the gateway checks everything that it
// sends, and it must not lose events that it once had.
package remote

import (
	"context"
	"errors"
	"net"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"golang.org/x/time/rate"

	"spiral/events"
	"spiral/events/fault"
	"spiral/gateway"
	"spiral/store"
	"spiral/store/proc"
	"spiral/store/retry"
)

const (
	// pushBurst and pushInterval set the push rate limit, because hosted forges advise at most six pushes a minute.
	pushBurst    = 3
	pushInterval = 20 * time.Second
	// localSyncInterval is the sync interval for a remote on this machine.
	localSyncInterval = time.Second
	// transferTimeout is the maximum duration of a non-interactive transfer.
	transferTimeout = 10 * time.Minute
	// minTokenLength is the length of the shortest token that a forge issues.
	minTokenLength = 26
	// fetchedSpoolRef is the local ref for the server's spooled denials.
	fetchedSpoolRef = "refs/spiral/fetched/denied"
)

// Remote is the remote of one timeline. It is safe for concurrent use.
type Remote struct {
	Gateway *gateway.Gateway
	// IsInteractive allows git to prompt for credentials on the terminal.
	IsInteractive bool
	// OnSync, if set, is called with the report of each pull or sync, from any goroutine.
	OnSync func(Report)
	// OnRename, if set, is called with the new name when a fetch finds that the remote's branch of main was renamed.
	OnRename func(branch string)
	// RecordForgeEdits, if set, is called after each pull from a remote that has lost no event. It may append events, including one
	// that merges foreignCommits, which is nil if there are none. Calls never overlap.
	RecordForgeEdits func(ctx context.Context, foreignCommits *gateway.UnrecordedCommits) error

	pushLimiter *rate.Limiter
	// receivedCount is the number of events received from the remote.
	receivedCount atomic.Int64
}

// New returns the remote of the timeline of g. It returns nil if there is no origin, or if the origin is a non-bare repository,
// to which git cannot push.
func New(g *gateway.Gateway) *Remote {
	if _, err := os.Stat(filepath.Join(g.Repo.Origin, ".git")); g.Repo.Origin == "" || err == nil {
		return nil
	}
	RegisterURLSecret(g)
	r := &Remote{Gateway: g, pushLimiter: rate.NewLimiter(rate.Inf, 0)}
	if !isLocal(g.Repo.Origin) {
		r.pushLimiter = rate.NewLimiter(rate.Every(pushInterval), pushBurst)
	}
	return r
}

// RegisterURLSecret registers the credential in the remote's URL, if any, as a secret, which keeps it out of the log.
func RegisterURLSecret(g *gateway.Gateway) {
	address, err := url.Parse(g.Repo.Origin)
	if err != nil || !strings.HasPrefix(address.Scheme, "http") {
		return
	}
	secret, hasPassword := address.User.Password()
	// Treat a long user name without a password as a token. A shorter name is a person's, and must be allowed in events.
	if name := address.User.Username(); len(name) >= minTokenLength && (!hasPassword || secret == "" || secret == "x-oauth-basic") {
		secret = name
	}
	g.Keys.Secrets.Add("the remote's password", secret)
}

func isLocal(origin string) bool {
	address, err := url.Parse(origin)
	if filepath.IsAbs(origin) || !strings.Contains(origin, ":") {
		return true
	}
	return err == nil && (address.Scheme == "file" || address.Hostname() == "localhost" || net.ParseIP(address.Hostname()).IsLoopback())
}

// RedactURL returns origin without its credentials.
func RedactURL(origin string) string {
	if address, err := url.Parse(origin); err == nil && strings.HasPrefix(address.Scheme, "http") {
		address.User = nil
		return address.String()
	}
	return origin
}

// SyncInterval returns the interval at which a runner should sync.
func (r *Remote) SyncInterval() time.Duration {
	if !r.isRateLimited() {
		return localSyncInterval
	}
	return pushInterval
}

func (r *Remote) isRateLimited() bool { return r.pushLimiter.Limit() != rate.Inf }

// LimitPushes sets the maximum number of pushes per minute. Zero means no limit.
func (r *Remote) LimitPushes(pushesPerMinute int) {
	if r.pushLimiter = rate.NewLimiter(rate.Inf, 0); pushesPerMinute > 0 {
		r.pushLimiter = rate.NewLimiter(rate.Every(time.Minute/time.Duration(pushesPerMinute)), 1)
	}
}

// waitForPushLimit blocks until the rate limiter would allow a push.
func (r *Remote) waitForPushLimit(ctx context.Context) error {
	if !r.isRateLimited() {
		return nil
	}
	return retry.Sleep(ctx, time.Duration((1-r.pushLimiter.Tokens())/float64(r.pushLimiter.Limit())*float64(time.Second)))
}

// ReceivedCount returns the number of events received from the remote.
func (r *Remote) ReceivedCount() int64 { return r.receivedCount.Load() }

// UnreachableError reports that git could not connect to the remote.
type UnreachableError struct{ Address, Output string }

func (e *UnreachableError) Error() string { return e.Address + " cannot be reached: " + e.Output }

func (r *Remote) runGit(ctx context.Context, args ...string) (string, error) {
	gitRunner := r.Gateway.Repo.Git()
	gitRunner.Interactive, gitRunner.Env = r.IsInteractive, []string{"GIT_CONFIG_PARAMETERS='http.lowSpeedLimit=1' 'http.lowSpeedTime=60'"}
	ctx, cancel := r.withTransferTimeout(ctx)
	defer cancel()
	return gitRunner.Run(ctx, args...)
}

func (r *Remote) withTransferTimeout(ctx context.Context) (context.Context, context.CancelFunc) {
	if r.IsInteractive {
		return context.WithCancel(ctx)
	}
	return context.WithTimeout(ctx, transferTimeout)
}

// formatGitError returns the stderr of a failed git command, without hints or secrets.
func (r *Remote) formatGitError(err error) string {
	exitErr, ok := errors.AsType[*proc.ExitError](err)
	if !ok {
		return err.Error()
	}
	var keptLines []string
	for line := range strings.Lines(r.Gateway.Keys.Secrets.Redact(exitErr.Stderr)) {
		line = strings.TrimSpace(strings.TrimPrefix(strings.TrimPrefix(line, "remote:"), "fatal:"))
		if line != "" && !strings.HasPrefix(line, "hint:") && !strings.HasPrefix(line, "error: failed to push") {
			keptLines = append(keptLines, line)
		}
	}
	return events.TruncateLine(strings.Join(keptLines, " "), 700)
}

func (r *Remote) wrapUnreachable(ctx context.Context, err error) error {
	// Report cancellation as such: it kills git, but does not mean that the remote is unreachable.
	if errors.Is(ctx.Err(), context.Canceled) {
		return ctx.Err()
	}
	cause := &UnreachableError{RedactURL(r.Gateway.Repo.Origin), r.formatGitError(err)}
	return fault.New(fault.Failed, "%w", cause).WithHint("Nothing is lost. Check the remote's URL, your access and the network connection.").WithStep(fault.Sync)
}

// FetchRefs fetches every branch, the server's denials and refspecs. If nothing has changed, it makes one small request.
func (r *Remote) FetchRefs(ctx context.Context, refspecs ...string) error {
	args := []string{
		"fetch", "-q", "--prune", "--no-tags", "--no-write-fetch-head", "--no-recurse-submodules", store.RemoteName,
		"+refs/heads/*:" + gateway.TrackingRef("*"), "+" + gateway.DeniedRef + "*:" + fetchedSpoolRef + "*",
	}
	if _, err := r.runGit(ctx, append(args, refspecs...)...); err != nil {
		return r.wrapUnreachable(ctx, err)
	}
	return r.followRename(ctx)
}

// remoteRef returns the ref that branch has on the remote.
func (r *Remote) remoteRef(branch string) string {
	return store.BranchRef(r.Gateway.Repo.RemoteBranch(branch))
}

// ReadTip returns the commit of the remote's branch at the last fetch or push, or zero.
func (r *Remote) ReadTip(branch string) (events.Hash, error) {
	return r.Gateway.Repo.Refs.Read(r.Gateway.TrackingRef(branch))
}

// PushBranch pushes commit to the remote's branch, within the rate limit.
func (r *Remote) PushBranch(ctx context.Context, branch string, commit events.Hash, flags ...string) error {
	if err := r.checkNotReplaced(ctx); err != nil {
		return err
	}
	if err := r.checkOutgoingSecrets(ctx, commit); err != nil {
		return err
	}
	if err := r.pushLimiter.Wait(ctx); err != nil {
		return err
	}
	// Refuse a reset for every branch, because a review's branch also contains the log's artifacts.
	if err := r.Gateway.RefuseReset(ctx); err != nil {
		return err
	}
	porcelainOutput, err := r.runGit(ctx, slices.Concat([]string{"push", "--porcelain", "--no-follow-tags"}, flags, []string{store.RemoteName, commit.String() + ":" + r.remoteRef(branch)})...)
	if err == nil {
		// Update the tracking ref, because git does not do so in a single-branch clone.
		return r.updateTrackingRef(ctx, branch, commit)
	}
	if refusal := parsePushRefusal(porcelainOutput); refusal != "" {
		return fault.New(fault.Refused, "the remote refused the push of %s: %s %s", branch, refusal, r.formatGitError(err)).
			WithHint("Nothing is lost. If the branch is protected, allow fast-forward pushes to it; docs/teams.md lists the compatible protection rules.")
	}
	return r.wrapUnreachable(ctx, err)
}

// parsePushRefusal returns the reason for a refused ref in the output of `git push --porcelain`, or "".
func parsePushRefusal(porcelainOutput string) string {
	for line := range strings.Lines(porcelainOutput) {
		if strings.HasPrefix(line, "!") {
			return strings.TrimSpace(line[strings.LastIndexByte(line, '\t')+1:])
		}
	}
	return ""
}

func (r *Remote) updateTrackingRef(ctx context.Context, branch string, commit events.Hash) error {
	tip, err := r.ReadTip(branch)
	if err == nil && tip != commit {
		_, err = r.Gateway.Repo.Git().Run(ctx, "update-ref", r.Gateway.TrackingRef(branch), commit.String())
	}
	return err
}

// checkOutgoingSecrets refuses a push of commit if the objects that the remote lacks contain a secret. An older Spiral may have
// recorded the secret, or this machine may not have recognized it at the time.
func (r *Remote) checkOutgoingSecrets(ctx context.Context, commit events.Hash) error {
	leaks, err := r.Gateway.ScanHistory(ctx, commit.String(), "--not", "--remotes="+store.RemoteName)
	if err != nil || len(leaks) == 0 {
		return err
	}
	cause := leaks[0].Err()
	return fault.New(fault.Refused, "nothing was pushed: %w", cause).
		WithStep(fault.RemoveUnpushedSecret, leaks[0].Commit.Short()).WithSteps(cause.ListAllowSteps(fault.AllowMatch)...)
}

// ProbeRef is a ref that no remote has, and that Spiral's hook refuses.
const ProbeRef = "refs/spiral/probe"

// ReservedRefMessage follows the ref's name in the hook's rejection. It must not change: all clients use it to detect the hook.
const ReservedRefMessage = "may not be pushed"

// HasTimeline asks the remote whether it has the timeline's branch, and fetches nothing.
func (r *Remote) HasTimeline(ctx context.Context) (bool, error) {
	refListing, err := r.runGit(ctx, "ls-remote", store.RemoteName, r.remoteRef(r.Gateway.Timeline))
	if err != nil {
		return false, r.wrapUnreachable(ctx, err)
	}
	return refListing != "", nil
}

// ProbePush pushes the deletion of ProbeRef, which requires push permission, runs the server's hooks and changes nothing. It
// returns the server's refusal message, or "".
func (r *Remote) ProbePush(ctx context.Context) (refusal string, _ error) {
	porcelainOutput, err := r.runGit(ctx, "push", "--porcelain", "--no-follow-tags", store.RemoteName, ":"+ProbeRef)
	switch {
	case err == nil:
		return "", nil
	case parsePushRefusal(porcelainOutput) != "":
		return parsePushRefusal(porcelainOutput) + " " + r.formatGitError(err), nil
	}
	return "", r.wrapUnreachable(ctx, err)
}
