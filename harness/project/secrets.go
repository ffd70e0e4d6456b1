package project

import (
	"context"
	"errors"
	"io/fs"
	"strings"

	"spiral/events"
	"spiral/events/fault"
	"spiral/gateway"
	"spiral/gateway/actions"
	"spiral/store/credentials"
	"spiral/store/keys"
)

// ScanSecrets returns the credentials in the given files or, if there are none, in every commit of every timeline.
func (p *Project) ScanSecrets(ctx context.Context, files []string) (leaks []gateway.Leak, _ error) {
	if len(files) == 0 {
		return p.Gateway.ScanHistory(ctx, gateway.AllHistoryRevisions()...)
	}
	for _, file := range files {
		data, err := p.env.ReadInput(file)
		if err != nil {
			return nil, err
		}
		for _, finding := range p.Gateway.Keys.Secrets.Scan(file, string(data)) {
			leaks = append(leaks, gateway.Leak{Path: file, Finding: finding})
		}
	}
	return leaks, nil
}

// CheckExportable returns an error if the timeline's history contains a credential.
func (p *Project) CheckExportable(ctx context.Context) error {
	leaks, err := p.Gateway.ScanHistory(ctx, p.Gateway.State().Head().Commit.String())
	if err != nil || len(leaks) == 0 {
		return err
	}
	cause := leaks[0].Err()
	return fault.New(fault.Refused, "nothing was exported: %w", cause).WithStep(fault.RemoveSecret).WithSteps(cause.ListAllowSteps(fault.AllowMatch)...)
}

// AllowMatches adds the fingerprints of false positives to the project's allowlist, and returns that file's path. event is nil
// if the allowlist already contains every fingerprint.
func (p *Project) AllowMatches(ctx context.Context, person *actions.Person, fingerprints []string) (path string, event *events.Event, _ error) {
	parsedFingerprints, err := parseFingerprints(fingerprints)
	if err != nil {
		return "", nil, err
	}
	allowlist, err := p.Gateway.ReadFile(keys.AllowlistFile)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return "", nil, err
	}
	file := events.File{Path: keys.AllowlistFile, Text: keys.ExtendAllowlist(string(allowlist), parsedFingerprints)}
	event, err = person.UpdateConfig(ctx, "Allowed the false match "+strings.Join(fingerprints, ", ")+".", file)
	return file.Path, event, err
}

// parseFingerprints parses values. Its error omits the invalid value, which may be the secret itself.
func parseFingerprints(values []string) (fingerprints []credentials.Fingerprint, _ error) {
	for i, value := range values {
		fingerprint, isValid := credentials.ParseFingerprint(value)
		if !isValid {
			return nil, fault.New(fault.Usage, "fingerprint %d is not 16 hexadecimal digits", i+1).WithStep(fault.FindFingerprint)
		}
		fingerprints = append(fingerprints, fingerprint)
	}
	return fingerprints, nil
}
