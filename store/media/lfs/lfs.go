// Package lfs uploads and downloads assets through the batch API of a remote's Git LFS server. It does not need git-lfs.
package lfs

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"slices"

	"golang.org/x/sync/errgroup"

	"spiral/events"
	"spiral/store/git"
	"spiral/store/media"
)

const (
	mediaType                          = "application/vnd.git-lfs+json"
	batchSize, maxConcurrentTransfers  = 100, 6
	maxResponseBytes                   = 8 << 20
	uploadOperation, downloadOperation = "upload", "download"
)

// ErrUnsupported is returned for a remote without an LFS server.
var ErrUnsupported = errors.New("the remote does not support Git LFS")

// ErrRefused is returned when the LFS server denies a transfer, for example because LFS is disabled or over quota.
var ErrRefused = errors.New("the LFS server refused the transfer")

// Remote transfers assets between Store and the git remote at Origin.
type Remote struct {
	Origin string
	Git    git.Git
	Store  media.Store
}

// link is a URL and the request headers that it requires.
type link struct {
	Href   string            `json:"href"`
	Header map[string]string `json:"header"`
}

type object struct {
	OID  events.Digest `json:"oid"`
	Size int64         `json:"size"`
}

// batchResult is the server's response for one object. If it has no action, no transfer is needed.
type batchResult struct {
	object
	Actions struct{ Upload, Verify, Download *link } `json:"actions"`
	Error   *struct {
		Code    int
		Message string
	} `json:"error"`
}

// Push uploads the assets that the remote lacks.
func (r Remote) Push(ctx context.Context, assets []events.Asset) error {
	if remoteStore, isLocal := r.findLocalStore(ctx); isLocal {
		return copyMissingAssets(r.Store, remoteStore, assets)
	}
	return r.transferAssets(ctx, uploadOperation, assets, func(ctx context.Context, s *session, asset events.Asset, reply *batchResult) error {
		if reply.Actions.Upload == nil {
			return nil
		}
		openBody := func() (io.ReadCloser, error) { return os.Open(r.Store.Path(asset)) }
		if err := s.sendRequest(ctx, request{method: http.MethodPut, link: *reply.Actions.Upload, openBody: openBody, size: asset.Size}); err != nil || reply.Actions.Verify == nil {
			return err
		}
		body, _ := json.Marshal(reply.object) // marshaling this type cannot fail
		return s.sendRequest(ctx, newPost(*reply.Actions.Verify, body, nil))
	})
}

// Fetch downloads the assets that the remote has, and verifies the hash of each.
func (r Remote) Fetch(ctx context.Context, assets []events.Asset) error {
	if remoteStore, isLocal := r.findLocalStore(ctx); isLocal {
		return copyMissingAssets(remoteStore, r.Store, assets)
	}
	return r.transferAssets(ctx, downloadOperation, assets, func(ctx context.Context, s *session, asset events.Asset, reply *batchResult) error {
		if reply.Actions.Download == nil {
			return nil
		}
		storeAsset := func(body io.Reader) error { return r.Store.PutVerified(asset, body) }
		return s.sendRequest(ctx, request{method: http.MethodGet, link: *reply.Actions.Download, readResponse: storeAsset})
	})
}

func copyMissingAssets(source, destination media.Store, assets []events.Asset) error {
	for _, asset := range destination.ListMissing(assets) {
		if !source.Has(asset) {
			continue
		}
		file, err := os.Open(source.Path(asset))
		if err == nil {
			err = errors.Join(destination.PutVerified(asset, file), file.Close())
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (r Remote) transferAssets(ctx context.Context, operation string, assets []events.Asset, transferOne func(context.Context, *session, events.Asset, *batchResult) error) error {
	var s *session
	for batch := range slices.Chunk(assets, batchSize) {
		var err error
		if s == nil || s.hasTemporaryCredentials {
			if s, err = r.openSession(ctx, operation); err != nil {
				return err
			}
		}
		results, err := s.requestBatch(ctx, operation, batch)
		if err != nil {
			return err
		}
		group, groupCtx := errgroup.WithContext(ctx)
		group.SetLimit(maxConcurrentTransfers)
		for _, asset := range batch {
			group.Go(func() error {
				switch i := slices.IndexFunc(results, func(r batchResult) bool { return r.OID == asset.SHA256 }); {
				case i < 0:
					return fmt.Errorf("the LFS batch response is missing asset %s", asset.SHA256)
				case results[i].Error != nil && (operation == uploadOperation || results[i].Error.Code != http.StatusNotFound):
					return fmt.Errorf("%w of asset %s: %s", ErrRefused, asset.SHA256, events.TruncateLine(results[i].Error.Message, 200))
				default:
					return transferOne(groupCtx, s, asset, &results[i])
				}
			})
		}
		if err := group.Wait(); err != nil {
			return err
		}
	}
	return nil
}

func (s *session) requestBatch(ctx context.Context, operation string, assets []events.Asset) ([]batchResult, error) {
	query := struct {
		Operation string   `json:"operation"`
		Transfers []string `json:"transfers"`
		Objects   []object `json:"objects"`
	}{Operation: operation, Transfers: []string{"basic"}}
	for _, asset := range assets {
		query.Objects = append(query.Objects, object{asset.SHA256, asset.Size})
	}
	body, _ := json.Marshal(query) // marshaling this type cannot fail
	var response struct{ Objects []batchResult }
	batchRequest := newPost(link{Href: s.Href + "/objects/batch"}, body, func(body io.Reader) error {
		return json.NewDecoder(io.LimitReader(body, maxResponseBytes)).Decode(&response)
	})
	err := s.sendRequest(ctx, batchRequest)
	if hasStatus(err, http.StatusUnauthorized) && s.fillCredentials(ctx) {
		err = s.sendRequest(ctx, batchRequest)
	}
	if hasStatus(err, http.StatusNotFound, http.StatusMethodNotAllowed, http.StatusNotImplemented) {
		err = ErrUnsupported
	}
	return response.Objects, err
}
