package config

import (
	"reflect"
	"slices"
	"strings"

	"spiral/events"
	"spiral/events/config/tomledit"
)

// The defaults of format 3.
const (
	defaultGateName    = "done"
	defaultRulingsPath = "rulings/"
)

// applyTaskDefaults adds the Director's ruling task if it is missing, and derives `writes` from the targets if it is not set.
func (d *Department) applyTaskDefaults() {
	if d.HasPower(Director) && !slices.ContainsFunc(d.Tasks, func(task Subscription) bool { return task.IsRulingTask(d) }) {
		d.Tasks = slices.Insert(d.Tasks, 0, Subscription{Name: "rule", Events: []events.Type{events.FlagRaised}, Target: defaultRulingsPath, TableIndex: -1})
		if d.Writes != nil && !d.CanWrite(defaultRulingsPath+"file") {
			d.Writes = append(d.Writes, defaultRulingsPath)
		}
	}
	d.HasDerivedWrites = d.Writes == nil
	for i := range d.Tasks {
		task := &d.Tasks[i]
		if task.normalizeCaptures(); d.HasDerivedWrites && task.Target != "" {
			d.Writes = append(d.Writes, task.Target)
		}
	}
}

// addDefaultProducer gives a council without a Producer one: the department named "producer", which it adds if necessary.
func (c *Council) addDefaultProducer() {
	if c.FindDepartmentWithPower(Producer) != nil {
		return
	}
	if c.FindDepartment(string(Producer)) == nil {
		c.Order = append(c.Order, string(Producer))
		c.Departments = append(c.Departments, Department{Name: string(Producer), Description: "Opens and closes the gates.", IsImplicit: true})
	}
	department := c.FindDepartment(string(Producer))
	department.Powers = append(department.Powers, Producer)
}

// normalizePatterns validates the captures of each pattern in value, which was decoded from location. Before format 3, = was an
// ordinary character in a capture's name, so it is replaced.
func (r *Report) normalizePatterns(value reflect.Value, location Location, format int) {
	switch value.Kind() {
	case reflect.Pointer:
		r.normalizePatterns(value.Elem(), location, format)
	case reflect.Struct:
		if location.Table == "" {
			location.Table = location.Key
		}
		for field, fieldValue := range value.Fields() {
			r.normalizePatterns(fieldValue, location.WithKey(field.Tag.Get("toml")), format)
		}
	case reflect.Slice:
		for i := range value.Len() {
			if location.Table == "" && value.Index(i).Kind() == reflect.Struct {
				location.Index = i
			}
			r.normalizePatterns(value.Index(i), location, format)
		}
	case reflect.String:
		if value.Type() != reflect.TypeFor[Pattern]() {
			return
		}
		pattern := value.String()
		if start, end := strings.Index(pattern, "{"), strings.Index(pattern, "}"); format < 3 && start >= 0 {
			value.SetString(pattern[:start] + strings.ReplaceAll(pattern[start:end], "=", "_") + pattern[end:])
		}
		if problem := Pattern(pattern).findCaptureProblem(format); problem != "" {
			r.AddError(location.WithValue(location.Key, pattern), "Correct the pattern; docs/councils.md gives the syntax.", "%s", problem)
		}
	}
}

// WithTemplateDefaults returns a council's spiral.toml as a new project has it: with the current format, and with the scripted
// model if it names neither a model nor a template.
func WithTemplateDefaults(text string) string {
	document, err := tomledit.Parse(text)
	if err != nil {
		return text
	}
	root := document.FindTable("")
	if root.FindEntry("format") == nil {
		text = WithSetting(text, "", "format", Format)
	}
	if root.FindEntry("model") == nil && root.FindEntry("template") == nil {
		text = WithSetting(text, "", "model", ScriptedModel)
	}
	return WithCurrentFormat(text)
}
