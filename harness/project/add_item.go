package project

import (
	"cmp"
	"context"
	"errors"
	"path"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"spiral/events"
	"spiral/events/fault"
	"spiral/gateway/actions"
	"spiral/gateway/review"
	"spiral/store/forge"
)

// AddItemOptions describe a new work item.
type AddItemOptions struct {
	// Item is the new item. If its Title is the URL of an issue or a pull request, that URL is used as Issue or Pull.
	Item events.Item
	// BodyFile is a text file that replaces Item.Body.
	BodyFile string
	// Issue is the number or URL of an issue on the code's forge, which supplies the body and the default title.
	Issue string
	// Pull is the number or URL of a person's pull request, which the item verifies and reviews.
	Pull string
}

// AddItem records a new work item.
func (p *Project) AddItem(ctx context.Context, person *actions.Person, options AddItemOptions) (_ *events.Event, err error) {
	item := options.Item
	if _, _, isURL := forge.ParseIssue(item.Title); isURL {
		options.Issue, item.Title = item.Title, ""
	} else if _, _, isURL := forge.ParsePull(item.Title); isURL {
		options.Pull, item.Title = item.Title, ""
	}
	switch {
	case options.Pull != "":
		err = p.fillFromPull(ctx, options.Pull, &item)
	case options.BodyFile != "":
		item.Body, err = p.env.readTextInput(p.Gateway.Keys, options.BodyFile, nil)
	case options.Issue != "":
		err = p.fillFromIssue(ctx, options.Issue, &item)
	}
	if err != nil {
		return nil, err
	}
	item.Paths = slices.Clone(item.Paths)
	for i, name := range item.Paths {
		item.Paths[i] = path.Clean(filepath.ToSlash(name))
	}
	return person.AddItem(ctx, item)
}

func (p *Project) fillFromIssue(ctx context.Context, numberOrURL string, item *events.Item) error {
	client, number, err := p.resolveForgeNumber(ctx, numberOrURL, "an issue", forge.ParseIssue)
	if err != nil {
		return err
	}
	issue, err := client.FetchIssue(ctx, number)
	if err == nil {
		mergeImportedItem(item, review.ConvertIssue(issue))
	}
	return err
}

func (p *Project) fillFromPull(ctx context.Context, numberOrURL string, item *events.Item) error {
	client, number, err := p.resolveForgeNumber(ctx, numberOrURL, "a pull request", forge.ParsePull)
	if err != nil {
		return err
	}
	pull, err := client.FetchPull(ctx, number)
	if errors.Is(err, forge.ErrNotFound) {
		return fault.New(fault.Failed, "pull request %d was not found", number).WithHint("Check the number, and that the forge's token can read the repository.")
	} else if err != nil {
		return err
	}
	importedItem, err := review.ConvertPull(pull, p.Council().Work.Base)
	mergeImportedItem(item, importedItem)
	return err
}

// mergeImportedItem copies importedItem to item, except for what the person has specified.
func mergeImportedItem(item *events.Item, importedItem events.Item) {
	item.Title, item.Body, item.Source, item.Pull = cmp.Or(item.Title, importedItem.Title), importedItem.Body, importedItem.Source, importedItem.Pull
}

// resolveForgeNumber connects to the code's forge, and returns the number in numberOrURL. parseURL accepts the URLs of the kind
// of page that description names.
func (p *Project) resolveForgeNumber(ctx context.Context, numberOrURL, description string, parseURL func(string) (string, int64, bool)) (forge.Forge, int64, error) {
	code, err := p.OpenCode(ctx)
	if err != nil {
		return nil, 0, err
	}
	defer code.Close()
	access := p.LocateCodeForge(ctx, code)
	if access == nil {
		return nil, 0, fault.New(fault.Failed, "the code repository has no remote on a known forge").WithHint("Set `kind` under [forge] in %s, or specify the item's title and body yourself.", events.SettingsFile)
	}
	number, err := strconv.ParseInt(strings.TrimLeft(numberOrURL, "#!"), 10, 64)
	if repository, parsedNumber, isURL := parseURL(numberOrURL); isURL && strings.HasSuffix(strings.ToLower(repository), "/"+strings.ToLower(access.Repository)) {
		number = parsedNumber
	} else if err != nil || number < 1 {
		return nil, 0, fault.New(fault.Usage, "%q is not %s of %s", numberOrURL, description, access.Repository).WithHint("Specify its number or URL.")
	}
	client, warning, err := p.ConnectForge(access)
	return client, number, cmp.Or(err, warning)
}
