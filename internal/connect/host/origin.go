package host

import (
	"net"
	"net/http"
	"slices"
)

// webHandler serves MQTT over WebSocket. A listener with Origins takes no other page, not even one on this machine.
func (s *Server) webHandler() http.Handler {
	if s.options.Listeners == nil {
		return s.Broker.Handler(s.options.Origins...)
	}
	anyPage := s.Broker.Handler("*")
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		address, _ := r.Context().Value(http.LocalAddrContextKey).(net.Addr)
		listener, found := s.listenerAt(address)
		allowed := (*s.listeners.Load())[listener].Origins
		origin := r.Header.Get("Origin")
		if !found || origin != "" && len(allowed) > 0 && !slices.Contains(allowed, origin) {
			s.options.Broker.Logger.Warn("refused a web page whose origin is not allowed", "origin", origin, "address", r.RemoteAddr)
			http.Error(w, "this origin may not connect", http.StatusForbidden)
			return
		}
		anyPage.ServeHTTP(w, r)
	})
}
