package cli_test

import (
	"fmt"
	"net/http"
	"os"
	"regexp"
	"strings"
	"testing"

	"spiral/events"
)

func (s shell) runNewsroom() shell {
	paper := s.initNewsroom()
	paper.requireExit(4, "run")
	return paper
}

func TestBoardRequiresItsTokenHostAndOrigin(t *testing.T) {
	t.Parallel()
	b := newShell(t).runNewsroom().startBoard()
	headBefore, answer := b.readHead(), "event="+b.findFirstAsk()+"&text=yes"
	for _, route := range []string{
		"GET /", "GET /margins", "GET /why", "GET /calls", "GET /ledger", "GET /dailies", "GET /inspector", "GET /events", "GET /cut",
		"GET /static/board.js", "GET /media/a.png", "POST /do/answer", "POST /do/run",
	} {
		method, path, _ := strings.Cut(route, " ")
		for _, test := range []struct {
			address string
			headers []string
			status  int
		}{
			{b.origin + path, nil, http.StatusUnauthorized},
			{b.origin + path + "?token=", nil, http.StatusUnauthorized},
			{b.origin + path + "?token=" + b.token[:25], nil, http.StatusUnauthorized},
			{b.buildURL(path), []string{"Host", "board.example"}, http.StatusForbidden},
			{b.buildURL(path), []string{"Host", "localhost.example", "Origin", "http://localhost.example"}, http.StatusForbidden},
			{b.buildURL(path), []string{"Origin", "http://board.example"}, http.StatusForbidden},
			{b.buildURL(path), []string{"Origin", "http://127.0.0.1:1"}, http.StatusForbidden},
			{b.buildURL(path), []string{"Origin", "null"}, http.StatusForbidden},
		} {
			if got := b.sendRequest(method, test.address, answer, test.headers...); got.status != test.status || strings.Contains(got.body, b.token) {
				t.Errorf("%s %s with %q: got %d, expected %d: %.200s", method, test.address, test.headers, got.status, test.status, got.body)
			}
		}
	}
	if got := b.sendRequest(http.MethodPost, b.buildURL("/do/answer"), answer, "Sec-Fetch-Site", "cross-site"); got.status != http.StatusForbidden {
		t.Errorf("a cross-site POST returned status %d", got.status)
	}
	if got := b.sendRequest(http.MethodGet, b.buildURL("/do/answer?"+answer), ""); got.status != http.StatusMethodNotAllowed {
		t.Errorf("a GET of an action returned status %d", got.status)
	}
	b.requireEqual("the head", b.readHead(), headBefore)

	// With the token, the same form is accepted, also without JavaScript and with the host name localhost.
	got := b.sendRequest(http.MethodPost, b.buildURL("/do/answer"), answer, "Host", "localhost", "Origin", "http://localhost")
	if policy := got.header.Get("Content-Security-Policy"); got.status != http.StatusOK || b.countEvents(events.AskAnswered) != 1 ||
		!strings.Contains(policy, "default-src 'none'; script-src 'self';") || !strings.Contains(policy, "frame-ancestors 'none'") {
		t.Errorf("status = %d, Content-Security-Policy = %q", got.status, policy)
	}
	if otherBoard := b.startBoard(); otherBoard.token == b.token {
		t.Error("two Boards have the same token")
	}
	if code := b.interruptAndWait(); code != 0 {
		t.Errorf("exit code %d after an interrupt, expected 0:\n%s", code, b.readOutput())
	}
}

func TestBoardReportsInvalidRequests(t *testing.T) {
	t.Parallel()
	b := newShell(t).runNewsroom().startBoard()
	for path, expected := range map[string]string{
		"/nowhere": "Unknown Board page", "/why?event=ZZZZZZZZ": "ZZZZZZZZ", "/?at=nonsense": "nonsense", "/?timeline=../main": "not found", "/?timeline=fork/none": "none",
		"/margins?path=drafts/seals.md&version=9": "Requested version", "/margins?path=spiral.toml&mode=edit": "can be edited", "/dailies?gate=press": "press",
		"/margins?state=landed": "no work items", "/compare?with=fork/none": "none", "/media/..%2f..%2fHEAD": "404", "/static/..%2fboard.go": "404", "/cut": "404",
	} {
		if got := b.sendRequest(http.MethodGet, b.buildURL(path), ""); got.status != http.StatusNotFound || !strings.Contains(extractText(got.body), expected) {
			t.Errorf("%s: got %d: %s", path, got.status, extractText(got.body))
		}
	}
	b.requirePageText("/margins?path=../home/.gitconfig", "has not been written")
	b.requireRefused("Unknown Board action", "launch")
	b.requireRefused("too large", "answer", "event", b.findFirstAsk(), "text", strings.Repeat("x", 5<<20))
	b.requireRefused("not an artifact", "edit", "path", "spiral.toml", "blob", b.readBlobHash("spiral.toml"), "text", "format = 1")
	b.requireRefused("blob field is missing", "edit", "path", "drafts/seals.md", "text", "Blind.")
	b.requireRejected(2, "board", "--addr", "8080")
	b.requireRejected(1, "board", "--addr", strings.TrimPrefix(b.origin, "http://"))
}

// markup sets window.ran if any part of it is interpreted as HTML, a link or an attribute.
const markup = `"'></textarea></title></pre><script>window.ran=1</script><img src=x onerror=window.ran=1>[link](javascript:window.ran=1)![](/picture)`

// runNewsroomWithMarkup runs a newsroom project with markup in every text that a model or a person can supply.
func (s shell) runNewsroomWithMarkup() shell {
	paper := s.initNewsroom()
	text := "# " + markup + "\n\n" + markup + "\n\n- " + markup + ": " + markup + "\n\n| *" + markup + "* |\n|---|\n| " + markup + " |\n\n```" + markup + "\n400 seals\n```\n"
	paper.writeFile("departments/writer/replies.toml", fmt.Sprintf(`[[reply]]
summary = %[1]q
files = [{ path = "drafts/{subject}.md", text = %[2]q }]
asks = [{ question = %[1]q, changes = %[1]q, options = [%[1]q, "no"], guess = "no", blocking = true }]
`, markup, text))
	paper.writeFile("pitches/it's &lt;b&gt; onclick=x.md", text)
	paper.writeFile("pitches/page.html", markup)
	paper.writeFile("pitches/drawing.svg", `<svg xmlns="http://www.w3.org/2000/svg" onload="window.ran=1"/>`)
	paper.runSpiral("commit", "-m", markup)
	paper.requireExit(4, "run")
	paper.runSpiral("note", "drafts/seals.md", markup)
	return paper
}

var activeMarkup = regexp.MustCompile(`(?i)<script>|<[^>]*\son\w+=[^>"]*>|(href|src)="\s*(javascript:|x"|/picture)|<svg xmlns`)

func TestBoardEscapesMarkup(t *testing.T) {
	t.Parallel()
	b := newShell(t).runNewsroomWithMarkup().startBoard()
	pages := b.crawlPages()
	b.runSpiral("board", "--export", "../site")
	files, err := os.ReadDir(b.resolvePath("../site"))
	b.requireNoError(err)
	for _, file := range files {
		if strings.HasSuffix(file.Name(), ".html") {
			pages[file.Name()] = b.readFile("../site/" + file.Name())
		}
	}
	for address, page := range pages {
		if match := activeMarkup.FindString(page); match != "" {
			t.Errorf("%s has %s", address, match)
		}
	}
	for _, path := range []string{"/", "/calls", "/margins?path=drafts/seals.md", "/margins?path=pitches/page.html", "/why?path=drafts/seals.md", "/inspector", "/dailies"} {
		b.requirePageText(path, "<script>window.ran=1</script>")
	}
}
