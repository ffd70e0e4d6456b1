package forgetest

import (
	"net/url"
	"strings"
	"testing"

	"spiral/store/forge"
)

// FuzzLocate checks that Address.API, which receives the token, is an HTTP(S) URL without credentials, query or fragment.
func FuzzLocate(f *testing.F) {
	for _, remote := range []string{"git@github.com:a/b.git", "https://me:secret@example.com:3000/git/a/b/", "ssh://git@[::1]:22/a/b/c", "/srv/a/b.git", "https://example.com/a/b/issues/7"} {
		f.Add(remote)
	}
	f.Fuzz(func(t *testing.T, remote string) {
		if _, number, ok := forge.ParseIssue(remote); ok && number <= 0 {
			t.Errorf("parsed invalid issue number %d", number)
		}
		if _, number, ok := forge.ParsePull(remote); ok && number <= 0 {
			t.Errorf("parsed invalid pull request number %d", number)
		}
		for _, kind := range append(Drivers.Kinds(), "") {
			address, found := Drivers.FindAddress(remote, kind, "")
			if api, err := url.Parse(address.API); found && (err != nil || !strings.HasPrefix(api.Scheme, "http") || api.Host == "" || api.User != nil || api.RawQuery+api.Fragment != "") {
				t.Errorf("kind %q has invalid API URL %q", kind, address.API)
			}
		}
	})
}
