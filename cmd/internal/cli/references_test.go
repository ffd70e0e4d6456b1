package cli_test

import (
	"bytes"
	"crypto/sha256"
	"maps"
	"mime/multipart"
	"net/http"
	"slices"
	"strings"
	"testing"

	"spiral/events"
	"spiral/events/query"
	"spiral/gateway/providers"
	"spiral/gateway/providers/mediagen"
	"spiral/gateway/providers/mediagen/mediagentest"
	"spiral/harness/project"
	"spiral/store/media/mediatest"
)

const (
	coatScript = "INT. HALL - DAY\n\nANA, 40, waits.\n\nANA\nWait for me.\n\nAna puts on a red coat.\n\nEXT. PIER - NIGHT\n\nBO, 9, coils a rope.\n\nBO\n(hoarse)\nGo home.\n"
	videoTable = "[[media]]\ntool = 'video'\nmodel = 'gemini:gemini-omni-1.2-flash'\n"
	anaFront   = "references/cast/ana/front"
)

func (s shell) mapAssets() map[string]project.AssetInfo {
	assetByName := map[string]project.AssetInfo{}
	for _, asset := range queryJSON[project.AssetInfo](s, "media") {
		assetByName[asset.Name] = asset
	}
	return assetByName
}

// runUntilApproval runs the project until it stops at an ASK for approval, and returns that ASK. It answers other ASKs with
// their guess.
func (s shell) runUntilApproval() query.Item {
	for {
		s.requireExit(4, "run")
		asks := slices.DeleteFunc(queryJSON[query.Item](s, "calls"), func(item query.Item) bool { return item.Kind != query.AskItem })
		if i := slices.IndexFunc(asks, func(item query.Item) bool { return item.About == events.AssetApproval }); i >= 0 {
			return asks[i]
		}
		for _, ask := range asks {
			s.runSpiral("answer", ask.ID.Short(), ask.Guess)
		}
	}
}

func TestEachTakeReceivesItsOwnReferencesMotionLineAndState(t *testing.T) {
	t.Parallel()
	film, server := initPaidFilm(t, coatScript, videoTable)
	film.replaceInFile(events.SettingsFile, "usd = 5", "usd = 50")
	film.runSpiral("commit")
	film.runSpiral("run", "--take-guesses")
	assetByName, jobs := film.mapAssets(), server.ListChargedJobs()
	findJob := func(text string, isVideo bool) mediagentest.JobRequest {
		t.Helper()
		matches := slices.DeleteFunc(slices.Clone(jobs), func(job mediagentest.JobRequest) bool {
			return !strings.Contains(job.Prompt, text) || (job.Seconds > 0) != isVideo || strings.HasPrefix(job.Prompt, "The last frame")
		})
		if len(matches) != 1 {
			t.Fatalf("%d jobs contain %q among %+v", len(matches), text, jobs)
		}
		return matches[0]
	}
	nameByLabel := map[string]string{
		"ANA, front view": anaFront, "ANA, side view": "references/cast/ana/side", "BO, front view": "references/cast/bo/front", "BO, side view": "references/cast/bo/side",
		"HALL, the set, empty": "references/sets/hall", "PIER, the set, empty": "references/sets/pier",
	}
	for _, job := range jobs {
		for _, reference := range job.References {
			entity, _, _ := strings.Cut(reference.Label, ",")
			if name, isEntity := nameByLabel[reference.Label]; isEntity && (assetByName[name].Asset.SHA256 != reference.SHA256 || entity != "HALL" && entity != "PIER" && !strings.Contains(job.Prompt, entity)) {
				t.Errorf("the reference %q is not %s, or the prompt does not name it: %s", reference.Label, name, job.Prompt)
			} else if !isEntity && !strings.Contains(reference.Label, "FRAME") {
				t.Errorf("unexpected label %q", reference.Label)
			}
		}
	}
	for line, expectedLabels := range map[string][]string{`"Wait for me."`: {"ANA, front view", "HALL, the set, empty", "ANA, side view"}, `played: hoarse): "Go home."`: {"BO, front view", "PIER, the set, empty", "BO, side view"}} {
		clip := findJob(line, true)
		if !slices.EqualFunc(clip.References, expectedLabels, func(reference mediagentest.Reference, label string) bool { return reference.Label == label }) || clip.FirstFrame.IsZero() || strings.Contains(clip.Prompt, "coat") {
			t.Errorf("the clip with %s is %+v", line, clip)
		}
	}
	if clip := findJob("By the end: ANA coat", true); clip.FirstFrame != assetByName["takes/hall/03"].Asset.SHA256 || clip.LastFrame.IsZero() || clip.LastFrame != assetByName["takes/hall/03-end"].Asset.SHA256 {
		t.Errorf("the clip with the change is %+v", clip)
	}
}

func TestReferencesWaitForOneApproval(t *testing.T) {
	t.Parallel()
	film, server := initPaidFilm(t, coatScript, "")
	ask := film.runUntilApproval()
	if len(ask.Assets) != 6 || len(server.ListChargedJobs()) != 6 {
		t.Fatalf("%d charges before the approval of %+v", len(server.ListChargedJobs()), ask.Assets)
	}
	film.requireContains(film.runSpiral("calls"), anaFront, "spiral media save references/")
	film.runSpiral("media", "save", "references/")
	if digest := sha256.Sum256([]byte(film.readFile("exports/references-cast-ana-front.png"))); digest != film.mapAssets()[anaFront].Asset.SHA256 {
		t.Error("the saved file is not the reference image")
	}
	film.requireContains(film.requireRejected(3, "answer", ask.ID.Short(), "older"), "spiral media reject")
	film.runSpiral("media", "reject", anaFront, "She is older.")
	film.runSpiral("answer", ask.ID.Short(), "yes")
	ask = film.runUntilApproval()
	if newJobs := server.ListChargedJobs()[6:]; len(ask.Assets) != 2 || len(newJobs) != 2 || !strings.Contains(newJobs[0].Prompt, "She is older.") || newJobs[1].References[0].SHA256 != ask.Assets[0].Asset.SHA256 {
		t.Fatalf("after the rejection, the ASK lists %+v, and the new jobs are %+v", ask.Assets, newJobs)
	}
	film.runSpiral("answer", ask.ID.Short(), "accept")
	film.runSpiral("run", "--take-guesses")

	// The set's sheet has no description yet. A description needs consent, and makes only the set's reference and takes stale.
	chargeCount := len(server.ListChargedJobs())
	film.runSpiral("note", "look/sets/pier.md", "Description: black planks")
	if film.requireContains(film.captureOutput(4, "run"), "which was paid for"); len(server.ListChargedJobs()) != chargeCount {
		t.Fatalf("%d charges after %d, before any consent", len(server.ListChargedJobs()), chargeCount)
	}
	film.runSpiral("answer", film.findFirstAsk(), "accept")
	ask = film.runUntilApproval()
	if staleNames := film.listAssets("stale"); len(ask.Assets) != 1 || ask.Assets[0].Name != "references/sets/pier" || !slices.Equal(staleNames, []string{"takes/pier/01", "takes/pier/02"}) {
		t.Errorf("the ASK lists %+v, and the stale assets are %q", ask.Assets, staleNames)
	}
	film.runSpiral("verify")
}

func TestReferenceFileIsSentOrRefused(t *testing.T) {
	t.Parallel()
	film, server := initPaidFilm(t, coatScript, "")
	film.runUntilApproval()
	film.writeFile("../own.wav", string(mediatest.SampleWAV()))
	film.writeFile("../own.png", string(mediatest.SamplePNG(900)))
	film.requireContains(film.requireRejected(1, "media", "add", "../own.png", "look/locations.md", "--reference"), "look/sets/NAME.md")
	film.requireRejected(1, "media", "add", "../own.png", "sound/hall.md", "--reference")
	film.requireRejected(1, "media", "add", "../own.wav", "look/bible.md", "--reference")
	film.requireRejected(1, "media", "add", "../own.wav", anaFront)
	for _, path := range []string{"look/sets/pier.md", "characters/cast/bo.md", "shots/hall/01.md", "script/hall.fountain", "look/scenes/pier.md", "look/bible.md"} {
		film.runSpiral("media", "add", "../own.png", path, "--reference")
	}
	film.runSpiral("run", "--take-guesses")
	countByLabel := map[string]int{}
	for _, job := range server.ListChargedJobs() {
		for _, reference := range job.References {
			if reference.SHA256 == sha256.Sum256(mediatest.SamplePNG(900)) {
				countByLabel[strings.TrimSuffix(reference.Label, ", supplied image 1")]++
			}
		}
	}
	// The hall has three shots, and the pier has two.
	if expected := map[string]int{"PIER": 2, "BO": 2, "THIS SHOT": 1, "THIS SCENE": 5, "STYLE of the film": 5}; !maps.Equal(countByLabel, expected) {
		t.Errorf("the file was sent as %v, expected %v", countByLabel, expected)
	}
}

// postFile submits a form with a file, as the page's script does, and returns the response's status.
func (b *servedBoard) postFile(verb string, content []byte, fields ...string) int {
	var body bytes.Buffer
	form := multipart.NewWriter(&body)
	for i := 0; i < len(fields); i += 2 {
		b.requireNoError(form.WriteField(fields[i], fields[i+1]))
	}
	file, err := form.CreateFormFile("file", "own.png")
	b.requireNoError(err)
	_, err = file.Write(content)
	b.requireNoError(err)
	b.requireNoError(form.Close())
	return b.sendRequest(http.MethodPost, b.buildURL("/do/"+verb), body.String(), "Accept", "application/json", "Content-Type", form.FormDataContentType()).status
}

func TestBoardApprovesRejectsAndReplacesReferences(t *testing.T) {
	t.Parallel()
	film, _ := initPaidFilm(t, coatScript, "")
	ask, board := film.runUntilApproval(), film.startBoard()
	front, set := ask.Assets[0], ask.Assets[len(ask.Assets)-1]
	board.requireContains(board.getPage("/calls"), front.Asset.SHA256.String(), set.Asset.SHA256.String())
	board.requireEvent(events.AssetRejected, "reject", "name", set.Name, "event", set.Manifest.Short(), "text", "Too bright.")
	for _, upload := range []struct {
		content        []byte
		expectedStatus int
	}{{[]byte("not an image"), http.StatusConflict}, {mediatest.SamplePNG(900), http.StatusOK}, {mediatest.SamplePNG(901), http.StatusConflict}} {
		if status := board.postFile("replace", upload.content, "name", front.Name, "event", front.Manifest.Short()); status != upload.expectedStatus {
			t.Errorf("got status %d, expected %d", status, upload.expectedStatus)
		}
	}
	board.requirePageText("/calls", front.Name, "Replaced", set.Name, "Rejected")
	board.requireEvent(events.AskAnswered, "answer", "event", ask.ID.Short(), "text", "accept")
	if ask = film.runUntilApproval(); len(ask.Assets) != 2 || ask.Assets[0].Name != "references/cast/ana/side" || ask.Assets[1].Name != set.Name {
		t.Errorf("the next ASK lists %+v", ask.Assets)
	}
}

func TestTaskOfAnyCouncilOrdersAssets(t *testing.T) {
	t.Parallel()
	server := mediagentest.StartServer(t)
	s := newShell(t, &providers.Driver{Name: "gemini", KeyVariables: []string{"GEMINI_API_KEY"}, URLVariable: "GOOGLE_GEMINI_BASE_URL", Media: mediagen.Gemini})
	paper := s.withVariables("GEMINI_API_KEY="+mediagentest.Key, "GOOGLE_GEMINI_BASE_URL="+server.URL).initNewsroom()
	const tasksPath = "departments/writer/subscriptions.toml"
	paper.writeFile(tasksPath, paper.readFile(tasksPath)+`
[[task.asset]]
name = "pictures/{story}"
tool = "image"
prompt = "A woodcut."
[[task.asset]]
name = "thumbnails/{story}"
tool = "image"
references = ["pictures/{story}"]
[[task.asset]]
name = "readings/{story}"
tool = "speech"
`)
	paper.requireContains(paper.requireRejected(1, "commit"), `needs "image" under`)
	paper.writeFile("departments/writer/allowlist.toml", "writes = ['drafts/']\ntools = ['image', 'speech']\n")
	paper.requireContains(paper.requireRejected(1, "commit"), "needs a [[media]] entry")
	paper.appendConfig("[budget]\nusd = 20\n[[media]]\ntool = 'image'\nmodel = 'gemini:gemini-3-pro-image'\n[[media]]\ntool = 'speech'\nmodel = 'gemini:gemini-3.8-flash-tts'\n")
	paper.runSpiral("run", "--take-guesses")
	if names := paper.listAssets("current"); len(names) != 9 || len(server.ListChargedJobs()) != 9 {
		t.Fatalf("%d charges for the assets %q", len(server.ListChargedJobs()), names)
	}
	paper.writeFile("../own.png", string(mediatest.SamplePNG(900)))
	paper.requireContains(paper.requireRejected(1, "media", "add", "../own.png", "pitches/seals.md", "--reference"), "drafts/{story}.md")
	paper.writeFile("drafts/seals.md", paper.readFile("drafts/seals.md")+"They bark.\n")
	paper.runSpiral("commit")
	paper.requireEqual("the stale assets", strings.Join(paper.listAssets("stale"), " "), "pictures/seals thumbnails/seals readings/seals")
	paper.runSpiral("run", "--take-guesses")
	newJobs := server.ListChargedJobs()[9:]
	if thumbnail := newJobs[len(newJobs)-1]; len(newJobs) != 3 || !strings.Contains(thumbnail.Prompt, "They bark.") || thumbnail.References[0].SHA256 != paper.mapAssets()["pictures/seals"].Asset.SHA256 {
		t.Errorf("after the edit, the service received %+v", newJobs)
	}
	paper.replaceInFile(tasksPath, "A woodcut.", "An etching.")
	paper.runSpiral("commit")
	if names := paper.listAssets("stale"); len(names) != 6 {
		t.Errorf("after the prompt changed, the stale assets are %q", names)
	}
	paper.runSpiral("verify")
}
