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
	case o.RequireCert && o.CAFile == "" && o.CAPath == "":
		return nil, errors.New("--require-cert needs --cafile, the authority that signs the clients' certificates")
	}
	trusted, err := o.authorities(tlsfile.ForClients)
	if err != nil {
		return nil, err
	}
	checksClients := o.RequireCert || !o.LikeOpenSSL
	if trusted.Flaw != nil && checksClients { // an authority that was left out would lock its clients out
		return nil, trusted.Flaw
	}
	config, flaw, err := o.load()
	if err != nil || flaw != nil {
		return nil, cmp.Or(err, flaw)
	}
	if err := checkSuitesFit(config); err != nil {
		return nil, err
	}
	if o.LikeOpenSSL {
		completeChain(&config.Certificates[0], trusted.Trusted)
	}
	if !checksClients {
		return config, nil
	}
	if o.LikeOpenSSL {
		if err := checkRooted(trusted.Trusted); err != nil {
			return nil, err
		}
	}
	if o.CRLFile != "" {
		lists, err := tlsfile.ReadRevocations(o.CRLFile)
		if err != nil {
			return nil, err
		}
		config.VerifyConnection = func(state tls.ConnectionState) error { return lists.Check(state.VerifiedChains) }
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
	// Only weak suites are checked: one is named for a particular device, while the others
	// are often copied in lists that cover every kind of key.
	own := config.Certificates[0]
	unusable := filterSuites(suitesOf(config.CipherSuites), func(s suite) bool { return s.isWeak() && !s.fits(own) })
	if len(unusable) > 0 {
		warnings = append(warnings, describeMisfit(unusable, own))
	}
	// A pool does not give its certificates back, so the file is read again, which a pipe does not allow.
	info, err := os.Stat(o.CAFile)
	if err != nil || !info.Mode().IsRegular() || config.ClientCAs == nil {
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
// connections whose certificates the new authorities do not cover or have revoked, and counts them.
func (s *ServerTLS) Use(config *tls.Config) (closed int) {
	var toCheck map[net.Conn][]*x509.Certificate
	s.mu.Lock()
	if s.config != nil && (!s.config.ClientCAs.Equal(config.ClientCAs) || config.VerifyConnection != nil) {
		toCheck = maps.Clone(s.certified)
	}
	s.config = config
	s.mu.Unlock()
	for conn, chain := range toCheck {
		if verifyClient(chain, config) == nil {
			continue
		}
		err := conn.Close()
		if err == nil {
			closed++
		}
	}
	return closed
}

func verifyClient(chain []*x509.Certificate, config *tls.Config) error {
	intermediates := x509.NewCertPool()
	for _, c := range chain[1:] {
		intermediates.AddCert(c)
	}
	chains, err := chain[0].Verify(x509.VerifyOptions{
		Roots: config.ClientCAs, Intermediates: intermediates, KeyUsages: []x509.ExtKeyUsage{x509.ExtKeyUsageClientAuth},
	})
	if err != nil || config.VerifyConnection == nil {
		return err
	}
	return config.VerifyConnection(tls.ConnectionState{VerifiedChains: chains})
}

// handshakeFailureAlert is the record of TLS 1.2 for the fatal alert 40.
const handshakeFailureAlert = "\x15\x03\x03\x00\x02\x02\x28"

// listenerConfig is for a listener that speaks an application protocol. Go checks
// a resumed session against the authorities that the handshake is given here.
func (s *ServerTLS) listenerConfig(protocol string) *tls.Config {
	return &tls.Config{GetConfigForClient: func(hello *tls.ClientHelloInfo) (*tls.Config, error) {
		s.mu.Lock()
		original := s.config
		s.mu.Unlock()
		config := original.Clone()
		if err := checkSuitesOffered(hello, config); err != nil {
			// Send the right alert first, since Go would report an error from here as an internal one.
			_, _ = hello.Conn.Write([]byte(handshakeFailureAlert))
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
			current := s.remember(conn, state.PeerCertificates)
			switch {
			case current != original: // there was a reload during the handshake
				return verifyClient(state.PeerCertificates, current)
			case current.VerifyConnection != nil:
				return current.VerifyConnection(state)
			}
			return nil
		}
		return config, nil
	}}
}

// remember records a connection's certificates, for Use to check again, and returns the current configuration.
func (s *ServerTLS) remember(conn net.Conn, chain []*x509.Certificate) *tls.Config {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.certified == nil {
		s.certified = map[net.Conn][]*x509.Certificate{}
	}
	s.certified[conn] = chain
	if len(s.certified) >= s.sweepAt {
		maps.DeleteFunc(s.certified, func(c net.Conn, _ []*x509.Certificate) bool { return isClosed(c) })
		s.sweepAt = 2*len(s.certified) + 64
	}
	return s.config
}

func isClosed(conn net.Conn) bool {
	raw, err := conn.(syscall.Conn).SyscallConn()
	return err != nil || raw.Control(func(uintptr) {}) != nil
}
