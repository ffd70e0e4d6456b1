package rules

import (
	"cmp"
	"fmt"
	"strings"

	"spiral/events/bundle"
	"spiral/templates/film/artifact"
	"spiral/templates/film/breakdown"
	"spiral/templates/film/sheet"
)

var aspectQuestion = bundle.Ask{
	Question: "What aspect ratio is the film?",
	Changes:  "The framing and lens of every shot. A wide frame plays talk in two-shots, a narrow one in singles.",
	Options:  []string{artifact.Scope.String(), artifact.Flat.String(), artifact.Television.String(), artifact.Academy.String()},
	Guess:    artifact.Flat.String(),
	Blocking: true,
}

// motivatedLight is the bible's default Light. With this value, each scene's key light is derived from its heading and action.
const motivatedLight = "motivated: every key comes from a source that the scene has"

func writeBible(w wake) taskResult {
	terms := w.inputText(artifact.TermsPath)
	aspect, source, question := w.chooseAspect(terms)
	style := styleForAspect(aspect)
	out := sheet.Sheet{Title: "Look bible"}
	out.Add("Aspect ratio", aspect.String())
	out.Add("Chosen", source)
	out.Add("Lenses", style.lenses)
	out.Add("Framing", style.framingRule)
	out.Add("Light", motivatedLight)
	treatment := sheet.Parse(w.inputText(artifact.TreatmentPath))
	out.Add("Move", treatment.Get("Move"))
	out.Add("Key", treatment.Get("Key"))
	out.Add("Tone", sheet.Parse(terms).Get("Tone"))
	result := taskResult{summary: fmt.Sprintf("Set the frame at %s, %s.", aspect, source), drafts: []draft{{artifact.BiblePath, out}}}
	if question != "" {
		result.asks = []bundle.Ask{aspectQuestion}
		result.asks[0].Question = question
	}
	return result
}

// chooseAspect returns the film's aspect ratio and its source, and the question to ask if the ratio is undecided.
func (w wake) chooseAspect(terms string) (aspect artifact.Aspect, source, question string) {
	if aspect := valueFromNotes(w, artifact.BiblePath, artifact.ReadAspect, 0); aspect > 0 {
		return aspect, "by a note", ""
	}
	statedAspect := artifact.FindAspectInText(terms)
	if artifact.FindAspectInText(strings.Join(sheet.Parse(terms).GetAll("Note"), " ")) > 0 {
		return statedAspect, "by a note on the terms", ""
	}
	var lastAnswered bundle.Question
	for _, question := range w.Questions {
		if isAspectQuestion(question.Question) && question.Answer != "" {
			lastAnswered = question
		}
	}
	const provisionalSource = "for now, until the question is answered"
	answeredAspect := artifact.ReadAspect(lastAnswered.Answer)
	switch {
	case answeredAspect > 0 && !lastAnswered.Guessed:
		return answeredAspect, "by your answer", ""
	case statedAspect > 0:
		return statedAspect, "by the brief", ""
	case lastAnswered.Guessed:
		return cmp.Or(answeredAspect, artifact.Flat), "by the council's guess", ""
	case lastAnswered.Answer != "":
		// Ask again. CheckAnswer rejects an answer without a ratio, so this one was given while another model was configured.
		return artifact.Flat, provisionalSource, fmt.Sprintf("The answer %q names no ratio. %s", sheet.TruncateText(lastAnswered.Answer, breakdown.MaxBeatLength), aspectQuestion.Question)
	}
	return artifact.Flat, provisionalSource, aspectQuestion.Question
}

func isAspectQuestion(question string) bool {
	return strings.HasSuffix(question, aspectQuestion.Question)
}
