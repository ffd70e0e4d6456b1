package artifact

import (
	"cmp"
	"path"
	"slices"
	"strings"

	"spiral/events"
	"spiral/templates/film/breakdown"
	"spiral/templates/film/screenplay"
	"spiral/templates/film/sheet"
)

// EntityKind is the directory of an entity's sheet.
type EntityKind string

// The EntityKind values.
const (
	CastEntity EntityKind = CastDirectory
	PropEntity EntityKind = "look/props/"
	SetEntity  EntityKind = "look/sets/"
)

// Entity is a character, a prop or a set, with its sheet.
type Entity struct {
	// Name is the sheet's title in capitals.
	Name string
	Kind EntityKind
	Path string
	sheet.Sheet
	// aliases lists the other names that the script uses for the entity.
	aliases []string
}

// Entities indexes the film's entities by name.
type Entities struct {
	// All is in the order of the files.
	All                   []*Entity
	entityByKey, setByKey map[string]*Entity
}

// ReadEntities parses the entities' sheets among files.
func ReadEntities(files []events.File) *Entities {
	entities := &Entities{entityByKey: map[string]*Entity{}, setByKey: map[string]*Entity{}}
	for _, file := range files {
		if kind := EntityKind(path.Dir(file.Path) + "/"); kind == CastEntity || kind == PropEntity || kind == SetEntity {
			entity := &Entity{Kind: kind, Path: file.Path, Sheet: sheet.Parse(file.Text)}
			if entity.Name = strings.ToUpper(entity.Title); entity.Name != "" {
				key := NormalizeName(entity.Name)
				entities.All, entities.entityByKey[key] = append(entities.All, entity), cmp.Or(entities.entityByKey[key], entity)
				if kind == SetEntity {
					entities.setByKey[key] = cmp.Or(entities.setByKey[key], entity)
				}
			}
		}
	}
	for _, entity := range entities.All {
		entity.aliases = entity.GetList("Also called", "Also cued as")
		for _, alias := range entity.aliases {
			entities.entityByKey[NormalizeName(alias)] = cmp.Or(entities.entityByKey[NormalizeName(alias)], entity)
		}
	}
	return entities
}

// NormalizeName returns a key that is equal for spellings of one name, such as THE BIG-TOP and BIG TOP.
func NormalizeName(name string) string {
	return strings.TrimPrefix(strings.Join(sheet.SplitWords(name), " "), "the ")
}

// Find returns the entity with the given name or alias, or nil.
func (e *Entities) Find(name string) *Entity { return e.entityByKey[NormalizeName(name)] }

// FindLocation is like Find, but prefers a set. A vehicle can have both a prop's sheet and a set's sheet under one name.
func (e *Entities) FindLocation(name string) *Entity {
	return cmp.Or(e.setByKey[NormalizeName(name)], e.Find(name))
}

// ResolveName returns the name on the sheet of the entity that name refers to, or else name in capitals.
func (e *Entities) ResolveName(name string) string {
	if entity := e.Find(name); entity != nil {
		return entity.Name
	}
	return strings.ToUpper(name)
}

// KindOf returns the kind of the entity with the given name, or "".
func (e *Entities) KindOf(name string) EntityKind {
	if entity := e.Find(name); entity != nil {
		return entity.Kind
	}
	return ""
}

// ListMentionedProps returns the props whose name or alias occurs in text.
func (e *Entities) ListMentionedProps(text string) (names []string) {
	text = strings.ToUpper(text)
	isMentioned := func(name string) bool {
		// Test for a substring first, because MentionsName tokenizes the whole text.
		name = strings.ToUpper(name)
		return slices.ContainsFunc(strings.Fields(name), func(word string) bool { return strings.Contains(text, word) }) && breakdown.MentionsName(text, name)
	}
	for _, entity := range e.All {
		if entity.Kind == PropEntity && (isMentioned(entity.Name) || slices.ContainsFunc(entity.aliases, isMentioned)) {
			names = append(names, entity.Name)
		}
	}
	return names
}

// ReadRoster returns the roster among files or, without one, the roster of their scripts. It adds the names on the cast sheets.
func (e *Entities) ReadRoster(files []events.File) *breakdown.Roster {
	var roster *breakdown.Roster
	if i := slices.IndexFunc(files, func(file events.File) bool { return file.Path == RosterPath }); i >= 0 {
		roster = breakdown.ReadRoster(files[i].Text)
	} else {
		_, scripts := screenplay.ListScenes(files)
		roster = breakdown.BuildRoster(scripts)
	}
	for _, entity := range e.All {
		// Skip a sheet that only counts a cue's speeches: the roster has already judged whether that cue is a person.
		if entity.Kind == CastEntity && entity.Get("Speeches") == "" {
			roster.AddName(entity.Name, entity.aliases...)
		}
	}
	return roster
}
