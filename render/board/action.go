package board

import (
	"cmp"
	"context"
	"encoding/json"
	"net/http"
	"net/url"
	"strings"

	"spiral/events"
	"spiral/events/fault"
	"spiral/events/query"
	"spiral/gateway/actions"
)

// action is one submitted form.
type action struct {
	*timelineSession
	submittedForm
	person *actions.Person
}

// actionResult is what the Board reports to the person after an action.
type actionResult struct {
	Message string
	// Event is the appended event, or nil. Next is the page to redirect to, or nil.
	Event *events.Event
	Next  *Address
}

// actionResponse is the JSON form of a result or an error, read by the page's script.
type actionResponse struct {
	pageError
	Controls []control `json:"controls,omitempty"`
	Undo     string    `json:"undo,omitempty"`
	Redirect string    `json:"go,omitempty"`
}

func (b *Board) serveAction(w http.ResponseWriter, request *http.Request) {
	address := parseAddress(overviewSurface, request.URL.Query())
	links := serverURLs{b.token, address.Timeline}
	result, err := b.performAction(w, request, address, links)
	status := http.StatusOK
	if err != nil {
		status, result.pageError = http.StatusConflict, newPageError(err)
		result.Controls = links.buildControls(result.remedy, false)
	}
	switch {
	case acceptsJSON(request):
		result.writeTo(w, status)
	case err != nil:
		b.serveError(w, request, status, &errorView{pageError: result.pageError, Heading: "Nothing was changed", SubmittedText: request.PostForm.Get("text")})
	default:
		referrer, _ := url.Parse(request.Referer())
		if referrer == nil || referrer.Host != request.Host {
			referrer = new(url.URL)
		}
		http.Redirect(w, request, cmp.Or(result.Redirect, referrer.String(), links.pageURL(address)), http.StatusSeeOther)
	}
}

func (b *Board) performAction(w http.ResponseWriter, request *http.Request, address Address, links serverURLs) (result actionResponse, err error) {
	// Detach ctx from the request, so that the action completes even if the client disconnects.
	ctx, name := context.WithoutCancel(request.Context()), request.PathValue("verb")
	a := new(action)
	if a.timelineSession, _, err = b.openSnapshot(request, address.Timeline); err != nil {
		return result, err
	}
	if a.submittedForm, err = parseForm(w, request); err != nil {
		return result, err
	}
	var outcome actionResult
	switch {
	case hostActions[name] != nil:
		outcome, err = hostActions[name](a, ctx)
	case personActions[name] != nil:
		err = a.project().Act(ctx, func(person *actions.Person) (err error) {
			a.person = person
			outcome, err = personActions[name](a, ctx)
			return err
		})
	default:
		err = fault.New(fault.Usage, "unknown Board action %q", name)
	}
	b.stopIfIndexDamaged(a.timelineSession, err)
	if result.Message = outcome.Message; outcome.Next != nil {
		outcome.Next.Timeline = cmp.Or(outcome.Next.Timeline, address.Timeline)
		result.Redirect = links.pageURL(*outcome.Next)
	}
	if outcome.Event != nil && err == nil {
		if row, _ := a.State().GetEvent(outcome.Event.ID); a.person.CanUndo(row.Commit) {
			result.Undo = links.pageURL(address.WithSurface(undoSurface).WithEvent(outcome.Event.ID.Short()))
		}
	}
	return result, err
}

func acceptsJSON(request *http.Request) bool {
	return strings.Contains(request.Header.Get("Accept"), "application/json")
}

func (r *actionResponse) writeTo(w http.ResponseWriter, status int) {
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	_ = json.NewEncoder(w).Encode(r) // The write fails only if the client has disconnected.
}

func (a *action) queryTimeline() query.Timeline {
	return query.Timeline{State: a.State(), Log: a.Gateway}
}

func (a *action) formEvent() (query.Event, error) {
	return a.queryTimeline().FindEvent(a.form.Get("event"))
}

// formVersion returns the artifact version that the page displayed, and its text.
func (a *action) formVersion() (lock events.Lock, text string, err error) {
	if lock.Path = a.form.Get("path"); lock.Blob.UnmarshalText([]byte(a.form.Get("blob"))) != nil {
		return lock, "", fault.New(fault.Usage, "invalid form: the blob field is missing or malformed")
	}
	text, err = a.ReadText(lock.Blob)
	return lock, text, err
}
