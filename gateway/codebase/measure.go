package codebase

import (
	"cmp"
	"context"
	"path"
	"slices"
	"strings"
	"unicode"

	"spiral/events"
	"spiral/events/config"
	"spiral/events/routing"
	"spiral/store/code"
	"spiral/store/code/changes"
)

const (
	// estimatedLinesPerFile is the number of lines that an estimate assumes are added to each file.
	estimatedLinesPerFile = 8
	maxEstimatedFiles     = 8
	minStemLength         = 4
)

// RouteChange routes metrics by the council's routing policy, and by its shadow policy if one is configured.
func RouteChange(council *config.Council, metrics routing.Change) events.Routing {
	result := events.Routing{Decision: council.Routing.RouteChange(&metrics), Measure: metrics}
	if council.Shadow != nil {
		result.Shadow = new(council.Shadow.RouteChange(&metrics))
		result.Shadow.Factors = nil
	}
	return result
}

// MeasureChange returns the routing metrics of the diff of change.
func (c *Codebase) MeasureChange(ctx context.Context, change *changes.Change) (routing.Change, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	measurements, err := c.measurer.MeasureSpans(ctx, code.Span{Base: change.Base, Head: change.Head})
	if err != nil {
		return routing.Change{}, err
	}
	return measurements[0], nil
}

// EstimateChange returns estimated routing metrics for item. If item mentions no file, name is used as the path of
// a source file without history.
func (c *Codebase) EstimateChange(ctx context.Context, base events.Hash, name string, item *events.Item) (routing.Change, error) {
	files, err := c.ListFiles(ctx, base)
	if err != nil {
		return routing.Change{}, err
	}
	paths := item.Paths
	if len(paths) == 0 {
		paths = findMentionedFiles(files, item)
	}
	if len(paths) == 0 {
		paths = []string{name}
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	change, err := c.measurer.EstimateChange(ctx, base, paths, estimatedLinesPerFile)
	change.IsModelWritten = true
	return change, err
}

// findMentionedFiles returns the files that item mentions by path, or else by file name, or else by a word of its title. The
// shallowest paths come first.
func findMentionedFiles(files []string, item *events.Item) []string {
	splitWords := func(text string) map[string]bool {
		set := map[string]bool{}
		for word := range strings.FieldsFuncSeq(strings.ToLower(text), func(r rune) bool {
			return !unicode.IsLetter(r) && !unicode.IsDigit(r) && !strings.ContainsRune("./_-", r)
		}) {
			set[strings.TrimPrefix(strings.TrimRight(word, "."), "./")] = true
		}
		return set
	}
	itemWords, titleWords := splitWords(item.Title+" "+item.Body+" "+strings.Join(item.Criteria, " ")), splitWords(item.Title)
	var pathMatches, nameMatches, stemMatches []string
	for _, file := range files {
		lowercasePath := strings.ToLower(file)
		name := path.Base(lowercasePath)
		switch stem := strings.TrimSuffix(name, path.Ext(name)); {
		case itemWords[lowercasePath]:
			pathMatches = append(pathMatches, file)
		case itemWords[name] && stem != name:
			nameMatches = append(nameMatches, file)
		case titleWords[stem] && len(stem) >= minStemLength && routing.ClassifyPath(file) != routing.GeneratedFile:
			stemMatches = append(stemMatches, file)
		}
	}
	for _, matches := range [][]string{pathMatches, nameMatches, stemMatches} {
		if len(matches) > 0 {
			slices.SortStableFunc(matches, func(a, b string) int { return cmp.Compare(strings.Count(a, "/"), strings.Count(b, "/")) })
			return matches[:min(len(matches), maxEstimatedFiles)]
		}
	}
	return nil
}
