package config

import (
	"cmp"
	"fmt"
	"net/netip"
	"net/url"
	"slices"
	"strings"
	"time"

	"spiral/events/lazy"
)

const defaultToolTimeout = 30 * time.Second

// Server is one [[server]] of allowlist.toml: an MCP server whose tools the department's models may call. Since format 3.
type Server struct {
	Name string `toml:"name"`
	// Command is the program and the arguments of a stdio server, and URL is the endpoint of a streamable HTTP server. Exactly one
	// is set.
	Command []string `toml:"command"`
	URL     string   `toml:"url"`
	Tools   []string `toml:"tools"`
	// Variables names the environment variables that Command receives. TokenVariable names the one whose value is sent to URL as
	// a bearer token.
	Variables     []string      `toml:"env"`
	TokenVariable string        `toml:"token_env"`
	Timeout       time.Duration `toml:"timeout"`
}

// TimeLimit returns Timeout or its default.
func (s *Server) TimeLimit() time.Duration { return cmp.Or(s.Timeout, defaultToolTimeout) }

// ListVariables returns the names of the environment variables whose values the server receives.
func (s *Server) ListVariables() []string {
	if s.TokenVariable != "" {
		return []string{s.TokenVariable}
	}
	return s.Variables
}

// FindServerTool returns the server and the tool that name, in the form SERVER/TOOL, refers to. server is nil unless the
// allowlist lists that tool.
func (a *Allowlist) FindServerTool(name string) (server *Server, tool string) {
	serverName, tool, _ := strings.Cut(name, "/")
	return findFirst(a.Servers, func(s *Server) bool { return s.Name == serverName && slices.Contains(s.Tools, tool) }), tool
}

// ListServerVariables returns the names of the environment variables that the council's servers receive.
func (c *Council) ListServerVariables() (names []string) {
	for i := range c.Departments {
		for _, server := range c.Departments[i].Servers {
			names = append(names, server.ListVariables()...)
		}
	}
	slices.Sort(names)
	return slices.Compact(names)
}

var (
	toolNamePattern     = lazy.Regexp(`^[A-Za-z0-9_./-]{1,128}$`)
	variableNamePattern = lazy.Regexp(`^[A-Za-z_][A-Za-z0-9_]*$`)
)

// findServerProblem returns a description of the first invalid field of server, or "".
func (a *Allowlist) findServerProblem(server *Server, format int, read Source) string {
	isInvalidVariable := func(name string) bool { return !variableNamePattern().MatchString(name) }
	switch isStdio := len(server.Command) > 0; {
	case format < 3:
		return fmt.Sprintf("needs format 3, and the project has format %d", format)
	case !namePattern().MatchString(server.Name) || findFirst(a.Servers, func(other *Server) bool { return other.Name == server.Name }) != server:
		return "needs a unique name; " + nameRule
	case isStdio == (server.URL != "") || isStdio && server.Command[0] == "":
		return "needs either `command`, a list of a program and its arguments, or `url`"
	case len(server.Tools) == 0 || slices.ContainsFunc(server.Tools, func(tool string) bool { return !toolNamePattern().MatchString(tool) }):
		return "needs `tools`: the exact name of each tool that the department may call"
	case isStdio && server.TokenVariable != "" || !isStdio && len(server.Variables) > 0:
		return "must use `env` with `command`, and `token_env` with `url`"
	case slices.ContainsFunc(server.ListVariables(), isInvalidVariable):
		return "must have only the names of environment variables, not their values, in `env` and `token_env`"
	case !isStdio && !isPrivateEndpoint(server.URL):
		return "needs a `url` without a user name or password that starts with https://, or with http:// for a loopback address"
	}
	return cmp.Or(findTimeoutProblem(server.Timeout), findScriptProblem(server.Command, read))
}

// isPrivateEndpoint reports whether rawURL has no credentials, and is encrypted or stays on this machine.
func isPrivateEndpoint(rawURL string) bool {
	endpoint, err := url.Parse(rawURL)
	if err != nil || endpoint.User != nil || endpoint.Hostname() == "" {
		return false
	}
	address, _ := netip.ParseAddr(endpoint.Hostname()) // a host name yields the zero address, which is not a loopback address
	return endpoint.Scheme == "https" || endpoint.Scheme == "http" && (address.IsLoopback() || endpoint.Hostname() == "localhost")
}
