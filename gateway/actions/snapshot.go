package actions

import (
	"fmt"
	"io/fs"
	"maps"
	"slices"
	"strings"

	"spiral/events"
	"spiral/events/config"
	"spiral/events/config/merge"
	"spiral/events/fault"
	"spiral/gateway"
	"spiral/store/objects"
)

const (
	// snapshotDirectory contains the template version that the project last merged, which is the next upgrade's merge base. It
	// is stored as configuration in the tree, so that forks, promotions and new logs copy it with the council's files.
	snapshotDirectory = events.SnapshotDir + "/"
	// builtinMarkerPath is a file with the template's name and digest. It exists only for a snapshot of a built-in template.
	builtinMarkerPath = snapshotDirectory + "builtin"
)

// BuiltinTemplates returns the files of the templates that ship with Spiral, or nil for an unknown name.
type BuiltinTemplates interface {
	ReadCurrent(name string) fs.FS
	// ReadReleased returns the template that projects of an older format started with.
	ReadReleased(name string, format int) fs.FS
}

// Snapshot is one version of a template's spiral.toml and departments/, without init's options.
type Snapshot struct {
	// BuiltinName is the name of a built-in template, or empty for a user's own council.
	BuiltinName string
	files       merge.Files
}

func isCouncilFile(path string) bool {
	return path == events.SettingsFile || strings.HasPrefix(path, events.DepartmentsDir+"/")
}

// ReadSnapshot reads a template's directory. builtinName is the template's name, or empty for a user's own council.
func ReadSnapshot(builtinName string, directory fs.FS) (*Snapshot, error) {
	writes, err := ReadDirectory(directory)
	if err != nil {
		return nil, err
	}
	snapshot := &Snapshot{BuiltinName: builtinName, files: merge.Files{}}
	for _, write := range writes {
		if isCouncilFile(write.Path) {
			snapshot.files[write.Path] = merge.File{Text: write.Text, Mode: max(write.Mode, events.RegularFile)}
		}
	}
	return snapshot, nil
}

// SelectBase returns the merge base for a project that starts with the council s. If s is a modified copy of a
// built-in template, that template is the base, so that upgrades bring its fixes and keep the modifications.
func (s *Snapshot) SelectBase(builtins BuiltinTemplates) (*Snapshot, error) {
	return s.findAncestor(func(name string, format int) fs.FS {
		if format < config.Format {
			return builtins.ReadReleased(name, format)
		}
		return builtins.ReadCurrent(name)
	})
}

// findAncestor returns the built-in template that s names if s contains most of that template's departments, and otherwise s.
func (s *Snapshot) findAncestor(readBuiltin func(name string, format int) fs.FS) (*Snapshot, error) {
	format, name := config.ReadVersion(config.DecodeText([]byte(s.files[events.SettingsFile].Text)))
	directory := readBuiltin(name, format)
	if directory == nil {
		return s, nil
	}
	builtinSnapshot, err := ReadSnapshot(name, directory)
	if err != nil {
		return nil, err
	}
	var departmentCount, sharedCount int
	for path := range builtinSnapshot.files {
		if strings.HasSuffix(path, "/"+config.SkillFile) {
			if departmentCount++; s.files[path].Exists() {
				sharedCount++
			}
		}
	}
	if 2*sharedCount <= departmentCount {
		return s, nil
	}
	return builtinSnapshot, nil
}

// formatMarker returns the text of the file at builtinMarkerPath.
func (s *Snapshot) formatMarker() string {
	var parts []string
	for _, path := range slices.Sorted(maps.Keys(s.files)) {
		if isCouncilFile(path) {
			parts = append(parts, path, s.files[path].Text)
		}
	}
	return fmt.Sprintf("%s %s\n", s.BuiltinName, events.NewKey(parts...))
}

// listStoredFiles returns the snapshot's files, keyed by their paths in a project.
func (s *Snapshot) listStoredFiles() merge.Files {
	storedFiles := merge.Files{}
	for path, file := range s.files {
		storedFiles[snapshotDirectory+path] = file
	}
	if s.BuiltinName != "" {
		storedFiles[builtinMarkerPath] = merge.File{Text: s.formatMarker(), Mode: events.RegularFile}
	}
	return storedFiles
}

// readFiles returns the files at the timeline's head whose paths start with one of the prefixes.
func readFiles(g *gateway.Gateway, prefixes ...string) (merge.Files, error) {
	s, files := g.State(), merge.Files{}
	for _, prefix := range prefixes {
		for lock := range s.ListLocks(prefix) {
			if !events.IsConfig(lock.Path) {
				continue
			}
			text, err := g.ReadText(lock.Blob)
			if err != nil {
				return nil, err
			}
			files[lock.Path] = merge.File{Text: text, Mode: lock.Mode}
		}
	}
	return files, s.Err()
}

// readBase returns the project's stored snapshot, or derives a snapshot from the genesis event if none is stored.
func readBase(g *gateway.Gateway, builtins BuiltinTemplates) (*Snapshot, error) {
	storedFiles, err := readFiles(g, snapshotDirectory)
	if err != nil {
		return nil, err
	}
	if len(storedFiles) == 0 {
		genesis, err := readGenesis(g)
		if err != nil {
			return nil, err
		}
		return genesis.findAncestor(builtins.ReadReleased)
	}
	base := &Snapshot{files: merge.Files{}}
	base.BuiltinName, _, _ = strings.Cut(storedFiles[builtinMarkerPath].Text, " ")
	delete(storedFiles, builtinMarkerPath)
	for path, file := range storedFiles {
		base.files[strings.TrimPrefix(path, snapshotDirectory)] = file
	}
	return base, nil
}

func readGenesis(g *gateway.Gateway) (*Snapshot, error) {
	tree, err := g.ReadTreeHash(g.State().Head().Genesis)
	if err != nil {
		return nil, err
	}
	changes, err := objects.DiffTrees(g.Repo.Objects, events.Hash{}, tree)
	if err != nil {
		return nil, err
	}
	genesis := &Snapshot{files: merge.Files{}}
	for _, change := range changes {
		if isCouncilFile(change.Path) {
			text, err := g.ReadText(change.New)
			if err != nil {
				return nil, err
			}
			genesis.files[change.Path] = merge.File{Text: text, Mode: change.NewMode}
		}
	}
	return genesis, nil
}

// findNewerBuiltin returns this program's version of the project's built-in template. It returns nil if there is no such
// template, or if the log has already merged that version, in which case this program may be older than the project.
func findNewerBuiltin(g *gateway.Gateway, base *Snapshot, builtins BuiltinTemplates) (*Snapshot, error) {
	s, directory := g.State(), builtins.ReadCurrent(base.BuiltinName)
	if directory == nil || s.Council().Template != base.BuiltinName {
		return nil, nil
	}
	currentSnapshot, err := ReadSnapshot(base.BuiltinName, directory)
	if err != nil {
		return nil, err
	}
	marker := objects.BlobHash(currentSnapshot.formatMarker())
	for pathEvent := range s.ListPathEvents(builtinMarkerPath) {
		if pathEvent.Blob == marker {
			return nil, nil
		}
	}
	return currentSnapshot, s.Err()
}

// DescribePendingUpgrade returns the reason why the timeline needs an upgrade, or "".
func DescribePendingUpgrade(g *gateway.Gateway, builtins BuiltinTemplates) (string, error) {
	if format := g.State().Council().Format; format < config.Format {
		return fmt.Sprintf("the log has format %d, and running departments needs format %d", format, config.Format), nil
	}
	base, err := readBase(g, builtins)
	if err != nil {
		return "", err
	}
	newerSnapshot, err := findNewerBuiltin(g, base, builtins)
	if err != nil || newerSnapshot == nil {
		return "", err
	}
	return "this version of Spiral has changes to the " + newerSnapshot.BuiltinName + " template", nil
}

// checkSnapshotUnchanged refuses a person's edit of the snapshot. The next upgrade would treat the edit as the template's text,
// and revert the same edit in the project's own file.
func checkSnapshotUnchanged(edits []edit) error {
	for _, fileEdit := range edits {
		if strings.HasPrefix(fileEdit.Path, snapshotDirectory) {
			return fault.New(fault.Refused, "%s is part of the template's snapshot, which only an upgrade changes", fileEdit.Path).
				WithHint("Edit %s instead. Restore the snapshot with `git restore -SW --source=refs/spiral/main %s`, and delete any file that you added to it.",
					strings.TrimPrefix(fileEdit.Path, snapshotDirectory), snapshotDirectory)
		}
	}
	return nil
}

// FindGeneratedBase returns a CI file as Spiral last generated it, without the team's edits. That is the snapshot's
// copy or the text recorded under summary, whichever is newer. found is false if Spiral never generated the file.
func FindGeneratedBase(g *gateway.Gateway, path, summary string) (text string, found bool, err error) {
	s := g.State()
	snapshotLock := s.GetLock(snapshotDirectory + path)
	blob := snapshotLock.Blob
	for pathEvent := range s.ListPathEvents(path) {
		if pathEvent.Position <= snapshotLock.LastWrite.Position {
			break
		}
		entry, _, err := g.ReadEntry(pathEvent.Commit)
		if err != nil {
			return "", false, err
		}
		if entry.Payload.FormatDescription() == summary {
			blob = pathEvent.Blob
			break
		}
	}
	if err := s.Err(); err != nil {
		return "", false, err
	}
	text, err = g.ReadText(blob)
	return text, !blob.IsZero(), err
}

// ListMissingSnapshot returns the writes that store the template's snapshot, or nil if the project already has one. Without a
// snapshot, the merge base is derived from the genesis event, which a new log does not preserve.
func ListMissingSnapshot(g *gateway.Gateway, builtins BuiltinTemplates) (writes []gateway.Write, _ error) {
	for range g.State().ListLocks(snapshotDirectory) {
		return nil, nil
	}
	base, err := readBase(g, builtins)
	if err != nil {
		return nil, err
	}
	for path, file := range base.listStoredFiles() {
		writes = append(writes, gateway.Write{Path: path, Text: file.Text, Mode: file.Mode})
	}
	return writes, nil
}

// TrimSnapshotDirectory returns the path of the project's own file for a path in the template's snapshot, and any other path unchanged.
func TrimSnapshotDirectory(path string) string { return strings.TrimPrefix(path, snapshotDirectory) }
