package transport

import (
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"slices"
	"strings"
)

// A suite is a cipher suite of TLS 1.2.
type suite struct{ *tls.CipherSuite }

func allSuites() (all []suite) {
	for _, s := range slices.Concat(tls.CipherSuites(), tls.InsecureCipherSuites()) {
		if slices.Contains(s.SupportedVersions, tls.VersionTLS12) {
			all = append(all, suite{s})
		}
	}
	return all
}

// suitesOf returns the suites with these ids, and ignores an id that mq does not have.
func suitesOf(ids []uint16) []suite {
	return filterSuites(allSuites(), func(s suite) bool { return slices.Contains(ids, s.ID) })
}

func filterSuites(suites []suite, wanted func(suite) bool) []suite {
	return slices.DeleteFunc(slices.Clone(suites), func(s suite) bool { return !wanted(s) })
}

func (s suite) isWeak() bool { return s.Insecure }

func (s suite) isDefault() bool { return !s.Insecure }

// fits reports whether a server can use the suite with its certificate.
func (s suite) fits(c tls.Certificate) bool {
	isRSA := c.Leaf.PublicKeyAlgorithm == x509.RSA
	return isRSA == strings.Contains(s.Name, "_RSA_")
}

var openSSLName = strings.NewReplacer("TLS_RSA_WITH_", "", "TLS_", "", "_WITH", "", "3DES_EDE_CBC", "DES-CBC3", "RC4_128", "RC4",
	"AES_", "AES", "_CBC", "", "POLY1305_SHA256", "POLY1305", "_", "-")

// String is OpenSSL's name.
func (s suite) String() string { return openSSLName.Replace(s.Name) }

func joinSuites(suites []suite) string {
	names := make([]string, len(suites))
	for i, s := range suites {
		names[i] = s.String()
	}
	return strings.Join(names, ":")
}

func suiteIDs(suites []suite) []uint16 {
	ids := make([]uint16, len(suites))
	for i, s := range suites {
		ids[i] = s.ID
	}
	return ids
}

// parseSuites takes OpenSSL's names, the standard ones, and DEFAULT for all that are not weak.
func parseSuites(list string) ([]uint16, error) {
	var ids []uint16
	for _, name := range strings.FieldsFunc(list, func(r rune) bool { return strings.ContainsRune(":, ", r) }) {
		named := filterSuites(allSuites(), func(s suite) bool {
			isNamed := strings.EqualFold(name, s.Name) || strings.EqualFold(name, s.String())
			return isNamed || strings.EqualFold(name, "DEFAULT") && s.isDefault()
		})
		if len(named) == 0 {
			return nil, fmt.Errorf("--ciphers: %q is not a TLS 1.2 suite that mq has; name each one, as in ECDHE-RSA-AES256-GCM-SHA384, "+
				"or add to the usual ones, as in DEFAULT:AES128-SHA", name)
		}
		ids = append(ids, suiteIDs(named)...)
	}
	if len(ids) == 0 {
		return nil, errors.New("--ciphers names no suite")
	}
	return ids, nil
}

// CipherNames lists what --ciphers takes.
func CipherNames() []string { return strings.Split("DEFAULT:"+joinSuites(allSuites()), ":") }

// WeakCiphersWarning is "" unless the options allow a weak suite.
func (o TLSOptions) WeakCiphersWarning() string {
	if o.Ciphers == "" {
		return ""
	}
	ids, _ := parseSuites(o.Ciphers) // load reports a faulty list
	weak := filterSuites(suitesOf(ids), suite.isWeak)
	if len(weak) == 0 {
		return ""
	}
	return fmt.Sprintf("--ciphers allows weak encryption, %s; keep it only for a peer that has nothing better", joinSuites(weak))
}

// checkSuitesFit fails if a server's list leaves no suite for its certificate.
func checkSuitesFit(config *tls.Config) error {
	named := suitesOf(config.CipherSuites)
	if len(named) == 0 || slices.ContainsFunc(named, func(s suite) bool { return s.fits(config.Certificates[0]) }) {
		return nil
	}
	return fmt.Errorf("no client of TLS 1.2 could connect: %s", describeMisfit(named, config.Certificates[0]))
}

func describeMisfit(suites []suite, c tls.Certificate) string {
	needed := x509.RSA
	if c.Leaf.PublicKeyAlgorithm == x509.RSA {
		needed = x509.ECDSA
	}
	return fmt.Sprintf("--ciphers %s needs a certificate with an %v key, and that of --cert is %v",
		joinSuites(suites), needed, c.Leaf.PublicKeyAlgorithm)
}

// checkSuitesOffered fails if a TLS 1.2 client offers none of the server's suites. The error
// names the suites that would let it in, where Go's own would give only their numbers.
func checkSuitesOffered(hello *tls.ClientHelloInfo, config *tls.Config) error {
	if slices.Contains(hello.SupportedVersions, tls.VersionTLS13) || !slices.Contains(hello.SupportedVersions, config.MinVersion) {
		return nil
	}
	offered := suitesOf(hello.CipherSuites)
	usable := filterSuites(offered, func(s suite) bool { return s.fits(config.Certificates[0]) })
	allowed := filterSuites(usable, func(s suite) bool {
		return slices.Contains(config.CipherSuites, s.ID) || config.CipherSuites == nil && s.isDefault()
	})
	switch {
	case len(offered) == 0 || len(allowed) > 0:
		return nil
	case len(usable) == 0:
		return fmt.Errorf("no cipher suite in common: the client has %s, and none of them works with the %v key of --cert",
			joinSuites(offered), config.Certificates[0].Leaf.PublicKeyAlgorithm)
	}
	return fmt.Errorf("no cipher suite in common: the client has %s; to let it in, add one of them to --ciphers", joinSuites(usable))
}
