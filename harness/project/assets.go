package project

import (
	"context"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	"spiral/events"
	"spiral/events/config"
	"spiral/events/fault"
	"spiral/events/query"
	"spiral/events/state"
	"spiral/gateway/actions"
	"spiral/gateway/calls"
	"spiral/gateway/rules"
	"spiral/harness/assets"
	"spiral/harness/models"
)

// OpenAssets returns an asset renderer that cannot spend money, for listing and fetching assets.
func (p *Project) OpenAssets() *assets.Pipeline {
	return p.newRenderer(p.newCatalog(), calls.NewExecutor(calls.NoSpending, calls.Options{}))
}

// newRenderer returns the timeline's asset renderer, for the orders of the template and those that the tasks declare.
func (p *Project) newRenderer(catalog *models.Catalog, executor *calls.Executor) *assets.Pipeline {
	template := p.template()
	renderer := &assets.Pipeline{Gateway: p.Gateway, Executor: executor, IsRetired: catalog.IsRetired, Plan: assets.AddDeclaredOrders(template.Orders)}
	renderer.NewGenerator = func(choice config.MediaChoice) (calls.MediaModel, error) {
		if builtinModel := template.Generators[choice.Tool]; builtinModel != nil && choice.Model == config.BuiltinMedia {
			return builtinModel, nil
		}
		return catalog.OpenMediaModel(choice, p.Council())
	}
	renderer.OpenCritic = func(department string, choice config.MediaChoice) (*assets.Critic, error) {
		return catalog.OpenCritic(p.Gateway, department, choice)
	}
	if origin := p.findRemote(); origin != nil {
		renderer.Fetch = origin.FetchAssets
	}
	return renderer
}

// newRenderPass returns the function that renders a run's assets, except missing deferred assets of builtin tools. The function
// reports the estimated cost of the paid renders whenever that estimate increases.
func (p *Project) newRenderPass(renderer *assets.Pipeline) func(context.Context) ([]events.Event, error) {
	var warnOnce sync.Once
	var previousEstimate events.Subtotal
	return func(ctx context.Context) ([]events.Event, error) {
		renderEstimate, err := estimateRenderCost(renderer)
		if err != nil {
			return nil, err
		}
		if renderEstimate.USD > previousEstimate.USD {
			allowance := p.Gateway.State().GetAllowance(events.ProjectScope)
			p.env.notify(RendersEstimated{renderEstimate, events.USD(max(allowance.Cap-allowance.UsedAmount, 0))})
		}
		previousEstimate = renderEstimate
		report, err := renderer.RenderAssets(ctx, func(item *assets.Item) bool {
			return !item.IsBuiltin() || !item.IsDeferred || item.Status != assets.Missing
		})
		if report.UnavailableErr != nil {
			warnOnce.Do(func() { p.env.warn(NewInstallError(report.UnavailableErr)) })
		}
		return report.Events, err
	}
}

// RenderBuiltinAssets renders every missing or stale asset of a builtin tool, which costs nothing
// and so needs no lease. It does nothing on a machine without the departments' keys.
func (p *Project) RenderBuiltinAssets(ctx context.Context) ([]events.Event, error) {
	if !p.HasProducerKey() {
		return nil, nil
	}
	report, err := p.OpenAssets().RenderAssets(ctx, (*assets.Item).IsBuiltin)
	if report.UnavailableErr != nil {
		p.env.warn(NewInstallError(report.UnavailableErr))
	}
	if err != nil || len(report.Events) == 0 {
		return nil, err
	}
	return report.Events, p.UpdateCheckout(ctx)
}

// FetchAssets downloads each of requiredAssets that is missing from this clone.
func (p *Project) FetchAssets(ctx context.Context, requiredAssets []events.Asset) error {
	return p.OpenAssets().EnsureLocal(ctx, requiredAssets)
}

// NewInstallError adds installation advice to the error for a missing media program.
func NewInstallError(unavailableErr *assets.UnavailableError) error {
	return fault.New(fault.Failed, "%w", unavailableErr).WithHint("Install the program, for example with `apt-get install %[1]s` or `brew install %[1]s`, and try again.", unavailableErr.Program)
}

// AssetInfo describes an asset that the artifacts require, or that a person added.
type AssetInfo struct {
	Name   string        `json:"name"`
	Status assets.Status `json:"standing"`
	Target string        `json:"target"`
	// Creator is the model that renders the asset, or the person who added it.
	Creator  string       `json:"by"`
	Asset    events.Asset `json:"asset,omitzero"`
	Manifest events.ID    `json:"manifest,omitzero"`
	// ChangedPaths lists the inputs of a stale asset that have changed since it was rendered.
	ChangedPaths []string `json:"changed,omitempty"`
	// LastHeartbeat is when the service last reported that the asset's job is running.
	LastHeartbeat time.Time `json:"heard,omitzero"`
	// IsAwaitingApproval is true for a reference image that no person or guess has approved.
	IsAwaitingApproval bool `json:"unapproved,omitempty"`
	// IsUnsent is true for a person's reference file that no model receives.
	IsUnsent bool `json:"unsent,omitempty"`
	// Review is the verdict on the asset, or nil if it has none.
	Review *state.AssetReview `json:"review,omitempty"`
	// CandidateCount is the number of results of the asset's current order.
	CandidateCount int `json:"candidates,omitempty"`
}

// ListAssets describes the assets of timeline whose name or target starts with prefix.
func (p *Project) ListAssets(timeline query.Timeline, prefix string) (assetInfos []AssetInfo, err error) {
	renderer := p.OpenAssets()
	requiredItems, err := renderer.ListItems(timeline.State)
	if err != nil {
		return nil, err
	}
	hasPrefix := func(name, target string) bool {
		return strings.HasPrefix(name, prefix) || strings.HasPrefix(target, prefix)
	}
	listedNames := map[string]bool{}
	for i := range requiredItems {
		item := &requiredItems[i]
		if item.Status == assets.Imported || !hasPrefix(item.Name, item.Target) {
			continue
		}
		info := AssetInfo{Name: item.Name, Status: item.Status, Target: item.Target, Creator: item.Recipe.Model, Asset: item.ExistingAsset.Asset, Manifest: item.ExistingAsset.Manifest.ID, LastHeartbeat: renderer.ReadLastHeartbeat(item.Name)}
		info.Review, info.CandidateCount = item.ExistingAsset.Review, len(timeline.State.ListCandidates(item.Key))
		if item.IsKept {
			info.Creator = item.ExistingAsset.Model
		}
		if info.IsAwaitingApproval = item.IsAwaitingApproval(); item.Status == assets.Stale {
			info.ChangedPaths = timeline.State.ListChangedPaths(item.ExistingAsset.Locks)
		}
		assetInfos, listedNames[item.Name] = append(assetInfos, info), true
	}
	unsentNames, err := renderer.ListUnsentReferences(timeline.State)
	if err != nil {
		return nil, err
	}
	for namedAsset := range timeline.State.ListAssets("") {
		if namedAsset.ByPerson && namedAsset.IsUsable() && !listedNames[namedAsset.Name] && hasPrefix(namedAsset.Name, namedAsset.Target) {
			assetInfos = append(assetInfos, AssetInfo{
				Name: namedAsset.Name, Status: assets.Imported, Target: namedAsset.Target, Creator: namedAsset.By, Asset: namedAsset.Asset, Manifest: namedAsset.Manifest.ID,
				IsUnsent: slices.Contains(unsentNames, namedAsset.Name),
			})
		}
	}
	return assetInfos, nil
}

// SelectCandidate makes the candidate with the given number, from 1, the asset name. It refuses a candidate that the next run
// would replace. Call it inside Act.
func (p *Project) SelectCandidate(ctx context.Context, person *actions.Person, name string, number int) (*events.Event, error) {
	currentState := p.Gateway.State()
	items, err := p.OpenAssets().ListItems(currentState)
	if err != nil {
		return nil, err
	}
	order := currentState.GetLatestOrder(name).Order
	isCurrent := slices.ContainsFunc(items, func(item assets.Item) bool {
		return item.Name == name && (item.Key == order || item.IsKept && item.ExistingAsset.Order == order)
	})
	if !order.IsZero() && !isCurrent {
		return nil, fault.New(fault.Refused, "the candidates of %s are stale, because its inputs have changed since they were rendered", name).WithStep(fault.RenderAssets)
	}
	return person.SelectCandidate(ctx, name, number)
}

// AddAssetOptions configures AddAsset.
type AddAssetOptions struct {
	File string
	// Name is the asset that File replaces, or an artifact with one deferred image. If IsReference is set, Name is the artifact
	// for which File is a reference.
	Name        string
	IsReference bool
	// SourceName, if not empty, names the asset that File was derived from.
	SourceName string
}

// AddAsset stores a person's own media file, and returns the asset's name. Call it inside Act.
func (p *Project) AddAsset(ctx context.Context, person *actions.Person, options AddAssetOptions) (name string, _ *events.Event, _ error) {
	file, err := os.Open(p.env.ResolvePath(options.File))
	if err != nil {
		return "", nil, fault.New(fault.Failed, "%w", err).WithHint("Check the file's name.")
	}
	defer file.Close()
	name, event, err := p.importAsset(ctx, person, &options, file)
	if err != nil || !options.IsReference {
		return name, event, err
	}
	if p.isUnsentReference(name) {
		p.env.warn(fault.New(fault.Failed, "no model receives %s yet", name).
			WithHint("It is sent once an image or video is generated from %s by a [[media]] model that has room for another reference.", event.Target))
	}
	return name, event, nil
}

// isUnsentReference reports whether no model receives the stored reference with the given name.
func (p *Project) isUnsentReference(name string) bool {
	// The file is stored, so a failure to plan must not fail the action. The next run reports that failure.
	unsentNames, _ := p.OpenAssets().ListUnsentReferences(p.Gateway.State())
	return slices.Contains(unsentNames, name)
}

// ReplaceAsset stores the content of file as the asset with the given name. Call it inside Act.
func (p *Project) ReplaceAsset(ctx context.Context, person *actions.Person, name string, file io.Reader) (*events.Event, error) {
	_, event, err := p.importAsset(ctx, person, &AddAssetOptions{Name: name}, file)
	return event, err
}

func (p *Project) importAsset(ctx context.Context, person *actions.Person, options *AddAssetOptions, file io.Reader) (name string, _ *events.Event, _ error) {
	findOrder := p.findAssetOrder
	if options.IsReference {
		findOrder = p.newReferenceOrder
	}
	order, err := findOrder(options)
	if err != nil {
		return "", nil, err
	}
	manifest := &events.Manifest{Name: order.Name, IsReference: options.IsReference, Recipe: events.Recipe{Source: p.Gateway.State().GetNamedAsset(options.SourceName).Asset}}
	if options.SourceName != "" && manifest.Recipe.Source.IsZero() {
		return "", nil, fault.New(fault.Failed, "the source asset %q does not exist", options.SourceName).WithStep(fault.ListAssets)
	}
	event, err := person.ImportAsset(ctx, file, order.Target, manifest, func(asset events.Asset) error {
		if (options.IsReference || order.IsIntermediate) && !asset.Format.IsImage() {
			return fault.New(fault.Failed, "a %s file cannot be sent to a model as %s", asset.Format, order.Name).WithHint("Specify a PNG, JPEG or WebP image.")
		}
		if isAudio := order.Recipe.Tool.CanProduce(events.WAV); isAudio != asset.Format.IsAudio() {
			return fault.New(fault.Failed, "a %s file cannot replace the %s asset %s", asset.Format, order.Recipe.Tool, order.Name).
				WithHint("A visual asset requires an image or a video file, and an audio asset requires WAV or MP3.")
		}
		return nil
	})
	return order.Name, event, err
}

// checkReferencePath returns an error unless the template or a task uses the reference files of the artifact at path.
func (p *Project) checkReferencePath(path string) error {
	patterns := p.Council().ListReferencePatterns()
	if config.MatchAny(patterns, path) {
		return nil
	}
	if checkPath := p.template().CheckReferencePath; checkPath != nil {
		return checkPath(path)
	}
	err := fault.New(fault.Failed, "no image or video is generated from %s, so a reference for it would never be sent", path)
	if len(patterns) == 0 {
		return err.WithHint("A task orders an image with [[task.asset]] in its subscriptions.toml.")
	}
	return err.WithHint("Specify a file that matches one of %s.", patterns)
}

func (p *Project) newReferenceOrder(options *AddAssetOptions) (assets.Order, error) {
	target, err := p.ResolveLogPath(p.ViewLatestState(), options.Name)
	if err != nil {
		return assets.Order{}, err
	}
	if !p.Gateway.State().GetLock(target).Exists() {
		return assets.Order{}, fault.New(fault.Failed, "%s is not a single artifact", options.Name).WithHint("Specify a file, not a directory.")
	}
	if err := p.checkReferencePath(target); err != nil {
		return assets.Order{}, err
	}
	name := assets.ReferencePrefix + target + "/" + strings.TrimSuffix(filepath.Base(options.File), filepath.Ext(options.File))
	if violation := rules.CheckAssetName(name); violation != nil {
		return assets.Order{}, fault.New(fault.Failed, "%s", violation.Detail).WithHint("Rename the file.")
	}
	return assets.Order{Name: name, Target: target}, nil
}

func (p *Project) findAssetOrder(options *AddAssetOptions) (assets.Order, error) {
	renderer := p.OpenAssets()
	orders, err := renderer.Plan(renderer.NewProject(p.Gateway.State(), true))
	if err != nil {
		return assets.Order{}, err
	}
	path, _ := p.FindLogPath(p.ViewLatestState(), options.Name)
	i := slices.IndexFunc(orders, func(order assets.Order) bool {
		return order.Name == options.Name || order.Target == path && order.IsDeferred && order.Recipe.Tool == events.Image
	})
	if i < 0 {
		return assets.Order{}, fault.New(fault.Failed, "no artifact requires an asset %q", options.Name).
			WithStep(fault.NameAssetOrder)
	}
	return orders[i], nil
}
