package cmd_test

import (
	"strconv"
	"strings"
	"testing"

	"example.com/mq/internal/testpeer"
)

// Mosquitto sends all that Receive Maximum allows, whatever its size, and before its SUBACK.
func TestBatchOfLargeMessagesTakesBoundedMemory(t *testing.T) {
	t.Parallel()
	testpeer.SkipUnderRace(t, "the detector takes memory of its own")
	const mebibytes = 300
	q := newQueue(t, startMosquitto(t))
	run(t, "", "mq", "sub", "-p", q.port, "-E", "-q", "1", "-c", "-i", "w", "jobs")
	q.addWhole(strings.Repeat("x", 1<<20), "--repeat", strconv.Itoa(mebibytes))
	// The first run leaves them all in flight, and reaches its -C long before its SUBACK.
	wantExit(t, q.work("jobs -c -i w --batch 1000 -D connect receive-maximum 2000 -C 1", "true"), 0)
	p := q.work("jobs -c -i w --batch 1000 --batch-bytes 4MiB -F %l -C "+strconv.Itoa(mebibytes-1),
		"sh", "-c", "grep VmHWM /proc/$PPID/status")
	wantExit(t, p, 0)
	peak, _ := strconv.Atoi(await(t, &p.Stdout, `(\d+) kB\n\z`, 1)[1])
	if peak>>10 > mebibytes*2/3 {
		t.Errorf("it took %d MiB for %d MiB of messages", peak>>10, mebibytes)
	}
}
