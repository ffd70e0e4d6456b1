// Package pdftext extracts the positioned text of a PDF.
package pdftext

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/giraffesyo/pdf"

	"spiral/events/fault"
	"spiral/templates/film/screenplay/typeset"
)

// The limits on one PDF.
const (
	maxPages         = 2000
	maxGlyphs        = 4_000_000
	maxGlyphsPerPage = 50_000
	maxOperators     = 500_000 // per page
	maxStreamBytes   = 16 << 20
)

const (
	exportHint = "Export the screenplay again from the program that it was written in."
	splitHint  = "Check that the file is a screenplay, or split it into several projects."
	// markerWindow is the distance from the start or end of a file within which its header or end-of-file marker must be.
	markerWindow = 1024
)

// IsPDF reports whether data has a PDF header. Only white space or a byte-order mark may precede it.
func IsPDF(data []byte) bool { return bytes.HasPrefix(trimPreamble(data), []byte("%PDF-")) }

func trimPreamble(data []byte) []byte { return bytes.TrimLeft(data, "\ufeff \t\r\n") }

// A reader accumulates the pages of one PDF.
type reader struct {
	name       string
	pages      [][]row
	glyphCount int
	// imagePages lists the pages that have an image and no text. skewedPages lists those with text that is not horizontal.
	imagePages, skewedPages []int
}

// Read returns the text of the PDF in data. name is used only in messages. Every error has a hint. The library does not
// bound its total memory or time, so the caller must.
func Read(name string, data []byte) (typeset.Document, error) {
	data = bytes.TrimRight(trimPreamble(data), "\x00")
	// The library would otherwise recover the remaining pages of a truncated file without a warning.
	if !bytes.Contains(data[max(len(data)-markerWindow, 0):], []byte("%%EOF")) {
		return typeset.Document{}, fault.New(fault.Failed, "%s is a truncated PDF: it has no end-of-file marker", name).WithHint("Download or export the file again.")
	}
	r := reader{name: name}
	summary, err := r.extractPages(data)
	if err != nil {
		return typeset.Document{}, r.describeError(err)
	}
	document := typeset.Document{Lines: buildLines(r.pages), PageCount: len(r.pages), Warnings: r.listWarnings(summary.Warnings)}
	switch {
	case len(document.Lines) > typeset.MaxLines:
		return typeset.Document{}, fault.New(fault.Failed, "%s is too long: %w", name, typeset.ErrTooManyLines).WithHint(splitHint)
	case 2*len(r.imagePages) > len(r.pages) && len(document.Lines) < minLinesPerPage*len(r.pages):
		return typeset.Document{}, fault.New(fault.Failed, "%s is a scan: its pages are images with no text", name).
			WithHint("Add a text layer with an OCR program such as OCRmyPDF, or ask for the original file.")
	case len(document.Lines) == 0:
		return typeset.Document{}, fault.New(fault.Failed, "%s has no text that can be extracted: its pages are blank, or its letters are outlines or in a font without a character map", name).WithHint(exportHint)
	}
	return document, nil
}

// extractPages calls addPage for each page.
func (r *reader) extractPages(data []byte) (*pdf.Document, error) {
	options := pdf.Options{
		Concurrency: 1, IgnoreAnnotationAppearances: true, IncludeAnnotations: true,
		Limits: pdf.Limits{MaxStreamBytes: maxStreamBytes, MaxGlyphsPerPage: maxGlyphsPerPage, MaxOperatorsPerPage: maxOperators},
	}
	return pdf.ExtractPages(context.Background(), bytes.NewReader(data), int64(len(data)), options, r.addPage)
}

// minLinesPerPage is the number of lines below which the text on an image is taken for a stamp, such as a scanner's name.
const minLinesPerPage = 3

func (r *reader) addPage(page pdf.Page) error {
	if r.glyphCount += len(page.Glyphs); len(r.pages) == maxPages || r.glyphCount > maxGlyphs {
		return fault.New(fault.Failed, "%s exceeds the limit of %d pages or %d characters", r.name, maxPages, maxGlyphs).WithHint(splitHint)
	}
	for _, warning := range page.Warnings {
		switch warning.Code {
		case pdf.WarningStreamLimit, pdf.WarningWorkLimit:
			return fault.New(fault.Failed, "page %d of %s is too large or too deeply nested (%w)", page.Number, r.name, warning.Err).WithHint(exportHint)
		case pdf.WarningStream:
			return fault.New(fault.Failed, "page %d of %s is corrupt (%w)", page.Number, r.name, warning.Err).WithHint(exportHint)
		}
	}
	rows, hasSkewedText := groupRows(page)
	if hasSkewedText {
		r.skewedPages = append(r.skewedPages, page.Number)
	}
	if page.ImageCount > 0 && len(rows) < minLinesPerPage {
		r.imagePages = append(r.imagePages, page.Number)
	}
	r.pages = append(r.pages, rows)
	return nil
}

func (r *reader) describeError(err error) error {
	switch {
	case fault.FindRemedy(err).Hint != "":
		return err
	case errors.Is(err, pdf.ErrPasswordRequired):
		return fault.New(fault.Failed, "%s is an encrypted PDF that needs a password", r.name).WithHint("Open it with its password, and save a copy without one.")
	}
	return fault.New(fault.Failed, "%s is an invalid PDF (%w)", r.name, err).WithHint(exportHint)
}

func (r *reader) listWarnings(libraryWarnings []pdf.Warning) []string {
	var warnings []string
	if len(r.imagePages) > 0 {
		warnings = append(warnings, formatPages(r.imagePages)+": an image with no text was not read")
	}
	if len(r.skewedPages) > 0 {
		warnings = append(warnings, formatPages(r.skewedPages)+": rotated or oversized text was left out as a watermark")
	}
	if len(libraryWarnings) > 0 {
		var pages []int
		for _, warning := range libraryWarnings {
			pages = append(pages, max(warning.Page, 1))
		}
		warnings = append(warnings, fmt.Sprintf("%s: text may be missing (%v)", formatPages(slices.Compact(pages)), libraryWarnings[0].Err))
	}
	return warnings
}

func formatPages(pages []int) string {
	if len(pages) == 1 {
		return fmt.Sprintf("page %d", pages[0])
	}
	return fmt.Sprintf("%d pages from page %d to %d", len(pages), pages[0], pages[len(pages)-1])
}
