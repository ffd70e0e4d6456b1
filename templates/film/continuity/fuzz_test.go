package continuity

import (
	"strings"
	"testing"

	"spiral/events"
	"spiral/templates/film/sheet"
)

const sampleRecord = "# A\n- Strand: Past\n- Follows: directly\n\n| Entity | Aspect | Kind | Value | Lasts | Passage |\n|---|\n| Ana | coat | becomes | red | day | “a red coat” |\n| WORLD | time | is | night | | DEPOT |\n"

// FuzzReadRecord checks that every parsed fact is complete, and that formatting and parsing a record preserves its facts.
func FuzzReadRecord(f *testing.F) {
	f.Add(sampleRecord)
	f.Add("|Entity|Aspect|Value\n|a|b\n|a|b|c|d\n")
	f.Fuzz(func(t *testing.T, text string) {
		record := ReadRecord("s1", sheet.Parse(text))
		for _, fact := range record.Facts {
			if fact.Entity == "" || fact.Aspect == "" || fact.Value == "" || fact.Span == "" {
				t.Fatalf("incomplete fact %+v", fact)
			}
		}
		formattedText := record.ToSheet("A").String()
		if reparsed := ReadRecord("s1", sheet.Parse(formattedText)); reparsed.Gap != record.Gap || NewText(formatFacts(reparsed.Facts)) != NewText(formatFacts(record.Facts)) {
			t.Fatalf("%+v is formatted as %q, which parses as %+v", record, formattedText, reparsed)
		}
	})
}

// FuzzReadSceneState checks that any script and record fold into a state whose facts survive formatting and parsing.
func FuzzReadSceneState(f *testing.F) {
	f.Add(coatScript, sampleRecord)
	f.Add("", "")
	f.Add("No heading.\n\nBO\n(sighs)\n", sampleRecord)
	f.Fuzz(func(t *testing.T, script, record string) {
		ReadSceneState("s1", record)
		files := append(buildFiles(), events.File{Path: "script/s1.fountain", Text: script}, events.File{Path: "continuity/scenes/s1.md", Text: record})
		state := Fold(files).Scenes[0]
		parsed := ReadSceneState("s1", state.ToSheet().String())
		if NewText(formatFacts(parsed.Start)) != NewText(formatFacts(state.Start)) || NewText(formatFacts(parsed.Changes)) != NewText(formatFacts(state.Changes)) {
			t.Fatalf("%+v parses as %+v", state, parsed)
		}
	})
}

// FuzzUpdateQuotation checks that the result is the original quotation or a part of the new script.
func FuzzUpdateQuotation(f *testing.F) {
	f.Add("red coat", "A red coat.", "A blue coat.")
	f.Add("é", "café é", "cafè è")
	f.Add("\xc3", "é", "\xffè")
	f.Fuzz(func(t *testing.T, quotation, oldScript, newScript string) {
		if result := UpdateQuotation(quotation, oldScript, newScript); result != quotation && !strings.Contains(sheet.CollapseSpaces(newScript), result) {
			t.Fatalf("%q is not in the new script", result)
		}
	})
}
