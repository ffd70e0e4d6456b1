package github

import (
	"time"

	"spiral/store/forge"
)

const officialAPI = "https://api.github.com"

// Driver registers github.com and GitHub Enterprise.
var Driver = &forge.Driver{
	Kind:         "github",
	APIPath:      "/api/v3",
	PublicHosts:  map[string]string{"github.com": officialAPI, "www.github.com": officialAPI, "ssh.github.com": officialAPI},
	OfficialAPI:  officialAPI,
	TenantSuffix: ".ghe.com",
	Probe: &forge.Probe{Path: "/meta", Matches: func(response forge.ProbeResponse) bool {
		return response.Header.Get("X-GitHub-Enterprise-Version") != "" || response.Header.Get("X-GitHub-Request-Id") != ""
	}},
	// Use separate variables, as the gh CLI does, so that a github.com token is never sent to an Enterprise server.
	TokenVariables:         []string{"GH_ENTERPRISE_TOKEN", "GITHUB_ENTERPRISE_TOKEN"},
	OfficialTokenVariables: []string{"GH_TOKEN", "GITHUB_TOKEN"},
	Permissions:            "read access to contents, checks and commit statuses, and write access to issues and pull requests",
	WriteQuotas:            []forge.Quota{{Writes: 80, Period: time.Minute}, {Writes: 500, Period: time.Hour}},
	WebRoutes:              forge.WebRoutes{File: "blob/%s", Image: "blob/%s?raw=true", Commit: "commit/%s", PullRequests: "pulls"},
	CI: forge.CI{
		Files: append(forge.ActionsFiles(".github"), forge.CIFile{Path: ".github/workflows/spiral-pull.yml", OnApproved: true}), PullRefs: "pull",
		FiltersBeforeQueueing: true, KeepsScheduledRuns: true, HasEnvironments: true, JobTokenDispatches: true, BlocksPullRequestTarget: true, HasReleaseAPI: true,
		SetupSteps: []string{
			forge.StepProtectMain,
			"Protect approved: require a pull request and the status check spiral-check.",
			forge.StepSetBinary + ".",
			"To run the council in CI, limit the environment spiral to the branch main, and give it the secrets " + forge.RunnerSecrets +
				" (a bot's token that may write contents, pull requests and workflows).",
		},
	},
	New: newRepository,
}
