// Package wordtext extracts the positioned text of a Word (.docx) document.
package wordtext

import (
	"archive/zip"
	"bytes"
	"encoding/xml"
	"errors"
	"fmt"
	"io"
	"iter"
	"slices"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"spiral/events/fault"
	"spiral/templates/film/screenplay/typeset"
)

// The limits on each XML part of a document.
const (
	maxPartBytes = 32 << 20
	maxElements  = 1_000_000
	maxDepth     = 100
)

// IsArchive reports whether data starts like a zip archive.
func IsArchive(data []byte) bool { return bytes.HasPrefix(data, []byte("PK\x03\x04")) }

// Read returns the text of the Word document in data, with its tracked changes accepted. name is used only in messages. Every
// error has a hint.
func Read(name string, data []byte) (typeset.Document, error) {
	archive, err := zip.NewReader(bytes.NewReader(data), int64(len(data)))
	if err != nil {
		return typeset.Document{}, fault.New(fault.Failed, "%s is a truncated or invalid Word document or zip archive (%w)", name, err).WithHint("Download or save the file again.")
	}
	index := slices.IndexFunc(archive.File, func(f *zip.File) bool {
		return strings.HasPrefix(f.Name, "word/document") && strings.HasSuffix(f.Name, ".xml")
	})
	if index < 0 {
		return typeset.Document{}, fault.New(fault.Failed, "%s is a zip archive, but not a Word document", name).
			WithHint("Extract the screenplay from the archive, or export it as PDF, Word (.docx), Final Draft (.fdx) or Fountain.")
	}
	document, err := readDocument(archive, archive.File[index].Name)
	if err != nil {
		return typeset.Document{}, fault.New(fault.Failed, "cannot read the Word document %s: %w", name, err).WithHint("Open the file in Word and save a copy without a password, or export it as PDF.")
	}
	return document, nil
}

func readDocument(archive *zip.Reader, mainPart string) (typeset.Document, error) {
	b := bodyReader{page: 1, styleByID: map[string]*node{}, noteByKey: map[noteKey]string{}, listByID: map[string]*list{}}
	for _, part := range []struct {
		name string
		read func(*node)
	}{
		{"word/styles.xml", b.readStyles}, {"word/numbering.xml", b.readLists}, {"word/comments.xml", b.readNotes},
		{"word/footnotes.xml", b.readNotes}, {"word/endnotes.xml", b.readNotes}, {mainPart, b.readBlocks},
	} {
		root, err := parsePart(archive, part.name)
		if err != nil {
			return typeset.Document{}, fmt.Errorf("%s: %w", part.name, err)
		}
		part.read(root)
	}
	if len(b.document.Lines) > typeset.MaxLines {
		return typeset.Document{}, typeset.ErrTooManyLines
	}
	if b.deletionCount > 0 {
		b.document.Warnings = append(b.document.Warnings, fmt.Sprintf("text that is struck out or deleted by a tracked change was left out (runs: %d)", b.deletionCount))
	}
	return b.document, nil
}

// A node is an XML element. Names have no namespace, so that the transitional and strict schemas read alike. The methods accept
// a nil receiver.
type node struct {
	name       string
	attributes []xml.Attr
	text       []byte
	children   []*node
}

// findChild returns the first descendant at the given path of names, or nil.
func (n *node) findChild(path ...string) *node {
	for _, name := range path {
		parent := n
		n = nil
		for child := range parent.listChildren(name) {
			n = child
			break
		}
	}
	return n
}

func (n *node) listChildren(name string) iter.Seq[*node] {
	return func(yield func(*node) bool) {
		for i := 0; n != nil && i < len(n.children); i++ {
			if n.children[i].name == name && !yield(n.children[i]) {
				return
			}
		}
	}
}

// getAttribute returns the value of the first attribute with one of names, or "".
func (n *node) getAttribute(names ...string) string {
	for i := 0; n != nil && i < len(n.attributes); i++ {
		if slices.Contains(names, n.attributes[i].Name.Local) {
			return n.attributes[i].Value
		}
	}
	return ""
}

// parsePart returns the root element of the named part. A missing part is an empty element.
func parsePart(archive *zip.Reader, name string) (*node, error) {
	index := slices.IndexFunc(archive.File, func(f *zip.File) bool { return f.Name == name })
	if index < 0 {
		return &node{}, nil
	}
	switch file := archive.File[index]; {
	case file.Flags&1 != 0:
		return nil, errors.New("it is encrypted")
	case file.UncompressedSize64 > maxPartBytes: // archive/zip fails if a part is longer than its declared size.
		return nil, fmt.Errorf("it is larger than the limit of %d MiB", maxPartBytes>>20)
	}
	content, err := archive.File[index].Open()
	if err != nil {
		return nil, err
	}
	defer func() { _ = content.Close() }() // the entry is only read
	return parseXML(transform.NewReader(content, unicode.BOMOverride(transform.Nop)))
}

func parseXML(content io.Reader) (*node, error) {
	decoder := xml.NewDecoder(content)
	decoder.CharsetReader = func(_ string, r io.Reader) (io.Reader, error) { return r, nil }
	stack := []*node{{}}
	for elementCount := 0; ; {
		token, err := decoder.Token()
		if errors.Is(err, io.EOF) && len(stack[0].children) > 0 {
			return stack[0].children[0], nil
		}
		if err != nil {
			return nil, err
		}
		parent := stack[len(stack)-1]
		switch token := token.(type) {
		case xml.StartElement:
			if elementCount++; elementCount > maxElements || len(stack) > maxDepth {
				return nil, fmt.Errorf("it exceeds the limit of %d elements or %d levels of nesting", maxElements, maxDepth)
			}
			child := &node{name: token.Name.Local, attributes: token.Attr[:min(len(token.Attr), maxProperties)]}
			parent.children, stack = append(parent.children, child), append(stack, child)
		case xml.EndElement:
			stack = stack[:len(stack)-1]
		case xml.CharData:
			if parent.name == "t" {
				parent.text = append(parent.text, token...)
			}
		}
	}
}
