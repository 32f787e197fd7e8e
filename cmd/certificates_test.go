//go:build unix

package cmd_test

import (
	"slices"
	"syscall"
	"testing"

	"example.com/mq/internal/testpeer"
)

// Each chain is also tried with mosquitto_pub, to show that mq trusts no more than it does.
func TestCertificateChains(t *testing.T) {
	t.Parallel()
	const plain = "root ca $ca; leaf ca; "
	const deep = "root ca $ca; under ca one $ca; under one two $ca; leaf two; "
	const rsaRoot = "openssl genpkey -algorithm RSA -out ca.key; root ca $ca; "
	const mark = "openssl x509 -in ca.crt -out ca.crt "
	// Each script makes ca.crt, leaf.crt and leaf.key.
	for name, tc := range map[string]struct {
		script, failure string
		onlyOpenSSL     bool // mosquitto_pub takes it, though mq cannot
	}{
		"negative serial":         {script: "root ca $ca; leaf ca -set_serial -5"},
		"CA with negative serial": {script: "root ca $ca -set_serial -7; leaf ca"},
		"version 1": {
			script: "key ca; openssl req -new -key ca.key -subj /CN=ca | openssl x509 -req -signkey ca.key -out ca.crt; leaf ca",
		},
		"root signed with SHA-1": {script: "root ca $ca -sha1; leaf ca"},
		"only a key usage":       {script: "root ca keyUsage=keyCertSign; under ca one $ca; leaf one; cat one.crt >> leaf.crt"},
		"Ed25519":                {script: "openssl genpkey -algorithm ED25519 -out leaf.key; " + plain},
		"out of order":           {script: deep + "cat ca.crt one.crt two.crt >> leaf.crt"},
		"trusted for both":       {script: plain + mark + "-addtrust serverAuth -addtrust clientAuth"},
		"trusted for anything":   {script: plain + mark + "-addtrust anyExtendedKeyUsage"},
		"no trust settings":      {script: plain + mark + "-trustout"},
		"old label":              {script: plain + "sed 's/CERT/X509 CERT/' ca.crt > x; mv x ca.crt"},

		"trusted for mail": {script: plain + mark + "-addtrust emailProtection", failure: "trust settings rule out"},
		"rejected": {
			script:  plain + mark + "-addreject serverAuth; root other $ca; cat other.crt >> ca.crt",
			failure: "trust settings rule out",
		},
		"rejected between": {
			script:  deep + "cat two.crt one.crt >> leaf.crt; openssl x509 -in one.crt -addreject serverAuth >> ca.crt",
			failure: "trust settings rule out",
		},
		"no constraints": {
			script: "root ca subjectKeyIdentifier=hash; leaf ca", failure: `"CN=ca", which is not marked as an authority`,
		},
		"CA:false": {
			script: `root ca 'basicConstraints=CA:false\nkeyUsage=keyCertSign'; leaf ca`, failure: "not marked as an authority",
		},
		"key usage between": {
			script:  "root ca $ca; under ca one keyUsage=keyCertSign; leaf one; cat one.crt >> leaf.crt",
			failure: `"CN=one", which is not marked`,
		},
		"missing link": {script: deep + "cat two.crt >> leaf.crt", failure: `unknown authority, "CN=one"`},
		"namesake":     {script: plain + "rm ca.key; root ca $ca", failure: "the name of a known one but another key"},
		"critical extension": {
			script:  `root ca $ca; under ca leaf 'subjectAltName=IP:127.0.0.1\n1.2.3.4=critical,ASN1:NULL'`,
			failure: `critical extension .* 1\.2\.3\.4`,
		},

		"RSA-PSS authority": {"openssl genpkey -algorithm RSA-PSS -out ca.key; " + plain, `"CN=ca" is RSA-PSS`, true},
		"long PSS salt": {
			rsaRoot + "leaf ca -sigopt rsa_padding_mode:pss -sigopt rsa_pss_saltlen:max", "signed with RSA-PSS with a salt", true,
		},
		"SHA-224": {"root ca $ca; leaf ca -sha224", "SHA-?224", true},
		"unreadable in a bundle": {
			"openssl ecparam -name secp256k1 -genkey -out ca.key; " + plain + "root other $ca; cat other.crt >> ca.crt",
			"left out: .*line 1: .* a curve that mq lacks", true,
		},
	} {
		inParallel(t, name, func(t *testing.T) {
			file := makeFiles(t, tc.script)
			ca := &testpeer.Certificate{File: file("ca.crt")}
			leaf := &testpeer.Certificate{File: file("leaf.crt"), KeyFile: file("leaf.key")}
			flags := listener{certificate: leaf}.onMosquitto(t).at("--cafile", ca.File)
			mosquittoPub := append(mosquittoClient(t, "pub"), "-t", "t", "-n")
			status := start(t, slices.Concat(mosquittoPub, flags)...).Wait()
			if want := tc.failure == "" || tc.onlyOpenSSL; (status == 0) != want {
				t.Errorf("mosquitto_pub exits %d, want success=%t", status, want)
			}
			if tc.failure != "" {
				wantFailure(t, startPub(t, flags...), tc.failure)
				return
			}
			wantExit(t, startPub(t, flags...), 0)
			mutual := listener{certificate: leaf, clientCA: ca}.onServe(t).at(append(leaf.Flags(), "--cafile", ca.File, "-q", "1")...)
			wantExit(t, start(t, slices.Concat(mosquittoPub, mutual)...), 0)
			wantExit(t, startPub(t, mutual...), 0)
		})
	}
}

func TestSHA1Signature(t *testing.T) {
	t.Parallel()
	p := newPKI(t)
	file := makeFiles(t, "root ca $ca; leaf ca -sha1")
	ca := &testpeer.Certificate{File: file("ca.crt")}
	leaf := &testpeer.Certificate{File: file("leaf.crt"), KeyFile: file("leaf.key")}
	wantFailure(t, startPub(t, listener{certificate: leaf}.onServe(t).at("--cafile", ca.File)...),
		`"CN=leaf" is signed with ECDSA-SHA1`)
	mutual := listener{certificate: p.server, clientCA: ca}.onServe(t)
	wantFailure(t, startPub(t, mutual.at(p.trust(leaf.Flags()...)...)...), "client certificate; it is signed with ECDSA-SHA1")
}

func TestServeNamesUnusableAuthority(t *testing.T) {
	t.Parallel()
	file := makeFiles(t, "openssl genpkey -algorithm ED448 -out ca.key; root ca $ca")
	b := listener{certificate: newPKI(t).server, clientCA: &testpeer.Certificate{File: file("ca.crt")}}.onServe(t)
	await(t, b.log, `can let no client in: the key of "CN=ca" is Ed448`, 1)
}

func TestCAPathWithLinksAndPipe(t *testing.T) {
	t.Parallel()
	file := makeFiles(t, "root ca $ca; leaf ca; mkdir hashed; ln -s ../ca.crt hashed/$(openssl x509 -in ca.crt -noout -hash).0; ln -s nowhere hashed/dead.0")
	if err := syscall.Mkfifo(file("hashed/pipe"), 0o600); err != nil {
		t.Fatal(err)
	}
	b := listener{certificate: &testpeer.Certificate{File: file("leaf.crt"), KeyFile: file("leaf.key")}}.onServe(t)
	wantExit(t, startPub(t, b.at("--capath", file("hashed"))...), 0)
	wantFailure(t, startPub(t, b.at("--cafile", "/dev/zero")...), "more than 16 MiB")
}
