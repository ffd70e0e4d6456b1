package query

import (
	"cmp"
	"slices"
	"strings"
	"unicode"

	"spiral/events"
	"spiral/events/bundle"
)

// Report summarizes the defects and critic results of a timeline.
type Report struct {
	// Defects is sorted by descending count.
	Defects []Defect      `json:"defects"`
	Critics []CriticStats `json:"critics"`
}

// DefectSource identifies what detected a defect.
type DefectSource string

// The defect sources.
const (
	ByCritic  DefectSource = "critic"
	ByRuling  DefectSource = "ruling"
	ByPerson  DefectSource = "person"
	ByGateway DefectSource = "gateway"
)

// Defect is a group of similar findings in the output of one version of a skill.
type Defect struct {
	Department string       `json:"department"`
	Skill      string       `json:"skill"`
	FoundBy    DefectSource `json:"found_by"`
	// Example is the text of the first event in Events.
	Example string      `json:"example"`
	Count   int         `json:"count"`
	Events  []events.ID `json:"events"`
	words   []string
}

// ChecksCriticName is the value of CriticStats.Critic for a task's deterministic checks.
const ChecksCriticName = "checks"

// CriticStats counts one critic's reviews of one generator in a department.
type CriticStats struct {
	Department        string `json:"department"`
	Generator         string `json:"generator"`
	Critic            string `json:"critic"`
	ReviewCount       int    `json:"reviewed"`
	DisagreementCount int    `json:"disagreed"`
}

type reporter struct {
	*verdictIndex
	Report
	// findingsByOutput maps a generator's output for one task to the findings against it.
	findingsByOutput map[taskOutput][]events.Finding
	// notePositions is the set of positions of people's notes and their withdrawals.
	notePositions map[int64]bool
}

type taskOutput struct {
	call events.ID
	task events.TaskID
}

// BuildReport groups the defects by department and skill version, and counts how often each critic disagrees.
func (t Timeline) BuildReport() (Report, error) {
	index, err := t.buildVerdictIndex()
	if err != nil {
		return Report{}, err
	}
	r := &reporter{verdictIndex: index, Defects: []Defect{}, Critics: []CriticStats{}, findingsByOutput: map[taskOutput][]events.Finding{}, notePositions: map[int64]bool{}}
	for flag := range t.State.ListFlags() {
		if (flag.ByPerson || flag.IsWithdrawal()) && flag.PromotionEvent.IsZero() {
			r.notePositions[flag.RaiseEvent.Position] = true
		}
	}
	for _, entry := range index.entries {
		if err := r.processEntry(entry); err != nil {
			return Report{}, err
		}
	}
	slices.SortStableFunc(r.Defects, func(a, b Defect) int { return cmp.Or(cmp.Compare(b.Count, a.Count), cmp.Compare(a.Skill, b.Skill)) })
	slices.SortFunc(r.Critics, func(a, b CriticStats) int {
		return cmp.Or(cmp.Compare(a.Department, b.Department), cmp.Compare(a.Generator, b.Generator), cmp.Compare(a.Critic, b.Critic))
	})
	return r.Report, t.State.Err()
}

func (r *reporter) processEntry(entry *events.Entry) error {
	for _, verdict := range r.verdictsByEvent[entry.ID] {
		if verdict.Label == Rejected && (entry.Type() == events.ArtifactCommitted || entry.Type() == events.ArtifactProposed) {
			r.addDefect(entry.Actor, ByPerson, verdict.Comment, verdict.Event)
		}
	}
	switch payload := entry.Payload.(type) {
	case *events.Proposal:
		r.recordFindings(entry, payload)
	case *events.Denial:
		r.addDefect(entry.Actor, ByGateway, payload.Detail, entry.ID)
	case *events.Ruling:
		return r.recordRuling(entry, payload)
	}
	for _, wake := range entry.ListWakes() {
		if err := r.recordReview(&wake.Wake); err != nil {
			return err
		}
	}
	return nil
}

// findNotePosition returns the position of the note that the event id originates from, or 0.
func (r *reporter) findNotePosition(id events.ID) int64 {
	if row, _ := r.State.GetEvent(id); r.notePositions[row.Origin] {
		return row.Origin
	}
	return 0
}

// recordFindings counts the findings of proposal as defects, unless its wake revises for a note what was written before the note.
func (r *reporter) recordFindings(entry *events.Entry, proposal *events.Proposal) {
	if len(proposal.Findings) == 0 {
		return
	}
	r.findingsByOutput[taskOutput{proposal.Call, proposal.Task}] = proposal.Findings
	if notePosition := r.findNotePosition(entry.ID); notePosition > 0 {
		for pathEvent := range r.listPathEvents(entry.Target) {
			if pathEvent.Position < notePosition {
				return
			}
		}
	}
	for _, finding := range proposal.Findings {
		r.addDefect(entry.Actor, ByCritic, finding.Problem, entry.ID)
	}
}

// recordRuling counts an upheld FLAG as one defect of the revised artifact's author, regardless of its orders. A ruling that
// originates from a note is not counted if the artifact was written before the note, or in direct response to it.
func (r *reporter) recordRuling(entry *events.Entry, ruling *events.Ruling) error {
	if ruling.Decision != events.Uphold || !ruling.OrderFor.IsZero() {
		return nil
	}
	author, err := r.findAuthorEvent(entry.Target, entry.ID)
	if err != nil || author == nil {
		return err
	}
	authorRow, _ := r.State.GetEvent(author.ID)
	request, _ := r.State.GetFlag(author.Cause)
	isResponseToNote := request.ByPerson || request.IsWithdrawal() || request.IsOrder() && request.AgainstPath == ""
	if notePosition := r.findNotePosition(entry.ID); notePosition == 0 || authorRow.Position > notePosition && !isResponseToNote {
		flag, _ := r.State.GetFlag(entry.Cause)
		r.addDefect(author.Actor, ByRuling, flag.Body.Reason, entry.ID)
	}
	return nil
}

// addDefect adds text to the first defect with a Jaccard word similarity of at least 0.5, or creates a defect. Names, paths and
// numbers are ignored.
func (r *reporter) addDefect(author events.Actor, source DefectSource, text string, id events.ID) {
	if author.Skill == "" {
		return
	}
	words := slices.DeleteFunc(strings.Fields(text), func(word string) bool {
		return word == strings.ToUpper(word) || strings.ContainsFunc(word, func(r rune) bool { return r == '/' || unicode.IsDigit(r) })
	})
	for i, word := range words {
		words[i] = strings.TrimFunc(strings.ToLower(word), unicode.IsPunct)
	}
	words = computeUnion(words, nil)
	i := slices.IndexFunc(r.Defects, func(d Defect) bool {
		if d.Skill != author.Skill || d.FoundBy != source {
			return false
		}
		unionSize := len(computeUnion(d.words, words))
		return d.Example == text || unionSize > 0 && 2*(len(d.words)+len(words)-unionSize) >= unionSize
	})
	if i < 0 {
		i, r.Defects = len(r.Defects), append(r.Defects, Defect{Department: author.Name, Skill: author.Skill, FoundBy: source, Example: text, words: words})
	}
	r.Defects[i].Count++
	r.Defects[i].Events = append(r.Defects[i].Events, id)
}

func computeUnion(a, b []string) []string {
	return slices.Compact(slices.Sorted(slices.Values(slices.Concat(a, b))))
}

// recordReview counts the review of one wake. A proposal's findings combine those of the checks and of the critic model.
func (r *reporter) recordReview(wake *events.Wake) error {
	lastCallByRole := map[events.Role]*events.Entry{}
	for _, id := range wake.Calls {
		if call := r.entryByID[id]; call != nil {
			lastCallByRole[call.Actor.Role] = call
		}
	}
	generator := lastCallByRole[events.Generator]
	if generator == nil {
		return nil
	}
	var verdict bundle.Answer
	findings := r.findingsByOutput[taskOutput{generator.ID, wake.Task}]
	if critic := lastCallByRole[events.Critic]; critic != nil {
		if len(findings) > 0 {
			call, err := r.ReadCall(critic.ID)
			if err != nil {
				return err
			}
			call.selectTask(wake.Task)
			if err := call.decodeAnswer(&verdict); err != nil {
				return err
			}
		}
		r.countReview(generator.Actor, critic.Actor.Model, len(verdict.Findings) > 0)
	}
	if _, task := r.State.Council().FindSubscription(wake.Task); task != nil && len(task.Checks) > 0 {
		r.countReview(generator.Actor, ChecksCriticName, len(findings) > len(verdict.Findings))
	}
	return nil
}

func (r *reporter) countReview(generator events.Actor, critic string, hasDisagreed bool) {
	i := slices.IndexFunc(r.Critics, func(p CriticStats) bool {
		return p.Department == generator.Name && p.Generator == generator.Model && p.Critic == critic
	})
	if i < 0 {
		i, r.Critics = len(r.Critics), append(r.Critics, CriticStats{Department: generator.Name, Generator: generator.Model, Critic: critic})
	}
	if r.Critics[i].ReviewCount++; hasDisagreed {
		r.Critics[i].DisagreementCount++
	}
}
