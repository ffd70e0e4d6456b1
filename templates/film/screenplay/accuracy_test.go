package screenplay

import (
	"encoding/csv"
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strconv"
	"strings"
	"testing"
	"unicode"
)

// The labels of usc-sail/mica-screenplay-parser: S heading, N action, C cue, D dialogue, E parenthetical, T transition, O other.
var labelByKind = map[Kind]string{SceneHeading: "S", Action: "N", Centred: "N", Character: "C", Dialogue: "D", Lyric: "D", Parenthetical: "E", Transition: "T"}

func listLetterWords(text string) []string {
	return strings.FieldsFunc(strings.ToUpper(text), func(r rune) bool { return !unicode.IsLetter(r) })
}

// labelSourceLines labels each of lines with the kind of the element of draft in which its words ended up, or O.
func labelSourceLines(lines []string, draft Draft) []string {
	var words, wordLabels []string
	addWords := func(text string, kind Kind) {
		for _, word := range listLetterWords(text) {
			words, wordLabels = append(words, word), append(wordLabels, labelByKind[kind])
		}
	}
	for _, text := range append([]string{draft.FrontMatter}, draft.Scenes...) {
		scene := ParseScene(text)
		if !scene.Heading.IsOmitted() { // A placeholder is not counted as a scene, so its label is O.
			addWords(scene.Heading.Text, SceneHeading)
		}
		for _, e := range scene.Elements {
			addWords(e.Text, e.Kind)
		}
	}
	labels, position, unmatchedCount := slices.Repeat([]string{"O"}, len(lines)), 0, 0
	for i, l := range lines {
		// Ignore the tokens at each end that have a digit, which may be scene numbers.
		fields := strings.Fields(l)
		for _, index := range []int{0, len(fields) - 1} {
			if len(fields) > 1 && strings.ContainsAny(fields[index], "0123456789") {
				fields[index] = ""
			}
		}
		lineWords := listLetterWords(strings.Join(fields, " "))
		if len(lineWords) == 0 { // A line such as "..." has the label of the text that follows a cue, or that precedes it.
			if strings.Trim(l, " \t\r*.0123456789-") == "" && !strings.Contains(l, "..") || i == 0 || labels[i-1] == "O" {
				continue
			}
			labels[i] = strings.NewReplacer("C", "D", "E", "D").Replace(labels[i-1])
			continue
		}
		// After several unmatched lines, a long line is searched for in a wider window, so that the alignment recovers.
		start, maxSkip := position, 2
		if unmatchedCount++; len(lineWords) > 5 && unmatchedCount > 3 {
			start, maxSkip = max(position-20, 0), 300
		}
		for ; start <= position+maxSkip && start+len(lineWords) <= len(words); start++ {
			if slices.Equal(words[start:start+len(lineWords)], lineWords) {
				labels[i], position, unmatchedCount = wordLabels[start], start+len(lineWords), 0
				break
			}
		}
	}
	return labels
}

type labelCounts struct{ correct, predicted, expected int }

func (c labelCounts) computeF1() float64 {
	return 200 * float64(c.correct) / float64(c.predicted+c.expected)
}

// TestLineClassification measures the reader on the lines that the annotators of usc-sail/mica-screenplay-parser labelled.
// SPIRAL_MICA is a clone of that repository. The errors in every third screenplay are not printed, so that it can be held out.
func TestLineClassification(t *testing.T) {
	repository := os.Getenv("SPIRAL_MICA")
	if repository == "" {
		t.Skip("set SPIRAL_MICA to a clone of usc-sail/mica-screenplay-parser")
	}
	readFile := func(path string) string {
		data, err := exec.CommandContext(t.Context(), "git", "-C", repository, "show", "HEAD:data/"+path).Output()
		if err != nil {
			t.Fatal(path, err)
		}
		return string(data)
	}
	labelsByMovie := parseMicaLabels(t, readFile("results/data.csv"))
	countsByKey := map[[2]string]labelCounts{}
	for index, row := range strings.Split(strings.TrimSpace(readFile("screenplays/line_indices.txt")), "\n") {
		fields := strings.Fields(row)
		movie, text := fields[0], readFile("screenplays/screenplays/"+fields[0]+".txt")
		start, _ := strconv.Atoi(fields[2])
		end, _ := strconv.Atoi(fields[3])
		draft, report, err := Read(movie, []byte(text))
		if err != nil || report.MissingWordCount > 0 {
			t.Errorf("%s: got error %v and %d missing words", movie, err, report.MissingWordCount)
		}
		split := map[bool]string{false: "tuning", true: "held-out"}[index%3 == 2]
		lines, expectedLabels := strings.Split(text, "\n"), labelsByMovie[movie]
		labels := labelSourceLines(lines, draft)
		for i := start; i < end; i++ {
			if strings.TrimSpace(lines[i]) == "" {
				continue
			}
			if labels[i] != expectedLabels[0] && split == "tuning" {
				t.Logf("%.12s:%d (%s) got %s, expected %s: %s", movie, i+1, report.Format, labels[i], expectedLabels[0], strings.TrimSpace(lines[i]))
			}
			addLabel(countsByKey, split, labels[i], expectedLabels[0])
			addLabel(countsByKey, "all", labels[i], expectedLabels[0])
			expectedLabels = expectedLabels[1:]
		}
	}
	for _, split := range []string{"tuning", "held-out", "all"} {
		scores := ""
		for i, ruleBasedF1 := range []float64{97.8, 89.8, 97.8, 93.5} {
			f1 := countsByKey[[2]string{split, "SNCD"[i : i+1]}].computeF1()
			if scores += fmt.Sprintf(" %c %.1f", "SNCD"[i], f1); split == "all" && f1 <= ruleBasedF1 {
				t.Errorf("got F1 %.1f for %c, expected more than the rule-based parser's %.1f", f1, "SNCD"[i], ruleBasedF1)
			}
		}
		t.Log("F1", split, scores)
	}
}

func addLabel(countsByKey map[[2]string]labelCounts, split, predicted, expected string) {
	counts := countsByKey[[2]string{split, predicted}]
	if counts.predicted++; predicted == expected {
		counts.correct++
	}
	countsByKey[[2]string{split, predicted}] = counts
	counts = countsByKey[[2]string{split, expected}]
	counts.expected++
	countsByKey[[2]string{split, expected}] = counts
}

// parseMicaLabels returns the majority label of each non-empty line of each unmodified excerpt.
func parseMicaLabels(t *testing.T, table string) map[string][]string {
	t.Helper()
	rows, err := csv.NewReader(strings.NewReader(table)).ReadAll()
	if err != nil {
		t.Fatal(err)
	}
	labelsByMovie := map[string][]string{}
	for _, row := range rows {
		if row[4] == "Original" && strings.TrimSpace(row[2]) != "" {
			labelsByMovie[row[0]] = append(labelsByMovie[row[0]], row[3])
		}
	}
	return labelsByMovie
}
