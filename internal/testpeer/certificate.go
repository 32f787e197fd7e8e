package testpeer

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"net"
	"os"
	"path/filepath"
	"testing"
	"time"
)

// A Certificate is a certificate and its key, as PEM files in a folder of their own.
type Certificate struct {
	File, KeyFile string

	parsed *x509.Certificate
	key    *ecdsa.PrivateKey
}

// NewAuthority returns a root authority. If domains are given, it may sign only for those.
func NewAuthority(t testing.TB, name string, domains ...string) *Certificate {
	t.Helper()
	return sign(t, nil, &x509.Certificate{
		Subject: pkix.Name{CommonName: name}, PermittedDNSDomains: domains,
		IsCA: true, BasicConstraintsValid: true, KeyUsage: x509.KeyUsageCertSign,
	})
}

// Issue returns a certificate for a client or a server. The alternative names are
// host names or IP addresses.
func (c *Certificate) Issue(t testing.TB, commonName string, alternatives ...string) *Certificate {
	t.Helper()
	template := &x509.Certificate{Subject: pkix.Name{CommonName: commonName}}
	for _, name := range alternatives {
		if ip := net.ParseIP(name); ip != nil {
			template.IPAddresses = append(template.IPAddresses, ip)
		} else {
			template.DNSNames = append(template.DNSNames, name)
		}
	}
	return sign(t, c, template)
}

// IssueTo returns a client's certificate with a whole subject.
func (c *Certificate) IssueTo(t testing.TB, subject pkix.Name) *Certificate {
	t.Helper()
	return sign(t, c, &x509.Certificate{Subject: subject})
}

// Flags returns --cert and --key, which clients and mq serve both take.
func (c *Certificate) Flags() []string { return []string{"--cert", c.File, "--key", c.KeyFile} }

func sign(t testing.TB, ca *Certificate, template *x509.Certificate) *Certificate {
	t.Helper()
	check := func(err error) {
		if err != nil {
			t.Fatal(err)
		}
	}
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	check(err)
	folder := t.TempDir()
	c := &Certificate{filepath.Join(folder, "cert.pem"), filepath.Join(folder, "key.pem"), template, key}
	if ca == nil {
		ca = c
	}
	template.NotBefore = time.Now().Add(-time.Hour)
	template.NotAfter = time.Now().Add(24 * time.Hour)
	der, err := x509.CreateCertificate(rand.Reader, template, ca.parsed, key.Public(), ca.key)
	check(err)
	c.parsed, err = x509.ParseCertificate(der)
	check(err)
	keyDER, err := x509.MarshalPKCS8PrivateKey(key)
	check(err)
	check(os.WriteFile(c.File, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: der}), 0o600))
	check(os.WriteFile(c.KeyFile, pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: keyDER}), 0o600))
	return c
}
