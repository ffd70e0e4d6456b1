package git

import (
	"context"
	"errors"
	"io/fs"
	"net/url"
	"os"
	"path"
	"path/filepath"
	"strconv"
	"strings"
	"testing/fstest"
	"time"

	"spiral/events/fault"
	"spiral/events/lazy"
)

// The limits of a download. MaxDownloadBytes applies both to the transfer and to the files.
const (
	MaxDownloadBytes  = 64 << 20
	maxDownloadFiles  = 5000
	downloadTimeout   = 5 * time.Minute
	sizeCheckInterval = 50 * time.Millisecond
)

var (
	// urlPattern matches SCHEME:// and the scp-like USER@HOST:.
	urlPattern = lazy.Regexp(`^([a-z][a-z0-9+]*://|\w[\w.-]*@\w[\w.-]*:)`)
	refPattern = lazy.Regexp(`^\w[\w./@+-]*$`)
)

// TreeURL identifies a directory of one commit in a remote repository. Its text form is URL[#REF[:DIRECTORY]].
type TreeURL struct {
	// Repository may contain credentials.
	Repository     string
	Ref, Directory string
}

// IsURL reports whether text is the URL of a repository, and not a local path.
func IsURL(text string) bool { return urlPattern().MatchString(text) }

// ParseTreeURL parses text, for which [IsURL] is true.
func ParseTreeURL(text string) (tree TreeURL, _ error) {
	var fragment string
	tree.Repository, fragment, _ = strings.Cut(text, "#")
	tree.Ref, tree.Directory, _ = strings.Cut(fragment, ":")
	if tree.Ref == "" {
		tree.Ref = "HEAD"
	}
	tree.Directory = strings.Trim(tree.Directory, "/")
	_, err := url.Parse(tree.Repository)
	if err != nil && strings.Contains(tree.Repository, "://") || !refPattern().MatchString(tree.Ref) || tree.Directory != "" && (tree.Directory == "." || !fs.ValidPath(tree.Directory)) {
		// Omit text, which may contain a credential.
		return TreeURL{}, fault.New(fault.Usage, "invalid git URL: expected URL, URL#REF or URL#REF:DIRECTORY").
			WithHint("REF is a branch, a tag or a commit, and may be empty. DIRECTORY is a relative path without dots as components.")
	}
	return tree, nil
}

// String returns the repository's URL without its user information and query.
func (t TreeURL) String() string {
	address, err := url.Parse(t.Repository)
	if err != nil {
		return t.Repository // scp-like, which has no password
	}
	address.User, address.RawQuery = nil, ""
	return address.String()
}

// BaseName returns the last component of the directory, or else of the repository.
func (t TreeURL) BaseName() string {
	name := path.Base(strings.TrimSuffix(strings.TrimRight(t.String(), "/"), "/.git") + "/" + t.Directory)
	return strings.TrimSuffix(name[strings.LastIndex(name, ":")+1:], ".git")
}

// removeCredentials returns message without the user information and the query of the URL.
func (t TreeURL) removeCredentials(message string) string {
	message = strings.ReplaceAll(message, t.Repository, t.String())
	if address, err := url.Parse(t.Repository); err == nil {
		for _, secret := range []string{address.User.String() + "@", "?" + address.RawQuery} {
			if len(secret) > 1 {
				message = strings.ReplaceAll(message, secret, "")
			}
		}
	}
	return message
}

// DownloadTree returns the regular files of tree, and the paths of the symbolic links and submodules that it omits. It reads git
// objects into memory and makes no checkout, so no hook, filter or attribute of the repository takes effect.
func (g Git) DownloadTree(ctx context.Context, tree TreeURL) (files fs.FS, omittedPaths []string, err error) {
	if g.Dir, err = os.MkdirTemp("", "spiral-download-"); err != nil {
		return nil, nil, err
	}
	defer func() { err = errors.Join(err, os.RemoveAll(g.Dir)) }()
	g.Env = append(g.Env, "GIT_DIR="+g.Dir)
	if os.Getenv("GIT_ALLOW_PROTOCOL") == "" {
		g.Env = append(g.Env, "GIT_ALLOW_PROTOCOL=https:http:ssh:git:file")
	}
	if _, err := g.Run(ctx, "init", "--quiet", "--bare", "--template="); err != nil {
		return nil, nil, err
	}
	if err := g.fetchWithinLimits(ctx, tree); err != nil {
		return nil, nil, err
	}
	listing, err := g.Run(ctx, "ls-tree", "-r", "-l", "-z", "FETCH_HEAD:"+tree.Directory)
	if err != nil {
		return nil, nil, fault.New(fault.Failed, "%s has no directory %q at %s", tree, tree.Directory, tree.Ref).WithHint("Check the part of the URL after #.")
	}
	return g.readListedFiles(ctx, tree, listing)
}

func newDownloadSizeError(tree TreeURL) error {
	return fault.New(fault.Refused, "%s exceeds the limit of %d MiB or %d files", tree, MaxDownloadBytes>>20, maxDownloadFiles).WithHint("Clone it yourself, and specify the directory.")
}

// fetchWithinLimits fetches one commit, and stops git if the repository's directory exceeds MaxDownloadBytes.
func (g Git) fetchWithinLimits(ctx context.Context, tree TreeURL) error {
	ctx, cancelTimeout := context.WithTimeoutCause(ctx, downloadTimeout, fault.New(fault.Failed, "fetching %s took longer than %s", tree, downloadTimeout).WithHint("Try again."))
	defer cancelTimeout()
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	go func() {
		for ticks := time.Tick(sizeCheckInterval); ctx.Err() == nil; <-ticks {
			if measureDirectory(g.Dir) > MaxDownloadBytes {
				cancel(newDownloadSizeError(tree))
			}
		}
	}()
	_, err := g.Run(ctx, "fetch", "--quiet", "--keep", "--depth=1", "--no-tags", "--no-recurse-submodules", "--", tree.Repository, tree.Ref)
	switch {
	case err == nil:
		return nil
	case ctx.Err() != nil:
		return context.Cause(ctx)
	}
	return fault.New(fault.Failed, "cannot fetch %s of %s: %s", tree.Ref, tree, tree.removeCredentials(err.Error())).WithHint("Check the URL, the ref and your access.")
}

func measureDirectory(dir string) (totalBytes int64) {
	// Ignore errors, because git renames and removes files during the walk.
	_ = filepath.Walk(dir, func(_ string, info fs.FileInfo, err error) error {
		if err == nil {
			totalBytes += info.Size()
		}
		return nil
	})
	return totalBytes
}

// readListedFiles reads the blobs in listing, which is the output of `git ls-tree -r -l -z`.
func (g Git) readListedFiles(ctx context.Context, tree TreeURL, listing string) (_ fs.FS, omittedPaths []string, _ error) {
	type listedFile struct {
		path, mode string
		size       int
	}
	var listedFiles []listedFile
	var hashes strings.Builder
	totalBytes := 0
	for line := range strings.SplitSeq(listing, "\x00") {
		metadata, filePath, _ := strings.Cut(line, "\t")
		fields := strings.Fields(metadata) // mode, type, hash, size
		if len(fields) != 4 {
			continue
		}
		size, err := strconv.Atoi(fields[3])
		if err != nil || !strings.HasPrefix(fields[0], "100") || !fs.ValidPath(filePath) {
			omittedPaths = append(omittedPaths, filePath)
		} else {
			listedFiles, totalBytes = append(listedFiles, listedFile{filePath, fields[0], size}), totalBytes+size
			hashes.WriteString(fields[2] + "\n")
		}
		if totalBytes > MaxDownloadBytes || len(listedFiles)+len(omittedPaths) > maxDownloadFiles {
			return nil, nil, newDownloadSizeError(tree)
		}
	}
	output, err := g.RunWithInput(ctx, hashes.String(), "cat-file", "--batch")
	if err != nil {
		return nil, nil, err
	}
	files := fstest.MapFS{}
	for _, file := range listedFiles {
		if _, output, _ = strings.Cut(output, "\n"); len(output) <= file.size {
			return nil, nil, fault.New(fault.Failed, "git cat-file returned %d of the %d bytes of %s", len(output), file.size, file.path).WithHint("Try again.")
		}
		files[file.path], output = &fstest.MapFile{Data: []byte(output[:file.size]), Mode: 0o644}, output[file.size+1:]
		if file.mode == "100755" {
			files[file.path].Mode = 0o755
		}
	}
	return files, omittedPaths, nil
}
