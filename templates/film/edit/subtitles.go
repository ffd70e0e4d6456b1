package edit

import (
	"fmt"
	"io"
	"math"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"

	"github.com/rivo/uniseg"

	"spiral/events"
)

// maxLineWidth limits a line of a subtitle, in characters. A Chinese or Japanese character counts as two.
const maxLineWidth = 42

// Subtitle is a timed caption. Text has one or two lines.
type Subtitle struct {
	Start, End    time.Duration
	Speaker, Text string
}

// measureWidth returns the greater of the number of columns and the number of characters of text.
func measureWidth(text string) int {
	return max(uniseg.StringWidth(text), utf8.RuneCountInString(text))
}

// splitAtLineBreaks splits text at each position where Unicode allows a line break. It splits a part that exceeds maxLineWidth
// into its characters.
func splitAtLineBreaks(text string) (parts []string) {
	for state := -1; text != ""; {
		var part string
		part, text, _, state = uniseg.FirstLineSegmentInString(text, state)
		if measureWidth(strings.TrimSpace(part)) <= maxLineWidth {
			parts = append(parts, part)
			continue
		}
		for graphemes := uniseg.NewGraphemes(part); graphemes.Next(); {
			parts = append(parts, graphemes.Str())
		}
	}
	return parts
}

// midClausePenalty is the cost of a line that does not end with punctuation, in squared columns of unused width.
const midClausePenalty = 300

// wrapLines breaks text into lines of at most maxLineWidth. It prefers few lines of similar width that end with punctuation.
func wrapLines(text string) (lines []string) {
	const linePenalty = 4 * midClausePenalty
	parts := splitAtLineBreaks(text)
	// costs[i] is the lowest cost of wrapping parts[i:], and ends[i] is the end of the first line at that cost.
	costs, ends := make([]int, len(parts)+1), make([]int, len(parts))
	for start := len(parts) - 1; start >= 0; start-- {
		costs[start] = math.MaxInt
		for end := start + 1; end <= len(parts); end++ {
			line := strings.TrimSpace(strings.Join(parts[start:end], ""))
			unusedWidth := maxLineWidth - measureWidth(line)
			if unusedWidth < 0 && end > start+1 {
				break
			}
			cost := costs[end] + linePenalty + unusedWidth*unusedWidth
			if lastRune, _ := utf8.DecodeLastRuneInString(line); !unicode.IsPunct(lastRune) {
				cost += midClausePenalty
				// Avoid a break before hiragana, which usually is an ending or a particle of the preceding word.
				if end < len(parts) && strings.IndexFunc(parts[end], func(r rune) bool { return unicode.Is(unicode.Hiragana, r) }) == 0 {
					cost += midClausePenalty
				}
			}
			if cost < costs[start] {
				costs[start], ends[start] = cost, end
			}
		}
	}
	for start := 0; start < len(parts); start = ends[start] {
		lines = append(lines, strings.TrimSpace(strings.Join(parts[start:ends[start]], "")))
	}
	return lines
}

// addSubtitles splits line into subtitles of at most two lines, each timed by its width. The last one is displayed until
// displayEnd.
func (s *Shot) addSubtitles(line speech, start, length, displayEnd time.Duration) {
	lines := wrapLines(line.text)
	totalWidth, cumulativeWidth, subtitleStart := measureWidth(strings.Join(lines, "")), 0, start
	for len(lines) > 0 {
		lineCount := min(len(lines), 2)
		cumulativeWidth += measureWidth(strings.Join(lines[:lineCount], ""))
		subtitle := Subtitle{Start: subtitleStart, End: displayEnd, Speaker: line.speaker, Text: strings.Join(lines[:lineCount], "\n")}
		if lines = lines[lineCount:]; len(lines) > 0 {
			subtitle.End = min(start+length*time.Duration(cumulativeWidth)/time.Duration(totalWidth), displayEnd)
		}
		s.Subtitles, subtitleStart = append(s.Subtitles, subtitle), subtitle.End
	}
}

// WriteSRT writes subtitles in SubRip format, replacing the characters that a player would interpret as markup.
func WriteSRT(out io.Writer, subtitles []Subtitle) error {
	formatTimestamp := func(d time.Duration) string {
		return fmt.Sprintf("%02d:%02d:%02d,%03d", d/time.Hour, d/time.Minute%60, d/time.Second%60, d/time.Millisecond%1000)
	}
	markupEscaper := strings.NewReplacer("<", "‹", ">", "›", "{", "(", "}", ")", `\`, "∖")
	for i, subtitle := range subtitles {
		var text strings.Builder
		for line := range strings.Lines(subtitle.Text) {
			if line = events.TruncateLine(line, 1000); line != "" {
				text.WriteString(markupEscaper.Replace(line) + "\n")
			}
		}
		if _, err := fmt.Fprintf(out, "%d\n%s --> %s\n%s\n", i+1, formatTimestamp(subtitle.Start), formatTimestamp(subtitle.End), &text); err != nil {
			return err
		}
	}
	return nil
}
