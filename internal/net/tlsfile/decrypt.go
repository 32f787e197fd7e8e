package tlsfile

import (
	"bytes"
	"crypto/aes"
	"crypto/cipher"
	"crypto/des"
	"crypto/pbkdf2"
	"crypto/sha1"
	"crypto/sha256"
	"crypto/sha512"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/asn1"
	"encoding/pem"
	"errors"
	"fmt"
	"hash"
	"strings"

	"golang.org/x/crypto/scrypt"
)

// The ciphers and key derivations here are Go's, and this file reads their parameters.
// youmark/pkcs8 and smallstep's pemutil would do that, but each lacks forms that OpenSSL
// writes, calls a right passphrase wrong for some of them, and panics on a damaged key.

// A decrypter returns the DER of a key, or errWrongPassphrase.
type decrypter func(passphrase string) ([]byte, error)

// A keyDerivation makes a key of some size from a passphrase.
type keyDerivation func(passphrase string, size int) ([]byte, error)

// These keep a damaged file from taking minutes or gigabytes.
const (
	maxIterations  = 10_000_000
	maxScryptBytes = 1 << 30
)

var (
	errWrongPassphrase = errors.New("the passphrase is wrong")
	errDamagedKey      = errors.New("this encrypted key is damaged")
	errTooCostly       = errors.New("this key asks for more than 10 million rounds, or 1 GiB, to check a passphrase")
)

func errUnsupported(what string) error {
	return fmt.Errorf("this key is encrypted with %s, which mq lacks; 'openssl pkey -aes256 -in FILE -out NEW.key' converts it", what)
}

// decrypterOf returns the decrypter for a key's block, or nil if the key is not encrypted.
func decrypterOf(b *pem.Block) (decrypter, error) {
	if b.Type == "ENCRYPTED PRIVATE KEY" {
		return pkcs8Decrypter(b.Bytes)
	}
	info, encrypted := b.Headers["DEK-Info"]
	if !encrypted {
		return nil, nil
	}
	name, _, _ := strings.Cut(info, ",")
	switch name {
	case "AES-128-CBC", "AES-192-CBC", "AES-256-CBC", "DES-EDE3-CBC", "DES-CBC":
	default:
		return nil, errUnsupported(fmt.Sprintf("%.40q", name))
	}
	return func(passphrase string) ([]byte, error) {
		//nolint:staticcheck // its padding oracle needs a remote party, and this is a local file
		der, err := x509.DecryptPEMBlock(b, []byte(passphrase))
		if err != nil && !errors.Is(err, x509.IncorrectPasswordError) {
			return nil, errDamagedKey
		}
		return checkDecrypted(der)
	}, nil
}

// checkDecrypted catches the wrong passphrase that happens to leave valid padding.
func checkDecrypted(der []byte) ([]byte, error) {
	rest, err := asn1.Unmarshal(der, &struct{ Version int }{})
	if err != nil || len(rest) > 0 {
		return nil, errWrongPassphrase
	}
	return der, nil
}

func pkcs8Decrypter(der []byte) (decrypter, error) {
	var key struct {
		Scheme pkix.AlgorithmIdentifier
		Data   []byte
	}
	if _, err := asn1.Unmarshal(der, &key); err != nil {
		return nil, errDamagedKey
	}
	switch parameters := key.Scheme.Parameters.FullBytes; key.Scheme.Algorithm.String() {
	case "1.2.840.113549.1.5.13":
		return pbes2Decrypter(parameters, key.Data)
	case "1.2.840.113549.1.12.1.3":
		return pkcs12Decrypter(parameters, key.Data, 24)
	case "1.2.840.113549.1.12.1.4":
		return pkcs12Decrypter(parameters, key.Data, 16)
	}
	return nil, fmt.Errorf("%w, with '-provider legacy -provider default' on OpenSSL 3",
		errUnsupported("an old scheme such as DES, RC2 or RC4 ("+key.Scheme.Algorithm.String()+")"))
}

// pbes2Decrypter follows RFC 8018.
func pbes2Decrypter(parameters, data []byte) (decrypter, error) {
	var scheme struct{ Derivation, Cipher pkix.AlgorithmIdentifier }
	if _, err := asn1.Unmarshal(parameters, &scheme); err != nil {
		return nil, errDamagedKey
	}
	var keySize int
	newCipher := aes.NewCipher
	switch id := scheme.Cipher.Algorithm.String(); id {
	case "2.16.840.1.101.3.4.1.2":
		keySize = 16
	case "2.16.840.1.101.3.4.1.22":
		keySize = 24
	case "2.16.840.1.101.3.4.1.42":
		keySize = 32
	case "1.2.840.113549.3.7":
		keySize, newCipher = 24, des.NewTripleDESCipher
	default:
		return nil, errUnsupported("a cipher other than AES-CBC and 3DES (" + id + ")")
	}
	derive, err := derivationOf(scheme.Derivation)
	if err != nil {
		return nil, err
	}
	return func(passphrase string) ([]byte, error) {
		key, err := derive(passphrase, keySize)
		if err != nil {
			return nil, errDamagedKey
		}
		return decryptCBC(newCipher, key, scheme.Cipher.Parameters.Bytes, data)
	}, nil
}

func derivationOf(algorithm pkix.AlgorithmIdentifier) (keyDerivation, error) {
	switch algorithm.Algorithm.String() {
	case "1.2.840.113549.1.5.12":
		return pbkdf2Derivation(algorithm.Parameters.FullBytes)
	case "1.3.6.1.4.1.11591.4.11":
		return scryptDerivation(algorithm.Parameters.FullBytes)
	}
	return nil, errUnsupported("a key derivation other than PBKDF2 and scrypt (" + algorithm.Algorithm.String() + ")")
}

func pbkdf2Derivation(parameters []byte) (keyDerivation, error) {
	var p struct {
		Salt       []byte
		Iterations int64
		KeySize    int                      `asn1:"optional"`
		HMAC       pkix.AlgorithmIdentifier `asn1:"optional"`
	}
	if _, err := asn1.Unmarshal(parameters, &p); err != nil || p.Iterations < 1 {
		return nil, errDamagedKey
	}
	if p.Iterations > maxIterations {
		return nil, errTooCostly
	}
	const hmac = "1.2.840.113549.2."
	newHash := map[string]func() hash.Hash{
		"": sha1.New, hmac + "7": sha1.New, hmac + "8": sha256.New224, hmac + "9": sha256.New,
		hmac + "10": sha512.New384, hmac + "11": sha512.New, hmac + "12": sha512.New512_224, hmac + "13": sha512.New512_256,
	}[p.HMAC.Algorithm.String()]
	if newHash == nil {
		return nil, errUnsupported("a hash other than SHA-1 and SHA-2 (" + p.HMAC.Algorithm.String() + ")")
	}
	return func(passphrase string, size int) ([]byte, error) {
		return pbkdf2.Key(newHash, passphrase, p.Salt, int(p.Iterations), size)
	}, nil
}

// scryptDerivation follows RFC 7914.
func scryptDerivation(parameters []byte) (keyDerivation, error) {
	var p struct {
		Salt    []byte
		N, R, P int
	}
	if _, err := asn1.Unmarshal(parameters, &p); err != nil || min(p.N, p.R, p.P) < 1 {
		return nil, errDamagedKey
	}
	if 128*float64(p.N)*float64(p.R)*float64(p.P) > maxScryptBytes {
		return nil, errTooCostly
	}
	return func(passphrase string, size int) ([]byte, error) {
		return scrypt.Key([]byte(passphrase), p.Salt, p.N, p.R, p.P, size)
	}, nil
}

func decryptCBC(newCipher func([]byte) (cipher.Block, error), key, iv, data []byte) ([]byte, error) {
	c, err := newCipher(key)
	if err != nil || len(iv) != c.BlockSize() || len(data) == 0 || len(data)%c.BlockSize() != 0 {
		return nil, errDamagedKey
	}
	plain := make([]byte, len(data))
	cipher.NewCBCDecrypter(c, iv).CryptBlocks(plain, data)
	last := plain[len(plain)-1:]
	der, padded := bytes.CutSuffix(plain, bytes.Repeat(last, int(last[0])))
	if !padded {
		return nil, errWrongPassphrase
	}
	return checkDecrypted(der)
}
