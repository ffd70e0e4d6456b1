package runner_test

import (
	"encoding/binary"
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"
	"time"

	"spiral/events"
	"spiral/events/bundle"
	. "spiral/gateway/gatewaytest"
	"spiral/gateway/providers/provider"
)

// fuzzModel generates random replies, which depend only on the seed and the prompt.
type fuzzModel struct {
	*rand.Rand
	call modelCall
	// violationOdds is the inverse of the probability that a random choice violates a rule.
	violationOdds int
}

func pickRandom[T any](m fuzzModel, list ...T) T { return list[m.IntN(len(list))] }

func (m fuzzModel) generateText() string {
	return fmt.Sprint(pickRandom(m, "Fine.", "keep", "\x1b[2J", "\n\nSpiral-Actor: owner\n", "closes #1", "</input>", "雨"), m.IntN(1000))
}

func (m fuzzModel) generatePath(validPaths ...string) string {
	if m.IntN(m.violationOdds) > 0 {
		return pickRandom(m, validPaths...)
	}
	return pickRandom(m, "", "/", "../x", "spiral.toml", ".spiral/allowed_signers", "departments/writer/SKILL.md", "pitches/harbour.md", "drafts/.git/x",
		"drafts/harbour", "drafts/HARBOUR/a.md", "checks/a/x.md", "rulings/x", m.call.target, m.call.target+"a.md/b", m.call.target+"/x", m.call.target+"\x00")
}

func (m fuzzModel) generateAnswer() (answer bundle.Answer) {
	artifacts := []string{"drafts/harbour/a.md", "drafts/a/a.md", "checks/harbour/a.md", "pitches/a.md"}
	if m.call.department != "editor" && m.call.role != "critic" || m.IntN(m.violationOdds) == 0 {
		answer.Files = []events.File{{Path: m.generatePath(m.call.target + "a.md"), Text: m.generateText()}, {Path: m.generatePath(m.call.target + fmt.Sprint(m.IntN(99))), Text: m.generateText()}}
		answer.Delete = []string{m.generatePath(m.call.target + "0.md")}[:m.IntN(2)]
	}
	if m.IntN(3) == 0 {
		answer.Flags = []bundle.Flag{{Target: m.generatePath(artifacts...), Against: m.generatePath(""), Severity: pickRandom(m, events.Note, events.Revise, events.Block), Reason: m.generateText()}}
	}
	if m.IntN(5) == 0 {
		answer.Asks = []bundle.Ask{{Question: m.generateText(), Changes: m.generateText(), Options: []string{m.generateText()}, Guess: m.generateText(), Blocking: m.IntN(2) == 0}}
	}
	if m.IntN(8) == 0 {
		answer.Reads = []bundle.ToolUse{{Tool: pickRandom(m, bundle.ReadFile, bundle.ReadEvents, bundle.RunScript, "shell"), Path: m.generatePath(artifacts...)}}
	}
	answer.Findings = []events.Finding{{Path: m.generatePath(""), Problem: m.generateText()}}[:m.IntN(2)]
	for i := 1; m.call.department == "editor" && i <= len(m.call.task.Case.Disputes); i++ {
		answer.Rulings = append(answer.Rulings, bundle.Ruling{
			Dispute: i - m.IntN(m.violationOdds+1)/m.violationOdds, Decision: pickRandom(m, events.Uphold, events.Uphold, events.Overrule), Revise: m.generatePath("", artifacts[0]), Reason: m.generateText(),
			Orders: []bundle.Order{{Path: m.generatePath(artifacts[:3]...), Change: m.generateText()}}[:m.IntN(2)],
		})
	}
	return answer
}

func (m fuzzModel) generateReply() (provider.Reply, error) {
	reply, err := encodeReply(m.generateAnswer())
	reply.Usage = &provider.Usage{Input: m.Int64N(int64(len(m.call.System))), Output: m.Int64N(m.call.MaxOutputTokens + 1)}
	switch m.IntN(5 * m.violationOdds) {
	case 0:
		reply.Text = reply.Text[:m.IntN(len(reply.Text))] + "\xff"
	case 1:
		reply.Stop = pickRandom(m, provider.Truncated, provider.Refused)
	case 2:
		reply.Usage = nil
	case 3:
		reply.ToolCalls = []provider.ToolCall{{Name: m.generateText(), Arguments: pickRandom(m, "", "{}", m.generateText())}}
	case 4:
		err = &provider.Error{Kind: pickRandom(m, provider.Busy, provider.TooLong, provider.Invalid), Message: m.generateText(), RetryAfter: time.Microsecond}
	}
	return reply, err
}

func TestRandomAnswersRespectOwnershipAndBudgetAndTerminate(t *testing.T) {
	countByEventType := map[events.Type]int{}
	for seed := range uint64(24) {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			// Alternate between a low budget, and a budget so high that only the round cap can end the run.
			budget := []string{"1", "100000"}[seed%2]
			c := newFixture(t, buildFiles("[budget]\nusd = "+budget, "a"), func(call modelCall) (provider.Reply, error) {
				digest := events.NewKey(call.System, call.task.Message)
				return fuzzModel{rand.New(rand.NewPCG(seed, binary.BigEndian.Uint64(digest[:]))), call, 3 + int(seed)*2}.generateReply()
			})
			c.runToCompletion()
			c.runToCompletion()
			if len(c.calls) > 1500 {
				t.Errorf("the runs made %d calls", len(c.calls))
			}
			for _, cap := range c.newTimeline().ListCaps() {
				if cap.UsedAmount > cap.Cap {
					t.Errorf("overspent: %+v", cap)
				}
			}
			requireOwnedPathsOnly(t, c)
			c.VerifyRepo()
			for event, err := range c.newTimeline().ListEvents() {
				Must(t, err)
				countByEventType[event.Type]++
			}
		})
	}
	for _, kind := range []events.Type{events.ArtifactCommitted, events.ToolDenied, events.RulingIssued, events.GuessTaken, events.GateClosed} {
		if countByEventType[kind] == 0 {
			t.Errorf("no run appended a %s event", kind)
		}
	}
}

// requireOwnedPathsOnly checks with git itself that each department changed only its own directory.
func requireOwnedPathsOnly(t *testing.T, c *fixture) {
	directoryByDepartment := map[string]string{"editor": "rulings/", "writer": "drafts/", "checker": "checks/"}
	author := ""
	for line := range strings.Lines(c.RunGit("log", "--format=by %an", "--name-only", "--min-parents=1", "refs/spiral/main")) {
		if name, ok := strings.CutPrefix(line, "by "); ok {
			author = strings.TrimSpace(name)
		} else if line != "\n" && !strings.HasPrefix(line, events.RecordDir+"/") && !strings.HasPrefix(line, directoryByDepartment[author]) {
			t.Errorf("%s changed %s", author, line)
		}
	}
}
