package project

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"spiral/events/bundle"
	"spiral/events/config"
	"spiral/events/fault"
	"spiral/events/query"
	"spiral/gateway/actions"
	"spiral/gateway/calls"
	"spiral/gateway/remote"
	"spiral/harness"
	"spiral/harness/models"
	"spiral/harness/runner"
)

// ReplayOptions configures Replay. If no field names a department, all departments are replayed.
type ReplayOptions struct {
	Departments []string
	// SkillDirByDepartment maps a department to a directory with the skill, rubric and references to substitute.
	SkillDirByDepartment map[string]string
	// ModelByDepartment holds the substitute models. DefaultModel applies to departments without an entry.
	ModelByDepartment map[string]string
	DefaultModel      string
	// TargetPath limits the replay to the wakes whose target is at this path.
	TargetPath string
	// MaxWakes limits the replay to the newest wakes. A negative value means no limit.
	MaxWakes int
}

// Replay repeats recorded wakes on their original bundles, and reports how the answers differ. It changes no artifact. Its paid
// calls are recorded in the ledger, count against the caps, and require a lease if the project has a remote.
func (p *Project) Replay(ctx context.Context, options ReplayOptions) (report query.Replay, err error) {
	catalog := p.newCatalog()
	harnessOptions := harness.ReplayOptions{MaxWakes: options.MaxWakes, ResolveModel: func(name string, files config.Source) (bundle.Model, error) {
		if name == models.ScriptedName {
			return models.Scripted{Files: files}, nil
		}
		return catalog.OpenReplayModel(p.Gateway, name)
	}}
	if harnessOptions.SubstituteByDepartment, err = p.resolveSubstitutes(&options); err != nil {
		return report, err
	}
	if options.TargetPath != "" {
		if harnessOptions.TargetPrefix, err = p.ResolveLogPath(p.ViewLatestState(), options.TargetPath); err != nil {
			return report, err
		}
	}
	report, err = p.replayWakes(ctx, catalog, harnessOptions)
	if capErr, ok := errors.AsType[*calls.CapError](err); ok {
		stopErr := fault.New(fault.Failed, "the replay stopped: %w", capErr).WithHint("Completed calls are reused at no cost.")
		if _, isUnpriced := capErr.Scope.ParseModel(); isUnpriced {
			return report, stopErr.WithHint("%s Add a [[price]] for the model to spiral.toml.", stopErr.Remedy.Hint).WithStep(fault.Commit)
		}
		err = stopErr.WithStep(fault.ReplayFewerWakes)
	} else if err == nil && report.Wakes == 0 {
		err = fault.New(fault.Failed, "%s has no matching wake to replay", p.Gateway.Timeline).WithStep(fault.WidenReplay)
	}
	return report, err
}

func (p *Project) replayWakes(ctx context.Context, catalog *models.Catalog, options harness.ReplayOptions) (report query.Replay, err error) {
	var remoteSession *runner.RemoteSession
	if origin := remote.New(p.Gateway); origin != nil {
		lease, err := remote.NewLease(origin)
		if err != nil {
			return report, err
		}
		remoteSession = p.newRemoteSession(lease, nil, p.env.warn)
	}
	err = p.withSession(ctx, catalog, selectLease(remoteSession), nil, func(s *session) (err error) {
		headBefore := p.Gateway.State().Head()
		if err := p.checkFunding(ctx, remoteSession != nil); err != nil {
			return err
		}
		if report, err = s.harness.Replay(ctx, options); p.Gateway.State().Head() == headBefore {
			return err
		}
		return p.finishRun(ctx, remoteSession, err)
	})
	return report, err
}

// resolveSubstitutes returns the skill files and the model for each department to replay.
func (p *Project) resolveSubstitutes(options *ReplayOptions) (map[string]harness.Substitute, error) {
	council, substitutes := p.Council(), map[string]harness.Substitute{}
	names := slices.Concat(options.Departments, slices.Sorted(maps.Keys(options.SkillDirByDepartment)), slices.Sorted(maps.Keys(options.ModelByDepartment)))
	if len(names) == 0 {
		names = council.Order
	}
	if options.DefaultModel != "" {
		if _, err := p.env.NewOfflineCatalog().FindRoute(options.DefaultModel, council); err != nil {
			return nil, err
		}
	}
	for _, name := range names {
		if council.FindDepartment(name) == nil {
			return nil, fault.New(fault.Usage, "unknown department %q", name).WithHint("Choose from: %s.", strings.Join(council.Order, ", "))
		}
		var err error
		model, hasModel := options.ModelByDepartment[name]
		substitute := harness.Substitute{Model: cmp.Or(model, options.DefaultModel)}
		if dir, hasSkill := options.SkillDirByDepartment[name]; hasSkill {
			substitute.Files, err = readSkillDirectory(p.env.ResolvePath(dir), name)
		}
		if err == nil && hasModel {
			_, err = p.env.NewOfflineCatalog().FindRoute(substitute.Model, council)
		}
		if err != nil {
			return nil, err
		}
		substitutes[name] = substitute
	}
	return substitutes, nil
}

// readSkillDirectory reads dir as the files of the named department, keyed by the paths that they would have in the project.
func readSkillDirectory(dir, name string) (map[string]string, error) {
	department, directory := config.Department{Name: name}, os.DirFS(dir)
	skill, err := fs.ReadFile(directory, config.SkillFile)
	if err != nil {
		return nil, fault.New(fault.Failed, "%s has no %s", dir, config.SkillFile).WithHint("Specify a skill's directory, such as a copy of %s.", department.FilePath(""))
	}
	if _, err := config.ParseSkill(filepath.Join(dir, config.SkillFile), config.DecodeText(skill)); err != nil {
		return nil, err
	}
	writes, err := actions.ReadDirectory(directory)
	files := map[string]string{}
	for _, write := range writes {
		if (write.Path == config.SkillFile || write.Path == config.RubricFile) && !config.IsText([]byte(write.Text)) {
			return nil, fault.New(fault.Failed, "%s is not UTF-8 text", filepath.Join(dir, write.Path)).WithHint("Save the file as UTF-8.")
		}
		files[department.FilePath(write.Path)] = write.Text
	}
	return files, err
}
