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

	"example.com/mq/cmd"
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

// withVerbs puts the commands of a command after it, as "context add". It leaves out the shells
// of mq completion, whose help is cobra's.
func withVerbs(names []string) (all []string) {
	root := cmd.Root()
	for _, name := range names {
		all = append(all, name)
		found, _, _ := root.Find([]string{name})
		if found == root || name == "completion" {
			continue
		}
		for _, verb := range found.Commands() {
			all = append(all, name+" "+verb.Name())
		}
	}
	return all
}

// TestReference checks that docs/reference.md agrees with the help. A group of flags that several
// commands have is given once.
func TestReference(t *testing.T) {
	t.Parallel()
	const path = "../docs/reference.md"
	names := withVerbs(commandNames(t))
	helps := map[string][]string{}
	users := map[string]int{}
	for _, name := range names {
		helps[name] = strings.Split(strings.TrimSpace(run(t, "", strings.Fields("mq "+name+" --help")...)), "\n\n")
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
		level := "##" + strings.Repeat("#", strings.Count(name, " "))
		fmt.Fprintf(&page, "\n%s mq %s\n\n%s.\n\n```text\n%s\n```\n", level, name, helps[name][0], strings.Join(own, "\n\n"))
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
