package tlsfile

import (
	"cmp"
	"crypto"
	"crypto/ecdsa"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/asn1"
	"errors"
	"fmt"
	"math/big"
	"slices"
	"strings"
)

// A Pair is a certificate with its chain and its private key.
type Pair struct {
	tls.Certificate
	// Flaw is the first fault in the files that did not keep the pair from being used.
	Flaw error
}

// ReadPair reads the two files, which may be one. The passphrase may be nil.
func ReadPair(certPath, keyPath string, passphrase *Passphrase) (*Pair, error) {
	certFile, err := readPEM(certPath)
	if err != nil {
		return nil, fmt.Errorf("--cert: %w", err)
	}
	chain := certFile.certificates()
	if len(chain) == 0 {
		return nil, fmt.Errorf("--cert: %w", certFile.lacks("certificate", "x509"))
	}
	if chain[0].fault != nil {
		return nil, fmt.Errorf("--cert: %w", chain[0].fault)
	}
	leaf := chain[0].parsed
	if err := CheckKey(leaf); err != nil {
		return nil, fmt.Errorf("--cert: %s: %w", certPath, err)
	}
	keyFile := certFile
	if keyPath != certPath {
		keyFile, err = readPEM(keyPath)
		if err != nil {
			return nil, fmt.Errorf("--key: %w", err)
		}
	}
	key, err := keyFile.privateKey(leaf.PublicKey, passphrase)
	if err != nil {
		return nil, fmt.Errorf("--key: %w", err)
	}

	pair := &Pair{tls.Certificate{PrivateKey: key, Leaf: leaf}, cmp.Or(certFile.damage, keyFile.damage)}
	for _, c := range chain {
		pair.Certificate.Certificate = append(pair.Certificate.Certificate, c.der)
		pair.Flaw = cmp.Or(pair.Flaw, c.fault)
	}
	public, _ := key.Public().(interface{ Equal(crypto.PublicKey) bool })
	owner := slices.IndexFunc(chain, func(c certificate) bool { return c.parsed != nil && public.Equal(c.parsed.PublicKey) })
	switch {
	case owner == 0:
		return pair, nil
	case owner > 0:
		return nil, fmt.Errorf("--cert: %s: the key's own certificate must come first in the file, "+
			"and those of its authorities after it", chain[owner].place)
	}
	mismatch := fmt.Errorf("the key in %s does not match the certificate of %q in %s", keyPath, leaf.Subject, certPath)
	return nil, cmp.Or(pair.Flaw, mismatch)
}

// privateKey reads the first key in the file. The public argument is the key of its certificate.
func (f *pemFile) privateKey(public crypto.PublicKey, passphrase *Passphrase) (crypto.Signer, error) {
	passphrase = cmp.Or(passphrase, &Passphrase{})
	defer passphrase.stopAsking()
	at := slices.IndexFunc(f.blocks, func(b block) bool { return strings.HasSuffix(b.Type, "PRIVATE KEY") })
	if at < 0 {
		return nil, f.lacks("private key", "pkey")
	}
	b := f.blocks[at]
	if b.Type == "OPENSSH PRIVATE KEY" {
		return nil, fmt.Errorf("%s is in OpenSSH's own form; 'ssh-keygen -p -m pkcs8 -f FILE' converts it", f.path)
	}
	decrypt, err := decrypterOf(b.Block)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", b.place, err)
	}
	der := b.Bytes
	if decrypt != nil {
		der, err = passphrase.unlock(f.path, decrypt)
		if err != nil {
			return nil, err
		}
	}
	key, err := parseKey(der, public)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", b.place, err)
	}
	return key, nil
}

// parseKey goes by the content, as crypto/tls does, since the block's type is often wrong.
func parseKey(der []byte, public crypto.PublicKey) (crypto.Signer, error) {
	if key, err := x509.ParsePKCS1PrivateKey(der); err == nil {
		return key, nil
	}
	if key, err := x509.ParseECPrivateKey(der); err == nil {
		return key, nil
	}
	key, _ := x509.ParsePKCS8PrivateKey(der)
	if signer, ok := key.(crypto.Signer); ok {
		return signer, nil
	}
	if curved, ok := public.(*ecdsa.PublicKey); ok {
		if key, err := parseOnCurveOf(der, curved); err == nil {
			return key, nil
		}
	}
	return nil, errors.New("this key is damaged, or is not of its certificate's kind; 'openssl pkey -in FILE -noout -check' tests it")
}

// parseOnCurveOf reads an EC key that spells out its curve's parameters, which Go cannot parse. The
// certificate names the curve, and the two public keys are compared later.
func parseOnCurveOf(der []byte, public *ecdsa.PublicKey) (*ecdsa.PrivateKey, error) {
	var pkcs8 struct {
		Version   int
		Algorithm pkix.AlgorithmIdentifier
		Key       []byte
	}
	if _, err := asn1.Unmarshal(der, &pkcs8); err == nil {
		der = pkcs8.Key
	}
	var sec1 struct {
		Version int
		Scalar  []byte
	}
	if _, err := asn1.Unmarshal(der, &sec1); err != nil {
		return nil, err
	}
	scalar := new(big.Int).SetBytes(sec1.Scalar)
	size := (public.Params().BitSize + 7) / 8
	if scalar.BitLen() > 8*size {
		return nil, errors.New("the key is for a larger curve")
	}
	return ecdsa.ParseRawPrivateKey(public.Curve, scalar.FillBytes(make([]byte, size)))
}
