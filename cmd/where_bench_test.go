//go:build unix

package cmd_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"example.com/mq/internal/testpeer"
)

// BenchmarkWhere keeps a tenth of a backlog, with mq sub --where and with mosquitto_sub and jq in turn.
// Start-up is included, and publishing is not. A backlog needs QoS 1; at QoS 0 a publisher runs beside them.
func BenchmarkWhere(b *testing.B) {
	const count = 200_000
	var messages strings.Builder
	for n := 1; n <= count; n++ {
		fmt.Fprintf(&messages, `{"id":%d,"room":"hall","temp":%d.5,"battery":87,"linkquality":120,"state":"ON"}`+"\n", n, 20+(n-1)%10)
	}
	file := fileWith(b, messages.String())
	pipeline := fmt.Sprintf("%s -C %d %%s | %s -c 'select(.temp > 29)'",
		testpeer.Program(b, "mosquitto_sub", "mosquitto-clients"), count, testpeer.Program(b, "jq", "jq"))
	where := fmt.Sprintf("mq sub -C %d %%s --where '.temp > 29'", count/10)

	for _, qos := range []string{"0", "1"} {
		b.Run("qos="+qos, func(b *testing.B) {
			timed := func(line string) time.Duration {
				broker := startServe(b, "--max-queue-bytes", "128MiB")
				defer broker.stop()
				flags := "-h 127.0.0.1 -p " + broker.port + " -t t -q " + qos
				publish := "mq pub -l " + flags + " <" + file
				if qos == "1" {
					flags += " -V 5 -c -i reader"
					run(b, "", "sh", "-c", "mq sub -E "+flags+" && "+publish)
				}
				began := time.Now()
				p := start(b, "bash", "-o", "pipefail", "-c", fmt.Sprintf(line, flags)+" | wc -l")
				if qos == "0" {
					await(b, broker.log, broker.subscribed, 1)
					run(b, "", "sh", "-c", publish)
				}
				wantExit(b, p, 0)
				wantStdout(b, p, fmt.Sprintln(count/10))
				return time.Since(began)
			}
			var ours, theirs time.Duration
			for b.Loop() {
				ours += timed(where)
				theirs += timed(pipeline)
			}
			b.ReportMetric(0, "ns/op")
			b.ReportMetric(float64(b.N*count)/ours.Seconds(), "msgs/s")
			b.ReportMetric(float64(b.N*count)/theirs.Seconds(), "jq-msgs/s")
			b.ReportMetric(theirs.Seconds()/ours.Seconds(), "times-jq")
		})
	}
}
