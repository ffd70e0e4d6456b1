package prompt

import (
	"encoding/json"
	"slices"
	"strings"

	"github.com/google/jsonschema-go/jsonschema"

	"spiral/events/bundle"
	"spiral/gateway/providers/provider"
)

// Field is one property of an object schema. A model writes the properties in the order of their fields.
type Field struct {
	name   string
	schema *jsonschema.Schema
}

// newObject returns an object schema in the subset that every provider enforces: all properties are required, and no others are
// allowed.
func newObject(fields ...Field) *jsonschema.Schema {
	schema := &jsonschema.Schema{Type: "object", Properties: map[string]*jsonschema.Schema{}, AdditionalProperties: &jsonschema.Schema{Not: &jsonschema.Schema{}}}
	for _, f := range fields {
		schema.Properties[f.name], schema.Required = f.schema, append(schema.Required, f.name)
	}
	schema.PropertyOrder = schema.Required
	return schema
}

// NewField returns a property of the JSON Schema type kind.
func NewField(kind, name string) Field { return Field{name, &jsonschema.Schema{Type: kind}} }

// NewStringField returns a string property.
func NewStringField(name string) Field { return NewField("string", name) }

// NewListField returns an array of objects that have the properties in fields.
func NewListField(name string, fields ...Field) Field {
	return Field{name, &jsonschema.Schema{Type: "array", Items: newObject(fields...)}}
}

// NewStringListField returns an array of strings.
func NewStringListField(name string) Field {
	return Field{name, &jsonschema.Schema{Type: "array", Items: &jsonschema.Schema{Type: "string"}}}
}

// NewFileFields returns the properties that write and delete whole files.
func NewFileFields() []Field {
	return []Field{NewListField("files", NewStringField("path"), NewStringField("text")), NewStringListField("delete")}
}

// NewFindingsField returns the property that lists a critic's findings.
func NewFindingsField() Field {
	return NewListField("findings", NewStringField("path"), NewStringField("problem"))
}

// NewEnumField returns a string property that is restricted to options.
func NewEnumField[T ~string](name string, options ...T) Field {
	f := NewStringField(name)
	for _, option := range options {
		f.schema.Enum = append(f.schema.Enum, string(option))
	}
	return f
}

func encodeJSON[T *jsonschema.Schema | []provider.Tool](value T) string {
	data, _ := json.Marshal(value) // these types always encode
	return string(data)
}

// BuildSchema returns the JSON Schema of the answer.
func (j Job) BuildSchema() string {
	var fields []Field
	if !j.HasNativeTools && j.IsLoop {
		fields = j.listLoopFields()
	} else if !j.HasNativeTools {
		readsField := NewListField("reads", NewEnumField("tool", j.ToolNames()...), NewStringField("path"), NewStringField("input"))
		readsField.schema.Items.Description = j.describeTools()
		fields = append(fields, readsField)
	}
	resultFields := append(slices.Clip(j.Fields), NewStringField("summary"))
	if j.HasEntries {
		resultFields = []Field{NewListField("tasks", slices.Insert(resultFields, 0, NewField("integer", "task"))...)}
	}
	return encodeJSON(newObject(append(fields, resultFields...)...))
}

// Tool is a tool's name and the description that is sent to the model.
type Tool struct {
	Name        bundle.Tool
	Description string
	// Arguments lists the JSON names of the fields of bundle.ToolUse that the tool reads. The default is only "path".
	Arguments []string
}

func (t Tool) listArguments() []string {
	if t.Arguments == nil {
		return []string{"path"}
	}
	return t.Arguments
}

func (j Job) listTools() []Tool {
	tools := slices.Clip(j.Tools)
	if j.HasServers {
		tools = append(tools, Tool{
			Name: bundle.CallTool, Arguments: []string{"path", "input"},
			Description: "Call one of the outside tools that the bundle describes. The path is its name, as SERVER/TOOL, and the input is its arguments as a JSON object.",
		})
	}
	if j.IsStandalone {
		return tools
	}
	tools = append(tools,
		Tool{Name: bundle.ReadFile, Description: "Read any file of the project by its path, such as an artifact or a reference. A folder's path lists it."},
		Tool{Name: bundle.ReadEvents, Description: "Read what was written, flagged, ruled, asked and answered about a path. An event's id gives that event and its causes."},
	)
	if j.HasScripts {
		tools = append(tools, Tool{Name: bundle.RunScript, Description: "Run one of your department's scripts, by its path, with the input on its standard input.", Arguments: []string{"path", "input"}})
	}
	return tools
}

// ToolNames lists the tools that the job may use.
func (j Job) ToolNames() (names []bundle.Tool) {
	for _, tool := range j.listTools() {
		names = append(names, tool.Name)
	}
	return names
}

func (j Job) describeTools() string {
	var lines []string
	for _, tool := range j.listTools() {
		lines = append(lines, string(tool.Name)+": "+tool.Description)
	}
	return strings.Join(lines, " ")
}

// DeclareTools returns the JSON declarations of the tools, for a provider with tool calls.
func (j Job) DeclareTools() string {
	var declarations []provider.Tool
	for _, tool := range j.listTools() {
		var arguments []Field
		for _, name := range tool.listArguments() {
			arguments = append(arguments, NewStringField(name))
		}
		declarations = append(declarations, provider.Tool{Name: string(tool.Name), Description: tool.Description, Schema: json.RawMessage(encodeJSON(newObject(arguments...)))})
	}
	return encodeJSON(declarations)
}
