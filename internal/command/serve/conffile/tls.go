package conffile

import (
	"cmp"
	"crypto/tls"

	"example.com/mq/internal/connect/host"
	"example.com/mq/internal/net/transport"
)

// planTLS turns TLS on for a listener that has a certificate.
func (r *reader) planTLS(s *section, l *host.Listener) {
	if !s.has("certfile") && !s.has("keyfile") {
		r.remarkOnPlain(s)
		return
	}
	flags := r.flags.TLS
	l.Endpoint.TLS = true
	l.TLS = transport.TLSOptions{
		CertFile: r.input(s, "certfile", flags.CertFile), KeyFile: r.input(s, "keyfile", flags.KeyFile),
		CAFile:      r.input(s, "cafile", flags.CAFile),
		RequireCert: flags.RequireCert || s.isTrue("require_certificate"),
		MinVersion:  r.minVersion(s, "tls_version"),
		Ciphers:     flags.Ciphers,
		LikeOpenSSL: true,
	}
	if flags.CAFile == "" {
		l.TLS.CAPath = r.input(s, "capath", "")
	}
	l.TLS.Passphrase = r.flags.Passphrase(l.TLS.KeyFile)
	if flags.Ciphers == "" && l.TLS.MinVersion < tls.VersionTLS13 {
		l.TLS.Ciphers = r.ciphers(s, "ciphers")
	}
	switch {
	case s.isTrue("use_identity_as_username"):
		l.Admission.NameFrom = host.CommonName
	case s.isTrue("use_subject_as_username"):
		l.Admission.NameFrom = host.Subject
	}
	switch {
	case l.TLS.CertFile == "":
		r.stop(s.line("keyfile"), "this listener needs a certfile too")
	case l.TLS.KeyFile == "":
		r.stop(s.line("certfile"), "this listener needs a keyfile too")
	case s.isTrue("require_certificate") && cmp.Or(l.TLS.CAFile, l.TLS.CAPath) == "":
		r.stop(s.line("require_certificate"), "this listener needs a cafile, the authority that signs the clients' certificates")
	}
	if l.TLS.RequireCert {
		l.TLS.CRLFile = r.input(s, "crlfile", "")
	}
}

// remarkOnPlain is for a listener with no certificate. Mosquitto 2.0.11 would run it without TLS, whatever else it says.
func (r *reader) remarkOnPlain(s *section) {
	const noTLS = "this listener has no certfile and keyfile, and so no TLS"
	for _, name := range []string{"cafile", "capath", "require_certificate"} {
		if s.has(name) && !s.has("psk_hint") && (name != "require_certificate" || s.isTrue(name)) {
			r.stop(s.line(name), noTLS+"; add them, or take out this line")
		}
	}
	for _, name := range []string{"use_identity_as_username", "use_subject_as_username"} {
		if s.isTrue(name) && !s.has("psk_hint") {
			r.note(s.line(name), noTLS+", so as in mosquitto this has no effect")
		}
	}
}

// minVersion returns zero for mq's default, TLS 1.2.
func (r *reader) minVersion(s *section, name string) uint16 {
	switch s.word(name) {
	case "tlsv1.3":
		return tls.VersionTLS13
	case "tlsv1.1":
		r.note(s.line(name), "mq needs TLS 1.2 or later")
	}
	return 0
}

func (r *reader) ciphers(s *section, name string) string {
	if !s.has(name) {
		return ""
	}
	list, err := transport.CiphersOfOpenSSL(s.text(name))
	if err != nil {
		r.stop(s.line(name), "%v", err)
	}
	return list
}
