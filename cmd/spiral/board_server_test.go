//go:build unix

package main

import (
	"html"
	"io"
	"net/http"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"syscall"
	"testing"
)

// servedBoard is a `spiral board` in the background.
type servedBoard struct {
	*process
	t             *testing.T
	origin, token string
}

var boardAddress = regexp.MustCompile(`\A(http://127\.0\.0\.1:\d+)/\?token=(\w{26})\n`)

func (s shell) startBoard(t *testing.T) *servedBoard {
	return newServedBoard(t, s.startSpiral(t, "board"))
}

// newServedBoard waits until p has printed its URL.
func newServedBoard(t *testing.T, p *process) *servedBoard {
	p.waitForOutput("\n", 1)
	match := boardAddress.FindStringSubmatch(p.readOutput())
	if match == nil {
		t.Fatalf("the first line is not a loopback URL:\n%s", p.readOutput())
	}
	return &servedBoard{p, t, match[1], match[2]}
}

// buildURL adds the origin and the token to "/margins?path=…".
func (b *servedBoard) buildURL(path string) string {
	path, query, _ := strings.Cut(path, "?")
	return b.origin + path + "?" + strings.TrimPrefix(query+"&token=", "&") + b.token
}

func (b *servedBoard) getPage(path string) string {
	response, err := http.Get(b.buildURL(path))
	b.requireNoError(err)
	defer response.Body.Close() //nolint:errcheck // it is only read
	page, err := io.ReadAll(response.Body)
	if err != nil || response.StatusCode != http.StatusOK {
		b.Fatalf("%s: status %d, error %v\n%s", path, response.StatusCode, err, extractText(string(page)))
	}
	return string(page)
}

// requireRefused requires that the form is refused with expectedMessage and appends no event. fields alternates names and
// values.
func (b *servedBoard) requireRefused(expectedMessage, verb string, fields ...string) {
	form, headBefore := url.Values{}, b.readHead()
	for pair := range slices.Chunk(fields, 2) {
		form.Set(pair[0], pair[1])
	}
	response, err := http.PostForm(b.buildURL("/do/"+verb), form)
	b.requireNoError(err)
	defer response.Body.Close() //nolint:errcheck // it is only read
	page, err := io.ReadAll(response.Body)
	if err != nil || response.StatusCode != http.StatusConflict {
		b.Fatalf("%s: status %d, error %v", verb, response.StatusCode, err)
	}
	b.requireContains(string(page), expectedMessage)
	b.requireEqual("the head after a refusal", b.readHead(), headBefore)
}

var htmlTag = regexp.MustCompile(`<[^>]*>`)

// extractText returns the text of an HTML page, with white space collapsed.
func extractText(page string) string {
	return strings.Join(strings.Fields(html.UnescapeString(htmlTag.ReplaceAllString(page, " "))), " ")
}

func TestBoardServesUntilSIGINT(t *testing.T) {
	t.Parallel()
	b := newShell(t).runNewsroom().startBoard(t)
	b.requireContains(extractText(b.getPage("/calls")), "Do we print bylines?")
	if code := b.stopWithSignal(syscall.SIGINT); code != 0 {
		t.Errorf("exit code = %d, expected 0:\n%s", code, b.readOutput())
	}
}

func (s shell) runNewsroom() shell {
	paper := s.initProject("paper", "--template", newsroomPath)
	paper.requireExit(4, "spiral", "run")
	return paper
}
