package actions

import (
	"cmp"
	"errors"

	"spiral/events/config"
)

// CouncilCheck validates the parts of a council that depend on the running program, such as which models exist. The council may be
// incomplete, so that one report has all errors.
type CouncilCheck func(council *config.Council, files config.Source) error

// LoadCouncil reads a council, and records in report its problems and those that check finds. paths is as in
// [config.Report.LoadCouncil]. The error is one of check that does not concern a file.
func (check CouncilCheck) LoadCouncil(report *config.Report, paths []string) (*config.Council, error) {
	council := report.LoadCouncil(paths)
	err := check(council, report.Files)
	if problems, hasProblems := errors.AsType[config.Problems](err); hasProblems {
		report.Problems = append(report.Problems, problems...)
		return council, nil
	}
	return council, err
}

// LoadValidCouncil is like [CouncilCheck.LoadCouncil], but returns an error that lists the problems unless all are warnings.
func (check CouncilCheck) LoadValidCouncil(files config.Source, paths []string) (*config.Council, error) {
	report := &config.Report{Files: files}
	council, err := check.LoadCouncil(report, paths)
	return council, cmp.Or(report.ListSortedProblems().Err(), err)
}
