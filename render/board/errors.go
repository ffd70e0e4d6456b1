package board

import (
	"net/http"
	"strings"

	"spiral/events/fault"
)

const notFoundHeading = "There is nothing to show here"

// pageError is an error and its hint, formatted for a page.
type pageError struct {
	Message string `json:"message"`
	Next    string `json:"next,omitempty"`
	remedy  fault.Remedy
}

func newPageError(err error) pageError {
	return describeProblem(err.Error(), fault.FindRemedy(err))
}

func describeProblem(problem string, remedy fault.Remedy) pageError {
	return pageError{Message: capitalize(strings.TrimSuffix(problem, ".")) + ".", Next: describeRemedy(remedy), remedy: remedy}
}

// errorView is the page for a render error, or for a failed action in a browser with JavaScript disabled.
type errorView struct {
	pageError
	Heading string
	// SubmittedText is the text that the person had entered.
	SubmittedText string
}

// Problem returns the error that the page displays.
func (p *errorView) Problem() pageError { return p.pageError }

func (p *errorView) templateAndTitle() (string, string) { return "error", p.Heading }

func (b *Board) serveError(w http.ResponseWriter, request *http.Request, status int, body *errorView) {
	r, currentSnapshot, err := b.openSnapshot(request, "")
	var page []byte
	if err == nil {
		page, err = r.renderError(currentSnapshot, serverURLs{token: b.token}, body)
	}
	if err != nil {
		http.Error(w, body.Message+"\n"+body.Next+"\n"+body.SubmittedText, http.StatusInternalServerError)
		return
	}
	writePage(w, status, page)
}

func (r *timelineSession) renderError(currentSnapshot *snapshot, links urlBuilder, body *errorView) ([]byte, error) {
	v, err := r.newPageContext(currentSnapshot, Address{}, links)
	if err != nil {
		return nil, err
	}
	return r.board.renderers.renderView(v, body)
}
