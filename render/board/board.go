// Package board implements the Production Board: a project's web pages, served over HTTP or exported as files.
//
// Every page is a function of an [Address] and a snapshot of a timeline. A browser that is notified of a newer snapshot fetches
// its own address again, so there is one rendering path and a disconnected client misses nothing. Each action maps to one
// operation of gateway/actions.
package board

import (
	"cmp"
	"context"
	"errors"
	"io"
	"net/http"
	"sync"

	"spiral/events"
	"spiral/events/config"
	"spiral/events/plan"
	"spiral/events/query"
	"spiral/events/state"
	"spiral/events/table"
	"spiral/gateway"
	"spiral/gateway/actions"
)

// Host provides the operations that the Board needs from the program that embeds it.
type Host interface {
	// Viewer returns the viewer of a template, or nil.
	Viewer(template string) Viewer
	// RenderVideo writes an MP4 of the existing assets to file. It appends no events.
	RenderVideo(ctx context.Context, g *gateway.Gateway, file string) (PreviewVideo, error)
	// AttachGateway returns the operations on an open timeline.
	AttachGateway(g *gateway.Gateway) Project
	// ExportSigned writes the template's signed export into a new directory. It makes no paid call.
	ExportSigned(ctx context.Context, g *gateway.Gateway) (SignedExport, error)
}

// Project is the part of the application layer that the Board uses.
type Project interface {
	// Act calls action as the person configured on this machine, and then updates the checkout.
	Act(ctx context.Context, action func(*actions.Person) error) error
	// IsRunning reports whether a process on this machine is running the timeline. Watch runs the timeline until ctx is
	// canceled.
	IsRunning() bool
	Watch(ctx context.Context, takeGuesses, takeOver bool) error
	HasPaidModels(council *config.Council) bool
	Sync(ctx context.Context) error
	RenderBuiltinAssets(ctx context.Context) ([]events.Event, error)
	FetchAssets(ctx context.Context, assets []events.Asset) error
	ReplaceAsset(ctx context.Context, person *actions.Person, name string, file io.Reader) (*events.Event, error)
	EstimateStale(stale plan.StaleTasks) (query.CostEstimate, error)
	// DefaultAllowance returns the default spending limit of a new fork.
	DefaultAllowance(ctx context.Context) (state.Usage, error)
	SelectCandidate(ctx context.Context, person *actions.Person, name string, number int) (*events.Event, error)
	Promote(ctx context.Context, person *actions.Person, fork string, preference plan.Preference) (actions.PromotionResult, error)
	// StartFork derives the fork's timeline from name. allowance is an amount of USD, or empty for the default.
	StartFork(ctx context.Context, person *actions.Person, name, baseEventName, allowance string) (timeline string, _ events.USD, _ error)
	CloseFork(ctx context.Context, person *actions.Person, name string) (isRefunded bool, _ error)
	CommitEdits(ctx context.Context) (eventCount int, _ error)
	FindImporter() (actions.Importer, error)
	AcceptsReferences(path string) bool
	AddReference(ctx context.Context, person *actions.Person, path, fileName string, file io.Reader) (_ *events.Event, isSent bool, _ error)
}

// Board renders the pages of one project.
type Board struct {
	host Host
	// defaultGateway serves the addresses whose Timeline is empty.
	defaultGateway *gateway.Gateway
	renderers      rendererPool
	// token and resumeKey are those of the Listener. They are empty during an export.
	token, resumeKey string
	// started is empty unless the start page led to this project.
	started         StartResult
	titleByTimeline memoCache[string, string]

	// ctx is canceled when the Board stops. The Board's goroutines then exit.
	ctx        context.Context
	cancel     context.CancelCauseFunc
	goroutines sync.WaitGroup

	mu       sync.Mutex
	sessions map[string]*timelineSession
}

// withBoard calls callback with a new Board, and then stops the Board's goroutines and closes its sessions.
func withBoard(ctx context.Context, g *gateway.Gateway, host Host, callback func(*Board) error) (err error) {
	b := &Board{host: host, defaultGateway: g, sessions: map[string]*timelineSession{}}
	if b.renderers, err = newRendererPool(); err != nil {
		return err
	}
	b.ctx, b.cancel = context.WithCancelCause(ctx)
	err = callback(b)
	b.cancel(nil)
	b.goroutines.Wait()
	for _, r := range b.sessions {
		if r.Gateway != g {
			err = cmp.Or(err, r.Close())
		}
	}
	return err
}

// Serve handles requests that carry the token until ctx is canceled or the index is found to be damaged. started is the
// result of [ServeStartPage], or empty.
func Serve(ctx context.Context, g *gateway.Gateway, host Host, listener *Listener, started StartResult) error {
	return withBoard(ctx, g, host, func(b *Board) error {
		b.token, b.resumeKey, b.started = listener.token, listener.resumeKey, started
		if err := listener.serveHTTP(b.ctx, b.newRouter()); err != nil || ctx.Err() != nil {
			return err // cancellation of ctx is the normal way to stop the server
		}
		return context.Cause(b.ctx)
	})
}

func (b *Board) newRouter() http.Handler {
	mux := http.NewServeMux()
	mux.HandleFunc("GET /{$}", b.servePage)
	mux.HandleFunc("GET /{surface}", b.servePage)
	mux.HandleFunc("GET /events", b.serveEvents)
	mux.HandleFunc("GET /cut", b.serveVideo)
	mux.HandleFunc("GET /download/{name}", b.serveDownload)
	mux.HandleFunc("GET /media/{name}", b.serveMedia)
	mux.HandleFunc("GET /static/{name}", serveStatic)
	mux.HandleFunc("POST /do/{verb}", b.serveAction)
	return mux
}

// stopIfIndexDamaged stops the Board if err reports a damaged index, so that the caller of Serve can rebuild it.
func (b *Board) stopIfIndexDamaged(r *timelineSession, err error) {
	if errors.Is(err, table.ErrCorrupt) && r.Gateway == b.defaultGateway {
		b.cancel(err)
	}
}
