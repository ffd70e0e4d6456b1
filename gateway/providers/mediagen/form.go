package mediagen

import (
	"bytes"
	"context"
	"io"
	"mime/multipart"
	"net/textproto"

	"spiral/events"
	"spiral/store/media"
)

// form is a multipart request body. Its methods ignore write errors, because writing to a bytes.Buffer cannot fail.
type form struct {
	body   bytes.Buffer
	writer *multipart.Writer
}

func newForm(fields [][2]string) *form {
	f := new(form)
	f.writer = multipart.NewWriter(&f.body)
	for _, field := range fields {
		_ = f.writer.WriteField(field[0], field[1])
	}
	return f
}

func (f *form) addAsset(fieldName, fileName string, assets media.Store, asset events.Asset) error {
	data, err := loadAsset(assets, asset)
	if err != nil {
		return err
	}
	part, _ := f.writer.CreatePart(textproto.MIMEHeader{"Content-Disposition": {multipart.FileContentDisposition(fieldName, fileName)}, "Content-Type": {asset.Format.MIME()}})
	_, _ = part.Write(data)
	return nil
}

func (f *form) submit(ctx context.Context, s service, path string, readBody func(io.Reader) error) error {
	_ = f.writer.Close()
	return s.submitRequest(ctx, path, f.writer.FormDataContentType(), f.body.Bytes(), readBody)
}
