package export

import (
	_ "embed"
	"html/template"
	"io"
	"slices"

	"spiral/templates/film/breakdown"
	"spiral/templates/film/production"
	"spiral/templates/film/screenplay"
)

//go:embed office.html
var officeTemplates string

// daysPerTable is the number of day columns that fit across a landscape page.
const daysPerTable = 15

// writeOfficePage writes the named report as a printable HTML page.
func writeOfficePage(writer io.Writer, name string, data *officeData) error {
	page, err := template.New("").Funcs(template.FuncMap{
		"formatEighths": breakdown.FormatEighths, "sumEighths": production.SumEighths, "joinIDs": joinIDs,
		"increment": func(index int) int { return index + 1 }, "groupElements": groupElements, "chooseStripClass": chooseStripClass,
	}).Parse(officeTemplates)
	if err != nil {
		return err
	}
	return page.ExecuteTemplate(writer, name, data)
}

// groupElements splits elements, which are sorted by category, into one slice for each category.
func groupElements(elements []production.Element) (groups [][]production.Element) {
	for i, element := range elements {
		if i == 0 || element.Category != elements[i-1].Category {
			groups = append(groups, nil)
		}
		groups[len(groups)-1] = append(groups[len(groups)-1], element)
	}
	return groups
}

// chooseStripClass returns the CSS class that gives a strip its conventional colour.
func chooseStripClass(scene *production.Scene) string {
	switch isInterior := scene.Setting == screenplay.Interior || scene.Setting == ""; {
	case scene.IsNight() && isInterior:
		return "interior-night"
	case scene.IsNight():
		return "exterior-night"
	case isInterior:
		return "interior-day"
	}
	return "exterior-day"
}

// dayTable is the part of a day out of days that fits across one page.
type dayTable struct {
	// DayIndexes are the table's columns.
	DayIndexes []int
	// Engagements has the parts that work or are held on one of those days.
	Engagements []production.Engagement
}

// ListDayTables splits the day out of days into tables of at most daysPerTable days.
func (d *officeData) ListDayTables() (tables []dayTable) {
	engagements := d.ListEngagements(d.Days)
	for start := 0; start < len(d.Days); start += daysPerTable {
		end := min(start+daysPerTable, len(d.Days))
		table := dayTable{Engagements: slices.DeleteFunc(slices.Clone(engagements), func(e production.Engagement) bool { return e.FirstDay > end || e.LastDay <= start })}
		for dayIndex := start; dayIndex < end; dayIndex++ {
			table.DayIndexes = append(table.DayIndexes, dayIndex)
		}
		tables = append(tables, table)
	}
	return tables
}
