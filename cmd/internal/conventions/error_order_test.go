package conventions

import (
	"go/ast"
	"go/types"
	"regexp"
	"strings"
	"testing"
)

// callsSafeAfterError matches the functions that only read or build an error, or release a resource.
var callsSafeAfterError = regexp.MustCompile(`(^|\.)(Err|Close|Flush|CheckPushable|New|With[A-Z]\w*|Errorf|error|translateError)$`)

// TestErrorsAreCheckedBeforeTheNextCall forbids cmp.Or(f(), g()) on errors, which runs g even after f has failed.
func TestErrorsAreCheckedBeforeTheNextCall(t *testing.T) {
	t.Parallel()
	for _, file := range parseSources(t) {
		ast.PreorderStack(file.syntax, nil, func(node ast.Node, stack []ast.Node) bool {
			if call, ok := node.(*ast.CallExpr); ok && types.ExprString(call.Fun) == "cmp.Or" && yieldsError(call, stack) {
				for _, argument := range call.Args[1:] {
					if laterCall, ok := argument.(*ast.CallExpr); ok && !callsSafeAfterError.MatchString(types.ExprString(laterCall.Fun)) {
						t.Errorf("%s: %s runs even after an earlier error", fileSet.Position(call.Pos()), types.ExprString(laterCall.Fun))
					}
				}
			}
			return true
		})
	}
}

// yieldsError reports whether a call has the variable err as an argument, is assigned to it, or is a function's error result.
func yieldsError(call *ast.CallExpr, stack []ast.Node) bool {
	isErr := func(expression ast.Expr) bool {
		return strings.HasSuffix(strings.ToLower(types.ExprString(expression)), "err")
	}
	if isErr(call.Args[0]) {
		return true
	}
	switch parent := stack[len(stack)-1].(type) {
	case *ast.AssignStmt:
		return len(parent.Lhs) == 1 && isErr(parent.Lhs[0])
	case *ast.ReturnStmt:
		var results *ast.FieldList
		for _, node := range stack {
			switch function := node.(type) {
			case *ast.FuncDecl:
				results = function.Type.Results
			case *ast.FuncLit:
				results = function.Type.Results
			}
		}
		return parent.Results[len(parent.Results)-1] == call && types.ExprString(results.List[len(results.List)-1].Type) == "error"
	}
	return false
}
