package board

import (
	"testing"

	"github.com/jba/templatecheck"
)

// The compiler does not check templates, and a missing member would fail only when its branch is rendered.
func TestTemplatesMatchTheTypesOfTheirViews(t *testing.T) {
	pool, err := newRendererPool()
	if err != nil {
		t.Fatal(err)
	}
	templates := (<-pool).templates
	for name, view := range map[string]pageView{
		"board": new(overviewView), "margins": new(marginsView), "directory": new(directoryView), "item": new(itemView),
		"why": new(whyView), "undo": new(undoView), "compare": new(compareView), "calls": new(callSheetView),
		"ledger": new(ledgerView), "dailies": new(dailiesView), "inspector": new(inspectorView), "matrix": new(matrixView), "error": new(errorView),
		"draft": new(draftView),
	} {
		if err := templatecheck.CheckHTML(templates.Lookup(name), view); err != nil {
			t.Error(err)
		}
	}
	startTemplates, err := parseStartTemplates(serverURLs{})
	if err != nil {
		t.Fatal(err)
	}
	if err := templatecheck.CheckHTML(startTemplates.Lookup("start"), new(startView)); err != nil {
		t.Error(err)
	}
	for _, name := range []string{"top", "bottom"} {
		if err := templatecheck.CheckHTML(templates.Lookup(name), new(pageLayout)); err != nil {
			t.Error(err)
		}
	}
}
