package c2pa

import (
	"bytes"
	"cmp"
	"crypto/x509"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"

	"github.com/fxamacker/cbor/v2"
)

// maxBufferBytes limits the size of a manifest store or an MP4 moov box that is read into memory.
const maxBufferBytes = 48 << 20

var (
	// ErrNoCredentials is returned for a file without Content Credentials, or in an unsupported format.
	ErrNoCredentials = errors.New("no Content Credentials found")
	// ErrForeignCredentials is returned for Content Credentials from another program. Spiral neither replaces nor verifies
	// those.
	ErrForeignCredentials = errors.New("the file has Content Credentials from another program")

	errHashMismatch = errors.New("the file has been changed since its Content Credentials were signed")
)

// container is a parsed PNG or MP4 file.
type container interface {
	// readStore returns the file's manifest store, or ErrNoCredentials.
	readStore() ([]byte, error)
	// embedStore copies the file to output, inserting the store that encodeStore builds for the hard binding.
	embedStore(output *os.File, encodeStore func(computeBinding box) ([]byte, error)) error
	// computeBinding returns the hard binding that the file's manifest must contain.
	computeBinding() (box, error)
}

func openContainer(file *io.SectionReader) (container, error) {
	header := make([]byte, len(pngSignature))
	_, _ = file.ReadAt(header, 0) // A file shorter than header matches no format.
	switch {
	case string(header) == pngSignature:
		return readPNG(file)
	case string(header[4:]) == "ftyp":
		return readMP4(file)
	}
	return nil, ErrNoCredentials
}

// Sign copies an MP4 or a PNG from input to the empty file output, adding Content Credentials.
func Sign(output *os.File, input *io.SectionReader, manifest *Manifest, identity *Identity) error {
	file, err := openContainer(input)
	if err != nil {
		return err
	}
	if _, err := file.readStore(); !errors.Is(err, ErrNoCredentials) {
		return cmp.Or(err, ErrForeignCredentials)
	}
	return file.embedStore(output, func(binding box) ([]byte, error) { return manifest.encodeStore(identity, binding) })
}

// Verified holds Content Credentials whose signature and hashes are valid. The signer's certificate is not checked for trust.
type Verified struct {
	Manifest
	Signer *x509.Certificate
}

// Verify checks the Content Credentials that Sign wrote to input.
func Verify(input *io.SectionReader) (*Verified, error) {
	file, err := openContainer(input)
	if err != nil {
		return nil, err
	}
	manifest, c, err := readActiveClaim(file)
	if err != nil {
		return nil, err
	}
	verified := &Verified{Title: c.Title}
	if verified.Signer, err = verifySignature(manifest.findChild(signatureLabel).content, manifest.findChild(claimLabel).content); err != nil {
		return nil, err
	}
	binding, err := file.computeBinding()
	if err != nil {
		return nil, err
	}
	if !slices.ContainsFunc(c.Created, func(uri hashedURI) bool { return bytes.Equal(uri.Hash, binding.computeHash()) }) {
		return nil, errHashMismatch
	}
	return verified, verified.readAssertions(c, manifest.findChild(assertionsLabel))
}

func readActiveClaim(file container) (manifest box, c claim, err error) {
	storeBytes, err := file.readStore()
	if err != nil {
		return manifest, c, err
	}
	_, body, _, frameErr := splitBox(storeBytes)
	store, err := parseBody(body, 0)
	if cmp.Or(frameErr, err) != nil || len(store.children) == 0 {
		return manifest, c, errMalformed
	}
	manifest = store.children[len(store.children)-1]
	if cbor.Unmarshal(manifest.findChild(claimLabel).content, &c) != nil || c.Generator.Name != Generator {
		return manifest, c, ErrForeignCredentials
	}
	return manifest, c, nil
}

func (v *Verified) readAssertions(c claim, assertions box) (err error) {
	assertionByURI := make(map[string]box, len(assertions.children))
	for _, assertion := range assertions.children {
		assertionByURI[assertionURI(assertion.label)] = assertion
	}
	for _, uri := range c.Created {
		assertion := assertionByURI[uri.URL]
		var actionList actions
		var ingredient Ingredient
		switch {
		case !bytes.Equal(assertion.computeHash(), uri.Hash):
			return errHashMismatch
		case assertion.label == actionsLabel:
			if err = cbor.Unmarshal(assertion.content, &actionList); len(actionList.Actions) > 0 {
				v.Source = actionList.Actions[0].Source
			}
		case strings.HasPrefix(assertion.label, ingredientLabel):
			err = cbor.Unmarshal(assertion.content, &ingredient)
			v.Ingredients = append(v.Ingredients, ingredient)
		}
		if err != nil {
			return errMalformed
		}
	}
	return nil
}

type byteRange struct{ start, size int64 }

func (s byteRange) end() int64 { return s.start + s.size }

func (s byteRange) sectionReader(file io.ReaderAt) *io.SectionReader {
	return io.NewSectionReader(file, s.start, s.size)
}

func (s byteRange) readBytes(file io.ReaderAt) ([]byte, error) {
	if s.size < 0 || s.size > maxBufferBytes {
		return nil, fmt.Errorf("invalid box or chunk size: must be between 0 and %d bytes", maxBufferBytes)
	}
	data := make([]byte, s.size)
	_, err := io.ReadFull(s.sectionReader(file), data)
	return data, err
}
