package artifact

import (
	"cmp"
	"path"
	"slices"
	"strings"

	"spiral/events"
	"spiral/events/lazy"
	"spiral/templates/film/breakdown"
	"spiral/templates/film/screenplay"
	"spiral/templates/film/sheet"
)

// Line is a speech that plays in a shot.
type Line struct {
	Speaker string
	Voice   breakdown.Voice
	Text    string
}

func (l Line) String() string {
	if l.Voice == breakdown.OnScreen {
		return l.Speaker + ": " + l.Text
	}
	return l.Speaker + " (" + string(l.Voice) + "): " + l.Text
}

// Shot is one file under shots/.
type Shot struct {
	// Number is the shot's file name without the .md extension.
	Number string
	// SceneNumber is the shooting script's number of the scene, or empty.
	SceneNumber string
	Setting     screenplay.Setting
	Location    string
	Time        string
	Framing     string
	// Cast lists the characters in the frame, the subject first.
	Cast []string
	// Props lists the props in the frame.
	Props       []string
	Composition string
	Lens        string
	Move        string
	Light       string
	Duration    Seconds
	Action      string
	// Text is the text of a title that is displayed in the frame.
	Text  string
	Lines []Line
	// States describes the entities in the first frame, and Changes what changes during the shot. Each is "ENTITY aspect: value".
	States, Changes []string
	// Out is the transition to the next shot, or empty for a plain cut.
	Out string
	// Rulings and Notes are the texts of the Director's rulings and people's notes that were applied to the shot.
	Rulings []string
	Notes   []string
}

// ToSheet converts the shot to a sheet.
func (s *Shot) ToSheet() sheet.Sheet {
	out := sheet.Sheet{Title: "Shot " + s.Number}
	out.Add(SceneNumberKey, s.SceneNumber)
	out.Add("Setting", string(s.Setting))
	out.Add("Location", s.Location)
	out.Add("Time", s.Time)
	out.Add("Framing", s.Framing)
	out.AddList("Cast", s.Cast)
	out.AddList("Props", s.Props)
	out.Add("Composition", s.Composition)
	out.Add("Lens", s.Lens)
	out.Add("Move", s.Move)
	out.Add("Light", s.Light)
	out.Add("Duration", s.Duration.String())
	out.Add("Action", s.Action)
	out.Add("Text", s.Text)
	for _, line := range s.Lines {
		out.Add("Line", line.String())
	}
	out.Add("State", s.States...)
	out.Add("Change", s.Changes...)
	out.Add("Out", s.Out)
	out.Add("Ruling", s.Rulings...)
	out.Add("Note", s.Notes...)
	return out
}

// ReadShot parses a shot's file.
func ReadShot(file events.File) Shot {
	input := sheet.Parse(file.Text)
	slug := breakdown.ParseSlugline(input.Get("Scene", "Heading", "Slugline", "Location"))
	shot := Shot{
		Number: ShotNumber(file.Path), SceneNumber: input.Get(SceneNumberKey),
		Setting:  cmp.Or(breakdown.ReadSetting(input.Get("Setting")), slug.Setting),
		Location: input.Get("Location"), Time: cmp.Or(input.Get("Time", "Time of day"), slug.Time),
		Framing: input.Get("Framing", "Size", "Shot size"), Cast: listVisibleCast(input.GetList("Cast", "Characters", "In frame")),
		Composition: input.Get("Composition"), Lens: input.Get("Lens"), Move: input.Get("Move", "Movement"),
		Light: input.Get("Light", "Lighting"), Duration: ReadSeconds(input.Get("Duration", "Length")),
		Action: strings.Join(input.GetAll("Action", "Description"), " "), Text: input.Get("Text"), Out: input.Get("Out", "Transition"),
		Rulings: input.GetAll("Ruling"), Notes: input.GetAll("Note"),
		Props: listVisibleProps(input.GetList("Props")), States: input.GetAll("State"), Changes: input.GetAll("Change"),
	}
	for _, text := range input.GetAll("Line", "Dialogue") {
		shot.Lines = append(shot.Lines, readLine(text))
	}
	return shot
}

func listVisibleProps(items []string) (names []string) {
	for _, item := range items {
		if name, _, _ := strings.Cut(item, "("); !emptyCastPattern().MatchString(item) {
			names = append(names, strings.ToUpper(strings.TrimSpace(name)))
		}
	}
	return names
}

// ComputeSpeechLength returns the time that the shot's lines take at breakdown.BriskWordsPerMinute.
func (s *Shot) ComputeSpeechLength() (length Seconds) {
	for _, line := range s.Lines {
		length += Seconds(breakdown.SpeechSeconds(line.Text, breakdown.BriskWordsPerMinute))
	}
	return length
}

// ReadShots reads the shots among files, in the order of their numbers.
func ReadShots(files []events.File) []Shot {
	var shots []Shot
	for _, file := range files {
		if _, ok := ShotPaths.Match(file.Path); ok {
			shots = append(shots, ReadShot(file))
		}
	}
	slices.SortFunc(shots, func(a, b Shot) int { return CompareNumbers(a.Number, b.Number) })
	return shots
}

// ShotNumber returns the number of the shot or the take card at filePath.
func ShotNumber(filePath string) string { return strings.TrimSuffix(path.Base(filePath), ".md") }

// CompareNumbers orders shot numbers by their leading digits, and then as text.
func CompareNumbers(a, b string) int {
	return cmp.Or(cmp.Compare(parseNumber(leadingDigitsPattern().FindString(a)), parseNumber(leadingDigitsPattern().FindString(b))), cmp.Compare(a, b))
}

// ShotPath returns the path of a scene's shot.
func ShotPath(scene, number string) string { return ShotPaths.Prefix(scene) + number + ".md" }

var (
	leadingDigitsPattern = lazy.Regexp(`^\d+`)
	linePattern          = lazy.Regexp(`^([^:(]+)(\([^)]*\))?\s*:\s*`)
	voiceOverPattern     = lazy.Regexp(`(?i)\bv\.?o\b|voice`)
	offScreenPattern     = lazy.Regexp(`(?i)\bo\.?[sc]\b|\boff|heard`)
	emptyCastPattern     = lazy.Regexp(`(?i)^(none|nobody|no one|n/a|[-–—]+)\.?$`)
)

func readLine(text string) Line {
	match := linePattern().FindStringSubmatch(text)
	if match == nil {
		return Line{Text: text}
	}
	return Line{Speaker: strings.TrimSpace(match[1]), Voice: readVoice(match[2]), Text: text[len(match[0]):]}
}

func readVoice(extension string) breakdown.Voice {
	switch {
	case voiceOverPattern().MatchString(extension):
		return breakdown.VoiceOver
	case offScreenPattern().MatchString(extension):
		return breakdown.OffScreen
	}
	return breakdown.OnScreen
}

// listVisibleCast returns the names in items, except those marked as off screen or voice-over.
func listVisibleCast(items []string) []string {
	var names []string
	for _, item := range items {
		if name, extension, _ := strings.Cut(item, "("); !emptyCastPattern().MatchString(strings.TrimSpace(name)) && readVoice(extension) == breakdown.OnScreen {
			names = append(names, breakdown.SplitCueNames(name)...)
		}
	}
	return names
}
