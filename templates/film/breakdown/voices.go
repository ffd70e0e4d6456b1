package breakdown

import (
	"slices"
	"strings"

	"spiral/events/lazy"
	"spiral/templates/film/screenplay"
	"spiral/templates/film/sheet"
)

const deviceExpr = `((tele|speaker|cell ?|head)?phones?|cell|radio|tv|television|(loud)?speakers?|intercom|p\.? ?a\.?( system)?|tannoy|walkie(-talkie)?|` +
	`comms?|headset|earpiece|monitor|tape|recording|voice ?mail|(answering )?machine|video|screen)`

var (
	// relayedVoicePattern matches a direction for a voice that comes from a device. "On phone" can also describe the caller on screen.
	relayedVoicePattern = lazy.Regexp(`(?i)\b(filtered|pre-?lap|recorded)\b|(^|[,;] ?|\b(voice|heard) )(on|over|through|thru|from|via) (the |a |his |her )?` + deviceExpr + `(\W|$)`)
	onPhonePattern      = lazy.Regexp(`(?i)\bon (the )?(tele|cell ?)?phone\b`)
	// voiceOnlyCuePattern matches a cue that names a voice or a device.
	voiceOnlyCuePattern = lazy.Regexp(`(?i)\bVOICES?\b|\bV\.O\b|^((THE|CAR|POLICE|SHIP'S) )?(` + deviceExpr + `|computer|gps|sat ?nav|announcement|dispatch)( ?#?\d)?$|` +
		`^(radio|p\.? ?a\.?) (announcer|dj|host|newscaster)$`)
	collectiveCuePattern = lazy.Regexp(`^(ALL|BOTH|EVERYONE|EVERYBODY|TOGETHER|OTHERS|(THE )?(CROWD|GROUP|AUDIENCE|CONGREGATION|CLASS)|ALL (THREE|FOUR|TOGETHER)|.* IN UNISON)$`)
	// directionCuePattern matches a camera direction or a sound that is parsed as a cue because its paragraph follows directly.
	directionCuePattern = lazy.Regexp(`^(ANGLE|CLOSE(-?UP)?|WIDE|BACK|TIGHT) (ON|TO)\b|^(INSERT|INTERCUT|SUPER|SUPERIMPOSE|MONTAGE|SERIES OF|NEW ANGLE|ANOTHER ANGLE|CLOSE-?UP|(MOMENTS )?LATER|CONTINUOUS|CONTINUED)\b|\bBACK TO SCENE\b|\bPOV$|\pL!$`)
)

func isVoiceOnlyCue(name string) bool { return voiceOnlyCuePattern().MatchString(name) }

// IsGroupName reports whether name ends with a noun for several people, as GUARDS does.
func IsGroupName(name string) bool {
	return isGroupNoun(name[strings.LastIndexByte(name, ' ')+1:]) && !strings.Contains(name, " OF ")
}

// IsCollectiveCue reports whether name is a cue for several people, such as ALL, which is not a part.
func IsCollectiveCue(name string) bool { return collectiveCuePattern().MatchString(name) }

func classifyVoice(cue screenplay.Cue) Voice {
	switch {
	case cue.IsVoiceOver():
		return VoiceOver
	case cue.IsOffScreen() || isVoiceOnlyCue(cue.Speaker):
		return OffScreen
	}
	return OnScreen
}

// markRelayedVoices puts off screen each speech that comes from a device, and that speaker's later speeches until the action names
// the speaker.
func (s *Scene) markRelayedVoices() {
	var relayedSpeakers []string
	for i := range s.Passages {
		passage := &s.Passages[i]
		if passage.Kind == Action {
			relayedSpeakers = slices.DeleteFunc(relayedSpeakers, func(name string) bool { return MentionsName(passage.Text, name) })
		}
		if passage.Kind != Speech || len(passage.Speakers) != 1 || passage.Voice != OnScreen || passage.IsIntercut {
			continue
		}
		isMarked := slices.ContainsFunc(passage.listQualifiers(), relayedVoicePattern().MatchString)
		if slices.Contains(relayedSpeakers, passage.Speakers[0]) {
			passage.Voice, passage.isRelayed = OffScreen, true
		} else if isMarked {
			passage.Voice, passage.isRelayed, relayedSpeakers = OffScreen, true, append(relayedSpeakers, passage.Speakers[0])
		}
	}
}

var (
	callStartPattern = lazy.Regexp(`(?i)\b(dials|(into|on) (the |a |his |her )?(\pL+ )?(tele|cell)?phone|phone to (his|her) ear)\b`)
	callEndPattern   = lazy.Regexp(`(?i)\b(hangs (it |the phone )?up|split.screen)\b`)
)

// markUnseenCallers puts off screen the first new speaker during another speaker's phone call, if the action never names that speaker.
func (s *Scene) markUnseenCallers() {
	if len(s.Sluglines) > 1 || strings.Count(s.Sluglines[0].Heading, "INT") > 1 {
		return
	}
	actionWords := sheet.NewWordSet(strings.Join(sheet.SplitWords(strings.Join(s.ActionSentences(), " ")), " "))
	hasSpoken, isRemote, isAwaitingReply := map[string]bool{}, map[string]bool{}, false
	for i := range s.Passages {
		passage := &s.Passages[i]
		if passage.Kind == Action {
			isAwaitingReply = (isAwaitingReply || callStartPattern().MatchString(passage.Text)) && !callEndPattern().MatchString(passage.Text)
		}
		if passage.Kind != Speech || len(passage.Speakers) != 1 || passage.IsIntercut {
			continue
		}
		name := passage.Speakers[0]
		switch isNew := !hasSpoken[name] && !slices.ContainsFunc(sheet.SplitWords(name), actionWords.Has); {
		case passage.Voice != OnScreen:
			isAwaitingReply = false
		case slices.ContainsFunc(passage.listQualifiers(), callStartPattern().MatchString):
			isAwaitingReply = len(isRemote) == 0
		case isRemote[name] || isNew && isAwaitingReply && len(hasSpoken) > 0:
			passage.Voice, isRemote[name], isAwaitingReply = OffScreen, true, false
		}
		hasSpoken[name] = true
	}
}

// restoreVisibleCallers puts back on screen the speeches of a character whom the action shows, unless they name a device other
// than the phone.
func (s *Scene) restoreVisibleCallers() {
	isFromDevice := func(text string) bool {
		return relayedVoicePattern().MatchString(text) && !onPhonePattern().MatchString(text)
	}
	for i := range s.Passages {
		if passage := &s.Passages[i]; passage.isRelayed && !s.IsOnlyHeard(passage.Speakers[0]) && !slices.ContainsFunc(passage.listQualifiers(), isFromDevice) {
			passage.Voice = OnScreen
		}
	}
}

// listQualifiers returns the cue's extension and the speech's parentheticals.
func (p *Passage) listQualifiers() []string { return append([]string{p.extension}, p.Directions...) }
