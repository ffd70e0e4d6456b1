package terminal

import (
	"fmt"
	"strings"

	"spiral/events/fault"
)

// DescribeRemedy words a remedy for a terminal, where each step is a command.
func DescribeRemedy(remedy fault.Remedy) string {
	text := remedy.Hint
	for _, step := range remedy.Steps {
		arguments := make([]any, len(step.Arguments))
		for i, argument := range step.Arguments {
			arguments[i] = argument
		}
		// An action from a worker of a later release has no format here.
		if format, ok := actionFormats[step.Action]; ok {
			text += " " + fmt.Sprintf(format, arguments...)
		}
	}
	return strings.TrimSpace(text)
}

// DescribeNextStep words the remedy of err for a terminal. It is empty if err has none.
func DescribeNextStep(err error) string { return DescribeRemedy(fault.FindRemedy(err)) }

// DescribeError words err and its remedy as one line.
func DescribeError(err error) string {
	if next := DescribeNextStep(err); next != "" {
		return err.Error() + ". " + next
	}
	return err.Error()
}

// actionFormats has the terminal's wording of each action, with a verb for each of its arguments.
var actionFormats = map[fault.Action]string{
	fault.Absorb:                   "An owner runs `spiral absorb` to take or reject the commits.",
	fault.AbsorbOrReject:           "This clone continues from the last valid event, and pays only with `run --offline`. An owner runs `spiral absorb` to take their changes to artifacts, or `spiral absorb --reject`.",
	fault.AcceptProposal:           "To have the council's version, run `spiral answer %s accept`.",
	fault.AddAsMedia:               "Move it out of the project directory. `spiral media add` takes pictures, sound and video.",
	fault.AddItem:                  "Add a new item with `spiral work add`.",
	fault.AddOwner:                 "Add another owner first, with `spiral key add NAME KEY --role owner`.",
	fault.AddSigningKey:            "Nothing has changed here. Only a key that is on the roster and on this machine can append it again; an owner adds one with `spiral key add`.",
	fault.AllowAll:                 "If you trust the project with all of that, run `spiral allow --yes`.",
	fault.AllowForcePush:           "Allow forced pushes to the branch for a moment, and run it again. On a server with Spiral's hook, its administrator runs `git update-ref refs/heads/%s %s` there instead.",
	fault.AllowMatch:               "If it is no secret, an owner allows it with `spiral secrets allow %s`.",
	fault.AllowMatchAtInit:         "If it is no secret, an owner allows it with `spiral init DIR --allow-match %s`.",
	fault.AllowPrograms:            "If you trust it, run `spiral allow`.",
	fault.AllowUnconfined:          "Or run `spiral allow`, to let it run unconfined.",
	fault.AnswerOnFork:             "Answer it with `spiral --timeline %s answer %s TEXT`, run the fork, and promote it then.",
	fault.BindForgeUser:            "An owner binds it with `spiral key add NAME --forge-user LOGIN`.",
	fault.CancelItem:               "Use `spiral work cancel`.",
	fault.ChainHook:                "Unset it, or add `spiral hooks pre-receive` to the pre-receive hook in that directory.",
	fault.CheckPublished:           "Check the address and your access, and that an owner has run `spiral publish`.",
	fault.ChooseAutonomy:           "For another level, run `spiral autonomy DEPARTMENT LEVEL`.",
	fault.ChooseListenAddress:      "Give --listen a free HOST:PORT.",
	fault.ChooseModel:              "Choose another model, such as %s, with `model` in %s or with --model.",
	fault.ChooseNamespace:          "Name one with --namespace or TEMPORAL_NAMESPACE, or make it with `temporal operator namespace create`.",
	fault.ChooseSide:               "Nothing was promoted. Do the same on the fork and run it, or resolve every conflict with --prefer main or --prefer fork.",
	fault.Commit:                   "Then run `spiral commit`.",
	fault.CommitAgain:              "Then run `spiral commit` again.",
	fault.CommitAndUpgrade:         "Nothing was changed. Record them with `spiral commit`, or set them aside with `git stash -u`, and upgrade again.",
	fault.CommitEdits:              "Run `spiral commit`.",
	fault.CommitNewFile:            "Check the path. If the file is new, record it first with `spiral commit`.",
	fault.CommitOrMove:             "Run `spiral commit %s`, or move the file away.",
	fault.ConnectAgent:             "Connect one with `spiral mcp --as %s`, then run again.",
	fault.CreateSoftwareProject:    "Create a project with work items: `spiral init DIR --template software --repo PATH --model PROVIDER:NAME`.",
	fault.DiscardForeignCommits:    "Rotate it at its issuer, then remove the commits from the remote with `spiral absorb --discard`.",
	fault.EditAndCommit:            "Edit the file yourself, then run `spiral commit`.",
	fault.EditCarriedFile:          "The new log has no earlier version. Edit the file and run `spiral commit`, or leave a note.",
	fault.FetchAssetAgain:          "Delete it, and `spiral sync` fetches it again.",
	fault.FindProject:              "Change to a project's directory, name one with -C DIR, or create one with `spiral init DIR`.",
	fault.FinishFork:               "Finish it with `spiral run --timeline %s`, and promote it then.",
	fault.FixDepartment:            "The other tasks continued. `spiral log --all` has each attempt. Choose another model or fix the department's files, then `spiral commit` and `spiral run`.",
	fault.FixDepartmentAndItem:     "The other tasks continued. `spiral log --all` has each attempt. Choose another model or fix the department's files, then `spiral commit`, `spiral work retry ITEM` and `spiral run`.",
	fault.FixModelName:             "Its work is parked, and nothing is lost. Check the model's name in spiral.toml (an edit needs `spiral commit`), then `spiral run`.",
	fault.FixProviderAndRun:        "Its work is parked, and nothing is lost. %s, then `spiral run`.",
	fault.FixSettingAndUpgrade:     "Nothing was changed. Edit or remove the project's own setting that this names, run `spiral commit`, and upgrade again. You can put it back afterwards.",
	fault.FixTemplate:              "Fix that in the template's directory, and run `spiral init` again.",
	fault.FollowGenesis:            "If an owner lost their key and did this, get the full hash from them, and run `spiral reinit --follow --genesis HASH`.",
	fault.FollowReinit:             "Move to it with `spiral reinit --follow`, which keeps your unpushed edits.",
	fault.FollowRunner:             "Let it work, and follow with `spiral sync`. If it is dead, run `spiral run --take-over`.",
	fault.FollowStatus:             "Follow it with `spiral status`, or stop it and try again.",
	fault.FollowWorkers:            "Follow them with `spiral run --engine temporal`, where Ctrl-C stops them. To continue here instead, run `spiral run --take-over`.",
	fault.ForkTimeline:             "To continue from it, run `spiral fork NAME --timeline %s`.",
	fault.FreezeAndRun:             "When it is as you want it, run `spiral freeze %s`, then `spiral run`.",
	fault.GiveExportedKeys:         "Give the whole output of `spiral key export`.",
	fault.GiveKey:                  "Give the KEY that `spiral join` printed for them.",
	fault.GiveKeyOrLogin:           "Give the KEY that `spiral join` printed for them, or --forge-user LOGIN.",
	fault.ImportKeys:               "If another machine runs the council, `spiral sync` is all that you need. If not, bring the keys with `spiral key export` and `spiral key import`, or set SPIRAL_HOME to the directory that contains keys/. An owner replaces lost ones with `spiral key rotate --departments`.",
	fault.ImportSource:             "Import one with `spiral import FILE`, or let `spiral run` write it.",
	fault.InstallHook:              "Only git runs this command; `spiral hooks install` sets that up.",
	fault.Join:                     "Run `spiral join` here, which prints what an owner must run, and `spiral sync` once they have. If your key is elsewhere, set SPIRAL_HOME to the directory that contains keys/.",
	fault.JoinToSign:               "Sign as yourself, with your own key. `spiral join` prints what an owner must run to put it on the roster.",
	fault.LeaveNote:                "To use the idea elsewhere, leave it as a note with `spiral note PATH TEXT`.",
	fault.LiftProtection:           "Lift the protection of main and approved for a moment, and run it again. On a server with Spiral's hook, its administrator first runs `spiral hooks install BARE_REPO --allow-reinit`.",
	fault.ListAssets:               "Run `spiral media` to see their names.",
	fault.ListAutonomy:             "Run `spiral autonomy` to see the departments, gates and levels.",
	fault.ListCallSheet:            "Run `spiral calls` to see what waits for you.",
	fault.ListCalls:                "Run `spiral ledger calls --all` to list the calls.",
	fault.ListChanges:              "Run `spiral log PATH` to see a file's changes.",
	fault.ListEvents:               "Run `spiral log` to see the events and their ids.",
	fault.ListGates:                "Run `spiral status` to see the gates.",
	fault.ListItems:                "Run `spiral work list` to see their names.",
	fault.ListRoster:               "Run `spiral key list` to see the roster.",
	fault.ListTimelines:            "Run `spiral fork` to see the timelines.",
	fault.NameAssetOrder:           "Name an artifact that has a picture, or an asset that `spiral media` lists. For a reference, add --reference.",
	fault.NameFork:                 "Give a fork's name; `spiral fork` lists them.",
	fault.NameRepository:           "Name a git repository with --repo PATH.",
	fault.OmitAllowReinit:          "Leave --allow-reinit out.",
	fault.OverturnGuess:            "Overturn the guess with `spiral answer`; `spiral calls` lists it.",
	fault.PreviewUpgrade:           "An owner runs `spiral upgrade`, which shows its changes and their cost first.",
	fault.PromoteFork:              "Take it off main, and bring the fork in with `spiral promote`.",
	fault.Publish:                  "Add one with `spiral publish URL`.",
	fault.PushAssets:               "The events are pushed without them. Check that Git LFS is enabled there and within its quota, or name a server with `git config lfs.url URL`, and run `spiral sync`.",
	fault.PushBranchesOnly:         "Push only branches, as `spiral sync` does.",
	fault.PushElsewhere:            "Push it to a repository of its own. For `spiral reinit`, the server's administrator first runs `spiral hooks install BARE_REPO --allow-reinit`.",
	fault.PushLater:                "Push them with `spiral sync` when you can.",
	fault.QuoteText:                "Give the text in quotes.",
	fault.RaiseBudget:              "Ask for less, or raise [budget] in spiral.toml on main and run `spiral commit`.",
	fault.RecordPlainCommits:       "Run `spiral commit`, which records your changes in it.",
	fault.RecreateEvent:            "Make the event with a spiral command, or fix it by the rule in docs/log-format.md.",
	fault.RecreateFork:             "Rename or delete the branch, and create the fork with `spiral fork`.",
	fault.RejectForeignCommits:     "Run `spiral absorb --reject`. They stay in the history, and `git show %s` prints the last.",
	fault.RemoveConflictMarkers:    "Edit the file to the text that you want, without the <<<<<<<, ======= and >>>>>>> lines, and run `spiral commit`. To record other files first, name them.",
	fault.RemoveUnpushedSecret:     "Remove it from the log with `spiral reinit`, which keeps the work, or drop the unpushed events with `git reset %s~` and `spiral drop`.",
	fault.RenameFork:               "Nothing has changed here. Give yours a new name with `spiral fork NAME --timeline %s`.",
	fault.RenameOrRotateKey:        "Choose another name. `spiral key rotate %s` replaces its key.",
	fault.ReopenProposal:           "The council's version was declined; `spiral undo %s` asks again.",
	fault.RepeatAfterUpgrade:       "Repeat its command after `spiral upgrade`.",
	fault.ReplaceModel:             "Choose a current model in %s, and run `spiral commit`.",
	fault.ReplaceReview:            "Close it, and run `spiral review` for a new one.",
	fault.ReplayFewerWakes:         "Raise [budget] in spiral.toml, or replay fewer wakes with -n.",
	fault.RequestNewVersion:        "Ask for a new version with `spiral note PATH TEXT`. `spiral calls` lists any newer proposal.",
	fault.RequestRotation:          "Have them run `spiral key rotate`, which prints the command for you.",
	fault.RequestUpgrade:           "Have an owner run `spiral upgrade`.",
	fault.ResetAndDrop:             "Run `git reset --keep %s`, and then `spiral drop` to remove them or `spiral restore` to keep them.",
	fault.ResolveConflicts:         "Both texts are in the work tree, between <<<<<<< and >>>>>>> lines. Edit each file to the text that you want, and run `spiral commit`.",
	fault.ResolveConflictsOnBranch: "Your text is kept. On branch %s, edit any conflict markers to the text that you want, and run `spiral commit`, which puts both texts in the work tree.",
	fault.Restore:                  "Nothing was dropped. Run `spiral restore`.",
	fault.RestoreAndReinit:         "Nothing was dropped. Run `spiral restore`; `spiral reinit` then removes text from the log.",
	fault.RestoreAndReset:          "Nothing was dropped. Run `spiral restore`, and reset to a later commit.",
	fault.RestoreOrDrop:            "Run `spiral restore` to put them back on the branch, or `spiral drop` to remove them from the log.",
	fault.RestoreRemote:            "Find out why, and forbid force pushes there. This clone has them all: `spiral sync --restore` pushes them again.",
	fault.RestoreStagedEdit:        "Put it back in the file with `git restore %s` and run `spiral commit`, or set it aside with `git stash`.",
	fault.ResumeDepartment:         "Nothing else is lost. `spiral run` continues from there, and in a watch so does `spiral stop %s --resume`.",
	fault.ResumeJob:                "Nothing is lost. `spiral run` resumes that job, and does not pay again.",
	fault.RetryItem:                "Reopen it with `spiral work retry %s`.",
	fault.RetryOrCancelItem:        "Use `spiral work retry`, or `spiral work cancel`.",
	fault.RetryUnattended:          "`spiral log --all` has each attempt. Fix the cause and push any event, or add --retry-failed, as the CI workflow does when you start it with its retry option.",
	fault.ReturnToWorkers:          "Follow it with `spiral sync`. Once it has stopped, `spiral run --engine temporal` hands the work back.",
	fault.RevertConfiguration:      "Edit the configuration back, and run `spiral commit`.",
	fault.ReviewAgain:              "Run `spiral review` again.",
	fault.RotateKey:                "Replace it with `spiral key rotate %s`.",
	fault.RunOffline:               "Run again when it is back. If you know that no other machine is running, `spiral run --offline` continues without it.",
	fault.RunUntilWritten:          "Run `spiral run` until the council has written %s.",
	fault.SetAutonomy:              "Set the level again with `spiral autonomy`.",
	fault.ShowItem:                 "See it with `spiral work show %s`.",
	fault.ShowSuperseded:           "Its text is kept: `spiral show %s` prints it.",
	fault.SignCommit:               "Sign with your rostered SSH key: `git -c gpg.format=ssh -c user.signingKey=FILE commit -S`, or use `spiral commit`.",
	fault.SplitTitle:               "Give a short title in quotes, and the rest with --body.",
	fault.StageAndCommit:           "Edit the file to the text that you want, and run `git add %s` and `spiral commit`.",
	fault.StartTemporal:            "Start a server (`temporal server start-dev`), or name yours with --address or TEMPORAL_ADDRESS, and check TEMPORAL_TLS. Plain `spiral run` needs none.",
	fault.StartWorker:              "The run waits. In a clone that has %s, start `spiral worker --task-queue %s`.",
	fault.StopOrResume:             "Use `spiral stop DEPARTMENT`, with or without --resume.",
	fault.SwitchBranch:             "Run `git switch %s`, and leave --timeline out.",
	fault.Sync:                     "Run `spiral sync`.",
	fault.SyncAndExportKeys:        "Run `spiral sync` here, and export them again from this project.",
	fault.SyncAndRedo:              "Get the newer version with `spiral sync`, and make the change again.",
	fault.SyncAssets:               "Run `spiral sync` in the clone that made them, and try again. `spiral media reject` has an asset generated again.",
	fault.SyncBeforePush:           "Run `spiral sync`, which appends your events after the others'.",
	fault.SyncFetchedCommits:       "It came from the remote. Run `spiral sync`, which takes in what is valid and says what to do about the rest.",
	fault.SyncInsteadOfMerge:       "Run `spiral sync`, which appends your events after the others'. Only `spiral absorb` makes a merge.",
	fault.SyncOrRemoveRemote:       "Use `spiral sync`. To move the project, first run `git remote remove %s`.",
	fault.SyncOrSetRemote:          "Use `spiral sync`. If the new log is in another repository, first run `git remote set-url %s URL`.",
	fault.SyncPlainCommits:         "Run `spiral sync`, which records your commits as events and pushes those.",
	fault.TakeOver:                 "The workers start no more tasks once they receive the stop. To continue here before that, end their claim with `spiral run --take-over`.",
	fault.TransferKeys:             "Transfer them with `spiral key export` and `spiral key import`, or put the export in %s.",
	fault.TryOffer:                 "A dismissed OFFER can still be tried, with `spiral offer try`.",
	fault.UndoAnotherEvent:         "Undo reverts a change to files, an answer, a freeze or an open FLAG. `spiral log PATH` lists a file's changes.",
	fault.UndoAnswer:               "To change the answer, undo it with `spiral undo %s`, or leave a note on the artifact with `spiral note PATH TEXT`.",
	fault.UndoEffects:              "Undo the change that it led to: `spiral log --effects %s` lists them.",
	fault.UndoLaterEvent:           "Undo that first with `spiral undo %s`, or edit the file and run `spiral commit`.",
	fault.UndoOfferEffects:         "List its effects with `spiral log --effects %s`, and undo them with `spiral undo EVENT`.",
	fault.UndoRevision:             "Undo the revision that it led to, which `spiral log --effects EVENT` lists.",
	fault.UnstageAndCommit:         "Run `git rm --cached %s` if git has it, and then `spiral commit %[1]s`.",
	fault.UpdateArtifact:           "Run `spiral run` to bring it up to date, or fix it and run `spiral commit`.",
	fault.UpgradeAgain:             "Run `spiral upgrade` again.",
	fault.UpgradeFork:              "Run `spiral upgrade --timeline %[1]s` and `spiral run --timeline %[1]s`, and promote it then. If the fork is up to date, upgrade main.",
	fault.UpgradeOrChooseCheck:     "If an older template named it, run `spiral upgrade`. Otherwise choose from: %s.",
	fault.UseTimeline:              "Choose another name, or work there with --timeline %s.",
	fault.VerifyLog:                "Run `spiral verify` to check the log that holds it.",
	fault.VerifyOnNewBase:          "Run `spiral run`, which verifies the change on the new base.",
	fault.WidenReplay:              "Check the department, --only and -n. The wakes of a promoted fork need --timeline.",
	fault.WriteMissingWork:         "No department has work left. Write what is missing and run `spiral commit`, or change `requires` in spiral.toml.",
	fault.WriteRequirement:         "Or write what is missing and run `spiral commit`, or change `requires` in spiral.toml.",
}
