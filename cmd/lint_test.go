//go:build unix

package cmd_test

import (
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"example.com/mq/internal/lint/rules"
	"example.com/mq/internal/testpeer"
)

type finding struct {
	Rule, Severity, File, Message, Example, Fix string
	Line, Column                                int
}

// lintFiles lints the first of some files, given as name and text in turn.
func lintFiles(t *testing.T, flags string, files ...string) []finding {
	t.Helper()
	command := exec.Command("mq", append([]string{"lint", "--format", "json", files[0]}, strings.Fields(flags)...)...)
	command.Dir = t.TempDir()
	for file := range slices.Chunk(files, 2) {
		if err := os.WriteFile(filepath.Join(command.Dir, file[0]), []byte(file[1]), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	p := testpeer.Start(t, command)
	status := p.Wait()
	var report struct{ Findings []finding }
	err := json.Unmarshal([]byte(p.Stdout.String()), &report)
	failed := slices.ContainsFunc(report.Findings, func(f finding) bool { return f.Severity == "error" })
	if err != nil || status > 1 || failed != (status == 1) {
		t.Fatalf("exit status %d, %v: %s%s", status, err, &p.Stdout, &p.Stderr)
	}
	return report.Findings
}

// TestEveryRuleReportsOnlyItsBadExample lints both sides of each rule's entry in the docs.
func TestEveryRuleReportsOnlyItsBadExample(t *testing.T) {
	t.Parallel()
	page := mustRead(t, "../docs/lint-rules.md")
	for _, rule := range rules.All {
		t.Run(rule.ID, func(t *testing.T) {
			t.Parallel()
			const diff = "```diff title=\"(.*?)\"(?: flags=\"(.*?)\")?\n(.*?)```"
			entry := regexp.MustCompile("(?s)### " + rule.ID + "\n.*?" + diff).FindStringSubmatch(page)
			if entry == nil {
				t.Fatal("the docs have no entry")
			}
			name, flags, lines := entry[1], entry[2], entry[3]
			// lintWithout drops the lines of the diff that start with sign, and the first column of the others.
			lintWithout := func(sign string) []finding {
				text := regexp.MustCompile(`(?m)^(\`+sign+`.*\n|.)`).ReplaceAllString(lines, "")
				return lintFiles(t, flags, name, text, "home.acl", "topic home/+/door\n")
			}
			wrong := lintWithout("+")
			if len(wrong) != 1 || wrong[0].Rule != rule.ID || wrong[0].Severity != string(rule.Severity) {
				t.Errorf("the wrong file gives %+v", wrong)
			}
			right := lintWithout("-")
			if len(right) != 0 {
				t.Errorf("the right file gives %+v", right)
			}
		})
	}
}

// lintMarks is what the comments in a file of testdata/lint ask for.
type lintMarks struct {
	flags       string
	findings    []string        // "LINE RULE" or "LINE RULE=EXAMPLE", sorted
	withExample map[string]bool // by "LINE RULE"
}

func parseLintMarks(text string) lintMarks {
	m := lintMarks{withExample: map[string]bool{}}
	for i, line := range strings.Split(text, "\n") {
		if flags, found := strings.CutPrefix(line, "# flags: "); found {
			m.flags = flags
		}
		number := i + 1
		code, marks, _ := strings.Cut(line, "# ! ")
		if strings.TrimSpace(code) == "" {
			number++
		}
		for mark := range strings.FieldsSeq(marks) {
			rule, _, hasExample := strings.Cut(mark, "=")
			m.findings = append(m.findings, fmt.Sprint(number, " ", mark))
			m.withExample[fmt.Sprint(number, " ", rule)] = hasExample
		}
	}
	slices.Sort(m.findings)
	return m
}

// format writes findings as m.findings has them.
func (m lintMarks) format(findings []finding) (marks []string) {
	for _, f := range findings {
		mark := fmt.Sprint(f.Line, " ", f.Rule)
		if m.withExample[mark] {
			mark += "=" + f.Example
		}
		marks = append(marks, mark)
	}
	slices.Sort(marks)
	return marks
}

// TestMarkedFiles lints testdata/lint. There each finding is marked on its line,
// or alone on the line before, as "# ! RULE" or "# ! RULE=EXAMPLE".
func TestMarkedFiles(t *testing.T) {
	t.Parallel()
	paths, _ := filepath.Glob("testdata/lint/*")
	var all []string
	for _, path := range paths {
		all = append(all, filepath.Base(path), mustRead(t, path))
	}
	for file := range slices.Chunk(all, 2) {
		t.Run(file[0], func(t *testing.T) {
			t.Parallel()
			name, original := file[0], file[1]
			want := parseLintMarks(original)
			fromWindows := "\ufeff" + strings.ReplaceAll(original, "\n", "\r\n") + "\r\n"
			for _, text := range []string{original, fromWindows} {
				// The file comes first so that it is the one linted, and last so that it has this text.
				got := want.format(lintFiles(t, want.flags, slices.Concat(file, all, []string{name, text})...))
				if !slices.Equal(got, want.findings) {
					t.Fatalf("(-want +got):\n%s", cmp.Diff(want.findings, got))
				}
			}
		})
	}
}

// GitHub refuses a SARIF file in which a rule lacks one of these texts.
func TestSARIFDescribesEveryRule(t *testing.T) {
	t.Parallel()
	type message struct{ Text string }
	var log struct {
		Runs []struct {
			Tool struct {
				Driver struct {
					Rules []struct {
						ID                                      string
						ShortDescription, FullDescription, Help message
					}
				}
			}
		}
	}
	if err := json.Unmarshal([]byte(run(t, "a\n", "mq", "lint", "--format", "sarif", "-")), &log); err != nil {
		t.Fatal(err)
	}
	described := log.Runs[0].Tool.Driver.Rules
	if len(described) != len(rules.All) {
		t.Errorf("%d of %d rules are described", len(described), len(rules.All))
	}
	for _, rule := range described {
		for _, m := range []message{rule.ShortDescription, rule.FullDescription, rule.Help} {
			if m.Text == "" || len(m.Text) > 1024 {
				t.Errorf("%s has a text of %d bytes", rule.ID, len(m.Text))
			}
		}
	}
}

func TestFactoryExample(t *testing.T) {
	t.Parallel()
	if got := run(t, "", "mq", "lint", "--strict", "../examples"); got != "" {
		t.Error(got)
	}
	const factory = "../examples/factory/"
	run(t, "", "mq", "route", "--plan", factory+"mq.yaml")
	got := run(t, "", "mq", "serve", "--", factory+"ingest.sh", "-C", "3", "--on-ready", factory+"machine.sh")
	if !strings.HasSuffix(got, `factory/bottling/filler/telemetry {"bottles": 64}`+"\n") {
		t.Errorf("the worker got %q", got)
	}
}
