//go:build unix

package items

import (
	"context"
	"encoding/json"
	"testing"

	"spiral/events"
	"spiral/events/bundle"
	"spiral/events/work"
	"spiral/gateway/calls"
	"spiral/gateway/providers/prices"
	"spiral/gateway/providers/provider"
)

// agentProgram is a provider that passes every review, and runs each session with the next of sessions.
type agentProgram struct {
	sessions []func(session *provider.ToolSession, callTool func(bundle.ToolUse) string) provider.StopReason
}

func (p *agentProgram) SendPrompt(ctx context.Context, prompt *provider.Prompt) (provider.Reply, error) {
	reply, answer := provider.Reply{Stop: provider.Finished, Usage: &provider.Usage{}}, newVerdictAnswer(events.Pass, "status.txt:1")
	if prompt.Session != nil {
		runSession := p.sessions[0]
		p.sessions, answer, reply.Usage.Input = p.sessions[1:], bundle.Answer{Summary: "Fix it."}, 10_000
		reply.Stop = runSession(prompt.Session, func(use bundle.ToolUse) string {
			arguments, _ := json.Marshal(use) // a ToolUse has only strings
			result, _ := prompt.Session.CallTool(ctx, provider.ToolCall{Name: string(use.Tool), Arguments: string(arguments)})
			return result
		})
	}
	if err := ctx.Err(); err != nil {
		return reply, err
	}
	text, err := json.Marshal(answer)
	reply.Text = string(text)
	return reply, err
}

func TestAgentProgramWorksWithinTheCapAndKeepsItsWork(t *testing.T) {
	f := newItemFixture(t, map[string]string{"status.txt": "old\n"})
	ctx, cancel := context.WithCancel(t.Context())
	getAllowance := func() (capAmount, usedAmount events.USD) {
		allowance := f.gateway.State().GetAllowance(events.ProjectScope)
		return events.USD(allowance.Cap), events.USD(allowance.UsedAmount)
	}
	program := new(agentProgram)
	program.sessions = append(program.sessions, func(session *provider.ToolSession, callTool func(bundle.ToolUse) string) provider.StopReason {
		if capAmount, usedAmount := getAllowance(); usedAmount != session.MaxCost || usedAmount > capAmount || usedAmount < capAmount/4 {
			t.Errorf("the session may spend %s, with %s reserved under a cap of %s", session.MaxCost, usedAmount, capAmount)
		}
		callTool(newEdit("status.txt", "old", "half"))
		callTool(newCommand("cp status.txt copy.txt"))
		cancel()
		return provider.Finished
	}, func(_ *provider.ToolSession, callTool func(bundle.ToolUse) string) provider.StopReason {
		assertContains(t, callTool(bundle.ToolUse{Tool: bundle.RepoRead, Path: "copy.txt"}), "these files are kept: copy.txt status.txt]", "half")
		assertContains(t, callTool(bundle.ToolUse{Tool: bundle.ReadEvents}), "does not let it use")
		callTool(newEdit("status.txt", "half", "fixed"))
		return provider.OverLimit
	}, func(*provider.ToolSession, func(bundle.ToolUse) string) provider.StopReason { return provider.Finished })
	model := &calls.TextModel{
		Provider: program, Price: prices.Price{Rates: prices.Rates{Input: 10 * events.Dollar}}, Redact: f.gateway.Keys.Secrets.Redact,
		Capabilities: bundle.Traits{WindowTokens: 200_000, MaxOutputTokens: 1000, IsAgent: true},
	}
	if item, _ := f.runSteps(ctx, model); item.Next.State != work.Implementing {
		t.Fatalf("decision = %+v, expected an interrupted step", item.Next)
	}

	clone := t.TempDir()
	f.runGit("clone", "-q", "--no-local", ".", clone)
	f.repository.Dir, f.cacheDirectory = clone, t.TempDir()
	if item, err := f.runSteps(t.Context(), model); err != nil || item.Next.State != work.Landed {
		t.Fatalf("decision = %+v, err = %v; expected a landed item", item.Next, err)
	}
	if text := f.runGit("show", "main:status.txt", "main:copy.txt"); text != "fixed\nhalf" {
		t.Errorf("the landed files have %q", text)
	}
	if _, usedAmount := getAllowance(); usedAmount != 3*events.Dollar/10 {
		t.Errorf("%s is booked, expected three sessions of $0.10", usedAmount)
	}
}
