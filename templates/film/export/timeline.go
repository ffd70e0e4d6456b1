// Package export writes a cut in formats that editing and production software can import.
package export

import (
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"net/url"
	"slices"
	"strings"

	"spiral/events"
	"spiral/templates/film/edit"
)

// MediaFilePath returns the path of the take's asset, relative to the timeline's directory. Its file name has the asset's whole
// name, because editing programs match media by file name.
func MediaFilePath(take edit.Take) string {
	return "media/" + strings.NewReplacer("_", "__", "/", "_").Replace(take.Name) + "." + string(take.Asset.Format)
}

// otioObject is an OpenTimelineIO object, with the union of the fields that a cut needs.
type otioObject struct {
	Schema         string       `json:"OTIO_SCHEMA"`
	Name           string       `json:"name"`
	Metadata       metadata     `json:"metadata"`
	Kind           string       `json:"kind,omitempty"`
	Tracks         *otioObject  `json:"tracks,omitempty"`
	Children       []otioObject `json:"children,omitzero"`
	SourceRange    timeRange    `json:"source_range,omitzero"`
	Media          *otioObject  `json:"media_reference,omitempty"`
	TargetURL      string       `json:"target_url,omitempty"`
	AvailableRange timeRange    `json:"available_range,omitzero"`
	Effects        []otioObject `json:"effects,omitempty"`
	EffectName     string       `json:"effect_name,omitempty"`
	TimeScalar     *float64     `json:"time_scalar,omitempty"`
}

type metadata struct {
	Spiral struct {
		Event       events.ID `json:"event,omitzero"`
		Shot        string    `json:"shot,omitempty"`
		SceneNumber string    `json:"scene_number,omitempty"`
	} `json:"spiral,omitzero"`
}

type timeRange struct {
	Schema   string       `json:"OTIO_SCHEMA"`
	Start    rationalTime `json:"start_time"`
	Duration rationalTime `json:"duration"`
}

type rationalTime struct {
	Schema string `json:"OTIO_SCHEMA"`
	Rate   int64  `json:"rate"`
	Value  int64  `json:"value"`
}

func newTimeRange(startFrame, frameCount int64) timeRange {
	newTime := func(value int64) rationalTime { return rationalTime{"RationalTime.1", edit.FrameRate, value} }
	return timeRange{"TimeRange.1", newTime(startFrame), newTime(frameCount)}
}

// track is an OpenTimelineIO track to which clips are appended in order. endFrame is the end of the last clip.
type track struct {
	otioObject
	endFrame int64
}

func newTrack(name, kind string) *track {
	return &track{Schema: "Track.1", Name: name, Kind: kind, Children: []otioObject{}}
}

// appendClip appends the frames sourceRange of take at startFrame.
func (t *track) appendClip(shotPath string, take edit.Take, startFrame int64, sourceRange timeRange) *otioObject {
	if startFrame > t.endFrame {
		t.Children = append(t.Children, otioObject{Schema: "Gap.1", SourceRange: newTimeRange(0, startFrame-t.endFrame)})
	}
	// A still has no length of its own, so it is available for as long as the clip uses it.
	availableRange := sourceRange
	if take.Asset.Length() > 0 {
		availableRange = newTimeRange(0, countAvailableFrames(take))
	}
	clip := otioObject{Schema: "Clip.1", Name: cmp.Or(take.Name, shotPath), SourceRange: sourceRange, Media: &otioObject{Schema: "MissingReference.1", AvailableRange: availableRange}}
	if clip.Metadata.Spiral.Event, clip.Metadata.Spiral.Shot = take.Manifest, shotPath; take.Name != "" {
		clip.Media.Schema, clip.Media.TargetURL = "ExternalReference.1", (&url.URL{Path: MediaFilePath(take)}).String()
	}
	t.Children, t.endFrame = append(t.Children, clip), startFrame+sourceRange.Duration.Value
	return &t.Children[len(t.Children)-1]
}

func countAvailableFrames(take edit.Take) int64 { return max(edit.CountFrames(take.Asset.Length()), 1) }

// appendShot appends the picture of shot, followed by a freeze frame if its clip is shorter than the shot.
func (t *track) appendShot(shot *edit.Shot) {
	frameCount, inFrame, outFrame := edit.CountFrames(shot.Length), edit.CountFrames(shot.In), edit.CountFrames(shot.Out)
	if !shot.Picture.Asset.Format.IsVideo() {
		outFrame = frameCount
	}
	t.appendClip(shot.Path, shot.Picture, t.endFrame, newTimeRange(inFrame, outFrame-inFrame)).Metadata.Spiral.SceneNumber = shot.Spec.SceneNumber
	if heldCount := frameCount - (outFrame - inFrame); heldCount > 0 {
		clip := t.appendClip(shot.Path, shot.Picture, t.endFrame, newTimeRange(outFrame-1, heldCount))
		clip.Effects = []otioObject{{Schema: "FreezeFrame.1", EffectName: "FreezeFrame", TimeScalar: new(0.0)}}
	}
}

// audioTracks assigns each kind of sound to the fewest tracks that avoid overlaps.
type audioTracks map[edit.SoundKind][]*track

func (m audioTracks) addSound(sound *edit.Sound) {
	startFrame, inFrame := edit.CountFrames(sound.Start), edit.CountFrames(sound.In)
	frameCount := min(edit.CountFrames(sound.End())-startFrame, countAvailableFrames(sound.Take)-inFrame)
	if frameCount <= 0 {
		return
	}
	i := slices.IndexFunc(m[sound.Kind], func(t *track) bool { return t.endFrame <= startFrame })
	if i < 0 {
		i = len(m[sound.Kind])
		m[sound.Kind] = append(m[sound.Kind], newTrack(fmt.Sprintf("%s %d", sound.Kind, i+1), "Audio"))
	}
	if clip := m[sound.Kind][i].appendClip(sound.ShotPath, sound.Take, startFrame, newTimeRange(inFrame, frameCount)); sound.Speed != 1 {
		clip.Effects = []otioObject{{Schema: "LinearTimeWarp.1", EffectName: "LinearTimeWarp", TimeScalar: &sound.Speed}}
	}
}

// WriteTimeline writes the cut as OpenTimelineIO.
func WriteTimeline(w io.Writer, cut *edit.Cut) error {
	pictureTrack, soundTracks := newTrack("picture", "Video"), audioTracks{}
	for i := range cut.Shots {
		pictureTrack.appendShot(&cut.Shots[i])
	}
	for _, sound := range slices.SortedStableFunc(slices.Values(cut.Sounds), func(a, b edit.Sound) int { return cmp.Compare(a.Start, b.Start) }) {
		soundTracks.addSound(&sound)
	}
	stack := otioObject{Schema: "Stack.1", Name: "tracks", Children: []otioObject{pictureTrack.otioObject}}
	for _, t := range slices.Concat(soundTracks[edit.Dialogue], soundTracks[edit.Effect], soundTracks[edit.Ambience], soundTracks[edit.Music]) {
		stack.Children = append(stack.Children, t.otioObject)
	}
	timeline := otioObject{Schema: "Timeline.1", Name: cut.Title, Tracks: &stack}
	timeline.Metadata.Spiral.Event = cut.Event
	encoder := json.NewEncoder(w)
	encoder.SetIndent("", "  ")
	return encoder.Encode(timeline)
}
