package forgetest

import (
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"time"

	"spiral/events"
	"spiral/store/forge"
)

// trackerDriver performs the actions of users and of CI on issues, pull requests and commits. A number identifies an issue or a
// pull request, also in AddComment.
type trackerDriver interface {
	// AddLabel adds a label, after removing it if it is present.
	AddLabel(login string, number int64, label string)
	// EditIssue replaces the body of an issue.
	EditIssue(login string, number int64, body string)
	// SetCheck reports the result of a CI check on commit. output is its description, and its log if the forge has one.
	SetCheck(commit events.Hash, name string, state forge.CheckState, output string)
	// UpdateBranch merges the base branch into the branch of a pull request, as the forge's button does.
	UpdateBranch(login string, number int64)
}

// FormatGitURL returns GitURL with the password of login.
func (h *Host) FormatGitURL(login string) string {
	return strings.Replace(h.GitURL, Bot+":"+passwordForLogin(Bot), url.UserPassword(login, passwordForLogin(login)).String(), 1)
}

// WaitForNextSecond returns once a forge's timestamps differ from those of all earlier actions.
func WaitForNextSecond() { time.Sleep(time.Until(time.Now().Truncate(time.Second).Add(time.Second))) }

var statusByCheckState = map[forge.CheckState]string{forge.CheckPending: "pending", forge.CheckPassed: "success", forge.CheckFailed: "failure"}

func (g *giteaDriver) AddLabel(login string, number int64, label string) {
	if g.labelNames[label] {
		g.mustCallRepoAPI(login, http.MethodDelete, fmt.Sprintf("/issues/%d/labels", number), nil, nil)
	} else {
		g.mustCallRepoAPI(Bot, http.MethodPost, "/labels", object{"name": label, "color": "#000000"}, nil)
	}
	g.labelNames[label] = true
	g.mustCallRepoAPI(login, http.MethodPost, fmt.Sprintf("/issues/%d/labels", number), object{"labels": []string{label}}, nil)
}

func (g *giteaDriver) EditIssue(login string, number int64, body string) {
	g.mustCallRepoAPI(login, http.MethodPatch, fmt.Sprint("/issues/", number), object{"body": body}, nil)
}

func (g *giteaDriver) SetCheck(commit events.Hash, name string, state forge.CheckState, output string) {
	g.mustCallRepoAPI(Bot, http.MethodPost, "/statuses/"+commit.String(), object{"context": name, "state": statusByCheckState[state], "description": output}, nil)
}

func (g *giteaDriver) UpdateBranch(login string, number int64) {
	g.waitForPull(number)
	g.mustCallRepoAPI(login, http.MethodPost, fmt.Sprintf("/pulls/%d/update", number), nil, nil)
	g.waitForPull(number)
}
