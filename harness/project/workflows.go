package project

import (
	"context"
	"errors"
	"slices"
	"strings"

	"spiral/events"
	"spiral/events/fault"
	"spiral/gateway/actions"
	"spiral/gateway/remote"
	"spiral/gateway/review"
	"spiral/harness/models"
	"spiral/store/forge"
	"spiral/store/objects"
)

// WorkflowOptions select the CI files to add.
type WorkflowOptions struct {
	ForgeKind string
	// IncludeRunner adds the workflow that runs the council.
	IncludeRunner bool
	// Overwrite replaces existing files that differ.
	Overwrite bool
}

// AddWorkflows records the generated CI files, and pushes them if the project has a remote.
// It returns the files, and the steps that an owner must take on the forge.
func (p *Project) AddWorkflows(ctx context.Context, person *actions.Person, options WorkflowOptions) (files []events.File, setupSteps []string, _ error) {
	driver, err := p.env.Forges.Find(options.ForgeKind)
	if err != nil {
		return nil, nil, err
	}
	if files, err = p.generateWorkflows(driver, options.IncludeRunner); err != nil {
		return nil, nil, err
	}
	for _, file := range files {
		if lock := p.Gateway.State().GetLock(file.Path); lock.Exists() && lock.Blob != objects.BlobHash(file.Text) && !options.Overwrite {
			return nil, nil, fault.New(fault.Refused, "%s exists with different content", file.Path).WithStep(fault.ConfirmOverwrite)
		}
	}
	if _, err := person.UpdateConfig(ctx, formatWorkflowSummary(driver), files...); err != nil {
		return nil, nil, err
	}
	if err := p.recordForgeKind(ctx, person, driver.Kind); err != nil {
		return nil, nil, err
	}
	return files, driver.CI.SetupSteps, p.pushWorkflows(ctx)
}

// formatWorkflowSummary returns the summary of the event that adds CI files. The text must not change, because an upgrade
// searches for it to find the files' merge base.
func formatWorkflowSummary(driver *forge.Driver) string {
	return "Added the workflows for " + driver.Kind + "."
}

func (p *Project) generateWorkflows(driver *forge.Driver, hasRunner bool) ([]events.File, error) {
	if p.env.GenerateCI == nil {
		return nil, errors.New("no CI file generator is registered")
	}
	options := forge.CIOptions{Genesis: p.Gateway.State().Head().Genesis, Runner: hasRunner}
	catalog, council := p.env.NewOfflineCatalog(), p.Council()
	for _, name := range models.ListNames(council) {
		route, err := catalog.FindRoute(name, council)
		if err != nil {
			return nil, err
		}
		if route != nil && route.KeyVariable != "" {
			options.KeyVariables = append(options.KeyVariables, route.KeyVariable)
		}
	}
	options.KeyVariables = append(options.KeyVariables, council.ListServerVariables()...)
	return p.env.GenerateCI(driver, options)
}

// regenerateWorkflows returns the CI files that this program generates for the project, and their merge base.
func (p *Project) regenerateWorkflows() (currentFiles, baseFiles []events.File, _ error) {
	for _, driver := range p.env.Forges {
		previousFiles, err := p.readGeneratedWorkflows(driver)
		if err != nil {
			return nil, nil, err
		}
		if !slices.ContainsFunc(previousFiles, func(file events.File) bool { return p.Gateway.State().GetLock(file.Path).Exists() }) {
			continue
		}
		hasRunner := slices.ContainsFunc(previousFiles, func(file events.File) bool { return strings.Contains(file.Text, "spiral-run:") })
		files, err := p.generateWorkflows(driver, hasRunner)
		if err != nil {
			return nil, nil, err
		}
		currentFiles, baseFiles = append(currentFiles, files...), append(baseFiles, previousFiles...)
	}
	return currentFiles, baseFiles, nil
}

// readGeneratedWorkflows returns driver's CI files as they were last generated, without the team's edits.
func (p *Project) readGeneratedWorkflows(driver *forge.Driver) (files []events.File, _ error) {
	for _, file := range driver.CI.Files {
		text, found, err := actions.FindGeneratedBase(p.Gateway, file.Path, formatWorkflowSummary(driver))
		if err != nil {
			return nil, err
		}
		if found {
			files = append(files, events.File{Path: file.Path, Text: text})
		}
	}
	return files, nil
}

// pushWorkflows syncs, and copies the CI files to the "approved" branch. It does nothing without a remote.
func (p *Project) pushWorkflows(ctx context.Context) error {
	origin := p.findRemote()
	if origin == nil {
		return nil
	}
	if _, err := origin.SyncEvents(ctx, false); err != nil {
		return err
	}
	return p.prepareApprovedBranch(ctx, origin)
}

// prepareApprovedBranch adds the files that the required check needs to the base branch of reviews.
func (p *Project) prepareApprovedBranch(ctx context.Context, origin *remote.Remote) error {
	g := p.Gateway
	var files []events.File
	for lock := range g.State().ListLocks(".") {
		if p.env.Forges.IsNeededOnApproved(lock.Path) {
			text, err := g.ReadText(lock.Blob)
			if err != nil {
				return err
			}
			files = append(files, events.File{Path: lock.Path, Text: text})
		}
	}
	if !p.HasProducerKey() && len(files) == 0 {
		return nil
	}
	_, err := (&review.Manager{Gateway: g, Remote: origin}).PrepareApprovedBranch(ctx, files...)
	return err
}
