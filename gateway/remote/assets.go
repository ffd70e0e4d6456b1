package remote

import (
	"cmp"
	"context"
	"errors"

	"spiral/events"
	"spiral/events/fault"
	"spiral/events/state"
	"spiral/store/media/lfs"
)

// assetsRef returns the ref of the newest event up to which this clone has uploaded all its assets. Each remote URL has its own
// ref, so that assets are uploaded again when the project moves.
func (r *Remote) assetsRef() string {
	return "refs/spiral/uploaded/" + events.NewKey(RedactURL(r.Gateway.Repo.Origin)).String() + "/" + r.Gateway.Timeline
}

func (r *Remote) newLFSRemote() lfs.Remote {
	gitRunner := r.Gateway.Repo.Git()
	gitRunner.Interactive = r.IsInteractive
	return lfs.Remote{Origin: r.Gateway.Repo.Origin, Git: gitRunner, Store: r.Gateway.Assets()}
}

// pushAssets uploads assets before the events that refer to them, so that no clone sees a dangling pointer. If the upload fails,
// the events are still pushed, report counts the assets that were not uploaded, and the next push retries.
func (r *Remote) pushAssets(ctx context.Context, s *state.State, report *Report) error {
	g := r.Gateway
	uploadedCommit, readErr := g.Repo.Refs.Read(r.assetsRef())
	_, position, err := g.FindSharedPosition(ctx, uploadedCommit)
	if err := cmp.Or(readErr, err); err != nil {
		return err
	}
	var localAssets []events.Asset
	listedDigests := map[events.Digest]bool{}
	for asset := range s.ListAssetsAfter(position) {
		if !listedDigests[asset.SHA256] && g.Assets().Has(asset) {
			listedDigests[asset.SHA256], localAssets = true, append(localAssets, asset)
		}
	}
	if len(localAssets) == 0 {
		return s.Err()
	}
	// Scan for secrets before uploading, because an asset can reveal a secret in the text that it was rendered from.
	if err := r.checkOutgoingSecrets(ctx, s.Head().Commit); err != nil {
		return err
	}
	uploadCtx, cancel := r.withTransferTimeout(ctx)
	defer cancel()
	if err := r.newLFSRemote().Push(uploadCtx, localAssets); err != nil {
		report.UnpushedAssetCount, report.AssetsError = len(localAssets), g.Keys.Secrets.Redact(err.Error())
		return ctx.Err()
	}
	return g.Repo.Refs.Set(r.assetsRef(), s.Head().Commit)
}

// FetchAssets downloads those of the assets that this clone lacks and the remote has.
func (r *Remote) FetchAssets(ctx context.Context, assets []events.Asset) error {
	ctx, cancel := r.withTransferTimeout(ctx)
	defer cancel()
	err := r.newLFSRemote().Fetch(ctx, r.Gateway.Assets().ListMissing(assets))
	if err != nil && !errors.Is(err, lfs.ErrUnsupported) {
		kind := fault.Failed
		if errors.Is(err, lfs.ErrRefused) {
			kind = fault.Refused
		}
		return fault.New(kind, "the assets could not be fetched: %s", r.Gateway.Keys.Secrets.Redact(err.Error())).
			WithHint("Check your access to the remote and the network connection.").WithStep(fault.Sync)
	}
	return nil
}

// FetchCurrentAssets downloads the assets that are in use, omitting replaced and rejected ones.
func (r *Remote) FetchCurrentAssets(ctx context.Context) error {
	var currentAssets []events.Asset
	for row := range r.Gateway.State().ListAssets("") {
		if row.IsUsable() {
			currentAssets = append(currentAssets, row.Asset)
		}
	}
	return r.FetchAssets(ctx, currentAssets)
}
