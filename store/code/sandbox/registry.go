package sandbox

import (
	"cmp"
	"context"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"spiral/events/fault"
	"spiral/events/lazy"
	"spiral/store/proc"
)

const (
	publicNPMRegistry  = "https://registry.npmjs.org/"
	publicYarnRegistry = "https://registry.yarnpkg.com/"
)

// npmRegistry is the user's npm registry. Its address ends with a slash and has no credentials, because package managers copy
// it into files that model-written code can read.
type npmRegistry struct {
	address     string
	credentials *url.Userinfo
}

func findNPMRegistry(ctx context.Context) (npmRegistry, error) {
	address := cmp.Or(os.Getenv("npm_config_registry"), os.Getenv("NPM_CONFIG_REGISTRY"))
	if _, err := proc.FindProgram("npm"); address == "" && err != nil {
		address = publicNPMRegistry
	} else if address == "" {
		address = runHostCommand(ctx, "npm", "config", "get", "registry")
	}
	parsedAddress, err := url.Parse(strings.TrimSuffix(address, "/") + "/")
	if err != nil || parsedAddress.Host == "" {
		return npmRegistry{}, fault.New(fault.Failed, "`npm config get registry` does not print a URL; npm refuses to print one that contains credentials").
			WithHint("Set the environment variable npm_config_registry to the registry's URL.")
	}
	credentials := parsedAddress.User
	parsedAddress.User = nil
	return npmRegistry{parsedAddress.String(), credentials}, nil
}

// applyNetworkSettings passes the user's proxy, certificate and registry settings to the job, but no file that could contain a
// token.
func (j *job) applyNetworkSettings(ctx context.Context, m *manifests) error {
	j.env = append(j.env, filterEnvironment("http_proxy", "https_proxy", "all_proxy", "no_proxy")...)
	for _, variable := range filterEnvironment("SSL_CERT_FILE", "SSL_CERT_DIR", "NODE_EXTRA_CA_CERTS", "REQUESTS_CA_BUNDLE", "PIP_CERT", "CARGO_HTTP_CAINFO", "GIT_SSL_CAINFO") {
		if _, path, _ := strings.Cut(variable, "="); filepath.IsAbs(path) && j.mountReadOnly(path) {
			j.env = append(j.env, variable)
		}
	}
	if m.hasFile(gatheredRequirementsFile) {
		j.setEnv("PIP_INDEX_URL", runHostCommand(ctx, "python3", "-I", "-m", "pip", "config", "get", "global.index-url"))
	}
	j.env = append(j.env, filterEnvironment("PIP_INDEX_URL", "PIP_EXTRA_INDEX_URL")...)
	// Disable package scripts, whichever commands are configured. Also disable git for npm, because npm builds the dependencies
	// that it fetches from git.
	j.env = append(j.env, "npm_config_ignore_scripts=true", "npm_config_git=false", "npm_config_audit=false",
		"npm_config_fund=false", "YARN_ENABLE_SCRIPTS=false", "PIP_ONLY_BINARY=:all:", "PIP_DISABLE_PIP_VERSION_CHECK=1", "GIT_TERMINAL_PROMPT=0", "GOFLAGS=-modcacherw")
	return j.applyNPMRegistry(m.registry)
}

func (j *job) applyNPMRegistry(registry npmRegistry) error {
	if registry.address == "" {
		return nil
	}
	address := strings.TrimSuffix(registry.address, "/")
	j.env = append(j.env, "npm_config_registry="+registry.address, "pnpm_config_registry="+registry.address, "YARN_REGISTRY="+address, "YARN_NPM_REGISTRY_SERVER="+address)
	if registry.credentials == nil {
		return nil
	}
	password, _ := registry.credentials.Password()
	identity := registry.credentials.Username() + ":" + password
	token := base64.StdEncoding.EncodeToString([]byte(identity))
	j.env = append(j.env, "YARN_NPM_AUTH_IDENT="+identity, "YARN_NPM_ALWAYS_AUTH=true")
	j.credentials = append(j.credentials, token, cmp.Or(password, registry.credentials.Username()))
	_, scope, _ := strings.Cut(registry.address, ":")
	return os.WriteFile(filepath.Join(j.scratchDir, "home", ".npmrc"), fmt.Appendf(nil, "%s:_auth=%s\nalways-auth=true\n", scope, token), 0o600)
}

// restrictTransitiveSources stops a registry package from naming a URL or a git repository as its own dependency, in the package
// managers that have such a setting. It does not if the trusted manifests have such sources themselves.
func (j *job) restrictTransitiveSources(sources []externalSource, registry npmRegistry) error {
	hasSource := func(substring string) bool {
		return slices.ContainsFunc(sources, func(source externalSource) bool { return strings.Contains(source.text, substring) })
	}
	// Disable git, because Yarn runs the scripts of a git dependency despite --ignore-scripts.
	if !hasSource("git") {
		j.setEnv("GIT_ALLOW_PROTOCOL", "none")
	}
	address, err := url.Parse(registry.address)
	if err != nil || registry.address == "" || hasSource("/") {
		return err
	}
	j.env = append(j.env, "npm_config_allow_remote=none", "npm_config_allow_git=none")
	yarnSettings := fmt.Appendf(nil, "enableNetwork: false\nnetworkSettings: {%q: {enableNetwork: true}}\n", address.Hostname())
	return os.WriteFile(filepath.Join(j.scratchDir, "home", ".yarnrc.yml"), yarnSettings, 0o600)
}

// privateHostPattern matches a GONOPROXY pattern that is limited to one domain.
var privateHostPattern = lazy.Regexp(`^(\*\.)?[\w-]+(\.[\w-]+)+(/|$)|^(none)?$`)

// applyGoSettings passes the user's Go settings to the job, and returns any commands to run before the fetch. Private modules
// need credentials that a fetch lacks, so they are read from the user's module cache. That requires isTrusted, because a
// model-written manifest could name any cached module. So does "direct", which contacts the host in a module's path.
func (j *job) applyGoSettings(ctx context.Context, isTrusted bool) (setupCommands []string) {
	var settings struct{ GOPROXY, GONOPROXY, GOSUMDB, GONOSUMDB, GOMODCACHE string }
	if json.Unmarshal([]byte(runHostCommand(ctx, "go", "env", "-json", "GOPROXY", "GONOPROXY", "GOSUMDB", "GONOSUMDB", "GOMODCACHE")), &settings) != nil {
		settings.GOPROXY, settings.GOSUMDB = cmp.Or(os.Getenv("GOPROXY"), "https://proxy.golang.org,direct"), os.Getenv("GOSUMDB")
		settings.GONOPROXY, settings.GONOSUMDB = cmp.Or(os.Getenv("GONOPROXY"), os.Getenv("GOPRIVATE")), cmp.Or(os.Getenv("GONOSUMDB"), os.Getenv("GOPRIVATE"))
	}
	var proxies []string
	for proxy := range strings.FieldsFuncSeq(settings.GOPROXY, func(r rune) bool { return strings.ContainsRune(",| \t", r) }) {
		if dir, ok := strings.CutPrefix(proxy, "file://"); ok {
			j.mountReadOnly(dir)
		}
		if proxy != "direct" {
			proxies = append(proxies, proxy)
		}
	}
	if downloads := filepath.Join(settings.GOMODCACHE, "cache", "download"); !isTrusted {
		settings.GOPROXY = cmp.Or(strings.Join(proxies, ","), "off")
		if slices.ContainsFunc(strings.Split(settings.GONOPROXY, ","), func(pattern string) bool { return !privateHostPattern().MatchString(pattern) }) {
			settings.GOPROXY, settings.GONOPROXY = "off", "none"
		}
		j.setEnv("GOVCS", "*:off")
	} else if filepath.IsAbs(downloads) && j.mountReadOnly(downloads) {
		settings.GOPROXY = "file://" + downloads + "," + settings.GOPROXY
		if settings.GONOPROXY != "" {
			setupCommands = []string{"GOPROXY=" + quoteShell("file://"+downloads) + " GONOPROXY=none go mod download >/dev/null 2>&1 || true"}
		}
	}
	j.env = append(j.env, "GOPROXY="+settings.GOPROXY, "GONOPROXY="+settings.GONOPROXY, "GOSUMDB="+settings.GOSUMDB, "GONOSUMDB="+settings.GONOSUMDB)
	return setupCommands
}

// userinfoPattern captures the user name and the password of a URL, whose scheme is optional in a proxy variable.
var userinfoPattern = lazy.Regexp(`(?:://|^\w+=)([^\s/:@]*)(?::([^\s/]*))?@`)

// redactCredentials removes from text the passwords and tokens in the job's proxy and registry URLs.
func (j *job) redactCredentials(text string) string {
	credentials := slices.Clone(j.credentials)
	for _, variable := range j.env {
		for _, match := range userinfoPattern().FindAllStringSubmatch(variable, -1) {
			credential := cmp.Or(match[2], match[1])
			decodedCredential, _ := url.PathUnescape(credential) // an invalid escape has no decoded form
			credentials = append(credentials, credential, decodedCredential)
		}
	}
	for _, credential := range credentials {
		if credential != "" {
			text = strings.ReplaceAll(text, credential, "[redacted]")
		}
	}
	return text
}
