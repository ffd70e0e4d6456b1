package mcp

import (
	"cmp"
	"context"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"spiral/events"
	"spiral/events/bundle"
	"spiral/events/fault"
	"spiral/events/routing"
	"spiral/events/work"
	"spiral/gateway"
	"spiral/gateway/codebase"
	"spiral/harness"
)

type itemName struct {
	Item string `json:"item" jsonschema:"the item's name, which also ends the names of its tasks"`
}

type boardQuery struct {
	State work.State `json:"state,omitempty" jsonschema:"only the items in this state, such as queued, reviewing or landed"`
}

type codeQuery struct {
	itemName
	Path       string `json:"path,omitempty" jsonschema:"a file or directory of the code; PATH:FIRST or PATH:FIRST-LAST selects lines, and empty lists the top"`
	IsNumbered bool   `json:"line_numbers,omitempty" jsonschema:"start each line with its number"`
}

type codeSearch struct {
	itemName
	Text    string `json:"text,omitempty" jsonschema:"the literal text to find"`
	Pattern string `json:"pattern,omitempty" jsonschema:"a regular expression to find, instead of text"`
	Path    string `json:"path,omitempty" jsonschema:"search only this directory or glob"`
}

type evidenceQuery struct {
	itemName
	Name string `json:"name" jsonschema:"as board_item lists it, such as verify@2"`
}

type codeEdits struct {
	Edits  []bundle.Edit `json:"edits,omitempty" jsonschema:"each replaces the one place in a file that holds old"`
	Files  []events.File `json:"files,omitempty" jsonschema:"whole texts, for new files"`
	Delete []string      `json:"delete,omitempty"`
}

func (c *codeEdits) toAnswer() bundle.Answer {
	return bundle.Answer{Files: c.Files, Delete: c.Delete, Edits: c.Edits}
}

type ciRunInput struct {
	itemName
	codeEdits
	Command string `json:"command,omitempty" jsonschema:"a shell command to run instead of the build and tests"`
}

type stepAnswer struct {
	taskName
	Token   string `json:"token" jsonschema:"the token that came with the bundle"`
	Summary string `json:"summary"`
	codeEdits
	Note       string               `json:"note,omitempty" jsonschema:"for design, research and supervise"`
	Verdict    events.VerdictResult `json:"verdict,omitempty" jsonschema:"pass or fail"`
	Findings   []events.Finding     `json:"findings,omitempty"`
	Evidence   []string             `json:"evidence,omitempty" jsonschema:"a verdict needs PATH:LINE of a changed line, and may add other lines and names from the bundle"`
	Confidence *float64             `json:"confidence,omitempty" jsonschema:"a verdict needs one, from 0 to 1"`
	Unknowns   []string             `json:"unknowns,omitzero" jsonschema:"questions for research; a verdict needs the list, even if it is empty"`
	Question   string               `json:"question,omitempty" jsonschema:"for implement and design: a question for the item's reporter, instead of a result"`
	Lesson     string               `json:"lesson,omitempty" jsonschema:"one line for your capability's memory"`
}

// maxListedItems is the maximum number of items listed, chosen so that the list is shorter than pageSize.
const maxListedItems = 100

// board_item lists an item's last maxListedCommands commands, truncated to maxListedCommandLength characters.
const maxListedCommands, maxListedCommandLength = 20, 200

func (s *server) listItemTools() []registrableTool {
	return []registrableTool{
		tool[boardQuery, textResult]{name: "board_list", title: "List the work items", handler: s.handleBoardList, description: "List the work items, a line each: name, state, route, risk and title."},
		tool[itemName, textResult]{name: "board_item", title: "Read a work item", handler: s.handleBoardItem, description: "One item as JSON: what was asked, its risk and route, the diff, its evidence and verdicts."},
		tool[codeQuery, textResult]{name: "repo_read", title: "Read the code", handler: s.handleRepoRead, description: "Read a file of the team's code, or list a directory, as an item's change leaves it."},
		tool[codeSearch, textResult]{name: "repo_search", title: "Search the code", handler: s.handleRepoSearch, description: "Find the lines that hold a text, as an item's change leaves the code."},
		tool[evidenceQuery, textResult]{name: "evidence_read", title: "Read evidence", handler: s.handleEvidenceRead, description: "The full output of a verification, or the text of a design or of research."},
		tool[ciRunInput, textResult]{
			name: "ci_run", title: "Try edits", handler: s.handleCIRun,
			description: "Run the repository's build and tests, or any command, confined, on an item's change with your edits on top. Nothing is kept: to make the edits, propose them.",
		},
		tool[stepAnswer, wakeStep]{
			name: "propose", title: "Answer a wake", effect: effectReplace, handler: s.handleProposeStep,
			description: "Answer the bundle that take_wake gave: these arguments are the JSON object that it asks for. Edits become a signed commit, which is verified before anyone reviews it.",
		},
	}
}

func (s *server) handleBoardList(_ context.Context, in boardQuery) (textResult, error) {
	items, err := s.queryTimeline().ListItems(maxListedItems, slices.DeleteFunc([]work.State{in.State}, func(state work.State) bool { return state == "" })...)
	var out strings.Builder
	for i := range items {
		item := &items[i]
		fmt.Fprintf(&out, "%s, %s, %s route, risk %s: %s\n", item.Name, item.State, cmp.Or(item.RouteName, "no"), routing.FormatScore(item.Score), item.Title)
	}
	return textResult(cmp.Or(out.String(), "There are none.\n")), err
}

func (s *server) handleBoardItem(_ context.Context, in itemName) (textResult, error) {
	item, err := s.queryTimeline().ReadItemDetail(in.Item)
	if err != nil {
		return "", err
	}
	for i := range item.Evidence {
		item.Evidence[i].Text = ""
	}
	item.Commands = item.Commands[max(len(item.Commands)-maxListedCommands, 0):]
	for i := range item.Commands {
		item.Commands[i].Command = events.TruncateLine(item.Commands[i].Command, maxListedCommandLength)
	}
	item.Patch = string(s.redactAndTruncate(item.Patch))
	encodedItem, err := encodeJSON(item)
	return textResult(encodedItem), err
}

// redactAndTruncate returns at most pageSize bytes of content. It redacts first, so that truncation cannot expose part of a
// secret.
func (s *server) redactAndTruncate(content string) textResult {
	if content = s.redactSecrets(content); len(content) > pageSize {
		content = strings.ToValidUTF8(content[:pageSize], "")
		content += fmt.Sprintf("\n(cut here, after %d lines)\n", strings.Count(content, "\n"))
	}
	return textResult(content)
}

func (s *server) handleRepoRead(ctx context.Context, in codeQuery) (textResult, error) {
	code, item, err := s.itemHandler.OpenItem(ctx, s.gateway, in.Item)
	if err != nil {
		return "", err
	}
	content, err := code.ReadPath(ctx, item.Head(), in.Path, codebase.ReadOptions{IsNumbered: in.IsNumbered})
	return s.redactAndTruncate(content), err
}

func (s *server) handleRepoSearch(ctx context.Context, in codeSearch) (textResult, error) {
	if (in.Text == "") == (in.Pattern == "") {
		return "", fault.New(fault.Usage, "repo_search needs either text or pattern").WithHint("Specify exactly one of them.")
	}
	code, item, err := s.itemHandler.OpenItem(ctx, s.gateway, in.Item)
	if err != nil {
		return "", err
	}
	matches, err := code.SearchText(ctx, item.Head(), cmp.Or(in.Pattern, regexp.QuoteMeta(in.Text)), in.Path)
	return s.redactAndTruncate(matches), err
}

func (s *server) handleEvidenceRead(_ context.Context, in evidenceQuery) (textResult, error) {
	item, err := s.queryTimeline().ReadItemDetail(in.Item)
	if err != nil {
		return "", err
	}
	for _, evidence := range slices.Backward(item.Evidence) {
		if evidence.Name == in.Name || string(evidence.Kind) == in.Name {
			return s.redactAndTruncate(evidence.Summary + "\n\n" + evidence.Text), nil
		}
	}
	return "", fault.New(fault.Refused, "%s has no evidence %q", item.Name, in.Name).WithHint("Specify an evidence name that board_item lists.")
}

func (s *server) handleCIRun(ctx context.Context, in ciRunInput) (textResult, error) {
	if in.Command != "" {
		output, err := s.itemHandler.RunTrialCommand(ctx, s.gateway, s.department, in.Item, new(in.toAnswer()), in.Command)
		return s.redactAndTruncate(output), err
	}
	outcome, err := s.itemHandler.VerifyEdits(ctx, s.gateway, s.department, in.Item, new(in.toAnswer()))
	return s.redactAndTruncate(outcome.Summary + "\n\n" + outcome.Output), err
}

func (s *server) handleProposeStep(ctx context.Context, in stepAnswer) (wakeStep, error) {
	answer := in.toAnswer()
	answer.Summary, answer.Findings, answer.Note, answer.Lesson = in.Summary, in.Findings, in.Note, in.Lesson
	answer.Verdict, answer.Evidence, answer.Confidence, answer.Unknowns = in.Verdict, in.Evidence, in.Confidence, in.Unknowns
	answer.Question = in.Question
	return s.submitAnswer(ctx, in.Task, in.Token, &answer)
}

const maxLoggedArguments = 4000

// logCall appends a tool call to the log. If it returns an error, the caller must withhold the result from the agent.
func (s *server) logCall(ctx context.Context, name, arguments, result string, callErr error) error {
	call := &events.ToolCall{Tool: name, Arguments: events.TruncateLine(s.redactSecrets(arguments), maxLoggedArguments), Result: events.NewKey(result)}
	if callErr != nil {
		call.Problem = events.TruncateLine(s.redactSecrets(callErr.Error()), maxLoggedArguments)
	}
	return s.gateway.Append(context.WithoutCancel(ctx), func(tx *gateway.Tx) error {
		currentState := tx.State()
		actor := events.Actor{Name: s.department, Role: events.Recorder, Model: harness.ExternalModel}
		_, err := tx.Add(gateway.Draft{Cause: currentState.GetLock(events.SettingsFile).LastWrite.ID, Gate: currentState.CurrentGateName(), Actor: actor, Payload: call})
		return err
	})
}
