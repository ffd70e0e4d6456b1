package review

import (
	"context"
	"fmt"

	"spiral/events"
	"spiral/events/query"
	"spiral/events/state"
	"spiral/store"
	"spiral/store/media"
	"spiral/store/objects"
)

// previewPublisher collects the thumbnails that one page needs.
type previewPublisher struct {
	*branchBuilder
	edits []objects.Edit
	// addedNames is the set of the paths of edits.
	addedNames map[string]bool
	// firstErr is the first error that left an image out.
	firstErr error
}

// withPreviews calls buildPage, and pushes the thumbnails that it requested through newFinder. If that fails, it reports a warning
// and calls buildPage again with finders that are nil, so that a page never refers to a missing image.
func (m *Manager) withPreviews(ctx context.Context, t query.Timeline, buildPage func(newFinder func(events.ID) query.ImageFinder) error) error {
	newNilFinder := func(events.ID) query.ImageFinder { return nil }
	if m.Links.IsZero() || m.ListThumbnails == nil {
		return buildPage(newNilFinder)
	}
	if !m.hasLocatedLinks {
		links, err := m.Links.Locate(ctx, m.Forge)
		if err != nil {
			return err
		}
		m.Links, m.hasLocatedLinks = links, true
	}
	tip, err := m.Remote.ReadTip(store.PreviewBranch)
	if err != nil {
		return err
	}
	p := previewPublisher{addedNames: map[string]bool{}}
	if p.branchBuilder, err = m.newBranchBuilder(tip); err != nil {
		return err
	}
	if err := buildPage(func(id events.ID) query.ImageFinder { return p.newFinder(ctx, t.State, id) }); err != nil {
		return err
	}
	pushErr := p.pushThumbnails(ctx)
	switch {
	case ctx.Err() != nil:
		return ctx.Err()
	case pushErr != nil:
		m.OnWarning(fmt.Errorf("the forge shows no images: %w", pushErr))
		return buildPage(newNilFinder)
	case p.firstErr != nil:
		m.OnWarning(fmt.Errorf("the forge lacks an image: %w", p.firstErr))
	}
	return nil
}

// newFinder returns a finder of the images of the artifacts as they were at the event id of s, or nil if id is zero.
func (p *previewPublisher) newFinder(ctx context.Context, s *state.State, id events.ID) query.ImageFinder {
	if id.IsZero() {
		return nil
	}
	var thumbnailByPath map[string]media.Thumbnail
	var isListed bool
	return func(path string) (name string) {
		var err error
		if !isListed {
			isListed = true
			thumbnailByPath, err = p.listThumbnailsAt(ctx, s, id)
		}
		if thumbnail, exists := thumbnailByPath[path]; exists {
			name, err = p.addThumbnail(ctx, thumbnail)
		}
		if p.firstErr == nil {
			p.firstErr = err
		}
		return name
	}
}

func (m *Manager) listThumbnailsAt(ctx context.Context, s *state.State, id events.ID) (_ map[string]media.Thumbnail, err error) {
	if row, _ := s.GetEvent(id); s.Head().ID != id {
		if s, err = m.Gateway.StateAt(ctx, row); err != nil {
			return nil, err
		}
	}
	return m.ListThumbnails(s)
}

// addThumbnail returns the path of thumbnail on the branch, and encodes it if the branch lacks it.
func (p *previewPublisher) addThumbnail(ctx context.Context, thumbnail media.Thumbnail) (string, error) {
	// Keep the name short, because a description's size is limited, and use subdirectories, because a directory's size is too.
	key := thumbnail.Key.String()
	name := key[:2] + "/" + key[2:12] + ".jpg"
	if entry, err := objects.LookupPath(p.batch, p.tree, name); err == nil && !entry.Hash.IsZero() || p.addedNames[name] {
		return name, nil
	}
	data, err := thumbnail.Encode(ctx)
	if err != nil {
		return "", err
	}
	p.edits, p.addedNames[name] = append(p.edits, objects.Edit{Path: name, Hash: p.batch.AddText(string(data))}), true
	return name, nil
}

func (p *previewPublisher) pushThumbnails(ctx context.Context) error {
	if len(p.edits) == 0 {
		return nil
	}
	// Push the log first: that push is refused if an artifact contains a credential, which its thumbnail could show.
	if err := p.Remote.SyncIfUnpushed(ctx); err != nil {
		return err
	}
	message := "Add " + events.FormatCount(len(p.edits), "thumbnail") + "\n\nReviews and the README display the images of this branch. Do not merge it.\n"
	if err := p.addCommit(nil, message, p.edits); err != nil {
		return err
	}
	return p.pushBranch(ctx, store.PreviewBranch)
}
