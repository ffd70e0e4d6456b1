package forge

import (
	"net/url"
	"slices"
	"strings"

	"spiral/events/lazy"
)

// FindAddress returns the API address of the repository at remoteURL. kind may be empty only for a public host. If api is not empty,
// it is the API's root URL, and remoteURL may be a local path.
func (drivers Drivers) FindAddress(remoteURL, kind, api string) (Address, bool) {
	remote, ok := parseRemote(remoteURL)
	var driver, publicDriver *Driver
	for _, candidate := range drivers {
		if candidate.PublicHosts[remote.host] != "" {
			publicDriver = candidate
		}
		if candidate.Kind == kind || kind == "" && candidate == publicDriver {
			driver = candidate
		}
	}
	if !ok || driver == nil || len(remote.segments) < 2 {
		return Address{}, false
	}
	return driver.buildAddress(remote, publicDriver, api)
}

// buildAddress returns the Address of remote for driver d. publicDriver is the driver whose PublicHosts has the host, or nil.
func (d *Driver) buildAddress(remote remote, publicDriver *Driver, api string) (Address, bool) {
	// Without nested groups, the segments before the owner are the server's mount path.
	mountSegmentCount := len(remote.segments) - 2
	if d.NestedGroups && remote.host != "" {
		mountSegmentCount = 0
	}
	switch {
	case api != "":
		root, ok := parseAPI(api)
		if !ok {
			return Address{}, false
		}
		api = root.String()
		prefix := splitPath(strings.TrimSuffix(root.Path, d.APIPath))
		if remote.isHTTP && len(prefix) <= len(remote.segments)-2 && slices.Equal(prefix, remote.segments[:len(prefix)]) {
			mountSegmentCount = max(mountSegmentCount, len(prefix))
		}
	case remote.host == "" || publicDriver != nil && (publicDriver != d || mountSegmentCount > 0):
		return Address{}, false
	case publicDriver != nil:
		api = d.PublicHosts[remote.host]
	case d.isTenant(remote.host):
		api = "https://api." + remote.host
	case remote.isHTTP:
		api = remote.webURL.JoinPath(remote.segments[:mountSegmentCount]...).JoinPath(d.APIPath).String()
	default:
		api = remote.webURL.String() + d.APIPath
	}
	return Address{Driver: d, API: api, Repository: strings.Join(remote.segments[mountSegmentCount:], "/")}, true
}

func (d *Driver) isTenant(host string) bool {
	return d.TenantSuffix != "" && strings.HasSuffix(host, d.TenantSuffix)
}

// IsOfficial reports whether the API is the driver's OfficialAPI.
func (a Address) IsOfficial() bool {
	return a.Driver != nil && a.Driver.OfficialAPI != "" && strings.TrimRight(a.API, "/") == a.Driver.OfficialAPI
}

// ListTokenVariables names the environment variables that hold a token for the address, in order of precedence.
func (a Address) ListTokenVariables() []string {
	root, ok := parseAPI(a.API)
	isTenant := ok && root.Scheme == "https" && a.Driver.isTenant(root.Host)
	if a.Driver.OfficialTokenVariables != nil && (a.IsOfficial() || isTenant) {
		return a.Driver.OfficialTokenVariables
	}
	return a.Driver.TokenVariables
}

func parseAPI(api string) (*url.URL, bool) {
	parsedURL, err := url.Parse(api)
	if err != nil || parsedURL.Hostname() == "" || parsedURL.Scheme != "https" && parsedURL.Scheme != "http" {
		return nil, false
	}
	return &url.URL{Scheme: parsedURL.Scheme, Host: strings.ToLower(parsedURL.Host), Path: strings.TrimRight(parsedURL.Path, "/")}, true
}

type remote struct {
	// host is empty for a local path.
	host     string
	webURL   url.URL
	isHTTP   bool
	segments []string
}

// scpPattern matches git's [USER@]HOST:PATH syntax. A one-letter host is a Windows drive, and does not match.
var scpPattern = lazy.Regexp(`^(?:[^/]*@)?(\[[^/\]]+\]|[^/\\:@]{2,}):(.*)$`)

func parseRemote(text string) (remote, bool) {
	parsedURL := &url.URL{Scheme: "file", Path: strings.ReplaceAll(text, `\`, "/")}
	if strings.Contains(text, "://") {
		var err error
		if parsedURL, err = url.Parse(text); err != nil {
			return remote{}, false
		}
	} else if match := scpPattern().FindStringSubmatch(text); match != nil {
		parsedURL = &url.URL{Scheme: "ssh", Host: match[1], Path: match[2]}
	}
	result := remote{segments: splitPath(strings.TrimSuffix(strings.TrimRight(parsedURL.Path, "/"), ".git"))}
	host := strings.ToLower(parsedURL.Host)
	switch parsedURL.Scheme {
	case "file":
		result.segments = result.segments[max(len(result.segments)-2, 0):]
	case "http", "https":
		result.webURL, result.isHTTP = url.URL{Scheme: parsedURL.Scheme, Host: host}, true
	case "ssh", "git", "git+ssh", "ssh+git":
		result.webURL = url.URL{Scheme: "https", Host: strings.TrimSuffix(host, ":"+parsedURL.Port())}
	default:
		return remote{}, false
	}
	result.host = result.webURL.Hostname()
	_, err := url.Parse(result.webURL.String())
	return result, err == nil && !slices.Contains(result.segments, "..") && !slices.Contains(result.segments, ".")
}

func splitPath(path string) []string {
	return strings.FieldsFunc(path, func(r rune) bool { return r == '/' })
}
