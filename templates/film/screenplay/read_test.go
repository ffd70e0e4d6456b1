package screenplay

import (
	"os"
	"reflect"
	"slices"
	"strings"
	"testing"

	"spiral/events/fault"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/unicode/norm"
)

const sampleScript = "Title: Café\n\nINT. CAFÉ - DAY\n\nZOÉ\nOne.\n\nShe goes.\n\nCUT TO:\n\nEXT. ROAD - NIGHT\n\nRain.\n"

func mustRead(t testing.TB, text string) Draft {
	t.Helper()
	draft, _, err := Read("draft", []byte(text))
	if err != nil {
		t.Fatal(err)
	}
	return draft
}

func joinDraft(d Draft) string { return d.FrontMatter + "\n" + strings.Join(d.Scenes, "\n") }

func TestEncodingsAndLineEndingsParseEqually(t *testing.T) {
	encodeUTF16 := func(order unicode.Endianness) string {
		text, _ := unicode.UTF16(order, unicode.UseBOM).NewEncoder().String(sampleScript)
		return text
	}
	for name, text := range map[string]string{
		"UTF-8 with a BOM":    "\ufeff" + sampleScript,
		"UTF-16LE":            encodeUTF16(unicode.LittleEndian),
		"UTF-16BE":            encodeUTF16(unicode.BigEndian),
		"CRLF":                strings.ReplaceAll(sampleScript, "\n", "\r\n"),
		"CR":                  strings.ReplaceAll(sampleScript, "\n", "\r"),
		"mixed":               strings.Replace(sampleScript, "\n", "\r\n", 5),
		"no final newline":    strings.TrimSpace(sampleScript),
		"empty lines around":  "\n\n" + sampleScript + "\n\n",
		"trailing spaces":     strings.ReplaceAll(sampleScript, "\n", "  \n"),
		"non-breaking spaces": strings.ReplaceAll(sampleScript, " ", "\u00a0"),
		"NFD":                 norm.NFD.String(sampleScript),
	} {
		if got := mustRead(t, text); !reflect.DeepEqual(got, mustRead(t, sampleScript)) {
			t.Errorf("%s: got %q", name, got)
		}
	}
}

func TestSceneBoundaries(t *testing.T) {
	for text, expected := range map[string]int{
		"INT. A\nNo gap.\n\nEXT. B\nNone.":           2,
		"# Act\nINT. A\n\nCUT TO:\nEXT. B":           2,
		"Title: T\nINT. A":                           1,
		"INT. A\n\n/*\n\nINT. B\n\n*/\nINT. C":       2,
		"INT. A\n\n[[cut?\n  \nINT. B\n  \n]]":       1,
		"INT. A\n\nANA\nINT. B is what it says.":     1,
		"INT. A\n\n!INT. B\n\nINTERCUT\n\n...and on": 1,
		"INT. A\n\nEst. 1920, says\nthe sign.":       1,
	} {
		if got := mustRead(t, text).Scenes; len(got) != expected {
			t.Errorf("%q: got %q, expected %d scenes", text, got, expected)
		}
	}
}

func TestReadRejectsInvalidFiles(t *testing.T) {
	for _, c := range []struct{ text, cause string }{
		{"", "empty"},
		{"\ufeff \r\n", "empty"},
		{"INT. CAF\xc9", "not UTF-8"},
		{"\ufeffINT. CAF\xc9", "not UTF-8"},
		{"I\x00N\x00T\x00", "binary"},
		{"%PDF-1.7\n", "PDF"},
		{"PK\x03\x04", "Word"},
		{`{\rtf1`, "RTF"},
		{"A poem.", "no scene heading"},
		{"<FinalDraft><Content>", "invalid XML"},
		{"<FinalDraft/><FinalDraft/>", "invalid XML"},
		{`<?xml version="1.0"?><svg/>`, "<svg>"},
		{strings.Repeat("x", MaxBytes+1), "16 MiB"},
		{strings.Repeat("INT. A\n\n", MaxScenes+1), "3001 scenes"},
	} {
		_, _, err := Read("my.fountain", []byte(c.text))
		if err == nil || !strings.Contains(err.Error(), c.cause) || !strings.Contains(err.Error(), "my.fountain") || fault.FindRemedy(err).Hint == "" {
			t.Errorf("%.20q: got %v, expected %q", c.text, err, c.cause)
		}
	}
}

func TestExampleSceneNames(t *testing.T) {
	data, err := os.ReadFile("../../../examples/the-night-ferry.fountain")
	if err != nil {
		t.Fatal(err)
	}
	got := listSceneNames(BuildFiles(mustRead(t, string(data)), nil))
	if expected := []string{"ferry-slip", "ferry-saloon", "wheelhouse", "car-deck", "stern", "island-pier"}; !slices.Equal(got, expected) {
		t.Errorf("got %q", got)
	}
}

func FuzzRead(f *testing.F) {
	f.Add(sampleScript)
	for _, name := range []string{"02-some-numbered.fountain", "03-single-spaced.fountain", "04-page-break.txt", "05-two-columns.txt", "11-acts.fdx", "13-all-numbered.txt", "16-script.pdf", "17-script.docx"} {
		f.Add(readCaseFile(f, name))
	}
	f.Add("INT. A #1#\n\n@b ^\n(c)\n*d*\n  \ne [[f]]\n/*\n\n.G*/\n.H\n\n> i <\n===")
	f.Add(buildFDX(buildParagraph("Scene Heading", "A"), buildParagraph("Character", "b"), buildParagraph("Dialogue", "c")))
	f.Fuzz(func(t *testing.T, text string) {
		ParseScene(text)
		draft, report, err := Read("draft", []byte(text))
		if err != nil {
			return
		}
		if draft.Format != FinalDraft && report.MissingWordCount > 0 {
			t.Errorf("words are missing from %q: %q", draft, report.Doubts)
		}
		for _, scene := range draft.Scenes {
			if ParseScene(scene).Heading.Line != 1 {
				t.Errorf("no heading starts %q", scene)
			}
		}
		files := BuildFiles(draft, nil)
		checkNames(t, listSceneNames(files))
		if rebuiltFiles := BuildFiles(draft, files); !slices.Equal(rebuiltFiles, files) {
			t.Errorf("an unchanged draft turned %q into %q", files, rebuiltFiles)
		}
	})
}
