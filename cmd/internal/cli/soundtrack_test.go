package cli_test

import (
	"context"
	"encoding/binary"
	"encoding/json"
	"fmt"
	"io"
	"math"
	"math/cmplx"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"unicode/utf8"

	"spiral/events"
	"spiral/gateway/calls"
	"spiral/gateway/providers"
	"spiral/store/media"
	"spiral/store/proc"
)

// Each kind of sound is a tone of its own frequency, so that a test can measure it in the mix.
const scoreHertz, rainHertz, voiceHertz, clipVoiceHertz = 300, 700, 1500, 2500

// toneModel generates tones and test clips with ffmpeg, and records each recipe.
type toneModel struct {
	mu      sync.Mutex
	recipes []events.Recipe
}

func (*toneModel) Capabilities() calls.Capabilities {
	return calls.Capabilities{MaxSeconds: 6, HasSpeech: true}
}
func (*toneModel) AdaptRecipe(*events.Recipe)             {}
func (*toneModel) ComputePrice(*events.Recipe) events.USD { return 0 }

func (m *toneModel) SubmitJob(ctx context.Context, recipe *events.Recipe, _ media.Store, out io.Writer) (string, error) {
	m.mu.Lock()
	m.recipes = append(m.recipes, *recipe)
	m.mu.Unlock()
	directory, err := os.MkdirTemp("", "spiral-tone-")
	if err != nil {
		return "", err
	}
	defer os.RemoveAll(directory)
	graph, format := fmt.Sprintf("sine=%d:d=%d", rainHertz, recipe.Parameters.Seconds), "wav"
	switch {
	case recipe.Tool == events.Video:
		// The clip is black for one second, moves for three, and is frozen for one. Its line lasts from 2.5 to 3.5 seconds.
		graph, format = fmt.Sprintf("testsrc2=s=370x200:r=24:d=3,tpad=start=24:stop=24:stop_mode=clone,format=yuv420p[out0];aevalsrc='.3*sin(2*PI*%d*t)*between(t,2.5,3.5)':d=5[out1]", clipVoiceHertz), "mp4"
	case recipe.Tool == events.Music:
		graph = fmt.Sprintf("sine=%d:d=%d", scoreHertz, recipe.Parameters.Seconds)
	case recipe.Tool == events.Speech:
		graph = fmt.Sprintf("sine=%d:d=1", voiceHertz)
	case !strings.Contains(recipe.Prompt, "rain"):
		graph = fmt.Sprintf("anoisesrc=c=brown:a=.003:seed=1:d=%d", recipe.Parameters.Seconds)
	}
	if _, err := proc.Run(ctx, proc.Command{Path: "ffmpeg", Dir: directory, Args: []string{"-f", "lavfi", "-i", graph, "-f", format, "output"}}); err != nil {
		return "", err
	}
	data, err := os.ReadFile(filepath.Join(directory, "output"))
	if err == nil {
		_, err = out.Write(data)
	}
	return "", err
}

func (m *toneModel) listRecipes(tool events.MediaTool) []events.Recipe {
	return slices.DeleteFunc(slices.Clone(m.recipes), func(recipe events.Recipe) bool { return recipe.Tool != tool })
}

// runToneFilm runs a film whose given tools use a toneModel.
func runToneFilm(t *testing.T, script string, tools ...events.MediaTool) (shell, *toneModel) {
	if !media.CanDecode(events.MP4) && os.Getenv("CI") == "" {
		t.Skip("ffmpeg is not installed")
	}
	model, tables := new(toneModel), ""
	for _, tool := range tools {
		tables += fmt.Sprintf("\n[[media]]\ntool = %q\nmodel = \"tone:one\"\nusd = 0.0001\n", tool)
	}
	driver := &providers.MediaDriver{Tools: tools, NewModel: func(providers.MediaSettings) (calls.MediaModel, error) { return model, nil }}
	film := newShell(t, &providers.Driver{Name: "tone", Media: driver}).initShortFilm(script, tables)
	film.runSpiral("run", "--take-guesses")
	return film, model
}

// decodeCut returns what ffmpeg outputs for the exported cut, given outputArgs.
func (s shell) decodeCut(outputArgs ...string) []byte {
	output, err := proc.Run(s.t.Context(), proc.Command{Path: "ffmpeg", Args: slices.Concat([]string{"-xerror", "-i", s.resolvePath("exports/cut.mp4")}, outputArgs, []string{"-"})})
	s.requireNoError(err)
	return output
}

const testSampleRate = 48000

type monoSignal []float32

func (s shell) decodeCutAudio() monoSignal {
	data := s.decodeCut("-vn", "-sn", "-af", "pan=mono|c0=c0", "-f", "f32le")
	signal := make(monoSignal, len(data)/4)
	_, err := binary.Decode(data, binary.LittleEndian, []float32(signal))
	s.requireNoError(err)
	return signal
}

// measureTone returns the level in dBFS of one frequency during the 100 ms from startSeconds.
func (signal monoSignal) measureTone(hertz, startSeconds float64) float64 {
	const sampleCount = testSampleRate / 10
	var sum complex128
	for i, sample := range signal[int(startSeconds*testSampleRate):][:sampleCount] {
		hannWeight := 1 - math.Cos(2*math.Pi*float64(i)/sampleCount)
		sum += cmplx.Rect(float64(sample)*hannWeight, 2*math.Pi*hertz*float64(i)/testSampleRate)
	}
	return 20 * math.Log10(2*cmplx.Abs(sum)/sampleCount+1e-9)
}

// measureClicks returns the peak of the fourth difference of the signal, which removes the low tones but not a discontinuity.
func (signal monoSignal) measureClicks(startSeconds, endSeconds float64) (peak float64) {
	for i := int(startSeconds * testSampleRate); i < int(endSeconds*testSampleRate); i++ {
		peak = max(peak, math.Abs(float64(signal[i]-4*signal[i+1]+6*signal[i+2]-4*signal[i+3]+signal[i+4])))
	}
	return peak
}

type timelineRange struct {
	Start    struct{ Value int } `json:"start_time"`
	Duration struct{ Value int }
}

type timelineClip struct {
	Name  string
	Range timelineRange `json:"source_range"`
	Media struct {
		URL   string        `json:"target_url"`
		Range timelineRange `json:"available_range"`
	} `json:"media_reference"`
	Effects []struct {
		Speed float64 `json:"time_scalar"`
	}
}

// exportClips exports the timeline, checks each clip's media reference, and returns the clips of each track.
func (s shell) exportClips() map[string][]timelineClip {
	s.runSpiral("export", "timeline")
	var timeline struct {
		Tracks struct {
			Children []struct {
				Name     string
				Children []timelineClip
			}
		}
	}
	s.requireNoError(json.Unmarshal([]byte(s.readFile("exports/cut.otio")), &timeline))
	clipsByTrack, nameByFile := map[string][]timelineClip{}, map[string]string{}
	for _, track := range timeline.Tracks.Children {
		for _, clip := range slices.DeleteFunc(track.Children, func(clip timelineClip) bool { return clip.Name == "" }) {
			fileName := path.Base(clip.Media.URL)
			if otherName, isUsed := nameByFile[fileName]; isUsed && otherName != clip.Name || clip.Range.Start.Value+clip.Range.Duration.Value > clip.Media.Range.Duration.Value {
				s.t.Errorf("%+v exceeds its available range, or shares its file name with %q", clip, otherName)
			}
			clipsByTrack[track.Name], nameByFile[fileName] = append(clipsByTrack[track.Name], clip), clip.Name
		}
	}
	return clipsByTrack
}

func (s shell) editCut(takesByScene map[string]string) {
	text := "# Cut\n\n- Running time: 0:30\n\n| Scene | Takes |\n|---|---|\n"
	for _, scene := range []string{"hall", "pier", "yard"} {
		if takes := takesByScene[scene]; takes != "" {
			text += "| " + scene + " | " + takes + " |\n"
		}
	}
	s.writeFile("cut/cut.md", text)
	s.runSpiral("commit")
}

const scoredScript = `INT. HALL - DAY

Ana waits by the door.

ANA
(whispering)
Wait.

EXT. PIER - DAY

Boats drift past.

Water drums on the planks.

Gulls circle overhead.

EXT. YARD - DAY

Nothing moves.
`

func TestSoundtrackFollowsItsCues(t *testing.T) {
	t.Parallel()
	film, model := runToneFilm(t, scoredScript, events.Speech, events.Sound, events.Music)
	const header = "- Ambience: room tone\n\n| Kind | Cue | At | Lasts |\n|---|---|---|---|\n"
	film.writeFile("sound/hall.md", header+"| music | solo piano | Ana waits | next scene |\n")
	film.writeFile("sound/pier.md", header+"| effect | rain, to the end of the scene | Water drums | |\n")
	film.writeFile("characters/scenes/hall.md", "| Cue | Plays it |\n|---|---|\n| ANA | to stop him leaving |\n")
	film.writeFile("characters/cast/ana.md", film.readFile("characters/cast/ana.md")+"- Voice: low and quick\n")
	film.runSpiral("commit")
	film.runSpiral("run", "--take-guesses")
	speeches := model.listRecipes(events.Speech)
	parameters := speeches[len(speeches)-1].Parameters
	film.requireEqual("the direction and the language", parameters.Direction+" "+parameters.Language, "whispering; to stop him leaving en")
	film.requireContains(parameters.SpeakerDescription, "low and quick")
	film.requireEqual("the number of scores", strconv.Itoa(len(model.listRecipes(events.Music))), "1")

	// The line plays from 4.8 s to 5.8 s, the pier is from 8 s to 23 s, and its rain starts at 12.25 s.
	film.editCut(map[string]string{"hall": "01 4s, 02 4s", "pier": "01 3s, 02 5s, 03 7s", "yard": "01 3s"})
	film.runSpiral("export", "cut", "--clean")
	signal := film.decodeCutAudio()
	if seconds := float64(len(signal)) / testSampleRate; math.Abs(seconds-26) > .025 {
		t.Errorf("the audio lasts %.3f s, expected 26 s", seconds)
	}
	scoreLevel, rainLevel := signal.measureTone(scoreHertz, 2), signal.measureTone(rainHertz, 13)
	for _, test := range []struct {
		name                         string
		hertz, seconds, minDB, maxDB float64
	}{
		{"the voice", voiceHertz, 5.2, scoreLevel, 0},
		{"the score under the voice", scoreHertz, 5.2, scoreLevel - 16, scoreLevel - 8},
		{"the score across the change of scene", scoreHertz, 7.95, scoreLevel - 1, scoreLevel + 1},
		{"the looped score", scoreHertz, 19, scoreLevel - 1, scoreLevel + 1},
		{"the score in the scene without music", scoreHertz, 23.5, -200, scoreLevel - 30},
		{"the rain before its cue", rainHertz, 12, -200, rainLevel - 30},
		{"the rain across the change of shot", rainHertz, 15.95, rainLevel - 1, rainLevel + 1},
		{"the looped rain", rainHertz, 19, rainLevel - 1, rainLevel + 1},
		{"the rain after its scene", rainHertz, 23.1, -200, rainLevel - 30},
	} {
		if level := signal.measureTone(test.hertz, test.seconds); level < test.minDB || level > test.maxDB || min(scoreLevel, rainLevel) < -45 {
			t.Errorf("%s is at %.1f dBFS, expected %.1f to %.1f", test.name, level, test.minDB, test.maxDB)
		}
	}
	if jointPeak, steadyPeak := signal.measureClicks(7, 12), signal.measureClicks(1, 4); jointPeak > 3*steadyPeak {
		t.Errorf("the audio has a click of %.5f at a loop or a change of scene, against %.5f elsewhere", jointPeak, steadyPeak)
	}
	report := string(film.decodeCut("-vn", "-sn", "-af", "ebur128=metadata=1,ametadata=print:key=lavfi.r128.I:file=-", "-f", "null"))
	if loudness, _ := strconv.ParseFloat(strings.TrimSpace(report[strings.LastIndex(report, "=")+1:]), 64); math.Abs(loudness+23) > 1 {
		t.Errorf("the loudness is %.1f LUFS, expected -23", loudness)
	}
	if clips := film.exportClips()["music 1"]; len(clips) == 0 || clips[0].Name != "sound/score" {
		t.Errorf("the timeline's music is %+v", clips)
	}
}

func TestCutTrimsClipsAndDoesNotDoubleTheirSpeech(t *testing.T) {
	t.Parallel()
	film, model := runToneFilm(t, "INT. HALL - DAY\n\nAna waits by the door.\n\nANA\nWait here, please, for me.\n", events.Speech, events.Video)
	film.requireEqual("the number of speeches bought", strconv.Itoa(len(model.listRecipes(events.Speech))), "0")
	formatRanges := func() (text string) {
		for _, clip := range film.exportClips()["picture"] {
			text += fmt.Sprintf("%d+%d ", clip.Range.Start.Value, clip.Range.Duration.Value)
		}
		return text
	}
	// The first clip is one second too short, so the second shows all of its three seconds.
	film.editCut(map[string]string{"hall": "01 4s, 02 2s"})
	film.requireEqual("the ranges of the clips", formatRanges(), "24+72 24+72 ")
	film.runSpiral("export", "cut", "--clean")
	const frameSize = 16 * 16
	frames := slices.Collect(slices.Chunk(film.decodeCut("-an", "-sn", "-vf", "scale=16:16", "-pix_fmt", "gray", "-f", "rawvideo"), frameSize))
	for i, frame := range frames {
		if len(frames) != 144 || slices.Max(frame) < 50 || i > 0 && slices.Equal(frame, frames[i-1]) {
			t.Fatalf("frame %d of %d is black or frozen, or there are not 144 frames", i, len(frames))
		}
	}
	// The line plays from 4.5 s to 5.5 s.
	signal := film.decodeCutAudio()
	for seconds, isExpected := range map[float64]bool{1.9: false, 4.36: false, 4.52: true, 5.38: true, 5.54: false} {
		if level := signal.measureTone(clipVoiceHertz, seconds); level > -30 != isExpected {
			t.Errorf("at %.2f s, the clip's voice is at %.1f dBFS", seconds, level)
		}
	}
	film.requireEqual("the number of dialogue clips", strconv.Itoa(len(film.exportClips()["dialogue 1"])), "1")

	film.editCut(map[string]string{"hall": "01 1s from 2.5s, 02 2s"})
	film.runSpiral("note", "takes/hall/02.md", "In: 2s")
	film.runSpiral("run", "--take-guesses")
	film.requireContains(film.readFile("cut/cut.md"), "from 2.5s")
	film.requireEqual("the ranges with in points", formatRanges(), "60+24 48+48 ")
	film.editCut(map[string]string{"hall": "01 1s from 9s"})
	film.requireContains(film.requireRejected(1, "export", "timeline"), "cut/cut.md", `"9s"`)
}

func TestVoiceAndSubtitlesFollowTheLanguage(t *testing.T) {
	t.Parallel()
	if _, err := proc.FindProgram("espeak-ng"); err != nil && os.Getenv("CI") == "" {
		t.Skip("espeak-ng is not installed")
	}
	lineByVoice := map[string]string{
		"ja":              "昨日の夜は強い風が吹いていて、窓を全部閉めたけれど、朝になったら庭の木が二本も倒れていたので驚きました。",
		"cmn-latn-pinyin": "昨天晚上风很大，我把窗户都关上了。",
		"ru":              "Вчера ночью дул сильный ветер.",
		"ar":              "كانت الرياح قوية ليلة أمس.",
		"es":              "¿Por qué no cerraste la ventana?",
		"fr":              "Je ne sais pas, mais il est parti.",
		"de":              "Wir kommen morgen.",
	}
	script := "Title: Wind\nLanguage: German\n\nINT. HALL - DAY\n"
	for _, line := range lineByVoice {
		script += "\nANA\n" + line + "\n"
	}
	film, _ := runToneFilm(t, script)
	for _, clip := range film.exportClips()["dialogue 1"] {
		if len(clip.Effects) > 0 && clip.Effects[0].Speed > 1.5 {
			t.Errorf("%s is sped up %.1f times", clip.Name, clip.Effects[0].Speed)
		}
	}
	voicePattern, manifests := regexp.MustCompile(`"prompt":"([^"]*)".*?"voice":"([^+"]*)`), film.runSpiral("log", "--json")
	matches := voicePattern.FindAllStringSubmatch(manifests, -1)
	for _, match := range matches {
		film.requireEqual("the line of the voice "+match[2], match[1], lineByVoice[match[2]])
	}
	film.requireEqual("the number of voices", strconv.Itoa(len(matches)), strconv.Itoa(len(lineByVoice)))
	film.runSpiral("export", "subtitles")
	for line := range strings.Lines(film.readFile("exports/cut.srt")) {
		if utf8.RuneCountInString(strings.TrimSpace(line)) > 42 {
			t.Errorf("a subtitle has the line %q", line)
		}
	}
}
