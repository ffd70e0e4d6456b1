package board

import (
	"html/template"
	"path"
	"slices"
	"strings"
	"sync"

	"github.com/yuin/goldmark/v2/ast"
	"github.com/yuin/goldmark/v2/parser"
	"github.com/yuin/goldmark/v2/renderer/html"
	"github.com/yuin/goldmark/v2/util"

	"spiral/events/config"
)

// maxTextBytes limits the size of a displayed file, so that the page stays usable in a browser.
const maxTextBytes = 1 << 20

// Document is an artifact laid out for reading.
type Document struct {
	// Style is the CSS class of the document. A block's Kind is the class of that block.
	Style  string
	Blocks []Block
}

// Block is one passage. It starts at the 1-based source line Line and ends at the next block.
type Block struct {
	Kind string
	Line int
	// Label is the field name if Kind is "field". Text is the block's plain text.
	Label, Text string
	// markup is HTML rendered from Markdown. Only this package can set it, so text from a Viewer is always escaped.
	markup template.HTML
}

// Markup returns the block's HTML. If it is not empty, it is displayed instead of Text.
func (b Block) Markup() template.HTML { return b.markup }

// markdownParser does not parse HTML, so tags are displayed as text.
var markdownParser = sync.OnceValue(func() parser.Parser {
	return parser.New(
		parser.WithDefaultParsers(false),
		parser.WithBlockParsers(
			util.Prioritized(parser.NewSetextHeadingParser(), 100), util.Prioritized(parser.NewThematicBreakParser(), 200),
			util.Prioritized(parser.NewListParser(), 300), util.Prioritized(parser.NewListItemParser(), 400),
			util.Prioritized(parser.NewCodeBlockParser(), 500), util.Prioritized(parser.NewATXHeadingParser(), 600),
			util.Prioritized(parser.NewFencedCodeBlockParser(), 700), util.Prioritized(parser.NewBlockquoteParser(), 800),
			util.Prioritized(parser.NewParagraphParser(), 1000),
		),
		// Omit the link and image parsers, so that a URL is displayed as text and is never followed or fetched.
		parser.WithInlineParsers(util.Prioritized(parser.NewCodeSpanParser(), 100), util.Prioritized(parser.NewEmphasisParser(), 500)),
	)
})

var htmlRenderer = sync.OnceValue(func() html.Renderer { return html.New() })

func isDisplayableText(text string) bool {
	return len(text) <= maxTextBytes && config.IsText([]byte(text))
}

func (v *pageContext) layOutDocument(file, source string) *Document {
	if !isDisplayableText(source) {
		return &Document{Style: "prose", Blocks: []Block{{Kind: "aside", Line: 1, Text: "This file is not text, or is too large to show."}}}
	}
	if document := v.viewer.LayOutDocument(file, source); document != nil {
		return document
	}
	if path.Ext(file) == ".md" {
		return layOutMarkdown(source)
	}
	document := &Document{Style: "plain"}
	for i, line := range strings.Split(strings.TrimRight(source, "\n"), "\n") {
		document.Blocks = append(document.Blocks, Block{Kind: "line", Line: i + 1, Text: line})
	}
	return document
}

func layOutMarkdown(source string) *Document {
	document, data := &Document{Style: "prose"}, []byte(source)
	offset, line := 0, 1
	getLineNumber := func(node ast.Node) int {
		start := max(node.Pos(), offset)
		offset, line = start, line+strings.Count(source[offset:start], "\n")
		return line
	}
	addBlock := func(kind string, node ast.Node, parts ...ast.Node) {
		var markup strings.Builder
		for _, part := range parts {
			_ = htmlRenderer().Render(&markup, data, part) // Writing to a strings.Builder cannot fail.
		}
		document.Blocks = append(document.Blocks, convertToField(Block{Kind: kind, Line: getLineNumber(node), markup: template.HTML(markup.String())}))
	}
	for node := range markdownParser().Parse(data).Children() {
		if list, ok := node.(*ast.List); ok && !list.IsOrdered() {
			for item := range list.Children() {
				addBlock("item", item, slices.Collect(item.Children())...)
			}
		} else if rows := renderTableRows(paragraphLines(node, data), getLineNumber(node)); rows != nil {
			document.Blocks = append(document.Blocks, rows...)
		} else {
			addBlock("text", node, node)
		}
	}
	return document
}

func paragraphLines(node ast.Node, source []byte) (lines []string) {
	if paragraph, ok := node.(*ast.Paragraph); ok {
		for _, segment := range paragraph.Source() {
			lines = append(lines, string(source[segment.Start:segment.Stop]))
		}
	}
	return lines
}

// convertToField splits a list item of the form "Name: value" into a label and a value.
func convertToField(block Block) Block {
	const maxLabelLength = 24
	label, value, found := strings.Cut(string(block.markup), ": ")
	if block.Kind == "item" && found && len(label) <= maxLabelLength && !strings.ContainsAny(label, "<&\n") {
		block.Kind, block.Label, block.markup = "field", label, template.HTML(value)
	}
	return block
}
