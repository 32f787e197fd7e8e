package host

import (
	"context"
	"crypto/x509"
	"encoding/asn1"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"example.com/mq/internal/access/artemis"
	"example.com/mq/internal/mqtt/wire"
	"example.com/mq/pkg/embedbroker"
)

// An Admission says who gets in on one listener, by mosquitto's rules.
type Admission struct {
	// Anonymous lets in a client with no user name. Without a password file, it lets in one with any name too.
	Anonymous    bool
	PasswordFile string
	// NameFrom takes the user name from the client's certificate. The two fields above then play no part.
	NameFrom CertificatePart

	// NameAsClientID gives a client its user name for an id, and refuses one with no name.
	NameAsClientID bool
	NeedsClientID  bool
	ClientIDPrefix string
	// Refused has the bit 1<<N for each protocol level N that is not accepted.
	Refused uint8
	// MaxKeepAlive refuses an MQTT 3 client that asks for more, since it cannot be told to use less.
	MaxKeepAlive time.Duration
}

// A CertificatePart is what names the holder of a certificate.
type CertificatePart string

// The parts. The zero value is none.
const (
	CommonName CertificatePart = "common name"
	Subject    CertificatePart = "subject"
)

// checkConnect applies the rules that are not about who the client is.
func (a Admission) checkConnect(c embedbroker.Credentials) error {
	switch {
	case a.Refused&(1<<c.Version) != 0:
		return fmt.Errorf("this listener does not accept MQTT %v", wire.Version(c.Version))
	case c.AssignedID && (a.NeedsClientID || a.ClientIDPrefix != ""):
		return errors.New("a client id is needed")
	case !strings.HasPrefix(c.ClientID, a.ClientIDPrefix):
		return errors.New("the client id does not start as clientid_prefixes says")
	case a.MaxKeepAlive > 0 && wire.Version(c.Version) != wire.V5 && (c.KeepAlive == 0 || c.KeepAlive > a.MaxKeepAlive):
		return fmt.Errorf("the keep-alive must be between 1s and %v", a.MaxKeepAlive)
	}
	return nil
}

// identify returns the client's user name, or "" for an anonymous one.
func (p *listenerPolicy) identify(ctx context.Context, a Admission, c embedbroker.Credentials) (string, error) {
	switch {
	case a.NameFrom != "":
		return a.NameFrom.of(c.Certificate)
	case a.NameAsClientID && c.Username == "":
		return "", errors.New("this listener takes the user name for the client id, so a name is needed")
	case a.PasswordFile != "" && c.HasUsername:
		return c.Username, p.passwords[a.PasswordFile].Check(ctx, c.Username, c.Password)
	case !a.Anonymous:
		return "", errAnonymous
	case p.guard == nil: // No rule depends on the name.
		return "", nil
	case c.HasUsername && c.Username == "": // mosquitto would not give it the rules for anonymous clients
		return "", errors.New("the user name is empty; send a name, or none")
	}
	return c.Username, nil
}

// clientIDOf returns "" to leave a client its own id.
func (a Admission) clientIDOf(c embedbroker.Credentials) string {
	switch {
	case !a.NameAsClientID:
		return ""
	case a.NameFrom == "":
		return c.Username
	}
	name, _ := a.NameFrom.of(c.Certificate) // identify refuses a client with none
	return name
}

func (part CertificatePart) of(c *x509.Certificate) (name string, err error) {
	switch {
	case c == nil:
		return "", errors.New("this listener takes the user name from a certificate, and has none")
	case part == Subject:
		name, err = artemis.OpenSSLSubject(c.RawSubject)
	default:
		name = firstCommonName(c)
	}
	if err != nil || name == "" || !wire.ValidText([]byte(name)) {
		return "", fmt.Errorf("the certificate has no %s that can be a user name", part)
	}
	return name, nil
}

// firstCommonName is the one that mosquitto takes. Go's Subject.CommonName is the last.
func firstCommonName(c *x509.Certificate) string {
	for _, attribute := range c.Subject.Names {
		if slices.Equal(attribute.Type, asn1.ObjectIdentifier{2, 5, 4, 3}) {
			name, _ := attribute.Value.(string)
			return name
		}
	}
	return ""
}

// isNarrowerThan reports whether a could refuse a client that old has let in.
func (a Admission) isNarrowerThan(old Admission) bool {
	old.Anonymous = old.Anonymous || a.Anonymous
	return a != old
}
