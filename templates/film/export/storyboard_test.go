package export

import (
	"html/template"
	"testing"

	"github.com/jba/templatecheck"
)

// The compiler does not check templates, and a missing member would fail only when its branch is rendered.
func TestStoryboardTemplateMatchesItsData(t *testing.T) {
	if err := templatecheck.CheckHTML(template.Must(template.New("storyboard").Parse(storyboardTemplate)), storyboardData{}); err != nil {
		t.Error(err)
	}
}
