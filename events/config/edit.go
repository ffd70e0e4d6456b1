package config

import (
	"strings"

	"github.com/BurntSushi/toml"

	"spiral/events"
	"spiral/events/config/tomledit"
)

// WithSetting sets key to value in table, or at the top level if table is empty, and preserves comments and layout. If text is
// invalid TOML, it is returned unchanged, so that loading reports the error.
func WithSetting[T string | int | []string](text, table, key string, value T) string {
	document, err := tomledit.Parse(text)
	if err != nil {
		return text
	}
	encoded, _ := toml.Marshal(struct{ Value T }{value}) // Marshal cannot fail for any type T
	document.SetValue(table, key, strings.TrimSpace(strings.TrimPrefix(string(encoded), "Value = ")))
	return document.String()
}

// ReadVersion returns the `format` and `template` of a spiral.toml, without checking the other keys. Both are zero for invalid TOML.
func ReadVersion(text string) (format int, template string) {
	var version struct {
		Format   int
		Template string
	}
	if tomledit.CheckNesting(text) != nil {
		return 0, ""
	}
	if _, err := toml.Decode(text, &version); err != nil {
		return 0, ""
	}
	return version.Format, version.Template
}

// WithCurrentFormat raises the format in a spiral.toml to [Format]. It returns text unchanged if the format is missing or not older.
func WithCurrentFormat(text string) string {
	if format, _ := ReadVersion(text); format < 1 || format >= Format {
		return text
	}
	return WithSetting(text, "", "format", Format)
}

// WithMedia appends a [[media]] table with the tool, model, voices and input file of choice to a spiral.toml.
func WithMedia(text string, choice MediaChoice) string {
	table, _ := toml.Marshal(struct { // Marshal cannot fail for strings
		Tool      events.MediaTool `toml:"tool"`
		Model     string           `toml:"model"`
		Voices    []string         `toml:"voices,omitempty"`
		InputFile string           `toml:"input_file,omitempty"`
	}{choice.Tool, choice.Model, choice.Voices, choice.InputFile})
	return strings.TrimRight(text, "\n") + "\n\n[[media]]\n" + string(table)
}
