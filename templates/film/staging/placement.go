package staging

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	"spiral/templates/film/sheet"
)

// The words that a clause accepts. The first of each list is its default.
type (
	// Facing is the direction of a person's body, or of a prop.
	Facing string
	// Pose is the posture of a person's legs and torso.
	Pose string
	// Mood is a facial expression.
	Mood string
	// Gaze is the direction of a person's head and eyes.
	Gaze string
	// Gesture is a named position of a hand.
	Gesture string
	// Grip is the shape of a hand.
	Grip string
)

// The Facing values.
const (
	Front Facing = "front"
	Left  Facing = "left"
	Right Facing = "right"
	Away  Facing = "away"
)

// The values of each clause. The package storyboard has a table for each list.
var (
	Facings  = []Facing{Front, Left, Right, Away}
	Poses    = []Pose{"stand", "walk", "run", "bend", "crouch", "kneel", "sit", "lie"}
	Moods    = []Mood{"calm", "smile", "laugh", "talk", "sad", "cry", "worried", "tender", "surprised", "afraid", "angry", "asleep"}
	Gazes    = []Gaze{"ahead", "down", "up", "back"}
	Gestures = []Gesture{"side", "pocket", "behind", "hip", "chest", "face", "offer", "raised"}
	Grips    = []Grip{"loose", "open", "fist", "point", "two"}
)

// Attachment is the relation of an entity to its anchor.
type Attachment string

// The Attachment values. An entity without one is at its own X and Height.
const (
	Held Attachment = "held"
	Worn Attachment = "worn"
	At   Attachment = "at"
)

// Hand is the position and the shape of one hand.
type Hand struct {
	// Gesture is empty if the palm is at X and Height.
	Gesture   Gesture
	X, Height float64
	Grip      Grip
}

// Placement is the position and the posture of one entity.
type Placement struct {
	Name string
	// Depth is the distance behind the main action. It is negative towards the camera.
	X, Height, Depth float64
	// Tilt is a prop's clockwise rotation, or a person's forward lean, in degrees.
	Tilt                float64
	Facing              Facing
	Pose                Pose
	Mood                Mood
	Gaze                Gaze
	LeftHand, RightHand Hand
	Attachment          Attachment
	// Anchor is what Attachment refers to. Opening, if set, is the part through which the entity is seen. See [Frame.SplitReference].
	Anchor, Opening string
	// Topics is the comma-separated list of what a person's speech balloon shows. See [SplitTopic].
	Topics string
	IsGone bool
}

// ListTopics returns the first three of Topics.
func (p *Placement) ListTopics() []string {
	const maxTopics = 3
	topics := sheet.SplitList(p.Topics)
	return topics[:min(len(topics), maxTopics)]
}

// SplitTopic splits a topic into an entity's name and the part "left", "right", "face" or "".
func SplitTopic(topic string) (name, part string) {
	if name, part, _ = strings.CutLast(topic, " "); slices.Contains([]string{"left", "right", "face"}, part) {
		return name, part
	}
	return topic, ""
}

// NewPlacement returns the default placement: standing at the centre of the set.
func NewPlacement(name string) Placement {
	hand := Hand{Gesture: Gestures[0], Grip: Grips[0]}
	return Placement{Name: name, X: SetWidth / 2, Facing: Front, Pose: Poses[0], Mood: Moods[0], Gaze: Gazes[0], LeftHand: hand, RightHand: hand}
}

// maxDistance limits each number of a placement, and minDepth keeps an entity in front of the camera.
const maxDistance, minDepth = 5000, -200

func (p *Placement) applyClause(key string, values []string) error {
	value := strings.Join(values, " ")
	switch key {
	case "x":
		previousX := p.X
		err := setNumber(&p.X, value)
		p.LeftHand.X, p.RightHand.X = p.LeftHand.X+p.X-previousX, p.RightHand.X+p.X-previousX
		p.Attachment, p.Anchor = "", ""
		return err
	case "height":
		return setNumber(&p.Height, value)
	case "depth":
		err := setNumber(&p.Depth, value)
		p.Depth = max(p.Depth, minDepth)
		return err
	case "tilt":
		return setNumber(&p.Tilt, value)
	case "faces":
		return setWord(&p.Facing, Facings, value)
	case "pose":
		return setWord(&p.Pose, Poses, value)
	case "mood":
		return setWord(&p.Mood, Moods, value)
	case "looks":
		return setWord(&p.Gaze, Gazes, value)
	case "left":
		return p.LeftHand.applyValues(values)
	case "right":
		return p.RightHand.applyValues(values)
	case string(Held), string(Worn), string(At):
		p.Attachment, p.Anchor = Attachment(key), value
	case "through":
		p.Opening = value
	case "says":
		p.Topics = value
	case "gone":
		p.IsGone = true
	default:
		return errors.New("expected x, height, depth, tilt, faces, pose, mood, looks, left, right, held, worn, at, through, says or gone")
	}
	return nil
}

// applyValues accepts a gesture or two coordinates, a grip, or both in that order.
func (h *Hand) applyValues(values []string) error {
	hand := *h
	if len(values) > 0 && setWord(&hand.Grip, Grips, values[len(values)-1]) == nil {
		values = values[:len(values)-1]
	}
	switch {
	case len(values) == 0:
	case len(values) == 1 && setWord(&hand.Gesture, Gestures, values[0]) == nil:
	case len(values) == 2 && setNumber(&hand.X, strings.TrimSuffix(values[0], ",")) == nil && setNumber(&hand.Height, values[1]) == nil:
		hand.Gesture = ""
	default:
		return fmt.Errorf("expected an x and a height or one of %v, and then optionally one of %v", Gestures, Grips)
	}
	*h = hand
	return nil
}

func setNumber(field *float64, text string) error {
	value, err := strconv.ParseFloat(text, 64)
	if err != nil || math.IsNaN(value) || math.Abs(value) > maxDistance {
		return fmt.Errorf("expected a number within ±%d", maxDistance)
	}
	*field = value
	return nil
}

func setWord[Word ~string](field *Word, words []Word, text string) error {
	word := Word(strings.ToLower(text))
	if !slices.Contains(words, word) {
		return fmt.Errorf("expected one of %v", words)
	}
	*field = word
	return nil
}
