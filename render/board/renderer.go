package board

import (
	"bytes"
	"embed"
	"html/template"
	"io/fs"
	"net/http"
	"net/url"
	"runtime"
	"strconv"
	"time"

	"github.com/dustin/go-humanize"

	"spiral/events"
	"spiral/events/query"
	"spiral/events/routing"
	"spiral/render/terminal"
	"spiral/store"
)

//go:embed pages styles scripts icon.svg
var embeddedFiles embed.FS

// staticFuncs are the template functions that need no project.
var staticFuncs = template.FuncMap{
	"formatCode": formatCode, "maxUploadBytes": func() int { return maxUploadBytes }, "maxUploadMegabytes": func() int { return maxUploadBytes >> 20 },
}

// templateRenderer holds parsed templates whose functions read the pageContext being rendered.
type templateRenderer struct {
	*pageContext
	templates *template.Template
}

// rendererPool holds the idle renderers.
type rendererPool chan *templateRenderer

func newRendererPool() (rendererPool, error) {
	pool := make(rendererPool, min(runtime.GOMAXPROCS(0), 4))
	for range cap(pool) {
		p := new(templateRenderer)
		var err error
		if p.templates, err = template.New("").Funcs(staticFuncs).Funcs(p.urlFuncs()).Funcs(p.formatFuncs()).ParseFS(embeddedFiles, "pages/*.html"); err != nil {
			return nil, err
		}
		pool <- p
	}
	return pool, nil
}

func (pool rendererPool) renderView(v *pageContext, body pageView) ([]byte, error) {
	name, title := body.templateAndTitle()
	layout, err := v.buildLayout(title)
	if err != nil {
		return nil, err
	}
	p := <-pool
	defer func() { p.pageContext = nil; pool <- p }()
	p.pageContext = v
	var page bytes.Buffer
	if err = p.templates.ExecuteTemplate(&page, "top", layout); err == nil {
		err = p.templates.ExecuteTemplate(&page, name, body)
	}
	if err == nil {
		err = p.templates.ExecuteTemplate(&page, "bottom", layout)
	}
	return page.Bytes(), err
}

func (p *templateRenderer) urlFuncs() template.FuncMap {
	href := func(a Address) string { return p.links.pageURL(a) }
	eventURL := func(surface Surface) func(events.ID) string {
		return func(id events.ID) string { return href(p.address.WithSurface(surface).WithEvent(id.Short())) }
	}
	return template.FuncMap{
		"currentAddress": func() Address { return p.address }, "pageURL": href, "surfaceURL": func(surface Surface) string { return href(p.address.WithSurface(surface)) },
		"canAddProjectNote": func() bool { return p.canAddProjectNote() },
		"whyURL":            eventURL(whySurface), "inspectorURL": eventURL(inspectorSurface), "undoURL": eventURL(undoSurface),
		"marginsURL":            func(path string) string { return href(p.address.WithSurface(marginsSurface).WithPath(path)) },
		"citationURL":           func(citation Citation) string { return p.buildCitationURL(citation) },
		"mediaURL":              func(asset events.Asset) string { return p.links.mediaURL(asset) },
		"staticURL":             func(name string) string { return p.links.staticURL(name) },
		"videoURL":              func(video *PreviewVideo) string { return p.links.videoURL(video) },
		"serverURL":             func(path string) string { return p.links.(serverURLs).timelineURL(path) },
		"mainTimelineURL":       func(path string) string { return serverURLs{p.session.board.token, store.Main}.timelineURL(path) },
		"accessToken":           func() string { return p.session.board.token },
		"contentSecurityPolicy": func() string { return contentSecurityPolicy },
		"isServed":              func() bool { return p.isServed() }, "isLive": func() bool { return p.isLive() },
		"otherTimelines":    func() []string { return p.listOtherTimelines() },
		"defaultAllowance":  func() (string, error) { return p.formatDefaultAllowance() },
		"canImport":         func() bool { return p.canImport() },
		"acceptsReferences": func(path string) bool { return p.session.project().AcceptsReferences(path) },
		"downloadURL":       func(name string) string { return p.links.(serverURLs).timelineURL("/download/" + url.PathEscape(name)) },
		"remedyControls": func(problem pageError) []control {
			if links, isServed := p.links.(serverURLs); isServed {
				return links.buildControls(problem.remedy, false)
			}
			return nil
		},
		"jobStates": func() jobStates { return p.snapshot.local.Jobs },
	}
}

func (p *templateRenderer) formatFuncs() template.FuncMap {
	return template.FuncMap{
		"targetLabel":       func(path string) string { return p.targetLabel(path) },
		"describeItemEvent": func(event query.Event) string { return p.formatEventPhrase(&event, "it") },
		"stateClass":        stateClass, "joinSteps": routing.FormatSteps, "pathLabel": PathLabel, "formatPercent": func(fraction float64) string { return strconv.FormatFloat(100*fraction, 'f', 0, 64) },
		"describeEvent":  func(event query.Event) string { return p.describeEvent(&event) },
		"readNoteStatus": func(id events.ID) (query.NoteStatus, error) { return p.readNoteStatus(id) },
		"colorClass":     func(name string) string { return p.colorClass(name) },
		"capitalize":     capitalize, "truncate": events.TruncateLine, "formatMoney": terminal.FormatMoney, "formatSpent": terminal.FormatSpent, "formatNumber": humanize.Comma,
		"formatCount": events.FormatCount[int], "formatCount64": events.FormatCount[int64], "add": func(a, b int) int { return a + b },
		"formatDuration": formatDuration, "formatRFC3339": func(t time.Time) string { return t.UTC().Format(time.RFC3339) },
		"formatBytes": func(text string) string { return humanize.Bytes(uint64(len(text))) },
		"forkName":    func(timeline string) string { return p.formatTimelineName(timeline) },
	}
}

// staticFilePatterns maps each static file name to the glob of the embedded files concatenated into it.
var staticFilePatterns = map[string]string{"board.css": "styles/*.css", "board.js": "scripts/*.js", "icon.svg": "icon.svg"}

func readStaticFile(name string) (content []byte) {
	parts, _ := fs.Glob(embeddedFiles, staticFilePatterns[name]) // Glob cannot fail on these constant patterns.
	for _, part := range parts {
		data, _ := embeddedFiles.ReadFile(part) // reading an embedded file cannot fail
		content = append(content, data...)
	}
	return content
}

// immutableCacheControl is the Cache-Control value for content that is constant per URL. A restart changes the URL's token.
const immutableCacheControl = "private, max-age=86400, immutable"

func serveStatic(w http.ResponseWriter, request *http.Request) {
	name := request.PathValue("name")
	if staticFilePatterns[name] == "" {
		http.NotFound(w, request)
		return
	}
	w.Header().Set("Cache-Control", immutableCacheControl)
	http.ServeContent(w, request, name, time.Time{}, bytes.NewReader(readStaticFile(name)))
}
