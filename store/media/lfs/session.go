package lfs

import (
	"cmp"
	"context"
	"encoding/base64"
	"encoding/json"
	"errors"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"strings"

	"spiral/store/disk"
	"spiral/store/git"
	"spiral/store/media"
	"spiral/store/proc"
)

// session holds an LFS server's URL and credentials.
type session struct {
	link
	git git.Git
	// hasTemporaryCredentials is true if the credentials were obtained over SSH, and so expire quickly.
	hasTemporaryCredentials bool
}

// findLocalStore returns the store of a remote that is a directory on this machine, unless lfs.url names a server.
func (r Remote) findLocalStore(ctx context.Context) (media.Store, bool) {
	path := strings.TrimPrefix(r.Origin, "file://")
	if strings.Contains(path, ":") && !filepath.IsAbs(path) || r.readGitOutput(ctx, "config", "lfs.url") != "" {
		return media.Store{}, false
	}
	if !filepath.IsAbs(path) {
		path = filepath.Join(r.Git.Dir, path)
	}
	for _, gitDir := range []string{filepath.Join(path, ".git"), path + ".git"} {
		if disk.Exists(filepath.Join(gitDir, "HEAD")) && !disk.Exists(filepath.Join(path, "HEAD")) {
			path = gitDir
		}
	}
	return media.NewStore(path), true
}

func (r Remote) readGitOutput(ctx context.Context, args ...string) string {
	value, _ := r.Git.Run(ctx, args...) // git fails if the setting is absent
	return strings.TrimSpace(value)
}

// openSession discovers the server as git-lfs does, but reads no URL from the project's tracked files.
func (r Remote) openSession(ctx context.Context, operation string) (*session, error) {
	origin := cmp.Or(r.readGitOutput(ctx, "ls-remote", "--get-url", "--", r.Origin), r.Origin)
	address := cmp.Or(r.readGitOutput(ctx, "config", "lfs.url"), strings.TrimSuffix(strings.TrimRight(origin, "/"), ".git")+".git/info/lfs")
	parsedURL, err := url.Parse(address)
	if err != nil || parsedURL.Scheme != "http" && parsedURL.Scheme != "https" {
		return r.authenticateOverSSH(ctx, origin, operation)
	}
	s := &session{Header: map[string]string{}, git: r.Git}
	if password, found := parsedURL.User.Password(); found {
		s.setBasicAuth(parsedURL.User.Username(), password)
	}
	parsedURL.User = nil
	s.Href = strings.TrimRight(parsedURL.String(), "/")
	// CI systems pass their token to git in http.extraheader.
	if name, value, found := strings.Cut(r.readGitOutput(ctx, "config", "--get-urlmatch", "http.extraheader", s.Href), ":"); found {
		s.Header[http.CanonicalHeaderKey(name)] = strings.TrimSpace(value)
	}
	return s, nil
}

func (r Remote) authenticateOverSSH(ctx context.Context, origin, operation string) (*session, error) {
	host, path, _ := strings.Cut(origin, ":")
	var args []string
	if address, err := url.Parse(origin); err == nil && address.Host != "" {
		if host, path = strings.TrimPrefix(address.User.Username()+"@"+address.Hostname(), "@"), address.Path; address.Scheme != "ssh" {
			return nil, ErrUnsupported
		}
		if address.Port() != "" {
			args = []string{"-p", address.Port()}
		}
	}
	if strings.HasPrefix(host, "-") {
		return nil, ErrUnsupported
	}
	command := proc.Command{Path: cmp.Or(os.Getenv("GIT_SSH"), "ssh"), Foreground: r.Git.Interactive}
	command.Args = append(args, host, "git-lfs-authenticate '"+strings.ReplaceAll(path, "'", `'\''`)+"' "+operation)
	if sshCommand := cmp.Or(os.Getenv("GIT_SSH_COMMAND"), r.readGitOutput(ctx, "config", "core.sshCommand")); sshCommand != "" {
		command.Path, command.Args = "sh", append([]string{"-c", sshCommand + ` "$@"`, "ssh"}, command.Args...)
	}
	const sshFailureCode = 255
	output, err := proc.Run(ctx, command)
	if exit, ok := errors.AsType[*proc.ExitError](err); ok && exit.Code != sshFailureCode {
		return nil, ErrUnsupported
	} else if err != nil {
		return nil, err
	}
	s := &session{git: r.Git, hasTemporaryCredentials: true}
	return s, json.Unmarshal(output, &s.link)
}

func (s *session) setBasicAuth(user, password string) {
	s.Header["Authorization"] = "Basic " + base64.StdEncoding.EncodeToString([]byte(user+":"+password))
}

// fillCredentials queries git's credential helpers, and reports whether it set new credentials.
func (s *session) fillCredentials(ctx context.Context) bool {
	output, err := s.git.RunWithInput(ctx, "url="+strings.TrimSuffix(s.Href, "/info/lfs")+"\n\n", "credential", "fill")
	if err != nil || s.hasTemporaryCredentials {
		return false
	}
	field := func(name string) string {
		_, rest, _ := strings.Cut("\n"+output, "\n"+name+"=")
		value, _, _ := strings.Cut(rest, "\n")
		return value
	}
	s.setBasicAuth(field("username"), field("password"))
	return true
}
