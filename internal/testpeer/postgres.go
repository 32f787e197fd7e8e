//go:build unix

package testpeer

import (
	"os"
	"os/exec"
	"os/user"
	"path/filepath"
	"strconv"
	"syscall"
	"testing"
)

// StartPostgres starts Debian's PostgreSQL server on a free loopback port, with an empty
// database. It returns the environment variables that lead psql there.
func StartPostgres(t testing.TB) (env []string) {
	t.Helper()
	programs, _ := filepath.Glob("/usr/lib/postgresql/*/bin/initdb")
	if len(programs) == 0 {
		skipMissing(t, "postgresql")
	}
	bin := filepath.Dir(programs[len(programs)-1])
	owner := postgresOwner(t)
	data := folderFor(t, owner)
	command := func(name string, args ...string) *exec.Cmd {
		c := exec.Command(filepath.Join(bin, name), append([]string{"-D", data}, args...)...)
		c.Dir = data
		c.SysProcAttr = &syscall.SysProcAttr{Credential: owner}
		return c
	}
	output, err := command("initdb", "--no-sync", "--auth=trust", "--username=mq", "--encoding=UTF8", "--locale=C").CombinedOutput()
	if err != nil {
		t.Fatalf("initdb: %v\n%s", err, output)
	}
	for range 5 { // Another test may take the port first.
		port := strconv.Itoa(FreePort(t))
		server := Start(t, command("postgres", "-h", "127.0.0.1", "-p", port, "-k", "", "-F"))
		t.Cleanup(func() { // SIGKILL would leave its shared memory behind
			server.Signal(syscall.SIGQUIT)
			server.Wait()
		})
		_, err = server.Stderr.Await("ready to accept connections", 1)
		if err == nil {
			return []string{"PGHOST=127.0.0.1", "PGHOSTADDR=127.0.0.1", "PGPORT=" + port, "PGUSER=mq", "PGDATABASE=postgres"}
		}
	}
	t.Fatal(err)
	return nil
}

// postgresOwner returns nil for the present user, unless that is root, whom PostgreSQL refuses.
func postgresOwner(t testing.TB) *syscall.Credential {
	t.Helper()
	if os.Geteuid() != 0 {
		return nil
	}
	nobody, err := user.Lookup("nobody")
	if err != nil {
		t.Fatal(err)
	}
	uid, _ := strconv.ParseUint(nobody.Uid, 10, 32) // on Unix both are numbers
	gid, _ := strconv.ParseUint(nobody.Gid, 10, 32)
	return &syscall.Credential{Uid: uint32(uid), Gid: uint32(gid)}
}

// folderFor returns a temporary folder that belongs to owner.
func folderFor(t testing.TB, owner *syscall.Credential) string {
	t.Helper()
	folder, err := os.MkdirTemp("", "mq-postgres-") //nolint:usetesting // another user cannot enter the parent of t.TempDir
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = os.RemoveAll(folder) })
	if owner == nil {
		return folder
	}
	if err := os.Chown(folder, int(owner.Uid), int(owner.Gid)); err != nil {
		t.Fatal(err)
	}
	return folder
}
