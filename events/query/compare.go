package query

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"spiral/events"
	"spiral/events/bundle"
	"spiral/events/plan"
	"spiral/events/state"
)

// Comparison lists the differences between two timelines or two projects.
type Comparison struct {
	// ForkPoint is the last event that both timelines share, or nil.
	ForkPoint   *Event       `json:"parted"`
	A           Side         `json:"a"`
	B           Side         `json:"b"`
	Differences []Difference `json:"differences"`
}

// Side summarizes one timeline since the fork point.
type Side struct {
	Name      string     `json:"name"`
	Gate      string     `json:"gate"`
	Done      bool       `json:"done"`
	Events    int64      `json:"events"`
	Artifacts int        `json:"artifacts_written"`
	Flags     int        `json:"flags"`
	Spent     LedgerLine `json:"spent"`
}

// DifferenceKind classifies a Difference.
type DifferenceKind string

// The kinds, in the order that they are listed.
const (
	AnswerDiffers   DifferenceKind = "answer"
	RulingDiffers   DifferenceKind = "ruling"
	ConfigDiffers   DifferenceKind = "configuration"
	ArtifactDiffers DifferenceKind = "artifact"
	AssetDiffers    DifferenceKind = "asset"
)

// Difference is one decision or file that differs. A or B is empty if that side lacks it.
type Difference struct {
	Kind DifferenceKind `json:"kind"`
	// Subject is a question, a FLAG or a path. A and B are the answer, the ruling or the blob.
	Subject string `json:"subject"`
	A       string `json:"a"`
	B       string `json:"b"`
}

// CompareTimelines compares a and b. forkPoint is the commit of the last event that they share, or zero.
func CompareTimelines(a, b Timeline, forkPoint events.Hash) (c Comparison, err error) {
	var position int64
	if !forkPoint.IsZero() {
		event, err := a.ReadEvent(forkPoint)
		if err != nil {
			return c, err
		}
		row, _ := a.State.GetEvent(event.ID)
		c.ForkPoint, position = &event, row.Position
	}
	c.A, c.B = a.summarizeSide(b, position), b.summarizeSide(a, position)
	c.Differences = append(diffDecisions(AnswerDiffers, a.collectAnswers(), b.collectAnswers()), diffDecisions(RulingDiffers, a.collectRulings(position), b.collectRulings(position))...)
	var artifacts, assets []Difference
	for lockA, lockB := range state.DiffLocks(a.State, b.State) {
		if a.State.Council().IsManagedReadme(lockA.Path) {
			continue
		}
		difference := Difference{Kind: ArtifactDiffers, Subject: lockA.Path, A: formatBlob(lockA), B: formatBlob(lockB)}
		if !events.IsConfig(lockA.Path) {
			artifacts = append(artifacts, difference)
		} else if name, isAsset := strings.CutPrefix(lockA.Path, events.MediaDir); isAsset {
			if difference.Kind, difference.Subject = AssetDiffers, name; lockA.Path != events.MediaAttributesFile {
				assets = append(assets, difference)
			}
		} else if difference.Kind = ConfigDiffers; position > 0 {
			c.Differences = append(c.Differences, difference)
		}
	}
	c.Differences = append(append(c.Differences, artifacts...), assets...)
	return c, cmp.Or(a.State.Err(), b.State.Err())
}

// ReadForkTitle returns the title that a person gave to the timeline, or "" if it has none or is main.
func (t Timeline) ReadForkTitle() (string, error) {
	for event, err := range t.ListEventsFrom(max(t.State.GetFork().Position, 1)) {
		if fork, isFork := event.Payload.(*events.Fork); isFork {
			return fork.Title, err
		} else if err != nil || t.State.Head().Fork == "" {
			return "", err
		}
	}
	return "", t.State.Err()
}

func formatBlob(lock state.Lock) string {
	if !lock.Exists() {
		return ""
	}
	return lock.Blob.String()
}

func (t Timeline) summarizeSide(other Timeline, forkPoint int64) Side {
	s := t.State
	side := Side{Gate: s.CurrentGateName(), Done: plan.IsDone(s, plan.ComputeConvergence(s)), Events: s.Head().Position - forkPoint}
	spent := s.SumOwnSpending()
	if forkPoint > 0 && s.Head().Fork == "" && other.State.Head().Fork != "" {
		spent = spent.Sub(other.State.GetFork().InheritedTotals)
	}
	side.Spent = newLedgerLine("spent", spent)
	for lock := range s.ListLocks("") {
		if lock.LastWrite.Position > forkPoint && !events.IsConfig(lock.Path) && !s.Council().IsManagedReadme(lock.Path) {
			side.Artifacts++
		}
	}
	for flag := range s.ListFlags() {
		if flag.RaiseEvent.Position > forkPoint && !flag.IsOrder() {
			side.Flags++
		}
	}
	return side
}

// decisions maps a question or a FLAG to its outcome.
type decisions map[string]string

func (t Timeline) collectAnswers() decisions {
	result := decisions{}
	for ask := range t.State.ListAsks() {
		switch {
		case ask.IsWithdrawn || !ask.Body.Kind.IsGuessable():
		case ask.IsOpen():
			result[ask.Body.Question] = "(waiting)"
		case ask.IsGuessed:
			result[ask.Body.Question] = ask.Answer + " (guessed)"
		default:
			result[ask.Body.Question] = ask.Answer
		}
	}
	return result
}

func (t Timeline) collectRulings(afterPosition int64) decisions {
	result := decisions{}
	for flag := range t.State.ListFlags() {
		subject := fmt.Sprintf("%s on %s: %s", flag.By, cmp.Or(flag.Target, "the whole project"), flag.Body.Reason)
		switch {
		case flag.RaiseEvent.Position <= afterPosition || flag.IsOrder():
		case flag.IsWithdrawal() || flag.Target == "" && flag.IsWithdrawn():
			result[subject] = "withdrawn"
		default:
			result[subject] = cmp.Or(string(flag.Decision), "raised")
		}
	}
	return result
}

func diffDecisions(kind DifferenceKind, a, b decisions) []Difference {
	allDecisions, differences := maps.Clone(a), []Difference{}
	maps.Copy(allDecisions, b)
	for _, subject := range slices.Sorted(maps.Keys(allDecisions)) {
		if a[subject] != b[subject] {
			differences = append(differences, Difference{kind, subject, a[subject], b[subject]})
		}
	}
	return differences
}

// Replay is the result of replaying recorded wakes.
type Replay struct {
	Wakes int `json:"wakes"`
	// SkippedCount is the number of wakes of tasks that the council no longer defines.
	SkippedCount int `json:"skipped"`
	// Calls and Cost are incurred by the replay. RecordedCost is the original cost of the wakes.
	Calls        int64          `json:"calls"`
	Cost         events.Cost    `json:"cost"`
	RecordedCost events.Cost    `json:"recorded_cost"`
	Differences  []ReplayedWake `json:"differences"`
}

// ReplayedWake is a wake whose replay differed from its record.
type ReplayedWake struct {
	Wake         events.ID     `json:"wake"`
	Task         events.TaskID `json:"task"`
	AddedFlags   []bundle.Flag `json:"flags_gained,omitempty"`
	RemovedFlags []bundle.Flag `json:"flags_lost,omitempty"`
	// Proposals lists the files, including rulings, that the replay wrote differently.
	Proposals []FileChange `json:"proposals,omitempty"`
	// Problem describes why the replay did not complete.
	Problem string `json:"problem,omitempty"`
}

// HasDifferences reports whether the replay differed from the record or failed.
func (r *ReplayedWake) HasDifferences() bool {
	return len(r.AddedFlags)+len(r.RemovedFlags)+len(r.Proposals) > 0 || r.Problem != ""
}
