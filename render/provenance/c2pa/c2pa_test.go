package c2pa

import (
	"bytes"
	"crypto"
	"crypto/ecdsa"
	"crypto/ed25519"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/rsa"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/binary"
	"encoding/pem"
	"errors"
	"image"
	imagepng "image/png"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"
)

func requireNoError(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func newSectionReader(data []byte) *io.SectionReader {
	return io.NewSectionReader(bytes.NewReader(data), 0, int64(len(data)))
}

func newTestIdentity(t *testing.T) *Identity {
	text, err := GenerateIdentity("Studio")
	requireNoError(t, err)
	identity, err := ParseIdentity(text)
	requireNoError(t, err)
	return identity
}

var testManifest = Manifest{Title: "Film", Source: PartlyGenerated, Ingredients: []Ingredient{
	{Title: "one", Format: "image/png", InstanceID: "a", Relationship: "componentOf"}, {Title: "two", Format: "audio/wav", InstanceID: "b", Relationship: "componentOf"},
}}

func signBytes(t *testing.T, data []byte, identity *Identity) ([]byte, error) {
	output, err := os.Create(filepath.Join(t.TempDir(), "signed"))
	requireNoError(t, err)
	defer output.Close()
	if err := Sign(output, newSectionReader(data), &testManifest, identity); err != nil {
		return nil, err
	}
	return os.ReadFile(output.Name())
}

func buildPNG(t *testing.T) []byte {
	var data bytes.Buffer
	requireNoError(t, imagepng.Encode(&data, image.NewGray(image.Rect(0, 0, 9, 9))))
	return data.Bytes()
}

const sampleData = "the samples"

// buildMP4 returns an MP4 with a 32-bit and a 64-bit chunk offset table, both pointing at sampleData.
func buildMP4() []byte {
	build := func(offset uint64) []byte {
		encodeTrack := func(name string, tableEntry []byte) []byte {
			return encodeBox("trak", encodeBox("mdia", encodeBox("minf", encodeBox("stbl", encodeBox(name, append([]byte("\x00\x00\x00\x00\x00\x00\x00\x01"), tableEntry...))))))
		}
		tracks := append(encodeTrack("stco", binary.BigEndian.AppendUint32(nil, uint32(offset))), encodeTrack("co64", binary.BigEndian.AppendUint64(nil, offset))...)
		return slices.Concat(encodeBox("ftyp", []byte("isom\x00\x00\x02\x00")), encodeBox("moov", tracks), encodeBox("mdat", []byte(sampleData)))
	}
	return build(uint64(len(build(0)) - len(sampleData)))
}

func TestVerifyDetectsFlippedBitInContentOrClaim(t *testing.T) {
	for name, unsignedData := range map[string][]byte{"png": buildPNG(t), "mp4": buildMP4()} {
		data, err := signBytes(t, unsignedData, newTestIdentity(t))
		requireNoError(t, err)
		verified, err := Verify(newSectionReader(data))
		if requireNoError(t, err); verified.Title != "Film" || verified.Source != testManifest.Source || !slices.Equal(verified.Ingredients, testManifest.Ingredients) {
			t.Errorf("%s has manifest %+v", name, verified.Manifest)
		}
		offsets := []int{bytes.Index(data, []byte("audio/wav")), bytes.Index(data, []byte("Film")), bytes.Index(data, []byte("compositeSynthetic"))}
		// Skip the first 33 bytes, which in both formats precede the credentials or are excluded from the hard binding.
		for distance := 1; distance <= len(unsignedData)-33; distance++ {
			offsets = append(offsets, len(data)-distance)
		}
		for _, offset := range offsets {
			data[offset] ^= 1
			if _, err := Verify(newSectionReader(data)); err == nil {
				t.Errorf("%s verifies with byte %d of %d changed", name, offset, len(data))
			}
			data[offset] ^= 1
		}
		for length := range len(data) {
			if _, err := Verify(newSectionReader(data[:length])); err == nil {
				t.Errorf("%s verifies when truncated to %d bytes", name, length)
			}
		}
		if _, err := signBytes(t, data, newTestIdentity(t)); !errors.Is(err, ErrForeignCredentials) {
			t.Errorf("signing %s again returned %v", name, err)
		}
	}
}

func TestSignUpdatesMP4ChunkOffsets(t *testing.T) {
	data, err := signBytes(t, buildMP4(), newTestIdentity(t))
	requireNoError(t, err)
	tableEntry := func(name string) []byte { return data[bytes.Index(data, []byte(name))+12:] }
	expected := uint64(len(data) - len(sampleData))
	if offset32, offset64 := binary.BigEndian.Uint32(tableEntry("stco")), binary.BigEndian.Uint64(tableEntry("co64")); uint64(offset32) != expected || offset64 != expected {
		t.Errorf("chunk offsets are %d and %d, expected %d", offset32, offset64, expected)
	}
}

func TestParseIdentityValidatesUserCertificates(t *testing.T) {
	issuer, err := ecdsa.GenerateKey(elliptic.P384(), rand.Reader)
	requireNoError(t, err)
	_, ed25519Key, err := ed25519.GenerateKey(nil)
	requireNoError(t, err)
	rsaKey, err := rsa.GenerateKey(rand.Reader, 2048)
	requireNoError(t, err)
	issueIdentity := func(key crypto.Signer, modify func(*x509.Certificate)) (*Identity, error) {
		leaf := &x509.Certificate{
			Subject: pkix.Name{CommonName: "Studio"}, NotAfter: time.Now().Add(time.Hour),
			KeyUsage: x509.KeyUsageDigitalSignature, ExtKeyUsage: []x509.ExtKeyUsage{x509.ExtKeyUsageEmailProtection},
		}
		modify(leaf)
		certificate, err := x509.CreateCertificate(rand.Reader, leaf, &x509.Certificate{Subject: pkix.Name{CommonName: "Issuer"}}, key.Public(), issuer)
		requireNoError(t, err)
		privateKeyDER, err := x509.MarshalPKCS8PrivateKey(key)
		requireNoError(t, err)
		chain := pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: certificate})
		return ParseIdentity(slices.Concat(chain, chain, pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: privateKeyDER})))
	}
	for _, key := range []crypto.Signer{issuer, ed25519Key, rsaKey} {
		identity, err := issueIdentity(key, func(*x509.Certificate) {})
		requireNoError(t, err)
		data, err := signBytes(t, buildMP4(), identity)
		requireNoError(t, err)
		_, err = Verify(newSectionReader(data))
		requireNoError(t, err)
	}
	for expected, modify := range map[string]func(*x509.Certificate){
		"self-signed": func(c *x509.Certificate) { c.IsCA, c.BasicConstraintsValid = true, true },
		"extended":    func(c *x509.Certificate) { c.ExtKeyUsage = nil },
		"valid only":  func(c *x509.Certificate) { c.NotAfter = time.Now().Add(-time.Hour) },
	} {
		if _, err := issueIdentity(issuer, modify); err == nil || !strings.Contains(err.Error(), expected) {
			t.Errorf("got %v, expected %q", err, expected)
		}
	}
}
