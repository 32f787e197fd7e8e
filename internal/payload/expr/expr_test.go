package expr_test

import (
	"bytes"
	"os/exec"
	"strings"
	"testing"

	"example.com/mq/internal/payload/expr"
	"example.com/mq/internal/payload/jsonvalue"
	"example.com/mq/internal/testpeer"
)

func compile(t *testing.T, text string) *expr.Expr {
	t.Helper()
	e, err := expr.Compile(text, expr.Options{Flag: "--flag"})
	if err != nil {
		t.Fatal(err)
	}
	return e
}

func inputOf(t *testing.T, text string) expr.Input {
	t.Helper()
	value, err := jsonvalue.ParseMaps([]byte(text))
	if err != nil {
		t.Fatal(err)
	}
	return expr.Input{Value: value}
}

func TestResultsAreThoseOfJq(t *testing.T) {
	jq := testpeer.Program(t, "jq", "jq")
	const payload = `{"b": [1, 2.5, null], "a": {"empty": "", "s": "é\t\"<"}, "on": false}`
	for _, text := range []string{
		".", ".a[]", ".b[]", ".missing", "empty", ".on", ".b | add / 3", "nan", "infinite", "1e-5", "{z: 1, a: [.a.s]}",
		`.a.s | test("É"; "i")`, `"\(.b)"`, ".b[0], halt, .b[1]", ".on, 0", ".a.s.x?",
	} {
		command := exec.Command(jq, "-rcS", text)
		command.Stdin = strings.NewReader(payload)
		want, err := command.Output()
		if err != nil {
			t.Fatal(text, err)
		}
		want = bytes.ReplaceAll(want, []byte("1e-05"), []byte("0.00001")) // versions of jq differ in this
		results, err := compile(t, text).Texts(inputOf(t, payload))
		got := bytes.Join(append(results, nil), []byte("\n"))
		if !bytes.Equal(got, want) || err != nil {
			t.Errorf("%s: got %q, %v; want %q", text, got, err, want)
		}
	}
}

func TestAnyTrueResultIsEnough(t *testing.T) {
	for text, want := range map[string]bool{
		"0": true, `""`: true, "{}": true, "false, 1": true, "1, error": true,
		"null": false, "false, null": false, "empty": false, "halt": false,
	} {
		got, err := compile(t, text).IsTrue(expr.Input{})
		if got != want || err != nil {
			t.Errorf("%s: got %v, %v", text, got, err)
		}
	}
}

func TestAFailureLeavesNoResults(t *testing.T) {
	for text, want := range map[string]string{
		`1, error("bad")`:       "--flag failed: error: bad",
		`1, halt_error`:         "--flag failed",
		`"x" * 1e6 | repeat(.)`: "more than 64 MiB",
		`error("x" * 10000)`:    "xxx",
	} {
		results, err := compile(t, text).Texts(expr.Input{})
		if results != nil || err == nil || !strings.Contains(err.Error(), want) || len(err.Error()) > 1000 {
			t.Errorf("%s: got %d results and %.2000v", text, len(results), err)
		}
	}
}
