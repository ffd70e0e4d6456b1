// Package loadtest counts the tokens of a work item's reviews at a loopback provider, for tests and for `make bench`.
package loadtest

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"sync"

	"spiral/events"
	"spiral/events/query"
	"spiral/gateway/actions"
	"spiral/gateway/providers"
	"spiral/gateway/providers/anthropic"
	"spiral/gateway/providers/providertest"
	"spiral/harness/project"
	"spiral/store/git"
	"spiral/templates"
	"spiral/templates/software"
)

const (
	apiKey = "loadtest-key-0123456789"
	// minCachedTokens is the length of the shortest prefix that the provider caches.
	minCachedTokens = 1024
	// fixComment is the comment on which implement changes two lines of its first version.
	fixComment = "Name the account in the error."
)

// Options describes the change to review.
type Options struct {
	// Dir is an empty directory for the project, its keys and the code.
	Dir string
	// FunctionCount is the number of functions in which the change replaces one line with four.
	FunctionCount int
	// ReviewSteps lists the reviews of the only route.
	ReviewSteps []string
}

// Review is one review request that the provider answered.
type Review struct {
	// Prompt is the system prompt and the message.
	Prompt string
	// Cost has the token counts. In includes the schema, the tools and Cached.
	events.Cost
}

// Run is the reviews of one run, and their estimate before it.
type Run struct {
	Estimate query.CostEstimate
	Reviews  []Review
}

// MeasureReviews runs one item on a repository with a 2,700-line file and a 30 KB contributor guide. It returns the run of the
// first version, and the run after a comment has had two lines changed. Implement is scripted, and every review passes without
// reading more. It requires bubblewrap.
func MeasureReviews(ctx context.Context, t providertest.Owner, options Options) (firstRun, nextRun Run, err error) {
	var reviewer reviewer
	url := providertest.StartServer(t, providertest.Anthropic, apiKey, reviewer.selectScript, providertest.WithCache(minCachedTokens))
	env := &project.Environment{
		Templates: templates.Set{software.NewTemplate()}.ForEngine(), Providers: providers.Registry{anthropic.Driver},
		Home: filepath.Join(options.Dir, "home"), CacheDir: filepath.Join(options.Dir, "cache"), Variables: []string{"ANTHROPIC_API_KEY=" + apiKey, "ANTHROPIC_BASE_URL=" + url},
	}
	projectDir, err := createProject(ctx, env, options)
	if err != nil {
		return firstRun, nextRun, err
	}
	err = env.WithProject(ctx, project.Location{Dir: projectDir}, func(p *project.Project) error {
		if _, err := p.Commit(ctx, "Configure the council", nil); err != nil {
			return err
		}
		if firstRun, err = reviewer.runAfter(ctx, p, func(person *actions.Person) (*events.Event, error) {
			return person.AddItem(ctx, events.Item{Title: "Refuse overdrafts", Body: "A withdrawal of more than the balance succeeds, and leaves the account negative. It should fail."})
		}); err != nil {
			return err
		}
		nextRun, err = reviewer.runAfter(ctx, p, func(person *actions.Person) (*events.Event, error) {
			return person.SteerItem(ctx, "refuse-overdrafts", &events.Steering{Action: events.Comment, Text: fixComment})
		})
		return err
	})
	return firstRun, nextRun, err
}

// reviewer passes each request, and records it.
type reviewer struct {
	mu      sync.Mutex
	reviews []Review
}

var changedLinePattern = regexp.MustCompile(`"changed_lines":\[("[^"]+")`)

func (r *reviewer) selectScript(request providertest.Request) providertest.Script {
	match := changedLinePattern.FindStringSubmatch(request.User)
	if match == nil {
		return providertest.Script{Fail: providertest.Invalid, Message: "the request is not a review"}
	}
	text := `{"findings":[],"evidence":[` + match[1] + `],"unknowns":[],"verdict":"pass","confidence":0.9,"lesson":"","summary":"Each withdrawal now checks the balance before it changes it."}`
	usage := request.Usage
	r.mu.Lock()
	defer r.mu.Unlock()
	r.reviews = append(r.reviews, Review{request.System + request.User, events.Cost{In: usage.Input + usage.CacheRead + usage.CacheWrite, Cached: usage.CacheRead, Out: int64(len(text)/4 + 1)}})
	return providertest.Script{Text: text}
}

// runAfter performs action as the owner, and then estimates and runs p.
func (r *reviewer) runAfter(ctx context.Context, p *project.Project, action func(*actions.Person) (*events.Event, error)) (Run, error) {
	err := p.Act(ctx, func(person *actions.Person) error {
		_, err := action(person)
		return err
	})
	if err != nil {
		return Run{}, err
	}
	estimate, err := p.Estimate(false)
	if err != nil {
		return Run{}, err
	}
	if _, err := p.Run(ctx, project.RunOptions{}); err != nil {
		return Run{}, err
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	run := Run{estimate.Total, r.reviews}
	if r.reviews = nil; len(run.Reviews) == 0 {
		return run, errors.New("the run made no review")
	}
	return run, nil
}

var routePattern = regexp.MustCompile(`(?m)^steps = .*`)

// createProject creates the code repository and the project, and returns the project's directory.
func createProject(ctx context.Context, env *project.Environment, options Options) (string, error) {
	codeDir, projectDir := filepath.Join(options.Dir, "code"), filepath.Join(options.Dir, "project")
	if err := writeFiles(codeDir, map[string]string{"Makefile": "test:\n\ttrue\n", "CONTRIBUTING.md": buildGuide(), "ledger.go": buildSource()}); err != nil {
		return "", err
	}
	for _, args := range [][]string{{"init", "-b", "main"}, {"add", "."}, {"-c", "user.name=Test", "-c", "user.email=test@example.com", "commit", "-m", "Start"}} {
		if _, err := (git.Git{Dir: codeDir}).Run(ctx, args...); err != nil {
			return "", err
		}
	}
	_, err := project.Create(ctx, env, project.CreateOptions{Dir: projectDir, Template: "software", Model: "scripted", CodeRepo: codeDir, Owner: "owner"})
	if err != nil {
		return "", err
	}
	settings, err := os.ReadFile(filepath.Join(projectDir, events.SettingsFile))
	if err != nil {
		return "", err
	}
	route := fmt.Sprintf(`steps = ["implement", "%s", "merge"]`, strings.Join(options.ReviewSteps, `", "`))
	return projectDir, writeFiles(projectDir, map[string]string{
		events.SettingsFile:                  routePattern.ReplaceAllString(string(settings), route) + "\n[[models]]\nrole = 'critic'\nmodel = 'anthropic:claude-sonnet-5-6'\n",
		"departments/implement/replies.toml": buildReplies(options.FunctionCount),
	})
}

func writeFiles(dir string, textByPath map[string]string) error {
	if err := os.MkdirAll(dir, 0o755); err != nil {
		return err
	}
	for path, text := range textByPath {
		if err := os.WriteFile(filepath.Join(dir, path), []byte(text), 0o600); err != nil {
			return err
		}
	}
	return nil
}
