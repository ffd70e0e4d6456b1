package board

import (
	"context"
	"mime"
	"net/http"
	"path/filepath"
	"slices"

	"spiral/events"
)

// SignedExport describes the files that [Host.ExportSigned] wrote.
type SignedExport struct {
	// Directory is the absolute path of the new directory. FileNames lists the regular files directly in it.
	Directory string
	FileNames []string
	// Event is the event as of which the work was exported.
	Event events.ID
	// Remarks has the exporter's summary, followed by its warnings.
	Remarks []string
}

func (a *action) exportSigned(context.Context) (actionResult, error) {
	a.startJob(exportJob, func(ctx context.Context) error {
		export, err := a.board.host.ExportSigned(ctx, a.Gateway)
		if err == nil {
			a.signedExport.Store(&export)
		}
		return err
	})
	return actionResult{Message: "The signed cut is being exported."}, nil
}

// serveDownload serves a file of the timeline's last signed export, and no other file.
func (b *Board) serveDownload(w http.ResponseWriter, request *http.Request) {
	r, err := b.openSession(parseAddress("", request.URL.Query()).Timeline)
	if err != nil {
		http.NotFound(w, request)
		return
	}
	name, export := request.PathValue("name"), r.signedExport.Load()
	if export == nil || !slices.Contains(export.FileNames, name) {
		http.NotFound(w, request)
		return
	}
	w.Header().Set("Content-Type", "application/octet-stream")
	w.Header().Set("Content-Disposition", mime.FormatMediaType("attachment", map[string]string{"filename": name}))
	http.ServeFile(w, request, filepath.Join(export.Directory, name))
}
