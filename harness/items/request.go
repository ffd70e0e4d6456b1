package items

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"strings"

	"spiral/events"
	"spiral/events/bundle"
	"spiral/events/config"
	"spiral/events/routing"
	"spiral/events/work"
	"spiral/gateway/tools"
)

const (
	maxBundledGuideBytes = 48 << 10
	// Of the item's first maxListedFiles files, a request includes those of at most maxPreloadedFileBytes, up to maxPreloadedBytes
	// (about 3,000 tokens) in total. The step reads the others with its tools.
	maxListedFiles        = 12
	maxPreloadedFileBytes = 6_000
	maxPreloadedBytes     = 12_000
)

// assembleRequest builds a step's request.
func (s *step) assembleRequest(ctx context.Context) (*bundle.Request, error) {
	b := &requestBuilder{step: s, request: &bundle.Request{Department: s.Department.Name, Task: string(s.name), Subject: s.item.Name}}
	b.request.TaskHistory = bundle.TaskHistory{StepReason: s.item.Next.Reason, Attempt: fmt.Sprintf("%d.%d", s.item.AttemptCount, s.item.SteeringCount)}
	if s.name == routing.Research {
		b.request.Unknowns = s.item.Unknowns
	}
	b.addBlob(bundle.Skill, s.Department.FilePath(config.SkillFile), s.Snapshot.GetLock(s.Department.FilePath(config.SkillFile)).Blob)
	b.addBlob(bundle.Rubric, s.Department.FilePath(config.RubricFile), s.Snapshot.GetLock(s.Department.FilePath(config.RubricFile)).Blob)
	if s.name.IsReview() {
		b.addReviewParts(ctx)
		return b.request, cmp.Or(b.err, s.Snapshot.Err())
	}
	if hasLoop(s.name) {
		if err := b.addRepositoryOverview(ctx); err != nil {
			return nil, err
		}
	} else {
		b.addGuides(ctx)
	}
	b.addBlob(bundle.Memory, s.memoryPath(), s.findMemoryBlob())
	b.addNotes()
	b.addItem()
	if !hasLoop(s.name) {
		b.addCode(ctx)
	}
	b.addBaseTests()
	b.addEvidence()
	b.addVerdicts(slices.Concat(b.item.Objections, sortVerdicts(b.item.Verdicts)))
	return b.request, cmp.Or(b.err, s.Snapshot.Err())
}

// requestBuilder adds parts to a request, and stores the first error.
type requestBuilder struct {
	*step
	request *bundle.Request
	err     error
}

func (b *requestBuilder) addPart(kind bundle.Kind, path, text string, err error) {
	b.err = cmp.Or(b.err, err)
	b.request.Parts = append(b.request.Parts, bundle.Part{Kind: kind, Path: path, Text: b.Gateway.Keys.Secrets.RedactFile(path, tools.NormalizeText(text)), Shared: kind == bundle.Input, ByPerson: kind == bundle.Item || kind == bundle.Note})
}

func (b *requestBuilder) addBlob(kind bundle.Kind, path string, blob events.Hash) {
	if !blob.IsZero() {
		text, err := b.Gateway.ReadText(blob)
		b.addPart(kind, path, text, err)
	}
}

func (b *requestBuilder) addGuides(ctx context.Context) {
	guides, err := b.code.ReadGuides(ctx, b.item.Base, b.item.ListPaths())
	b.err = cmp.Or(b.err, err)
	if b.name.IsReview() {
		// Redact whole files first, because an excerpt could split a secret.
		for index, guide := range guides {
			guides[index].Content = []byte(b.Sanitize(string(guide.Content)))
		}
		guides = excerptGuides(guides, maxReviewGuideBytes)
	}
	for _, guide := range guides {
		text := b.Sanitize(string(guide.Content))
		b.addPart(bundle.Input, guide.Path, text[:min(len(text), maxBundledGuideBytes)], nil)
	}
}

// addNotes adds the standing notes on the whole project, oldest first.
func (b *requestBuilder) addNotes() {
	for _, note := range b.Snapshot.ListNotes() {
		if note.Target == "" {
			b.addPart(bundle.Note, "", note.Body.Reason, nil)
		}
	}
}

func (b *requestBuilder) addItem() {
	description, err := b.Timeline().ReadItemDescription(&b.item)
	if err != nil {
		b.err = cmp.Or(b.err, err)
		return
	}
	var text strings.Builder
	fmt.Fprintf(&text, "%s\n\n%s\n", description.Title, description.Body)
	for _, criterion := range description.Criteria {
		fmt.Fprintf(&text, "\nAcceptance criterion: %s\n", criterion)
	}
	writeReplies(&text, b.item.Replies)
	for i, comment := range b.item.Comments {
		prefix := "Said earlier"
		if i >= b.item.AddressedCommentCount {
			prefix = "Deal with this now"
		}
		if comment.Path != "" {
			prefix += fmt.Sprintf(", on %s:%d", comment.Path, comment.Line)
		}
		fmt.Fprintf(&text, "\n%s: %s\n", prefix, comment.Text)
	}
	b.addPart(bundle.Item, b.item.Name, text.String(), nil)
}

func (b *requestBuilder) addCode(ctx context.Context) {
	files, omittedPaths, err := selectPreloadedFiles(b.item.ListPaths(), func(path string) ([]byte, error) { return b.code.ReadFile(ctx, b.item.Head(), path) })
	b.err = cmp.Or(b.err, err)
	listing, err := b.code.ListDirectory(ctx, b.item.Head(), "")
	if len(omittedPaths) > 0 {
		listing += "\nOther relevant files, which you can read with a tool:\n" + strings.Join(omittedPaths, "\n") + "\n"
	}
	b.addPart(bundle.Code, "/", listing, err)
	for _, file := range files {
		b.addPart(bundle.Code, file.Path, file.Text, nil)
	}
	if b.change != nil {
		b.addPart(bundle.Change, b.item.Change.Name(), string(b.change.Patch), nil)
	}
}

// selectPreloadedFiles returns the files in paths that a request includes, and the existing paths that it omits for their size.
func selectPreloadedFiles(paths []string, readFile func(path string) ([]byte, error)) (files []events.File, omittedPaths []string, _ error) {
	remainingBytes := maxPreloadedBytes
	for _, path := range paths[:min(len(paths), maxListedFiles)] {
		switch data, err := readFile(path); {
		case errors.Is(err, fs.ErrNotExist):
		case err != nil:
			return nil, nil, err
		case len(data) > min(maxPreloadedFileBytes, remainingBytes):
			omittedPaths = append(omittedPaths, path)
		default:
			files, remainingBytes = append(files, events.File{Path: path, Text: string(data)}), remainingBytes-len(data)
		}
	}
	return files, omittedPaths, nil
}

func (b *requestBuilder) addEvidence() {
	for _, evidence := range slices.Concat(b.item.Notes, b.item.Evidence) {
		if evidence.Kind == events.CodeCitation {
			continue
		}
		text, err := b.Timeline().ReadEvidenceText(&evidence)
		// Omit the output of passing checks, because that output is nondeterministic.
		if evidence.Kind == events.Checks && evidence.Passed {
			text = ""
		}
		b.addPart(bundle.Evidence, evidence.Name(), evidence.Summary+"\n\n"+text, err)
	}
}

// sortVerdicts returns verdicts ordered by step, which does not depend on the order in which they were given.
func sortVerdicts(verdicts []work.Verdict) []work.Verdict {
	return slices.SortedFunc(slices.Values(verdicts), func(a, b work.Verdict) int { return cmp.Compare(a.Step, b.Step) })
}

func (b *requestBuilder) addVerdicts(verdicts []work.Verdict) {
	for _, verdict := range verdicts {
		var text strings.Builder
		fmt.Fprintf(&text, "%s: %s\n", verdict.Verdict.Verdict, verdict.Summary)
		for _, finding := range verdict.Findings {
			fmt.Fprintf(&text, "- %s: %s\n", finding.Path, finding.Problem)
		}
		for _, unknown := range verdict.Unknowns {
			fmt.Fprintf(&text, "- unknown: %s\n", unknown)
		}
		b.addPart(bundle.Verdict, fmt.Sprintf("%s of version %d", verdict.Step, verdict.Version), text.String(), nil)
	}
}
