package main

import (
	"fmt"
	"image/color"
	"math/rand/v2"
	"strings"
)

// entity is a character, a prop or a set.
type entity struct {
	name, description string
	// mainColor is the color that a colorFault replaces with wrongColor.
	mainColor, wrongColor color.RGBA
	// height is the entity's height as a fraction of the frame's.
	height float64
	draw   func(*canvas, color.RGBA)
}

func newColor(rgb uint32) color.RGBA {
	return color.RGBA{uint8(rgb >> 16), uint8(rgb >> 8), uint8(rgb), 255}
}

var (
	characters = []entity{
		{"NOOR", "a woman with light-brown skin, a yellow headscarf, a grey dress and a white apron", newColor(0xf0c828), newColor(0xe07828), 0.66, drawNoor},
		{"IDA", "a small girl with blond pigtails, a green coat and black boots", newColor(0x3c9a50), newColor(0x3c8cb4), 0.44, drawIda},
		{"TOMAS", "a bald old man with a grey beard, a dark blue coat and brown trousers", newColor(0x28407c), newColor(0x6e2834), 0.7, drawTomas},
	}
	// strangers appear in no shot.
	strangers = []entity{{height: 0.66, draw: drawStrangeWoman}, {height: 0.44, draw: drawStrangeBoy}, {height: 0.7, draw: drawStrangeMan}}
	props     = []entity{
		{"MITTEN", "a red wool mitten with a white cuff", newColor(0xd02828), newColor(0x3060d0), 0.11, drawMitten},
		{"UMBRELLA", "an open purple umbrella", newColor(0x7c3ca8), newColor(0x2c9078), 0.22, drawUmbrella},
		{"SUITCASE", "a brown suitcase with two straps", newColor(0x8a5a2c), newColor(0x5c6470), 0.16, drawSuitcase},
	}
	sets = []entity{
		{name: "BAKERY", description: "a room with cream walls, a shelf of loaves, a window and a grey floor", draw: drawBakery},
		{name: "STREET", description: "a grey pavement in front of three brick houses", draw: drawStreet},
		{name: "PARK", description: "a green lawn with two trees under a blue sky", draw: drawPark},
		{name: "PIER", description: "a wooden deck by the sea, with a white lighthouse in the distance", draw: drawPier},
	}
)

const shotsPerScene, shotSeconds = 5, 3

// shot shows one or two characters. The first holds the prop, and is the one who moves.
type shot struct {
	set, number int
	cast        []int
	prop        int
	// isNearlyStatic is true if the first character only sways.
	isNearlyStatic bool
}

func listShots() (shots []shot) {
	for set := range sets {
		for number := range shotsPerScene {
			index := len(shots)
			cast := []int{index % len(characters)}
			if index%2 == 1 {
				cast = append(cast, (index+1+set%2)%len(characters))
			}
			shots = append(shots, shot{set: set, number: number + 1, cast: cast, prop: (index + index/3) % len(props), isNearlyStatic: index%4 == 2})
		}
	}
	return shots
}

func (s shot) formatScene() string { return strings.ToLower(sets[s.set].name) }

func (s shot) formatName(isClip bool) string {
	name := fmt.Sprintf("takes/%s/%02d", s.formatScene(), s.number)
	if isClip {
		return name + "-video"
	}
	return name
}

// formatComposition and formatAction return texts that are unique to the shot, by which the generator recognizes its prompts.
func (s shot) formatComposition() string {
	text := fmt.Sprintf("%s stands left of centre in the %s, holding the %s", characters[s.cast[0]].name, sets[s.set].name, props[s.prop].name)
	if len(s.cast) == 1 {
		return text + ", alone"
	}
	return text + "; " + characters[s.cast[1]].name + " stands on the right"
}

func (s shot) formatAction() string {
	verb := "moves a few steps toward the centre of"
	if s.isNearlyStatic {
		verb = "waits, swaying slightly, in"
	}
	text := fmt.Sprintf("%s %s the %s with the %s", characters[s.cast[0]].name, verb, sets[s.set].name, props[s.prop].name)
	if len(s.cast) == 1 {
		return text + ", alone"
	}
	return text + ", while " + characters[s.cast[1]].name + " stays still"
}

// listFiles returns the screenplay, and the sheets and shots that a person commits.
func listFiles() (screenplay string, textByPath map[string]string) {
	textByPath = map[string]string{"look/bible.md": "# Look bible\n- Aspect ratio: 16:9\n- Style: flat picture-book illustration made of simple shapes\n"}
	for directory, entities := range map[string][]entity{"characters/cast": characters, "look/props": props, "look/sets": sets} {
		for _, e := range entities {
			field := map[bool]string{true: "Appearance", false: "Description"}[directory == "characters/cast"]
			textByPath[directory+"/"+strings.ToLower(e.name)+".md"] = fmt.Sprintf("# %s\n- %s: %s\n", e.name, field, e.description)
		}
	}
	for _, s := range listShots() {
		setting := map[bool]string{true: "INT", false: "EXT"}[s.set == 0]
		if s.number == 1 {
			heading := fmt.Sprintf("%s. %s - DAY", setting, sets[s.set].name)
			screenplay += heading + "\n\nNOOR, IDA and TOMAS are here.\n\nNOOR\nGood day.\n\nIDA\nHello.\n\nTOMAS\nWell met.\n\n"
			textByPath["look/scenes/"+s.formatScene()+".md"] = "# " + heading + "\n- Light: even daylight\n"
		}
		var cast []string
		for _, index := range s.cast {
			cast = append(cast, characters[index].name)
		}
		screenplay += s.formatAction() + ".\n\n"
		textByPath[fmt.Sprintf("shots/%s/%02d.md", s.formatScene(), s.number)] = fmt.Sprintf(
			"# Shot %02d\n- Setting: %s\n- Location: %s\n- Time: DAY\n- Framing: wide\n- Cast: %s\n- Props: %s\n- Composition: %s\n- Move: static\n- Duration: %ds\n- Action: %s.\n",
			s.number, setting, sets[s.set].name, strings.Join(cast, ", "), props[s.prop].name, s.formatComposition(), shotSeconds, s.formatAction())
	}
	return screenplay, textByPath
}

// fault is what is wrong with the first result of a take. In a clip, a fault of the picture begins halfway.
type fault string

const (
	noFault       fault = "sound"
	propColor     fault = "wrong colour of a prop"
	clothingColor fault = "wrong colour of clothing"
	missingProp   fault = "missing prop"
	addedStranger fault = "added stranger"
	swappedPerson fault = "stranger in a character's place"
	blankClip     fault = "blank clip"
	frozenClip    fault = "frozen clip"
)

// assignFaults returns the fault of each take. Half of the stills and half of the clips have one.
func assignFaults(seed uint64) map[string]fault {
	random, shots, faultByName := rand.New(rand.NewPCG(seed, 0)), listShots(), map[string]fault{}
	for _, isClip := range []bool{false, true} {
		faults := []fault{propColor, propColor, clothingColor, clothingColor, missingProp, missingProp, missingProp, addedStranger, swappedPerson, swappedPerson}
		if isClip {
			faults = []fault{propColor, clothingColor, missingProp, missingProp, addedStranger, swappedPerson, blankClip, blankClip, frozenClip, frozenClip}
		}
		for rank, index := range random.Perm(len(shots)) {
			if faultByName[shots[index].formatName(isClip)] = noFault; rank < len(faults) {
				faultByName[shots[index].formatName(isClip)] = faults[rank]
			}
		}
	}
	return faultByName
}
