package gitlab

import (
	"embed"
	"encoding/json"
	"time"

	"spiral/store/forge"
)

const officialAPI = "https://gitlab.com/api/v4"

//go:embed templates
var templates embed.FS

// Driver registers gitlab.com and self-managed GitLab.
var Driver = &forge.Driver{
	Kind:           "gitlab",
	APIPath:        "/api/v4",
	PublicHosts:    map[string]string{"gitlab.com": officialAPI, "altssh.gitlab.com": officialAPI},
	OfficialAPI:    officialAPI,
	NestedGroups:   true,
	TokenVariables: []string{"GITLAB_TOKEN", "GITLAB_ACCESS_TOKEN"},
	Permissions:    "the api scope and at least the Developer role",
	WebRoutes:      forge.WebRoutes{File: "-/blob/%s", Image: "-/raw/%s", Commit: "-/commit/%s", PullRequests: "-/merge_requests"},
	// The version endpoint requires a token, and other servers word their refusal differently.
	Probe: &forge.Probe{Path: "/version", Matches: func(response forge.ProbeResponse) bool {
		var body struct{ Message string }
		return json.Unmarshal(response.Body, &body) == nil && body.Message == "401 Unauthorized"
	}},
	// gitlab.com limits the creation of notes to this rate.
	WriteQuotas: []forge.Quota{{Writes: 60, Period: time.Minute}},
	CI: forge.CI{
		Files: []forge.CIFile{{Path: ".gitlab-ci.yml"}}, Templates: templates, PullRefs: "merge-requests",
		SetupSteps: []string{
			forge.StepProtectMain,
			`Protect approved, and turn on "Pipelines must succeed" for merge requests.`,
			"Set the CI/CD configuration file to .gitlab-ci.yml@GROUP/PROJECT:main, with this project's path, so that a merge request cannot change its own check. Let no role set pipeline variables.",
			forge.StepSetBinary + ", not protected.",
			"To run the council in CI, set the protected, masked variables " + forge.RunnerSecrets +
				" (a bot's token with the api scope that may push to main), scoped to the environment spiral. A masked value must be one line: use `spiral key export | base64 | tr -d '\\n'`.",
			"Then add a pipeline schedule for main: comments and merges start no pipeline.",
		},
	},
	New: newProject,
}
