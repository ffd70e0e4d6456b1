package config

// Projects is the file passed to `spiral run --projects`. It is local to a machine and is not stored in any log.
type Projects struct {
	// Concurrency is the maximum number of concurrent wakes across all projects.
	Concurrency int       `toml:"concurrency"`
	Projects    []Project `toml:"project"`
}

// Project is one entry of a Projects file.
type Project struct {
	// Path is relative to the directory of the Projects file.
	Path        string `toml:"path"`
	Timeline    string `toml:"timeline"`
	Share       *int   `toml:"share"`
	TakeGuesses bool   `toml:"take_guesses"`
}

const maxShare = 100

// ReadProjects parses and validates a Projects file. Every Share in the result is non-nil.
func ReadProjects(path string, data []byte) (*Projects, error) {
	file := &Projects{Concurrency: defaultConcurrency}
	if err := decodeFile(path, data, file); err != nil {
		return nil, err
	}
	if len(file.Projects) == 0 || file.Concurrency < 1 || file.Concurrency > maxConcurrency {
		return nil, newFileError(path, "expected at least one [[project]], and a concurrency from 1 to %d", maxConcurrency)
	}
	for i := range file.Projects {
		project := &file.Projects[i]
		if project.Share == nil {
			project.Share = new(1)
		}
		if project.Path == "" || *project.Share < 1 || *project.Share > maxShare {
			return nil, newFileError(path, "project %d needs a path, and a share from 1 to %d", i+1, maxShare)
		}
	}
	return file, nil
}
