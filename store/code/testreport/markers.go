package testreport

import (
	"path"
	"strings"

	"spiral/events/lazy"
)

// endMarkerPrefix starts the line that a test file prints when it has run to its end.
const endMarkerPrefix = "spiral-end-of-file: "

var unsafeCharacterPattern = lazy.Regexp(`[^\w./-]`)

// FormatEndMarker returns code that, appended to file, reports file as a passing test if it runs to its end. It returns "" if the
// language of file is not supported.
func FormatEndMarker(file string) string {
	marker := `"` + endMarkerPrefix + unsafeCharacterPattern().ReplaceAllString(file, "_") + `"`
	switch path.Ext(file) {
	case ".js", ".cjs", ".mjs", ".ts":
		// The second marker covers asynchronous tests, because process.exit does not emit beforeExit.
		return "\n;console.log(" + marker + ");process.once(\"beforeExit\", () => console.log(" + marker + "));\n"
	case ".py":
		return "\nprint(" + marker + ")\n"
	case ".sh":
		return "\necho " + marker + "\n"
	}
	return ""
}

func (p *parser) parseEndMarkers(lines []string) []string {
	for _, line := range lines {
		if _, file, isMarker := strings.Cut(line, endMarkerPrefix); isMarker {
			p.addResult(file, passed)
		}
	}
	return lines
}
