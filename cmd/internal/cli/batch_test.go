package cli_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"spiral/events"
	"spiral/events/query"
)

func TestEachTaskOfABatchHasItsOwnView(t *testing.T) {
	t.Parallel()
	paper := newShell(t).runMittenCouncil("")
	const ownPitch, otherPitch = `path="pitches/seals.md"`, `path="pitches/ferry.md"`
	output := paper.runSpiral("show", sealsDraft)
	paper.requireContains(output, "shared by 3 tasks: writer/draft/ferry, writer/draft/library, writer/draft/seals", "task 3, writer/draft/seals", ownPitch, `"task":3`)
	paper.requireLacks(output, otherPitch, "The ferry story")

	call := queryJSON[struct{ Calls []query.Call }](paper, "show", sealsDraft)[0].Calls[0]
	paper.requireContains(call.Bundle, ownPitch, otherPitch)
	paper.requireLacks(call.View.Bundle, otherPitch)
	paper.requireContains(paper.runSpiral("show", sealsDraft, "--whole-call"), strings.TrimSpace(call.Bundle), call.Answer)

	b := paper.startBoard()
	b.requirePageText("/", "3 tasks")
	b.requirePageText("/inspector?path="+sealsDraft, "writer/draft/seals", "One call served 3 tasks", "the part of task 3", "input pitches/seals.md", "raw answer", "In the same batch 2", "writer/draft/ferry")
	page := b.getPage("/inspector?path=" + sealsDraft)
	paper.requireLacks(extractText(page), "input pitches/ferry.md", "artifact.committed "+ferryDraft)
	links := extractLinks(page)
	ferryLink := links[slices.IndexFunc(links, func(link string) bool { return strings.Contains(link, "task=writer%2Fdraft%2Fferry") })]
	b.requirePageText(ferryLink, "writer/draft/ferry", "artifact.committed "+ferryDraft, "the part of task 1", "input pitches/ferry.md")
}

func TestTrajectoryHasOneRecordForEachTaskOfABatch(t *testing.T) {
	t.Parallel()
	paper := newShell(t).runMittenCouncil("")
	paper.runSpiral("note", sealsDraft, "Too short.")
	var records []string
	for _, step := range queryJSON[query.Step](paper, "export", "trajectory") {
		if step.Department != "writer" || step.Role != events.Generator {
			continue
		}
		records = append(records, fmt.Sprintf("%d/%d %s %s", step.TaskNumber, step.BatchSize, step.Subject, step.Label))
		if strings.Count(step.Bundle, `<input path="pitches/`) != 1 || strings.Count(step.Output, `"drafts/`) != 1 || !strings.Contains(step.Output, step.Subject) {
			t.Errorf("the record of %s has another task's bundle or output: %+v", step.Subject, step)
		}
	}
	paper.requireEqual("the writer's records", strings.Join(records, ", "), "1/3 ferry none, 2/3 library none, 3/3 seals reject")
}

func TestEventByCodeHasNoBundle(t *testing.T) {
	t.Parallel()
	film := newShell(t).initFilm()
	film.runSpiral("run", "--take-guesses", "--until", "preproduction")
	type revision struct {
		ID      string
		Type    events.Type
		Payload struct{ Task, Call string }
	}
	loggedEvents := queryJSON[revision](film, "log")
	index := slices.IndexFunc(loggedEvents, func(e revision) bool {
		return e.Type == events.ArtifactCommitted && e.Payload.Task != "" && e.Payload.Call == ""
	})
	if index < 0 {
		t.Fatal("every revision has a call, expected one by code")
	}
	output := film.runSpiral("show", loggedEvents[index].ID)
	film.requireContains(output, "Code produced this event.")
	film.requireLacks(output, "Bundle of the")
	film.requireContains(film.runSpiral("show", loggedEvents[index].ID, "--json"), `"calls":[],"by_code":true`)
	film.startBoard().requirePageText("/inspector?event="+loggedEvents[index].ID, "Code produced this.")
}
