package cmd_test

import (
	"flag"
	"fmt"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
)

var update = flag.Bool("update", false, "write docs/reference.md afresh")

func commandNames(t *testing.T) (names []string) {
	t.Helper()
	for _, line := range regexp.MustCompile(`(?m)^  ([a-z]+)  +[A-Z]`).FindAllStringSubmatch(run(t, "", "mq"), -1) {
		names = append(names, line[1])
	}
	if len(names) < 10 {
		t.Fatalf("found only the commands %q", names)
	}
	return names
}

// TestReference checks that docs/reference.md agrees with the help. A group of flags that several
// commands have is given once.
func TestReference(t *testing.T) {
	t.Parallel()
	const path = "../docs/reference.md"
	names := commandNames(t)
	helps := map[string][]string{}
	users := map[string]int{}
	for _, name := range names {
		helps[name] = strings.Split(strings.TrimSpace(run(t, "", "mq", name, "--help")), "\n\n")
		if !strings.HasPrefix(helps[name][1], "Examples:\n") {
			t.Errorf("the help of %s does not open with examples", name)
		}
		for _, section := range helps[name] {
			users[section]++
		}
	}
	var page strings.Builder
	page.WriteString("# Command reference\n\nThis page is made from `--help`, by `go test ./cmd -run Reference -update`.\n")
	var shared []string
	for _, name := range names {
		var own, alsoHas []string
		for _, section := range helps[name][1:] {
			heading, _, isGroup := strings.Cut(section, ":\n")
			if !isGroup || users[section] < 4 {
				own = append(own, section)
				continue
			}
			if !slices.Contains(shared, section) {
				shared = append(shared, section)
			}
			if users[section] < len(names) {
				alsoHas = append(alsoHas, heading)
			}
		}
		fmt.Fprintf(&page, "\n## mq %s\n\n%s.\n\n```text\n%s\n```\n", name, helps[name][0], strings.Join(own, "\n\n"))
		if len(alsoHas) > 0 {
			fmt.Fprintf(&page, "\nIt also has these [shared flags](#shared-flags): %s.\n", strings.Join(alsoHas, ", "))
		}
	}
	fmt.Fprintf(&page, "\n## Shared flags\n\n```text\n%s\n```\n", strings.Join(shared, "\n\n"))
	if *update {
		if err := os.WriteFile(path, []byte(page.String()), 0o644); err != nil {
			t.Fatal(err)
		}
	}
	written, _ := os.ReadFile(path)
	if diff := cmp.Diff(string(written), page.String()); diff != "" {
		t.Errorf("%s is stale; run this test with -update:\n%s", path, diff)
	}
}
