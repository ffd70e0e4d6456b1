package project

import (
	"cmp"
	"context"
	"net"
	"net/http"
	"net/url"

	"spiral/events"
	"spiral/events/fault"
	"spiral/events/query"
	"spiral/gateway"
	"spiral/gateway/tools"
	"spiral/harness/models"
)

func (d *doctor) checkModels(ctx context.Context, p *Project) {
	g, council := p.Gateway, p.Council()
	catalog := p.newCatalog()
	if d.reportError("models", query.Problem, d.env.CheckCouncil(council, g.ReadFile)) {
		return
	}
	// Report an unavailable model as only a warning if this machine lacks the Producer's key, since it then calls no model.
	unavailableHealth := query.Problem
	if !p.HasProducerKey() {
		unavailableHealth = query.Warning
	}
	missingGrants, err := catalog.ListMissingGrants(g)
	d.reportError("models", query.Problem, err)
	for _, grant := range missingGrants {
		d.reportError("allowed", unavailableHealth, grant.NewMissingError())
	}
	if len(missingGrants) == 0 && len(tools.ListGrants(g.State())) > 0 && !d.reportError("commands", unavailableHealth, p.newHost().CheckAvailable(ctx, g.State())) {
		d.reportOK("commands", "the council's commands and MCP servers are permitted; none was run")
	}
	for _, name := range models.ListNames(council) {
		d.checkModel(ctx, g, catalog, name, unavailableHealth)
	}
	for _, choice := range models.ListExternalMedia(council) {
		if err := catalog.CheckMediaAvailable(choice, council); !catalog.IsRetired(choice.Model) && !isMissingGrant(err) && !d.reportError("media", unavailableHealth, err) {
			d.reportOK("media", "%s is set up to make %s; it was not called", choice.Model, choice.Tool)
		}
	}
	for _, notice := range catalog.ListNotices(council, d.env.Now()) {
		health := query.Warning
		if notice.IsBlocking {
			health = unavailableHealth
		}
		d.reportError("models", health, notice.Problem)
	}
	if council.Work != nil {
		if code, err := p.OpenCodeForWork(ctx); !d.reportError("code", unavailableHealth, err) {
			defer code.Close()
			d.reportOK("code", "%s can be worked on and tested", code.Dir)
		}
	}
}

// isMissingGrant reports whether err is a missing consent, which the "allowed" check has already reported.
func isMissingGrant(err error) bool {
	return fault.FindKind(err) == fault.Refused
}

func (d *doctor) checkModel(ctx context.Context, g *gateway.Gateway, catalog *models.Catalog, name string, unavailableHealth query.Health) {
	route, _ := catalog.FindRoute(name, g.State().Council()) // ignore the error, which OpenModel also returns
	if _, err := catalog.OpenModel(g, name); isMissingGrant(err) || d.reportError("models", unavailableHealth, err) {
		return
	}
	switch {
	case route == nil:
		d.reportOK("models", "%s needs no key and no network", name)
		return
	case route.IsProgram():
		d.reportOK("models", "the program of %s is installed; it was not run", name)
	case route.ServerURL() == "":
		d.reportOK("models", "%s has a key in %s; it was not tried", name, route.KeyVariable)
	default:
		if host, err := probeServer(ctx, route.ServerURL()); err != nil {
			d.reportError("models", unavailableHealth, fault.New(fault.Failed, "the server of %s cannot be reached: %w", name, err).WithHint("Start the server, or correct its address."))
		} else {
			d.reportOK("models", "%s accepts connections for %s; the model was not called", host, name)
		}
	}
	if route.Traits.Unpriced {
		effect := "its cap is in tokens"
		if route.Traits.IsHosted {
			effect = "it is called only for the tokens that an owner allows"
		}
		d.reportError("models", query.Warning, fault.New(fault.Failed, "%s has no price, so %s", name, effect).WithHint("Add a [[price]] to %s to track the cost in dollars.", events.SettingsFile))
	}
}

// probeServer opens and closes a TCP connection to server or to its proxy, and returns the host that it connected to.
func probeServer(ctx context.Context, server string) (host string, _ error) {
	address, err := url.Parse(server)
	if err != nil {
		return "", err
	}
	proxy, err := http.ProxyFromEnvironment(&http.Request{URL: address})
	if err != nil {
		return "", err
	}
	address = cmp.Or(proxy, address)
	connection, err := (&net.Dialer{Timeout: diagnosticTimeout}).DialContext(ctx, "tcp", net.JoinHostPort(address.Hostname(), cmp.Or(address.Port(), address.Scheme)))
	if err != nil {
		return "", err
	}
	return address.Host, connection.Close()
}
