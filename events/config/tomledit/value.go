package tomledit

import (
	"slices"
	"strconv"
	"strings"

	"github.com/BurntSushi/toml"
)

// Element is one value of a list.
type Element struct {
	// Comments contains the comment lines above the element. Suffix is its trailing comment, with a leading space.
	Comments      []string
	Value, Suffix string
}

// List is a parsed list value.
type List struct {
	Elements []Element
	// Footer is the comment lines after the last element.
	Footer      []string
	IsMultiline bool
}

// NormalizeValue returns the same text for values that differ only in quoting, whitespace, comments or a trailing comma.
func NormalizeValue(value string) string {
	var normalizedText strings.Builder
	end := 0
	for _, token := range stringsAndComments().FindAllStringIndex(value, -1) {
		normalizedText.WriteString(strings.Join(strings.Fields(value[end:token[0]]), ""))
		var decoded struct{ Value string }
		if _, err := toml.Decode("Value="+value[token[0]:token[1]], &decoded); err == nil { // comments fail to decode and are skipped
			normalizedText.WriteString(strconv.Quote(decoded.Value))
		}
		end = token[1]
	}
	text := normalizedText.String() + strings.Join(strings.Fields(value[end:]), "")
	if elements, found := strings.CutSuffix(text, ",]"); found {
		return elements + "]"
	}
	return text
}

// ParseList splits an [Entry.Value] into its elements. It returns nil if the value is not a list.
func ParseList(value string) *List {
	if !strings.HasPrefix(value, "[") {
		return nil
	}
	list := &List{IsMultiline: strings.Contains(value, "\n")}
	text := value[1 : len(value)-1]
	for maskedText := maskText(text); text != ""; {
		commaIndex := findSeparator(maskedText, ',')
		start, end := findCode(maskedText[:commaIndex])
		list.addComments(text[:start])
		if start < end {
			list.Elements, list.Footer = append(list.Elements, Element{Comments: list.Footer, Value: text[start:end]}), nil
		}
		list.addComments(text[end:commaIndex])
		commaIndex = min(commaIndex+1, len(text))
		text, maskedText = text[commaIndex:], maskedText[commaIndex:]
	}
	return list
}

// addComments stores the comments in text, which lies between two elements. A first-line comment belongs to the previous
// element.
func (l *List) addComments(text string) {
	for i, line := range strings.Split(text, "\n") {
		switch comment := strings.TrimSpace(line); {
		case comment == "":
		case i == 0 && len(l.Elements) > 0:
			l.Elements[len(l.Elements)-1].Suffix += " " + comment
		default:
			l.Footer = append(l.Footer, comment)
		}
	}
}

func (l *List) String() string {
	hasComments := len(l.Footer) > 0 || slices.ContainsFunc(l.Elements, func(element Element) bool { return len(element.Comments) > 0 || element.Suffix != "" })
	var values, lines []string
	for _, element := range l.Elements {
		values = append(values, element.Value)
		lines = append(append(lines, element.Comments...), element.Value+","+element.Suffix)
	}
	if !l.IsMultiline && !hasComments {
		return "[" + strings.Join(values, ", ") + "]"
	}
	return strings.Join(slices.Concat([]string{"["}, lines, l.Footer), "\n  ") + "\n]"
}
