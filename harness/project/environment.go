package project

import (
	"context"
	"io"
	"runtime"
	"slices"
	"strings"
	"time"

	"go.opentelemetry.io/otel/trace"

	"spiral/events"
	"spiral/events/bundle"
	"spiral/events/config"
	"spiral/events/fault"
	"spiral/events/query"
	"spiral/gateway/providers"
	"spiral/gateway/review"
	"spiral/gateway/tools"
	"spiral/harness"
	"spiral/harness/assets"
	"spiral/harness/distributed"
	"spiral/harness/models"
	"spiral/store/consent"
	"spiral/store/forge"
	"spiral/store/keys"
)

// KeysVariable is the environment variable that holds exported signing keys, for a machine that stores no files.
const KeysVariable = "SPIRAL_KEYS"

// Extensions holds the dependencies that the main program injects: templates, checks, and packages that link a large SDK.
type Extensions struct {
	Templates Templates
	// ExtraChecks are the deterministic checks that belong to no template, by name. Any council may use them.
	ExtraChecks map[string]bundle.Check
	// DescribeRemedy words a remedy for an external agent or for the log. If it is nil, only the hint is used.
	DescribeRemedy func(fault.Remedy) string
	// ReviewFormatter formats the reviews on a forge. If it is nil, runs open no reviews.
	ReviewFormatter review.Formatter
	// DescribeItem formats the pull request of a work item. If it is nil, the item's title and summary are used.
	DescribeItem func(item *query.ItemDetail) (title, body string)

	Providers providers.Registry
	Forges    forge.Drivers
	// GenerateCI returns the CI files for a forge.
	GenerateCI   func(*forge.Driver, forge.CIOptions) ([]events.File, error)
	DialTemporal distributed.Dial
	ServeMCP     func(ctx context.Context, h *harness.Harness, pipeline *assets.Pipeline, department string, in io.Reader, out io.Writer, describeRemedy func(fault.Remedy) string) error
	// ServerClient calls the MCP servers that allowlists name.
	ServerClient tools.ServerClient
	// StartTelemetry may be nil, which disables tracing.
	StartTelemetry func(ctx context.Context, getenv func(string) string) (_ trace.Tracer, captureContent bool, stop func(context.Context) error, _ error)
}

// Environment holds the settings and dependencies that the host program supplies. It must not change while a Project uses it.
type Environment struct {
	Extensions
	// Variables are the environment variables, in the form of os.Environ.
	Variables []string
	// Dir is the base directory of relative file names in options. If it is empty, the working directory is used.
	Dir string
	// Home is the directory of the user's keys and consents. If it is empty, keys.Home locates it.
	Home string
	// CacheDir is the parent directory of the work trees of work items. If it is empty, os.UserCacheDir is used.
	CacheDir string
	// Clock returns the current time. If it is nil, time.Now is used.
	Clock func() time.Time
	// Reporter receives warnings and progress. If it is nil, they are discarded.
	Reporter Reporter
}

// Getenv returns the value of an environment variable, or "" if it is not set.
func (e *Environment) Getenv(name string) string {
	value, _ := e.LookupEnv(name)
	return value
}

// LookupEnv returns the value of an environment variable, and whether it is set.
func (e *Environment) LookupEnv(name string) (value string, isSet bool) {
	for _, variable := range e.Variables {
		// Variable names are case-insensitive on Windows.
		if key, value, _ := strings.Cut(variable, "="); name != "" && (key == name || runtime.GOOS == "windows" && strings.EqualFold(key, name)) {
			return value, true
		}
	}
	return "", false
}

// Now returns the time of the environment's clock.
func (e *Environment) Now() time.Time {
	if e.Clock == nil {
		return time.Now()
	}
	return e.Clock()
}

// LocateHome returns the directory of the user's keys and consents.
func (e *Environment) LocateHome() (string, error) {
	if e.Home == "" {
		return keys.FindHomeDirectory()
	}
	return e.Home, nil
}

// OpenKeyring returns the user's signing keys, including those in KeysVariable.
func (e *Environment) OpenKeyring() (*keys.Keyring, error) {
	home, err := e.LocateHome()
	if err != nil {
		return nil, err
	}
	keyring := keys.NewKeyring(home)
	e.RegisterSecrets(keyring, nil)
	if exportedKeys := e.Getenv(KeysVariable); exportedKeys != "" {
		if _, err := keyring.LoadExportedKeys(exportedKeys); err != nil {
			return nil, fault.New(fault.Failed, "%s cannot be used: %w", KeysVariable, err).WithStep(fault.GiveExportedKeys)
		}
	}
	return keyring, nil
}

// RegisterSecrets adds every credential in the environment to keyring's secrets, so that none is recorded. council may be nil.
func (e *Environment) RegisterSecrets(keyring *keys.Keyring, council *config.Council) {
	names := append(e.listServiceKeyVariables(council), e.Forges.TokenVariables()...)
	if council != nil {
		names = append(names, council.ListServerVariables()...)
	}
	for _, name := range names {
		keyring.Secrets.Add(name, e.Getenv(name))
	}
}

// listServiceKeyVariables returns the variables that hold the keys of the providers and of Temporal. council may be nil.
func (e *Environment) listServiceKeyVariables(council *config.Council) []string {
	return slices.Concat(e.Providers.ListKeyVariables(council), []string{"TEMPORAL_API_KEY", "TEMPORAL_TLS_CLIENT_KEY_DATA"})
}

// newHost returns the host of the project's commands and outside tools.
func (p *Project) newHost() *tools.Host {
	return &tools.Host{
		Consents: p.consents(), Getenv: p.env.Getenv, ServerClient: p.env.ServerClient,
		ListReservedVariables: func(council *config.Council) []string {
			return append(p.env.listServiceKeyVariables(council), KeysVariable)
		},
	}
}

// DescribeModelNames lists the forms of the model names that the registered providers accept.
func (e *Environment) DescribeModelNames() string {
	services, programs := e.NewOfflineCatalog().ListTextProviders()
	return strings.Join(append([]string{"PROVIDER:NAME (" + strings.Join(services, ", ") + ")"}, programs...), ", ") + ", " + harness.Builtin + " or " + models.ScriptedName
}

// consents returns the user's consent list on this machine.
func (p *Project) consents() consent.List { return consent.NewList(p.Gateway.Keys.Home) }

// newCatalog returns a model catalog with the user's API keys and consents.
func (p *Project) newCatalog() *models.Catalog {
	return &models.Catalog{Providers: p.env.Providers, Environ: p.env.Variables, Consents: p.consents(), FindRules: p.env.findRules, Now: p.env.Now}
}

// NewOfflineCatalog returns a catalog of model names, routes and prices. It has no API keys or consents.
func (e *Environment) NewOfflineCatalog() *models.Catalog {
	return &models.Catalog{Providers: e.Providers, FindRules: e.findRules, Now: e.Now}
}

func (e *Environment) describeRemedy(remedy fault.Remedy) string {
	if e.DescribeRemedy == nil {
		return remedy.Hint
	}
	return e.DescribeRemedy(remedy)
}
