//go:build unix

package cmd_test

import (
	"fmt"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"

	"example.com/mq/internal/testpeer"
)

func TestStateSurvivesSIGKILL(t *testing.T) {
	t.Parallel()
	sub := testpeer.Program(t, "mosquitto_sub", "mosquitto-clients")
	pub := testpeer.Program(t, "mosquitto_pub", "mosquitto-clients")
	for _, version := range []string{"31", "311", "5"} {
		t.Run(version, func(t *testing.T) {
			t.Parallel()
			dir := filepath.Join(t.TempDir(), "not", "there")
			b := startServe(t, "--data-dir", dir)
			call := func(program, args string) string {
				return run(t, "1\n2\n3\n", append([]string{program, "-V", version, "-p", b.port}, strings.Fields(args)...)...)
			}
			call(sub, "-c -i plain -q 2 -t jobs -E")
			call(sub, "-c -i member -q 1 -t $share/g/jobs -E")
			call(pub, "-q 2 -t jobs -l")
			call(pub, "-q 1 -t state -r -m on")
			b.stop()

			b = startServe(t, "--data-dir", dir)
			got := call(sub, "-c -i plain -q 2 -t other -C 3") + call(sub, "-c -i member -q 1 -t other -C 3") +
				call(sub, "-t state -C 1")
			if want := "1\n2\n3\n1\n2\n3\non\n"; got != want {
				t.Errorf("got %q, want %q", got, want)
			}
		})
	}
}

func TestStoreInUseIsRefused(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	startServe(t, "--data-dir", dir)
	second := start(t, "mq", "serve", "-p", "0", "--data-dir", dir)
	wantExit(t, second, 1)
	await(t, &second.Stderr, `mq\.db is locked`, 1)
}

func TestFullDiskLosesNothingAcknowledged(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	limited := start(t, "sh", "-c", `ulimit -f 1024 && exec mq serve -p 0 --data-dir "$0"`, dir)
	port := await(t, &limited.Stderr, `127\.0\.0\.1:(\d+)\n`, 1)[1]
	run(t, "", "mq", "sub", "-p", port, "-c", "-i", "c", "-q", "1", "-E", "t")

	var confirmed []string
	for status := 0; status == 0; {
		payload := fmt.Sprintf("%d %030000d", len(confirmed), 0)
		p := testpeer.Start(t, exec.Command("mq", "pub", "-p", port, "-q", "1", "t", payload))
		status = p.Wait()
		if status == 0 {
			confirmed = append(confirmed, payload)
		} else if status != 0x97 || len(confirmed) == 0 {
			t.Fatalf("exit status %d after %d messages: %s", status, len(confirmed), &p.Stderr)
		}
	}
	await(t, &limited.Stderr, "cannot write the store", 1)
	limited.Signal(syscall.SIGTERM)
	wantExit(t, limited, 1)
	await(t, &limited.Stderr, `error: the last changes were not stored: cannot write .*mq\.db: .*file too large`, 1)

	b := startServe(t, "--data-dir", dir)
	got := strings.Split(strings.TrimSpace(run(t, "", "mq", "sub", "-p", b.port, "-c", "-i", "c", "-q", "1", "-C",
		fmt.Sprint(len(confirmed)), "t")), "\n")
	if !slices.Equal(got, confirmed) {
		t.Errorf("got %d messages, %.8q; want the %d that were confirmed, %.8q", len(got), got, len(confirmed), confirmed)
	}
}
