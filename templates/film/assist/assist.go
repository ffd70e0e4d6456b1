// Package assist is the film's code for the work that needs no language model: whole tasks such as take cards and the cut, the
// fields of a shot that follow from other artifacts, and the test of whether a change of input needs a call.
package assist

import (
	"slices"
	"strings"

	"spiral/events"
	"spiral/events/bundle"
	"spiral/templates/film/artifact"
	"spiral/templates/film/breakdown"
	"spiral/templates/film/checks"
	"spiral/templates/film/continuity"
	"spiral/templates/film/rules"
	"spiral/templates/film/screenplay"
	"spiral/templates/film/sheet"
)

// Assistant implements [bundle.Assistant]. It selects its code by task name, so it also serves the solo council.
type Assistant struct{}

// job wraps a request with the accessors that the code uses.
type job struct{ *bundle.Request }

// UpdateFiles implements [bundle.Assistant].
func (Assistant) UpdateFiles(request *bundle.Request) (bundle.Answer, bool) {
	j := job{request}
	if j.readHeading().IsOmitted() {
		answer, err := rules.AnswerRequest(request)
		return answer, err == nil
	}
	answer, isSufficient := j.updateFiles()
	j.addSceneNumber(&answer)
	return answer, isSufficient
}

func (j job) updateFiles() (bundle.Answer, bool) {
	switch j.Task {
	case "playing":
		return bundle.Answer{}, false
	case "terms":
		return j.updateTerms()
	case "requirements":
		return j.updateRequirements()
	case "write":
		return bundle.Answer{}, j.isScriptFinal()
	case "cast", "sets", "props", "light":
		return bundle.Answer{}, j.hasOnlyDialogueChanged()
	case "changes":
		return j.updateQuotations("Passage"), false
	case "cues":
		return j.updateQuotations("At"), false
	case "coverage":
		return j.updateShots()
	case "entities":
		return j.listShownEntities(), !slices.ContainsFunc(j.Disputes, func(dispute bundle.Dispute) bool { return dispute.Due })
	case "draw":
		return bundle.Answer{}, false
	case "stage":
		return j.updateStaging()
	case "review":
		// A trial of a few scenes has nothing to review yet.
		return bundle.Answer{}, !artifact.HasEveryReport(j.ListFiles(bundle.Input))
	}
	answer, err := rules.AnswerRequest(j.Request)
	return answer, err == nil && !rules.NeedsLanguageModel(j.Request)
}

// CompleteFiles implements [bundle.Assistant].
func (Assistant) CompleteFiles(request *bundle.Request, answer *bundle.Answer) {
	j := job{request}
	switch request.Task {
	case "requirements":
		setFile(answer, artifact.RequirementsPath, j.listRequirements(j.readOwnFile(answer, artifact.RequirementsPath)))
	case "coverage":
		j.completeShots(answer)
	case "review":
		j.completeReview(answer)
	case "draw":
		j.completeDrawing(answer)
	}
	j.addSceneNumber(answer)
}

// readHeading returns the heading of the task's scene. It is zero for a task that has no scene.
func (j job) readHeading() screenplay.Heading {
	return screenplay.ParseScene(j.readText(bundle.Input, screenplay.ScenePath(j.Subject))).Heading
}

// addSceneNumber writes the scene's number to the files of a task that a model performs for one scene.
func (j job) addSceneNumber(answer *bundle.Answer) {
	if !slices.Contains([]string{"playing", "light", "changes", "coverage", "cues"}, j.Task) {
		return
	}
	number := j.readHeading().Number
	for _, part := range j.Parts {
		isKept := part.Kind == bundle.Current && !slices.Contains(answer.Delete, part.Path)
		if isKept && part.Path == artifact.OmittedPath.Expand(j.Subject) {
			// Delete the placeholder of a scene that is no longer omitted.
			answer.Files = slices.DeleteFunc(answer.Files, func(file events.File) bool { return file.Path == part.Path })
			answer.Delete = append(slices.Clone(answer.Delete), part.Path)
		} else if isKept && !part.ByPerson && sheet.Parse(part.Text).Get(artifact.SceneNumberKey) != number {
			setFile(answer, part.Path, j.readOwnFile(answer, part.Path))
		}
	}
	for i := range answer.Files {
		answer.Files[i].Text = sheet.SetFields(answer.Files[i].Text, artifact.SceneNumberKey, number)
	}
}

func (j job) readText(kind bundle.Kind, path string) string {
	part, _ := j.FindPart(kind, path)
	return part.Text
}

// readOwnFile returns the text of one of the task's files after answer is applied.
func (j job) readOwnFile(answer *bundle.Answer, path string) string {
	if i := slices.IndexFunc(answer.Files, func(file events.File) bool { return file.Path == path }); i >= 0 {
		return answer.Files[i].Text
	}
	return j.readText(bundle.Current, path)
}

func setFile(answer *bundle.Answer, path, text string) {
	answer.Files = append(slices.DeleteFunc(answer.Files, func(file events.File) bool { return file.Path == path }), events.File{Path: path, Text: text})
}

// hasChangedOnly reports whether the task has written its files, and isRoutine accepts each input that changed since.
func (j job) hasChangedOnly(isRoutine func(previous events.File) bool) bool {
	return len(j.ListFiles(bundle.Current)) > 0 && !slices.ContainsFunc(j.ListFiles(bundle.Previous), func(previous events.File) bool { return !isRoutine(previous) })
}

func (j job) hasBrief() bool {
	return strings.TrimSpace(j.readText(bundle.Input, artifact.BriefPath)) != ""
}

func isNotBrief(file events.File) bool { return file.Path != artifact.BriefPath }

// updateTerms copies the title page to the terms. Only a brief needs a model.
func (j job) updateTerms() (bundle.Answer, bool) {
	answer, err := rules.AnswerRequest(j.Request)
	if err != nil || !j.hasBrief() {
		return answer, err == nil && !rules.NeedsLanguageModel(j.Request)
	}
	if !j.hasChangedOnly(isNotBrief) {
		return bundle.Answer{}, false
	}
	terms := j.readText(bundle.Current, artifact.TermsPath)
	derivedTerms := sheet.Parse(j.readOwnFile(&answer, artifact.TermsPath))
	for _, key := range []string{"Title", "Written by", "Not scheduled"} {
		if value := derivedTerms.Get(key); value != "" && value != rules.NoTitle && sheet.Parse(terms).Get(key) == "" {
			terms = sheet.SetFields(terms, key, value)
		}
	}
	return bundle.Answer{Summary: "Copied the title page to the terms.", Files: []events.File{{Path: artifact.TermsPath, Text: terms}}}, true
}

// updateRequirements lists the standing notes. Only a brief needs a model.
func (j job) updateRequirements() (bundle.Answer, bool) {
	currentText := j.readText(bundle.Current, artifact.RequirementsPath)
	if !j.hasBrief() {
		currentText = ""
	}
	file := events.File{Path: artifact.RequirementsPath, Text: j.listRequirements(currentText)}
	return bundle.Answer{Summary: "Listed each standing note as a requirement.", Files: []events.File{file}}, !j.hasBrief() || j.hasChangedOnly(isNotBrief)
}

func (j job) listRequirements(text string) string {
	return artifact.BuildRequirementsSheet(artifact.ReadRequirements(text), rules.ListProjectNotes(j.Request)).String()
}

// isScriptFinal reports whether the screenplay exists, a person wrote all of it, and the brief has not changed. A treatment only
// decides how such a screenplay is shot.
func (j job) isScriptFinal() bool {
	isByCouncil := func(part bundle.Part) bool { return part.Kind == bundle.Current && !part.ByPerson }
	hasScene := slices.ContainsFunc(j.ListFiles(bundle.Current), func(file events.File) bool { _, isScene := screenplay.SceneName(file.Path); return isScene })
	return hasScene && !slices.ContainsFunc(j.Parts, isByCouncil) && j.hasChangedOnly(isNotBrief)
}

// hasOnlyDialogueChanged reports whether every changed input is a scene whose headings, action and cast are as they were, or a
// summary of such a scene. It is also true while there is no scene.
func (j job) hasOnlyDialogueChanged() bool {
	if len(artifact.ListInFilmOrder(j.ListFiles(bundle.Input), artifact.ScriptPath)) == 0 {
		return len(j.ListFiles(bundle.Current)) == 0
	}
	listVisibleText := func(script string) (texts []string) {
		scene := breakdown.ParseScene(script)
		for _, slugline := range scene.Sluglines {
			texts = append(texts, slugline.Heading)
		}
		for _, character := range scene.Characters {
			texts = append(texts, character.Name)
		}
		return append(texts, scene.ActionSentences()...)
	}
	changedInputs := j.ListFiles(bundle.Previous)
	return len(changedInputs) > 0 && !slices.ContainsFunc(changedInputs, func(previous events.File) bool {
		_, isCastSummary := artifact.CastSheetPath.Match(previous.Path)
		_, isScene := screenplay.SceneName(previous.Path)
		return !isCastSummary && (!isScene || !slices.Equal(listVisibleText(previous.Text), listVisibleText(j.readText(bundle.Input, previous.Path))))
	})
}

// updateQuotation returns the scene's current words for a quotation of its previous version.
func (j job) updateQuotation(quotation string) string {
	path := screenplay.ScenePath(j.Subject)
	return continuity.UpdateQuotation(quotation, j.readText(bundle.Previous, path), j.readText(bundle.Input, path))
}

// updateQuotations updates the quotations of the scene in one column of the task's file, and in a record's unnamed cast.
func (j job) updateQuotations(column string) bundle.Answer {
	answer := bundle.Answer{Summary: "Updated the quotations of the scene."}
	for _, file := range j.ListFiles(bundle.Current) {
		columnIndex := slices.IndexFunc(sheet.Parse(file.Text).Columns, func(name string) bool { return strings.EqualFold(name, column) })
		var text strings.Builder
		for line := range strings.Lines(file.Text) {
			if field, isField := sheet.ParseField(strings.TrimSpace(line)); isField && strings.EqualFold(field.Key, continuity.UnnamedCastKey) {
				_, passage, _ := strings.Cut(field.Value, ":")
				quotation := continuity.TrimQuotationMarks(passage)
				line = strings.Replace(line, quotation, j.updateQuotation(quotation), 1)
			}
			// A row starts with a separator, so cells[0] precedes its first cell.
			cells := strings.Split(line, "|")
			if i := columnIndex + 1; i > 0 && i < len(cells) && strings.TrimSpace(cells[0]) == "" {
				if quotation := continuity.TrimQuotationMarks(strings.Trim(cells[i], " \t\r\n*`")); !strings.EqualFold(quotation, column) {
					cells[i] = strings.Replace(cells[i], quotation, j.updateQuotation(quotation), 1)
				}
			}
			text.WriteString(strings.Join(cells, "|"))
		}
		file.Text = text.String()
		answer.Files = append(answer.Files, file)
	}
	return answer
}

// completeReview gives every requirement a row with its text, and removes the FLAGs that the fold has already raised.
func (j job) completeReview(answer *bundle.Answer) {
	verdicts := artifact.ReadVerdicts(j.readOwnFile(answer, artifact.VerdictsPath), artifact.ReadRequirements(j.readText(bundle.Input, artifact.RequirementsPath)))
	for i := range verdicts {
		if verdicts[i].Result == artifact.Unchecked {
			verdicts[i].Result = "" // a language model must judge every requirement
		}
	}
	setFile(answer, artifact.VerdictsPath, artifact.BuildVerdictsSheet(verdicts).String())
	raisedFlags := checks.ListContradictionFlags(j.ListFiles(bundle.Input))
	answer.Flags = slices.DeleteFunc(slices.Clone(answer.Flags), func(flag bundle.Flag) bool {
		return slices.ContainsFunc(raisedFlags, func(raised bundle.Flag) bool { return raised.Target == flag.Target && raised.Against == flag.Against })
	})
}
