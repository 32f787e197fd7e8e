package transport

import (
	"errors"
	"fmt"
	"slices"
	"strings"
)

// CiphersOfOpenSSL turns an OpenSSL cipher string, such as HIGH:!SHA1, into a list for [TLSOptions].
// The list has no suite that OpenSSL would leave out, and a weak one only if the string names it.
func CiphersOfOpenSSL(text string) (string, error) {
	var chosen, banned []uint16
	for i, term := range strings.FieldsFunc(text, func(r rune) bool { return strings.ContainsRune(":,; ", r) }) {
		if slices.Contains([]string{"@STRENGTH", "@SECLEVEL=0", "@SECLEVEL=1", "@SECLEVEL=2"}, term) || term[0] == '+' {
			continue // These choose an order, or allow every suite that mq has.
		}
		removes := term[0] == '!' || term[0] == '-'
		if removes {
			named, known := suitesNamed(term[1:])
			if !known {
				return "", fmt.Errorf("mq cannot tell what %.40q rules out; list the suites by name", term)
			}
			ids := suiteIDs(named)
			chosen = slices.DeleteFunc(chosen, func(id uint16) bool { return slices.Contains(ids, id) })
			if term[0] == '!' {
				banned = append(banned, ids...)
			}
			continue
		}
		if strings.Contains(term, "@") || strings.HasPrefix(term, "SUITEB") {
			return "", fmt.Errorf("mq cannot enforce %.40q; list the suites by name", term)
		}
		named, _ := suitesNamed(term)
		if term == "DEFAULT" && i == 0 {
			named = allSuites()
		}
		chosen = append(chosen, suiteIDs(filterSuites(named, func(s suite) bool { return s.isDefault() || s.String() == term }))...)
	}
	left := filterSuites(suitesOf(chosen), func(s suite) bool { return !slices.Contains(banned, s.ID) && s.isInOpenSSL() })
	if len(left) == 0 {
		return "", errors.New("it leaves no TLS 1.2 suite that mq has; add one, such as ECDHE-RSA-AES256-GCM-SHA384")
	}
	return joinSuites(left), nil
}

func (s suite) has(part string) bool { return strings.Contains(s.Name, part) }

// isInOpenSSL is false for the suites that OpenSSL 3 is built without.
func (s suite) isInOpenSSL() bool { return !s.has("RC4") && !s.has("3DES") }

// suitesNamed returns the suites of a name, or of keywords that are joined by +.
func suitesNamed(term string) (named []suite, known bool) {
	named = allSuites()
	for word := range strings.SplitSeq(term, "+") {
		if _, known := named[0].isNamedBy(word); !known {
			return nil, false
		}
	}
	return filterSuites(named, func(s suite) bool {
		return !slices.ContainsFunc(strings.Split(term, "+"), func(word string) bool {
			is, _ := s.isNamedBy(word)
			return !is
		})
	}), true
}

// isNamedBy also reports whether mq knows the word, which does not depend on s.
func (s suite) isNamedBy(word string) (is, known bool) {
	isSHA1 := strings.HasSuffix(s.Name, "_SHA")
	switch word {
	case "ALL", "HIGH":
		return true, true
	case "ECDHE", "EECDH", "kECDHE", "kEECDH", "ECDH":
		return s.has("ECDHE"), true
	case "RSA", "kRSA":
		return !s.has("ECDHE"), true
	case "aRSA":
		return s.has("_RSA_"), true
	case "ECDSA", "aECDSA":
		return s.has("ECDSA"), true
	case "AES", "CHACHA20", "CBC":
		return s.has(word), true
	case "AES128", "AES256":
		return s.has("AES_" + word[len("AES"):]), true
	case "AESGCM":
		return s.has("GCM"), true
	case "SHA", "SHA1":
		return isSHA1, true
	case "SHA256":
		return s.has("CBC_SHA256"), true
	case "TLSv1.2":
		return !isSHA1, true
	case "TLSv1", "TLSv1.0":
		return isSHA1 && s.has("ECDHE"), true
	case "SSLv3":
		return isSHA1 && !s.has("ECDHE"), true
	case "aNULL", "eNULL", "NULL", "LOW", "MEDIUM", "EXP", "EXPORT", "EXPORT40", "EXPORT56", "SSLv2", "TLSv1.1", "MD5", "SHA384",
		"RC2", "RC4", "DES", "3DES", "IDEA", "SEED", "ARIA", "CAMELLIA", "CAMELLIA128", "CAMELLIA256", "AESCCM", "AESCCM8",
		"PSK", "aPSK", "kPSK", "SRP", "kSRP", "DSS", "aDSS", "DH", "DHE", "EDH", "kDHE", "kEDH", "ADH", "AECDH", "aDH", "aECDH",
		"kECDH", "KRB5":
		return false, true // mq has no suite of these kinds that OpenSSL has too
	}
	return s.String() == word, strings.Contains(word, "-") // no keyword has a hyphen
}
