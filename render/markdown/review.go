package markdown

import (
	"fmt"
	"slices"
	"strings"

	"spiral/events"
	"spiral/events/delta"
	"spiral/events/query"
	"spiral/render/terminal"
	"spiral/store/forge"
)

// maxTitleLength is below the 255 characters that every forge accepts.
const maxTitleLength = 120

// FormatTitle returns the review's title: what the reviewer must answer, if anything, and what changed.
func (ReviewFormatter) FormatTitle(review *query.Review) string {
	title := describeScope(review) + describeCommonOrigin(&review.Changes)
	if set := &review.Changes; len(set.Extended) == 0 && len(set.Revised) == 1 && set.Project.RevisionCount == 0 {
		title = strings.TrimSuffix(set.Revised[0].Summary, ".") + " in " + review.Outline.SectionNoun + " " + set.Revised[0].Title
	} else if len(set.Extended)+len(set.Revised) == 0 && set.Project.RevisionCount > 0 {
		title = strings.TrimSuffix(set.Project.Summary, ".")
	}
	if len([]rune(title)) > maxTitleLength-40 {
		title = describeScope(review)
	}
	if askCount := len(selectItems(review.Sheet, query.AskItem)); askCount > 0 {
		title = events.FormatCount(askCount, "question") + " for you, and " + title
	}
	prefix := fmt.Sprintf("Review %d", review.Number)
	if review.Outline.Title != "" {
		prefix += " of " + events.TruncateLine(review.Outline.Title, 40)
	}
	return events.SanitizeLine(prefix+": "+title, maxTitleLength)
}

// describeScope counts the changed sections by kind, as in "2 new scenes and 1 revised scene", or else the changed files.
func describeScope(review *query.Review) string {
	countByKind := map[delta.Kind]int{}
	for _, section := range slices.Concat(review.Changes.Revised, review.Changes.Extended) {
		countByKind[section.Kind]++
	}
	var phrases []string
	for i, kind := range []delta.Kind{delta.Added, delta.Modified, delta.Deleted} {
		if count := countByKind[kind]; count > 0 {
			phrases = append(phrases, events.FormatCount(count, []string{"new ", "changed ", "removed "}[i]+review.Outline.SectionNoun))
		}
	}
	if len(phrases) == 0 {
		return events.FormatCount(review.Changes.FileCount, "changed file") + " at " + review.Gate
	}
	return joinWithAnd(phrases)
}

// describeCommonOrigin quotes the note or the answer from which every listed revision follows, or returns "".
func describeCommonOrigin(set *query.ChangeSet) string {
	var origin query.Event
	for _, section := range append([]query.SectionChange{set.Project}, set.Revised...) {
		for _, revision := range section.Revisions {
			if !origin.ID.IsZero() && revision.Origin.ID != origin.ID {
				return ""
			}
			origin = revision.Origin
		}
	}
	if len(set.Extended) > 0 || origin.Type != events.FlagRaised && origin.Type != events.AskAnswered {
		return ""
	}
	return ", for “" + events.TruncateLine(origin.Payload.FormatDescription(), 40) + "”"
}

func joinWithAnd(phrases []string) string {
	if lastIndex := len(phrases) - 1; lastIndex > 0 {
		return strings.Join(phrases[:lastIndex], ", ") + " and " + phrases[lastIndex]
	}
	return strings.Join(phrases, "")
}

// FormatBody returns the review's description: the reviewer's decisions, the changes by section, and then the council's debate.
func (ReviewFormatter) FormatBody(review *query.Review, links forge.Links) string {
	// If the description is too long, omit the second link of each table row, and then rows, until it fits.
	for maxRows, hasCaptionLinks := max(len(review.Outline.Sections), len(review.Changes.Revised)+len(review.Changes.Extended)), true; ; hasCaptionLinks = false {
		p := pageBuilder{links: links, maxRows: maxRows, hasCaptionLinks: hasCaptionLinks}
		if p.writeReview(review, forgeStyle); !p.isTruncated || maxRows == 0 {
			return p.String()
		}
		if !hasCaptionLinks {
			maxRows = maxRows * 3 / 4
		}
	}
}

// FormatReview formats a review's description for a terminal.
func FormatReview(review *query.Review) string {
	p := pageBuilder{maxRows: 2 * query.MaxDetailedSections}
	p.writeReview(review, terminalReviewStyle)
	return p.String()
}

func (p *pageBuilder) writeReview(review *query.Review, style digestStyle) {
	p.writeLine("## What you need to decide")
	if p.writeItems("Waiting for you", review.Sheet, query.AskItem, style); len(selectItems(review.Sheet, query.AskItem)) > 0 {
		p.writeLine("\n### Approval")
	}
	approval := fmt.Sprintf("\n**Approve %s?** %s", EscapeText(describeScope(review), longTextLimit), style.approveHint)
	if review.NeedsApproval {
		approval += " The gate **" + EscapeText(review.Gate, shortTextLimit) + "** stays open until then."
	}
	p.writeLine("%s", approval)
	p.writeItems("Guessed for you", review.Sheet, query.GuessItem, style)
	p.writeItems("Offered", review.Sheet, query.OfferItem, style)
	if review.LatestChanges != nil {
		p.writeLine("\n## Last revised during this review")
		p.writeChangeSet(review.LatestChanges, review.Outline.SectionNoun)
	}
	p.writeLine("\n## What changed")
	p.writeFileCounts(&review.Changes)
	p.writeChangeSet(&review.Changes, review.Outline.SectionNoun)
	p.writeLine("\n## How the council got here\n\nThis is the work up to the **%s** gate. It took %s and %s; the project has spent %s.",
		EscapeText(review.Gate, shortTextLimit), events.FormatCount(review.Spent.Calls, "call"), FormatCode(terminal.FormatSpent(review.Spent)), FormatCode(terminal.FormatSpent(review.Total)))
	p.writeNotes(review.Notes, style)
	p.writeDisputes(review.Disputes, style)
	p.writeAlternatives(review.Alternatives)
}

func (p *pageBuilder) writeFileCounts(set *query.ChangeSet) {
	var sentences []string
	if set.DerivedFileCount > 0 {
		sentences = append(sentences, fmt.Sprintf("This list omits %d of the %s, which code derives from the others.", set.DerivedFileCount, events.FormatCount(set.FileCount, "changed file")))
	}
	if set.FileCount > forge.MaxDiffFiles && !p.links.IsZero() {
		sentences = append(sentences, "A forge cannot show so many files in one diff, so follow the links below or read the commits one by one, and comment with `/note PATH TEXT`.")
	}
	if len(sentences) > 0 {
		p.writeLine("\n%s", strings.Join(sentences, " "))
	}
}
