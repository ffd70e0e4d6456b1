package gitea

import (
	"bytes"
	"encoding/json"
	"fmt"
	"net/http"
	"strings"
	"unicode/utf16"
	"unicode/utf8"

	"spiral/store/forge"
)

// Driver registers Gitea and Forgejo.
var Driver = &forge.Driver{
	Kind:           "gitea",
	APIPath:        apiPath,
	PublicHosts:    map[string]string{"codeberg.org": "https://codeberg.org" + apiPath, "gitea.com": "https://gitea.com" + apiPath},
	TokenVariables: []string{"GITEA_TOKEN", "FORGEJO_TOKEN"},
	Permissions:    "the write:repository, write:issue and read:user scopes, and an account that may write there",
	Probe:          &forge.Probe{Path: "/version", Matches: isVersionResponse},
	EncodeBody:     escapeNonASCII,
	WebRoutes:      forge.WebRoutes{File: "src/branch/%s", Image: "raw/branch/%s", Commit: "commit/%s", PullRequests: "pulls"},
	CI: forge.CI{
		Files: forge.ActionsFiles(".gitea"), PullRefs: "pull",
		SetupSteps: []string{
			forge.StepProtectMain,
			"Protect approved: require the status check pattern Spiral / spiral-check*.",
			forge.StepSetBinary + ". For a private release, also set the secret SPIRAL_URL_TOKEN to a token with read:repository.",
			"To run the council in CI, set the secrets " + forge.RunnerSecrets + " (a bot's token with write:repository and write:issue). " +
				"Anyone who may push a branch can read them. Use Gitea 1.26 or newer: older ones do not queue runs.",
		},
	},
	New: newRepository,
}

// escapeNonASCII writes a JSON document in ASCII. Gitea replaces a multi-byte character that spans two of its reads with U+FFFD.
func escapeNonASCII(document []byte) (escapedJSON []byte) {
	for _, codeUnit := range utf16.Encode(bytes.Runes(document)) {
		if codeUnit < utf8.RuneSelf {
			escapedJSON = append(escapedJSON, byte(codeUnit))
		} else {
			escapedJSON = fmt.Appendf(escapedJSON, `\u%04x`, codeUnit)
		}
	}
	return escapedJSON
}

// isVersionResponse also accepts the refusal of a server that has REQUIRE_SIGNIN_VIEW set.
func isVersionResponse(response forge.ProbeResponse) bool {
	var body struct{ Version, Message string }
	return json.Unmarshal(response.Body, &body) == nil &&
		(response.Status == http.StatusOK && body.Version != "" || strings.HasPrefix(body.Message, "Only signed in user"))
}
