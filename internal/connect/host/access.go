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

// certificatePrefix starts the broker's name for a user who is known by a certificate.
// No name in a password file has a colon, so the two kinds never share a session.
const certificatePrefix = "cert:"

// A policy says who may connect and what they may do, as the files said at one
// moment. Each pointer is nil if the options name no such file.
type policy struct {
	options   Options
	passwords *passwords.Passwords
	guard     *acl.Guard
	tls       *tls.Config
	anonymous bool // clients that prove no name may connect
}

// readFirstPolicy refuses a broker that would be open by accident, or let nobody in.
func (o *Options) readFirstPolicy() (*policy, error) {
	anonymous, err := o.AdmitsAnonymous()
	if err != nil {
		return nil, err
	}
	p, err := o.readPolicy(anonymous)
	if err != nil {
		return nil, err
	}
	if e, found := p.unusableListener(o.Endpoints); found {
		return nil, fmt.Errorf("%s has no users, so nobody could connect to %v; add one with 'mq passwd'", o.PasswordFile, e)
	}
	return p, nil
}

// AdmitsAnonymous reports whether clients that prove no name may connect. Unless
// AllowAnonymous is set, they may only if every listener is local and there is no
// password file. It fails if that leaves a listener on which nobody can prove a name.
func (o *Options) AdmitsAnonymous() (bool, error) {
	exposed := "" // the first listener beyond loopback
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
	case o.AllowAnonymous:
		return true, nil
	case o.PasswordFile != "":
		return false, nil
	case exposed == "":
		return true, nil
	case o.TLS.CAFile == "":
		return false, fmt.Errorf("%s is beyond loopback, and clients cannot prove who they are; "+
			"give mq serve a --password-file or a --cafile, or add --allow-anonymous if you mean that", exposed)
	case plain >= 0:
		return false, fmt.Errorf("%s is beyond loopback, so every client must prove who it is, and on %v none can; "+
			"drop that listener, give a --password-file, or add --allow-anonymous", exposed, o.Endpoints[plain])
	}
	return false, nil
}

func (o *Options) readPolicy(anonymous bool) (*policy, error) {
	p := &policy{options: *o, anonymous: anonymous}
	var err error
	if o.PasswordFile != "" {
		p.passwords, err = passwords.Read(o.PasswordFile)
		if err != nil {
			return nil, fmt.Errorf("--password-file: %w", err)
		}
	}
	if o.ACLFile != "" {
		p.guard, err = o.readACL()
		if err != nil {
			return nil, fmt.Errorf("--acl-file: %w", err)
		}
	}
	if slices.ContainsFunc(o.Endpoints, hasTLS) {
		p.tls, err = o.TLS.ServerConfig()
		if err != nil {
			return nil, err
		}
	}
	return p, nil
}

func (o *Options) readACL() (*acl.Guard, error) {
	file, err := textfile.Read(o.ACLFile)
	if err != nil {
		return nil, err
	}
	parse := acl.Parse
	if o.ExactACL {
		parse = acl.ParseExactly
	}
	list, err := parse(file)
	if err != nil {
		return nil, err
	}
	like := dialect.Standard
	if o.Broker.Like != "" {
		like, err = dialect.Named(o.Broker.Like)
		if err != nil {
			return nil, err
		}
	}
	return list.Guard(like.Rules)
}

func (p *policy) takesCertificates() bool { return p.tls != nil && p.tls.ClientCAs != nil }

func (p *policy) provesNames() bool { return p.passwords != nil || p.takesCertificates() }

// unusableListener finds a listener that lets nobody in, because the password file
// has no users. A certificate is a way in only on a listener with TLS.
func (p *policy) unusableListener(endpoints []transport.Endpoint) (transport.Endpoint, bool) {
	for _, e := range endpoints {
		byCertificate := e.TLS && p.takesCertificates()
		if !p.anonymous && !byCertificate && p.passwords.Len() == 0 {
			return e, true
		}
	}
	return transport.Endpoint{}, false
}

func (p *policy) checksPasswords() bool { return p.passwords != nil }

func (p *policy) tlsOf(int) *tls.Config { return p.tls }

func (p *policy) access(*Server) (access embedbroker.Access) {
	if p.provesNames() {
		access.Authenticate = p.authenticate
	}
	if p.guard != nil {
		access.Authorize = p.authorize
	}
	return access
}

var errAnonymous = errors.New("anonymous clients are not allowed")

func (p *policy) authenticate(ctx context.Context, c embedbroker.Credentials) (user string, err error) {
	if p.passwords != nil && c.Username != "" {
		if err := p.passwords.Check(ctx, c.Username, c.Password); err != nil {
			return "", err
		}
		user = c.Username
	}
	if c.Certificate != nil && (user == "" || p.guard != nil && p.guard.ForSubjects()) {
		subject, err := artemis.Subject(c.Certificate.RawSubject)
		if err != nil {
			return "", fmt.Errorf("cannot read the certificate's subject: %w", err)
		}
		if subject != "" {
			user = certificatePrefix + subject
		}
	}
	// The only client on a pipe is the command that hosts the broker, with --serve.
	if user == "" && !p.anonymous && c.Address.Network() != "pipe" {
		return "", errAnonymous
	}
	return user, nil
}

func (p *policy) authorize(user, clientID string) embedbroker.Permissions {
	if subject, isCertified := strings.CutPrefix(user, certificatePrefix); isCertified {
		return p.guard.Permissions(acl.Client{Subject: subject, ID: clientID})
	}
	return p.guard.Permissions(acl.Client{Name: user, ID: clientID})
}
