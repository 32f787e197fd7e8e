//go:build unix

package cmd_test

import (
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"example.com/mq/internal/testpeer"
)

// A file whose kind only its content tells may hold topics, so one that cannot be opened is skipped aloud.
func TestLintSkipsWhatItMayNotRead(t *testing.T) {
	// Not parallel: a file that is being written cannot be run while another test forks.
	folder := t.TempDir()
	mq, err := exec.LookPath("mq")
	err = errors.Join(err, os.Chmod(filepath.Dir(folder), 0o755), os.Chmod(folder, 0o755))
	err = errors.Join(err, os.WriteFile(filepath.Join(folder, "mq"), []byte(mustRead(t, mq)), 0o755))
	err = errors.Join(err, os.WriteFile(filepath.Join(folder, "a.topics"), []byte("a/b\n"), 0o644))
	unreadable := []string{"acl.txt", "app.py", "configuration.yaml", "flows.json"}
	for _, name := range unreadable {
		err = errors.Join(err, os.WriteFile(filepath.Join(folder, name), nil, 0))
	}
	if err != nil {
		t.Fatal(err)
	}
	command := exec.Command(filepath.Join(folder, "mq"), "lint", "-v")
	command.Dir = folder
	if os.Geteuid() == 0 {
		const nobody = 65534
		command.SysProcAttr = &syscall.SysProcAttr{Credential: &syscall.Credential{Uid: nobody, Gid: nobody}}
	}
	p := testpeer.Start(t, command)
	p.Wait()
	for _, name := range unreadable {
		if !strings.Contains(p.Stderr.String(), "skipped "+name+": it cannot be opened: permission denied") {
			t.Errorf("%s is not skipped: %s", name, &p.Stderr)
		}
	}
}
