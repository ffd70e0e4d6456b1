package forgetest

import (
	"context"
	"testing"

	"spiral/store/forge"
)

type webLocator struct{ forge.Forge }

func (webLocator) FetchWebURL(context.Context) (string, error) {
	return "https://git.example.com/o/r", nil
}

func TestLinks(t *testing.T) {
	for _, test := range []struct {
		remote, kind string
		client       forge.Forge
		expected     string
	}{
		{"git@github.com:o/r.git", "", nil, "https://github.com/o/r/blob/b/a%20%281%29.jpg?raw=true"},
		{"https://a.ghe.com/o/r", "github", nil, "https://a.ghe.com/o/r/blob/b/a%20%281%29.jpg?raw=true"},
		{"https://user:password@api.example.com/o/r", "github", nil, "https://api.example.com/o/r/blob/b/a%20%281%29.jpg?raw=true"},
		{"https://gitlab.com/g/o/r.git", "", nil, "https://gitlab.com/g/o/r/-/raw/b/a%20%281%29.jpg"},
		{"http://example.com:3000/git/o/r.git", "gitea", nil, "http://example.com:3000/git/o/r/raw/branch/b/a%20%281%29.jpg"},
		{"http://gitea:3000/o/r.git", "gitea", webLocator{}, "https://git.example.com/o/r/raw/branch/b/a%20%281%29.jpg"},
	} {
		address, _ := Drivers.FindAddress(test.remote, test.kind, "")
		links, err := address.NewLinks().Locate(t.Context(), test.client)
		if actual := links.ToImage("b", "a (1).jpg"); err != nil || actual != test.expected {
			t.Errorf("%s has the link %s and the error %v, expected %s", test.remote, actual, err, test.expected)
		}
	}
}
