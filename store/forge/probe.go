package forge

import (
	"context"
	"errors"
	"io"
	"net/http"
	"strings"
	"sync"
	"time"
)

const (
	probeTimeout  = 5 * time.Second
	maxProbeBytes = 64 << 10
)

// Probe is a GET request without credentials whose response is specific to one kind of forge.
type Probe struct {
	// Path is relative to the root of the API.
	Path    string
	Matches func(response ProbeResponse) bool
}

// ProbeResponse is a server's response to a Probe.
type ProbeResponse struct {
	Status int
	Header http.Header
	Body   []byte
}

// DetectDriver returns the driver of the server that hosts remoteURL, or nil unless exactly one driver matches. api is as for
// FindAddress. The probes go only to that server, contain no credentials, and follow no redirects.
func (drivers Drivers) DetectDriver(ctx context.Context, remoteURL, api string) *Driver {
	remote, _ := parseRemote(remoteURL)
	for _, driver := range drivers {
		if driver.PublicHosts[remote.host] != "" || driver.isTenant(remote.host) {
			return driver
		}
	}
	ctx, cancel := context.WithTimeout(ctx, probeTimeout)
	defer cancel()
	var probes sync.WaitGroup
	matchingDrivers := make(chan *Driver, len(drivers))
	for _, driver := range drivers {
		address, isValid := drivers.FindAddress(remoteURL, driver.Kind, api)
		if isValid && driver.Probe != nil && strings.HasSuffix(address.API, driver.APIPath) {
			probes.Go(func() {
				if response, err := fetchProbeResponse(ctx, address.API+driver.Probe.Path); err == nil && driver.Probe.Matches(response) {
					matchingDrivers <- driver
				}
			})
		}
	}
	if probes.Wait(); len(matchingDrivers) != 1 {
		return nil
	}
	return <-matchingDrivers
}

func fetchProbeResponse(ctx context.Context, url string) (ProbeResponse, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, url, nil)
	if err != nil {
		return ProbeResponse{}, err
	}
	request.Header.Set("User-Agent", "spiral")
	response, err := http.DefaultTransport.RoundTrip(request)
	if err != nil {
		return ProbeResponse{}, err
	}
	body, err := io.ReadAll(io.LimitReader(response.Body, maxProbeBytes))
	return ProbeResponse{response.StatusCode, response.Header, body}, errors.Join(err, response.Body.Close())
}
