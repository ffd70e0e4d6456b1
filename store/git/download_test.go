package git

import (
	"io/fs"
	"net/url"
	"strings"
	"testing"
)

func FuzzParseTreeURL(f *testing.F) {
	for _, suffix := range []string{"/team/councils.git", "/a.git?token=1#v1:docs/", "/a#:../b", "/a#--upload-pack=x"} {
		f.Add(suffix)
	}
	f.Fuzz(func(t *testing.T, suffix string) {
		const password = "dummy-password"
		tree, err := ParseTreeURL("https://ann:" + password + "@example.invalid/" + suffix)
		if unescapedSuffix, _ := url.PathUnescape(suffix); err != nil || strings.Contains(suffix+unescapedSuffix, password) {
			return
		}
		if text := tree.String() + tree.BaseName() + tree.removeCredentials("fatal: "+tree.Repository); strings.Contains(text, password) {
			t.Errorf("%q has the password", text)
		}
		if strings.HasPrefix(tree.Ref, "-") || strings.ContainsAny(tree.Ref, ":* ") || tree.Directory != "" && !fs.ValidPath(tree.Directory) {
			t.Errorf("accepted the ref %q and the directory %q", tree.Ref, tree.Directory)
		}
	})
}
