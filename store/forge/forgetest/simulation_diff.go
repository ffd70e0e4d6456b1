package forgetest

import (
	"regexp"
	"strconv"
	"strings"
)

// fileChange is a file in a pull request's diff, with GitLab's field names.
type fileChange struct {
	OldPath string `json:"old_path"`
	NewPath string `json:"new_path"`
}

func (s *simulation) listChanges(p *pull) []fileChange {
	changes := []fileChange{}
	fields := strings.Split(s.runGitInBare("diff", "--name-status", "-M", "-z", p.baseTip+"..."+p.Head.String()), "\x00")
	for len(fields) > 2 {
		pathCount := 1
		if strings.HasPrefix(fields[0], "R") {
			pathCount = 2
		}
		changes, fields = append(changes, fileChange{fields[1], fields[pathCount]}), fields[pathCount+1:]
	}
	return changes
}

func (s *simulation) findChange(p *pull, path string) *fileChange {
	for _, change := range s.listChanges(p) {
		if change.NewPath == path {
			return &change
		}
	}
	return nil
}

var hunkPattern = regexp.MustCompile(`(?m)^@@ -\S+ \+(\d+)(?:,(\d+))? @@`)

// isInDiff reports whether line of the new file is added, or is within contextLineCount lines of a change.
func (s *simulation) isInDiff(p *pull, change *fileChange, line, contextLineCount int) bool {
	if change == nil {
		return false
	}
	diff := s.runGitInBare("diff", "-M", "-U"+strconv.Itoa(contextLineCount), p.baseTip+"..."+p.Head.String(), "--", change.OldPath, change.NewPath)
	for _, match := range hunkPattern.FindAllStringSubmatch(diff, -1) {
		firstLine, _ := strconv.Atoi(match[1])
		lineCount, err := strconv.Atoi(match[2])
		if err != nil {
			lineCount = 1
		}
		if firstLine <= line && line < firstLine+lineCount {
			return true
		}
	}
	return false
}

// findMergeBase returns "" for commits that are unknown or unrelated.
func (s *simulation) findMergeBase(a, b string) string {
	base, _ := runGit(s.t, s.bareDir, Bot, "merge-base", "--", a, b)
	return base
}
