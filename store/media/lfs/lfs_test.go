//go:build unix

package lfs_test

import (
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"testing"

	"spiral/events"
	"spiral/store/git"
	"spiral/store/media"
	"spiral/store/media/lfs"
	"spiral/store/media/mediatest"
)

// TestFetchFindsTheServerAndItsCredentials serves the objects from a second address, as hosted forges do.
func TestFetchFindsTheServerAndItsCredentials(t *testing.T) {
	dir := t.TempDir()
	asset, err := media.NewStore(dir).Put(func(out io.Writer) error { _, err := out.Write(mediatest.SampleWAV()); return err }, nil)
	if err != nil {
		t.Fatal(err)
	}
	bucket := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Header.Get("Authorization") != "" {
			t.Error("the forge's credentials were sent to the bucket")
		}
		_, _ = w.Write(mediatest.SampleWAV())
	}))
	defer bucket.Close()
	forge := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path != "/ann/film.git/info/lfs/objects/batch" {
			http.NotFound(w, r)
		} else if r.Header.Get("Authorization") != "Basic YW5uOnB3" {
			w.WriteHeader(http.StatusUnauthorized)
		} else {
			_, _ = fmt.Fprintf(w, `{"objects":[{"oid":"%s","actions":{"download":{"href":%q}}}]}`, asset.SHA256, bucket.URL)
		}
	}))
	defer forge.Close()
	// This script is a stub for ssh, and opens no connection.
	ssh := fmt.Sprintf(`[ "$2" = "git-lfs-authenticate 'ann/film.git' download" ] || exit 127
echo '{"href":"%s/ann/film.git/info/lfs","header":{"Authorization":"Basic YW5uOnB3"}}'`, forge.URL)
	settings := "[credential]\nhelper = \"!f() { echo username=ann; echo password=pw; }; f\"\n"
	if err := errors.Join(os.WriteFile(filepath.Join(dir, "ssh"), []byte(ssh), 0o644), os.WriteFile(filepath.Join(dir, "config"), []byte(settings), 0o644)); err != nil {
		t.Fatal(err)
	}
	t.Setenv("GIT_CONFIG_GLOBAL", filepath.Join(dir, "config"))
	t.Setenv("GIT_CONFIG_NOSYSTEM", "1")
	t.Setenv("GIT_SSH_COMMAND", "sh "+filepath.Join(dir, "ssh"))
	for origin, expected := range map[string]error{
		forge.URL + "/ann/film": nil, "git@ssh-stub:ann/film.git": nil, forge.URL + "/plain.git": lfs.ErrUnsupported, "git@ssh-stub:plain.git": lfs.ErrUnsupported,
	} {
		remote := lfs.Remote{Origin: origin, Git: git.Git{Dir: dir}, Store: media.NewStore(t.TempDir())}
		if err := remote.Fetch(t.Context(), []events.Asset{asset}); !errors.Is(err, expected) || remote.Store.Has(asset) != (expected == nil) {
			t.Errorf("%s: got %v, expected %v", origin, err, expected)
		}
	}
}
