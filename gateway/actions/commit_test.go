package actions_test

import (
	"slices"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"

	"spiral/events"
	"spiral/events/fault"
	"spiral/gateway"
	"spiral/gateway/actions"
	. "spiral/gateway/gatewaytest"
	"spiral/store/credentials/credentialstest"
	"spiral/store/media/mediatest"
)

func TestCommitSelectsCouncilFilesAndStoresMediaAsAssets(t *testing.T) {
	c := NewClone(t, nil)
	for path, text := range map[string]string{
		pitchPath: "Edited.\n", "pitches/seals.md": "New.\n", "pitches/map.png": string(mediatest.SamplePNG(1)),
		"pitches/.scratch": "Editor state.\n", "contract.txt": "A private fee.\n",
	} {
		c.WriteFile(path, text)
	}
	if skipped := c.CommitEdits().SkippedPaths; !slices.Equal(skipped, []string{"contract.txt", "pitches/.scratch"}) {
		t.Errorf("skipped %q, expected the contract and the hidden file", skipped)
	}
	c.RequireInNoObject("A private fee.", "Editor state.")
	s := c.Gateway.State()
	if !s.GetLock(pitchPath).ByPerson || s.GetLock(pitchPath).Version != 2 || !s.GetLock("pitches/seals.md").Exists() {
		t.Errorf("got %+v and %+v, expected both edits", s.GetLock(pitchPath), s.GetLock("pitches/seals.md"))
	}
	if s.GetLock("pitches/map.png").Exists() || !s.GetNamedAsset(actions.FileAssetPrefix+"pitches/map.png").IsUsable() {
		t.Error("the picture must be an asset, and not a file in the log")
	}

	if c.CommitEdits("contract.txt"); !c.Gateway.State().GetLock("contract.txt").Exists() {
		t.Error("a file that was named explicitly was not recorded")
	}
	if recordedEvents := c.CommitEdits().Events; len(recordedEvents) > 0 {
		t.Errorf("a commit without edits recorded %+v", recordedEvents)
	}
}

// commitOverRevision records personText as an edit of StoryText, after the writer has changed that version's last line.
func commitOverRevision(t *testing.T, personText string) *Clone {
	c := NewClone(t, nil)
	c.WriteFile(Story, personText)
	_, err := WriteArtifact(t, c.Gateway, "writer", Story, strings.Replace(StoryText, "400", "40", 1))
	Must(t, err)
	c.CommitEdits()
	return c
}

func TestCommitMergesAnEditOfOtherLinesWithALaterRevision(t *testing.T) {
	c := commitOverRevision(t, "A headline.\n"+StoryText)
	c.RequireFile(Story, "A headline.\n"+strings.Replace(StoryText, "400", "40", 1))
	c.RequireCleanCheckout()
}

func TestCommitLeavesBothSidesOfAConflictInTheWorkTree(t *testing.T) {
	c := commitOverRevision(t, strings.Replace(StoryText, "400", "41", 1))
	RequireFault(t, c.Gateway.RefuseConflicts(), fault.Refused, fault.ResolveConflicts)
	if text := c.ReadFile(Story); !strings.Contains(text, " 40 boats") || !strings.Contains(text, " 41 boats") {
		t.Errorf("the work tree has %q, expected both versions", text)
	}
	if recordedEvents := c.CommitEdits().Events; len(recordedEvents) > 0 {
		t.Errorf("the conflict markers were recorded as %+v", recordedEvents)
	}
	c.CommitFile(Story, "Resolved.\n")
	Must(t, c.Gateway.RefuseConflicts())
	c.RequireCleanCheckout()
}

func TestCommitRefusesConflictMarkersAndAnInvalidCouncil(t *testing.T) {
	c := NewClone(t, nil)
	previousHead := c.Head()
	c.WriteFile(pitchPath, "<<<<<<< HEAD\nOne.\n=======\nTwo.\n>>>>>>> other\n")
	_, err := c.Person.CommitWorkTree(t.Context(), "", nil)
	RequireFault(t, err, fault.Refused, fault.RemoveConflictMarkers)

	c.WriteFile(pitchPath, "A valid edit.\n")
	c.WriteFile(events.SettingsFile, "format = ")
	if _, err = c.Person.CommitWorkTree(t.Context(), "", nil); err == nil {
		t.Error("an invalid settings file was accepted")
	}
	requireHead(t, c, previousHead)
}

func TestCredentialInAUTF16FileIsFound(t *testing.T) {
	c, apiKey := NewClone(t, nil), credentialstest.AnthropicKey(1)
	for _, order := range []unicode.Endianness{unicode.LittleEndian, unicode.BigEndian} {
		content, err := unicode.UTF16(order, unicode.UseBOM).NewEncoder().String("Keys\r\n" + apiKey + "\r\n")
		Must(t, err)
		c.WriteFile(pitchPath, content)
		_, err = c.Person.CommitWorkTree(t.Context(), "", nil)
		if cause := RequireSecretError(t, err, apiKey); cause.Source != pitchPath || cause.Findings[0].Line != 2 || cause.Findings[0].Kind != "anthropic-api-key" {
			t.Errorf("got %+v, expected an Anthropic key on line 2 of %s", *cause, pitchPath)
		}
	}
	c.RecordUnchecked(apiKey, func() { c.CommitEdits() })
	leaks, err := c.Gateway.ScanHistory(t.Context(), gateway.AllHistoryRevisions()...)
	if Must(t, err); len(leaks) != 1 || leaks[0].Path != pitchPath || leaks[0].Kind != "anthropic-api-key" {
		t.Errorf("the history has the leaks %+v, expected an Anthropic key in %s", leaks, pitchPath)
	}
}
