package embedbroker_test

import (
	"context"
	"errors"
	"strconv"
	"strings"
	"testing"
	"time"

	"example.com/mq/internal/mqtt/wire"
	"example.com/mq/pkg/embedbroker"
	"example.com/mq/pkg/match"
)

// branch permits publishing to, and receiving, the topics that one filter matches.
type branch struct{ match.Filter }

func (b branch) MayPublish(topic string) bool { return b.Match(topic) }
func (b branch) MayReceive(topic string) bool { return b.Match(topic) }

func (b branch) Readable(f match.Filter) (some, all bool) {
	c := match.Compare(f, b.Filter)
	return c.Both != "", c.OnlyA == ""
}

// rules gives each user a filter, and the password "secret". Anyone else may do anything.
func rules(filters map[string]string) embedbroker.Access {
	return embedbroker.Access{
		Authenticate: func(_ context.Context, c embedbroker.Credentials) (string, error) {
			if c.Username != "" && string(c.Password) != "secret" {
				return "", errors.New("wrong password")
			}
			return c.Username, nil
		},
		Authorize: func(user, _ string) embedbroker.Permissions {
			if filter, found := filters[user]; found {
				return branch{match.MustParse(filter)}
			}
			return nil
		},
	}
}

var guarded = config{Access: rules(map[string]string{"ann": "t/ann/#", "bob": "t/bob/#"})}

func as(user string) option {
	return func(p *wire.Connect) {
		p.Username = &user
		p.Password = []byte("secret")
	}
}

func TestWrongPasswordIsRefusedAndHarmsNobody(t *testing.T) {
	simulateEachVersion(t, guarded, func(r *rig) {
		ann := r.connect("c", as("ann"))
		c := r.tryConnect("c", as("ann"), func(p *wire.Connect) { p.Password = []byte("hunter2") })
		r.equal("code", c.connack.Code, wire.NotAuthorized)
		c.wantClosed()
		ann.wantPending()
		r.equal("refusals", r.refused(embedbroker.OpConnect, "not-authorized"), 1)
		r.wantLogged("wrong password")
		r.wantNotLogged("hunter2")
	})
}

func TestSlowAuthenticationHoldsUpNobody(t *testing.T) {
	slow := embedbroker.Access{Authenticate: func(ctx context.Context, c embedbroker.Credentials) (string, error) {
		if c.Username != "" {
			<-ctx.Done()
		}
		return "", ctx.Err()
	}}
	simulate(t, wire.V5, config{Access: slow, ConnectTimeout: time.Minute}, func(r *rig) {
		first := r.dial()
		first.send(&wire.Connect{Version: wire.V5, Username: new("slow")})
		c := r.subscriber("c", "t", 1)
		c.publishAll("t", 0, "through")
		c.wantPending("through")
		r.advance(time.Minute)
		r.equal("code", next[*wire.Connack](first).Code, wire.ServerBusy)
		r.dial().send(&wire.Connect{Version: wire.V5, Username: new("slow")})
		before := time.Now()
		r.equal("Shutdown", r.broker.Shutdown(r.Context()), nil)
		if waited := time.Since(before); waited >= time.Minute {
			r.Fatalf("Shutdown waited %v for the password check", waited)
		}
	})
}

func TestCredentialsAreCheckedAgainIfTheRulesChangeMeanwhile(t *testing.T) {
	simulate(t, wire.V5, config{}, func(r *rig) {
		release := make(chan struct{})
		r.broker.SetAccess(embedbroker.Access{Authenticate: func(context.Context, embedbroker.Credentials) (string, error) {
			<-release
			return "ann", nil
		}})
		c := r.dial()
		c.send(&wire.Connect{Version: wire.V5, Username: new("ann"), Password: []byte("old")})
		r.broker.SetAccess(guarded.Access)
		close(release)
		r.equal("code", next[*wire.Connack](c).Code, wire.NotAuthorized)
	})
}

func TestDeniedPublish(t *testing.T) {
	for _, topic := range []string{"t/bob/x", "$SYS/broker/uptime", "$SYS"} {
		simulateEachVersion(t, guarded, func(r *rig) {
			user := as("ann")
			if topic[0] == '$' {
				user = as("root")
			}
			bob := r.subscriber("bob", "t/bob/#", 2, as("bob"))
			c := r.connect("c", user)
			c.publish(retained(message(topic, "x", 0)))
			c.publishAll("t/ann/x", 1, "the connection is still good")
			if r.version == wire.V5 {
				r.equal("verdicts", []wire.Code{c.publish(message(topic, "x", 1)), c.publish(message(topic, "x", 2))},
					[]wire.Code{wire.NotAuthorized, wire.NotAuthorized})
			} else {
				c.send(c.numbered(message(topic, "x", 1)))
				c.wantClosed() // MQTT 3 has no failing acknowledgement.
			}
			bob.wantPending()
			r.equal("retained", r.broker.Stats().Retained, 0)
			r.atLeast("refusals", r.refused(embedbroker.OpPublish, "not-authorized"), 2)
			r.wantLogged(topic)
			r.equal("a will there", r.tryConnect("w", user, will(message(topic, "x", 0))).connack.Code, wire.NotAuthorized)
		})
	}
}

func TestNoPrefixGetsAroundTheRules(t *testing.T) {
	for _, prefix := range []string{"", "$share/g/", "$queue/"} {
		simulate(t, wire.V5, guarded, func(r *rig) {
			root := r.connect("root")
			ann := r.connect("ann", as("ann"))
			root.publish(retained(message("t/bob/old", "bob's", 1)))
			codes := ann.request(nil, wire.Subscription{Filter: prefix + "t/bob/#"}, wire.Subscription{Filter: prefix + "$SYS/#"})
			r.equal("codes", codes, []wire.Code{wire.NotAuthorized, wire.NotAuthorized})
			ann.subscribe(prefix+"#", 1)
			root.publishAll("t/bob/x", 1, "bob's")
			root.publishAll("t/ann/x", 1, "ann's")
			r.connect("device", will(message("t/bob/will", "bob's", 1))).die()
			ann.wantDrained("ann's")
			r.equal("refusals", r.refused(embedbroker.OpSubscribe, "not-authorized"), 2)
		})
	}
}

func TestGroupSkipsMembersThatMayNotRead(t *testing.T) {
	for _, strategy := range embedbroker.Strategies() {
		t.Run(string(strategy), func(t *testing.T) {
			simulate(t, wire.V5, config{Access: guarded.Access, Strategy: strategy}, func(r *rig) {
				ann := r.subscriber("ann", "$share/g/t/#", 1, as("ann"))
				pub := r.connect("pub")
				for _, n := range numbers(0, 4) {
					pub.publishAll("t/bob/x", 1, n)
					pub.publishAll("t/ann/x", 1, n)
				}
				ann.wantDrained(numbers(0, 4)...)
				r.equal("backlog", r.broker.Groups()[0].Backlog, 4)

				bob := r.subscriber("bob", "$share/g/t/#", 1, as("bob"))
				bob.wantDrained(numbers(0, 4)...)
				for _, n := range numbers(0, 4) {
					pub.publishAll("t/bob/"+n, 1, n)
					pub.publishAll("t/ann/"+n, 1, n)
				}
				var anns, bobs []*wire.Publish
				for range 8 { // Messages that share a key reach one member at a time, so this takes several rounds.
					anns = append(anns, ann.drain()...)
					bobs = append(bobs, bob.drain()...)
				}
				r.equal("what each got", [][]string{payloads(anns), payloads(bobs)}, [][]string{numbers(0, 4), numbers(0, 4)})
				for _, m := range anns {
					if strings.Contains(m.Topic, "bob") {
						r.Fatalf("ann got a message on %s", m.Topic)
					}
				}
				r.wantDrops(nil)
				r.wantNothingQueued()
			})
		})
	}
}

func TestWhatNoMemberMayReadMakesWay(t *testing.T) {
	simulate(t, wire.V5, config{Access: guarded.Access, MaxQueueBytes: smallQueues.MaxQueueBytes}, func(r *rig) {
		ann := r.subscriber("ann", "$share/g/t/#", 1, as("ann"))
		pub := r.connect("pub")
		for n := range 20 {
			pub.publish(bulky("t/bob/x", n, 1))
		}
		pub.publishAll("t/ann/x", 1, "through")
		ann.wantDrained("through")
		r.wantDrops(drops{embedbroker.DropDenied: uint64(20 - r.broker.Groups()[0].Backlog)})
	})
}

func TestSessionBelongsToItsUser(t *testing.T) {
	eachVersion(t, func(t *testing.T, v wire.Version) {
		simulate(t, v, config{Access: rules(nil), DataDir: t.TempDir()}, func(r *rig) {
			wantKeptOut := func(r *rig) {
				for _, options := range [][]option{{as("bob"), persistent}, {as("bob")}, {persistent}, {}} {
					r.equal("code", r.tryConnect("c", options...).connack.Code, wire.NotAuthorized)
				}
			}
			ann := r.subscriber("c", "t", 1, as("ann"), persistent)
			wantKeptOut(r)
			ann.disconnect()
			r.connect("pub").publishAll("t", 1, "ann's")
			wantKeptOut(r)
			r = r.crash(0)
			wantKeptOut(r)
			r.connect("c", as("ann"), persistent).wantPending("ann's")

			r.config.Access = embedbroker.Access{}
			r.crash(0).resume("c").wantPending("ann's")
		})
	})
}

func TestAnonymousSessionKeepsNoUserOut(t *testing.T) {
	simulate(t, wire.V5, guarded, func(r *rig) {
		r.subscriber("c", "t/#", 1, persistent).disconnect()
		r.connect("pub").publishAll("t/ann/x", 1, "not hers")
		ann := r.connect("c", as("ann"), persistent)
		r.equal("session present", ann.connack.SessionPresent, false)
		ann.wantPending()
		r.wantDrops(drops{embedbroker.DropSessionEnded: 1})
	})
}

func TestNewRulesReachEverything(t *testing.T) {
	simulate(t, wire.V5, config{Access: rules(nil)}, func(r *rig) {
		live := r.subscriber("live", "t/#", 1, as("ann"))
		member := r.subscriber("member", "$share/g/t/#", 1, as("ann"))
		away := r.subscriber("away", "t/#", 1, as("ann"), persistent, with(wire.ReceiveMaximum, 1))
		device := r.connect("device", as("ann"), will(message("t/bob/will", "will", 1)))
		gone := r.connect("gone", as("eve"))
		pub := r.connect("pub")
		pub.publishAll("t/bob/x", 1, "in flight", "queued")
		pub.publishAll("t/ann/x", 1, "hers")
		away.wantPending("in flight")
		away.die()
		live.drain()
		member.drain()

		r.broker.SetAccess(guarded.Access, "eve")
		gone.wantEnded(wire.NotAuthorized)
		r.connect("away", as("ann"), persistent).wantDrained("hers")
		pub.publishAll("t/bob/x", 1, "no longer")
		r.equal("verdict", live.publish(message("t/bob/x", "", 1)), wire.NotAuthorized)
		device.die()
		live.wantPending()
		member.wantPending()
		r.wantDrops(drops{embedbroker.DropDenied: 2 + 2 + 1}) // away's two, the last publish twice, and the will

		r.broker.SetAccess(rules(nil))
		member.wantPending("no longer")
	})
}

func TestRulesApplyToWhatWasStoredUnderOthers(t *testing.T) {
	simulate(t, wire.V5, config{Access: rules(nil), DataDir: t.TempDir()}, func(r *rig) {
		r.subscriber("c", "t/#", 1, as("ann"), persistent).disconnect()
		for i, topic := range []string{"t/bob/x", "t/ann/x"} {
			r.connect("pub").publishAll(topic, 1, strconv.Itoa(i))
		}
		r.config.Access = guarded.Access
		r = r.crash(0)
		r.connect("pub").publishAll("t/bob/x", 1, "2")
		r.connect("c", as("ann"), persistent).wantDrained("1")
	})
}

func TestResumedSessionHasThePermissionsOfItsNewConnection(t *testing.T) {
	filters := map[string]string{"ann": "t/#"}
	simulate(t, wire.V5, config{Access: rules(filters)}, func(r *rig) {
		ann := r.subscriber("c", "t/#", 1, as("ann"), persistent)
		ann.subscribe("$share/g/t/#", 1)
		ann.disconnect()
		filters["ann"] = "t/ann/#"
		ann = r.connect("c", as("ann"), persistent)
		ann.publishAll("t/ann/x", 0, "hers")
		r.connect("pub").publishAll("t/bob/x", 1, "bob's")
		ann.wantPending("hers", "hers")
	})
}

func TestDeniedCopyIsCountedOnce(t *testing.T) {
	simulate(t, wire.V5, guarded, func(r *rig) {
		pub := r.connect("pub")
		pub.publish(retained(message("t/bob/x", "retained", 1)))
		ann := r.subscriber("ann", "t/#", 1, as("ann"))
		r.wantDrops(drops{embedbroker.DropDenied: 1})
		ann.subscribe("t/+/y", 1)
		pub.publishAll("t/bob/y", 1, "overlapping")
		pub.publishAll("t/ann/y", 1, "hers")
		ann.wantPending("hers")
		r.wantDrops(drops{embedbroker.DropDenied: 2})
	})
}

func TestAnyUserNameCanBeStored(t *testing.T) {
	latin1 := embedbroker.Access{
		Authenticate: func(context.Context, embedbroker.Credentials) (string, error) { return "Ren\xe9", nil },
	}
	simulate(t, wire.V5, config{Access: latin1, DataDir: t.TempDir()}, func(r *rig) {
		r.connect("c", persistent)
		r.crash(0).resume("c")
	})
}

func TestReturnedMessageStaysAheadOfWhatWasSetAside(t *testing.T) {
	for _, strategy := range embedbroker.Strategies() {
		t.Run(string(strategy), func(t *testing.T) {
			simulate(t, wire.V5, config{Access: rules(nil), Strategy: strategy}, func(r *rig) {
				first := r.subscriber("first", everything, 1, as("bob"))
				pub := r.connect("pub")
				pub.publishAll("t/x", 1, "0")
				first.wantPending("0")
				r.subscriber("ann", everything, 1, as("ann"))
				r.broker.SetAccess(guarded.Access)
				pub.publishAll("t/x", 1, "1")
				first.die()
				r.subscriber("root", everything, 1).wantDrained("0", "1")
			})
		})
	}
}

func TestWhatIsSetAsideIsKeptWhileThereIsRoom(t *testing.T) {
	for _, strategy := range embedbroker.Strategies() {
		t.Run(string(strategy), func(t *testing.T) {
			simulate(t, wire.V5, config{Access: guarded.Access, Strategy: strategy, MaxQueueBytes: 8 << 10}, func(r *rig) {
				r.subscriber("bob", everything, 1, as("bob"), persistent).disconnect()
				r.connect("pub").publishAll("t/bob/x", 1, padded("bob's", 5<<10))
				r.subscriber("ann", everything, 1, as("ann")).wantPending()
				r.connect("bob", as("bob"), persistent).wantDrained("bob's")
			})
		})
	}
}

// A client keeps the identifier of a QoS 2 message until its PUBREL, and would take
// the next message with that one for a repeat.
func TestQoS2FlightThatCannotBeSentAgainIsReleased(t *testing.T) {
	for reason, change := range map[embedbroker.DropReason]func(*rig) option{
		embedbroker.DropDenied:   func(r *rig) option { r.broker.SetAccess(guarded.Access); return keepAlive(0) },
		embedbroker.DropTooLarge: func(*rig) option { return with(wire.MaximumPacketSize, 100) },
	} {
		simulate(t, wire.V5, config{Access: rules(nil)}, func(r *rig) {
			ann := r.subscriber("c", "t/#", 2, as("ann"), persistent)
			r.connect("pub").publishAll("t/bob/x", 2, padded("", 200))
			id := ann.receive().PacketID
			ann.die()
			ann = r.connect("c", as("ann"), persistent, change(r))
			ann.expect(&wire.Ack{Type: wire.TypePubrel, PacketID: id})
			ann.send(&wire.Ack{Type: wire.TypePubcomp, PacketID: id, Code: wire.PacketIDNotFound})
			r.wantDrops(drops{reason: 1})
			r.wantNothingQueued()
		})
	}
}
