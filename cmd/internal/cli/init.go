package cli

import (
	"encoding/json"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"spiral/events"
	"spiral/harness/project"
)

const defaultTemplate = "film"

const keyFlagUsage = "sign with the existing SSH key in `FILE`; use the .pub file if the key is in the SSH agent"

func (a *app) newInitCommand() *cobra.Command {
	var options project.CreateOptions
	command := &cobra.Command{
		Use:   "init DIR",
		Short: "Create a project: its repository, signing keys and first event",
		Example: "  spiral init film --script screenplay.fountain\n  spiral init paper --template ./my-council\n" +
			"  spiral init film --brief brief.md --model anthropic:claude-sonnet-5-6\n" +
			"  spiral init film --brief brief.md --model gemini:gemini-3.8-flash --image gemini:gemini-nano-banana-2.1 --video gemini:gemini-omni-1.2-flash\n" +
			"  spiral init work --template software --repo ../service --model anthropic:claude-sonnet-5-6",
		Args: cobra.ExactArgs(1),
		RunE: func(command *cobra.Command, args []string) error {
			options.Dir = args[0]
			createResult, err := project.Create(command.Context(), a.env, options)
			if err == nil {
				a.printCreated(createResult, options.Dir)
			}
			return err
		},
	}
	flags := command.Flags()
	flags.StringVar(&options.Template, "template", defaultTemplate, "the council's template: "+strings.Join(a.registry.Templates.ListNames(), ", ")+", a `DIRECTORY` that contains one, or "+templateURLUsage)
	flags.StringVar(&options.ImportFile, "script", "", "import the screenplay in `FILE`, as PDF, Word, Final Draft, Fountain or plain text")
	flags.StringVar(&options.BriefFile, "brief", "", "a text `FILE` that describes the goal")
	flags.StringVar(&options.CodeRepo, "repo", "", "the `PATH` of the code repository that a software council works on")
	flags.StringVar(&options.KeyFile, "key", "", keyFlagUsage)
	flags.StringArrayVar(&options.AllowedMatches, "allow-match", nil, "treat the credential match with this `FINGERPRINT` as a false positive; repeatable")
	flags.StringVar(&options.Model, "model", "", "the `MODEL` of every department: "+a.env.DescribeModelNames())
	flags.StringVar(&options.Media.Image, "image", "", "the `MODEL` of references and stills, such as gemini:gemini-nano-banana-2.1 or comfyui:workflow.json")
	flags.StringVar(&options.Media.Video, "video", "", "the `MODEL` of clips, such as gemini:gemini-omni-1.2-flash or fal:fal-ai/kling-video/o3/pro")
	flags.StringVar(&options.Media.Speech, "speech", "", "the `MODEL` of voices, such as gemini:gemini-3.8-flash-tts")
	flags.StringVar(&options.Media.Sound, "sound", "", "the `MODEL` of sound effects, such as elevenlabs:eleven_text_to_sound_v3")
	flags.StringVar(&options.Media.Music, "music", "", "the `MODEL` of the score, such as gemini:lyria-4")
	flags.StringArrayVar(&options.Media.Voices, "voice", nil, "the `ID` of a voice of the speech model; repeatable")
	return command
}

func (a *app) printCreated(createResult *project.CreateResult, dir string) {
	a.printJSON(struct {
		*project.CreateResult
		Import json.RawMessage `json:"import,omitempty"`
	}{createResult, createResult.Import.JSON})
	a.printImportReport(createResult.Import)
	council := createResult.Council
	a.printLine("Made %s: %s, %s, model %s.", dir, events.FormatCount(len(council.Order), "department"), events.FormatCount(len(council.Gates), "gate"), council.Model)
	a.printLine("You sign as %s. Without your keys nobody can add to this log, so back up\n%s", createResult.Owner, createResult.KeyDir)
	workConfig := council.Work
	if workConfig == nil {
		for _, choice := range council.Media {
			a.printLine("The %s tool uses %s.", choice.Tool, choice.Model)
		}
		if len(council.Media) > 0 {
			a.printLine("Estimate the cost: cd %s && spiral run --dry-run", dir)
		}
		a.printLine("Next: cd %s && spiral run", dir)
		return
	}
	if len(workConfig.Verify.Test) == 0 && !a.isJSONOutput {
		a.printProblem("no test command was found in the repository, and nothing is merged unverified", "Set `test` under [work.verify] in spiral.toml, and run `spiral commit`.")
	} else {
		a.printLine("Changes start from %s, and must pass: %s", strings.TrimPrefix(workConfig.Remote+"/"+workConfig.Base, "/"), strings.Join(slices.Concat(workConfig.Verify.Build, workConfig.Verify.Test), "; "))
	}
	a.printLine(`Next: cd %s && spiral work add "TITLE" && spiral run`, dir)
}
