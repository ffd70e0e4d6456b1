//go:build unix

package items

import (
	"context"
	"encoding/json"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"spiral/events"
	"spiral/events/bundle"
	"spiral/events/routing"
	"spiral/events/work"
	"spiral/gateway/gatewaytest"
	"spiral/store/credentials/credentialstest"
)

// loopModel is a language model that passes every review, and answers each turn of implement with answerTurn.
type loopModel struct {
	answerTurn   func(request *bundle.Request) bundle.Answer
	windowTokens int64
	isUnpriced   bool
	// requests lists the requests of implement.
	requests []*bundle.Request
}

// newLoopModel returns a model that makes the calls of turns in order, and is done with the last.
func newLoopModel(turns ...[]bundle.ToolUse) *loopModel {
	return &loopModel{windowTokens: 200_000, answerTurn: func(request *bundle.Request) bundle.Answer {
		if request.Turn > len(turns) {
			return bundle.Answer{Summary: "Fix it."}
		}
		return bundle.Answer{Calls: turns[request.Turn-1], IsDone: request.Turn == len(turns), Summary: "Fix it."}
	}}
}

func (*loopModel) SupportsRole(events.Role) bool                         { return true }
func (*loopModel) EstimateMaxCost(*bundle.Request) events.Cost           { return events.Cost{} }
func (*loopModel) WaitUntilReady(context.Context, *bundle.Request) error { return nil }

func (m *loopModel) Traits() bundle.Traits {
	return bundle.Traits{WindowTokens: m.windowTokens, MaxOutputTokens: 1000, HasNativeTools: true, Unpriced: m.isUnpriced}
}

func (m *loopModel) Call(ctx context.Context, request *bundle.Request) (string, events.Charge, error) {
	answer := newVerdictAnswer(events.Pass, "status.txt:1")
	answer.Evidence = append(answer.Evidence, request.ChangedLines...)
	if routing.Step(request.Task) == routing.Implement {
		m.requests, answer = append(m.requests, request), m.answerTurn(request)
	}
	if err := ctx.Err(); err != nil {
		return "", events.Charge{}, err
	}
	text, err := json.Marshal(answer)
	return string(text), events.Charge{}, err
}

// listResults returns the tool results in the last request.
func (m *loopModel) listResults() (results []string) {
	if len(m.requests) == 0 {
		return nil
	}
	for _, file := range m.requests[len(m.requests)-1].ListFiles(bundle.Result) {
		results = append(results, file.Text)
	}
	return results
}

func newCommand(line string) bundle.ToolUse { return bundle.ToolUse{Tool: bundle.CIRun, Input: line} }

func newEdit(path, oldText, newText string) bundle.ToolUse {
	return bundle.ToolUse{Tool: bundle.RepoEdit, Path: path, Old: oldText, New: newText}
}

func (f *itemFixture) runUntilLanded(model *loopModel) {
	f.t.Helper()
	if item, err := f.runSteps(f.t.Context(), model); err != nil || item.Next.State != work.Landed {
		f.t.Fatalf("decision = %+v, err = %v, results = %q; expected a landed item", item.Next, err, model.listResults())
	}
}

func assertContains(t *testing.T, text string, expectedTexts ...string) {
	t.Helper()
	for _, expected := range expectedTexts {
		if !strings.Contains(text, expected) {
			t.Errorf("%q is not in:\n%s", expected, text)
		}
	}
}

func TestLoopKeepsOnlyAllowedChanges(t *testing.T) {
	password, keyLine := credentialstest.RandomText(2, credentialstest.Base62, 20), credentialstest.RandomText(1, credentialstest.Base62, 70)
	f := newItemFixture(t, map[string]string{
		"status.txt": "first\nbroke\nlast\n", "old.txt": "moved\n", "logo.png": "\x00image", "tool.sh": "true\n", ".gitignore": "*.log\n", ".env": "WORD=" + password + "\n",
	})
	f.isConfined = true
	f.runGit("commit", "-qm", "On another branch", "--allow-empty")
	f.runGit("branch", "private")
	f.runGit("reset", "-q", "HEAD^")
	model := newLoopModel(
		[]bundle.ToolUse{
			newCommand("mv old.txt new.txt; mv logo.png icon.png; chmod +x tool.sh; echo kept | tee a.log $TMPDIR/a $GOCACHE.a; cat .env"),
			newCommand("ln -s /etc/passwd link; mkdir -p sub/.GIT locked; echo >sub/.GIT/config; mkfifo pipe; printf '\\0' >binary; rm .env; echo text >locked/a; chmod 0 locked/a locked"),
			newCommand("echo '-----BEGIN PRIVATE'' KEY-----' >key.txt; echo " + keyLine + " >>key.txt; echo '-----END PRIVATE'' KEY-----' >>key.txt"),
			newCommand("cp .env settings.txt"),
			newCommand("mkdir many; cd many; touch $(seq 201)"),
			newCommand("cat a.log $TMPDIR/a $GOCACHE.a; git status --short; git log --format=%s; git cat-file --batch-all-objects --batch-check | grep -c commit"),
		},
		[]bundle.ToolUse{newEdit("status.txt", "first", "start"), newEdit("status.txt", "  broke\nlast!", "x"), newEdit("absent.txt", "a", "b"), newCommand("touch skipped")},
		[]bundle.ToolUse{{Tool: bundle.RepoRead, Path: "status.txt:1-2"}, {Tool: bundle.RepoSearch, Input: "^(mov|tru)ed?$", Path: "*.txt"}},
		[]bundle.ToolUse{newEdit("status.txt", "broke", "broken"), newCommand("! grep broken status.txt")},
	)
	answerTurn := model.answerTurn
	model.answerTurn = func(request *bundle.Request) bundle.Answer {
		if request.Turn == 5 {
			return bundle.Answer{Calls: []bundle.ToolUse{newEdit("status.txt", "broken", "fixed"), newCommand("! grep broken status.txt")}, IsDone: true, Summary: "Fix it."}
		}
		return answerTurn(request)
	}
	f.runUntilLanded(model)

	results := model.listResults()
	for index, expectedTexts := range [][]string{
		{"credential-file", "[exit 0]\n[changed icon.png logo.png new.txt old.txt tool.sh]"},
		{"[changed locked/a]", `"link" makes a symbolic link`, `"sub/.GIT" is inside .git`, `"pipe" makes a special file`, `"binary" writes a binary file`, `".env" changes a file that stores credentials`},
		{"all of them: the diff would show"},
		{"all of them: the diff would copy .env"},
		{"all of them: the change would touch 207 files"},
		{"kept\nkept\nkept\n D logo.png\n D old.txt\n M tool.sh\n?? icon.png\n?? locked/\n?? new.txt\nStart\n1\n"},
		{"No edit was applied", "The nearest text is:\n2\tbroke\n3\tlast\n", `"absent.txt" replaces text in a file that does not exist`},
		{"Skipped."}, {"Skipped."}, {"Skipped."},
		{"1\tfirst\n2\tbroke\n"}, {"new.txt:1: moved\n"},
		{"Edited."}, {"broken\n[exit 1]"}, {"not final"},
	} {
		assertContains(t, results[index], expectedTexts...)
	}
	if text := model.requests[4].FormatText(); strings.Contains(text, password) {
		t.Errorf("the request has the password of .env:\n%s", text)
	}
	const expectedSummary = "create mode 100644 icon.png\n create mode 100644 locked/a\n delete mode 100644 logo.png\n create mode 100644 new.txt\n delete mode 100644 old.txt\n mode change 100644 => 100755 tool.sh"
	if summary, status := f.runGit("diff", "--summary", "--no-renames", "main^", "main"), f.runGit("show", "main:status.txt"); summary != expectedSummary || status != "first\nfixed\nlast" {
		t.Errorf("the landed commit has status.txt = %q and the summary:\n%s", status, summary)
	}
	if workspaces, _ := filepath.Glob(f.cacheDirectory + "/items/*/*"); len(workspaces) > 0 {
		t.Errorf("the workspaces %q remain after the item landed", workspaces)
	}
}

func TestLoopResumesFromTheLogAlone(t *testing.T) {
	f := newItemFixture(t, map[string]string{"status.txt": "old\n"})
	counterPath := filepath.Join(t.TempDir(), "runs")
	turns := [][]bundle.ToolUse{
		{newCommand("echo >>" + counterPath + "; date +%N | tee generated.txt; chmod +x generated.txt")},
		{newEdit("status.txt", "old", "fixed"), newCommand("echo >>" + counterPath + "; cp generated.txt copy.txt")},
		{newCommand("cmp generated.txt copy.txt && test -x generated.txt && test $(wc -l <" + counterPath + ") = 2")},
	}
	ctx, cancel := context.WithCancel(t.Context())
	interruptedModel := newLoopModel(turns...)
	answerTurn := interruptedModel.answerTurn
	interruptedModel.answerTurn = func(request *bundle.Request) bundle.Answer {
		if request.Turn == 1 && len(request.Rejected) == 0 {
			return bundle.Answer{Calls: []bundle.ToolUse{{Tool: "unknown"}}}
		} else if request.Turn == 3 {
			cancel()
		}
		return answerTurn(request)
	}
	if item, _ := f.runSteps(ctx, interruptedModel); item.Next.State != work.Implementing || len(interruptedModel.requests) != 4 {
		t.Fatalf("decision = %+v after %d calls, expected an interruption in the fourth call", item.Next, len(interruptedModel.requests))
	}

	clone := t.TempDir()
	f.runGit("clone", "-q", "--no-local", ".", clone)
	f.repository.Dir, f.cacheDirectory = clone, t.TempDir()
	model := newLoopModel(turns...)
	f.runUntilLanded(model)
	if len(model.requests) != 1 || model.requests[0].FormatText() != interruptedModel.requests[3].FormatText() {
		t.Errorf("the resumed step made %d calls, expected only the interrupted one", len(model.requests))
	}
}

func TestLoopIsBoundedAndItsRecordsAreIncremental(t *testing.T) {
	for name, test := range map[string]struct {
		model                         *loopModel
		lineCount, minTurns, maxTurns int
	}{
		"by turns":  {&loopModel{windowTokens: 8000}, 20, 150, 150},
		"by tokens": {&loopModel{windowTokens: 200_000, isUnpriced: true}, 1000, 30, 80},
	} {
		t.Run(name, func(t *testing.T) {
			f, model := newItemFixture(t, map[string]string{"status.txt": "old\n", "long.txt": strings.Repeat("a line of thirty or so bytes\n", test.lineCount)}), test.model
			model.answerTurn = func(request *bundle.Request) bundle.Answer {
				if strings.Contains(request.BuildPrompt().Tail, "last turn") && len(request.Rejected) > 0 {
					return bundle.Answer{Calls: []bundle.ToolUse{newEdit("status.txt", "old", "fixed")}, IsDone: true, Summary: "Fix it."}
				}
				return bundle.Answer{Calls: []bundle.ToolUse{{Tool: bundle.RepoRead, Path: "long.txt"}}, Summary: fmt.Sprint("Turn ", request.Turn)}
			}
			f.runUntilLanded(model)
			turnCount := len(model.requests) - 1
			if turnCount < test.minTurns || turnCount > test.maxTurns {
				t.Fatalf("the loop had %d turns, expected %d to %d", turnCount, test.minTurns, test.maxTurns)
			}
			assertContains(t, model.requests[turnCount-2].BuildPrompt().Tail, "one more")
			assertContains(t, model.requests[turnCount].FormatText(), "dropped to fit the context")
			extensionCount, previousPrefix := 0, ""
			for _, request := range model.requests[:turnCount] {
				prompt := request.BuildPrompt()
				prefix := strings.TrimSuffix(request.FormatText(), prompt.Tail)
				if strings.HasPrefix(prefix, previousPrefix) && len(request.Parts)-request.Continues.PartCount == 3 {
					extensionCount++
				}
				if previousPrefix = prefix; request.Size() > int(model.windowTokens)*3 {
					t.Fatalf("the request of turn %d has %d bytes", request.Turn, request.Size())
				}
			}
			if extensionCount < turnCount*3/4 {
				t.Errorf("%d of %d requests extend the previous prefix and record only one turn, expected three quarters", extensionCount, turnCount)
			}
			lastRequest := model.requests[turnCount]
			record, err := lastRequest.EncodeRecord()
			gatewaytest.Must(t, err)
			hash, err := f.gateway.HashRecord(record)
			gatewaytest.Must(t, err)
			if recorded, err := bundle.ReadRequest(hash, f.gateway.ReadRecordText); err != nil || !slices.EqualFunc(recorded.Parts, lastRequest.Parts, bundle.Part.HasSameContent) {
				t.Errorf("the recorded request differs from the one that was sent: %v", err)
			}
		})
	}
}
