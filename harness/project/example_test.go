package project_test

import (
	"context"
	"fmt"
	"log"
	"os"
	"path/filepath"

	"spiral/gateway/actions"
	"spiral/harness/project"
)

// createNewsroom creates a project from the newsroom example, whose scripted model needs no key and no network.
func createNewsroom(ctx context.Context) (env *project.Environment, dir string, cleanup func()) {
	root, err := os.MkdirTemp("", "spiral-example-")
	exitOnError(err)
	env, dir = &project.Environment{Home: filepath.Join(root, "home")}, filepath.Join(root, "newsroom")
	_, err = project.Create(ctx, env, project.CreateOptions{Dir: dir, Template: "../../examples/newsroom", Owner: "ada"})
	exitOnError(err)
	return env, dir, func() { os.RemoveAll(root) }
}

func exitOnError(err error) {
	if err != nil {
		log.Fatal(err)
	}
}

// Open a project, run it to the end with the council's guesses, and read an artifact.
func Example() {
	ctx := context.Background()
	env, dir, cleanup := createNewsroom(ctx)
	defer cleanup()

	p, err := project.Open(ctx, env, project.Location{Dir: dir})
	exitOnError(err)
	result, err := p.Run(ctx, project.RunOptions{TakeGuesses: true})
	exitOnError(err)
	draft, err := p.Gateway.ReadFile("drafts/seals.md")
	exitOnError(err)
	exitOnError(p.Close())

	fmt.Printf("%s\n%s", result.Outcome, draft)
	// Output:
	// done
	// # Seals are back
	//
	// The harbour office counted 40 seals this winter.
}

// Run until the council opens an ASK, answer the ASK, and run again.
func ExampleProject_Act() {
	ctx := context.Background()
	env, dir, cleanup := createNewsroom(ctx)
	defer cleanup()

	exitOnError(env.WithProject(ctx, project.Location{Dir: dir}, func(p *project.Project) error {
		result, err := p.Run(ctx, project.RunOptions{})
		if err != nil {
			return err
		}
		ask := result.Asks[0]
		fmt.Printf("%s: %s\n", result.Outcome, ask.Question)

		err = p.Act(ctx, func(person *actions.Person) error {
			_, err := person.AnswerAsk(ctx, ask.ID, "no")
			return err
		})
		if err != nil {
			return err
		}
		if result, err = p.Run(ctx, project.RunOptions{}); err == nil {
			fmt.Println(result.Outcome)
		}
		return err
	}))
	// Output:
	// awaiting answer: Do we print bylines?
	// done
}

// Create a fork, and run only the fork.
func ExampleProject_Fork() {
	ctx := context.Background()
	env, dir, cleanup := createNewsroom(ctx)
	defer cleanup()

	exitOnError(env.WithProject(ctx, project.Location{Dir: dir}, func(p *project.Project) error {
		return p.Act(ctx, func(person *actions.Person) error {
			_, err := p.Fork(ctx, person, project.ForkOptions{Name: "trial"})
			return err
		})
	}))
	exitOnError(env.WithProject(ctx, project.Location{Dir: dir, Timeline: "trial"}, func(fork *project.Project) error {
		if _, err := fork.Run(ctx, project.RunOptions{TakeGuesses: true}); err != nil {
			return err
		}
		timelines, err := fork.ListTimelines(ctx)
		for _, timeline := range timelines {
			fmt.Println(timeline.Name, "done:", timeline.Status.Done)
		}
		return err
	}))
	// Output:
	// main done: false
	// fork/trial done: true
}
