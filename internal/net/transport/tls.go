package transport

import (
	"cmp"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"os"

	"example.com/mq/internal/net/tlsfile"
)

// TLSOptions are the TLS flags of a client or a server.
type TLSOptions struct {
	CAFile, CAPath    string
	CertFile, KeyFile string
	Passphrase        *tlsfile.Passphrase // of KeyFile, or nil
	Ciphers           string              // OpenSSL's names, with colons between them
	LikeOpenSSL       bool                // use the authorities as a mosquitto broker does; see openssl.go

	// For a client.
	SystemRoots bool // trust the system's authorities beside CAFile and CAPath; without those they are trusted anyway
	Insecure    bool // accept any host name; together with MinVersion or Ciphers, accept any authority too
	ALPN        string
	MinVersion  uint16
	KeyLog      string

	// For a server.
	RequireCert bool
	CRLFile     string // the authorities' revocation lists
}

// SkipsEveryCheck reports whether a client takes any certificate, as mosquitto 2.1 does with these flags.
func (o TLSOptions) SkipsEveryCheck() bool {
	return o.Insecure && !o.LikeOpenSSL && (o.MinVersion != 0 || o.Ciphers != "")
}

// client returns the configuration for connecting to an endpoint.
func (o TLSOptions) client(e Endpoint) (*tls.Config, error) {
	roots, err := o.authorities(tlsfile.ForServers)
	if err != nil {
		return nil, err
	}
	config, _, err := o.load()
	if err != nil {
		return nil, err
	}
	// The checks move to VerifyConnection, which also knows certificates that
	// have their name only in the subject.
	config.ServerName = cmp.Or(e.Host, "localhost")
	config.InsecureSkipVerify = true
	config.VerifyConnection = func(s tls.ConnectionState) error {
		if o.SkipsEveryCheck() {
			return nil
		}
		chain, err := verifyChain(s.PeerCertificates, roots)
		if err != nil || o.Insecure || e.Socket != "" { // a Unix socket has no host name
			return err
		}
		return verifyName(chain, config.ServerName)
	}
	if o.ALPN != "" {
		config.NextProtos = []string{o.ALPN}
	}
	if o.KeyLog != "" {
		config.KeyLogWriter, err = os.OpenFile(o.KeyLog, os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
		if err != nil {
			return nil, fmt.Errorf("--tls-keylog: %w", err)
		}
	}
	return config, nil
}

// load reads everything but the authorities. A flaw is a fault in the files that leaves them
// usable: a client goes on, and a server refuses to start.
func (o TLSOptions) load() (config *tls.Config, flaw, err error) {
	config = &tls.Config{MinVersion: cmp.Or(o.MinVersion, tls.VersionTLS12)}
	if (o.CertFile == "") != (o.KeyFile == "") {
		return nil, nil, errors.New("--cert and --key go together; if one file holds both, name it twice")
	}
	if o.Ciphers != "" {
		config.CipherSuites, err = parseSuites(o.Ciphers)
		if err != nil {
			return nil, nil, err
		}
	}
	if o.CertFile == "" {
		return config, nil, nil
	}
	pair, err := tlsfile.ReadPair(o.CertFile, o.KeyFile, o.Passphrase)
	if err != nil {
		return nil, nil, err
	}
	config.Certificates = []tls.Certificate{pair.Certificate}
	return config, pair.Flaw, nil
}

// authorities reads CAFile and CAPath. If neither is set, the result has a nil pool.
func (o TLSOptions) authorities(purpose tlsfile.Purpose) (trusted *tlsfile.Authorities, err error) {
	if o.CAFile == "" && o.CAPath == "" {
		return tlsfile.NewAuthorities(nil, purpose), nil
	}
	pool := x509.NewCertPool()
	if o.SystemRoots {
		pool, err = x509.SystemCertPool()
		if err != nil {
			return nil, err
		}
	}
	trusted = tlsfile.NewAuthorities(pool, purpose)
	if o.CAFile != "" {
		if err := trusted.AddFile(o.CAFile); err != nil {
			return nil, fmt.Errorf("--cafile: %w", err)
		}
	}
	if o.CAPath != "" {
		addFolder := trusted.AddFolder
		if o.LikeOpenSSL {
			addFolder = trusted.AddHashedFolder
		}
		if err := addFolder(o.CAPath); err != nil {
			return nil, fmt.Errorf("--capath: %w", err)
		}
	}
	return trusted, nil
}
