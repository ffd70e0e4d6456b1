package query

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"spiral/events"
	"spiral/events/state"
)

const (
	maxQuoteLength = 160
	// maxSummaryReasons is the number of grounds that a summary states.
	maxSummaryReasons = 2
)

func quoteText(text string) string { return "“" + events.TruncateLine(text, maxQuoteLength) + "”" }

func formatTarget(target string) string { return cmp.Or(target, "the whole project") }

// The formats of a statement about an ASK. Their arguments are the actor, the answer and the question.
const (
	givenAnswer   = "%s answered %s to %s"
	guessedAnswer = "the council guessed %[2]s for %[3]s"
	assumedAnswer = "%s assumed %s, without an answer to %s"
)

func (g *Ground) describeAnswer(ask *state.Ask, answer, format string) {
	if g.Kind = GuessGround; format == givenAnswer {
		g.Kind = AnswerGround
	}
	g.Ask, g.Question, g.Text = ask.OpenEvent.ID, ask.Body.Question, answer
	g.Statement = fmt.Sprintf(format, g.By.Name, quoteText(answer), quoteText(g.Question))
}

// describeDecision returns the ground for event, without its route and relevance. It reads the state instead of the payload
// where it can, because an event that was carried over from a replaced log has no payload.
func (t Timeline) describeDecision(event *Event) Ground {
	ground := Ground{Kind: ActionGround, Event: event.ID, By: event.Actor, Text: event.Payload.FormatDescription()}
	eventType, action := event.Type, describeAction(event)
	if carried, isCarried := event.Payload.(*events.CarriedEvent); isCarried {
		eventType = carried.OriginalType
	}
	flag, isFlag := t.State.GetFlag(event.ID)
	switch {
	case eventType == events.AskAnswered || eventType == events.GuessTaken:
		ask, found := t.State.GetAsk(*event.CausedBy)
		if !found {
			ask, _ = t.State.FindAskByAnswer(event.ID)
		}
		ground.describeAnswer(&ask, ground.Text, map[bool]string{true: givenAnswer, false: guessedAnswer}[eventType == events.AskAnswered])
		return ground
	case event.WithdrawnNote != "" && event.Actor.IsPerson:
		ground.Kind, ground.Text, action = WithdrawalGround, event.WithdrawnNote, "withdrew the note "+quoteText(event.WithdrawnNote)
	case isFlag && flag.OfferReason != "":
		ground.Kind, ground.Text, action = NoteGround, flag.Body.Reason, "tried the idea "+quoteText(flag.Body.Reason)
	case isFlag && flag.ByPerson:
		ground.Kind, ground.Text, action = NoteGround, flag.Body.Reason, "left the note "+quoteText(flag.Body.Reason)+" on "+formatTarget(flag.Target)
	case isFlag && flag.IsOrder():
		ground.Kind, action = RulingGround, "ordered "+quoteText(flag.Ruling)+" for "+flag.RevisePath
	case isFlag:
		ground.Kind, action = RulingGround, action+": "+quoteText(flag.Body.Reason)
	case eventType == events.RulingIssued:
		ground.Kind, action = RulingGround, "ruled "+quoteText(ground.Text)
		if ruledFlag, found := t.State.GetFlag(*event.CausedBy); found {
			action += ", after " + ruledFlag.By + " raised " + quoteText(ruledFlag.Body.Reason)
		}
	case eventType == events.ForkPromoted:
		ground.Kind, ground.Text = PromotionGround, ""
	case event.isUndo():
		ground.Kind = UndoGround
	case eventType == events.ArtifactCommitted || eventType == events.ConfigChanged:
		ground.Kind = EditGround
		fallthrough
	default:
		if ground.Text != "" && !strings.HasSuffix(action, quoteText(ground.Text)) {
			action += ": " + quoteText(ground.Text)
		}
	}
	ground.Statement = event.Actor.Name + " " + action
	return ground
}

// describeAction returns the verb phrase for event.
func describeAction(event *Event) string {
	target := formatTarget(event.Target)
	switch payload := event.Payload.(type) {
	case *events.Revision:
		return map[bool]string{false: "wrote ", true: "deleted "}[payload.IsDeletion] + cmp.Or(event.Target, "several files")
	case *events.Genesis:
		return "created the project"
	case *events.Reconfiguration:
		return "changed the configuration"
	case *events.Proposal:
		return "proposed a change to " + target
	case *events.Flag:
		return "flagged " + target
	case *events.Ruling:
		return "ruled on " + target
	case *events.Ask:
		return "asked " + quoteText(payload.Question)
	case *events.Offer:
		return "offered an idea for " + target
	case *events.Promotion:
		return "promoted " + payload.Timeline
	case *events.Manifest:
		return map[bool]string{false: "rendered ", true: "chose "}[event.Actor.IsPerson] + payload.Name
	case *events.Discard:
		return "rejected " + payload.Name
	case *events.Item:
		return "asked for " + quoteText(payload.Title)
	case *events.Steering:
		return map[events.SteeringAction]string{events.Comment: "commented", events.RetryItem: "asked for a retry", events.Cancel: "cancelled it"}[payload.Action]
	case *events.LockChange:
		if event.isUndo() {
			return "undid " + quoteText(payload.UndoneSummary)
		}
	}
	return "recorded " + quoteText(event.Headline)
}

// formatEdit returns the statement for a person's event that wrote a version of path.
func formatEdit(event *Event, path string, version int) string {
	statement := event.Actor.Name + map[bool]string{true: " wrote ", false: " edited "}[version == 1] + path
	if summary := event.Payload.FormatDescription(); summary != "" {
		statement += ": " + quoteText(summary)
	}
	return statement
}

func formatSummary(explanation *Explanation, subject Subject) string {
	origin := &explanation.Origin
	ownIDs, action := []events.ID{origin.Event.ID}, origin.Event.Actor.Name+" "+describeAction(&origin.Event)
	switch {
	case origin.Event.Type == events.RulingIssued:
		return formatSentence(origin.Timeline.describeDecision(&origin.Event).Statement)
	case explanation.Line != "":
		action = origin.Event.Actor.Name + " wrote " + quoteText(explanation.Line)
	case origin.path != "" && !origin.version.Blob.IsZero():
		action = origin.Event.Actor.Name + " wrote " + subject.Path
	case origin.Event.isDecision():
		action = origin.Timeline.describeDecision(&origin.Event).Statement
	}
	var laterSentences []string
	for _, transfer := range slices.Backward(origin.Transfers) {
		ownIDs = append(ownIDs, transfer.Event.ID)
		if promotion, isPromotion := transfer.Event.Payload.(*events.Promotion); isPromotion {
			laterSentences = append(laterSentences, formatSentence(transfer.Event.Actor.Name+" promoted it from "+promotion.Timeline))
		} else if transfer.Event.isUndo() {
			laterSentences = append(laterSentences, formatSentence(transfer.Event.Actor.Name+" restored it with an undo"))
		}
	}
	if !origin.Event.isDecision() && !origin.Event.Actor.IsPerson {
		action += formatReasons(slices.DeleteFunc(slices.Clone(explanation.Grounds), func(ground Ground) bool { return ground.Kind == ResultGround || slices.Contains(ownIDs, ground.Event) }))
	} else if summary := origin.Event.Payload.FormatDescription(); origin.path != "" && summary != "" {
		action += ", with the summary " + quoteText(summary)
	}
	return strings.Join(append([]string{formatSentence(action)}, slices.Compact(laterSentences)...), " ")
}

// formatReasons returns the clause that states the first of grounds. It says "because" only of a ground that is about the subject.
func formatReasons(grounds []Ground) string {
	var statements []string
	for _, ground := range grounds[:min(len(grounds), maxSummaryReasons)] {
		if ground.relevance >= max(minDirectRelevance, grounds[0].relevance/2) {
			statements = append(statements, ground.Statement)
		}
	}
	switch {
	case len(statements) > 0:
		return " because " + strings.Join(statements, ", and ")
	case len(grounds) > 0:
		return " from its inputs; the nearest decision behind them is that " + grounds[0].Statement
	}
	return ", and no recorded decision bears on it"
}

// formatSentence capitalizes clause and ends it with a full stop, unless it ends with a quoted sentence.
func formatSentence(clause string) string {
	firstRune, size := utf8.DecodeRuneInString(clause)
	sentence := string(unicode.ToUpper(firstRune)) + clause[size:]
	if lastRune, _ := utf8.DecodeLastRuneInString(strings.TrimSuffix(sentence, "”")); strings.ContainsRune(".?!", lastRune) {
		return sentence
	}
	return sentence + "."
}
