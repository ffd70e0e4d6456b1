package templates

import (
	"context"

	"spiral/events/query"
	"spiral/harness/assets"
	"spiral/harness/project"
)

// Source is the state of a project that an exporter or a player reads.
type Source struct {
	Project *project.Project
	query.Timeline
	// IsPinned is true if Timeline must stay at its event. No assets are then rendered and no events are recorded.
	IsPinned bool
}

// Artifacts returns a reader of the artifacts in Timeline.
func (s *Source) Artifacts() assets.Project {
	return assets.Project{State: s.State, ReadText: s.Project.Gateway.ReadText}
}

// ListAssetItems returns the status of each asset that the artifacts require.
func (s *Source) ListAssetItems() ([]assets.Item, error) {
	return s.Project.OpenAssets().ListItems(s.State)
}

// RenderBuiltinAssets renders the free assets and updates Timeline to the newest event. It does nothing if IsPinned is set.
func (s *Source) RenderBuiltinAssets(ctx context.Context) error {
	if s.IsPinned {
		return nil
	}
	_, err := s.Project.RenderBuiltinAssets(ctx)
	s.Timeline = s.Project.ViewLatestState()
	return err
}
