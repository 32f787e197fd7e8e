package testpeer

import (
	"os/exec"
	"strings"
	"testing"
)

// RunPython runs a script that needs the module of Debian's python3-MODULE, and returns the lines that it prints.
func RunPython(t testing.TB, module, script, stdin string, args ...string) []string {
	t.Helper()
	var stderr strings.Builder
	command := exec.Command(Python(t), append([]string{"-X", "utf8", "-c", script}, args...)...)
	command.Stdin, command.Stderr = strings.NewReader(stdin), &stderr
	stdout, err := command.Output()
	if strings.Contains(stderr.String(), "No module named '"+module+"'") {
		skipMissing(t, "python3-"+module)
	}
	if err != nil {
		t.Fatalf("python: %v\n%s", err, &stderr)
	}
	return strings.Split(strings.TrimSuffix(string(stdout), "\n"), "\n")
}
