package cli_test

import (
	"net/http"
	"os"
	"regexp"
	"strings"
	"testing"
)

func TestBoardOfACouncilWithNoScenes(t *testing.T) {
	t.Parallel()
	b := newShell(t).runNewsroom().startBoard()
	b.requirePageText("/", "The work waits for your answer to 1 question.", "No runner is alive", "Open the call sheet", "Copy is waiting for you", "Do we print bylines?", "Writer asking", "Pitches", "Drafts", "counted 40 seals", "Checker flagged Drafts · Seals")
	b.requirePageText("/calls", "settles 3 tasks", "Do we print bylines?", "The foot of every story.", "Yes", "No", "The council’s guess", "Autonomy")
	b.requirePageText("/margins?path=drafts/seals.md", "Version 2", "counted 40 seals", "Checker raised a flag", "Ruling: upheld", "It read “400 seals”")
	b.requirePageText("/margins?path=drafts/seals.md&version=2&mode=changes", "counted 400 seals", "counted 40 seals")
	b.requirePageText("/why?path=drafts/seals.md", "How it came about", "started the project", "Writer wrote", "Checker flagged", "Editor ruled", "Writer revised")
	b.requirePageText("/inspector?path=drafts/seals.md", "writer@v1", "invoke_agent writer", "chat scripted", "departments/writer/SKILL.md", "The critic’s verdict")
	b.requirePageText("/?position=1", "Looking back", "Ready to begin")

	// Every page links to all seven main pages.
	for address, page := range b.crawlPages() {
		for _, pageName := range []string{"", "margins", "why", "calls", "ledger", "dailies", "inspector"} {
			if page != "" && !strings.Contains(page, `href="/`+pageName+`?`) {
				t.Fatalf("%s has no link to /%s", address, pageName)
			}
		}
	}
}

func TestBoardActionsAppendEventsSignedByThePerson(t *testing.T) {
	t.Parallel()
	film := newShell(t).initFilm()
	film.runSpiral("run", "--take-guesses")
	b := film.startBoard()
	const scene, margins = "script/car-deck.fountain", "/margins?path=script/car-deck.fountain"
	b.requirePageText("/", "Every gate has closed", "Scenes 6", "6 locked", "FERRY SLIP", "ISLAND PIER")
	b.requirePageText(margins, "MARRIT Characters raised a flag", "Ruling: upheld", "Anders couldn't play.")

	// A remark follows its passage through an edit, and an edit to an older version is merged or refused.
	baseBlob, text := film.readBlobHash(scene), film.readFile(scene)
	edit := b.requireEvent("artifact.committed", "edit", "path", scene, "blob", baseBlob, "text", strings.Replace(text, "The engine", "A gull lands.\n\nThe engine", 1))
	b.requirePageText(margins, "Version 2", "A gull lands.", "MARRIT Characters raised a flag")
	b.requireRefused("changed the same lines", "edit", "path", scene, "blob", baseBlob, "text", strings.Replace(text, "The engine", "No engine", 1))
	secondEdit := b.requireEvent("artifact.committed", "edit", "path", scene, "blob", baseBlob, "text", strings.Replace(text, "our wedding", "the funeral", 1))
	b.requirePageText(margins, "Version 3", "A gull lands.", "the funeral")
	b.requireRefused("has been rewritten", "note", "path", scene, "blob", baseBlob, "first", "1", "last", "99", "selection", "our wedding", "text", "Too late.")
	b.requirePageText("/undo?event="+secondEdit.ID, "If you take this back", "the funeral", "our wedding")
	b.requireEvent("lock.changed", "undo", "event", secondEdit.ID)
	if currentText := film.readFile(scene); !strings.Contains(currentText, "A gull lands.") || !strings.Contains(currentText, "our wedding") {
		t.Errorf("the work tree has:\n%s", currentText)
	}

	b.requireEvent("lock.changed", "lock", "path", "look/bible.md", "action", "thaw")
	b.requirePageText("/margins?path=look/bible.md", "The look bible draft")
	b.requireEvent("autonomy.changed", "autonomy", "department", "camera", "gate", "post", "level", "2")
	b.requirePageText("/calls?gate=post", "Camera Guess, and tell me")
	b.requirePageText("/calls", "Camera Differs by gate")
	b.requireRefused("level", "autonomy", "department", "camera", "level", "7")
	offers := regexp.MustCompile(`"id":"(\w+)","kind":"offer"`).FindAllStringSubmatch(film.runSpiral("calls", "--json"), -1)
	b.requireEvent("offer.tried", "try", "event", offers[0][1])
	b.requireEvent("offer.dismissed", "dismiss", "event", offers[1][1])
	b.requireRefused("dismissed", "dismiss", "event", offers[1][1])

	// Dailies have the current outcome of each OFFER.
	b.requirePageText("/dailies?gate=preproduction", "As of the gate’s close", "Offered", "Tried", "Dismissed")
	film.requireContains(film.runSpiral("dailies", "preproduction"), "as of the gate's close", "Tried.", "Dismissed.")

	// A fork from before the undo has a title, and appears on pages that were rendered before it existed.
	const fork, compare = "fork/what-if-2-39-1", "/compare?with=fork/what-if-2-39-1"
	b.requireRefused("cannot be named", "fork", "event", edit.ID, "text", "main")
	b.requireRefused("Invalid timeline name", "fork", "event", edit.ID, "text", "Main")
	b.getPage("/why")
	film.runSpiral("fork", "What if 2.39:1?", "--at", edit.ID)
	b.requirePageText("/why", "Compare with What if 2.39:1?")
	if reply := b.postForm(http.StatusOK, "fork", "event", edit.ID, "text", "Another Way"); !strings.Contains(reply.Go, "timeline=fork%2Fanother-way") {
		t.Fatalf("the fork action redirects to %q", reply.Go)
	}

	// The comparison follows the fork, although main does not change.
	const otherScene = "script/stern.fountain"
	otherBlob, otherText := film.readBlobHash(otherScene), film.readFile(otherScene)
	b.requireEvent("artifact.committed", "edit", "path", otherScene, "blob", otherBlob, "text", otherText+"\nA whale surfaces.\n")
	b.requireEvent("artifact.committed", "edit", "path", scene, "blob", film.readBlobHash(scene), "text", strings.Replace(film.readFile(scene), "A gull", "A tern", 1))
	b.getPage(compare)
	forkSceneBlob := film.runGit("rev-parse", "refs/spiral/"+fork+":"+scene)
	b.postForm(http.StatusOK, "edit?timeline="+fork, "path", scene, "blob", forkSceneBlob, "text", strings.Replace(text, "The engine", "A crow lands.\n\nThe engine", 1))
	b.postForm(http.StatusOK, "edit?timeline="+fork, "path", otherScene, "blob", otherBlob, "text", otherText+"\nA seal surfaces.\n")
	b.requirePageText(compare, "Main beside What if 2.39:1?", "cannot be brought into main yet", "Go to the fork", "Stern · Script", "A seal surfaces.")
	b.requireRefused("no result yet", "promote", "fork", fork)
	film.runSpiral("run", "--timeline", "What if 2.39:1?", "--take-guesses")

	// Each conflict is resolved by its own choice.
	b.requirePageText(compare, "Choose a side for", "Car Deck · Script", "Stern · Script", "edited it on main", "Keep main’s", "Take the fork’s", "A whale surfaces.", "A seal surfaces.")
	page := b.getPage(compare)
	form := []string{"fork", fork, "head", regexp.MustCompile(`name="head" value="(\w+)"`).FindStringSubmatch(page)[1]}
	b.requireRefused("has changed since", "promote", "fork", fork, "head", edit.ID, "prefer", "fork")
	b.requireRefused("conflicts", "promote", form...)
	for _, match := range regexp.MustCompile(`<fieldset id="([\w-]+)" class="conflict">\s*<legend>([^<]*)`).FindAllStringSubmatch(page, -1) {
		side := "main"
		if match[2] == "Stern · Script" {
			side = "fork"
		}
		form = append(form, match[1], side)
	}
	b.requireEvent("fork.promoted", "promote", form...)
	b.requirePageText("/margins?path="+otherScene, "A seal surfaces.")
	b.requirePageText(margins, "A tern lands.")
	b.requirePageText(compare, "Main has the work of this fork")
	film.requireCleanCheckout()
	film.runSpiral("verify")
}

func TestBoardOfTheSoloTemplate(t *testing.T) {
	t.Parallel()
	s := newShell(t)
	b := s.initProject("solo", "--template", "solo", "--script", s.findExample("the-night-ferry.fountain")).startBoard()
	b.requirePageText("/", "Ready to begin", "Solo", "Scenes 6", "A small ferry strains at its ropes", "FERRY SLIP")
	b.postForm(http.StatusOK, "run", "guess", "1")
	b.waitUntil("the run", func() bool { return strings.Contains(b.getPage("/"), "Every gate has closed") })
	b.requirePageText("/", "Running", "Solo current")
	b.postForm(http.StatusOK, "halt")
	b.requirePageText("/ledger", "No runner", "Re-renders after a change", "By department Solo", "By shot", "By gate Ideation", "By round")
}

func TestBoardExportIsSelfContainedAndReadOnly(t *testing.T) {
	t.Parallel()
	film := newShell(t).initFilm()
	film.runSpiral("run", "--take-guesses", "--until", "preproduction")
	headBefore := film.readHead()
	film.runSpiral("board", "--export", "site")
	film.writeFile("site/CNAME", "film.example\n")
	film.writeFile("site/why-0123456789abcdef.html", "A page of an earlier export.")
	film.runSpiral("board", "--export", "site")
	film.requireEqual("the head", film.readHead(), headBefore)
	film.requireCleanCheckout()

	site := film.cd("site")
	files, err := os.ReadDir(site.dir)
	film.requireNoError(err)
	fileExists, imageCount := map[string]bool{}, 0
	for _, file := range files {
		fileExists[file.Name()] = true
	}
	for name := range fileExists {
		if strings.HasSuffix(name, ".png") {
			imageCount++
		} else if strings.HasSuffix(name, ".html") {
			page := site.readFile(name)
			if match := regexp.MustCompile(`token=|method="post"|data-events|` + emptyPageText).FindString(page); match != "" || !strings.Contains(page, "script-src") {
				t.Errorf("%s has %q, or lacks its policy", name, match)
			}
			for _, link := range extractLinks(page) {
				if !fileExists[link] {
					t.Fatalf("%s links to %s, which does not exist", name, link)
				}
			}
		}
	}
	if index := extractText(site.readFile("index.html")); imageCount < 6 || !fileExists["CNAME"] || fileExists["why-0123456789abcdef.html"] || !strings.Contains(index, "Read-only copy") {
		t.Errorf("the export has %d images among %d files, and starts with:\n%s", imageCount, len(fileExists), index)
	}
	film.requireRejected(3, "board", "--export", "script")
}

const emptyPageText = "There is nothing to show here"

func TestBoardRendersRejectsAndSyncsAssets(t *testing.T) {
	t.Parallel()
	film := runShortFilm(t)
	film.runGit("init", "-q", "--bare", "../remote.git")
	film.runSpiral("publish", film.resolvePath("../remote.git"), "--yes")
	b := film.startBoard()
	shot := "/margins?path=" + splitLines(film.runGit("ls-files", "shots"))[0]
	takePattern := regexp.MustCompile(`name="name" value="(takes/[^"]+)"><input type="hidden" name="event" value="(\w+)"`)
	b.postForm(http.StatusOK, "draw")
	b.waitUntil("a take", func() bool {
		page := b.getPage(shot)
		return takePattern.MatchString(page) && !strings.Contains(page, "Drawing…")
	})
	match := takePattern.FindStringSubmatch(b.getPage(shot))
	b.requireRefused("has been replaced", "reject", "name", match[1], "event", "00000000", "text", "Too dark.")
	b.requireEvent("asset.rejected", "reject", "name", match[1], "event", match[2], "text", "Too dark.")
	b.requirePageText(shot, "Sync", "Takes", "Rejected")
	b.postForm(http.StatusOK, "sync")
	film.requireContains(film.runGit("-C", "../remote.git", "log", "main"), "Too dark.")
}
