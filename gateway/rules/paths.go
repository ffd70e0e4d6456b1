package rules

import (
	"path"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/unicode/norm"

	"spiral/events"
	"spiral/events/bundle"
	"spiral/events/config"
	"spiral/events/lazy"
)

const (
	maxPathLength = 1024
	maxNameLength = 255
)

var (
	// reservedName matches .git, including its NTFS and HFS+ aliases, and the Windows device names.
	reservedName = lazy.Regexp(`(?i)^(\.git|git~\d+|(con|prn|aux|nul|conin\$|conout\$|com[0-9¹²³]|lpt[0-9¹²³]) *(\..*)?)$`)
	// instructionFiles are the file names from which other programs read instructions, in any directory. Dot files are refused
	// separately.
	instructionFiles = []string{
		"agents.md", "agents.override.md", "agent.md", "claude.md", "claude.local.md", "gemini.md", "qwen.md", "warp.md",
		"copilot-instructions.md", "jenkinsfile", "azure-pipelines.yml", "bitbucket-pipelines.yml", "appveyor.yml", "codeowners",
	}
)

func (c *checker) checkPaths() *Violation {
	if c.Type() == events.AssetRendered || c.Type() == events.AssetRejected {
		return nil // checkPointers and checkDiscard validate the paths of these events
	}
	if c.Type() == events.ReadmeUpdated {
		return c.checkReadmeUpdate()
	}
	for _, change := range c.Changes {
		if violation := c.checkPathForEventType(change.Path); violation != nil {
			return violation
		}
		if violation := CheckChange(c.department, change); violation != nil && !c.deletesExcludedOutput(change) {
			return violation
		}
	}
	return nil
}

// deletesExcludedOutput reports whether change deletes an unowned file of a task whose subject was removed from its target's values.
func (c *checker) deletesExcludedOutput(change events.Change) bool {
	revision, isRevision := c.Payload.(*events.Revision)
	if !isRevision || change.NewMode != 0 || c.checkOwnTask(revision.Task) != nil {
		return false
	}
	id := revision.Task
	_, _, subject := id.Split()
	_, task := c.council.FindSubscription(id)
	target := task.ExpandTarget(subject)
	isInTarget := change.Path == target || strings.HasSuffix(target, "/") && strings.HasPrefix(change.Path, target)
	return !task.Target.AllowsSubject(subject) && isInTarget && !events.IsConfig(change.Path) && c.council.FindOwner(change.Path) == nil
}

func (c *checker) checkReadmeUpdate() *Violation {
	if len(c.Changes) != 1 || !c.council.IsManagedReadme(c.Changes[0].Path) || c.Changes[0].NewMode != max(c.Changes[0].OldMode, events.RegularFile) {
		return NewViolation(OwnedPaths, "%s must change only the text of %s, and no task may read or write that file", events.ReadmeUpdated, events.ReadmeFile)
	}
	if c.parentState.GetLock(events.ReadmeFile).IsPinned {
		return NewViolation(Protected, "a person froze %s", events.ReadmeFile)
	}
	return nil
}

// checkPathForEventType returns a violation unless the event's type may change file.
func (c *checker) checkPathForEventType(file string) *Violation {
	t, isConfig := c.Type(), events.IsConfig(file)
	topDirectory, _, _ := strings.Cut(file, "/")
	switch {
	case strings.EqualFold(topDirectory, events.SpiralDir) && file != events.RosterFile:
		return NewViolation(OwnedPaths, "%s: only the roster, the record and the assets' pointers may be in %s", file, events.SpiralDir)
	case t == events.ProjectCreated, t == events.ConfigChanged && isConfig:
		return nil
	case (t.WritesArtifacts() || c.isRevert()) && !isConfig:
		return nil
	}
	return NewViolation(OwnedPaths, "%s may not change %s", t, file)
}

// CheckChange returns a violation unless department may make change. A nil department means a person.
func CheckChange(department *config.Department, change events.Change) *Violation {
	if department != nil && !department.CanWrite(change.Path) {
		return NewViolation(OwnedPaths, "%s does not own %s", department.Name, change.Path)
	}
	if change.NewMode == 0 {
		return nil
	}
	if change.NewMode != events.RegularFile && change.NewMode != events.ExecutableFile {
		return NewViolation(SafePaths, "%s is a link or a submodule, and only plain files may be in the log", change.Path)
	}
	if department != nil && change.NewMode != max(change.OldMode, events.RegularFile) {
		return NewViolation(SafePaths, "a department may not change the mode of %s", change.Path)
	}
	if change.OldMode != 0 && department == nil {
		return nil
	}
	if len(change.Path) > maxPathLength {
		return NewViolation(SafePaths, "the path %q is longer than %d bytes", events.TruncateLine(change.Path, 60), maxPathLength)
	}
	for name := range strings.SplitSeq(change.Path, "/") {
		problem := findPortabilityProblem(name)
		if problem == "" && department != nil {
			problem = findUnsafeNameProblem(name)
		}
		if problem != "" {
			return NewViolation(SafePaths, "the path %q %s", change.Path, problem)
		}
	}
	return nil
}

// findPortabilityProblem returns the reason why name cannot be checked out on some platform, or "".
func findPortabilityProblem(name string) string {
	isUnprintable := func(r rune) bool { return events.IsControlRune(r) || r >= utf8.RuneSelf && unicode.Is(unicode.Cf, r) }
	switch {
	case name == "" || len(name) > maxNameLength:
		return "needs names of 1 to 255 bytes"
	case !utf8.ValidString(name) || strings.ContainsFunc(name, isUnprintable) || strings.ContainsAny(name, `<>:"\|?*`):
		return "uses a character that some systems do not allow in a name"
	case strings.HasSuffix(name, ".") || strings.HasSuffix(name, " ") || mayBeReserved(name) && reservedName().MatchString(name):
		return "uses a name that git or Windows reserves"
	}
	return ""
}

// mayBeReserved is a fast pre-check that lets most names skip the regular expression.
func mayBeReserved(name string) bool { return strings.ContainsRune(".gcpanl", rune(name[0]|0x20)) }

// findUnsafeNameProblem returns the reason why a department may not use name in a path, or "".
func findUnsafeNameProblem(name string) string {
	switch {
	case name[0] == '.' || slices.Contains(instructionFiles, strings.ToLower(name)):
		return "uses a name that configures other programs"
	case !norm.NFC.IsNormalString(name):
		return "is not in composed Unicode form"
	}
	return ""
}

func (c *checker) checkRecord() *Violation {
	t := c.Type()
	hasRecord := t.HasRecord() && (t != events.VerdictGiven || c.council.Format >= 3)
	for _, change := range c.RecordChanges {
		dir, name := path.Split(change.Path)
		if change.NewMode == 0 {
			continue
		}
		if !hasRecord || dir != events.RecordDir+"/" || !bundle.IsRecordFile(name) || change.NewMode != events.RegularFile {
			return NewViolation(Record, "%s may not add %s to the event's record", t, change.Path)
		}
	}
	return nil
}
