package items

import (
	"strings"
	"testing"

	"spiral/store/code/changes"
)

func TestExcerptGuidesKeepsConventionsAndPrefersNearerGuides(t *testing.T) {
	const style, nearby = "## Style\n```\n# a comment\n```\n", "Wrap errors.\n"
	guides := []changes.File{
		{Path: "CONTRIBUTING.md", Content: []byte("# Reporting bugs\n" + strings.Repeat("Be kind. ", 9) + "\n" + style)},
		{Path: "AGENTS.md", Content: []byte("Use tabs only.\n")}, {Path: "store/AGENTS.md", Content: []byte(nearby)},
	}
	for index, excerpt := range excerptGuides(guides, len(style)+len(nearby)+5) {
		if expected := []string{style + omittedSectionsRemark, omittedSectionsRemark, nearby}[index]; string(excerpt.Content) != expected {
			t.Errorf("the excerpt of %s is %q, expected %q", excerpt.Path, excerpt.Content, expected)
		}
	}
}
