package main

import (
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/spf13/cobra"

	"example.com/mq/cmd"
	"example.com/mq/internal/testpeer"
)

// typeset returns a page as man shows it, on one line with single spaces.
func typeset(t *testing.T, folder, name string) string {
	t.Helper()
	groff := testpeer.Program(t, "groff", "groff-base")
	var warnings strings.Builder
	command := exec.Command(groff, "-man", "-ww", "-Kutf8", "-Tutf8", "-P-cbou", "-rLL=1000n", filepath.Join(folder, name+".1"))
	command.Stderr = &warnings
	text, err := command.Output()
	if err != nil || warnings.Len() > 0 {
		t.Fatalf("groff on %s: %v\n%s", name, err, &warnings)
	}
	return squeeze(string(text))
}

func squeeze(text string) string { return strings.Join(strings.Fields(text), " ") }

func wantHelp(t *testing.T, folder string, command *cobra.Command) {
	t.Helper()
	page := typeset(t, folder, pageName(command))
	help := []string{command.Short, command.Long, command.UseLine(), command.Example}
	flags := command.LocalFlags().FlagUsages() + command.InheritedFlags().FlagUsages()
	flags = regexp.MustCompile(`\(default "(.*)"\)`).ReplaceAllString(flags, "(default $1)")
	help = append(help, strings.Split(flags, "\n")...)
	for _, child := range children(command) {
		help = append(help, pageName(child)+"(1) "+child.Short)
		wantHelp(t, folder, child)
	}
	for _, text := range help {
		if !strings.Contains(page, squeeze(text)) {
			t.Errorf("%s lacks %q", pageName(command), squeeze(text))
		}
	}
}

func TestPagesHoldAllTheHelp(t *testing.T) {
	root, folder := cmd.Root(), t.TempDir()
	root.AddCommand(&cobra.Command{
		Use: "awkward", Short: "Text that roff would read", Run: func(*cobra.Command, []string) {},
		Long:    ".SH not a heading\n'nor this, \\fB \\\" *.a_b* `c` ^d ~e",
		Example: `  ./run "$@" '$share/#' --a-b \n`,
	})
	if err := writePages(root, folder, "2026-01-02"); err != nil {
		t.Fatal(err)
	}
	wantHelp(t, folder, root)
	if page := typeset(t, folder, "mq-sub"); strings.Contains(page, "--psk") || !strings.Contains(page, "'$share/workers/jobs'") {
		t.Errorf("mq-sub has a hidden flag, or lacks its example:\n%s", page)
	}
}
