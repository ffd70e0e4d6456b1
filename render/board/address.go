package board

import (
	"fmt"
	"net/url"
	"strconv"
	"strings"

	"spiral/events"
	"spiral/events/work"
)

// Surface is a kind of page.
type Surface string

// Surface values: the main pages, and the Compare, Undo, Redo and New draft pages that they link to.
const (
	overviewSurface  Surface = "board"
	marginsSurface   Surface = "margins"
	whySurface       Surface = "why"
	callSheetSurface Surface = "calls"
	ledgerSurface    Surface = "ledger"
	dailiesSurface   Surface = "dailies"
	inspectorSurface Surface = "inspector"
	matrixSurface    Surface = "matrix"
	compareSurface   Surface = "compare"
	undoSurface      Surface = "undo"
	councilSurface   Surface = "council"
	redoSurface      Surface = "redo"
	draftSurface     Surface = "draft"
)

// Mode selects how the Margins page displays an artifact, whether another page displays the whole of its long lists, or that the
// Inspector displays only a prompt.
type Mode string

// Mode values. The empty Mode selects the default read-only view.
const (
	showChanges Mode = "changes"
	editText    Mode = "edit"
	showAll     Mode = "all"
	showPrompt  Mode = "prompt"
)

// Address holds the parameters of a page's URL. A page depends only on its Address and the log.
type Address struct {
	Surface Surface
	// Timeline is empty for the Board's default timeline. At is an event id, or empty for the newest event.
	Timeline, At string
	// Position is a log position from the scrubber. The server redirects it to the matching At.
	Position int

	Path          string
	Version, Line int
	// Start is the number of a column on the requested page of a matrix, or zero for the first page.
	Start int
	Mode  Mode
	Event string
	// Task selects one wake of a batch in the Inspector.
	Task  events.TaskID
	Gate  string
	State work.State
	// OtherTimeline is the second timeline of a comparison.
	OtherTimeline string
}

func (a *Address) stringFields() map[string]*string {
	return map[string]*string{
		"timeline": &a.Timeline, "at": &a.At, "path": &a.Path, "mode": (*string)(&a.Mode), "event": &a.Event, "gate": &a.Gate, "with": &a.OtherTimeline,
		"state": (*string)(&a.State), "task": (*string)(&a.Task),
	}
}

func (a *Address) intFields() map[string]*int {
	return map[string]*int{"position": &a.Position, "version": &a.Version, "line": &a.Line, "start": &a.Start}
}

func parseAddress(surface Surface, query url.Values) Address {
	a := Address{Surface: surface}
	for name, field := range a.stringFields() {
		*field = query.Get(name)
	}
	for name, number := range a.intFields() {
		*number, _ = strconv.Atoi(query.Get(name)) // An invalid number parses as 0, which means absent.
	}
	return a
}

func (a Address) encodeQuery() url.Values {
	query := url.Values{}
	for name, field := range a.stringFields() {
		if *field != "" {
			query.Set(name, *field)
		}
	}
	for name, number := range a.intFields() {
		if *number != 0 {
			query.Set(name, strconv.Itoa(*number))
		}
	}
	return query
}

// WithSurface returns the default page of surface, keeping only Timeline and At.
func (a Address) WithSurface(surface Surface) Address {
	return Address{Surface: surface, Timeline: a.Timeline, At: a.At}
}

// AtEvent returns the page as of event, or as of the newest event if event is empty.
func (a Address) AtEvent(event string) Address { a.At = event; return a }

// WithMode returns a copy of a with Mode set.
func (a Address) WithMode(mode Mode) Address { a.Mode = mode; return a }

// WithVersion returns a copy of a with Version set.
func (a Address) WithVersion(version int) Address { a.Version = version; return a }

// WithGate returns a copy of a with Gate set.
func (a Address) WithGate(gate string) Address { a.Gate = gate; return a }

// WithState returns a copy of a that lists the work items in state.
func (a Address) WithState(state work.State) Address { a.State = state; return a }

// WithPath returns a copy of a with Path set.
func (a Address) WithPath(path string) Address { a.Path = path; return a }

// WithLine returns a copy of a with Line set.
func (a Address) WithLine(line int) Address { a.Line = line; return a }

// WithStart returns a copy of a with Start set.
func (a Address) WithStart(start int) Address { a.Start = start; return a }

// WithEvent returns a copy of a with Event set.
func (a Address) WithEvent(event string) Address { a.Event = event; return a }

// WithTask returns a copy of a with Task set.
func (a Address) WithTask(task events.TaskID) Address { a.Task = task; return a }

// WithTimeline returns a copy of a at the newest event of timeline.
func (a Address) WithTimeline(timeline string) Address { a.Timeline, a.At = timeline, ""; return a }

// WithComparison returns a copy of a with OtherTimeline set to timeline.
func (a Address) WithComparison(timeline string) Address { a.OtherTimeline = timeline; return a }

// urlBuilder builds URLs, either for the server or for the files of an export.
type urlBuilder interface {
	pageURL(Address) string
	mediaURL(events.Asset) string
	staticURL(name string) string
	videoURL(*PreviewVideo) string
}

// serverURLs builds server URLs, each of which includes the token.
type serverURLs struct{ token, timeline string }

func (s serverURLs) buildURL(path string, query url.Values) string {
	query.Set(tokenField, s.token)
	return path + "?" + query.Encode()
}

func (s serverURLs) timelineURL(path string) string {
	return s.buildURL(path, Address{Timeline: s.timeline}.encodeQuery())
}

func (s serverURLs) pageURL(a Address) string {
	if a.Surface == overviewSurface {
		return s.buildURL("/", a.encodeQuery())
	}
	return s.buildURL("/"+string(a.Surface), a.encodeQuery())
}

func (s serverURLs) mediaURL(asset events.Asset) string {
	return s.buildURL("/media/"+mediaFileName(asset), url.Values{})
}

func (s serverURLs) staticURL(name string) string { return s.buildURL("/static/"+name, url.Values{}) }

func (s serverURLs) videoURL(video *PreviewVideo) string {
	return s.buildURL("/cut", Address{Timeline: s.timeline, Position: int(video.Position)}.encodeQuery())
}

func mediaFileName(asset events.Asset) string {
	return fmt.Sprintf("%s-%d.%s", asset.SHA256, asset.Size, asset.Format)
}

// parseMediaFileName parses a name from mediaFileName. It accepts only asset store formats, which cannot contain scripts.
func parseMediaFileName(name string) (asset events.Asset, ok bool) {
	digest, rest, _ := strings.Cut(name, "-")
	size, format, _ := strings.Cut(rest, ".")
	var err error
	asset.Size, err = strconv.ParseInt(size, 10, 64)
	asset.Format = events.Format(format)
	return asset, err == nil && asset.SHA256.UnmarshalText([]byte(digest)) == nil && asset.Format.MIME() != ""
}
