//go:build unix

package cmd_test

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"
)

// BenchmarkWork runs true(1) for each job of a backlog, from xargs and from mq work in
// turn, so that other load on the machine hits both alike. Start-up is included.
func BenchmarkWork(b *testing.B) {
	const count = 2000
	jobs := strings.Join(numbered(1, count), "\n")
	for _, c := range [][2]string{{"shared", jobGroup}, {"plain", "jobs"}} {
		for _, slots := range []string{"1", "4"} {
			b.Run(c[0]+"/jobs="+slots, func(b *testing.B) {
				timed := func(stdin string, argv ...string) time.Duration {
					began := time.Now()
					run(b, stdin, argv...)
					return time.Since(began)
				}
				connect := []string{"-p", startServe(b).port, "-q", "1"}
				session := slices.Concat(connect, []string{"-c", "-i", "w", c[1]})
				run(b, "", slices.Concat([]string{"mq", "sub", "-E"}, session)...)
				var xargs, work time.Duration
				for b.Loop() {
					run(b, jobs, slices.Concat([]string{"mq", "pub", "-l", "jobs"}, connect)...)
					xargs += timed(jobs, "xargs", "-n1", "-P", slots, "true")
					worker := []string{"mq", "work", "--jobs", slots, "-C", strconv.Itoa(count)}
					work += timed("", slices.Concat(worker, session, []string{"--", "true"})...)
				}
				b.ReportMetric(0, "ns/op")
				b.ReportMetric(float64(b.N*count)/work.Seconds(), "jobs/s")
				b.ReportMetric(float64(b.N*count)/xargs.Seconds(), "xargs-jobs/s")
				b.ReportMetric(work.Seconds()/xargs.Seconds(), "times-xargs")
			})
		}
	}
}

// BenchmarkWorkBatch drains one backlog with mq sub --json and another with mq work --batch,
// in turn, and both into cat. Start-up is included, and publishing is not.
func BenchmarkWorkBatch(b *testing.B) {
	const count = 200_000
	messages := strings.Repeat(strings.Repeat("x", 64)+"\n", count)
	for _, c := range [][2]string{{"shared", jobGroup}, {"plain", "jobs"}} {
		b.Run(c[0], func(b *testing.B) {
			port := startServe(b, "--max-queue-bytes", "128MiB").port
			session := fmt.Sprintf("-p %s -q 1 -c -i w '%s'", port, c[1])
			run(b, "", "sh", "-c", "mq sub -E "+session)
			drain := func(line string) time.Duration {
				run(b, messages, "mq", "pub", "-p", port, "-q", "1", "-l", "jobs")
				began := time.Now()
				run(b, "", "bash", "-o", "pipefail", "-c", fmt.Sprintf(line, session, count))
				return time.Since(began)
			}
			var sub, work time.Duration
			for b.Loop() {
				sub += drain("mq sub %s -C %d --json | cat >/dev/null")
				work += drain("mq work %s -C %d --batch 1000 -- cat >/dev/null")
			}
			b.ReportMetric(0, "ns/op")
			b.ReportMetric(float64(b.N*count)/work.Seconds(), "msgs/s")
			b.ReportMetric(float64(b.N*count)/sub.Seconds(), "sub-msgs/s")
			b.ReportMetric(sub.Seconds()/work.Seconds(), "of-sub")
		})
	}
}
