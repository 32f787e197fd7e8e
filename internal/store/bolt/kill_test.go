package bolt_test

import (
	"bufio"
	"flag"
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"strconv"
	"testing"
	"time"

	"example.com/mq/internal/store"
)

var kills = flag.Int("kills", 4, "how often each test of kills ends its child")

// childDir is the variable that tells a test that it is the child, and where its store is.
const childDir = "MQ_TEST_STORE"

func child(t *testing.T, dir string) *exec.Cmd {
	cmd := exec.CommandContext(t.Context(), os.Args[0], "-test.run=^"+t.Name()+"$", "-test.timeout=1m")
	cmd.Env = append(os.Environ(), childDir+"="+dir)
	cmd.Env = append(cmd.Env, "GORACE=atexit_sleep_ms=0 "+os.Getenv("GORACE")) // it would wait a second to exit
	return cmd
}

// killChild kills the child some time after it has printed a number of lines. It returns the
// last line that the child printed, which is a number, and how long it was from the first.
func killChild(t *testing.T, dir string, lines int, delay time.Duration) (last int, took time.Duration) {
	cmd := child(t, dir)
	stdin, err := cmd.StdinPipe()
	must(t, err)
	defer stdin.Close()
	stdout, err := cmd.StdoutPipe()
	must(t, err)
	must(t, cmd.Start())
	var start time.Time
	for scanner, seen := bufio.NewScanner(stdout), 1; scanner.Scan(); seen++ {
		last, err = strconv.Atoi(scanner.Text())
		if err != nil {
			t.Errorf("the child printed %q", scanner.Text())
		}
		if seen == 1 {
			start = time.Now()
		}
		took = time.Since(start)
		if seen == lines {
			time.AfterFunc(delay, func() { _ = cmd.Process.Kill() })
		}
	}
	if cmd.Wait() == nil || t.Failed() {
		t.Fatal("the child ended by itself")
	}
	return last, took
}

func TestKillDuringMigrationLosesNothing(t *testing.T) {
	const jobs = 600
	if dir := os.Getenv(childDir); dir != "" {
		fmt.Println(0)
		r := open(t, dir)
		r.fill(2, 1, 64)
		fmt.Println(1)
		_, _ = fmt.Scanln() // it waits for the kill
		return
	}
	old := readStore(t, dirWithVersion1(t, oldJobs(jobs, 8000)))
	_, whole := killChild(t, dirWith(t, old), 2, 0)
	dir := t.TempDir()
	for i := range *kills {
		must(t, os.WriteFile(pathIn(dir), old, 0o600))
		confirmed, _ := killChild(t, dir, 1, whole*time.Duration(i+1)/time.Duration(*kills))
		r := open(t, dir)
		r.wantWaiting(1, jobs)
		if confirmed == 1 {
			r.wantWaiting(2, 1)
		}
		r.tidy()
		wantOnlyTheStore(t, dir)
		must(t, r.Close())
	}
}

func TestKillDuringCompactionLosesNothing(t *testing.T) {
	const jobs = 2000
	if dir := os.Getenv(childDir); dir != "" {
		r := open(t, dir)
		for confirmed := 1; ; confirmed++ {
			r.removePage(1, store.Limit{})
			r.fill(2, 1, 64)
			fmt.Println(confirmed)
			r.step()
		}
	}
	r := open(t, t.TempDir())
	r.fill(3, 3000, 2000)
	r.fill(1, jobs, 2000)
	for r.removePage(3, mebibyte) > 0 {
		r.commit()
	}
	must(t, r.Close())
	drained := readStore(t, r.dir)
	random := rand.New(rand.NewPCG(1, 0))
	for i := range *kills {
		must(t, os.WriteFile(pathIn(r.dir), drained, 0o600))
		const steps = 8 // a compaction of this store takes fewer
		confirmed, _ := killChild(t, r.dir, 1+3*i%steps, time.Duration(random.IntN(5000))*time.Microsecond)
		r.restart()
		wantOnlyTheStore(t, r.dir)
		stored := r.contents.Queues[2].Waiting
		if stored != confirmed && stored != confirmed+1 {
			t.Fatalf("%d commits were confirmed, and %d are stored", confirmed, stored)
		}
		r.wantWaiting(1, jobs-stored)
		r.wantWaiting(2, stored)
		must(t, r.Close())
	}
}
