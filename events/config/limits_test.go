package config_test

import (
	"strings"
	"testing"

	"spiral/events/config"
)

func TestDecodeTOMLRejectsDeepNesting(t *testing.T) {
	var decoded struct{ Texts []string }
	for _, text := range []string{"a = " + strings.Repeat("[", 2000), "a = " + strings.Repeat("{a=", 2000), strings.Repeat("a.", 2000) + "a = 1"} {
		if err := config.DecodeTOML("a.toml", text, &decoded); err == nil || !strings.Contains(err.Error(), "64 deep") {
			t.Errorf("decoding %.12s… returned %v", text, err)
		}
	}
	delimiters := strings.Repeat("[{.", 400)
	text := strings.ReplaceAll("# M\ntexts = [\"\\\"M\", 'M', \"\"\"\n\"M\n\"\"\"\", '''\n'M''', \"M\"]", "M", delimiters)
	if err := config.DecodeTOML("a.toml", text, &decoded); err != nil || len(decoded.Texts) != 5 {
		t.Errorf("delimiters in strings and comments were counted as nesting: %v", err)
	}
}

func TestParseSkillRejectsOversizedFrontMatter(t *testing.T) {
	_, err := config.ParseSkill("SKILL.md", "---\nname: a\ndescription: b\n"+strings.Repeat("# A comment.\n", 6000)+"---\n")
	if err == nil || !strings.Contains(err.Error(), "64 KiB") {
		t.Errorf("got %v", err)
	}
}
