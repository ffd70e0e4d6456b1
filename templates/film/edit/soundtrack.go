package edit

import (
	"slices"
	"time"

	"spiral/templates/film/artifact"
)

// SoundKind identifies the audio track of a sound.
type SoundKind string

// The SoundKind values. Ambience includes the effects that are sustained.
const (
	Dialogue SoundKind = "dialogue"
	Effect   SoundKind = "effect"
	Ambience SoundKind = "ambience"
	Music    SoundKind = "music"
)

// Sound is one playback of a part of an asset. A loop is a series of sounds whose fades overlap.
type Sound struct {
	Take
	Kind SoundKind
	// ShotPath is the file of the shot that the sound belongs to, or "" for a scene's ambience and for the score.
	ShotPath string
	// Start is relative to the film, and Length is the duration in the film. In is the offset in the asset.
	Start, Length, In time.Duration
	FadeIn, FadeOut   time.Duration
	// Speed is the playback rate: 1, or more for speech that is sped up to fit the shot.
	Speed float64
	Dips  []Dip
}

// End returns the time in the film at which the sound ends.
func (s *Sound) End() time.Duration { return s.Start + s.Length }

// Dip lowers a sound by Decibels from Start to End, which are relative to the film. The level falls during DipAttack before
// Start, and recovers during DipRelease after End.
type Dip struct {
	Start, End time.Duration
	Decibels   float64
}

// DipAttack and DipRelease are the lengths of the ramps of a Dip.
const DipAttack, DipRelease = 250 * time.Millisecond, 700 * time.Millisecond

const (
	// duckDecibels lowers music under speech, silenceDecibels lowers the ambience during a silence cue, and muteDecibels makes a
	// sound inaudible.
	duckDecibels, silenceDecibels, muteDecibels = 12, 10, 60
	// edgeFade prevents a click at the edge of a sound.
	edgeFade = 10 * time.Millisecond
	// sceneEndMargin is the silence at the end of a scene that no sound crosses. It lets the encoder cache each scene alone.
	sceneEndMargin = 45 * time.Millisecond
	// sceneCrossfade is the overlap of the ambience of two consecutive scenes at one location.
	sceneCrossfade = 500 * time.Millisecond
	// loopMargin excludes the end of an asset from a loop, because encoders add silence there.
	loopMargin = 100 * time.Millisecond
	// minLoopLength is the length of the shortest asset that is looped.
	minLoopLength = 500 * time.Millisecond
	maxCrossfade  = 2 * time.Second
	// cueFade is the fade of a sustained cue, and the scoreFade constants are those of the score.
	cueFade, scoreFadeIn, scoreFadeOut = 500 * time.Millisecond, time.Second, 2 * time.Second
)

// buildSoundtrack returns all sounds of shots, given their dialogue.
func (a assembler) buildSoundtrack(shots []Shot, dialogue []Sound) []Sound {
	scenes := splitScenes(shots)
	cues := a.listTimedCues(scenes)
	sounds := slices.Concat(a.listAmbienceSounds(scenes), a.listCueSounds(cues, scenes))
	score, position := Sound{Take: a.findTake(scoreName), Kind: Music, FadeIn: scoreFadeIn, FadeOut: scoreFadeOut}, time.Duration(0)
	for _, part := range listScoreIntervals(cues) {
		// Resume the score where its previous interval stopped.
		score.In = position
		loop := buildLoop(score, applyEndMargin(part, scenes))
		if sounds = append(sounds, loop...); len(loop) > 0 {
			position = loop[len(loop)-1].In + loop[len(loop)-1].Length
		}
	}
	dipsByKind := listDips(shots, cues)
	for i := range sounds {
		sound := &sounds[i]
		for _, dip := range dipsByKind[sound.Kind] {
			if dip.Start-DipAttack < sound.End() && dip.End+DipRelease > sound.Start {
				sound.Dips = append(sound.Dips, dip)
			}
		}
	}
	return append(dialogue, sounds...)
}

// applyEndMargin shortens part by sceneEndMargin if it ends with one of scenes.
func applyEndMargin(part interval, scenes [][]Shot) interval {
	if slices.ContainsFunc(scenes, func(shots []Shot) bool { return getInterval(shots).end == part.end }) {
		part.end -= sceneEndMargin
	}
	return part
}

func (a assembler) listAmbienceSounds(scenes [][]Shot) (sounds []Sound) {
	isContinued := false
	for i, shots := range scenes {
		ambience, part := Sound{Take: a.findTake(ambienceName(shots[0].Scene)), Kind: Ambience, FadeIn: edgeFade, FadeOut: edgeFade}, getInterval(shots)
		if isContinued {
			ambience.FadeIn = sceneCrossfade
		}
		location := shots[len(shots)-1].Spec.Location
		if isContinued = i+1 < len(scenes) && location != "" && scenes[i+1][0].Spec.Location == location; isContinued {
			ambience.FadeOut, part.end = sceneCrossfade, part.end+sceneCrossfade
		} else if part.end -= sceneEndMargin; i+1 == len(scenes) {
			ambience.FadeOut = cueFade
		}
		sounds = append(sounds, buildLoop(ambience, part)...)
	}
	return sounds
}

func (a assembler) listCueSounds(cues []timedCue, scenes [][]Shot) (sounds []Sound) {
	for i := range cues {
		cue := &cues[i]
		sound := Sound{Take: a.findTake(cue.name), Kind: Effect, ShotPath: cue.shot.Path, Start: cue.start, FadeOut: edgeFade, Speed: 1}
		if cue.Kind == artifact.MusicCue {
			sound.Kind, sound.FadeOut = Music, cueFade
		}
		switch part := applyEndMargin(cue.interval, scenes); {
		case !sound.Asset.Format.IsAudio():
		case cue.isSustained():
			if sound.FadeIn, sound.FadeOut = edgeFade, cueFade; sound.Kind == Effect {
				sound.Kind = Ambience
			}
			sounds = append(sounds, buildLoop(sound, part)...)
		case part.length() > 0 && !cue.shot.hasOwnAudio():
			sound.Length = min(sound.Asset.Length(), part.length())
			sounds = append(sounds, sound)
		}
	}
	return sounds
}

// buildLoop returns the sounds that fill part with the asset of first, starting at first.In. It returns nothing if first has no
// audio asset.
func buildLoop(first Sound, part interval) (sounds []Sound) {
	assetLength := first.Asset.Length()
	if !first.Asset.Format.IsAudio() || part.length() <= 0 {
		return nil
	}
	// Repeat from after the asset's onset, so that the loop has a constant level.
	crossfade := min(assetLength/5, maxCrossfade)
	loopStart, loopEnd, sound := crossfade/2, assetLength-loopMargin, first
	if sound.Start, sound.Speed = part.start, 1; sound.In+part.length() > assetLength && sound.In+2*crossfade > loopEnd {
		sound.In = 0
	}
	for sound.In+part.end-sound.Start > assetLength && assetLength >= minLoopLength {
		// Shorten the pass before the last, if the last would be too short for both its fades.
		sound.Length, sound.FadeOut = min(loopEnd-sound.In, max(part.end-sound.Start-first.FadeOut, 2*crossfade)), crossfade
		sounds = append(sounds, sound)
		sound.Start, sound.In, sound.FadeIn = sound.End()-crossfade, loopStart, crossfade
	}
	sound.Length, sound.FadeOut = min(part.end-sound.Start, assetLength-sound.In), first.FadeOut
	return append(sounds, sound)
}

// listDips returns the dips for each kind of sound.
func listDips(shots []Shot, cues []timedCue) map[SoundKind][]Dip {
	var musicDips, ambienceDips []Dip
	for i := range shots {
		shot := &shots[i]
		for _, speech := range shot.speechIntervals {
			musicDips = append(musicDips, Dip{shot.Start + speech.start, shot.Start + speech.end, duckDecibels})
		}
		if shot.hasOwnAudio() {
			ambienceDips = append(ambienceDips, Dip{shot.Start, max(shot.End()-DipRelease/2, shot.Start), muteDecibels})
		}
	}
	for i := range cues {
		if cue := &cues[i]; cue.Kind == artifact.SilenceCue {
			if musicDips = append(musicDips, Dip{cue.start, cue.end, muteDecibels}); !cue.keepsAmbience() {
				ambienceDips = append(ambienceDips, Dip{cue.start, cue.end, silenceDecibels})
			}
		}
	}
	return map[SoundKind][]Dip{Music: musicDips, Ambience: ambienceDips}
}
