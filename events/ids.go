package events

import (
	"crypto/rand"
	"crypto/sha256"
	"encoding/binary"
	"encoding/hex"
	"fmt"
	"strings"
	"time"

	"github.com/oklog/ulid/v2"
)

const (
	idPrefix = "evt_"
	// shortIDLength is the number of characters in an abbreviated ID. They encode 40 random bits, so collisions are rare.
	shortIDLength = 8
)

// ID names an event on every timeline. It is written as "evt_" and a ULID.
type ID [16]byte

// entropy makes IDs of the same millisecond increase monotonically, by random increments so that their suffixes differ.
var entropy = &ulid.LockedMonotonicReader{MonotonicReader: ulid.Monotonic(rand.Reader, 1<<44)}

// NewID returns a new unique ID.
func NewID() ID {
	for {
		// ulid.New fails only if the entropy overflows within one millisecond, so retry.
		if id, err := ulid.New(ulid.Now(), entropy); err == nil {
			return ID(id)
		}
	}
}

// Time returns the creation time of id with millisecond precision. Use it only for display.
func (id ID) Time() time.Time { return ulid.ULID(id).Timestamp() }

// After reports whether id sorts after other.
func (id ID) After(other ID) bool { return string(id[:]) > string(other[:]) }

// IsZero reports whether the id is unset.
func (id ID) IsZero() bool { return id == ID{} }

func (id ID) String() string { return idPrefix + ulid.ULID(id).String() }

// Short returns the suffix of id that commands accept as an abbreviation.
func (id ID) Short() string {
	text := id.String()
	return text[len(text)-shortIDLength:]
}

// MarshalText writes the id in full.
func (id ID) MarshalText() ([]byte, error) { return []byte(id.String()), nil }

// UnmarshalText reads a full id.
func (id *ID) UnmarshalText(text []byte) error {
	body, ok := strings.CutPrefix(string(text), idPrefix)
	parsed, err := ulid.ParseStrict(body)
	if !ok || err != nil || ID(parsed).IsZero() {
		return fmt.Errorf("invalid event id %q", text)
	}
	*id = ID(parsed)
	return nil
}

// Hash names a git object.
type Hash [20]byte

// IsZero reports whether the hash is unset.
func (h Hash) IsZero() bool { return h == Hash{} }

func (h Hash) String() string { return hex.EncodeToString(h[:]) }

// Short returns the first 10 hexadecimal digits of h.
func (h Hash) Short() string { return h.String()[:10] }

// MarshalText writes the hash in hexadecimal.
func (h Hash) MarshalText() ([]byte, error) { return hex.AppendEncode(nil, h[:]), nil }

// UnmarshalText reads forty hexadecimal digits.
func (h *Hash) UnmarshalText(text []byte) error { return decodeHex(h[:], text) }

// Key is an idempotency key. A timeline contains each key at most once.
type Key [16]byte

// NewKey returns the hash of parts. Each part is length-prefixed, so distinct lists produce distinct inputs.
func NewKey(parts ...string) Key {
	var input []byte
	for _, part := range parts {
		input = append(binary.AppendUvarint(input, uint64(len(part))), part...)
	}
	sum := sha256.Sum256(input)
	return Key(sum[:len(Key{})])
}

// IsZero reports whether the key is unset.
func (k Key) IsZero() bool { return k == Key{} }

func (k Key) String() string { return hex.EncodeToString(k[:]) }

// MarshalText writes the key in hexadecimal.
func (k Key) MarshalText() ([]byte, error) { return hex.AppendEncode(nil, k[:]), nil }

// UnmarshalText reads thirty-two hexadecimal digits.
func (k *Key) UnmarshalText(text []byte) error { return decodeHex(k[:], text) }

func decodeHex(destination, text []byte) error {
	if len(text) == hex.EncodedLen(len(destination)) {
		if _, err := hex.Decode(destination, text); err == nil {
			return nil
		}
	}
	return fmt.Errorf("invalid hash %q: expected %d hexadecimal digits", text, hex.EncodedLen(len(destination)))
}
