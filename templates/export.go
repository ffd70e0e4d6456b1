package templates

import (
	"bufio"
	"context"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"

	"spiral/events"
	"spiral/events/fault"
	"spiral/render/provenance"
)

// ExportsDirectory is the default destination of exports, in the work tree. It has a .gitignore, so that no export enters the log.
const ExportsDirectory = "exports"

// Exporter writes a project's work in one format. The CLI registers it as a subcommand of `spiral export`.
type Exporter struct {
	// Name is the name of the subcommand. Short and Long are its help text.
	Name, Short, Long string
	// DefaultName is the output's name in ExportsDirectory. A name without an extension denotes a directory.
	DefaultName string
	// IsSigned means that Export calls NewSigner, and so accepts a certificate.
	IsSigned bool
	Options  []Option
	Export   func(ctx context.Context, request *ExportRequest) (*ExportResult, error)
}

// Option is a setting of an Exporter.
type Option struct {
	Name, Usage string
	Kind        OptionKind
	// Default is the value of a TextOption that is not given.
	Default string
}

// OptionKind is the type of an Option's value.
type OptionKind int

// The OptionKind values. The user gives a FileOption as a path, and the exporter receives the file's text.
const (
	BooleanOption OptionKind = iota
	TextOption
	FileOption
)

// ExportRequest is the input of one export.
type ExportRequest struct {
	*Source
	// Output is the absolute path to write. If it is empty, the output is DefaultName in ExportsDirectory.
	Output, DefaultName string
	// Options maps each BooleanOption's name to its value, and Values does so for the other options.
	Options map[string]bool
	Values  map[string]string
	// Certificate signs Content Credentials. If it is nil, the user's self-signed certificate is used.
	Certificate *provenance.Certificate
}

// ExportResult describes a finished export.
type ExportResult struct {
	Path string `json:"path"`
	// Summary is a sentence for the user, or empty.
	Summary string `json:"-"`
	// IsSeekable means that the output is one signed file whose timecodes Player.Seek resolves.
	IsSeekable bool `json:"-"`
	// Record, if set, is encoded as JSON instead of the result.
	Record any `json:"-"`
}

// PreparePath returns the absolute output path. If Output is empty, it creates ExportsDirectory.
func (r *ExportRequest) PreparePath() (string, error) {
	if r.Output != "" {
		return r.Output, nil
	}
	workTree := r.Project.Gateway.Repo.WorkTree
	if workTree == "" || r.State.HasMatch(ExportsDirectory+"/", "") {
		return "", fault.New(fault.Usage, "the project has no default directory for exports").WithStep(fault.NameOutput)
	}
	directory := filepath.Join(workTree, ExportsDirectory)
	if err := os.MkdirAll(directory, 0o755); err != nil {
		return "", err
	}
	return filepath.Join(directory, r.DefaultName), os.WriteFile(filepath.Join(directory, ".gitignore"), []byte("*\n"), 0o644)
}

// UseNewDirectory creates the first of the directories stem-1, stem-2 and so on that does not exist in ExportsDirectory, and sets
// Output to DefaultName in it. The export then replaces no file.
func (r *ExportRequest) UseNewDirectory(stem string) (directory string, _ error) {
	defaultPath, err := r.PreparePath()
	if err != nil {
		return "", err
	}
	for number := 1; ; number++ {
		directory = filepath.Join(filepath.Dir(defaultPath), stem+"-"+strconv.Itoa(number))
		if err := os.Mkdir(directory, 0o755); !errors.Is(err, fs.ErrExist) {
			r.Output = filepath.Join(directory, r.DefaultName)
			return directory, err
		}
	}
}

// WriteFile writes the output as one file, atomically. write also receives the file's final path.
func (r *ExportRequest) WriteFile(write func(writer io.Writer, path string) error) (*ExportResult, error) {
	path, err := r.PreparePath()
	if err != nil {
		return nil, err
	}
	file, err := os.Create(path + ".partial")
	if err == nil {
		defer os.Remove(file.Name())
		bufferedWriter := bufio.NewWriter(file)
		if err = errors.Join(write(bufferedWriter, path), bufferedWriter.Flush(), file.Close()); err == nil {
			err = os.Rename(file.Name(), path)
		}
	}
	if err != nil {
		return nil, fault.New(fault.Failed, "%s was not written: %w", path, err).WithStep(fault.CheckOutput)
	}
	return &ExportResult{Path: path}, nil
}

// NewSigner returns a signer for files that were made from the timeline as of event.
func (r *ExportRequest) NewSigner(ctx context.Context, event events.ID) (*provenance.ExportSigner, error) {
	g, timeline := r.Project.Gateway, r.Timeline
	if timeline.State.Head().ID != event {
		row, _ := g.State().GetEvent(event)
		var err error
		if timeline.State, err = g.StateAt(ctx, row); err != nil {
			return nil, err
		}
	}
	signer := provenance.Signer{Certificate: r.Certificate}
	if person, err := r.Project.IdentifyPerson(); err == nil {
		signer.Person = person.Name
	}
	exportSigner, err := provenance.NewExportSigner(g, timeline, signer)
	if err == nil && exportSigner.Key == nil {
		r.Project.Warn(errors.New("no ed25519 key of the roster is on this machine, so this export gets no attestation"))
	}
	return exportSigner, err
}
