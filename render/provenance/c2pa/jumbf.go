package c2pa

import (
	"crypto/sha256"
	"encoding/binary"
	"errors"
	"strings"

	"github.com/fxamacker/cbor/v2"
)

// contentType is the first four bytes of a JUMBF box's type UUID. The other twelve are typeSuffix.
type contentType string

const (
	storeContent      contentType = "c2pa"
	manifestContent   contentType = "c2ma"
	assertionsContent contentType = "c2as"
	claimContent      contentType = "c2cl"
	signatureContent  contentType = "c2cs"
	cborContent       contentType = "cbor"

	typeSuffix = "\x00\x11\x00\x10\x80\x00\x00\xaa\x00\x38\x9b\x71"
	// labelToggles marks a description box as requestable and labelled.
	labelToggles = "\x03"
	headerSize   = 8
	// maxNestingDepth limits the nesting of superboxes. It exceeds the depth of any valid manifest store.
	maxNestingDepth = 8
)

var errMalformed = errors.New("malformed Content Credentials")

// box is a JUMBF superbox, with either CBOR content or other superboxes in it.
type box struct {
	kind     contentType
	label    string
	content  []byte
	children []box
	// rawBody is the body as read from the file. The hashes in a claim are computed over these bytes.
	rawBody []byte
}

func newCBORBox[T any](kind contentType, label string, value T) box {
	encoded, _ := cbor.Marshal(value) // encoding these types cannot fail
	return box{kind: kind, label: label, content: encoded}
}

func encodeBox(name string, body []byte) []byte {
	return append(append(binary.BigEndian.AppendUint32(nil, uint32(headerSize+len(body))), name...), body...)
}

func (b box) encodeBody() []byte {
	if b.rawBody != nil {
		return b.rawBody
	}
	body := encodeBox("jumd", []byte(string(b.kind)+typeSuffix+labelToggles+b.label+"\x00"))
	if b.content != nil {
		body = append(body, encodeBox("cbor", b.content)...)
	}
	for _, child := range b.children {
		body = append(body, child.encodeSuperbox()...)
	}
	return body
}

func (b box) encodeSuperbox() []byte { return encodeBox("jumb", b.encodeBody()) }

func (b box) computeHash() []byte {
	sum := sha256.Sum256(b.encodeBody())
	return sum[:]
}

func (b box) findChild(label string) box {
	for _, child := range b.children {
		if child.label == label {
			return child
		}
	}
	return box{}
}

// splitBox returns the type and body of the first box in data, and the bytes after that box.
func splitBox(data []byte) (name string, body, rest []byte, err error) {
	if len(data) < headerSize {
		return "", nil, nil, errMalformed
	}
	size := uint64(binary.BigEndian.Uint32(data))
	if size < headerSize || size > uint64(len(data)) {
		return "", nil, nil, errMalformed
	}
	return string(data[4:headerSize]), data[headerSize:size], data[size:], nil
}

// parseBody reads the boxes inside a superbox.
func parseBody(data []byte, depth int) (b box, err error) {
	const labelOffset = 4 + len(typeSuffix) + len(labelToggles)
	for b.rawBody = data; len(data) > 0; {
		var name string
		var body []byte
		if name, body, data, err = splitBox(data); err != nil || depth > maxNestingDepth {
			return b, errMalformed
		}
		switch {
		case name == "jumd" && len(body) > labelOffset:
			b.kind = contentType(body[:4])
			b.label, _, _ = strings.Cut(string(body[labelOffset:]), "\x00")
		case name == "cbor":
			b.content = body
		case name == "jumb":
			child, err := parseBody(body, depth+1)
			if b.children = append(b.children, child); err != nil {
				return b, err
			}
		}
	}
	return b, nil
}
