package project

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"spiral/events"
	"spiral/events/fault"
	"spiral/events/plan"
	"spiral/events/query"
	"spiral/gateway/remote"
	"spiral/gateway/review"
	"spiral/store"
	"spiral/store/consent"
	"spiral/store/forge"
)

// apiVariable is the environment variable that gives the forge's API URL where the remote's URL does not determine it.
const apiVariable = "SPIRAL_FORGE_API"

// ForgeAccess describes how this machine can reach the API of a forge.
type ForgeAccess struct {
	forge.Address
	// TokenVariable is the environment variable that holds the token, or empty if none is set.
	TokenVariable string
	// Grant is the consent that sending the token requires, or empty if it requires none.
	Grant consent.Grant
}

// LocateForge identifies the forge that hosts remoteURL. It returns nil if no registered forge does.
func (p *Project) LocateForge(remoteURL string) *ForgeAccess {
	return p.locateForgeOfKind(remoteURL, p.Council().Forge.Kind)
}

func (p *Project) locateForgeOfKind(remoteURL, kind string) *ForgeAccess {
	apiURL := p.env.Getenv(apiVariable)
	address, isKnown := p.env.Forges.FindAddress(remoteURL, kind, apiURL)
	if !isKnown {
		return nil
	}
	access := &ForgeAccess{Address: address}
	variables := access.ListTokenVariables()
	if i := slices.IndexFunc(variables, func(name string) bool { return p.env.Getenv(name) != "" }); i >= 0 {
		access.TokenVariable = variables[i]
	}
	// The host of a cloned project controls its configuration, and so could choose where the token is sent.
	if apiURL == "" && !access.IsOfficial() {
		access.Grant = consent.Grant(fmt.Sprintf("send your %s token to %s", access.Driver.Kind, access.API))
	}
	return access
}

// ConnectForge returns a client for the forge's API. The client is nil if access is nil,
// or if a token or a consent is missing, which warning then describes.
func (p *Project) ConnectForge(access *ForgeAccess) (client forge.Forge, warning, err error) {
	switch {
	case access == nil:
	case access.TokenVariable == "":
		warning = fault.New(fault.Failed, "no token for %s is set, so no pull request is opened and no comment is read", access.API).WithHint("Set %s.", access.ListTokenVariables()[0])
	case access.Grant != "" && !p.consents().Has(access.Grant):
		warning = access.Grant.NewMissingError()
	default:
		client, err = access.Connect(strings.TrimSpace(p.env.Getenv(access.TokenVariable)))
	}
	return client, warning, err
}

// OpenReviews returns the manager of the timeline's reviews, and any warning from ConnectForge.
func (p *Project) OpenReviews(origin *remote.Remote) (reviews *review.Manager, warning, err error) {
	reviews = p.newReviewManager(origin)
	reviews.Outliner, reviews.ListThumbnails = p.template().Outliner, p.OpenAssets().ListThumbnails
	access := p.LocateForge(p.Gateway.Repo.Origin)
	if access != nil {
		reviews.Links = access.NewLinks()
	}
	reviews.Forge, warning, err = p.ConnectForge(access)
	return reviews, warning, err
}

func (p *Project) newReviewManager(origin *remote.Remote) *review.Manager {
	return &review.Manager{
		Gateway: p.Gateway, Remote: origin, Formatter: p.env.ReviewFormatter, CheckAnswer: p.env.CheckAnswer, TextOnlyPrefixes: p.template().Importer.Paths,
		OnEvent: p.notifyReviewEvent, OnWarning: p.env.warn,
		OnSkipped: func(action review.SkippedAction) { p.env.notify(ReviewActionSkipped{action}) },
	}
}

func (p *Project) notifyReviewEvent(event events.Event) {
	p.env.notify(ReviewEventRecorded{event})
}

// ReviewResult is the result of Review. Exactly one of Submitted and Digest is set.
type ReviewResult struct {
	// Submitted describes the pull request that was opened or updated.
	Submitted *ReviewSubmitted
	// Digest describes the unapproved work, if the project has no remote or this machine lacks the Producer's key.
	Digest      *query.Review
	Convergence plan.Convergence
}

// Review records the comments, approvals and merges of the open review, and then opens or updates
// the pull request of all unapproved work. It updates the checkout even after an error.
func (p *Project) Review(ctx context.Context) (result ReviewResult, err error) {
	switch origin := p.findRemote(); {
	case p.Gateway.Timeline != store.Main:
		err = fault.New(fault.Usage, "only timeline %s can be submitted for review", store.Main).WithStep(fault.SwitchBranch, store.Main)
	case origin != nil && p.HasProducerKey():
		result.Submitted, err = p.submitReview(ctx, origin)
		result.Convergence = plan.ComputeConvergence(p.Gateway.State())
	default:
		result.Digest = new(query.Review)
		*result.Digest, err = (&review.Manager{Gateway: p.Gateway, Outliner: p.template().Outliner}).DescribeUnapprovedWork(ctx)
	}
	checkoutErr := p.UpdateCheckout(ctx)
	return result, cmp.Or(err, checkoutErr)
}

func (p *Project) submitReview(ctx context.Context, origin *remote.Remote) (*ReviewSubmitted, error) {
	reviews, warning, err := p.OpenReviews(origin)
	if err != nil {
		return nil, err
	}
	if err := p.RecordCommits(ctx); err != nil {
		return nil, err
	}
	if _, err := origin.SyncEvents(ctx, false); err != nil {
		return nil, err
	}
	if err := reviews.PollReview(ctx); err != nil {
		return nil, err
	}
	if err := reviews.UpdateReadme(ctx); err != nil {
		return nil, err
	}
	submission, err := reviews.SubmitReview(ctx)
	// Push the events that PollReview recorded, even if the forge rejected the submission.
	pushErr := origin.SyncIfUnpushed(ctx)
	if err = cmp.Or(err, pushErr); err != nil {
		return nil, err
	}
	p.env.warn(warning)
	return &ReviewSubmitted{submission}, nil
}
