package cli_test

import "testing"

func TestAllowWithYesPermitsNoUnconfinedCommand(t *testing.T) {
	t.Parallel()
	paper := newShell(t).initNewsroom()
	paper.replaceInFile("departments/writer/subscriptions.toml", `name = "draft"`, "name = \"draft\"\nchecks = [\"words\"]")
	paper.appendConfig("\n[[check]]\nname = 'words'\ncommand = 'true'\n[sandbox]\ncontainer = ['false', '{network}', '{mounts}']\n")
	paper.runSpiral("allow", "--yes") // the container is probed only once its command is permitted
	paper.requireContains(paper.captureOutput(0, "allow", "--yes"), "no sandbox starts on this machine")
	paper.requireContains(paper.captureOutput(3, "run"), "Check that its engine runs", "spiral allow --unconfined")
	paper.requireContains(paper.runSpiral("allow", "--yes", "--unconfined"), "unconfined, with your files, keys and network", "Allowed")
}
