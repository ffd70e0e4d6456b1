package events_test

import (
	"go/ast"
	"go/parser"
	"go/token"
	"go/types"
	"maps"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"

	"spiral/events"
)

func TestEveryTypeHasAPayloadOfThatTypeAndAHeadline(t *testing.T) {
	for _, eventType := range events.ListTypes() {
		event := events.Event{Target: "target", Payload: eventType.NewPayload()}
		if event.Type() != eventType || event.FormatHeadline() == "" {
			t.Errorf("%s has a payload of type %s, with the headline %q", eventType, event.Type(), event.FormatHeadline())
		}
	}
}

// layers lists the code that must handle each event type. The terminal is omitted, since it prints the payload's headline.
var layers = []struct {
	name        string
	directories []string
	// exemptTypes lists the types that need no case in the layer.
	exemptTypes []events.Type
}{
	// These types need only the rules that apply to every event.
	{"rule", []string{"../gateway/rules"}, []events.Type{events.RunFailed, events.RunnerReleased, events.ToolDenied}},
	// These types update only the council and the tables that every event updates.
	{"fold", []string{"state", "work"}, []events.Type{events.ConfigChanged, events.ForeignAbsorbed, events.ToolCalled}},
	// The Board displays the event headline for these types.
	{"Board wording", []string{"../render/board"}, []events.Type{
		events.EventCarried, events.StateCarried, events.EventSuperseded, events.ForeignAbsorbed, events.ForkFunded, events.ForkPromoted,
		events.ForeignMerged, events.ForeignDecided,
		events.ItemClaimed, events.JobSubmitted, events.ReviewSubmitted, events.ReviewApproved, events.ReviewClosed,
		events.ReadmeUpdated, events.RunFailed, events.RunnerClaimed, events.RunnerReleased, events.ToolCalled, events.ToolDenied,
	}},
}

func TestEveryTypeHasItsCases(t *testing.T) {
	constants := parseTypeConstants(t)
	if registeredTypes := events.ListTypes(); !slices.Equal(slices.Sorted(maps.Keys(constants)), registeredTypes) {
		t.Fatalf("types.go declares %v, but the registry has %v", constants, registeredTypes)
	}
	for _, layer := range layers {
		cases := collectCases(t, layer.directories)
		for eventType, constant := range constants {
			payloadName := reflect.TypeOf(eventType.NewPayload()).Elem().Name()
			switch hasCase, isExempt := cases[constant] || cases[payloadName], slices.Contains(layer.exemptTypes, eventType); {
			case !hasCase && !isExempt:
				t.Errorf("%s has no %s: add a case for events.%s to %s, or an exemption to this test", eventType, layer.name, payloadName, layer.directories[0])
			case hasCase && isExempt:
				t.Errorf("%s has a %s: remove its exemption", eventType, layer.name)
			}
		}
	}
}

// parseTypeConstants maps each type that types.go declares to the name of its constant.
func parseTypeConstants(t *testing.T) map[events.Type]string {
	constants := map[events.Type]string{}
	for node := range ast.Preorder(parseFile(t, "types.go")) {
		if spec, ok := node.(*ast.ValueSpec); ok {
			constants[events.Type(strings.Trim(spec.Values[0].(*ast.BasicLit).Value, `"`))] = spec.Names[0].Name
		}
	}
	return constants
}

// collectCases returns the names in package events that the files select on: in a case clause, a type assertion, a map key or a comparison.
func collectCases(t *testing.T, directories []string) map[string]bool {
	var paths []string
	for _, directory := range directories {
		matches, err := filepath.Glob(directory + "/*.go")
		if err != nil {
			t.Fatal(err)
		}
		paths = append(paths, matches...)
	}
	names := map[string]bool{}
	for _, path := range slices.DeleteFunc(paths, func(path string) bool { return strings.HasSuffix(path, "_test.go") }) {
		for node := range ast.Preorder(parseFile(t, path)) {
			for _, expression := range listSelectors(node) {
				if name, ok := strings.CutPrefix(strings.TrimPrefix(types.ExprString(expression), "*"), "events."); ok {
					names[name] = true
				}
			}
		}
	}
	return names
}

func listSelectors(node ast.Node) []ast.Expr {
	switch node := node.(type) {
	case *ast.CaseClause:
		return node.List
	case *ast.TypeAssertExpr:
		return []ast.Expr{node.Type}
	case *ast.KeyValueExpr:
		return []ast.Expr{node.Key}
	case *ast.BinaryExpr:
		return []ast.Expr{node.Y}
	}
	return nil
}

func parseFile(t *testing.T, path string) *ast.File {
	t.Helper()
	file, err := parser.ParseFile(token.NewFileSet(), path, nil, parser.SkipObjectResolution)
	if err != nil {
		t.Fatal(err)
	}
	return file
}
