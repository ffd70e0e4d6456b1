package gateway_test

import (
	"os"
	"path/filepath"
	"testing"
	"time"

	"spiral/gateway/gatewaytest"
	"spiral/store/git"
)

func TestOnlyAProjectsOwnRefLocksAreCleared(t *testing.T) {
	p := gatewaytest.New(t, nil)
	gitDir := filepath.Join(p.Dir, ".git")
	p.RunGit("branch", "packed")
	p.RunGit("pack-refs", "--all")
	for _, c := range []struct {
		lock, ownGitDir string
		args            []string
		expectCleared   bool
	}{
		{"refs/heads/loose.lock", "", []string{"branch", "loose"}, false},
		{"refs/heads/loose.lock", gitDir, []string{"branch", "loose"}, true},
		{"packed-refs.new", gitDir, []string{"update-ref", "-d", "refs/heads/packed"}, true},
		{"packed-refs.lock", gitDir, []string{"update-ref", "-d", "refs/heads/loose"}, true},
		{"index.lock", gitDir, []string{"read-tree", "HEAD"}, false},
	} {
		lock, staleTime := filepath.Join(gitDir, c.lock), time.Now().Add(-time.Hour)
		gatewaytest.Must(t, os.MkdirAll(filepath.Dir(lock), 0o755))
		gatewaytest.Must(t, os.WriteFile(lock, nil, 0o644))
		gatewaytest.Must(t, os.Chtimes(lock, staleTime, staleTime))
		if _, err := (git.Git{Dir: p.Dir, ProjectGitDir: c.ownGitDir}).Run(t.Context(), c.args...); (err == nil) != c.expectCleared {
			t.Errorf("with stale %s, git %q returned %v", c.lock, c.args, err)
		}
	}
}
