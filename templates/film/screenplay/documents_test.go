package screenplay

import (
	"archive/zip"
	"bytes"
	"fmt"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/giraffesyo/pdf/pdftest"

	"spiral/events/fault"
)

const courierFont = "<< /Font << /F1 << /Type /Font /Subtype /Type1 /BaseFont /Courier /Encoding /WinAnsiEncoding >> >> >>"

// listPDFObjects returns the objects of a PDF with one page for each of the streams.
func listPDFObjects(streams ...string) []string {
	objects := []string{pdftest.Catalog(2), ""}
	var pageIDs []int
	for _, stream := range streams {
		pageIDs = append(pageIDs, len(objects)+1)
		objects = append(objects, pdftest.Page(2, len(objects)+2, courierFont), stream)
	}
	objects[1] = pdftest.Pages(pageIDs...)
	return objects
}

func buildPDF(streams ...string) string {
	return string(pdftest.Build(1, listPDFObjects(streams...)...))
}

// drawPage returns the operators that print monospaced text.
func drawPage(text string) string {
	operators := "BT /F1 12 Tf\n"
	for row, l := range strings.Split(text, "\n") {
		operators += fmt.Sprintf("1 0 0 1 54 %d Tm (%s) Tj\n", 750-12*row, strings.NewReplacer("(", `\(`, ")", `\)`).Replace(l))
	}
	return operators + "ET\n"
}

// buildWord returns a Word document with the given body. otherParts alternates part names and contents.
func buildWord(t testing.TB, body string, otherParts ...string) string {
	t.Helper()
	var buffer bytes.Buffer
	archive := zip.NewWriter(&buffer)
	for part := range slices.Chunk(append(otherParts, "document", "<body>"+body+"</body>"), 2) {
		w, err := archive.Create("word/" + part[0] + ".xml")
		if err != nil {
			t.Fatal(err)
		}
		if _, err := w.Write([]byte("<root>" + part[1] + "</root>")); err != nil {
			t.Fatal(err)
		}
	}
	if err := archive.Close(); err != nil {
		t.Fatal(err)
	}
	return buffer.String()
}

func buildWordParagraph(properties, text string) string {
	return "<p><pPr>" + properties + "</pPr><r><t>" + text + "</t></r></p>"
}

var shootingPages = []string{`
      SALT - Blue Rev. 3/4/26                                   1.

1     INT. SIGNAL BOX - NIGHT                                    1

      Bram watches the line. The lamp above the door swings in a
      draught, and the half-open window rattles in its well-
      worn frame.                                                  *

                          BRAM
                    (to himself, and then
                    to her)
                She's late again, and I have told
                          (MORE)

                                                     (CONTINUED)`, `
      SALT - Blue Rev. 3/4/26                                   2.
1     CONTINUED:                                                 1

                          BRAM (CONT'D)
                them so twice.

                          ISOLDE V.O.
                3.

             BRAM                          ISOLDE
      Go now. Take the              (softly)
      lamp.                         Stay.

                                                         CUT TO:

2     OMITTED                                                    2`, `
      SALT - Blue Rev. 3/4/26                                   3.

3     THE PLATFORM                                               3

      Rain.

                                THE END`}

const shootingFountain = `INT. SIGNAL BOX - NIGHT #1#

Bram watches the line. The lamp above the door swings in a draught, and the half-open window rattles in its well-worn frame.

BRAM
(to himself, and then to her)
She's late again, and I have told them so twice.

ISOLDE (V.O.)
3.

BRAM
Go now. Take the lamp.

ISOLDE ^
(softly)
Stay.

CUT TO:

.OMITTED #2#

.THE PLATFORM #3#

Rain.

> THE END <
`

func buildShootingScripts(t testing.TB) map[Format]string {
	var streams []string
	var body string
	for _, page := range shootingPages {
		streams = append(streams, pdftest.Flate("", drawPage(page)+"BT /F1 60 Tf .7 .7 -.7 .7 200 300 Tm (COPY) Tj ET"))
		for l := range strings.SplitSeq(page, "\n") {
			body += buildWordParagraph("", l)
		}
		body += `<p><r><br type="page"/></r></p>`
	}
	return map[Format]string{PDF: buildPDF(streams...), Word: buildWord(t, body), PlainText: strings.Join(shootingPages, "\n\f")}
}

func TestShootingScriptReadsAlikeInEachFormat(t *testing.T) {
	for format, data := range buildShootingScripts(t) {
		draft, report, err := Read("draft", []byte(data))
		if err != nil {
			t.Fatal(format, err)
		}
		if got := draft.FormatFountain(); got != shootingFountain {
			t.Errorf("%s: got\n%s", format, got)
		}
		if report.Format != format || report.SceneCount != 2 || report.OmittedSceneCount != 1 || report.MissingWordCount > 0 || !slices.Equal(report.Cast, []string{"BRAM", "ISOLDE"}) {
			t.Errorf("%s: got %+v", format, report)
		}
	}
}

func TestImportAcrossFormatsChangesOnlyEditedScenes(t *testing.T) {
	annotatedText := strings.NewReplacer("Rain.", "= It ends.\n\n*Rain.* [[Heavier?]]", "She's", "She’s").Replace(shootingFountain)
	existingFiles := BuildFiles(mustRead(t, annotatedText), nil)
	scripts := buildShootingScripts(t)
	for format, data := range scripts {
		if files := BuildFiles(mustRead(t, data), existingFiles); !slices.Equal(files, existingFiles) {
			t.Errorf("%s: an unchanged draft gave %q", format, files)
		}
	}
	files := BuildFiles(mustRead(t, strings.Replace(scripts[PlainText], "Stay.", "Stay!", 1)), existingFiles)
	if files[0].Path != existingFiles[0].Path || !strings.Contains(files[0].Text, "Stay!") || !slices.Equal(files[1:], existingFiles[1:]) {
		t.Errorf("an edit of the first scene gave %q", files)
	}
}

func TestReimportKeepsScenesWithoutMarkerNotes(t *testing.T) {
	draft := mustRead(t, readCaseFile(t, "11-acts.fdx"))
	existingFiles := BuildFiles(mustRead(t, strings.NewReplacer(" [[type: Shot]]", "", " [[type: Cast List]]", "").Replace(draft.FormatFountain())), nil)
	if files := BuildFiles(draft, existingFiles); !slices.Equal(files, existingFiles) {
		t.Errorf("got %q, expected %q", files, existingFiles)
	}
}

func TestWordStylesTablesAndRevisions(t *testing.T) {
	styles := `<style styleId="h"><name val="Scene Heading"/><pPr><numPr><numId val="1"/></numPr></pPr><rPr><caps/></rPr></style>` +
		`<style styleId="c"><name val="Character"/></style><style styleId="d"><name val="Dialogue"/></style>`
	numbering := `<abstractNum abstractNumId="0"><lvl><start val="7"/><numFmt val="decimal"/></lvl></abstractNum><num numId="1"><abstractNumId val="0"/></num>`
	buildCell := func(cue, words string) string {
		return "<tc>" + buildWordParagraph("", cue) + buildWordParagraph("", words) + "</tc>"
	}
	body := buildWordParagraph(`<pStyle val="h"/>`, "The roof") + buildWordParagraph(`<pStyle val="c"/>`, "Ana") +
		`<p><pPr><pStyle val="d"/></pPr><del><r><delText>No.</delText></r></del><ins><r><t>Y</t></r></ins><r><t>es.</t><commentReference id="1"/></r></p>` +
		"<tbl><tr>" + buildCell("ANA", "Up.") + buildCell("BO", "Down.") + "</tr></tbl>"
	draft, report, err := Read("draft", []byte(buildWord(t, body, "styles", styles, "numbering", numbering, "comments", `<comment id="1">`+buildWordParagraph("", "Louder?")+"</comment>")))
	expected := ".THE ROOF #7#\n\n@Ana\nYes.\n\n[[ Louder? ]]\n\nANA\nUp.\n\nBO ^\nDown.\n"
	if err != nil || draft.FormatFountain() != expected || !strings.Contains(strings.Join(report.Doubts, "\n"), "tracked change") {
		t.Errorf("got %q, %+v and %v, expected %q", draft.FormatFountain(), report, err, expected)
	}
}

func TestWordProcessorLayouts(t *testing.T) {
	const heading, action = "INT. A - DAY\n\n", "Ana crosses the room, opens the window and looks down at the\nstreet.\n\n"
	centre := func(texts ...string) (page string) {
		for _, text := range texts {
			page += strings.Repeat(" ", 30-len(text)/2) + text + "\n"
		}
		return page
	}
	buildPages := func(pages ...string) string {
		for i, page := range pages {
			pages[i] = pdftest.Stream("", drawPage(page))
		}
		return buildPDF(pages...)
	}
	buildRow := func(left, right string) string {
		return "<tr><tc>" + buildWordParagraph("", left) + "</tc><tc>" + buildWordParagraph("", right) + "</tc></tr>"
	}
	adjacentCells := drawPage(heading+"             ANA                           BO\nGo now, and take the lamp with") + "BT /F1 12 Tf 275 714 Td (Stay.) Tj ET"
	for name, c := range map[string]struct{ data, expectedSuffix string }{
		"dialogue indented by tabs wraps to the margin": {
			buildPages(heading + action + "                    ANA\n          There are some fish that cannot be caught. It is\nnot that they are faster.\n\nShe goes."),
			"ANA\nThere are some fish that cannot be caught. It is not that they are faster.\n\nShe goes.\n",
		},
		"centred speeches cross a page": {
			buildPages(heading+action+centre("ANA", "Hi.", "", "BO", "Hello to you.", "", "A DEEP VOICE", "Go!", "", "ANA", "It is good to see you. You look"), centre("beautiful.")),
			"A DEEP VOICE\nGo!\n\nANA\nIt is good to see you. You look beautiful.\n",
		},
		"cues have a table row of their own": {
			buildWord(t, buildWordParagraph("", "INT. A")+"<tbl>"+buildRow("ANA", "BO")+buildRow("The ﬁrst.", "Down.")+"</tbl>"), "ANA\nThe first.\n\nBO ^\nDown.\n",
		},
		"the text of two cells nearly touches": {buildPDF(pdftest.Stream("", adjacentCells)), "ANA\nGo now, and take the lamp with\n\nBO ^\nStay.\n"},
	} {
		if text := mustRead(t, c.data).FormatFountain(); !strings.HasSuffix(text, c.expectedSuffix) {
			t.Errorf("%s: got %q, expected the suffix %q", name, text, c.expectedSuffix)
		}
	}
}

func TestHeadingsInOtherLanguagesAndOrders(t *testing.T) {
	for text, expected := range map[string]string{
		"INNEN. KÜCHE - TAG": "INT|KÜCHE|TAG", "12. EXTÉRIEUR JARDIN - NUIT": "EXT|JARDIN|NUIT", "ESCENA 4 - INT. BAR - NOCHE": "INT|BAR|NOCHE",
		"65. THE SET. INT. DAY. 1994": "INT|THE SET|DAY", "1、茶馆 夜 内": "INT|茶馆|夜", "○台所 - 夜": "|台所|夜", "S#3. 부엌 - 밤": "|부엌|밤",
		"ИНТ. Пекарня": "INT|ПЕКАРНЯ|", "INTERIOR DESIGN BOOKS": "", "Interior, he thinks, is best.": "", "2 MEN RUN": "",
		"EXT/INT. BARN - DAY": "INT/EXT|BARN|DAY", "EXT/INT BARN": "INT/EXT|BARN|", "E/I. CAR - NIGHT": "INT/EXT|CAR|NIGHT", "EXT / INT. CAR - DAY": "INT/EXT|CAR|DAY",
		"INT-EXT. CAR - DAY": "INT/EXT|CAR|DAY", "INT: HALL - DAY": "INT|HALL|DAY", "EXT-YARD-DAY": "EXT|YARD|DAY", "INT, HALL": "INT|HALL|", "!EXT/INT. BARN - DAY": "",
	} {
		got := ""
		if scenes := mustRead(t, "INT. A\n\nRain.\n\n"+text+"\n\nSnow.\n").Scenes; len(scenes) > 1 {
			heading := ParseScene(scenes[1]).Heading
			got = fmt.Sprintf("%s|%s|%s", heading.Setting, heading.Location, heading.Time)
		}
		if got != expected {
			t.Errorf("%s: got %q, expected %q", text, got, expected)
		}
	}
}

func TestValidFountainIsNotRewritten(t *testing.T) {
	for _, text := range []string{
		"INT. A\n\nBANG\n\nIt falls.\n\nCRASH\n\nIt breaks.\n",
		"INT. A\n\nANA\nCount.\n\n3.\n\n2.\n\n1.\n",
		"INT. A\n\n\t\t\tANA\n\t\t(low)\n\tHi.\n\nShe goes.\n",
	} {
		if got := mustRead(t, text).FormatFountain(); got != text {
			t.Errorf("got %q, expected %q", got, text)
		}
	}
}

func TestReportListsDoubts(t *testing.T) {
	for text, expected := range map[string]string{
		buildFDX(buildParagraph("Scene Heading", "INT. A"), "<Aside><Text>Lost words</Text></Aside>"): `2 words could not be imported: "lost words"`,
		"INT. A\n\n\x1b[32mINT. B": "1 control character",
		buildPDF(pdftest.Stream("", drawPage("INT. A\n\nRain falls on the\nroof.\n\nTHE RIVER\n\nFog."))): `"THE RIVER" may be a heading`,
		"ANA (V.O.)\nLong ago.\n\nINT. A":        "dialogue before the first scene heading",
		"INT. A #1#\n\nINT. B #3#":               "scene 3 follows scene 1",
		"INT. A\n\nLATER, EXT. BARN":             "looks like a scene heading",
		"INT. A\n\nANA (V.O.)\n\nHi.\n\nBO\nHi.": "looks like a cue",
	} {
		if _, report, err := Read("draft", []byte(text)); err != nil || !strings.Contains(strings.Join(report.Doubts, "\n"), expected) {
			t.Errorf("%q: got %q and %v, expected %q", text, report.Doubts, err, expected)
		}
	}
}

func TestInvalidDocumentsAreRejectedInBoundedMemory(t *testing.T) {
	const maxAllocatedBytes = 256 << 20
	page := pdftest.Stream("", drawPage("INT. A"))
	validPDF, validWord := buildPDF(page), buildWord(t, buildWordParagraph("", "INT. A"))
	for _, c := range []struct{ data, cause string }{
		{validPDF[:len(validPDF)-40], "truncated PDF"},
		{string(pdftest.BuildEncrypted(1, pdftest.EncryptSpec{R: 4, AES: true, UserPassword: "a", OwnerPassword: "b"}, listPDFObjects(page)...)), "needs a password"},
		{buildPDF(pdftest.Stream("", "BI /W 1 /H 1 /BPC 8 /CS /G ID x EI")), "is a scan"},
		{buildPDF(pdftest.Stream("", "")), "has no text"},
		{buildPDF(pdftest.Flate("", strings.Repeat(" ", 20<<20))), "too large"},
		{buildPDF(slices.Repeat([]string{page}, 2001)...), "2000 pages"},
		{string(pdftest.Build(1, pdftest.Catalog(2), pdftest.Pages(2))), "invalid PDF"},
		{string(pdftest.Build(1, strings.Repeat("[", 1<<14))), "invalid PDF"},
		{validWord[:len(validWord)-30], "truncated"},
		{strings.ReplaceAll(validWord, "word/", "text/"), "not a Word document"},
		{"\xd0\xcf\x11\xe0", "encrypted Word"},
		{buildWord(t, strings.Repeat(" ", 33<<20)), "32 MiB"},
		{buildWord(t, strings.Repeat("<p>", 1<<16)), "levels of nesting"},
	} {
		var before, after runtime.MemStats
		runtime.ReadMemStats(&before)
		_, _, err := Read("my.file", []byte(c.data))
		runtime.ReadMemStats(&after)
		if err == nil || !strings.Contains(err.Error(), c.cause) || !strings.Contains(err.Error(), "my.file") || fault.FindRemedy(err).Hint == "" {
			t.Errorf("got %v, expected %q with a hint", err, c.cause)
		}
		if allocatedBytes := after.TotalAlloc - before.TotalAlloc; allocatedBytes > maxAllocatedBytes {
			t.Errorf("%s: allocated %d bytes, expected at most %d", c.cause, allocatedBytes, maxAllocatedBytes)
		}
	}
}

// FuzzDocuments fuzzes the content inside valid containers, which FuzzRead rarely produces.
func FuzzDocuments(f *testing.F) {
	f.Add(drawPage(shootingPages[0]+shootingPages[1]), buildWordParagraph(`<ind left="0"/><jc val="center"/>`, "INT. A")+"<tbl><tr><tc><p><r><t>A</t><tab/><br/></r></p></tc><tc/></tr></tbl>")
	f.Fuzz(func(t *testing.T, operators, body string) {
		for _, data := range []string{buildPDF(pdftest.Stream("", operators)), buildWord(t, body)} {
			if draft, report, err := Read("draft", []byte(data)); err == nil && report.MissingWordCount > 0 {
				t.Errorf("words are missing from %q: %q", draft, report.Doubts)
			}
		}
	})
}
