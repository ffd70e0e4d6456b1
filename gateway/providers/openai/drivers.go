package openai

import (
	"net"
	"net/netip"
	"net/url"
	"slices"
	"strings"

	"spiral/events/lazy"
	"spiral/gateway/providers"
	"spiral/gateway/providers/mediagen"
	"spiral/gateway/providers/provider"
)

// localContextTokens is the context size assumed for a self-hosted model. Ollama's default can be as small as 4,096 tokens.
const localContextTokens = 32_768

// Driver registers OpenAI.
var Driver = &providers.Driver{
	Name: "openai", KeyVariables: []string{"OPENAI_API_KEY"}, URLVariable: "OPENAI_BASE_URL", Media: mediagen.OpenAI,
	Text: &providers.TextDriver{NewClient: Official.newClient, SupportsTools: SupportsTools, DescribeModel: DescribeModel, DefaultContextTokens: 128_000, FallsBackToCustom: true},
}

// OpenRouterDriver registers OpenRouter.
var OpenRouterDriver = &providers.Driver{
	Name: "openrouter", KeyVariables: []string{"OPENROUTER_API_KEY"},
	Text: &providers.TextDriver{NewClient: OpenRouter.newClient, DescribeModel: describeOpenRouterModel, DefaultContextTokens: 128_000},
}

// OllamaDriver registers Ollama.
var OllamaDriver = &providers.Driver{
	Name: "ollama", URLVariable: "OLLAMA_HOST", NormalizeURL: normalizeOllamaHost,
	Text: &providers.TextDriver{NewClient: Ollama.newClient, DefaultContextTokens: localContextTokens, LocalURL: defaultURLByDialect[Ollama]},
}

// CompatibleDriver serves the [[provider]] tables of spiral.toml.
var CompatibleDriver = &providers.Driver{
	Media: mediagen.OpenAI,
	Text:  &providers.TextDriver{NewClient: Compatible.newClient, DefaultContextTokens: localContextTokens, IsHosted: isHosted},
}

func (d Dialect) newClient(settings providers.Settings) (provider.Provider, error) {
	return New(settings.Endpoint, d), nil
}

// normalizeOllamaHost parses OLLAMA_HOST as Ollama does: the scheme and the port are optional.
func normalizeOllamaHost(host string) string {
	if strings.Contains(host, "://") {
		return host
	}
	address, path, _ := strings.Cut(host, "/")
	if _, _, err := net.SplitHostPort(address); err != nil {
		address = net.JoinHostPort(strings.Trim(address, "[]"), "11434")
	}
	return (&url.URL{Scheme: "http", Host: address, Path: path}).String()
}

// openAIModelName matches the names of models that only OpenAI serves. OpenAI bills them even when called through a proxy.
var openAIModelName = lazy.Regexp(`^(gpt-\d|o\d($|-))`)

// isHosted reports whether a third party bills the calls to a compatible server. A server on this machine
// or on a private network is taken to be the user's own.
func isHosted(baseURL, model string) bool {
	return !isPrivateAddress(baseURL) || openAIModelName().MatchString(model)
}

// sharedAddressSpace is the range of RFC 6598, which VPNs such as Tailscale use.
var sharedAddressSpace = netip.MustParsePrefix("100.64.0.0/10")

// isPrivateAddress classifies a URL by its text, without resolving a name.
func isPrivateAddress(baseURL string) bool {
	address, err := url.Parse(baseURL)
	if err != nil {
		return false
	}
	host := strings.ToLower(address.Hostname())
	if ip, err := netip.ParseAddr(host); err == nil {
		return ip.IsLoopback() || ip.IsPrivate() || ip.IsUnspecified() || sharedAddressSpace.Contains(ip)
	}
	suffixes := []string{".localhost", ".local", ".internal", ".lan", ".home.arpa"}
	return !strings.Contains(host, ".") || slices.ContainsFunc(suffixes, func(suffix string) bool { return strings.HasSuffix(host, suffix) })
}
