package host

import (
	"fmt"
	"slices"
)

// Files returns the paths that [Server.Reload] reads.
func (o *Options) Files() []string {
	paths := []string{o.PasswordFile, o.ACLFile, o.TLS.CertFile, o.TLS.KeyFile, o.TLS.CAFile}
	return slices.DeleteFunc(paths, func(path string) bool { return path == "" })
}

// Reload reads the files again, and applies all of them or none. It returns how many
// connections it closed because their certificates are no longer trusted.
// It must not run beside itself or [Server.Warnings].
func (s *Server) Reload() (closed int, err error) {
	next, err := s.options.readPolicy(s.policy.anonymous)
	if err != nil {
		return 0, err
	}
	var revoked []string
	if next.passwords != nil {
		revoked = s.policy.passwords.Revoked(next.passwords)
	}
	s.policy = next
	s.Broker.SetAccess(next.access(), revoked...)
	if next.tls != nil {
		closed = s.tls.Use(next.tls)
	}
	return closed, nil
}

// Warnings says what is odd in the files that are in force. It names up to maxRules
// of the ACL's odd rules, and counts the rest.
func (s *Server) Warnings(maxRules int) (warnings []string) {
	warn := func(format string, args ...any) { warnings = append(warnings, fmt.Sprintf(format, args...)) }
	p := s.policy
	if e, found := p.unusableListener(s.Endpoints); found {
		warn("%s has no users, so nobody can connect to %v", s.options.PasswordFile, e)
	}
	if p.tls != nil {
		warnings = append(warnings, s.options.TLS.ServerWarnings(p.tls)...)
	}
	if p.guard == nil {
		return warnings
	}
	rules := p.guard.Warnings
	for _, warning := range rules[:min(len(rules), maxRules)] {
		warn("%v", warning)
	}
	if more := len(rules) - maxRules; more > 0 {
		warn("%s has %d more such rules", s.options.ACLFile, more)
	}
	if p.guard.NamesUsers() && !p.provesNames() {
		warn("%s has rules for users, but without --password-file or --cafile every client is anonymous", s.options.ACLFile)
	}
	return warnings
}
