package edit

import (
	"cmp"
	"time"

	"spiral/events"
	"spiral/events/fault"
	"spiral/harness/assets"
	"spiral/templates/film/artifact"
	"spiral/templates/film/breakdown"
)

// Cut is cut/cut.md resolved to the assets in the log.
type Cut struct {
	// Event is the newest event when the cut was read, and Tree is that event's tree.
	Event         events.ID
	Tree          events.Hash
	Title         string
	Width, Height int
	// Language is the BCP 47 tag of the dialogue.
	Language string
	Shots    []Shot
	Sounds   []Sound
}

// Shot is one take in the cut. Start is relative to the film, and the times of Subtitles are relative to Start.
type Shot struct {
	Scene string
	// Path is the shot's file, and Spec is its parsed content.
	Path          string
	Spec          artifact.Shot
	Start, Length time.Duration
	// Picture is a still or a clip. It is zero if the shot has none.
	Picture Take
	// LastFrame, if not zero, is the still that replaces Picture in the second half of the shot.
	LastFrame Take
	// In and Out delimit the part of a clip that is shown. If that part is shorter than Length, its last frame is held.
	In, Out   time.Duration
	Subtitles []Subtitle

	// speechIntervals lists the times, relative to Start, at which a line is heard.
	speechIntervals []interval
}

// End returns the time in the film at which the shot ends.
func (s *Shot) End() time.Duration {
	return convertFrames(CountFrames(s.Start) + CountFrames(s.Length))
}

func (s *Shot) cardPath() string { return TakeName(s.Scene, s.Spec.Number) + ".md" }

// hasOwnAudio reports whether the picture is a person's footage with audio, which replaces the shot's voices, effects and ambience.
func (s *Shot) hasOwnAudio() bool { return s.Picture.ByPerson && s.Picture.Asset.HasAudio }

// usesClipAudio reports whether the audio of the picture replaces the shot's voices.
func (s *Shot) usesClipAudio() bool { return s.hasOwnAudio() || s.Picture.HasSpeech }

// Take is an asset and the event that recorded its creation.
type Take struct {
	Name     string
	Asset    events.Asset
	Manifest events.ID
	ByPerson bool
	// HasSpeech is true for a generated clip whose own audio has the shot's lines.
	HasSpeech bool
}

// Length returns the cut's running time.
func (c *Cut) Length() time.Duration { return c.Shots[len(c.Shots)-1].End() }

// ListTakes lists each asset of the cut once: the pictures, and then the sounds.
func (c *Cut) ListTakes() (takes []Take) {
	listedNames := map[string]bool{"": true}
	addTake := func(take Take) {
		if !listedNames[take.Name] {
			listedNames[take.Name], takes = true, append(takes, take)
		}
	}
	for i := range c.Shots {
		addTake(c.Shots[i].Picture)
		addTake(c.Shots[i].LastFrame)
	}
	for i := range c.Sounds {
		addTake(c.Sounds[i].Take)
	}
	return takes
}

// ListSubtitles lists all subtitles, timed from the start of the film.
func (c *Cut) ListSubtitles() (subtitles []Subtitle) {
	for i := range c.Shots {
		for _, subtitle := range c.Shots[i].Subtitles {
			subtitle.Start, subtitle.End = subtitle.Start+c.Shots[i].Start, subtitle.End+c.Shots[i].Start
			subtitles = append(subtitles, subtitle)
		}
	}
	return subtitles
}

// maxTakeSeconds limits the length of one take, so that a typo in cut.md cannot cause hours of encoding.
const maxTakeSeconds = 3600

// AssembleCut reads the cut. items must be the asset pipeline's items for the same state; stale and rejected assets are omitted.
func AssembleCut(project assets.Project, items []assets.Item) (*Cut, error) {
	a := assembler{reader: newReader(project), outdatedNames: map[string]bool{}, orderedNames: map[string]bool{}}
	for i := range items {
		a.orderedNames[items[i].Name], a.outdatedNames[items[i].Name] = true, items[i].NeedsRender()
	}
	cut := &Cut{Event: a.Head().ID, Tree: a.Head().Tree, Title: a.readSheet(artifact.TermsPath).Get("Title")}
	cut.Width, cut.Height = a.frameSize(takeSize)
	plans, err := a.readShotPlans()
	if err != nil {
		return nil, err
	}
	if len(plans) == 0 {
		return nil, cmp.Or(a.err, a.Err(), error(fault.New(fault.Failed, "there is no cut yet").WithStep(fault.RunUntilWritten, artifact.CutPath)))
	}
	cut.Shots = trimShots(plans)
	var dialogue []Sound
	for i := range cut.Shots {
		if shot := &cut.Shots[i]; shot.usesClipAudio() {
			dialogue = append(dialogue, shot.placeClipSpeech(plans[i].speeches, plans[i].clipSpeech))
		} else {
			dialogue = append(dialogue, shot.placeSpeeches(plans[i].speeches)...)
		}
	}
	cut.Language, cut.Sounds = a.findLanguage(cut.Shots), a.buildSoundtrack(cut.Shots, dialogue)
	return cut, cmp.Or(a.err, a.Err())
}

// shotPlan is a shot before its length is fitted.
type shotPlan struct {
	shot     Shot
	trim     trim
	speeches []speech
	// clipSpeech is the interval of the clip in which it speaks the lines. It is empty if the clip does not, or if it is unknown.
	clipSpeech interval
}

// trimShots returns the shots of plans, with their lengths fitted within each scene.
func trimShots(plans []shotPlan) []Shot {
	shots, trims := make([]Shot, len(plans)), make([]trim, len(plans))
	for i := range plans {
		shots[i], trims[i] = plans[i].shot, plans[i].trim
	}
	for _, scene := range splitScenes(shots) {
		for i, frameCount := range fitLengths(trims[:len(scene)]) {
			if scene[i].Length = convertFrames(frameCount); scene[i].Picture.Asset.Format.IsVideo() {
				scene[i].In, scene[i].Out = trims[i].selectRange(frameCount)
			}
		}
		trims = trims[len(scene):]
	}
	setStartTimes(shots)
	return shots
}

type assembler struct {
	*reader
	orderedNames, outdatedNames map[string]bool
}

func (a assembler) findTake(name string) Take {
	namedAsset := a.GetNamedAsset(name)
	if !namedAsset.IsUsable() || a.outdatedNames[name] || !a.orderedNames[name] && !namedAsset.ByPerson {
		return Take{}
	}
	return Take{Name: name, Asset: namedAsset.Asset, Manifest: namedAsset.Manifest.ID, ByPerson: namedAsset.ByPerson, HasSpeech: namedAsset.HasSpeech}
}

func (a assembler) readShotPlans() (plans []shotPlan, err error) {
	cutSheet := a.readSheet(artifact.CutPath)
	for _, row := range cutSheet.Rows {
		for _, take := range artifact.ReadCutTakes(cutSheet, row) {
			source := a.readShot(cutSheet.GetCell(row, "Scene"), take.Number)
			if !a.GetLock(source.path).Exists() || take.Length > maxTakeSeconds {
				return nil, fault.New(fault.Failed, "%s lists a take of %s, which does not exist or exceeds one hour", artifact.CutPath, source.path).
					WithStep(fault.UpdateArtifact)
			}
			plan, err := a.planShot(source, take)
			if err != nil {
				return nil, err
			}
			plans = append(plans, plan)
		}
	}
	return plans, nil
}

func (a assembler) planShot(source sceneShot, take artifact.Take) (plan shotPlan, err error) {
	plannedLength := time.Duration(take.Length) * time.Second
	plan.shot = Shot{Scene: source.scene, Path: source.path, Spec: source.Shot, Picture: cmp.Or(a.findTake(clipName(source)), a.findTake(source.takeName()))}
	shot, picture := &plan.shot, plan.shot.Picture.Asset
	if picture.Format.IsImage() {
		shot.LastFrame = a.findTake(lastFrameName(source))
	}
	for i, line := range source.Lines {
		lineSpeech := speech{speaker: line.Speaker, text: breakdown.StripParentheticals(line.Text)}
		if recording := a.findTake(speechName(source.scene, source.Number, i)); recording.Asset.Format.IsAudio() && !shot.usesClipAudio() {
			lineSpeech.Take = recording
		}
		if lineSpeech.text != "" {
			plan.speeches = append(plan.speeches, lineSpeech)
		}
	}
	plan.trim = trim{
		plannedCount:  CountFrames(plannedLength),
		requiredCount: countFramesUp(shot.computeSpeechLength(plan.speeches, maxSpeedup)), naturalCount: countFramesUp(shot.computeSpeechLength(plan.speeches, 1)),
	}
	if !picture.Format.IsVideo() {
		return plan, nil
	}
	if shot.usesClipAudio() && len(plan.speeches) > 0 {
		plan.clipSpeech = findClipSpeech(shot, plannedLength)
	}
	inPoint, err := a.readInPoint(shot, take)
	if err != nil {
		return plan, err
	}
	plan.trim.selectInPoint(picture, plan.clipSpeech, inPoint)
	return plan, nil
}

// findClipSpeech returns the interval of the shot's clip in which it speaks the lines, or an empty one if that is unknown.
func findClipSpeech(shot *Shot, plannedLength time.Duration) interval {
	clip := shot.Picture.Asset
	switch sound := convertSpan(clip.Content.Sound, clip.Length()); {
	case shot.Picture.ByPerson && sound.length() > 2*plannedLength:
		// The footage has more sound than this shot's lines.
		return interval{}
	case sound.length() == 0 && !shot.Picture.ByPerson:
		// The clip's prompt places the lines within the shot's duration.
		return interval{0, min(time.Duration(shot.Spec.Duration)*time.Second-clipSpeechPadding, clip.Length())}
	default:
		return sound
	}
}

// readInPoint returns the in point that a person set for the clip of shot in the cut or else on its card, or -1.
func (a assembler) readInPoint(shot *Shot, take artifact.Take) (time.Duration, error) {
	path, text := artifact.CutPath, take.InPoint
	if text == "" {
		path, text = shot.cardPath(), a.readSheet(shot.cardPath()).Get(artifact.InPointField)
	}
	if text == "" {
		return -1, nil
	}
	inPoint, ok := artifact.ReadInPoint(text)
	if clipLength := shot.Picture.Asset.Length(); !ok || CountFrames(inPoint) >= CountFrames(clipLength) {
		return 0, fault.New(fault.Failed, "%s gives %s the in point %q, which is not a time within its clip of %.1fs", path, shot.Path, events.TruncateLine(text, 40), clipLength.Seconds()).
			WithHint("Write the in point in seconds, such as 1.5s.").WithStep(fault.UpdateArtifact)
	}
	return inPoint, nil
}
