package intent

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
)

var teamContext = Context{People: []string{"ann", "bob", "carol"}, Departments: []string{"writer"}}

// outcome is a pair of a comment's label and its classification, both as request, remark or unclear.
type outcome struct{ label, result string }

// TestLabelledComments measures the figures in docs/comments.md. Run it with -v to list each mismatch.
func TestLabelledComments(t *testing.T) {
	resultByIntent := map[Intent]string{Request: "request", Unclear: "unclear", Praise: "remark", Discussion: "remark", Retraction: "remark"}
	for name, limits := range map[string]struct{ minMatches, maxUnrequested, maxMissed int }{
		"development.tsv": {156, 0, 0},
		"evaluation.tsv":  {55, 0, 0},
		"independent.tsv": {62, 1, 0},
	} {
		data, err := os.ReadFile(filepath.Join("testdata", name))
		if err != nil {
			t.Fatal(err)
		}
		counts := map[outcome]int{}
		for line := range strings.Lines(string(data)) {
			fields := strings.Split(strings.TrimSpace(line), "\t")
			result := resultByIntent[Classify(strings.ReplaceAll(fields[2], `\n`, "\n"), teamContext)]
			if counts[outcome{fields[0], result}]++; result != fields[0] {
				t.Logf("%s: %s classified as %s: %s", name, fields[0], result, fields[2])
			}
		}
		t.Logf("%s: %v", name, counts)
		matchCount := counts[outcome{"request", "request"}] + counts[outcome{"remark", "remark"}] + counts[outcome{"unclear", "unclear"}]
		unrequestedCount := counts[outcome{"remark", "request"}] + counts[outcome{"unclear", "request"}]
		if missedCount := counts[outcome{"request", "remark"}]; matchCount < limits.minMatches || unrequestedCount > limits.maxUnrequested || missedCount > limits.maxMissed {
			t.Errorf("%s: %d matches, %d unrequested notes and %d missed requests; the limits are %+v", name, matchCount, unrequestedCount, missedCount, limits)
		}
	}
}

func TestRequestChangesVerdictResolvesDoubt(t *testing.T) {
	for _, c := range []struct {
		role     Role
		text     string
		expected Intent
	}{
		{Standalone, "The ending is abrupt.", Unclear},
		{SoleSummary, "The ending is abrupt.", Request},
		{SoleSummary, "Lopetus on liian äkillinen.", Request},
		{SoleSummary, "As discussed.", Unclear},
		{Summary, "Nearly there, see my comments.", Discussion},
		{Summary, "The ending is abrupt.", Unclear},
		{LineComment, "Too dark.", Request},
		{LineComment, "Love this one", Praise},
		{LineComment, "Why a 50mm?", Unclear},
		{LineComment, "would a 135mm be too much? Not asking for a change", Discussion},
		{Standalone, "No more notes from me.", Praise},
		{Standalone, "@writer cut this line", Request},
	} {
		context := teamContext
		context.Role = c.role
		if result := Classify(c.text, context); result != c.expected {
			t.Errorf("%q in role %d is %s, expected %s", c.text, c.role, result, c.expected)
		}
	}
}

func TestParseAnswer(t *testing.T) {
	for text, expected := range map[string]Answer{
		"Yes": {true, ""}, "yes please!": {true, ""}, "Sí.": {true, ""}, "Yes, but 100mm": {true, "100mm"},
		"No thanks": {false, ""}, "nein": {false, ""}, "No, make it 85mm.": {false, "make it 85mm."},
	} {
		if answer, isAnswer := ParseAnswer(text); !isAnswer || answer != expected {
			t.Errorf("ParseAnswer(%q) = %+v, %t; expected %+v", text, answer, isAnswer, expected)
		}
	}
	for _, text := range []string{"No drones.", "Yesterday's was better", "yes?", "Si on coupe ici", "ok", "👍", ""} {
		if answer, isAnswer := ParseAnswer(text); isAnswer {
			t.Errorf("ParseAnswer(%q) = %+v, expected no answer", text, answer)
		}
	}
}
