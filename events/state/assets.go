package state

import (
	"cmp"
	"iter"
	"slices"
	"strings"

	"spiral/events"
	"spiral/events/table"
)

var (
	namedAssets      = table.NewGrowing[NamedAsset]('1')   // key: name
	assetLog         = table.NewGrowing[events.Asset]('2') // key: position
	settlementAssets = table.NewGrowing[events.Asset]('3') // key: settlement ID
	openJobs         = table.New[Job]('4')                 // key: request hash
	orderAttempts    = table.New[Attempts]('5')            // key: order
	renderCosts      = table.New[RenderCost]('6')          // key: target
)

// NamedAsset is the current asset for a name. Its recipe is stored in the manifest event.
type NamedAsset struct {
	Name   string
	Asset  events.Asset
	Target string
	By     string
	Order  events.Key
	Locks  []events.Lock
	// Manifest is the manifest event, and Commit is that event's commit.
	Manifest                          EventRef
	Commit                            events.Hash
	ByPerson, IsReference, IsRejected bool
	// IsPaid is true if a hosted service, or a model that spiral.toml prices, generated the asset, on any timeline.
	IsPaid bool
	// HasSpeech is true for a generated video that has an audio track and whose recipe names a speaker.
	HasSpeech bool
	// IsApproved is true if an events.AssetApproval ASK that lists this version was accepted.
	IsApproved bool
	// Model is the media model that generated the asset, or empty for a person's file.
	Model string
	// Settings is the key of the model's settings when the asset was generated. See [config.MediaChoice.DeriveSettingsKey].
	Settings events.Key
	// Inputs lists the assets that the asset was generated from, except advisory references.
	Inputs []events.Digest
	// Review is nil for a person's file, a builtin asset and an asset from before format 3.
	Review *AssetReview `cbor:",omitempty"`
}

// IsUsable reports whether the asset exists and has not been rejected.
func (n NamedAsset) IsUsable() bool { return !n.Asset.IsZero() && !n.IsRejected }

// IsSelectedByPerson reports whether a person chose the asset among the candidates of its order.
func (n NamedAsset) IsSelectedByPerson() bool { return n.Review != nil && n.Review.SelectedBy != "" }

// Job is a paid render or a batch entry that has not settled.
type Job struct {
	Reservation events.ID
	// ID is the service's job or batch ID, or empty until it is recorded.
	ID string
}

// Attempts summarizes the rejected attempts for a render order.
type Attempts struct {
	// RejectedCount counts all rejections. ConsecutiveRejections counts the rejections since a person last rejected an attempt.
	RejectedCount, ConsecutiveRejections int
	Last                                 events.ID
	Reason                               string
	// Remark has the reasons of each rejection by a person, which are passed to later attempts.
	Remark string
	// Defects and Correction are from the last verdict that rejected all of its candidates. They are passed to later attempts.
	Defects, Correction string
	// NextIndex is the Recipe.Attempt of the next render.
	NextIndex int
}

func (a *Attempts) recordRejection(event events.ID, reason string) {
	a.RejectedCount, a.ConsecutiveRejections, a.Last, a.Reason = a.RejectedCount+1, a.ConsecutiveRejections+1, event, reason
}

// RenderCost is the total cost of the renders of one artifact, including reservations.
type RenderCost struct {
	_       struct{} `cbor:",toarray"`
	Renders int64
	USD     events.USD
	// RepeatCount is the number of renders for a name that already had an asset or a failed attempt.
	RepeatCount int64
	// Stale is the number of repeated renders caused by a changed lock, and StaleUSD is their cost.
	Stale    int64
	StaleUSD events.USD
}

// Add returns the sum of two costs.
func (c RenderCost) Add(other RenderCost) RenderCost {
	return RenderCost{
		Renders: c.Renders + other.Renders, USD: c.USD + other.USD, RepeatCount: c.RepeatCount + other.RepeatCount,
		Stale: c.Stale + other.Stale, StaleUSD: c.StaleUSD + other.StaleUSD,
	}
}

// IsPreview reports whether the asset is the preview of an OFFER. A preview is generated once and never replaced.
func (n NamedAsset) IsPreview() bool { return strings.HasPrefix(n.Name, previewPrefix) }

const previewPrefix = "offers/"

// PreviewName returns the name of the preview asset for offer.
func PreviewName(offer events.ID) string { return previewPrefix + offer.Short() }

// GetNamedAsset returns the asset with the given name, or the zero value.
func (s *State) GetNamedAsset(name string) NamedAsset { return namedAssets.GetOrZero(s.view, name) }

// ListAssets yields the assets whose names start with prefix.
func (s *State) ListAssets(prefix string) iter.Seq[NamedAsset] {
	return namedAssets.ScanValues(s.view, prefix)
}

// ListAssetsAfter yields the asset of every manifest and candidate after position, including replaced assets.
func (s *State) ListAssetsAfter(position int64) iter.Seq[events.Asset] {
	return func(yield func(events.Asset) bool) {
		for key, asset := range assetLog.Scan(s.view, "") {
			if key >= encodeDescending(position) || !yield(asset) {
				return
			}
		}
	}
}

// GetSettlementAsset returns the asset that settlement recorded, or the zero value.
func (s *State) GetSettlementAsset(settlement events.ID) events.Asset {
	return settlementAssets.GetOrZero(s.view, encodeIDKey(settlement))
}

// GetOpenJob returns the unsettled job for request.
func (s *State) GetOpenJob(request events.Hash) (Job, bool) {
	return openJobs.Get(s.view, string(request[:]))
}

// ListOpenJobs yields the jobs that have not settled.
func (s *State) ListOpenJobs() iter.Seq[Job] { return openJobs.ScanValues(s.view, "") }

// GetAttempts returns the rejected attempts for order.
func (s *State) GetAttempts(order events.Key) Attempts {
	return orderAttempts.GetOrZero(s.view, string(order[:]))
}

// ListRenderCosts yields the cost of each artifact's renders.
func (s *State) ListRenderCosts() iter.Seq2[string, RenderCost] { return renderCosts.Scan(s.view, "") }

// ListChangedPaths returns the paths in locks whose current version differs from the given one.
func (s *State) ListChangedPaths(locks []events.Lock) (paths []string) {
	for _, lock := range locks {
		if s.GetLock(lock.Path).Blob != lock.Blob {
			paths = append(paths, lock.Path)
		}
	}
	return paths
}

// FindUnfrozenPath returns the path of the first lock that is not frozen, or "".
func (s *State) FindUnfrozenPath(locks []events.Lock) string {
	if i := slices.IndexFunc(locks, func(lock events.Lock) bool { return !s.IsFrozen(s.GetLock(lock.Path), 0) }); i >= 0 {
		return locks[i].Path
	}
	return ""
}

// ListPendingAssets returns the assets that ask lists and that have not been rejected or replaced since.
func (s *State) ListPendingAssets(ask *events.Ask) (pendingAssets []NamedAsset) {
	for _, version := range ask.Assets {
		if namedAsset := s.GetNamedAsset(version.Name); namedAsset.IsUsable() && namedAsset.Asset.SHA256 == version.SHA256 {
			pendingAssets = append(pendingAssets, namedAsset)
		}
	}
	return pendingAssets
}

func (f *reducer) approveAssets(ask *events.Ask) {
	for _, namedAsset := range f.ListPendingAssets(ask) {
		namedAsset.IsApproved = true
		namedAssets.Put(f.view, namedAsset.Name, namedAsset)
	}
}

// withdrawObsoleteApprovals withdraws each open ASK that lists the asset name and has no pending asset.
func (f *reducer) withdrawObsoleteApprovals(name string) {
	for ask := range f.ListOpenAsks() {
		if slices.ContainsFunc(ask.Body.Assets, func(version events.AssetVersion) bool { return version.Name == name }) && len(f.ListPendingAssets(&ask.Body)) == 0 {
			f.withdrawAsk(ask)
		}
	}
}

func (f *reducer) applyManifest(payload *events.Manifest) {
	defer f.withdrawObsoleteApprovals(payload.Name)
	creator, review := cmp.Or(payload.Creator, f.Actor.Name), (*AssetReview)(nil)
	if candidate, isCandidate := f.selectCandidate(payload); isCandidate {
		if review = &candidate.Review; f.ByPerson {
			creator = cmp.Or(payload.Creator, candidate.By)
		}
	}
	choice := f.council.SelectMedia(creator, payload.Recipe.Tool)
	isPriced := choice.Model == payload.Recipe.Model && choice.USD != nil && *choice.USD > 0
	choice.Model = payload.Recipe.Model
	namedAssets.Put(f.view, payload.Name, NamedAsset{
		HasSpeech: payload.Asset.HasAudio && payload.Recipe.Parameters.Speaker != "",
		Settings:  choice.DeriveSettingsKey(), Inputs: payload.Recipe.ListKeyedInputs(), Model: payload.Recipe.Model, Review: review, IsApproved: payload.SelectedBy != "",
		Name: payload.Name, Asset: payload.Asset, Target: f.Target, By: creator, Order: payload.Order, Locks: payload.Locks,
		Manifest: f.ref, Commit: f.Commit, ByPerson: payload.Call.IsZero(), IsReference: payload.IsReference, IsPaid: isServiceModel(payload.Recipe.Model) || isPriced,
	})
	assetLog.Put(f.view, encodeDescending(f.ref.Position), payload.Asset)
}

// isServiceModel reports whether model has the form SERVICE:NAME and is neither a local command nor a local workflow.
func isServiceModel(model string) bool {
	service, _, hasService := strings.Cut(model, ":")
	return hasService && service != "command" && service != "comfyui"
}

func (f *reducer) discardAsset(body *events.Discard) {
	defer f.withdrawObsoleteApprovals(body.Name)
	if body.IsRetired {
		namedAssets.Delete(f.view, body.Name)
		latestOrders.Delete(f.view, body.Name)
		return
	}
	if !body.SHA256.IsZero() {
		namedAssets.Update(f.view, body.Name, func(namedAsset *NamedAsset) { namedAsset.IsRejected = true })
		f.deselectCandidate(body)
	}
	if body.Order.IsZero() {
		return
	}
	orderAttempts.Update(f.view, string(body.Order[:]), func(attempts *Attempts) {
		if attempts.recordRejection(f.ID, body.Reason); body.SHA256.IsZero() {
			attempts.NextIndex++
		}
		attempts.NextIndex = max(attempts.NextIndex, attempts.RejectedCount)
		if f.ByPerson {
			// Put the latest reason first, because a prompt may truncate the remark.
			remark := strings.TrimSuffix(body.Reason+" / "+attempts.Remark, " / ")
			attempts.ConsecutiveRejections, attempts.Remark, attempts.Defects, attempts.Correction = 0, remark, "", ""
		}
	})
}

func (f *reducer) reserveRender(reservation *Reservation, render *events.Render) {
	cost := RenderCost{Renders: 1}
	if previousAsset := f.GetNamedAsset(render.Name); !previousAsset.Asset.IsZero() || render.IsRetry {
		cost.RepeatCount = 1
		if reservation.Stale = !previousAsset.IsRejected && len(f.ListChangedPaths(previousAsset.Locks)) > 0; reservation.Stale {
			cost.Stale = 1
		}
	}
	reservation.Name = render.Name
	f.chargeRender(reservation, cost, 0)
}

func (f *reducer) chargeRender(reservation *Reservation, change RenderCost, usd events.USD) {
	if change.USD = usd; reservation.Stale {
		change.StaleUSD = usd
	}
	renderCosts.Update(f.view, reservation.Target, func(cost *RenderCost) { *cost = cost.Add(change) })
}
