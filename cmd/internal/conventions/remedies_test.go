package conventions

import (
	"go/ast"
	"go/token"
	"go/types"
	"regexp"
	"strconv"
	"strings"
	"testing"

	"spiral/events/fault"
	"spiral/render/terminal"
)

var (
	errorConstructor = regexp.MustCompile(`(^fault\.New|^fmt\.Errorf|^errors\.New|\.WithHint|NewViolation)$`)
	// commandOrFlag matches a spiral command or a long flag, once otherCommand has removed the commands of other programs.
	commandOrFlag = regexp.MustCompile("`spiral\\b|(^|[ \"])--[a-z]{3}")
	otherCommand  = regexp.MustCompile("`git [^`]*`")
)

func TestErrorsBelowTheInterfacesNameNoCommand(t *testing.T) {
	t.Parallel()
	for _, file := range parseSources(t) {
		if file.isTest() || file.isUnder("cmd", "render") {
			continue
		}
		for node := range ast.Preorder(file.syntax) {
			call, ok := node.(*ast.CallExpr)
			if !ok || !errorConstructor.MatchString(types.ExprString(call.Fun)) {
				continue
			}
			for _, argument := range call.Args {
				if text := types.ExprString(argument); commandOrFlag.MatchString(otherCommand.ReplaceAllString(text, "")) {
					t.Errorf("%s: use WithStep, since this names a command or a flag: %s", fileSet.Position(argument.Pos()), text)
				}
			}
		}
	}
}

// listActions returns the constants of events/fault/actions.go by their qualified names.
func listActions(t *testing.T) map[string]fault.Action {
	t.Helper()
	actions := map[string]fault.Action{}
	for _, file := range parseSources(t) {
		if file.path != "events/fault/actions.go" {
			continue
		}
		for node := range ast.Preorder(file.syntax) {
			if constant, ok := node.(*ast.ValueSpec); ok {
				value, err := strconv.Unquote(types.ExprString(constant.Values[0]))
				if err != nil {
					t.Fatal(err)
				}
				actions["fault."+constant.Names[0].Name] = fault.Action(value)
			}
		}
	}
	if len(actions) == 0 {
		t.Fatal("found no action")
	}
	return actions
}

func TestEachActionIsUsedWithTheArgumentsOfItsWording(t *testing.T) {
	t.Parallel()
	actions, isActionUsed := listActions(t), map[string]bool{}
	for _, file := range parseSources(t) {
		if file.isTest() || strings.HasPrefix(file.path, "render/") && strings.HasSuffix(file.path, "/remedies.go") {
			continue
		}
		ast.PreorderStack(file.syntax, nil, func(node ast.Node, stack []ast.Node) bool {
			if selector, ok := node.(*ast.SelectorExpr); ok && actions[types.ExprString(selector)] != "" {
				name := types.ExprString(selector)
				isActionUsed[name] = true
				if count, isStep := countStepArguments(stack[len(stack)-1]); isStep {
					checkWording(t, selector.Pos(), actions[name], count)
				}
			}
			return true
		})
	}
	for name := range actions {
		if !isActionUsed[name] {
			t.Errorf("%s is not used", name)
		}
	}
}

// countStepArguments returns the number of arguments that the parent node passes to its action, if parent creates a remedy step.
func countStepArguments(parent ast.Node) (count int, isStep bool) {
	switch parent := parent.(type) {
	case *ast.KeyValueExpr:
		return 0, true
	case *ast.CallExpr:
		name := types.ExprString(parent.Fun)
		if strings.HasSuffix(name, "ListAllowSteps") {
			return 1, true
		}
		return len(parent.Args) - 1, strings.HasSuffix(name, "WithStep") || name == "fault.NewRemedy"
	}
	return 0, false
}

func checkWording(t *testing.T, position token.Pos, action fault.Action, argumentCount int) {
	t.Helper()
	if text := terminal.DescribeRemedy(fault.NewRemedy(action, make([]string, argumentCount)...)); text == "" || strings.Contains(text, "%!") {
		t.Errorf("%s: action %s with %d arguments is worded as %q", fileSet.Position(position), action, argumentCount, text)
	}
}
