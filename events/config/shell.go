package config

import (
	"path"
	"slices"
	"strings"

	"spiral/events/lazy"
)

// splitCommands splits a shell command line into simple commands, and those into unquoted words. It expands nothing, and ends at
// a here-document.
func splitCommands(commandLine string) (commands [][]string) {
	var words []string
	var word strings.Builder
	endWord := func() {
		if word.Len() > 0 {
			words = append(words, word.String())
			word.Reset()
		}
	}
	endCommand := func() {
		if endWord(); len(words) > 0 {
			commands, words = append(commands, words), nil
		}
	}
	for rest := commandLine; rest != "" && !strings.HasPrefix(rest, "<<"); {
		character := rest[:1]
		switch rest = rest[1:]; {
		case character == "'" || character == `"`:
			var quotedText string
			quotedText, rest, _ = strings.Cut(rest, character)
			word.WriteString(quotedText)
		case character == `\` && rest != "":
			word.WriteString(strings.TrimSuffix(rest[:1], "\n"))
			rest = rest[1:]
		case character == "#" && word.Len() == 0:
			_, rest, _ = strings.Cut(rest, "\n")
			endCommand()
		case character == " " || character == "\t":
			endWord()
		case character == ")":
			endCommand()
			words = []string{":"} // what follows a command substitution is an argument
		case strings.Contains(";|&(`\n", character):
			endCommand()
		default:
			word.WriteString(character)
		}
	}
	endCommand()
	return commands
}

var (
	// prefixPattern matches the words that may precede a command's program.
	prefixPattern      = lazy.Regexp(`^(\w+=.*|[!{]|if|then|elif|else|do|while|until|exec|env|command|time)$`)
	interpreterPattern = lazy.Regexp(`^(\.|source|(ba|da|z)?sh|node|python[0-9.]*|perl|ruby|php|make|npm|pnpm|yarn)$`)
	// inlineCodePattern matches an interpreter's options that take code or an installed module in place of a file.
	inlineCodePattern = lazy.Regexp(`^(-[a-z]*[cepm]|--eval|--print|--version)$`)
)

// findProjectProgram returns the program of the simple command words if it is neither installed on the machine nor in a scripts
// directory. Otherwise it returns "". It detects mistakes; it cannot detect an installed program that executes its input.
func findProjectProgram(words []string) string {
	for len(words) > 0 && prefixPattern().MatchString(words[0]) {
		words = words[1:]
	}
	isTrusted := func(file string) bool { return path.IsAbs(file) || isScriptPath(file) }
	switch {
	case len(words) == 0:
		return ""
	case strings.ContainsAny(words[0], "/$") && !isTrusted(words[0]):
		return words[0]
	case !interpreterPattern().MatchString(words[0][strings.LastIndex(words[0], "/")+1:]):
		return ""
	}
	fileIndex := slices.IndexFunc(words[1:], func(word string) bool { return word[0] != '-' }) + 1
	if fileIndex == 0 {
		fileIndex = len(words)
	}
	isShell := strings.HasSuffix(words[0], "sh")
	hasInlineCode := slices.ContainsFunc(words[1:fileIndex], func(option string) bool {
		return inlineCodePattern().MatchString(option) && (!isShell || strings.HasSuffix(option, "c"))
	})
	if hasInlineCode || fileIndex < len(words) && isTrusted(words[fileIndex]) {
		return ""
	}
	return strings.Join(words[:min(fileIndex+1, len(words))], " ")
}
