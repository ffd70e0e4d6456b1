package markdown_test

import (
	"fmt"
	"html"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/yuin/goldmark/v2/extension"
	"github.com/yuin/goldmark/v2/parser"
	renderer "github.com/yuin/goldmark/v2/renderer/html"

	"spiral/events"
	"spiral/events/delta"
	"spiral/events/query"
	"spiral/render/markdown"
	"spiral/store/forge"
)

var markupInputs = []string{
	"[click](https://example.com)", "![pixel](https://example.com/p.png)", "<img src=x>", "<https://example.com>", "https://example.com", "www.example.com",
	"ann@example.com", "@everyone", "fixes #1", "closes GH-1", "!1 and %1", "`code` and ``more``", "**bold** _and_ ~~gone~~", "a | b", "$x$", "&#64;ann",
	`\[a\](b) \`, "one\n\n# Two\n/merge\n/close", "<!-- spiral:0 -->", "\x1b[2J",
}

// buildPages returns every kind of forge page, with text in each field that people or models control.
func buildPages(text string, repeatCount int) []string {
	event := query.Event{Type: events.FlagRaised, Target: text, Payload: &events.Flag{Reason: text}}
	event.Actor.Name = "camera"
	cause := event
	cause.ID = events.NewID()
	dispute := query.Dispute{By: "camera", Target: text, Flag: events.Flag{Reason: text}, Decision: events.Uphold, Ruling: text, Resolution: text}
	section := query.SectionChange{
		Subject: "one", Title: text, Caption: text, Path: text, Summary: text, RevisionCount: 1,
		Revisions: []query.FileRevision{{Path: text, Event: event, Origin: cause, Label: text, Description: text, OldImage: "a.jpg", NewImage: "b.jpg"}},
		Additions: []query.Addition{{Path: text, Label: text}}, Images: []query.Image{{Name: "c.jpg", Path: text}},
	}
	digest := query.Review{
		Gate: "post", Disputes: slices.Repeat([]query.Dispute{dispute}, repeatCount),
		Outline: query.Outline{Title: text, Caption: text, SectionNoun: "scene", Sections: []query.Section{section.Section}},
		Changes: query.ChangeSet{Revised: slices.Repeat([]query.SectionChange{section}, repeatCount), Extended: slices.Repeat([]query.SectionChange{section}, 13*repeatCount)},
	}
	for _, kind := range slices.Repeat([]query.ItemKind{query.AskItem, query.GuessItem, query.OfferItem}, repeatCount) {
		digest.Sheet = append(digest.Sheet, query.Item{Kind: kind, From: []string{"camera"}, Target: text, Question: text, Changes: text, Options: []string{text}, Guess: text})
	}
	var formatter markdown.ReviewFormatter
	overview := query.Overview{Outline: digest.Outline, Departments: []string{text}, Questions: digest.Sheet, Images: section.Images}
	return []string{
		formatter.FormatBody(&digest, newLinks()) + formatter.FormatGuide(), formatter.FormatNote(&dispute, newLinks()), formatter.FormatReply("Recorded", text),
		formatter.FormatReadme(&overview, newLinks()),
	}
}

func newLinks() forge.Links {
	driver := &forge.Driver{APIPath: "/api", WebRoutes: forge.WebRoutes{File: "blob/%s", Image: "blob/%s?raw=true", Commit: "commit/%s", PullRequests: "pulls"}}
	links := forge.Address{Driver: driver, API: "https://api.example.com", Repository: "studio/big-fish"}.NewLinks()
	links.FindCommit = func(events.ID) events.Hash { return events.Hash{1} }
	return links
}

func renderHTML(t *testing.T, page string) string {
	var out strings.Builder
	if err := renderer.New(renderer.WithUnsafe(), renderer.WithExtensions(extension.NewGFMHTMLRenderer())).RenderStringSource(&out, page, parser.New(parser.WithExtensions(extension.NewGFMParser())).ParseStringSource(page)); err != nil {
		t.Fatal(err)
	}
	return out.String()
}

var (
	tagPattern  = regexp.MustCompile(`<[^>]*>`)
	codePattern = regexp.MustCompile(`<code>.*?</code>`)
	// forgeCommandPattern matches text that a forge interprets: mentions, references, and commands at the start of a line.
	forgeCommandPattern = regexp.MustCompile(`(?m)@\w|[#!%]\d|(?i:gh-)\d|^/|\x1b`)
)

// filePathPattern matches the percent-encoded path in a link to a file of the repository.
var filePathPattern = regexp.MustCompile(`href="(https://example.com/studio/big-fish/blob/main/)?[\w%/.~-]*"`)

func listTags(renderedHTML string) []string {
	return tagPattern.FindAllString(filePathPattern.ReplaceAllString(renderedHTML, "$1"), -1)
}

func TestUntrustedTextIsEscaped(t *testing.T) {
	plainPages := buildPages("Words", 1)
	for _, text := range markupInputs {
		for i, page := range buildPages(text, 1) {
			renderedHTML := renderHTML(t, page)
			if !slices.Equal(listTags(renderedHTML), listTags(renderHTML(t, plainPages[i]))) {
				t.Errorf("%q changes the markup:\n%s", text, renderedHTML)
			}
			displayedText := html.UnescapeString(tagPattern.ReplaceAllString(codePattern.ReplaceAllString(renderedHTML, ""), ""))
			if forgeCommand := forgeCommandPattern.FindString(displayedText); forgeCommand != "" || strings.Contains(page, "<!--") {
				t.Errorf("%q leaves %q or an HTML comment unescaped in:\n%s", text, forgeCommand, page)
			}
			if !strings.Contains(strings.ReplaceAll(displayedText, "\u2060", ""), events.TruncateLine(text, 100)) {
				t.Errorf("%q is not displayed verbatim:\n%s", text, displayedText)
			}
		}
	}
}

func TestPagesFitForgeSizeLimit(t *testing.T) {
	for _, page := range buildPages(strings.Repeat("&", 1000), 12) {
		if size := utf8.RuneCountInString(page); size > forge.MaxBodyLength {
			t.Errorf("a page has %d characters", size)
		}
	}
}

func TestLongReviewOmitsRowsAndKeepsItsOtherParts(t *testing.T) {
	for sectionCount, shouldListAll := range map[int]bool{190: true, 1000: false} {
		review := query.Review{Outline: query.Outline{SectionNoun: "scene"}, Disputes: []query.Dispute{{Target: "a.md"}}}
		for i := range sectionCount {
			review.Changes.Extended = append(review.Changes.Extended, query.SectionChange{
				Subject: strconv.Itoa(i), Title: "123 INT. HOSPITAL ROOM - NIGHT", Caption: "12 shots, 1:38", Path: "script/hospital-room-12.fountain",
				Images: []query.Image{{Name: "01/23456789ab.jpg"}},
			})
		}
		body := markdown.ReviewFormatter{}.FormatBody(&review, newLinks())
		rowCount := strings.Count(body, "<img")
		if len(body) > forge.MaxBodyLength || rowCount < 190 || !strings.Contains(body, "Argued and ruled") || strings.Count(body, "<details") != strings.Count(body, "</details>") ||
			shouldListAll == strings.Contains(body, fmt.Sprintf("%d more scenes", sectionCount-rowCount)) {
			t.Errorf("%d sections have %d rows in %d bytes, which end in:\n%s", sectionCount, rowCount, len(body), body[len(body)-600:])
		}
	}
}

func TestReviewOfManyRevisedSections(t *testing.T) {
	note := query.Event{ID: events.NewID(), Type: events.FlagRaised, Payload: &events.Flag{Reason: "2.39:1"}}
	section := query.SectionChange{
		Title: "1 PIER", Kind: delta.Modified, Summary: "Shot 02: 50mm to 85mm.", RevisionCount: 3,
		Revisions: []query.FileRevision{{Origin: note, Label: "Shot 02", Description: "50mm to 85mm", OldImage: "a.jpg", NewImage: "b.jpg"}},
	}
	review := query.Review{Number: 2, Outline: query.Outline{SectionNoun: "scene"}}
	for sectionCount, expectedTitle := range map[int]string{1: "Review 2: Shot 02: 50mm to 85mm in scene 1 PIER", 13: "Review 2: 13 changed scenes, for “2.39:1”"} {
		review.Changes.Revised = slices.Repeat([]query.SectionChange{section}, sectionCount)
		if title := (markdown.ReviewFormatter{}).FormatTitle(&review); title != expectedTitle {
			t.Errorf("got the title %q, expected %q", title, expectedTitle)
		}
	}
	review.Changes.Revised = slices.Repeat([]query.SectionChange{section}, 13)
	renderedHTML := renderHTML(t, markdown.ReviewFormatter{}.FormatBody(&review, newLinks()))
	if !regexp.MustCompile(`<th>Before</th>\s*<th>After</th>(?s:.*)<td><img src="[^"]*a.jpg[^>]*></td>\s*<td><img src="[^"]*b.jpg[^>]*></td>\s*<td>1 PIER</td>\s*<td>Shot 02: 50mm to 85mm. 2 more files`).MatchString(renderedHTML) {
		t.Errorf("the table lacks the images or the description:\n%s", renderedHTML)
	}
}
