package delta

import (
	"fmt"
	"strings"
	"testing"
)

func TestDescribe(t *testing.T) {
	longText := strings.Repeat("word ", 20)
	for _, test := range []struct{ oldText, newText, expected string }{
		{"- Lens: 50mm\n", "- Lens: 85mm\n", "50mm to 85mm"},
		{"- Move: static\n- Cast: ANA\n", "- Note: Closer.\n- Move: handheld\n", "Move static to handheld; Note “Closer.” added; Cast “ANA” removed"},
		{"- Lens: 50mm\n", "- Lens: 50mm anamorphic\n", "Lens “50mm” to “50mm anamorphic”"},
		{"- Line: one\n- Line: two\n", "- Line: one\n- Line: three\n", "Line two to three"},
		{"- Action: " + longText + "red coat\n", "- Action: " + longText + "blue coat\n", "Action “red” to “blue”"},
		{"- Action: a " + longText + "b\n", "- Action: c " + longText + "d\n", "Action rewritten"},
		{"- A: 1\n- B: 1\n- C: 1\n- D: 1\n- E: 1\n", "- A: 2\n- B: 2\n- C: 2\n- D: 2\n- E: 2\n", "A 1 to 2; B 1 to 2; C 1 to 2; 2 more changes"},
		{"She has a red coat.\n\nIt rains.\n", "She has a blue coat.\n\nIt snows.\n", "“red” to “blue”; “rains.” to “snows.”"},
		{"One.\n", "One.\n\nANA\nHello.\n", "“ANA Hello.” added"},
		{"One.\n", longText + "\n" + longText + "\n", "1 line changed; 1 line added"},
		{"One.\nTwo.\n", "Two.\r\nOne.\r\n", "only spacing or line order changed"},
		{"One.\n", "\x00", "replaced"},
		{"One.\n", "\x1b[2JOne.\n", "“One.” to “[2JOne.”"},
	} {
		file := File{Kind: Modified, OldText: test.oldText, NewText: test.newText}
		if actual := file.Describe(); actual != test.expected {
			t.Errorf("%q to %q is described as %q, expected %q", test.oldText, test.newText, actual, test.expected)
		}
	}
}

func TestSummarizeGroupsEqualChanges(t *testing.T) {
	var files []File
	for i, lens := range []string{"85mm", "85mm", "85mm", "85mm", "24mm"} {
		title := fmt.Sprintf("# Shot %02d\n- Lens: ", i+1)
		files = append(files, File{Kind: Modified, OldText: title + "50mm\n", NewText: title + lens + "\n"})
	}
	files = append(files, File{Path: "a/notes.txt", Kind: Added}, File{Kind: Deleted, OldText: "# Shot 09\n"})
	const expected = "Shot 01, Shot 02 and 2 more: 50mm to 85mm. Shot 05: 50mm to 24mm. notes.txt: added. 3 more files changed."
	if actual := Summarize(files, 2); actual != expected {
		t.Errorf("got %q, expected %q", actual, expected)
	}
}
