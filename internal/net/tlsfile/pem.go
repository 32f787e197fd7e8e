// Package tlsfile reads certificates and private keys as OpenSSL writes them. Where
// Go cannot use one, the error says why, and how to get one that it can use.
package tlsfile

import (
	"bytes"
	"cmp"
	"encoding/asn1"
	"encoding/pem"
	"fmt"
	"io"
	"os"
	"strings"

	"example.com/mq/internal/text/lines"
)

// maxFileSize is many times a bundle of all the public authorities.
const maxFileSize = 16 << 20

type pemFile struct {
	path   string
	raw    []byte
	blocks []block
	damage error // of the first block that could not be decoded
}

type block struct {
	*pem.Block
	place string // the file and the line
}

const blockStart = "-----BEGIN "

// readPEM opens the file once, so that it can be a pipe.
func readPEM(path string) (*pemFile, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	raw, err := io.ReadAll(io.LimitReader(file, maxFileSize+1))
	if err != nil {
		return nil, err
	}
	if len(raw) > maxFileSize {
		return nil, fmt.Errorf("%s has more than %d MiB, which is too much for certificates or a key", path, maxFileSize>>20)
	}
	text, err := io.ReadAll(lines.Text(bytes.NewReader(raw)))
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	f := &pemFile{path: path, raw: raw}
	// A bundle has a byte order mark for each file that went into it.
	f.decode(strings.ReplaceAll(string(text), "\ufeff", ""))
	return f, nil
}

// decode decodes one block at a time, since pem.Decode would silently skip a damaged one.
func (f *pemFile) decode(text string) {
	pieces := strings.Split("\n"+text, "\n"+blockStart)
	line := 1 + strings.Count(pieces[0], "\n")
	for _, piece := range pieces[1:] {
		place := fmt.Sprintf("%s, line %d", f.path, line)
		line += 1 + strings.Count(piece, "\n")
		decoded, _ := pem.Decode([]byte(blockStart + piece))
		if decoded == nil {
			f.damage = cmp.Or(f.damage, fmt.Errorf("%s: this PEM block is damaged or cut short", place))
			continue
		}
		f.blocks = append(f.blocks, block{decoded, place})
	}
}

// lacks explains what the file has in place of a certificate or a key. The tool is
// the command of openssl that converts that thing.
func (f *pemFile) lacks(thing, tool string) error {
	if f.damage != nil {
		return f.damage
	}
	var pkcs12 struct {
		Version int
		Content struct{ Type asn1.ObjectIdentifier }
	}
	_, notPKCS12 := asn1.Unmarshal(f.raw, &pkcs12)
	rest, notDER := asn1.Unmarshal(f.raw, &struct{}{})
	instead := ""
	switch {
	case len(f.raw) == 0:
		instead = "; it is empty"
	case len(f.blocks) > 0 && f.blocks[0].Type == "PKCS7":
		instead = "; it is PKCS#7, which 'openssl pkcs7 -print_certs -in FILE -out NEW.pem' converts"
	case len(f.blocks) > 0:
		instead = fmt.Sprintf("; it starts with a block of the type %.40q", f.blocks[0].Type)
	case notPKCS12 == nil && pkcs12.Version == 3:
		instead = "; it is PKCS#12, which 'openssl pkcs12 -in FILE -out NEW.pem' converts"
	case notDER == nil && len(rest) == 0:
		instead = fmt.Sprintf("; it is DER, which 'openssl %s -inform der -in FILE -out NEW.pem' converts", tool)
	case bytes.Contains(f.raw, []byte(blockStart)):
		instead = "; its BEGIN must start a line"
	}
	return fmt.Errorf("%s holds no %s in PEM form%s", f.path, thing, instead)
}
