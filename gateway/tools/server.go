package tools

import (
	"cmp"
	"context"
	"encoding/base64"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"iter"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"spiral/events"
	"spiral/events/bundle"
	"spiral/events/config"
	"spiral/events/fault"
	"spiral/events/state"
	"spiral/store/code/sandbox"
	"spiral/store/consent"
	"spiral/store/disk"
	"spiral/store/keys"
	"spiral/store/proc"
)

const (
	// maxToolResultBytes is how much of a tool's result is recorded and given to a model.
	maxToolResultBytes = 64 << 10
	// maxToolDescriptionBytes limits a tool's description, and also its input schema.
	maxToolDescriptionBytes = 4 << 10
	// minCredentialLength is the length below which redacting a value would corrupt ordinary text.
	minCredentialLength = 8
)

// ServerClient speaks MCP. Each method opens one session, and ends it and any process that it started before it returns.
type ServerClient interface {
	ListTools(ctx context.Context, endpoint *Endpoint) ([]ToolDescription, error)
	// CallTool returns the text of the tool's result. An error that the server reports for the call is also a result.
	CallTool(ctx context.Context, endpoint *Endpoint, tool string, arguments json.RawMessage) (string, error)
}

// Endpoint is a stdio server's Process, or else a streamable HTTP server's URL and optional bearer token.
type Endpoint struct {
	Process    *proc.Command
	URL, Token string
}

// ToolDescription is a server's untrusted description of one tool.
type ToolDescription struct{ Name, Description, InputSchema string }

// credential is an environment variable that a server receives.
type credential struct{ name, value string }

func listServers(council *config.Council) iter.Seq2[*config.Department, *config.Server] {
	return func(yield func(*config.Department, *config.Server) bool) {
		for i := range council.Departments {
			for j := range council.Departments[i].Servers {
				if !yield(&council.Departments[i], &council.Departments[i].Servers[j]) {
					return
				}
			}
		}
	}
}

func listServerScripts(s *state.State, server *config.Server) []state.Lock {
	return listScripts(s, strings.Join(server.Command, " "))
}

func buildServerGrant(s *state.State, department *config.Department, server *config.Server) consent.Grant {
	grant := fmt.Sprintf("let %s call the tools %q of the MCP server at %q", department.Name, server.Tools, server.URL)
	if len(server.Command) > 0 {
		grant = fmt.Sprintf("let %s call the tools %q of an MCP server that runs as you, outside the sandbox: %q", department.Name, server.Tools, server.Command)
	}
	if names := server.ListVariables(); len(names) > 0 {
		grant += ", giving it the value of " + strings.Join(names, " and ")
	}
	return consent.Grant(grant + describeScripts(s, listServerScripts(s, server)))
}

// authorizeServer returns the credentials of server, or an error if this machine may not call it.
func (h *Host) authorizeServer(s *state.State, department *config.Department, server *config.Server) (credentials []credential, _ error) {
	if grant := buildServerGrant(s, department, server); !h.Consents.Has(grant) {
		return nil, grant.NewMissingError()
	}
	if h.ServerClient == nil {
		return nil, errors.New("no MCP client is registered")
	}
	for _, name := range server.ListVariables() {
		value := strings.TrimSpace(h.Getenv(name))
		for _, reservedName := range h.ListReservedVariables(s.Council()) {
			if reservedValue := strings.TrimSpace(h.Getenv(reservedName)); strings.EqualFold(name, reservedName) || len(reservedValue) >= minCredentialLength && strings.Contains(value, reservedValue) {
				return nil, fault.New(fault.Refused, "server %q of %s would receive the key in %s, which no server may have", server.Name, department.Name, reservedName).
					WithHint("Give the server its own credential, in its own variable.")
			}
		}
		if len(value) < minCredentialLength {
			return nil, fault.New(fault.Failed, "server %q of %s needs the variable %s, which is not set or has fewer than %d characters", server.Name, department.Name, name, minCredentialLength).
				WithHint("Set %s to the server's credential. Pass a setting that is not secret as an argument in `command`.", name)
		}
		credentials = append(credentials, credential{name, value})
	}
	return credentials, nil
}

// NewToolListing returns the invocation that describes the allowlisted tools of server. Its result is reused until the server's
// entry or scripts change, so the server cannot alter its descriptions later.
func (w *Workspace) NewToolListing(server *config.Server) *Invocation {
	return w.newServerInvocation(server, server.Name, nil, func(ctx context.Context, endpoint *Endpoint, redact func(string) string) (string, error) {
		descriptions, err := w.Host.ServerClient.ListTools(ctx, endpoint)
		var text strings.Builder
		for i := 0; i < len(server.Tools) && err == nil; i++ {
			index := slices.IndexFunc(descriptions, func(description ToolDescription) bool { return description.Name == server.Tools[i] })
			if index < 0 {
				return "", fmt.Errorf("it has no tool %q", server.Tools[i])
			}
			fmt.Fprintf(&text, "%s/%s: %s\nInput schema: %s\n", server.Name, server.Tools[i],
				events.TruncateLine(redact(descriptions[index].Description), maxToolDescriptionBytes), events.TruncateLine(redact(descriptions[index].InputSchema), maxToolDescriptionBytes))
		}
		return text.String(), err
	})
}

// NewToolCall returns the invocation of tool with arguments, a JSON object. Its result is reused by calls with the same inputsKey.
func (w *Workspace) NewToolCall(server *config.Server, tool, arguments string, inputsKey events.Key) *Invocation {
	parts := []bundle.Part{{Kind: bundle.Argument, Path: "arguments", Text: arguments}, {Kind: bundle.Argument, Path: "version of the inputs", Text: inputsKey.String()}}
	return w.newServerInvocation(server, server.Name+"/"+tool, parts, func(ctx context.Context, endpoint *Endpoint, redact func(string) string) (string, error) {
		text, err := w.Host.ServerClient.CallTool(ctx, endpoint, tool, json.RawMessage(arguments))
		return truncateText(redact(text), maxToolResultBytes), err
	})
}

// serverRequest obtains a result from endpoint. It must pass each text from the server through redact before it shortens that text.
type serverRequest func(ctx context.Context, endpoint *Endpoint, redact func(string) string) (string, error)

func (w *Workspace) newServerInvocation(server *config.Server, name string, parts []bundle.Part, sendRequest serverRequest) *Invocation {
	scripts := listServerScripts(w.State, server)
	identity := slices.Concat([]string{server.URL}, server.Command, server.Tools)
	for _, script := range scripts {
		identity = append(identity, script.Path, script.Blob.String())
	}
	var credentials []credential
	redact := func(text string) string {
		text = strings.ToValidUTF8(strings.ReplaceAll(text, "\x00", ""), "\uFFFD")
		return w.Gateway.Keys.Secrets.Redact(redactCredentials(text, credentials))
	}
	return &Invocation{
		Request: &bundle.Request{Model: bundle.ToolModel, Department: w.Department.Name, Role: events.Script, Target: name, Endpoint: events.NewKey(identity...).String(), Parts: parts},
		Authorize: func(context.Context) (err error) {
			credentials, err = w.Host.authorizeServer(w.State, w.Department, server)
			return err
		},
		run: func(ctx context.Context) (text string, err error) {
			timeoutCtx, cancel := context.WithTimeout(ctx, server.TimeLimit())
			defer cancel()
			err = w.withEndpoint(server, scripts, credentials, func(endpoint *Endpoint) (err error) {
				text, err = sendRequest(timeoutCtx, endpoint, redact)
				return err
			})
			if err == nil || ctx.Err() != nil {
				return text, cmp.Or(ctx.Err(), err)
			}
			if timeoutCtx.Err() != nil {
				err = fmt.Errorf("it exceeded its timeout of %s", server.TimeLimit())
			}
			return "", fault.New(fault.Failed, "the MCP server %q gave no result for %s: %s", server.Name, name, redact(err.Error())).
				WithHint("Check that the server works, and its [[server]] in the allowlist.toml of %s.", w.Department.Name)
		},
	}
}

// inheritedVariables are the only variables, besides its credentials, that a stdio server receives.
var inheritedVariables = []string{"PATH", "HOME", "USERPROFILE", "APPDATA", "SYSTEMROOT", "TMPDIR", "TEMP", "LANG"}

// withEndpoint passes the endpoint of server to callback. A stdio server runs in a temporary directory that has only scripts.
func (w *Workspace) withEndpoint(server *config.Server, scripts []state.Lock, credentials []credential, callback func(*Endpoint) error) error {
	if server.URL != "" {
		return callback(&Endpoint{URL: server.URL, Token: cmp.Or(credentials...).value})
	}
	dir, err := os.MkdirTemp("", "spiral-server-")
	if err != nil {
		return err
	}
	defer func() { _ = disk.RemoveTree(dir) }() // a failed removal only leaves files in the system's temporary directory
	fileByPath := map[string]workspaceFile{}
	for _, script := range scripts {
		fileByPath[script.Path] = workspaceFile{blob: script.Blob, isStored: true}
	}
	files, err := readFiles(w.Gateway, fileByPath)
	if err != nil {
		return err
	}
	if err := sandbox.WriteFiles(dir, files); err != nil {
		return err
	}
	process := &proc.Command{Path: server.Command[0], Args: server.Command[1:], Dir: dir}
	if strings.Contains(process.Path, "/") && !filepath.IsAbs(process.Path) {
		process.Path = filepath.Join(dir, process.Path)
	}
	for _, name := range inheritedVariables {
		if value := w.Host.Getenv(name); value != "" {
			process.Env = append(process.Env, name+"="+value)
		}
	}
	for _, variable := range credentials {
		process.Env = append(process.Env, variable.name+"="+variable.value)
	}
	return callback(&Endpoint{Process: process})
}

// redactCredentials replaces the value of each of credentials in text, also in its JSON, URL, hexadecimal and base64 encodings.
func redactCredentials(text string, credentials []credential) string {
	for _, c := range credentials {
		quotedValue, _ := json.Marshal(c.value) // a string always encodes
		forms := []string{c.value, string(quotedValue[1 : len(quotedValue)-1]), url.QueryEscape(c.value), url.PathEscape(c.value), hex.EncodeToString([]byte(c.value))}
		// In a longer base64 text, the value starts at one of three offsets, and only its whole groups have a fixed encoding.
		for offset := range 3 {
			groups := []byte(c.value[offset:][:(len(c.value)-offset)/3*3])
			forms = append(forms, base64.StdEncoding.EncodeToString(groups), base64.URLEncoding.EncodeToString(groups))
		}
		for _, form := range forms {
			text = strings.ReplaceAll(text, form, keys.RedactedPrefix+c.name+")")
		}
	}
	return text
}
