//go:build unix

package cmd_test

import (
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/charmbracelet/x/ansi"

	"example.com/mq/internal/testpeer"
)

var consoleBlock = regexp.MustCompile("(?s)```console\n\\$ ([^\n]*\n(?:> [^\n]*\n)*)(.*?)```")

// TestDocumentedOutput runs each console block of the docs: a command, which goes
// on in lines that start with ">", and what it prints.
func TestDocumentedOutput(t *testing.T) {
	t.Parallel()
	pages, _ := filepath.Glob("../docs/*.md")
	blocks := 0
	for _, page := range pages {
		for _, block := range consoleBlock.FindAllStringSubmatch(mustRead(t, page), -1) {
			blocks++
			t.Run(filepath.Base(page), func(t *testing.T) {
				t.Parallel()
				command := exec.Command("sh", "-c", strings.ReplaceAll(block[1], "\n> ", "\n"))
				command.Dir = t.TempDir()
				p := testpeer.Start(t, command)
				p.Wait()
				if p.Stdout.String() != block[2] {
					t.Errorf("%sprints:\n%s%s\nwant:\n%s", block[1], &p.Stdout, &p.Stderr, block[2])
				}
			})
		}
	}
	if blocks == 0 {
		t.Error("found no examples")
	}
}

func TestReadmeExample(t *testing.T) {
	t.Parallel()
	example := regexp.MustCompile("(?s)go run \\. (.*?)\n```\n\n```text\n(.*?)```").FindStringSubmatch(mustRead(t, "../README.md"))
	if got := ansi.Strip(run(t, "", "sh", "-c", "mq --color=always "+example[1])); got != example[2] {
		t.Errorf("it prints:\n%s\nwant:\n%s", got, example[2])
	}
	exchange := regexp.MustCompile(`(?m)^mq serve -- .*`).FindString(mustRead(t, "../README.md"))
	if got := run(t, "", "sh", "-c", exchange); got != "home/hall/light on\n" {
		t.Errorf("%s prints %q", exchange, got)
	}
}
