package transport

import (
	"cmp"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"maps"
	"net"
	"os"
	"slices"
	"sync"
	"syscall"

	"example.com/mq/internal/net/tlsfile"
)

// ServerConfig reads a server's files.
func (o TLSOptions) ServerConfig() (*tls.Config, error) {
	switch {
	case o.CertFile == "":
		return nil, errors.New("TLS needs --cert and --key")
	case o.RequireCert && o.CAFile == "":
		return nil, errors.New("--require-cert needs --cafile, the authority that signs the clients' certificates")
	}
	trusted, err := o.authorities(tlsfile.ForClients)
	if err != nil {
		return nil, err
	}
	if trusted.Flaw != nil { // half a bundle would lock out half the clients
		return nil, trusted.Flaw
	}
	config, flaw, err := o.load()
	if err != nil || flaw != nil {
		return nil, cmp.Or(err, flaw)
	}
	if err := checkSuitesFit(config); err != nil {
		return nil, err
	}
	config.ClientCAs = trusted.Pool
	if o.RequireCert {
		config.ClientAuth = tls.RequireAndVerifyClientCert
	} else if trusted.Pool != nil {
		config.ClientAuth = tls.VerifyClientCertIfGiven
	}
	return config, nil
}

// ServerWarnings lists what a [TLSOptions.ServerConfig] names and cannot use.
func (o TLSOptions) ServerWarnings(config *tls.Config) (warnings []string) {
	// A weak suite is named for one device, while the others come in lists for any key.
	own := config.Certificates[0]
	unusable := keep(suitesOf(config.CipherSuites), func(s suite) bool { return s.isWeak() && !s.fits(own) })
	if len(unusable) > 0 {
		warnings = append(warnings, describeMisfit(unusable, own))
	}
	// A pool does not give its certificates back, and a pipe cannot be read again.
	info, err := os.Stat(o.CAFile)
	if err != nil || !info.Mode().IsRegular() {
		return warnings
	}
	trusted, err := o.authorities(tlsfile.ForClients)
	if err != nil {
		return warnings
	}
	for _, authority := range trusted.Trusted {
		if err := tlsfile.CheckKey(authority); err != nil {
			warnings = append(warnings, fmt.Sprintf("an authority in %s can let no client in: %v", o.CAFile, err))
		}
	}
	return warnings
}

// ServerTLS is the TLS of some listeners, which can change while they run.
type ServerTLS struct {
	mu     sync.Mutex
	config *tls.Config
	// certified holds the connections that showed a certificate. The closed ones
	// are swept out when it has grown to sweepAt.
	certified map[net.Conn][]*x509.Certificate
	sweepAt   int
}

// Use applies a [TLSOptions.ServerConfig] to every later handshake. It closes the
// connections whose certificates the new authorities do not cover, and counts them.
func (s *ServerTLS) Use(config *tls.Config) (closed int) {
	var doubtful map[net.Conn][]*x509.Certificate
	s.mu.Lock()
	if s.config != nil && !s.config.ClientCAs.Equal(config.ClientCAs) {
		doubtful = maps.Clone(s.certified)
	}
	s.config = config
	s.mu.Unlock()
	for conn, chain := range doubtful {
		if verifyClient(chain, config.ClientCAs) != nil && conn.Close() == nil {
			closed++
		}
	}
	return closed
}

func verifyClient(chain []*x509.Certificate, roots *x509.CertPool) error {
	between := x509.NewCertPool()
	for _, c := range chain[1:] {
		between.AddCert(c)
	}
	_, err := chain[0].Verify(x509.VerifyOptions{Roots: roots, Intermediates: between, KeyUsages: []x509.ExtKeyUsage{x509.ExtKeyUsageClientAuth}})
	return err
}

// handshakeFailureAlert is the record of TLS 1.2 for the fatal alert 40.
const handshakeFailureAlert = "\x15\x03\x03\x00\x02\x02\x28"

// listenerConfig is for a listener that speaks an application protocol. Go checks
// a resumed session against the authorities that the handshake is given here.
func (s *ServerTLS) listenerConfig(protocol string) *tls.Config {
	return &tls.Config{GetConfigForClient: func(hello *tls.ClientHelloInfo) (*tls.Config, error) {
		s.mu.Lock()
		config := s.config.Clone()
		s.mu.Unlock()
		if err := checkSuitesOffered(hello, config); err != nil {
			_, _ = hello.Conn.Write([]byte(handshakeFailureAlert)) // Go would call an error from here an internal one
			return nil, err
		}
		// Go refuses a client that offers only other protocols, such as a cloud's own
		// name for MQTT. So the protocol is named only to a client that asks for it.
		if slices.Contains(hello.SupportedProtos, protocol) {
			config.NextProtos = []string{protocol}
		}
		conn := hello.Conn
		config.VerifyConnection = func(state tls.ConnectionState) error {
			if len(state.VerifiedChains) == 0 {
				return nil
			}
			if roots := s.remember(conn, state.PeerCertificates); roots != config.ClientCAs { // they changed during the handshake
				return verifyClient(state.PeerCertificates, roots)
			}
			return nil
		}
		return config, nil
	}}
}

// remember returns the authorities of that moment.
func (s *ServerTLS) remember(conn net.Conn, chain []*x509.Certificate) *x509.CertPool {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.certified == nil {
		s.certified = map[net.Conn][]*x509.Certificate{}
	}
	if s.certified[conn] = chain; len(s.certified) >= s.sweepAt {
		maps.DeleteFunc(s.certified, func(c net.Conn, _ []*x509.Certificate) bool { return isClosed(c) })
		s.sweepAt = 2*len(s.certified) + 64
	}
	return s.config.ClientCAs
}

func isClosed(conn net.Conn) bool {
	raw, err := conn.(syscall.Conn).SyscallConn()
	return err != nil || raw.Control(func(uintptr) {}) != nil
}
