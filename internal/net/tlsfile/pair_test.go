package tlsfile_test

import (
	"bytes"
	"crypto/ecdsa"
	"encoding/pem"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"example.com/mq/internal/net/tlsfile"
	"example.com/mq/internal/testpeer"
)

// Each byte of an encrypted key is changed in turn, and the key is cut at each.
func TestDamagedKeyIsRefusedOrRight(t *testing.T) {
	c := testpeer.NewAuthority(t, "Test CA")
	path := filepath.Join(t.TempDir(), "key")
	for _, scheme := range []string{"-v2 aes256 -iter 2", "-v1 PBE-SHA1-3DES -iter 2", "-scrypt -scrypt_N 2"} {
		args := append([]string{"pkcs8", "-topk8", "-in", c.KeyFile, "-passout", "pass:x", "-outform", "der"}, strings.Fields(scheme)...)
		der, err := exec.Command(testpeer.Program(t, "openssl", "openssl"), args...).Output()
		if err != nil {
			t.Fatal(err)
		}
		read := func(der []byte) error {
			if err := os.WriteFile(path, pem.EncodeToMemory(&pem.Block{Type: "ENCRYPTED PRIVATE KEY", Bytes: der}), 0o600); err != nil {
				t.Fatal(err)
			}
			pair, err := tlsfile.ReadPair(c.File, path, &tlsfile.Passphrase{Text: "x"})
			if err == nil && !pair.PrivateKey.(*ecdsa.PrivateKey).PublicKey.Equal(pair.Leaf.PublicKey) {
				t.Errorf("%s: it took another key from %x", scheme, der)
			}
			return err
		}
		if err := read(der); err != nil {
			t.Fatalf("%s: %v", scheme, err)
		}
		for i := range der {
			changed := bytes.Clone(der)
			changed[i]--
			_ = read(changed) // some bytes do not matter
			if read(der[:i]) == nil {
				t.Errorf("%s: it took the first %d bytes", scheme, i)
			}
		}
	}
}
