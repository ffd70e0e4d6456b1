package merge

import (
	"maps"
	"slices"
	"strings"
	"testing"

	"spiral/events"
	"spiral/events/config"
	"spiral/events/config/tomledit"
)

const (
	settingsPath      = events.SettingsFile
	subscriptionsPath = "departments/a/subscriptions.toml"
	rubricPath        = "departments/a/rubric.md"
	scriptPath        = "departments/a/scripts/run.sh"
	// absentFileText is the placeholder content of a file that does not exist.
	absentFileText = "(absent)"
)

func createFiles(path, text string) Files {
	files := Files{"departments/a/SKILL.md": {"skill\n", events.RegularFile}}
	if text != absentFileText {
		files[path] = File{text, events.RegularFile}
	}
	return files
}

func mergeOneFile(path, base, project, template string, side Side) (text string, locations []string) {
	merged, conflicts := UpgradeCouncil(createFiles(path, base), createFiles(path, project), createFiles(path, template), func(string) Side { return side })
	for _, conflict := range conflicts {
		locations = append(locations, conflict.Location)
	}
	if !merged[path].Exists() {
		return absentFileText, locations
	}
	return merged[path].Text, locations
}

func TestIndependentChangesAreCombined(t *testing.T) {
	const taskX, taskY, taskZ = "[[task]]\nname = 'x'\n", "\n[[task]]\nname = 'y'\n", "\n[[task]]\nname = 'z'\n"
	for _, test := range []struct{ name, path, base, project, template, expected string }{
		{"adjacent keys", settingsPath, "a = 1\nb = 1\n", "a = 2\nb = 1\n", "a = 1\nb = 3\n", "a = 2\nb = 3\n"},
		{"format", settingsPath, "format = 1\n", "format = 2 # raised\n", "format = 1\n", "format = 3 # raised\n"},
		{"keys added at one line", settingsPath, "a = 1\n", "a = 1\nb = 2\n", "a = 1\nc = 3\n", "a = 1\nb = 2\nc = 3\n"},
		{"comment and value", settingsPath, "# old\na = 1\n", "# old\n# ours\na = 1 # why\n", "# new\na = 2\n", "# ours\n# new\na = 2 # why\n"},
		{"comment on a deleted key", settingsPath, "a = 1\nb = 1\n", "# ours\na = 1\nb = 1\n", "b = 1\n", "# ours\nb = 1\n"},
		{"quoting", settingsPath, "a = \"x\"\n", "a = 'x'\n", "a = \"y\"\n", "a = \"y\"\n"},
		{"model and cap", settingsPath, "model = 'a'\n[budget]\nusd = 5\n", "model = 'a'\n[budget]\nusd = 5\n", "model = 'b'\n[budget]\nusd = 50\noffers = 2\n", "model = 'a'\n[budget]\nusd = 5\noffers = 2\n"},
		{"cap that the template adds", settingsPath, "a = 1\n", "a = 1\n", "a = 1\n[budget]\nusd = 50\n", "a = 1\n[budget]\n"},
		{"cap that the template removes", settingsPath, "[budget]\nusd = 2\n", "[budget]\nusd = 2\n", "a = 1\n", "a = 1\n\n[budget]\nusd = 2\n"},
		{"detected commands", settingsPath, "[work.verify]\ntest = ['make']\n", "[work.verify]\ntest = ['make']\n", "[work.verify]\ntest = []\n", "[work.verify]\ntest = ['make']\n"},
		{"departments", settingsPath, "departments = ['a', 'b', 'c']\n", "departments = ['a', 'b', 'ours', 'c']\n", "departments = ['a', 'new', 'c']\n", "departments = ['a', 'ours', 'new', 'c']\n"},
		{"reordered list", settingsPath, "departments = ['a', 'b']\n", "departments = ['a', 'b', 'ours']\n", "departments = ['b', 'a']\n", "departments = ['b', 'ours', 'a']\n"},
		{"list with comments", subscriptionsPath, "paths = ['a']\n", "paths = [\n  'a', # why\n]\n", "paths = ['a', 'b']\n", "paths = [\n  'a', # why\n  'b',\n]\n"},
		{"models by department", settingsPath, "", "[[models]]\ndepartment = 'a'\n", "[[models]]\ndepartment = 'b'\n", "[[models]]\ndepartment = 'a'\n[[models]]\ndepartment = 'b'\n"},
		{"own task after a changed one", subscriptionsPath, taskX, taskX + taskY, taskX + "own = true\n", taskX + "own = true\n" + taskY},
		{"both append tasks", subscriptionsPath, taskX, taskX + taskY, taskX + taskZ, taskX + taskY + taskZ},
		{"deleted task", subscriptionsPath, taskX + taskY, taskX, taskX + taskY + "own = true\n", taskX},
		{"task that the template removes", subscriptionsPath, taskX + taskY, taskX + taskY + taskZ, taskX, taskX + taskZ},
		{"CRLF and BOM", settingsPath, "a = 1\nb = 1\n", "\uFEFFa = 2\r\nb = 1", "a = 1\nb = 3\n", "\uFEFFa = 2\r\nb = 3\r\n"},
		{"only line endings", rubricPath, "a\n", "a\r\n", "a\n", "a\r\n"},
		{"adjacent lines", rubricPath, "a\nb\n", "A\nb\n", "a\nB\n", "A\nB\n"},
		{"question after a rewritten text", rubricPath, "a\nb\n", "a\nb\nours\n", "c\nd\ne\n", "c\nd\ne\nours\n"},
		{"both append questions", rubricPath, "a\n", "a\nours\n", "a\nnew\n", "a\nnew\nours\n"},
		{"fix applied by hand", rubricPath, "a\n", "a\nnew\nours\n", "a\nnew\n", "a\nnew\nours\n"},
		{"deleted file", rubricPath, "a\n", absentFileText, "b\n", absentFileText},
		{"file that the template removes", rubricPath, "a\n", "a\r\n", absentFileText, absentFileText},
		{"new file", rubricPath, absentFileText, absentFileText, "a\n", "a\n"},
	} {
		if actual, conflicts := mergeOneFile(test.path, test.base, test.project, test.template, ""); actual != test.expected || conflicts != nil {
			t.Errorf("%s: got %q with conflicts %q, expected %q", test.name, actual, conflicts, test.expected)
		}
	}
}

func TestConflictsAreLocatedAndResolvedForEitherSide(t *testing.T) {
	const task = "[[task]]\nname = 'x'\n"
	for _, test := range []struct{ path, base, project, template, location string }{
		{settingsPath, "a = 1\n", "a = 2\n", "a = 3\n", "a"},
		{settingsPath, "[t]\na = 1\n", "[t]\n", "[t]\na = 3\n", "[t] a"},
		{settingsPath, "steps = ['a']\n", "steps = ['a', 'b']\n", "steps = ['a', 'c']\n", "steps"},
		{settingsPath, "[t]\na = 1\n", "t.a = 1\n", "[t]\na = 2\n", "line 1"},
		{subscriptionsPath, task + "paths = ['a']\n", task + "paths = ['b']\n", task + "paths = ['c']\n", `[[task]] "x" paths`},
		{subscriptionsPath, task, task + "own = true\n", "", `[[task]] "x"`},
		{subscriptionsPath, "", task + "gate = 'a'\n", task + "gate = 'b'\n", `[[task]] "x" gate`},
		{rubricPath, "a\nb\nc\n", "a\nours\nc\n", "a\nnew\nc\n", "line 2"},
		{scriptPath, "a\n", "a\nours\n", "a\nnew\n", "line 2"},
		{rubricPath, "a\n", "ours\n", absentFileText, "whole file"},
		{rubricPath, absentFileText, "ours\n", "new\n", "whole file"},
		{rubricPath, "\x00a", "\x00b", "\x00c", "whole file"},
	} {
		for side, expected := range map[Side]string{"": test.project, Project: test.project, Template: test.template} {
			if actual, locations := mergeOneFile(test.path, test.base, test.project, test.template, side); actual != expected || !slices.Equal(locations, []string{test.location}) {
				t.Errorf("%s, preferring %q: got %q with conflicts %q, expected %q", test.location, side, actual, locations, expected)
			}
		}
	}
}

func TestADeletedDepartmentGetsNoNewFiles(t *testing.T) {
	merged, conflicts := UpgradeCouncil(createFiles(rubricPath, absentFileText), Files{}, createFiles(rubricPath, "new\n"), func(string) Side { return "" })
	if len(merged) > 0 || len(conflicts) > 0 {
		t.Errorf("got the files %q and the conflicts %v, expected none", slices.Collect(maps.Keys(merged)), conflicts)
	}
}

func FuzzMergeKeepsEachSidesChanges(f *testing.F) {
	f.Add("[[task]]\nname = 'x'\npaths = ['a']\n", "[[task]]\nname = 'x' # c\npaths = [\n'a', # d\n'b']\n", "a = 1\n[[task]]\nname = 'x'\npaths = ['c', 'a']\n")
	f.Add("a\nb\nc\n", "a\nB\nc\nd\n", "b\nc\ne\n")
	f.Fuzz(func(t *testing.T, base, project, template string) {
		if !config.IsText([]byte(base+project+template)) || slices.Contains([]string{base, project, template}, absentFileText) {
			return
		}
		for _, path := range []string{subscriptionsPath, rubricPath} {
			if actual, conflicts := mergeOneFile(path, base, project, base, ""); actual != project || conflicts != nil {
				t.Fatalf("%s: an unchanged template gave %q and conflicts %q", path, actual, conflicts)
			}
		}
		merged, _ := mergeOneFile(rubricPath, base, project, template, Project)
		getLines := func(text string) []string { return strings.Split(config.DecodeText([]byte(text)), "\n") }
		for _, line := range getLines(project) {
			if line != "" && !slices.Contains(getLines(base), line) && !strings.Contains(config.DecodeText([]byte(merged)), strings.Trim(line, "\uFEFF")) {
				t.Fatalf("the project's line %q is missing from %q", line, merged)
			}
		}
		// If only one side changed, mergeTOML must return that side's values.
		for _, texts := range []versions[string]{{base, project, base}, {base, base, project}} {
			if text, ok := new(fileMerger).mergeTOML(texts); ok && !slices.Equal(listTables(t, text), listTables(t, project)) {
				t.Fatalf("merging %q gave %q", texts, text)
			}
		}
	})
}

func listTables(t *testing.T, text string) (tables []string) {
	document, err := tomledit.Parse(text)
	if err != nil {
		t.Fatalf("%q is invalid: %v", text, err)
	}
	for _, table := range document.Tables {
		tables = append(tables, identifyTable(&table)+normalizeTable(&table))
	}
	return tables
}
