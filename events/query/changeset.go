package query

import (
	"cmp"
	"path"
	"slices"

	"spiral/events"
	"spiral/events/config"
	"spiral/events/delta"
)

// The limits of a ChangeSet.
const (
	// MaxDetailedSections is the largest number of revised sections, or of extended sections, that are described file by file.
	MaxDetailedSections = 12
	maxSectionRevisions = 8
	maxImagePairs       = 50
	maxSectionImages    = 4
	maxSingleImages     = 240
	// minDirectoryFileCount is the number of added files from which their directory is listed instead.
	minDirectoryFileCount = 3
)

// ChangeSet describes how the artifacts differ from a base version, by section. It only counts derived files.
type ChangeSet struct {
	// Project holds the changes that belong to no section.
	Project SectionChange `json:"project"`
	// Revised lists the sections in which a file was modified or deleted, and Extended those in which files were only added.
	Revised          []SectionChange `json:"revised"`
	Extended         []SectionChange `json:"extended"`
	FileCount        int             `json:"files"`
	DerivedFileCount int             `json:"derived_files"`
}

// SectionChange describes the changes in one section.
type SectionChange struct {
	Section
	// Kind is Added or Deleted if the section's own artifact was, and otherwise Modified.
	Kind delta.Kind `json:"kind"`
	// Summary describes all modified and deleted files in one line. Revisions lists the first of them, and RevisionCount counts them.
	Summary       string         `json:"summary,omitempty"`
	Revisions     []FileRevision `json:"revisions,omitempty"`
	RevisionCount int            `json:"revision_count"`
	Additions     []Addition     `json:"added,omitempty"`
	// Images depicts the first added artifacts.
	Images []Image `json:"-"`

	revisedFiles []events.Change
	addedPaths   []string
}

// FileRevision is a modified or deleted file, with the event that last changed it.
type FileRevision struct {
	Example
	Kind        delta.Kind `json:"kind"`
	Label       string     `json:"label"`
	Description string     `json:"description"`
	// OldImage and NewImage name the published images of each version, or are empty.
	OldImage string `json:"-"`
	NewImage string `json:"-"`
}

// Addition is an added file, or a directory with FileCount added files.
type Addition struct {
	Path      string `json:"path"`
	Label     string `json:"label"`
	FileCount int    `json:"files"`
}

// ChangeSetRequest holds the inputs of BuildChangeSet.
type ChangeSetRequest struct {
	Outliner Outliner
	Outline  *Outline
	Changes  []events.Change
	// FindOldImage and FindNewImage find the images of the base version and of the current version. Both may be nil.
	FindOldImage, FindNewImage ImageFinder
}

// IsDerived reports whether code derived the current version of the artifact at path from other artifacts.
func (t Timeline) IsDerived(path string) bool {
	return config.MatchAny(t.State.Council().ListCodeTargets(), path) && !t.State.GetLock(path).ByPerson
}

// ChangeGroup holds the changes of one section.
type ChangeGroup struct {
	Section
	Changes []events.Change
}

// GroupChanges returns the group of the changes that belong to no section, which may be empty, and then one group for each changed
// section, in outline order. Sections that are no longer in outline come last, and have no Path.
func (t Timeline) GroupChanges(outliner Outliner, outline *Outline, changes []events.Change) []ChangeGroup {
	groups, indexBySubject := []ChangeGroup{{}}, map[string]int{"": 0}
	for _, section := range outline.Sections {
		indexBySubject[section.Subject], groups = len(groups), append(groups, ChangeGroup{Section: section})
	}
	for _, change := range changes {
		subject, _ := outliner.ClassifyPath(t, change.Path)
		index, isListed := indexBySubject[subject]
		if !isListed {
			index = len(groups)
			indexBySubject[subject], groups = index, append(groups, ChangeGroup{Subject: subject, Title: subject})
		}
		groups[index].Changes = append(groups[index].Changes, change)
	}
	return slices.DeleteFunc(groups, func(group ChangeGroup) bool { return group.Subject != "" && len(group.Changes) == 0 })
}

// BuildChangeSet describes request.Changes, which lead to the artifacts of t.
func (t Timeline) BuildChangeSet(request ChangeSetRequest) (set ChangeSet, err error) {
	authoredChanges := slices.DeleteFunc(slices.Clone(request.Changes), func(change events.Change) bool { return t.IsDerived(change.Path) })
	set.FileCount, set.DerivedFileCount = len(request.Changes), len(request.Changes)-len(authoredChanges)
	for _, group := range t.GroupChanges(request.Outliner, request.Outline, authoredChanges) {
		switch section := newSectionChange(&group); {
		case group.Subject == "":
			set.Project = section
		case section.RevisionCount > 0:
			set.Revised = append(set.Revised, section)
		default:
			set.Extended = append(set.Extended, section)
		}
	}
	b := changeSetBuilder{Timeline: t, ChangeSetRequest: request}
	if err := b.describeSection(&set.Project, true); err != nil {
		return set, err
	}
	for _, sections := range [][]SectionChange{set.Revised, set.Extended} {
		// Divide the image pairs among the sections, so that the first section does not use them all.
		b.sectionPairLimit = max(maxImagePairs/max(len(sections), 1), 1)
		for i := range sections {
			if err := b.describeSection(&sections[i], len(sections) <= MaxDetailedSections); err != nil {
				return set, err
			}
		}
	}
	return set, t.State.Err()
}

func newSectionChange(group *ChangeGroup) SectionChange {
	section := SectionChange{Section: group.Section, Kind: delta.Modified}
	if group.Subject != "" && group.Path == "" {
		section.Kind = delta.Deleted
	}
	// List the section's own artifact first, because the other changes usually follow from it, and then the depicted artifacts.
	slices.SortStableFunc(group.Changes, func(a, b events.Change) int {
		return cmp.Or(compareBools(b.Path == group.Path, a.Path == group.Path), compareBools(slices.Contains(group.ImagePaths, b.Path), slices.Contains(group.ImagePaths, a.Path)))
	})
	for _, change := range group.Changes {
		if !change.Old.IsZero() {
			section.revisedFiles = append(section.revisedFiles, change)
		} else if section.addedPaths = append(section.addedPaths, change.Path); change.Path == group.Path {
			section.Kind = delta.Added
		}
	}
	section.RevisionCount = len(section.revisedFiles)
	return section
}

// changeSetBuilder counts the images of a ChangeSet against its limits.
type changeSetBuilder struct {
	Timeline
	ChangeSetRequest
	pairCount, singleImageCount int
	// sectionPairLimit is the maximum number of image pairs in one section.
	sectionPairLimit int
}

func (b *changeSetBuilder) describeSection(section *SectionChange, isDetailed bool) error {
	section.Additions = b.listAdditions(section.addedPaths)
	imageLimit := 1
	if isDetailed {
		imageLimit = maxSectionImages
	}
	addedImagePaths := slices.DeleteFunc(slices.Clone(section.ImagePaths), func(path string) bool { return !slices.Contains(section.addedPaths, path) })
	section.Images = b.FindNewImage.findImages(addedImagePaths, min(imageLimit, maxSingleImages-b.singleImageCount))
	b.singleImageCount += len(section.Images)

	files := make([]delta.File, len(section.revisedFiles))
	pairLimit := min(b.pairCount+cmp.Or(b.sectionPairLimit, maxSectionImages), maxImagePairs)
	for i, change := range section.revisedFiles {
		var err error
		if files[i], err = b.readFile(change); err != nil {
			return err
		}
		if i >= maxSectionRevisions {
			continue
		}
		revision, err := b.describeRevision(&files[i], pairLimit)
		if err != nil {
			return err
		}
		section.Revisions = append(section.Revisions, revision)
	}
	section.Summary = delta.Summarize(files, 0)
	return nil
}

func (b *changeSetBuilder) readFile(change events.Change) (file delta.File, err error) {
	file = delta.File{Path: change.Path, Kind: delta.Classify(change.Old, change.New)}
	_, file.Label = b.Outliner.ClassifyPath(b.Timeline, change.Path)
	if file.OldText, err = b.Log.ReadText(change.Old); err != nil {
		return file, err
	}
	file.NewText, err = b.Log.ReadText(change.New)
	return file, err
}

func (b *changeSetBuilder) describeRevision(file *delta.File, pairLimit int) (revision FileRevision, err error) {
	revision = FileRevision{Kind: file.Kind, Label: file.Label, Description: file.Describe()}
	// The log has no version of a file that was added directly to the base branch.
	if lock := b.State.GetLock(file.Path); lock.Version > 0 {
		if revision.Example, err = b.readExample(lock); err != nil {
			return revision, err
		}
	}
	if revision.Path = file.Path; b.pairCount >= pairLimit {
		return revision, nil
	}
	for _, image := range b.FindOldImage.findImages([]string{file.Path}, 1) {
		revision.OldImage = image.Name
	}
	for _, image := range b.FindNewImage.findImages([]string{file.Path}, 1) {
		revision.NewImage = image.Name
	}
	if revision.OldImage != "" || revision.NewImage != "" {
		b.pairCount++
	}
	return revision, nil
}

func (b *changeSetBuilder) listAdditions(paths []string) (additions []Addition) {
	countByDirectory := map[string]int{}
	for _, file := range paths {
		countByDirectory[path.Dir(file)]++
	}
	for _, file := range paths {
		addition := Addition{Path: file, FileCount: 1}
		if directory := path.Dir(file); directory != "." && countByDirectory[directory] >= minDirectoryFileCount {
			addition = Addition{Path: directory + "/", FileCount: countByDirectory[directory]}
		}
		if !slices.ContainsFunc(additions, func(listedAddition Addition) bool { return listedAddition.Path == addition.Path }) {
			_, addition.Label = b.Outliner.ClassifyPath(b.Timeline, addition.Path)
			additions = append(additions, addition)
		}
	}
	return additions
}
