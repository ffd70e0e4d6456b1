package actions

import (
	"cmp"
	"context"
	"errors"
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
	"spiral/gateway/rules"
	"spiral/store/objects"
)

// UpgradeOptions are the inputs of an upgrade besides the log.
type UpgradeOptions struct {
	Builtins BuiltinTemplates
	// Template is the version to merge. If it is nil, the project's built-in template is used, if it has one.
	Template *Snapshot
	// GeneratedFiles are the current versions of the CI files that Spiral generated. GeneratedBaseFiles is their merge base.
	GeneratedFiles, GeneratedBaseFiles []events.File
	// GetPreferredSide returns the side that resolves the conflicts in path, or "" if neither side is preferred.
	GetPreferredSide func(path string) merge.Side
}

// Upgrade is a planned upgrade. Nothing has been recorded.
type Upgrade struct {
	// Template is the name of the built-in template that is merged, or empty.
	Template string
	// OldFiles and NewFiles are the upgradable files before and after the upgrade, excluding the snapshot.
	OldFiles, NewFiles merge.Files
	Conflicts          []merge.Conflict

	edits   []edit
	council *config.Council
}

// IsEmpty reports whether the project is up to date.
func (u *Upgrade) IsEmpty() bool { return len(u.edits) == 0 }

// ListChangedPaths returns the sorted paths at which NewFiles differs from OldFiles.
func (u *Upgrade) ListChangedPaths() []string { return listChangedPaths(u.OldFiles, u.NewFiles) }

func listChangedPaths(oldFiles, newFiles merge.Files) []string {
	paths := slices.AppendSeq(slices.Collect(maps.Keys(oldFiles)), maps.Keys(newFiles))
	slices.Sort(paths)
	return slices.DeleteFunc(slices.Compact(paths), func(path string) bool { return oldFiles[path] == newFiles[path] })
}

// PlanUpgrade merges the template into the timeline's council, in memory.
func (p *Person) PlanUpgrade(options *UpgradeOptions) (*Upgrade, error) {
	g := p.Gateway
	base, err := readBase(g, options.Builtins)
	if err != nil {
		return nil, err
	}
	template := options.Template
	if template == nil {
		if template, err = findNewerBuiltin(g, base, options.Builtins); err != nil {
			return nil, err
		}
		template = cmp.Or(template, base)
	}
	template = &Snapshot{BuiltinName: template.BuiltinName, files: replaceGeneratedFiles(template.files, options.GeneratedFiles)}
	baseFiles := replaceGeneratedFiles(base.files, options.GeneratedBaseFiles)
	upgrade := &Upgrade{Template: template.BuiltinName}
	prefixes := []string{events.SettingsFile, events.DepartmentsDir + "/"}
	for _, file := range slices.Concat(options.GeneratedFiles, options.GeneratedBaseFiles) {
		prefixes = append(prefixes, file.Path)
	}
	if upgrade.OldFiles, err = readFiles(g, prefixes...); err != nil {
		return nil, err
	}
	upgrade.NewFiles, upgrade.Conflicts = merge.UpgradeCouncil(baseFiles, upgrade.OldFiles, template.files, options.GetPreferredSide)
	if maps.Equal(upgrade.OldFiles, upgrade.NewFiles) && maps.Equal(baseFiles, template.files) && base.BuiltinName == template.BuiltinName {
		return upgrade, nil
	}
	storedSnapshot, err := readFiles(g, snapshotDirectory)
	if err != nil {
		return nil, err
	}
	upgrade.edits = slices.Concat(p.listEdits(upgrade.OldFiles, upgrade.NewFiles), p.listEdits(storedSnapshot, template.listStoredFiles()))
	return upgrade, nil
}

// replaceGeneratedFiles returns the council's files among files, together with the generated CI files.
func replaceGeneratedFiles(files merge.Files, generatedFiles []events.File) merge.Files {
	result := maps.Clone(files)
	maps.DeleteFunc(result, func(path string, _ merge.File) bool { return !isCouncilFile(path) })
	for _, file := range generatedFiles {
		result[file.Path] = merge.File{Text: file.Text, Mode: events.RegularFile}
	}
	return result
}

func (p *Person) listEdits(oldFiles, newFiles merge.Files) (edits []edit) {
	for _, path := range listChangedPaths(oldFiles, newFiles) {
		file := newFiles[path]
		edits = append(edits, edit{Write: gateway.Write{Path: path, Text: file.Text, Mode: file.Mode, Delete: !file.Exists()}, replacedBlob: hashFile(oldFiles[path])})
	}
	return edits
}

func hashFile(file merge.File) events.Hash {
	if !file.Exists() {
		return events.Hash{}
	}
	return objects.BlobHash(file.Text)
}

// SimulateUpgrade checks an upgrade against the rules, and returns the timeline as it would be afterwards.
func (p *Person) SimulateUpgrade(ctx context.Context, upgrade *Upgrade) (_ *gateway.Gateway, err error) {
	readFile := func(path string) ([]byte, error) {
		if !upgrade.NewFiles[path].Exists() {
			return nil, fs.ErrNotExist
		}
		return []byte(upgrade.NewFiles[path].Text), nil
	}
	if upgrade.council, err = p.CheckCouncil.LoadValidCouncil(readFile, nil); err != nil {
		return nil, describeInvalidMerge(err)
	}
	rosterLines, _, err := createDepartmentKeys(generateKeylessSigner, upgrade.council.Order, p.Gateway.State().Council().Roster)
	if err != nil {
		return nil, err
	}
	simulatedGateway, err := p.Gateway.SimulateAppend(ctx, func(tx *gateway.Tx) error {
		_, err := p.addUpgrade(tx, upgrade, rosterLines)
		return err
	})
	if violation, isViolation := errors.AsType[*rules.Violation](err); isViolation && violation.Rule == rules.Config {
		return nil, describeInvalidMerge(err)
	}
	return simulatedGateway, err
}

func describeInvalidMerge(cause error) error {
	return fault.New(fault.Refused, "the council is invalid after merging the template: %w", cause).
		WithStep(fault.FixSettingAndUpgrade)
}

// RecordUpgrade appends a simulated upgrade as one config.changed event, and saves a key for each new department.
func (p *Person) RecordUpgrade(ctx context.Context, upgrade *Upgrade) (event *events.Event, err error) {
	rosterLines, newSigners, err := createDepartmentKeys(p.Gateway.Keys.GenerateSigner, upgrade.council.Order, p.Gateway.State().Council().Roster)
	if err != nil {
		return nil, errors.Join(err, p.Gateway.Keys.RemoveKeys(newSigners))
	}
	err = p.Gateway.Append(ctx, func(tx *gateway.Tx) (err error) {
		event, err = p.addUpgrade(tx, upgrade, rosterLines)
		return err
	})
	// Remove the new keys only after a refusal. After any other failure, the event may have been written.
	if kind := fault.FindKind(err); err != nil && kind == fault.Refused {
		return nil, errors.Join(err, p.Gateway.Keys.RemoveKeys(newSigners))
	} else if err != nil {
		return nil, err
	}
	p.HasAppended = true
	return event, nil
}

func (p *Person) addUpgrade(tx *gateway.Tx, upgrade *Upgrade, rosterLines string) (*events.Event, error) {
	s, edits := tx.State(), upgrade.edits
	if rosterLines != "" {
		roster, err := p.extendRoster(s.GetLock(events.RosterFile).Blob, rosterLines)
		if err != nil {
			return nil, err
		}
		edits = append(slices.Clip(edits), roster)
	}
	summary := fmt.Sprintf("Upgraded the project to format %d.", config.Format)
	if s.Council().Format == config.Format {
		summary = "Upgraded the project to a later version of its template."
	}
	draft, err := draftEdits(s, edits, summary)
	if err != nil {
		return nil, err
	}
	draft.Cause, draft.Key = s.Head().ID, events.DeriveUpgradeKey(s.Head().ID)
	return p.addDraft(tx, draft)
}

// extendRoster returns the edit that appends lines to one version of the roster.
func (p *Person) extendRoster(roster events.Hash, lines string) (edit, error) {
	text, err := p.Gateway.ReadText(roster)
	return edit{Write: gateway.Write{Path: events.RosterFile, Text: strings.TrimRight(text, "\r\n") + "\n" + lines}, replacedBlob: roster}, err
}

// CheckUncommittedEdits returns an error if the work tree has changes to a file that the upgrade writes.
func (p *Person) CheckUncommittedEdits(ctx context.Context, upgrade *Upgrade) error {
	repo := p.Gateway.Repo
	if repo.WorkTree == "" || repo.ReadCheckedOutTimeline() != p.Gateway.Timeline {
		return nil
	}
	args := []string{"--no-optional-locks", "--literal-pathspecs", "status", "--porcelain", "-z", "--no-renames", "--untracked-files=all", "--ignored", "--"}
	for _, fileEdit := range upgrade.edits {
		args = append(args, fileEdit.Path)
	}
	status, err := repo.Git().Run(ctx, args...)
	if err != nil || status == "" {
		return err
	}
	var paths []string
	for line := range strings.SplitSeq(strings.TrimSuffix(status, "\x00"), "\x00") {
		paths = append(paths, line[len("XY "):])
	}
	return fault.New(fault.Refused, "the upgrade changes files that have uncommitted edits: %s", events.TruncateLine(strings.Join(paths, ", "), 1000)).
		WithStep(fault.CommitAndUpgrade)
}
