package workflow

import (
	"bytes"
	"crypto/sha256"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"spiral/store/forge/forgetest"
	"spiral/store/forge/github"
	"spiral/store/forge/gitlab"
)

// buildArchive returns an archive with the layout that cmd/dist produces, whose executable is stubBinary.
func buildArchive(t *testing.T) []byte {
	dir := t.TempDir()
	script := `mkdir -p spiral_v1_linux_amd64/docs; printf %s "$BINARY" >spiral_v1_linux_amd64/spiral; tar -czf archive spiral_v1_linux_amd64`
	if out, status := runShell(t, dir, variables{"BINARY": stubBinary}, script); status != 0 {
		t.Fatal(out)
	}
	archive, err := os.ReadFile(filepath.Join(dir, "archive"))
	if err != nil {
		t.Fatal(err)
	}
	return archive
}

// The server imitates GitHub, whose download URLs ignore a token, and whose API redirects to a storage host.
func TestArchiveIsDownloadedFromAPrivateGitHubRelease(t *testing.T) {
	forgetest.RequireExecutable(t, "curl")
	archive := buildArchive(t)
	storage := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Header.Get("Authorization") != "" {
			t.Errorf("another host received a token for %s", r.URL)
		}
		if r.URL.Path == "/signed" {
			_, _ = w.Write(archive)
		}
	}))
	defer storage.Close()
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		_, password, _ := r.BasicAuth()
		switch isAuthorized := password == "job-token" || r.Header.Get("Authorization") == "Bearer url-token"; {
		case isAuthorized && r.URL.Path == "/api/repos/o/r/releases/tags/v1":
			const asset = `{"url":"http://%[1]s/api/repos/o/r/releases/assets/%d","uploader":{"url":"http://%[1]s/u"},"browser_download_url":"http://%[1]s/o/r/releases/download/v1/%[3]s"}`
			_, _ = fmt.Fprintf(w, `{"assets":[%s,%s]}`, fmt.Sprintf(asset, r.Host, 1, "a.tar.gz.sig"), fmt.Sprintf(asset, r.Host, 2, "a.tar.gz"))
		case isAuthorized && r.URL.Path == "/api/repos/o/r/releases/assets/2" && r.Header.Get("Accept") == "application/octet-stream":
			http.Redirect(w, r, storage.URL+"/signed", http.StatusFound)
		default:
			http.NotFound(w, r)
		}
	}))
	defer server.Close()
	script, err := newProject(github.Driver, testOptions).Render("download.sh", 0)
	if err != nil {
		t.Fatal(err)
	}
	releaseURL := server.URL + "/o/r/releases/download/v1/"
	for _, test := range []struct{ url, jobToken, urlToken, expectedOutput string }{
		{releaseURL + "a.tar.gz", "job-token", "", "installed"},
		{releaseURL + "a.tar.gz", "other", "url-token", "installed"},
		{releaseURL + "a.tar.gz", "other", "", "set the secret SPIRAL_URL_TOKEN"},
		{releaseURL + "b.tar.gz", "job-token", "", "The release has no such file."},
		{storage.URL + "/login", "job-token", "", "does not have the checksum"},
	} {
		out, status := runShell(t, t.TempDir(), variables{
			"SPIRAL_URL": test.url, "SPIRAL_SHA256": fmt.Sprintf("%x  a.tar.gz", sha256.Sum256(archive)), "SPIRAL_URL_TOKEN": test.urlToken,
			"JOB_SERVER": server.URL + "/", "JOB_API": server.URL + "/api", "JOB_USER": "user", "JOB_TOKEN": test.jobToken,
		}, "set -u; work=$PWD; mkdir bin\n"+script+"\ntest -x bin/spiral; echo installed")
		if !strings.Contains(out, test.expectedOutput) || (status == 0) != (test.expectedOutput == "installed") {
			t.Errorf("%+v exited with %d:\n%s", test, status, out)
		}
	}
}

func TestGitHubCheckReportsACommitStatus(t *testing.T) {
	forgetest.RequireExecutable(t, "curl")
	requests := make(chan string, 1)
	server := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		requests <- r.URL.Path + " " + r.Header.Get("Authorization") + " " + string(body)
	}))
	defer server.Close()
	for jobStatus, state := range map[string]string{"success": "success", "failure": "failure", "cancelled": "failure"} {
		if out, status := parseJobs(t, github.Driver, testOptions)["spiral-check"].Steps[1].run(t, variables{
			"github.api_url": server.URL, "github.repository": "o/r", "github.event.workflow_run.head_sha": "abc", "github.token": "token", "github.run_id": "7", "job.status": jobStatus,
		}); status != 0 {
			t.Fatal(out)
		}
		expected := `/repos/o/r/statuses/abc Bearer token {"context":"spiral-check","state":"` + state + `","target_url":"/o/r/actions/runs/7"}`
		if actual := <-requests; actual != expected {
			t.Errorf("got the request %s, expected %s", actual, expected)
		}
	}
}

// actionlint runs shellcheck on the scripts of the other forges.
func TestShellcheckAcceptsTheGitLabScripts(t *testing.T) {
	shellcheck := forgetest.RequireExecutable(t, "shellcheck")
	for name, job := range parseJobs(t, gitlab.Driver, testOptions) {
		command := exec.CommandContext(t.Context(), shellcheck, "--shell=sh", "-")
		command.Stdin = bytes.NewBufferString(job.Script[0])
		if out, err := command.CombinedOutput(); err != nil {
			t.Errorf("%s: %v\n%s", name, err, out)
		}
	}
}
