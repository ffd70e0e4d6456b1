package config

import (
	"errors"
	"io/fs"
	"slices"
	"strings"

	"spiral/events"
)

// The files of a department directory.
const (
	SkillFile         = "SKILL.md"
	ScriptsDir        = "scripts/"
	ReferencesDir     = "references/"
	RubricFile        = "rubric.md"
	allowlistFile     = "allowlist.toml"
	subscriptionsFile = "subscriptions.toml"
)

// maxDescriptionLength is the maximum length of a skill description, as set by the Agent Skills specification.
const maxDescriptionLength = 1024

// Power is a privilege that a department has beyond writing its own artifacts.
type Power string

// The powers.
const (
	Producer Power = "producer"
	Director Power = "director"
)

// Department is the configuration in one directory under departments/.
type Department struct {
	Name string
	// Description is the description from the department's SKILL.md.
	Description string
	Allowlist
	Tasks []Subscription
	// DisabledTaskNames lists the tasks of subscriptions.toml that [Settings.IsTaskEnabled] excludes from Tasks.
	DisabledTaskNames []string
	// IsImplicit is true for the default Producer, which has no directory.
	IsImplicit bool
	// IsIncomplete is true if an error in its files may hide tasks or their captures. It is false in a valid council.
	IsIncomplete bool
	// HasDerivedWrites is true if Writes lists the targets of Tasks.
	HasDerivedWrites bool
}

// Allowlist is the content of allowlist.toml.
type Allowlist struct {
	Writes []Pattern     `toml:"writes"`
	Emits  []events.Type `toml:"emits"`
	Powers []Power       `toml:"powers"`
	// Scripts are the files in the department's scripts/ that its models may run.
	Scripts []string `toml:"scripts"`
	// Servers are the MCP servers whose tools its models may call.
	Servers []Server `toml:"server"`
	// Tools are the media tools that the department may use.
	Tools []events.MediaTool `toml:"tools"`
}

// FilePath returns the project path of the file name in the department's directory.
func (d *Department) FilePath(name string) string {
	return events.DepartmentsDir + "/" + d.Name + "/" + name
}

// IsDepartmentConfig reports whether path is a department's allowlist.toml or subscriptions.toml.
func IsDepartmentConfig(path string) bool {
	return strings.HasSuffix(path, "/"+allowlistFile) || strings.HasSuffix(path, "/"+subscriptionsFile)
}

// HasPower reports whether the department's allowlist grants power.
func (d *Department) HasPower(power Power) bool { return slices.Contains(d.Powers, power) }

// CanWrite reports whether the department may write path.
func (d *Department) CanWrite(path string) bool {
	return !events.IsConfig(path) && MatchAny(d.Writes, path)
}

// CanEmit reports whether the department may append an event of type t.
func (d *Department) CanEmit(t events.Type) bool {
	switch t.Permission() {
	case events.Always:
		return true
	case events.IfProducer:
		return d.HasPower(Producer)
	case events.IfDirector:
		return d.HasPower(Director)
	case events.IfHasSteps:
		return slices.ContainsFunc(d.Tasks, func(task Subscription) bool { return task.Kind() == StepKind })
	case events.IfHasTools:
		return len(d.Tools) > 0
	case events.IfListedOrProducer:
		return slices.Contains(d.Emits, t) || d.HasPower(Producer)
	case events.IfListedOrCommits:
		return slices.Contains(d.Emits, t) || slices.Contains(d.Emits, events.ArtifactCommitted)
	default:
		return slices.Contains(d.Emits, t)
	}
}

// FindTask returns the subscription of that name, or nil.
func (d *Department) FindTask(name string) *Subscription {
	return findFirst(d.Tasks, func(task *Subscription) bool { return task.Name == name })
}

// subscriptionList is the content of subscriptions.toml.
type subscriptionList struct {
	Tasks []Subscription `toml:"task"`
}

// LocateTask returns the location of task in subscriptions.toml.
func (d *Department) LocateTask(task *Subscription) Location {
	return Location{File: d.FilePath(subscriptionsFile), Table: "task", Index: max(task.TableIndex, 0)}
}

// locateWrites returns the location that gives the department pattern to write.
func (d *Department) locateWrites(pattern Pattern) Location {
	if task := findFirst(d.Tasks, func(task *Subscription) bool { return task.Target == pattern }); d.HasDerivedWrites && task != nil {
		return d.LocateTask(task).WithKey("target")
	}
	return Location{File: d.FilePath(allowlistFile)}.WithValue("writes", pattern)
}

// readDepartment reads the department name. directoryNames lists the directories that exist, if they are known.
func (r *Report) readDepartment(name string, settings *Settings, directoryNames []string) Department {
	d := Department{Name: name, IsIncomplete: true}
	skillText, err := r.Files.readText(d.FilePath(SkillFile))
	if errors.Is(err, fs.ErrNotExist) && !slices.Contains(directoryNames, name) {
		hint := "Add the file, or remove the name."
		if similarName := FindSimilar(name, directoryNames); similarName != "" {
			hint = DescribeChoices(name, directoryNames)
		}
		r.AddError(settingsLocation.WithValue("departments", name), hint, "`departments` lists %q, but %s does not exist", name, d.FilePath(SkillFile))
		return d
	}
	var skill Skill
	if err == nil {
		skill, err = ParseSkill(d.FilePath(SkillFile), skillText)
	}
	r.Add(Location{File: d.FilePath(SkillFile)}, err)
	d.Description = skill.ShortDescription()
	errorCount := len(r.Problems)
	if r.readAllowlist(&d, settings.Format); len(r.Problems) > errorCount && len(d.Writes) == 0 {
		d.Writes = nil // derive `writes`, so that no target is reported as well
	}
	var subscriptions subscriptionList
	errorCount = len(r.Problems)
	if !r.readFile(d.FilePath(subscriptionsFile), settings.Format, settings.Format >= 3 && len(d.Powers) > 0, &subscriptions) {
		return d
	}
	for i := range subscriptions.Tasks {
		subscriptions.Tasks[i].TableIndex = i
	}
	if d.Tasks = subscriptions.Tasks; settings.Format >= 3 {
		d.applyTaskDefaults()
	}
	r.checkTasks(&d, settings)
	d.IsIncomplete = len(r.Problems) > errorCount
	if settings.Format >= 3 {
		rubric, _ := r.Files.readText(d.FilePath(RubricFile)) // the rubric is optional
		d.deriveInstructionKeys(skill.Body, rubric)
	}
	return d
}

func (r *Report) checkTasks(d *Department, settings *Settings) {
	rulingTaskCount := 0
	for i := range d.Tasks {
		if r.checkTask(d, &d.Tasks[i], settings); d.Tasks[i].IsRulingTask(d) {
			rulingTaskCount++
		}
	}
	if file := d.FilePath(subscriptionsFile); d.HasPower(Director) && rulingTaskCount != 1 {
		r.Add(Location{File: file}, newFileError(file, "the Director needs exactly one task with events = [%q]", events.FlagRaised))
	}
}

func (r *Report) readAllowlist(d *Department, format int) {
	file := Location{File: d.FilePath(allowlistFile)}
	d.Emits = []events.Type{events.ArtifactCommitted, events.FlagRaised, events.AskOpened, events.OfferMade}
	r.readFile(file.File, format, format >= 3, &d.Allowlist)
	for _, pattern := range d.Writes {
		if firstComponent, _, _ := strings.Cut(string(pattern), "/"); firstComponent != "*" && events.IsConfig(firstComponent) {
			r.AddError(file.WithValue("writes", pattern), "Remove the pattern.", "only an owner may write %q", pattern)
		}
	}
	for _, t := range d.Emits {
		if !t.IsValidInFormat(format) {
			r.AddError(file.WithValue("emits", t), suggestEventType(t), "`emits` has the unknown event type %q", t)
		}
	}
	for _, script := range d.Scripts {
		if _, err := r.Files(d.FilePath(ScriptsDir + script)); err != nil || strings.Contains(script, "..") {
			r.AddError(file.WithValue("scripts", script), "Add the file, or remove the name.", "`scripts` names %q, which is not a file in %s", script, d.FilePath(ScriptsDir))
		}
	}
	for i := range d.Servers {
		if problem := d.findServerProblem(&d.Servers[i], format, r.Files); problem != "" {
			r.AddError(Location{File: file.File, Table: "server", Index: i}, commandHint, "server %q %s", d.Servers[i].Name, problem)
		}
	}
	for _, tool := range d.Tools {
		if !tool.IsValid() {
			r.AddError(file.WithValue("tools", tool), "Use "+mediaTools+".", "invalid tool %q", tool)
		}
	}
	for _, power := range d.Powers {
		if power != Producer && power != Director {
			r.AddError(file.WithValue("powers", power), DescribeChoices(string(power), []string{string(Producer), string(Director)}), "invalid power %q", power)
		}
	}
}

func suggestEventType(unknownType events.Type) (hint string) {
	var names []string
	for _, t := range events.ListTypes() {
		if !t.IsBookkeeping() && t != unknownType {
			names = append(names, string(t))
		}
	}
	if FindSimilar(string(unknownType), names) == "" {
		return "Use one of the types that docs/log-format.md lists."
	}
	return DescribeChoices(string(unknownType), names)
}

// ListTaskNames returns the names of the department's tasks, including the disabled ones, which also have sections in its skill.
func (d *Department) ListTaskNames() (names []string) {
	for _, task := range d.Tasks {
		names = append(names, task.Name)
	}
	return append(names, d.DisabledTaskNames...)
}
