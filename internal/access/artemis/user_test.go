package artemis_test

import (
	"crypto/x509/pkix"
	"encoding/asn1"
	"testing"

	"example.com/mq/internal/access/artemis"
)

func TestUserKey(t *testing.T) {
	for _, c := range []struct {
		a, b string
		same bool
	}{
		{"CN=meter, OU=Plant, C=DE", "CN=meter,OU=Plant,C=DE", true},
		{" cn = a b + UID = 1 ", "userId=1+CN=a b", true},
		{"CN=a,OU=b,O=c", "O=c, OU=b, CN=a", true},
		{"E=a@b,DC=c", "1.2.840.113549.1.9.1=#1603614062,OID.0.9.2342.19200300.100.1.25=c", true},
		{"EMAILADDRESS=a@b", "emailAddress=a@b", true},
		{`O="a, b"`, `O=a\2C b`, true},
		{`O=a\, b`, `O = "a, b" `, true},
		{`L=K\C3\B6ln`, "L=Köln", true},
		{"CN=a,OU=b,O=c", "OU=b,CN=a,O=c", false},
		{"CN=a b", "CN=ab", false},
		{"CN=a", "CN=A", false},
		{"alice", "Alice", false},
		{"CN=a,O=b", "CN=a+O=b", false},
		{"CN=a,O=b", `CN=a\,O=b`, false},
		{`CN=a\, O=b`, `CN=a\,O=b`, false},
		{`CN="a, O=b"`, `CN="a,O=b"`, false},
		{`CN=a\ `, `CN=a\`, false},
		{`CN=a\ `, "CN=a", false},
		{`CN=\#0c0161`, "CN=a", false},
	} {
		if a, b := artemis.UserKey(c.a), artemis.UserKey(c.b); (a == b) != c.same {
			t.Errorf("%q has the key %q, and %q has %q", c.a, a, c.b, b)
		}
	}
}

func subjectOf(t *testing.T, name pkix.Name) string {
	t.Helper()
	raw, err := asn1.Marshal(name.ToRDNSequence())
	if err != nil {
		t.Skip(err)
	}
	subject, err := artemis.Subject(raw)
	if err != nil {
		t.Fatal(err)
	}
	return subject
}

func TestSubjectKeepsTheCertificatesOrder(t *testing.T) {
	domain, common := asn1.ObjectIdentifier{0, 9, 2342, 19200300, 100, 1, 25}, asn1.ObjectIdentifier{2, 5, 4, 3}
	subject := subjectOf(t, pkix.Name{ExtraNames: []pkix.AttributeTypeAndValue{
		{Type: domain, Value: "org"},
		{Type: domain, Value: "example"},
		{Type: common, Value: "Users"},
		{Type: common, Value: "Doe, J"},
		{Type: asn1.ObjectIdentifier{1, 2, 840, 113549, 1, 9, 1}, Value: "j@example.org"},
		{Type: asn1.ObjectIdentifier{1, 2, 3}, Value: "x"},
	}})
	const want = `1.2.3=x,emailAddress=j@example.org,CN=Doe\, J,CN=Users,DC=example,DC=org`
	if subject != want || artemis.CommonName(subject) != "Doe, J" {
		t.Errorf("%s, with the common name %q", subject, artemis.CommonName(subject))
	}
}

// FuzzSubject checks that no common name can be taken for another, or for more than one part of a subject.
func FuzzSubject(f *testing.F) {
	for _, name := range []string{"meter", "meter, OU=Plant", `a\`, `"a`, " a ", "a+O=b", "#0c0161", "a\n", "\x00", `\41`, "  "} {
		f.Add(name)
	}
	f.Fuzz(func(t *testing.T, name string) {
		subject := subjectOf(t, pkix.Name{CommonName: name, Organization: []string{"Example"}})
		if got := artemis.CommonName(subject); got != name || artemis.UserKey(subject) != subject {
			t.Errorf("%q has the common name %q and the key %q", subject, got, artemis.UserKey(subject))
		}
		if key := artemis.UserKey(name); artemis.UserKey(key) != key {
			t.Errorf("the key %q has the key %q", key, artemis.UserKey(key))
		}
	})
}
