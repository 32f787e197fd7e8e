package transport

import (
	"bytes"
	"crypto/x509"
	"errors"
	"fmt"
	"slices"
	"strings"

	"example.com/mq/internal/net/tlsfile"
)

// verifyChain returns the path from the broker's certificate to a trusted authority.
func verifyChain(shown []*x509.Certificate, trusted *tlsfile.Authorities) ([]*x509.Certificate, error) {
	leaf, intermediates := shown[0], x509.NewCertPool()
	for _, certificate := range shown[1:] {
		intermediates.AddCert(certificate)
	}
	chains, err := leaf.Verify(x509.VerifyOptions{Roots: trusted.Pool, Intermediates: intermediates})
	if err == nil {
		// A chain to one of the system's authorities has not met the trust settings in the files yet.
		if err := trusted.CheckTrust(chains[0]); err != nil {
			return nil, fmt.Errorf("its certificate is not trusted: %w", err)
		}
		return chains[0], nil
	}
	if _, unknown := errors.AsType[x509.UnknownAuthorityError](err); unknown {
		return nil, findBreak(shown, trusted)
	}
	if errors.Is(err, x509.UnhandledCriticalExtension{}) {
		for _, c := range slices.Concat(shown, issuersOf(shown[len(shown)-1], trusted.Trusted)) {
			if len(c.UnhandledCriticalExtensions) > 0 {
				return nil, fmt.Errorf("the certificate of %q has a critical extension that mq cannot check, %v",
					c.Subject, c.UnhandledCriticalExtensions[0])
			}
		}
	}
	return nil, fmt.Errorf("its certificate is not valid: %w", err)
}

func issuersOf(c *x509.Certificate, among []*x509.Certificate) []*x509.Certificate {
	return slices.DeleteFunc(slices.Clone(among), func(other *x509.Certificate) bool {
		return other == c || !bytes.Equal(other.RawSubject, c.RawIssuer)
	})
}

// maxChain bounds the search for a cause, since the broker chooses what it shows.
const maxChain = 10

// findBreak finds out what broke the chain, by following the issuers' names up from the broker's
// certificate. Go says "unknown authority" whatever the cause was.
func findBreak(shown []*x509.Certificate, trusted *tlsfile.Authorities) error {
	if err := trusted.CheckTrust(shown); err != nil {
		return fmt.Errorf("its certificate is not trusted: %w", err)
	}
	c := shown[0]
	candidates := slices.Concat(trusted.Trusted, shown[1:min(len(shown), maxChain)])
	for range maxChain {
		issuers := issuersOf(c, candidates)
		if len(issuers) == 0 {
			break
		}
		signer := slices.IndexFunc(issuers, func(issuer *x509.Certificate) bool { return c.CheckSignatureFrom(issuer) == nil })
		if signer < 0 {
			return explainSignature(c, issuers[0])
		}
		c = issuers[signer]
	}
	if cause := trusted.WhyLacks(c.RawIssuer); cause != nil {
		return fmt.Errorf("its certificate is signed by an unknown authority, %q, which may be the one that was left out: %w",
			c.Issuer, cause)
	}
	return fmt.Errorf("its certificate is signed by an unknown authority, %q; give that CA's certificate with --cafile", c.Issuer)
}

func explainSignature(c, issuer *x509.Certificate) error {
	if err := tlsfile.CheckKey(issuer); err != nil {
		return fmt.Errorf("its certificate cannot be checked: %w", err)
	}
	err := c.CheckSignatureFrom(issuer)
	_, insecure := errors.AsType[x509.InsecureAlgorithmError](err)
	switch {
	case errors.Is(err, x509.ConstraintViolationError{}):
		return fmt.Errorf("its certificate is signed by %q, which is not marked as an authority; that certificate needs "+
			"basicConstraints CA:TRUE, and keyCertSign in its keyUsage if it has one", issuer.Subject)
	case insecure:
		return fmt.Errorf("the certificate of %q is signed with %v, which can be forged; have it signed again with SHA-256",
			c.Subject, c.SignatureAlgorithm)
	case errors.Is(err, x509.ErrUnsupportedAlgorithm):
		return fmt.Errorf("the certificate of %q is signed with %s, which mq cannot check; have it signed again with plain SHA-256",
			c.Subject, tlsfile.SignatureAlgorithm(c))
	}
	return fmt.Errorf("its certificate is signed by an unknown authority, %q, which has the name of a known one but another key; "+
		"give that CA's present certificate with --cafile", c.Issuer)
}

// verifyName makes Go's check, and has OpenSSL's rule for a certificate with no
// DNS names: its common name counts. Most guides to mosquitto make such ones.
func verifyName(chain []*x509.Certificate, host string) error {
	leaf := *chain[0]
	// Go does not hold a common name to an authority's limits on names.
	limited := slices.ContainsFunc(chain, func(c *x509.Certificate) bool {
		return len(c.PermittedDNSDomains)+len(c.ExcludedDNSDomains)+len(c.PermittedIPRanges)+len(c.ExcludedIPRanges) > 0
	})
	if name := leaf.Subject.CommonName; len(leaf.DNSNames) == 0 && name != "" && !limited {
		leaf.DNSNames = []string{name}
		if len(leaf.IPAddresses) == 0 && strings.EqualFold(name, host) { // it may be an IP address
			return nil
		}
	}
	if leaf.VerifyHostname(host) == nil {
		return nil
	}
	names := slices.Clone(leaf.DNSNames)
	for _, ip := range leaf.IPAddresses {
		names = append(names, ip.String())
	}
	if len(names) == 0 {
		return fmt.Errorf("its certificate has no host name; it needs %q as an alternative name", host)
	}
	return fmt.Errorf("its certificate is for the host name %q, not %q; connect with a name that it holds",
		strings.Join(names, ", "), host)
}
