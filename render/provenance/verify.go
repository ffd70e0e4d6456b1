package provenance

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"

	"spiral/events/fault"
	"spiral/events/query"
	"spiral/gateway"
	"spiral/render/provenance/c2pa"
)

// InspectedFile is an exported file that matches its attestation and any Content Credentials written by Spiral. The
// attestation's signer and content must still be verified against the log.
type InspectedFile struct {
	Envelope []byte
	Export   Export
	// Credentials is nil if Spiral wrote none to the file.
	Credentials *c2pa.Verified
}

// InspectFile checks the file at path against its own attestation, or else against that of its directory.
func InspectFile(path string) (*InspectedFile, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	info, err := file.Stat()
	if err != nil {
		return nil, err
	}
	inspectedFile := new(InspectedFile)
	inspectedFile.Credentials, err = c2pa.Verify(io.NewSectionReader(file, 0, info.Size()))
	if err != nil && !errors.Is(err, c2pa.ErrNoCredentials) && !errors.Is(err, c2pa.ErrForeignCredentials) {
		return nil, err
	}
	if inspectedFile.Envelope, err = os.ReadFile(path + EnvelopeSuffix); err != nil {
		inspectedFile.Envelope, err = os.ReadFile(filepath.Join(filepath.Dir(path), DirectoryStem+EnvelopeSuffix))
	}
	if err != nil {
		return nil, fmt.Errorf("attestation file %s not found", filepath.Base(path)+EnvelopeSuffix)
	}
	statement, err := ParseStatement(inspectedFile.Envelope)
	if err != nil {
		return nil, err
	}
	subject, err := HashSubject(path)
	if err == nil && !slices.ContainsFunc(statement.Subjects, func(attestedSubject Subject) bool { return attestedSubject.Digest == subject.Digest }) {
		err = errors.New("digest mismatch: the file has been changed, or the attestation is for another file")
	}
	inspectedFile.Export = statement.Predicate
	return inspectedFile, err
}

// Verified describes an exported file whose attestation matches the log.
type Verified struct {
	Export
	Signer string `json:"signer"`
	// IsRevoked is true if the signer's key was removed from the roster after the export.
	IsRevoked bool `json:"revoked,omitempty"`
	// Certificate is the subject that signed the Content Credentials, and is empty if the file has none from Spiral.
	Certificate string          `json:"certificate,omitempty"`
	Source      c2pa.SourceType `json:"source_type,omitempty"`
}

// NewRefusal returns the error for the exported file name, which failed verification because of cause.
func NewRefusal(name string, cause error) error {
	return fault.New(fault.Refused, "%s does not verify: %w", name, cause).WithHint("Obtain the file and its attestation again from the person who exported it.")
}

// Verify checks the attestation against the log of g. name is the file's name in error messages.
func (f *InspectedFile) Verify(ctx context.Context, g *gateway.Gateway, name string) (*Verified, error) {
	row, found := g.State().GetEvent(f.Export.Event)
	if !found {
		return nil, fault.New(fault.Refused, "%s is from event %s, which this clone does not have", name, f.Export.Event.Short()).
			WithStep(fault.SyncProject, f.Export.Genesis.Short())
	}
	exportState, err := g.StateAt(ctx, row)
	if err != nil {
		return nil, err
	}
	roster := g.State().Council().Roster
	signer, err := FindSigner(f.Envelope, slices.Concat(roster, exportState.Council().Roster))
	if err == nil {
		err = f.Export.VerifyAgainstLog(query.Timeline{State: exportState, Log: g})
	}
	if err != nil {
		return nil, NewRefusal(name, err)
	}
	result := &Verified{Export: f.Export, Signer: signer.Name, IsRevoked: roster.FindByKey(signer.Key) == nil}
	if f.Credentials != nil {
		result.Certificate, result.Source = f.Credentials.Signer.Subject.String(), f.Credentials.Source
	}
	return result, nil
}
