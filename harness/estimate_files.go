package harness

import (
	"cmp"
	"slices"
	"strings"

	"spiral/events"
	"spiral/events/bundle"
	"spiral/events/config"
)

// assumptions holds the counts and sizes that one bound assumes for unwritten files. docs/models.md lists them.
type assumptions struct {
	bound        Bound
	subjectCount int
	// subjectBytes is the size of a file that defines a subject, and fileBytes that of any other file.
	subjectBytes, fileBytes int
	// indexRowBytes is what each subject adds to a single file that code derives from all subjects.
	indexRowBytes int
	// directoryPercent is the size of a subject's directory, relative to the first input of the task that writes it.
	directoryPercent int
	// outputPercent scales a task's `output_tokens`.
	outputPercent int
	// A capture other than the main one has otherSubjectBase subjects, and otherSubjectPercent of the main one's in addition.
	otherSubjectBase, otherSubjectPercent int
}

var (
	lowAssumptions  = assumptions{bound: LowBound, subjectCount: 1, subjectBytes: 300, fileBytes: 200, indexRowBytes: 50, directoryPercent: 200, outputPercent: 50, otherSubjectBase: 1, otherSubjectPercent: 25}
	highAssumptions = assumptions{bound: HighBound, subjectCount: 12, subjectBytes: 1200, fileBytes: 600, indexRowBytes: 100, directoryPercent: 400, outputPercent: 150, otherSubjectBase: 12, otherSubjectPercent: 150}
)

const (
	// entryBytes is the size of a task's answer without its files.
	entryBytes = 80
	// maxRevisedFiles limits the files that one revision is assumed to rewrite.
	maxRevisedFiles = 16
)

// placeholderSet holds the parts that represent unwritten files.
type placeholderSet struct {
	assumptions
	subjectsByCapture map[string][]string
	parts             []bundle.Part
	partsBySubject    map[string][]bundle.Part
	// matchesByPattern caches the parts that match a pattern without a capture.
	matchesByPattern map[config.Pattern][]bundle.Part
}

func newPlaceholderSet(assumed assumptions) *placeholderSet {
	return &placeholderSet{assumptions: assumed, subjectsByCapture: map[string][]string{}, partsBySubject: map[string][]bundle.Part{}, matchesByPattern: map[config.Pattern][]bundle.Part{}}
}

func (s *placeholderSet) addPlaceholders(files []subjectFile) {
	for _, file := range files {
		part := bundle.Part{Kind: bundle.Input, Path: file.Path, Text: file.Text}
		s.parts, s.partsBySubject[file.subject] = append(s.parts, part), append(s.partsBySubject[file.subject], part)
	}
	clear(s.matchesByPattern)
}

// listPlaceholders returns the placeholders that match pattern for subject.
func (s *placeholderSet) listPlaceholders(pattern config.Pattern, subject string) []bundle.Part {
	if pattern.Capture() != "" {
		return selectMatches(s.partsBySubject[config.ProjectSubject(subject, pattern.Capture())], pattern, subject)
	}
	if _, isCached := s.matchesByPattern[pattern]; !isCached {
		s.matchesByPattern[pattern] = selectMatches(s.parts, pattern, "")
	}
	return s.matchesByPattern[pattern]
}

func selectMatches(parts []bundle.Part, pattern config.Pattern, subject string) (matches []bundle.Part) {
	for _, part := range parts {
		if pattern.MatchesSubject(part.Path, subject) {
			matches = append(matches, part)
		}
	}
	return matches
}

// subjectFile is an unwritten file, with the subject that it concerns.
type subjectFile struct {
	events.File
	subject string
}

// newSubjectFile returns a file of the given size. Its first line has no words, so no input mentions its title.
func newSubjectFile(path, subject string, size int) subjectFile {
	return subjectFile{events.File{Path: path, Text: ".\n" + strings.Repeat(".", size)}, subject}
}

// listNewFiles returns the files that the first wake w is assumed to write. A target that has files gets no more.
func (e *estimator) listNewFiles(w *artifactWake) (files []subjectFile, err error) {
	if w.Target == "" || w.issuesRulings() || e.snapshot.HasMatch(w.Subscription.Target, w.Subject) {
		return nil, nil
	}
	isByCode, subjects := w.Subscription.IsByCode(), []string{w.Subject}
	if w.Subject == "" {
		subjects = e.listSubjects(e.findMainCapture())
	}
	if !strings.HasSuffix(w.Target, "/") {
		size := cmp.Or(w.Subscription.OutputTokens*proseBytesPerToken*e.outputPercent/100, e.fileBytes)
		if isByCode {
			size += len(subjects) * e.indexRowBytes
		}
		return []subjectFile{newSubjectFile(w.Target, w.Subject, size)}, nil
	}
	directoryBytes := e.fileBytes
	if w.Subscription.Capture() != "" && !isByCode {
		if _, directoryBytes, err = w.readMatchingParts(w.Subscription.Paths[0], nil, bundle.MaxFileSize); err != nil {
			return nil, err
		}
		directoryBytes = max(directoryBytes*e.directoryPercent/100, e.fileBytes)
	}
	readers := e.listReaderPatterns(w.Subscription.Target)
	if w.Subject == "" && readers[0].definesSubject {
		subjects = e.listSubjects(readers[0].pattern.Capture())
	}
	for _, subject := range subjects {
		firstIndex := len(files)
		for _, reader := range readers {
			path, size := strings.ReplaceAll(reader.pattern.Expand(subject), "*", cmp.Or(subject, "file")), e.fileBytes
			if strings.HasSuffix(path, "/") {
				path, size = path+cmp.Or(subject, "file")+".md", directoryBytes
			} else if reader.definesSubject {
				size = e.subjectBytes
			}
			if !slices.ContainsFunc(files[firstIndex:], func(file subjectFile) bool { return reader.pattern.MatchesSubject(file.Path, subject) }) {
				files = append(files, newSubjectFile(path, subject, size))
			}
		}
	}
	return files, nil
}

// findMainCapture returns the capture of the council's first task that has one, or "".
func (e *estimator) findMainCapture() string {
	for _, subscription := range e.snapshot.Council().ListSubscriptions() {
		if subscription.Capture() != "" {
			return subscription.Capture()
		}
	}
	return ""
}

type readerPattern struct {
	pattern config.Pattern
	// definesSubject is true if pattern is the first input of a task with subjects.
	definesSubject bool
}

// listReaderPatterns returns the patterns by which tasks read a file for each subject inside the directory target, and then target.
func (e *estimator) listReaderPatterns(target config.Pattern) (readers []readerPattern) {
	for _, subscription := range e.snapshot.Council().ListSubscriptions() {
		for i, pattern := range slices.Concat(subscription.Paths, subscription.Reads, subscription.Mentions) {
			if strings.ContainsAny(string(pattern), "{*") && !strings.HasSuffix(string(pattern), "/") && pattern.Overlaps(target) {
				readers = append(readers, readerPattern{pattern, i == 0 && pattern.Capture() != ""})
			}
		}
	}
	if i := slices.IndexFunc(readers, func(reader readerPattern) bool { return reader.definesSubject }); i > 0 {
		readers[0], readers[i] = readers[i], readers[0]
	}
	return append(readers, readerPattern{pattern: target})
}

// listRevisedFiles returns the files that a later wake is assumed to rewrite.
func listRevisedFiles(request *bundle.Request) []events.File {
	files := request.ListFiles(bundle.Current)
	return files[:min(len(files), maxRevisedFiles)]
}
