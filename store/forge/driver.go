package forge

import (
	"io/fs"
	"net/http"
	"slices"
	"strings"
	"time"

	"spiral/events"
	"spiral/events/fault"
)

// Driver registers one kind of forge: a family of servers with the same API.
type Driver struct {
	// Kind is the value of `kind` under [forge] in the settings.
	Kind string
	// APIPath is the root of the API below a self-hosted server's URL.
	APIPath string
	// PublicHosts maps each host that needs no configured kind to the root of its API.
	PublicHosts map[string]string
	// OfficialAPI is the root of the API that the vendor hosts, or empty.
	OfficialAPI string
	// TenantSuffix is the host name suffix of vendor-hosted tenants, whose API is at https://api.HOST. It may be empty.
	TenantSuffix string
	// Probe identifies a self-hosted server of this kind. It may be nil.
	Probe *Probe
	// NestedGroups is true if a repository's name may have more than two path segments.
	NestedGroups bool

	// TokenVariables names the environment variables that hold a token, in order of precedence.
	// OfficialTokenVariables, if set, replaces them for OfficialAPI and for tenants.
	TokenVariables, OfficialTokenVariables []string
	// Permissions describes the access that a token needs.
	Permissions string
	// WriteQuotas limits write requests. The quota with the longest period comes last.
	WriteQuotas []Quota
	// EncodeBody, if set, transforms each request's body.
	EncodeBody func(body []byte) []byte

	CI        CI
	WebRoutes WebRoutes

	// New returns the forge at address without sending a request. client authenticates, rate-limits and retries.
	New func(address Address, client *http.Client) (Forge, error)
}

// Quota is the maximum number of write requests in a period.
type Quota struct {
	Writes int
	Period time.Duration
}

// CI describes the files that run the required check and the council on a forge.
type CI struct {
	// Files lists the CI files to generate. It is empty for a forge without CI.
	Files []CIFile
	// Templates contains templates/NAME for each of Files, where NAME is the base name without a leading dot. It may be nil for
	// [ActionsFiles], because package workflow contains those templates and the shared shell scripts.
	Templates fs.FS
	// PullRefs is the directory under refs/ that holds NUMBER/head for each pull request.
	PullRefs string
	// SetupSteps lists what an owner must configure on the forge.
	SetupSteps []string

	// The following flags describe optional features of the forge's Actions implementation, which the workflows use if set.

	// FiltersBeforeQueueing means that a job whose condition is false is never queued.
	FiltersBeforeQueueing bool
	// KeepsScheduledRuns means that a push does not cancel a scheduled run.
	KeepsScheduledRuns bool
	// HasEnvironments means that secrets can be limited to a branch.
	HasEnvironments bool
	// JobTokenDispatches means that a job's own token may start another workflow.
	JobTokenDispatches bool
	// BlocksPullRequestTarget means that a repository's default policy may block the trigger pull_request_target. Files must then
	// include spiral-pull.yml, which triggers the check.
	BlocksPullRequestTarget bool
	// HasReleaseAPI means that only the API serves the files of a private release.
	HasReleaseAPI bool
}

// CIOptions contains the project-specific values that are substituted into the CI files.
type CIOptions struct {
	Genesis events.Hash
	// Runner adds the workflow that runs the council.
	Runner bool
	// KeyVariables lists the environment variables of the providers' API keys. Each is read from the CI secret of the same name.
	KeyVariables []string
}

// CIFile is one generated file.
type CIFile struct {
	Path string
	// RunnerOnly is true if the file is generated only when CIOptions.Runner is set.
	RunnerOnly bool
	// OnApproved is true if branch approved needs a copy, because the forge reads workflows from a pull request's branches.
	OnApproved bool
}

// ActionsFiles lists the CI files of a forge that runs GitHub Actions workflows from directory/workflows.
func ActionsFiles(directory string) []CIFile {
	return []CIFile{
		{Path: directory + "/workflows/spiral-check.yml", OnApproved: true},
		{Path: directory + "/workflows/spiral-run.yml", RunnerOnly: true},
		{Path: directory + "/workflows/spiral-wake.yml", RunnerOnly: true, OnApproved: true},
	}
}

// Phrases that the drivers' SetupSteps share.
const (
	StepProtectMain = "Keep main the default branch, and protect it from force pushes and deletion. Require no checks or pull requests there: they would block the council's own pushes."
	StepSetBinary   = "Set the variables SPIRAL_URL (the Linux archive from `make dist`, for example in a release of this repository) and SPIRAL_SHA256 (its checksum)"
	RunnerSecrets   = "SPIRAL_KEYS, each provider's key, and SPIRAL_FORGE_TOKEN"
)

// Drivers is the set of forges that a program supports.
type Drivers []*Driver

// Find returns the driver of kind, ignoring case.
func (drivers Drivers) Find(kind string) (*Driver, error) {
	for _, driver := range drivers {
		if strings.EqualFold(driver.Kind, kind) {
			return driver, nil
		}
	}
	return nil, fault.New(fault.Usage, "unknown forge kind %q", kind).WithHint("Use one of: %s.", strings.Join(drivers.Kinds(), ", "))
}

// Kinds returns each driver's Kind.
func (drivers Drivers) Kinds() (kinds []string) {
	for _, driver := range drivers {
		kinds = append(kinds, driver.Kind)
	}
	return kinds
}

// TokenVariables names every environment variable that may hold a token.
func (drivers Drivers) TokenVariables() (names []string) {
	for _, driver := range drivers {
		names = slices.Concat(names, driver.OfficialTokenVariables, driver.TokenVariables)
	}
	return names
}

// IsNeededOnApproved reports whether the branch approved must have main's copy of the CI file at path.
func (drivers Drivers) IsNeededOnApproved(path string) bool {
	return slices.ContainsFunc(drivers, func(driver *Driver) bool {
		return slices.ContainsFunc(driver.CI.Files, func(file CIFile) bool { return file.Path == path && file.OnApproved })
	})
}
