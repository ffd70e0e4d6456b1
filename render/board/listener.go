package board

import (
	"cmp"
	"context"
	"crypto/subtle"
	"errors"
	"net"
	"net/http"
	"net/netip"
	"strconv"
	"strings"
	"time"

	"spiral/events/fault"
)

const tokenField = "token"

// contentSecurityPolicy restricts a page's scripts and requests to the Board's origin.
const contentSecurityPolicy = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; media-src 'self'; connect-src 'self'; form-action 'self'; base-uri 'none'"

// Listener is the Board's TCP listener and its access token.
type Listener struct {
	socket *net.TCPListener
	// hostname is the host part of the address passed to Listen.
	hostname string
	address  *net.TCPAddr
	credentials
}

// Listen opens a TCP listener on address, in HOST:PORT form. An empty HOST means loopback. If resumeFile describes a recent
// Board on loopback, port 0 selects that Board's port if it is free, and that Board's open pages can then reconnect.
func Listen(address string, resumeFile ResumeFile) (*Listener, error) {
	name, port, err := net.SplitHostPort(address)
	if err != nil {
		return nil, fault.New(fault.Usage, "invalid address %q: expected HOST:PORT", address).WithHint("Specify an address such as 127.0.0.1:8080.")
	}
	name = cmp.Or(name, "127.0.0.1")
	previousRecord := resumeFile.readRecord()
	var socket net.Listener
	if port == "0" && previousRecord.Address.IsValid() {
		socket, _ = net.Listen("tcp", net.JoinHostPort(name, strconv.Itoa(int(previousRecord.Address.Port())))) // if the port is in use, any free port is selected below
	}
	if socket == nil {
		if socket, err = net.Listen("tcp", net.JoinHostPort(name, port)); err != nil {
			return nil, fault.New(fault.Failed, "%w", err).WithHint("Choose another address with --addr, or omit --addr to use any free port.")
		}
	}
	l := &Listener{socket: socket.(*net.TCPListener), hostname: name, address: socket.Addr().(*net.TCPAddr)}
	l.credentials = newCredentials(l.address.AddrPort(), previousRecord)
	return l, nil
}

// Close releases the port.
func (l *Listener) Close() { _ = l.socket.Close() }

// sharedSocket lets consecutive servers use one socket, so that no other process can bind the port while the token is valid.
type sharedSocket struct{ *net.TCPListener }

// Close interrupts Accept, and leaves the socket open.
func (s sharedSocket) Close() error { return s.SetDeadline(time.Now()) }

// serveHTTP passes authorized requests to handler until ctx is canceled. Later connections wait for the next call.
func (l *Listener) serveHTTP(ctx context.Context, handler http.Handler) error {
	if err := l.socket.SetDeadline(time.Time{}); err != nil {
		return err
	}
	server := &http.Server{
		Handler: l.requireAuthorization(handler), ReadHeaderTimeout: 10 * time.Second,
		BaseContext: func(net.Listener) context.Context { return ctx },
	}
	serveResult := make(chan error, 1)
	go func() { serveResult <- server.Serve(sharedSocket{l.socket}) }()
	select {
	case err := <-serveResult:
		return err
	case <-ctx.Done():
	}
	shutdownCtx, cancel := context.WithTimeout(context.WithoutCancel(ctx), time.Second)
	defer cancel()
	if server.Shutdown(shutdownCtx) != nil {
		_ = server.Close() // Force-close connections that are unused or still streaming the video.
	}
	// Wait for Serve, which closes its listener before it returns. That must not interrupt the next server.
	if err := <-serveResult; !errors.Is(err, http.ErrServerClosed) {
		return err
	}
	return nil
}

// IsLoopback reports whether only this machine can connect.
func (l *Listener) IsLoopback() bool { return l.address.IP.IsLoopback() }

// URL returns the address of the overview page, including the token.
func (l *Listener) URL() string {
	name := l.hostname
	if l.address.IP.IsUnspecified() {
		name = "127.0.0.1"
	}
	_, port, _ := net.SplitHostPort(l.address.String())
	return "http://" + net.JoinHostPort(name, port) + "/?" + tokenField + "=" + l.token
}

// isAllowedHost rejects host names that could be used for DNS rebinding. It ignores the port, so that tunnels work.
func (l *Listener) isAllowedHost(host string) bool {
	if name, _, err := net.SplitHostPort(host); err == nil {
		host = name
	}
	ip, err := netip.ParseAddr(strings.Trim(host, "[]"))
	return strings.EqualFold(host, l.hostname) || host == "localhost" || err == nil && (ip.IsLoopback() || l.address.IP.IsUnspecified())
}

func (l *Listener) requireAuthorization(next http.Handler) http.Handler {
	next = http.NewCrossOriginProtection().Handler(next)
	return http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
		header := w.Header()
		header.Set("Content-Security-Policy", contentSecurityPolicy+"; frame-ancestors 'none'")
		header.Set("X-Content-Type-Options", "nosniff")
		header.Set("Referrer-Policy", "same-origin")
		header.Set("Cross-Origin-Resource-Policy", "same-origin")
		header.Set("Cache-Control", "no-store")
		switch origin := request.Header.Get("Origin"); {
		case !l.isAllowedHost(request.Host):
			http.Error(w, "The Host header is not allowed by the Board.", http.StatusForbidden)
		case origin != "" && origin != "http://"+request.Host:
			http.Error(w, "The Board rejects cross-origin requests.", http.StatusForbidden)
		case subtle.ConstantTimeCompare([]byte(request.URL.Query().Get(tokenField)), []byte(l.token)) != 1:
			header.Set(nonceHeader, l.nonce)
			http.Error(w, "Missing or invalid token. Open the whole address that spiral board printed; the token changes at each start.", http.StatusUnauthorized)
		default:
			next.ServeHTTP(w, request)
		}
	})
}
