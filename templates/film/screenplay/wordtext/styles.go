package wordtext

import (
	"slices"
	"strconv"
)

// maxStyleDepth limits the chain of styles that are based on each other, which may be cyclic.
const maxStyleDepth = 10

// twipsPerColumn is the width of a column in Word's unit, a twentieth of a point.
const twipsPerColumn = 144

// maxProperties limits the number of an element's attributes, or of the children of a style or property list, that are searched.
const maxProperties = 64

// properties is a list of <pPr> or <rPr> elements, in descending priority.
type properties []*node

// getValue returns the first value of one of attributes on the property name, or "".
func (p properties) getValue(name string, attributes ...string) string {
	for _, source := range p {
		if value := source.findChild(name).getAttribute(attributes...); value != "" {
			return value
		}
	}
	return ""
}

// getLength returns a property's length in twips, or 0.
func (p properties) getLength(name string, attributes ...string) int {
	return parseLength(p.getValue(name, attributes...))
}

// parseLength parses a number of twips. An invalid length is 0, and an excessive one is clamped.
func parseLength(text string) int {
	twips, _ := strconv.ParseInt(text, 10, 16)
	return int(twips)
}

func (p properties) isEnabled(name string) bool {
	for _, source := range p {
		if property := source.findChild(name); property != nil {
			return !slices.Contains([]string{"0", "false", "off"}, property.getAttribute("val"))
		}
	}
	return false
}

func (b *bodyReader) readStyles(root *node) {
	b.defaults = root.findChild("docDefaults", "pPrDefault", "pPr")
	for style := range root.listChildren("style") {
		style.children = style.children[:min(len(style.children), maxProperties)]
		b.styleByID[style.getAttribute("styleId")] = style
		if style.getAttribute("type") == "paragraph" && style.getAttribute("default") == "1" {
			b.defaultStyleID = style.getAttribute("styleId")
		}
	}
}

// listStyleProperties returns the property lists with the given name of a style and of those that it is based on.
func (b *bodyReader) listStyleProperties(styleID, name string) properties {
	var sources properties
	for range maxStyleDepth {
		style := b.styleByID[styleID]
		if style == nil {
			break
		}
		sources, styleID = append(sources, truncateProperties(style.findChild(name))), style.findChild("basedOn").getAttribute("val")
	}
	return sources
}

func truncateProperties(source *node) *node {
	if source != nil {
		source.children = source.children[:min(len(source.children), maxProperties)]
	}
	return source
}

// A list is the first level of an automatically numbered list.
type list struct{ nextNumber int }

func (b *bodyReader) readLists(root *node) {
	startByDefinition := map[string]int{}
	for definition := range root.listChildren("abstractNum") {
		if level := (properties{definition.findChild("lvl")}); level.getValue("numFmt", "val") == "decimal" {
			startByDefinition[definition.getAttribute("abstractNumId")] = level.getLength("start", "val")
		}
	}
	for instance := range root.listChildren("num") {
		if start, isDecimal := startByDefinition[instance.findChild("abstractNumId").getAttribute("val")]; isDecimal {
			b.listByID[instance.getAttribute("numId")] = &list{start}
		}
	}
}

// takeListNumber returns the label of the next item of the paragraph's numbered list, or "" if it is in none.
func (b *bodyReader) takeListNumber(paragraph properties) string {
	var numbering properties
	for _, source := range paragraph {
		numbering = append(numbering, source.findChild("numPr"))
	}
	l := b.listByID[numbering.getValue("numId", "val")]
	if l == nil || numbering.getLength("ilvl", "val") > 0 {
		return ""
	}
	l.nextNumber++
	return strconv.Itoa(l.nextNumber-1) + ". "
}
