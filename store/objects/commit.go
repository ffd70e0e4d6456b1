package objects

import (
	"bytes"
	"cmp"
	"fmt"
	"strconv"
	"time"

	"spiral/events"
)

const signatureHeader = "gpgsig"

// MalformedError reports an object that is readable but not allowed in a timeline.
type MalformedError struct{ Reason string }

func (e *MalformedError) Error() string { return e.Reason }

func newMalformedError(format string, args ...any) error {
	return &MalformedError{Reason: fmt.Sprintf(format, args...)}
}

// Commit is a parsed commit.
type Commit struct {
	Tree    events.Hash
	Parents []events.Hash
	// Author is the whole header: name, address and date.
	Author  []byte
	Time    time.Time
	Message []byte
	// raw[signatureStart:signatureEnd] is the signature's header.
	raw                          []byte
	signatureStart, signatureEnd int
	// UnsupportedFeature describes a header or byte that git and Spiral would interpret differently, or is empty.
	UnsupportedFeature string
}

// Parent returns the first parent, or zero.
func (c *Commit) Parent() events.Hash {
	if len(c.Parents) == 0 {
		return events.Hash{}
	}
	return c.Parents[0]
}

// SecondParent is zero unless the commit is a merge.
func (c *Commit) SecondParent() events.Hash {
	if len(c.Parents) < 2 {
		return events.Hash{}
	}
	return c.Parents[1]
}

// SplitSignature returns the armored signature, or nil, and the bytes that it signs.
func (c *Commit) SplitSignature() (armoredSignature, signedPayload []byte) {
	if c.signatureEnd == 0 {
		return nil, c.raw
	}
	armoredSignature = bytes.ReplaceAll(c.raw[c.signatureStart+len(signatureHeader)+1:c.signatureEnd], []byte("\n "), []byte("\n"))
	signedPayload = append(append(make([]byte, 0, len(c.raw)), c.raw[:c.signatureStart]...), c.raw[c.signatureEnd:]...)
	return armoredSignature, signedPayload
}

// ReadCommit reads and parses a commit.
func ReadCommit(reader Reader, hash events.Hash) (*Commit, error) {
	raw, err := reader.Read(hash, CommitType)
	if err != nil {
		return nil, err
	}
	return ParseCommit(raw)
}

// ParseCommit parses raw. It requires the headers in the order that git writes them.
func ParseCommit(raw []byte) (*Commit, error) {
	c, rest := &Commit{raw: raw}, raw
	readHeader := func(name string) ([]byte, bool) {
		line, remainder, hasNewline := bytes.Cut(rest, []byte("\n"))
		value, hasName := bytes.CutPrefix(line, []byte(name))
		if hasNewline && hasName {
			rest = remainder
		}
		return value, hasNewline && hasName
	}
	tree, _ := readHeader("tree ")
	if c.Tree.UnmarshalText(tree) != nil {
		return nil, newMalformedError("the commit has no valid tree header")
	}
	for value, ok := readHeader("parent "); ok; value, ok = readHeader("parent ") {
		var parent events.Hash
		if parent.UnmarshalText(value) != nil {
			return nil, newMalformedError("the commit has an invalid parent header")
		}
		c.Parents = append(c.Parents, parent)
	}
	c.Author, _ = readHeader("author ")
	committer, _ := readHeader("committer ")
	_, hasAuthor := parseIdentityTime(c.Author)
	var hasCommitter bool
	if c.Time, hasCommitter = parseIdentityTime(committer); !hasAuthor || !hasCommitter {
		return nil, newMalformedError("the commit has an invalid author or committer header")
	}
	start := len(raw) - len(rest)
	if _, ok := readHeader(signatureHeader + " "); ok {
		for ok {
			_, ok = readHeader(" ")
		}
		c.signatureStart, c.signatureEnd = start, len(raw)-len(rest)
	}
	var hasOnlyKnownHeaders bool
	if c.Message, hasOnlyKnownHeaders = bytes.CutPrefix(rest, []byte("\n")); !hasOnlyKnownHeaders {
		name, _, _ := bytes.Cut(rest, []byte(" "))
		c.UnsupportedFeature = "header " + strconv.Quote(events.TruncateLine(string(name), 20))
		_, c.Message, _ = bytes.Cut(rest, []byte("\n\n"))
	}
	if bytes.IndexByte(raw, 0) >= 0 {
		c.UnsupportedFeature = "NUL byte"
	}
	return c, nil
}

func parseIdentityTime(identity []byte) (time.Time, bool) {
	_, timestamp, _ := bytes.Cut(identity, []byte("> "))
	digits, _, hasZone := bytes.Cut(timestamp, []byte(" "))
	seconds, err := strconv.ParseUint(string(digits), 10, 37)
	return time.Unix(int64(seconds), 0).UTC(), err == nil && hasZone
}

// CommitBuilder contains the fields of a commit to encode and sign.
type CommitBuilder struct {
	// SecondParent is zero unless the commit is a merge.
	Tree, Parent, SecondParent events.Hash
	// Author and Committer have the form "name <address>". An empty Committer defaults to Author.
	Author, Committer string
	Time              time.Time
	Message           []byte
}

func (c *CommitBuilder) formatHeaders() string {
	timestamp := " " + strconv.FormatInt(c.Time.Unix(), 10) + " +0000\n"
	headers := "tree " + c.Tree.String() + "\n"
	for _, parent := range [...]events.Hash{c.Parent, c.SecondParent} {
		if !parent.IsZero() {
			headers += "parent " + parent.String() + "\n"
		}
	}
	return headers + "author " + c.Author + timestamp + "committer " + cmp.Or(c.Committer, c.Author) + timestamp
}

// EncodeUnsigned returns the commit's bytes without a signature.
func (c *CommitBuilder) EncodeUnsigned() []byte {
	headers := c.formatHeaders()
	return append(append(append(make([]byte, 0, len(headers)+len(c.Message)+384), headers...), '\n'), c.Message...)
}

// Sign returns the encoded commit, including the armored signature that sign returns for it.
func (c *CommitBuilder) Sign(sign func(payload []byte) ([]byte, error)) ([]byte, error) {
	payload := c.EncodeUnsigned()
	armoredSignature, err := sign(payload)
	if err != nil {
		return nil, err
	}
	out := append(payload[:len(payload)-len(c.Message)-1], signatureHeader...)
	for line := range bytes.Lines(armoredSignature) {
		out = append(append(out, ' '), line...)
	}
	return append(append(out, '\n'), c.Message...), nil
}
