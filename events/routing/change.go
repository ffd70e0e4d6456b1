package routing

import "slices"

// Change contains the metrics of a code change, computed from its diff and the preceding history.
type Change struct {
	Files []ChangedFile `json:"files"`
	// These counts are no longer measured. They are kept so that the events of log format 2 decode and encode unchanged.
	DependentCount    int `json:"dependents,omitempty"`
	ModuleCount       int `json:"modules,omitempty"`
	History           int `json:"history,omitempty"`
	AuthorCommitCount int `json:"author_commits,omitempty"`
	// IsFix and IsModelWritten are declared by the change itself, not measured.
	IsFix          bool `json:"fix,omitempty"`
	IsModelWritten bool `json:"model_written,omitempty"`
	// IsPartial is true if the clone lacks some earlier commits or files. IsUnreadable is true if the diff is unavailable.
	IsPartial    bool `json:"partial,omitempty"`
	IsUnreadable bool `json:"unreadable,omitempty"`
}

// ChangedFile is one file of a Change.
type ChangedFile struct {
	Path string `json:"path"`
	// Before is the path before the change. It differs from Path after a rename and is empty for a new file.
	Before string `json:"before,omitempty"`
	// Kind is the kind that was inferred from the repository. It is empty in log format 2. See ClassifyKind.
	Kind         FileKind `json:"kind,omitempty"`
	AddedLines   int      `json:"added,omitempty"`
	RemovedLines int      `json:"removed,omitempty"`
	// IsBinary is true for a binary file or a submodule, which have no line counts.
	IsBinary bool `json:"opaque,omitempty"`
	// InImportGraph and TestCount are no longer measured, and are kept for the events of log format 2.
	InImportGraph bool `json:"graphed,omitempty"`
	TestCount     int  `json:"tests,omitempty"`
	// CommitCount is the number of earlier commits that modified the file, and FixCount the number of fixes among them.
	CommitCount int `json:"commits,omitempty"`
	FixCount    int `json:"fixes,omitempty"`
	// Patch describes the diff of a source file. It is nil in an estimate and in log format 2.
	Patch *PatchMetrics `json:"patch,omitempty"`
}

// HasFileKind reports whether the change has a file of that kind.
func (c *Change) HasFileKind(kind FileKind) bool {
	return slices.ContainsFunc(c.Files, func(file ChangedFile) bool { return file.ClassifyKind() == kind })
}

// ClassifyKind returns f.Kind, or the kind by the rules of log format 2 if none was recorded. A source file that is renamed to a
// test or documentation path still counts as source.
func (f *ChangedFile) ClassifyKind() FileKind {
	switch {
	case f.Kind != "":
		return f.Kind
	case f.Before != "" && classifyFormat2Path(f.Before) == SourceFile:
		return SourceFile
	}
	return classifyFormat2Path(f.Path)
}
