package board

import (
	"fmt"
	"slices"
	"strings"
	"testing"
)

func TestMarkdownBlocksRecordSourceLines(t *testing.T) {
	source := "# Cues\n\n- Lens: 32mm\n- Hold *it*.\n\n| Cue | Sound |\n|---|---|\n| 1 | a \\| b |\n| 2 | `<hum>` | spare |\n\nNot | a table\nat all\n"
	var got []string
	for _, block := range layOutMarkdown(source).Blocks {
		got = append(got, fmt.Sprint(block.Line, " ", block.Kind))
	}
	if expected := []string{"1 text", "3 field", "4 item", "6 row titles", "8 row", "9 row", "11 text"}; !slices.Equal(got, expected) {
		t.Fatalf("got %q, expected %q", got, expected)
	}
	rows := layOutMarkdown(source).Blocks[4:6]
	if firstRow := string(rows[0].Markup()); !strings.Contains(firstRow, ">a | b</td>") || strings.Count(firstRow, "<td") != 3 {
		t.Errorf("the first row is %s", firstRow)
	}
	if secondRow := string(rows[1].Markup()); !strings.Contains(secondRow, "<code>&lt;hum&gt;</code>") {
		t.Errorf("the second row is %s", secondRow)
	}
}

func FuzzMarkdownEscapesHTML(f *testing.F) {
	for _, seed := range []string{"<script>", "|\n|-", "| <a> |\n|-|\n| *<b onload=x>* |", "- a: [b](c)", "```\"><i>\nx", "1. ![a](b)\n\n> <!-- c -->"} {
		f.Add(seed)
	}
	allowedTags := strings.Fields("p h1 h2 h3 h4 h5 h6 ul ol li em strong code pre blockquote hr br table tr td")
	f.Fuzz(func(t *testing.T, source string) {
		for _, block := range layOutMarkdown(source).Blocks {
			for _, tag := range strings.Split(string(block.Markup()), "<")[1:] {
				if name := strings.TrimPrefix(tag[:max(strings.IndexAny(tag, " >"), 0)], "/"); !slices.Contains(allowedTags, name) {
					t.Fatalf("%q produces <%s", source, tag)
				}
			}
		}
	})
}

func TestExtractJSONStringsAcceptsTruncatedInput(t *testing.T) {
	for output, expected := range map[string]string{
		`{"summary":"Two \"shots\".","files":[{"path":"a.md","text":"One\ntwo`: "Two \"shots\".\na.md\nOne\ntwo\n",
		"```json\n{\"summary\": \"Half an escape \\":                           "Half an escape \\\n",
		"PASS: 3 checks": "PASS: 3 checks",
	} {
		if got := extractJSONStrings(output); got != expected {
			t.Errorf("%s: got %q, expected %q", output, got, expected)
		}
	}
}

func TestPatchKeepsLinesThatLookLikeHeaders(t *testing.T) {
	files, _ := parsePatch("diff --git a/a b.sql b/a b.sql\nindex 1..2\n--- a/a b.sql\n+++ b/a b.sql\n@@ -1 +1 @@\n--- old\n+++ new\n" +
		"diff --git a/x b/y\nrename from x\n")
	expected := "[{a b.sql [{gap @@ -1 +1 @@  } {removed --- old  } {added +++ new  }]} {a/x b/y [{gap rename from x  }]}]"
	if got := fmt.Sprint(files); got != expected {
		t.Errorf("got %s", got)
	}
}
