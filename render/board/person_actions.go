package board

import (
	"bytes"
	"context"
	"slices"
	"strconv"
	"strings"

	"spiral/events"
	"spiral/events/fault"
	"spiral/events/query"
	"spiral/gateway/actions"
)

type actionHandler func(*action, context.Context) (actionResult, error)

// personActions are the actions that append an event signed by the person.
var personActions = map[string]actionHandler{
	"answer": (*action).answerAsk, "note": (*action).addNote, "edit": (*action).editArtifact, "lock": (*action).setLock, "reject": (*action).rejectAsset,
	"try":      newOfferHandler((*actions.Person).TryOffer, "The council will try it."),
	"dismiss":  newOfferHandler((*actions.Person).DismissOffer, "Dismissed."),
	"autonomy": (*action).setAutonomy, "stop": (*action).stopDepartment, "undo": (*action).undoEvent, "fork": (*action).createFork, "promote": (*action).promoteFork,
	"project-note": (*action).addProjectNote, "withdraw": (*action).withdrawNote, "close-fork": (*action).closeFork, "redo": (*action).requestRedo,
	"import": (*action).importDraft, "reference": (*action).addReference,
	"replace": (*action).replaceAsset, "pick": (*action).selectCandidate, "add": (*action).addItem, "steer": (*action).steerItem,
}

func (a *action) answerAsk(ctx context.Context) (actionResult, error) {
	ask, err := a.formEvent()
	if err != nil {
		return actionResult{}, err
	}
	event, err := a.person.AnswerAsk(ctx, ask.ID, a.formText())
	if err != nil {
		return actionResult{}, a.explainClosedAsk(ask.ID, err)
	}
	return actionResult{Message: "Answered “" + events.TruncateLine(event.Payload.FormatDescription(), 60) + "”.", Event: event}, nil
}

// explainClosedAsk replaces err with a clearer error if the ASK has been answered or withdrawn.
func (a *action) explainClosedAsk(id events.ID, err error) error {
	const hint = "Nothing was recorded, and your text is preserved. To change the decision, undo that answer or leave a note on the artifact."
	ask, found := a.State().GetAsk(id)
	if !found || ask.IsAnswerable() {
		return err
	}
	if ask.IsWithdrawn {
		return fault.New(fault.Refused, "the question was withdrawn after this page was loaded").
			WithHint("Nothing was recorded, and your text is preserved. If it still applies, leave it as a note on the artifact.")
	}
	answerEvent, _ := a.queryTimeline().ReadEventByID(ask.Resolved.ID) // If the event cannot be read, the message only lacks the actor's name.
	return fault.New(fault.Refused, "the question was already answered: %s chose “%s”", capitalize(answerEvent.Actor.Name), events.TruncateLine(ask.Answer, 200)).WithHint(hint)
}

func newOfferHandler(decide func(*actions.Person, context.Context, events.ID) (*events.Event, error), message string) actionHandler {
	return func(a *action, ctx context.Context) (actionResult, error) {
		offer, err := a.formEvent()
		if err != nil {
			return actionResult{}, err
		}
		event, err := decide(a.person, ctx, offer.ID)
		return actionResult{Message: message, Event: event}, err
	}
}

func (a *action) addNote(ctx context.Context) (actionResult, error) {
	displayedVersion, text, err := a.formVersion()
	if err != nil {
		return actionResult{}, err
	}
	firstLine, _ := strconv.Atoi(a.form.Get("first")) // Without line numbers, the note applies to the whole artifact.
	lastLine, _ := strconv.Atoi(a.form.Get("last"))
	quote := query.SelectQuote(text, firstLine, lastLine, a.form.Get("selection"))
	if currentText, err := a.ReadText(a.State().GetLock(displayedVersion.Path).Blob); err == nil && !strings.Contains(currentText, quote) {
		return actionResult{}, fault.New(fault.Refused, "the passage has been rewritten since you selected it").
			WithHint("Your note is preserved. Select the new text, and send it again.")
	}
	event, err := a.person.AddNote(ctx, displayedVersion.Path, quote, a.formText())
	return actionResult{Message: "Your note is with " + capitalize(a.State().Council().FindWriterTask(displayedVersion.Path).Department()) + ".", Event: event}, err
}

func (a *action) addProjectNote(ctx context.Context) (actionResult, error) {
	event, err := a.person.AddProjectNote(ctx, a.formText())
	return actionResult{Message: "Your note stands for the whole project.", Event: event}, err
}

func (a *action) withdrawNote(ctx context.Context) (actionResult, error) {
	id, err := a.queryTimeline().ResolveNoteName(a.form.Get("note"))
	if err != nil {
		return actionResult{}, err
	}
	event, err := a.person.WithdrawNote(ctx, id)
	return actionResult{Message: "The note is withdrawn.", Event: event}, err
}

func (a *action) editArtifact(ctx context.Context) (actionResult, error) {
	displayedVersion, originalText, err := a.formVersion()
	if err != nil {
		return actionResult{}, err
	}
	text := a.formText()
	if strings.HasSuffix(originalText, "\n") && !strings.HasSuffix(text, "\n") {
		text += "\n"
	}
	if strings.Contains(originalText, "\r\n") {
		text = strings.ReplaceAll(text, "\n", "\r\n")
	}
	event, err := a.person.EditArtifact(ctx, displayedVersion, text, a.form.Get("summary"))
	if err != nil {
		return actionResult{}, err
	}
	return actionResult{Message: chooseString(event == nil, "Nothing had changed.", "Saved as a new version."), Event: event, Next: &Address{Surface: marginsSurface, Path: displayedVersion.Path}}, nil
}

func (a *action) setLock(ctx context.Context) (actionResult, error) {
	change := events.Thaw
	if a.form.Get("action") == string(events.Freeze) {
		change = events.Freeze
	}
	event, err := a.person.SetLock(ctx, a.form.Get("path"), change)
	return actionResult{Message: chooseString(change == events.Freeze, "Locked. The council will ask before changing it.", "Unlocked."), Event: event}, err
}

// formAssetName returns the name of the asset that the page displayed, or an error if that version has been replaced.
func (a *action) formAssetName() (string, error) {
	name := a.form.Get("name")
	if a.State().GetNamedAsset(name).Manifest.ID.Short() != a.form.Get("event") {
		return "", fault.New(fault.Refused, "the asset version has been replaced since this page was loaded").WithHint("Review the new version first.")
	}
	return name, nil
}

func (a *action) replaceAsset(ctx context.Context) (actionResult, error) {
	name, err := a.formAssetName()
	if err != nil {
		return actionResult{}, err
	}
	if a.upload == nil {
		return actionResult{}, errMissingUpload
	}
	event, err := a.project().ReplaceAsset(ctx, a.person, name, bytes.NewReader(a.upload.Data))
	return actionResult{Message: "Your file is used instead.", Event: event}, err
}

func (a *action) rejectAsset(ctx context.Context) (actionResult, error) {
	name, err := a.formAssetName()
	if err != nil {
		return actionResult{}, err
	}
	event, err := a.person.RejectAsset(ctx, name, a.formText())
	return actionResult{Message: "Rejected. It will be made again.", Event: event}, err
}

func (a *action) selectCandidate(ctx context.Context) (actionResult, error) {
	name := a.form.Get("name")
	set, err := a.queryTimeline().ReadCandidateSet(name)
	if err != nil {
		return actionResult{}, err
	}
	index := slices.IndexFunc(set.Candidates, func(candidate query.Candidate) bool { return candidate.Event.Short() == a.form.Get("event") })
	if index < 0 {
		return actionResult{}, fault.New(fault.Refused, "the candidates have been replaced since this page was loaded").WithHint("Review the new candidates first.")
	}
	event, err := a.project().SelectCandidate(ctx, a.person, name, index+1)
	return actionResult{Message: "Picked. The council keeps your choice.", Event: event}, err
}

func (a *action) setAutonomy(ctx context.Context) (actionResult, error) {
	change := events.AutonomyChange{Department: a.form.Get("department"), Gate: a.form.Get("gate")}
	if levelIndex, err := strconv.ParseUint(a.form.Get("level"), 10, 8); err == nil && int(levelIndex) < len(events.ListAutonomyLevels()) {
		change.Level = events.ListAutonomyLevels()[levelIndex]
	}
	event, err := a.person.SetAutonomy(ctx, change)
	return actionResult{Message: capitalize(change.Department) + ": " + change.Level.Describe() + ".", Event: event}, err
}

func (a *action) stopDepartment(ctx context.Context) (actionResult, error) {
	stop := events.Stop{Department: a.form.Get("department"), Resume: a.form.Has("resume")}
	event, err := a.person.StopDepartment(ctx, stop, a.project().IsRunning())
	name := capitalize(stop.Department)
	return actionResult{Message: chooseString(event == nil, name+" is not running.", name+chooseString(stop.Resume, " goes on.", " has stopped. The others go on.")), Event: event}, err
}

func (a *action) undoEvent(ctx context.Context) (actionResult, error) {
	targetEvent, err := a.formEvent()
	if err != nil {
		return actionResult{}, err
	}
	undoPlan, err := a.person.PlanUndo(targetEvent.Commit)
	if err != nil {
		return actionResult{}, err
	}
	redirectAddress := &Address{Surface: marginsSurface, Path: targetEvent.Target}
	if targetEvent.Type == events.AskAnswered || targetEvent.Type == events.FlagRaised && targetEvent.Target == "" {
		redirectAddress = &Address{Surface: callSheetSurface}
	}
	event, err := a.person.ApplyUndo(ctx, undoPlan)
	return actionResult{Message: "Undone.", Event: event, Next: redirectAddress}, err
}

func (a *action) addItem(ctx context.Context) (actionResult, error) {
	item := events.Item{Title: a.form.Get("title"), Body: a.formText()}
	for line := range strings.Lines(a.form.Get("criteria")) {
		if line = strings.TrimSpace(line); line != "" {
			item.Criteria = append(item.Criteria, line)
		}
	}
	event, err := a.person.AddItem(ctx, item)
	return actionResult{Message: "Added to the queue.", Event: event}, err
}

func (a *action) steerItem(ctx context.Context) (actionResult, error) {
	steering := &events.Steering{Action: events.SteeringAction(a.form.Get("steer")), Text: a.formText()}
	message := map[events.SteeringAction]string{
		events.Comment: "The change will be revised.", events.RetryItem: "It has fresh fix cycles.", events.Cancel: "Cancelled. Its branch and pull request stay.",
	}[steering.Action]
	if message == "" {
		return actionResult{}, fault.New(fault.Usage, "invalid work item action: expected comment, retry or cancel")
	}
	event, err := a.person.SteerItem(ctx, a.form.Get("item"), steering)
	return actionResult{Message: message, Event: event}, err
}
