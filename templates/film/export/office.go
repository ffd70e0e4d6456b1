package export

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"math"
	"path/filepath"
	"strconv"
	"strings"

	"spiral/events"
	"spiral/events/config"
	"spiral/events/fault"
	"spiral/harness/assets"
	"spiral/render/sheet"
	"spiral/templates"
	"spiral/templates/film/artifact"
	"spiral/templates/film/breakdown"
	"spiral/templates/film/production"
	"spiral/templates/film/screenplay"
)

const (
	csvOption         = "csv"
	pagesPerDayOption = "pages-per-day"
	scheduleOption    = "schedule"
	// defaultPagesPerDay is a usual rate for an independent feature.
	defaultPagesPerDay = "5"
	maxPagesPerDay     = 1000
)

// officeReport is one of the production office's documents.
type officeReport struct {
	// name is the subcommand, and the name of the HTML template.
	name, short string
	// isScheduled is true if the report needs shooting days.
	isScheduled bool
	buildRows   func(*officeData) [][]string
}

// officeData is the input of an officeReport.
type officeData struct {
	*production.Film
	Days []production.Day
	// Event is the short ID of the log's latest event.
	Event string
}

func listOfficeExporters() (exporters []templates.Exporter) {
	for _, report := range []officeReport{
		{"breakdown", "Export each scene's breakdown sheet, as printable HTML or as CSV", false, buildBreakdownRows},
		{"stripboard", "Export the shooting schedule as a stripboard, as printable HTML or as CSV", true, buildStripboardRows},
		{"day-out-of-days", "Export each part's working days, as printable HTML or as CSV", true, buildDayOutOfDaysRows},
	} {
		options := []templates.Option{{Name: csvOption, Usage: "write CSV instead of HTML; the default if --out ends in .csv"}}
		if report.isScheduled {
			options = append(options,
				templates.Option{Name: pagesPerDayOption, Kind: templates.TextOption, Default: defaultPagesPerDay, Usage: "schedule at most `PAGES` of script a day"},
				templates.Option{Name: scheduleOption, Kind: templates.FileOption, Usage: "read the shooting order from `FILE`, with one day's scene numbers on each line"})
		}
		exporters = append(exporters, templates.Exporter{Name: report.name, DefaultName: report.name + ".html", Short: report.short, Options: options, Export: report.exportReport})
	}
	return exporters
}

func (r officeReport) exportReport(_ context.Context, request *templates.ExportRequest) (*templates.ExportResult, error) {
	film, err := readProductionFilm(request.Artifacts())
	if err != nil {
		return nil, err
	}
	data := &officeData{Film: film, Event: request.State.Head().ID.Short()}
	summary := fmt.Sprintf("%s, %s pages", events.FormatCount(len(film.ListScenesToShoot()), "scene"), breakdown.FormatEighths(production.SumEighths(film.Scenes)))
	if r.isScheduled {
		if data.Days, err = scheduleDays(film, request); err != nil {
			return nil, err
		}
		summary += ", " + events.FormatCount(len(data.Days), "shooting day")
	}
	isCSV := request.Options[csvOption] || strings.EqualFold(filepath.Ext(request.Output), ".csv")
	if isCSV {
		request.DefaultName = r.name + ".csv"
	}
	result, err := request.WriteFile(func(writer io.Writer, _ string) error {
		if isCSV {
			return sheet.WriteTable(writer, r.buildRows(data))
		}
		return writeOfficePage(writer, r.name, data)
	})
	if err != nil {
		return nil, err
	}
	if result.Summary = summary + "."; !r.isScheduled {
		result.Summary += " " + data.DescribeLimits()
	}
	return result, nil
}

// DescribeLimits returns a statement of what the breakdown omits.
func (d *officeData) DescribeLimits() string {
	if d.HasPropSheets {
		return "Elements come from the departments' sheets and from English keywords. Check the keywords, and add what the action only implies."
	}
	return "The project has no prop sheets, so things were found only by English keywords. Unusual things, and whatever the action only implies, are missing."
}

// scheduleDays returns the days of the person's schedule, followed by planned days for the scenes that it does not list.
func scheduleDays(film *production.Film, request *templates.ExportRequest) ([]production.Day, error) {
	pagesText := cmp.Or(request.Values[pagesPerDayOption], defaultPagesPerDay)
	pagesPerDay, err := strconv.ParseFloat(pagesText, 64)
	if isInRange := pagesPerDay >= 1.0/8 && pagesPerDay <= maxPagesPerDay; err != nil || !isInRange {
		return nil, fault.New(fault.Usage, "%s is %q, which is not a number from 0.125 to %d", pagesPerDayOption, pagesText, maxPagesPerDay).WithHint("Give a number such as 4.5.")
	}
	days, unlistedScenes, err := film.ParseSchedule(request.Values[scheduleOption])
	if err != nil {
		return nil, err
	}
	if len(days) > 0 && len(unlistedScenes) > 0 {
		request.Project.Warn(fault.New(fault.Failed, "the schedule does not list %s, such as %s; days were added from day %d",
			events.FormatCount(len(unlistedScenes), "scene"), unlistedScenes[0].Number, len(days)+1))
	}
	return append(days, production.PlanDays(unlistedScenes, int(math.Round(pagesPerDay*8)))...), nil
}

// readProductionFilm breaks down the project's current screenplay, which needs no run.
func readProductionFilm(project assets.Project) (*production.Film, error) {
	prefixes := append(production.SheetPaths(), "script/", screenplay.OrderPath, artifact.TermsPath, "continuity/scenes/", "sound/")
	// Read the roster only if a person wrote it. The council's may be older than the script, and is derived again.
	if project.State.GetLock(artifact.RosterPath).ByPerson {
		prefixes = append(prefixes, artifact.RosterPath)
	}
	files, err := readFiles(project, prefixes...)
	if err != nil {
		return nil, err
	}
	film := production.ReadFilm(files)
	if len(film.Scenes) == 0 {
		return nil, newNoScreenplayError()
	}
	return film, nil
}

// readFiles returns the project's files whose paths start with one of prefixes.
func readFiles(project assets.Project, prefixes ...string) (files []events.File, _ error) {
	for _, prefix := range prefixes {
		for lock := range project.State.ListLocks(prefix) {
			text, err := project.ReadText(lock.Blob)
			if err != nil {
				return nil, err
			}
			files = append(files, events.File{Path: lock.Path, Text: config.DecodeText([]byte(text))})
		}
	}
	return files, project.State.Err()
}

func newNoScreenplayError() error {
	return fault.New(fault.Failed, "the project has no screenplay yet").WithStep(fault.ImportSource)
}
