package rules

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"spiral/events"
	"spiral/events/bundle"
	"spiral/templates/film/artifact"
	"spiral/templates/film/breakdown"
	"spiral/templates/film/checks"
	"spiral/templates/film/sheet"
)

func ruleOnDisputes(w wake) bundle.Answer {
	var answer bundle.Answer
	upheldCount := 0
	for _, dispute := range w.Disputes {
		ruling := w.judgeDispute(dispute)
		ruling.Dispute = dispute.Number
		answer.Rulings = append(answer.Rulings, ruling)
		if ruling.Decision == events.Uphold {
			upheldCount++
		}
	}
	subject := cmp.Or(w.Disputes[0].Target, "the whole film")
	answer.Summary = fmt.Sprintf("Upheld %d of %s on %s.", upheldCount, events.FormatCount(len(w.Disputes), "flag"), subject)
	return answer
}

// judgeDispute rules on d by checking whether the current artifacts still have the defect that the FLAG reports.
func (w wake) judgeDispute(d bundle.Dispute) bundle.Ruling {
	if d.Target == "" {
		return routeProjectNote(d)
	}
	if _, exists := w.FindPart(bundle.Input, d.Target); !exists {
		return newOverruledRuling("The flagged artifact is gone.")
	}
	switch kind := checks.ParseKind(d.Reason); kind {
	case "", checks.AcrossScenes:
		return w.judgeFreeTextFlag(d)
	case checks.TwoSpellings:
		return w.judgeSpelling(d)
	case checks.TooLong:
		if checks.ComputeOverrun(w.inputText(d.Target), w.inputText(artifact.TermsPath)) == 0 {
			return newOverruledRuling("The cut is within the running time.")
		}
		return newUpheldRuling(d.Target, "The brief's running time binds. Editorial tightens the action and the pauses, and keeps every line.",
			events.Alternative{Option: "Drop lines or scenes to make the time.", Reason: "That is the writer's choice, and pauses cost less."})
	default:
		return w.judgeShot(d, kind)
	}
}

func (w wake) judgeSpelling(d bundle.Dispute) bundle.Ruling {
	misspelling, _ := checks.ParseMisspelling(d.Reason)
	scene := breakdown.ParseScene(w.inputText(d.Target))
	switch character := scene.FindCharacter(misspelling.Cue); {
	case character == nil:
		return newOverruledRuling("The scene no longer has that cue.")
	case character.Introduction != "" || character.IsDistinct:
		return newOverruledRuling(fmt.Sprintf("The scene treats %s and %s as two people.", misspelling.Cue, misspelling.Name))
	}
	revisePath := d.Against
	if !strings.HasPrefix(revisePath, artifact.CastDirectory) {
		revisePath = artifact.CastDirectory + artifact.FileStem(misspelling.Name) + ".md"
	}
	return newUpheldRuling(revisePath, fmt.Sprintf("The script stands as its writer left it. Characters treats %s and %s as one part.", misspelling.Cue, misspelling.Name),
		events.Alternative{Option: fmt.Sprintf("Cast %s as a part of its own.", misspelling.Cue), Reason: "The action never introduces such a person."},
		events.Alternative{Option: "Correct the cue in the script.", Reason: "Rules do not change a writer's words."})
}

var rulingByKind = map[checks.Kind]string{
	checks.WrongSetting:   "The heading decides inside or out. Camera sets and lights the shot again.",
	checks.WrongTime:      "The heading decides the time of day. Camera lights the shot again.",
	checks.NotInScene:     "Nobody is called whom the scene does not have. Camera frames the shot again.",
	checks.OnlyHeard:      "The writer keeps this voice off screen. Camera stays on whoever hears it.",
	checks.CallInOneFrame: "The two ends of a call are in two places. Camera frames each alone.",
	checks.DualInSingle:   "The moment is that they speak at once, and a cut would lose it. Camera holds both in one frame.",
}

func (w wake) judgeShot(d bundle.Dispute, kind checks.Kind) bundle.Ruling {
	scene := breakdown.ParseScene(w.inputText(d.Against))
	shot := artifact.ReadShot(events.File{Path: d.Target, Text: w.inputText(d.Target)})
	if !slices.ContainsFunc(checks.FindContradictions(&scene, []artifact.Shot{shot}), func(c checks.Contradiction) bool { return c.Kind == kind }) {
		return newOverruledRuling("The shot agrees with the scene as both now stand.")
	}
	return newUpheldRuling(d.Target, rulingByKind[kind], events.Alternative{Option: fmt.Sprintf("Rewrite %s to suit the shot.", d.Against), Reason: "The script outranks a shot, and all its shots would be redone."})
}

// judgeFreeTextFlag rules on a FLAG written by another model, using only its severity, quote and authorship.
func (w wake) judgeFreeTextFlag(d bundle.Dispute) bundle.Ruling {
	targetPart, _ := w.FindPart(bundle.Input, d.Target)
	againstPart, hasAgainst := w.FindPart(bundle.Input, d.Against)
	switch {
	case d.Severity == events.Note:
		return newOverruledRuling("Noted. It asks for no change.")
	case !strings.Contains(sheet.CollapseSpaces(targetPart.Text), sheet.CollapseSpaces(d.Quote)):
		return newOverruledRuling("The passage that it quotes is not in the artifact.")
	case targetPart.ByPerson && hasAgainst && !againstPart.ByPerson:
		return newUpheldRuling(d.Against, "A person's work stands, so the artifact that conflicts with it gives way.")
	}
	return newUpheldRuling(d.Target, "Rules cannot judge taste, and nothing in the artifact answers the flag. Its owner must.")
}

func newUpheldRuling(revisePath, reason string, alternatives ...events.Alternative) bundle.Ruling {
	return bundle.Ruling{Decision: events.Uphold, Revise: revisePath, Reason: reason, Alternatives: alternatives}
}

func newOverruledRuling(reason string) bundle.Ruling {
	return bundle.Ruling{Decision: events.Overrule, Reason: reason}
}
