package edit

import (
	"cmp"
	"strings"
	"time"

	"github.com/rivo/uniseg"

	"spiral/templates/film/sheet"
)

const (
	speechPadding = 120 * time.Millisecond
	// durationPerColumn estimates the duration of a speech that has no recording. A Chinese or Japanese character is two columns.
	durationPerColumn = 65 * time.Millisecond
	// maxSpeedup is the highest playback rate of a recorded line. A shot whose lines need more is lengthened.
	maxSpeedup = 1.4
)

type speech struct {
	Take
	speaker, text string
}

func (s speech) playDuration() time.Duration {
	return cmp.Or(s.Asset.Length(), time.Duration(uniseg.StringWidth(s.text))*durationPerColumn+1)
}

func sumDurations(speeches []speech) (totalDuration time.Duration) {
	for _, speech := range speeches {
		totalDuration += speech.playDuration()
	}
	return totalDuration
}

// areSimultaneous reports whether speeches are two people speaking at once: they say the same, or the shot was not planned with
// time for both.
func (s *Shot) areSimultaneous(speeches []speech) bool {
	return len(speeches) == 2 && speeches[0].speaker != speeches[1].speaker &&
		(speeches[0].text == speeches[1].text || s.Spec.ComputeSpeechLength() > s.Spec.Duration)
}

// computeSpeechLength returns the time that the recordings of speeches take at speed, with padding, or zero if there are none.
func (s *Shot) computeSpeechLength(speeches []speech, speed float64) time.Duration {
	var length time.Duration
	for _, speech := range speeches {
		if s.areSimultaneous(speeches) {
			length = max(length, speech.Asset.Length())
		} else {
			length += speech.Asset.Length()
		}
	}
	if length == 0 {
		return 0
	}
	return time.Duration(float64(length)/speed) + 2*speechPadding
}

// placeSpeeches schedules speeches, speeds them up if the shot is too short, and adds their subtitles. It returns their sounds.
func (s *Shot) placeSpeeches(speeches []speech) (sounds []Sound) {
	addSound := func(line speech, offset time.Duration, speed float64) time.Duration {
		length := time.Duration(float64(line.playDuration()) / speed)
		if line.Asset.Format.IsAudio() {
			sounds = append(sounds, Sound{Take: line.Take, Kind: Dialogue, ShotPath: s.Path, Start: s.Start + offset, Length: length, Speed: speed})
			s.speechIntervals = append(s.speechIntervals, interval{offset, offset + length})
		}
		return length
	}
	padding := min(speechPadding, s.Length/4)
	totalDuration, availableDuration := sumDurations(speeches), s.Length-2*padding
	if s.areSimultaneous(speeches) {
		for _, speech := range speeches {
			addSound(speech, padding, max(1, float64(speech.playDuration())/float64(availableDuration)))
		}
		text := strings.Join(sheet.RemoveDuplicates([]string{speeches[0].text, speeches[1].text}), " / ")
		s.addSubtitles(speech{speaker: speeches[0].speaker + " & " + speeches[1].speaker, text: text}, padding, availableDuration, padding+availableDuration)
		return sounds
	}
	speed, pause := max(1, float64(totalDuration)/float64(availableDuration)), max(0, availableDuration-totalDuration)/time.Duration(len(speeches)+1)
	offset := padding + min(pause, 2*time.Second)/2
	for _, speech := range speeches {
		length := addSound(speech, offset, speed)
		s.addSubtitles(speech, offset, length, offset+length+min(pause, time.Second))
		offset += length + pause
	}
	return sounds
}

// placeClipSpeech adds the subtitles for speeches, which the shot's clip speaks during clipSpeech, and returns the clip's audio.
// clipSpeech is relative to the clip, and is empty if unknown.
func (s *Shot) placeClipSpeech(speeches []speech, clipSpeech interval) Sound {
	spoken := interval{max(clipSpeech.start-s.In, 0), min(clipSpeech.end-s.In, s.Length)}
	if spoken.length() <= 0 {
		spoken = interval{0, s.Length}
	}
	if len(speeches) > 0 {
		s.speechIntervals = []interval{spoken}
	}
	offset := spoken.start
	for i, speech := range speeches {
		length := time.Duration(float64(spoken.length()) * float64(speech.playDuration()) / float64(sumDurations(speeches)))
		displayEnd := offset + length
		if i+1 == len(speeches) {
			displayEnd = min(displayEnd+time.Second/2, s.Length)
		}
		s.addSubtitles(speech, offset, length, displayEnd)
		offset += length
	}
	return Sound{
		Take: s.Picture, Kind: Dialogue, ShotPath: s.Path, Start: s.Start, In: s.In, Length: min(s.Length, s.Picture.Asset.Length()-s.In),
		FadeIn: edgeFade, FadeOut: edgeFade, Speed: 1,
	}
}
