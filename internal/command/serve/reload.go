package host

import (
	"context"
	"fmt"
	"os"
	"os/signal"
	"slices"
	"strings"
	"syscall"
)

// A Notifier tells the operator.
type Notifier interface {
	Status(format string, args ...any)
	Warn(format string, args ...any)
	Error(err error)
}

// CatchHangups keeps each SIGHUP from now on for [Server.Watch].
func CatchHangups() <-chan os.Signal {
	hangups := make(chan os.Signal, 1)
	signal.Notify(hangups, syscall.SIGHUP)
	return hangups
}

// Watch warns of what is odd in the files, and reads them again at each hangup
// until ctx ends. It returns at once.
func (s *Server) Watch(ctx context.Context, hangups <-chan os.Signal, out Notifier) {
	s.warn(out)
	go func() {
		for {
			select {
			case <-hangups:
				s.reload(out)
			case <-ctx.Done():
				return
			}
		}
	}()
}

// maxWarnings is for one reading of the ACL. mq lint lists them all.
const maxWarnings = 10

func (s *Server) warn(out Notifier) {
	if e, found := s.gate.closedListener(s.Endpoints); found {
		out.Warn("%s has no users, so nobody can connect to %v", s.options.PasswordFile, e)
	}
	if s.gate.tls != nil {
		for _, warning := range s.options.TLS.ServerWarnings(s.gate.tls) {
			out.Warn("%s", warning)
		}
	}
	guard := s.gate.guard
	if guard == nil {
		return
	}
	for _, warning := range guard.Warnings[:min(len(guard.Warnings), maxWarnings)] {
		out.Warn("%v", warning)
	}
	if more := len(guard.Warnings) - maxWarnings; more > 0 {
		out.Warn("%s has %d more such rules", s.options.ACLFile, more)
	}
	if guard.NamesUsers() && !s.gate.provesNames() {
		out.Warn("%s has rules for users, but without --password-file or --cafile every client is anonymous", s.options.ACLFile)
	}
}

// reload applies all the files, or none.
func (s *Server) reload(out Notifier) {
	o := &s.options
	files := slices.DeleteFunc([]string{o.PasswordFile, o.ACLFile, o.TLS.CertFile, o.TLS.KeyFile, o.TLS.CAFile}, func(path string) bool { return path == "" })
	if len(files) == 0 {
		out.Status("nothing to reload: there is no password file, ACL or certificate")
		return
	}
	next, err := o.readGate(s.gate.anonymous)
	if s.reloadFailed.Store(err != nil); err != nil {
		out.Error(fmt.Errorf("the reload failed, and the old rules stay: %w", err))
		return
	}
	var revoked []string
	if next.passwords != nil {
		revoked = s.gate.passwords.Revoked(next.passwords)
	}
	s.gate = next
	s.Broker.SetAccess(next.access(), revoked...)
	if next.tls != nil {
		if closed := s.tls.Use(next.tls); closed > 0 {
			out.Warn("closed the connections whose certificates %s no longer covers: %d", o.TLS.CAFile, closed)
		}
	}
	s.warn(out)
	out.Status("reloaded %s", strings.Join(files, ", "))
}
