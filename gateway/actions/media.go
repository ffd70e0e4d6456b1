package actions

import (
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"io"
	"os"
	"path"
	"slices"
	"strings"

	"spiral/events"
	"spiral/events/fault"
	"spiral/events/state"
	"spiral/gateway"
	"spiral/store/media"
)

// ImportAsset stores a person's file under the name in manifest, unless validate returns an error.
func (p *Person) ImportAsset(ctx context.Context, file io.Reader, target string, manifest *events.Manifest, validate func(events.Asset) error) (*events.Event, error) {
	var err error
	manifest.Asset, err = p.Gateway.Assets().Put(
		func(out io.Writer) error { _, err := io.Copy(out, file); return err },
		func(_ string, asset events.Asset) error { return validate(asset) },
	)
	if errors.Is(err, media.ErrUnusable) {
		return nil, fault.New(fault.Failed, "%w", err).WithHint("Specify a complete PNG, JPEG, WebP, WAV, MP3, MP4 or QuickTime file.")
	} else if err != nil {
		return nil, err
	}
	manifest.Asset.Content = p.Gateway.MeasureVideo(ctx, manifest.Asset)
	event := &events.Event{Actor: events.Actor{Name: p.Name}, Target: target, Payload: manifest}
	err = p.Gateway.Append(ctx, func(tx *gateway.Tx) (err error) {
		event.Cause, event.Gate = tx.State().GetLock(target).LastWrite.ID, tx.State().CurrentGateName()
		event.ID, err = tx.AddManifest(*event, manifest)
		return err
	})
	p.HasAppended = p.HasAppended || err == nil
	return event, err
}

// RejectAsset discards the named asset: a generated asset is generated again, and a person's file is no longer used.
func (p *Person) RejectAsset(ctx context.Context, name, reason string) (*events.Event, error) {
	reason, err := validateText(reason, "a rejection")
	if err != nil {
		return nil, err
	}
	return p.appendEvent(ctx, func(s *state.State) (gateway.Draft, error) {
		asset := s.GetNamedAsset(name)
		if !asset.IsUsable() {
			return gateway.Draft{}, fault.New(fault.Failed, "cannot reject asset %q: not found", name).WithStep(fault.ListAssets)
		}
		discard := &events.Discard{Name: name, SHA256: asset.Asset.SHA256, Order: asset.Order, Reason: reason}
		return gateway.Draft{Cause: asset.Manifest.ID, Target: asset.Target, Payload: discard}, nil
	})
}

// SelectCandidate makes a candidate of the asset name its current version, whatever its verdict. number counts the candidates of
// the asset's latest order from 1.
func (p *Person) SelectCandidate(ctx context.Context, name string, number int) (*events.Event, error) {
	event := &events.Event{Actor: events.Actor{Name: p.Name}}
	err := p.Gateway.Append(ctx, func(tx *gateway.Tx) error {
		candidates := tx.State().ListCandidates(tx.State().GetLatestOrder(name).Order)
		if number < 1 || number > len(candidates) {
			return fault.New(fault.Failed, "asset %q has %s, so there is no candidate %d", name, events.FormatCount(len(candidates), "candidate"), number).WithStep(fault.ListAssets)
		}
		candidate := candidates[number-1]
		manifest, target, err := p.Gateway.ReadCandidate(candidate, name)
		if err != nil {
			return err
		}
		manifest.SelectedBy = p.Name
		event.Payload, event.Target, event.Cause, event.Gate = manifest, target, cmp.Or(candidate.Review.Verdict, candidate.Event.ID), tx.State().CurrentGateName()
		event.ID, err = tx.AddManifest(*event, manifest)
		return err
	})
	p.HasAppended = p.HasAppended || err == nil
	return event, err
}

// shouldKeepMainAsset reports whether a promotion leaves mainAsset in place of forkAsset.
func shouldKeepMainAsset(mainAsset, forkAsset state.NamedAsset) bool {
	if !forkAsset.IsUsable() || !mainAsset.IsUsable() {
		return !forkAsset.IsUsable()
	}
	isEquivalent := mainAsset.Asset == forkAsset.Asset || mainAsset.IsSelectedByPerson()
	return mainAsset.ByPerson || mainAsset.Order == forkAsset.Order && isEquivalent && !forkAsset.IsSelectedByPerson()
}

// copyForkAssets adds to main each manifest that the promoted fork has and main lacks, with its candidates and verdicts. An
// asset that a person imported or selected on main is kept.
func (p *Person) copyForkAssets(tx *gateway.Tx, fork *state.State, promotion *events.Event) error {
	for forkAsset := range fork.ListAssets("") {
		mainAsset := tx.State().GetNamedAsset(forkAsset.Name)
		if _, isOnMain := tx.State().GetEvent(forkAsset.Manifest.ID); isOnMain || shouldKeepMainAsset(mainAsset, forkAsset) {
			continue
		}
		entry, _, err := p.Gateway.ReadEntry(forkAsset.Commit)
		if err != nil {
			return err
		}
		manifest := entry.Payload.(*events.Manifest)
		if manifest.Creator = forkAsset.By; slices.ContainsFunc(manifest.Locks, func(lock events.Lock) bool { return !tx.State().GetLock(lock.Path).Exists() }) {
			continue
		}
		event := events.Event{Cause: promotion.ID, Trace: promotion.Trace, Gate: tx.State().CurrentGateName(), Actor: events.Actor{Name: p.Name}, Target: forkAsset.Target}
		history, err := p.Gateway.ReadReviewHistory(fork, forkAsset.Order)
		if err != nil {
			return err
		}
		if event.Cause, err = tx.AddReviewHistory(event, history); err != nil {
			return err
		}
		if _, err := tx.AddManifest(event, manifest); err != nil {
			return err
		}
	}
	return fork.Err()
}

// FileAssetPrefix is prepended to the path of a media file that a person committed, to form its asset name.
const FileAssetPrefix = "files/"

var mediaExtensions = []string{".png", ".jpg", ".jpeg", ".webp", ".wav", ".mp3", ".mp4", ".mov"}

// mediaFile is a new image, audio or video file, which is stored in the asset store instead of a git tree.
type mediaFile struct {
	path string
	open func() (io.ReadCloser, error)
}

func (p *Person) isNewMedia(file string) bool {
	return slices.Contains(mediaExtensions, strings.ToLower(path.Ext(file))) && !events.IsConfig(file) && !p.Gateway.State().GetLock(file).Exists()
}

// isStored reports whether the work tree's file at path is identical to the asset that an earlier commit stored for it.
func (p *Person) isStored(path string, size int64) bool {
	asset := p.Gateway.State().GetNamedAsset(FileAssetPrefix + path).Asset
	if asset.IsZero() || asset.Size != size {
		return false
	}
	file, err := os.Open(p.Gateway.Checkout().AbsolutePath(path))
	if err != nil {
		return false
	}
	defer file.Close()
	hash := sha256.New()
	_, err = io.Copy(hash, file)
	return err == nil && events.Digest(hash.Sum(nil)) == asset.SHA256
}

// splitMedia separates the new media files from the other changes.
func (p *Person) splitMedia(changes []events.Change) (otherChanges []events.Change, files []mediaFile) {
	for _, change := range changes {
		if !change.Old.IsZero() || !p.isNewMedia(change.Path) {
			otherChanges = append(otherChanges, change)
			continue
		}
		files = append(files, mediaFile{path: change.Path, open: func() (io.ReadCloser, error) {
			data, err := p.Gateway.ReadText(change.New)
			return io.NopCloser(strings.NewReader(data)), err
		}})
	}
	return otherChanges, files
}

// storeMedia puts the files into the asset store, and returns a manifest for each that the log lacks.
func (p *Person) storeMedia(files []mediaFile) (manifests []*events.Manifest, err error) {
	for _, file := range files {
		asset, err := p.Gateway.Assets().Put(func(out io.Writer) error {
			in, err := file.open()
			if err != nil {
				return err
			}
			_, err = io.Copy(out, in)
			return errors.Join(err, in.Close())
		}, nil)
		if errors.Is(err, media.ErrUnusable) {
			return nil, fault.New(fault.Failed, "%s: %w", file.path, err).WithHint("Nothing was recorded. Export the file again, or move it out of the project.").WithStep(fault.Commit)
		} else if err != nil {
			return nil, fault.New(fault.Failed, "%s cannot be stored: %w", file.path, err).WithStep(fault.UnstageAndCommit, file.path)
		}
		if name := FileAssetPrefix + file.path; p.Gateway.State().GetNamedAsset(name).Asset.SHA256 != asset.SHA256 {
			manifests = append(manifests, &events.Manifest{Name: name, Asset: asset})
		}
	}
	return manifests, nil
}
