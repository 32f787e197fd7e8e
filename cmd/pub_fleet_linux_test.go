package cmd_test

import (
	"os/exec"
	"strconv"
	"strings"
	"testing"

	"example.com/mq/internal/testpeer"
)

func TestAThousandClientsTakeUnder100MB(t *testing.T) {
	t.Parallel()
	testpeer.SkipUnderRace(t, "the detector multiplies memory")
	b := startServe(t)
	sub := startAt(t, b.port, "sub -q 1 -C 5000 t")
	await(t, b.log, b.subscribed, 1)
	command := exec.Command("mq", strings.Fields("pub -h 127.0.0.1 -p "+b.port+
		" --clients 1000 -q 1 --repeat 1000 --repeat-delay 1ms t --generate {$client,$n,temp:random}")...)
	testpeer.Start(t, command)
	wantExit(t, sub, 0)
	if peak := peakMegabytes(t, strconv.Itoa(command.Process.Pid)); peak >= 100 {
		t.Errorf("the peak was %d MB", peak)
	}
}
