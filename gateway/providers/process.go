package providers

import (
	"path/filepath"
	"slices"
	"strings"

	"spiral/events/fault"
	"spiral/store/proc"
)

// inheritedVariables are the environment variables that a child process needs to start, log in and access the network.
var inheritedVariables = []string{
	"PATH", "HOME", "USER", "LOGNAME", "LANG", "LC_ALL", "LC_CTYPE", "TMPDIR", "TZ",
	"XDG_CONFIG_HOME", "XDG_DATA_HOME", "XDG_STATE_HOME", "XDG_CACHE_HOME", "XDG_RUNTIME_DIR", "DBUS_SESSION_BUS_ADDRESS",
	"HTTP_PROXY", "HTTPS_PROXY", "ALL_PROXY", "NO_PROXY", "SSL_CERT_FILE", "SSL_CERT_DIR", "NODE_EXTRA_CA_CERTS",
	"CLAUDE_CONFIG_DIR", "CODEX_HOME",
	"SYSTEMROOT", "SYSTEMDRIVE", "COMSPEC", "PATHEXT", "USERPROFILE", "USERNAME", "APPDATA", "LOCALAPPDATA", "TEMP", "TMP",
}

// FilterEnvironment returns the entries of environ that a model's child process inherits.
// They include no key or token: a program that found an API key would bill it instead of the subscription.
func FilterEnvironment(environ []string) []string {
	return slices.DeleteFunc(slices.Clone(environ), func(variable string) bool {
		name, _, _ := strings.Cut(variable, "=")
		return !slices.Contains(inheritedVariables, strings.ToUpper(name))
	})
}

// FindProgram resolves a name on PATH or an absolute path. It rejects a relative path, which could name a file of the project.
func FindProgram(name string) (path string, err error) {
	path, err = proc.FindProgram(name)
	if isRelative := !filepath.IsAbs(name) && filepath.Base(name) != name; err != nil || isRelative {
		return "", fault.New(fault.Failed, "cannot find the program %q", name).WithHint("Add the program to PATH, specify its absolute path, or choose another model.")
	}
	return path, nil
}
