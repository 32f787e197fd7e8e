//go:build unix

package cmd_test

import (
	"slices"
	"strings"
	"testing"
)

func TestWorkFailsOver(t *testing.T) {
	t.Parallel()
	for filter, connections := range map[string]int{"jobs": 1, jobGroup: 3} {
		t.Run(filter, func(t *testing.T) {
			t.Parallel()
			q := newQueue(t, startServe(t))
			second := startServe(t)
			dead := deadURL(t)
			brokers := urls(q.port, second.port)
			p := start(t, "mq", "work", filter, "--brokers", dead+","+brokers, "-c", "-i", "w", "--jobs", "3", "-C", "6",
				"--on-ready", `echo "ready $MQ_URL"`, "--", "sh", "-c", `echo "url $MQ_URL"; `+blockingJob, q.fifo.Name())
			if got := await(t, &p.Stderr, "^ready (.*)\n", 1)[1]; got != brokers+","+dead {
				t.Errorf("--on-ready has MQ_URL=%s", got)
			}
			q.add("slow")
			await(t, &p.Stdout, "start slow", 1)
			q.stop()
			q.broker = second
			await(t, q.log, q.subscribed, connections)
			q.release()
			await(t, &p.Stderr, "outlasted its connection", 1)
			q.add(numbered(1, 6)...)
			wantExit(t, p, 0)
			wantJobs(t, jobsThat("done", p), append(numbered(1, 6), "slow")...)
			wantJobs(t, slices.Compact(jobsThat("url", p)), brokers+","+dead)
			wantJobs(t, q.remaining("-c -i w "+filter))
			for text, want := range map[string]int{
				"cannot connect": 1, "lost the connection": 1, "failed over": 2, "no longer has the session": 1,
			} {
				if got := strings.Count(p.Stderr.String(), text); got != want {
					t.Errorf("%q comes %d times in:\n%s", text, got, &p.Stderr)
				}
			}
		})
	}
}
