package client

import (
	"context"
	"errors"
	"net"
	"slices"
	"strings"
)

// A Server is a broker to fail over to. Its fields mean what they do in a
// [Config], and it inherits none of them.
type Server struct {
	Address  string
	Dial     func(context.Context) (net.Conn, error)
	Username string
	Password []byte
}

// A Failover describes a connection that stands in for a lost or a failed one.
type Failover struct {
	Address string // of the broker that is now in use
	// Skipped says why each broker that was tried just before it was not used.
	Skipped []error
	// Resent counts the unconfirmed publishes that are sent again, and so may arrive twice.
	Resent int
	// LostQoS0 is set if the lost connection carried QoS 0, which may not have arrived.
	LostQoS0 bool
}

// A server is one broker of a roster.
type server struct {
	config  Config
	version Version // zero until it is known
	tried   bool    // in this round
}

// A roster decides which broker is next. A round tries each at most once, and a
// pause comes between rounds, so brokers that refer to each other cannot make
// the client spin. Only Dial and then the supervisor change it.
type roster struct {
	servers  []*server
	last     int   // the index of the one that was tried last
	referred []int // those that it named in a Server Reference
}

func newRoster(config Config) (roster, error) {
	r := roster{last: len(config.Fallbacks)}
	for _, s := range slices.Concat([]Server{{config.Address, config.Dial, config.Username, config.Password}}, config.Fallbacks) {
		own := config
		own.Address, own.Dial, own.Username, own.Password = s.Address, s.Dial, s.Username, s.Password
		own = own.withAddress()
		if err := own.check(); err != nil {
			return r, err
		}
		r.servers = append(r.servers, &server{config: own, version: config.Version})
	}
	return r, nil
}

func (r *roster) failsOver() bool { return len(r.servers) > 1 }

// next returns nil at the end of a round.
func (r *roster) next() *server {
	order := slices.Clone(r.referred)
	for i := range r.servers {
		order = append(order, (r.last+1+i)%len(r.servers))
	}
	for _, i := range order {
		if s := r.servers[i]; !s.tried {
			s.tried, r.last, r.referred = true, i, nil
			return s
		}
	}
	return nil
}

func (r *roster) roundIsOver() bool {
	return !slices.ContainsFunc(r.servers, func(s *server) bool { return !s.tried })
}

// newRound leaves out one server, unless that is nil.
func (r *roster) newRound(without *server) {
	for _, s := range r.servers {
		s.tried = s == without
	}
}

// goesOn reports whether another attempt can help after err, and takes note of
// where the broker said to make it.
func (r *roster) goesOn(err error) bool {
	refusal, isRefusal := errors.AsType[*RefusedError](err)
	if !isRefusal {
		return !errors.Is(err, ErrAuthChallenge) && !errors.Is(err, ErrNoQoS2) && !errors.Is(err, ErrInboxFull)
	}
	r.referred = refusal.referred
	if refusal.Op == OpSubscribe { // one that was granted before; NATS refuses it while it elects a leader
		return r.failsOver() && refusal.passes()
	}
	return refusal.passes() || r.failsOver() && refusal.redirects()
}

// connectAny finishes the round. It stops at a connection, or at a final refusal.
func (c *Client) connectAny(ctx context.Context, resume bool) (conn *connection, final bool, err error) {
	var failures attemptsError
	for s := c.roster.next(); s != nil; s = c.roster.next() {
		if conn, err = c.negotiate(ctx, s, resume); err == nil {
			conn.skipped = failures
			return conn, false, nil
		}
		failures = append(failures, err)
		if final = !c.roster.goesOn(err); final || ctx.Err() != nil {
			break
		}
	}
	if len(failures) == 1 || ctx.Err() != nil {
		return nil, final, err
	}
	return nil, final, failures
}

// An attemptsError has a line for each broker that was tried.
type attemptsError []error

func (e attemptsError) Error() string {
	lines := make([]string, len(e))
	for i, err := range e {
		lines[i] = err.Error()
	}
	return strings.Join(lines, "\n")
}

// Unwrap returns the one that says most: the last refusal, or else the last failure.
func (e attemptsError) Unwrap() error {
	for _, err := range slices.Backward(e) {
		if _, isRefusal := errors.AsType[*RefusedError](err); isRefusal {
			return err
		}
	}
	return e[len(e)-1]
}
