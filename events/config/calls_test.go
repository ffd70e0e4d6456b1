package config_test

import (
	"strings"
	"testing"

	"spiral/events/fault"
)

func TestInvalidCallOptionsAreRejected(t *testing.T) {
	const task = "[[task]]\nname = 't'\npaths = ['a/{x}.md']\ntarget = 'b/{x}.md'\n"
	format3 := strings.Replace(settings, "format = 1", "format = 3", 1)
	for _, test := range []struct{ settings, taskKeys, expected string }{
		{settings, "critic = false", "needs format 3"},
		{settings + "[context]\ntokens = 5", "", "[context] needs format 3"},
		{format3 + "[context]\ntokens = -1", "", "tokens must be from 1"},
		{format3 + "[context]\ntokens = 1000001", "", "tokens must be from 1"},
		{format3 + "[context]\npaths = ['a/{x}.md']", "", "cannot have a {capture}"},
		{format3 + "[context]\npaths = ['../a/']", "", "inside the project"},
		{format3, "stage = -1", "`stage` of 0 or more"},
		{format3, "code = 'some'", `code = "some"`},
		{format3, "code = 'all'", "needs a `template`"},
		{format3, "effort = 'max'", `effort = "max"`},
		{format3, "batch_tokens = -1", "`batch_tokens` from 0"},
		{format3, "batch_tokens = 1000001", "`batch_tokens` from 0"},
		{format3, "mentions = ['a/{y}.md']", "capture"},
	} {
		_, err := loadCouncil(map[string]string{"spiral.toml": test.settings, subscriptions: task + test.taskKeys}, keepText)
		if err == nil || fault.FindRemedy(err).Hint == "" || !strings.Contains(err.Error(), test.expected) {
			t.Errorf("%q with %q: got %v, expected %q", test.settings, test.taskKeys, err, test.expected)
		}
	}
}
