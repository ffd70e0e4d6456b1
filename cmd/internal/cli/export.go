package cli

import (
	"cmp"
	"context"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"spiral/events"
	"spiral/events/config"
	"spiral/events/fault"
	"spiral/events/query"
	"spiral/harness/project"
	"spiral/render/provenance"
	"spiral/templates"
)

// exportFlags are the flags of a template's export command.
type exportFlags struct{ output, certificate, certificateKey string }

func (a *app) newExportCommand() *cobra.Command {
	command := &cobra.Command{Use: "export", Short: "Export the project's work in formats that other programs read", Args: cobra.NoArgs, RunE: showHelp}
	command.AddCommand(a.newExportSkillsCommand(), a.newExportTrajectoryCommand())
	for _, exporter := range a.registry.Templates.ListExporters("") {
		command.AddCommand(a.newExporterCommand(exporter))
	}
	return command
}

func (a *app) newExporterCommand(exporter templates.Exporter) *cobra.Command {
	var flagValues exportFlags
	command := &cobra.Command{Use: exporter.Name, Short: exporter.Short, Long: exporter.Long, Args: cobra.NoArgs}
	flags := command.Flags()
	flags.StringVar(&flagValues.output, "out", "", "write to `PATH` instead of the project's "+templates.ExportsDirectory+"/"+exporter.DefaultName)
	if exporter.IsSigned {
		flags.StringVar(&flagValues.certificate, "certificate", "", "sign the Content Credentials with the PEM chain in `FILE` instead of a self-signed certificate")
		flags.StringVar(&flagValues.certificateKey, "certificate-key", "", "the `FILE` with the certificate's private key, if it is separate")
	}
	for _, option := range exporter.Options {
		if option.Kind == templates.BooleanOption {
			flags.Bool(option.Name, false, option.Usage)
		} else {
			flags.String(option.Name, option.Default, option.Usage)
		}
	}
	return a.bindQuery(command, func(ctx context.Context, timeline query.Timeline, _ []string) error {
		// Look up the exporter again, because the project's template may define a different exporter with the same name.
		exporters := a.registry.Templates.ListExporters(timeline.State.Council().Template)
		selectedExporter := exporters[slices.IndexFunc(exporters, func(other templates.Exporter) bool { return other.Name == exporter.Name })]
		request, err := a.newExportRequest(timeline, flagValues.output, selectedExporter.DefaultName)
		if err != nil {
			return err
		}
		if request.Certificate, err = a.readCertificate(flagValues.certificate, flagValues.certificateKey); err != nil {
			return err
		}
		if err := a.readExportOptions(command, exporter.Options, request); err != nil {
			return err
		}
		result, err := selectedExporter.Export(ctx, request)
		if err == nil {
			a.printExport(result)
		}
		return err
	})
}

// readExportOptions copies the value of each of options from the flags of command to request.
func (a *app) readExportOptions(command *cobra.Command, options []templates.Option, request *templates.ExportRequest) error {
	for _, option := range options {
		switch value := command.Flags().Lookup(option.Name).Value.String(); {
		case option.Kind == templates.BooleanOption:
			request.Options[option.Name] = value == "true"
		case option.Kind == templates.FileOption && value != "":
			data, err := a.env.ReadInput(value)
			if err != nil {
				return err
			}
			request.Values[option.Name] = config.DecodeText(data)
		default:
			request.Values[option.Name] = value
		}
	}
	return nil
}

func (a *app) newSource(timeline query.Timeline) *templates.Source {
	return &templates.Source{Project: a.project, Timeline: timeline, IsPinned: a.atEvent != ""}
}

// newExportRequest returns an export request for timeline. output is the value of --out, and may be empty.
func (a *app) newExportRequest(timeline query.Timeline, output, defaultName string) (request *templates.ExportRequest, err error) {
	request = &templates.ExportRequest{Source: a.newSource(timeline), DefaultName: defaultName, Options: map[string]bool{}, Values: map[string]string{}}
	if output != "" {
		request.Output, err = filepath.Abs(a.env.ResolvePath(output))
	}
	return request, err
}

// readCertificate reads a certificate from PEM files, ignoring empty file names. It returns nil if every name is empty.
func (a *app) readCertificate(files ...string) (*provenance.Certificate, error) {
	if files = slices.DeleteFunc(files, func(file string) bool { return file == "" }); len(files) == 0 {
		return nil, nil
	}
	certificate := &provenance.Certificate{Origin: strings.Join(files, " with ")}
	for _, file := range files {
		data, err := a.env.ReadInput(file)
		if err != nil {
			return nil, err
		}
		certificate.Files = append(certificate.Files, data)
	}
	return certificate, nil
}

func (a *app) printExport(result *templates.ExportResult) {
	if result.Record != nil {
		a.printJSON(result.Record)
	} else {
		a.printJSON(result)
	}
	if result.Summary != "" {
		a.printLine("%s", result.Summary)
	}
	if result.IsSeekable {
		a.printLine("It is signed: `spiral verify FILE` checks it against the log, and `spiral log --why MINUTES:SECONDS` traces any frame.")
	}
	a.printLine("Next: open %s", result.Path)
}

// suggestCut prints how to export a finished film, and which programs to install first.
func (a *app) suggestCut(timeline query.Timeline) {
	template := a.registry.Templates.FindPlayable(timeline.State.Council().Template)
	if template == nil || template.Viewer == nil || !template.Viewer.IsPlayable(timeline) {
		return
	}
	a.printLine("`spiral export cut` makes the film that you can watch.")
	for _, missingProgram := range (project.Templates{&template.Template}).ListMissingPrograms() {
		a.printLine("Install %s first, or there is no %s.", missingProgram.Program, missingProgram.Purpose)
	}
}

// resolveSymlinks resolves the symbolic links in the longest prefix of path that exists.
func resolveSymlinks(path string) string {
	if target, err := filepath.EvalSymlinks(path); err == nil {
		return target
	}
	if parent := filepath.Dir(path); parent != path {
		return filepath.Join(resolveSymlinks(parent), filepath.Base(path))
	}
	return path
}

func (a *app) newExportTrajectoryCommand() *cobra.Command {
	var outputPath string
	command := &cobra.Command{Use: "trajectory", Short: "Export each call's bundle, output and verdict as JSON Lines", Args: cobra.NoArgs}
	command.Flags().StringVar(&outputPath, "out", "", "write to a new file at `PATH` instead of standard output")
	return a.bindQuery(command, func(ctx context.Context, timeline query.Timeline, _ []string) error {
		if err := a.project.CheckExportable(ctx); err != nil {
			return err
		}
		if outputPath == "" {
			_, err := a.writeTrajectory(timeline)
			return err
		}
		count, err := a.saveTrajectory(timeline, a.env.ResolvePath(outputPath))
		if err == nil {
			a.printLine("Wrote %s to %s.", events.FormatCount(count, "record"), outputPath)
		}
		return err
	})
}

func (a *app) writeTrajectory(timeline query.Timeline) (count int, _ error) {
	for step, err := range timeline.ListTrajectorySteps() {
		if err == nil {
			err = a.writeJSON(step)
		}
		if count++; err != nil {
			return count, err
		}
	}
	return count, nil
}

// saveTrajectory writes the trajectory to a new file. It fails if the file exists, and removes it after a failed write.
func (a *app) saveTrajectory(timeline query.Timeline, name string) (int, error) {
	file, err := os.OpenFile(name, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o666)
	if err != nil {
		return 0, fault.New(fault.Failed, "cannot export: %w", err).WithHint("Set --out to a new file in a writable directory.")
	}
	a.stdout.Reset(file)
	defer a.stdout.Reset(a.streams.Out)
	count, err := a.writeTrajectory(timeline)
	if err = cmp.Or(err, a.stdout.Flush(), file.Close()); err != nil {
		_ = os.Remove(name) // err is the error to report
	}
	return count, err
}
