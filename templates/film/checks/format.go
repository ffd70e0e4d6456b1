package checks

import (
	"spiral/events"
	"spiral/events/bundle"
	"spiral/events/config"
	"spiral/templates/film/artifact"
	"spiral/templates/film/breakdown"
	"spiral/templates/film/screenplay"
	"spiral/templates/film/sheet"
)

// formatRules lists the fields that other departments require in each artifact.
var formatRules = []struct {
	pathPattern config.Pattern
	isValid     func(events.File) bool
	problem     string
}{
	{"script/*", func(f events.File) bool {
		_, isScene := screenplay.SceneName(f.Path)
		return f.Path == screenplay.FrontPath || isScene && screenplay.ParseScene(f.Text).Heading.Text != ""
	}, "A scene is a .fountain file that starts with its heading, such as INT. KITCHEN - DAY."},
	{artifact.OneLinerPath, func(f events.File) bool { return sheet.Parse(f.Text).Get("Beat") != "" },
		`It needs a field such as "Beat: Ann finds the key."`},
	{artifact.SetPath, hasTitle, "It needs the scene's heading as its title, after #."},
	{artifact.CastSheetPath, func(f events.File) bool {
		return sheet.Parse(f.Text).Get("Speaks", "Speaking", "Heard", "Silent") != ""
	},
		`It needs a field such as "Speaks: ANN (3)", or "Speaks: none".`},
	{"look/sets/*", hasTitle, "It needs the location's name as its title, after #."},
	{"look/props/*", hasTitle, "It needs the prop's name as its title, after #."},
	{artifact.BiblePath, func(f events.File) bool { return artifact.FindAspectInText(f.Text) > 0 },
		`It needs a field such as "Aspect ratio: 1.85:1".`},
	{artifact.ShotPaths, func(f events.File) bool { return artifact.ReadShot(f).Framing != "" },
		`It needs a field such as "Framing: close-up".`},
	{artifact.ShotPaths, func(f events.File) bool { return artifact.ReadShot(f).Duration > 0 },
		`It needs a field such as "Duration: 4s".`},
	{artifact.ShotPaths, func(f events.File) bool {
		setting := sheet.Parse(f.Text).Get("Setting")
		return setting == "" || breakdown.ReadSetting(setting) != ""
	}, "Its Setting must be INT, EXT or INT/EXT."},
	{artifact.TakeLogPath, func(f events.File) bool {
		parsedSheet := sheet.Parse(f.Text)
		return parsedSheet.Get("Takes") == "none" || len(parsedSheet.GetList("Takes")) > 0 && len(artifact.ReadTakeLog(parsedSheet).Takes) == len(parsedSheet.GetList("Takes"))
	}, `It needs a field such as "Takes: 01 8s/4s, 02 3s/3s".`},
	{artifact.CutPath, func(f events.File) bool { return sheet.Parse(f.Text).Get("Running time") != "" },
		`It needs a field such as "Running time: 2:58".`},
}

func hasTitle(file events.File) bool { return sheet.Parse(file.Text).Title != "" }

func checkWellFormed(request *bundle.Request) bundle.Answer {
	var answer bundle.Answer
	for _, file := range request.ListFiles(bundle.Proposed) {
		for _, rule := range formatRules {
			if _, isMatch := rule.pathPattern.Match(file.Path); isMatch && !rule.isValid(file) {
				answer.Findings = append(answer.Findings, events.Finding{Path: file.Path, Problem: rule.problem})
			}
		}
	}
	return answer
}
