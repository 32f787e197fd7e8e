package host

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"slices"
	"strings"

	"example.com/mq/internal/access/acl"
	"example.com/mq/internal/access/artemis"
	"example.com/mq/internal/access/passwords"
	"example.com/mq/internal/mqtt/dialect"
	"example.com/mq/internal/net/transport"
	"example.com/mq/internal/text/textfile"
	"example.com/mq/pkg/embedbroker"
)

// certified starts the broker's name for a certificate's user. No name in a
// password file has a colon, so the two kinds never share a session.
const certified = "cert:"

// A gate is what the files said at one moment. Each part is nil without its flag.
type gate struct {
	passwords *passwords.Passwords
	guard     *acl.Guard
	tls       *tls.Config
	anonymous bool // such clients get in
}

// admitsAnonymous fails if a listener is left that nobody could use.
func (o *Options) admitsAnonymous() (bool, error) {
	exposed := ""
	for _, e := range o.Endpoints {
		local, err := e.IsLocal()
		if err != nil {
			return false, fmt.Errorf("cannot listen on %v: %w", e, err)
		}
		if !local {
			exposed = cmp.Or(exposed, e.String())
		}
	}
	plain := slices.IndexFunc(o.Endpoints, func(e transport.Endpoint) bool { return !e.TLS })
	switch {
	case o.AllowAnonymous || o.PasswordFile != "" || exposed == "":
		return o.AllowAnonymous || o.PasswordFile == "", nil
	case o.TLS.CAFile == "":
		return false, fmt.Errorf("%s is beyond loopback, and clients cannot prove who they are; "+
			"give mq serve a --password-file or a --cafile, or add --allow-anonymous if you mean that", exposed)
	case plain >= 0:
		return false, fmt.Errorf("%s is beyond loopback, so every client must prove who it is, and on %v none can; "+
			"drop that listener, give a --password-file, or add --allow-anonymous", exposed, o.Endpoints[plain])
	}
	return false, nil
}

func (o *Options) readGate(anonymous bool) (g *gate, err error) {
	g = &gate{anonymous: anonymous}
	if o.PasswordFile != "" {
		if g.passwords, err = passwords.Read(o.PasswordFile); err != nil {
			return nil, fmt.Errorf("--password-file: %w", err)
		}
	}
	if o.ACLFile != "" {
		if g.guard, err = o.readACL(); err != nil {
			return nil, fmt.Errorf("--acl-file: %w", err)
		}
	}
	if slices.ContainsFunc(o.Endpoints, hasTLS) {
		g.tls, err = o.TLS.ServerConfig()
	}
	return g, err
}

func (o *Options) readACL() (*acl.Guard, error) {
	file, err := textfile.Read(o.ACLFile)
	if err != nil {
		return nil, err
	}
	list, err := acl.Parse(file)
	if err != nil {
		return nil, err
	}
	like := dialect.Standard
	if o.Broker.Like != "" {
		if like, err = dialect.Named(o.Broker.Like); err != nil {
			return nil, err
		}
	}
	return list.Guard(like.Rules)
}

func (g *gate) takesCertificates() bool { return g.tls != nil && g.tls.ClientCAs != nil }

func (g *gate) provesNames() bool { return g.passwords != nil || g.takesCertificates() }

// closedListener finds one that lets nobody in for want of users. A certificate
// is a way in only where there is TLS.
func (g *gate) closedListener(endpoints []transport.Endpoint) (transport.Endpoint, bool) {
	for _, e := range endpoints {
		if certifies := e.TLS && g.takesCertificates(); !g.anonymous && !certifies && g.passwords.Len() == 0 {
			return e, true
		}
	}
	return transport.Endpoint{}, false
}

func (g *gate) access() (access embedbroker.Access) {
	if g.provesNames() {
		access.Authenticate = g.authenticate
	}
	if g.guard != nil {
		access.Authorize = g.authorize
	}
	return access
}

var errAnonymous = errors.New("anonymous clients are not allowed")

func (g *gate) authenticate(ctx context.Context, c embedbroker.Credentials) (user string, err error) {
	if g.passwords != nil && c.Username != "" {
		if err := g.passwords.Check(ctx, c.Username, c.Password); err != nil {
			return "", err
		}
		user = c.Username
	}
	if c.Certificate != nil && (user == "" || g.guard != nil && g.guard.ForSubjects()) {
		subject, err := artemis.Subject(c.Certificate.RawSubject)
		if err != nil {
			return "", fmt.Errorf("cannot read the certificate's subject: %w", err)
		}
		if subject != "" {
			user = certified + subject
		}
	}
	// The only client on a pipe is the command that hosts the broker, with --serve.
	if user == "" && !g.anonymous && c.Address.Network() != "pipe" {
		return "", errAnonymous
	}
	return user, nil
}

func (g *gate) authorize(user, clientID string) embedbroker.Permissions {
	if subject, isCertified := strings.CutPrefix(user, certified); isCertified {
		return g.guard.Permissions(acl.Client{Subject: subject, ID: clientID})
	}
	return g.guard.Permissions(acl.Client{Name: user, ID: clientID})
}
