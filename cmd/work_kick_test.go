//go:build unix

package cmd_test

import (
	"os"
	"path/filepath"
	"syscall"
	"testing"
)

func TestKickedWorkerTakesNothingUntilItsJobEnds(t *testing.T) {
	t.Parallel()
	for name, flags := range map[string]string{"clean": "", "persistent": " -c", "batch": " --batch 1"} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			b := startJobBroker(t, shortSocket(t))
			admin := func(args ...string) string {
				return run(t, "", append([]string{"mq", "admin", "--socket", b.socket}, args...)...)
			}
			run(t, "", append([]string{"mq", "sub"}, b.at("-c", "-E", "-q", "1", "-i", "keeper", watchedGroup)...)...)
			gate := filepath.Join(t.TempDir(), "gate")
			if err := syscall.Mkfifo(gate, 0o600); err != nil {
				t.Fatal(err)
			}
			worker := startAt(t, b.port, "work -i w"+flags+" --on-ready", "mq pub -q 1 jobs x", watchedGroup,
				"--", "sh", "-c", `cat >/dev/null; echo began; cat "$0"`, gate)
			await(t, &worker.Stdout, "began", 1)

			admin("kick", "w")
			await(t, &worker.Stderr, "an operator has disconnected slot 1", 1)
			if got := admin("purge", "--dry-run", watchedGroup); got != "1\n" {
				t.Fatalf("%q jobs wait, want the one that the worker had", got)
			}
			if err := os.WriteFile(gate, nil, 0); err != nil {
				t.Fatal(err)
			}
			await(t, &worker.Stderr, `(?s)an operator.*outlasted its connection`, 1)
			await(t, &worker.Stdout, "began", 2)
		})
	}
}

func TestKickedWorkerComesBackToRespond(t *testing.T) {
	t.Parallel()
	b := startJobBroker(t, shortSocket(t))
	gate := filepath.Join(t.TempDir(), "gate")
	if err := syscall.Mkfifo(gate, 0o600); err != nil {
		t.Fatal(err)
	}
	worker := startAt(t, b.port, "work -i w --on-ready", "echo ready >&2", watchedGroup, "--", "sh", "-c", `echo began >&2; cat "$0"`, gate)
	await(t, &worker.Stderr, "ready", 1)
	asker := startAt(t, b.port, "rr -q 1 -e replies jobs x")
	await(t, &worker.Stderr, "began", 1)
	run(t, "", "mq", "admin", "--socket", b.socket, "kick", "w")
	await(t, &worker.Stderr, "an operator has disconnected", 1)
	if err := os.WriteFile(gate, []byte("answer"), 0); err != nil {
		t.Fatal(err)
	}
	await(t, &asker.Stdout, "answer", 1)
}

func TestKickedWorkerComesBackBeforeItsSessionExpires(t *testing.T) {
	t.Parallel()
	b := startJobBroker(t, shortSocket(t), "--max-session-expiry", "10s")
	b.hang(t, "w")
	kick := start(t, "mq", "admin", "--socket", b.socket, "kick", "w")
	await(t, &kick.Stderr, `left it 10s to connect again, or its session expires and 1 message is lost`, 1)
	await(t, &b.process.Stderr, `msg=connected client=w .*resumed=true`, 1)
}

func TestBackupWarnsOfQoS2ThatACleanMemberHolds(t *testing.T) {
	t.Parallel()
	b := startJobBroker(t, shortSocket(t), "--data-dir", t.TempDir())
	run(t, "", append([]string{"mq", "sub"}, b.at("-c", "-E", "-q", "2", "-i", "keeper", watchedGroup)...)...)
	worker := startAt(t, b.port, "work -q 2 --on-ready", "mq pub -q 2 jobs x", watchedGroup, "--", "sh", "-c", "echo began; exec sleep 600")
	await(t, &worker.Stdout, "began", 1)
	backup := start(t, "mq", "admin", "--socket", b.socket, "backup", t.TempDir())
	await(t, &backup.Stderr, "has sent 1 message at QoS 2 to members that are not persistent", 1)
}
