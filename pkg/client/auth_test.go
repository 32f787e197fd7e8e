package client_test

import (
	"testing"
	"testing/synctest"
	"time"

	"example.com/mq/internal/mqtt/wire"
	"example.com/mq/pkg/client"
)

// challenge is an AUTH that says "continue authentication", for the method "SCRAM".
const challenge = raw("\xf0\x0a\x18\x08\x15\x00\x05SCRAM")

var scram = client.Config{Connect: client.ConnectProperties{AuthMethod: "SCRAM"}}

func TestAChallengeToConnect(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := newScript(t)
		result := s.startDial(scram)
		s.next().send(challenge)
		_, err := result()
		wantIs(t, err, client.ErrAuthChallenge)
	})
}

func TestAChallengeInMidConnection(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		config, causes := scram, make(chan error, 10)
		config.OnRetry = func(cause error, _ time.Duration) { causes <- cause }
		c, p, s := scripted(t, config)
		p.send(challenge)
		wantText(t, <-causes, "enhanced authentication")
		s.next().send(challenge)
		wantIs(t, ended(t, c), client.ErrAuthChallenge)
	})
}

func TestADisconnectInPlaceOfAConnack(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := newScript(t)
		result := s.startDial(scram)
		s.next().send(&wire.Disconnect{Code: wire.BadAuthenticationMethod})
		_, err := result()
		wantRefusal(t, err, client.OpConnect, wire.BadAuthenticationMethod)
	})
}
