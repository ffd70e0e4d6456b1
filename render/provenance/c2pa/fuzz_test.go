package c2pa

import (
	"bytes"
	"testing"
)

// Each fuzzing process generates its own key, so the input is a patch to the signed file rather than a file.
func FuzzModifiedFileIsRejected(f *testing.F) {
	f.Add(false, uint16(60), []byte("\xff\xff\xff\xff"))
	f.Add(true, uint16(0), []byte{})
	f.Add(true, uint16(20), []byte{0, 0, 0, 1})
	var signedFiles [][]byte
	f.Fuzz(func(t *testing.T, isMP4 bool, offset uint16, patch []byte) {
		for _, unsignedFile := range [][]byte{buildPNG(t), buildMP4()}[len(signedFiles):] {
			file, err := signBytes(t, unsignedFile, newTestIdentity(t))
			requireNoError(t, err)
			signedFiles = append(signedFiles, file)
		}
		originalFile := signedFiles[0]
		if isMP4 {
			originalFile = signedFiles[1]
		}
		patchedFile := bytes.Clone(originalFile)
		copy(patchedFile[int(offset)%len(patchedFile):], patch)
		verified, err := Verify(newSectionReader(patchedFile))
		if err == nil && (verified.Title != testManifest.Title || isMP4 && !bytes.HasSuffix(patchedFile, []byte(sampleData))) || err != nil && bytes.Equal(patchedFile, originalFile) {
			t.Errorf("got %+v, %v", verified, err)
		}
	})
}

func FuzzSignedFileVerifies(f *testing.F) {
	f.Add(buildMP4())
	f.Fuzz(func(t *testing.T, data []byte) {
		_, _ = Verify(newSectionReader(data)) // Verify must not panic on arbitrary input.
		if file, err := signBytes(t, data, newTestIdentity(t)); err == nil {
			_, err = Verify(newSectionReader(file))
			requireNoError(t, err)
		}
	})
}
