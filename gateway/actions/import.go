package actions

import (
	"context"
	"encoding/json"
	"path/filepath"
	"slices"

	"spiral/events"
	"spiral/events/config"
	"spiral/events/state"
	"spiral/gateway"
)

// Importer converts a file from an external program into artifacts.
type Importer struct {
	// Paths are the prefixes of the artifacts that an import replaces.
	Paths []string
	// Import converts data and returns the complete set of artifacts under Paths. existingFiles is the current set.
	Import func(name string, data []byte, existingFiles []events.File) ([]events.File, ImportReport, error)
	// DescribeChanges, if set, returns a line for each consequence of replacing oldFiles with newFiles. Both also have the
	// artifacts under ContextPaths.
	DescribeChanges func(oldFiles, newFiles []events.File) []string
	ContextPaths    []string
}

// ImportReport describes how an importer read its input.
type ImportReport struct {
	// Summary has one line of text for each fact. Warnings describe what may have been misread.
	Summary, Warnings []string
	// JSON has the same content for programs. It may be empty.
	JSON json.RawMessage
}

// ImportResult lists what an import changed. Event is nil if nothing changed.
type ImportResult struct {
	Event                                  *events.Event
	AddedPaths, ChangedPaths, RemovedPaths []string
	Report                                 ImportReport
	// Changes is the result of Importer.DescribeChanges.
	Changes []string
}

// PreviewImport returns what ImportFile would change, without an event. It appends nothing.
func (p *Person) PreviewImport(importer Importer, name string, data []byte) (ImportResult, error) {
	result, _, err := p.planImport(importer, name, data)
	return result, err
}

// ImportFile converts data with importer, and records the result as the person's edit.
func (p *Person) ImportFile(ctx context.Context, importer Importer, name string, data []byte) (ImportResult, error) {
	result, edits, err := p.planImport(importer, name, data)
	if err != nil || len(edits) == 0 {
		return result, err
	}
	recordedEvents, err := p.recordEdits(ctx, editSet{edits: edits, summary: FormatImportSummary(name)})
	if err != nil {
		return result, err
	}
	result.Event = &recordedEvents[0]
	return result, nil
}

func (p *Person) planImport(importer Importer, name string, data []byte) (result ImportResult, edits []edit, _ error) {
	s := p.Gateway.State()
	existingFiles, err := p.readFilesUnder(s, importer.Paths)
	if err != nil {
		return result, nil, err
	}
	files, report, err := importer.Import(name, data, existingFiles)
	if err != nil {
		return result, nil, err
	}
	result.Report = report
	for _, write := range result.diffFiles(existingFiles, files) {
		edits = append(edits, edit{write, s.GetLock(write.Path).Blob})
	}
	if len(edits) > 0 && importer.DescribeChanges != nil {
		contextFiles, err := p.readFilesUnder(s, importer.ContextPaths)
		if err != nil {
			return result, nil, err
		}
		result.Changes = importer.DescribeChanges(slices.Concat(existingFiles, contextFiles), slices.Concat(files, contextFiles))
	}
	return result, edits, s.Err()
}

func (p *Person) readFilesUnder(s *state.State, prefixes []string) (files []events.File, _ error) {
	for _, prefix := range prefixes {
		for lock := range s.ListLocksUnder(prefix) {
			text, err := p.Gateway.ReadText(lock.Blob)
			if err != nil {
				return nil, err
			}
			files = append(files, events.File{Path: lock.Path, Text: config.DecodeText([]byte(text))})
		}
	}
	return files, nil
}

func (i *ImportResult) diffFiles(existingFiles, files []events.File) (writes []gateway.Write) {
	unmatchedByPath := make(map[string]*events.File, len(existingFiles))
	for index := range existingFiles {
		unmatchedByPath[existingFiles[index].Path] = &existingFiles[index]
	}
	for _, file := range files {
		oldFile := unmatchedByPath[file.Path]
		delete(unmatchedByPath, file.Path)
		switch {
		case oldFile == nil:
			i.AddedPaths = append(i.AddedPaths, file.Path)
		case oldFile.Text != file.Text:
			i.ChangedPaths = append(i.ChangedPaths, file.Path)
		default:
			continue
		}
		writes = append(writes, gateway.Write{Path: file.Path, Text: file.Text})
	}
	for _, oldFile := range existingFiles {
		if unmatchedByPath[oldFile.Path] != nil {
			i.RemovedPaths, writes = append(i.RemovedPaths, oldFile.Path), append(writes, gateway.Write{Path: oldFile.Path, Delete: true})
		}
	}
	return writes
}

// FormatImportSummary returns the summary for the import of name, omitting its local directory.
func FormatImportSummary(name string) string { return "Imported " + filepath.Base(name) + "." }
