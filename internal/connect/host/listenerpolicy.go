package host

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"slices"
	"strings"

	"example.com/mq/internal/access/acl"
	"example.com/mq/internal/access/passwords"
	"example.com/mq/internal/net/transport"
	"example.com/mq/pkg/embedbroker"
	"example.com/mq/pkg/match"
)

// bridgeUser is the user of the broker's own bridges, which connect in process. No other client may have that name.
const bridgeUser = "mq:bridge"

// A listenerPolicy is the policy of Options.Listeners, as the files said at one moment.
type listenerPolicy struct {
	options   Options
	passwords map[string]*passwords.Passwords // by path
	guard     *acl.Guard                      // nil without an ACL
	tls       []*tls.Config                   // for each listener; nil for a plain one
}

func (o *Options) readListenerPolicy() (*listenerPolicy, error) {
	p := &listenerPolicy{options: *o, passwords: map[string]*passwords.Passwords{}}
	var failures []error
	for _, l := range o.Listeners {
		config, err := serverConfigOf(l)
		p.tls = append(p.tls, config)
		failures = append(failures, err, p.readPasswords(l.Admission.PasswordFile))
	}
	if o.ACLFile != "" {
		var err error
		p.guard, err = o.readACL()
		failures = append(failures, err)
	}
	return p, errors.Join(failures...)
}

func serverConfigOf(l Listener) (*tls.Config, error) {
	if !l.Endpoint.TLS {
		return nil, nil
	}
	config, err := l.TLS.ServerConfig()
	if err != nil {
		return nil, fmt.Errorf("%v: %s", l.Binding, inSettings(err.Error()))
	}
	return config, nil
}

// inSettings rewords a message about the TLS flags for those who wrote mosquitto's settings.
func inSettings(text string) string {
	return strings.NewReplacer("--cafile", "cafile", "--capath", "capath", "--cert", "certfile", "--key", "keyfile",
		"--ciphers", "ciphers", "--require-cert", "require_certificate").Replace(text)
}

func (p *listenerPolicy) readPasswords(path string) (err error) {
	if _, isRead := p.passwords[path]; path != "" && !isRead {
		p.passwords[path], err = passwords.Read(path)
	}
	return err
}

func (p *listenerPolicy) checksPasswords() bool { return len(p.passwords) > 0 }

func (p *listenerPolicy) tlsOf(listener int) *tls.Config { return p.tls[listener] }

func (p *listenerPolicy) access(s *Server) embedbroker.Access {
	authenticate := func(ctx context.Context, c embedbroker.Credentials) (string, error) {
		if c.Address.Network() == "pipe" {
			return bridgeUser, nil
		}
		return p.authenticate(ctx, c, s.listenerAt)
	}
	clientID := func(c embedbroker.Credentials) string {
		listener, found := s.listenerAt(c.LocalAddress)
		if !found {
			return ""
		}
		return p.options.Listeners[listener].Admission.clientIDOf(c)
	}
	return embedbroker.Access{Authenticate: authenticate, ClientID: clientID, Authorize: p.authorize}
}

func (p *listenerPolicy) authenticate(ctx context.Context, c embedbroker.Credentials, find func(net.Addr) (int, bool)) (string, error) {
	listener, found := find(c.LocalAddress)
	if !found {
		return "", fmt.Errorf("no listener has the address %v", c.LocalAddress)
	}
	admission := p.options.Listeners[listener].Admission
	if err := admission.checkConnect(c); err != nil {
		return "", err
	}
	user, err := p.identify(ctx, admission, c)
	if err == nil && user == bridgeUser {
		return "", fmt.Errorf("the name %s is for the broker's own bridges", bridgeUser)
	}
	return user, err
}

func (p *listenerPolicy) authorize(user, clientID string) embedbroker.Permissions {
	switch {
	case user == bridgeUser: // mosquitto applies no rule to its own bridges either
		return bridgePermissions{}
	case p.guard == nil:
		return withoutReserved{everything{}}
	}
	return withoutReserved{p.guard.Permissions(acl.Client{Name: user, ID: clientID})}
}

// withoutReserved denies what mosquitto lets no client publish, whatever its ACL says.
type withoutReserved struct{ embedbroker.Permissions }

func (w withoutReserved) MayPublish(topic string) bool {
	if strings.HasPrefix(topic, "$SYS") || strings.HasPrefix(topic, "$share") {
		id, hasPrefix := strings.CutPrefix(topic, StatePrefix)
		id, hasSuffix := strings.CutSuffix(id, "/state")
		if !hasPrefix || !hasSuffix || strings.Contains(id, "/") {
			return false
		}
	}
	return w.Permissions.MayPublish(topic)
}

type everything struct{}

func (everything) MayPublish(string) bool                 { return true }
func (everything) MayReceive(string) bool                 { return true }
func (everything) Readable(match.Filter) (some, all bool) { return true, true }

// StatePrefix starts the topics that say whether a client or a bridge is connected.
const StatePrefix = "$SYS/broker/connection/"

// bridgePermissions let a bridge report its state under the client id that it has at the remote broker.
type bridgePermissions struct{ everything }

var _ embedbroker.SysPermissions = bridgePermissions{}

func (bridgePermissions) MayPublishToSys(topic string) bool {
	return strings.HasPrefix(topic, StatePrefix)
}

// revokedBy returns who must connect again under next. A session does not know its listener, so
// that is everyone if any listener has become stricter.
func (p *listenerPolicy) revokedBy(next *listenerPolicy) func(user string) bool {
	// With the first ACL, a name that was sent and ignored begins to count.
	everyone := p.guard == nil && next.guard != nil && slices.ContainsFunc(p.options.Listeners, believesNames)
	for i, l := range next.options.Listeners {
		old := p.options.Listeners[i]
		everyone = everyone || l.Admission.isNarrowerThan(old.Admission) || !slices.Equal(l.Origins, old.Origins)
	}
	revoked := map[string]bool{}
	for path, old := range p.passwords {
		if now := next.passwords[path]; now != nil {
			for _, user := range old.Revoked(now) {
				revoked[user] = true
			}
		}
	}
	return func(user string) bool { return user != bridgeUser && (everyone || revoked[user]) }
}

func believesNames(l Listener) bool {
	return l.Admission.NameFrom == "" && l.Admission.PasswordFile == "" && l.Admission.Anonymous
}

func (p *listenerPolicy) warnings(maxRules int) (warnings []string) {
	for i, l := range p.options.Listeners {
		if why := p.whyNobody(l); why != "" {
			warnings = append(warnings, fmt.Sprintf("nobody can connect to %v, as with mosquitto: %s", l.Binding, why))
		}
		if believesNames(l) && p.guard != nil && p.guard.NamesUsers() {
			warnings = append(warnings, fmt.Sprintf("%v checks no password, so as with mosquitto a client there gets the rules "+
				"of any user in %s that it names; add a password_file", l.Binding, p.options.ACLFile))
		}
		if p.tls[i] != nil {
			warnings = append(warnings, tlsWarnings(l.TLS, p.tls[i])...)
		}
	}
	return append(warnings, ruleWarnings(p.guard, p.options.ACLFile, maxRules)...)
}

func tlsWarnings(options transport.TLSOptions, config *tls.Config) (warnings []string) {
	for _, warning := range append(options.ServerWarnings(config), options.WeakCiphersWarning()) {
		if warning != "" {
			warnings = append(warnings, inSettings(warning))
		}
	}
	return warnings
}

// whyNobody returns "" for a listener that some client could get in on.
func (p *listenerPolicy) whyNobody(l Listener) string {
	a := l.Admission
	switch {
	case a.NameFrom != "" && !l.TLS.RequireCert:
		return "it takes names from certificates, and asks for none; add require_certificate true"
	case a.NameFrom != "" || a.Anonymous:
		return ""
	case a.PasswordFile == "":
		return "it needs a password_file, or allow_anonymous true"
	case p.passwords[a.PasswordFile].Len() == 0:
		return a.PasswordFile + " has no users; add one with 'mq passwd'"
	}
	return ""
}
