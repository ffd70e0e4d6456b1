package models

import (
	"slices"
	"strings"
	"time"

	"spiral/events"
	"spiral/events/config"
	"spiral/events/fault"
	"spiral/gateway/providers/prices"
)

// maxTableAge is the age at which the price table is stale.
const maxTableAge = 60 * 24 * time.Hour

// Notice is a warning about a council's models.
type Notice struct {
	Problem error
	// IsBlocking means that calls to the model will fail.
	IsBlocking bool
}

// ListNotices returns a notice for each retired or deprecated model of council, and one if it uses a stale price table.
func (c *Catalog) ListNotices(council *config.Council, now time.Time) (notices []Notice) {
	names, usesTable := ListNames(council), false
	for _, name := range names {
		route, _ := c.FindRoute(name, council) // ignore the error: a model without a route has no price
		usesTable = usesTable || route != nil && route.IsPricedByTable
	}
	for _, choice := range ListExternalMedia(council) {
		if !slices.Contains(names, choice.Model) {
			names = append(names, choice.Model)
		}
	}
	for _, name := range names {
		if notice, found := checkRetirement(name, now); found {
			notices = append(notices, notice)
		}
	}
	if date := prices.TableDate(); usesTable && now.Sub(date) > maxTableAge {
		notices = append(notices, Notice{Problem: fault.New(fault.Failed, "the price table is stale: it dates from %s, so costs may be wrong", date.Format(time.DateOnly)).
			WithHint("Upgrade Spiral, or add a [[price]] for each model to %s.", events.SettingsFile)})
	}
	return notices
}

func checkRetirement(name string, now time.Time) (_ Notice, found bool) {
	provider, model, _ := strings.Cut(name, ":")
	shutdownDate, isAnnounced := prices.FindRetirement(provider, model)
	status, isRetired := "is deprecated by its provider", !shutdownDate.IsZero() && !now.Before(shutdownDate)
	if isRetired {
		status = "was retired on " + shutdownDate.Format(time.DateOnly)
	} else if !shutdownDate.IsZero() {
		status = "will be retired on " + shutdownDate.Format(time.DateOnly)
	}
	err := fault.New(fault.Failed, "%s %s", name, status).WithStep(fault.ReplaceModel, events.SettingsFile)
	if successor := prices.FindSuccessor(provider, model); successor != "" {
		err = fault.New(fault.Failed, "%s %s", name, status).WithStep(fault.ReplaceMediaModel, successor)
	}
	return Notice{Problem: err, IsBlocking: isRetired}, isAnnounced
}

// IsRetired reports whether the provider has shut down the named model.
func (c *Catalog) IsRetired(name string) bool {
	provider, model, _ := strings.Cut(name, ":")
	shutdownDate, _ := prices.FindRetirement(provider, model)
	return !shutdownDate.IsZero() && !c.readClock().Before(shutdownDate)
}

func (c *Catalog) newRetiredError(name string) error {
	notice, _ := checkRetirement(name, c.readClock())
	return notice.Problem
}

func (c *Catalog) readClock() time.Time {
	if c.Now == nil {
		return time.Now()
	}
	return c.Now()
}
