package events

import (
	"encoding/hex"
	"fmt"
	"slices"
	"time"
)

// MediaDir contains a Git LFS pointer for each current asset. MediaAttributes is the .gitattributes content that enables LFS for
// it.
const (
	MediaDir            = SpiralDir + "/media/"
	MediaAttributesFile = MediaDir + ".gitattributes"
	MediaAttributes     = "* filter=lfs diff=lfs merge=lfs -text\n.gitattributes !filter !diff !merge\n"
)

// MediaTool is a kind of media generator that a department can use.
type MediaTool string

// The media tools.
const (
	Image  MediaTool = "image"
	Speech MediaTool = "speech"
	Sound  MediaTool = "sound"
	Video  MediaTool = "video"
	// Music requires log format 3.
	Music MediaTool = "music"
)

// IsValid reports whether t is one of the tools.
func (t MediaTool) IsValid() bool { return t == Image || t == Video || t.IsAudio() }

// IsAudio reports whether the output of t is an audio file.
func (t MediaTool) IsAudio() bool { return t == Speech || t == Sound || t == Music }

// CanProduce reports whether format is a valid output format of t.
func (t MediaTool) CanProduce(format Format) bool {
	return t == Image && format.IsImage() || t == Video && format.IsVideo() || t.IsAudio() && format.IsAudio()
}

// Format is an asset's file format, by its usual extension.
type Format string

// The formats.
const (
	PNG  Format = "png"
	JPEG Format = "jpg"
	WebP Format = "webp"
	WAV  Format = "wav"
	MP3  Format = "mp3"
	MP4  Format = "mp4"
)

// IsImage reports whether f is an image format.
func (f Format) IsImage() bool { return f == PNG || f == JPEG || f == WebP }

// IsAudio reports whether f is an audio format.
func (f Format) IsAudio() bool { return f == WAV || f == MP3 }

// IsVideo reports whether f is a video format.
func (f Format) IsVideo() bool { return f == MP4 }

// MIME returns the media type of f, or "" if f is unknown.
func (f Format) MIME() string {
	return map[Format]string{PNG: "image/png", JPEG: "image/jpeg", WebP: "image/webp", WAV: "audio/wav", MP3: "audio/mpeg", MP4: "video/mp4"}[f]
}

// Digest is the SHA-256 that names an asset.
type Digest [32]byte

// IsZero reports whether the digest is unset.
func (d Digest) IsZero() bool { return d == Digest{} }

func (d Digest) String() string { return hex.EncodeToString(d[:]) }

// MarshalText writes the digest in hexadecimal.
func (d Digest) MarshalText() ([]byte, error) { return hex.AppendEncode(nil, d[:]), nil }

// UnmarshalText reads sixty-four hexadecimal digits.
func (d *Digest) UnmarshalText(text []byte) error { return decodeHex(d[:], text) }

// Asset is an image, audio or video file in the asset store.
type Asset struct {
	SHA256 Digest `json:"sha256"`
	Size   int64  `json:"size"`
	Format Format `json:"format"`
	// DurationMillis is the duration in milliseconds, or zero for an image.
	DurationMillis int64 `json:"millis,omitempty"`
	// HasAudio is true if a video has an audio track.
	HasAudio bool `json:"audible,omitempty"`
	// Content is measured when a video is stored. It is zero if the video was not measured.
	Content VideoContent `json:"content,omitzero"`
}

// VideoContent locates the usable parts of a video.
type VideoContent struct {
	// Picture excludes the black or frozen frames at the start and at the end.
	Picture Span `json:"picture,omitzero"`
	// Sound extends from the first to the last audio that is louder than the background. It is zero if there is none.
	Sound Span `json:"sound,omitzero"`
	// IsStatic is true if all frames of Picture are equal.
	IsStatic bool `json:"static,omitempty"`
}

// Span is an interval of an asset, in milliseconds from its start.
type Span struct {
	StartMillis int64 `json:"start"`
	EndMillis   int64 `json:"end"`
}

// IsZero reports whether there is no asset.
func (a Asset) IsZero() bool { return a.SHA256.IsZero() }

// Length returns the playback duration.
func (a Asset) Length() time.Duration { return time.Duration(a.DurationMillis) * time.Millisecond }

// FormatLFSPointer returns the content of the asset's Git LFS pointer file.
func (a Asset) FormatLFSPointer() string {
	return fmt.Sprintf("version https://git-lfs.github.com/spec/v1\noid sha256:%s\nsize %d\n", a.SHA256, a.Size)
}

// PointerPath returns the path of the pointer file for the asset with the given name.
func (a Asset) PointerPath(name string) string { return MediaDir + name + "." + string(a.Format) }

// Reference is an image that a generator receives together with the prompt.
type Reference struct {
	Asset
	// Label states what the image shows. The generator receives it with the image.
	Label string `json:"label,omitempty"`
	// IsAdvisory is true if the reference is excluded from the key of the order.
	IsAdvisory bool `json:"advisory,omitempty"`
}

// Recipe is the complete input of a media tool.
type Recipe struct {
	Tool   MediaTool `json:"tool"`
	Model  string    `json:"model"`
	Prompt string    `json:"prompt"`
	// Seed is zero if the model does not accept a seed.
	Seed       int64       `json:"seed,omitempty"`
	Parameters Parameters  `json:"parameters,omitzero"`
	References []Reference `json:"references,omitempty"`
	// Source is the input asset that the tool starts from, repairs or upscales. For a video, it is the first frame.
	Source Asset `json:"source,omitzero"`
	// EndFrame is the last frame of a video.
	EndFrame Asset `json:"end_frame,omitzero"`
	// Attempt is the number of earlier attempts of the same order.
	Attempt int `json:"attempt,omitempty"`
}

// ListInputs returns the assets that the tool reads: the references, the source and the end frame.
func (r *Recipe) ListInputs() (inputs []Asset) {
	for _, reference := range r.References {
		inputs = append(inputs, reference.Asset)
	}
	return slices.DeleteFunc(append(inputs, r.Source, r.EndFrame), Asset.IsZero)
}

// ListKeyedInputs returns the digests of the inputs that are part of the key of the order, which are all but the advisory
// references.
func (r Recipe) ListKeyedInputs() (digests []Digest) {
	r.References = slices.DeleteFunc(slices.Clone(r.References), func(reference Reference) bool { return reference.IsAdvisory })
	for _, input := range r.ListInputs() {
		digests = append(digests, input.SHA256)
	}
	return digests
}

// Parameters are the settings of a recipe. Each tool ignores the fields that it does not support.
type Parameters struct {
	Width   int `json:"width,omitempty"`
	Height  int `json:"height,omitempty"`
	Seconds int `json:"seconds,omitempty"`
	// Shape replaces Width and Height for models with fixed sizes, such as 16:9 or 1536x1024.
	Shape string `json:"shape,omitempty"`
	// Input is a JSON object of the model's own settings.
	Input string `json:"input,omitempty"`
	// Speaker is the name of the speaker, and Voice is the model's voice identifier. A video has a Speaker only if its prompt
	// quotes the lines to be spoken.
	Speaker string `json:"speaker,omitempty"`
	Voice   string `json:"voice,omitempty"`
	// SpeakerDescription is used by models that select a voice from a description.
	SpeakerDescription string `json:"manner,omitempty"`
	// Direction states how a line is spoken.
	Direction string `json:"direction,omitempty"`
	// Language is the BCP 47 tag of the language of the speech.
	Language string `json:"language,omitempty"`
	// CharacterIndexes identifies the people in an image, or the speaker, so that a model with few faces or voices can assign
	// distinct ones.
	CharacterIndexes []int `json:"seats,omitempty"`
}

// Render identifies the asset that a reservation is for.
type Render struct {
	Tool  MediaTool `json:"tool"`
	Name  string    `json:"name"`
	Locks []Lock    `json:"locks,omitempty"`
	// IsRetry is true if an earlier attempt was rejected.
	IsRetry bool `json:"retry,omitempty"`
}

// Job records the ID of the job that a service created for the reservation that is its cause.
type Job struct {
	ID string `json:"id"`
}

func (*Job) Type() Type                          { return JobSubmitted }
func (*Job) formatHeadline(target string) string { return "submit a job for " + target }
func (*Job) FormatDescription() string           { return "" }

// Manifest assigns a name to an asset and records how it was generated. The event's target is the artifact that the asset
// depicts.
type Manifest struct {
	// Name is the asset's logical name. A later manifest with the same name replaces this one.
	Name  string `json:"name"`
	Asset Asset  `json:"asset"`
	// Recipe is the input that was sent to the tool. For a file that a person supplied, only Source may be set.
	Recipe Recipe `json:"recipe,omitzero"`
	// Order is the key of the recipe, excluding its attempt number.
	Order Key `json:"order,omitzero"`
	// Locks are the artifact versions that the asset was generated from.
	Locks []Lock `json:"locks,omitempty"`
	// Call is the ID of the settlement of the call that generated the asset.
	Call ID `json:"call,omitzero"`
	// IsReference is true for a person's file that guides generation for the target and is not part of the output.
	IsReference bool `json:"reference,omitempty"`
	// Creator is the original actor if an owner copies the manifest from a promoted fork. Call then refers to the fork's event.
	Creator string `json:"maker,omitempty"`
	// SelectedBy is the person who chose the asset among the candidates of its order, or empty.
	SelectedBy string `json:"selected_by,omitempty"`
}

func (*Manifest) Type() Type { return AssetRendered }
func (p *Manifest) formatHeadline(string) string {
	if p.Creator != "" {
		return "adopt " + p.Name
	}
	if p.SelectedBy != "" {
		return "pick a candidate for " + p.Name
	}
	if p.Call.IsZero() {
		return "bring " + p.Name
	}
	return "render " + p.Name
}
func (*Manifest) FormatDescription() string { return "" }

// Discard rejects an asset, or records an attempt that produced no asset.
type Discard struct {
	Name string `json:"name"`
	// SHA256 is the digest of the rejected asset, or zero if the attempt failed.
	SHA256 Digest `json:"sha256,omitzero"`
	Order  Key    `json:"order,omitzero"`
	Reason string `json:"reason"`
	// IsRetired is true if the asset is no longer needed. Its pointer is deleted and no replacement is generated.
	IsRetired bool `json:"retired,omitempty"`
}

func (*Discard) Type() Type { return AssetRejected }
func (p *Discard) formatHeadline(string) string {
	if p.IsRetired {
		return "retire " + p.Name
	}
	return "reject " + p.Name
}
func (p *Discard) FormatDescription() string { return p.Reason }

// LFSConfig is the content of LFSConfigFile. It lets git-lfs check out a clone whose remote lacks an asset or has LFS disabled.
const (
	LFSConfigFile = ".lfsconfig"
	LFSConfig     = "[lfs]\n\tskipdownloaderrors = true\n"
)
