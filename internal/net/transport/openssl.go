package transport

import (
	"bytes"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"slices"
)

// A server with TLSOptions.LikeOpenSSL differs in four ways. It asks for a client's certificate only
// if it requires one. It takes its own missing intermediates from the authorities. It reads only the
// hashed names of CAPath. And it trusts an intermediate authority only together with its root.
// A client also reads only the hashed names, and checks the authority even when Insecure.

func isRoot(c *x509.Certificate) bool { return bytes.Equal(c.RawSubject, c.RawIssuer) }

// chainAbove returns the chain above c, as far as the authorities have it.
func chainAbove(c *x509.Certificate, authorities []*x509.Certificate) (chain []*x509.Certificate) {
	for !isRoot(c) && len(chain) < maxChain {
		issuers := issuersOf(c, authorities)
		signer := slices.IndexFunc(issuers, func(issuer *x509.Certificate) bool { return c.CheckSignatureFrom(issuer) == nil })
		if signer < 0 {
			break
		}
		c = issuers[signer]
		chain = append(chain, c)
	}
	return chain
}

// completeChain is for a certificate that is alone in its file, as Let's Encrypt's cert.pem is.
func completeChain(own *tls.Certificate, authorities []*x509.Certificate) {
	if len(own.Certificate) > 1 {
		return
	}
	for _, issuer := range chainAbove(own.Leaf, authorities) {
		if !isRoot(issuer) {
			own.Certificate = append(own.Certificate, issuer.Raw)
		}
	}
}

// checkRooted fails for an authority whose clients Go would let in, and OpenSSL would not.
func checkRooted(authorities []*x509.Certificate) error {
	if len(authorities) == 0 {
		return errors.New("--capath has no certificate under a hashed name; run 'openssl rehash' on it")
	}
	for _, a := range authorities {
		if !isRoot(a) && !slices.ContainsFunc(chainAbove(a, authorities), isRoot) {
			return fmt.Errorf("the authority %.120q comes without its root, so mosquitto would refuse its clients; "+
				"add the root to --cafile, or take that authority out", a.Subject)
		}
	}
	return nil
}
