package mediagen

import (
	"cmp"
	"fmt"
	"strings"

	"spiral/events"
)

// maxLabelLength limits the label of a reference, so that the labels leave room for the prompt.
const maxLabelLength = 160

// The formats of the name by which a prompt refers to a reference. The argument is the reference's number, from 1.
const (
	plainImageName  = "Image %d"
	taggedImageName = "@Image%d"
)

// formatLabel returns the line that introduces the reference at index.
func formatLabel(nameFormat string, index int, reference *events.Reference) string {
	return fmt.Sprintf(nameFormat, index+1) + ": " + events.TruncateLine(cmp.Or(reference.Label, "a reference"), maxLabelLength)
}

// formatLabelledPrompt returns the recipe's prompt after one line for each reference, for an API that has no field for labels.
func formatLabelledPrompt(recipe *events.Recipe, nameFormat string) string {
	var prompt strings.Builder
	for i := range recipe.References {
		prompt.WriteString(formatLabel(nameFormat, i, &recipe.References[i]) + "\n")
	}
	if prompt.Len() > 0 {
		prompt.WriteString("\n")
	}
	return prompt.String() + recipe.Prompt
}

// truncatePrompt limits prompt to maxLength characters. It preserves the last quarter, where a retry states its reason.
func truncatePrompt(prompt string, maxLength int) string {
	characters := []rune(prompt)
	if len(characters) <= maxLength {
		return prompt
	}
	suffixLength := maxLength / 4
	return string(characters[:maxLength-suffixLength-1]) + "\n" + string(characters[len(characters)-suffixLength:])
}
