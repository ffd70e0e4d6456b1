package cli

import (
	"context"
	"errors"
	"path/filepath"
	"sync"
	"time"

	"spiral/events/config"
	"spiral/events/fault"
	"spiral/store"
)

// projectRetryDelay is the delay before `run --watch` restarts a failed project.
const projectRetryDelay = time.Minute

// runProjects runs every project in options.projectsFile concurrently. One project's failure does not stop the others.
func (a *app) runProjects(ctx context.Context, options runOptions) error {
	if a.isJSONOutput || a.timeline != "" {
		return fault.New(fault.Usage, "--projects cannot be combined with --json or --timeline").WithHint("Set `timeline` in each [[project]] table, and read each project's events with `spiral log --json`.")
	}
	data, err := a.env.ReadInput(options.projectsFile)
	if err != nil {
		return err
	}
	file, err := config.ReadProjects(options.projectsFile, data)
	if err != nil {
		return err
	}
	apps, err := a.newProjectApps(options.projectsFile, file.Projects)
	if err != nil {
		return err
	}
	a.reserveMemory(len(apps))
	results := make([]error, len(apps))
	var runGroup sync.WaitGroup
	for i, sharedOptions := range options.ShareConcurrency(file) {
		runGroup.Go(func() { results[i] = apps[i].runWithRetry(ctx, runOptions{RunOptions: sharedOptions}) })
	}
	runGroup.Wait()
	return combineRunErrors(results)
}

// newProjectApps returns an app for each of members. Each app prefixes its output lines with the project's path.
func (a *app) newProjectApps(file string, members []config.Project) (apps []*app, err error) {
	isListed := map[[2]string]bool{}
	for _, member := range members {
		projectApp := a.registry.newApp(*a.env, a.streams)
		projectApp.env.Dir = filepath.Dir(a.env.ResolvePath(file))
		projectApp.env.Dir, projectApp.timeline, projectApp.out.Label = projectApp.env.ResolvePath(member.Path), member.Timeline, member.Path
		err := projectApp.withRepo(func(repo *store.Repo) error {
			name := [2]string{repo.CommonDir, projectApp.timeline}
			if isListed[name] {
				return errors.New("the timeline is listed twice")
			}
			isListed[name] = true
			return nil
		})
		if err != nil {
			return nil, fault.New(fault.Failed, "%s: project %s: %w", file, member.Path, err).WithHint("Fix %s. Its project paths are relative to its directory.", file)
		}
		apps = append(apps, projectApp)
	}
	return apps, nil
}

// runWithRetry runs one project and prints each distinct error. If options.Watch is set, it restarts after a failure.
func (a *app) runWithRetry(ctx context.Context, options runOptions) error {
	for lastMessage := ""; ; {
		err := a.runProject(ctx, options)
		if err != nil && !errors.Is(err, errWaiting) && ctx.Err() == nil && err.Error() != lastMessage {
			lastMessage = err.Error()
			a.printWarning(err)
		}
		if flushErr := a.stdout.Flush(); flushErr != nil || !options.Watch {
			return errors.Join(err, flushErr)
		}
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-time.After(projectRetryDelay):
		}
	}
}

func combineRunErrors(results []error) (combinedErr error) {
	failureCount := 0
	for _, err := range results {
		if kind := fault.FindKind(err); errors.Is(err, errWaiting) || kind == fault.Waiting {
			combinedErr = errWaiting
		} else if err != nil {
			failureCount++
		}
	}
	if failureCount > 0 {
		return fault.New(fault.Failed, "%d of %d projects failed", failureCount, len(results)).WithHint("Each error is printed above, after the project's path.")
	}
	return combinedErr
}
