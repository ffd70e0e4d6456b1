package film_test

import (
	"io/fs"
	"maps"
	"slices"
	"testing"

	"spiral/events"
	"spiral/events/bundle"
	"spiral/events/config"
	"spiral/templates/film"
	"spiral/templates/film/rules"
	"spiral/templates/film/screenplay"
)

// project simulates the council on in-memory files, using the real subscriptions, rules and checks.
type project struct {
	t          *testing.T
	council    *config.Council
	textByPath map[string]string
	// lastInputsByTask contains the inputs of each task's last wake.
	lastInputsByTask    map[events.TaskID][]bundle.Part
	disputesByTask      map[events.TaskID][]bundle.Dispute
	isRevisionDueByTask map[events.TaskID]bool
	questions           []bundle.Question
	// flags holds every raised FLAG and its ruling.
	flags []bundle.Dispute
	// callCount and requestBytes are the number and the total size of the requests of tasks that code does not perform.
	callCount, requestBytes int
}

func readCouncilFile(path string) ([]byte, error) { return fs.ReadFile(film.CouncilFS(), path) }

func newProject(t *testing.T, script, brief, aspect string) *project {
	t.Helper()
	council, err := config.LoadUnsigned(readCouncilFile)
	if err != nil {
		t.Fatal(err)
	}
	importedFiles, _, err := film.ImportScreenplay("test", []byte(script), nil)
	if err != nil {
		t.Fatal(err)
	}
	p := &project{t: t, council: council, textByPath: map[string]string{}, lastInputsByTask: map[events.TaskID][]bundle.Part{},
		disputesByTask: map[events.TaskID][]bundle.Dispute{}, isRevisionDueByTask: map[events.TaskID]bool{},
		questions: []bundle.Question{{Question: "What aspect ratio is the film?", Answer: aspect}}}
	for _, file := range importedFiles {
		p.textByPath[file.Path] = file.Text
	}
	if brief != "" {
		p.textByPath["brief/brief.md"] = brief
	}
	return p
}

// departmentTask is a subscription with the name of its department.
type departmentTask struct {
	department string
	*config.Subscription
}

// runUntilIdle wakes the due tasks in the order of their stages, and repeats that until no task is due.
func (p *project) runUntilIdle() *project {
	p.t.Helper()
	p.callCount, p.requestBytes = 0, 0
	var tasks []departmentTask
	for department, subscription := range p.council.ListSubscriptions() {
		tasks = append(tasks, departmentTask{department.Name, subscription})
	}
	slices.SortStableFunc(tasks, func(a, b departmentTask) int { return a.Stage - b.Stage })
	for range 100 {
		hasWoken := false
		for _, task := range tasks {
			hasWoken = p.wakeSubjects(task.department, *task.Subscription) || hasWoken
		}
		if !hasWoken {
			return p
		}
	}
	p.t.Fatal("the council did not converge in 100 iterations")
	return nil
}

func (p *project) wakeSubjects(department string, task config.Subscription) (hasWoken bool) {
	paths := slices.Sorted(maps.Keys(p.textByPath))
	for _, subject := range listSubjects(task, paths) {
		id, inputs := events.NewTaskID(department, task.Name, subject), p.collectParts(bundle.Input, paths, subject, task.Paths...)
		if slices.EqualFunc(inputs, p.lastInputsByTask[id], bundle.Part.HasSameContent) && !p.isRevisionDueByTask[id] {
			continue
		}
		if task.Target != "" && task.Code != config.AllByCode {
			p.countCall(department, inputs, p.lastInputsByTask[id], task.IsPartial)
		}
		p.lastInputsByTask[id], hasWoken = inputs, true
		p.wakeTask(id, &bundle.Request{Department: department, Task: task.Name, Subject: subject, Target: task.Target.Expand(subject),
			Parts:    slices.Concat(inputs, p.collectParts(bundle.Input, paths, subject, task.Reads...), p.collectParts(bundle.Current, paths, subject, task.Target)),
			Disputes: p.disputesByTask[id], Questions: p.questions}, task.Checks)
	}
	return hasWoken
}

// countCall adds one call to callCount, and its skill and inputs to requestBytes. If isPartial is set, it omits lastInputs.
func (p *project) countCall(department string, inputs, lastInputs []bundle.Part, isPartial bool) {
	skill, _ := readCouncilFile("departments/" + department + "/SKILL.md")
	p.callCount, p.requestBytes = p.callCount+1, p.requestBytes+len(skill)
	for _, input := range inputs {
		if !isPartial || !slices.ContainsFunc(lastInputs, input.HasSameContent) {
			p.requestBytes += len(input.Path) + len(input.Text)
		}
	}
}

func listSubjects(task config.Subscription, paths []string) []string {
	if task.Capture() == "" {
		return []string{""}
	}
	var subjects []string
	for _, path := range paths {
		if subject, ok := task.Paths[0].Match(path); ok {
			subjects = append(subjects, subject)
		}
	}
	return slices.Compact(subjects)
}

func (p *project) collectParts(kind bundle.Kind, paths []string, subject string, patterns ...config.Pattern) []bundle.Part {
	var parts []bundle.Part
	for _, pattern := range patterns {
		prefix := pattern.Prefix(subject)
		start, _ := slices.BinarySearch(paths, prefix)
		end, _ := slices.BinarySearch(paths, prefix+"\xff")
		for _, path := range paths[start:end] {
			if _, isScene := screenplay.SceneName(path); pattern.MatchesSubject(path, subject) {
				parts = append(parts, bundle.Part{Kind: kind, Path: path, Text: p.textByPath[path], ByPerson: isScene})
			}
		}
	}
	return parts
}

func (p *project) wakeTask(id events.TaskID, request *bundle.Request, checks []string) {
	if request.Target != "" {
		if hasChanged := p.runGenerator(request); !hasChanged && p.isRevisionDueByTask[id] {
			p.t.Errorf("%s changed nothing for a dispute that required a revision", id)
		}
	}
	delete(p.isRevisionDueByTask, id)
	for _, name := range checks {
		verdict := film.NewTemplate().Checks[name](request)
		for _, finding := range verdict.Findings {
			p.t.Errorf("%s: %s", finding.Path, finding.Problem)
		}
		for _, flag := range verdict.Flags {
			p.ruleOnFlag(flag)
		}
	}
}

func (p *project) runGenerator(request *bundle.Request) (hasChanged bool) {
	answer, err := rules.AnswerRequest(request)
	if err != nil {
		p.t.Fatal(err)
	}
	for _, file := range answer.Files {
		if _, isMatch := config.Pattern(request.Target).Match(file.Path); !isMatch || file.Text == "" {
			p.t.Errorf("%s is empty, or outside %s", file.Path, request.Target)
		}
		hasChanged, p.textByPath[file.Path] = hasChanged || p.textByPath[file.Path] != file.Text, file.Text
		request.Parts = append(request.Parts, bundle.Part{Kind: bundle.Proposed, Path: file.Path, Text: file.Text})
	}
	for _, path := range answer.Delete {
		delete(p.textByPath, path)
	}
	request.Deleted = answer.Delete
	return hasChanged || len(answer.Delete) > 0
}

func (p *project) ruleOnFlag(flag bundle.Flag) {
	dispute := bundle.Dispute{Number: 1, Flag: flag}
	inputs := p.collectParts(bundle.Input, slices.Sorted(maps.Keys(p.textByPath)), "", config.Pattern(flag.Target), config.Pattern(flag.Against), "brief/terms.md")
	answer, err := rules.AnswerRequest(&bundle.Request{Department: "director", Task: "rule", Subject: flag.Target, Parts: inputs,
		Disputes: []bundle.Dispute{dispute}})
	if err != nil {
		p.t.Fatal(err)
	}
	dispute.Decision, dispute.Ruling, dispute.Revise = answer.Rulings[0].Decision, answer.Rulings[0].Reason, answer.Rulings[0].Revise
	p.flags = append(p.flags, dispute)
	if dispute.Decision == events.Uphold {
		p.assignDispute(dispute.Revise, dispute)
	}
}

func (p *project) addNote(path, text string) *project {
	p.assignDispute(path, bundle.Dispute{By: "ada", ByPerson: true, Target: path, Reason: text})
	return p.runUntilIdle()
}

func (p *project) assignDispute(path string, dispute bundle.Dispute) {
	id := p.council.FindWriterTask(path)
	p.disputesByTask[id], p.isRevisionDueByTask[id] = append(p.disputesByTask[id], dispute), true
}
