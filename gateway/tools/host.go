package tools

import (
	"context"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strings"
	"sync"

	"spiral/events"
	"spiral/events/bundle"
	"spiral/events/config"
	"spiral/events/fault"
	"spiral/events/state"
	"spiral/store/code/sandbox"
	"spiral/store/consent"
)

// Host runs a council's commands and calls its servers on this machine, each only with the user's consent.
type Host struct {
	Consents consent.List
	// Getenv returns the value of one of the user's environment variables.
	Getenv func(name string) string
	// ListReservedVariables returns the variables whose values no server may receive.
	ListReservedVariables func(*config.Council) []string
	// ServerClient is nil in a program that is built without an MCP client.
	ServerClient ServerClient

	mu sync.Mutex
	// probedSettings is the [sandbox] table that was last probed, or nil, and probeErr is the result.
	probedSettings *config.Sandbox
	probeErr       error
}

// toolchains is shared by all hosts, because the lookup starts several programs.
var toolchains sandbox.ToolchainCache

// Invocation adapts one run of a command, or one request to a server, to the model interface. It is therefore reserved, recorded
// and settled like a call, and an identical Request reuses its result.
type Invocation struct {
	Request *bundle.Request
	// Authorize returns an error unless this machine may run the invocation. A recorded result needs no authorization.
	Authorize func(context.Context) error
	run       func(context.Context) (string, error)
}

// SupportsRole returns false: an invocation serves no role of a wake.
func (*Invocation) SupportsRole(events.Role) bool { return false }

// EstimateMaxCost returns zero: an invocation uses no tokens.
func (*Invocation) EstimateMaxCost(*bundle.Request) events.Cost { return events.Cost{} }

// Call runs the invocation.
func (i *Invocation) Call(ctx context.Context, _ *bundle.Request) (string, events.Charge, error) {
	text, err := i.run(ctx)
	return text, events.Charge{}, err
}

// ListGrants returns the consents that the commands and servers of the council of s require.
func ListGrants(s *state.State) (grants []consent.Grant) {
	for _, command := range listCommands(s.Council()) {
		grants = append(grants, command.buildGrant(s))
	}
	for department, server := range listServers(s.Council()) {
		grants = append(grants, buildServerGrant(s, department, server))
	}
	return grants
}

// ListSandboxGrants returns the consent to run commands unconfined, if the council has commands and the sandbox is unavailable.
func (h *Host) ListSandboxGrants(ctx context.Context, s *state.State) []consent.Grant {
	commands := listCommands(s.Council())
	// Probe a container only with consent, because the probe runs the container command.
	if len(commands) == 0 || len(s.Council().Sandbox.Container) > 0 && !h.Consents.Has(commands[0].buildGrant(s)) {
		return nil
	}
	if errors.Is(h.probeSandbox(ctx, s.Council()), sandbox.ErrNoConfinement) {
		return []consent.Grant{buildUnconfinedGrant(s)}
	}
	return nil
}

// CheckAvailable returns an error unless this machine may run every command and call every server of the council of s. It runs
// none of them.
func (h *Host) CheckAvailable(ctx context.Context, s *state.State) error {
	for _, command := range listCommands(s.Council()) {
		if _, err := h.selectRunner(ctx, s, command); err != nil {
			return err
		}
	}
	for department, server := range listServers(s.Council()) {
		if _, err := h.authorizeServer(s, department, server); err != nil {
			return err
		}
	}
	return nil
}

// AuthorizeTask returns an error unless this machine may run the command and the checks of task.
func (h *Host) AuthorizeTask(ctx context.Context, s *state.State, department *config.Department, task *config.Subscription) error {
	for _, command := range listTaskCommands(s.Council(), department, task) {
		if _, err := h.selectRunner(ctx, s, command); err != nil {
			return err
		}
	}
	return nil
}

// selectRunner returns the runner of command, or an error if a consent is missing or the sandbox is unavailable.
func (h *Host) selectRunner(ctx context.Context, s *state.State, command *command) (sandbox.Runner, error) {
	runner := newRunner(s.Council())
	if grant := command.buildGrant(s); !h.Consents.Has(grant) {
		return runner, grant.NewMissingError()
	}
	runner.Timeout = command.TimeLimit()
	err := h.probeSandbox(ctx, s.Council())
	if !errors.Is(err, sandbox.ErrNoConfinement) {
		return runner, err
	}
	if runner.Unconfined = h.Consents.Has(buildUnconfinedGrant(s)); runner.Unconfined {
		return runner, nil
	}
	return runner, fault.New(fault.Refused, "%w", err).WithRemedy(fault.FindRemedy(err)).WithStep(fault.AllowUnconfined)
}

func newRunner(council *config.Council) sandbox.Runner {
	return sandbox.Runner{Container: council.Sandbox.Container, Mounts: council.Sandbox.Mounts, Toolchains: &toolchains}
}

func (h *Host) probeSandbox(ctx context.Context, council *config.Council) error {
	h.mu.Lock()
	defer h.mu.Unlock()
	if !reflect.DeepEqual(h.probedSettings, &council.Sandbox) {
		if h.probeErr = newRunner(council).CheckAvailable(ctx); ctx.Err() != nil {
			h.probedSettings = nil
			return ctx.Err()
		}
		h.probedSettings = &council.Sandbox
	}
	return h.probeErr
}

func buildUnconfinedGrant(s *state.State) consent.Grant {
	return consent.Grant(fmt.Sprintf("run its permitted checks, command tasks and scripts unconfined, with your files, keys and network (project %s)", s.Head().Genesis))
}

// listScripts returns the files in the scripts directories that commandLine names.
func listScripts(s *state.State, commandLine string) (scripts []state.Lock) {
	for _, directory := range config.ListScriptDirectories(commandLine) {
		scripts = slices.AppendSeq(scripts, s.ListLocks(directory))
	}
	return scripts
}

// describeScripts returns the last part of a grant: the paths of scripts, a hash of their content, and the project.
func describeScripts(s *state.State, scripts []state.Lock) string {
	const maxListedPaths = 8
	if len(scripts) == 0 {
		return fmt.Sprintf(" (project %s)", s.Head().Genesis)
	}
	var paths, content []string
	for _, script := range scripts {
		paths, content = append(paths, script.Path), append(content, script.Path, script.Blob.String())
	}
	if len(paths) > maxListedPaths {
		paths = append(paths[:maxListedPaths], fmt.Sprintf("and %d more", len(paths)-maxListedPaths))
	}
	return fmt.Sprintf(", with the files %s (content %s, project %s)", events.TruncateLine(strings.Join(paths, ", "), 2000), events.NewKey(content...), s.Head().Genesis)
}
