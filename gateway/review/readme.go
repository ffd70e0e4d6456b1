package review

import (
	"context"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"spiral/events"
	"spiral/events/config"
	"spiral/events/query"
	"spiral/gateway"
	"spiral/store/objects"
)

// The markers that enclose the generated part of a README.
const (
	readmeStartPrefix = "<!-- spiral:readme:start"
	readmeStart       = readmeStartPrefix + " Spiral updates this part. Write your own text above or below it. -->\n"
	readmeEnd         = "<!-- spiral:readme:end -->"
)

// maxReadmeVersions is the number of generated versions that are compared with a README that a person edited.
const maxReadmeVersions = 50

// readme is a README's text, split at its markers.
type readme struct{ before, generated, after string }

// parseReadme splits text, and reports whether it has both markers.
func parseReadme(text string) (parts readme, hasMarkers bool) {
	before, rest, hasStart := strings.Cut(text, readmeStartPrefix)
	_, rest, _ = strings.Cut(rest, "\n")
	generated, after, hasEnd := strings.Cut(rest, readmeEnd)
	return readme{before, generated, after}, hasStart && hasEnd
}

// UpdateReadme records a new version of the README if its generated part is out of date. It never removes a person's text, and
// does nothing after a person has removed the markers or the file.
func (m *Manager) UpdateReadme(ctx context.Context) error {
	t := m.queryTimeline()
	lock, head := t.State.GetLock(events.ReadmeFile), t.State.Head()
	if head.Commit == m.readmeCheckedCommit || !t.State.Council().IsManagedReadme(lock.Path) || lock.IsPinned || !head.FailedRun.IsZero() || m.hasUnrecordedReadme(t) {
		return nil
	}
	oldText, err := m.Gateway.ReadText(lock.Blob)
	if err != nil {
		return err
	}
	parts, isEnabled, err := separatePersonText(t, oldText)
	if err != nil || !isEnabled {
		return err
	}
	var overview query.Overview
	err = m.withPreviews(ctx, t, func(newFinder func(events.ID) query.ImageFinder) (err error) {
		overview, err = t.BuildOverview(m.selectOutliner(), newFinder(head.ID))
		return err
	})
	if err != nil {
		return err
	}
	if newText := parts.before + readmeStart + m.Gateway.Keys.Secrets.Redact(m.Formatter.FormatReadme(&overview, m.newLinks())) + readmeEnd + parts.after; newText != oldText {
		err = m.Gateway.Append(ctx, func(tx *gateway.Tx) (err error) {
			if s := tx.State(); s.GetLock(lock.Path).Blob == lock.Blob {
				_, err = tx.Add(gateway.Draft{
					Cause: head.ID, Gate: s.CurrentGateName(), Actor: gateway.ProducerActor(s.Council()), Target: lock.Path, Payload: &events.ReadmeUpdate{},
					Writes: []gateway.Write{{Path: lock.Path, Text: newText, Mode: lock.Mode}},
				})
			}
			return err
		})
	}
	if err == nil {
		m.readmeCheckedCommit = head.Commit
	}
	return err
}

// separatePersonText splits the README's text, and moves each line that a person wrote between the markers above them.
// isEnabled is false if the README must not be updated.
func separatePersonText(t query.Timeline, text string) (parts readme, isEnabled bool, err error) {
	parts, hasMarkers := parseReadme(text)
	generatedVersions, err := listGeneratedVersions(t, parts.generated)
	switch {
	case err != nil || !config.IsText([]byte(text)):
		return parts, false, err
	case text == "":
		return readme{after: "\n"}, len(generatedVersions) == 0, nil
	case !hasMarkers:
		return readme{before: strings.TrimRight(text, "\r\n") + "\n\n", after: "\n"}, len(generatedVersions) == 0, nil
	}
	generatedLines := map[string]bool{"": true}
	for line := range strings.Lines(strings.Join(generatedVersions, "\n")) {
		generatedLines[strings.TrimSpace(line)] = true
	}
	isInPersonText := false
	for line := range strings.Lines(parts.generated + "\n\n") {
		wasInPersonText := isInPersonText
		if isInPersonText = !generatedLines[strings.TrimSpace(line)]; isInPersonText {
			parts.before += line
		} else if wasInPersonText {
			parts.before += "\n"
		}
	}
	return parts, true, nil
}

// listGeneratedVersions returns the generated parts of the README's versions that Spiral wrote or carried over, newest first. It
// stops at a version that equals currentPart.
func listGeneratedVersions(t query.Timeline, currentPart string) (versions []string, _ error) {
	for pathEvent := range t.State.ListPathEvents(events.ReadmeFile) {
		entry, _, err := t.Log.ReadEntry(pathEvent.Commit)
		if err != nil {
			return nil, err
		}
		if carried, isCarried := entry.Payload.(*events.CarriedEvent); entry.Type() != events.ReadmeUpdated && (!isCarried || carried.OriginalType != events.ReadmeUpdated) {
			continue
		}
		text, err := t.Log.ReadText(pathEvent.Blob)
		if err != nil {
			return nil, err
		}
		parts, _ := parseReadme(text)
		if versions = append(versions, parts.generated); parts.generated == currentPart || len(versions) == maxReadmeVersions {
			break
		}
	}
	return versions, t.State.Err()
}

// hasUnrecordedReadme reports whether the work tree has a README that is no version in the log. An update would conflict with it.
func (m *Manager) hasUnrecordedReadme(t query.Timeline) bool {
	if m.Gateway.Repo.WorkTree == "" {
		return false
	}
	data, err := os.ReadFile(filepath.Join(m.Gateway.Repo.WorkTree, events.ReadmeFile))
	if err != nil {
		return false
	}
	blobs := []events.Hash{objects.BlobHash(string(data)), objects.BlobHash(strings.ReplaceAll(string(data), "\r\n", "\n"))}
	for pathEvent := range t.State.ListPathEvents(events.ReadmeFile) {
		if slices.Contains(blobs, pathEvent.Blob) {
			return false
		}
	}
	return true
}

// hasGeneratedReadme reports whether the README in tree has a generated part. Such a README is not under review.
func hasGeneratedReadme(batch *objects.Batch, tree events.Hash) bool {
	data, _ := objects.ReadFile(batch, tree, events.ReadmeFile) // an absent or unreadable file has no markers
	_, hasMarkers := parseReadme(string(data))
	return hasMarkers
}
