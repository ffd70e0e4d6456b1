//go:build unix

package main

import (
	"net/http"
	"slices"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"

	"github.com/chromedp/cdproto/input"
	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"

	"spiral/events"
	"spiral/gateway/providers/providertest"
	"spiral/render/terminal"
	"spiral/templates/film/filmtest"
)

// paidBoard is a Board whose model is a priced loopback server, and the browser tab that displays it.
type paidBoard struct {
	browser
	board     *servedBoard
	model     *recordedModel
	variables []string
	// requestCount counts the requests that the server has received. While isStalling is set, the Director's call never ends.
	requestCount atomic.Int64
	isStalling   atomic.Bool
}

// The steps share one browser and one project, so each starts from the state that the previous one left.
func TestChromiumWithAPaidModel(t *testing.T) {
	t.Parallel()
	p := &paidBoard{model: loadRecordedFilm(t)}
	p.isStalling.Store(true)
	p.variables = []string{"ANTHROPIC_API_KEY=" + modelKey, "ANTHROPIC_BASE_URL=" + providertest.StartServer(t, providertest.Anthropic, modelKey, p.serveRequest)}
	s := newShell(t)
	s.writeFile("tea.fountain", oneSceneScript)
	p.startBoard(t, s)
	p.browser = openBrowser(t, p.board.buildURL("/"))

	p.createProjectFromBrief()
	p.raiseCap()
	p.stopStreamingCall()
	p.checkDollarFigures()
	p.checkInspectorPrompt()
	p.checkForkAllowance()
	p.restartBoard()
	p.dropDraft(s.resolvePath("tea.fountain"))
	p.board.runSpiral("verify")
}

func (p *paidBoard) serveRequest(request providertest.Request) providertest.Script {
	p.requestCount.Add(1)
	if p.isStalling.Load() && strings.HasPrefix(filmtest.ParseTaskName(request), "director generator") {
		return providertest.Script{Text: `{"summary":"A baker <b>finds</b> a mitten, and `, Fail: providertest.Stalls}
	}
	return p.model.serveRequest(request)
}

func (p *paidBoard) startBoard(t *testing.T, s shell, flags ...string) {
	p.board = newServedBoard(t, s.startCommand(t, s.newCommand("env", slices.Concat(p.variables, []string{"spiral", "board"}, flags)...)))
}

func (p *paidBoard) requireRequestCount(expected int64) {
	p.t.Helper()
	if count := p.requestCount.Load(); count != expected {
		p.t.Fatalf("the model has received %d requests, expected %d", count, expected)
	}
}

// replaceText types text over the content of the field that selector matches.
func (b browser) replaceText(selector, text string) {
	b.clickElement(selector, "")
	b.runActions(chromedp.KeyEvent(kb.End), chromedp.KeyEvent(kb.Home, chromedp.KeyModifiers(kb.ModifierShift)))
	_, err := chromedp.Call(b.ctx, input.InsertText, input.InsertTextParams{Text: text})
	b.requireNoError(err)
}

func (p *paidBoard) createProjectFromBrief() {
	p.waitForElement(".drop-zone", "up to 48 MB")
	p.checkLayout("start")
	p.replaceText("textarea", p.model.recording.Brief)
	p.replaceText("[name=model]", "command:true")
	p.clickElement("#create", "")
	p.waitForElement(".form-error", "cannot be chosen on the Board")
	p.checkLayout("start-error")
	p.replaceText("[name=model]", sonnet)
	p.replaceText("[name=name]", "The Mitten")
	p.clickElement("#create", "")
	p.waitForElement("#no-runner", "The council can spend up to $5.00 more before it asks you.")
	p.checkLayout("new-project")
	p.board.shell = p.board.cd("the-mitten")
	p.requireRequestCount(0)
}

func (p *paidBoard) raiseCap() {
	p.board.replaceInFile("spiral.toml", "usd = 5", "usd = 0.01")
	p.board.runSpiral("commit")
	p.waitForElement("#no-runner", "up to $0.01 more")
	p.clickElement("#run", "")
	p.clickElement("#first-call", "could pass the cap of $0.01")
	p.waitForElement(".call", "$0.00 of it is used")
	p.waitForNoElement("main", "`")
	p.clickElement("#stop-runner", "")
	p.waitForElement("#no-runner", "A spending cap holds the work")
	p.checkLayout("cap")
	p.requireRequestCount(0)
	p.replaceText(".call .inline-form [name=text]", "4")
	p.pressKeys(kb.Enter)
	p.waitForElement("#no-runner", "up to $4.00 more")
	p.pressKeys("b")
	p.waitForElement("#feed", "")
	p.pressKeys("r")
}

func (p *paidBoard) stopStreamingCall() {
	p.waitForElement("#feed .working pre", "A baker <b>finds</b> a mitten")
	p.waitForElement("#departments li:has(.working)", "Director")
	p.waitForNoElement("#no-runner", "")
	p.clickElement("nav a", "Call sheet")
	p.clickElement("#autonomy-director button", "Stop")
	p.waitForElement("#autonomy-director button", "Resume")
	p.clickElement("nav a", "Board")
	p.waitForElement("#departments li:has(.stopped)", "Director")
	p.waitForNoElement("#feed .working", "Director")
	p.waitForElement("#run-problem", "need director, which a person stopped")
	p.waitForNoElement("#run-problem", "spiral")
	p.checkLayout("stopped")

	// The banner disappears as soon as the department is resumed, although the run has not become idle again.
	p.clickElement("#run-problem button", "Resume")
	p.waitForElement("#departments li:has(.working)", "Director")
	p.waitForNoElement("#run-problem", "")
	p.clickElement("#stop-runner", "")
	p.waitForElement("#no-runner", "")
	p.isStalling.Store(false)
	p.pressKeys("r")
	p.waitForElement("#first-call", "Which treatment")
	p.waitForNoElement("#feed .working", "")
	p.focusWithTab("#stop-runner") // another click at the same point could count as a double click
	p.pressKeys(kb.Enter)
	p.waitForElement("#no-runner", "The work waits for your answer")
}

func formatBill(total bill) string { return terminal.FormatMoney(events.USD(total[len(total)-1])) }

func (p *paidBoard) checkDollarFigures() {
	// The total also has the estimated cost of the two interrupted calls, which the server did not bill.
	billedAmount, totalAmount := formatBill(p.model.computeBill(sonnetRates)), formatBill(p.board.readLedger("department"))
	if billedAmount == "$0.00" {
		p.t.Fatal("the server has billed nothing")
	}
	p.waitForElement("#bottom", totalAmount+" spent")
	p.waitForElement("#feed .meta span", "$0.0")
	p.pressKeys("l")
	p.waitForElement("#figures .figure", totalAmount)
	p.waitForElement("#cost-basis li", billedAmount+" reported")
	p.waitForElement("#cost-basis li", "for 2 calls")
	p.waitForElement("#caps", totalAmount+" of $4.00")
	p.checkLayout("paid-ledger")
}

func (p *paidBoard) checkInspectorPrompt() {
	p.runActions(chromedp.Navigate(p.board.buildURL("/inspector?path=treatment/treatment.md")))
	p.waitForElement("main h2", sonnet)
	p.clickElement("details.full-text summary", "exactly as it was sent")
	p.waitForElement("details.full-text[open] pre", "")
	prompt := evaluateScript[string](p.browser, `document.querySelector("details.full-text[open] pre").textContent`)
	sentMessages := p.model.recording.ListMessages("director generator treatment")
	if !strings.Contains(prompt, strings.TrimSpace(p.model.recording.Brief)) || !strings.Contains(prompt, sentMessages[0]) {
		p.t.Errorf("the Inspector's prompt lacks the brief or the message that the server received:\n%s", prompt)
	}
}

func (p *paidBoard) checkForkAllowance() {
	requestCount := p.requestCount.Load()
	p.runActions(chromedp.Navigate(p.board.buildURL("/why?event=" + p.board.findFirstAsk())))
	p.waitUntil(`/^1\.9\d$/.test(document.querySelector("[name=allowance]").value)`) // half of main's remaining budget
	p.replaceText("#fork [name=text]", "What if 2.39:1?")
	p.replaceText("#fork [name=allowance]", "0.02")
	p.checkLayout("fork-form")
	p.clickElement("#fork button", "")
	p.waitForElement("#toast", "Main has set aside $0.02")
	p.waitForElement("#top .timeline", "What if 2.39:1?")
	p.board.requireContains(extractText(p.board.getPage("/ledger")), "$0.02 is set aside for forks")

	// The fork asks before a call that could exceed its allowance, although main's cap has room.
	p.pressKeys("c")
	p.clickElement(".choices button", "Classical")
	p.waitForElement("#no-runner", "up to $0.02 more")
	p.clickElement("#run", "")
	p.waitForElement(".call", "could pass the cap of $0.02")
	p.requireRequestCount(requestCount)

	p.clickElement("#top .timeline", "")
	p.waitForElement("#allowance", "$0.02 of that is unspent")
	p.waitForNoElement("#promote", "")
	p.checkLayout("fork-allowance")
	p.clickElement("#close-fork", "")
	p.waitForElement("#unfunded", "This fork has no allowance")
	p.clickElement("#unfunded a", "Go to main")
	p.waitForElement("#no-runner", "The work waits for your answer")
}

func (p *paidBoard) restartBoard() {
	const noteText = "Keep it wistful"
	p.replaceText("#project-note-form input", noteText)
	p.waitUntil(`resumeKey !== ""`)
	oldBoard, requestCount := p.board, p.requestCount.Load()
	oldBoard.stopWithSignal(syscall.SIGINT)
	p.waitForElement("#offline", "The connection is lost")
	p.startBoard(p.t, oldBoard.shell)
	p.waitUntil(`location.search.includes("` + p.board.token + `")`)
	p.waitForNoElement("#offline", "")
	p.pressKeys(kb.Enter)
	p.waitForElement("#feed", noteText)
	p.requireRequestCount(requestCount)

	response, err := http.Head(oldBoard.buildURL("/"))
	p.requireNoError(err)
	if p.requireNoError(response.Body.Close()); response.StatusCode != http.StatusUnauthorized {
		p.t.Errorf("the previous URL returned status %d, expected 401", response.StatusCode)
	}

	// After --revoke, the tab cannot derive the token, even on the same port.
	p.board.stopWithSignal(syscall.SIGKILL)
	p.startBoard(p.t, p.board.shell, "--revoke", "--addr", strings.TrimPrefix(p.board.origin, "http://"))
	p.waitForElement("#offline", "The Board refuses this page")
	p.runActions(chromedp.Navigate(p.board.buildURL("/")))
}

func (p *paidBoard) dropDraft(file string) {
	p.clickElement("#new-draft", "")
	bounds := p.locateElement(".drop-zone", "")
	headBefore := p.board.readHead()
	for _, kind := range []input.DispatchDragEventType{input.DispatchDragEventTypeDragEnter, input.DispatchDragEventTypeDragOver, input.DispatchDragEventTypeDrop} {
		_, err := chromedp.Call(p.ctx, input.DispatchDragEvent, input.DispatchDragEventParams{
			Type: kind, X: bounds.X + 20, Y: bounds.Y + 20, Data: &input.DragData{Items: []*input.DragDataItem{}, Files: []string{file}, DragOperationsMask: 1},
		})
		p.requireNoError(err)
	}
	p.waitForElement("#draft-preview", "Nothing is spent until you start the council")
	p.checkLayout("draft-preview")
	p.board.requireEqual("the head before the confirmation", p.board.readHead(), headBefore)
	p.clickElement("#import", "")
	p.waitForElement("#main-group", "KITCHEN")
}
