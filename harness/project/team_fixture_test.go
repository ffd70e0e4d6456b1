package project_test

import (
	"context"
	"encoding/json"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"spiral/events"
	"spiral/events/bundle"
	"spiral/events/config"
	"spiral/events/fault"
	"spiral/events/state"
	"spiral/gateway/actions"
	. "spiral/gateway/gatewaytest"
	"spiral/gateway/providers"
	"spiral/gateway/providers/provider"
	"spiral/harness/project"
	"spiral/harness/project/projecttest"
	"spiral/store"
)

const libraryStoryPath = "drafts/library/story.md"

var (
	generatorTaskPattern = regexp.MustCompile(`<task department=".*" role="generator" name="(.*)" subject="(.*)" target`)
	mentionPattern       = regexp.MustCompile(`(?i)mention (\w+)`)
)

// billingModel is a fake provider that records each prompt and its cost. Its answer depends only on the prompt: a story has one
// line for each word that follows "mention".
type billingModel struct {
	// onCall, if set, is called during each call.
	onCall atomic.Pointer[func()]
	// suffix is appended to each summary and story. Set it before the first call.
	suffix string

	mu         sync.Mutex
	prompts    []string
	billedCost events.Cost
}

func (m *billingModel) SendPrompt(_ context.Context, prompt *provider.Prompt) (provider.Reply, error) {
	if onCall := m.onCall.Load(); onCall != nil {
		(*onCall)()
	}
	request := prompt.UserMessage()
	text, err := json.Marshal(m.buildAnswer(request))
	usage := &provider.Usage{Input: int64(len(request)) / 4, Output: int64(len(text)) / 4}
	m.mu.Lock()
	defer m.mu.Unlock()
	m.prompts = append(m.prompts, request)
	m.billedCost = m.billedCost.Add(events.Cost{In: usage.Input, Out: usage.Output, USD: events.USD(usage.Input+2*usage.Output) * events.Dollar / 1e6})
	return provider.Reply{Text: string(text), Stop: provider.Finished, Usage: usage}, err
}

func (m *billingModel) buildAnswer(request string) bundle.Answer {
	answer := bundle.Answer{Summary: "Done." + m.suffix}
	switch task := generatorTaskPattern.FindStringSubmatch(request); {
	case task == nil:
	case task[1] == "front-page":
		answer.Files = []events.File{{Path: "edition/front-page.md", Text: "The front page.\n"}}
	case task[1] == "draft":
		var words []string
		for _, match := range mentionPattern.FindAllStringSubmatch(request, -1) {
			words = append(words, match[1]+"\n")
		}
		slices.Sort(words)
		answer.Files = []events.File{{Path: "drafts/" + task[2] + "/story.md", Text: "A story.\n" + strings.Join(slices.Compact(words), "") + m.suffix}}
		if strings.Contains(request, "Ask about bylines.") && !strings.Contains(request, `"answer"`) {
			answer.Asks = []bundle.Ask{{Question: "Do we print bylines?", Changes: "The footer.", Options: []string{"yes", "no"}, Guess: "no", Blocking: true}}
		}
	}
	return answer
}

// readBill returns the prompts served so far, and their total cost.
func (m *billingModel) readBill() (prompts []string, cost events.Cost) {
	m.mu.Lock()
	defer m.mu.Unlock()
	return slices.Clone(m.prompts), m.billedCost
}

func (m *billingModel) countCalls() int {
	prompts, _ := m.readBill()
	return len(prompts)
}

// paidTeam is a project with two pitches, whose model is a billingModel, and a bare repository for it.
type paidTeam struct {
	t      *testing.T
	model  *billingModel
	server *Project
	owner  *teamClone
}

// teamClone is a clone with an environment of its own. Each operation opens and closes the project, as a command does.
type teamClone struct {
	*Project
	t        *testing.T
	env      *project.Environment
	reporter *projecttest.Recorder
	timeline string
}

// confirmingRecorder is a Recorder that confirms every request.
type confirmingRecorder struct{ *projecttest.Recorder }

func (confirmingRecorder) Confirm(project.Notice) bool { return true }

func newUnpublishedTeam(t *testing.T) *paidTeam {
	files := CouncilFiles()
	team := &paidTeam{t: t, model: new(billingModel)}
	team.owner = team.attachClone(New(t, map[string]string{
		"spiral.toml":                       strings.Replace(files["spiral.toml"], `"test"`, `"acme:writer"`, 1) + "[[price]]\nmodel = 'acme:writer'\ninput = 1\noutput = 2\n",
		"departments/editor/allowlist.toml": "writes = ['rulings/', 'edition/']\npowers = ['producer', 'director']",
		"departments/editor/subscriptions.toml": files["departments/editor/subscriptions.toml"] +
			"\n[[task]]\nname = 'front-page'\ngate = 'print'\npaths = ['drafts/*/story.md']\ntarget = 'edition/front-page.md'",
		"pitches/library.md": "The library opens on Sundays.\n",
	}))
	team.server = NewBareRepo(t)
	return team
}

func newPublishedTeam(t *testing.T) *paidTeam {
	team := newUnpublishedTeam(t)
	team.publishLog()
	return team
}

func (team *paidTeam) publishLog() {
	team.owner.mustAct(func(p *project.Project, person *actions.Person) error {
		_, err := p.Publish(team.t.Context(), person, team.server.Dir, project.PublishOptions{})
		return err
	})
}

func (team *paidTeam) attachClone(clone *Project) *teamClone {
	driver := &providers.Driver{Name: "acme", KeyVariables: []string{"ACME_KEY"}, Text: &providers.TextDriver{
		DefaultContextTokens: 100_000,
		NewClient:            func(providers.Settings) (provider.Provider, error) { return team.model, nil },
	}}
	reporter := new(projecttest.Recorder)
	return &teamClone{Project: clone, t: team.t, reporter: reporter, env: &project.Environment{
		Providers: providers.Registry{driver}, Variables: []string{"ACME_KEY=acme-key-0123456789"},
		Home: filepath.Dir(clone.Keys.Dir), Reporter: confirmingRecorder{reporter},
	}}
}

// cloneWithoutKeys returns a new clone of the remote, on a machine with an empty home directory.
func (team *paidTeam) cloneWithoutKeys() *teamClone {
	return team.attachClone(team.server.CloneBranch(store.Main))
}

// cloneWithOwnerKeys returns a new clone that shares the owner's home directory.
func (team *paidTeam) cloneWithOwnerKeys() *teamClone {
	clone := team.cloneWithoutKeys()
	clone.env.Home = team.owner.env.Home
	return clone
}

// cloneRunner returns a new clone that has only the departments' keys, as a CI job does.
func (team *paidTeam) cloneRunner() *teamClone {
	clone := team.cloneWithoutKeys()
	team.owner.inspectState(func(s *state.State) {
		exportedKeys, err := team.owner.Keys.ExportKeys(s.Council())
		Must(team.t, err)
		clone.env.Variables = append(clone.env.Variables, project.KeysVariable+"="+string(exportedKeys))
	})
	return clone
}

// addMember adds the member bob to the roster, and returns bob's clone.
func (team *paidTeam) addMember() *teamClone {
	member := team.cloneWithoutKeys()
	signer, err := member.Keys.GenerateSigner("bob", config.Member)
	Must(team.t, err)
	team.owner.addSigner(signer)
	team.owner.mustSync()
	member.mustSync()
	return member
}

// auditRemote fails the test unless the remote verifies, its ledger equals the bill, and no prompt was paid for twice.
func (team *paidTeam) auditRemote() {
	team.t.Helper()
	freshClone := team.cloneWithoutKeys()
	freshClone.VerifyRepo()
	team.requireLedgerEqualsBill(freshClone)
	prompts, _ := team.model.readBill()
	if distinctPrompts := slices.Compact(slices.Sorted(slices.Values(prompts))); len(distinctPrompts) != len(prompts) {
		team.t.Errorf("%d calls were made for %d distinct prompts", len(prompts), len(distinctPrompts))
	}
}

func (team *paidTeam) requireLedgerEqualsBill(c *teamClone) {
	team.t.Helper()
	prompts, billedCost := team.model.readBill()
	c.inspectState(func(s *state.State) {
		if ledgerTotal := s.SumAccounts(); ledgerTotal.Spent.Add(ledgerTotal.ReservedCost) != billedCost || ledgerTotal.Calls != int64(len(prompts)) {
			team.t.Errorf("the ledger has %+v, expected %d calls that cost %+v", ledgerTotal, len(prompts), billedCost)
		}
	})
}

// selectTimeline returns the same clone, with its operations applied to the named timeline.
func (c teamClone) selectTimeline(name string) *teamClone {
	c.timeline = name
	return &c
}

func (c *teamClone) withProject(callback func(*project.Project) error) error {
	return c.env.WithProject(c.t.Context(), project.Location{Dir: c.Dir, Timeline: c.timeline}, callback)
}

func (c *teamClone) inspectState(inspect func(*state.State)) {
	c.t.Helper()
	Must(c.t, c.withProject(func(p *project.Project) error { inspect(p.Gateway.State()); return nil }))
}

func (c *teamClone) tryAct(action func(*project.Project, *actions.Person) error) error {
	return c.withProject(func(p *project.Project) error {
		return p.Act(c.t.Context(), func(person *actions.Person) error { return action(p, person) })
	})
}

func (c *teamClone) mustAct(action func(*project.Project, *actions.Person) error) {
	c.t.Helper()
	Must(c.t, c.tryAct(action))
}

func (c *teamClone) addSigner(signer config.Signer) {
	c.t.Helper()
	c.mustAct(func(_ *project.Project, person *actions.Person) error {
		_, err := person.AddKey(c.t.Context(), signer)
		return err
	})
}

func (c *teamClone) addNote(path, text string) {
	c.t.Helper()
	c.mustAct(func(_ *project.Project, person *actions.Person) error {
		_, err := person.AddNote(c.t.Context(), path, "", text)
		return err
	})
}

// tryCommitFile writes one file, and records all the work tree's edits.
func (c *teamClone) tryCommitFile(path, text string) error {
	c.WriteFile(path, text)
	return c.withProject(func(p *project.Project) error {
		_, err := p.Commit(c.t.Context(), "", nil)
		return err
	})
}

func (c *teamClone) mustCommitFile(path, text string) {
	c.t.Helper()
	Must(c.t, c.tryCommitFile(path, text))
}

func (c *teamClone) trySync() (result *project.SyncResult, err error) {
	err = c.withProject(func(p *project.Project) error {
		result, err = p.Sync(c.t.Context(), project.SyncOptions{})
		return err
	})
	return result, err
}

func (c *teamClone) mustSync() *project.SyncResult {
	c.t.Helper()
	result, err := c.trySync()
	Must(c.t, err)
	return result
}

func (c *teamClone) tryRun(options project.RunOptions) (outcome project.Outcome, err error) {
	err = c.withProject(func(p *project.Project) error {
		result, err := p.Run(c.t.Context(), options)
		if result != nil {
			outcome = result.Outcome
		}
		return err
	})
	return outcome, err
}

func (c *teamClone) requireOutcome(expected project.Outcome, options project.RunOptions) {
	c.t.Helper()
	if outcome, err := c.tryRun(options); outcome != expected || err != nil {
		c.t.Fatalf("the run returned %q, %v; expected %q", outcome, err, expected)
	}
}

func (c *teamClone) runUntilDone() {
	c.t.Helper()
	c.requireOutcome(project.Done, project.RunOptions{})
}

// hasWarning reports whether the remedy of any warning so far has the given step.
func (c *teamClone) hasWarning(step fault.Action) bool {
	return slices.ContainsFunc(c.reporter.ListWarnings(), func(err error) bool { return fault.FindRemedy(err).Has(step) })
}

// requireSubstrings fails the test unless the file at path in the work tree contains each of expected.
func (c *teamClone) requireSubstrings(path string, expected ...string) {
	c.t.Helper()
	for _, substring := range expected {
		if text := c.ReadFile(path); !strings.Contains(text, substring) {
			c.t.Errorf("%s has %q, expected it to contain %q", path, text, substring)
		}
	}
}
