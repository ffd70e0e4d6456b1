package prompt

import (
	"cmp"
	"fmt"
	"slices"

	"spiral/events/bundle"
)

const (
	// partOverheadBytes is the size of the tags around a part, in bytes.
	partOverheadBytes  = 48
	maxListedOmissions = 40
)

// rankForRemoval returns a part's removal priority. Higher ranks are omitted first, and rank 0 is never omitted.
func rankForRemoval(part *bundle.Part, isEssential func(path string) bool) int {
	switch {
	case part.Kind == bundle.Diff || part.Kind == bundle.Dailies:
		return 4
	case part.Kind == bundle.Input && isEssential(part.Path):
		return 0
	case part.Kind == bundle.Input || part.Kind == bundle.Code || part.Kind == bundle.Memory || part.Kind == bundle.Rulings:
		return 3
	case part.Kind == bundle.Current && !isEssential(part.Path):
		return 2
	case part.Kind == bundle.Read:
		return 1
	}
	return 0
}

// TrimRequest omits parts, by rank and then largest first, until request is within maxBytes, and lists them in
// request.OmittedParts. It fails if the parts of rank 0 exceed maxBytes.
func TrimRequest(request *bundle.Request, maxBytes int, isEssential func(path string) bool) error {
	requestBytes := request.Size()
	if requestBytes <= maxBytes {
		return nil
	}
	partsByRank := slices.Clone(request.Parts)
	slices.SortStableFunc(partsByRank, func(a, b bundle.Part) int {
		return cmp.Or(cmp.Compare(rankForRemoval(&b, isEssential), rankForRemoval(&a, isEssential)), cmp.Compare(len(b.Text), len(a.Text)))
	})
	type partKey struct {
		kind bundle.Kind
		path string
	}
	omittedParts := map[partKey]bool{}
	for _, part := range partsByRank {
		if requestBytes <= maxBytes || rankForRemoval(&part, isEssential) == 0 {
			break
		}
		omittedParts[partKey{part.Kind, part.Path}], requestBytes = true, requestBytes-len(part.Text)-len(part.Path)
		if len(request.OmittedParts) < maxListedOmissions {
			request.OmittedParts, requestBytes = append(request.OmittedParts, string(part.Kind)+" "+part.Path), requestBytes+len(part.Path)+partOverheadBytes
		}
	}
	if len(omittedParts) > maxListedOmissions {
		request.OmittedParts = append(request.OmittedParts, fmt.Sprintf("and %d more", len(omittedParts)-maxListedOmissions))
	}
	request.Parts = slices.DeleteFunc(slices.Clone(request.Parts), func(part bundle.Part) bool { return omittedParts[partKey{part.Kind, part.Path}] })
	if requestBytes = request.Size(); requestBytes > maxBytes+partOverheadBytes {
		return fmt.Errorf("the essential parts of the request take %d bytes, and the context window of %s holds about %d; split the input, or choose a model with a larger window", requestBytes, request.Model, maxBytes)
	}
	return nil
}
