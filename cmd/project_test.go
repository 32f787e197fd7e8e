//go:build unix

package cmd_test

import (
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/rogpeppe/go-internal/txtar"

	"example.com/mq/internal/testpeer"
)

// TestProjects runs mq topics and mq lint on each small repository in testdata/project, as it
// is and as Windows would save it. A line "flags: ..." before the files gives lint's flags.
// These sections are not files of the repository, and one that is absent must be empty:
//
//	want/topics     every use, as "FILE:LINE ROLE TOPIC"
//	want/findings   every finding, as "FILE:LINE RULE", and optionally a part of its message or fix
//	want/skipped    every skipped file, and optionally a part of the reason
func TestProjects(t *testing.T) {
	t.Parallel()
	paths, _ := filepath.Glob("testdata/project/*.txtar")
	for _, path := range paths {
		inParallel(t, strings.TrimSuffix(filepath.Base(path), ".txtar"), func(t *testing.T) {
			archive := txtar.Parse([]byte(mustRead(t, path)))
			checkProject(t, archive, func(text string) string { return text })
			if !t.Failed() {
				checkProject(t, archive, func(text string) string { return "\ufeff" + strings.ReplaceAll(text, "\n", "\r\n") + "\r\n" })
			}
		})
	}
}

func checkProject(t *testing.T, archive *txtar.Archive, save func(string) string) {
	t.Helper()
	folder, want := t.TempDir(), map[string][]string{}
	for _, file := range archive.Files {
		if section, isWant := strings.CutPrefix(file.Name, "want/"); isWant {
			want[section] = nonEmptyLines(string(file.Data))
			continue
		}
		path := filepath.Join(folder, file.Name)
		if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
			t.Fatal(err)
		}
		mustWrite(t, path, save(string(file.Data)))
	}
	_, flags, _ := strings.Cut(string(archive.Comment), "flags: ")
	flags, _, _ = strings.Cut(flags, "\n")

	topics := nonEmptyLines(strings.ReplaceAll(runIn(t, folder, "topics"), "\t", " "))
	if diff := cmp.Diff(want["topics"], topics); diff != "" {
		t.Errorf("topics (-want +got):\n%s", diff)
	}
	var report struct {
		Findings []finding
		Skipped  []struct{ File, Reason string }
	}
	output := runIn(t, folder, append([]string{"lint", "--format", "json"}, strings.Fields(flags)...)...)
	if err := json.Unmarshal([]byte(output), &report); err != nil {
		t.Fatalf("%v: %s", err, output)
	}
	var findings, skipped []described
	for _, f := range report.Findings {
		findings = append(findings, described{fmt.Sprintf("%s:%d %s", f.File, f.Line, f.Rule), f.Message + "; " + f.Fix})
	}
	for _, s := range report.Skipped {
		skipped = append(skipped, described{s.File, s.Reason})
	}
	wantDescribed(t, "findings", want["findings"], findings)
	wantDescribed(t, "skipped", want["skipped"], skipped)
}

// A described is something that a test names in full, with words of which it gives only a part.
type described struct{ name, words string }

func wantDescribed(t *testing.T, section string, want []string, all []described) {
	t.Helper()
	var got []string
	for _, d := range all {
		at := slices.IndexFunc(want, func(line string) bool {
			part, found := strings.CutPrefix(line+" ", d.name+" ")
			return found && strings.Contains(d.words, strings.TrimSpace(part)) && (line == d.name || !slices.Contains(got, line))
		})
		if at < 0 {
			got = append(got, d.name+" "+d.words)
		} else {
			got = append(got, want[at])
		}
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("%s (-want +got):\n%s", section, diff)
	}
}

func nonEmptyLines(text string) []string {
	lines := strings.FieldsFunc(text, func(r rune) bool { return r == '\n' })
	if len(lines) == 0 {
		return nil
	}
	return lines
}

// runIn returns what mq prints in a folder. It must end with its own summary, and not by a crash.
func runIn(t *testing.T, folder string, args ...string) string {
	t.Helper()
	command := exec.Command("mq", args...)
	command.Dir = folder
	p := testpeer.Start(t, command)
	status := p.Wait()
	if !strings.Contains(p.Stderr.String(), " unresolved, ") {
		t.Fatalf("exit status %d: %s", status, &p.Stderr)
	}
	return p.Stdout.String()
}
