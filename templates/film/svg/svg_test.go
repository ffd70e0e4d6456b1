package svg_test

import (
	"fmt"
	"image/color"
	"math"
	"net/http"
	"net/http/httptest"
	"runtime"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"spiral/templates/film/svg"
)

const square = `<rect width="10" height="10"/>`

func wrapBody(body string) string {
	return `<svg xmlns="http://www.w3.org/2000/svg">` + body + `</svg>`
}

// listHostileDocuments returns documents that refer to url, or that exceed a limit, by the text that the error must contain.
func listHostileDocuments(url string) map[string][]string {
	nestedEntities := `<!ENTITY a0 "x">`
	for i := range 30 {
		nestedEntities += fmt.Sprintf(`<!ENTITY a%d "&a%d;&a%[2]d;">`, i+1, i)
	}
	return map[string][]string{
		`element "script"`:        {wrapBody(`<script>fetch("` + url + `")</script>`)},
		`element "image"`:         {wrapBody(`<image href="` + url + `"/>`)},
		`element "a"`:             {wrapBody(`<a href="javascript:alert(1)">` + square + `</a>`)},
		`element "use"`:           {wrapBody(`<g id="a"><use href="#a"/></g>`)},
		`element "style"`:         {wrapBody(`<style>@import "` + url + `";</style>`)},
		`element "foreignObject"`: {wrapBody(`<foreignObject/>`)},
		`element "set"`:           {wrapBody(`<rect><set attributeName="onclick" to="alert(1)"/></rect>`)},
		`element "g"`:             {wrapBody(`<g xmlns="http://www.w3.org/1999/xhtml"/>`)},
		`attribute "onload"`:      {`<svg onload="alert(1)">` + square + `</svg>`},
		`attribute "style"`:       {wrapBody(`<rect style="fill:url(` + url + `)"/>`)},
		`attribute "href"`:        {wrapBody(`<g xmlns:l="http://www.w3.org/1999/xlink" l:href="` + url + `"/>`)},
		"not a flat colour":       {wrapBody(`<rect fill="url(` + url + `)"/>`), wrapBody(`<rect stroke="#12345"/>`)},
		"DOCTYPE":                 {`<!DOCTYPE svg [<!ENTITY e SYSTEM "` + url + `">]>` + wrapBody("&e;"), `<!DOCTYPE svg [` + nestedEntities + `]>` + wrapBody("&a30;")},
		"processing instruction":  {`<?xml-stylesheet href="` + url + `"?>` + wrapBody(square)},
		"not well-formed":         {wrapBody("&e;"), `<svg>` + square, `<?xml version="1.0" encoding="UTF-7"?>` + wrapBody(square)},
		"exactly one <svg>":       {wrapBody(wrapBody(square)), wrapBody(square) + square, square},
		"the limit is 32768":      {wrapBody(strings.Repeat(square, 1<<17))},
		"more than 600 elements":  {wrapBody(strings.Repeat("<g/>", 600))},
		"more than 8 deep":        {wrapBody(strings.Repeat("<g>", 5000))},
		"more than 40000 points":  {wrapBody(`<path d="M0 0t` + strings.Repeat("1 1-1-1 ", 3000) + `"/>`), wrapBody(strings.Repeat("<text>"+strings.Repeat("@", 40)+"</text>", 400))},
		"more than 40 characters": {wrapBody("<text>" + strings.Repeat("w", 41) + "</text>")},
		"a number within":         {wrapBody(`<circle r="1e30"/>`), wrapBody(`<circle r="NaN"/>`), wrapBody(`<path d="M0 0L5"/>`)},
		"a coordinate beyond":     {wrapBody(`<g transform="` + strings.Repeat("scale(9999)", 99) + `">` + square + `</g>`)},
		"a stroke-width above":    {wrapBody(`<path d="M0 0h1" stroke-width="9999" transform="scale(9)"/>`)},
		"a path command":          {wrapBody(`<path d="M0 0Z 1 1"/>`)},
		"is empty":                {"", wrapBody("")},
	}
}

func TestHostileDocumentIsRefusedWithoutARequestOrMuchMemory(t *testing.T) {
	var requestCount atomic.Int32
	server := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { requestCount.Add(1) }))
	defer server.Close()
	for expectedText, documents := range listHostileDocuments(server.URL) {
		for _, document := range documents {
			var before, after runtime.MemStats
			runtime.ReadMemStats(&before)
			_, err := svg.Parse(document)
			runtime.ReadMemStats(&after)
			if err == nil || !strings.Contains(err.Error(), expectedText) {
				t.Errorf("%.120s: the error is %v, expected one with %q", document, err, expectedText)
			}
			if byteCount := after.TotalAlloc - before.TotalAlloc; byteCount > 32<<20 {
				t.Errorf("%.120s: allocated %d bytes", document, byteCount)
			}
		}
	}
	if count := requestCount.Load(); count > 0 {
		t.Errorf("parsing made %d requests", count)
	}
}

func TestShapesHaveTheirBounds(t *testing.T) {
	for body, expected := range map[string][4]float64{
		`<rect x="1" y="2" width="10px" height="20" rx="3"/>`:                          {1, 2, 11, 22},
		`<ellipse cx="5" cy="5" rx="4" ry="2"/>`:                                       {1, 3, 9, 7},
		`<polygon points="0,0 4,1 2,-3"/>`:                                             {0, -3, 4, 1},
		`<path d="m1 1 4 0v3h-6z l0-5"/>`:                                              {-1, -4, 5, 4},
		`<path d="M0 0Q5 10 10 0T20 0"/>`:                                              {0, -5, 20, 5},
		`<path d="M0 0c0 8 10 8 10 0s10-8 10 0"/>`:                                     {0, -6, 20, 6},
		`<path d="M0 0A5 5 0 0 1 10 0"/>`:                                              {0, -5, 10, 0},
		`<path d="M0 0a1 1 0 0010 0"/>`:                                                {0, 0, 10, 5},
		`<path d="M10 0A10 10 0 0 1 0 10"/>`:                                           {0, 0, 10, 10},
		`<path d="M10 0A10 10 0 1 0 0 10"/>`:                                           {-10, -10, 10, 10},
		`<g transform="translate(100) scale(2)">` + square + `</g>`:                    {100, 0, 120, 20},
		`<g transform="rotate(90 10 10)"><rect width="10" height="4"/></g>`:            {16, 0, 20, 10},
		`<g transform="scale(2)"><g transform="translate(5 5)">` + square + `</g></g>`: {10, 10, 30, 30},
	} {
		drawing, err := svg.Parse(wrapBody(body))
		if err != nil {
			t.Fatalf("%s: %v", body, err)
		}
		bounds := drawing.Shapes.Bounds()
		if bounds.Min.Sub(svg.Pt(expected[0], expected[1])).Length()+bounds.Max.Sub(svg.Pt(expected[2], expected[3])).Length() > .15 {
			t.Errorf("%s has the bounds %v, expected %v", body, bounds, expected)
		}
	}
}

func TestShapeInheritsStyleAndParts(t *testing.T) {
	drawing, err := svg.Parse(`<?xml version="1.0"?><svg data-height="12"><g id="Torso" class="glow" fill="#f00" opacity=".5"><g id="pocket">` +
		`<text x="50" text-anchor="middle" stroke="navy" opacity=".5">IDA</text></g></g>` + square + `</svg>`)
	if err != nil {
		t.Fatal(err)
	}
	pocket := drawing.Shapes.SelectPart("pocket")
	if len(pocket) != 1 || !slices.Equal(drawing.Shapes.ListParts(), []string{"torso", "pocket"}) || drawing.GetData("height") != "12" {
		t.Fatalf("parsed the parts %v, with %d shapes in the pocket", drawing.Shapes.ListParts(), len(pocket))
	}
	if shape := pocket[0]; shape.Fill != (color.NRGBA{255, 0, 0, 63}) || shape.Stroke != (color.NRGBA{0, 0, 128, 63}) || shape.Class != "glow" {
		t.Errorf("the text has the fill %v, the stroke %v and the class %q", shape.Fill, shape.Stroke, shape.Class)
	}
	if bounds := pocket.Bounds(); math.Abs(bounds.Centre().X-50) > 1 || bounds.Size().X < 20 {
		t.Errorf("the text has the bounds %v, expected three letters centred on x = 50", bounds)
	}
}

func FuzzParse(f *testing.F) {
	f.Add(wrapBody(`<g id="a" transform="rotate(3 1 2)" opacity=".5"><path d="M0 0a5 4 30 1 0 9 2q1 2 3 4t5 6c1 2 3 4 5 6s1 2 3 4z"/><text>Hi</text></g>`))
	for _, documents := range listHostileDocuments("file.svg") {
		if len(documents[0]) < 1000 {
			f.Add(documents[0])
		}
	}
	f.Fuzz(func(t *testing.T, text string) {
		drawing, err := svg.Parse(text)
		if err != nil {
			return
		}
		bounds := drawing.Shapes.Bounds()
		if isInRange := max(-bounds.Min.X, -bounds.Min.Y, bounds.Max.X, bounds.Max.Y) <= 10_000; !isInRange || len(drawing.Shapes) > 600 {
			t.Errorf("accepted %d shapes with the bounds %v", len(drawing.Shapes), bounds)
		}
	})
}
