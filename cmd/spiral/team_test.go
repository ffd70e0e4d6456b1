package main

import (
	"encoding/json"
	"os"
	"regexp"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"spiral/events"
	"spiral/events/bundle"
	"spiral/gateway/providers/provider"
	"spiral/gateway/providers/providertest"
	"spiral/templates/film/filmtest"
)

var (
	localRates       = rates{1000, 500, 2000}
	mentionPattern   = regexp.MustCompile(`(?i)mention (\w+)`)
	storyPartPattern = regexp.MustCompile(`(?ms)^<\w+ path="(?:pitches|drafts)/(\w+)\.md".*?^</\w+>$`)
)

// team is a newsroom project with a priced model and a remote. Each of its clones has a separate home directory.
type team struct {
	// owner has the departments' keys.
	owner             modelProject
	url, exportedKeys string
	// onCall, if set, is called with the name of the call's first task during each model call, before the call is billed.
	onCall atomic.Pointer[func(name string)]
}

func newTeam(t *testing.T, url string) *team {
	s, model := newShell(t), &recordedModel{t: t}
	s.setGitIdentity()
	s.requireNoError(os.CopyFS(s.resolvePath("council"), os.DirFS(newsroomPath)))
	team := &team{url: url}
	server := providertest.StartServer(t, providertest.Compatible, "", team.serveRequest)
	s.replaceInFile("council/spiral.toml", `"scripted"`, `"local:writer"`)
	s.writeFile("council/spiral.toml", s.readFile("council/spiral.toml")+formatLocalProvider(server))
	team.owner = modelProject{s.initProject("paper", "--template", "council"), model, nil}
	return team
}

// newTeamWithHook returns a team that has published to a bare repository with the pre-receive hook.
func newTeamWithHook(t *testing.T) *team {
	server := newShell(t)
	server.runGit("init", "-q", "--bare", "paper.git")
	server.runSpiral("hooks", "install", "paper.git")
	team := newTeam(t, server.resolvePath("paper.git"))
	team.owner.runSpiral("publish", team.url)
	return team
}

// newTeamWithoutHook returns a team that has published to a bare repository, which accepts any fast-forward.
func newTeamWithoutHook(t *testing.T) *team {
	server := newShell(t)
	server.runGit("init", "-q", "--bare", "-b", "main", "paper.git")
	team := newTeam(t, server.resolvePath("paper.git"))
	team.owner.runSpiral("publish", team.url)
	return team
}

// serveRequest answers deterministically from request alone.
func (team *team) serveRequest(request providertest.Request) providertest.Script {
	if onCall := team.onCall.Load(); onCall != nil {
		(*onCall)(filmtest.ParseTaskName(request))
	}
	text := providertest.AnswerTasks(request.User, answerNewsroomTask)
	usage := provider.Usage{Input: int64(len(request.User)) / 4, Output: int64(len(text)) / 4}
	team.owner.AddExchange(request, usage)
	return providertest.Script{Text: text, Usage: &usage}
}

// answerNewsroomTask returns the answer to one task. A draft includes each word that the task is asked to "mention".
func answerNewsroomTask(task providertest.Task) string {
	name := filmtest.FormatTaskName(task)
	// Remove the parts about the other stories of the batch.
	message := storyPartPattern.ReplaceAllStringFunc(task.Message, func(part string) string {
		if storyPartPattern.FindStringSubmatch(part)[1] != task.Subject {
			return ""
		}
		return part
	})
	answer := bundle.Answer{Summary: "Did it."}
	switch {
	case strings.HasPrefix(name, "writer generator draft "):
		answer = buildDraftAnswer(task.Subject, message)
	case name == "checker critic check seals" && !strings.Contains(message, "We counted 40."):
		answer.Flags = []bundle.Flag{{Target: "drafts/seals.md", Severity: events.Revise, Reason: "Ten times too many.", Quote: "We counted 400."}}
	case strings.HasPrefix(name, "editor generator rule"):
		answer.Rulings = []bundle.Ruling{{Dispute: 1, Decision: events.Uphold, Reason: "Print the source's number."}}
	case name == "editor generator front-page":
		answer.Files = []events.File{{Path: "edition/front-page.md", Text: "# The Island Post\n"}}
	}
	text, _ := json.Marshal(answer) // marshalling a payload cannot fail
	return string(text)
}

func buildDraftAnswer(story, request string) (answer bundle.Answer) {
	text := "# The " + story + "\n\nWe counted 400.\n"
	if story != "seals" || strings.Contains(request, "Print the source's number.") {
		text = strings.Replace(text, "400", "40", 1)
	}
	var words []string
	for _, match := range mentionPattern.FindAllStringSubmatch(request, -1) {
		words = append(words, "\nThere is also "+match[1]+".\n")
	}
	slices.Sort(words)
	if strings.Contains(request, "Ask about bylines.") && !strings.Contains(request, `"answer"`) {
		answer.Asks = []bundle.Ask{{Question: "Do we print bylines?", Changes: "The foot.", Options: []string{"yes", "no"}, Guess: "no", Blocking: true}}
	}
	if strings.Contains(request, "Offer a map.") && story == "seals" {
		answer.Offers = []bundle.Offer{{Target: "drafts/seals.md", Reason: "Mention maps.", Preview: "A map of the rocks.", Citations: []string{"pitches/seals.md"}}}
	}
	if strings.Contains(request, "Ideas welcome.") {
		answer.Offers = []bundle.Offer{{Target: "drafts/" + story + ".md", Citations: []string{"pitches/" + story + ".md"}, Reason: "It is by the sea.", Preview: "Mention gulls."}}
	}
	answer.Summary = "Wrote it as asked."
	answer.Files = []events.File{{Path: "drafts/" + story + ".md", Text: text + strings.Join(slices.Compact(words), "")}}
	return answer
}

// cloneRemote returns a new clone on a machine with an empty home directory, and with variables added to its environment.
func (team *team) cloneRemote(variables ...string) modelProject {
	s := newShell(team.owner.t)
	s.runGit("clone", "-q", team.url, "paper")
	return modelProject{s.cd("paper"), team.owner.recordedModel, slices.Concat(team.owner.variables, variables)}
}

// cloneRunner returns a new clone that has only the departments' keys, as a CI job does.
func (team *team) cloneRunner() modelProject {
	if team.exportedKeys == "" {
		team.exportedKeys = team.owner.runSpiral("key", "export")
	}
	return team.cloneRemote("SPIRAL_KEYS=" + team.exportedKeys)
}

// addBob runs `spiral join` as the member bob, has the owner run the command that it prints, and returns the member's clone.
func (team *team) addBob() modelProject {
	s := newShell(team.owner.t)
	joinResult := decodeLines[struct{ Command string }](s, s.runSpiral("join", team.url, "paper", "--name", "bob", "--json"))[0]
	team.owner.requireExit(0, "sh", "-c", joinResult.Command+" && spiral sync")
	member := modelProject{s.cd("paper"), team.owner.recordedModel, nil}
	member.runSpiral("sync")
	return member
}

// auditRemote returns a new clone. It fails unless the log verifies, the ledger equals the model's bill, and no request was
// served twice.
func (team *team) auditRemote() modelProject {
	freshClone := team.cloneRemote()
	freshClone.runSpiral("verify")
	freshClone.checkLedger(localRates)
	freshClone.CheckNothingServedTwice(freshClone.t)
	return freshClone
}
