package markdown

import (
	"cmp"
	"fmt"
	"strings"

	"spiral/events"
	"spiral/events/query"
	"spiral/render/terminal"
	"spiral/store/forge"
)

const (
	readmeImageWidth   = 260
	maxReadmeQuestions = 5
)

// FormatReadme returns the generated part of a project's README: what the project is, its status, and how to contribute.
func (ReviewFormatter) FormatReadme(overview *query.Overview, links forge.Links) string {
	p := pageBuilder{links: links}
	outline := &overview.Outline
	p.writeLine("\n# %s\n", EscapeText(cmp.Or(outline.Title, "A Spiral project"), shortTextLimit))
	p.writeLine("%s", strings.TrimSpace(fmt.Sprintf("%s Spiral runs a council of AI departments on this repository: %s. They draft the work, and people direct and approve it. Every step is a signed commit.",
		formatSentence(outline.Caption, shortTextLimit), EscapeText(joinWithAnd(overview.Departments), longTextLimit))))
	if len(overview.Images) > 0 {
		p.writeLine("\n%s", p.formatImageStrip(overview.Images, readmeImageWidth))
	}
	p.writeStatus(overview)
	p.writeLine("\n## How to comment and edit\n")
	p.writeLine("You need no software, only an account here that an owner has added with `spiral key add NAME --forge-user LOGIN`.\n")
	p.writeLine("- **Ask for a change.** In the open %s, comment on a line, or write `/note TEXT`. The council revises the work at its next run, and replies.", formatLink("pull request", links.ToPullRequests()))
	p.writeLine("- **Answer a question.** Write `/answer ID TEXT` there.")
	p.writeLine("- **Edit a file** in the web editor. The council updates what depends on it, and asks before it changes your text.")
	p.writeLine("- **Approve** the work by merging the pull request.")
	p.writeLine("\nWith Spiral installed, `spiral join URL` clones the project, and `spiral log --why PATH` explains any file.")
	p.writeContents(outline)
	return p.String() + "\n"
}

func (p *pageBuilder) writeStatus(overview *query.Overview) {
	p.writeLine("\n## Status\n")
	var stages, states []string
	for _, gate := range overview.Gates {
		stages = append(stages, fmt.Sprintf(map[query.Stage]string{query.Closed: "%s (done)", query.Open: "**%s (in progress)**", query.Unopened: "%s"}[gate.Stage], EscapeText(gate.Name, shortTextLimit)))
	}
	for _, count := range overview.WorkStates {
		states = append(states, fmt.Sprintf("%d %s", count.Items, count.State))
	}
	if len(states) > 0 {
		p.writeLine("- Work items: %s", strings.Join(states, ", "))
	} else {
		p.writeLine("- Stages: %s", strings.Join(stages, " → "))
		if overview.IsApproved {
			p.writeLine("- Approval: all of the work is approved.")
		} else {
			p.writeLine("- Approval: some work is not approved yet. The council submits it as a %s.", formatLink("pull request", p.links.ToPullRequests()))
		}
	}
	if overview.GuessCount > 0 {
		p.writeLine("- Guesses: the council guessed the answer to %s. You can overturn a guess.", events.FormatCount(overview.GuessCount, "question"))
	}
	p.writeLine("- Cost: %s", FormatCode(terminal.FormatSpent(overview.Spent)))
	writeTruncatedList(p, overview.Questions, maxReadmeQuestions, "`spiral calls`", func(item *query.Item) {
		p.writeLine("- **Waiting for an answer:** %s %s", formatSentence(item.Question, longTextLimit), FormatCode(forgeStyle.answerCommand+" "+item.ID.Short()+" TEXT"))
	})
}

// writeContents lists the sections with relative links, which also work in a clone. A long list is collapsed.
func (p *pageBuilder) writeContents(outline *query.Outline) {
	const maxSections = 300
	if len(outline.Sections) == 0 {
		return
	}
	p.writeLine("\n## Contents\n")
	isCollapsed := len(outline.Sections) > query.MaxDetailedSections
	if isCollapsed {
		p.writeLine("<details><summary>%s</summary>\n", events.FormatCount(len(outline.Sections), outline.SectionNoun))
	}
	writeTruncatedList(p, outline.Sections, maxSections, "`spiral board`", func(section *query.Section) {
		p.writeLine("- %s", formatLink(EscapeText(section.Title, shortTextLimit), forge.EscapePath(section.Path)))
	})
	if isCollapsed {
		p.writeLine("\n</details>")
	}
}
