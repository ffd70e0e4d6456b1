package artifact

import (
	"cmp"
	"math"
	"strings"
	"time"

	"spiral/events/lazy"
	"spiral/templates/film/sheet"
)

// Take is a shot's entry in a take log.
type Take struct {
	Number string
	Length Seconds
	// MinLength is the minimum length that preserves the take's dialogue and meaning.
	MinLength Seconds
	// InPoint is the text of the take's in point in the cut, or "". See ReadInPoint.
	InPoint string
}

// InPointField is the key of the field of a take card that sets the in point.
const InPointField = "In"

const inPointSeparator = " from "

var inPointPattern = lazy.Regexp(`(?i)^(?:(\d{1,3}):)?(\d{1,4}(?:\.\d{1,3})?) ?(?:s|secs?|seconds?)?\.?$`)

// ReadInPoint parses an offset into a clip, such as "1.5s" or "0:01.5".
func ReadInPoint(text string) (offset time.Duration, ok bool) {
	match := inPointPattern().FindStringSubmatch(text)
	if match == nil {
		return 0, false
	}
	return time.Duration(math.Round((parseNumber(match[1])*60+parseNumber(match[2]))*1000)) * time.Millisecond, true
}

// FormatForCut returns the take's entry in the Takes cell of the cut, such as "02 4s" or "02 4s from 1.5s".
func (t Take) FormatForCut() string {
	if t.InPoint == "" {
		return t.Number + " " + t.Length.String()
	}
	return t.Number + " " + t.Length.String() + inPointSeparator + t.InPoint
}

// ReadCutTakes returns the takes of one row of the cut.
func ReadCutTakes(cut sheet.Sheet, row []string) []Take {
	return readTakes(sheet.SplitList(cut.GetCell(row, "Takes")))
}

// TakeLog is the Unit's summary of a scene. It is short because Editorial reads all scenes' logs in one request.
type TakeLog struct {
	Takes []Take
	Out   string
	// SceneNumber is the shooting script's number of the scene, or empty.
	SceneNumber string
}

// ToSheet converts the log to a sheet.
func (l TakeLog) ToSheet() sheet.Sheet {
	var out sheet.Sheet
	var takes []string
	for _, take := range l.Takes {
		takes = append(takes, take.Number+" "+take.Length.String()+"/"+take.MinLength.String())
	}
	out.Add(SceneNumberKey, l.SceneNumber)
	out.Add("Takes", cmp.Or(strings.Join(takes, ", "), "none"))
	out.Add("Out", l.Out)
	return out
}

// ReadTakeLog parses a field such as "Takes: 01 8s/4s, 02 3s". A take that lists a single length cannot be trimmed.
func ReadTakeLog(input sheet.Sheet) TakeLog {
	return TakeLog{Takes: readTakes(input.GetList("Takes")), Out: input.Get("Out"), SceneNumber: input.Get(SceneNumberKey)}
}

func readTakes(items []string) (takes []Take) {
	for _, item := range items {
		item, inPoint, _ := strings.Cut(item, inPointSeparator)
		name, lengths, _ := strings.Cut(item, " ")
		lengthText, minLengthText, _ := strings.Cut(lengths, "/")
		if length := ReadSeconds(lengthText); length > 0 {
			takes = append(takes, Take{strings.TrimSuffix(name, ":"), length, min(length, cmp.Or(ReadSeconds(minLengthText), length)), inPoint})
		}
	}
	return takes
}

// TotalLength returns the sum of the takes' lengths.
func (l TakeLog) TotalLength() Seconds {
	var totalLength Seconds
	for _, take := range l.Takes {
		totalLength += take.Length
	}
	return totalLength
}

// ReadRunningTime returns the greater of a cut's stated running time and the sum of its scenes.
func ReadRunningTime(cut sheet.Sheet) Seconds {
	var totalLength Seconds
	for _, row := range cut.Rows {
		if !strings.EqualFold(row[0], "total") && !strings.EqualFold(cut.GetCell(row, "Scene"), "total") {
			totalLength += ReadSeconds(cut.GetCell(row, "Length", "Duration"))
		}
	}
	return max(totalLength, ReadSeconds(cut.Get("Running time", "Runtime", "Total")))
}

// ReadTermsLimit returns the maximum running time in terms, or zero.
func ReadTermsLimit(terms string) Seconds {
	return ReadSeconds(sheet.Parse(terms).Get("Running time", "Runtime", "Length"))
}

var allottedLengthPattern = lazy.Regexp(`\((\d{1,4}) ?s\)\.?$`)

// ReadAllottedLength returns the screen time that a scene's synopsis ends with, as in "Ana leaves. (20s)", or zero.
func ReadAllottedLength(synopsis string) Seconds {
	if match := allottedLengthPattern().FindStringSubmatch(synopsis); match != nil {
		return Seconds(parseNumber(match[1]))
	}
	return 0
}
