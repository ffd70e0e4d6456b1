package code

import (
	"path"
	"strings"
)

const pythonPackageFile = "__init__.py"

// parsePythonImports returns the imported modules as paths, such as a/b for a.b. Each name after "from a import" is included,
// because it may be a module.
func parsePythonImports(file, text string) (names []string) {
	for text != "" {
		var line string
		line, text, _ = strings.Cut(text, "\n")
		if line = strings.TrimSpace(line); !strings.HasPrefix(line, "import ") && !strings.HasPrefix(line, "from ") {
			continue
		}
		line, text = joinPythonStatement(line, text)
		fromClause, importList, ok := strings.Cut(" "+line, " import ")
		if !ok {
			continue
		}
		var base string
		if words := strings.Fields(fromClause); len(words) == 2 {
			base = resolvePythonPath(file, words[1])
			names = append(names, "py:"+base)
		}
		for item := range strings.SplitSeq(importList, ",") {
			if words := strings.Fields(strings.Trim(item, " \t();")); len(words) > 0 {
				names = append(names, "py:"+path.Join(base, resolvePythonPath(file, words[0])))
			}
		}
	}
	return names
}

// joinPythonStatement joins line with its continuation lines from text, without comments, and returns the remaining text.
func joinPythonStatement(line, text string) (statement, rest string) {
	var builder strings.Builder
	for isInParentheses := false; ; line, text, _ = strings.Cut(text, "\n") {
		line, _, _ = strings.Cut(line, "#")
		line, isContinued := strings.CutSuffix(strings.TrimSpace(line), `\`)
		builder.WriteString(line + " ")
		isInParentheses = (isInParentheses || strings.Contains(line, "import (")) && !strings.Contains(line, ")")
		if !isInParentheses && !isContinued || text == "" {
			return builder.String(), text
		}
	}
}

func resolvePythonPath(file, dottedName string) string {
	name := strings.TrimLeft(dottedName, ".")
	directory := ""
	if dotCount := len(dottedName) - len(name); dotCount > 0 {
		directory = path.Join(path.Dir(file), strings.Repeat("../", dotCount-1))
	}
	return path.Join(directory, strings.ReplaceAll(name, ".", "/"))
}

// listPythonNames returns the path of file relative to the root, and relative to each ancestor directory that is not a package
// and so may be on sys.path.
func listPythonNames(g *importGraph, file string) []string {
	stem := strings.TrimSuffix(strings.TrimSuffix(file, path.Ext(file)), "/__init__")
	names := []string{"py:" + stem}
	for i := range len(stem) {
		if stem[i] != '/' {
			continue
		}
		if g.moduleByPath[stem[:i+1]+pythonPackageFile] != nil {
			break
		}
		names = append(names, "py:"+stem[i+1:])
	}
	return names
}
