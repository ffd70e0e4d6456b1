package export

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"spiral/events/lazy"
	"spiral/templates/film/edit"
)

// FormatTimecode formats offset as hours, minutes, seconds and frames.
func FormatTimecode(offset time.Duration) string {
	return fmt.Sprintf("%02d:%02d:%02d:%02d", offset/time.Hour, offset/time.Minute%60, offset/time.Second%60, min(edit.CountFrames(offset%time.Second), edit.FrameRate-1))
}

var timecodePattern = lazy.Regexp(`^(?:(\d{1,3}):)?(\d{1,4}):([0-5]\d)(?:([.,])(\d{1,3})|[:;](\d\d))?$`)

// ParseTimecode parses a player's time format, such as 1:23 or 0:01:23.5, or the format of FormatTimecode.
func ParseTimecode(text string) (offset time.Duration, ok bool) {
	parts := timecodePattern().FindStringSubmatch(text)
	if parts == nil {
		return 0, false
	}
	parseDigits := func(digits string) time.Duration {
		n, _ := strconv.Atoi(digits) // An omitted component parses as zero.
		return time.Duration(n)
	}
	offset = parseDigits(parts[1])*time.Hour + parseDigits(parts[2])*time.Minute + parseDigits(parts[3])*time.Second
	return offset + parseDigits((parts[5] + "000")[:3])*time.Millisecond + parseDigits(parts[6])*time.Second/edit.FrameRate, true
}

// FindShotAt returns the shot that plays at offset, or nil if offset is past the end.
func FindShotAt(cut *edit.Cut, offset time.Duration) *edit.Shot {
	if i := slices.IndexFunc(cut.Shots, func(shot edit.Shot) bool { return offset < shot.End() }); i >= 0 {
		return &cut.Shots[i]
	}
	return nil
}

func listDialogue(shot *edit.Shot) (lines []string) {
	for _, line := range shot.Spec.Lines {
		lines = append(lines, line.String())
	}
	return lines
}

// BuildShotList returns a header row and one row for each shot of cut.
func BuildShotList(cut *edit.Cut) [][]string {
	rows := [][]string{{
		"number", "scene", "shot", "timecode", "seconds", "setting", "location", "time", "framing", "lens", "move", "cast",
		"composition", "light", "action", "dialogue", "transition", "file", "scene_number",
	}}
	for i := range cut.Shots {
		shot, spec := &cut.Shots[i], &cut.Shots[i].Spec
		rows = append(rows, []string{
			strconv.Itoa(i + 1), shot.Scene, spec.Number, FormatTimecode(shot.Start), strconv.FormatFloat(shot.Length.Round(time.Millisecond).Seconds(), 'f', -1, 64),
			string(spec.Setting), spec.Location, spec.Time, spec.Framing, spec.Lens, spec.Move, strings.Join(spec.Cast, ", "),
			spec.Composition, spec.Light, cmp.Or(spec.Action, spec.Text), strings.Join(listDialogue(shot), " / "), spec.Out, shot.Path, spec.SceneNumber,
		})
	}
	return rows
}
