package board

import (
	"cmp"
	"net/http"
	"path/filepath"
	"slices"
	"time"

	"spiral/events"
	"spiral/events/fault"
	"spiral/events/query"
	"spiral/gateway/remote"
)

const (
	// refreshHeader marks a request by which a page reloads itself after a change notification.
	refreshHeader  = "Spiral-Refresh"
	maxCachedPages = 32
)

// pageContext holds the state for rendering one page.
type pageContext struct {
	query.Timeline
	address       Address
	session       *timelineSession
	snapshot      *snapshot
	viewer        Viewer
	links         urlBuilder
	status        query.Status
	labelByTarget map[string]string
}

// pageView is the body of one kind of page.
type pageView interface {
	templateAndTitle() (template, title string)
}

// viewBuilder returns the function that builds the surface's body, or nil for an unknown surface.
func (s Surface) viewBuilder() func(*pageContext) (pageView, error) {
	return map[Surface]func(*pageContext) (pageView, error){
		overviewSurface: (*pageContext).buildOverview, marginsSurface: (*pageContext).buildMargins, whySurface: (*pageContext).buildWhyView, callSheetSurface: (*pageContext).buildCallSheet, ledgerSurface: (*pageContext).buildLedger,
		dailiesSurface: (*pageContext).buildDailies, inspectorSurface: (*pageContext).buildInspector, compareSurface: (*pageContext).buildComparison, undoSurface: (*pageContext).buildUndoView,
		matrixSurface: (*pageContext).buildMatrix, draftSurface: (*pageContext).buildDraftView,
		councilSurface: (*pageContext).buildCouncilView, redoSurface: (*pageContext).buildRedoView,
	}[s]
}

// pageLayout holds the data for the header and footer of every page.
type pageLayout struct {
	Surface                         Surface
	ProjectTitle, Title, SnapshotID string
	// MatrixTitle is empty if the template has no matrix page.
	MatrixTitle string
	// Name is the timeline's name.
	Name   string
	Status query.Status
	localStatus
	// CanRun is true if the departments' keys are on this machine. RemoteRunner names the owner of another machine that has
	// claimed the runner.
	CanRun, Shared bool
	RemoteRunner   string
	// HasRunnerFailed is true if the Board's runner failed, and no event has been appended since.
	HasRunnerFailed bool
	Banner          *banner
	// PastEvent is the event as of which a historical page is rendered, or nil.
	PastEvent *query.Event
	scrubber
}

// scrubber holds the displayed log position and the newest one.
type scrubber struct{ Position, Last int64 }

// PendingCount returns the number of items on the call sheet.
func (f *pageLayout) PendingCount() int { return f.Status.Asks + f.Status.Guesses + f.Status.Offers }

// IsIdle reports whether no runner is alive and none is needed.
func (f *pageLayout) IsIdle() bool {
	return f.Status.Done && !f.Alive && f.RemoteRunner == "" && !f.Jobs.Runner().Busy && !f.HasRunnerFailed
}

func (b *Board) servePage(w http.ResponseWriter, request *http.Request) {
	address := parseAddress(cmp.Or(Surface(request.PathValue("surface")), overviewSurface), request.URL.Query())
	links := serverURLs{b.token, address.Timeline}
	r, snapshot, err := b.openSnapshot(request, address.Timeline)
	if err == nil && address.Position > 0 {
		var event query.Event
		if event, err = (query.Timeline{State: snapshot.state, Log: r}).FindNearestEvent(int64(address.Position)); err == nil {
			if address.At, address.Position = event.ID.Short(), 0; event.ID == snapshot.state.Head().ID {
				address.At = ""
			}
			http.Redirect(w, request, links.pageURL(address), http.StatusSeeOther)
			return
		}
	}
	var page []byte
	if err == nil {
		page, err = snapshot.pages.getOrCompute(address, maxCachedPages, func() ([]byte, error) { return r.renderPage(snapshot, address, links) })
		b.stopIfIndexDamaged(r, err)
	}
	if err != nil {
		b.serveError(w, request, http.StatusNotFound, &errorView{pageError: newPageError(err), Heading: notFoundHeading})
		return
	}
	writePage(w, http.StatusOK, page)
}

func writePage(w http.ResponseWriter, status int, page []byte) {
	w.Header().Set("Content-Type", "text/html; charset=utf-8")
	w.WriteHeader(status)
	_, _ = w.Write(page) // The write fails only if the client has disconnected.
}

// openSnapshot returns the session of timeline and a new snapshot. A request with refreshHeader reuses the latest snapshot.
func (b *Board) openSnapshot(request *http.Request, timeline string) (r *timelineSession, snapshot *snapshot, err error) {
	if r, err = b.openSession(timeline); err != nil {
		return nil, nil, err
	}
	if snapshot, _, _ = r.latestSnapshot(); snapshot == nil || request.Header.Get(refreshHeader) == "" {
		snapshot, _, err = r.refreshSnapshot(request.Context())
	}
	return r, snapshot, err
}

func (r *timelineSession) newPageContext(snapshot *snapshot, address Address, links urlBuilder) (_ *pageContext, err error) {
	v := &pageContext{State: snapshot.state, Log: r, address: address, session: r, snapshot: snapshot, links: links, labelByTarget: map[string]string{}}
	if address.At != "" {
		event, err := v.ResolveEventName(address.At)
		if err != nil {
			return nil, err
		}
		if v.State, err = r.stateAfter(event); err != nil {
			return nil, err
		}
	}
	if v.viewer = r.board.host.Viewer(v.State.Council().Template); v.viewer == nil {
		v.viewer = plainViewer{}
	}
	v.status, err = snapshot.statuses.getOrCompute(v.State.Head().Commit, maxCachedPages, v.GetStatus)
	return v, err
}

func (r *timelineSession) renderPage(snapshot *snapshot, address Address, links urlBuilder) ([]byte, error) {
	defer func(start time.Time) { snapshot.renderNanos.Add(int64(time.Since(start))) }(time.Now())
	buildView := address.Surface.viewBuilder()
	if buildView == nil {
		return nil, fault.New(fault.Usage, "unknown Board page %q", address.Surface)
	}
	v, err := r.newPageContext(snapshot, address, links)
	if err != nil {
		return nil, err
	}
	body, err := buildView(v)
	if err = cmp.Or(v.State.Err(), err); err != nil {
		return nil, err
	}
	return r.board.renderers.renderView(v, body)
}

func (v *pageContext) buildLayout(title string) (*pageLayout, error) {
	g := v.session.Gateway
	f := &pageLayout{
		Surface: v.address.Surface, Title: title, SnapshotID: v.snapshot.id, Name: g.Timeline, Status: v.status, localStatus: v.snapshot.local,
		MatrixTitle:  v.viewer.MatrixTitle(),
		scrubber:     scrubber{v.status.Events, v.snapshot.state.Head().Position},
		ProjectTitle: cmp.Or(v.viewer.Title(v.Timeline), PathLabel(filepath.Base(cmp.Or(g.Repo.WorkTree, g.Repo.CommonDir)))), Shared: remote.New(g) != nil,
	}
	_, f.CanRun = g.FindProducer()
	if claim, isClaimed := v.State.GetActiveClaim(); isClaimed && !f.Alive {
		f.RemoteRunner = cmp.Or(claim.Person, "another machine")
	}
	if v.address.At == "" {
		var err error
		f.HasRunnerFailed = f.Jobs.Runner().FailedAt == v.State.Head().Commit
		f.Banner, err = v.buildBanner(f)
		return f, err
	}
	pastEvent, err := v.ReadEvent(v.State.Head().Commit)
	f.PastEvent = &pastEvent
	return f, err
}

// isServed reports whether the page is served over HTTP, not exported. isLive additionally requires an empty address.At.
func (v *pageContext) isServed() bool { _, ok := v.links.(serverURLs); return ok }
func (v *pageContext) isLive() bool   { return v.isServed() && v.address.At == "" }

// findSubject returns the event that address.Event identifies, or else address.Path or one of its lines.
func (v *pageContext) findSubject() (query.Subject, error) {
	switch a := v.address; {
	case a.Event != "":
		return query.Subject{Event: a.Event}, nil
	case a.Path != "":
		return query.Subject{Path: a.Path, Version: a.Version, Line: max(a.Line, 0)}, nil
	}
	event, err := v.findDefaultEvent()
	return query.Subject{Event: event.ID.String()}, err
}

// findDefaultEvent returns the last wake for the Inspector, the event at the scrubber's position, or else the last change to an
// artifact.
func (v *pageContext) findDefaultEvent() (query.Event, error) {
	if v.address.Surface == inspectorSurface {
		if wake, found, err := v.FindRecentEvent(isWakeWithCalls); found || err != nil {
			return wake, err
		}
	}
	if v.address.At != "" || v.status.Work != nil {
		if event, found, err := v.FindRecentEvent(func(event *query.Event) bool { return !event.Type.IsBookkeeping() }); found || err != nil {
			return event, err
		}
	}
	return v.FindNearestEvent(cmp.Or(v.State.Head().LastChangePosition, v.State.Head().Position))
}

func isWakeWithCalls(event *query.Event) bool {
	return slices.ContainsFunc(event.ListWakes(), func(wake events.BatchedWake) bool { return len(wake.Calls)+len(wake.Commands) > 0 })
}

// limitList returns the first limit elements of list and the number of the others, or the whole list if the page's mode is showAll.
func limitList[Element any](v *pageContext, list []Element, limit int) (_ []Element, omittedCount int) {
	if v.address.Mode == showAll || len(list) <= limit {
		return list, 0
	}
	return list[:limit], len(list) - limit
}
