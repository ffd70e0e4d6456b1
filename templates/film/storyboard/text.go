package storyboard

import (
	"image"
	"image/color"
	"strings"
	"sync"

	"spiral/templates/film/sheet"
	"spiral/templates/film/svg"

	"golang.org/x/image/font"
	"golang.org/x/image/font/gofont/gobold"
	"golang.org/x/image/font/gofont/gomedium"
	"golang.org/x/image/font/opentype"
	"golang.org/x/image/math/fixed"
)

var boldFont, regularFont = lazyFont(gobold.TTF), lazyFont(gomedium.TTF)

func lazyFont(data []byte) func() *opentype.Font {
	return sync.OnceValue(func() *opentype.Font {
		parsedFont, _ := opentype.Parse(data) // the embedded fonts are valid
		return parsedFont
	})
}

// textDrawer draws text in pixel coordinates, ignoring the canvas's transform.
type textDrawer struct {
	font.Drawer
	size float64
}

func (c canvas) newTextDrawer(typeface *opentype.Font, size float64, colour color.Color) *textDrawer {
	face, _ := opentype.NewFace(typeface, &opentype.FaceOptions{Size: size, DPI: 72}) // NewFace never returns an error
	return &textDrawer{font.Drawer{Dst: c.RGBA, Src: image.NewUniform(colour), Face: face}, size}
}

func (p *textDrawer) measureText(text string) float64 { return float64(p.MeasureString(text)) / 64 }

func (p *textDrawer) lineHeight() float64 { return p.size * 1.3 }

// drawText draws text with its left edge at x and its vertical centre at y.
func (p *textDrawer) drawText(text string, x, y float64) {
	p.Dot = fixed.P(int(x), int(y+p.size*.36))
	p.DrawString(text)
}

// drawCentredLines draws lines centred on (x, y).
func (p *textDrawer) drawCentredLines(lines []string, x, y float64) {
	for i, line := range lines {
		p.drawText(line, x-p.measureText(line)/2, y+(float64(i)-float64(len(lines)-1)/2)*p.lineHeight())
	}
}

// maxWordLength limits a word, in characters. A longer one is wider than any frame.
const maxWordLength = 500

// wrapText breaks text into at most maxLines lines, and appends an ellipsis if text is truncated.
func (p *textDrawer) wrapText(text string, width float64, maxLines int) (lines []string) {
	for word := range strings.FieldsSeq(text) {
		word = sheet.TruncateText(word, maxWordLength)
		switch lastIndex := len(lines) - 1; {
		case lastIndex >= 0 && p.measureText(lines[lastIndex]+" "+word) <= width:
			lines[lastIndex] += " " + word
		case len(lines) == maxLines:
			lines[lastIndex] += " …"
			return lines
		default:
			lines = append(lines, word)
		}
	}
	return lines
}

// drawTextPanel draws lines on a background panel, shifted horizontally to stay inside the frame.
func (c canvas) drawTextPanel(p *textDrawer, background color.Color, lines []string, x, y float64) {
	var halfSize svg.Point
	for _, line := range lines {
		halfSize = svg.Pt(max(halfSize.X, p.measureText(line)/2+p.size*.55), float64(len(lines))*p.lineHeight()/2+p.size*.15)
	}
	x = max(min(x, c.width-halfSize.X-c.unit*2), halfSize.X+c.unit*2)
	c.fillPolygons(background, newRectangle(x-halfSize.X, y-halfSize.Y, x+halfSize.X, y+halfSize.Y))
	p.drawCentredLines(lines, x, y)
}

// DrawSubtitle returns a transparent overlay, as wide as the frame, with the subtitle's text.
func DrawSubtitle(width, height int, speaker, text string) image.Image {
	unit := computeUnit(width, height)
	c := newCanvas(width, int(unit*19))
	c.unit = unit
	drawer := c.newTextDrawer(regularFont(), unit*4.4, white)
	if speaker != "" {
		text = speaker + ": " + text
	}
	lines := drawer.wrapText(text, min(c.width-unit*10, unit*135), 3)
	c.drawTextPanel(drawer, withOpacity(hexToRGBA(0), .78), lines, c.width/2, c.height-float64(len(lines))*drawer.lineHeight()/2-unit)
	return c.RGBA
}

// CaptionHeight returns the maximum height in pixels of the caption at the bottom of a frame.
func CaptionHeight(width, height int) int { return int(computeUnit(width, height) * 11) }

func computeUnit(width, height int) float64 { return max(float64(max(width, height))/185, 3.3) }
