package harness

import (
	"context"
	"fmt"
	"path"
	"slices"
	"strings"

	"go.opentelemetry.io/otel/attribute"

	"spiral/events"
	"spiral/events/bundle"
	"spiral/events/config"
	"spiral/gateway/calls"
	"spiral/gateway/rules"
	"spiral/gateway/tools"
)

const (
	maxReadsPerTurn = 16
	// maxReadBytes is the maximum size of one tool result, regardless of the context window.
	maxReadBytes = 200 << 10
)

// addGuide inserts, after the skill and the rubric, the departments with their descriptions and the department's own resources.
func (c *conversation) addGuide() error {
	var guide strings.Builder
	guide.WriteString("The council, in order:\n")
	for _, department := range c.Snapshot.Council().Departments {
		fmt.Fprintf(&guide, "- %s writes %s. %s\n", department.Name, department.Writes, department.Description)
	}
	resources, err := c.describeResources()
	parts := slices.DeleteFunc(slices.Clone(c.Bundle.Parts), func(p bundle.Part) bool { return p.Kind == bundle.Guide })
	skillEndIndex := slices.IndexFunc(append(slices.Clip(parts), bundle.Part{}), func(p bundle.Part) bool { return p.Kind != bundle.Skill && p.Kind != bundle.Rubric })
	c.Bundle.Parts = slices.Insert(parts, skillEndIndex, bundle.Part{Kind: bundle.Guide, Path: events.DepartmentsDir + "/", Text: guide.String() + resources})
	return err
}

// describeResources lists the references and the scripts that the department's model can request.
func (w *WakeContext) describeResources() (string, error) {
	var out strings.Builder
	for lock := range w.Snapshot.ListLocks(w.Department.FilePath(config.ReferencesDir)) {
		text, err := w.readSanitized(lock.Blob)
		if err != nil {
			return "", err
		}
		fmt.Fprintf(&out, "A reference that you can read: %s (%s)\n", lock.Path, events.TruncateLine(readTitle(text), 120))
	}
	for _, script := range w.Department.Scripts {
		fmt.Fprintf(&out, "A script that you can run: %s\n", w.Department.FilePath(config.ScriptsDir+script))
	}
	return out.String(), nil
}

// normalizeScriptName returns the script name in scriptPath, which is a bare name, or a path relative to the project or to the
// department's directory.
func (w *WakeContext) normalizeScriptName(scriptPath string) string {
	return strings.TrimPrefix(strings.TrimPrefix(path.Clean(scriptPath), w.Department.FilePath("")), config.ScriptsDir)
}

func (c *conversation) validateReads(reads []bundle.ToolUse) error {
	if c.readTurnCount == c.MaxReadTurns || len(reads) > maxReadsPerTurn {
		return fmt.Errorf("you may read %d things at a time, %d times; answer from what you have", maxReadsPerTurn, c.MaxReadTurns)
	}
	return c.validateToolNames(reads)
}

func (c *conversation) validateToolNames(toolUses []bundle.ToolUse) error {
	offeredTools := c.Job.ToolNames()
	for _, toolUse := range toolUses {
		if !slices.Contains(offeredTools, toolUse.Tool) || toolUse.Tool == bundle.RunScript && !slices.Contains(c.Department.Scripts, c.normalizeScriptName(toolUse.Path)) {
			return WrapViolation(rules.NewViolation(rules.Emits, "the allowlist of %s does not let it use %q on %q", c.Department.Name, toolUse.Tool, toolUse.Path), new(events.Reservation))
		}
		if toolUse.Tool == bundle.CallTool {
			if err := c.validateServerCall(toolUse); err != nil {
				return err
			}
		}
	}
	return nil
}

// runTools executes the tool uses of the last response, and adds their results to the bundle.
func (c *conversation) runTools(ctx context.Context) error {
	maxResultBytes := maxReadBytes
	if c.traits != nil {
		maxResultBytes = min(maxResultBytes, c.maxRequestBytes/2/len(c.response.Reads))
	}
	for _, toolUse := range c.response.Reads {
		text, err := c.runTool(ctx, toolUse)
		if err != nil {
			return err
		}
		if text = c.Gateway.Keys.Secrets.RedactFile(toolUse.Path, text); len(text) > maxResultBytes {
			text = strings.ToValidUTF8(text[:maxResultBytes], "") + "\n(cut here: the rest does not fit)\n"
		}
		addRead(c.Bundle, bundle.Part{Kind: bundle.Read, Path: string(toolUse.Tool) + " " + events.TruncateLine(toolUse.Path, 200), Text: text})
	}
	// Update RemainingReads to make each turn's request distinct, so that a repeated read does not reuse a recorded answer.
	c.readTurnCount++
	c.Bundle.RemainingReads = new(c.MaxReadTurns - c.readTurnCount)
	return nil
}

func addRead(request *bundle.Request, part bundle.Part) {
	if !slices.ContainsFunc(request.Parts, part.HasSameContent) {
		request.Parts = append(slices.Clip(request.Parts), part)
	}
}

func (c *conversation) runTool(ctx context.Context, toolUse bundle.ToolUse) (string, error) {
	ctx, span := calls.StartSpan(ctx, "execute_tool", string(toolUse.Tool))
	defer span.End()
	span.SetAttributes(attribute.String("gen_ai.tool.name", string(toolUse.Tool)), attribute.String("gen_ai.tool.type", "function"), calls.EventKey.String(c.response.Call.String()))
	if toolFunc := c.Tools[toolUse.Tool]; toolFunc != nil {
		return toolFunc(ctx, toolUse)
	}
	switch toolUse.Tool {
	case bundle.RunScript:
		return c.runScript(ctx, toolUse)
	case bundle.CallTool:
		return c.callServerTool(ctx, toolUse)
	case bundle.ReadEvents:
		return tools.ReadEvents(c.Timeline(), toolUse.Path)
	default:
		// Fall back to the department's directory, because a skill's reference paths are relative to that directory.
		if departmentPath := c.Department.FilePath(toolUse.Path); c.Snapshot.GetLock(departmentPath).Exists() && !c.Snapshot.GetLock(toolUse.Path).Exists() {
			toolUse.Path = departmentPath
		}
		return tools.ReadFile(c.Timeline(), toolUse.Path)
	}
}
