package main

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"image"
	"image/color"
	"image/png"
	"io"
	"math"
	"math/rand/v2"
	"os"
	"slices"
	"strings"

	"spiral/events"
	"spiral/store/proc"
)

const framesPerSecond = 8

var clipSize = image.Pt(768, 432)

// generatorInput is what Spiral sends to a command: media model.
type generatorInput struct {
	Recipe     events.Recipe
	References []string
	Output     string
}

// runGenerator draws a reference from its name, or composes a take from the reference images that it receives.
func runGenerator(ctx context.Context, stdin io.Reader, seed uint64) error {
	var input generatorInput
	if err := json.NewDecoder(stdin).Decode(&input); err != nil {
		return err
	}
	recipe := &input.Recipe
	size, isClip := image.Pt(recipe.Parameters.Width, recipe.Parameters.Height), recipe.Tool == events.Video
	for _, e := range slices.Concat(characters, props, sets) {
		// Draw each view of a character from the front, because no shot uses another.
		if strings.HasPrefix(recipe.Prompt, "A reference image") && strings.Contains(recipe.Prompt, e.name) {
			return writePNG(input.Output, e.drawReference(size))
		}
	}
	shots := listShots()
	index := slices.IndexFunc(shots, func(s shot) bool {
		return isClip && strings.Contains(recipe.Prompt, s.formatAction()) || !isClip && strings.Contains(recipe.Prompt, s.formatComposition())
	})
	if index < 0 {
		return fmt.Errorf("the prompt matches no shot: %s", recipe.Prompt)
	}
	scene := &composition{shot: shots[index], fault: noFault, seed: seed + uint64(index)<<32, referenceByName: map[string]image.Image{}}
	if recipe.Attempt == 0 {
		scene.fault = assignFaults(seed)[scene.formatName(isClip)]
	}
	for i, path := range input.References {
		data, err := os.ReadFile(path)
		if err != nil {
			return err
		}
		name, _, _ := strings.Cut(recipe.References[i].Label, ",")
		if scene.referenceByName[name], err = png.Decode(bytes.NewReader(data)); err != nil {
			return err
		}
	}
	if isClip {
		return scene.writeClip(ctx, input.Output)
	}
	return writePNG(input.Output, scene.drawFrame(size, 0, scene.fault))
}

func writePNG(path string, picture image.Image) error {
	var file bytes.Buffer
	if err := (&png.Encoder{CompressionLevel: png.BestSpeed}).Encode(&file, picture); err != nil {
		return err
	}
	return os.WriteFile(path, file.Bytes(), 0o600)
}

// drawReference draws a set on the whole image, and any other entity in the central square.
func (e entity) drawReference(size image.Point) *image.RGBA {
	result := newCanvas(size)
	if e.height == 0 {
		e.draw(result, e.mainColor)
		return result.RGBA
	}
	side := min(size.X, size.Y)
	figure := newCanvas(image.Pt(side, side))
	e.draw(figure, e.mainColor)
	height := float64(side) / float64(size.Y)
	pasteFigure(result.RGBA, figure, 0.5, (1+height)/2, height, entity{})
	return result.RGBA
}

// pasteFigure scales the central square of source to height, and pastes it with its bottom center at x and y, all as fractions of
// the frame. It omits the backdrop, and replaces recolored.mainColor with recolored.wrongColor.
func pasteFigure(frame *image.RGBA, source image.Image, x, y, height float64, recolored entity) {
	sourceSize, side := source.Bounds().Size(), int(height*float64(frame.Rect.Dy()))
	sourceSide := min(sourceSize.X, sourceSize.Y)
	left, top := int(x*float64(frame.Rect.Dx()))-side/2, int(y*float64(frame.Rect.Dy()))-side
	for row := range side {
		for column := range side {
			pixel := readPixel(source, (sourceSize.X-sourceSide)/2+column*sourceSide/side, (sourceSize.Y-sourceSide)/2+row*sourceSide/side)
			if pixel == recolored.mainColor {
				pixel = recolored.wrongColor
			}
			if pixel != backdrop {
				frame.SetRGBA(left+column, top+row, pixel)
			}
		}
	}
}

func readPixel(source image.Image, x, y int) color.RGBA {
	return color.RGBAModel.Convert(source.At(x, y)).(color.RGBA)
}

// composition is one take. seed selects its layout, crop and color cast, which its still and its clip share.
type composition struct {
	shot
	fault           fault
	seed            uint64
	referenceByName map[string]image.Image
}

// drawFrame draws the take at progress, from 0 to 1, with visibleFault.
func (c *composition) drawFrame(size image.Point, progress float64, visibleFault fault) *image.RGBA {
	random, frame := rand.New(rand.NewPCG(c.seed, 1)), image.NewRGBA(image.Rectangle{Max: size})
	sampleRange := func(low, high float64) float64 { return low + (high-low)*random.Float64() }
	set, crop := c.referenceByName[sets[c.set].name], sampleRange(0.8, 1)
	cropLeft, setSize := sampleRange(0, 1-crop), set.Bounds().Size()
	for y := range size.Y {
		for x := range size.X {
			frame.SetRGBA(x, y, readPixel(set, int((cropLeft+crop*float64(x)/float64(size.X))*float64(setSize.X)), int((1-crop)*float64(setSize.Y)/2+crop*float64(y*setSize.Y/size.Y))))
		}
	}
	scale, ground, x, otherX := sampleRange(0.85, 1.15), sampleRange(0.88, 0.97), sampleRange(0.17, 0.28), sampleRange(0.78, 0.86)
	if c.isNearlyStatic {
		x += 0.006 * math.Sin(2*math.Pi*progress)
	} else {
		x += 0.14 * progress
	}
	pasteEntity := func(e entity, x, y float64, recoloringFault fault) {
		source, recolored := c.referenceByName[e.name], entity{}
		if e.name == "" {
			source = e.drawReference(image.Pt(512, 512))
		}
		if visibleFault == recoloringFault {
			recolored = e
		}
		pasteFigure(frame, source, x, y, e.height*scale, recolored)
	}
	holder, prop := characters[c.cast[0]], props[c.prop]
	if visibleFault == swappedPerson {
		holder = strangers[c.cast[0]]
	}
	if visibleFault == addedStranger {
		pasteEntity(strangers[(c.cast[0]+2)%len(strangers)], 0.63, ground-0.06, "")
	}
	if len(c.cast) > 1 {
		pasteEntity(characters[c.cast[1]], otherX, ground, "")
	}
	pasteEntity(holder, x, ground, clothingColor)
	if visibleFault != missingProp {
		// Attach the umbrella by its handle, and the other props by their top.
		handY, handX := ground-0.41*holder.height*scale, x+(0.16*holder.height+0.12*prop.height)*scale*float64(size.Y)/float64(size.X)
		pasteEntity(prop, handX, handY+prop.height*scale*map[bool]float64{true: 0.15, false: 0.8}[prop.name == "UMBRELLA"], propColor)
	}
	exposure := sampleRange(0.82, 1.05)
	gains := []float64{exposure * sampleRange(0.93, 1.07), exposure, exposure * sampleRange(0.9, 1.1)}
	for i := range frame.Pix {
		if channel := i % 4; channel < 3 {
			frame.Pix[i] = uint8(min(max(float64(frame.Pix[i])*gains[channel]+sampleRange(-5, 5), 0), 255))
		}
	}
	return frame
}

func (c *composition) writeClip(ctx context.Context, path string) error {
	const frameCount = shotSeconds * framesPerSecond
	var pixels []byte
	for index := range frameCount {
		progress := float64(index) / (frameCount - 1)
		switch {
		case c.fault == blankClip:
			pixels = append(pixels, newCanvas(clipSize).Pix...)
		case c.fault == frozenClip:
			pixels = append(pixels, c.drawFrame(clipSize, 0, noFault).Pix...)
		case progress < 0.5:
			pixels = append(pixels, c.drawFrame(clipSize, progress, noFault).Pix...)
		default:
			pixels = append(pixels, c.drawFrame(clipSize, progress, c.fault).Pix...)
		}
	}
	_, err := proc.Run(ctx, proc.Command{Path: "ffmpeg", Stdin: pixels, Args: []string{
		"-v", "error", "-f", "rawvideo", "-pix_fmt", "rgba", "-s", fmt.Sprintf("%dx%d", clipSize.X, clipSize.Y), "-r", fmt.Sprint(framesPerSecond), "-i", "-",
		"-threads", "1", "-preset", "veryfast", "-pix_fmt", "yuv420p", path,
	}})
	return err
}
