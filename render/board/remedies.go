package board

import (
	"cmp"
	"html/template"
	"net/url"
	"slices"
	"strings"

	"spiral/events"

	"spiral/events/fault"
	"spiral/render/terminal"
)

// control is a button that performs a remedy's step. It is a link unless IsPost is set.
type control struct {
	Label  string     `json:"label"`
	URL    string     `json:"url"`
	IsPost bool       `json:"post,omitempty"`
	Fields url.Values `json:"fields,omitempty"`
}

// stepForm is how the Board presents a remedy's step: a sentence, and the buttons that perform it. Either may be absent.
type stepForm struct {
	// text may refer to the step's first argument as %s.
	text    string
	buttons []button
}

// button describes a control that either opens surface or posts verb.
type button struct {
	label   string
	surface Surface
	verb    string
	// argumentName is the form field or the query parameter that receives the step's first argument.
	argumentName string
	// constantFields is the query string of the other form fields or query parameters.
	constantFields string
}

const retryVerb = "retry"

var (
	callSheetButton = button{label: "Open the call sheet", surface: callSheetSurface}
	commitButton    = button{label: "Record my edits", verb: "commit"}
	retryButton     = button{label: "Try again", verb: retryVerb}
	syncButton      = button{label: "Sync", verb: "sync"}
	takeOverButton  = button{label: "It has crashed: take over", verb: "run", constantFields: "take-over=1"}
)

func newStepForm(text string, buttons ...button) stepForm { return stepForm{text, buttons} }

func newUndoButton(label string) button {
	return button{label: label, surface: undoSurface, argumentName: "event"}
}

func newTimelineButton(label string, surface Surface) button {
	return button{label: label, surface: surface, argumentName: "timeline"}
}

const pausedText = "Its tasks are paused, and nothing is lost. "

// formByAction has each remedy action that the Board can perform or that it words itself. The others need a terminal.
var formByAction = map[fault.Action]stepForm{
	fault.AcceptProposal:       newStepForm("", button{label: "Accept the council’s version", verb: "answer", argumentName: "event", constantFields: "text=" + events.Accept}),
	fault.AddItem:              newStepForm("Add a new item."),
	fault.AnswerOnFork:         newStepForm("Answer it on the fork, run the fork, and promote it then.", newTimelineButton("Open the fork’s call sheet", callSheetSurface)),
	fault.CancelItem:           newStepForm("Cancel the item instead."),
	fault.CheckOutput:          {},
	fault.ChooseAutonomy:       {},
	fault.ChooseSide:           newStepForm("Nothing was promoted. Choose a side for each conflict."),
	fault.Commit:               newStepForm("", commitButton),
	fault.CommitEdits:          newStepForm("", commitButton),
	fault.EditAndCommit:        newStepForm("Edit the file yourself."),
	fault.EditCarriedFile:      newStepForm("The new log has no earlier version. Edit the file, or leave a note."),
	fault.FinishFork:           newStepForm("Run the fork to its end, and promote it then.", newTimelineButton("Go to the fork", overviewSurface)),
	fault.FixDepartment:        newStepForm("The other tasks continued. If it fails again, change the model or the department’s files, and record the edit.", retryButton, button{label: "Inspect the last call", surface: inspectorSurface}, commitButton),
	fault.FixDepartmentAndItem: newStepForm("The other tasks continued. Change the model or the department’s files, record the edit, and retry the item.", button{label: "Inspect the last call", surface: inspectorSurface}, commitButton),
	fault.FixModelName:         newStepForm(pausedText+"Correct the model’s name in spiral.toml, and record the edit.", commitButton, retryButton),
	fault.FixProviderAndRun:    newStepForm(pausedText+"%s.", retryButton),
	fault.FollowRunner:         newStepForm("Let that runner continue, and sync to see its work.", syncButton, takeOverButton),
	fault.FollowStatus:         newStepForm("Wait for it, or stop it and try again."),
	fault.ForkTimeline:         newStepForm("To continue from it, fork it again.", newTimelineButton("Fork it again", whySurface)),
	fault.GiveBriefOrScript:    newStepForm("Add a screenplay, a brief or both."),
	fault.GiveScriptOrModel:    newStepForm("Add a screenplay, or name a model that writes."),
	fault.ImportSource:         newStepForm("Import one, or let the council write it.", button{label: "Import a draft", surface: draftSurface}),
	fault.LeaveNote:            newStepForm("To use the suggestion elsewhere, leave it as a note on the work."),
	fault.ListAssets:           {},
	fault.ListAutonomy:         {},
	fault.ListCallSheet:        newStepForm("", callSheetButton),
	fault.ListChanges:          {},
	fault.ListEvents:           {},
	fault.ListGates:            {},
	fault.ListItems:            {},
	fault.ListNotes:            newStepForm("The call sheet lists the standing notes.", callSheetButton),
	fault.ListTimelines:        {},
	fault.OverturnGuess:        newStepForm("Overturn the guess on the call sheet.", callSheetButton),
	fault.PromoteAgain:         newStepForm("The fork is unchanged. Promote it again, which costs nothing."),
	fault.PushLater:            newStepForm("Sync when you can.", syncButton),
	fault.QuoteText:            {},
	fault.RaiseBudget:          newStepForm("Request a smaller amount, or raise [budget] in spiral.toml on main and record the edit.", commitButton),
	fault.RecordPlainCommits:   newStepForm("", commitButton),
	fault.RejectOrReplaceAsset: newStepForm("To change an image, reject it or replace it on the call sheet."),
	fault.RenderAssets:         newStepForm("Start the council on the machine that has the departments’ keys."),
	fault.ReopenProposal:       newStepForm("The council’s version was declined.", newUndoButton("Undo that answer")),
	fault.ReplaceModel:         newStepForm("Choose a current model in %s, and record the edit.", commitButton),
	fault.RequestNewVersion:    newStepForm("Ask for a new version with a note on the work. The call sheet shows any newer proposal."),
	fault.ResolveConflicts:     newStepForm("Both texts are in each file, between <<<<<<< and >>>>>>> lines. Edit the file to the text that you want, and record the edit.", commitButton),
	fault.ResumeDepartment:     newStepForm("Nothing else is lost.", button{label: "Resume", verb: "stop", argumentName: "department", constantFields: "resume=1"}),
	fault.ResumeJob:            newStepForm("Nothing is lost. The job is resumed, and is not paid for again.", retryButton),
	fault.RetryItem:            newStepForm("", button{label: "Reopen the item", verb: "steer", argumentName: "item", constantFields: "steer=" + string(events.RetryItem)}),
	fault.RetryOrCancelItem:    newStepForm("Retry or cancel the item instead."),
	fault.RunOffline:           newStepForm("Try again when the remote is reachable.", retryButton),
	fault.RunUntilWritten:      newStepForm("Run the council until it has written %s."),
	fault.SetAutonomy:          newStepForm("Set the level again."),
	fault.ShowItem:             {},
	fault.SplitTitle:           newStepForm("Specify a short title, and the rest in the description."),
	fault.StopOrResume:         newStepForm("Stop or resume the department instead."),
	fault.Sync:                 newStepForm("", syncButton),
	fault.SyncAndRedo:          newStepForm("Get the newer version, and make the change again.", syncButton),
	fault.SyncAssets:           newStepForm("Sync in the clone that made them and try again, or reject an asset to have it made again."),
	fault.SyncFetchedCommits:   newStepForm("It came from the remote.", syncButton),
	fault.SyncPlainCommits:     newStepForm("", syncButton),
	fault.TryOffer:             newStepForm("A dismissed OFFER can still be tried."),
	fault.UndoAnotherEvent:     newStepForm("Undo reverts a change to files, an answer, a freeze or an open FLAG."),
	fault.UndoAnswer:           newStepForm("To change the answer, undo it, or leave a note on the work.", newUndoButton("Undo the answer")),
	fault.UndoEffects:          newStepForm("Undo the change that it led to.", button{label: "See what it caused", surface: whySurface, argumentName: "event"}),
	fault.UndoLaterEvent:       newStepForm("", newUndoButton("Undo the later event first")),
	fault.UndoRevision:         newStepForm("Undo the revision that it led to."),
	fault.UpdateArtifact:       newStepForm("Run the council to bring it up to date, or edit it."),
	fault.UseTimeline:          newStepForm("Choose another fork name.", newTimelineButton("Open the existing fork", overviewSurface)),
	fault.WriteRequirement:     newStepForm("To meet the requirement yourself, add the missing file to the project’s directory and record it.", commitButton),
}

// describeRemedy formats remedy for a page. A step that the Board cannot perform is formatted as its CLI command.
func describeRemedy(remedy fault.Remedy) string {
	sentences := []string{remedy.Hint}
	for _, step := range remedy.Steps {
		if form, ok := formByAction[step.Action]; ok {
			sentences = append(sentences, strings.Replace(form.text, "%s", getFirstArgument(step), 1))
		} else if text := terminal.DescribeRemedy(fault.NewRemedy(step.Action, step.Arguments...)); text != "" {
			sentences = append(sentences, chooseString(strings.Contains(text, "`"), "In a terminal: ", "")+text)
		}
	}
	return strings.Join(slices.DeleteFunc(sentences, func(sentence string) bool { return sentence == "" }), " ")
}

func getFirstArgument(step fault.Step) string {
	if len(step.Arguments) == 0 {
		return ""
	}
	return step.Arguments[0]
}

// buildControls returns the controls of the steps of remedy. canRetry must be true only if the Board's own runner is alive.
func (s serverURLs) buildControls(remedy fault.Remedy, canRetry bool) (controls []control) {
	for _, step := range remedy.Steps {
		for _, b := range formByAction[step.Action].buttons {
			if b.verb != retryVerb || canRetry {
				controls = append(controls, s.buildControl(b, getFirstArgument(step)))
			}
		}
	}
	return controls
}

func (s serverURLs) buildControl(b button, argument string) control {
	fields, _ := url.ParseQuery(b.constantFields) // the constants are valid query strings
	if b.argumentName != "" {
		fields.Set(b.argumentName, argument)
	}
	if b.verb != "" {
		return control{Label: b.label, URL: s.timelineURL("/do/" + b.verb), IsPost: true, Fields: fields}
	}
	address := parseAddress(b.surface, fields)
	address.Timeline = cmp.Or(address.Timeline, s.timeline)
	return control{Label: b.label, URL: s.pageURL(address)}
}

// formatCode escapes text, and marks up each span between backticks as code.
func formatCode(text string) template.HTML {
	spans := strings.Split(template.HTMLEscapeString(text), "`")
	for i := 1; i < len(spans); i += 2 {
		spans[i] = "<code>" + spans[i] + "</code>"
	}
	return template.HTML(strings.Join(spans, ""))
}

// removeCommands removes the sentences that mention a CLI command from advice, because the ASK's card provides controls.
func removeCommands(advice string) string {
	return strings.TrimSpace(strings.Join(slices.DeleteFunc(strings.SplitAfter(advice, ". "), func(sentence string) bool {
		return strings.Contains(sentence, "`spiral")
	}), ""))
}
