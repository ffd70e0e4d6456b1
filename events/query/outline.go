package query

// Outliner is implemented by a template that divides its artifacts into an ordered list of sections.
type Outliner interface {
	BuildOutline(t Timeline) (Outline, error)
	// ClassifyPath returns the subject of the section that a file or directory belongs to, or "" if it belongs to the whole
	// project, and its display name within that section.
	ClassifyPath(t Timeline, path string) (subject, label string)
}

// Outline is the structure of a project's work.
type Outline struct {
	// Title is the project's title, and Caption states the size of the work. Both may be empty.
	Title, Caption string
	// SectionNoun is the singular noun for a section.
	SectionNoun string
	Sections    []Section
}

// Section is one part of the work.
type Section struct {
	Subject string `json:"subject"`
	Title   string `json:"title"`
	// Caption states the size of the section, or is empty.
	Caption string `json:"caption,omitempty"`
	// Path is the artifact that defines the section.
	Path string `json:"path"`
	// ImagePaths lists the artifacts that images may depict, in display order.
	ImagePaths []string `json:"-"`
}

// FlatOutliner is the Outliner of a template without sections.
type FlatOutliner struct{}

// BuildOutline returns an empty outline.
func (FlatOutliner) BuildOutline(Timeline) (Outline, error) { return Outline{}, nil }

// ClassifyPath returns no subject, and path as the label.
func (FlatOutliner) ClassifyPath(_ Timeline, path string) (subject, label string) { return "", path }

// ImageFinder returns the name of a published image that depicts the artifact at path, or "".
type ImageFinder func(path string) string

// findImages returns the images of the first limit paths that have one. It calls a nil f for no path.
func (f ImageFinder) findImages(paths []string, limit int) (images []Image) {
	for _, path := range paths {
		if f == nil || len(images) == limit {
			break
		}
		if name := f(path); name != "" {
			images = append(images, Image{Name: name, Path: path})
		}
	}
	return images
}

// Image is a published image of the artifact at Path.
type Image struct{ Name, Path string }
