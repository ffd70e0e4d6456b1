package config_test

import (
	"fmt"
	"io/fs"
	"maps"
	"reflect"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"

	"spiral/events/config"
	"spiral/events/fault"
)

func TestPatternsMatch(t *testing.T) {
	for _, test := range []struct {
		pattern       config.Pattern
		path, subject string
		isMatch       bool
	}{
		{"script/{scene}.fountain", "script/roof.fountain", "roof", true},
		{"script/{scene}.fountain", "script/.fountain", "", false},
		{"script/{scene}.fountain", "script/a/b.fountain", "", false},
		{"shots/{scene}/", "shots/roof/a/01.md", "roof", true},
		{"shots/{scene}/", "shots/roof", "", false},
		{"shots/", "shots-x/a.md", "", false},
		{"a*a", "a", "", false},
		{"*/notes.md", "look/notes.md", "", true},
		{"look/bible.md", "look/bible.md/x", "", false},
		{"{page}/{language}.md", "a=b/fr.md", "language=fr/page=a=b", true},
		{"docs/{language!=en}/{page}.md", "docs/EN/a.md", "", false},
		{"docs/{language=fr,de}/", "docs/de/a.md", "de", true},
		{"docs/{language=fr,de}/", "docs/es/a.md", "", false},
	} {
		if subject, isMatch := test.pattern.Match(test.path); subject != test.subject || isMatch != test.isMatch {
			t.Errorf("matching %s against %s returned %q, %v", test.pattern, test.path, subject, isMatch)
		}
	}
}

func TestPatternsOverlapExactlyWhenSomePathMatchesBoth(t *testing.T) {
	patterns := []config.Pattern{"a/", "a/b/", "a/b", "a/*", "a/*.md", "a/b*", "a/{x}.txt", "ab/", "*/b", "a/*/c", "a", "a/{x!=b}/c", "a/{x=b,d}/", "a/{x=d}/{y}"}
	paths := []string{"a", "a/b", "a/b/c", "a/b.md", "a/b.txt", "ab/b", "a/d/c"}
	for _, first := range patterns {
		for _, second := range patterns {
			hasCommonPath := false
			for _, path := range paths {
				hasCommonPath = hasCommonPath || config.MatchAny([]config.Pattern{first}, path) && config.MatchAny([]config.Pattern{second}, path)
			}
			if first.Overlaps(second) != hasCommonPath {
				t.Errorf("%s and %s: overlap is %v", first, second, !hasCommonPath)
			}
		}
	}
}

const (
	settings      = "format = 1\ndepartments = ['a', 'b']\n[[gate]]\nname = 'one'\n"
	skillFile     = "departments/a/SKILL.md"
	allowlist     = "departments/b/allowlist.toml"
	subscriptions = "departments/b/subscriptions.toml"
)

func loadCouncil(textByPath map[string]string, encode func(string) string) (*config.Council, error) {
	skill := "---\nname: x\ndescription: y\n---\nBody.\n"
	files := map[string]string{
		"spiral.toml": settings, skillFile: skill, "departments/b/SKILL.md": skill,
		"departments/a/allowlist.toml": "writes = ['a/']\npowers = ['producer']\n", allowlist: "writes = ['b/**']\n",
		"departments/a/subscriptions.toml": "", subscriptions: "[[task]]\nname = 't'\npaths = ['a/{x}.md']\ntarget = 'b/{x}.md'\n",
	}
	maps.Copy(files, textByPath)
	return config.LoadUnsigned(func(path string) ([]byte, error) {
		if text, ok := files[path]; ok {
			return []byte(encode(text)), nil
		}
		return nil, fs.ErrNotExist
	})
}

func keepText(text string) string { return text }

func TestWindowsEncodingsLoadTheSameCouncil(t *testing.T) {
	expected, err := loadCouncil(nil, keepText)
	if err != nil {
		t.Fatal(err)
	}
	for name, encode := range map[string]func(string) string{
		"CRLF and BOM":    func(text string) string { return "\uFEFF" + strings.ReplaceAll(text, "\n", "\r\n") },
		"CR alone":        func(text string) string { return strings.ReplaceAll(text, "\n", "\r") },
		"no-break spaces": func(text string) string { return strings.ReplaceAll(text, ": ", ":\u00a0") },
		"UTF-16": func(text string) string {
			encoded, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(text)
			return encoded
		},
	} {
		if got, err := loadCouncil(nil, encode); err != nil || !reflect.DeepEqual(got, expected) {
			t.Errorf("%s: got %+v, %v", name, got, err)
		}
	}
}

func TestConfigErrorsHaveCauseAndHint(t *testing.T) {
	task := "[[task]]\nname = 't'\n"
	for _, test := range []struct{ file, text, expected string }{
		{"spiral.toml", "format = = 1", "spiral.toml:1: "},
		{"spiral.toml", "format = 4\nnovelty = true", "format 4"},
		{"spiral.toml", "format = 4\na = " + strings.Repeat("[", 1000) + strings.Repeat("]", 1000), "64 deep"},
		{"spiral.toml", "round_caps = 2\n" + settings, `unknown setting "round_caps"`},
		{"spiral.toml", strings.Replace(settings, "'b'", "'c'", 1), "departments/c/SKILL.md"},
		{"spiral.toml", settings + "[[models]]\ndepartment = 'z'\nmodel = 'm'", `"z"`},
		{skillFile, "# No front matter", "two lines of ---"},
		{skillFile, "---\nname: x\n---\n", "description"},
		{skillFile, "---\nname: [x\n---\n", "not valid YAML"},
		{allowlist, "writes = ['A/deep/']", `overlaps "a/" of a`},
		{allowlist, "writes = ['departments/']", "only an owner"},
		{allowlist, "writes = ['../b/']", "inside the project"},
		{allowlist, "writes = ['b/']\nemits = ['flag.waved']", `"flag.waved"`},
		{allowlist, "writes = ['b/']\npowers = ['producer']", "already has the power"},
		{allowlist, "writes = ['b/']\npowers = ['director']", "exactly one task"},
		{subscriptions, task + "events = ['flag.waved']", `"flag.waved"`},
		{subscriptions, task + "events = ['budget.spent']", "bookkeeping"},
		{subscriptions, task + "paths = ['a/']\ngate = 'two'", `"two"`},
		{subscriptions, task + "paths = ['a/']\ntarget = 'c/'", "outside `writes`"},
		{subscriptions, task + "paths = ['a/{x}']\ntarget = 'b/all.md'", "must use it too"},
		{subscriptions, task + "paths = ['a/', 'a/{x}']", "does not capture"},
		{subscriptions, task + "paths = ['a/{x}/{y}']", "needs format 3"},
	} {
		textByPath := map[string]string{subscriptions: "", test.file: test.text}
		_, err := loadCouncil(textByPath, keepText)
		if hint := fault.FindRemedy(err).Hint; err == nil || hint == "" || !strings.Contains(err.Error(), test.expected) {
			t.Errorf("%s with %q: got %v, expected %q", test.file, test.text, err, test.expected)
		}
	}
}

func TestParseSkillAcceptsThirdPartyFrontMatter(t *testing.T) {
	skill, err := config.ParseSkill("SKILL.md", "---\nname: Unlike Its Directory\ndescription: >\n  Two\n  lines.\nversion: 2\nmetadata:\n  tags: [a, 1]\n---\n\n# Body\n---\n")
	if expected := (config.Skill{Name: "Unlike Its Directory", Description: "Two lines.", Body: "# Body\n---"}); err != nil || skill != expected {
		t.Errorf("got %+v, %v", skill, err)
	}
}

func TestReleasedFormatsKeepTheirListOfForgeKinds(t *testing.T) {
	for _, test := range []struct {
		format  int
		kind    string
		isValid bool
	}{{1, "gitea", true}, {1, "other", false}, {2, "other", false}, {3, "other", true}, {3, "Other Forge", false}} {
		settings := fmt.Sprintf("format = %d\nmodel = 'm'\ndepartments = ['a', 'b']\n[forge]\nkind = %q\n[[gate]]\nname = 'g'\n", test.format, test.kind)
		if _, err := loadCouncil(map[string]string{"spiral.toml": settings}, keepText); (err == nil) != test.isValid {
			t.Errorf("format %d with kind %q: got error %v", test.format, test.kind, err)
		}
	}
}

func TestSplitSectionsKeepsOnlyTheTasksOwnSection(t *testing.T) {
	const skill = "Be brief.\n\n## draft\nWrite it.\n```\n## edit\n# Title\n```\n### Style\nShort.\n\n## `Edit`\nCut it.\n\n## Asking\nRarely.\n"
	generalText, taskText := config.SplitSections(skill, "draft", []string{"draft", "edit"})
	if expected := "Be brief.\n\n## Asking\nRarely."; generalText != expected {
		t.Errorf("generalText is %q, expected %q", generalText, expected)
	}
	if expected := "## draft\nWrite it.\n```\n## edit\n# Title\n```\n### Style\nShort."; taskText != expected {
		t.Errorf("taskText is %q, expected %q", taskText, expected)
	}
}
