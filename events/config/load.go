package config

import (
	"errors"
	"io/fs"
	"reflect"
	"slices"
	"strings"

	"spiral/events"
)

var settingsLocation = Location{File: events.SettingsFile}

// Load reads and validates a council, including its roster.
func Load(read Source) (*Council, error) {
	council, err := LoadUnsigned(read)
	if err != nil {
		return nil, err
	}
	if council.Roster, err = ReadRoster(read); err != nil {
		return nil, err
	}
	return council, council.checkRoster()
}

// LoadUnsigned reads and validates a council that has no roster, such as a template. Its error lists every problem.
func LoadUnsigned(read Source) (*Council, error) {
	report := Report{Files: read}
	council := report.LoadCouncil(nil)
	if err := report.ListSortedProblems().Err(); err != nil {
		return nil, err
	}
	return council, nil
}

// LoadCouncil reads a council without its roster, and records its problems. If there are errors, the result has only the parts
// that could be read. paths lists the files, if they are known; it needs only those in departments/.
func (r *Report) LoadCouncil(paths []string) *Council {
	council, directoryNames := new(Council), listDepartmentDirectories(paths)
	var isDecoded bool
	if council.Settings, isDecoded = r.readSettings(); council.Format > Format {
		return new(Council)
	} else if !isDecoded {
		// Check each department by itself. Without gates, the gates of its tasks are not checked.
		council.Settings = Settings{Format: Format, Model: ScriptedModel, Order: directoryNames}
	}
	for _, name := range directoryNames {
		if !slices.Contains(council.Order, name) && len(council.Order) > 0 {
			r.AddWarning(settingsLocation.WithKey("departments"), "Add the name to the list, or delete the directory.",
				"`departments` omits %q, so %s/%s/ is not used", name, events.DepartmentsDir, name)
		}
	}
	for _, name := range council.Order {
		department := r.readDepartment(name, &council.Settings, directoryNames)
		r.checkWrites(council, &department)
		for _, task := range department.Tasks {
			if !council.IsTaskEnabled(name, &task) {
				department.DisabledTaskNames = append(department.DisabledTaskNames, task.Name)
			}
		}
		department.Tasks = slices.DeleteFunc(department.Tasks, func(task Subscription) bool { return slices.Contains(department.DisabledTaskNames, task.Name) })
		council.Departments = append(council.Departments, department)
	}
	if council.Format >= 3 {
		council.addDefaultProducer()
	}
	// The remaining rules concern all departments, so an unreadable file would cause false errors.
	if r.checkPowers(council); r.Problems.CountErrors() == 0 {
		r.Add(settingsLocation.WithKey("departments"), council.checkProducer())
		r.Add(settingsLocation.WithKey("routing"), council.checkSteps())
	}
	return council
}

// listDepartmentDirectories returns the sorted names of the directories that have a skill or subscriptions among paths.
func listDepartmentDirectories(paths []string) (names []string) {
	for _, path := range paths {
		relativePath, isDepartmentFile := strings.CutPrefix(path, events.DepartmentsDir+"/")
		if name, file, _ := strings.Cut(relativePath, "/"); isDepartmentFile && (file == SkillFile || file == subscriptionsFile) {
			names = append(names, name)
		}
	}
	slices.Sort(names)
	return slices.Compact(names)
}

// readFile decodes the TOML file at path into destination, and reports whether it has done so. A missing optional file is empty.
func (r *Report) readFile[T any](path string, format int, isOptional bool, destination *T) (isDecoded bool) {
	text, err := r.Files.readText(path)
	if err != nil && (!isOptional || !errors.Is(err, fs.ErrNotExist)) {
		r.Add(Location{File: path}, err)
		return false
	}
	isDecoded = r.decodeText(path, text, destination)
	r.normalizePatterns(reflect.ValueOf(destination), Location{File: path}, format)
	return isDecoded
}

func (r *Report) checkWrites(council *Council, department *Department) {
	for _, other := range council.Departments {
		for _, pattern := range department.Writes {
			i := slices.IndexFunc(other.Writes, pattern.Overlaps)
			if i < 0 {
				continue
			}
			hint := "Give each department its own files or directories."
			if narrowedPattern := pattern.ExcludeOverlap(other.Writes[i]); narrowedPattern != pattern {
				hint = "Write \"" + string(narrowedPattern) + "\" instead."
			} else if narrowedPattern := other.Writes[i].ExcludeOverlap(pattern); narrowedPattern != other.Writes[i] {
				hint = "In " + other.Name + ", write \"" + string(narrowedPattern) + "\" instead."
			}
			r.AddError(department.locateWrites(pattern), hint, "%s writes %q, which overlaps %q of %s; a path can have only one writer", department.Name, pattern, other.Writes[i], other.Name)
		}
	}
}

func (r *Report) checkPowers(council *Council) {
	for i := range council.Departments {
		department := &council.Departments[i]
		for _, power := range department.Powers {
			if firstHolder := council.FindDepartmentWithPower(power); firstHolder != department {
				r.AddError(Location{File: department.FilePath(allowlistFile), Key: "powers"}, "Remove it from one of the two.", "%s already has the power %q", firstHolder.Name, power)
			}
		}
	}
}

func (c *Council) checkProducer() error {
	if c.FindDepartmentWithPower(Producer) == nil {
		return newFileError(events.SettingsFile, "one department needs powers = [%q], to open and close the gates", Producer)
	}
	return nil
}
