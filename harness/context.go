package harness

import (
	"fmt"
	"slices"
	"strings"
	"unicode"

	"spiral/events"
	"spiral/events/bundle"
	"spiral/events/config"
	"spiral/events/state"
	"spiral/harness/prompt"
)

const (
	// proseBytesPerToken converts the token limits in the configuration to bytes.
	proseBytesPerToken = 4
	// A partial task's inputs are limited to firstPartialBytes until it has written its files, and then to laterPartialBytes.
	firstPartialBytes, laterPartialBytes = 64_000 * proseBytesPerToken, 24_000 * proseBytesPerToken
	// maxMentionableBytes limits the files of one `mentions` pattern that are searched.
	maxMentionableBytes = 16 << 20
)

// contextCache holds what the wakes of one batch would otherwise each read from their snapshot.
type contextCache struct {
	notes        []state.Flag
	hasReadNotes bool
	partByPath   map[string]bundle.Part
	// ruledFlags is nil until listRuledFlags has run.
	ruledFlags []state.Flag
	// listPlaceholders returns the parts that represent unwritten files. It is nil except in an estimate.
	listPlaceholders func(pattern config.Pattern, subject string) []bundle.Part
}

func (w *artifactWake) listNotes() []state.Flag {
	if !w.cache.hasReadNotes {
		w.cache.notes, w.cache.hasReadNotes = w.Snapshot.ListNotes(), true
	}
	return w.cache.notes
}

// listNoteParts returns the standing notes that isIncluded selects, oldest first.
func (w *artifactWake) listNoteParts(isIncluded func(*state.Flag) bool) (parts []bundle.Part) {
	for _, note := range w.listNotes() {
		if isIncluded(&note) {
			parts = append(parts, bundle.Part{Kind: bundle.Note, Path: note.RevisePath, Text: w.Sanitize(note.Body.Reason), ByPerson: true, IsCommon: note.Target == ""})
		}
	}
	return parts
}

// readMatchingParts returns the inputs that match pattern and are not in excludedPaths. It stops once they exceed maxBytes.
func (w *artifactWake) readMatchingParts(pattern config.Pattern, excludedPaths map[string]bool, maxBytes int) (parts []bundle.Part, size int, err error) {
	if w.cache.partByPath == nil {
		w.cache.partByPath = map[string]bundle.Part{}
	}
	for lock := range w.Snapshot.ListMatchingLocks(pattern, w.Subject) {
		if excludedPaths[lock.Path] {
			continue
		}
		part, isCached := w.cache.partByPath[lock.Path]
		if !isCached {
			if part, err = w.readPart(bundle.Input, lock); err != nil {
				return nil, 0, err
			}
			part.Shared = false
			w.cache.partByPath[lock.Path] = part
		}
		if parts, size = append(parts, part), size+len(part.Text)+len(part.Path); size > maxBytes {
			break
		}
	}
	if w.cache.listPlaceholders != nil {
		for _, part := range w.cache.listPlaceholders(pattern, w.Subject) {
			if size <= maxBytes && !excludedPaths[part.Path] {
				parts, size = append(parts, part), size+len(part.Text)+len(part.Path)
			}
		}
	}
	return parts, size, nil
}

// modelBundle builds a language model's request from the request that rules and checks receive.
type modelBundle struct {
	*artifactWake
	request       *bundle.Request
	includedPaths map[string]bool
	// isWhole is false if the shared context or a partial task's inputs exceeded their limit.
	isWhole bool
}

// addModelParts adds the shared context, the mentioned files, the notes on inputs and the duty to request. It also reduces the
// skill and the rubric to the task's sections. maxRequestBytes is the size of the model's context window.
func (w *artifactWake) addModelParts(request *bundle.Request, role events.Role, maxRequestBytes int) error {
	m := &modelBundle{artifactWake: w, request: request, includedPaths: map[string]bool{}, isWhole: true}
	commonParts, err := m.readSharedContext(maxRequestBytes / 4)
	if err != nil {
		return err
	}
	ownParts := slices.DeleteFunc(slices.Clone(request.Parts), func(part bundle.Part) bool { return part.Kind == bundle.Input && m.includedPaths[part.Path] })
	if w.Subscription.IsPartial {
		if ownParts, err = m.selectPartialInputs(ownParts, maxRequestBytes/2); err != nil {
			return err
		}
	}
	for _, part := range ownParts {
		m.includedPaths[part.Path] = m.includedPaths[part.Path] || part.Kind == bundle.Input || part.Kind == bundle.Current
	}
	mentionedParts, err := m.readMentionedParts(maxRequestBytes / 4)
	if err != nil {
		return err
	}
	guide, err := w.describeResources()
	if err != nil {
		return err
	}
	if guide != "" {
		ownParts = append(ownParts, bundle.Part{Kind: bundle.Guide, Path: w.Department.FilePath(""), Text: guide})
	}
	if w.issuesRulings() {
		m.listOmittedContext()
		ownParts = append(ownParts, w.describeEarlierRulings()...)
	}
	noteParts := w.listNoteParts(func(note *state.Flag) bool {
		return note.Target != "" && !note.Anchor.IsDetached && note.AssignedTask != w.Task && (m.includedPaths[note.RevisePath] || w.issuesRulings())
	})
	request.Parts = slices.Concat(commonParts, w.selectSections(ownParts), mentionedParts, noteParts, m.describeAssignment(role).ListDutyParts())
	if w.Assistant != nil {
		w.Assistant.OmitDerivedFields(request.Parts)
	}
	if role == events.Generator {
		request.HasFollowUp, err = w.hasCritic()
	}
	return err
}

// readSharedContext returns the list of departments, and the files of the council's [context] that fit.
func (m *modelBundle) readSharedContext(maxBytes int) ([]bundle.Part, error) {
	council := m.Snapshot.Council()
	var owners strings.Builder
	for _, department := range council.Departments {
		fmt.Fprintf(&owners, "%s writes %s\n", department.Name, department.Writes)
	}
	commonParts := []bundle.Part{{Kind: bundle.Guide, Text: owners.String(), IsCommon: true}}
	remainingBytes := min(maxBytes, council.Context.TokenLimit()*proseBytesPerToken)
	for _, pattern := range council.ListContext(m.Department, m.Subscription) {
		parts, size, err := m.readMatchingParts(pattern, m.includedPaths, remainingBytes)
		if remainingBytes -= size; err != nil || remainingBytes < 0 {
			m.isWhole = false
			return commonParts, err
		}
		for _, part := range parts {
			part.IsCommon, m.includedPaths[part.Path] = true, true
			commonParts = append(commonParts, part)
		}
	}
	return commonParts, nil
}

// listOmittedContext adds to the request's omissions each pattern of the shared context that has a file outside the request. The
// Director's ruling is then not contained.
func (m *modelBundle) listOmittedContext() {
	for _, pattern := range m.Snapshot.Council().ListContext(m.Department, m.Subscription) {
		for lock := range m.Snapshot.ListMatchingLocks(pattern, m.Subject) {
			if !m.includedPaths[lock.Path] && !slices.Contains(m.request.OmittedParts, string(pattern)) {
				m.request.OmittedParts = append(slices.Clip(m.request.OmittedParts), string(pattern))
				break
			}
		}
	}
}

// selectPartialLimit reports whether the wake reads as a first wake does, and returns the size limit of its inputs.
func (m *modelBundle) selectPartialLimit(maxBytes int) (isFirst bool, limitBytes int) {
	// Routing a note needs as much of the work as a first wake does. Any other ruling has the files in dispute.
	if len(m.request.ListFiles(bundle.Current)) == 0 && (!m.issuesRulings() || m.Subject == state.ProjectSubject) {
		return true, min(maxBytes, firstPartialBytes)
	}
	return false, min(maxBytes, laterPartialBytes)
}

// selectPartialInputs replaces the inputs among parts with those of each pattern, whole, up to the first pattern that does not
// fit. From that pattern on, it includes only changed inputs. The files of disputes are always included.
func (m *modelBundle) selectPartialInputs(parts []bundle.Part, maxBytes int) ([]bundle.Part, error) {
	isFirst, remainingBytes := m.selectPartialLimit(maxBytes)
	var inputs []bundle.Part
	addInputs := func(newParts ...bundle.Part) {
		for _, part := range newParts {
			inputs, m.includedPaths[part.Path], remainingBytes = append(inputs, part), true, remainingBytes-len(part.Text)-len(part.Path)
		}
	}
	for _, pattern := range slices.Concat(m.Subscription.Paths, m.Subscription.Reads) {
		if len(m.request.OmittedParts) == 0 {
			matchingParts, size, err := m.readMatchingParts(pattern, m.includedPaths, remainingBytes)
			if err != nil {
				return nil, err
			}
			// On a first wake, the start of an oversized pattern is better than none of it.
			isOversized := size > remainingBytes
			if !isOversized || isFirst && remainingBytes > min(maxBytes, firstPartialBytes)/2 {
				addInputs(matchingParts...)
			}
			if !isOversized {
				continue
			}
		}
		m.request.OmittedParts = append(slices.Clip(m.request.OmittedParts), string(pattern))
	}
	m.isWhole = !slices.Contains(m.request.OmittedParts, string(slices.Concat(m.Subscription.Paths, m.Subscription.Reads, []config.Pattern{""})[0]))
	changedPaths := map[string]bool{}
	for _, diff := range m.request.ListFiles(bundle.Diff) {
		changedPaths[diff.Path] = !isFirst
	}
	for _, part := range parts {
		if part.Kind == bundle.Input && !m.includedPaths[part.Path] && (m.isDisputed(part.Path) || changedPaths[part.Path] && len(part.Text) < remainingBytes) {
			addInputs(part)
		}
	}
	if !isFirst && len(m.request.OmittedParts) > 0 && strings.HasSuffix(m.Target, "/") {
		parts = m.omitUnmentionedFiles(parts, inputs)
	}
	return append(inputs, slices.DeleteFunc(parts, func(part bundle.Part) bool {
		return part.Kind == bundle.Input || part.Kind == bundle.Diff && (isFirst || !m.includedPaths[part.Path] && m.Snapshot.GetLock(part.Path).Exists())
	})...), nil
}

// omitUnmentionedFiles removes from parts the task's own files that are not in dispute, and whose title is in none of inputs.
func (m *modelBundle) omitUnmentionedFiles(parts, inputs []bundle.Part) []bundle.Part {
	var inputText strings.Builder
	for _, input := range inputs {
		inputText.WriteString(normalizeWords(input.Text))
	}
	m.request.OmittedParts = append(m.request.OmittedParts, m.Target)
	return slices.DeleteFunc(parts, func(part bundle.Part) bool {
		return part.Kind == bundle.Current && !m.isDisputed(part.Path) && !strings.Contains(inputText.String(), normalizeWords(readTitle(part.Text)))
	})
}

func (w *artifactWake) isDisputed(path string) bool {
	return slices.ContainsFunc(w.disputes, func(flag state.Flag) bool {
		return w.mustAddress(&flag) && (flag.Target == path || flag.AgainstPath == path || flag.RevisePath == path)
	})
}

// readMentionedParts returns the files of the task's `mentions` whose title occurs in an input that is not shared.
func (m *modelBundle) readMentionedParts(maxBytes int) (mentionedParts []bundle.Part, err error) {
	if len(m.Subscription.Mentions) == 0 {
		return nil, nil
	}
	var inputText strings.Builder
	for _, part := range m.request.Parts {
		if part.Kind == bundle.Input && !part.Shared && m.includedPaths[part.Path] {
			inputText.WriteString(normalizeWords(part.Text))
		}
	}
	for _, pattern := range m.Subscription.Mentions {
		candidates, _, err := m.readMatchingParts(pattern, m.includedPaths, maxMentionableBytes)
		if err != nil {
			return nil, err
		}
		for _, part := range candidates {
			if title := normalizeWords(readTitle(part.Text)); len(part.Text) < maxBytes && strings.TrimSpace(title) != "" && strings.Contains(inputText.String(), title) {
				mentionedParts, maxBytes, m.includedPaths[part.Path] = append(mentionedParts, part), maxBytes-len(part.Text), true
			}
		}
	}
	return mentionedParts, nil
}

// readTitle returns the first line of text, without Markdown's heading marks.
func readTitle(text string) string {
	title, _, _ := strings.Cut(strings.TrimLeft(text, "# \n"), "\n")
	return title
}

// normalizeWords returns the lower-case words of text, each with a space on both sides.
func normalizeWords(text string) string {
	return " " + strings.Join(strings.FieldsFunc(strings.ToLower(text), func(r rune) bool { return !unicode.In(r, unicode.L, unicode.N, unicode.M) }), " ") + " "
}

// selectSections replaces the skill and the rubric among parts with their general text and the section for the task.
func (w *artifactWake) selectSections(parts []bundle.Part) (selectedParts []bundle.Part) {
	taskNames := w.Department.ListTaskNames()
	var mandateParts []bundle.Part
	for _, part := range parts {
		if part.Kind != bundle.Skill && part.Kind != bundle.Rubric {
			selectedParts = append(selectedParts, part)
			continue
		}
		if skill, err := config.ParseSkill(part.Path, part.Text); err == nil && part.Kind == bundle.Skill {
			part.Text = skill.Body
		}
		generalText, taskText := config.SplitSections(part.Text, w.Subscription.Name, taskNames)
		for _, text := range []string{generalText, taskText} {
			if text != "" {
				mandateParts = append(mandateParts, bundle.Part{Kind: part.Kind, Path: part.Path, Text: text})
			}
		}
	}
	return append(mandateParts, selectedParts...)
}

func (m *modelBundle) describeAssignment(role events.Role) prompt.Assignment {
	request := m.request
	return prompt.Assignment{
		Role: role, IssuesRulings: m.issuesRulings(), IsReviewOnly: m.Target == "", RoutesNotes: m.issuesRulings() && m.Subject == state.ProjectSubject,
		MayFlag: m.Department.CanEmit(events.FlagRaised), MayAsk: m.Department.CanEmit(events.AskOpened),
		HasTreatments: len(m.Subscription.Directions) > 0, PresentsTreatments: len(request.Directions) > 0,
		HasHistory: len(request.Disputes)+len(request.Questions)+len(request.Undone)+len(request.Raised)+len(request.OmittedParts) > 0,
		Offers:     m.selectOfferPolicy(role),
	}
}

// selectOfferPolicy invites an OFFER from a task with `offers = true` that has read the whole work, until its department has made
// one at that gate or the gate closes. In a council without such a task, every generator may make one.
func (m *modelBundle) selectOfferPolicy(role events.Role) prompt.OfferPolicy {
	if role != events.Generator || !m.mayOffer() {
		return prompt.NoOffer
	}
	council := m.Snapshot.Council()
	if !slices.ContainsFunc(council.ListOrderedTasks(), func(task config.OrderedTask) bool { return task.InvitesOffers }) {
		return prompt.OptionalOffer
	}
	if m.Subscription.InvitesOffers && m.isWhole && m.Snapshot.GetGate(m.Gate).ClosedAt == 0 && m.Snapshot.CountRemainingOffers(m.Department.Name, m.Gate) > 0 {
		return prompt.InvitedOffer
	}
	return prompt.NoOffer
}
