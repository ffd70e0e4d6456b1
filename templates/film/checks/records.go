package checks

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"spiral/events"
	"spiral/events/bundle"
	"spiral/templates/film/artifact"
	"spiral/templates/film/breakdown"
	"spiral/templates/film/continuity"
	"spiral/templates/film/screenplay"
	"spiral/templates/film/sheet"
)

// checkPassagesExist reports each fact and each unnamed person of a scene's record whose passage is not in the scene.
func checkPassagesExist(request *bundle.Request) (answer bundle.Answer) {
	files, recordPath := listCheckedFiles(request), artifact.RecordPath.Expand(request.Subject)
	script, _ := findFileText(files, screenplay.ScenePath(request.Subject))
	record, hasRecord := findFileText(files, recordPath)
	if !hasRecord {
		return bundle.Answer{Findings: []events.Finding{{Path: recordPath, Problem: "The file is missing. A scene with nothing to record still has one."}}}
	}
	scriptText, parsedRecord := continuity.NewText(script), continuity.ReadRecord(request.Subject, sheet.Parse(record))
	citations := parsedRecord.UnnamedCast
	for _, fact := range parsedRecord.Facts {
		citations = append(citations, breakdown.Citation{Name: fact.Label(), Passage: fact.Passage})
	}
	for _, citation := range citations {
		if !scriptText.Contains(citation.Passage) {
			answer.Findings = append(answer.Findings, events.Finding{
				Path: recordPath, Problem: fmt.Sprintf("The passage %q for %s is not in this scene. Quote the scene word for word, or remove the line.", citation.Passage, citation.Name),
			})
		}
	}
	return answer
}

// ListContradictionFlags returns a FLAG on the later scene of each contradiction in files.
func ListContradictionFlags(files []events.File) (flags []bundle.Flag) {
	for _, c := range continuity.Fold(files).Contradictions {
		flags = append(flags, bundle.Flag{
			Target: screenplay.ScenePath(c.Later.Scene), Quote: c.Later.Passage, Against: screenplay.ScenePath(c.Earlier.Scene), AgainstQuote: c.Earlier.Passage,
			Severity: events.Revise, Reason: AcrossScenes.formatReason(c.Description + "."), Suggested: "Change this passage to agree with the earlier one, or show what changed between them.",
		})
	}
	return flags
}

// maxContradictionFlags keeps the FLAGs of one wake within the limit of an answer.
const maxContradictionFlags = 200

func checkNoContradiction(request *bundle.Request) bundle.Answer {
	flags := ListContradictionFlags(request.ListFiles(bundle.Input))
	return bundle.Answer{Flags: flags[:min(len(flags), maxContradictionFlags)]}
}

// checkSpeechesCovered reports the speeches that no shot has. A person's note or edit may remove one, so it then reports nothing.
func checkSpeechesCovered(request *bundle.Request) (answer bundle.Answer) {
	isEdited := slices.ContainsFunc(request.Parts, func(part bundle.Part) bool { return part.Kind == bundle.Current && part.ByPerson })
	if isEdited || slices.ContainsFunc(request.Disputes, func(d bundle.Dispute) bool { return d.ByPerson }) {
		return answer
	}
	script, _ := findFileText(request.ListFiles(bundle.Input), screenplay.ScenePath(request.Subject))
	scene := breakdown.ParseScene(script)
	if scene.IsOmitted {
		return answer
	}
	shots := artifact.ReadShots(listProposedFiles(request))
	directory := artifact.ShotPaths.Prefix(request.Subject)
	if len(shots) == 0 {
		return bundle.Answer{Findings: []events.Finding{{Path: directory, Problem: "The scene has no shot."}}}
	}
	wordsBySpeaker := map[string]string{}
	for _, shot := range shots {
		for _, line := range shot.Lines {
			wordsBySpeaker[line.Speaker] += " " + breakdown.StripParentheticals(line.Text)
		}
	}
	var spokenWords strings.Builder
	for _, speaker := range slices.Sorted(maps.Keys(wordsBySpeaker)) {
		spokenWords.WriteString(wordsBySpeaker[speaker])
	}
	spokenText := continuity.NewText(spokenWords.String())
	for _, passage := range scene.Passages {
		if speech := breakdown.StripParentheticals(passage.Text); passage.Kind == breakdown.Speech && continuity.NewText(speech) != "" && !spokenText.Contains(speech) {
			answer.Findings = append(answer.Findings, events.Finding{Path: directory, Problem: fmt.Sprintf("No shot has this speech as a Line, word for word: %q", sheet.TruncateText(speech, 120))})
		}
	}
	return answer
}
