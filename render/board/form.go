package board

import (
	"errors"
	"io"
	"net/http"
	"net/url"
	"strings"

	"spiral/events"
	"spiral/events/fault"
)

const (
	// maxFormBytes limits the request body of a form. It allows maxTextBytes of text in any form encoding.
	maxFormBytes = 4 * maxTextBytes
	// maxUploadBytes limits a form's file.
	maxUploadBytes    = 48 << 20
	maxFileNameLength = 200
)

var (
	errMissingUpload  = fault.New(fault.Usage, "no file was chosen").WithHint("Choose a file, or drop one on the page.")
	errOversizeUpload = fault.New(fault.Usage, "the file is larger than %d MB", maxUploadBytes>>20).WithHint("Choose a smaller file.")
)

// Upload is a file that a browser sent. It is kept in memory. Name has no directory.
type Upload struct {
	Name string
	Data []byte
}

// submittedForm is the body of a POST request.
type submittedForm struct {
	form url.Values
	// upload is the form's file field, or nil if no file was chosen.
	upload *Upload
}

func parseForm(w http.ResponseWriter, request *http.Request) (submittedForm, error) {
	if !strings.HasPrefix(request.Header.Get("Content-Type"), "multipart/form-data") {
		request.Body = http.MaxBytesReader(w, request.Body, maxFormBytes)
		if request.ParseForm() != nil {
			return submittedForm{}, fault.New(fault.Usage, "invalid form: the request body is too large or malformed")
		}
		return submittedForm{form: request.PostForm}, nil
	}
	// The whole body fits the memory limit, so parsing creates no temporary file.
	request.Body = http.MaxBytesReader(w, request.Body, maxUploadBytes+maxFormBytes)
	err := request.ParseMultipartForm(maxUploadBytes + maxFormBytes)
	if _, isOversize := errors.AsType[*http.MaxBytesError](err); isOversize {
		return submittedForm{}, errOversizeUpload
	} else if err != nil {
		return submittedForm{}, fault.New(fault.Usage, "invalid form: %w", err)
	}
	upload, err := readUpload(request)
	return submittedForm{request.PostForm, upload}, err
}

func readUpload(request *http.Request) (*Upload, error) {
	file, header, err := request.FormFile("file")
	if errors.Is(err, http.ErrMissingFile) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	defer func() { _ = file.Close() }() // the file is only read
	if header.Size > maxUploadBytes {
		return nil, errOversizeUpload
	}
	data, err := io.ReadAll(file)
	return &Upload{events.TruncateLine(header.Filename, maxFileNameLength), data}, err
}

// formText returns the form's text field, with the browser's CRLF line endings converted to LF.
func (f submittedForm) formText() string { return strings.ReplaceAll(f.form.Get("text"), "\r\n", "\n") }
