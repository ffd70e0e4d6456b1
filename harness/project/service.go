package project

import (
	"cmp"
	"context"
	"io"
	"path/filepath"
	"strconv"
	"strings"

	"spiral/events"
	"spiral/events/config"
	"spiral/gateway/actions"
)

// Service adapts a Project for a long-running UI, such as the Board, which displays the log instead of return values.
type Service struct{ *Project }

// Act is Project.Act, except that a failure to update the checkout is a warning: the event is recorded regardless.
func (s Service) Act(ctx context.Context, action func(*actions.Person) error) error {
	person, err := s.IdentifyPerson()
	if err == nil {
		err = s.RecordCommits(ctx)
	}
	if err == nil {
		err = action(person)
	}
	if err == nil {
		s.env.warn(s.UpdateCheckout(ctx))
	}
	return err
}

// Watch runs the timeline until ctx is canceled. takeOver ends another machine's claim first.
func (s Service) Watch(ctx context.Context, takeGuesses, takeOver bool) error {
	_, err := s.Run(ctx, RunOptions{Watch: true, TakeGuesses: takeGuesses, TakeOver: takeOver})
	return err
}

// Sync is Project.Sync without its result.
func (s Service) Sync(ctx context.Context) error {
	_, err := s.Project.Sync(ctx, SyncOptions{})
	return err
}

// HasPaidModels reports whether any of council's models may cost money.
func (s Service) HasPaidModels(council *config.Council) bool {
	return s.newCatalog().HasPaidModels(council)
}

// CommitEdits records the person's edits in the work tree, and returns the number of events.
func (s Service) CommitEdits(ctx context.Context) (eventCount int, _ error) {
	result, err := s.Commit(ctx, "", nil)
	return len(result.Events), err
}

// StartFork is Project.Fork with the fields of ForkOptions. It returns the fork's timeline and its allowance.
func (s Service) StartFork(ctx context.Context, person *actions.Person, name, baseEventName, allowance string) (string, events.USD, error) {
	fork, err := s.Fork(ctx, person, ForkOptions{Name: name, BaseEventName: baseEventName, Allowance: allowance})
	if err != nil {
		return "", 0, err
	}
	return fork.Name, fork.Allowance, nil
}

// FindImporter returns the importer of the project's template.
func (s Service) FindImporter() (actions.Importer, error) { return s.env.FindImporter(s.Council()) }

// AcceptsReferences reports whether a model can receive reference images for the artifact at path.
func (s Service) AcceptsReferences(path string) bool { return s.checkReferencePath(path) == nil }

// AddReference stores the content of file as a reference for the artifact at path. The asset's name is derived from fileName, and
// is numbered if it is in use, so that no earlier reference is replaced. Call it inside Act.
func (s Service) AddReference(ctx context.Context, person *actions.Person, path, fileName string, file io.Reader) (event *events.Event, isSent bool, _ error) {
	// Resolve path from the project's root, whichever directory the UI was started in.
	rootEnv := *s.env
	rootEnv.Dir = s.Gateway.Repo.WorkTree
	s.Project = rootEnv.AttachGateway(s.Gateway)
	stem := cmp.Or(MakeSlug(strings.TrimSuffix(fileName, filepath.Ext(fileName))), "reference")
	options := AddAssetOptions{File: stem, Name: path, IsReference: true}
	for number := 2; ; number++ {
		order, err := s.newReferenceOrder(&options)
		if err != nil {
			return nil, false, err
		}
		if s.Gateway.State().GetNamedAsset(order.Name).Asset.IsZero() {
			break
		}
		options.File = stem + "-" + strconv.Itoa(number)
	}
	name, event, err := s.importAsset(ctx, person, &options, file)
	return event, err == nil && !s.isUnsentReference(name), err
}
