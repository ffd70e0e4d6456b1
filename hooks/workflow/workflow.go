// Package workflow generates a project's CI files: the required check, and a runner for a team without a server. Every forge
// runs the same shell script, which needs only git, curl and the usual Unix tools. Event data reaches the script only through environment
// variables.
package workflow

import (
	"embed"
	"io/fs"
	"path"
	"slices"
	"strings"
	"text/template"

	"spiral/events"
	"spiral/events/fault"
	"spiral/events/lazy"
	"spiral/store/forge"
)

//go:embed templates
var templates embed.FS

// GenerateFiles returns the CI files for the main branch.
func GenerateFiles(driver *forge.Driver, options forge.CIOptions) ([]events.File, error) {
	if len(driver.CI.Files) == 0 {
		return nil, fault.New(fault.Usage, "forge %q has no CI workflow", driver.Kind).WithHint("Install the pre-receive hook on the server instead.")
	}
	if options.Genesis.IsZero() {
		return nil, fault.New(fault.Failed, "a CI workflow needs the project's genesis commit").WithHint("Run the command inside a project.")
	}
	project := newProject(driver, options)
	if err := project.checkKeyVariables(); err != nil {
		return nil, err
	}
	var files []events.File
	for _, file := range driver.CI.Files {
		if file.RunnerOnly && !options.Runner {
			continue
		}
		text, err := project.Render(strings.TrimPrefix(path.Base(file.Path), "."), 0)
		if err != nil {
			return nil, err
		}
		files = append(files, events.File{Path: file.Path, Text: text + "\n"})
	}
	return files, nil
}

// project is the data passed to the templates.
type project struct {
	forge.CIOptions
	*forge.Driver
	// OfficialToken is the name of the token variable for the forge's official server. Token is the name for any other server.
	Token, OfficialToken string
}

func newProject(driver *forge.Driver, options forge.CIOptions) project {
	options.KeyVariables = slices.Compact(slices.Sorted(slices.Values(options.KeyVariables)))
	officialAddress := forge.Address{Driver: driver, API: driver.OfficialAPI}
	return project{CIOptions: options, Driver: driver, Token: driver.TokenVariables[0], OfficialToken: officialAddress.ListTokenVariables()[0]}
}

var (
	variableNamePattern = lazy.Regexp(`^[A-Za-z_][A-Za-z0-9_]*$`)
	// reservedNamePattern matches the workflow's own variables and the names that a forge does not allow for a secret.
	reservedNamePattern = lazy.Regexp(`(?i)^(SPIRAL_(URL|URL_TOKEN|SHA256|KEYS|HOME|FORGE_.*)|(JOB|GITHUB|GITEA|GITLAB|CI)_.*|GH_(ENTERPRISE_)?TOKEN|PATH|HOME)$`)
)

func (p project) checkKeyVariables() error {
	for _, name := range p.KeyVariables {
		if p.Runner && (!variableNamePattern().MatchString(name) || reservedNamePattern().MatchString(name)) {
			return fault.New(fault.Usage, "a CI secret cannot pass a key in the variable %q", name).
				WithHint("In spiral.toml, assign the key a dedicated variable, such as MODEL_API_KEY.")
		}
	}
	return nil
}

// Render executes the named template and indents the result. It uses custom delimiters, because ${{ }} belongs to the forge.
func (p project) Render(name string, indent int) (string, error) {
	source := fs.FS(templates)
	if _, err := fs.Stat(source, "templates/"+name); err != nil && p.CI.Templates != nil {
		source = p.CI.Templates
	}
	parsedTemplate, err := template.New(name).Delims("<%", "%>").ParseFS(source, "templates/"+name)
	if err != nil {
		return "", err
	}
	var text strings.Builder
	err = parsedTemplate.Execute(&text, p)
	return strings.ReplaceAll(strings.TrimSpace(text.String()), "\n", "\n"+strings.Repeat(" ", indent)), err
}
