// Package merge combines two changed versions of a council's files: the project's and the template's.
// The council's TOML files are merged by key, table and list element, and other files by line.
package merge

import (
	"maps"
	"path"
	"slices"
	"strings"

	"spiral/events"
	"spiral/events/config"
	"spiral/events/config/tomledit"
)

// File is a file's content and mode. The zero value is a file that does not exist.
type File struct {
	Text string
	Mode events.Mode
}

// Exists reports whether the file is present.
func (f File) Exists() bool { return f.Mode != 0 }

// Files maps paths to files.
type Files map[string]File

// Side selects the version that resolves a conflict. With the empty side, conflicts are reported.
type Side string

// The sides.
const (
	Project  Side = "project"
	Template Side = "template"
)

// Conflict is a part of a file that the project and the template changed differently.
type Conflict struct {
	Path string `json:"path"`
	// Location names a key, a table, or a line of the project's file.
	Location string `json:"location"`
	// Project and Template are each side's text at Location, or empty if that side deleted the text.
	Project  string `json:"project"`
	Template string `json:"template"`
	// PreferredSide is the side that resolved the conflict, or empty if the conflict is unresolved.
	PreferredSide Side `json:"preferred,omitempty"`
}

// versions holds the common ancestor of a value and its two changed versions.
type versions[T any] struct{ base, project, template T }

func mapVersions[T, U any](v versions[T], convert func(T) U) versions[U] {
	return versions[U]{convert(v.base), convert(v.project), convert(v.template)}
}

// pickChanged returns the version that differs from the base. If both differ, it returns the project's and false.
func pickChanged[T comparable](v versions[T]) (value T, ok bool) {
	if v.project == v.base {
		return v.template, true
	}
	return v.project, v.template == v.base || v.template == v.project
}

// fileMerger collects the conflicts of one file.
type fileMerger struct {
	path          string
	preferredSide Side
	conflicts     []Conflict
}

// addConflict records a conflict, and reports whether the template's version replaces the project's.
func (m *fileMerger) addConflict(location, project, template string) (useTemplate bool) {
	m.conflicts = append(m.conflicts, Conflict{Path: m.path, Location: location, Project: project, Template: template, PreferredSide: m.preferredSide})
	return m.preferredSide == Template
}

// UpgradeCouncil raises the project's format, applies the changes from base to template, and returns all resulting files.
// getPreferredSide returns the side that resolves the conflicts of a path; an unresolved conflict keeps the project's version.
func UpgradeCouncil(base, project, template Files, getPreferredSide func(path string) Side) (mergedFiles Files, conflicts []Conflict) {
	base, project = base.withSettings(config.WithCurrentFormat), project.withSettings(config.WithCurrentFormat)
	template = template.withSettings(func(text string) string {
		return revertProjectSettings(normalizeFile(base[events.SettingsFile]).Text, config.WithCurrentFormat(text))
	})
	mergedFiles = maps.Clone(project)
	paths := slices.AppendSeq(slices.Collect(maps.Keys(base)), maps.Keys(template))
	slices.Sort(paths)
	for _, name := range slices.Compact(paths) {
		if base.hasDepartmentForPath(name) && !project.hasDepartmentForPath(name) {
			continue // the project deleted the whole department
		}
		m := &fileMerger{path: name, preferredSide: getPreferredSide(name)}
		if file := m.mergeFile(versions[File]{base[name], project[name], template[name]}); file.Exists() {
			mergedFiles[name] = file
		} else {
			delete(mergedFiles, name)
		}
		conflicts = append(conflicts, m.conflicts...)
	}
	return mergedFiles, conflicts
}

// withSettings returns a copy of f in which transform has been applied to the normalized text of spiral.toml.
func (f Files) withSettings(transform func(text string) string) Files {
	settings, updatedFiles := f[events.SettingsFile], maps.Clone(f)
	oldText := normalizeFile(settings).Text
	if newText := transform(oldText); newText != oldText {
		updatedFiles[events.SettingsFile] = File{Text: copyEncoding(newText, settings.Text), Mode: settings.Mode}
	}
	return updatedFiles
}

// hasDepartmentForPath reports whether name is in a department's directory, and that department exists.
func (f Files) hasDepartmentForPath(name string) bool {
	relativePath, found := strings.CutPrefix(name, events.DepartmentsDir+"/")
	department, _, _ := strings.Cut(relativePath, "/")
	return found && f[path.Join(events.DepartmentsDir, department, config.SkillFile)].Exists()
}

func (m *fileMerger) mergeFile(files versions[File]) File {
	normalizedFiles := mapVersions(files, normalizeFile)
	mergedFile, ok := pickChanged(normalizedFiles)
	switch {
	case ok:
	case !files.project.Exists():
		return File{}
	case !files.base.Exists() || !files.template.Exists() || !isText(files.base) || !isText(files.project) || !isText(files.template):
		if m.addConflict("whole file", describeFile(normalizedFiles.project), describeFile(normalizedFiles.template)) {
			mergedFile = normalizedFiles.template
		}
	default:
		mergedFile.Mode, _ = pickChanged(mapVersions(files, func(file File) events.Mode { return file.Mode }))
		mergedFile.Text = m.mergeText(mapVersions(normalizedFiles, func(file File) string { return file.Text }))
	}
	switch {
	case mergedFile == normalizedFiles.project:
		return files.project
	case !files.project.Exists() || !mergedFile.Exists() || !isText(mergedFile):
		return files.template
	}
	return File{Text: copyEncoding(mergedFile.Text, files.project.Text), Mode: mergedFile.Mode}
}

func (m *fileMerger) mergeText(texts versions[string]) string {
	if m.path == events.SettingsFile || config.IsDepartmentConfig(m.path) {
		if merged, ok := m.mergeTOML(texts); ok {
			return merged
		}
		m.conflicts = nil
	}
	return m.mergeLines(texts)
}

func isText(file File) bool { return config.IsText([]byte(file.Text)) }

// normalizeFile removes differences that editors introduce automatically: the byte-order mark, line endings and the final
// newline.
func normalizeFile(file File) File {
	if file.Text != "" && isText(file) {
		file.Text = strings.TrimSuffix(config.DecodeText([]byte(file.Text)), "\n") + "\n"
	}
	return file
}

// copyEncoding returns text with the UTF-8 byte-order mark and the CRLF line endings of original, if original uses them.
func copyEncoding(text, original string) string {
	const byteOrderMark = "\uFEFF"
	if 2*strings.Count(original, "\r\n") > strings.Count(original, "\n") {
		text = strings.ReplaceAll(text, "\n", "\r\n")
	}
	if strings.HasPrefix(original, byteOrderMark) {
		return byteOrderMark + text
	}
	return text
}

func describeFile(file File) string {
	if !isText(file) {
		return "(binary content)"
	}
	return file.Text
}

// projectSetting is a key of spiral.toml for which a template provides only the initial value.
type projectSetting struct {
	table, key string
	// requiresEmptyList restricts the setting to templates whose value is an empty list, which init populates.
	requiresEmptyList bool
}

// projectSettings lists the keys that an upgrade never changes: the model, the spending caps and the code repository settings.
var projectSettings = []projectSetting{
	{"", "model", false}, {"budget", "usd", false}, {"budget", "unpriced_tokens", false},
	{"work", "repo", false}, {"work", "remote", false}, {"work", "base", false},
	{"work.verify", "fetch", true}, {"work.verify", "build", true}, {"work.verify", "test", true},
}

// revertProjectSettings returns the template's spiral.toml with the base's value for each project setting, so that the merge keeps the project's.
func revertProjectSettings(baseText, templateText string) string {
	base, err := tomledit.Parse(baseText)
	if err != nil {
		return templateText
	}
	template, err := tomledit.Parse(templateText)
	if err != nil {
		return templateText
	}
	for _, setting := range projectSettings {
		baseEntry, templateEntry := base.FindTable(setting.table).FindEntry(setting.key), template.FindTable(setting.table).FindEntry(setting.key)
		switch {
		case setting.requiresEmptyList && (templateEntry == nil || templateEntry.Value != "[]"):
		case baseEntry != nil:
			template.SetValue(setting.table, setting.key, baseEntry.Value)
		case templateEntry != nil:
			table, key := template.FindTable(setting.table), templateEntry.Key
			table.Entries = slices.DeleteFunc(table.Entries, func(entry tomledit.Entry) bool { return entry.Key == key })
		}
	}
	return template.String()
}
