//go:build unix

package cmd_test

import (
	"context"
	"crypto/tls"
	"crypto/x509/pkix"
	"encoding/asn1"
	"errors"
	"fmt"
	"maps"
	"os"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"example.com/mq/internal/net/transport"
	"example.com/mq/internal/testpeer"
	"example.com/mq/pkg/client"
)

const matrixACL = `topic readwrite public/#
topic deny public/secret
user ann
topic readwrite #
topic readwrite $SYSTEM
topic deny plant/key
user bob
topic read plant/#
topic write public/news
user CN=meter,O=Plant
topic readwrite plant/#
user O = Plant, CN = gauge
topic readwrite #
pattern readwrite home/%u/#
`

var matrixTopics = []string{"public/news", "public/secret", "plant/key", "plant/load", "home/ann/x", "home/bob/x", "home/meter/x", "$SYSTEM"}

// A visitor is one client of the matrix.
type visitor struct {
	name     string
	endpoint transport.Endpoint
	tls      transport.TLSOptions
	config   client.Config
}

// TestConfigAdmitsAsMosquittoDoes runs each configuration under both brokers. Every visitor tries every
// listener, and then to write and to read every topic. The two must allow just the same.
func TestConfigAdmitsAsMosquittoDoes(t *testing.T) {
	t.Parallel()
	mosquitto := testpeer.Program(t, "mosquitto", "mosquitto")
	const (
		plain   = "listener $PORT0 127.0.0.1\n"
		second  = "listener $PORT1 127.0.0.1\n"
		secure  = second + "certfile server.pem\nkeyfile server.key\n"
		mutual  = secure + "cafile ca.pem\nrequire_certificate true\n"
		web     = "listener $PORT2 127.0.0.1\nprotocol websockets\nsocket_domain ipv4\n"
		logins  = "password_file passwords\n"
		rules   = "acl_file rules\n"
		anyone  = "allow_anonymous true\n"
		apart   = "per_listener_settings true\n"
		byName  = "use_identity_as_username true\n"
		control = plain + anyone // for a case whose other listener may let nobody in
	)
	for name, config := range map[string]string{
		"anonymous":                      plain + anyone,
		"anonymous is off by default":    apart + control + second,
		"default listener":               "port $PORT0\nbind_address 127.0.0.1\n" + logins,
		"passwords and anonymous":        plain + logins + anyone + rules,
		"passwords, ACL, TLS, WebSocket": logins + rules + plain + secure + web,
		"names that nobody checks":       plain + anyone + rules,
		"the last allow_anonymous wins":  anyone + plain + logins + "include_dir conf.d\n",
		"a cafile alone proves no name":  logins + rules + secure + "cafile ca.pem\n",
		"certificate and password":       logins + rules + mutual,
		"certificate, and anonymous":     anyone + rules + mutual,
		"certificate, and nothing else":  apart + control + mutual,
		"common name":                    logins + rules + plain + mutual + byName,
		"subject":                        rules + mutual + "use_subject_as_username true\n",
		"name without a certificate":     control + secure + "cafile ca.pem\n" + byName,
		"name without TLS":               logins + plain + byName,
		"capath takes hashed names":      anyone + secure + "capath authorities\nrequire_certificate true\n",
		"chain from the cafile":          anyone + second + "certfile leaf.pem\nkeyfile leaf.key\ncafile middle.pem\n",
		"listeners that agree":           apart + plain + logins + rules + secure + logins + rules,
		"listeners that differ":          apart + plain + anyone + rules + second + logins + rules + web + "password_file others\n" + rules,
		"client id prefix":               plain + anyone + "clientid_prefixes dev\n",
		"client id needed":               plain + anyone + "allow_zero_length_clientid false\n",
		"user name as client id":         plain + logins + anyone + "acl_file ids\nuse_username_as_clientid true\n",
		"common name as client id":       mutual + byName + "acl_file ids\nuse_username_as_clientid true\n",
		"revoked certificate":            mutual + byName + "crlfile revoked.pem\n",
		"no list from the authority":     control + mutual + "crlfile foreign.crl\n",
		"size of a payload":              plain + anyone + "message_size_limit 8\n",
	} {
		inParallel(t, name, func(t *testing.T) {
			d := newDeployment(t)
			certificates := writeMatrixFiles(d)
			want := tryMatrix(d.start(config, mosquitto), config, certificates)
			d.process.Kill()
			got := tryMatrix(d.start(config), config, certificates)
			for _, outcome := range slices.Sorted(maps.Keys(want)) {
				switch {
				case got[outcome] && !want[outcome]:
					t.Errorf("mq is more open: %s", outcome)
				case !got[outcome] && want[outcome]:
					t.Errorf("mq is more closed: %s", outcome)
				}
			}
			allowed := slices.DeleteFunc(slices.Collect(maps.Values(want)), func(is bool) bool { return !is })
			if len(allowed) == 0 || len(allowed) == len(want) {
				t.Errorf("mosquitto allowed %d of %d, so the matrix shows nothing", len(allowed), len(want))
			}
		})
	}
}

// writeMatrixFiles returns the clients' certificates.
func writeMatrixFiles(d *deployment) map[string]*testpeer.Certificate {
	t := d.t
	ca, foreign := testpeer.NewAuthority(t, "ca"), testpeer.NewAuthority(t, "foreign")
	middle := ca.IssueAuthority(t, "middle")
	server, leaf := ca.Issue(t, "server", "127.0.0.1"), middle.Issue(t, "leaf", "127.0.0.1")
	for _, folder := range []string{"authorities", "conf.d"} {
		if err := os.Mkdir(d.path(folder), 0o700); err != nil {
			t.Fatal(err)
		}
	}
	hash := run(t, "", testpeer.Program(t, "openssl", "openssl"), "x509", "-noout", "-hash", "-in", ca.File)
	for name, source := range map[string]string{
		"ca.pem": ca.File, "middle.pem": middle.File, "server.pem": server.File, "server.key": server.KeyFile,
		"leaf.pem": leaf.File, "leaf.key": leaf.KeyFile, "passwords": passwordsOf(t, "ann", "bob"), "others": passwordsOf(t, "bob"),
		"authorities/" + strings.TrimSpace(hash) + ".0": ca.File, "authorities/foreign.pem": foreign.File,
	} {
		mustWrite(t, d.path(name), mustRead(t, source))
	}
	mustWrite(t, d.path("rules"), matrixACL)
	mustWrite(t, d.path("ids"), "pattern readwrite home/%c/#\n")
	// In mosquitto's order B comes last, and in that of bytes first.
	mustWrite(t, d.path("conf.d/a.conf"), "allow_anonymous true\n")
	mustWrite(t, d.path("conf.d/B.conf"), "allow_anonymous false\n")
	mustWrite(t, d.path("conf.d/c.conf.off"), "allow_anonymous true\n")
	commonName := asn1.ObjectIdentifier{2, 5, 4, 3}
	certificates := map[string]*testpeer.Certificate{
		"none":    {},
		"ann":     ca.Issue(t, "ann"),
		"foreign": foreign.Issue(t, "ann"),
		"meter":   ca.IssueTo(t, pkix.Name{CommonName: "meter", Organization: []string{"Plant"}}),
		"gauge":   ca.IssueTo(t, pkix.Name{CommonName: "gauge", Organization: []string{"Plant"}}),
		"no name": ca.IssueTo(t, pkix.Name{Organization: []string{"Plant"}}),
		"two names": ca.IssueTo(t, pkix.Name{
			ExtraNames: []pkix.AttributeTypeAndValue{{Type: commonName, Value: "bob"}, {Type: commonName, Value: "ann"}},
		}),
	}
	mustWrite(t, d.path("revoked.pem"), ca.Revoke(t, certificates["meter"]))
	mustWrite(t, d.path("foreign.crl"), foreign.Revoke(t))
	return certificates
}

func visitorsOf(d *deployment, config string, certificates map[string]*testpeer.Certificate) (all []visitor) {
	logins := [][2]string{{"", ""}, {"ann", "s3cret"}, {"ann", "wrong"}, {"ann", ""}, {"bob", "s3cret"}, {"eve", "s3cret"}}
	for listener, port := range d.ports {
		if !strings.Contains(config, "$PORT"+strconv.Itoa(listener)) {
			continue
		}
		e := transport.Endpoint{Host: "127.0.0.1", TLS: listener == 1 && strings.Contains(config, "certfile"), WebSocket: listener == 2}
		e.Port, _ = strconv.Atoi(port)
		ids := []string{"dev", "other", ""}
		if e.TLS { // each handshake takes long
			ids = ids[:1]
		}
		for _, holder := range slices.Sorted(maps.Keys(certificates)) {
			if !e.TLS && holder != "none" {
				continue
			}
			options := transport.TLSOptions{CAFile: d.path("ca.pem"), CertFile: certificates[holder].File, KeyFile: certificates[holder].KeyFile}
			for _, login := range logins {
				for _, id := range ids {
					v := visitor{fmt.Sprintf("listener %d, certificate %s, login %q, id %q", listener, holder, login, id), e, options, client.Config{}}
					v.config = client.Config{Version: client.V5, Username: login[0], NoReconnect: true}
					if id != "" {
						v.config.ClientID = id + strconv.Itoa(len(all))
					}
					if login[1] != "" {
						v.config.Password = []byte(login[1])
					}
					all = append(all, v)
				}
			}
		}
	}
	return all
}

// tryMatrix returns whether each thing that a visitor tried was allowed.
func tryMatrix(d *deployment, config string, certificates map[string]*testpeer.Certificate) map[string]bool {
	ctx, cancel := context.WithTimeout(d.t.Context(), 3*time.Minute)
	defer cancel()
	allowed := map[string]bool{}
	visitors := visitorsOf(d, config, certificates)
	for _, v := range visitors {
		old := v
		old.config.Version = client.V311
		allowed[v.name+": connects on MQTT 3"] = old.visit(ctx, d.t, func(*client.Client) {})
		for _, topic := range matrixTopics {
			allowed[v.name+": writes "+topic], allowed[v.name+": reads "+topic] = false, false
		}
		allowed[v.name+": connects"] = v.visit(ctx, d.t, func(c *client.Client) {
			for _, topic := range matrixTopics {
				allowed[v.name+": writes "+topic] = publishRetained(ctx, c, topic, "8 bytes.")
			}
			allowed[v.name+": writes 9 bytes"] = publishRetained(ctx, c, "public/news", "nine more")
		})
	}
	for _, v := range visitors {
		v.visit(ctx, d.t, func(c *client.Client) {
			for _, topic := range readRetained(ctx, d.t, c) {
				allowed[v.name+": reads "+topic] = true
			}
		})
	}
	if ctx.Err() != nil {
		d.t.Fatal("the matrix took too long")
	}
	return allowed
}

func (v visitor) visit(ctx context.Context, t *testing.T, do func(*client.Client)) (connected bool) {
	dialer, err := transport.NewDialer(v.endpoint, transport.DialOptions{TLS: v.tls})
	if err != nil {
		t.Fatal(err)
	}
	v.config.Dial, v.config.ConnectTimeout = dialer.Dial, time.Minute
	c, err := client.Dial(ctx, v.config)
	if err != nil {
		return false
	}
	do(c)
	_ = c.Shutdown(ctx) // a refusal may have ended the connection
	return true
}

func publishRetained(ctx context.Context, c *client.Client, topic, payload string) (accepted bool) {
	receipt, err := c.Publish(ctx, client.Message{Topic: topic, Payload: []byte(payload), QoS: 1, Retain: true})
	return err == nil && receipt.Wait(ctx) == nil
}

// readRetained returns the topics that arrive. At QoS 0 they all do before the answer to a later request.
func readRetained(ctx context.Context, t *testing.T, c *client.Client) (topics []string) {
	for _, filter := range []string{"#", "$SYSTEM"} {
		_, err := c.Subscribe(ctx, client.Subscription{Filter: filter})
		if _, refused := errors.AsType[*client.RefusedError](err); err != nil && !refused {
			t.Fatal(err)
		}
	}
	if err := c.Unsubscribe(ctx, "#"); err != nil {
		t.Fatal(err)
	}
	for range c.Buffered() {
		m, err := c.Receive(ctx)
		if err != nil {
			t.Fatal(err)
		}
		topics = append(topics, m.Topic)
	}
	return topics
}

// TestConfigNegotiatesNoTLSThatMosquittoRefuses offers each suite by itself, to both brokers.
func TestConfigNegotiatesNoTLSThatMosquittoRefuses(t *testing.T) {
	t.Parallel()
	mosquitto := testpeer.Program(t, "mosquitto", "mosquitto")
	server := testpeer.NewAuthority(t, "ca").Issue(t, "server", "127.0.0.1")
	offers := map[string]*tls.Config{"TLS 1.3": {MinVersion: tls.VersionTLS13}, "TLS 1.1": {MinVersion: tls.VersionTLS11, MaxVersion: tls.VersionTLS11}}
	for _, suite := range slices.Concat(tls.CipherSuites(), tls.InsecureCipherSuites()) {
		offers[suite.Name] = &tls.Config{MaxVersion: tls.VersionTLS12, CipherSuites: []uint16{suite.ID}}
	}
	negotiated := func(d *deployment) (names []string) {
		for name, offer := range offers {
			offer = offer.Clone()
			offer.InsecureSkipVerify = true
			if conn, err := tls.Dial("tcp", "127.0.0.1:"+d.ports[0], offer); err == nil {
				names = append(names, name)
				_ = conn.Close()
			}
		}
		d.process.Kill()
		return names
	}
	for line, want := range map[string]int{
		"": 6, "tls_version tlsv1.2": 6, "tls_version tlsv1.3": 1,
		"ciphers ECDHE-ECDSA-AES256-GCM-SHA384:DHE-RSA-AES256-GCM-SHA384": 2,
		"ciphers HIGH:!aNULL:!SHA1:!CHACHA20":                             3,
		"ciphers EECDH+AESGCM:EDH+AESGCM":                                 3,
		"ciphers DEFAULT:!AES128:@STRENGTH":                               4,
		"ciphers ALL:-AES:AES256+SHA:!ECDHE-ECDSA-CHACHA20-POLY1305":      2,
		"ciphers TLSv1.2+ECDSA:!SHA256":                                   4,
	} {
		inParallel(t, line, func(t *testing.T) {
			config := fmt.Sprintf("allow_anonymous true\nlistener $PORT0 127.0.0.1\ncertfile %s\nkeyfile %s\n%s", server.File, server.KeyFile, line)
			allowed := negotiated(newDeployment(t).start(config, mosquitto))
			got := negotiated(newDeployment(t).start(config))
			if len(got) != want || slices.ContainsFunc(got, func(name string) bool { return !slices.Contains(allowed, name) }) {
				t.Errorf("mq negotiated %q, want %d of mosquitto's %q", got, want, allowed)
			}
		})
	}
}
