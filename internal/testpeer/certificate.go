package testpeer

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"math/big"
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
		IsCA: true, BasicConstraintsValid: true, KeyUsage: x509.KeyUsageCertSign | x509.KeyUsageCRLSign,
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

// IssueAuthority returns an intermediate authority.
func (c *Certificate) IssueAuthority(t testing.TB, name string) *Certificate {
	t.Helper()
	return sign(t, c, &x509.Certificate{
		Subject: pkix.Name{CommonName: name}, IsCA: true, BasicConstraintsValid: true, KeyUsage: x509.KeyUsageCertSign,
	})
}

// Revoke returns an authority's revocation list, in PEM form.
func (c *Certificate) Revoke(t testing.TB, revoked ...*Certificate) string {
	t.Helper()
	list := &x509.RevocationList{Number: big.NewInt(1), ThisUpdate: c.parsed.NotBefore, NextUpdate: c.parsed.NotAfter}
	for _, r := range revoked {
		entry := x509.RevocationListEntry{SerialNumber: r.parsed.SerialNumber, RevocationTime: list.ThisUpdate}
		list.RevokedCertificateEntries = append(list.RevokedCertificateEntries, entry)
	}
	der, err := x509.CreateRevocationList(rand.Reader, list, c.parsed, c.key)
	if err != nil {
		t.Fatal(err)
	}
	return string(pem.EncodeToMemory(&pem.Block{Type: "X509 CRL", Bytes: der}))
}
