package cmd_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"example.com/mq/internal/testpeer"
)

// TestWorkBeforeMainStaysWithinItsBudget counts bytes, which do not vary as time does. It leaves
// out the standard library, which differs between versions of Go, and what only tests import.
func TestWorkBeforeMainStaysWithinItsBudget(t *testing.T) {
	t.Parallel()
	const ownBudget, librariesBudget = 18 << 10, 490 << 10
	linked := strings.Fields(run(t, "", "go", "list", "-deps", "-f", "{{if not .Standard}}{{.ImportPath}}{{end}}", "example.com/mq"))
	p := startWithEnv(t, []string{"GODEBUG=inittrace=1"}, "mq", "version")
	wantExit(t, p, 0)
	var own, libraries int
	var trace strings.Builder
	for _, found := range regexp.MustCompile(`init (\S+) .* (\d+) bytes.*\n`).FindAllStringSubmatch(p.Stderr.String(), -1) {
		if !slices.Contains(linked, found[1]) {
			continue
		}
		trace.WriteString(found[0])
		size, _ := strconv.Atoi(found[2])
		if strings.HasPrefix(found[1], "example.com/mq/") {
			own += size
		} else {
			libraries += size
		}
	}
	if libraries == 0 {
		t.Fatalf("no library is in the trace:\n%s", &p.Stderr)
	}
	if own > ownBudget || libraries > librariesBudget {
		t.Errorf("before main, mq's packages allocate %d bytes of their %d, and libraries %d of their %d; every mq pub pays for that, "+
			"so build tables with internal/process/lazy, or weigh the cost with BenchmarkOnePub\n%s",
			own, ownBudget, libraries, librariesBudget, &trace)
	}
}

func TestALongPubGetsEveryProcessorBack(t *testing.T) {
	t.Parallel()
	if runtime.GOMAXPROCS(0) == 1 || os.Getenv("GOMAXPROCS") != "" {
		t.Skip("it needs several processors, and no GOMAXPROCS in the environment")
	}
	argv := []string{"mq", "pub", "-p", startServe(t).port, "-t", "t", "-m", "m", "--repeat", "2", "--repeat-delay", "1h"}
	p := startWithEnv(t, []string{"GODEBUG=schedtrace=50"}, argv...)
	await(t, &p.Stderr, `SCHED \d{3,}ms: gomaxprocs=`+strconv.Itoa(runtime.GOMAXPROCS(0))+" ", 1)
}

// BenchmarkOnePub builds mq, and times one publish to mosquitto from exec to exit. If MQ_OTHER
// is the path of another mq, the two take turns, so that other load on the machine hits both alike.
func BenchmarkOnePub(b *testing.B) {
	built := filepath.Join(b.TempDir(), "mq.exe")
	if output, err := exec.Command("go", "build", "-o", built, "example.com/mq").CombinedOutput(); err != nil {
		b.Fatalf("%v: %s", err, output)
	}
	programs := []string{installed(b, built)}
	if other := os.Getenv("MQ_OTHER"); other != "" {
		programs = append(programs, installed(b, other))
	}
	port := strconv.Itoa(testpeer.StartMosquitto(b, "connection_messages false").Port)
	for _, c := range [][2]string{{"127.0.0.1", "0"}, {"127.0.0.1", "1"}, {"localhost", "0"}, {"localhost", "1"}} {
		b.Run(c[0]+"/qos="+c[1], func(b *testing.B) {
			times := make([][]time.Duration, len(programs))
			for b.Loop() {
				for i, program := range programs {
					times[i] = append(times[i], timeOf(b, program, "pub", "-h", c[0], "-p", port, "-q", c[1], "-t", "a", "-m", "b"))
				}
			}
			b.ReportMetric(0, "ns/op")
			for i, prefix := range []string{"", "other-"}[:len(times)] {
				slices.Sort(times[i])
				b.ReportMetric(1000*times[i][b.N/10].Seconds(), prefix+"p10-ms")
				b.ReportMetric(1000*times[i][b.N/2].Seconds(), prefix+"median-ms")
			}
		})
	}
}

// installed returns a copy of a program. How a file was written decides how the system caches
// it, and one that comes straight from the linker can start a tenth slower than its copy.
func installed(b *testing.B, program string) string {
	b.Helper()
	path := filepath.Join(b.TempDir(), "mq.exe")
	content, err := os.ReadFile(program)
	if err == nil {
		err = os.WriteFile(path, content, 0o700)
	}
	if err != nil {
		b.Fatal(err)
	}
	return path
}

func timeOf(b *testing.B, program string, args ...string) time.Duration {
	b.Helper()
	command := exec.Command(program, args...)
	command.Stderr = os.Stderr
	began := time.Now()
	if err := command.Run(); err != nil {
		b.Fatal(err)
	}
	return time.Since(began)
}
