// Package rules is the builtin model of the film council. It derives artifacts from a screenplay, and never writes a screenplay.
//
// The text of every artifact is a pure function of the request's inputs, disputes and answers. An incremental run therefore has
// the same result as a full run, in any task order.
package rules

import (
	"slices"
	"strings"

	"spiral/events"
	"spiral/events/bundle"
	"spiral/events/fault"
	"spiral/templates/film/artifact"
	"spiral/templates/film/breakdown"
	"spiral/templates/film/screenplay"
	"spiral/templates/film/sheet"
)

// wake wraps a request with the accessors that the rules use.
type wake struct{ *bundle.Request }

// draft is one artifact before people's notes are added.
type draft struct {
	path string
	sheet.Sheet
}

// taskResult is the complete output of a task.
type taskResult struct {
	summary    string
	drafts     []draft
	asks       []bundle.Ask
	offers     []bundle.Offer
	treatments []events.Treatment
	// keepsFiles is set if the task's current files stay although drafts omits them.
	keepsFiles bool
}

// ruleByTask is keyed by task name, which is unique in the film council and is the same in the solo council.
var ruleByTask = map[string]func(wake) taskResult{
	"terms":        writeTerms,
	"requirements": writeRequirements,
	"roster":       writeRoster,
	"breakdown":    writeBreakdown,
	"review":       writeVerdicts,
	"treatment":    writeTreatment,
	"outline":      writeOutline,
	"bible":        writeBible,
	"sets":         writeSets,
	"props":        writeProps,
	"locations":    writeLocations,
	"light":        writeLight,
	"cast":         writeCast,
	"playing":      writePerformance,
	"changes":      writeRecord,
	"state":        writeStates,
	"coverage":     writeCoverage,
	"continuity":   writeReport,
	"cues":         writeCues,
	"board":        writeTakeCards,
	"cut":          writeCut,
}

// AnswerRequest runs the rule for the request's task.
func AnswerRequest(request *bundle.Request) (bundle.Answer, error) {
	w := wake{request}
	switch task, hasRule := ruleByTask[request.Task]; {
	case hasRule:
		task = addShootingScriptRules(task)
		answer := w.buildAnswer(task(w))
		if unusedNotes := w.listUnusedNotes(task, answer.Files, func(d bundle.Dispute) bool { return d.Due && isFreeTextRequest(d) }); len(unusedNotes) > 0 {
			answer.Summary = bundle.FormatCopiedNotes(sheet.JoinWithAnd(unusedNotes)) + answer.Summary
		}
		w.keepPersonEdits(&answer)
		return answer, nil
	case request.Task == "rule":
		return ruleOnDisputes(w), nil
	case request.Task == "write":
		return bundle.Answer{Summary: "Rules do not write, so the screenplay stays as it is. Edit it yourself, or choose a model in spiral.toml."}, nil
	}
	return bundle.Answer{}, fault.New(fault.Failed, "the builtin model has no rules for the task %s/%s", request.Department, request.Task).
		WithHint("Assign another model to %s under [[models]] in spiral.toml.", request.Department)
}

// NeedsLanguageModel reports whether the request has an instruction, a note or another model's FLAG that the rules cannot apply.
func NeedsLanguageModel(request *bundle.Request) bool {
	w := wake{request}
	hasInstruction := slices.ContainsFunc(w.Questions, func(q bundle.Question) bool {
		return q.Answer != "" && q.Answer != events.Keep && q.Answer != events.Accept
	})
	task := ruleByTask[request.Task]
	if hasInstruction || task == nil {
		return true
	}
	task = addShootingScriptRules(task)
	return slices.ContainsFunc(w.Disputes, isFreeTextRequest) && len(w.listUnusedNotes(task, w.buildAnswer(task(w)).Files, isFreeTextRequest)) > 0
}

// keepPersonEdits removes from answer each change to a file that a person wrote last, unless an input changed or a dispute
// requires that revision.
func (w wake) keepPersonEdits(answer *bundle.Answer) {
	if len(w.ListFiles(bundle.Diff)) > 0 {
		return
	}
	editedTextByPath := map[string]string{}
	for _, part := range w.Parts {
		if part.Kind == bundle.Current && part.ByPerson && !slices.ContainsFunc(w.Disputes, func(d bundle.Dispute) bool { return d.Due && d.Revise == part.Path }) {
			editedTextByPath[part.Path] = part.Text
		}
	}
	answer.Files = slices.DeleteFunc(answer.Files, func(file events.File) bool {
		// Keep a generated shot for a different passage: the harness moves the person's shot to a new path, so it is not
		// overwritten.
		var tracker artifact.Tracker
		editedText, isEdited := editedTextByPath[file.Path]
		return isEdited && (!tracker.IsTracked(file.Path) || slices.Equal(tracker.ReadPassage(file), tracker.ReadPassage(events.File{Text: editedText})))
	})
}

func (w wake) buildAnswer(result taskResult) bundle.Answer {
	answer := bundle.Answer{Summary: result.summary, Asks: result.asks, Offers: result.offers, Treatments: result.treatments}
	writtenPaths := map[string]bool{}
	for _, d := range result.drafts {
		w.applyNotes(&d)
		answer.Files = append(answer.Files, events.File{Path: d.path, Text: d.String()})
		writtenPaths[d.path] = true
	}
	for _, part := range w.Parts {
		if part.Kind == bundle.Current && !writtenPaths[part.Path] && !part.ByPerson && !result.keepsFiles {
			answer.Delete = append(answer.Delete, part.Path)
		}
	}
	slices.Sort(answer.Delete)
	return answer
}

// inputText returns the text of the input at path, or "" if there is none.
func (w wake) inputText(path string) string {
	part, _ := w.FindPart(bundle.Input, path)
	return part.Text
}

// currentText returns the text of the task's own existing file at path, or "" if there is none.
func (w wake) currentText(path string) string {
	part, _ := w.FindPart(bundle.Current, path)
	return part.Text
}

// parseScene returns the task's scene, with the silent characters that the task's other inputs name.
func (w wake) parseScene() breakdown.Scene {
	roster := breakdown.ReadRoster(w.inputText(artifact.RosterPath))
	for _, entity := range artifact.ReadEntities(w.ListFiles(bundle.Input)).All {
		if entity.Kind == artifact.CastEntity {
			roster.AddName(entity.Name)
		}
	}
	scene := roster.ParseScene(w.inputText(screenplay.ScenePath(w.Subject)))
	for _, character := range artifact.ReadCastSheet(sheet.Parse(w.inputText(artifact.CastSheetPath.Expand(w.Subject)))) {
		if character.IsOnScreen {
			scene.AddCast([]string{character.Name})
		}
	}
	return scene
}

// CheckAnswer returns an error if answer is not one of the options of ask and the rules cannot interpret it.
func CheckAnswer(ask *events.Ask, answer string) error {
	newRejection := func(reason string) *fault.Error {
		return fault.New(fault.Refused, "the builtin model cannot use the answer %q: %s", events.TruncateLine(answer, 200), reason)
	}
	const hintPrefix = "Nothing was recorded, and the question still waits. "
	options := strings.Join(ask.Options, ", ")
	switch {
	case ask.Kind == events.Consent || ask.Kind == events.Stalemate:
		return newRejection("it follows no instructions").WithHint(hintPrefix+"Answer %s. To change the work, edit the file or leave a note on it.", strings.Join(ask.Options, " or "))
	case isAspectQuestion(ask.Question) && artifact.ReadAspect(answer) == 0:
		return newRejection("it names no aspect ratio").WithHint(hintPrefix+"Give a ratio such as %s, or a name such as scope, flat or vertical.", options)
	case ask.Question == bundle.TreatmentQuestion && parseDirection(answer) == "":
		return newRejection("it names no stock treatment").WithHint(hintPrefix+"Answer one of %s. Only a language model writes a treatment from your own words.", options)
	}
	return nil
}
