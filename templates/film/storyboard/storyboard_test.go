package storyboard

import (
	"image"
	"image/color"
	"maps"
	"slices"
	"strings"
	"testing"

	"spiral/events"
	"spiral/templates/film/artifact"
	"spiral/templates/film/staging"
)

const (
	personSVG = `<svg data-height="170" data-skin="#c68e63" data-sleeves="#888" data-legs="#444"><g id="head"><circle cx="100" cy="53" r="28" fill="#c68e63"/></g>` +
		`<g id="torso"><rect x="64" y="92" width="72" height="126" fill="#0f0"/></g><g id="left-hand"><circle cx="170" cy="250" r="30" fill="#f0f"/></g></svg>`
	propSVG = `<svg data-height="14"><rect width="8" height="10" fill="#f00"/></svg>`
	setSVG  = `<svg><rect width="800" height="600" fill="#fff"/><rect id="window" x="300" y="280" width="200" height="100" fill="#ccc"/></svg>`
)

var red, green, magenta = color.RGBA{255, 0, 0, 255}, color.RGBA{0, 255, 0, 255}, color.RGBA{255, 0, 255, 255}

func newShot(prompt string) *shot {
	return readShot(&events.Recipe{Prompt: prompt, Parameters: events.Parameters{Width: 320, Height: 180}})
}

// drawStagedFrame draws ANA, MITTEN and DEPOT, which the recipe names by their blobs.
func drawStagedFrame(t *testing.T, fields, stagingText, personText string) image.Image {
	t.Helper()
	prompt, textByBlob := "- Location: DEPOT\n- Cast: ANA\n"+fields, map[events.Hash]string{}
	for i, drawing := range [][3]string{{"ANA", "person-ana", personText}, {"MITTEN", "prop-mitten", propSVG}, {"DEPOT", "set-depot", setSVG}} {
		blob := events.Hash{byte(i + 1)}
		prompt, textByBlob[blob] = prompt+"- Drawing: "+drawing[0]+": "+artifact.DrawingPath.Expand(drawing[1])+" "+blob.String()+"\n", drawing[2]
	}
	s := newShot(prompt + "- Staging: " + strings.ReplaceAll(stagingText, "\n", "\n- Staging: "))
	if err := s.loadDrawings(func(blob events.Hash) (string, error) { return textByBlob[blob], nil }); err != nil {
		t.Fatal(err)
	}
	return s.drawFrame()
}

// findPixels returns the bounds of the pixels that are within tolerance of colour in each channel.
func findPixels(picture image.Image, colour color.RGBA, tolerance int) (bounds image.Rectangle) {
	isNear := func(a, b uint8) bool { return int(max(a, b)-min(a, b)) <= tolerance }
	for y := range picture.Bounds().Dy() {
		for x := range picture.Bounds().Dx() {
			if pixel := color.RGBAModel.Convert(picture.At(x, y)).(color.RGBA); isNear(pixel.R, colour.R) && isNear(pixel.G, colour.G) && isNear(pixel.B, colour.B) {
				bounds = bounds.Union(image.Rect(x, y, x+1, y+1))
			}
		}
	}
	return bounds
}

func TestHeldPropFollowsTheHandFromTheFirstFrameToTheLast(t *testing.T) {
	const stagingText = "ANA: x 400; right 345 120; left pocket\nMITTEN: held ANA right\nEnd ANA: left 455 120\nEnd MITTEN: held ANA left"
	first, last := drawStagedFrame(t, "", stagingText, personSVG), drawStagedFrame(t, "- Moment: last frame\n", stagingText, personSVG)
	if prop, torso := findPixels(first, red, 50), findPixels(first, green, 50); prop.Empty() || prop.Max.X > torso.Min.X {
		t.Errorf("the first frame has the prop at %v, expected it left of the torso at %v", prop, torso)
	}
	if prop, torso := findPixels(last, red, 50), findPixels(last, green, 50); torso.Empty() || prop.Min.X < torso.Max.X {
		t.Errorf("the last frame has the prop at %v, expected it right of the torso at %v", prop, torso)
	}
	if hiddenMark, mark := findPixels(first, magenta, 50), findPixels(last, magenta, 50); !hiddenMark.Empty() || mark.Empty() || mark.Dx() > 20 {
		t.Errorf("the left hand's mark is at %v and then %v, expected it hidden and then only on the hand", hiddenMark, mark)
	}
}

func TestStagingClausesChangeThePicture(t *testing.T) {
	findTorso := func(clauses string) image.Rectangle {
		return findPixels(drawStagedFrame(t, "- Framing: wide\n", "ANA: "+clauses+"\nMITTEN: x 400\nFrame: window, MITTEN", personSVG), green, 70)
	}
	standing := findTorso("x 400")
	if crouching := findTorso("pose crouch; faces left"); crouching.Min.Y < standing.Min.Y+20 {
		t.Errorf("the torso is at %v when crouching, and at %v when standing", crouching, standing)
	}
	if distant := findTorso("depth 300"); distant.Empty() || distant.Dy() >= standing.Dy() {
		t.Errorf("the torso is at %v at depth 300, and at %v at depth 0", distant, standing)
	}
	if inside, outside := findTorso("x 400; through window"), findTorso("x 260; through window"); inside.Empty() || !outside.Empty() {
		t.Errorf("the torso is at %v inside the window, and at %v beside it", inside, outside)
	}
	if balloon := findPixels(drawStagedFrame(t, "", "ANA: says MITTEN", personSVG), red, 10); balloon.Empty() {
		t.Error("the balloon does not show the prop")
	}
}

func TestStateSetsTheLightAndTheWeather(t *testing.T) {
	drawCorner := func(fields string) image.Image {
		return drawStagedFrame(t, "- Setting: EXT\n"+fields, "ANA: x 400", personSVG).(*image.RGBA).SubImage(image.Rect(0, 0, 100, 180))
	}
	if day, night := findPixels(drawCorner("- Time: DAY\n"), white, 40), findPixels(drawCorner("- Time: NIGHT\n"), white, 40); day.Empty() || !night.Empty() {
		t.Errorf("the wall is white at %v by day, and at %v by night", day, night)
	}
	const rainBegins = "- Weather: dry\n- Change: WORLD weather: rain\n"
	rainColour := hexToRGBA(0xa8bde0)
	if first, last := findPixels(drawCorner(rainBegins), rainColour, 22), findPixels(drawCorner(rainBegins+"- Moment: last frame\n"), rainColour, 22); !first.Empty() || last.Empty() {
		t.Errorf("there is rain at %v in the first frame, and at %v in the last", first, last)
	}
}

func TestInvalidDrawingIsReplacedByAStockOne(t *testing.T) {
	picture := drawStagedFrame(t, "", "ANA: x 400", strings.Replace(personSVG, "<svg", `<svg onload="alert(1)"`, 1))
	if !findPixels(picture, green, 50).Empty() || findPixels(picture, hexToRGBA(coatColours[0]), 20).Empty() {
		t.Error("the frame does not show the stock person")
	}
	for text, expectedText := range map[string]string{
		strings.Replace(personSVG, `"170"`, `"NaN"`, 1):     "data-height",
		strings.Replace(personSVG, `"head"`, `"top"`, 1):    `<g id="head">`,
		strings.Replace(personSVG, "data-skin", "data-", 1): "data-skin",
	} {
		if _, err := ParseDrawing(artifact.CastEntity, text); err == nil || !strings.Contains(err.Error(), expectedText) {
			t.Errorf("the error is %v, expected one with %q", err, expectedText)
		}
	}
}

const stockFields = `- Setting: EXT
- Location: BUS STOP
- Cast: NOOR, IDA
- Props: MITTEN
- State: MITTEN holder: NOOR
- Design: MITTEN: 12 cm long, in poppy-red wool
- Character: NOOR: 40s, in a yellow headscarf and a green coat
- Character: IDA: Her daughter IDA, 6, with a red mitten, in a blue duffel coat
`

func TestStockFrameShowsAgesGarmentsPropsAndSides(t *testing.T) {
	picture := newShot(stockFields + "- Framing: group shot\n- Composition: NOOR right, her left hand pocketed; IDA, her right hand out, at left\n").drawFrame()
	find := func(name string) image.Rectangle { return findPixels(picture, hexToRGBA(colourByName[name]), 2) }
	headscarf, adultCoat, childCoat, mitten := find("yellow"), find("green"), find("blue"), find("red")
	if headscarf.Empty() || headscarf.Min.Y >= adultCoat.Min.Y || mitten.Empty() {
		t.Errorf("the headscarf is at %v, the coat at %v, and the mitten at %v", headscarf, adultCoat, mitten)
	}
	if childCoat.Empty() || childCoat.Max.X > adultCoat.Min.X || childCoat.Dy()*4 > adultCoat.Dy()*3 {
		t.Errorf("the child's coat is at %v, expected it smaller than and left of the adult's at %v", childCoat, adultCoat)
	}
}

func TestStockInsertShowsTheHandAndThePropWithoutTheFace(t *testing.T) {
	picture := newShot(strings.Replace(stockFields, "NOOR, IDA", "NOOR", 1) + "- Framing: insert\n").drawFrame()
	headscarf, mitten := findPixels(picture, hexToRGBA(colourByName["yellow"]), 2), findPixels(picture, hexToRGBA(colourByName["red"]), 2)
	if !headscarf.Empty() || mitten.Dy() < 40 {
		t.Errorf("the headscarf is at %v and the mitten at %v, expected only a large mitten", headscarf, mitten)
	}
}

func TestHolderWithoutAStateIsThePersonNamedBeforeTheProp(t *testing.T) {
	s := newShot("- Cast: TEO, MARIT\n- Action: MARIT carries a biscuit tin. Teo holds the chain.\n")
	if holders := []string{s.guessHolder("BISCUIT TIN"), s.guessHolder("CHAIN"), s.guessHolder("LAMP")}; !slices.Equal(holders, []string{"MARIT", "TEO", ""}) {
		t.Errorf("the holders are %q", holders)
	}
}

func TestEachWordOfAStagingHasItsParameters(t *testing.T) {
	requireKeys(t, poseByName, staging.Poses)
	requireKeys(t, expressionByMood, staging.Moods)
	requireKeys(t, gazeByName, staging.Gazes)
	requireKeys(t, gestureByName, staging.Gestures)
	requireKeys(t, gripByName, staging.Grips)
}

func requireKeys[Word ~string, Value any](t *testing.T, valueByWord map[Word]Value, words []Word) {
	t.Helper()
	if keys := slices.Sorted(maps.Keys(valueByWord)); !slices.Equal(keys, slices.Sorted(slices.Values(words))) {
		t.Errorf("the table has %v, expected %v", keys, words)
	}
}

func FuzzDrawFrame(f *testing.F) {
	f.Add("ANA: faces left; pose lie; left 400 0 two; says ANA left, MITTEN\nMITTEN: worn ANA left; tilt 30\nFrame: MITTEN", personSVG)
	f.Add("MITTEN: at MITTEN; through MITTEN\nANA: x 5000; depth -200; height -5000; faces away", strings.Replace(personSVG, `r="28"`, `r="9000" stroke="red" stroke-width="9000"`, 1))
	f.Fuzz(func(t *testing.T, stagingText, personText string) {
		if picture := drawStagedFrame(t, "", stagingText, personText); picture.Bounds() != image.Rect(0, 0, 320, 180) {
			t.Errorf("the frame has the bounds %v", picture.Bounds())
		}
	})
}
