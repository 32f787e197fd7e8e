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

// A server is one broker of a serverList.
type server struct {
	config   Config
	version  Version // zero until it is known
	known    bool    // a connection has succeeded, and settled version and asBridge
	asBridge bool    // it takes the flag of Config.Bridge
	tried    bool    // in this round
}

// A serverList holds the brokers, and decides which is next. A round tries each at most
// once, and a pause comes between rounds, so brokers that refer to each other cannot make
// the client spin. Only Dial and then the supervisor change it.
type serverList struct {
	all      []*server
	last     int   // the index of the one that was tried last
	referred []int // the indexes of those that it named in a Server Reference
}

// newServerList checks the configuration as it applies to each broker.
func newServerList(config Config) (serverList, error) {
	first := Server{config.Address, config.Dial, config.Username, config.Password}
	l := serverList{last: len(config.Fallbacks)} // starting at the last makes the first broker the next
	for _, s := range slices.Concat([]Server{first}, config.Fallbacks) {
		own := config
		own.Address, own.Dial = s.Address, s.Dial
		own.Username, own.Password = s.Username, s.Password
		own = own.withAddress()
		if err := own.check(); err != nil {
			return l, err
		}
		l.all = append(l.all, &server{config: own, version: config.Version})
	}
	return l, nil
}

func (l *serverList) hasFallbacks() bool { return len(l.all) > 1 }

// next picks a broker that this round has not tried: one that the last referred to, or else
// the next in order. It returns nil at the end of a round.
func (l *serverList) next() *server {
	order := slices.Clone(l.referred)
	for i := range l.all {
		order = append(order, (l.last+1+i)%len(l.all))
	}
	for _, i := range order {
		if s := l.all[i]; !s.tried {
			s.tried = true
			l.last = i
			l.referred = nil
			return s
		}
	}
	return nil
}

func (l *serverList) roundIsOver() bool {
	return !slices.ContainsFunc(l.all, func(s *server) bool { return !s.tried })
}

// newRound starts a round, which leaves out one server unless that is nil.
func (l *serverList) newRound(without *server) {
	for _, s := range l.all {
		s.tried = s == without
	}
}

// noteReferral records the brokers that a refusal referred to, so that they are tried next.
func (l *serverList) noteReferral(err error) {
	if refusal, isRefusal := errors.AsType[*RefusedError](err); isRefusal {
		l.referred = refusal.referred
	}
}

// mayRetry reports whether another attempt to connect can help after err.
func (l *serverList) mayRetry(err error) bool {
	refusal, isRefusal := errors.AsType[*RefusedError](err)
	if !isRefusal {
		return !errors.Is(err, ErrAuthChallenge) && !errors.Is(err, ErrNoQoS2) && !errors.Is(err, ErrInboxFull)
	}
	// A subscription that was being restored has been refused. NATS does that while it elects a leader.
	if refusal.Op == OpSubscribe {
		return l.hasFallbacks() && refusal.isTemporary()
	}
	return refusal.isTemporary() || l.hasFallbacks() && refusal.redirects()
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
