package artemis

import (
	"cmp"
	"crypto/x509/pkix"
	"encoding/asn1"
	"encoding/hex"
	"errors"
	"fmt"
	"slices"
	"strings"
	"unicode"
)

// A distinguishedName has its parts in the order of its text. A part nearly
// always holds one attribute.
type distinguishedName [][]attribute

// An attribute's value is as it is written, with its escapes.
type attribute struct{ kind, value string }

// Each row of attributeKinds is an object identifier, the name that mq writes for it,
// and then those that OpenSSL, Java and Windows have for it.
var attributeKinds = [][]string{
	{"2.5.4.3", "CN", "commonName"},
	{"2.5.4.11", "OU", "organizationalUnitName"},
	{"2.5.4.10", "O", "organizationName"},
	{"2.5.4.6", "C", "countryName"},
	{"2.5.4.7", "L", "localityName"},
	{"2.5.4.8", "ST", "S", "stateOrProvinceName"},
	{"2.5.4.9", "STREET", "streetAddress"},
	{"2.5.4.17", "postalCode"},
	{"2.5.4.5", "serialNumber"},
	{"2.5.4.4", "SN", "surname"},
	{"2.5.4.42", "GN", "G", "givenName"},
	{"2.5.4.43", "initials"},
	{"2.5.4.12", "title", "T"},
	{"2.5.4.13", "description"},
	{"2.5.4.15", "businessCategory"},
	{"2.5.4.41", "name"},
	{"2.5.4.46", "dnQualifier", "DNQ"},
	{"2.5.4.65", "pseudonym"},
	{"2.5.4.97", "organizationIdentifier"},
	{"1.2.840.113549.1.9.1", "emailAddress", "E", "email"},
	{"1.2.840.113549.1.9.2", "unstructuredName"},
	{"0.9.2342.19200300.100.1.25", "DC", "domainComponent"},
	{"0.9.2342.19200300.100.1.1", "UID", "userId"},
}

// kindNamed returns mq's name for an attribute, or "" if text is neither a known name nor an object identifier.
func kindNamed(text string) string {
	text = strings.TrimPrefix(strings.ToUpper(text), "OID.")
	for _, names := range attributeKinds {
		if slices.ContainsFunc(names, func(name string) bool { return strings.EqualFold(name, text) }) {
			return names[1]
		}
	}
	if strings.Contains(text, ".") && strings.Trim(text, "0123456789.") == "" {
		return text
	}
	return ""
}

// Subject writes a certificate's RawSubject as RFC 2253 does. The standard library's
// own text would reorder the parts, and give an address or a domain in hex.
func Subject(raw []byte) (string, error) {
	var sequence pkix.RDNSequence
	if _, err := asn1.Unmarshal(raw, &sequence); err != nil {
		return "", err
	}
	var name distinguishedName
	for _, set := range slices.Backward(sequence) {
		var part []attribute
		for _, a := range set {
			value, isText := a.Value.(string)
			if !isText {
				return "", errors.New("a part of it is not text")
			}
			part = append(part, attribute{kindNamed(a.Type.String()), escapeValue(value)})
		}
		if part != nil {
			name = append(name, part)
		}
	}
	return name.String(), nil
}

// OpenSSLSubject is [Subject] as OpenSSL writes it, with every byte beyond ASCII escaped.
func OpenSSLSubject(raw []byte) (string, error) {
	subject, err := Subject(raw)
	var b strings.Builder
	for _, c := range []byte(subject) {
		if c > unicode.MaxASCII {
			fmt.Fprintf(&b, `\%02X`, c)
		} else {
			b.WriteByte(c)
		}
	}
	return b.String(), err
}

func (n distinguishedName) String() string {
	parts := make([]string, len(n))
	for i, part := range n {
		var pairs []string
		for _, a := range part {
			pairs = append(pairs, a.kind+"="+a.value)
		}
		slices.Sort(pairs)
		parts[i] = strings.Join(pairs, "+")
	}
	return strings.Join(parts, ",")
}

func escapeValue(value string) string {
	var b strings.Builder
	for i, c := range []byte(value) {
		switch {
		case c < ' ' || c == 0x7f:
			fmt.Fprintf(&b, `\%02X`, c)
			continue
		case strings.IndexByte(`,+"\<>;`, c) >= 0, c == '#' && i == 0, c == ' ' && (i == 0 || i == len(value)-1):
			b.WriteByte('\\')
		}
		b.WriteByte(c)
	}
	return b.String()
}

// IsDistinguished reports whether a user's name has the form of a subject.
func IsDistinguished(user string) bool { return parseName(user) != nil }

// UserKey is the same for all the ways to write one distinguished name: with any
// spacing, quoting and escapes, from either end, and with any name for an attribute.
// Letter case matters in values. A name of another form is its own key.
func UserKey(user string) string {
	name := parseName(user)
	if name == nil {
		return user
	}
	forward := name.String()
	slices.Reverse(name)
	return min(forward, name.String())
}

// CommonName returns a subject's first CN, which is its most specific, or "".
func CommonName(subject string) string {
	for _, a := range slices.Concat(parseName(subject)...) {
		if a.kind == "CN" {
			value, _, _ := cutValue(a.value)
			return value
		}
	}
	return ""
}

const nameBlanks = " \t\n"

// parseName returns nil unless the text is a distinguished name.
func parseName(text string) distinguishedName {
	name := distinguishedName{nil}
	for {
		kind, rest, found := strings.Cut(text, "=")
		if !found {
			return nil
		}
		value, rest, valid := cutValue(rest)
		kind = kindNamed(strings.Trim(kind, nameBlanks))
		if kind == "" || !valid {
			return nil
		}
		name[len(name)-1] = append(name[len(name)-1], attribute{kind, escapeValue(value)})
		if rest == "" {
			return name
		}
		// A comma starts a new part, and a plus adds to the same one.
		if rest[0] == ',' {
			name = append(name, nil)
		}
		text = rest[1:]
	}
}

// cutValue reads a value up to the next separator, where rest starts, and undoes its quotes and escapes.
func cutValue(text string) (value, rest string, valid bool) {
	var (
		read   []byte
		end    int // of read, without the blanks that follow it
		quoted bool
	)
	text = strings.TrimLeft(text, nameBlanks)
	encoded := strings.HasPrefix(text, "#")
	for ; text != "" && (quoted || text[0] != ',' && text[0] != '+'); text = text[1:] {
		switch c := text[0]; {
		case c == '"':
			quoted = !quoted
		case c != '\\':
			read = append(read, c)
			if !quoted && strings.IndexByte(nameBlanks, c) >= 0 {
				continue
			}
		case len(text) == 1:
			return "", "", false
		default:
			// A backslash comes before two hex digits, or before the character itself.
			if code, err := hex.DecodeString(text[1:min(3, len(text))]); err == nil {
				read = append(read, code...)
				text = text[2:]
			} else {
				read = append(read, text[1])
				text = text[1:]
			}
		}
		end = len(read)
	}
	value = string(read[:end])
	if encoded {
		value = cmp.Or(decodeValue(value[1:]), value)
	}
	return value, text, !quoted
}

// decodeValue reads the DER in hex that Java writes for an e-mail address. It returns "" for anything else.
func decodeValue(digits string) (value string) {
	if der, err := hex.DecodeString(digits); err == nil {
		_, _ = asn1.Unmarshal(der, &value) // an error leaves value empty
	}
	return value
}
