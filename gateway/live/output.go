package live

import (
	"context"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"unicode"

	"spiral/events"
)

// maxBufferedBytes is the buffer size at which streaming stops, for output that has no word boundary.
const maxBufferedBytes = 64 << 10

type outputKey struct{}

// output is the output file of one call. The file is created on the first write, so a call that streams nothing creates none.
type output struct {
	Stream
	reservation events.ID

	mu           sync.Mutex
	file         *os.File
	bufferedText string
	isStopped    bool
}

// StartCall returns the context for the call of reservation, and a function that deletes the output once the response is in the
// log.
func (s Stream) StartCall(ctx context.Context, reservation events.ID) (_ context.Context, endCall func()) {
	out := &output{Stream: s, reservation: reservation}
	return context.WithValue(ctx, outputKey{}, out), out.removeFile
}

// GetOutputWriter returns the function that receives each chunk of the call's output, or nil if ctx belongs to no call.
func GetOutputWriter(ctx context.Context) func(chunk string) {
	if out, ok := ctx.Value(outputKey{}).(*output); ok {
		return out.writeChunk
	}
	return nil
}

// writeChunk writes only complete words, so that a secret split across chunks is still redacted.
func (o *output) writeChunk(chunk string) {
	o.mu.Lock()
	defer o.mu.Unlock()
	if o.isStopped {
		return
	}
	o.bufferedText += chunk
	flushLength := len(strings.TrimRightFunc(o.bufferedText, func(r rune) bool { return r <= unicode.MaxASCII && !unicode.IsSpace(r) }))
	// Stop streaming at a private key's header, because a key spans several words and cannot be redacted word by word.
	if o.isStopped = len(o.bufferedText) > maxBufferedBytes || strings.Contains(o.bufferedText, "KEY-----"); o.isStopped || flushLength == 0 {
		return
	}
	if o.file == nil && os.MkdirAll(o.dir, 0o755) == nil {
		o.file, _ = os.Create(filepath.Join(o.dir, o.reservation.String()))
	}
	_, err := o.file.WriteString(o.secrets.Redact(o.bufferedText[:flushLength]))
	o.bufferedText, o.isStopped = o.bufferedText[flushLength:], err != nil
}

func (o *output) removeFile() {
	o.mu.Lock()
	defer o.mu.Unlock()
	if o.isStopped = true; o.file != nil {
		o.file.Close()
		os.Remove(o.file.Name())
	}
}
