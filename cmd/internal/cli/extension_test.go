package cli_test

import (
	"context"
	"io"
	"io/fs"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/fstest"

	"spiral/cmd/internal/cli"
	"spiral/events"
	"spiral/events/bundle"
	"spiral/gateway/actions"
	"spiral/harness/project"
	"spiral/store/forge"
	"spiral/store/git"
	"spiral/templates"
)

const posterPath = "posters/poster.md"

// newPosterTemplate returns a council of one department, which copies an imported slogan in capital letters.
func newPosterTemplate(checks string) *templates.Template {
	files := fstest.MapFS{
		"spiral.toml": {Data: []byte(`format = 3
template = "poster"
model = "builtin"
departments = ["printer"]
[[gate]]
name = "print"
requires = ["posters/poster.md"]
`)},
		"departments/printer/SKILL.md": {Data: []byte("---\nname: printer\ndescription: Prints posters.\n---\n\nCopy the slogan in capital letters.\n")},
		"departments/printer/allowlist.toml": {Data: []byte(`writes = ["posters/"]
powers = ["producer"]`)},
		"departments/printer/subscriptions.toml": {Data: []byte(`[[task]]
name = "print"
gate = "print"
paths = ["slogans/slogan.md"]
target = "posters/poster.md"
checks = [` + checks + `]`)},
	}
	return &templates.Template{
		Template: project.Template{
			Name:      "poster",
			ReadFiles: func() fs.FS { return files },
			Rules: func(request *bundle.Request) (bundle.Answer, error) {
				slogan, _ := request.FindPart(bundle.Input, "slogans/slogan.md")
				return bundle.Answer{Summary: "Printed.", Files: []events.File{{Path: posterPath, Text: strings.ToUpper(slogan.Text)}}}, nil
			},
			Importer: actions.Importer{Paths: []string{"slogans/"}, Import: func(_ string, data []byte, _ []events.File) ([]events.File, actions.ImportReport, error) {
				return []events.File{{Path: "slogans/slogan.md", Text: string(data)}}, actions.ImportReport{}, nil
			}},
		},
		Exporters: []templates.Exporter{{Name: "banner", DefaultName: "banner.txt", Export: exportBanner}},
	}
}

func exportBanner(_ context.Context, request *templates.ExportRequest) (*templates.ExportResult, error) {
	text, err := request.Project.Gateway.ReadText(request.State.GetLock(posterPath).Blob)
	if err != nil {
		return nil, err
	}
	return request.WriteFile(func(writer io.Writer, _ string) error {
		_, err := io.WriteString(writer, "*** "+text)
		return err
	})
}

// session runs commands in this process, with its own registry, home and project.
type session struct {
	t        *testing.T
	registry cli.Registry
	env      project.Environment
	dir      string
}

func newSession(t *testing.T, registry cli.Registry) *session {
	s := &session{t: t, registry: registry, env: project.Environment{Home: t.TempDir()}, dir: filepath.Join(t.TempDir(), "project")}
	s.execute(0, "init", s.dir, "--template", "poster", "--script", s.writeSlogan("fresh bread\n"))
	return s
}

func (s *session) writeSlogan(text string) string {
	path := filepath.Join(s.t.TempDir(), "slogan.txt")
	if err := os.WriteFile(path, []byte(text), 0o644); err != nil {
		s.t.Fatal(err)
	}
	return path
}

func (s *session) execute(expectedCode int, args ...string) string {
	s.t.Helper()
	var stdout, stderr strings.Builder
	if code := s.registry.Execute(s.t.Context(), s.env, cli.Streams{In: strings.NewReader(""), Out: &stdout, Err: &stderr}, args); code != expectedCode {
		s.t.Fatalf("spiral %q exited with %d, expected %d:\n%s%s", args, code, expectedCode, &stdout, &stderr)
	}
	return stdout.String() + stderr.String()
}

func (s *session) executeInProject(expectedCode int, args ...string) string {
	s.t.Helper()
	return s.execute(expectedCode, append([]string{"-C", s.dir}, args...)...)
}

func TestRegisteredTemplateImportsRunsAndExports(t *testing.T) {
	t.Parallel()
	s := newSession(t, cli.Registry{Templates: templates.Set{newPosterTemplate("")}})
	s.executeInProject(0, "import", s.writeSlogan("warm rolls\n"))
	s.executeInProject(0, "run")
	s.executeInProject(0, "export", "banner")
	if banner, err := os.ReadFile(filepath.Join(s.dir, "exports", "banner.txt")); err != nil || string(banner) != "*** WARM ROLLS\n" {
		t.Errorf("banner is %q, with error %v", banner, err)
	}
}

func TestRegisteredCheckReviewsTheDraft(t *testing.T) {
	t.Parallel()
	askAboutBread := func(request *bundle.Request) (answer bundle.Answer) {
		if draft, _ := request.FindPart(bundle.Proposed, posterPath); strings.Contains(draft.Text, "BREAD") {
			answer.Asks = []bundle.Ask{{Question: "Is the bread really fresh?", Changes: "The poster.", Options: []string{"yes", "no"}, Guess: "yes"}}
		}
		return answer
	}
	s := newSession(t, cli.Registry{
		Templates:  templates.Set{newPosterTemplate(`"freshness"`)},
		Extensions: project.Extensions{ExtraChecks: map[string]bundle.Check{"freshness": askAboutBread}},
	})
	s.executeInProject(0, "run")
	if log := s.executeInProject(0, "log"); !strings.Contains(log, "Is the bread really fresh?") {
		t.Errorf("the log lacks the check's ASK:\n%s", log)
	}
}

// memoryForge stores one pull request in memory. It implements only the methods that a review without comments calls.
type memoryForge struct {
	forge.Forge
	address forge.Address
	pull    *forge.PullRequest
}

func (f *memoryForge) FindPull(context.Context, string, string) (*forge.PullRequest, error) {
	return f.pull, nil
}

func (f *memoryForge) CreatePull(_ context.Context, _, _, title, body string) (*forge.PullRequest, error) {
	f.pull = &forge.PullRequest{Number: 7, URL: "https://forge.example/reviews/7", State: forge.Open, Title: title, Body: body}
	return f.pull, nil
}

func (*memoryForge) FetchAccount(context.Context) (forge.Account, error) {
	return forge.Account{Login: "poster-bot", IsBot: true}, nil
}

func (f *memoryForge) ListComments(context.Context, *forge.PullRequest) ([]forge.Comment, error) {
	return nil, nil
}

func TestRegisteredForgeOpensAReview(t *testing.T) {
	t.Parallel()
	host := new(memoryForge)
	driver := &forge.Driver{
		Kind: "memory", APIPath: "/api", TokenVariables: []string{"MEMORY_TOKEN"},
		New: func(address forge.Address, _ *http.Client) (forge.Forge, error) {
			host.address = address
			return host, nil
		},
	}
	s := newSession(t, cli.Registry{Templates: templates.Set{newPosterTemplate("")}, Extensions: project.Extensions{Forges: forge.Drivers{driver}}})
	s.env.Variables = []string{"MEMORY_TOKEN=memory-forge-token", "SPIRAL_FORGE_API=https://forge.example/api"}
	remote := filepath.Join(t.TempDir(), "bakery", "posters.git")
	if _, err := (git.Git{}).Run(t.Context(), "init", "--bare", "--initial-branch=main", remote); err != nil {
		t.Fatal(err)
	}
	s.executeInProject(0, "run")
	s.executeInProject(2, "publish", remote, "--forge", "github")
	if output := s.executeInProject(0, "publish", remote, "--forge", "memory"); !strings.Contains(output, "not a person's account") || !strings.Contains(output, "count only after") {
		t.Errorf("expected that a bot's account is not bound, got:\n%s", output)
	}
	s.executeInProject(2, "publish", remote, "--forge-user", "ann lee")
	if output := s.executeInProject(0, "publish", remote, "--forge-user", "ann"); !strings.Contains(output, "account ann count as yours") {
		t.Errorf("expected that the account ann is bound, got:\n%s", output)
	}
	output := s.executeInProject(0, "review")
	if host.pull == nil || host.address.Repository != "bakery/posters" || !strings.Contains(output, host.pull.URL) {
		t.Errorf("pull request %+v at %+v, with output:\n%s", host.pull, host.address, output)
	}
}

func TestUnregisteredForgeIsRefusedInTheSettings(t *testing.T) {
	t.Parallel()
	s := newSession(t, cli.Registry{Templates: templates.Set{newPosterTemplate("")}})
	path := filepath.Join(s.dir, events.SettingsFile)
	settings, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	if err := os.WriteFile(path, append(settings, "\n[forge]\nkind = \"memory\"\n"...), 0o644); err != nil {
		t.Fatal(err)
	}
	if output := s.executeInProject(1, "commit"); !strings.Contains(output, `unknown forge kind "memory"`) {
		t.Errorf("unexpected output:\n%s", output)
	}
}
