package project

import (
	"cmp"
	"context"
	"math"
	"os"
	"path/filepath"

	"spiral/events"
	"spiral/events/config"
	"spiral/events/query"
	"spiral/events/routing"
	"spiral/events/work"
	"spiral/store"
	"spiral/store/code"
	"spiral/store/disk"
)

// RoutingOptions select commits and a routing policy. The location need not be in a project.
type RoutingOptions struct {
	// CodeRepo is the git repository. The default is the project's code repository, or else the one in Environment.Dir.
	CodeRepo string
	// Revisions are commits and ranges, in git's syntax.
	Revisions []string
	// Policy is by-risk, uniform, or a file with a [routing] table.
	Policy string
}

// ScoreCommits returns the risk and route of each commit. The default policy is the project's.
func ScoreCommits(ctx context.Context, env *Environment, location Location, options RoutingOptions) (scoredCommits []query.ScoredCommit, _ error) {
	settings, err := env.loadRoutingSettings(ctx, location, 0)
	if err != nil {
		return nil, err
	}
	if options.Policy != "" {
		if settings.policy, err = env.readPolicy(options.Policy); err != nil {
			return nil, err
		}
	}
	commits, changes, err := measureCommits(ctx, env.selectCodeRepo(options.CodeRepo, &settings), settings.classification, options.Revisions, math.MaxInt)
	for i := range changes {
		scoredCommits = append(scoredCommits, query.ScoredCommit{Commit: commits[i].Hash, Subject: commits[i].Subject, Decision: settings.policy.RouteChange(&changes[i])})
	}
	return scoredCommits, err
}

// RoutingReplay compares a candidate policy with the current policy.
type RoutingReplay struct {
	*query.Rerouting
	// CandidateName is the name of the preset or file, or empty for the project's shadow policy.
	CandidateName string
	// ReplaysCommits means that commits were replayed, and not work items.
	ReplaysCommits bool
}

// ReplayRouting routes the last limit work items again under options.Policy, which defaults to the project's shadow
// policy or else to uniform. It replays commits instead outside a project, or if options name a repository or revisions.
func ReplayRouting(ctx context.Context, env *Environment, location Location, options RoutingOptions, limit int) (replay RoutingReplay, _ error) {
	settings, err := env.loadRoutingSettings(ctx, location, limit)
	if err != nil {
		return replay, err
	}
	candidatePolicy := settings.shadowPolicy
	if options.Policy != "" || candidatePolicy == nil {
		replay.CandidateName = cmp.Or(options.Policy, routing.Uniform)
		if candidatePolicy, err = env.readPolicy(replay.CandidateName); err != nil {
			return replay, err
		}
	}
	items, prices := settings.items, query.ComputeStepPrices(settings.items)
	if options.CodeRepo != "" || len(options.Revisions) > 0 || settings.codeRepo == "" {
		commits, changes, err := measureCommits(ctx, env.selectCodeRepo(options.CodeRepo, &settings), settings.classification, options.Revisions, limit)
		if err != nil {
			return replay, err
		}
		items, replay.ReplaysCommits = nil, true
		for i, commit := range commits {
			items = append(items, prices.SimulateItem(commit.Hash.Short(), commit.Subject, changes[i], settings.policy))
		}
	}
	replay.Rerouting = prices.SimulatePolicy(items, settings.policy, candidatePolicy)
	return replay, nil
}

// routingSettings holds a project's routing inputs. Without a project that has work items, only policy is set, to the default.
type routingSettings struct {
	policy, shadowPolicy *routing.Policy
	codeRepo             string
	classification       code.Classification
	items                []work.Item
}

func (e *Environment) loadRoutingSettings(ctx context.Context, location Location, itemLimit int) (settings routingSettings, err error) {
	settings.policy = new(routing.Policy)
	if !isInProject(location.Dir) {
		return settings, nil
	}
	err = e.WithProject(ctx, location, func(p *Project) (err error) {
		council := p.Council()
		if council.Work == nil {
			return nil
		}
		settings.policy, settings.shadowPolicy = council.Routing, council.Shadow
		settings.classification = code.Classification{Overrides: council.Work.Files, TestCommands: council.Work.Verify.Test}
		if settings.codeRepo, err = e.LocateCode(p.Gateway.Repo.WorkTree, council.Work); err != nil {
			return err
		}
		settings.items, err = p.ViewLatestState().ListRoutedItems(itemLimit)
		return err
	})
	return settings, err
}

// isInProject reports whether dir is inside a git work tree that has a roster.
func isInProject(dir string) bool {
	repo, err := store.FindRepo(dir, disk.Disk{})
	if err != nil {
		return false
	}
	defer repo.Close()
	_, err = os.Stat(filepath.Join(repo.WorkTree, events.RosterFile))
	return err == nil
}

func (e *Environment) selectCodeRepo(name string, settings *routingSettings) string {
	if name == "" && settings.codeRepo != "" {
		return settings.codeRepo
	}
	return cmp.Or(e.ResolvePath(name), ".")
}

func (e *Environment) readPolicy(presetOrFile string) (*routing.Policy, error) {
	if presetOrFile == routing.ByRisk || presetOrFile == routing.Uniform {
		return &routing.Policy{Preset: presetOrFile}, nil
	}
	data, err := e.ReadInput(presetOrFile)
	if err != nil {
		return nil, err
	}
	return config.ReadPolicy(presetOrFile, data)
}

// measureCommits measures at most limit commits, selected by revisions, or the latest commits if revisions is empty.
func measureCommits(ctx context.Context, dir string, classification code.Classification, revisions []string, limit int) ([]*code.Commit, []routing.Change, error) {
	repo, err := code.Open(ctx, dir)
	if err != nil {
		return nil, nil, err
	}
	defer repo.Close()
	repo.SetClassification(classification)
	var hashes []events.Hash
	if len(revisions) == 0 {
		hashes, err = repo.ListRecentCommits(ctx, limit)
	} else {
		hashes, err = repo.ResolveRevisions(ctx, revisions...)
	}
	if err != nil {
		return nil, nil, err
	}
	hashes = hashes[:min(len(hashes), limit)]
	commits, spans := make([]*code.Commit, len(hashes)), make([]code.Span, len(hashes))
	for i, hash := range hashes {
		if commits[i], err = repo.ReadCommit(hash); err != nil {
			return nil, nil, err
		}
		spans[i] = commits[i].Span()
	}
	changes, err := repo.MeasureSpans(ctx, spans...)
	return commits, changes, err
}
