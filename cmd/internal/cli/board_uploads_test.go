package cli_test

import (
	"bytes"
	"encoding/json"
	"image"
	"image/png"
	"mime/multipart"
	"net/http"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"

	"spiral/events"
)

const (
	kitchenScene = "INT. KITCHEN - DAY\n\nA kettle boils.\n\nADA\nTea?\n"
	gardenScene  = "\nEXT. GARDEN - DAY\n\nBo waits.\n\nBO\nNow?\n\nADA\nNow.\n"
)

// uploadFile submits a form with a file. It requires status, and that the reply contains expectedMessage.
func (b *servedBoard) uploadFile(status int, expectedMessage, verb, fileName, content string, fields ...string) {
	b.t.Helper()
	var body strings.Builder
	form := multipart.NewWriter(&body)
	for pair := range slices.Chunk(fields, 2) {
		b.requireNoError(form.WriteField(pair[0], pair[1]))
	}
	part, err := form.CreateFormFile("file", fileName)
	b.requireNoError(err)
	_, err = part.Write([]byte(content))
	b.requireNoError(err)
	b.requireNoError(form.Close())
	response := b.sendRequest(http.MethodPost, b.buildURL("/do/"+verb), body.String(), "Accept", "application/json", "Content-Type", form.FormDataContentType())
	var reply boardReply
	if response.status != status || json.Unmarshal([]byte(response.body), &reply) != nil || !strings.Contains(reply.Message, expectedMessage) {
		b.t.Fatalf("%s of %s: got %d, expected %d with %q: %s", verb, fileName, response.status, status, expectedMessage, response.body)
	}
}

func (b *servedBoard) findDraftID() string {
	return regexp.MustCompile(`name="draft" value="(\w+)"`).FindStringSubmatch(b.getPage("/draft"))[1]
}

func TestBoardStartsAProjectAndTakesDraftsAndReferences(t *testing.T) {
	t.Parallel()
	s := newShell(t)
	s.writeFile("notes/ideas.txt", "Mine.")
	b := s.startBoard()
	b.requirePageText("/", "Start a film", "up to 48 MB")
	if response := b.sendRequest(http.MethodPost, b.origin+"/do/start", "text=A+film"); response.status != http.StatusUnauthorized {
		t.Errorf("a submission without the token returned status %d", response.status)
	}
	b.uploadFile(http.StatusConflict, "nothing to start from", "start", "", "")
	b.uploadFile(http.StatusConflict, "cannot write from a brief", "start", "", "", "text", "A film about tea.")
	b.uploadFile(http.StatusConflict, "is in use", "start", "tea.fountain", kitchenScene, "name", "Notes")
	b.uploadFile(http.StatusConflict, "Unknown template", "start", "tea.fountain", kitchenScene, "template", "./notes")
	b.uploadFile(http.StatusConflict, "larger than 48 MB", "start", "tea.pdf", strings.Repeat("x", 48<<20+1))
	b.uploadFile(http.StatusConflict, "ea.pdf", "start", "tea.pdf", "%PDF-1.4 truncated")
	b.uploadFile(http.StatusConflict, "no project", "start", "", "", "open", "..")
	if _, err := os.Stat(s.resolvePath("tea")); err == nil || s.readFile("notes/ideas.txt") != "Mine." {
		t.Fatal("a refused submission changed the directory")
	}
	b.uploadFile(http.StatusOK, "Nothing is spent", "start", "../Tea.fountain", kitchenScene+gardenScene)
	b.requirePageText("/", "Ready to begin", "Your new project", "2 scenes", "back up")

	// After a restart in the same directory, the start page has the same address and a new token, and lists the project.
	b.interruptAndWait()
	restartedBoard := s.startBoard()
	if restartedBoard.origin != b.origin || restartedBoard.token == b.token {
		t.Errorf("the Board moved from %s to %s, expected the same origin and a new token", b.buildURL("/"), restartedBoard.buildURL("/"))
	}
	b = restartedBoard
	b.requirePageText("/", "open a project tea")
	b.postForm(http.StatusOK, "start", "open", "tea")
	b.shell = s.cd("tea")
	b.runSpiral("run", "--take-guesses")
	b.runSpiral("media", "render")

	// A draft is recorded only when it is confirmed, and only if it replaces what its preview listed.
	headBefore := b.readHead()
	b.uploadFile(http.StatusOK, "Nothing is recorded", "upload", "second.fountain", kitchenScene)
	b.requirePageText("/draft", "second.fountain", "1 scene", "Removes", "Garden · Script", "Import this draft")
	b.requireEqual("the head", b.readHead(), headBefore)
	const scene = "script/kitchen.fountain"
	b.requireEvent(events.ArtifactCommitted, "edit", "path", scene, "blob", b.readBlobHash(scene), "text", kitchenScene+"\nShe pours.\n")
	staleDraftID := b.findDraftID()
	b.requireRefused("The project has changed", "import", "draft", staleDraftID)
	b.requireRefused("has been replaced", "import", "draft", staleDraftID)
	b.requirePageText("/draft", "Replaces", "Kitchen · Script")
	b.requireEvent(events.ArtifactCommitted, "import", "draft", b.findDraftID())

	// The removed scene's renders share one row of the feed.
	b.runSpiral("run", "--take-guesses")
	if feed := extractText(b.getPage("/")); strings.Contains(feed, "rejected a take") || strings.Count(feed, "that the work no longer needs") != 1 {
		t.Errorf("expected one row for the retired renders:\n%s", feed)
	}

	// A second reference with the same file name does not replace the first.
	const sheet = "characters/cast/ada.md"
	b.requirePageText("/margins?path="+sheet, "Add a reference", "up to 48 MB")
	for _, size := range []int{8, 16} {
		var picture bytes.Buffer
		b.requireNoError(png.Encode(&picture, image.NewGray(image.Rect(0, 0, size, size))))
		b.uploadFile(http.StatusOK, "The reference is stored", "reference", "Ada (front).png", picture.String(), "path", sheet)
	}
	b.requireContains(b.runSpiral("media", sheet), sheet+"/ada-front ", sheet+"/ada-front-2 ")
	b.uploadFile(http.StatusConflict, "", "reference", "ada.png", "Not an image.", "path", sheet)
	b.requireCleanCheckout()
	b.runSpiral("verify")
}

func TestBoardListsEveryAnswerAndNoChosenOptionAsPassedOver(t *testing.T) {
	t.Parallel()
	film := newShell(t).initShortFilm(kitchenScene, "")
	film.requireExit(4, "run")
	ratioAsk := film.findFirstAsk()
	film.runSpiral("run", "--take-guesses", "--until", "ideation")
	b := film.startBoard()
	b.requirePageText("/dailies?gate=ideation", "Guessed: 1.85:1 Still on the call sheet", "2.39:1, for")
	// The first answer is an option, and the second means one.
	for _, answer := range []string{"2.39:1", "scope"} {
		answerEvent := b.requireEvent(events.AskAnswered, "answer", "event", ratioAsk, "text", answer)
		page := extractText(b.getPage("/dailies?gate=ideation"))
		if !strings.Contains(page, "Guessed: 1.85:1 Answered “"+answer+"”") || strings.Contains(page, "2.39:1, for") {
			t.Errorf("after the answer %q, the dailies are:\n%s", answer, page)
		}
		b.postForm(http.StatusOK, "undo", "event", answerEvent.ID)
	}

	for _, department := range []string{"look", "camera", "sound", "editorial", "unit"} {
		film.runSpiral("autonomy", department, "approve")
	}
	const answerCount = 7
	film.runSpiral("answer", ratioAsk, "4:3")
	for range answerCount - 1 {
		film.requireExit(4, "run", "--take-guesses")
		film.runSpiral("answer", film.findFirstAsk(), "accept")
	}
	b.requirePageText("/calls", "Your answers 1 more")
	if count := strings.Count(b.getPage("/calls?mode=all"), "What it caused"); count != answerCount {
		t.Errorf("the call sheet lists %d answers, expected %d", count, answerCount)
	}
}
