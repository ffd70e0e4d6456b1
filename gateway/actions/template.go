package actions

import (
	"cmp"
	"errors"
	"io/fs"
	"slices"
	"strings"

	"github.com/go-git/go-git/v5/plumbing/format/gitignore"

	"spiral/events"
	"spiral/events/config"
	"spiral/events/fault"
	"spiral/gateway"
	"spiral/store/objects"
)

// Template is a council's directory, read and validated.
type Template struct {
	Name    string
	Files   []gateway.Write
	Council *config.Council
}

// AddSnapshot makes base the merge base of the project's first upgrade.
func (t *Template) AddSnapshot(base *Snapshot) {
	for path, file := range base.listStoredFiles() {
		t.Files = append(t.Files, gateway.Write{Path: path, Text: file.Text, Mode: file.Mode})
	}
}

// newTemplateSource returns the files of directory, with the settings transformed by editSettings, and with addedFiles.
func newTemplateSource(directory fs.FS, editSettings func(settings string) string, addedFiles []gateway.Write) config.Source {
	return func(path string) ([]byte, error) {
		if index := slices.IndexFunc(addedFiles, func(file gateway.Write) bool { return file.Path == path }); index >= 0 {
			return []byte(addedFiles[index].Text), nil
		}
		data, err := fs.ReadFile(directory, path)
		if path == events.SettingsFile && editSettings != nil && err == nil {
			data = []byte(editSettings(config.DecodeText(data)))
		}
		return data, err
	}
}

// InspectTemplate reads the council in directory, and returns all its problems. The parameters are those of [ReadTemplate].
func InspectTemplate(directory fs.FS, editSettings func(settings string) string, checkCouncil CouncilCheck, addedFiles ...gateway.Write) (*Template, config.Problems, error) {
	report, t := &config.Report{Files: newTemplateSource(directory, editSettings, addedFiles)}, new(Template)
	var err error
	if t.Files, err = ReadDirectory(directory); err != nil && len(t.Files) == 0 {
		return nil, nil, err
	} else if err != nil {
		report.Add(config.Location{File: t.Files[len(t.Files)-1].Path}, err)
	}
	paths, err := fs.Glob(directory, events.DepartmentsDir+"/*/*")
	if err != nil {
		return nil, nil, err
	}
	t.Council, err = checkCouncil.LoadCouncil(report, paths)
	originalSettings, _ := fs.ReadFile(directory, events.SettingsFile) // report has the errors of both reads
	editedSettings, _ := report.Files(events.SettingsFile)
	for i := range report.Problems {
		if problem := &report.Problems[i]; problem.File == events.SettingsFile {
			problem.Line = findOriginalLine(config.DecodeText(originalSettings), config.DecodeText(editedSettings), problem.Line)
		}
	}
	if i := slices.IndexFunc(t.Files, func(file gateway.Write) bool { return file.Path == events.SettingsFile }); i >= 0 {
		t.Files[i].Text = string(editedSettings)
	}
	return t, report.ListSortedProblems(), err
}

// findOriginalLine maps a line number of editedText to originalText, given that the edit only inserted and replaced lines.
func findOriginalLine(originalText, editedText string, line int) int {
	originalLines, editedLines := strings.Split(originalText, "\n"), strings.Split(editedText, "\n")
	insertedCount, originalLine := len(editedLines)-len(originalLines), 0
	for _, editedLine := range editedLines[:min(line, len(editedLines))] {
		if insertedCount > 0 && (originalLine == len(originalLines) || originalLines[originalLine] != editedLine) && !isSameKey(originalLines[min(originalLine, len(originalLines)-1)], editedLine) {
			insertedCount--
		} else {
			originalLine++
		}
	}
	return max(originalLine, min(line, 1))
}

func isSameKey(firstLine, secondLine string) bool {
	key, _, isEntry := strings.Cut(firstLine, "=")
	return isEntry && strings.HasPrefix(secondLine, key+"=")
}

// ReadTemplate reads and validates a council's directory. editSettings, if not nil, transforms the text of the settings file.
// addedFiles are added to those of directory.
func ReadTemplate(name string, directory fs.FS, editSettings func(settings string) string, checkCouncil CouncilCheck, addedFiles ...gateway.Write) (*Template, error) {
	t, problems, err := InspectTemplate(directory, editSettings, checkCouncil, addedFiles...)
	if err := cmp.Or(problems.Err(), err); err != nil {
		return nil, err
	}
	t.Name = name
	for _, addedFile := range addedFiles {
		t.Files = append(slices.DeleteFunc(t.Files, func(file gateway.Write) bool { return file.Path == addedFile.Path }), addedFile)
	}
	return t, nil
}

// ReadDirectory reads the regular files of a council's or a department's directory. It skips those that the directory's
// .gitignore files or defaultGitignore exclude, because the log is permanent. If it cannot read a file, that file is the last of files.
func ReadDirectory(directory fs.FS) (files []gateway.Write, err error) {
	patterns := parseIgnorePatterns(defaultGitignore, nil)
	err = fs.WalkDir(directory, ".", func(path string, entry fs.DirEntry, err error) error {
		if err != nil {
			return err
		}
		var components []string
		if path != "." {
			components = strings.Split(path, "/")
		}
		// Skip dot files, because they belong to another repository or an editor, or contain secrets.
		isHidden := strings.HasPrefix(entry.Name(), ".") && entry.Name() != ".gitignore"
		switch isSkipped := path != "." && (isHidden || gitignore.NewMatcher(patterns).Match(components, entry.IsDir())); {
		case isSkipped && entry.IsDir():
			return fs.SkipDir
		case isSkipped:
			return nil
		case entry.IsDir():
			data, err := fs.ReadFile(directory, strings.Join(append(slices.Clone(components), ".gitignore"), "/"))
			if errors.Is(err, fs.ErrNotExist) {
				return nil
			}
			patterns = append(patterns, parseIgnorePatterns(config.DecodeText(data), components)...)
			return err
		}
		file, err := readFile(directory, path, entry)
		files = append(files, file)
		return err
	})
	return files, err
}

func parseIgnorePatterns(text string, directory []string) (patterns []gitignore.Pattern) {
	for line := range strings.SplitSeq(text, "\n") {
		if strings.TrimSpace(line) != "" && !strings.HasPrefix(line, "#") {
			patterns = append(patterns, gitignore.ParsePattern(line, directory))
		}
	}
	return patterns
}

func readFile(directory fs.FS, path string, entry fs.DirEntry) (file gateway.Write, err error) {
	file.Path = path
	info, err := entry.Info()
	if err != nil {
		return file, err
	}
	if !info.Mode().IsRegular() {
		return file, fault.New(fault.Failed, "%s in the directory is not a regular file", path).WithHint("Replace the link with a copy of the file.")
	}
	if info.Size() > objects.MaxObjectSize {
		return file, objects.NewTooLargeError(path)
	}
	data, err := fs.ReadFile(directory, path)
	if file = (gateway.Write{Path: path, Text: string(data)}); info.Mode()&0o100 != 0 {
		file.Mode = events.ExecutableFile
	}
	return file, err
}
