package tlsfile

import (
	"bytes"
	"cmp"
	"crypto/x509"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
)

// Authorities are the certificates that files name as trusted.
type Authorities struct {
	Pool *x509.CertPool
	// Trusted are those that the files added to Pool.
	Trusted []*x509.Certificate
	// Flaw says why the first block that could not be read was left out.
	Flaw error

	purpose  Purpose
	rejected []certificate // those whose trust settings rule out the purpose
}

// NewAuthorities returns a set that adds to pool.
func NewAuthorities(pool *x509.CertPool, purpose Purpose) *Authorities {
	return &Authorities{Pool: pool, purpose: purpose}
}

// AddFile fails unless the file has an authority that can be used.
func (a *Authorities) AddFile(path string) error {
	f, err := readPEM(path)
	if err != nil {
		return err
	}
	added, whyNot := a.add(f)
	if added == 0 {
		return cmp.Or(whyNot, f.lacks("certificate", "x509"))
	}
	return nil
}

// AddFolder reads every file in a folder, whatever its name.
func (a *Authorities) AddFolder(path string) error {
	entries, err := os.ReadDir(path)
	if err != nil {
		return err
	}
	return a.addEntries(path, entries)
}

// AddHashedFolder reads only the files that OpenSSL would, which have the names that
// 'openssl rehash' gives them. As there, the folder need not have any.
func (a *Authorities) AddHashedFolder(path string) error {
	entries, err := os.ReadDir(path)
	hashed := regexp.MustCompile(`^[0-9a-f]{8}\.[0-9]+$`)
	entries = slices.DeleteFunc(entries, func(entry os.DirEntry) bool { return !hashed.MatchString(entry.Name()) })
	if err != nil || len(entries) == 0 {
		return err
	}
	return a.addEntries(path, entries)
}

func (a *Authorities) addEntries(path string, entries []os.DirEntry) error {
	var total int
	var firstCause error
	for _, entry := range entries {
		name := filepath.Join(path, entry.Name())
		info, err := os.Stat(name)
		if err != nil || !info.Mode().IsRegular() { // opening a pipe could wait for ever
			continue
		}
		f, err := readPEM(name)
		if err != nil { // such folders also hold keys that only their owner may read
			firstCause = cmp.Or(firstCause, err)
			continue
		}
		added, whyNot := a.add(f)
		total += added
		firstCause = cmp.Or(firstCause, whyNot)
	}
	if total == 0 {
		return cmp.Or(firstCause, fmt.Errorf("%s holds no certificate in PEM form", path))
	}
	return nil
}

// add adds the usable authorities of a file. It returns their number, and why the first of the others was left out.
func (a *Authorities) add(f *pemFile) (added int, whyNot error) {
	a.Flaw = cmp.Or(a.Flaw, f.damage)
	whyNot = f.damage
	for _, c := range f.certificates() {
		switch {
		case c.fault != nil:
			a.Flaw = cmp.Or(a.Flaw, c.fault)
			whyNot = cmp.Or(whyNot, c.fault)
		case !c.trust.allow(a.purpose):
			a.rejected = append(a.rejected, c)
			whyNot = cmp.Or(whyNot, c.rejection())
		default:
			markOldRoot(c.parsed)
			a.Pool.AddCertWithConstraint(c.parsed, func(chain []*x509.Certificate) error {
				return a.CheckTrust(append(slices.Clip(chain), c.parsed))
			})
			a.Trusted = append(a.Trusted, c.parsed)
			added++
		}
	}
	return added, whyNot
}

// markOldRoot applies OpenSSL's rule for a root with no basic constraints: it is an
// authority if its key usage is to sign certificates.
func markOldRoot(c *x509.Certificate) {
	if !c.BasicConstraintsValid && c.KeyUsage&x509.KeyUsageCertSign != 0 && bytes.Equal(c.RawSubject, c.RawIssuer) {
		c.BasicConstraintsValid, c.IsCA, c.MaxPathLen = true, true, -1
	}
}

// CheckTrust fails if the trust settings in a file rule out a certificate of the chain.
func (a *Authorities) CheckTrust(chain []*x509.Certificate) error {
	for _, c := range a.rejected {
		if slices.ContainsFunc(chain, c.parsed.Equal) {
			return c.rejection()
		}
	}
	return nil
}

// WhyLacks says what kept an authority of that name out of the set, as far as it is known.
func (a *Authorities) WhyLacks(rawSubject []byte) error {
	for _, c := range a.rejected {
		if bytes.Equal(c.parsed.RawSubject, rawSubject) {
			return c.rejection()
		}
	}
	return a.Flaw
}

func (c certificate) rejection() error {
	return errors.New(c.place + ": this certificate's trust settings rule out this use; 'openssl x509 -in FILE -text' shows them")
}
