//go:build unix

package cmd_test

import (
	"bufio"
	"fmt"
	"io"
	"net"
	"os"
	"os/exec"
	"strings"
	"syscall"
	"testing"

	"example.com/mq/internal/mqtt/wire"
	"example.com/mq/internal/testpeer"
)

func TestSignals(t *testing.T) {
	t.Parallel()
	for _, c := range []struct {
		command, readyWhen string
		signal             syscall.Signal
		want               int
	}{
		{"sub t", "msg=subscribed", syscall.SIGINT, 0},
		{"sub t", "msg=subscribed", syscall.SIGTERM, 0},
		{"sub t -C 1", "msg=subscribed", syscall.SIGINT, 130},
		{"sub t -C 1", "msg=subscribed", syscall.SIGTERM, 143},
		{"pub t -l", "msg=connected", syscall.SIGINT, 130},
	} {
		t.Run(fmt.Sprint(c.command, " ", c.signal), func(t *testing.T) {
			t.Parallel()
			b := startServe(t)
			p, _ := startPiped(t, strings.Fields("mq "+c.command+" -p "+b.port)...)
			await(t, b.log, c.readyWhen, 1)
			p.Signal(c.signal)
			wantExit(t, p, c.want)
		})
	}
}

func TestServeStopsCleanly(t *testing.T) {
	t.Parallel()
	for _, signal := range []syscall.Signal{syscall.SIGINT, syscall.SIGTERM} {
		serve := start(t, "mq", "serve", "-v", "-p", "0")
		port := await(t, &serve.Stderr, `:(\d+)\n`, 1)[1]
		sub := start(t, "mq", "sub", "-p", port, "t")
		await(t, &serve.Stderr, "msg=subscribed", 1)
		serve.Signal(signal)
		wantExit(t, serve, 0)
		await(t, &sub.Stderr, "server shutting down.*trying again", 1)
		sub.Kill()
	}
}

func TestSubOutlivesItsBroker(t *testing.T) {
	t.Parallel()
	first := startServe(t)
	sub := start(t, "mq", "sub", "-p", first.port, "-C", "1", "t")
	await(t, first.log, first.subscribed, 1)
	first.stop()
	await(t, &sub.Stderr, "lost the connection to localhost:"+first.port, 1)

	startServe(t, "-p", first.port)
	await(t, &sub.Stderr, "reconnected.*\n.*were missed", 1)
	run(t, "", "mq", "pub", "-p", first.port, "t", "again")
	wantExit(t, sub, 0)
	wantStdout(t, sub, "again\n")
}

func TestPubReportsWhatAnOutageMayHaveLost(t *testing.T) {
	t.Parallel()
	b := startServe(t)
	pub, stdin := startPiped(t, "mq", "pub", "-p", b.port, "-l", "t")
	fmt.Fprintln(stdin, "one")
	await(t, b.log, "msg=published", 1)
	b.stop()
	await(t, &pub.Stderr, "lost the connection", 1)
	stdin.Close()
	wantExit(t, pub, 1)
	await(t, &pub.Stderr, "may not have arrived", 1)
}

func TestKilledSubLeavesItsWill(t *testing.T) {
	t.Parallel()
	for _, version := range []string{"31", "311", "5"} {
		b := startServe(t)
		sub := start(t, "mq", "sub", "-p", b.port, "-V", version, "t", "--will-topic", "gone", "--will-payload", "bye",
			"--will-qos", "1", "--will-retain")
		await(t, b.log, b.subscribed, 1)
		sub.Kill()
		await(t, b.log, "topic=gone qos=1 retain=true", 1)
		if got := run(t, "", "mq", "sub", "-p", b.port, "-C", "1", "gone"); got != "bye\n" {
			t.Errorf("MQTT %s: the will is %q", version, got)
		}
	}
}

func TestSubEndsWhenItsPipeCloses(t *testing.T) {
	t.Parallel()
	b := startServe(t)
	run(t, "", "mq", "pub", "-p", b.port, "-r", "-q", "1", "t", "only")
	r, w := pipe(t)
	command := exec.Command("mq", "sub", "-p", b.port, "t")
	command.Stdout = w
	sub := testpeer.Start(t, command)
	w.Close()
	if line, err := bufio.NewReader(r).ReadString('\n'); line != "only\n" {
		t.Fatalf("read %q, %v", line, err)
	}
	r.Close()
	wantExit(t, sub, 1)
	if sub.Stderr.String() != "" {
		t.Errorf("stderr: %s", &sub.Stderr)
	}
}

// As in "mq sub -C 1 t | head -1".
func TestAPipeThatClosesAfterTheLastMessageIsNoFailure(t *testing.T) {
	t.Parallel()
	b := startServe(t)
	run(t, "", "mq", "pub", "-p", b.port, "-r", "-q", "1", "t", "only")
	r, w := pipe(t)
	command := exec.Command("mq", "sub", "-p", b.port, "-C", "1", "t", "--on-ready", "mq sub -C 1 closed")
	command.Stdout = w
	sub := testpeer.Start(t, command)
	if line, err := bufio.NewReader(r).ReadString('\n'); line != "only\n" {
		t.Fatalf("read %q, %v", line, err)
	}
	r.Close()
	run(t, "", "mq", "pub", "-p", b.port, "-r", "-q", "1", "closed", "x")
	wantExit(t, sub, 0)
}

func TestThePacketLogBlocksNothing(t *testing.T) {
	t.Parallel()
	b := startServe(t)
	r, w := pipe(t)
	startLogging := func(args string) *testpeer.Process {
		command := exec.Command("mq", strings.Fields(args+" -d -p "+b.port)...)
		command.Stdout = w
		return testpeer.Start(t, command)
	}
	sub := startLogging("sub -C 2 t")
	await(t, b.log, b.subscribed, 1)
	run(t, strings.Repeat("x", 2<<20), "mq", "pub", "-p", b.port, "-s", "t")
	if _, err := bufio.NewReader(r).ReadString('x'); err != nil { // the rest cannot fit the pipe
		t.Fatal(err)
	}
	sub.Signal(syscall.SIGTERM)
	wantExit(t, sub, 143)

	r.Close()
	wantExit(t, startLogging("pub -q 1 t x"), 0)
}

func TestRRSaysWhenNobodyListens(t *testing.T) {
	t.Parallel()
	rr := start(t, "mq", "rr", "-p", startServe(t).port, "-e", "replies", "-q", "1", "nobody", "x")
	await(t, &rr.Stderr, `nobody subscribes to "nobody"`, 1)
	rr.Signal(syscall.SIGINT)
	wantExit(t, rr, 130)
}

func TestRemoveRetainedGivesUpOnASilentBroker(t *testing.T) {
	t.Parallel()
	port := startScripted(t, func(packet wire.Packet) wire.Packet {
		if _, ok := packet.(*wire.Subscribe); ok {
			return &wire.Publish{Topic: "t", Payload: []byte("x"), Retain: true}
		}
		return nil
	})
	sub := start(t, "mq", "sub", "-p", port, "--remove-retained", "t")
	await(t, &sub.Stdout, "x", 1)
	sub.Signal(syscall.SIGTERM)
	wantExit(t, sub, 1)
	await(t, &sub.Stderr, "may still be retained", 1)
}

func TestMatchAnswersEachLineAtOnce(t *testing.T) {
	t.Parallel()
	p, stdin := startPiped(t, "mq", "match", "a/+")
	fmt.Fprint(stdin, "b/1\na/1\n")
	await(t, &p.Stdout, `\Aa/1\n`, 1)

	quiet, stdin := startPiped(t, "mq", "match", "-q", "a/+")
	fmt.Fprint(stdin, "b/1\na/1\n")
	wantExit(t, quiet, 0)
}

func TestEveryLineArrives(t *testing.T) {
	t.Parallel()
	const count = 10_000
	lines := numbers(0, count-1)
	for name, startBroker := range bothBrokers {
		for _, flags := range []string{"-q 0", "-q 1", "-q 2", "-q 1 -V 311", "-q 2 -V 311"} {
			t.Run(name+" "+flags, func(t *testing.T) {
				t.Parallel()
				b := startBroker(t)
				sub := start(t, strings.Fields(fmt.Sprintf("mq sub -p %s %s -C %d t", b.port, flags, count))...)
				await(t, b.log, b.subscribed, 1)
				run(t, lines, strings.Fields(fmt.Sprintf("mq pub -p %s %s -l t", b.port, flags))...)
				wantExit(t, sub, 0)
				wantStdout(t, sub, lines)
			})
		}
	}
}

// The pinger's own test, on a fake clock, covers a wait of minutes.
func TestSubStaysConnectedBehindABlockedReader(t *testing.T) {
	t.Parallel()
	b := startServe(t)
	r, w := pipe(t)
	const count, size = 4000, 1000
	command := exec.Command("mq", "sub", "-p", b.port, "-k", "2", "-C", fmt.Sprint(count), "t")
	command.Stdout = w
	sub := testpeer.Start(t, command)
	w.Close()
	await(t, b.log, b.subscribed, 1)
	run(t, "", "mq", "pub", "-p", b.port, "--repeat", fmt.Sprint(count), "t", strings.Repeat("x", size-1))

	// Wait out sub's keep-alive without sleeping: a client with a longer one never pings, and the broker logs its timeout.
	silent, err := net.Dial("tcp", "127.0.0.1:"+b.port)
	if err == nil {
		defer silent.Close()
		_, err = silent.Write((&wire.Connect{ClientID: "silent", CleanStart: true, KeepAlive: 3}).Append(nil, wire.V5))
	}
	if err != nil {
		t.Fatal(err)
	}
	await(t, b.log, "client=silent .*keep alive timeout", 1)

	n, _ := io.Copy(io.Discard, r)
	wantExit(t, sub, 0)
	if n != count*size || sub.Stderr.String() != "" {
		t.Errorf("%d bytes came, and on stderr: %s", n, &sub.Stderr)
	}
}

func TestSubLeavesWhatItCouldNotWrite(t *testing.T) {
	t.Parallel()
	if _, err := os.Stat("/dev/full"); err != nil {
		t.Skip("needs /dev/full")
	}
	b := startServe(t)
	sub := "mq sub -p " + b.port + " -c -i keeper -q 2 t "
	run(t, "", "sh", "-c", sub+"-E && mq pub -p "+b.port+" -q 2 t precious")
	wantExit(t, start(t, "sh", "-c", sub+">/dev/full"), 1)
	if got := run(t, "", "sh", "-c", sub+"-C 1"); got != "precious\n" {
		t.Errorf("the next subscriber got %q", got)
	}
}

func TestSilenceAcrossAnOutageProvesNothing(t *testing.T) {
	t.Parallel()
	b := startServe(t)
	sub := start(t, "mq", "sub", "-p", b.port, "--expect-none", "-W", "1h", "t")
	await(t, b.log, b.subscribed, 1)
	b.stop()
	wantExit(t, sub, 1)
}

func TestTwoClientsWithOneIDAreNotSilent(t *testing.T) {
	t.Parallel()
	b := startMosquitto(t)
	first := start(t, "mq", "sub", "-p", b.port, "-V", "311", "-i", "twin", "t")
	await(t, b.log, b.subscribed, 1)
	start(t, "mq", "sub", "-p", b.port, "-V", "311", "-i", "twin", "t")
	await(t, &first.Stderr, `another client may be using the id "twin"`, 1)
}
