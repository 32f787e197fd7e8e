package host

import (
	"errors"
	"fmt"
	"slices"

	"example.com/mq/internal/access/acl"
)

// Files returns the paths that [Server.Reload] reads.
func (o *Options) Files() (paths []string) {
	named := []string{o.PasswordFile, o.ACLFile, o.TLS.CertFile, o.TLS.KeyFile, o.TLS.CAFile}
	for _, l := range o.Listeners {
		named = append(named, l.Admission.PasswordFile, l.TLS.CertFile, l.TLS.KeyFile, l.TLS.CAFile, l.TLS.CAPath, l.TLS.CRLFile)
	}
	for _, path := range named {
		if path != "" && !slices.Contains(paths, path) {
			paths = append(paths, path)
		}
	}
	return paths
}

// Reload reads the files again, and applies all of them or none. It returns how many
// connections it closed because their certificates are no longer trusted.
// It is for a server without Options.Listeners, and must not run beside itself or [Server.Warnings].
func (s *Server) Reload() (closed int, err error) {
	old := s.rules.(*policy)
	next, err := s.options.readPolicy(old.anonymous)
	if err != nil {
		return 0, err
	}
	var revoked []string
	if next.passwords != nil {
		revoked = old.passwords.Revoked(next.passwords)
	}
	s.Broker.SetAccess(next.access(s), revoked...)
	return s.use(next), nil
}

// Reconfigure is [Server.Reload] for a server with Options.Listeners. It takes their
// settings and the ACL from options, and nothing else.
func (s *Server) Reconfigure(options Options) (closed int, err error) {
	old := s.rules.(*listenerPolicy)
	isSame := func(a, b Listener) bool {
		return a.Binding == b.Binding && a.TLS.RequireCert == b.TLS.RequireCert && a.Admission.NameAsClientID == b.Admission.NameAsClientID
	}
	if !slices.EqualFunc(options.Listeners, old.options.Listeners, isSame) {
		return 0, errors.New("the listeners have changed, which needs a restart")
	}
	next, err := options.readListenerPolicy()
	if err != nil {
		return 0, err
	}
	s.listeners.Store(&options.Listeners)
	s.Broker.SetAccessFunc(next.access(s), old.revokedBy(next))
	return s.use(next), nil
}

// use puts the TLS of some rules in force, and returns how many connections that closed.
func (s *Server) use(next rules) (closed int) {
	s.rules = next
	for i := range s.tls {
		if config := next.tlsOf(i); config != nil {
			closed += s.tls[i].Use(config)
		}
	}
	return closed
}

// Warnings says what is odd in the files that are in force. It names up to maxRules
// of the ACL's odd rules, and counts the rest.
func (s *Server) Warnings(maxRules int) []string {
	if p, ok := s.rules.(*policy); ok {
		p.options.Endpoints = s.Endpoints // with the real ports
	}
	return s.rules.warnings(maxRules)
}

func (p *policy) warnings(maxRules int) (warnings []string) {
	o := &p.options
	if e, found := p.unusableListener(o.Endpoints); found {
		warnings = append(warnings, fmt.Sprintf("%s has no users, so nobody can connect to %v", o.PasswordFile, e))
	}
	if p.tls != nil {
		warnings = append(warnings, o.TLS.ServerWarnings(p.tls)...)
	}
	warnings = append(warnings, ruleWarnings(p.guard, o.ACLFile, maxRules)...)
	if p.guard != nil && p.guard.NamesUsers() && !p.provesNames() {
		warnings = append(warnings, o.ACLFile+" has rules for users, but without --password-file or --cafile every client is anonymous")
	}
	return warnings
}

// ruleWarnings takes a nil guard for no ACL.
func ruleWarnings(guard *acl.Guard, path string, maxRules int) (warnings []string) {
	if guard == nil {
		return nil
	}
	for _, warning := range guard.Warnings[:min(len(guard.Warnings), maxRules)] {
		warnings = append(warnings, warning.Error())
	}
	if more := len(guard.Warnings) - maxRules; more > 0 {
		warnings = append(warnings, fmt.Sprintf("%s has %d more such rules", path, more))
	}
	return warnings
}
