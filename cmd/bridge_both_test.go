//go:build unix

package cmd_test

import (
	"strings"
	"syscall"
	"testing"
)

func TestBridgeBothMakesNoEcho(t *testing.T) {
	t.Parallel()
	for name, startBroker := range bothBrokers {
		for mode, edit := range bridgeModes {
			inParallel(t, name+"/"+mode, func(t *testing.T) {
				p := &twoBrokers{a: startBroker(t), b: startBroker(t)}
				p.startTaps(t)
				startBridge(t, startFront(t, p.a, edit).url(), startFront(t, p.b, edit).url(), "--both x/#")
				// The same message from each side in turn is no echo.
				for _, from := range []*broker{p.a, p.b, p.b, p.a} {
					from.send(t, "x/lamp on", "-n x/lamp")
					p.wantAtBoth(t, "0 x/lamp on\n0 x/lamp \n")
				}
			})
		}
	}
}

func TestBridgeBothReversesThePrefixes(t *testing.T) {
	t.Parallel()
	from, to := startServe(t), startMosquitto(t)
	atFrom, atTo := from.tap(t), to.tap(t)
	bridge := startBridge(t, from.url(), to.url(), "--both -C 2 --strip-prefix home/ --add-prefix sites/1/ home/+/set")
	from.send(t, "-r home/lamp/set on")
	atTo.until(t, "1 sites/1/lamp/set on")
	to.send(t, "sites/2/lamp/set no", "-r -n sites/1/lamp/set")
	wantExit(t, bridge, 0)
	wantText(t, "at --from", atFrom.until(t, "1 home/lamp/set "), "1 home/lamp/set on\n")
}

func TestBridgeBothBringsRetainedMessagesTogether(t *testing.T) {
	t.Parallel()
	for name, startBroker := range bothBrokers {
		for _, version := range []string{"5", "311"} {
			inParallel(t, name+"/"+version, func(t *testing.T) {
				p := &twoBrokers{a: startBroker(t), b: startBroker(t)}
				p.a.send(t, "-r x/same 1", "-r x/differs a", "-r x/only-a 1")
				p.b.send(t, "-r x/same 1", "-r x/differs b", "-r x/only-b 1")
				p.startTaps(t)
				flags := "--both -i b x/# -V " + version
				bridge := startBridge(t, p.a.url(), p.b.url(), flags)
				await(t, &bridge.Stderr, `different values for 1 topic, such as "x/differs"`, 1)
				atA, atB := p.settle(t)
				wantText(t, "at --from", atA, "1 x/only-b 1\n")
				wantText(t, "at --to", sortedLines(atB), "1 x/differs a\n1 x/only-a 1\n")

				// Changes on either side while the bridge is away are not undone by the other's old values.
				bridge.Signal(syscall.SIGTERM)
				wantExit(t, bridge, 0)
				p.a.send(t, "-r -n x/only-b")
				p.b.send(t, "-r x/same 2", "x/after 1", "-r x/same 3", "-r x/same 2")
				const changes = "1 x/same 2\n0 x/after 1\n1 x/same 3\n1 x/same 2\n"
				startBridge(t, p.a.url(), p.b.url(), flags)
				atA, atB = p.settle(t)
				wantText(t, "at --from", atA, "1 x/only-b \n"+changes)
				wantText(t, "at --to", atB, changes+"1 x/only-b \n")
				for _, b := range []*broker{p.a, p.b} {
					wantText(t, "retained", strings.Join(b.retains(t), ""), "x/differs a\nx/only-a 1\nx/same 2\n")
				}
			})
		}
	}
}

func TestBridgeBothSendsNoReplayBackAfterAnOutage(t *testing.T) {
	t.Parallel()
	to := startDurable(t)
	p := &twoBrokers{a: startServe(t), b: to.broker}
	p.startTaps(t)
	bridge := startBridge(t, p.a.url(), p.b.url(), "--both x/#")
	p.a.send(t, "-r x/lamp on", "-r x/door shut")
	p.wantAtBoth(t, "1 x/lamp on\n1 x/door shut\n")

	to.stop()
	p.a.send(t, "-r x/lamp off")
	to.start(t)
	await(t, &bridge.Stderr, "during the outage were missed", 1)
	p.tapB = p.b.tap(t)
	atA, _ := p.settle(t)
	wantText(t, "at --from", firstOfEach(strings.ReplaceAll(atA, "0 x/mark 4\n", "")), "1 x/lamp off\n")
	wantText(t, "retained", strings.Join(p.b.retains(t), ""), "x/door shut\nx/lamp off\n")
}

func TestBridgeBothForwardsAStateThatIsPublishedAgainAfterARestart(t *testing.T) {
	t.Parallel()
	from := startDurable(t)
	p := &twoBrokers{a: from.broker, b: startServe(t)}
	p.startTaps(t)
	bridge := startBridge(t, p.a.url(), p.b.url(), "--both x/#")
	p.a.send(t, "-r x/lamp on")
	p.wantAtBoth(t, "1 x/lamp on\n")

	from.dir = t.TempDir()
	from.restart(t)
	await(t, &bridge.Stderr, "during the outage were missed", 1)
	p.a.send(t, "-r x/lamp on")
	await(t, &p.tapB.Stdout, "^1 x/lamp on\n", 2)
}

// Each side's verdicts are behind more of its messages than the client reads ahead.
func TestBridgeBothWithLargeBacklogs(t *testing.T) {
	t.Parallel()
	large := fileWith(t, strings.Repeat("x", 1<<20))
	from, to := startMosquitto(t), startMosquitto(t)
	startBridge(t, from.url(), to.url(), "--both -i b x/#").Kill()
	for _, b := range []*broker{from, to} {
		b.send(t, "--repeat 70 -f "+large+" x/large")
	}
	wantExit(t, launchBridge(t, from.url(), to.url(), "--both -i b -C 140 x/#"), 0)
}
