package actions

import (
	"cmp"
	"context"
	"fmt"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/unicode/norm"

	"spiral/events"
	"spiral/events/fault"
	"spiral/events/query"
	"spiral/events/state"
	"spiral/events/work"
	"spiral/gateway"
)

const (
	maxCriteria = 50
	// maxNameLength is the maximum length of a generated item name in bytes, excluding any numeric suffix.
	maxNameLength = 40
)

// AddItem opens a work item, named after its title.
func (p *Person) AddItem(ctx context.Context, item events.Item) (*events.Event, error) {
	item.Title, item.Body = events.TruncateLine(item.Title, work.MaxTitleLength+1), strings.TrimSpace(item.Body)
	if item.Title == "" || utf8.RuneCountInString(item.Title) > work.MaxTitleLength {
		return nil, fault.New(fault.Usage, "an item needs a title of 1 to %d characters", work.MaxTitleLength).WithStep(fault.SplitTitle)
	}
	if len(fmt.Sprint(item)) > MaxTextBytes || len(item.Criteria)+len(item.Paths) > maxCriteria {
		return nil, fault.New(fault.Usage, "an item is limited to %d bytes, and to %d criteria and paths in total", MaxTextBytes, maxCriteria).WithHint("Split the item into several smaller items.")
	}
	return p.appendEvent(ctx, func(s *state.State) (gateway.Draft, error) {
		if err := query.RequireItems(s); err != nil {
			return gateway.Draft{}, err
		}
		for _, openItem := range s.ListOpenItems() {
			if item.Source != "" && openItem.Source == item.Source {
				return gateway.Draft{}, fault.New(fault.Refused, "%s is already imported as item %s", item.Source, openItem.Name).WithStep(fault.ShowItem, openItem.Name)
			}
		}
		cause := s.GetLock(events.SettingsFile).LastWrite.ID
		return gateway.Draft{Cause: cause, Target: events.ItemsDir + generateItemName(s, item.Title), Payload: &item}, nil
	})
}

func generateItemName(s *state.State, title string) string {
	normalizedTitle := strings.Map(func(r rune) rune {
		if unicode.Is(unicode.Mn, r) || r == '\'' || r == '’' {
			return -1
		}
		return unicode.ToLower(r)
	}, norm.NFKD.String(title))
	var stem string
	for word := range strings.FieldsFuncSeq(normalizedTitle, func(r rune) bool { return (r < 'a' || r > 'z') && (r < '0' || r > '9') }) {
		if stem != "" && len(stem)+len(word) >= maxNameLength {
			break
		}
		stem = strings.TrimPrefix(stem+"-"+word[:min(len(word), maxNameLength)], "-")
	}
	stem = cmp.Or(stem, "item")
	for name, number := stem, 2; ; name, number = stem+"-"+strconv.Itoa(number), number+1 {
		if _, exists := s.GetItem(name); !exists {
			return name
		}
	}
}

// SteerItem comments on an item, retries it or cancels it.
func (p *Person) SteerItem(ctx context.Context, name string, steering *events.Steering) (_ *events.Event, err error) {
	if steering.Action == events.Comment || steering.Text != "" {
		if steering.Text, err = validateText(steering.Text, "a comment"); err != nil {
			return nil, err
		}
	}
	return p.appendEvent(ctx, func(s *state.State) (gateway.Draft, error) {
		item, err := query.Timeline{State: s}.FindItem(name)
		switch {
		case err != nil:
		case item.EndState == work.Landed:
			err = fault.New(fault.Refused, "item %s has landed as commit %s", item.Name, item.Delivery.Commit.Short()).WithStep(fault.AddItem)
		case item.IsReviewOnly() && steering.Text != "":
			err = fault.New(fault.Refused, "item %s is a person's pull request, which Spiral does not change", item.Name).WithHint("Comment on %s.", item.Source)
		case item.EndState == work.Cancelled && steering.Action != events.RetryItem:
			err = fault.New(fault.Refused, "item %s is cancelled", item.Name).WithStep(fault.RetryItem, item.Name)
		}
		return gateway.Draft{Cause: item.LatestEvent, Target: item.Target(), Payload: steering}, err
	})
}
