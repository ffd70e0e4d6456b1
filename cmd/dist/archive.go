package main

import (
	"archive/tar"
	"archive/zip"
	"bytes"
	"compress/gzip"
	"errors"
	"io/fs"
	"path"
	"time"
)

type archiveFile struct {
	name string
	data []byte
	mode fs.FileMode
}

func buildTarball(rootDir string, files []archiveFile, modTime time.Time) ([]byte, error) {
	var out bytes.Buffer
	gzipWriter := gzip.NewWriter(&out)
	archive := tar.NewWriter(gzipWriter)
	for _, f := range files {
		if err := archive.WriteHeader(&tar.Header{Name: path.Join(rootDir, f.name), Size: int64(len(f.data)), Mode: int64(f.mode), ModTime: modTime}); err != nil {
			return nil, err
		}
		if _, err := archive.Write(f.data); err != nil {
			return nil, err
		}
	}
	err := errors.Join(archive.Close(), gzipWriter.Close())
	return out.Bytes(), err
}

func buildZip(rootDir string, files []archiveFile, modTime time.Time) ([]byte, error) {
	var out bytes.Buffer
	archive := zip.NewWriter(&out)
	for _, f := range files {
		header := &zip.FileHeader{Name: path.Join(rootDir, f.name), Method: zip.Deflate, Modified: modTime}
		header.SetMode(f.mode)
		member, err := archive.CreateHeader(header)
		if err == nil {
			_, err = member.Write(f.data)
		}
		if err != nil {
			return nil, err
		}
	}
	err := archive.Close()
	return out.Bytes(), err
}
