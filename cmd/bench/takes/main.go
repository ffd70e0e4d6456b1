// Command takes measures Spiral's critic on a film of 40 illustrated takes, of which 20 have a planted fault.
//
// The first run saves the critic's requests as NAME.req, with their images, in the directory that -requests names. Have a model
// answer each in NAME.json, and run the command again: it passes those answers to Spiral, and counts the recorded verdicts.
package main

import (
	"context"
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"spiral/events/query"
	"spiral/store/proc"
)

type trial struct {
	spiralPath, workDirectory, requestDirectory string
	seed                                        uint64
}

func main() {
	var t trial
	flag.StringVar(&t.spiralPath, "spiral", "spiral", "the `PROGRAM` to measure")
	flag.StringVar(&t.workDirectory, "work", "", "the absolute path of a new `DIRECTORY` for the project and its keys")
	flag.StringVar(&t.requestDirectory, "requests", "", "the absolute path of the `DIRECTORY` of the requests and the answers")
	flag.Uint64Var(&t.seed, "seed", 1, "the `NUMBER` that selects the faulty takes and the variation")
	flag.Parse()
	var err error
	switch ctx := context.Background(); {
	case flag.Arg(0) == "generate":
		err = runGenerator(ctx, os.Stdin, t.seed)
	case !filepath.IsAbs(t.workDirectory) || !filepath.IsAbs(t.requestDirectory):
		err = errors.New("-work and -requests must be absolute paths")
	case flag.Arg(0) == "judge":
		err = runCritic(os.Stdin, os.Stdout, t.seed, t.requestDirectory, t.workDirectory)
	default:
		if err = t.makeFilm(ctx); err == nil {
			err = t.printScore(ctx)
		}
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, "takes:", err)
		os.Exit(1)
	}
}

// runSpiral runs the program in directory, a path relative to the work directory, with a home directory of its own.
func (t *trial) runSpiral(ctx context.Context, directory string, args ...string) ([]byte, error) {
	environment := []string{"PATH=" + os.Getenv("PATH"), "HOME=" + t.workDirectory}
	output, err := proc.Run(ctx, proc.Command{Path: t.spiralPath, Args: args, Dir: filepath.Join(t.workDirectory, directory), Env: environment})
	if err != nil {
		return nil, fmt.Errorf("spiral %s: %w\n%s", strings.Join(args, " "), err, output)
	}
	return output, nil
}

func (t *trial) writeFile(name, text string) error {
	path := filepath.Join(t.workDirectory, name)
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return err
	}
	return os.WriteFile(path, []byte(text), 0o600)
}

func (t *trial) makeFilm(ctx context.Context) error {
	screenplay, textByPath := listFiles()
	if err := errors.Join(os.MkdirAll(t.requestDirectory, 0o700), t.writeFile("film.fountain", screenplay)); err != nil {
		return err
	}
	if _, err := t.runSpiral(ctx, ".", "init", "film", "--script", "film.fountain"); err != nil {
		return err
	}
	// Let the builtin model write its artifacts first, so that the files below replace them.
	if _, err := t.runSpiral(ctx, "film", "run", "--take-guesses"); err != nil {
		return err
	}
	if err := os.RemoveAll(filepath.Join(t.workDirectory, "film", "shots")); err != nil {
		return err
	}
	settings, err := os.ReadFile(filepath.Join(t.workDirectory, "film", "spiral.toml"))
	if err != nil {
		return err
	}
	executable, err := os.Executable()
	if err != nil {
		return err
	}
	command := fmt.Sprintf("command:%s -seed %d -work %s -requests %s", executable, t.seed, t.workDirectory, t.requestDirectory)
	textByPath["spiral.toml"] = strings.Replace(string(settings), "[budget]\n", "[budget]\nunpriced_tokens = 100_000_000\n", 1)
	for _, tool := range []string{"image", "video"} {
		textByPath["spiral.toml"] += fmt.Sprintf("\n[[media]]\ntool = %q\ndepartment = \"unit\"\nmodel = %q\ncritic = %q\n", tool, command+" generate", command+" judge")
	}
	for path, text := range textByPath {
		if err := t.writeFile(filepath.Join("film", path), text); err != nil {
			return err
		}
	}
	for _, args := range [][]string{{"commit"}, {"allow", "--yes"}, {"run", "--take-guesses"}} {
		if _, err := t.runSpiral(ctx, "film", args...); err != nil {
			return err
		}
	}
	return nil
}

// printScore prints the verdict on the first result of each take, and the totals.
func (t *trial) printScore(ctx context.Context) error {
	faultByName, rejectedCountByIsFaulty, unjudgedCount := assignFaults(t.seed), map[bool]int{}, 0
	for _, name := range slices.Sorted(maps.Keys(faultByName)) {
		output, err := t.runSpiral(ctx, "film", "media", "candidates", name, "--json")
		if err != nil {
			return err
		}
		var set query.CandidateSet
		if err := json.Unmarshal(output, &set); err != nil {
			return err
		}
		review := set.Candidates[0].Review
		if _, err := os.Stat(filepath.Join(t.requestDirectory, deriveRequestName(name)+".json")); err != nil && review.Model != "" {
			unjudgedCount++
			continue
		}
		if !review.IsAccepted {
			rejectedCountByIsFaulty[faultByName[name] != noFault]++
		}
		fmt.Printf("%-22s %-32s accepted=%-5t %s\n", name, faultByName[name], review.IsAccepted, strings.Join(review.Reasons, " "))
	}
	if unjudgedCount > 0 {
		fmt.Printf("%d requests in %s have no answer yet.\n", unjudgedCount, t.requestDirectory)
		return nil
	}
	fmt.Printf("Rejected: %d of %[2]d faulty takes, and %d of %[2]d sound ones.\n", rejectedCountByIsFaulty[true], len(faultByName)/2, rejectedCountByIsFaulty[false])
	return nil
}
