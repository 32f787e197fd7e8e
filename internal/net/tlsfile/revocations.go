package tlsfile

import (
	"bytes"
	"cmp"
	"crypto/x509"
	"crypto/x509/pkix"
	"fmt"
	"slices"
	"sync"
	"time"
)

// Revocations are the revocation lists of one file. They are safe for concurrent use.
type Revocations struct {
	path  string
	lists []*revocationList
}

type revocationList struct {
	*x509.RevocationList
	serials map[string]bool
	// signedBy remembers the answer for each authority, since a long list takes long to hash.
	signedBy sync.Map
}

// ReadRevocations fails at a list that it cannot apply in full.
func ReadRevocations(path string) (*Revocations, error) {
	f, err := readPEM(path)
	if err != nil {
		return nil, err
	}
	r := &Revocations{path: path}
	for _, b := range f.blocks {
		if b.Type != "X509 CRL" {
			continue
		}
		parsed, err := x509.ParseRevocationList(b.Bytes)
		if err != nil {
			return nil, fmt.Errorf("%s: %w; mq needs a list of version 2, which 'openssl ca -gencrl' makes once crlnumber is set", b.place, err)
		}
		if slices.ContainsFunc(parsed.Extensions, func(e pkix.Extension) bool { return e.Critical }) {
			return nil, fmt.Errorf("%s: this list has a critical extension, so it may be a partial one; give the authority's full list", b.place)
		}
		list := &revocationList{RevocationList: parsed, serials: map[string]bool{}}
		for _, entry := range parsed.RevokedCertificateEntries {
			list.serials[entry.SerialNumber.String()] = true
		}
		r.lists = append(r.lists, list)
	}
	if f.damage != nil || len(r.lists) == 0 {
		return nil, f.lacks("revocation list", "crl")
	}
	return r, nil
}

// Check fails unless the issuer of a verified certificate has a current list here, and the certificate is on none of its lists.
func (r *Revocations) Check(chains [][]*x509.Certificate) error {
	chain := chains[0]
	leaf, issuer := chain[0], chain[min(1, len(chain)-1)]
	now := time.Now()
	isCovered := false
	for _, list := range r.lists {
		if !list.isOf(issuer) {
			continue
		}
		if list.serials[leaf.SerialNumber.String()] {
			return fmt.Errorf("the certificate of %.120q is revoked in %s", leaf.Subject, r.path)
		}
		isCovered = isCovered || !now.Before(list.ThisUpdate) && !now.After(cmp.Or(list.NextUpdate, now))
	}
	if !isCovered {
		return fmt.Errorf("%s has no current list from the authority %.120q; renew it", r.path, issuer.Subject)
	}
	return nil
}

func (l *revocationList) isOf(issuer *x509.Certificate) bool {
	if !bytes.Equal(l.RawIssuer, issuer.RawSubject) {
		return false
	}
	signed, known := l.signedBy.Load(string(issuer.Raw))
	if !known {
		signed = l.CheckSignatureFrom(issuer) == nil
		l.signedBy.Store(string(issuer.Raw), signed)
	}
	return signed.(bool)
}
