//go:build unix

package main

import (
	"encoding/pem"
	"fmt"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"strings"
	"testing"
)

// startTLSProxy starts a reverse proxy for address that requires TLS and the API key, as a hosted Temporal server does.
func startTLSProxy(t *testing.T, address, key string) *httptest.Server {
	proxy, protocols := httputil.NewSingleHostReverseProxy(&url.URL{Scheme: "http", Host: address}), new(http.Protocols)
	protocols.SetUnencryptedHTTP2(true)
	discardLogger := log.New(io.Discard, "", 0)
	proxy.Transport, proxy.ErrorLog = &http.Transport{Protocols: protocols}, discardLogger
	tlsServer := httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
		if request.Header.Get("Authorization") != "Bearer "+key {
			w.WriteHeader(http.StatusUnauthorized)
			return
		}
		proxy.ServeHTTP(w, request)
	}))
	tlsServer.EnableHTTP2, tlsServer.Config.ErrorLog = true, discardLogger
	tlsServer.StartTLS()
	t.Cleanup(tlsServer.Close)
	return tlsServer
}

func TestTemporalBehindTLSAndAnAPIKey(t *testing.T) {
	t.Parallel()
	const key = "a-key-for-this-test-only"
	tlsServer, team := startTLSProxy(t, startTemporal(t, false).Address, key), newTeamWithHook(t)
	owner, address := team.owner, tlsServer.Listener.Addr().String()
	caFile := owner.resolvePath("../authority.pem")
	owner.writeFile(caFile, string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: tlsServer.Certificate().Raw})))
	runArgs := []string{"run", "--engine", "temporal", "--address", address}

	owner.assertContains(owner.runWithEnv(1, runArgs...), "cannot be reached", "TEMPORAL_TLS")
	owner.variables = []string{"TEMPORAL_API_KEY=" + key}
	owner.assertContains(owner.runWithEnv(1, runArgs...), "certificate", "TEMPORAL_TLS")
	owner.variables = []string{"TEMPORAL_API_KEY=another-key", "TEMPORAL_TLS_SERVER_CA_CERT_PATH=" + caFile}
	owner.assertContains(owner.runWithEnv(3, runArgs...), "refuses this client", "TEMPORAL_API_KEY")

	// The worker reads its settings from environment variables, and the owner from a profile in a file.
	machine := team.cloneRunner()
	machine.variables = append(machine.variables, "TEMPORAL_API_KEY="+key, "TEMPORAL_TLS_SERVER_CA_CERT_PATH="+caFile)
	worker := machine.startWithEnv("worker", "--address", address)
	owner.writeFile("../temporal.toml", fmt.Sprintf("[profile.hosted]\napi_key = %q\n[profile.hosted.tls]\nserver_ca_cert_path = %q\n", key, caFile))
	owner.variables = []string{"TEMPORAL_CONFIG_FILE=" + owner.resolvePath("../temporal.toml"), "TEMPORAL_PROFILE=hosted"}
	output := owner.runWithEnv(0, runArgs...)
	if owner.assertContains(output, "Done"); strings.Contains(output+worker.readOutput(), key) {
		t.Error("the key was printed")
	}
}
