package artifact

import (
	"strings"

	"spiral/events/lazy"
)

// CueKind is the kind of a row of a cue sheet.
type CueKind string

// The CueKind values. A cue of any other kind is an effect.
const (
	EffectCue   CueKind = "effect"
	AmbienceCue CueKind = "ambience"
	VoiceCue    CueKind = "voice"
	MusicCue    CueKind = "music"
	SilenceCue  CueKind = "silence"
	EmptyCue    CueKind = "none"
)

// Boundary is a point of the cut at which a cue ends.
type Boundary string

// The Boundary values, as a take card words them.
const (
	ShotEnd      Boundary = "to the end of the shot"
	SceneEnd     Boundary = "to the end of the scene"
	IntoNext     Boundary = "into the next scene"
	NextSceneEnd Boundary = "to the end of the next scene"
	FilmEnd      Boundary = "to the end of the film"
)

// Extent states how long a cue lasts. At most one field is set, and none if the cue does not state it.
type Extent struct {
	Seconds  Seconds
	Boundary Boundary
	// LastShot is the number of the scene's shot with which the cue ends.
	LastShot string
}

// IsZero reports whether the extent is unknown.
func (e Extent) IsZero() bool { return e == Extent{} }

const lastShotPrefix = "to the end of shot "

func (e Extent) String() string {
	switch {
	case e.Seconds > 0:
		return e.Seconds.String()
	case e.LastShot != "":
		return lastShotPrefix + e.LastShot
	}
	return string(e.Boundary)
}

// Cue is one Sound field of a take card.
type Cue struct {
	Kind CueKind
	// Text is the field without its extent, and Description is Text without the kind.
	Text, Description string
	Extent            Extent
}

const extentPrefix = " (lasts "

// FormatCue returns the Sound field for a row of a cue sheet.
func FormatCue(kind, description string, extent Extent) string {
	if extent.IsZero() {
		return kind + ", " + description
	}
	return kind + ", " + description + extentPrefix + extent.String() + ")"
}

// ReadCue parses a Sound field. If the field has no extent in the form of FormatCue, it uses one that the description states.
func ReadCue(field string) Cue {
	cue := Cue{Text: field}
	if text, extent, found := strings.CutLast(field, extentPrefix); found && strings.HasSuffix(extent, ")") {
		cue.Text, cue.Extent = text, ReadExtent(strings.TrimSuffix(extent, ")"))
	}
	kind, description, _ := strings.Cut(cue.Text, ",")
	switch cue.Kind, cue.Description = CueKind(strings.ToLower(kind)), strings.TrimSpace(description); cue.Kind {
	case EffectCue, AmbienceCue, VoiceCue, MusicCue, SilenceCue, EmptyCue:
	default:
		cue.Kind, cue.Description = EffectCue, cue.Text
	}
	if cue.Extent.IsZero() {
		cue.Extent = findExtent(cue.Description)
	}
	return cue
}

var (
	// boundaryPatterns is in order of precedence. Each pattern also matches a text that has only the boundary's noun.
	boundaryPatterns = []struct {
		boundary Boundary
		pattern  lazy.Pattern
	}{
		{FilmEnd, lazy.Regexp(`^film$|\b(end|rest) of the (film|movie)\b`)},
		{NextSceneEnd, lazy.Regexp(`^next scene$|\b(through(out)?|end of) the (next|following) scene\b`)},
		{IntoNext, lazy.Regexp(`\binto (the )?(next|following) scene\b|\binto scene \d|\b(across|over) the cut\b`)},
		{SceneEnd, lazy.Regexp(`^scene$|\b(end of|rest of|whole|entire|throughout) (the |this )?scene\b|\bscene(['’]s end| ends)\b|\bto the last frame\b|` +
			`\b((to|until) the end|throughout)($|[,;.])`)},
		{ShotEnd, lazy.Regexp(`^shot$|\b(end of|rest of|whole|entire|throughout) (the |this )?shot\b`)},
	}
	statedDurationPattern = lazy.Regexp(`(?:^|\b(?:for|lasting|lasts) (?:about |some |a full )?)(\d[\d.]* ?(?:s|secs?|seconds?|minutes?))\b( (?:later|after|before|apart))?`)
	// weatherStartPattern matches the start of a sound that continues unless its cue says otherwise.
	weatherStartPattern = lazy.Regexp(`\b(rain|drizzle|downpour|hail) (start|begin)`)
)

// ReadExtent parses the Lasts cell of a cue sheet, such as "5s", "scene" or "to the end of shot 04".
func ReadExtent(text string) Extent {
	if number, found := strings.CutPrefix(text, lastShotPrefix); found {
		return Extent{LastShot: number}
	}
	return findExtent(text)
}

func findExtent(text string) Extent {
	text = normalizeNumbers(text)
	for _, candidate := range boundaryPatterns {
		if candidate.pattern().MatchString(text) {
			return Extent{Boundary: candidate.boundary}
		}
	}
	if match := statedDurationPattern().FindStringSubmatch(text); match != nil && match[2] == "" {
		return Extent{Seconds: ReadSeconds(match[1])}
	}
	if weatherStartPattern().MatchString(text) {
		return Extent{Boundary: SceneEnd}
	}
	return Extent{}
}

var (
	musicStopPattern   = lazy.Regexp(`(?i)^(the )?(music |score )?(none|no (music|score)|(fades? |cuts? |drops? )?out|stops?|ends?)($|[ ,;.])`)
	noMusicPattern     = lazy.Regexp(`(?i)\b(no|without) (music|score)\b|\b(music|score) (stops|ends|(cuts|drops) out)\b`)
	sourceMusicPattern = lazy.Regexp(`(?i)\b(within the scene|sings|source music|diegetic|(on|from|through) (a|the) ([\pL'’-]+ ){0,2}(radio|jukebox|speakers?|television|tv))\b`)
)

// StopsMusic reports whether the cue ends the score.
func (c Cue) StopsMusic() bool {
	if c.Kind == MusicCue {
		return musicStopPattern().MatchString(c.Description)
	}
	return noMusicPattern().MatchString(c.Description)
}

// IsScore reports whether the cue asks for music that has no source in the scene.
func (c Cue) IsScore() bool {
	return c.Kind == MusicCue && !c.StopsMusic() && !sourceMusicPattern().MatchString(c.Description)
}
