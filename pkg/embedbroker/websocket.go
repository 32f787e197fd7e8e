package embedbroker

import (
	"log/slog"
	"net"
	"net/http"
	"net/netip"
	"net/url"
	"slices"
	"strings"

	"example.com/mq/internal/net/wsconn"
)

// Handler returns a handler that serves MQTT over WebSocket, on any path.
//
// A browser lets any web page open a WebSocket to any address, loopback too. So
// a request that names its origin is refused, unless the page is on the user's
// own machine or the broker's, or is one of origins. Those have the form
// "https://app.example", and "*" allows all.
func (b *Broker) Handler(origins ...string) http.Handler {
	origins = slices.Clone(origins)
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if origin := r.Header.Get("Origin"); origin != "" && !isOwnOrigin(origin, r) && !isListed(origin, origins) {
			b.mu.Lock()
			b.countRefusal(OpConnect, "origin")
			b.report.Log(slog.LevelWarn, "refused a web page whose origin is not allowed", "origin", origin, "address", r.RemoteAddr)
			b.mu.Unlock()
			http.Error(w, "this origin may not connect", http.StatusForbidden)
			return
		}
		b.awaitRoomToOpen()
		nc, err := wsconn.Accept(w, r)
		if err != nil {
			return // Accept has answered the request
		}
		_ = b.serveConn(nc) // if the broker is shutting down, the client sees the connection close
	})
}

func isListed(origin string, origins []string) bool {
	return slices.ContainsFunc(origins, func(allowed string) bool {
		return allowed == "*" || wsconn.CanonicalOrigin(allowed) == wsconn.CanonicalOrigin(origin)
	})
}

func isOwnOrigin(origin string, r *http.Request) bool {
	page, err := url.Parse(origin)
	if err != nil || page.Hostname() == "" {
		return false
	}
	if isLoopback(page.Hostname()) {
		return true
	}
	// On loopback, a matching name proves nothing: a foreign page can point its
	// own name at 127.0.0.1.
	local, _ := r.Context().Value(http.LocalAddrContextKey).(*net.TCPAddr)
	return local != nil && !local.IP.IsLoopback() && strings.EqualFold(page.Hostname(), (&url.URL{Host: r.Host}).Hostname())
}

func isLoopback(host string) bool {
	if ip, err := netip.ParseAddr(host); err == nil {
		return ip.IsLoopback()
	}
	return strings.HasSuffix("."+strings.ToLower(host), ".localhost")
}
