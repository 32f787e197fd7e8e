package tlsfile

import (
	"bytes"
	"crypto/des"
	"crypto/sha1"
	"encoding/asn1"
	"slices"

	"golang.org/x/text/encoding/unicode"
)

// pkcs12Decrypter is for PBE-SHA1-3DES and PBE-SHA1-2DES, the schemes before PBES2
// that OpenSSL 3 still reads.
func pkcs12Decrypter(parameters, data []byte, keySize int) (decrypter, error) {
	var p struct {
		Salt       []byte
		Iterations int64
	}
	if _, err := asn1.Unmarshal(parameters, &p); err != nil || p.Iterations < 1 {
		return nil, errDamagedKey
	}
	if p.Iterations > maxIterations {
		return nil, errTooCostly
	}
	return func(passphrase string) ([]byte, error) {
		const forKey, forIV = 1, 2
		wide, err := unicode.UTF16(unicode.BigEndian, unicode.IgnoreBOM).NewEncoder().Bytes([]byte(passphrase + "\x00"))
		if err != nil {
			return nil, errWrongPassphrase
		}
		key := derivePKCS12(forKey, p.Salt, wide, p.Iterations, keySize)
		key = slices.Concat(key, key)[:24] // of two DES keys, the first is also the third
		return decryptCBC(des.NewTripleDESCipher, key, derivePKCS12(forIV, p.Salt, wide, p.Iterations, des.BlockSize), data)
	}, nil
}

// derivePKCS12 is appendix B.2 of RFC 7292, with SHA-1.
func derivePKCS12(use byte, salt, passphrase []byte, iterations int64, size int) (derived []byte) {
	input := slices.Concat(fillBlocks(salt), fillBlocks(passphrase))
	for len(derived) < size {
		digest := sha1.Sum(slices.Concat(fillBlocks([]byte{use}), input))
		for range iterations - 1 {
			digest = sha1.Sum(digest[:])
		}
		derived = append(derived, digest[:]...)
		// Each block of the input, as a number, grows by the repeated digest and one.
		addend := fillBlocks(digest[:])
		for block := range slices.Chunk(input, sha1.BlockSize) {
			carry := 1
			for i := range slices.Backward(block) {
				carry += int(block[i]) + int(addend[i])
				block[i] = byte(carry)
				carry >>= 8
			}
		}
	}
	return derived[:size]
}

// fillBlocks repeats b up to the end of a block of SHA-1.
func fillBlocks(b []byte) []byte {
	blocks := (len(b) + sha1.BlockSize - 1) / sha1.BlockSize
	return bytes.Repeat(b, sha1.BlockSize)[:blocks*sha1.BlockSize]
}
