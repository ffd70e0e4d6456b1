package loadtest

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"time"

	"spiral/events"
	"spiral/gateway/actions"
	"spiral/gateway/providers"
	"spiral/gateway/providers/anthropic"
	"spiral/gateway/providers/prices"
	"spiral/gateway/providers/provider"
	"spiral/gateway/providers/providertest"
	"spiral/harness/project"
	"spiral/templates/film/screenplay"
)

const (
	// ShortBrief is the brief of a three-scene film, and ProjectNote a note on the whole of that film.
	ShortBrief = `A 60-second vertical (9:16) short in three scenes. Noor, a night-shift baker with a burn-scarred left hand and a yellow
headscarf, finds a child's red mitten in the dough mixer. The mitten must be visible in every scene and change hands exactly
once. It starts raining in scene 2. No dialogue in the last scene. Wistful, not spooky.
`
	ProjectNote = "make the mitten blue"
	// ActionEdit and CostumeEdit are paragraphs to append to a scene. CostumeEdit takes the name of a character.
	ActionEdit, CostumeEdit = "Somewhere a shutter bangs, and nobody looks up.", "%s puts on a tweed overcoat."

	modelName = "claude-sonnet-5-6"
	apiKey    = "loadtest-key-0123456789"
	// minCachedTokens is the length of the shortest prefix that the provider caches.
	minCachedTokens = 1024
)

// Options describes a project.
type Options struct {
	// Dir is an empty directory for the project, its keys and its brief.
	Dir       string
	Templates project.Templates
	// Template is a name in Templates, or the directory of a council. Brief is a text, and ScriptFile the name of a screenplay.
	Template, Brief, ScriptFile string
}

// Project is an open project whose model is the synthetic one, at a provider with a prompt cache and a batch API.
type Project struct {
	*project.Project
	// Dir is the work tree.
	Dir      string
	env      *project.Environment
	recorder recorder
}

// Open creates a project with a cap that no run reaches. The provider stops and the project closes in the cleanup of t.
func Open(ctx context.Context, t providertest.Owner, options Options) (*Project, error) {
	p := &Project{Dir: filepath.Join(options.Dir, "project")}
	url := providertest.StartServer(t, providertest.Anthropic, apiKey, p.recorder.selectScript, providertest.WithCache(minCachedTokens), providertest.WithBatches(new(providertest.Batches)))
	p.env = &project.Environment{
		Templates: options.Templates, Providers: providers.Registry{anthropic.Driver}, Home: filepath.Join(options.Dir, "home"),
		Variables: []string{"ANTHROPIC_API_KEY=" + apiKey, "ANTHROPIC_BASE_URL=" + url},
	}
	createOptions := project.CreateOptions{Dir: p.Dir, Template: options.Template, Model: anthropic.Driver.Name + ":" + modelName, ImportFile: options.ScriptFile, Owner: "owner"}
	if options.Brief != "" {
		createOptions.BriefFile = filepath.Join(options.Dir, "brief.md")
		if err := os.WriteFile(createOptions.BriefFile, []byte(options.Brief), 0o600); err != nil {
			return nil, err
		}
	}
	_, err := project.Create(ctx, p.env, createOptions)
	if err != nil {
		return nil, err
	}
	if p.Project, err = project.Open(ctx, p.env, project.Location{Dir: p.Dir}); err != nil {
		return nil, err
	}
	t.Cleanup(func() {
		if err := p.Close(); err != nil {
			t.Logf("closing %s: %v", p.Dir, err)
		}
	})
	return p, p.EditFiles(ctx, func(text string) string { return capPattern.ReplaceAllString(text, "usd = 1000") }, events.SettingsFile)
}

var capPattern, batchTokensPattern = regexp.MustCompile(`(?m)^usd = .*`), regexp.MustCompile(`(?m)^batch_tokens = .*\n`)

// EditFiles replaces the text of each of paths with the result of edit, and commits the files as the owner.
func (p *Project) EditFiles(ctx context.Context, edit func(text string) string, paths ...string) error {
	for _, path := range paths {
		text, err := p.ReadText(path)
		if err != nil {
			return err
		}
		if err := os.WriteFile(filepath.Join(p.Dir, path), []byte(edit(text)), 0o600); err != nil {
			return err
		}
	}
	_, err := p.Commit(ctx, "Edit by hand", nil)
	return err
}

// ReadText returns the committed text of the file at path.
func (p *Project) ReadText(path string) (string, error) {
	return p.Gateway.ReadText(p.Gateway.State().GetLock(path).Blob)
}

// DisableBatches gives every task its own call.
func (p *Project) DisableBatches(ctx context.Context) error {
	var paths []string
	for _, department := range p.Council().Departments {
		paths = append(paths, department.FilePath("subscriptions.toml"))
	}
	return p.EditFiles(ctx, func(text string) string {
		return strings.ReplaceAll(batchTokensPattern.ReplaceAllString(text, ""), "[[task]]\n", "[[task]]\nbatch_tokens = 0\n")
	}, paths...)
}

// ListScenes returns the names of the scenes in film order.
func (p *Project) ListScenes() ([]string, error) {
	order, err := p.ReadText(screenplay.OrderPath)
	files := []events.File{{Path: screenplay.OrderPath, Text: order}}
	for lock := range p.Gateway.State().ListLocks("script/") {
		files = append(files, events.File{Path: lock.Path})
	}
	scenes, _ := screenplay.ListScenes(files)
	return scenes, err
}

// AppendToScene adds paragraph to the end of the scene with the given index in film order.
func (p *Project) AppendToScene(ctx context.Context, sceneIndex int, paragraph string) error {
	scenes, err := p.ListScenes()
	if err != nil {
		return err
	}
	return p.EditFiles(ctx, func(text string) string { return text + "\n" + paragraph + "\n" }, screenplay.ScenePath(scenes[sceneIndex]))
}

// AddNote leaves a note on the file at path or, if path is empty, on the whole project.
func (p *Project) AddNote(ctx context.Context, path, text string) error {
	return p.Act(ctx, func(person *actions.Person) (err error) {
		if path == "" {
			_, err = person.AddProjectNote(ctx, text)
		} else {
			_, err = person.AddNote(ctx, path, "", text)
		}
		return err
	})
}

// ConfirmGuesses answers each guessed ASK with its guess, and returns their number.
func (p *Project) ConfirmGuesses(ctx context.Context) (askCount int, err error) {
	err = p.Act(ctx, func(person *actions.Person) error {
		for ask := range p.Gateway.State().ListGuessedAsks() {
			if _, err := person.AnswerAsk(ctx, ask.OpenEvent.ID, ask.Answer); err != nil {
				return err
			}
			askCount++
		}
		return nil
	})
	return askCount, err
}

// ForkAndReplay runs a new fork of the project, and then replays every wake of the project.
func (p *Project) ForkAndReplay(ctx context.Context) (Usage, error) {
	return p.measure(Latency{}, func() error {
		var fork *project.TimelineInfo
		err := p.Act(ctx, func(person *actions.Person) (err error) {
			fork, err = p.Fork(ctx, person, project.ForkOptions{Name: "unchanged", Allowance: "5"})
			return err
		})
		if err != nil {
			return err
		}
		err = p.env.WithProject(ctx, project.Location{Dir: p.Dir, Timeline: fork.Name}, func(forkProject *project.Project) error {
			_, err := forkProject.Run(ctx, project.RunOptions{TakeGuesses: true})
			return err
		})
		if err != nil {
			return err
		}
		_, err = p.Replay(ctx, project.ReplayOptions{MaxWakes: -1})
		return err
	})
}

// Usage is what the provider received during one operation.
type Usage struct {
	// Calls are the planning calls. StoryboardCalls draw and stage the storyboard.
	Calls, StoryboardCalls []Call
	// Cost has the provider's token counts for Calls, and the dollars that the ledger booked for all calls.
	events.Cost
	// StoryboardCost has the token counts of StoryboardCalls, and their cost without a cache or economy discount.
	StoryboardCost events.Cost
	// ListPrice is the cost of the same tokens without a cache or economy discount.
	ListPrice events.USD
	// SerialCallCount and CriticalPath are the largest Depth and PathTime of Calls. They require a latency that exceeds the time
	// that Spiral takes to start concurrent calls.
	SerialCallCount        int
	CriticalPath, WallTime time.Duration
}

// MeasureRun runs the project and takes every guess. It fails unless the run finishes, or closes the gate options.Until.
func (p *Project) MeasureRun(ctx context.Context, options project.RunOptions, latency Latency) (Usage, error) {
	return p.measure(latency, func() error {
		options.TakeGuesses = true
		result, err := p.Run(ctx, options)
		if err == nil && result.Outcome != project.Done && result.Outcome != project.GateClosed {
			return fmt.Errorf("the run ended with outcome %q", result.Outcome)
		}
		return err
	})
}

func (p *Project) measure(latency Latency, operation func() error) (Usage, error) {
	p.recorder.reset(latency)
	startTime, spentBefore := time.Now(), p.ViewLatestState().SumLedger().Cost.USD
	err := operation()
	usage := Usage{WallTime: time.Since(startTime), USD: p.ViewLatestState().SumLedger().Cost.USD - spentBefore}
	price, _ := prices.FindPrice(anthropic.Driver.Name, modelName, startTime)
	for _, call := range p.recorder.reset(Latency{}) {
		cost, listPrice := events.Cost{In: call.InputTokens, Cached: call.CachedTokens, Out: call.OutputTokens}, price.ComputeCost(provider.Usage{Input: call.InputTokens, Output: call.OutputTokens})
		if usage.ListPrice += listPrice; isStoryboardPath(call.Tasks[0].Target) {
			cost.USD = listPrice
			usage.StoryboardCalls, usage.StoryboardCost = append(usage.StoryboardCalls, call), usage.StoryboardCost.Add(cost)
			continue
		}
		usage.Calls, usage.Cost = append(usage.Calls, call), usage.Add(cost)
		usage.SerialCallCount, usage.CriticalPath = max(usage.SerialCallCount, call.Depth), max(usage.CriticalPath, call.PathTime)
	}
	return usage, err
}

// CountCommits returns the number of commits in the log, and how many of them are bookkeeping. It omits those of the storyboard's tasks.
func (p *Project) CountCommits() (commitCount, bookkeepingCount int64, err error) {
	for commit := p.Gateway.State().Head().Commit; !commit.IsZero(); {
		entry, parent, err := p.Gateway.ReadEntry(commit)
		if err != nil {
			return 0, 0, err
		}
		if commit = parent; isStoryboardPath(entry.Target) {
			continue
		}
		if commitCount++; entry.Type().IsBookkeeping() {
			bookkeepingCount++
		}
	}
	return commitCount, bookkeepingCount, nil
}

// ListChangedShots calls operation, and returns the paths of the shots that it added or changed.
func (p *Project) ListChangedShots(operation func() error) (paths []string, err error) {
	stateBefore := p.Gateway.State()
	blobByPath := map[string]events.Hash{}
	for lock := range stateBefore.ListLocks("shots/") {
		blobByPath[lock.Path] = lock.Blob
	}
	err = operation()
	for lock := range p.Gateway.State().ListLocks("shots/") {
		if blobByPath[lock.Path] != lock.Blob {
			paths = append(paths, lock.Path)
		}
	}
	return paths, err
}
