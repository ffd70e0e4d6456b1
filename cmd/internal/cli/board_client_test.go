package cli_test

import (
	"encoding/json"
	"html"
	"io"
	"net/http"
	"net/url"
	"regexp"
	"strings"

	"spiral/events"
)

// servedBoard is a `spiral board` in the background.
type servedBoard struct {
	*backgroundCommand
	origin, token string
}

var boardAddress = regexp.MustCompile(`\A(http://127\.0\.0\.1:\d+)/\?token=(\w{26})\n`)

func (s shell) startBoard() *servedBoard {
	command := s.startSpiral("board")
	command.waitForOutput("\n", 1)
	match := boardAddress.FindStringSubmatch(command.readOutput())
	if match == nil {
		s.t.Fatalf("the first line is not a loopback URL:\n%s", command.readOutput())
	}
	return &servedBoard{command, match[1], match[2]}
}

// buildURL adds the origin and the token to "/margins?path=…".
func (b *servedBoard) buildURL(path string) string {
	path, query, _ := strings.Cut(path, "?")
	return b.origin + path + "?" + strings.TrimPrefix(query+"&token=", "&") + b.token
}

type boardResponse struct {
	status int
	header http.Header
	body   string
}

// sendRequest sends one HTTP request. headers contains alternating names and values.
func (b *servedBoard) sendRequest(method, address, body string, headers ...string) boardResponse {
	request, err := http.NewRequestWithContext(b.t.Context(), method, address, strings.NewReader(body))
	b.requireNoError(err)
	request.Header.Set("Content-Type", "application/x-www-form-urlencoded")
	for i := 0; i < len(headers); i += 2 {
		if request.Header.Set(headers[i], headers[i+1]); headers[i] == "Host" {
			request.Host = headers[i+1]
		}
	}
	response, err := http.DefaultClient.Do(request)
	b.requireNoError(err)
	defer response.Body.Close() //nolint:errcheck // it is only read
	text, err := io.ReadAll(response.Body)
	b.requireNoError(err)
	return boardResponse{response.StatusCode, response.Header, string(text)}
}

func (b *servedBoard) getPage(path string) string {
	response := b.sendRequest(http.MethodGet, b.buildURL(path), "")
	if response.status != http.StatusOK {
		b.t.Fatalf("%s: status %d\n%s", path, response.status, extractText(response.body))
	}
	return response.body
}

var (
	htmlTag  = regexp.MustCompile(`<[^>]*>`)
	htmlLink = regexp.MustCompile(`(?:href|src|poster)="([^"#][^"]*)`)
)

// extractText returns the text of an HTML page, with white space collapsed.
func extractText(page string) string {
	return strings.Join(strings.Fields(html.UnescapeString(htmlTag.ReplaceAllString(page, " "))), " ")
}

func extractLinks(page string) (links []string) {
	for _, match := range htmlLink.FindAllStringSubmatch(page, -1) {
		link, _, _ := strings.Cut(html.UnescapeString(match[1]), "#")
		links = append(links, link)
	}
	return links
}

// requirePageText requires that the page at path contains the expected texts, in order.
func (b *servedBoard) requirePageText(path string, expected ...string) {
	b.t.Helper()
	pageText := extractText(b.getPage(path))
	remainingText := pageText
	for _, text := range expected {
		var found bool
		if _, remainingText, found = strings.Cut(remainingText, text); !found {
			b.t.Fatalf("%s: %q is missing or out of order:\n%s", path, text, pageText)
		}
	}
}

type boardReply struct{ Message, Next, Undo, Go string }

// postForm submits a form as the page's script does. fields contains alternating names and values.
func (b *servedBoard) postForm(status int, verb string, fields ...string) (reply boardReply) {
	b.t.Helper()
	form := url.Values{}
	for i := 0; i < len(fields); i += 2 {
		form.Set(fields[i], fields[i+1])
	}
	response := b.sendRequest(http.MethodPost, b.buildURL("/do/"+verb), form.Encode(), "Accept", "application/json", "Origin", b.origin)
	if response.status != status || json.Unmarshal([]byte(response.body), &reply) != nil {
		b.t.Fatalf("%s %q: got %d, expected %d: %s", verb, fields, response.status, status, response.body)
	}
	return reply
}

// requireEvent requires that the form is accepted and appends an event of eventType that is signed by a person.
func (b *servedBoard) requireEvent(eventType events.Type, verb string, fields ...string) loggedEvent {
	b.t.Helper()
	eventCountBefore := len(b.listEvents())
	b.postForm(http.StatusOK, verb, fields...)
	for _, e := range b.listEvents()[eventCountBefore:] {
		if e.Type == eventType && e.Actor.Person {
			return e
		}
	}
	b.t.Fatalf("%s %q appended no %s by a person", verb, fields, eventType)
	return loggedEvent{}
}

// requireRefused requires that a form is refused with expectedMessage, and that nothing is appended.
func (b *servedBoard) requireRefused(expectedMessage, verb string, fields ...string) {
	b.t.Helper()
	headBefore := b.readHead()
	if reply := b.postForm(http.StatusConflict, verb, fields...); !strings.Contains(reply.Message, expectedMessage) {
		b.t.Errorf("%s %q: got %q, expected %q", verb, fields, reply.Message, expectedMessage)
	}
	b.requireEqual("the head after a refusal", b.readHead(), headBefore)
}

func (s shell) readBlobHash(path string) string {
	return s.runGit("rev-parse", "refs/spiral/main:"+path)
}

// crawlPages follows every link from the first page and returns the pages by URL. An external link fails the test.
func (b *servedBoard) crawlPages() map[string]string {
	pages, queue := map[string]string{}, []string{"/?token=" + b.token}
	for ; len(queue) > 0; queue = queue[1:] {
		link := queue[0]
		if _, seen := pages[link]; seen {
			continue
		}
		if !strings.HasPrefix(link, "/") || strings.HasPrefix(link, "//") {
			b.t.Fatalf("a page links outside the Board: %s", link)
		}
		response := b.sendRequest(http.MethodGet, b.origin+link, "")
		if response.status != http.StatusOK {
			b.t.Fatalf("%s: status %d\n%s", link, response.status, extractText(response.body))
		}
		if pages[link] = ""; strings.HasPrefix(response.header.Get("Content-Type"), "text/html") {
			pages[link] = response.body
		}
		// Links from a past state are not followed, since each state has its own set of pages.
		if !strings.Contains(link, "at=") {
			queue = append(queue, extractLinks(pages[link])...)
		}
	}
	return pages
}
