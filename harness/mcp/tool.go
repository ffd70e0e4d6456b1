package mcp

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"reflect"
	"strings"

	"github.com/google/jsonschema-go/jsonschema"
	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"spiral/events"
	"spiral/events/fault"
)

// effect classifies what a tool can do to the project. Clients use it to decide when to ask their user for permission.
type effect int

const (
	effectRead effect = iota
	effectAppend
	effectReplace
)

// unstructuredResult is a result without an output schema. Every other result type has one.
type unstructuredResult interface{ buildContent(*server) []sdk.Content }

// textResult is prose or JSON that is returned as plain text.
type textResult string

func (r textResult) buildContent(s *server) []sdk.Content { return s.newTextContent(string(r)) }

// tool defines one MCP tool. Its schemas are derived from In and Out.
type tool[In, Out any] struct {
	name, title, description string
	effect                   effect
	handler                  func(context.Context, In) (Out, error)
}

type registrableTool interface {
	registerTool(*server, *sdk.Server) error
}

func (t tool[In, Out]) registerTool(s *server, sdkServer *sdk.Server) (err error) {
	definition := &sdk.Tool{Name: t.name, Title: t.title, Description: t.description, Annotations: &sdk.ToolAnnotations{
		ReadOnlyHint: t.effect == effectRead, DestructiveHint: new(t.effect == effectReplace), OpenWorldHint: new(false),
	}}
	if definition.InputSchema, err = buildSchema[In](); err != nil {
		return err
	}
	if _, isUnstructured := any(*new(Out)).(unstructuredResult); !isUnstructured {
		if definition.OutputSchema, err = buildSchema[Out](); err != nil {
			return err
		}
	}
	sdk.AddTool(sdkServer, definition, func(ctx context.Context, _ *sdk.CallToolRequest, in In) (*sdk.CallToolResult, any, error) {
		return t.handleCall(ctx, s, in), nil, nil
	})
	return nil
}

func (t tool[In, Out]) handleCall(ctx context.Context, s *server, in In) *sdk.CallToolResult {
	s.mu.Lock()
	defer s.mu.Unlock()
	result, err := t.runHandler(ctx, s, in)
	if err != nil {
		result = s.newErrorResult(err)
	}
	if s.itemHandler != nil {
		arguments, _ := encodeJSON(in) // the arguments were decoded from JSON, so encoding cannot fail
		encodedResult, _ := encodeJSON(result.Content)
		if err := s.logCall(ctx, t.name, arguments, encodedResult, err); err != nil {
			return s.newErrorResult(err)
		}
	}
	// Update the checkout even after an error, because a refused call may have appended a denial or an unusable answer.
	if t.effect != effectRead || s.itemHandler != nil {
		result.Content = append(result.Content, s.updateCheckout(ctx)...)
	}
	return result
}

func (t tool[In, Out]) runHandler(ctx context.Context, s *server, in In) (*sdk.CallToolResult, error) {
	if err := s.gateway.Refresh(ctx); err != nil {
		return nil, err
	}
	if _, err := s.resolveDepartment(); err != nil {
		return nil, err
	}
	out, err := t.handler(ctx, in)
	if err = cmp.Or(s.gateway.State().Err(), err); err != nil {
		return nil, err
	}
	if result, ok := any(out).(unstructuredResult); ok {
		return &sdk.CallToolResult{Content: result.buildContent(s)}, nil
	}
	encodedOutput, err := encodeJSON(out)
	return &sdk.CallToolResult{Content: s.newTextContent(encodedOutput), StructuredContent: json.RawMessage(s.redactSecrets(encodedOutput))}, err
}

func (s *server) newTextContent(text string) []sdk.Content {
	return []sdk.Content{&sdk.TextContent{Text: s.redactSecrets(text)}}
}

// newErrorResult returns err as a tool error instead of a protocol error, so that the model receives the message.
func (s *server) newErrorResult(err error) *sdk.CallToolResult {
	kind, hint := fault.FindKind(err), s.describeRemedy(fault.FindRemedy(err))
	defaultHint := "Tell the person that you work for."
	if kind == fault.Refused {
		defaultHint = "Mend the call if you can. Only the project's owner can change an allowlist."
	}
	return &sdk.CallToolResult{IsError: true, Content: s.newTextContent(fmt.Sprintf("%v\n%s", err, cmp.Or(hint, defaultHint)))}
}

// updateCheckout updates the work tree. The events are already in the log, so a failure is returned only as a notice.
func (s *server) updateCheckout(ctx context.Context) []sdk.Content {
	checkoutErr, err := s.gateway.UpdateCheckout(ctx)
	if err != nil {
		checkoutErr = err
	}
	if checkoutErr == nil {
		return nil
	}
	return s.newTextContent(fmt.Sprintf("The files on disk stay behind the log, so use read_file, and tell the person: %v. %s", checkoutErr, s.describeRemedy(fault.FindRemedy(checkoutErr))))
}

func encodeJSON[T any](value T) (string, error) {
	var out strings.Builder
	encoder := json.NewEncoder(&out)
	encoder.SetEscapeHTML(false)
	err := encoder.Encode(value)
	return strings.TrimSuffix(out.String(), "\n"), err
}

// buildSchema returns the JSON schema of T.
func buildSchema[T any]() (*jsonschema.Schema, error) {
	schema, err := jsonschema.For[T](&jsonschema.ForOptions{TypeSchemas: map[reflect.Type]*jsonschema.Schema{
		reflect.TypeFor[events.ID]():       {Type: "string"},
		reflect.TypeFor[events.Severity](): newEnumSchema(events.Note, events.Revise, events.Block),
		reflect.TypeFor[events.Decision](): newEnumSchema(events.Uphold, events.Overrule),
	}})
	if err == nil {
		removeNullTypes(schema)
	}
	return schema, err
}

func newEnumSchema[T ~string](values ...T) *jsonschema.Schema {
	schema := &jsonschema.Schema{Type: "string"}
	for _, value := range values {
		schema.Enum = append(schema.Enum, string(value))
	}
	return schema
}

// removeNullTypes removes "null" from the types in schema. Go slices and pointers are nullable, and some clients cannot read union
// types.
func removeNullTypes(schema *jsonschema.Schema) {
	if len(schema.Types) == 2 && schema.Types[0] == "null" {
		schema.Type, schema.Types = schema.Types[1], nil
	}
	if schema.Items != nil {
		removeNullTypes(schema.Items)
	}
	for _, property := range schema.Properties {
		removeNullTypes(property)
	}
}
