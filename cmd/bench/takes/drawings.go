package main

import (
	"image"
	"image/color"
)

// backdrop is the background of a reference image, which the generator removes.
var backdrop = newColor(0xdddddd)

// canvas draws shapes in coordinates from 0 to 100.
type canvas struct{ *image.RGBA }

func newCanvas(size image.Point) *canvas {
	c := &canvas{image.NewRGBA(image.Rectangle{Max: size})}
	c.fillRectangle(backdrop, 0, 0, 100, 100)
	return c
}

// fillShape paints each point of a box for which contains is true. contains receives coordinates from -1 to 1.
func (c *canvas) fillShape(paint color.RGBA, left, top, right, bottom float64, contains func(u, v float64) bool) {
	xScale, yScale := float64(c.Rect.Dx())/100, float64(c.Rect.Dy())/100
	for y := int(top * yScale); y < int(bottom*yScale); y++ {
		for x := int(left * xScale); x < int(right*xScale); x++ {
			if contains((2*float64(x)/xScale-left-right)/(right-left), (2*float64(y)/yScale-top-bottom)/(bottom-top)) {
				c.SetRGBA(x, y, paint)
			}
		}
	}
}

func (c *canvas) fillRectangle(paint color.RGBA, left, top, right, bottom float64) {
	c.fillShape(paint, left, top, right, bottom, func(_, _ float64) bool { return true })
}

func (c *canvas) fillEllipse(paint color.RGBA, left, top, right, bottom float64) {
	c.fillShape(paint, left, top, right, bottom, func(u, v float64) bool { return u*u+v*v <= 1 })
}

// fillTrapezoid paints a shape whose top has topShare of the width of its bottom.
func (c *canvas) fillTrapezoid(paint color.RGBA, left, top, right, bottom, topShare float64) {
	c.fillShape(paint, left, top, right, bottom, func(u, v float64) bool { return max(u, -u) <= topShare+(1-topShare)*(v+1)/2 })
}

var (
	black, white, wood = newColor(0x202024), newColor(0xfbfbf6), newColor(0x9c7448)
	paleSkin, tanSkin  = newColor(0xf2cdb0), newColor(0xc8966c)
)

func (c *canvas) drawBody(skin, coat, legs color.RGBA) {
	for _, left := range []float64{41, 52} {
		c.fillRectangle(legs, left, 70, left+7, 95)
		c.fillEllipse(black, left-2, 92, left+9, 98)
	}
	for _, left := range []float64{31, 63} {
		c.fillEllipse(coat, left, 29, left+6, 59)
		c.fillEllipse(skin, left, 55, left+6, 62)
	}
	c.fillTrapezoid(coat, 35, 27, 65, 75, 0.85)
}

func (c *canvas) drawFace(skin color.RGBA) {
	c.fillEllipse(skin, 41, 7, 59, 29)
	c.fillEllipse(black, 45, 15, 47.5, 18)
	c.fillEllipse(black, 52.5, 15, 55, 18)
	c.fillEllipse(newColor(0x9c4038), 47, 22.5, 53, 24.5)
}

func drawNoor(c *canvas, headscarf color.RGBA) {
	c.drawBody(tanSkin, newColor(0x7c7c84), tanSkin)
	c.fillTrapezoid(white, 39, 37, 61, 73, 0.6)
	c.fillEllipse(headscarf, 36, 2, 64, 35)
	c.drawFace(tanSkin)
}

func drawIda(c *canvas, coat color.RGBA) {
	blond := newColor(0xe8c860)
	c.drawBody(paleSkin, coat, black)
	c.fillEllipse(blond, 39, 3, 61, 22)
	c.fillEllipse(blond, 31, 12, 41, 30)
	c.fillEllipse(blond, 59, 12, 69, 30)
	c.drawFace(paleSkin)
}

func drawTomas(c *canvas, coat color.RGBA) {
	c.drawBody(paleSkin, coat, newColor(0x64482c))
	c.drawFace(paleSkin)
	c.fillEllipse(newColor(0xa8a8ac), 42, 20, 58, 35)
}

func drawStrangeWoman(c *canvas, _ color.RGBA) {
	c.drawBody(paleSkin, newColor(0x7c7c84), paleSkin)
	c.fillEllipse(newColor(0x8c3c1c), 37, 2, 63, 38)
	c.drawFace(paleSkin)
}

func drawStrangeBoy(c *canvas, _ color.RGBA) {
	c.drawBody(tanSkin, newColor(0x3c9a50), black)
	c.fillEllipse(black, 40, 3, 60, 17)
	c.drawFace(tanSkin)
}

func drawStrangeMan(c *canvas, _ color.RGBA) {
	c.drawBody(paleSkin, newColor(0x28407c), black)
	c.fillEllipse(newColor(0x40281c), 39, 2, 61, 19)
	c.drawFace(paleSkin)
}

func drawMitten(c *canvas, wool color.RGBA) {
	c.fillEllipse(wool, 30, 5, 78, 85)
	c.fillEllipse(wool, 13, 36, 45, 66)
	c.fillRectangle(white, 37, 72, 71, 95)
}

func drawUmbrella(c *canvas, cloth color.RGBA) {
	c.fillRectangle(black, 48, 5, 52, 96)
	c.fillShape(cloth, 3, 8, 97, 88, func(u, v float64) bool { return u*u+v*v <= 1 && v < 0 })
}

func drawSuitcase(c *canvas, leather color.RGBA) {
	c.fillRectangle(black, 38, 12, 62, 26)
	c.fillRectangle(leather, 4, 24, 96, 92)
	c.fillRectangle(black, 22, 24, 28, 92)
	c.fillRectangle(black, 72, 24, 78, 92)
}

func (c *canvas) drawHorizon(upper, lower color.RGBA, horizon float64) {
	c.fillRectangle(upper, 0, 0, 100, horizon)
	c.fillRectangle(lower, 0, horizon, 100, 100)
}

var sky = newColor(0xa8d0ec)

func drawBakery(c *canvas, _ color.RGBA) {
	c.drawHorizon(newColor(0xeee0bc), newColor(0x9c9890), 70)
	c.fillRectangle(wood, 62, 12, 90, 48)
	c.fillRectangle(sky, 63.5, 14.5, 88.5, 45.5)
	c.fillRectangle(wood, 8, 22, 50, 25)
	for left := 10.0; left < 48; left += 10 {
		c.fillEllipse(newColor(0xc88c44), left, 14, left+8, 23)
	}
}

func drawStreet(c *canvas, _ color.RGBA) {
	c.drawHorizon(sky, newColor(0xa4a4a4), 70)
	for left := 3.0; left < 90; left += 32 {
		c.fillRectangle(newColor(0xb4745c), left, 22, left+30, 70)
		c.fillTrapezoid(newColor(0x585058), left-1, 8, left+31, 22, 0.3)
		c.fillRectangle(newColor(0xdce8f0), left+4, 30, left+11, 44)
		c.fillRectangle(newColor(0xdce8f0), left+19, 30, left+26, 44)
	}
}

func drawPark(c *canvas, _ color.RGBA) {
	c.drawHorizon(sky, newColor(0x9cc878), 62)
	for _, left := range []float64{6, 76} {
		c.fillRectangle(wood, left+8, 35, left+11, 66)
		c.fillEllipse(newColor(0x2c6c3c), left, 8, left+19, 44)
	}
}

func drawPier(c *canvas, _ color.RGBA) {
	c.drawHorizon(sky, newColor(0x5890b8), 42)
	c.fillTrapezoid(white, 84, 16, 89, 44, 0.6)
	c.fillRectangle(black, 85, 12, 88, 16)
	c.fillRectangle(newColor(0xc0a070), 0, 70, 100, 100)
	for top := 76.0; top < 100; top += 7 {
		c.fillRectangle(wood, 0, top, 100, top+0.6)
	}
}
