package query

import (
	"cmp"
	"strconv"
	"strings"

	"spiral/events"
	"spiral/events/fault"
	"spiral/events/state"
)

// Subject is what Explain explains. It has one of Path, Event and Item.
type Subject struct {
	// Path is a file, or a directory with a trailing slash. Version and Line count from 1. Zero selects the newest version, and
	// the whole file.
	Path          string
	Version, Line int
	// Event is any name that LocateEvent accepts.
	Event string
	Item  string
	// IsExhaustive removes the limit on the number of files that are searched.
	IsExhaustive bool
}

// ParseSubject interprets reference as a path, a PATH:LINE, a work item or an event.
func (t Timeline) ParseSubject(reference string) Subject {
	if path, found := t.ResolvePath(reference); found {
		return Subject{Path: path}
	}
	file, lineText, _ := strings.CutLast(reference, ":")
	if line, err := strconv.Atoi(lineText); err == nil && line > 0 && t.State.GetLock(file).Version > 0 {
		return Subject{Path: file, Line: line}
	}
	return Subject{Event: reference}
}

// Explanation lists the decisions that a line, a file, an event or a work item rests on.
type Explanation struct {
	// Summary states who produced the subject, and its most relevant grounds.
	Summary string `json:"summary"`
	// Grounds is sorted by descending relevance.
	Grounds []Ground `json:"grounds"`
	// IsTruncated is true if the search stopped before it had read every file that the subject depends on.
	IsTruncated bool `json:"truncated,omitempty"`
	// Line is the text of the subject's line.
	Line string `json:"-"`
	// Origin is the event that produced the subject.
	Origin Origin `json:"-"`
	// Chain lists the events that triggered one another, newest first. For a work item it lists the item's provenance.
	Chain []Event `json:"-"`
}

// Explain returns the grounds of subject.
func (t Timeline) Explain(subject Subject) (*Explanation, error) {
	if name, isItem := t.State.Council().ItemName(subject.Path); isItem && name != "" {
		subject.Item = name
	}
	if subject.Item != "" {
		return t.explainItem(subject.Item)
	}
	origin, err := t.FindOrigin(subject)
	if err != nil {
		return nil, err
	}
	explanation := &Explanation{Origin: origin, Line: origin.line.String()}
	if explanation.Chain, err = origin.listChain(); err != nil {
		return nil, err
	}
	if name, isItem := t.State.Council().ItemName(origin.Event.Target); isItem {
		if item, found := t.State.GetItem(name); found {
			return explanation, t.addItemGrounds(explanation, &item)
		}
	}
	search := newGroundSearch(t, explanation, subject)
	if err := search.run(); err != nil {
		return nil, err
	}
	explanation.Grounds = search.sortGrounds()
	explanation.Summary = formatSummary(explanation, subject)
	return explanation, t.State.Err()
}

// FindOrigin returns the event that produced subject, which must not be a work item.
func (t Timeline) FindOrigin(subject Subject) (Origin, error) {
	if subject.Path == "" {
		origin, err := t.LocateEvent(subject.Event)
		if err != nil {
			return origin, err
		}
		return origin.FindOriginal()
	}
	lock := t.findNewestLock(subject.Path)
	if lock.Version == 0 && subject.Line == 0 {
		commit, err := t.BlamePath(subject.Path)
		if err != nil {
			return Origin{}, err
		}
		event, err := t.ReadEvent(commit)
		return Origin{Timeline: t, Event: event}, err
	}
	version, err := t.findNumberedVersion(lock.Path, cmp.Or(subject.Version, lock.Version))
	if err != nil {
		return Origin{}, err
	}
	var line *lineRef
	if subject.Line != 0 {
		if line, err = t.readLine(subject.Path, version.Blob, subject.Line); err != nil {
			return Origin{}, err
		}
	}
	return t.traceContent(lock.Path, version.Position, line)
}

func (t Timeline) findNumberedVersion(path string, number int) (state.PathEvent, error) {
	for version := range t.listVersions(path, anyPosition) {
		if version.Version == number {
			return version, nil
		}
	}
	return state.PathEvent{}, cmp.Or[error](t.State.Err(), fault.New(fault.Failed, "requested version of %q not found", path).WithHint("Check the path."))
}

// GroundKind classifies a Ground.
type GroundKind string

// The kinds of ground.
const (
	AnswerGround GroundKind = "answer"
	// GuessGround is a guess that was taken, or that the work assumes while its ASK is open.
	GuessGround      GroundKind = "guess"
	NoteGround       GroundKind = "note"
	WithdrawalGround GroundKind = "withdrawal"
	RulingGround     GroundKind = "ruling"
	// PassageGround is a line of an input that shares distinctive words with the subject's line.
	PassageGround   GroundKind = "passage"
	EditGround      GroundKind = "edit"
	UndoGround      GroundKind = "undo"
	PromotionGround GroundKind = "promotion"
	// ActionGround is any other action of a person, such as the rejection of an asset or a comment on a work item.
	ActionGround GroundKind = "action"
	// ResultGround is the result of a check, a command, a script or an outside tool.
	ResultGround GroundKind = "result"
)

// Ground is one decision or passage that a subject rests on.
type Ground struct {
	Kind  GroundKind `json:"kind"`
	Event events.ID  `json:"event"`
	By    Actor      `json:"by"`
	// Statement is a clause that says who decided what. It abbreviates long texts.
	Statement string `json:"statement"`
	// Text is the answer, note, ruling or passage, or the summary of an edit.
	Text string `json:"text,omitempty"`
	// Ask and Question are set for an answer and a guess.
	Ask      events.ID `json:"ask,omitzero"`
	Question string    `json:"question,omitempty"`
	// Fork is the promoted fork that has the event, or empty.
	Fork string `json:"fork,omitempty"`
	// Route lists the inputs through which the ground reached the subject, starting with the subject's own input.
	Route     []Passage `json:"through,omitempty"`
	relevance float64
}

// Passage is a file, or one of its lines. Line refers to the version that was current when the passage was read.
type Passage struct {
	Path string `json:"path"`
	Line int    `json:"line,omitempty"`
	Text string `json:"text,omitempty"`
}

// FormatLocation returns PATH or PATH:LINE.
func (p Passage) FormatLocation() string {
	if p.Line == 0 {
		return p.Path
	}
	return p.Path + ":" + strconv.Itoa(p.Line)
}

// FormatRoute describes g.Route, or returns "" if it adds nothing to g.Statement.
func (g *Ground) FormatRoute() string {
	var steps []string
	for i, passage := range g.Route {
		switch isLast := i == len(g.Route)-1; {
		case isLast && (g.Kind == PassageGround || g.Kind == EditGround):
		case isLast && passage.Text != "":
			steps = append(steps, passage.FormatLocation()+" "+quoteText(passage.Text))
		default:
			steps = append(steps, passage.FormatLocation())
		}
	}
	return strings.Join(steps, " ← ")
}
