package screenplay

import (
	"cmp"
	"strconv"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/cases"
	"golang.org/x/text/unicode/norm"

	"spiral/events/lazy"
)

const maxNameBytes = 48

// windowsDevicePattern matches the names that Windows reserves, whatever the extension.
var windowsDevicePattern = lazy.Regexp(`^(con|prn|aux|nul|com\d|lpt\d)$`)

// A nameAllocator allocates scene names that are unique even on a case-insensitive file system.
type nameAllocator struct {
	usedNames        map[string]bool
	lastNumberByStem map[string]int // the last number tried for each stem
}

func newNameAllocator(usedNames []string) nameAllocator {
	n := nameAllocator{usedNames: map[string]bool{}, lastNumberByStem: map[string]int{}}
	for _, name := range usedNames {
		n.tryReserve(name)
	}
	return n
}

// allocateName reserves and returns the first unused name of the sequence "kitchen", "kitchen-night", "kitchen-night-2", ...
func (n nameAllocator) allocateName(h Heading) string {
	location := cmp.Or(slugify(h.Location), "scene")
	if name := joinWithinLimit(location, ""); n.tryReserve(name) {
		return name
	}
	time := truncateSlug(slugify(h.Time), maxNameBytes/3)
	stem := joinWithinLimit(location, time)
	for name := stem; ; {
		if n.tryReserve(name) {
			return name
		}
		n.lastNumberByStem[stem] = max(n.lastNumberByStem[stem], 1) + 1
		name = joinWithinLimit(location, strings.TrimPrefix(time+"-"+strconv.Itoa(n.lastNumberByStem[stem]), "-"))
	}
}

func (n nameAllocator) tryReserve(name string) bool {
	key := norm.NFC.String(cases.Fold().String(name))
	if n.usedNames[key] || windowsDevicePattern().MatchString(key) {
		return false
	}
	n.usedNames[key] = true
	return true
}

// slugify converts text to lower-case words joined by hyphens. It keeps combining marks, which Hindi and Thai require.
func slugify(text string) string {
	var parts []string
	for _, word := range splitWords(strings.ReplaceAll(apostropheNormalizer.Replace(text), "'", "")) {
		if i := strings.IndexFunc(word, isAlphanumeric); i >= 0 {
			parts = append(parts, word[i:])
		}
	}
	return norm.NFC.String(strings.Join(parts, "-"))
}

// joinWithinLimit joins slug and suffix, truncating slug so that the result fits in maxNameBytes.
func joinWithinLimit(slug, suffix string) string {
	if suffix != "" {
		suffix = "-" + suffix
	}
	return truncateSlug(slug, maxNameBytes-len(suffix)) + suffix
}

// truncateSlug truncates slug to limit bytes, at a word boundary if that keeps at least half.
func truncateSlug(slug string, limit int) string {
	if len(slug) <= limit {
		return slug
	}
	if i := strings.LastIndexByte(slug[:limit+1], '-'); i >= limit/2 {
		return slug[:i]
	}
	for !utf8.RuneStart(slug[limit]) {
		limit--
	}
	return strings.TrimSuffix(slug[:limit], "-")
}
