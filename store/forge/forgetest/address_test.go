package forgetest

import (
	"cmp"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"testing"

	"spiral/store/forge"
	"spiral/store/forge/github"
)

const githubAPI, gitlabAPI = "https://api.github.com", "https://gitlab.com/api/v4"

func TestLocate(t *testing.T) {
	type location struct{ kind, api, repository string }
	const localAPI = "http://127.0.0.1:3000/api/v4"
	for _, c := range []struct {
		remote   string
		kind     string
		api      string
		expected location
	}{
		{"https://github.com/studio/film", "", "", location{"github", githubAPI, "studio/film"}},
		{"https://me:secret@GitHub.com/studio/film.git/", "", "", location{"github", githubAPI, "studio/film"}},
		{"git@github.com:studio/film.git", "", "", location{"github", githubAPI, "studio/film"}},
		{"ssh://git@ssh.github.com:443/studio/film.git", "", "", location{"github", githubAPI, "studio/film"}},
		{"gitlab.com:a/b/film.git", "", "", location{"gitlab", gitlabAPI, "a/b/film"}},
		{"https://codeberg.org/studio/film", "", "", location{"gitea", "https://codeberg.org/api/v1", "studio/film"}},
		{"git@gitea.com:/studio/film", "", "", location{"gitea", "https://gitea.com/api/v1", "studio/film"}},
		{"git@acme.ghe.com:studio/film", "github", "", location{"github", "https://api.acme.ghe.com", "studio/film"}},
		{"ssh://git@git.example:2222/studio/film", "github", "", location{"github", "https://git.example/api/v3", "studio/film"}},
		{"ssh://git@[::1]:2222/studio/film", "gitea", "", location{"gitea", "https://[::1]/api/v1", "studio/film"}},
		{"http://me@git.example:3000/forge/studio/film.git", "gitea", "", location{"gitea", "http://git.example:3000/forge/api/v1", "studio/film"}},
		{"https://git.example/a/b/film", "gitlab", "", location{"gitlab", "https://git.example/api/v4", "a/b/film"}},
		{"https://git.example/lab/a/film", "gitlab", "https://git.example/lab/api/v4/", location{"gitlab", "https://git.example/lab/api/v4", "a/film"}},
		{"git@git.example:lab/a/film", "gitlab", "https://me:secret@git.example/lab/api/v4", location{"gitlab", "https://git.example/lab/api/v4", "lab/a/film"}},
		{"/srv/git/studio/film.git", "gitlab", localAPI, location{"gitlab", localAPI, "studio/film"}},
		{"../studio/film.git", "gitlab", localAPI, location{"gitlab", localAPI, "studio/film"}},
		{`C:\git\studio\film.git`, "gitlab", localAPI, location{"gitlab", localAPI, "studio/film"}},
		{"file:///srv/studio/film", "gitlab", localAPI, location{"gitlab", localAPI, "studio/film"}},

		{remote: "https://git.example/studio/film"},
		{remote: "https://github.com.example/studio/film"},
		{remote: "https://github.com@git.example/studio/film"},
		{remote: "https://github.com/studio"},
		{remote: "https://github.com/studio/film/pulls"},
		{remote: "https://github.com/studio/.."},
		{remote: "https://github.com/studio/film", kind: "gitlab"},
		{remote: "https://github.com/studio/film", api: "api.github.com"},
		{remote: "https://git.example/studio/film", kind: "bitbucket"},
		{remote: "/srv/studio/film", kind: "gitea"},
		{remote: "", kind: "gitea", api: localAPI},
	} {
		address, ok := Drivers.FindAddress(c.remote, c.kind, c.api)
		got := location{api: address.API, repository: address.Repository}
		if ok {
			got.kind = address.Driver.Kind
		}
		if got != c.expected {
			t.Errorf("Locate(%q, %q, %q) = %v, %v; expected %v", c.remote, c.kind, c.api, got, ok, c.expected)
		}
	}
}

func TestGitHubsOwnTokenIsNotOfferedElsewhere(t *testing.T) {
	for api, expected := range map[string]bool{
		githubAPI: true, githubAPI + "/": true,
		"http://api.github.com": false, githubAPI + ".example": false, "https://git.example/api/v3": false, gitlabAPI: false,
	} {
		address := forge.Address{Driver: github.Driver, API: api}
		if address.IsOfficial() != expected || slices.Contains(address.ListTokenVariables(), "GITHUB_TOKEN") != expected {
			t.Errorf("%s: IsOfficial = %v, token variables = %v", api, address.IsOfficial(), address.ListTokenVariables())
		}
	}
}

func TestParseIssue(t *testing.T) {
	for address, expected := range map[string]string{
		"https://github.com/o/r/issues/12#issuecomment-3":     "https://github.com/o/r",
		"https://me:secret@github.com/o/issues/issues/12?a=b": "https://github.com/o/issues",
		"https://gitlab.com/g/sub/r/-/issues/12/":             "https://gitlab.com/g/sub/r",
		"https://gitlab.com/g/r/-/work_items/12":              "https://gitlab.com/g/r",
		"http://git.example.com:3000/mount/o/r/issues/12":     "http://git.example.com:3000/mount/o/r",
		"https://github.com/o/r/pull/12":                      "",
		"https://github.com/o/issues/12":                      "",
		"https://github.com/o/r/issues/0":                     "",
		"https://github.com/o/r/issues/99999999999999999999":  "",
		"Fix o/r/issues/12":                                   "",
	} {
		if got, number, ok := forge.ParseIssue(address); got != expected || ok != (expected != "") || ok && number != 12 {
			t.Errorf("ParseIssue(%s) = %q, %d, %v", address, got, number, ok)
		}
	}
}

func TestParsePull(t *testing.T) {
	for address, expected := range map[string]string{
		"https://github.com/o/r/pull/12/files#r3":        "https://github.com/o/r",
		"https://gitlab.com/g/sub/r/-/merge_requests/12": "https://gitlab.com/g/sub/r",
		"http://git.example.com:3000/o/r/pulls/12/":      "http://git.example.com:3000/o/r",
		"https://github.com/o/r/issues/12":               "",
	} {
		if actual, number, ok := forge.ParsePull(address); actual != expected || ok != (expected != "") || ok && number != 12 {
			t.Errorf("ParsePull(%s) = %q, %d, %v", address, actual, number, ok)
		}
	}
}

func TestDetectDriverSendsNoCredentialsAndRejectsOtherServers(t *testing.T) {
	for expectedKind, handler := range map[string]http.HandlerFunc{
		"": func(w http.ResponseWriter, r *http.Request) { http.Redirect(w, r, "/login", http.StatusFound) },
		"gitea": func(w http.ResponseWriter, _ *http.Request) {
			http.Error(w, `{"message":"Only signed in user is allowed to call APIs."}`, http.StatusForbidden)
		},
	} {
		server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			if r.Header.Get("Authorization") != "" || !strings.HasPrefix(r.URL.Path, "/api/") {
				t.Errorf("unexpected request for %s with the header %v", r.URL, r.Header)
			}
			handler(w, r)
		}))
		driver := Drivers.DetectDriver(t.Context(), "http://ann:password@"+server.Listener.Addr().String()+"/studio/film.git", "")
		server.Close()
		assertEqual(t, "the detected kind", cmp.Or(driver, new(forge.Driver)).Kind, expectedKind)
	}
}
