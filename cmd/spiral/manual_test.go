package main

import (
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"spiral/cmd/spiral/registry"
	"spiral/events/config"
)

var (
	codeBlockPattern = regexp.MustCompile("(?ms)^```(\\w*)\n(.*?)^```$")
	headingPattern   = regexp.MustCompile(`(?m)^#+ (.*)$`)
)

// manualPage is the text of the README or of a page of the manual.
type manualPage struct{ path, text string }

func readManual(t *testing.T) (pages []manualPage) {
	paths, _ := filepath.Glob("../../docs/*.md")
	for _, path := range append(paths, "../../README.md", "../../CHANGELOG.md") {
		pages = append(pages, readPage(t, path))
	}
	return pages
}

func readPage(t *testing.T, path string) manualPage {
	text, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	return manualPage{path, string(text)}
}

func (p manualPage) listCodeBlocks(language string) (blocks []string) {
	for _, block := range codeBlockPattern.FindAllStringSubmatch(p.text, -1) {
		if block[1] == language {
			blocks = append(blocks, block[2])
		}
	}
	return blocks
}

func TestEveryCommandAndFlagInTheManualExists(t *testing.T) {
	t.Parallel()
	commandPattern := regexp.MustCompile("(?m)(?:^|`|\\$ |&& )spiral ([^`#&\n]+)")
	flagPattern := regexp.MustCompile(`^--[a-z-]+`)
	commandCount := 0
	for _, page := range readManual(t) {
		for _, match := range commandPattern.FindAllStringSubmatch(page.text, -1) {
			root := registry.New().BuildCommandTree()
			root.InitDefaultCompletionCmd()
			line, _, _ := strings.Cut(match[1], " | ")
			command, remainingArgs, err := root.Find(strings.Fields(line))
			command.InitDefaultHelpFlag()
			command.InitDefaultVersionFlag()
			isUnknownFlag := func(word string) bool {
				name := flagPattern.FindString(word)
				return name != "" && command.Flag(name[2:]) == nil
			}
			if commandCount++; err != nil || slices.ContainsFunc(remainingArgs, isUnknownFlag) {
				t.Errorf("%s: there is no `spiral %s`", page.path, line)
			}
		}
	}
	if commandCount < 100 {
		t.Errorf("only %d commands were found", commandCount)
	}
}

func canDecode[T any](text string) bool { return config.DecodeTOML("", text, new(T)) == nil }

func TestEverySettingInTheManualExists(t *testing.T) {
	t.Parallel()
	type subscriptions struct{ Task []config.Subscription }
	for _, page := range readManual(t) {
		for _, block := range page.listCodeBlocks("toml") {
			if strings.HasPrefix(block, "[[reply]]") {
				paper := newShell(t).initProject("paper", "--template", newsroomPath)
				paper.writeFile("departments/writer/replies.toml", block)
				paper.runSpiral("commit")
			} else if !canDecode[config.Settings](block) && !canDecode[config.Projects](block) && !canDecode[config.Allowlist](block) && !canDecode[subscriptions](block) {
				t.Errorf("%s: no configuration file accepts\n%s", page.path, block)
			}
		}
	}
}

func TestEveryLinkInTheManualResolves(t *testing.T) {
	t.Parallel()
	linkPattern, punctuationPattern := regexp.MustCompile(`\]\(([^):#]*)(?:#([^)]*))?\)`), regexp.MustCompile(`[^a-z0-9 _-]`)
	for _, page := range readManual(t) {
		for _, match := range linkPattern.FindAllStringSubmatch(page.text, -1) {
			target := page.path
			if match[1] != "" {
				target = filepath.Join(filepath.Dir(page.path), match[1])
			}
			hasAnchor := func(title []string) bool {
				return strings.ReplaceAll(punctuationPattern.ReplaceAllString(strings.ToLower(title[1]), ""), " ", "-") == match[2]
			}
			if _, err := os.Stat(target); err != nil || match[2] != "" && !slices.ContainsFunc(headingPattern.FindAllStringSubmatch(readPage(t, target).text, -1), hasAnchor) {
				t.Errorf("%s: broken link %s", page.path, match[0])
			}
		}
	}
}
