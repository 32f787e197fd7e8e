package cmd_test

import (
	"encoding/json"
	"io"
	"net"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"example.com/mq/internal/mqtt/wire"
	"example.com/mq/internal/testpeer"
)

// A benchReport has the fields of --json that scripts rely on.
type benchReport struct {
	Sent, Refused, Expected, Received, Lost, Duplicates int
	Members                                             []int
	Limit, MQTT                                         string

	PerSecond int                                       `json:"msgs_per_sec"`
	Latency   struct{ Min, P50, P90, P99, Max float64 } `json:"latency_us"`
	Corrected bool                                      `json:"latency_corrected"`
}

func parseBench(t *testing.T, stdout string) (r benchReport) {
	t.Helper()
	if err := json.Unmarshal([]byte(stdout), &r); err != nil {
		t.Fatalf("%v in %q", err, stdout)
	}
	return r
}

func runBench(t *testing.T, port, args string) benchReport {
	t.Helper()
	argv := append([]string{"mq", "bench", "--json", "--duration", "60", "-p", port}, strings.Fields(args)...)
	return parseBench(t, run(t, "", argv...))
}

func TestBenchAccountsForEveryMessage(t *testing.T) {
	t.Parallel()
	for name, startBroker := range bothBrokers {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			port := startBroker(t).port
			for args, want := range map[string]struct {
				sent, received int
				members        []int
			}{
				"pipe -C 300":                                     {300, 300, nil},
				"pipe -C 50 -q 1 -V 31 --publishers 3":            {50, 50, nil},
				"pipe -C 50 -q 2 -V 311":                          {50, 50, nil},
				"pipe -C 3 -q 2 --size 300k":                      {3, 3, nil},
				"fanout -C 20 --clients 7":                        {20, 140, nil},
				"share -C 40 --clients 4":                         {40, 40, []int{10, 10, 10, 10}},
				"wild -C 150 --filters 120 --prefix my/own/loads": {150, 150, nil},
				"latency -C 20":                                   {20, 20, nil},
				"conns --clients 15":                              {15, 15, nil},
			} {
				r := runBench(t, port, args)
				if r.Sent != want.sent || r.Received != want.received || r.Expected != want.received ||
					r.Lost+r.Duplicates != 0 || !slices.Equal(r.Members, want.members) {
					t.Errorf("%s: got %+v, want %+v", args, r, want)
				}
				if l := r.Latency; l.Min <= 0 || !slices.IsSorted([]float64{l.Min, l.P50, l.P90, l.P99, l.Max}) || r.PerSecond <= 0 {
					t.Errorf("%s: impossible figures: %+v", args, r)
				}
			}
		})
	}
}

// startDeliveryProxy relays to a broker, and sends each delivery as many times as copies says.
func startDeliveryProxy(t *testing.T, brokerPort string, copies func(nth int64) int) (port string) {
	t.Helper()
	l := testpeer.Listen(t)
	var relays sync.WaitGroup
	var deliveries atomic.Int64
	t.Cleanup(func() {
		l.Close()
		relays.Wait()
	})
	relays.Go(func() {
		for near, err := l.Accept(); err == nil; near, err = l.Accept() {
			far, err := net.Dial("tcp", "127.0.0.1:"+brokerPort)
			if err != nil {
				t.Error(err)
				return
			}
			relays.Go(func() {
				_, _ = io.Copy(far, near)
				far.Close()
			})
			relays.Go(func() {
				defer near.Close()
				answerPacketsIn(wire.V5, far, func(p wire.Packet) wire.Packet {
					n := 1
					if _, isDelivery := p.(*wire.Publish); isDelivery {
						n = copies(deliveries.Add(1))
					}
					_, _ = near.Write(slices.Repeat(p.Append(nil, wire.V5), n))
					return nil
				})
			})
		}
	})
	return testpeer.Port(l)
}

func TestBenchCountsLossesAndDuplicates(t *testing.T) {
	t.Parallel()
	port := startDeliveryProxy(t, startServe(t).port, func(nth int64) int {
		switch nth % 20 {
		case 3:
			return 0
		case 7:
			return 3
		}
		return 1
	})
	p := start(t, "mq", "bench", "fanout", "--clients", "2", "-C", "50", "--json", "-p", port)
	wantExit(t, p, 0)
	if r := parseBench(t, p.Stdout.String()); r.Received != 95 || r.Lost != 5 || r.Duplicates != 10 {
		t.Errorf("got %+v, want 5 of 100 lost and 10 duplicates", r)
	}
	await(t, &p.Stderr, "5 of 100 deliveries never came", 1)
}

// One message is held up for as long as it takes to send them all. At a fixed rate
// the rest wait behind it, and must be charged for that though they were sent late.
func TestBenchCorrectsForCoordinatedOmission(t *testing.T) {
	t.Parallel()
	const stall = 400 * time.Millisecond
	port := startDeliveryProxy(t, startServe(t).port, func(nth int64) int {
		if nth == 1 {
			<-time.After(stall)
		}
		return 1
	})
	r := runBench(t, port, "pipe -C 100 --rate 500 --window 1")
	if least := float64((stall / 2).Microseconds()); !r.Corrected || r.Latency.P50 < least || r.Limit == "rate" {
		t.Errorf("got %+v, want a median of at least %v µs", r, least)
	}
}

func TestBenchStopsByItself(t *testing.T) {
	t.Parallel()
	r := parseBench(t, run(t, "", "mq", "bench", "pipe", "--serve", "--duration", "200ms", "--json"))
	if r.Received == 0 || r.Received != r.Sent || r.Limit != "unknown" {
		t.Errorf("got %+v", r)
	}
}

func TestInterruptedBenchStillReports(t *testing.T) {
	t.Parallel()
	b := startServe(t)
	p := start(t, "mq", "bench", "pipe", "--rate", "50", "--duration", "60", "--json", "-p", b.port)
	await(t, b.log, "msg=published", 1)
	p.Signal(syscall.SIGINT)
	wantExit(t, p, 130)
	if parseBench(t, p.Stdout.String()).Sent == 0 {
		t.Errorf("nothing was sent: %s", &p.Stdout)
	}
}

func TestBenchEndsWithItsBroker(t *testing.T) {
	t.Parallel()
	b := startServe(t)
	p := start(t, "mq", "bench", "pipe", "--rate", "50", "--duration", "60", "-p", b.port)
	await(t, b.log, "msg=published", 1)
	b.stop()
	wantExit(t, p, 1)
	await(t, &p.Stderr, "lost a connection to ", 1)
}
