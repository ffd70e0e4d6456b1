package board

import (
	"bytes"
	"context"
	"html/template"
	"net/http"
	"strings"
	"sync"
	"time"

	"spiral/events/fault"
	"spiral/gateway/actions"
)

// Starter provides the operations of the start page, in a directory that is not a project.
type Starter interface {
	DescribeChoices() (StartChoices, error)
	CreateProject(ctx context.Context, request *StartRequest) (StartResult, error)
	// FindProject returns the result for one of StartChoices.Projects.
	FindProject(ctx context.Context, name string) (StartResult, error)
}

// StartChoices is what the start page offers.
type StartChoices struct {
	// Directory is the absolute path of the directory. If IsEmpty is true, it becomes the project's directory.
	Directory string
	IsEmpty   bool
	// Projects lists the subdirectories that are projects.
	Projects []string
	// Templates lists the templates that can import a file. ModelNames describes the valid values of StartRequest.Model.
	Templates  []string
	ModelNames string
}

// StartRequest is the submitted form of the start page. Each field may be empty.
type StartRequest struct {
	Name, Template, Model, Brief string
	File                         *Upload
}

// StartResult is the project that the start page created or selected.
type StartResult struct {
	Directory string
	// Import and KeyDirectory are set only for a new project.
	Import       actions.ImportReport
	KeyDirectory string
}

type startView struct {
	StartChoices
	SnapshotID string
	// Problem and Submitted are set after a failed submission from a browser with JavaScript disabled.
	Problem   pageError
	Submitted StartRequest
}

type startServer struct {
	Starter
	listener   *Listener
	templates  *template.Template
	snapshotID string
	stop       context.CancelFunc

	// mu serializes the submissions, so that at most one succeeds.
	mu     sync.Mutex
	result StartResult
}

// ServeStartPage serves the start page until a project is created or selected. The result is empty if ctx is canceled first.
func ServeStartPage(ctx context.Context, starter Starter, listener *Listener) (_ StartResult, err error) {
	s := &startServer{Starter: starter, listener: listener, snapshotID: newSnapshotID()}
	if s.templates, err = parseStartTemplates(s.buildURLs()); err != nil {
		return StartResult{}, err
	}
	ctx, s.stop = context.WithCancel(ctx)
	defer s.stop()
	mux := http.NewServeMux()
	mux.HandleFunc("GET /", func(w http.ResponseWriter, _ *http.Request) { s.servePage(w, http.StatusOK, new(startView)) })
	mux.HandleFunc("GET /events", s.serveEvents)
	mux.HandleFunc("GET /static/{name}", serveStatic)
	mux.HandleFunc("POST /do/start", s.serveSubmission)
	err = listener.serveHTTP(ctx, mux)
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.result, err
}

func parseStartTemplates(links serverURLs) (*template.Template, error) {
	urlFuncs := template.FuncMap{"staticURL": links.staticURL, "serverURL": links.timelineURL}
	return template.New("").Funcs(staticFuncs).Funcs(urlFuncs).ParseFS(embeddedFiles, "pages/start.html")
}

func (s *startServer) buildURLs() serverURLs { return serverURLs{token: s.listener.token} }

func (s *startServer) servePage(w http.ResponseWriter, status int, view *startView) {
	var page bytes.Buffer
	var err error
	if view.StartChoices, err = s.DescribeChoices(); err == nil {
		view.SnapshotID = s.snapshotID
		err = s.templates.ExecuteTemplate(&page, "start", view)
	}
	if err != nil {
		http.Error(w, err.Error(), http.StatusInternalServerError)
		return
	}
	writePage(w, status, page.Bytes())
}

// serveEvents keeps a page connected, so that it survives a restart and follows another page into the new project.
func (s *startServer) serveEvents(w http.ResponseWriter, request *http.Request) {
	for (streamMessage{SnapshotID: s.snapshotID, ResumeKey: s.listener.resumeKey}).writeTo(w) == nil {
		select {
		case <-request.Context().Done():
			return
		case <-time.After(heartbeatInterval):
		}
	}
}

func (s *startServer) serveSubmission(w http.ResponseWriter, request *http.Request) {
	submission, err := parseForm(w, request)
	startRequest := StartRequest{
		Name: strings.TrimSpace(submission.form.Get("name")), Template: submission.form.Get("template"),
		Model: strings.TrimSpace(submission.form.Get("model")), Brief: strings.TrimSpace(submission.formText()), File: submission.upload,
	}
	if err == nil {
		err = s.selectProject(context.WithoutCancel(request.Context()), submission.form.Get("open"), &startRequest)
	}
	overviewURL := s.buildURLs().pageURL(Address{Surface: overviewSurface})
	switch {
	case err != nil && acceptsJSON(request):
		(&actionResponse{pageError: newPageError(err)}).writeTo(w, http.StatusConflict)
	case err != nil:
		s.servePage(w, http.StatusConflict, &startView{Problem: newPageError(err), Submitted: startRequest})
	case acceptsJSON(request):
		(&actionResponse{Message: "The project is open. Nothing is spent until you start the council.", Redirect: overviewURL}).writeTo(w, http.StatusOK)
	default:
		http.Redirect(w, request, overviewURL, http.StatusSeeOther)
	}
}

// selectProject opens existingName or, if that is empty, creates a project. On success it stops the server.
func (s *startServer) selectProject(ctx context.Context, existingName string, request *StartRequest) (err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.result.Directory != "" {
		return fault.New(fault.Refused, "another page has already opened a project").WithHint("Reload this page.")
	}
	var result StartResult
	if existingName != "" {
		result, err = s.FindProject(ctx, existingName)
	} else {
		result, err = s.CreateProject(ctx, request)
	}
	if err == nil {
		s.result = result
		s.stop()
	}
	return err
}
