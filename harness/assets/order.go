// Package assets keeps a project's assets up to date with its artifacts. A template lists the required assets as orders. The
// pipeline finds those that are missing, stale or rejected, and generates them through gateway/calls.
package assets

import (
	"encoding/json"
	"slices"

	"spiral/events"
	"spiral/events/config"
	"spiral/events/state"
	"spiral/gateway/calls"
)

// Order describes one required asset.
type Order struct {
	// Name is the asset's path-like identifier in the project.
	Name       string
	Department string
	// Gate is the gate that must be open before the order is rendered, and to which the cost is charged.
	Gate string
	// Target is the artifact that the asset depicts.
	Target string
	// Recipe is the render request, without a model; spiral.toml selects the model.
	Recipe events.Recipe
	// LockPaths lists every path that the recipe is derived from, whether or not the file exists. The pipeline adds the paths of
	// the order's inputs.
	LockPaths []string
	// SourceName and EndFrameName name the orders whose assets are Recipe.Source and Recipe.EndFrame.
	SourceName, EndFrameName string
	// References lists the images for Recipe.References, most important first. The pipeline omits those beyond the model's limit.
	References []ReferenceOrder
	Review     Review
	// Cause is the event that requires the asset. If it is zero, the cause is derived from LockPaths.
	Cause events.ID
	// IsDeferred postpones the first render by a builtin model until the asset is needed.
	IsDeferred bool
	// IsFree selects the builtin model, regardless of spiral.toml.
	IsFree bool
	// IsIntermediate is true if the asset is only an input of other orders. It is not rendered if all of them are current.
	IsIntermediate bool
	// NeedsApproval blocks the orders that use the asset, except those that need approval themselves, until an ASK approves it.
	NeedsApproval bool
}

// ReferenceOrder names one reference image of an order.
type ReferenceOrder struct {
	// Name is the name of another order, or of a file that a person imported.
	Name string
	// Label states what the image shows.
	Label string
	// IsAdvisory excludes the reference from the order's key, so that replacing the image does not make the order stale.
	IsAdvisory bool
}

// Review states what a reviewer checks an asset against. It is not part of the order's key.
type Review struct {
	// Expectation describes what the asset must show.
	Expectation string
	// NeighbourNames lists the orders whose assets are adjacent to this one in the output.
	NeighbourNames []string
	// SkippedChecks lists the code checks that the asset is meant to fail, such as events.BlankCheck for a black image.
	SkippedChecks []events.AssetCheck
}

// Project is the view of a timeline that a template plans from.
type Project struct {
	*state.State
	ReadText func(blob events.Hash) (string, error)
	// IncludeUnopened also requests the orders of gates that have not opened, which a template may otherwise omit.
	IncludeUnopened bool

	// findCapabilities is set by Pipeline.NewProject.
	findCapabilities func(config.MediaChoice) calls.Capabilities
}

// ArtifactReader is a builtin model whose recipes name the blobs of artifacts, instead of containing their text.
type ArtifactReader interface {
	// WithArtifacts returns a model that reads those blobs with readText.
	WithArtifacts(readText func(blob events.Hash) (string, error)) calls.MediaModel
}

// Planner lists a project's orders.
type Planner func(Project) ([]Order, error)

// Status is the state of an order's asset.
type Status string

// The values of Status.
const (
	Current  Status = "current"
	Missing  Status = "missing"
	Stale    Status = "stale"
	Rejected Status = "rejected"
	// Imported means that a person supplied the file. The council never replaces an imported asset.
	Imported Status = "brought"
)

// NeedsRender reports whether an order with this status must be rendered.
func (s Status) NeedsRender() bool { return s != Current && s != Imported }

// Item is an order together with its state in the log.
type Item struct {
	Order
	// Key identifies the recipe as the model receives it. An asset is stale only if its key has changed.
	Key           events.Key
	Status        Status
	ExistingAsset state.NamedAsset
	// IsKept is true if the asset is current although its key differs, because it was paid for and none of its sources changed.
	IsKept bool

	generator calls.MediaModel
	choice    config.MediaChoice
	// plannedRecipe is the recipe before its inputs are resolved and before it is adapted to the model.
	plannedRecipe events.Recipe
	// inputs lists the items that the order names, and dependents the items that name the order.
	inputs     []input
	dependents []*Item
	// neighbours lists the items that Review.NeighbourNames names.
	neighbours []*Item
	// hasUnchangedSources is true if ExistingAsset was paid for, and the files that it was made from yield the same order as the
	// current files.
	hasUnchangedSources bool
	// isSkipped is true if a person has chosen to continue without the asset.
	isSkipped bool
}

// NeedsRender reports whether the order must be rendered.
func (i *Item) NeedsRender() bool { return i.Status.NeedsRender() }

// IsBuiltin reports whether the order is rendered locally by a builtin model, at no cost.
func (i *Item) IsBuiltin() bool { return i.Recipe.Model == config.BuiltinMedia }

// ComputePrice returns the cost of rendering the order once.
func (i *Item) ComputePrice() events.USD { return i.generator.ComputePrice(&i.Recipe) }

// CandidateCount returns the number of results that are rendered for one verdict.
func (i *Item) CandidateCount() int { return max(i.choice.CandidateCount, 1) }

// ListItems returns the orders whose gate has opened, and whose department has the required tool and a model for that tool.
func (p *Pipeline) ListItems(currentState *state.State) ([]Item, error) {
	_, items, err := p.planItems(currentState, false)
	return items, err
}

func (p *Pipeline) planItems(currentState *state.State, includeUnopened bool) ([]Order, []Item, error) {
	orders, items, err := p.planProject(p.NewProject(currentState, includeUnopened))
	if err != nil {
		return nil, nil, err
	}
	updateStatuses(currentState, items)
	if err := p.markUnchangedSources(currentState, items); err != nil {
		return nil, nil, err
	}
	if slices.ContainsFunc(items, func(item Item) bool { return item.hasUnchangedSources }) {
		updateStatuses(currentState, items)
	}
	return orders, removeUnusedIntermediates(currentState, items), currentState.Err()
}

// planProject returns the orders of project, and an item without a status for each order that has a model. Each item comes after
// its inputs.
func (p *Pipeline) planProject(project Project) (orders []Order, items []Item, err error) {
	if orders, err = p.Plan(project); err != nil {
		return nil, nil, err
	}
	if orders, err = sortByDependency(orders); err != nil {
		return nil, nil, err
	}
	council, generatorByKey := project.Council(), map[string]calls.MediaModel{}
	for _, order := range orders {
		department, choice := council.FindDepartment(order.Department), council.SelectMedia(order.Department, order.Recipe.Tool)
		if order.IsFree {
			choice = config.MediaChoice{Tool: choice.Tool, Model: config.BuiltinMedia}
		}
		if department == nil || !department.CanUseTool(choice.Tool) || choice.Model == "" || !project.IncludeUnopened && !project.GetGate(order.Gate).IsOpened() {
			continue
		}
		generatorKey := choice.Department + " " + string(choice.Tool) + " " + choice.Model
		if generatorByKey[generatorKey] == nil {
			if generatorByKey[generatorKey], err = p.NewGenerator(choice); err != nil {
				return nil, nil, err
			}
			if reader, isReader := generatorByKey[generatorKey].(ArtifactReader); isReader {
				generatorByKey[generatorKey] = reader.WithArtifacts(p.Gateway.ReadText)
			}
		}
		if order.Recipe.Model = choice.Model; council.Format < 3 {
			order.removeFormat3Fields()
		}
		items = append(items, Item{Order: order, generator: generatorByKey[generatorKey], choice: choice, plannedRecipe: order.Recipe})
	}
	linkItems(items)
	return orders, items, project.Err()
}

// removeFormat3Fields removes the inputs that a manifest of an earlier log format cannot record.
func (o *Order) removeFormat3Fields() {
	var references []ReferenceOrder
	for _, reference := range o.References {
		if !reference.IsAdvisory {
			references = append(references, ReferenceOrder{Name: reference.Name})
		}
	}
	o.References, o.EndFrameName, o.Recipe.Parameters.Direction, o.Recipe.Parameters.Language = references, "", "", ""
}

// updateStatuses sets the recipe, the key and the status of each item from currentState.
func updateStatuses(currentState *state.State, items []Item) {
	skippedJobNames := listSkippedJobNames(currentState)
	for i := range items {
		item := &items[i]
		item.updateStatus(currentState)
		item.isSkipped = item.NeedsRender() && (slices.Contains(skippedJobNames, item.Name) || isSkippedAfterFailures(currentState, item.Key))
	}
}

// updateStatus requires that the statuses of the item's inputs are up to date.
func (i *Item) updateStatus(currentState *state.State) {
	i.Recipe, i.ExistingAsset, i.IsKept = i.resolveRecipe(currentState, true), currentState.GetNamedAsset(i.Name), false
	keyRecipe := i.Recipe
	if slices.ContainsFunc(i.References, func(reference ReferenceOrder) bool { return reference.IsAdvisory }) {
		keyRecipe = i.resolveRecipe(currentState, false)
	}
	switch i.Key = deriveRecipeKey(&keyRecipe); {
	case i.ExistingAsset.Asset.IsZero():
		i.Status = Missing
	case i.ExistingAsset.IsRejected:
		i.Status = Rejected
	case i.ExistingAsset.ByPerson:
		i.Status = Imported
	case i.ExistingAsset.Order == i.Key || i.ExistingAsset.IsPreview():
		i.Status = Current
	case i.hasUnchangedSources && i.hasUnchangedInputs(currentState):
		i.Status, i.IsKept = Current, true
	default:
		i.Status = Stale
	}
}

func deriveRecipeKey(recipe *events.Recipe) events.Key {
	encodedRecipe, _ := json.Marshal(recipe) // a recipe has only strings and numbers, so encoding cannot fail
	return events.NewKey(string(encodedRecipe))
}

// resolveLocks returns the order's locks at their current versions, and the cause of the render.
func (i *Item) resolveLocks(currentState *state.State) (locks []events.Lock, cause events.ID) {
	causeEvent := currentState.GetLock(events.SettingsFile).LastWrite
	for _, path := range i.LockPaths {
		lock := currentState.GetLock(path)
		if !lock.Exists() {
			continue
		}
		if !events.IsConfig(path) {
			locks = append(locks, events.Lock{Path: path, Blob: lock.Blob})
		}
		// Select the cause: the target's last write for a first render, and otherwise the latest write to any lock.
		if path == i.Target && i.Status == Missing || i.Status != Missing && lock.LastWrite.Position > causeEvent.Position {
			causeEvent = lock.LastWrite
		}
	}
	if !i.Cause.IsZero() {
		return locks, i.Cause
	}
	// If no lock changed after the existing asset was generated, the cause is the latest input that was replaced since.
	if existingPosition := i.ExistingAsset.Manifest.Position; i.Status == Stale && causeEvent.Position < existingPosition {
		for _, input := range i.inputs {
			if manifest := currentState.GetNamedAsset(input.Name).Manifest; !input.IsAdvisory && manifest.Position > max(existingPosition, causeEvent.Position) {
				causeEvent = manifest
			}
		}
	}
	return locks, causeEvent.ID
}

// IsUnavailable reports whether the order's tool needs a program that is not installed.
func (i *Item) IsUnavailable() bool {
	checker, ok := i.generator.(calls.AvailabilityChecker)
	return ok && i.IsBuiltin() && checker.CheckAvailable() != nil
}

// ReferencePrefix is the prefix of the name of each reference asset that a person imports.
const ReferencePrefix = "references/"
