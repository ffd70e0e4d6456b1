package items

import (
	"cmp"
	"slices"
	"strings"

	"spiral/events/lazy"
	"spiral/store/code/changes"
)

// maxReviewGuideBytes is the total size of the contributor guides in a review's request.
const maxReviewGuideBytes = 2000

const omittedSectionsRemark = "(sections omitted; read the file for them)\n"

var (
	// conventionPattern matches the headings and file names of text about how to write code.
	conventionPattern = lazy.Regexp(`(?i)style|convention|guideline|standard|rule|coding|\btest|naming|error|compatib|agents|claude|gemini`)
	// processPattern matches the headings of text that does not bear on a diff.
	processPattern = lazy.Regexp(`(?i)conduct|licen[sc]e|\bcla\b|\bsign|issue|\bbug|report|question|install|set ?up|release|communit|thank|sponsor`)
)

// guideSection is a heading of a guide with the text below it.
type guideSection struct {
	guideIndex, rank int
	text             string
	isSelected       bool
}

// excerptGuides returns guides unchanged if they fit in maxBytes. Otherwise it keeps the sections on conventions that fit, and
// prefers those of later guides, which are nearer to the changed files.
func excerptGuides(guides []changes.File, maxBytes int) []changes.File {
	var sections []*guideSection
	totalBytes := 0
	for index, guide := range guides {
		sections, totalBytes = append(sections, splitGuide(index, guide)...), totalBytes+len(guide.Content)
	}
	if totalBytes <= maxBytes {
		return guides
	}
	for _, section := range slices.SortedStableFunc(slices.Values(sections), func(a, b *guideSection) int {
		return cmp.Or(cmp.Compare(b.rank, a.rank), cmp.Compare(b.guideIndex, a.guideIndex))
	}) {
		if section.isSelected = section.rank > 0 && len(section.text) <= maxBytes; section.isSelected {
			maxBytes -= len(section.text)
		}
	}
	excerpts, isTruncated := make([]changes.File, len(guides)), make([]bool, len(guides))
	for _, section := range sections {
		if excerpt := &excerpts[section.guideIndex]; section.isSelected {
			excerpt.Content = append(excerpt.Content, section.text...)
		} else {
			isTruncated[section.guideIndex] = true
		}
	}
	for index, guide := range guides {
		if excerpts[index].Path = guide.Path; isTruncated[index] {
			excerpts[index].Content = append(excerpts[index].Content, omittedSectionsRemark...)
		}
	}
	return excerpts
}

// splitGuide splits a guide at its Markdown headings, and ranks each section: 2 if its heading is about conventions, 1 if only
// the guide's name is, and otherwise 0.
func splitGuide(guideIndex int, guide changes.File) (sections []*guideSection) {
	isInFence := false
	for line := range strings.Lines(string(guide.Content)) {
		if strings.HasPrefix(line, "```") {
			isInFence = !isInFence
		}
		if len(sections) == 0 || strings.HasPrefix(line, "#") && !isInFence {
			section := &guideSection{guideIndex: guideIndex}
			switch {
			case processPattern().MatchString(line):
			case conventionPattern().MatchString(line):
				section.rank = 2
			case conventionPattern().MatchString(guide.Path):
				section.rank = 1
			}
			sections = append(sections, section)
		}
		sections[len(sections)-1].text += strings.TrimSuffix(line, "\n") + "\n"
	}
	return sections
}
