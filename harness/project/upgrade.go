package project

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/aymanbagabas/go-udiff"

	"spiral/events"
	"spiral/events/config"
	"spiral/events/config/merge"
	"spiral/events/fault"
	"spiral/events/plan"
	"spiral/events/query"
	"spiral/gateway/actions"
	"spiral/harness/runner"
	"spiral/store"
	"spiral/store/git"
)

// UpgradeOptions are the inputs of PlanUpgrade.
type UpgradeOptions struct {
	// Template is the registered template, the directory or the git URL to merge. The default is the project's built-in template.
	Template string
	// PreferredSides maps a path to the side that resolves its conflicts. The entry for "" is the default.
	PreferredSides map[string]merge.Side
	// DryRun plans without pulling or recording plain git commits first.
	DryRun bool
	// Quiet records plain git commits without a CommitsRecorded notice.
	Quiet bool
}

// ParsePreferredSides parses values of the form SIDE or PATH=SIDE, for UpgradeOptions.
func ParsePreferredSides(values []string) (map[string]merge.Side, error) {
	sideByPath := map[string]merge.Side{}
	for _, value := range values {
		path, side, hasPath := strings.CutLast(value, "=")
		if !hasPath {
			path, side = "", value
		}
		if sideByPath[path] = merge.Side(side); sideByPath[path] != merge.Project && sideByPath[path] != merge.Template {
			return nil, fault.New(fault.Usage, "invalid preference %s: the side must be project or template", value).WithHint("Use project, template, PATH=project or PATH=template.")
		}
	}
	return sideByPath, nil
}

// UpgradePlan is an upgrade that has been merged, validated and priced, but not recorded.
type UpgradePlan struct {
	Preview *query.UpgradePreview
	// PushesWorkflows is set if RecordUpgrade must push, because a changed CI file is also on the "approved" branch.
	PushesWorkflows bool

	person  *actions.Person
	upgrade *actions.Upgrade
}

// UpgradeConflictError is the cause of PlanUpgrade's error when the merge has conflicts that no preference resolves.
type UpgradeConflictError struct {
	Preview             *query.UpgradePreview
	UnresolvedConflicts []merge.Conflict
}

func (e *UpgradeConflictError) Error() string {
	return "the project and the template have " + events.FormatCount(len(e.UnresolvedConflicts), "conflict") + ", and nothing was changed"
}

// PlanUpgrade merges the template into the project in memory, and estimates the work that becomes due. person must be an owner.
func (p *Project) PlanUpgrade(ctx context.Context, person *actions.Person, options UpgradeOptions) (*UpgradePlan, error) {
	if err := person.RequireOwner("upgrade the project"); err != nil {
		return nil, err
	}
	if err := p.refreshBeforeUpgrade(ctx, person, &options); err != nil {
		return nil, err
	}
	upgrade, err := p.mergeTemplate(ctx, person, &options)
	if err != nil {
		return nil, err
	}
	preview := newUpgradePreview(p.Council(), upgrade)
	result := &UpgradePlan{Preview: preview, person: person, upgrade: upgrade}
	if preview.IsUpToDate {
		return result, nil
	}
	if unresolvedConflicts := slices.DeleteFunc(slices.Clone(preview.Conflicts), func(conflict merge.Conflict) bool { return conflict.PreferredSide != "" }); len(unresolvedConflicts) > 0 {
		return nil, fault.New(fault.Refused, "%w", &UpgradeConflictError{preview, unresolvedConflicts}).WithStep(fault.ChooseUpgradeSide, unresolvedConflicts[0].Path)
	}
	if err := person.CheckUncommittedEdits(ctx, upgrade); err != nil {
		return nil, err
	}
	simulatedGateway, err := person.SimulateUpgrade(ctx, upgrade)
	if err != nil {
		return nil, err
	}
	stateBefore, stateAfter := p.Gateway.State(), simulatedGateway.State()
	listMissingDepartments := func(council, otherCouncil *config.Council) []string {
		return slices.DeleteFunc(slices.Clone(council.Order), func(name string) bool { return otherCouncil.FindDepartment(name) != nil })
	}
	preview.AddedDepartments, preview.RemovedDepartments = listMissingDepartments(stateAfter.Council(), stateBefore.Council()), listMissingDepartments(stateBefore.Council(), stateAfter.Council())
	preview.Stale = plan.ListStaleAfterReconfiguration(stateBefore, stateAfter)
	result.PushesWorkflows = p.Gateway.Timeline == store.Main &&
		slices.ContainsFunc(preview.Files, func(file query.UpgradedFile) bool { return p.env.Forges.IsNeededOnApproved(file.Path) })
	preview.Cost, err = p.env.AttachGateway(simulatedGateway).EstimateStale(preview.Stale)
	return result, err
}

// refreshBeforeUpgrade pulls, since another owner may have upgraded the project, and records plain git commits.
func (p *Project) refreshBeforeUpgrade(ctx context.Context, person *actions.Person, options *UpgradeOptions) (err error) {
	if options.DryRun {
		if unrecordedCommits := p.Gateway.UnrecordedCommits(); unrecordedCommits != nil && unrecordedCommits.IsPlain() {
			p.env.warn(fault.New(fault.Failed, "the preview omits %s not yet recorded in the log", events.FormatCount(len(unrecordedCommits.Commits), "git commit")).WithStep(fault.CommitEdits))
		}
		return nil
	}
	p.env.warn(p.Pull(ctx))
	if !options.Quiet {
		return p.RecordCommits(ctx)
	}
	if unrecordedCommits := p.Gateway.UnrecordedCommits(); unrecordedCommits != nil && !unrecordedCommits.IsFetched {
		_, err = person.SubmitCommits(ctx)
	}
	return err
}

func (p *Project) mergeTemplate(ctx context.Context, person *actions.Person, options *UpgradeOptions) (_ *actions.Upgrade, err error) {
	sideByPath := options.PreferredSides
	inputs := &actions.UpgradeOptions{
		Builtins:         p.env.Templates,
		GetPreferredSide: func(path string) merge.Side { return cmp.Or(sideByPath[path], sideByPath[""]) },
	}
	if options.Template != "" {
		if inputs.Template, err = p.env.readUpgradeTemplate(ctx, options.Template); err != nil {
			return nil, err
		}
	}
	if inputs.GeneratedFiles, inputs.GeneratedBaseFiles, err = p.regenerateWorkflows(); err != nil {
		return nil, err
	}
	if !p.Gateway.State().GetLock(events.LFSConfigFile).Exists() {
		inputs.GeneratedFiles = append(inputs.GeneratedFiles, events.File{Path: events.LFSConfigFile, Text: events.LFSConfig})
	}
	upgrade, err := person.PlanUpgrade(inputs)
	if err != nil {
		return nil, err
	}
	for path := range sideByPath {
		if path != "" && !upgrade.IsEmpty() && !slices.ContainsFunc(upgrade.Conflicts, func(conflict merge.Conflict) bool { return conflict.Path == path }) {
			return nil, fault.New(fault.Usage, "a preference was given for %s, which has no conflict", path).WithStep(fault.ListUpgradeConflicts)
		}
	}
	return upgrade, nil
}

// readUpgradeTemplate validates the template by itself, so that its errors are not reported as merge errors, and reads it.
func (e *Environment) readUpgradeTemplate(ctx context.Context, nameOrPath string) (*actions.Snapshot, error) {
	name, directory, err := e.openTemplateDirectory(ctx, nameOrPath)
	if err != nil {
		return nil, err
	}
	// Skip validating models and checks until after the merge, when the project's own model applies.
	skipChecks := func(*config.Council, config.Source) error { return nil }
	if _, err := actions.ReadTemplate(name, directory, config.WithTemplateDefaults, skipChecks); err != nil {
		if !git.IsURL(nameOrPath) { // a URL may contain a credential
			name = nameOrPath
		}
		return nil, fmt.Errorf("the template %s: %w", name, err)
	}
	if e.Templates.Find(nameOrPath) == nil {
		name = ""
	}
	return actions.ReadSnapshot(name, directory)
}

func newUpgradePreview(council *config.Council, upgrade *actions.Upgrade) *query.UpgradePreview {
	preview := &query.UpgradePreview{
		FromFormat: council.Format, ToFormat: config.Format, Template: upgrade.Template, IsUpToDate: upgrade.IsEmpty(),
		Files: []query.UpgradedFile{}, Conflicts: append([]merge.Conflict{}, upgrade.Conflicts...),
		AddedDepartments: []string{}, RemovedDepartments: []string{}, Stale: plan.StaleTasks{Wake: []events.TaskID{}, Downstream: []events.TaskID{}},
	}
	for _, path := range upgrade.ListChangedPaths() {
		oldFile, newFile := upgrade.OldFiles[path], upgrade.NewFiles[path]
		file := query.UpgradedFile{Path: path, Change: query.FileModified}
		if !oldFile.Exists() {
			file.Change = query.FileAdded
		} else if !newFile.Exists() {
			file.Change = query.FileDeleted
		}
		if config.IsText([]byte(oldFile.Text + newFile.Text)) {
			file.Diff = udiff.Unified("a/"+path, "b/"+path, config.DecodeText([]byte(oldFile.Text)), config.DecodeText([]byte(newFile.Text)))
		}
		preview.Files = append(preview.Files, file)
	}
	return preview
}

// RecordUpgrade appends a planned upgrade, and sets its Preview.Event. It does nothing if the project is up to date.
func (p *Project) RecordUpgrade(ctx context.Context, upgradePlan *UpgradePlan) error {
	if upgradePlan.Preview.IsUpToDate {
		return nil
	}
	// Hold the runner lock, because a running process has the old council's keys and models, and may not support the new format.
	err := runner.WithExclusiveLock(ctx, p.Gateway, func() error {
		event, err := upgradePlan.person.RecordUpgrade(ctx, upgradePlan.upgrade)
		if err == nil {
			upgradePlan.Preview.Event = event.ID
		}
		return err
	})
	if err != nil || !upgradePlan.PushesWorkflows {
		return err
	}
	if err := p.pushWorkflows(ctx); err != nil {
		p.env.warn(fault.New(fault.Failed, "the CI files were not pushed: %w", err).WithStep(fault.PushWorkflows))
	}
	return nil
}
