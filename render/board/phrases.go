package board

import (
	"cmp"
	"fmt"
	"strconv"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"

	"spiral/events"
	"spiral/events/query"
	"spiral/events/routing"
)

// colorCount is the number of department colours in the style sheet.
const colorCount = 9

// phraseByEventType maps each event type whose wording does not depend on the payload to a verb phrase. %s is the target.
var phraseByEventType = map[events.Type]string{
	events.ArtifactProposed: "proposed a change to %s", events.FlagResolved: "closed a flag on %s", events.OfferMade: "offered an idea for %s",
	events.OfferTried: "tried the idea for %s", events.OfferDismissed: "dismissed the idea for %s", events.AssetRendered: "rendered %s",
	events.BudgetReserved: "began a call for %s", events.BudgetSpent: "finished a call for %s",
	events.BudgetCarried: "carried over earlier spending", events.BudgetCorrected: "corrected the cost of a call",
	events.ProjectCreated: "started the project", events.ConfigChanged: "changed the settings", events.AskOpened: "asked a question",
	events.AskAnswered: "answered", events.GuessTaken: "took the council’s guess", events.WakeRecorded: "finished a wake",
}

func phraseForItemEvent(payload events.Payload) string {
	switch payload := payload.(type) {
	case *events.Item:
		return "added %s"
	case *events.CommandRun:
		return "ran a command for %s"
	case *events.Triage:
		return "routed %s"
	case *events.CodeChange:
		return chooseString(payload.Routing == nil, "rebased %s", chooseString(payload.Step == routing.Test, "wrote a test for %s", "wrote a change for %s"))
	case *events.Verdict:
		return chooseString(payload.Verdict == events.Pass, "passed %s", "failed %s")
	case *events.Steering:
		return chooseString(payload.Action == events.Comment, "commented on %s", chooseString(payload.Action == events.Cancel, "cancelled %s", "retried %s"))
	case *events.ItemEscalation:
		return "escalated %s"
	case *events.Delivery:
		return "submitted %s"
	case *events.Landing:
		return "landed %s"
	case *events.Evidence:
		return map[events.EvidenceKind]string{
			events.BaseChecks: "checked the base for %s", events.Checks: chooseString(payload.Passed, "verified %s", "saw %s fail its checks"),
			events.RegressionProof: "tried the tests of %s", events.CodeCitation: "cited the code of %s", events.DesignNote: "designed %s",
			events.Findings: "researched %s", events.Supervision: "supervised %s", events.Unchanged: "left %s unchanged",
			events.BaseMoved: "found %s out of date", events.Conflict: "found a conflict in %s", events.Blocker: "had trouble with %s",
			events.ReporterQuestion: "asked a question about %s",
		}[payload.Kind]
	}
	return ""
}

func phraseForRuling(event *query.Event, ruling *events.Ruling) string {
	switch {
	case !ruling.OrderFor.IsZero():
		return "ordered a revision of %s"
	case event.Target == "":
		return chooseString(event.WithdrawnNote != "", "routed the withdrawal of a note", "routed a note on %s")
	}
	return chooseString(ruling.Decision == events.Uphold, "ruled that %s must change", "ruled that %s stands")
}

// parseItemTarget returns the name of the work item that target refers to, if any.
func (v *pageContext) parseItemTarget(target string) (name string, ok bool) {
	name, ok = v.State.Council().ItemName(target)
	return name, ok && name != ""
}

// targetLabel returns the display name of a file, a directory or a work item.
func (v *pageContext) targetLabel(target string) string {
	const maxTitleLength = 60
	if name, ok := v.parseItemTarget(target); ok {
		if item, found := v.State.GetItem(name); found {
			return "“" + events.TruncateLine(item.Title, maxTitleLength) + "”"
		}
	}
	if _, isCached := v.labelByTarget[target]; !isCached {
		v.labelByTarget[target] = v.viewer.Label(v.Timeline, target)
	}
	return v.labelByTarget[target]
}

// describeEvent returns the verb phrase that follows the actor's name in a sentence about event.
func (v *pageContext) describeEvent(event *query.Event) string {
	return v.formatEventPhrase(event, v.inlineLabel(event.Target))
}

// inlineLabel returns the label of target for use in the middle of a sentence.
func (v *pageContext) inlineLabel(target string) string {
	text := chooseString(target == "", "the project", v.targetLabel(target))
	if rest, ok := strings.CutPrefix(text, "The "); ok && v.viewer.SubjectForPath(target) == "" {
		return "the " + rest
	}
	return text
}

func (v *pageContext) formatEventPhrase(event *query.Event, target string) string {
	phrase := cmp.Or(phraseByEventType[event.Type], phraseForItemEvent(event.Payload))
	switch payload := event.Payload.(type) {
	case *events.Revision:
		phrase = chooseString(payload.IsDeletion, "removed %s", chooseString(len(payload.ReplacedVersions) > 0, "revised %s", "wrote %s"))
	case *events.Flag:
		phrase = chooseString(event.Actor.IsPerson, "left a note on %s", "flagged %s")
	case *events.Ruling:
		phrase = phraseForRuling(event, payload)
	case *events.Discard:
		return describeDiscard(payload, chooseString(event.Target == "", payload.Name, target))
	case *events.Candidate:
		phrase = "rendered a candidate for %s"
	case *events.AssetVerdict:
		phrase = chooseString(payload.Selected.IsZero(), "failed a take of %s", "passed a take of %s")
	case *events.Manifest:
		phrase = chooseString(payload.SelectedBy == event.Actor.Name && payload.Creator == "", "picked a take of %s", phrase)
	case *events.Resolution:
		phrase = chooseString(event.WithdrawnNote != "", "withdrew a note on %s", phrase)
	case *events.LockChange:
		phrase = chooseString(payload.UndoneSummary != "", "undid a step on %s", chooseString(payload.Action == events.Freeze, "locked %s", "unlocked %s"))
	case *events.GateOpening:
		return "opened " + capitalize(event.Gate)
	case *events.GateClosing:
		return "closed " + capitalize(event.Gate)
	case *events.Fork:
		return "started " + payload.Timeline
	case *events.Redo:
		return "asked to redo " + events.FormatCount(len(payload.Tasks), "task") + " with the changed skill"
	case *events.Stop:
		return chooseString(payload.Resume, "resumed ", "stopped ") + capitalize(payload.Department)
	case *events.AutonomyChange:
		return "set " + capitalize(payload.Department) + " to “" + levelName(payload.Level) + "”"
	}
	return cmp.Or(strings.Replace(phrase, "%s", target, 1), "· "+event.Headline)
}

func describeDiscard(discard *events.Discard, target string) string {
	switch {
	case discard.IsRetired:
		return "removed " + target + ", which is no longer needed"
	case discard.SHA256 == events.Digest{}:
		return "could not render " + target
	}
	return "rejected a take of " + target
}

// levelName returns the display name of an autonomy level.
func levelName(level events.Autonomy) string {
	return map[events.Autonomy]string{events.Supervised: "Show me everything", events.Asking: "Ask me", events.Guessing: "Guess, and tell me"}[level]
}

func chooseString(condition bool, ifTrue, ifFalse string) string {
	if condition {
		return ifTrue
	}
	return ifFalse
}

// colorClass returns the CSS class that colours a department or a person.
func (v *pageContext) colorClass(name string) string {
	if departmentIndex := v.State.Council().DepartmentIndex(name); departmentIndex >= 0 {
		return "hue" + strconv.Itoa(departmentIndex%colorCount)
	}
	return "person"
}

func capitalize(text string) string {
	firstRune, size := utf8.DecodeRuneInString(text)
	if size == 0 {
		return ""
	}
	return string(unicode.ToUpper(firstRune)) + text[size:]
}

// formatDuration formats length as 3:07 or 1:52:30.
func formatDuration(length time.Duration) string {
	seconds := int(length.Seconds())
	return strings.TrimPrefix(strings.TrimPrefix(fmt.Sprintf("%d:%02d:%02d", seconds/3600, seconds/60%60, seconds%60), "0:"), "0")
}
