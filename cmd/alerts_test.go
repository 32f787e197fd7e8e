package cmd_test

import (
	"regexp"
	"strings"
	"testing"

	"example.com/mq/internal/testpeer"
)

const alertRules = "../examples/prometheus/alerts.yml"

func TestAlertRulesPassPromtool(t *testing.T) {
	t.Parallel()
	promtool := testpeer.Program(t, "promtool", "prometheus")
	run(t, "", promtool, "check", "rules", "--lint-fatal", alertRules)
	run(t, "", promtool, "test", "rules", "../examples/prometheus/alerts_test.yml")
}

func TestAlertRulesAreThoseOfTheDocs(t *testing.T) {
	t.Parallel()
	if !strings.Contains(mustRead(t, "../docs/operations.md"), "```yaml\n"+mustRead(t, alertRules)+"```") {
		t.Errorf("docs/operations.md does not show %s as it is", alertRules)
	}
}

func TestAlertRulesNameMetricsThatAreServed(t *testing.T) {
	t.Parallel()
	b := startServe(t, "--metrics", "0", "--max-queue-bytes", "64KiB")
	startAt(t, b.port, "work $share/w/jobs -- sleep 0.1")
	await(t, b.log, b.subscribed, 1)
	startAt(t, b.port, "pub -q 1 --repeat 5000 -t jobs -m", strings.Repeat("x", 1000))
	await(t, b.log, "a full queue slows a publisher", 1)
	metrics := fetch(t, b, "/metrics")
	for _, name := range regexp.MustCompile(`mq_\w+`).FindAllString(mustRead(t, alertRules), -1) {
		if !strings.Contains(metrics, "\n"+name+`{filter="$share/w/jobs"} `) {
			t.Errorf("the group has no %s in:\n%s", name, metrics)
		}
	}
	run(t, metrics, testpeer.Program(t, "promtool", "prometheus"), "check", "metrics")
}
