package skills

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"

	"spiral/events"
	"spiral/store/objects"
)

const manifestFile = ".spiral-export.json"

// exportManifest lists the files that an export wrote to a directory, so that the next export can detect manual changes.
type exportManifest struct {
	Project events.Hash            `json:"project"`
	Files   map[string]events.Hash `json:"files"`
}

// Outcome is the effect of an export on a skill's directory.
type Outcome string

// The Outcome values.
const (
	Written Outcome = "written"
	Removed Outcome = "removed"
	// Kept means that the directory was left unchanged, because it has content that the export did not write.
	Kept Outcome = "kept"
)

// Result is the outcome for one skill's directory.
type Result struct {
	Name    string  `json:"name"`
	Path    string  `json:"path"`
	Outcome Outcome `json:"outcome"`
	// Reason is the reason why the directory was left unchanged, if Outcome is Kept.
	Reason string `json:"why,omitempty"`
}

// Installer writes skills to Dir, which other projects and people may also use.
type Installer struct {
	Dir string
	// Project is the genesis commit of the exporting project.
	Project events.Hash
	// WriteGitIgnore adds a .gitignore to each exported directory.
	WriteGitIgnore bool
}

// InstallSkills replaces the project's skills in Dir with skills. It keeps any skill that was modified since its export.
func (s Installer) InstallSkills(skills []Skill) (results []Result, err error) {
	if err := os.MkdirAll(s.Dir, 0o755); err != nil {
		return nil, err
	}
	root, err := os.OpenRoot(s.Dir)
	if err != nil {
		return nil, err
	}
	defer func() { err = errors.Join(err, root.Close()) }()
	entries, err := fs.ReadDir(root.FS(), ".")
	if err != nil {
		return nil, err
	}
	for _, entry := range entries {
		isCurrentSkill := slices.ContainsFunc(skills, func(skill Skill) bool { return skill.Name == entry.Name() })
		if !isCurrentSkill && entry.IsDir() && readManifest(root, entry.Name()).Project == s.Project {
			skills = append(slices.Clip(skills), Skill{Name: entry.Name()})
		}
	}
	for _, skill := range skills {
		result := Result{Name: skill.Name, Path: filepath.Join(s.Dir, skill.Name), Outcome: Kept}
		if result.Reason, err = s.checkReplaceable(root, skill.Name); err == nil && result.Reason == "" {
			result.Outcome, err = s.replaceSkill(root, skill)
		}
		if err != nil {
			return results, err
		}
		results = append(results, result)
	}
	return results, nil
}

// readManifest returns the zero value if the directory has no readable manifest. Such a directory is never replaced.
func readManifest(root *os.Root, name string) (manifest exportManifest) {
	data, err := root.ReadFile(path.Join(name, manifestFile))
	if err != nil || json.Unmarshal(data, &manifest) != nil {
		return exportManifest{}
	}
	return manifest
}

// checkReplaceable returns the reason why the named skill's directory must not be replaced, or "".
func (s Installer) checkReplaceable(root *os.Root, name string) (reason string, err error) {
	info, err := root.Lstat(name)
	if errors.Is(err, fs.ErrNotExist) {
		return "", nil
	} else if err != nil {
		return "", err
	}
	previousManifest := readManifest(root, name)
	if !info.IsDir() || previousManifest.Project != s.Project {
		return "this project did not export it", nil
	}
	err = fs.WalkDir(root.FS(), name, func(filePath string, entry fs.DirEntry, err error) error {
		// Ignore .DS_Store, which macOS Finder creates in any directory that it displays.
		if err != nil || entry.IsDir() || filePath == path.Join(name, manifestFile) || entry.Name() == ".DS_Store" {
			return err
		}
		relativePath := filePath[len(name)+1:]
		if exportedHash, isListed := previousManifest.Files[relativePath]; isListed && entry.Type().IsRegular() {
			if data, err := root.ReadFile(filePath); err != nil || objects.BlobHash(string(data)) == exportedHash {
				return err
			}
		}
		reason = fmt.Sprintf("%s was added or edited", relativePath)
		return fs.SkipAll
	})
	return reason, err
}

// replaceSkill writes the manifest first, so that an interrupted export can be run again.
func (s Installer) replaceSkill(root *os.Root, skill Skill) (Outcome, error) {
	if err := root.RemoveAll(skill.Name); err != nil || len(skill.files) == 0 {
		return Removed, err
	}
	files := skill.files
	if s.WriteGitIgnore {
		files = slices.Concat([]file{{path: ".gitignore", text: "*\n", mode: 0o644}}, files)
	}
	manifest := exportManifest{Project: s.Project, Files: map[string]events.Hash{}}
	for _, skillFile := range files {
		manifest.Files[skillFile.path] = objects.BlobHash(skillFile.text)
	}
	manifestJSON, err := json.Marshal(manifest)
	if err != nil {
		return Written, err
	}
	for _, skillFile := range slices.Concat([]file{{path: manifestFile, text: string(manifestJSON) + "\n", mode: 0o644}}, files) {
		filePath := path.Join(skill.Name, skillFile.path)
		if err := errors.Join(root.MkdirAll(path.Dir(filePath), 0o755), root.WriteFile(filePath, []byte(skillFile.text), skillFile.mode)); err != nil {
			return Written, err
		}
	}
	return Written, nil
}
