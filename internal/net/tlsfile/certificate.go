package tlsfile

import (
	"cmp"
	"crypto/ecdsa"
	"crypto/ed25519"
	"crypto/elliptic"
	"crypto/rsa"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/asn1"
	"errors"
	"fmt"
	"slices"
	"strings"
)

// A certificate is one block of a file.
type certificate struct {
	place  string
	der    []byte
	parsed *x509.Certificate // nil if there is a fault
	fault  error
	trust  trustSettings
}

// trustSettings follow the certificate in OpenSSL's TRUSTED CERTIFICATE block.
type trustSettings struct {
	Trusted  []asn1.ObjectIdentifier `asn1:"optional"`
	Rejected []asn1.ObjectIdentifier `asn1:"optional,tag:0"`
}

// A Purpose is what an authority is trusted to vouch for. It is an extended key usage.
type Purpose string

// The purposes of TLS.
const (
	ForServers Purpose = "1.3.6.1.5.5.7.3.1"
	ForClients Purpose = "1.3.6.1.5.5.7.3.2"
	forAny     Purpose = "2.5.29.37.0"
)

func (t trustSettings) allow(purpose Purpose) bool {
	covers := func(id asn1.ObjectIdentifier) bool {
		return Purpose(id.String()) == purpose || Purpose(id.String()) == forAny
	}
	return !slices.ContainsFunc(t.Rejected, covers) && (t.Trusted == nil || slices.ContainsFunc(t.Trusted, covers))
}

func (f *pemFile) certificates() (found []certificate) {
	for _, b := range f.blocks {
		if b.Type != "CERTIFICATE" && b.Type != "X509 CERTIFICATE" && b.Type != "TRUSTED CERTIFICATE" {
			continue
		}
		c := certificate{place: b.place, der: b.Bytes}
		if err := c.parse(b.Type == "TRUSTED CERTIFICATE"); err != nil {
			c.fault = fmt.Errorf("%s: %w", b.place, Explain(err))
		}
		found = append(found, c)
	}
	return found
}

func (c *certificate) parse(hasTrust bool) (err error) {
	if hasTrust {
		var first asn1.RawValue
		settings, err := asn1.Unmarshal(c.der, &first)
		if err == nil && len(settings) > 0 {
			_, err = asn1.Unmarshal(settings, &c.trust)
		}
		if err != nil {
			return errors.New("this certificate or its trust settings are damaged")
		}
		c.der = first.FullBytes
	}
	c.parsed, err = x509.ParseCertificate(c.der)
	return err
}

const usableKeys = "it takes RSA of 1024 bits or more, P-256, P-384, P-521 and Ed25519"

// Explain puts Go's refusal to parse a certificate in the words of those who make
// one. It returns any other error as it is. Go gives these errors no types.
func Explain(err error) error {
	switch text := err.Error(); {
	case strings.Contains(text, "invalid ECDSA parameters"):
		return errors.New("the certificate has explicit curve parameters, and TLS needs a named curve; " +
			"convert its key with 'openssl ec -param_enc named_curve', and issue it again")
	case strings.Contains(text, "unsupported elliptic curve"):
		return errors.New("the certificate's key is on a curve that mq lacks; " + usableKeys)
	case strings.Contains(text, "invalid uncompressed public key"):
		return errors.New("the certificate's key is a compressed or invalid point, which mq cannot read; " +
			"convert the key with 'openssl ec -conv_form uncompressed', and issue the certificate again")
	}
	return err
}

// CheckKey reports a certificate whose kind of key Go's TLS does not have.
func CheckKey(c *x509.Certificate) error {
	var kind string
	switch key := c.PublicKey.(type) {
	case ed25519.PublicKey:
		return nil
	case *rsa.PublicKey:
		if key.N.BitLen() >= 1024 {
			return nil
		}
		kind = fmt.Sprintf("RSA of %d bits", key.N.BitLen())
	case *ecdsa.PublicKey:
		if key.Curve != elliptic.P224() {
			return nil
		}
		kind = "P-224"
	default:
		var info struct{ Algorithm pkix.AlgorithmIdentifier }
		_, _ = asn1.Unmarshal(c.RawSubjectPublicKeyInfo, &info) // it has been parsed once
		kind = algorithmName(info.Algorithm.Algorithm)
	}
	return fmt.Errorf("the key of %q is %s, which mq cannot use; %s", c.Subject, kind, usableKeys)
}

// SignatureAlgorithm names what c is signed with, also where Go does not know it.
func SignatureAlgorithm(c *x509.Certificate) string {
	if c.SignatureAlgorithm != x509.UnknownSignatureAlgorithm {
		return c.SignatureAlgorithm.String()
	}
	var signed struct {
		Content   asn1.RawValue
		Algorithm pkix.AlgorithmIdentifier
	}
	_, _ = asn1.Unmarshal(c.Raw, &signed) // it has been parsed once
	name := algorithmName(signed.Algorithm.Algorithm)
	if name == "RSA-PSS" {
		return name + " with a salt of another length than its hash"
	}
	return name
}

func algorithmName(id asn1.ObjectIdentifier) string {
	names := map[string]string{
		"1.2.840.113549.1.1.10": "RSA-PSS", "1.2.840.113549.1.1.14": "SHA224-RSA", "1.2.840.10045.4.3.1": "ECDSA-SHA224",
		"1.2.840.10040.4.1": "DSA", "1.3.101.110": "X25519", "1.3.101.113": "Ed448",
	}
	return cmp.Or(names[id.String()], "the algorithm "+id.String())
}
