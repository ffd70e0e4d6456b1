package screenplay

import (
	"html"
	"strings"
	"testing"
)

func buildFDX(paragraphs ...string) string {
	return `<?xml version="1.0" encoding="UTF-16"?><FinalDraft><Content>` + strings.Join(paragraphs, "\n") + `</Content></FinalDraft>`
}

func buildParagraph(kind, text string) string {
	return `<Paragraph Type="` + kind + `"><Text>` + html.EscapeString(text) + `</Text></Paragraph>`
}

func TestFinalDraftParagraphs(t *testing.T) {
	ana, bo := buildParagraph("Character", "ANA"), buildParagraph("Character", "BO")
	for _, c := range []struct{ name, xml, expected string }{
		{"numbered", `<Paragraph Type="Scene Heading" Number="4A"><Text Style="Bold">Roof</Text></Paragraph>`, ".Roof #4A#"},
		{"speech", buildParagraph("Character", "McKay") + buildParagraph("Parenthetical", "low") + buildParagraph("Dialogue", "A\n\nB"), "@McKay\n(low)\nA\nB"},
		{"dual", "<Paragraph><DualDialogue>" + ana + buildParagraph("Dialogue", "A") + bo + buildParagraph("Dialogue", "B") + "</DualDialogue></Paragraph>", "ANA\nA\n\nBO ^\nB"},
		{"styles", `<Paragraph><Text Style="Bold+Underline">a </Text><Text Style="Italic">b</Text><Text Style="Italic">c</Text><Text Style="AllCaps"> d*</Text></Paragraph>`, `_**a**_ *bc* D\*`},
		{"style after a slash", `<Paragraph><Text>and/</Text><Text Style="Italic">or</Text></Paragraph>`, "and/or"},
		{"forced action", buildParagraph("General", "INT. NOT") + buildParagraph("Shot", "ON ANA\nShe nods.") + buildParagraph("Action", "#1 fan"), "!INT. NOT\n\n!ON ANA [[type: Shot]]\nShe nods.\n\n!#1 fan"},
		{"transitions", buildParagraph("Transition", "CUT TO:") + buildParagraph("Transition", "Black."), "CUT TO:\n\n> Black."},
		{"centred", `<Paragraph StartsNewPage="Yes" Alignment="Center"><Text>END</Text></Paragraph>`, "===\n\n> END <"},
		{"note", `<Paragraph Type="Character"><ScriptNote>` + buildParagraph("", "a ]] b") + `</ScriptNote><Text>ANA</Text></Paragraph>` + buildParagraph("Dialogue", "A"), "ANA\nA\n\n[[ a ] ] b ]]"},
		{"card and omitted scene", `<Paragraph Type="Scene Heading"><SceneProperties Title="T"><Summary>` + buildParagraph("", "S") + `</Summary></SceneProperties><Text>OMITTED</Text><OmittedScene>` + buildParagraph("Scene Heading", "INT. OLD") + `</OmittedScene></Paragraph>`, ".OMITTED\n\n= T\n\n= S\n\n/* INT. OLD */"},
	} {
		got := joinDraft(mustRead(t, buildFDX(buildParagraph("Scene Heading", "INT. A"), c.xml)))
		if expected := "\nINT. A\n\n" + c.expected + "\n"; got != expected {
			t.Errorf("%s: got %q, expected %q", c.name, got, expected)
		}
	}
}

func TestFinalDraftTitlePageAndListedNotes(t *testing.T) {
	buildCentred := func(text string) string { return `<Paragraph Alignment="Center"><Text>` + text + `</Text></Paragraph>` }
	documentEnd := `<TitlePage><Content>` + buildCentred("") + buildCentred("SALT") + buildCentred("Written by") + buildCentred("Us") + buildParagraph("", "1 Quay St") + `</Content></TitlePage>` +
		`<ScriptNotes><ScriptNote Range="7,9">` + buildParagraph("", "Wetter.") + `</ScriptNote></ScriptNotes></FinalDraft>`
	text := buildFDX(buildParagraph("Scene Heading", "INT. A"), buildParagraph("Action", "Rain."), buildParagraph("Scene Heading", "INT. B"))
	got := joinDraft(mustRead(t, strings.Replace(text, "</FinalDraft>", documentEnd, 1)))
	expected := "Title:\n    SALT\nCredit:\n    Written by\nAuthor:\n    Us\nContact:\n    1 Quay St\n\nINT. A\n\nRain.\n\n[[ Wetter. ]]\n\nINT. B\n"
	if got != expected {
		t.Errorf("got %q, expected %q", got, expected)
	}
}
