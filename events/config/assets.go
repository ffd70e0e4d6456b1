package config

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"spiral/events"
)

// AssetOrder is one [[task.asset]] of subscriptions.toml. It orders one asset for each file that matches its PromptPath.
type AssetOrder struct {
	Name Pattern          `toml:"name"`
	Tool events.MediaTool `toml:"tool"`
	// From is the file whose text is the prompt. It defaults to the task's target.
	From Pattern `toml:"from"`
	// Prompt is the text that precedes the file's text.
	Prompt  string `toml:"prompt"`
	Width   int    `toml:"width"`
	Height  int    `toml:"height"`
	Seconds int    `toml:"seconds"`
	Voice   string `toml:"voice"`
	// References and Source name other assets, which the model receives as reference images and as the first frame.
	References []Pattern `toml:"references"`
	Source     Pattern   `toml:"source"`
	// NeedsApproval makes the asset wait on the call sheet before its gate closes or other assets are generated from it.
	NeedsApproval bool `toml:"approve"`
}

const maxAssetPixels, maxAssetSeconds = 8192, 600

// PromptPath returns the pattern of the files from which order generates its assets.
func (s *Subscription) PromptPath(order *AssetOrder) Pattern { return cmp.Or(order.From, s.Target) }

// HasAssetOrders reports whether any task has a [[task.asset]].
func (c *Council) HasAssetOrders() bool {
	for _, task := range c.ListSubscriptions() {
		if len(task.Assets) > 0 {
			return true
		}
	}
	return false
}

// ListReferencePatterns returns the patterns of the files from which tasks order an image or a video.
func (c *Council) ListReferencePatterns() (patterns []Pattern) {
	for _, task := range c.ListSubscriptions() {
		for i := range task.Assets {
			if !task.Assets[i].Tool.IsAudio() {
				patterns = append(patterns, task.PromptPath(&task.Assets[i]))
			}
		}
	}
	return patterns
}

// findAssetsProblem returns a description of the first invalid [[task.asset]] of s, or "".
func (s *Subscription) findAssetsProblem(d *Department, settings *Settings) string {
	if len(s.Assets) > 0 && settings.Format < 3 {
		return fmt.Sprintf("has a [[task.asset]], which needs format 3, and the project has format %d", settings.Format)
	}
	for i := range s.Assets {
		order := &s.Assets[i]
		if problem := cmp.Or(s.findAssetPathProblem(order), order.findToolProblem(d, settings)); problem != "" {
			return fmt.Sprintf("has the asset %q, which %s", order.Name, problem)
		}
	}
	return ""
}

func (s *Subscription) findAssetPathProblem(order *AssetOrder) string {
	isSingle := func(pattern Pattern) bool {
		return pattern != "" && !strings.Contains(string(pattern), "*") && !strings.HasSuffix(string(pattern), "/")
	}
	promptPath, taskNames := s.PromptPath(order), Pattern(s.Capture()).ListCaptureNames()
	exampleSubject := BuildSubject(s.Capture(), func(name string) string { return name })
	switch {
	case !isSingle(order.Name) || order.Name.Capture() != s.Capture():
		return "needs a `name` without * or a final /, with the same captures as the task"
	case strings.HasPrefix(string(order.Name), "offers/") || strings.HasPrefix(string(order.Name), "files/") || strings.Contains("/"+string(order.Name), "/."):
		return "needs a `name` outside offers/ and files/, with no component that starts with a dot"
	case s.Target == "" || !isSingle(promptPath) || promptPath.Capture() != s.Capture() || !MatchAny([]Pattern{Pattern(s.Target.Expand(exampleSubject))}, promptPath.Expand(exampleSubject)):
		return "needs `from` to be one file in the task's target"
	case slices.ContainsFunc(append([]Pattern{cmp.Or(order.Source, order.Name)}, order.References...), func(name Pattern) bool {
		return !isSingle(name) || slices.ContainsFunc(name.ListCaptureNames(), func(name string) bool { return !slices.Contains(taskNames, name) })
	}):
		return "needs the name of one asset for `source` and for each of `references`"
	}
	return ""
}

func (o *AssetOrder) findToolProblem(d *Department, settings *Settings) string {
	switch model := settings.SelectMedia(d.Name, o.Tool).Model; {
	case !o.Tool.IsValid():
		return "needs the `tool` " + mediaTools
	case !d.CanUseTool(o.Tool):
		return fmt.Sprintf("needs %q under `tools` in %s", o.Tool, allowlistFile)
	case model == "" || model == BuiltinMedia:
		return fmt.Sprintf("needs a [[media]] entry in %s with tool = %q and a model other than %s", events.SettingsFile, o.Tool, BuiltinMedia)
	case min(o.Width, o.Height, o.Seconds) < 0 || max(o.Width, o.Height) > maxAssetPixels || o.Seconds > maxAssetSeconds || (o.Width == 0) != (o.Height == 0):
		return fmt.Sprintf("needs both or neither of `width` and `height`, up to %d, and `seconds` up to %d", maxAssetPixels, maxAssetSeconds)
	case o.Tool.IsAudio() && len(o.References) > 0 || o.Source != "" && o.Tool != events.Video || o.NeedsApproval && o.Tool != events.Image:
		return "has a key that its tool does not take: `references` is for an image or a video, `source` for a video, and `approve` for an image"
	}
	return ""
}

// SubscriptionsPath returns the path of the department's subscriptions.toml.
func (d *Department) SubscriptionsPath() string { return d.FilePath(subscriptionsFile) }
