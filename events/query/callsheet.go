package query

import (
	"cmp"
	"slices"

	"spiral/events"
	"spiral/events/fault"
	"spiral/events/state"
)

// ItemKind classifies an item of the call sheet.
type ItemKind string

// The kinds of item.
const (
	// AskItem is an open ASK.
	AskItem ItemKind = "ask"
	// GuessItem was resolved by the council's guess. An answer confirms or overrides the guess.
	GuessItem ItemKind = "guess"
	// OfferItem is an OFFER. The item's Question contains the reason, and Changes contains the preview.
	OfferItem ItemKind = "offer"
)

// Item is one entry of the call sheet.
type Item struct {
	ID       events.ID      `json:"id"`
	Kind     ItemKind       `json:"kind"`
	About    events.AskKind `json:"about"`
	From     []string       `json:"from"`
	Gate     string         `json:"gate"`
	Target   string         `json:"target"`
	Question string         `json:"question"`
	Changes  string         `json:"changes"`
	Options  []string       `json:"options"`
	Guess    string         `json:"guess"`
	// Recommended is the answer to highlight: the guess, or "accept" for a proposal that overwrites no protected work.
	Recommended string `json:"recommended,omitempty"`
	Done        string `json:"done"`
	Next        string `json:"next"`
	Blocking    bool   `json:"blocking"`
	// Tasks is the number of tasks that depend on the answer.
	Tasks      int                `json:"tasks"`
	Treatments []events.Treatment `json:"treatments,omitempty"`
	// Citations are the artifacts that prompted an OFFER.
	Citations []events.Lock `json:"cites,omitempty"`
	// Asset is the name of an OFFER's preview asset.
	Asset string `json:"asset,omitempty"`
	// Assets lists the assets that an ASK for approval refers to.
	Assets []ListedAsset `json:"assets,omitempty"`
	// Outcome describes how the item was settled, such as "Tried". Only dailies set it, and only for an item that no longer
	// waits.
	Outcome string `json:"outcome,omitempty"`
}

// ListedAsset is the current version of an asset that an ASK lists.
type ListedAsset struct {
	Name     string       `json:"name"`
	Target   string       `json:"target"`
	Asset    events.Asset `json:"asset"`
	Manifest events.ID    `json:"manifest"`
	// Change is empty unless the asset changed after the ASK was opened.
	Change AssetChange `json:"change,omitempty"`
}

// AssetChange is what happened to an asset after an ASK listed it.
type AssetChange string

// The values of AssetChange.
const (
	AssetWasRejected AssetChange = "rejected"
	AssetWasReplaced AssetChange = "replaced"
)

func (t Timeline) listAskedAssets(ask *events.Ask) (listedAssets []ListedAsset) {
	for _, version := range ask.Assets {
		namedAsset := t.State.GetNamedAsset(version.Name)
		listedAsset := ListedAsset{Name: version.Name, Target: namedAsset.Target, Asset: namedAsset.Asset, Manifest: namedAsset.Manifest.ID}
		switch {
		case namedAsset.Asset.IsZero():
			continue
		case namedAsset.IsRejected:
			listedAsset.Change = AssetWasRejected
		case namedAsset.Asset.SHA256 != version.SHA256:
			listedAsset.Change = AssetWasReplaced
		}
		listedAssets = append(listedAssets, listedAsset)
	}
	return listedAssets
}

// BuildCallSheet returns the open ASKs, the guesses and the OFFERs. ASKs that block the most work come first.
func (t Timeline) BuildCallSheet() ([]Item, error) {
	var sheet []Item
	council := t.State.Council()
	for _, asks := range [][]state.Ask{slices.Collect(t.State.ListOpenAsks()), slices.Collect(t.State.ListGuessedAsks())} {
		slices.SortFunc(asks, func(a, b state.Ask) int {
			return cmp.Or(compareBools(b.Body.Blocking, a.Body.Blocking), cmp.Compare(b.WaiterCount, a.WaiterCount),
				cmp.Compare(council.DepartmentIndex(a.Author.Department()), council.DepartmentIndex(b.Author.Department())), cmp.Compare(a.Author, b.Author),
				cmp.Compare(a.Target, b.Target), cmp.Compare(a.OpenEvent.Position, b.OpenEvent.Position))
		})
		for i := range asks {
			sheet = append(sheet, t.newAskItem(&asks[i]))
		}
	}
	return append(sheet, t.listOfferItems()...), t.State.Err()
}

func (t Timeline) listOffersByPosition() []state.Offer {
	return slices.SortedFunc(t.State.ListOffers(), func(a, b state.Offer) int { return cmp.Compare(a.CreateEvent.Position, b.CreateEvent.Position) })
}

func (t Timeline) listOfferItems() (sheet []Item) {
	for _, offer := range t.listOffersByPosition() {
		if offer.IsPending() && t.State.HasActiveWriter(offer.Target) {
			sheet = append(sheet, t.newOfferItem(&offer))
		}
	}
	return sheet
}

func (t Timeline) newOfferItem(offer *state.Offer) Item {
	return Item{
		ID: offer.CreateEvent.ID, Kind: OfferItem, From: []string{offer.By}, Gate: offer.Gate, Target: offer.Target,
		Question: offer.Body.Reason, Changes: offer.Body.Preview, Options: []string{}, Citations: offer.Body.Citations,
		Asset: t.State.GetNamedAsset(state.PreviewName(offer.CreateEvent.ID)).Name,
	}
}

func (t Timeline) newAskItem(ask *state.Ask) Item {
	body := &ask.Body
	item := Item{
		ID: ask.OpenEvent.ID, Kind: AskItem, About: body.Kind, From: t.State.ListAskingDepartments(ask), Gate: ask.Gate, Target: ask.Target,
		Question: body.Question, Changes: body.Changes, Options: body.Options, Guess: body.Guess, Done: body.Done, Next: body.Next,
		Blocking: body.Blocking && !ask.IsGuessed, Tasks: ask.WaiterCount, Treatments: body.Treatments, Assets: t.listAskedAssets(body),
	}
	item.Recommended = body.Guess
	if ask.IsGuessed {
		item.Kind = GuessItem
	} else if t.shouldRecommendAccept(ask) {
		item.Recommended = events.Accept
	}
	return item
}

// shouldRecommendAccept reports whether every file of the proposal in ask needs consent only because its department is
// supervised, or is a required artifact that does not exist yet.
func (t Timeline) shouldRecommendAccept(ask *state.Ask) bool {
	proposal, isPending := t.State.GetProposal(ask.Body.Proposal)
	return isPending && !slices.ContainsFunc(proposal.PendingFiles, func(file events.PendingFile) bool {
		lock := t.State.GetLock(file.Path)
		return t.State.GetProtection(lock, ask.OpenEvent.Origin) != state.Supervised && (lock.Exists() || !t.State.LeavesRequirementUnmet(file.Path))
	})
}

// FindRequirementRemedy returns the remedy for a required artifact that is missing while no task is due.
func (t Timeline) FindRequirementRemedy() fault.Remedy {
	remedy := fault.Remedy{Hint: "No department has work left."}
	if ask, isDeclined := t.FindDeclinedRequirement(); isDeclined && ask.IsGuessed {
		remedy = fault.NewRemedy(fault.AcceptProposal, ask.OpenEvent.ID.Short())
	} else if isDeclined {
		remedy = fault.NewRemedy(fault.ReopenProposal, ask.Resolved.ID.Short())
	}
	remedy.Steps = append(remedy.Steps, fault.Step{Action: fault.WriteRequirement})
	return remedy
}

// FindDeclinedRequirement returns the latest consent ASK that was answered with "keep" and would have created a required
// artifact that is still missing.
func (t Timeline) FindDeclinedRequirement() (latestAsk state.Ask, found bool) {
	for ask := range t.State.ListAsks() {
		proposal, isPending := t.State.GetProposal(ask.Body.Proposal)
		isRequired := func(file events.PendingFile) bool {
			return !file.New.IsZero() && t.State.LeavesRequirementUnmet(file.Path)
		}
		if isPending && ask.IsKept() && ask.Resolved.Position > latestAsk.Resolved.Position && slices.ContainsFunc(proposal.PendingFiles, isRequired) {
			latestAsk, found = ask, true
		}
	}
	return latestAsk, found
}
