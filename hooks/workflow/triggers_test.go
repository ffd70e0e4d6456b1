package workflow

import (
	"go/ast"
	"go/parser"
	"go/token"
	"go/types"
	"maps"
	"regexp"
	"strconv"
	"strings"
	"testing"

	"go.yaml.in/yaml/v4"

	"spiral/store/forge/github"
	"spiral/store/forge/gitlab"
)

// evaluateCondition evaluates a job's `if` expression. Every value is a string, and "" is false. Lists in context are already
// joined.
func evaluateCondition(t *testing.T, condition string, context variables) bool {
	t.Helper()
	return evaluateExpression(t, condition, context) != ""
}

func evaluateExpression(t *testing.T, condition string, context variables) string {
	t.Helper()
	source := strings.NewReplacer("'", "`", ".*.", ".each.", "\n", " ").Replace(condition)
	expression, err := parser.ParseExpr(source)
	if err != nil {
		t.Fatalf("%s: %v", condition, err)
	}
	return evaluateNode(t, expression, context)
}

func evaluateNode(t *testing.T, node ast.Expr, context variables) string {
	formatBool := func(value bool) string { return map[bool]string{true: "true"}[value] }
	switch node := node.(type) {
	case *ast.ParenExpr:
		return evaluateNode(t, node.X, context)
	case *ast.BasicLit:
		text, err := strconv.Unquote(node.Value)
		if err != nil {
			t.Fatal(err)
		}
		return text
	case *ast.UnaryExpr:
		return formatBool(evaluateNode(t, node.X, context) == "")
	case *ast.BinaryExpr:
		left, right := evaluateNode(t, node.X, context), evaluateNode(t, node.Y, context)
		if node.Op == token.LOR && left != "" || node.Op == token.LAND && left == "" {
			return left
		}
		return map[token.Token]string{token.EQL: formatBool(left == right), token.NEQ: formatBool(left != right), token.LAND: right, token.LOR: right}[node.Op]
	case *ast.CallExpr:
		name, first, second := types.ExprString(node.Fun), evaluateNode(t, node.Args[0], context), evaluateNode(t, node.Args[1], context)
		if name == "join" {
			return first
		}
		matchesPattern := func(text, pattern string) bool { return regexp.MustCompile(pattern).MatchString(text) }
		functions := map[string]func(string, string) bool{"contains": strings.Contains, "startsWith": strings.HasPrefix, "endsWith": strings.HasSuffix, "matches": matchesPattern}
		return formatBool(functions[name](first, second))
	}
	return context[types.ExprString(node)]
}

const (
	departmentEmail = "camera@department.spiral"
	councilComment  = "Recorded.\n\n<!-- spiral:0123 -->"
)

func newPushEvent(authors ...string) variables {
	return variables{
		"github.event_name": "push", "github.event.head_commit.author.email": authors[len(authors)-1],
		"github.event.commits.each.author.email": strings.Join(authors, " "),
	}
}

// newPullEvent is an event on a pull request that the account "bot" opened.
func newPullEvent(name, action, sender, comment string) variables {
	event := variables{"github.event_name": name, "github.event.action": action, "github.event.sender.id": sender, "github.event.comment.body": comment}
	if name == "issue_comment" {
		maps.Copy(event, variables{"github.event.issue.pull_request": "1", "github.event.issue.user.id": "bot"})
	} else {
		maps.Copy(event, variables{"github.event.pull_request": "1", "github.event.pull_request.user.id": "bot"})
	}
	return event
}

func TestOnlyPeopleStartJobsOnGitHub(t *testing.T) {
	jobByName := parseJobs(t, github.Driver, testOptions)
	for _, test := range []struct {
		name, jobs string
		event      variables
		expected   bool
	}{
		{"the council's push", "spiral-check spiral-run", newPushEvent(departmentEmail, departmentEmail), false},
		{"an owner's push", "spiral-check spiral-run", newPushEvent(departmentEmail, "ann@owner.spiral"), true},
		{"a member's note before a free render", "spiral-check spiral-run", newPushEvent("bob@member.spiral", departmentEmail), true},
		{"a plain git commit", "spiral-check spiral-run", newPushEvent("eve@example.com"), true},
		{"the schedule", "spiral-run", variables{"github.event_name": "schedule"}, true},
		{"the council's push to a review", "spiral-check", variables{"github.event_name": "workflow_run"}, true},
		{"the council's push to a review", "spiral-wake", newPullEvent("pull_request", "synchronize", "bot", ""), false},
		{"a committed suggestion", "spiral-wake", newPullEvent("pull_request", "synchronize", "ann", ""), true},
		{"a merge by the token's owner", "spiral-wake", newPullEvent("pull_request", "closed", "bot", ""), true},
		{"the council's review", "spiral-wake", newPullEvent("pull_request_review", "submitted", "bot", ""), false},
		{"a person's review", "spiral-wake", newPullEvent("pull_request_review", "submitted", "ann", ""), true},
		{"the council's reply on a line", "spiral-wake", newPullEvent("pull_request_review_comment", "created", "bot", councilComment), false},
		{"the council's comment", "spiral-run", newPullEvent("issue_comment", "created", "bot", councilComment), false},
		{"a comment by the token's owner", "spiral-run", newPullEvent("issue_comment", "created", "bot", "/answer X yes"), true},
		{"a comment that quotes the council", "spiral-run", newPullEvent("issue_comment", "created", "ann", "> "+councilComment), true},
	} {
		for name := range strings.FieldsSeq(test.jobs) {
			if actual := evaluateCondition(t, jobByName[name].If, test.event); actual != test.expected {
				t.Errorf("%s starts %s: %t, expected %t", test.name, name, actual, test.expected)
			}
		}
	}
}

func TestOnlyPeopleStartPipelinesOnGitLab(t *testing.T) {
	var pipelineFile struct {
		Workflow struct{ Rules []struct{ If, When string } }
	}
	if err := yaml.Unmarshal([]byte(generateWorkflows(t, gitlab.Driver, testOptions)[0].Text), &pipelineFile); err != nil {
		t.Fatal(err)
	}
	regexpMatch := regexp.MustCompile(`\$(\w+) =~ /(.*)/`)
	startsPipeline := func(source, branch, author string) bool {
		context := variables{"CI_PIPELINE_SOURCE": source, "CI_COMMIT_BRANCH": branch, "CI_COMMIT_AUTHOR": "Name <" + author + ">"}
		for _, rule := range pipelineFile.Workflow.Rules {
			condition := strings.ReplaceAll(regexpMatch.ReplaceAllString(rule.If, "matches($1, '$2')"), "$CI_", "CI_")
			if evaluateCondition(t, condition, context) {
				return rule.When != "never"
			}
		}
		return false
	}
	for _, test := range []struct {
		source, branch, author string
		expected               bool
	}{
		{"push", "main", departmentEmail, false}, {"push", "review/1", departmentEmail, false},
		{"push", "main", "ann@owner.spiral", true}, {"push", "main", "eve@example.com", true},
		{"schedule", "main", departmentEmail, true}, {"web", "main", departmentEmail, true}, {"merge_request_event", "", departmentEmail, true},
	} {
		if actual := startsPipeline(test.source, test.branch, test.author); actual != test.expected {
			t.Errorf("%+v starts a pipeline: %t", test, actual)
		}
	}
}
