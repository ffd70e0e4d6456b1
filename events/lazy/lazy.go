// Package lazy defers initialization that would otherwise run at the start of every command.
package lazy

import (
	"regexp"
	"sync"
)

// Pattern returns a regular expression, compiling it on first use.
type Pattern func() *regexp.Regexp

// Regexp is a lazy regexp.MustCompile for package-level variables.
func Regexp(expression string) Pattern {
	return sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(expression) })
}
