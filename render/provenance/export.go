package provenance

import (
	"cmp"
	"crypto"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"spiral/events"
	"spiral/events/config"
	"spiral/events/fault"
	"spiral/events/query"
	"spiral/gateway"
	"spiral/render/provenance/c2pa"
	"spiral/store"
	"spiral/store/disk"
)

// Suffixes of the attestation files next to an export. In a directory of exported files, their stem is DirectoryStem.
const (
	EnvelopeSuffix = ".intoto.json"
	KeySuffix      = ".pub.pem"
	DirectoryStem  = "attestation"
)

// ExportSigner signs the files of one export.
type ExportSigner struct {
	// Timeline is the state at the export's event.
	Timeline query.Timeline
	Identity *c2pa.Identity
	// Key is a key on the roster, or nil if this machine has none.
	Key crypto.Signer

	subjects  []Subject
	manifests []Manifest
}

// SignFile atomically copies source to path, adding Content Credentials that list the named assets. A file that has another
// program's credentials, or whose format is unsupported, is copied unchanged.
func (s *ExportSigner) SignFile(path, source, title string, names []string) error {
	manifest, err := s.buildManifest(title, names)
	if err != nil {
		return err
	}
	input, err := os.Open(source)
	if err != nil {
		return err
	}
	defer input.Close()
	info, err := input.Stat()
	if err != nil {
		return err
	}
	output, err := os.Create(path + ".sealing")
	if err != nil {
		return err
	}
	defer os.Remove(output.Name())
	if err = c2pa.ErrNoCredentials; manifest.Source != "" {
		err = c2pa.Sign(output, io.NewSectionReader(input, 0, info.Size()), manifest, s.Identity)
	}
	if errors.Is(err, c2pa.ErrNoCredentials) || errors.Is(err, c2pa.ErrForeignCredentials) {
		_, err = io.Copy(output, input)
	}
	if err = errors.Join(err, output.Close()); err == nil {
		err = os.Rename(output.Name(), path)
	}
	if err != nil {
		return err
	}
	subject, err := HashSubject(path)
	s.subjects = append(s.subjects, subject)
	return err
}

// buildManifest returns the C2PA manifest for the named assets. The source type is empty for a single file supplied by a person,
// whose origin is unknown.
func (s *ExportSigner) buildManifest(title string, names []string) (*c2pa.Manifest, error) {
	manifest := &c2pa.Manifest{Title: events.TruncateLine(title, 200)}
	var generatedCount, importedCount int
	for _, name := range names {
		namedAsset := s.Timeline.State.GetNamedAsset(name)
		event, err := s.Timeline.ReadEvent(namedAsset.Commit)
		if err != nil {
			return nil, err
		}
		origin := "Brought by " + namedAsset.By
		if assetManifest, _ := event.Payload.(*events.Manifest); namedAsset.ByPerson || assetManifest == nil {
			importedCount++
		} else if origin = "Made by " + assetManifest.Recipe.Model + " for " + namedAsset.By; assetManifest.Recipe.Model != config.BuiltinMedia {
			generatedCount++
		}
		if namedAsset.Review != nil {
			origin += ", " + namedAsset.Review.Describe()
		}
		s.manifests = append(s.manifests, Manifest{Event: namedAsset.Manifest.ID, Name: name, SHA256: namedAsset.Asset.SHA256, Review: namedAsset.Review.Describe()})
		manifest.Ingredients = append(manifest.Ingredients, c2pa.Ingredient{
			Title: name, Format: namedAsset.Asset.Format.MIME(), InstanceID: "urn:sha256:" + namedAsset.Asset.SHA256.String(), Description: origin + ", in " + namedAsset.Manifest.ID.String() + ".",
		})
	}
	switch {
	case generatedCount == len(names):
		manifest.Source = c2pa.Generated
	case generatedCount > 0:
		manifest.Source = c2pa.PartlyGenerated
	case importedCount == 0:
		manifest.Source = c2pa.Algorithmic
	case len(names) > 1:
		manifest.Source = c2pa.Composite
	}
	return manifest, nil
}

// WriteAttestation writes the attestation of all signed files, and the public key, to files whose names start with stem. If Key
// is nil, it removes those files, which would describe an earlier export.
func (s *ExportSigner) WriteAttestation(stem string) error {
	if s.Key == nil {
		return errors.Join(os.RemoveAll(stem+EnvelopeSuffix), os.RemoveAll(stem+KeySuffix))
	}
	head := s.Timeline.State.Head()
	export := &Export{Genesis: head.Genesis, Timeline: cmp.Or(head.Fork, store.Main), Event: head.ID, Tree: head.Tree, Manifests: s.manifests}
	envelope, publicKeyPEM, err := SignStatement(s.Key, export, s.subjects)
	if err != nil {
		return err
	}
	return errors.Join(os.WriteFile(stem+EnvelopeSuffix, envelope, 0o644), os.WriteFile(stem+KeySuffix, publicKeyPEM, 0o644))
}

// RemoveStaleFiles removes from directory the files of an earlier export that this export did not write. Files modified since
// that export are kept.
func (s *ExportSigner) RemoveStaleFiles(directory string) (err error) {
	envelope, _ := os.ReadFile(filepath.Join(directory, DirectoryStem+EnvelopeSuffix)) // The envelope does not exist on the first export.
	previousStatement, _ := ParseStatement(envelope)
	for i := 0; previousStatement != nil && i < len(previousStatement.Subjects); i++ {
		previousSubject := previousStatement.Subjects[i]
		path := filepath.Join(directory, filepath.Base(previousSubject.Name))
		if slices.ContainsFunc(s.subjects, func(subject Subject) bool { return subject.Name == filepath.Base(path) }) {
			continue // This export rewrote the file.
		}
		if currentSubject, readErr := HashSubject(path); readErr == nil && currentSubject == previousSubject {
			err = errors.Join(err, os.Remove(path))
		}
	}
	return err
}

// selfSignedFile is the file name, in the keyring directory's parent, of the certificate generated if none is configured.
const selfSignedFile = "c2pa.pem"

// Certificate is a PEM certificate chain with its private key.
type Certificate struct {
	// Origin identifies the certificate's files in error messages.
	Origin string
	Files  [][]byte
}

// Signer selects the credentials of an export.
type Signer struct {
	// Person is the roster name of the person configured on this machine, or empty.
	Person string
	// Certificate is the configured certificate. If it is nil, a self-signed certificate is generated on first use.
	Certificate *Certificate
}

// NewExportSigner returns a signer for files that were made from timeline, which is a view of g.
func NewExportSigner(g *gateway.Gateway, timeline query.Timeline, signer Signer) (exportSigner *ExportSigner, err error) {
	exportSigner = &ExportSigner{Timeline: timeline}
	// Any key on the current roster may attest an earlier event. Prefer the Producer's key, to avoid unlocking the person's.
	producer, _ := g.FindProducer()
	for _, name := range []string{producer.Name, signer.Person} {
		if member := g.Keys.FindSigner(g.State().Council().Roster, name); member != nil && exportSigner.Key == nil {
			key, err := g.Keys.LoadKey(member)
			if err != nil {
				return nil, err
			}
			exportSigner.Key = key.CryptoSigner()
		}
	}
	certificate := signer.Certificate
	if certificate == nil {
		if certificate, err = loadSelfSigned(filepath.Join(filepath.Dir(g.Keys.Dir), selfSignedFile), cmp.Or(signer.Person, "Spiral")); err != nil {
			return nil, err
		}
	}
	var text []byte
	for _, data := range certificate.Files {
		text = append(text, config.DecodeText(data)+"\n"...)
	}
	if exportSigner.Identity, err = c2pa.ParseIdentity(text); err != nil {
		return nil, fault.New(fault.Failed, "%s cannot sign Content Credentials: %w", certificate.Origin, err).WithStep(fault.GiveCertificate)
	}
	return exportSigner, nil
}

// loadSelfSigned reads the certificate at path, after generating one for subject if there is none.
func loadSelfSigned(path, subject string) (*Certificate, error) {
	if _, err := os.Stat(path); err != nil {
		generatedPEM, err := c2pa.GenerateIdentity(subject)
		if err != nil {
			return nil, err
		}
		if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
			return nil, err
		}
		if err := (disk.Disk{}).Create(path, generatedPEM, 0o600); err != nil && !errors.Is(err, fs.ErrExist) {
			return nil, err
		}
	}
	data, err := os.ReadFile(path)
	return &Certificate{Origin: path, Files: [][]byte{data}}, err
}
