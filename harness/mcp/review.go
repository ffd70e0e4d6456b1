package mcp

import (
	"context"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"spiral/events/fault"
	"spiral/gateway/calls"
	"spiral/gateway/providers/provider"
	"spiral/harness/assets"
)

const reviewInstructions = "You also judge your department's generated images and videos: call list_reviews, look at each with take_review, and answer with give_verdict."

type reviewList struct {
	Assets []string `json:"assets"`
}

type assetName struct {
	Asset string `json:"asset" jsonschema:"as list_reviews gives it"`
}

type assetVerdict struct {
	assetName
	Token string `json:"token" jsonschema:"the token that came with the images"`
	assets.CriticAnswer
}

type verdictResult struct {
	RecordedEvents []recordedEvent `json:"recorded,omitempty"`
}

// reviewResult is a critic's request, with the data of its images.
type reviewResult struct {
	review *assets.ExternalReview
	images [][]byte
}

func (r reviewResult) buildContent(s *server) []sdk.Content {
	prompt := r.review.Request.BuildPrompt()
	content := s.newTextContent(prompt.System + prompt.Inputs)
	for i, image := range prompt.Images {
		content = append(append(content, s.newTextContent(image.Caption)...), &sdk.ImageContent{Data: r.images[i], MIMEType: provider.ImageMIME})
	}
	return append(content, s.newTextContent("Answer with give_verdict. The token is "+r.review.Token.String())...)
}

func (s *server) listReviewTools() []registrableTool {
	return []registrableTool{
		tool[struct{}, reviewList]{
			name: "list_reviews", title: "List the assets to review", handler: s.handleListReviews,
			description: "List your department's images and videos whose candidates wait for your verdict.",
		},
		tool[assetName, reviewResult]{
			name: "take_review", title: "Look at an asset's candidates", handler: s.handleTakeReview,
			description: "Get what an asset must show, the images to compare it with, its candidates, and a token. Answer with give_verdict.",
		},
		tool[assetVerdict, verdictResult]{
			name: "give_verdict", title: "Give a verdict", effect: effectAppend, handler: s.handleGiveVerdict,
			description: "Judge the candidates that take_review showed. The best one becomes the asset. If each has a defect, the next run pays for another render.",
		},
	}
}

func (s *server) handleListReviews(context.Context, struct{}) (reviewList, error) {
	names, err := s.pipeline.ListExternalReviews(s.department)
	return reviewList{Assets: append([]string{}, names[:min(len(names), maxListedTasks)]...)}, err
}

func (s *server) handleTakeReview(ctx context.Context, in assetName) (result reviewResult, err error) {
	if result.review, err = s.pipeline.PrepareExternalReview(ctx, s.department, in.Asset); err != nil {
		return result, err
	}
	result.images, err = calls.EncodeImages(ctx, s.gateway.Assets(), result.review.Request)
	return result, err
}

func (s *server) handleGiveVerdict(ctx context.Context, in assetVerdict) (verdictResult, error) {
	review, err := s.pipeline.PrepareExternalReview(ctx, s.department, in.Asset)
	if err != nil {
		return verdictResult{}, err
	}
	if in.Token != review.Token.String() {
		return verdictResult{}, fault.New(fault.Refused, "the token is stale: the candidates or the images to compare them with have changed").
			WithHint("Your verdict was not used. Call take_review for a new token.")
	}
	answer, err := encodeJSON(in.CriticAnswer)
	if err != nil {
		return verdictResult{}, err
	}
	recordedEvents, err := s.pipeline.SubmitExternalVerdict(ctx, review, answer)
	return verdictResult{RecordedEvents: summarizeEvents(recordedEvents)}, err
}
